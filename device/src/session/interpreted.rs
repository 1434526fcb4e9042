//! A kernel whose local memory is not yet planned, for a check of the order between its cores.
//!
//! Only accesses to the device's memory are recorded, by their bytes alone. Each core orders its own conflicting
//! ones, as a back end will, and no others.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use super::calls::Touched;
use super::cores::{Dispatch, Step};
use crate::machine::{Arithmetic, Results};
use crate::program::target::Pipe;
use crate::program::{Call, Halt, Position, Routine, View};

const PIPES: [Pipe; 4] = [Pipe::Scalar, Pipe::Mte2, Pipe::Mte3, Pipe::Fixpipe];

/// Some accesses of one pipe to one buffer, which a `later` pipe has not waited for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Accesses {
    buffer: Option<u32>,
    pipe: Pipe,
    writes: bool,
    later: Pipe,
}

#[derive(Default)]
pub(super) struct Unordered {
    /// The bits that each spans.
    spans: BTreeMap<Accesses, Range<i128>>,
    /// For each buffer outside the layout, by its number as a writer: a fingerprint of how it was computed.
    prints: BTreeMap<u32, u64>,
}

fn is_declared(view: &&Cow<View>) -> bool {
    view.buffer.index.is_some()
}

impl Dispatch<'_> {
    /// For an interpreter's op that is no routine of a device. The routine has one opaque operation, and `compute`
    /// gives its results, from the elements of its reads.
    pub fn interpret(
        &mut self,
        pipe: Pipe,
        routine: Routine,
        mut compute: impl FnMut(Results, &mut Arithmetic) -> Results,
    ) -> Result<(), Halt> {
        if !self.session.options.is_interpreted {
            return self.call(pipe, routine);
        }
        let call = self.prepare(pipe, routine)?;
        if self.session.has_contents {
            let at = self.last_position();
            self.session.machine.perform_with(
                at,
                self.origin.site,
                &call.routine,
                |machine, _, reads| compute(reads, &mut machine.arithmetic),
            );
        }
        Ok(())
    }

    pub(super) fn last_position(&mut self) -> Position {
        Position { core: self.core.index(), index: self.state().count.wrapping_sub(1) }
    }

    /// `call` has the routine's regions, and none of its operations.
    pub(super) fn record_between_cores(&mut self, pipe: Pipe, mut call: Call, touched: &Touched) {
        let prints = &mut self.state().unordered.prints;
        let mut hasher = DefaultHasher::new();
        call.identity.hash(&mut hasher);
        for view in touched.reads.iter().chain(&touched.writes) {
            (view.buffer.index, prints.get(&view.buffer.writer)).hash(&mut hasher);
        }
        call.identity = hasher.finish();
        let local = touched.writes.iter().filter(|view| !is_declared(view));
        prints.extend(local.map(|view| (view.buffer.writer, call.identity)));

        let is_scalar_load = pipe == Pipe::Scalar && touched.writes.is_empty();
        let is_local =
            call.reads.is_empty() && call.writes.is_empty() && call.routine.flaw.is_none();
        let pipe = match pipe {
            _ if is_local && !is_scalar_load => return,
            Pipe::Scalar => Pipe::Scalar,
            _ if call.writes.is_empty() => Pipe::Mte2,
            Pipe::Mte3 => Pipe::Mte3,
            _ if self.core.sub_block().is_none() => Pipe::Fixpipe,
            _ => Pipe::Mte3,
        };
        let reads = touched.reads.iter().filter(is_declared).map(|view| (view, false));
        let accesses =
            reads.chain(touched.writes.iter().filter(is_declared).map(|view| (view, true)));
        accesses.clone().for_each(|(view, writes)| self.wait_for_own(view, writes, pipe));
        for (view, writes) in accesses {
            let reach = view.reach();
            for later in PIPES {
                let accesses = Accesses { buffer: view.buffer.index, pipe, writes, later };
                let span = self.state().unordered.spans.entry(accesses).or_insert(reach.clone());
                *span = span.start.min(reach.start)..span.end.max(reach.end);
            }
        }
        self.record(pipe, &Step::Call(Arc::new(call)));
    }

    fn wait_for_own(&mut self, view: &View, writes: bool, later: Pipe) {
        let reach = view.reach();
        for pipe in PIPES {
            let spans = &mut self.state().unordered.spans;
            let meets = |writes| {
                let span = spans.get(&Accesses { buffer: view.buffer.index, pipe, writes, later });
                span.is_some_and(|span| span.start < reach.end && reach.start < span.end)
            };
            if meets(true) || writes && meets(false) {
                spans.retain(|accesses, _| [accesses.pipe, accesses.later] != [pipe, later]);
                match pipe {
                    Pipe::Scalar => {}
                    _ if pipe == later => self.pipe_barrier(later),
                    _ => self.order([pipe, later]),
                }
            }
        }
    }
}
