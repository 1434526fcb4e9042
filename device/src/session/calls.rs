//! Makes an instruction of a routine: finds the bytes that it touches, and what is wrong with its operands.

use std::borrow::Cow;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use smallvec::SmallVec;

use super::Stop;
use super::cores::{Dispatch, Step};
use crate::machine::Elements;
use crate::program::target::Pipe;
use crate::program::{
    Call, Cause, Element, Filler, Flaw, FlawKind, Halt, Lifetime, Missing, Obstacle, Operand,
    Operation, OperationKind, Padding, Regions, Routine, Scalar, View,
};

/// What one cluster does, whether or not its contents are computed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effort {
    /// Equal for clusters that call the same routines on operands of the same sizes.
    pub shape: u64,
    /// About how many elements it would take to compute.
    pub elements: u64,
}

impl Effort {
    pub(super) fn with(self, other: Self) -> Self {
        Self {
            shape: self.shape.wrapping_add(other.shape),
            elements: self.elements.saturating_add(other.elements),
        }
    }
}

/// The same in every run.
pub(super) fn hasher() -> impl Hasher {
    foldhash::quality::FixedState::default().build_hasher()
}

type Parts<'v> = SmallVec<[Cow<'v, View>; 3]>;

/// The parts of a routine's operands that lie inside their buffers. None is empty, or is a latch.
#[derive(Default)]
pub(super) struct Touched<'v> {
    pub reads: Parts<'v>,
    pub writes: Parts<'v>,
    padding: Parts<'v>,
    /// The worst.
    flaw: Option<Flaw>,
    /// A read has run past its buffer, as the routine may.
    has_overrun: bool,
}

impl<'v> Touched<'v> {
    fn by(routine: &'v Routine) -> Self {
        let mut touched = Self { flaw: routine.flaw.clone(), ..Self::default() };
        let mut add = |view: &'v View, kind: FlawKind, parts: &mut Parts<'v>| {
            if view.is_empty() || view.buffer.lifetime == Lifetime::Latch {
                return;
            } else if view.is_inside() {
                return parts.push(Cow::Borrowed(view));
            }
            // One that is too ragged to follow may touch anything, as a write outside its buffer may.
            let found = view.parts_inside();
            let kind = if found.is_some() { kind } else { FlawKind::WriteOutside };
            parts.extend(found.into_iter().flatten().map(Cow::Owned));
            if kind == FlawKind::ReadOutside && routine.may_overrun {
                touched.has_overrun = true;
            } else if touched.flaw.as_ref().is_none_or(|known| known.kind < kind) {
                touched.flaw = Some(Flaw::of(view, kind));
            }
        };
        routine.read_views().for_each(|view| add(view, FlawKind::ReadOutside, &mut touched.reads));
        for operation in &routine.operations {
            // A mask keeps some of what is there.
            let kept = operation
                .writes
                .iter()
                .filter(|_| matches!(operation.kind, OperationKind::MaskedMap(_)));
            kept.for_each(|view| add(view, FlawKind::WriteOutside, &mut touched.reads));
        }
        for view in routine.results().chain(&routine.scratch) {
            add(view, FlawKind::WriteOutside, &mut touched.writes);
        }
        for Padding { view, filler } in &routine.padding {
            let is_asked = matches!(filler, Filler::Asked(_));
            add(
                view,
                FlawKind::WriteOutside,
                if is_asked { &mut touched.writes } else { &mut touched.padding },
            );
        }
        touched
    }
}

/// The regions of those views that are of buffers in the layout.
fn regions_of(routine: &Routine, views: &[Cow<View>]) -> Result<Regions, Halt> {
    let mut all = Regions::new();
    for (view, index) in views.iter().filter_map(|view| Some((view, view.buffer.index?))) {
        let scattered =
            || Obstacle::Unmodelled(format!("The op {} on so scattered a view", routine.name));
        view.add_regions(index, &mut all).ok_or_else(scattered)?;
    }
    Ok(all)
}

/// A product takes about as long as this many elements.
fn products(operation: &Operation) -> u64 {
    let OperationKind::Mmad { factors, sums, .. } = operation.kind else { return 0 };
    let rows = operation.writes.first().map_or(0, View::len) / sums.pitch.max(1);
    [rows, factors.columns, sums.columns]
        .iter()
        .fold(1_u64, |all, &size| all.saturating_mul(size as u64))
        / 4
}

/// Whether each result that starts where a source does keeps behind it.
fn works_in_place(routine: &Routine) -> bool {
    let may_be_in_place = |operation: &Operation| match operation.kind {
        OperationKind::Map(formula) | OperationKind::MaskedMap(formula) => {
            formula.function.definition().may_work_in_place
        }
        _ => true,
    };
    let keeps_behind = |from: &View| {
        routine.results().all(|to| !to.starts_with(from) || to.keeps_step_with(from))
            && !routine.scratch.as_ref().is_some_and(|scratch| scratch.starts_with(from))
    };
    routine.is_streaming
        && routine.operations.iter().all(may_be_in_place)
        && routine.read_views().filter(|from| !from.is_empty()).all(keeps_behind)
}

fn is_one_to_one(routine: &Routine) -> bool {
    routine.read_views().filter(|from| !from.is_empty()).all(|from| {
        routine
            .results()
            .all(|to| to.is_empty() || !to.starts_with(from) || to.has_the_pitch_of(from))
    })
}

impl Dispatch<'_> {
    /// Dispatches a routine to a pipe. Its views must have no negative size.
    pub fn call(&mut self, pipe: Pipe, routine: Routine) -> Result<(), Halt> {
        let call = self.prepare(pipe, routine)?;
        if !self.session.options.is_interpreted {
            self.emit(pipe, Step::Call(call));
        } else if self.session.has_contents {
            let at = self.last_position();
            self.session.machine.perform(at, self.origin.site, &call.routine);
        }
        Ok(())
    }

    /// Loads the one element of a view into the scalar unit. If the core [must yield](super::Session::must_yield),
    /// that is [`Stop::Blocked`].
    pub fn load(&mut self, name: &'static str, element: View) -> Result<Scalar, Stop> {
        let element = self.read(Pipe::Scalar, Routine::new(name, Vec::new()), element)?.get(0);
        self.state().loads = self.state().loads.saturating_add(1);
        Ok(Scalar { element, loads: self.state().loads })
    }

    /// Gives the scalar code the elements of a view, as an instruction of `pipe` reads them. `routine` has all but
    /// that read. If the core [must yield](super::Session::must_yield), that is [`Stop::Blocked`].
    ///
    /// Unless it is the scalar one, `pipe` must be idle, as all are when a core is resumed with no seed.
    pub fn read(&mut self, pipe: Pipe, routine: Routine, view: View) -> Result<Elements, Stop> {
        if self.session.must_yield(self.core) {
            return Err(Stop::Blocked);
        }
        let load = Operation {
            kind: OperationKind::Copy,
            reads: vec![Operand::View(view)],
            writes: Vec::new(),
        };
        let call = self.prepare(pipe, Routine { operations: vec![load], ..routine })?;
        if !self.session.options.is_interpreted {
            self.record(pipe, &Step::Call(call.clone()));
        }
        let at = self.last_position();
        let session = &mut *self.session;
        if session.has_contents {
            // The pipe is free, so to read at once is a legal timing.
            return Ok(session.machine.read(at, &call.routine.operations[0].reads[0], false));
        }
        let cause =
            if session.options.has_contents { Cause::Hang } else { Cause::Missing(Missing::Data) };
        Ok(Element { bits: 0, mark: session.machine.causes.mark(cause) }.into())
    }

    /// Notes all that a routine does but for its values. The regions are found only if the launch is recorded.
    pub(super) fn prepare(&mut self, pipe: Pipe, mut routine: Routine) -> Result<Arc<Call>, Halt> {
        let touched = Touched::by(&routine);
        self.note_undefined(&routine, &touched);
        self.note_usage(&routine, &touched);
        self.note_effort(&routine, &touched)?;
        let flaw = touched.flaw.clone();
        if let Some(flaw) = &flaw {
            self.session.flaws.entry(flaw.kind).or_insert_with(|| (self.origin.site, flaw.clone()));
        }
        let mut regions = <[Regions; 3]>::default();
        let mut identity = hasher();
        let mut loads = 0;
        let records = self.session.options.records;
        if records {
            for (regions, views) in
                regions.iter_mut().zip([&touched.reads, &touched.writes, &touched.padding])
            {
                *regions = regions_of(&routine, views)?;
            }
            (&routine.operations, routine.atomic).hash(&mut identity);
            routine.scalars().for_each(|scalar| scalar.hash(&mut identity));
            let unknown = routine.scalars().filter(|scalar| !scalar.element.is_known());
            loads = unknown.map(|scalar| scalar.loads).max().unwrap_or(0);
        }
        let [reads, writes, padding] = regions;
        let works_in_place = records && works_in_place(&routine);
        let is_one_to_one = works_in_place && is_one_to_one(&routine);
        let identity = routine.constant.unwrap_or(identity.finish());
        let call = |routine| Call {
            routine: Arc::new(routine),
            reads,
            writes,
            padding,
            works_in_place,
            is_one_to_one,
            identity,
            loads,
        };
        if records && self.session.options.is_interpreted {
            let flaw = flaw.filter(|flaw| flaw.buffer.is_some());
            let call = call(Routine {
                name: routine.name,
                atomic: routine.atomic,
                flaw,
                ..Routine::default()
            });
            self.record_between_cores(pipe, call, &touched);
            drop(touched);
            return Ok(Arc::new(Call { routine: Arc::new(routine), ..Call::default() }));
        }
        drop(touched);
        routine.flaw = flaw;
        Ok(Arc::new(call(routine)))
    }

    /// Keeps track of whether some value may mean nothing, though something wrote it.
    fn note_undefined(&mut self, routine: &Routine, touched: &Touched) {
        let session = &mut *self.session;
        let is_undefined = |read: &Operand| match read {
            Operand::Scalar(scalar) => scalar.element.mark.may_be_poison(),
            Operand::View(view) => session.usage(&view.buffer).holds_undefined,
        };
        let mut reads_undefined = touched.has_overrun || routine.reads().any(is_undefined);
        let is_padded = |operation: &&Operation| matches!(operation.kind, OperationKind::Mmad { sums, .. } if sums.pitch > sums.columns);
        let padded =
            routine.operations.iter().filter(is_padded).flat_map(|operation| &operation.writes);
        // What is done with a buffer outside the layout is not followed.
        reads_undefined |= padded.clone().any(|view| view.buffer.index.is_none());
        session.layout.reads_undefined |= reads_undefined;
        for index in padded.chain(&routine.scratch).filter_map(|view| view.buffer.index) {
            session.usage[index as usize].holds_undefined = true;
        }
    }

    fn note_usage(&mut self, routine: &Routine, touched: &Touched) {
        let end = |view: &Cow<View>| {
            let end = ((view.reach().end.min(1 << 59) + 7) / 8).max(1);
            Some((view.buffer.index? as usize, end as usize))
        };
        let usage = &mut self.session.usage;
        let combined = touched.writes.iter().filter(|_| routine.atomic.is_some());
        for (index, end) in touched.reads.iter().chain(combined).filter_map(end) {
            usage[index].read_up_to = usage[index].read_up_to.max(end);
        }
        for (index, end) in touched.writes.iter().chain(&touched.padding).filter_map(end) {
            usage[index].written_up_to = usage[index].written_up_to.max(end);
        }
    }

    /// The error is a limit that computing the routine would pass.
    fn note_effort(&mut self, routine: &Routine, touched: &Touched) -> Result<(), Halt> {
        let session = &mut *self.session;
        let products = routine.operations.iter().map(products).fold(0, u64::saturating_add);
        let effort = &mut session.cores[self.core.index()].effort;
        effort.elements = effort.elements.saturating_add(products);
        let mut shape = u64::from(self.origin.site.line().unwrap_or(0));
        for view in touched.reads.iter().chain(&touched.writes) {
            effort.elements = effort.elements.saturating_add(view.len() as u64);
            shape = (shape ^ view.len() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
        }
        // A sum, since the cores of a cluster take turns in no fixed order.
        effort.shape = effort.shape.wrapping_add(shape);
        if session.has_contents {
            let padding = routine.padding.iter().map(|padding| &padding.view);
            let mut views = routine
                .read_views()
                .chain(routine.results())
                .chain(&routine.scratch)
                .chain(padding);
            views.try_for_each(|view| session.spend(view))?;
            session.limits.elements.spend(products);
            session.check_limits()?;
        }
        Ok(())
    }
}
