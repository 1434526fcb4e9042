//! An op on buffers: recorded as one call of the device's library, and computed if contents are.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use tileproof_device::program::target::{Memory, Pipe};
use tileproof_device::program::{Call, Flaw, FlawKind, Position, Region};

use super::atomic::Atomic;
use super::library::{Filler, Padding, Routine};
use super::{Flow, Step, Stop, Val};
use crate::eval::causes::Cause;
use crate::eval::memory::MAX_ADDRESS;
use crate::eval::number::{Lane, Noise, State};
use crate::eval::record::{Act, regions};
use crate::eval::view::{UNSIZED, View};

/// The most elements of one operand whose contents are computed.
const MAX_OPERAND: usize = 1 << 24;

pub struct Work {
    pub pipe: Pipe,
    pub reads: Vec<Val>,
    /// Written in order.
    pub writes: Vec<View>,
    /// See the fields of [`Call`].
    pub is_streaming: bool,
    /// Its last read is then its destination.
    pub atomic: Option<Atomic>,
    /// Numbers that it depends on, besides its operands and attributes.
    pub settings: Vec<i64>,
    pub routine: Routine,
}

impl Work {
    pub fn new(pipe: Pipe, reads: Vec<Val>, writes: Vec<View>) -> Self {
        Self {
            pipe,
            reads,
            writes,
            is_streaming: false,
            atomic: None,
            settings: Vec::new(),
            routine: Routine::default(),
        }
    }

    pub fn streaming(self) -> Self {
        Self { is_streaming: true, ..self }
    }

    fn read_views(&self) -> impl Iterator<Item = &View> {
        self.reads.iter().filter_map(Val::as_view)
    }
}

/// The parts of some work's operands that lie inside their buffers. None is empty.
#[derive(Default)]
pub struct Touched<'v> {
    pub reads: Vec<Cow<'v, View>>,
    pub writes: Vec<Cow<'v, View>>,
    pub padding: Vec<Cow<'v, View>>,
    pub flaw: Option<Flaw>,
}

impl Step<'_, '_> {
    /// Records the work and carries it out. `compute` gets the lanes of each read, which for a scalar
    /// is one, and gives those of each write. Work with nothing to write does nothing.
    pub(super) fn carry_out(
        &mut self,
        mut work: Work,
        compute: impl FnOnce(Vec<Vec<Lane>>, &mut Noise) -> Vec<Vec<Lane>>,
    ) -> Flow {
        let scratch =
            self.op.operand("temp_buffer").map(|temp| self.view(Some(temp))).transpose()?;
        self.check_sizes(work.read_views().chain(&work.writes).chain(&scratch))?;
        if work.writes.iter().all(|view| view.len() == 0) {
            return Ok(());
        }
        work.routine = self.routine(&work, scratch.as_ref())?;
        if !self.record(&work, scratch.as_ref())? {
            return Ok(());
        }
        work.writes.iter().chain(&scratch).try_for_each(|view| self.spend(view))?;
        // The op may use its temporary buffer before its first read, and after its last write.
        let mark = self.world.causes.mark(Cause::Temporary);
        let spoil = |view: &View| view.write(&[Lane { bits: view.elem.ones(), mark }]);
        scratch.iter().for_each(spoil);
        let lanes = work.reads.iter().map(|read| self.lanes(read)).collect::<Flow<_>>()?;
        work.routine.padding.iter().try_for_each(|padding| self.pad(padding))?;
        for (view, lanes) in work.writes.iter().zip(compute(lanes, &mut self.world.noise)) {
            self.watch_focus(view, &lanes)?;
            view.write(&lanes);
        }
        scratch.iter().for_each(spoil);
        Ok(())
    }

    /// An element that held something else is lost, unless the op asked for its padding.
    fn pad(&mut self, Padding { view, filler }: &Padding) -> Flow {
        self.spend(view)?;
        if let Filler::Asked(scalar) = filler {
            view.write(&[scalar.lane]);
            return Ok(());
        }
        let zero = matches!(filler, Filler::Zero).then(Lane::default);
        let name = self.op.name().trim_start_matches("hivm.hir.");
        let cause =
            format!("what the `{name}` at line {} writes beside its result", self.core.line());
        let mark = self.world.causes.mark(Cause::Padding(cause));
        let causes = &self.world.causes;
        let padded = |old: Lane| match old.mark.state {
            State::Poison if !matches!(causes.of(old.mark), Cause::Padding(_)) => {
                zero.unwrap_or(old)
            }
            _ if zero == Some(old) => old,
            _ => Lane { bits: zero.map_or(view.elem.ones(), |zero| zero.bits), mark },
        };
        let lanes: Vec<_> = view.read_or(Lane::default()).into_iter().map(padded).collect();
        view.write(&lanes);
        Ok(())
    }

    /// A missing order inside a core is the compiler's fault. It is excused only if no choice of a
    /// buffer could take the value that is read, whichever way that goes in this launch.
    pub(super) fn watch_choice(&mut self, passed_over: &Val) -> Flow {
        let Some(((reads, _), view)) = self.world.racing.zip(passed_over.as_view()) else {
            return Ok(());
        };
        if reads.keys().all(|&(_, memory)| memory == Memory::Gm) {
            return Ok(());
        }
        self.spend(view)?;
        if view.read_or(Lane::default()).iter().any(|lane| lane.mark.state >= State::Doubtful) {
            return Err(Stop::Open("It may choose what was read in a race.".to_owned()));
        }
        Ok(())
    }

    /// The question of a focus is answered once its poison is stored for the caller.
    fn watch_focus(&self, to: &View, lanes: &[Lane]) -> Flow {
        let Some(focus) = &self.world.causes.focus else { return Ok(()) };
        let is_output = self.world.user_buffers().any(|(_, buffer)| buffer.id == to.buffer.id);
        if is_output && lanes.iter().any(|lane| lane.mark.state >= State::Doubtful) {
            return Err(Stop::Open(format!("It stores what came from {}.", focus.name())));
        }
        Ok(())
    }

    pub(super) fn check_sizes<'v>(&self, mut views: impl Iterator<Item = &'v View>) -> Flow {
        views.try_for_each(|View { buffer, axes, .. }| {
            let name = &buffer.name;
            match axes.iter().map(|&(size, _)| size).find(|&size| size < 0 || size == UNSIZED) {
                None => Ok(()),
                Some(UNSIZED) => {
                    Err(Stop::Open(format!("It takes all of {name}; add --bytes {name}=N.")))
                }
                Some(size) => {
                    Err(Stop::Fault(format!("its view of `{name}` has a size of {size}")))
                }
            }
        })
    }

    /// Notes what the work touches. Returns whether its values can and should be computed.
    pub(super) fn record(&mut self, work: &Work, scratch: Option<&View>) -> Flow<bool> {
        let is_undefined = |read: &Val| match read {
            Val::Scalar(scalar) => scalar.lane.mark.state >= State::Doubtful,
            Val::View(view) => view.buffer.holds_undefined.get(),
        };
        self.world.reads_undefined |= work.reads.iter().any(is_undefined);
        scratch.iter().for_each(|view| view.buffer.holds_undefined.set(true));
        let touched = Self::touched(work, scratch);
        self.tally(work, &touched);
        if self.world.records_cores() {
            let mut call = self.call_of(work, touched)?;
            call.is_one_to_one = work.read_views().all(|from| {
                work.writes.iter().all(|to| {
                    to.len() == 0
                        || from.len() == 0
                        || !to.starts_with(from)
                        || to.has_the_pitch_of(from)
                })
            });
            call.is_streaming &= work.read_views().filter(|from| from.len() > 0).all(|from| {
                let is_in_step = |to: &View| !to.starts_with(from) || to.keeps_step_with(from);
                work.writes.iter().all(is_in_step) && !scratch.is_some_and(|s| s.starts_with(from))
            });
            self.dispatch(work.pipe, call, &work.routine)?;
        } else if self.world.recorder.is_some() {
            self.record_between_cores(work, touched)?;
        }
        Ok(self.world.has_contents())
    }

    fn touched<'v>(work: &'v Work, scratch: Option<&'v View>) -> Touched<'v> {
        let mut touched = Touched { flaw: work.routine.flaw.clone(), ..Touched::default() };
        let mut inside = |view: &'v View, kind: FlawKind, parts: &mut Vec<Cow<'v, View>>| {
            if view.is_inside() {
                parts.extend((view.len() > 0).then_some(Cow::Borrowed(view)));
                return;
            }
            // One that is too ragged to follow may touch anything, as a stray write may.
            let found = view.parts_inside();
            let kind = if found.is_some() { kind } else { FlawKind::StrayWrite };
            parts.extend(found.into_iter().flatten().map(Cow::Owned));
            if touched.flaw.as_ref().is_none_or(|known| known.kind < kind) {
                touched.flaw = Some(stray(view, kind));
            }
        };
        // An atomic reads its destination in the same step as it writes it.
        let plain = &work.reads[..work.reads.len() - usize::from(work.atomic.is_some())];
        for view in plain.iter().filter_map(Val::as_view) {
            inside(view, FlawKind::StrayRead, &mut touched.reads);
        }
        for view in work.writes.iter().chain(scratch) {
            inside(view, FlawKind::StrayWrite, &mut touched.writes);
        }
        for Padding { view, filler } in &work.routine.padding {
            let is_asked = matches!(filler, Filler::Asked(_));
            let parts = if is_asked { &mut touched.writes } else { &mut touched.padding };
            inside(view, FlawKind::StrayWrite, parts);
        }
        touched
    }

    /// Keeps count of how far each buffer is used, of the block's effort, and of the first flaws.
    fn tally(&mut self, work: &Work, touched: &Touched) {
        let end = |view: &View| ((view.reach().end.min(1 << 59) + 7) / 8).max(1) as usize;
        let combined = touched.writes.iter().filter(|_| work.atomic.is_some());
        for view in touched.reads.iter().chain(combined) {
            view.buffer.read_up_to.update(|known| known.max(end(view)));
        }
        for view in touched.writes.iter().chain(&touched.padding) {
            view.buffer.written_up_to.update(|known| known.max(end(view)));
        }
        let effort = &mut self.world.efforts[self.core.block];
        let mut shape = self.op.id().index() as u64;
        for view in touched.reads.iter().chain(&touched.writes) {
            effort.elements = effort.elements.saturating_add(view.len() as u64);
            shape = (shape ^ view.len() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
        }
        // A sum, since the cores of a block take turns in no fixed order.
        effort.shape = effort.shape.wrapping_add(shape);
        if let Some(Flaw { kind, cause, .. }) = &touched.flaw {
            let sentence = || format!("line {}: {cause}.", self.core.line());
            self.world.flaws.entry(*kind).or_insert_with(sentence);
        }
    }

    pub(super) fn regions_of(&self, views: &[Cow<View>]) -> Flow<Vec<Region>> {
        let regions = views.iter().map(|view| regions(view)).collect::<Option<Vec<_>>>();
        regions
            .map(|regions| regions.concat())
            .ok_or_else(|| self.unsupported("on so scattered a view"))
    }

    pub(super) fn call_of(&self, work: &Work, touched: Touched) -> Flow<Call> {
        let asked = work.routine.padding.iter().filter_map(|padding| match padding.filler {
            Filler::Asked(scalar) => Some(scalar),
            _ => None,
        });
        let scalars: Vec<_> = work.reads.iter().filter_map(Val::as_scalar).chain(asked).collect();
        let atomic = work.atomic.map(Atomic::code);
        let mut hasher = DefaultHasher::new();
        (self.op.id(), &work.reads, &work.writes, &scalars, &work.settings, atomic)
            .hash(&mut hasher);
        let unknown = scalars.iter().filter(|scalar| !scalar.lane.is_known());
        let name = self.op.spec().map_or("", |spec| spec.name);
        Ok(Call {
            name: name.strip_prefix("hivm.hir.").unwrap_or(name),
            reads: self.regions_of(&touched.reads)?,
            writes: self.regions_of(&touched.writes)?,
            padding: self.regions_of(&touched.padding)?,
            atomic,
            accumulates: work.atomic.is_some_and(Atomic::accumulates),
            is_streaming: work.is_streaming,
            is_one_to_one: false,
            identity: hasher.finish(),
            loads: unknown.map(|scalar| scalar.loads).max().unwrap_or(0),
            flaw: touched.flaw.map(Box::new),
        })
    }

    pub(super) fn emit_call(&mut self, pipe: Pipe, call: Call) {
        self.emit(pipe, Act::Call(Arc::new(call)));
    }

    /// A view must be one that the last work to be recorded reads.
    pub(super) fn lanes(&mut self, value: &Val) -> Flow<Vec<Lane>> {
        let view = match value {
            Val::Scalar(scalar) => return Ok(vec![scalar.lane]),
            Val::View(view) => view,
        };
        self.spend(view)?;
        let mark = self.world.causes.mark(Cause::StrayRead);
        let mut lanes = view.read_or(Lane { bits: view.elem.ones(), mark });
        self.mark_racing(view, &mut lanes);
        Ok(lanes)
    }

    pub(super) fn mark_racing(&mut self, view: &View, lanes: &mut [Lane]) {
        let Some((reads, layout)) = self.world.racing else { return };
        let at = Position { core: self.core.index, index: self.core.last_call };
        let Some(racing) = reads.get(&(at, view.buffer.memory)) else { return };
        let address = layout.buffers[view.buffer.id as usize].address;
        let mark = self.world.causes.mark(Cause::RacingRead);
        for (lane, bit) in lanes.iter_mut().zip(view.bits()) {
            let Some(start) = bit.map(|bit| address.saturating_add(bit / 8)) else { continue };
            let end = start.saturating_add(view.elem.width().div_ceil(8) as usize);
            let next = racing.get(racing.partition_point(|bytes| bytes.end <= start));
            if next.is_some_and(|bytes| bytes.start < end) {
                lane.mark = mark;
            }
        }
    }

    pub(super) fn spend(&mut self, view: &View) -> Flow {
        let end =
            (view.reach().end / 8).min(view.buffer.bytes.map_or(i128::MAX, |bytes| bytes as i128));
        let is_far = view.len() > 0 && end + view.buffer.address as i128 > MAX_ADDRESS as i128;
        if view.len().saturating_mul(self.world.launch.haste as usize) > MAX_OPERAND || is_far {
            return Err(Stop::Limit(format!(
                "line {}: contents are computed only for operands of up to {MAX_OPERAND} elements, in the \
                 first 4 GiB of a buffer.",
                self.core.line()
            )));
        }
        self.world.elements += view.len() as u64;
        Ok(())
    }
}

/// The flaw of a view that leaves its buffer.
fn stray(view: &View, kind: FlawKind) -> Flaw {
    let (reach, buffer) = (view.reach(), &view.buffer);
    let start = reach.start.div_euclid(8);
    let end = reach.end.saturating_add(7).div_euclid(8);
    let size = buffer.bytes.map(|bytes| format!(", which has {bytes}")).unwrap_or_default();
    let offset = |byte: i128| byte.clamp(0, 1 << 56) as usize;
    let past_end = buffer.bytes.map_or(0..0, |bytes| offset(start).max(bytes)..offset(end));
    Flaw {
        kind,
        cause: format!("it reaches bytes {start}..{end} of `{}`{size}", buffer.name),
        buffer: buffer.id as usize,
        bytes: past_end,
    }
}
