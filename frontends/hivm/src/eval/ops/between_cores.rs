//! Records a kernel whose local memory is not yet planned, for a check of the order between its cores.
//!
//! Only accesses to GM are kept. Each core orders its own conflicting ones, as the back end will, and no others.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use tileproof_device::program::Flaw;
use tileproof_device::program::target::{Memory, Pipe};

use super::work::Touched;
use super::{Flow, Step, Work};
use crate::eval::record::Act;
use crate::eval::view::View;

#[derive(Default)]
pub struct Unordered {
    /// By buffer, pipe and whether they write: the span of the core's accesses, for each pipe that has not
    /// waited for them.
    spans: HashMap<(u32, Pipe, bool, Pipe), Range<i128>>,
    /// For each local buffer, a fingerprint of how it was computed.
    prints: HashMap<u32, u64>,
}

const PIPES: [Pipe; 4] = [Pipe::Scalar, Pipe::Mte2, Pipe::Mte3, Pipe::Fixpipe];

impl Step<'_, '_> {
    pub(super) fn record_between_cores(&mut self, work: &Work, touched: Touched) -> Flow {
        let is_global = |view: &Cow<View>| view.buffer.memory == Memory::Gm;
        let (reads, local_reads): (Vec<_>, Vec<_>) = touched.reads.into_iter().partition(is_global);
        let (writes, local_writes): (Vec<_>, Vec<_>) =
            touched.writes.into_iter().partition(is_global);
        // Only the arguments are in the layout.
        let is_declared = |flaw: &Flaw| {
            self.world.arguments.iter().flatten().any(|b| b.id as usize == flaw.buffer)
        };
        let flaw = touched.flaw.filter(is_declared);
        let has_flaw = flaw.is_some();
        let global =
            Touched { reads: reads.clone(), writes: writes.clone(), padding: Vec::new(), flaw };
        let mut call = self.call_of(work, global)?;
        let (prints, mut hasher) = (&mut self.core.unordered.prints, DefaultHasher::new());
        call.identity.hash(&mut hasher);
        local_reads
            .iter()
            .chain(&local_writes)
            .for_each(|view| prints.get(&view.buffer.id).hash(&mut hasher));
        reads.iter().for_each(|view| view.buffer.id.hash(&mut hasher));
        call.identity = hasher.finish();
        prints.extend(local_writes.iter().map(|view| (view.buffer.id, call.identity)));

        let is_scalar_load = work.pipe == Pipe::Scalar && work.writes.is_empty();
        let pipe = match work.pipe {
            _ if reads.is_empty() && writes.is_empty() && !is_scalar_load && !has_flaw => {
                return Ok(());
            }
            Pipe::Scalar => Pipe::Scalar,
            _ if writes.is_empty() => Pipe::Mte2,
            Pipe::Mte3 => Pipe::Mte3,
            _ if self.core.sub_block.is_none() => Pipe::Fixpipe,
            _ => Pipe::Mte3,
        };
        let accesses =
            || reads.iter().map(|view| (view, false)).chain(writes.iter().map(|view| (view, true)));
        accesses().for_each(|(view, writes)| self.wait_for_own(view, writes, pipe));
        for ((view, writes), later) in
            accesses().flat_map(|access| PIPES.map(|later| (access, later)))
        {
            let span = self
                .core
                .unordered
                .spans
                .entry((view.buffer.id, pipe, writes, later))
                .or_insert(view.reach());
            *span = span.start.min(view.reach().start)..span.end.max(view.reach().end);
        }
        self.emit_call(pipe, call);
        Ok(())
    }

    fn wait_for_own(&mut self, view: &View, writes: bool, pipe: Pipe) {
        let reach = view.reach();
        for earlier in PIPES {
            let spans = &mut self.core.unordered.spans;
            let meets = |wrote| {
                spans
                    .get(&(view.buffer.id, earlier, wrote, pipe))
                    .is_some_and(|span| span.start < reach.end && reach.start < span.end)
            };
            if meets(true) || writes && meets(false) {
                spans.retain(|&(_, from, _, to), _| (from, to) != (earlier, pipe));
                match (earlier, pipe) {
                    (Pipe::Scalar, _) => {}
                    _ if earlier == pipe => self.emit(pipe, Act::Drain),
                    _ => self.order_within_op(earlier, pipe),
                }
            }
        }
    }
}
