//! A select of whole operands. It gives what [`select`] would for each element.

use smallvec::smallvec;
use tileproof_tensor::simd::Simd;

use super::{Arithmetic, select};
use crate::machine::elements::{Elements, Marks, map_all, zip_all};
use crate::program::{Element, ElementType, Formula, Mark};

/// Each element is that of the first list where its condition holds, and otherwise of the second.
fn chosen<T: Copy>(conditions: &[u8], if_set: &[T], if_clear: &[T]) -> Vec<T> {
    let mut all = if_clear.to_vec();
    Simd::default().run(
        #[inline(always)]
        || {
            for ((slot, &value), &condition) in all.iter_mut().zip(if_set).zip(conditions) {
                *slot = if condition != 0 { value } else { *slot };
            }
        },
    );
    all
}

fn chosen_bytes<const N: usize>(conditions: &[u8], if_set: &[u8], if_clear: &[u8]) -> Vec<u8> {
    chosen::<[u8; N]>(conditions, if_set.as_chunks().0, if_clear.as_chunks().0).into_flattened()
}

impl Arithmetic {
    /// `None` unless the conditions are a mask with one mark.
    pub(super) fn select_all(
        &self,
        formula: Formula,
        operands: &[Elements],
        len: usize,
    ) -> Option<Elements> {
        let [condition, if_set, if_clear] = operands else { return None };
        let mark = condition.common_mark().filter(|_| formula.from == ElementType::BOOL)?;
        let ty = formula.to;
        let conditions = condition.dense(formula.from, len);
        let of_both = |set, clear| {
            let [condition, set, clear] = [mark, set, clear].map(|mark| Element { bits: 0, mark });
            select(formula.from, condition, set, clear).mark
        };
        let marks: Marks = match (if_set.common_mark(), if_clear.common_mark()) {
            (Some(set), Some(clear)) if set == clear || mark != Mark::KNOWN => {
                smallvec![of_both(set, clear)]
            }
            (Some(set), Some(clear)) => {
                map_all(&conditions, |bit| if bit != 0 { set } else { clear }).into()
            }
            _ if mark == Mark::KNOWN => {
                chosen(&conditions, &if_set.worst_of_each(len, 1), &if_clear.worst_of_each(len, 1))
                    .into()
            }
            _ => zip_all(&if_set.worst_of_each(len, 1), &if_clear.worst_of_each(len, 1), of_both)
                .into(),
        };
        if !self.wanted.any_has_bits(&marks) {
            return Some(Elements::without_bits(ty, marks));
        }
        let choose = match ty.size() {
            1 => chosen_bytes::<1>,
            2 => chosen_bytes::<2>,
            4 => chosen_bytes::<4>,
            _ => chosen_bytes::<8>,
        };
        Some(Elements::with_marks(
            ty,
            choose(&conditions, &if_set.dense(ty, len), &if_clear.dense(ty, len)),
            marks,
        ))
    }
}
