//! Ascend's 64-bit scales, which hold the bit pattern of an f32.
//!
//! | Bits | Content |
//! |---|---|
//! | 0 to 31 | The f32 |
//! | 37 to 45 | An offset, for an output that is quantised again |
//! | 46 | Set by `npu_trans_quant_param` |
//!
//! A pattern that was widened from an int32 has copies of its sign in all the upper bits.

const OFFSET: i64 = 0x1ff << 37;
const MARK: i64 = 1 << 46;
/// `npu_trans_quant_param` keeps the top 19 bits of the f32.
const KEPT: u32 = 0xffff_e000;
/// Integers up to this size stand for themselves. As patterns they would be NaN, or within a factor
/// of two of underflow or overflow, as no real scale is.
const LARGEST_PLAIN: u64 = 1 << 24;

/// Why a 64-bit word is no scale.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PackedScaleError {
    #[error(
        "element {0} ({1:#x}) is a packed scale with an offset, which only an int8 output has; \
         pack it without one"
    )]
    Offset(usize, i64),
    #[error(
        "element {0} ({1:#x}) is no packed scale, which has the bits of an f32 in its low half; \
         save the f32 values that the kernel read"
    )]
    StrayBits(usize, i64),
}

/// Whether a tensor of these words holds bit patterns, and not small integers.
pub fn is_packed(words: &[i64]) -> bool {
    words.iter().any(|word| word.unsigned_abs() > LARGEST_PLAIN)
}

pub fn unpack_scales(words: &[i64]) -> Result<Vec<f32>, PackedScaleError> {
    let unpack = |(index, &word): (usize, &i64)| {
        let is_widened = word == i64::from(word as i32);
        let upper = word & !i64::from(u32::MAX) & !MARK;
        if is_widened || upper == 0 {
            Ok(f32::from_bits(word as u32))
        } else if upper & !OFFSET == 0 {
            Err(PackedScaleError::Offset(index, word))
        } else {
            Err(PackedScaleError::StrayBits(index, word))
        }
    };
    words.iter().enumerate().map(unpack).collect()
}

/// The word that `npu_trans_quant_param` makes of a scale. It cuts the scale to 19 bits.
pub fn pack_scale(scale: f32) -> i64 {
    MARK | i64::from(scale.to_bits() & KEPT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_pack_gives_the_scale_back() {
        for scale in [0.75_f32, -0.003_906_25, 1024.0] {
            let bits = scale.to_bits();
            let words = [i64::from(bits), i64::from(bits as i32), pack_scale(scale)];
            assert!(words.iter().all(|&word| is_packed(&[0, word])));
            assert_eq!(unpack_scales(&words), Ok(vec![scale; 3]));
        }
        assert_eq!(unpack_scales(&[0x3dcc_cccd]), Ok(vec![0.1]));
        assert_eq!(pack_scale(0.1), 0x4000_3dcc_c000);
    }

    #[test]
    fn small_integers_are_not_patterns() {
        assert!(!is_packed(&[0, 1, -3, 1 << 24]));
    }

    #[test]
    fn other_upper_bits_are_refused() {
        let with_offset = pack_scale(1.0) | 5 << 37;
        assert_eq!(unpack_scales(&[with_offset]), Err(PackedScaleError::Offset(0, with_offset)));
        for word in [0.1_f64.to_bits() as i64, i64::MIN, 1 << 32] {
            assert_eq!(unpack_scales(&[0, word]), Err(PackedScaleError::StrayBits(1, word)));
        }
    }
}
