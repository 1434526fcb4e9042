//! The elements on which two runs differ, and how much of that rounding explains.
//!
//! A module is run again with every rounded result moved by a step at random. A difference is put down to
//! rounding if it is within a few times what that does.

use std::ops::Range;

use super::Side;
use crate::eval::number::{Elem, Lane};
use crate::eval::world::World;

/// The allowance, in the largest deviations of the noisy runs.
const DEVIATIONS: f64 = 3.0;
/// A difference above this share of the outputs' size is too large to pass, whatever explains it.
const WIDEST: f64 = 0.01;

enum Place {
    Argument(usize),
    Result(usize),
}

/// A buffer that either module wrote to, or a result.
pub struct Output {
    pub name: String,
    pub elem: Elem,
    place: Place,
    /// The elements near those that were written.
    pub indices: Vec<Range<usize>>,
    /// The mean magnitude of the finite ones, in the module where it is less.
    typical: f64,
}

impl Output {
    /// `None` if the two return results of different types or sizes.
    pub fn all(worlds: &[World; 2]) -> Option<Vec<Self>> {
        let [first, second] = worlds.each_ref().map(|world| {
            world.results.iter().map(|(_, elem, lanes)| (*elem, lanes.len())).collect::<Vec<_>>()
        });
        (first == second).then_some(())?;
        let buffers = worlds[0]
            .user_buffers()
            .filter_map(|(position, _)| Self::of_argument(worlds, position));
        let results =
            worlds[0].results.iter().enumerate().map(|(position, (name, elem, lanes))| Self {
                name: name.clone(),
                elem: *elem,
                place: Place::Result(position),
                indices: std::iter::once(0..lanes.len()).collect(),
                typical: 0.0,
            });
        Some(
            buffers
                .chain(results)
                .map(|output| Self { typical: output.mean_size(worlds), ..output })
                .collect(),
        )
    }

    fn of_argument(worlds: &[World; 2], position: usize) -> Option<Self> {
        let parameter = &worlds[0].launch.kernel.parameters[position];
        let elem = parameter.elem()?;
        let buffers = || worlds.iter().filter_map(|world| world.arguments[position].as_ref());
        let end =
            buffers().map(|buffer| buffer.written_up_to.get()).max().filter(|&end| end > 0)?;
        let mut pages = Vec::new();
        buffers().for_each(|buffer| pages.extend(buffer.store.borrow().written_pages()));
        pages.sort_unstable_by_key(|page| page.start);
        pages.dedup();
        let index = |byte: usize| (byte.min(end) * 8).div_ceil(elem.width() as usize);
        let indices = pages.into_iter().map(|page| index(page.start)..index(page.end)).collect();
        Some(Self {
            name: parameter.name.clone(),
            elem,
            place: Place::Argument(position),
            indices,
            typical: 0.0,
        })
    }

    pub fn lane(&self, world: &World, index: usize) -> Option<Lane> {
        match self.place {
            Place::Argument(position) => {
                let (buffer, width) = (world.arguments[position].as_ref()?, self.elem.width());
                Some(buffer.read(&buffer.store.borrow(), index * width as usize, width))
            }
            Place::Result(position) => world.results.get(position)?.2.get(index).copied(),
        }
    }

    fn mean_size(&self, worlds: &[World; 2]) -> f64 {
        let size = |world: &World| -> f64 {
            let lanes = self
                .indices
                .iter()
                .flat_map(Clone::clone)
                .filter_map(|index| self.lane(world, index));
            let sizes =
                lanes.filter(|lane| lane.is_known()).map(|lane| self.elem.value(lane.bits).abs());
            sizes.filter(|size| size.is_finite()).sum()
        };
        let count: usize = self.indices.iter().map(ExactSizeIterator::len).sum();
        size(&worlds[0]).min(size(&worlds[1])) / count.max(1) as f64
    }
}

/// Of two values whose bits may differ. All NaNs are alike, and so are the two zeros.
fn distance(elem: Elem, bits: [u64; 2]) -> f64 {
    let [a, b] = bits.map(|bits| elem.value(bits));
    match (a - b).abs() {
        _ if bits[0] == bits[1] => 0.0,
        gap if elem.format().is_none() => gap.max(1.0),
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
    pub lanes: [Lane; 2],
    pub gap: f64,
    /// For each module, the furthest that a noisy run has been from its lane.
    deviations: [f64; 2],
    /// The module whose value has no meaning, where the other's has.
    pub stale: Option<Side>,
}

impl Suspect {
    pub fn new(output: usize, index: usize, elem: Elem, lanes: [Lane; 2]) -> Self {
        let gap = distance(elem, lanes.map(|lane| lane.bits));
        Self { output, index, lanes, gap, deviations: [0.0; 2], stale: None }
    }

    pub fn widen(&mut self, side: Side, output: &Output, noisy: &World) {
        let Some(lane) = output.lane(noisy, self.index) else { return };
        let moved = distance(output.elem, [self.lanes[side as usize].bits, lane.bits]);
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
    pub fn is_gross(&self, Output { elem, typical, .. }: &Output) -> bool {
        let [a, b] = self.lanes.map(|lane| elem.value(lane.bits).abs());
        let step = elem.format().map_or(1.0, |format| 2.0 * format.ulp(a.min(b)));
        self.gap > step && (self.gap.is_infinite() || self.gap > WIDEST * a.min(b).max(*typical))
    }
}
