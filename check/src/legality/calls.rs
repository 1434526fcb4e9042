//! The rules for a call of a library routine. The front end knows which views a routine can take, and
//! says so in the call's flaw.

use tileproof_device::program::target::Pipe;
use tileproof_device::program::{Buffer, Call, Flaw, FlawKind, Origin, Position, Region};

use super::{Objection, Rules};
use crate::FindingKind::{Alignment, Bounds, DiscardedRead, Overlap};
use crate::describe::bytes_of;
use crate::fault::{Fault, Faults};
use crate::footprint::Footprint;

/// The rest of the call is still checked.
pub(super) fn report_flaw(flaw: &Flaw, at: Position, origin: &Origin, faults: &mut Faults) {
    let kind = match flaw.kind {
        FlawKind::StrayRead => DiscardedRead,
        FlawKind::Misaligned => Alignment,
        FlawKind::StrayWrite => Bounds,
    };
    faults.add_once(kind, origin, 1, || {
        let cause = flaw.cause.clone();
        match flaw.kind {
            FlawKind::StrayRead => Fault::StrayRead { at, cause, is_discarded: false },
            _ => Fault::Instruction { kind, at, cause },
        }
    });
}

impl Rules<'_> {
    pub(super) fn call_meaning(&self, call: &Call) -> Result<(), Objection> {
        let mut regions = call.reads.iter().chain(&call.writes).chain(&call.padding);
        regions.try_for_each(|region| self.region(region))
    }

    pub(super) fn call_manner(&self, call: &Call, faults: &mut Faults) -> Result<(), Objection> {
        let mut regions = call.reads.iter().chain(&call.writes);
        if self.pipe == Pipe::Scalar {
            self.scalar_operands(regions, faults);
            return Ok(());
        }
        regions.try_for_each(|region| self.placed_on_a_boundary(self.buffer(region)))?;
        let mut pairs = call.writes.iter().flat_map(|to| call.reads.iter().map(move |r| (to, r)));
        pairs.try_for_each(|(to, from)| self.spares_its_source(call, to, from))
    }

    fn placed_on_a_boundary(&self, buffer: &Buffer) -> Result<(), Objection> {
        let Buffer { name, memory, address, .. } = buffer;
        let unit = self.layout.target.spec().memory(*memory).map_or(1, |spec| spec.alignment);
        if address.is_multiple_of(unit) {
            return Ok(());
        }
        let cause = format!("`{name}` is at {memory} byte {address}, not a multiple of {unit}");
        Err((Alignment, cause))
    }

    /// A streaming result that starts with its source, and is no longer, never overtakes the reads.
    fn spares_its_source(&self, call: &Call, to: &Region, from: &Region) -> Result<(), Objection> {
        let (target, source) = (self.buffer(to), self.buffer(from));
        if (source.memory, source.owner) != (target.memory, target.owner) {
            return Ok(());
        }
        let (written, read) =
            (Footprint::of(to, target.address), Footprint::of(from, source.address));
        let is_in_place = call.is_streaming
            && read.start == written.start
            && (written.end <= read.end || call.is_one_to_one);
        let Some(bytes) = written.common(&read).filter(|_| !is_in_place) else { return Ok(()) };
        let (bytes, name) = (bytes_of(self.layout, source, &bytes), &target.name);
        Err((Overlap, format!("it overwrites {bytes} through `{name}` while it still reads them")))
    }
}
