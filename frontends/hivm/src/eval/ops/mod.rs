//! The meaning of each op that is not control flow.
//!
//! To add one, give it an arm in [`Step::perform`]. An op that works on buffers describes its
//! [`Work`], from which both its instruction and its values follow. What the vendor's routine for it
//! does besides is in [`library`].

mod atomic;
mod between_cores;
mod buffers;
mod cube;
mod library;
mod locks;
mod scalar;
mod source;
mod sync;
mod transfer;
mod vector;
mod views;
mod work;

use tileproof_device::program::target::Pipe;

pub use self::between_cores::Unordered;
pub use self::locks::Locks;
pub use self::sync::{Channel, ChannelName, SyncState};
use self::work::Work;
use super::causes::Cause;
use super::core::Core;
use super::formula::Formula;
use super::number::{Elem, Lane, Mark};
use super::record::Act;
use super::view::View;
use super::world::World;
use crate::ir::{Mixed, Op, Value};

/// Why a core does not get past an op.
pub enum Stop {
    /// It waits for another core.
    Blocked,
    /// The device would refuse it, as a clause.
    Fault(String),
    /// Something is missing or is not modelled, as a sentence.
    Open(String),
    /// The launch is too large, as a sentence.
    Limit(String),
}

pub type Flow<T = ()> = Result<T, Stop>;

#[derive(Clone, Copy, Debug, Hash)]
pub struct Scalar {
    /// If it is not known, its bits are a hash of how it was computed.
    pub lane: Lane,
    /// It depends on no more than this many of the core's first loads.
    pub loads: u32,
}

impl Scalar {
    pub fn known(bits: u64) -> Self {
        Self { lane: Lane::known(bits), loads: 0 }
    }
}

#[derive(Clone, Hash)]
pub enum Val {
    Scalar(Scalar),
    View(View),
}

impl Val {
    fn as_scalar(&self) -> Option<Scalar> {
        if let Self::Scalar(scalar) = self { Some(*scalar) } else { None }
    }

    fn as_view(&self) -> Option<&View> {
        if let Self::View(view) = self { Some(view) } else { None }
    }
}

/// One op, as one core meets it.
pub struct Step<'a, 'm> {
    pub op: Op<'m>,
    pub core: &'a mut Core<'m>,
    pub world: &'a mut World<'m>,
}

impl<'m> Step<'_, 'm> {
    pub fn perform(&mut self) -> Flow {
        if self.op.unknown().is_some() {
            return self.undeclared_op();
        }
        let (dialect, name) = self.op.name().rsplit_once('.').unwrap_or_default();
        match (dialect, name) {
            ("annotation", "mark")
            | ("memref", "dealloc" | "assume_alignment")
            | ("hivm.hir", "set_mask_norm" | "set_ffts_base_addr") => Ok(()),
            ("arith", "constant") => self.constant(),
            ("affine", _) => self.affine(name),
            ("arith" | "math", _) => self.arithmetic(),
            ("linalg", _) => self.linalg(name),
            ("func", "call") => self.builtin_call(),
            (
                "hivm.hir",
                "get_block_idx" | "get_block_num" | "get_sub_block_idx" | "get_sub_block_num",
            ) => self.place(name),
            ("memref", "load") | ("tensor", "extract") => self.load_scalar(),
            ("memref", "store") | ("tensor", "insert") => self.store_scalar(),

            ("memref", "alloc" | "alloca") | ("tensor", "empty") => self.alloc(),
            ("hivm.hir", "pointer_cast") => self.pointer_cast(),
            ("memref_ext", "alloc_workspace") => self.alloc_workspace(),
            ("bufferization", _) | ("tensor", "splat" | "from_elements" | "insert_slice") => {
                self.tensor(name)
            }
            ("tensor", "concat") => self.concat(),
            ("memref", "copy") | ("hivm.hir", "load" | "store" | "copy") => self.copy(),
            ("hivm.hir", "atomic_rmw") if self.op.result().is_none() => self.atomic_store(),
            ("memref" | "tensor", _) | ("hivm.hir", "bitcast") => self.view_op(name),

            ("hivm.hir", "nd2nz") => self.nd2nz(),
            ("hivm.hir", "fixpipe" | "nz2nd") => self.fixpipe(),
            ("hivm.hir", "set_atomic") => self.set_atomic(),
            ("hivm.hir", "set_ctrl") => self.set_ctrl(),
            ("hivm.hir", "mmadL1" | "batchMmadL1") => self.mmad(),

            ("hivm.hir", "set_flag" | "wait_flag") => self.event(name == "set_flag"),
            ("hivm.hir", "pipe_barrier") => self.pipe_barrier(),
            ("hivm.hir", "sync_block_set" | "sync_block_wait") => {
                self.cross_core(name == "sync_block_set")
            }

            ("hivm.hir", "create_sync_block_lock") => self.create_lock(),
            ("hivm.hir", "sync_block_lock") => self.lock(),
            ("hivm.hir", "sync_block_unlock") => self.unlock(),
            ("hivm.hir", "free_lock_var") => self.free_lock(),

            ("hivm.hir", "vreduce") => self.reduce(),
            ("hivm.hir", "vcumsum") => self.scan(Formula::Add),
            ("hivm.hir", "vcumprod") => self.scan(Formula::Multiply),
            ("hivm.hir", "varange") => self.arange(),
            ("hivm.hir", "vgather") => self.gather(),
            ("hivm.hir", "vsort") => self.sort(),
            ("hivm.hir", "vmulext" | "vmulextui" | "vmulextended") => {
                self.wide_product(name == "vmulextui")
            }
            (
                "hivm.hir",
                "vtranspose" | "vflip" | "vconcat" | "vinterleave" | "vdeinterleave" | "vpad",
            ) => self.rearrange(name),
            ("hivm.hir", _) => self.elementwise(),
            _ => Err(self.unsupported("")),
        }
    }

    /// `how` qualifies the op's name.
    pub fn unsupported(&self, how: &str) -> Stop {
        let (name, gap) =
            (self.op.name().replace(char::is_control, " "), if how.is_empty() { "" } else { " " });
        Stop::Open(format!(
            "The op {name}{gap}{how} is not modelled, so what follows it is not known."
        ))
    }

    fn mismatch(&self) -> Stop {
        self.unsupported("with operands of these shapes or types")
    }

    fn fitting<T>(&self, found: Option<T>) -> Flow<T> {
        found.ok_or_else(|| self.mismatch())
    }

    pub fn elem(&self, value: Value) -> Flow<Elem> {
        Elem::of(value.ty()).ok_or_else(|| self.unsupported(&format!("on {}", value.ty())))
    }

    fn get(&self, value: Option<Value>) -> Flow<&Val> {
        value
            .and_then(|value| self.core.values[value.id().index()].as_ref())
            .ok_or_else(|| self.mismatch())
    }

    pub fn all(&self, values: impl Iterator<Item = Value<'m>>) -> Flow<Vec<Val>> {
        values.map(|value| self.get(Some(value)).cloned()).collect()
    }

    pub fn scalar(&self, value: Option<Value>) -> Flow<Scalar> {
        if let Val::Scalar(scalar) = self.get(value)? { Ok(*scalar) } else { Err(self.mismatch()) }
    }

    fn view(&self, value: Option<Value>) -> Flow<View> {
        if let Val::View(view) = self.get(value)? { Ok(view.clone()) } else { Err(self.mismatch()) }
    }

    fn result(&self) -> Flow<Value<'m>> {
        self.op.result().ok_or_else(|| self.mismatch())
    }

    fn give(&mut self, values: impl IntoIterator<Item = Val>) -> Flow {
        for (result, value) in self.op.results().zip(values) {
            self.core.values[result.id().index()] = Some(value);
        }
        Ok(())
    }

    /// An integer that evaluation cannot do without. `what` names its use.
    pub fn needed(&mut self, value: Option<Value>, what: &str) -> Flow<i64> {
        let (Scalar { lane, loads }, elem) =
            (self.scalar(value)?, value.map(|value| self.elem(value)));
        if lane.is_known() {
            return Ok(elem.unwrap_or(Ok(Elem::BOOL))?.int(lane.bits) as i64);
        }
        self.world.needs_contents |= loads > 0;
        Err(Stop::Open(self.world.causes.need(what, lane.mark)))
    }

    fn integers(&mut self, values: impl Iterator<Item = Value<'m>>, what: &str) -> Flow<Vec<i64>> {
        values.map(|value| self.needed(Some(value), what)).collect()
    }

    fn mixed(&mut self, entry: Mixed, what: &str) -> Flow<i64> {
        match entry {
            Mixed::Static(number) => Ok(number),
            Mixed::Dynamic(value) => self.needed(Some(value), what),
        }
    }

    /// A list such as `offsets`, of which some entries are operands.
    fn list(&mut self, name: &str) -> Flow<Vec<i64>> {
        let entries = self.op.mixed(name).ok_or_else(|| self.mismatch())?;
        entries.into_iter().map(|entry| self.mixed(entry, "The view")).collect()
    }

    /// The mark of a result that has no defined value.
    fn undefined(&mut self) -> Mark {
        self.world.causes.mark(Cause::NoResult)
    }

    fn emit(&mut self, pipe: Pipe, act: Act) {
        if let Some(recorder) = &mut self.world.recorder {
            let is_call = matches!(act, Act::Call(_));
            let index = recorder.push(self.core.index, self.core.entry(pipe, act));
            if is_call {
                self.core.last_call = index;
            }
        }
    }
}
