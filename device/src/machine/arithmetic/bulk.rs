//! Applies a function to whole operands. Where no element needs a rule of its own, that is a loop which
//! vectorises, and it gives what [`Arithmetic::apply`] would.

use std::borrow::Cow;

use smallvec::smallvec;
use tileproof_tensor::Format;

use super::{Arithmetic, Perturbation, absorbing, integers};
use crate::machine::elements::{Elements, Marks, map_all, zip_all};
use crate::program::function::{Accuracy, Meaning, Rounding};
use crate::program::{Element, ElementType, Formula, Mark};

const F32: ElementType = ElementType::Float(Format::F32);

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

/// The same for each `run` of some values, one level of all their trees at a time.
fn fold_rows<T: Copy>(values: &[T], mut run: usize, combine: impl Fn(&mut [T], &[T])) -> Vec<T> {
    let mut values = Cow::Borrowed(values);
    while run > 1 {
        let pairs = run / 2;
        let paired: Cow<[[T; 2]]> = match run % 2 {
            0 => values.as_chunks().0.into(),
            _ => values.chunks_exact(run).flat_map(|row| row.as_chunks().0).copied().collect(),
        };
        let mut folded = map_all(&paired, |[left, _]| left);
        combine(&mut folded, &map_all(&paired, |[_, right]| right));
        if run % 2 == 1 {
            // The last of each row has no neighbour yet.
            let rows = folded.chunks_exact(pairs).zip(values.chunks_exact(run));
            folded = rows
                .flat_map(|(folded, row)| [folded, &row[run - 1..]])
                .collect::<Vec<_>>()
                .concat();
        }
        values = folded.into();
        run -= pairs;
    }
    values.into_owned()
}

/// The worst mark of each `run` elements of the operands, `len` times over.
fn worst_marks(operands: &[Elements], len: usize, run: usize) -> Marks {
    let common = operands.iter().filter_map(Elements::common_mark).max().unwrap_or_default();
    let varied = operands.iter().filter(|operand| operand.common_mark().is_none());
    let worst = varied
        .map(|operand| operand.worst_of_each(len, run))
        .reduce(|a, b| zip_all(&a, &b, Mark::max));
    worst.map_or_else(|| smallvec![common], |marks| map_all(&marks, |mark| mark.max(common)).into())
}

impl Arithmetic {
    /// Whether each result has just the worst mark of its arguments, if it has a value, and no noise.
    fn is_plain(&self, formula: Formula, operands: &[Elements]) -> bool {
        let is_select = matches!(formula.function.definition().meaning, Meaning::Select);
        let is_known = |operand: &Elements| operand.common_mark() == Some(Mark::KNOWN);
        let is_unknown = |operand: &Elements| !operand.marks.contains(&Mark::KNOWN);
        let may_absorb = absorbing(formula).is_some()
            && !operands.iter().all(is_known)
            && !operands.iter().all(is_unknown);
        self.noise.0.is_none() && !self.doubts.are_raised() && !may_absorb && !is_select
    }

    /// The formula of `len` elements of each operand.
    pub fn map(&mut self, formula: Formula, operands: &[Elements], len: usize) -> Elements {
        if let Meaning::Select = formula.function.definition().meaning
            && let Some(chosen) = self.select_all(formula, operands, len)
        {
            return chosen;
        }
        if self.is_plain(formula, operands) {
            if let (Meaning::Reinterpret, [only]) =
                (formula.function.definition().meaning, operands)
            {
                return only.clone();
            }
            let marks = worst_marks(operands, len, 1);
            if !self.wanted.any_has_bits(&marks) {
                return Elements::without_bits(formula.to, marks);
            } else if let Some(bytes) = self.bytes(formula, operands, len) {
                return Elements::with_marks(formula.to, bytes, marks);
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

    fn is_perturbed(&self, formula: Formula) -> bool {
        matches!(formula.function.definition().accuracy, Accuracy::Stated(..))
            && self.primitives.perturbation != Perturbation::None
    }

    /// The bytes of the results, if they need never be numbers in `f64`.
    fn bytes(&self, formula: Formula, operands: &[Elements], len: usize) -> Option<Vec<u8>> {
        let definition = formula.function.definition();
        match definition.meaning {
            _ if operands.len() != definition.arity => None,
            Meaning::Arithmetic(Some(real), _)
                if [formula.from, formula.to] == [F32; 2] && !self.is_perturbed(formula) =>
            {
                let mut results = operands[0].dense(F32, len).into_owned();
                let others =
                    operands.get(1).map(|others| others.dense(F32, len)).unwrap_or_default();
                (real.each_f32)(results.as_chunks_mut().0, others.as_chunks().0);
                Some(results)
            }
            Meaning::Compare(holds)
                if formula.from.format().is_some() && formula.to.size() == 1 =>
            {
                let [a, b] = [0, 1].map(|n| operands[n].values::<f64>(formula.from, len));
                Some(integers::compared(formula, holds, &a, &b))
            }
            _ => integers::results(formula, operands, len),
        }
    }

    /// The results as numbers that are still to be rounded, if `f64` holds them and their arguments.
    fn values(&mut self, formula: Formula, operands: &[Elements], len: usize) -> Option<Vec<f64>> {
        let Formula { from, to, .. } = formula;
        let definition = formula.function.definition();
        let argument =
            |n: usize| operands.get(n).map_or(Vec::new(), |all| all.values::<f64>(from, len));
        match (definition.meaning, from.format()) {
            _ if from.format().is_none() && from.width() > 32 => None,
            _ if operands.len() != definition.arity => None,
            (Meaning::Convert, _)
                if to.format().is_some() && formula.rounding == Rounding::Even =>
            {
                Some(argument(0))
            }
            (Meaning::Compare(holds), _) => Some(map_all(
                &integers::compared(formula, holds, &argument(0), &argument(1)),
                f64::from,
            )),
            (Meaning::Arithmetic(Some(real), _), Some(format)) if from == to => {
                let mut results = argument(0);
                let others = argument(1);
                if !self.is_perturbed(formula) {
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
        if self.is_plain(formula, std::slice::from_ref(from)) {
            let marks = worst_marks(std::slice::from_ref(from), len, run);
            if !self.wanted.any_has_bits(&marks) {
                return Elements::without_bits(ty, marks);
            } else if let (Meaning::Arithmetic(Some(real), _), Some(format)) =
                (formula.function.definition().meaning, ty.format())
            {
                if ty == F32 && run > 1 {
                    let cells = from.dense(ty, len * run);
                    let folded = fold_rows(cells.as_chunks().0, run, real.each_f32);
                    return Elements::with_marks(ty, folded.into_flattened(), marks);
                }
                let folded = fold_rows(&from.values(ty, len * run), run, |all, others| {
                    (real.each)(all, others);
                    all.iter_mut().for_each(|value| *value = format.round(*value));
                });
                return Elements::nearest(ty, &folded, marks);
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
