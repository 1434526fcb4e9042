//! An op on buffers: recorded as one call of the device's library, and computed if contents are.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use tileproof_device::program::Call;
use tileproof_device::target::Pipe;

use super::{Flow, Step, Stop, Val};
use crate::eval::memory::MAX_ADDRESS;
use crate::eval::number::{Lane, Noise, State};
use crate::eval::record::{Act, regions};
use crate::eval::view::{UNSIZED, View};

/// The most elements of one operand whose contents are computed.
const MAX_OPERAND: usize = 1 << 24;

/// The low two bits of an atomic's code are its kind.
pub const ATOMIC_ADD: u32 = 0;

pub struct Work {
    pub pipe: Pipe,
    pub reads: Vec<Val>,
    /// Written in order.
    pub writes: Vec<View>,
    /// See the fields of [`Call`].
    pub is_streaming: bool,
    pub atomic: Option<u32>,
    /// Numbers that it depends on, besides its operands and attributes.
    pub settings: Vec<i64>,
}

impl Work {
    pub fn new(pipe: Pipe, reads: Vec<Val>, writes: Vec<View>) -> Self {
        Self { pipe, reads, writes, is_streaming: false, atomic: None, settings: Vec::new() }
    }

    pub fn streaming(self) -> Self {
        Self { is_streaming: true, ..self }
    }

    fn read_views(&self) -> impl Iterator<Item = &View> {
        self.reads
            .iter()
            .filter_map(|read| if let Val::View(view) = read { Some(view) } else { None })
    }
}

impl Step<'_, '_> {
    /// Records the work and carries it out. `compute` gets the lanes of each read, which for a scalar
    /// is one, and gives those of each write. Work with nothing to write does nothing.
    pub(super) fn carry_out(
        &mut self,
        work: Work,
        compute: impl FnOnce(Vec<Vec<Lane>>, &mut Noise) -> Vec<Vec<Lane>>,
    ) -> Flow {
        let scratch =
            self.op.operand("temp_buffer").map(|temp| self.view(Some(temp))).transpose()?;
        self.check_sizes(work.read_views().chain(&work.writes).chain(&scratch))?;
        if work.writes.iter().all(|view| view.len() == 0) {
            return Ok(());
        }
        if !self.record(&work, scratch.as_ref())? {
            return Ok(());
        }
        work.writes.iter().chain(&scratch).try_for_each(|view| self.spend(view))?;
        // The op may use its temporary buffer before its first read, and after its last write.
        let mark = self.world.sources.mark(State::Poison, "a temporary buffer");
        let spoil = |view: &View| view.write(&[Lane { bits: view.elem.ones(), mark }]);
        scratch.iter().for_each(spoil);
        let lanes = work.reads.iter().map(|read| self.lanes(read)).collect::<Flow<_>>()?;
        for (view, lanes) in work.writes.iter().zip(compute(lanes, &mut self.world.noise)) {
            view.write(&lanes);
        }
        scratch.iter().for_each(spoil);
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
        let is_used = |view: &&View| view.len() > 0;
        let reads: Vec<_> = work.read_views().filter(is_used).collect();
        let writes: Vec<_> = work.writes.iter().chain(scratch).filter(is_used).collect();
        let is_undefined = |read: &Val| match read {
            Val::Scalar(scalar) => scalar.lane.mark.state >= State::Doubtful,
            Val::View(view) => view.buffer.holds_undefined.get(),
        };
        self.world.reads_undefined |= work.reads.iter().any(is_undefined);
        scratch.iter().for_each(|view| view.buffer.holds_undefined.set(true));
        let (mut stray, mut is_inside) = (None, true);
        for (position, view) in reads.iter().chain(&writes).enumerate() {
            let (reach, buffer) = (view.reach(), &view.buffer);
            let (start, end) =
                (reach.start.div_euclid(8), reach.end.saturating_add(7).div_euclid(8));
            let used =
                if position < reads.len() { &buffer.read_up_to } else { &buffer.written_up_to };
            used.set(used.get().max(end.clamp(1, 1 << 56) as usize));
            if start < 0 || buffer.bytes.is_some_and(|bytes| end > bytes as i128) {
                let size =
                    buffer.bytes.map(|bytes| format!(", which has {bytes}")).unwrap_or_default();
                let clause = format!("it reaches bytes {start}..{end} of `{}`{size}", buffer.name);
                self.world
                    .stray
                    .get_or_insert_with(|| format!("line {}: {clause}.", self.core.line()));
                (stray, is_inside) = (stray.or((start < 0).then_some(clause)), false);
            }
        }
        if self.world.recorder.is_some() {
            // An atomic reads its destination in the same step as it writes it.
            let reads = &reads[..reads.len() - usize::from(work.atomic.is_some())];
            if self.world.records_cores() {
                let mut call = self.call_of(work, [reads, &writes], stray)?;
                call.is_streaming &= reads.iter().all(|from| {
                    let is_in_step = |to: &View| !to.starts_with(from) || to.keeps_step_with(from);
                    work.writes.iter().all(is_in_step)
                        && !scratch.is_some_and(|s| s.starts_with(from))
                });
                self.emit(work.pipe, Act::Call(Arc::new(call)));
            } else {
                self.record_between_cores(work, [reads, &writes], stray)?;
            }
        }
        if !is_inside {
            // What follows would be computed from values that are not known.
            self.world.is_synchronised = false;
        }
        Ok(self.world.has_contents())
    }

    pub(super) fn call_of(
        &self,
        work: &Work,
        views: [&[&View]; 2],
        stray: Option<String>,
    ) -> Flow<Call> {
        let [reads, writes] = views.map(|views| {
            let inside = views.iter().filter(|view| view.reach().start >= 0);
            let regions = inside.map(|view| regions(view)).collect::<Option<Vec<_>>>();
            regions
                .map(|regions| regions.concat())
                .ok_or_else(|| self.unsupported("on so scattered a view"))
        });
        let mut hasher = DefaultHasher::new();
        (self.op.id(), &work.reads, &work.writes, &work.settings, work.atomic).hash(&mut hasher);
        let unknown = work.reads.iter().filter_map(|read| match read {
            Val::Scalar(scalar) if !scalar.lane.is_known() => Some(scalar.loads),
            _ => None,
        });
        let name = self.op.spec().map_or("", |spec| spec.name);
        Ok(Call {
            name: name.strip_prefix("hivm.hir.").unwrap_or(name),
            reads: reads?,
            writes: writes?,
            atomic: work.atomic,
            accumulates: work.atomic.is_some_and(|code| code % 4 == ATOMIC_ADD),
            is_streaming: work.is_streaming,
            identity: hasher.finish(),
            loads: unknown.max().unwrap_or(0),
            stray,
        })
    }

    /// A view must have been recorded.
    pub(super) fn lanes(&mut self, value: &Val) -> Flow<Vec<Lane>> {
        match value {
            Val::Scalar(scalar) => Ok(vec![scalar.lane]),
            Val::View(view) => self.spend(view).map(|()| view.read()),
        }
    }

    fn spend(&mut self, view: &View) -> Flow {
        let is_far = view.len() > 0
            && view.reach().end / 8 + view.buffer.address as i128 > MAX_ADDRESS as i128;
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
