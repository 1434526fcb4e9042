//! The rules for a call of a library routine. The front end knows which views a routine can take, and
//! says so in the routine's flaw.

use tileproof_device::program::target::Pipe;
use tileproof_device::program::{Call, Overlap, Region};

use super::{Objection, Rules};
use crate::fault::Faults;
use crate::footprint::Footprint;

impl Rules<'_> {
    pub(super) fn call_meaning(&self, call: &Call) -> Result<(), Objection> {
        let kind = self.layout.kind(self.core);
        for region in call.reads.iter().chain(&call.writes).chain(&call.padding) {
            self.region(region)?;
            if !kind.has(region.memory()) {
                return Err(Objection::Unreachable { buffer: region.buffer() });
            }
        }
        Ok(())
    }

    pub(super) fn call_operands(&self, call: &Call, faults: &mut Faults) -> Result<(), Objection> {
        if self.pipe == Pipe::Scalar {
            // Whether a load may be stale depends on what was written before it, which `Accesses` knows.
            // The front end of source follows the cache itself.
            self.scalar_operands(
                call.writes.iter().filter(|_| !self.layout.is_from_source),
                faults,
            );
            return Ok(());
        }
        let mut regions = call.reads.iter().chain(&call.writes);
        regions.try_for_each(|region| self.placed_on_a_boundary(region))?;
        let mut pairs = call.writes.iter().flat_map(|to| call.reads.iter().map(move |r| (to, r)));
        pairs.try_for_each(|(to, from)| self.spares_its_source(call, to, from))
    }

    fn placed_on_a_boundary(&self, region: &Region) -> Result<(), Objection> {
        let unit =
            self.layout.target.spec().memory(region.memory()).map_or(1, |spec| spec.alignment);
        if self.buffer(region).address.is_multiple_of(unit) {
            return Ok(());
        }
        Err(Objection::Placed { buffer: region.buffer(), unit })
    }

    /// A result that works in place, starts with its source and is no longer, never overtakes the reads.
    fn spares_its_source(&self, call: &Call, to: &Region, from: &Region) -> Result<(), Objection> {
        let target = self.buffer(to);
        let source = self.buffer(from);
        if source.memory != target.memory || source.owner != target.owner {
            return Ok(());
        }
        let written = Footprint::of(to, target.address);
        let read = Footprint::of(from, source.address);
        let is_in_place = call.works_in_place
            && read.start == written.start
            && (written.end <= read.end || call.is_one_to_one);
        let is_spared = is_in_place
            || match call.routine.overlap {
                Overlap::InPlace => false,
                Overlap::Trailing => written.start <= read.start && written.end <= read.end,
                Overlap::Any => true,
            };
        let Some(addresses) = written.common(&read).filter(|_| !is_spared) else { return Ok(()) };
        Err(Objection::OverwritesSource {
            buffer: from.buffer(),
            through: Some(to.buffer()),
            addresses,
        })
    }
}
