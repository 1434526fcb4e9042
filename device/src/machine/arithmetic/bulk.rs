//! Applies a function to whole operands. Where no element needs a rule of its own, that is a loop which
//! vectorises, and it gives what [`Arithmetic::apply`] would.

use smallvec::smallvec;

use super::{Arithmetic, Perturbation, absorbing, compare};
use crate::machine::elements::{Elements, Marks};
use crate::program::function::{Accuracy, Meaning, Rounding};
use crate::program::{Element, Formula, Mark};

/// Folds a list that is not empty: neighbours first, then neighbouring results, and so on.
pub fn fold_in_pairs<T: Copy>(values: &[T], combine: &mut impl FnMut(T, T) -> T) -> T {
    if let [only] = values {
        return *only;
    }
    let (left, right) = values.split_at(values.len().next_power_of_two() / 2);
    let left = fold_in_pairs(left, combine);
    let right = fold_in_pairs(right, combine);
    combine(left, right)
}

/// The worst mark of each `run` elements of the operands, `len` times over.
fn worst_marks(operands: &[Elements], len: usize, run: usize) -> Marks {
    let common = operands.iter().filter_map(Elements::common_mark).max().unwrap_or_default();
    let mut varied = operands.iter().filter(|operand| operand.common_mark().is_none()).peekable();
    let mut marks: Marks = smallvec![common; if varied.peek().is_some() { len } else { 1 }];
    for operand in varied {
        let pieces = operand.marks.chunks_exact(run * operand.size);
        marks.iter_mut().zip(pieces).for_each(|(mark, piece)| {
            *mark = piece.iter().fold(*mark, |worst, &next| worst.max(next));
        });
    }
    marks
}

impl Arithmetic {
    /// Whether each result has just the worst mark of its arguments, if it has a value, and no noise.
    fn is_plain(&self, formula: Formula) -> bool {
        let is_select = matches!(formula.function.definition().meaning, Meaning::Select);
        self.noise.0.is_none()
            && !self.doubts.are_raised()
            && absorbing(formula).is_none()
            && !is_select
    }

    /// The formula of `len` elements of each operand.
    pub fn map(&mut self, formula: Formula, operands: &[Elements], len: usize) -> Elements {
        if self.is_plain(formula) {
            if let (Meaning::Reinterpret, [only]) =
                (formula.function.definition().meaning, operands)
            {
                return only.clone();
            }
            let marks = worst_marks(operands, len, 1);
            if !self.wanted.any_has_bits(&marks) {
                return Elements::without_bits(formula.to, marks);
            } else if let Some(values) = self.values(formula, operands, len) {
                return Elements::nearest(formula.to, &values, marks);
            }
        }
        let arguments = |index| {
            std::array::from_fn(|n| operands.get(n).map_or(Element::ZERO, |all| all.get(index)))
        };
        let wanted = self.wanted;
        let is_all_alike = |operand: &Elements| {
            operand
                .common_mark()
                .is_some_and(|mark| operand.has_one_value() || !wanted.has_bits(mark))
        };
        if operands.iter().all(is_all_alike)
            && operands.iter().any(|all| all.worst(0, 1) != Mark::KNOWN)
        {
            return self.apply(formula, arguments(0)).into();
        }
        Elements::collect(formula.to, (0..len).map(|index| self.apply(formula, arguments(index))))
    }

    /// The results as numbers that are still to be rounded, if `f64` holds them and their arguments.
    fn values(&mut self, formula: Formula, operands: &[Elements], len: usize) -> Option<Vec<f64>> {
        let Formula { from, to, .. } = formula;
        let definition = formula.function.definition();
        let argument = |n: usize| operands.get(n).map_or(Vec::new(), |all| all.values(from, len));
        match (definition.meaning, from.format()) {
            _ if from.format().is_none() && from.width() > 32 => None,
            _ if operands.len() != definition.arity => None,
            (Meaning::Convert, _)
                if to.format().is_some() && formula.rounding == Rounding::Even =>
            {
                Some(argument(0))
            }
            (Meaning::Compare(holds), _) => {
                let pairs = argument(0).into_iter().zip(argument(1));
                Some(
                    pairs
                        .map(|(a, b)| u8::from(compare(formula, holds, a.partial_cmp(&b))).into())
                        .collect(),
                )
            }
            (Meaning::Arithmetic(Some(real), _), Some(format)) if from == to => {
                let mut results = argument(0);
                let others = argument(1);
                let is_perturbed = matches!(definition.accuracy, Accuracy::Stated(..))
                    && self.primitives.perturbation != Perturbation::None;
                if !is_perturbed {
                    (real.each)(&mut results, &others);
                    return Some(results);
                }
                for (index, a) in results.iter_mut().enumerate() {
                    *a = self.real(
                        formula,
                        real,
                        [*a, others.get(index).copied().unwrap_or(0.0)],
                        format,
                    );
                }
                Some(results)
            }
            _ => None,
        }
    }

    /// Folds each `run` elements, `len` times over.
    pub fn reduce(
        &mut self,
        formula: Formula,
        from: &Elements,
        len: usize,
        run: usize,
    ) -> Elements {
        let ty = formula.from;
        if self.is_plain(formula) {
            let marks = worst_marks(std::slice::from_ref(from), len, run);
            if !self.wanted.any_has_bits(&marks) {
                return Elements::without_bits(ty, marks);
            } else if let (Meaning::Arithmetic(Some(real), _), Some(format)) =
                (formula.function.definition().meaning, ty.format())
            {
                let mut combine = |a, b| format.round((real.one)(a, b));
                let values = from.values(ty, len * run);
                let runs = values.chunks_exact(run).map(|run| fold_in_pairs(run, &mut combine));
                return Elements::nearest(ty, &runs.collect::<Vec<_>>(), marks);
            }
        }
        let elements: Vec<_> = from.iter(len * run).collect();
        let mut combine = |a, b| self.apply(formula, [a, b, Element::ZERO]);
        Elements::collect(
            ty,
            elements.chunks_exact(run).map(|run| fold_in_pairs(run, &mut combine)),
        )
    }
}
