//! The operands that the forms have in common: matrices, packed int4, and a value for each channel
//! or token.

use std::borrow::Cow;

use rayon::prelude::*;

use crate::operand::{fits, typed, wrong_shape};
use crate::simd::Simd;
use crate::{Element, InputError, Operand, Shape, Tensor, zeroed};

/// The int4 in one i32.
pub const PACKED: usize = 8;

/// Eight values in two's complement from each word, lowest first. `None` if there is no room.
pub fn unpack_int4(words: &[i32]) -> Option<Vec<i8>> {
    const TASK: usize = 1 << 14;
    let mut values = zeroed::<i8>(words.len().checked_mul(PACKED)?)?;
    values.par_chunks_mut(TASK * PACKED).zip(words.par_chunks(TASK)).for_each(|(values, words)| {
        Simd::default().run(
            #[inline(always)]
            || {
                for (eight, &word) in values.as_chunks_mut::<PACKED>().0.iter_mut().zip(words) {
                    *eight = zerocopy::transmute!(spread(word as u32).to_le());
                }
            },
        );
    });
    Some(values)
}

/// Each nibble in a byte of its own, with its sign.
#[inline(always)]
fn spread(word: u32) -> u64 {
    let mut bits = u64::from(word);
    bits = (bits | bits << 16) & 0x0000_ffff_0000_ffff;
    bits = (bits | bits << 8) & 0x00ff_00ff_00ff_00ff;
    bits = (bits | bits << 4) & 0x0f0f_0f0f_0f0f_0f0f;
    let signs = bits & 0x0808_0808_0808_0808;
    bits | signs << 1 | signs << 2 | signs << 3 | signs << 4
}

/// The reverse of [`unpack_int4`], for values from -8 to 7.
pub fn pack_int4(values: &[i8]) -> Vec<i32> {
    let word =
        |eight: &[i8]| eight.iter().rev().fold(0, |word, &value| word << 4 | i32::from(value & 15));
    values.chunks(PACKED).map(word).collect()
}

/// The integers of an i8 tensor or of a packed one, and how many an element holds.
pub fn integers(role: Operand, tensor: &Tensor) -> Result<(Cow<'_, [i8]>, usize), InputError> {
    let Some(words) = tensor.values::<i32>() else { return Ok((typed(role, tensor)?, 1)) };
    let values =
        unpack_int4(words).ok_or_else(|| InputError::new(role, "there is no room to unpack it"))?;
    Ok((values.into(), PACKED))
}

pub fn matrix(x: &Tensor) -> Result<[usize; 2], InputError> {
    // An empty tensor takes no room, whatever its extents, but each row costs time and memory.
    const LONGEST_EMPTY: usize = 1 << 24;
    match *x.shape() {
        [m, k] if !x.is_empty() || m.max(k) <= LONGEST_EMPTY => Ok([m, k]),
        [_, _] => Err(wrong_shape(
            Operand::X,
            x,
            &format!("at most {LONGEST_EMPTY} in each extent, if it is empty"),
        )),
        _ => Err(wrong_shape(Operand::X, x, "[M, K]")),
    }
}

/// G and the last extent of a weight that is stored by rows.
pub fn stack(weight: &Tensor, k: usize) -> Result<[usize; 2], InputError> {
    match *weight.shape() {
        [rows, n] if rows == k => Ok([1, n]),
        [groups, rows, n] if rows == k => Ok([groups, n]),
        [.., _, last] if last == k => {
            let wanted =
                format!("[G, K = {k}, N]; if it is transposed, swap its last two dimensions");
            Err(wrong_shape(Operand::Weight, weight, &wanted))
        }
        _ => Err(wrong_shape(Operand::Weight, weight, &format!("[G, K = {k}, N]"))),
    }
}

pub fn check_channels(
    role: Operand,
    tensor: &Tensor,
    wanted: [usize; 2],
) -> Result<(), InputError> {
    if fits(tensor, &wanted) {
        return Ok(());
    }
    Err(wrong_shape(role, tensor, &format!("[G, N] = {}", Shape(&wanted))))
}

/// A bias of G × N.
pub fn bias<T: Element>(
    tensor: Option<&Tensor>,
    channels: [usize; 2],
) -> Result<Option<Cow<'_, [T]>>, InputError> {
    let Some(tensor) = tensor else { return Ok(None) };
    check_channels(Operand::Bias, tensor, channels)?;
    if tensor.dtype().format().is_some() != T::DTYPE.format().is_some() {
        let wanted = if T::DTYPE.format().is_some() { "floats" } else { "i32" };
        let cause = format!("it holds {}, but this form adds {wanted}", tensor.dtype());
        return Err(InputError::new(Operand::Bias, cause));
    }
    typed(Operand::Bias, tensor).map(Some)
}

/// A scale for each of `m` rows.
pub fn per_token(
    role: Operand,
    tensor: Option<&Tensor>,
    m: usize,
) -> Result<Cow<'_, [f32]>, InputError> {
    match tensor {
        None => Ok(vec![1.0; m].into()),
        Some(tensor) if fits(tensor, &[m]) => typed(role, tensor),
        Some(tensor) => Err(wrong_shape(role, tensor, &format!("[M] = [{m}]"))),
    }
}

/// The blocks of K that have a scale of their own.
pub fn blocks_of(
    role: Operand,
    scale: &Tensor,
    [groups, k, n]: [usize; 3],
) -> Result<usize, InputError> {
    let blocks = scale.len().checked_div(groups * n).unwrap_or(1);
    if blocks > 0
        && k.is_multiple_of(blocks)
        && blocks <= k.max(1)
        && fits(scale, &[groups, blocks, n])
    {
        return Ok(blocks);
    }
    let wanted =
        format!("[G, N] = [{groups}, {n}], or [G, blocks, N] with blocks that divide K = {k}");
    Err(wrong_shape(role, scale, &wanted))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_even_index_is_the_low_nibble() {
        let values = [1, -1, 7, -8, 0, 2, 3, -2];
        assert_eq!(pack_int4(&values), [0xe320_87f1_u32 as i32]);
        assert_eq!(unpack_int4(&pack_int4(&values)).unwrap(), values);
    }
}
