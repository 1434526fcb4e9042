//! Copies of segments whose places are data.

use tileproof_device::program::target::Memory;
use tileproof_device::program::{ElementType, View};

use super::builtin::{Builtin, Done, U32};
use super::copies::{Direction, copy};
use super::reaches;

const BYTE: ElementType = ElementType::BYTE;

/// Which side of a copy has its segments at offsets. The other has them a stride apart.
#[derive(Clone, Copy)]
pub enum Scattered {
    Source,
    Destination,
}

/// `(dst, src, offsets in bytes, [mask of bits], size, direction, stride, count)`.
pub fn gather_or_scatter(builtin: &mut Builtin, scattered: Scattered, is_async: bool) -> Done {
    builtin.expect(&[7, 8])?;
    let first = builtin.arguments.len() - 4;
    let direction = Direction::of(builtin, first + 1)?;
    let [size, _, stride, count] = builtin.ints(first)?;
    let mask = (first == 4).then_some(3);
    Gather { direction, size, stride, count, mask, scattered, is_async }.perform(builtin)
}

/// `(dst, src, offsets in bytes, mask of bits, size, dst stride, count)`.
pub fn gather_from_gdram(builtin: &mut Builtin) -> Done {
    builtin.expect(&[7])?;
    let direction = Direction { from: Memory::Gdram, to: Memory::Nram };
    let [size, stride, count] = builtin.ints(4)?;
    Gather {
        direction,
        size,
        stride,
        count,
        mask: Some(3),
        scattered: Scattered::Source,
        is_async: true,
    }
    .perform(builtin)
}

/// A copy of segments that each start at an offset which is in NRAM. Its first arguments are `(dst, src, offsets)`.
pub struct Gather {
    pub direction: Direction,
    pub size: i64,
    pub stride: i64,
    pub count: i64,
    /// The position of an argument with a bit for each segment. One whose bit is clear is left as it is.
    pub mask: Option<usize>,
    pub scattered: Scattered,
    pub is_async: bool,
}

impl Gather {
    pub fn perform(&self, builtin: &mut Builtin) -> Done {
        if !reaches(builtin.on.core, Some(Memory::Nram)) {
            return Ok(());
        }
        let offsets = builtin.vector(2, U32, self.count)?;
        let mask = self
            .mask
            .map(|position| builtin.vector(position, ElementType::BOOL, self.count))
            .transpose()?;
        for view in mask.iter().chain([&offsets]).filter(|_| !self.is_async) {
            builtin.on.wait_for_computed(view, false);
        }
        let pipe = self.direction.pipe();
        let mask = mask.map(|mask| builtin.on.read(pipe, builtin.name, &mask)).transpose()?;
        let offsets = builtin.on.read(pipe, builtin.name, &offsets)?;
        let offsets =
            offsets.as_chunks().0.iter().map(|&offset| i64::from(u32::from_le_bytes(offset)));
        let chosen =
            offsets.enumerate().filter(|&(nth, _)| mask.as_ref().is_none_or(|mask| mask[nth] != 0));
        self.copy_each(builtin, chosen.map(|(nth, offset)| (nth as i64, offset)))
    }

    /// Each segment is given by its position, and its offset on the scattered side.
    fn copy_each(&self, builtin: &mut Builtin, segments: impl Iterator<Item = (i64, i64)>) -> Done {
        let to = builtin.view_in(&[self.direction.to], 0, BYTE, &[(self.size, 1)])?;
        let from = builtin.view_in(&[self.direction.from], 1, BYTE, &[(self.size, 1)])?;
        for (nth, offset) in segments {
            let [written, read] = match self.scattered {
                Scattered::Source => [nth * self.stride, offset],
                Scattered::Destination => [offset, nth * self.stride],
            };
            let routine = copy(
                builtin,
                View { offset: written, ..to.clone() },
                View { offset: read, ..from.clone() },
            );
            builtin.on.transfer(self.direction.pipe(), self.is_async, routine)?;
        }
        Ok(())
    }
}

/// `(dst, src, times, size, direction, count)`: each segment is repeated as often as its byte of `times` says.
pub fn extension(builtin: &mut Builtin) -> Done {
    builtin.expect(&[6])?;
    let direction = Direction::of(builtin, 4)?;
    let [size, _, count] = builtin.ints(3)?;
    let times = builtin.vector(2, BYTE, count)?;
    builtin.on.wait_for_computed(&times, false);
    let times = builtin.on.read(direction.pipe(), builtin.name, &times)?;
    let offsets =
        (0..).zip(times).flat_map(|(nth, times)| std::iter::repeat_n(nth * size, times.into()));
    Gather {
        direction,
        size,
        stride: size,
        count,
        mask: None,
        scattered: Scattered::Source,
        is_async: false,
    }
    .copy_each(builtin, (0..).zip(offsets))
}
