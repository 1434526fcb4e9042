//! Transposes of bytes, as in a load of int8 weights, eight by eight in whole words.

use super::strided::Strided;

const SIDE: usize = 8;

/// Gathers single bytes whose rows lie abreast, if they make whole squares. Returns whether it did.
pub fn gather_bytes(memory: &[u8], strided: &Strided, dense: &mut [u8]) -> bool {
    let (columns, stride) = strided.innermost();
    let is_whole = |rows: &usize| {
        strided.run == 1 && rows.is_multiple_of(SIDE) && columns.is_multiple_of(SIDE)
    };
    let Some(rows) = strided.rows_abreast().filter(is_whole) else { return false };
    let mut planes = dense.as_chunks_mut::<SIDE>().0.chunks_exact_mut(rows * columns / SIDE);
    strided.each_plane(|first| {
        let plane = planes.next().unwrap_or_default();
        for column in (0..columns).step_by(SIDE) {
            let sources: [&[[u8; SIDE]]; SIDE] = std::array::from_fn(|ahead| {
                let start = first.wrapping_add_signed((column + ahead) as isize * stride);
                memory[start..][..rows].as_chunks().0
            });
            for (square, band) in plane.chunks_exact_mut(columns).enumerate() {
                let words = transposed(sources.map(|source| u64::from_le_bytes(source[square])));
                for (row, word) in words.into_iter().enumerate() {
                    band[(row * columns + column) / SIDE] = word.to_le_bytes();
                }
            }
        }
    });
    true
}

/// Exchanges the off-diagonal quarters of the square, then those of each quarter, and so on.
#[inline(always)]
fn transposed(mut words: [u64; SIDE]) -> [u64; SIDE] {
    for (reach, mask) in
        [(4, 0x0000_0000_ffff_ffff), (2, 0x0000_ffff_0000_ffff), (1, 0x00ff_00ff_00ff_00ff)]
    {
        for pair in 0..SIDE / 2 {
            let upper = pair / reach * 2 * reach + pair % reach;
            let difference = (words[upper] >> (8 * reach) ^ words[upper + reach]) & mask;
            words[upper] ^= difference << (8 * reach);
            words[upper + reach] ^= difference;
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_byte_crosses_the_diagonal() {
        let square = |byte: fn(usize, usize) -> usize| -> [u64; SIDE] {
            let row =
                |row| u64::from_le_bytes(std::array::from_fn(|column| byte(row, column) as u8));
            std::array::from_fn(row)
        };
        assert_eq!(
            transposed(square(|row, column| 9 * row + 100 * column)),
            square(|row, column| 100 * row + 9 * column)
        );
    }
}
