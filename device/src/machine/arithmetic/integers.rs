//! Whole operands of integers and masks. Each loop gives what [`Arithmetic::apply`](super::Arithmetic::apply) would.

use std::cmp::Ordering;

use super::compare;
use crate::machine::elements::{Elements, map_all, zip_all};
use crate::program::function::{Meaning, Overflow};
use crate::program::{ElementType, Formula};

/// The first `len` elements, if `i64` holds every integer of their type.
fn widened(elements: &Elements, ty: ElementType, len: usize) -> Option<Vec<i64>> {
    let ElementType::Int { width, is_unsigned } = ty else { return None };
    let bytes = elements.dense(ty, len);
    Some(match (width, is_unsigned) {
        (1, false) | (64, true) => return None,
        (1 | 8, true) => map_all(&bytes, i64::from),
        (8, false) => map_all(&bytes, |byte| (byte as i8).into()),
        (16, true) => map_all(bytes.as_chunks().0, |cell| u16::from_le_bytes(cell).into()),
        (16, false) => map_all(bytes.as_chunks().0, |cell| i16::from_le_bytes(cell).into()),
        (32, true) => map_all(bytes.as_chunks().0, |cell| u32::from_le_bytes(cell).into()),
        (32, false) => map_all(bytes.as_chunks().0, |cell| i32::from_le_bytes(cell).into()),
        _ => map_all(bytes.as_chunks().0, i64::from_le_bytes),
    })
}

/// The low bits of each, as elements of an integer type.
pub(in crate::machine) fn wrapped(values: &[i64], ty: ElementType) -> Vec<u8> {
    match ty.width() {
        1 => map_all(values, |value| value as u8 & 1),
        8 => map_all(values, |value| value as u8),
        16 => map_all(values, |value| (value as u16).to_le_bytes()).into_flattened(),
        32 => map_all(values, |value| (value as u32).to_le_bytes()).into_flattened(),
        _ => map_all(values, i64::to_le_bytes).into_flattened(),
    }
}

/// 1 where a comparison holds, and otherwise 0.
pub(super) fn compared<T: Copy + PartialOrd>(
    formula: Formula,
    holds: fn(Option<Ordering>) -> bool,
    a: &[T],
    b: &[T],
) -> Vec<u8> {
    let orders = [Some(Ordering::Less), Some(Ordering::Equal), Some(Ordering::Greater), None];
    let [less, equal, greater, unordered] = orders.map(|order| compare(formula, holds, order));
    zip_all(
        a,
        b,
        #[inline(always)]
        move |a, b| {
            let is_ordered = (a < b) | (a == b) | (a > b);
            u8::from(
                (a < b) & less | (a == b) & equal | (a > b) & greater | !is_ordered & unordered,
            )
        },
    )
}

/// The bytes of the results, if they are integers and each has a value.
pub(super) fn results(formula: Formula, operands: &[Elements], len: usize) -> Option<Vec<u8>> {
    let Formula { from, to, .. } = formula;
    let argument =
        |n: usize| operands.get(n).map_or(Some(Vec::new()), |all| widened(all, from, len));
    match formula.function.definition().meaning {
        Meaning::Bitwise(function) if from.width() == to.width() => {
            Some(bitwise(function, operands, to, len))
        }
        _ if to.format().is_some() => None,
        Meaning::Arithmetic(_, Some(integer)) | Meaning::Shift(integer) => {
            let mut all = argument(0)?;
            (integer.each)(&mut all, &argument(1)?, from.width()).then(|| wrapped(&all, to))
        }
        Meaning::Compare(holds) if to.size() == 1 && from.format().is_none() => {
            Some(compared(formula, holds, &argument(0)?, &argument(1)?))
        }
        Meaning::Convert if formula.overflow == Overflow::Wrap => Some(wrapped(&argument(0)?, to)),
        Meaning::Convert if to.width() == 1 => {
            Some(map_all(&argument(0)?, |value| u8::from(value != 0)))
        }
        Meaning::Convert => {
            let [least, most] =
                [i64::MIN, i64::MAX].map(|end| to.int(to.saturated(end.into())) as i64);
            Some(wrapped(&map_all(&argument(0)?, |value| value.max(least).min(most)), to))
        }
        _ => None,
    }
}

/// Eight bytes at a time.
fn bitwise(
    function: fn(u64, u64) -> u64,
    operands: &[Elements],
    ty: ElementType,
    len: usize,
) -> Vec<u8> {
    let kept = if ty.width() == 1 { u64::from_le_bytes([1; 8]) } else { u64::MAX };
    let [mut results, others] = [0, operands.len() - 1].map(|n| {
        let mut bytes = operands[n].dense(ty, len).into_owned();
        bytes.resize(bytes.len().next_multiple_of(8), 0);
        bytes
    });
    for (word, &other) in results.as_chunks_mut().0.iter_mut().zip(others.as_chunks().0) {
        *word =
            (function(u64::from_le_bytes(*word), u64::from_le_bytes(other)) & kept).to_le_bytes();
    }
    results.truncate(len * ty.size());
    results
}
