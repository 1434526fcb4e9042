//! The elements on which two runs differ, and how much of that rounding explains.
//!
//! A module is run again with every rounded result moved by a step at random. A difference is put down to
//! rounding if it is within a few times what that does.

use std::ops::Range;

use tileproof_device::machine::Elements;
use tileproof_device::program::{Element, ElementType, Mark, View};
use tileproof_tensor::Format;

use super::Side;
use crate::eval::evaluation::Evaluation;

/// The allowance, in the largest deviations of the noisy runs.
const DEVIATIONS: f64 = 3.0;
/// A difference above this share of the outputs' size is too large to pass, whatever explains it.
const WIDEST: f64 = 0.01;
/// The same in a kernel that takes bf16, where one step of a term that is later cancelled can pass 1%.
const WIDEST_IN_BF16: f64 = 0.0625;

enum Place {
    Argument(usize),
    Result(usize),
}

/// A buffer that either module wrote to, or a result.
pub struct Output {
    pub name: String,
    pub ty: ElementType,
    place: Place,
    /// The elements near those that were written.
    pub indices: Vec<Range<usize>>,
    /// The mean magnitude of the finite ones, in the module where it is less.
    typical: f64,
    /// The largest share of that by which an element may differ.
    widest: f64,
}

impl Output {
    /// `None` if the two return results of different types or sizes.
    pub fn all(runs: &mut [Evaluation; 2]) -> Option<Vec<Self>> {
        let [first, second] = runs.each_ref().map(|run| {
            run.shared.returned.iter().map(|result| (result.ty, result.len)).collect::<Vec<_>>()
        });
        (first == second).then_some(())?;
        let buffers =
            runs[0].user_buffers().filter_map(|(position, ..)| Self::of_argument(runs, position));
        let results = runs[0].shared.returned.iter().enumerate().map(|(position, result)| Self {
            name: result.name.clone(),
            ty: result.ty,
            place: Place::Result(position),
            indices: std::iter::once(0..result.len).collect(),
            typical: 0.0,
            widest: WIDEST,
        });
        let mut all: Vec<_> = buffers.chain(results).collect();
        let parameters = &runs[0].shared.launch.kernel.parameters;
        let bf16 = Some(ElementType::Float(Format::BF16));
        let takes_bf16 = parameters.iter().any(|parameter| parameter.element_type() == bf16);
        for output in &mut all {
            output.widest = if takes_bf16 { WIDEST_IN_BF16 } else { WIDEST };
            let [first, second] = runs.each_mut().map(|run| output.mean_size(run));
            output.typical = first.min(second);
        }
        Some(all)
    }

    fn of_argument(runs: &[Evaluation; 2], position: usize) -> Option<Self> {
        let parameter = &runs[0].shared.launch.kernel.parameters[position];
        let ty = parameter.element_type()?;
        let mut end = 0;
        let mut pages = Vec::new();
        for Evaluation { shared, session } in runs {
            let buffer = shared.arguments[position].as_ref()?;
            end = end.max(session.usage(buffer).written_up_to);
            pages.extend(session.machine.memories.written(buffer));
        }
        pages.sort_unstable_by_key(|page| page.start);
        pages.dedup_by_key(|page| page.start);
        let index = |byte: usize| (byte.min(end) * 8).div_ceil(ty.width() as usize);
        let indices = pages.into_iter().map(|page| index(page.start)..index(page.end)).collect();
        let name = parameter.label.to_string();
        (end > 0).then_some(Self {
            name,
            ty,
            place: Place::Argument(position),
            indices,
            typical: 0.0,
            widest: WIDEST,
        })
    }

    /// Some of its elements, as a run left them.
    pub fn read(&self, run: &mut Evaluation, indices: Range<usize>) -> Option<Elements> {
        match self.place {
            Place::Argument(position) => {
                let buffer = run.shared.arguments[position].clone()?;
                let mut view = View::dense(buffer, self.ty, &[indices.len() as i64]);
                view.offset = indices.start as i64;
                Some(run.session.machine.memories.read(&view, Mark::KNOWN))
            }
            Place::Result(position) => {
                let result =
                    run.shared.returned.get(position).filter(|result| indices.end <= result.len)?;
                Some(Elements::collect(self.ty, indices.map(|index| result.elements.get(index))))
            }
        }
    }

    fn mean_size(&self, run: &mut Evaluation) -> f64 {
        let mut sum = 0.0;
        for indices in &self.indices {
            let elements = self.read(run, indices.clone());
            let known = elements
                .iter()
                .flat_map(|all| all.iter(indices.len()))
                .filter(|element| element.is_known());
            let sizes = known.map(|element| self.ty.value(element.bits).abs());
            sum += sizes.filter(|size| size.is_finite()).sum::<f64>();
        }
        let count: usize = self.indices.iter().map(ExactSizeIterator::len).sum();
        sum / count.max(1) as f64
    }
}

/// Of two values whose bits may differ. All NaNs are alike, and so are the two zeros.
fn distance(ty: ElementType, bits: [u64; 2]) -> f64 {
    let [a, b] = bits.map(|bits| ty.value(bits));
    match (a - b).abs() {
        _ if bits[0] == bits[1] => 0.0,
        gap if ty.format().is_none() => gap.max(1.0),
        _ if a == b || a.is_nan() && b.is_nan() => 0.0,
        gap if gap.is_nan() => f64::INFINITY,
        gap => gap,
    }
}

/// An element on which the modules differ.
pub struct Suspect {
    /// Its output's position.
    pub output: usize,
    pub index: usize,
    pub elements: [Element; 2],
    pub gap: f64,
    /// For each module, the furthest that a noisy run has been from its element.
    deviations: [f64; 2],
    /// The module whose value has no meaning, where the other's has.
    pub stale: Option<Side>,
}

impl Suspect {
    pub fn new(output: usize, index: usize, ty: ElementType, elements: [Element; 2]) -> Self {
        let gap = distance(ty, elements.map(|element| element.bits));
        Self { output, index, elements, gap, deviations: [0.0; 2], stale: None }
    }

    pub fn widen(&mut self, side: Side, output: &Output, noisy: &mut Evaluation) {
        let Some(elements) = output.read(noisy, self.index..self.index + 1) else { return };
        let element = elements.get(0);
        let moved = distance(output.ty, [self.elements[side as usize].bits, element.bits]);
        let deviation = &mut self.deviations[side as usize];
        *deviation = deviation.max(moved);
    }

    /// The rounding of each judge must explain it, so that a module cannot excuse its own loss of precision.
    pub fn allowed(&self, judges: &[Side]) -> f64 {
        DEVIATIONS
            * judges
                .iter()
                .map(|&side| self.deviations[side as usize])
                .fold(f64::INFINITY, f64::min)
    }

    pub fn is_explained(&self, judges: &[Side]) -> bool {
        self.stale.is_none() && self.gap <= self.allowed(judges)
    }

    /// One step of its type is never that.
    pub fn is_gross(&self, Output { ty, typical, widest, .. }: &Output) -> bool {
        let [a, b] = self.elements.map(|element| ty.value(element.bits).abs());
        let step = ty.format().map_or(1.0, |format| 2.0 * format.ulp(a.min(b)));
        self.gap > step && (self.gap.is_infinite() || self.gap > widest * a.min(b).max(*typical))
    }
}
