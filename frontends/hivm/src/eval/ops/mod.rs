//! The meaning of each op that is not control flow.
//!
//! An elementwise op needs only its name in `spelling.rs`, and any other an arm in [`Step::perform`]. An op that
//! works on buffers describes its [`Work`], as operations of the machine. What the vendor's routine for it
//! does besides is in [`library`].

mod atomic;
mod buffers;
mod cube;
mod debug;
mod library;
mod locks;
mod scalar;
mod source;
mod sync;
mod transfer;
mod vector;
mod views;
mod work;

use tileproof_device::program::{
    ElementType, Function, Halt, Obstacle, Operand, Origin, Scalar, View,
};
use tileproof_device::session::{Dispatch, Session, Stop};

pub use self::atomic::Control;
pub use self::locks::Locks;
use self::work::Work;
use super::core::Core;
use super::evaluation::Shared;
use super::spelling::element_type;
use crate::ir::{Mixed, Op, Value};

pub type Flow<T = ()> = Result<T, Stop>;

/// The device would refuse to go on, for a reason that is a clause.
pub fn illegal(clause: String) -> Stop {
    Halt::Illegal(clause).into()
}

/// One op, as one core meets it.
pub struct Step<'a, 'm> {
    pub op: Op<'m>,
    pub core: &'a mut Core<'m>,
    pub shared: &'a mut Shared<'m>,
    pub session: &'a mut Session,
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
            | ("hivm.hir", "set_mask_norm" | "set_ffts_base_addr")
            | ("hivm.hir", "init_debug" | "finish_debug") => Ok(()),
            ("hivm.hir", "debug") => self.debug(),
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
            ("memref", "extract_aligned_pointer_as_index") => self.address_in_gm(),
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
            ("hivm.hir", "vcumsum") => self.scan(Function::Add),
            ("hivm.hir", "vcumprod") => self.scan(Function::Mul),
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
        let name = self.op.name().replace(char::is_control, " ");
        Obstacle::Unmodelled(format!("The op {name} {how}").trim_end().to_owned()).into()
    }

    pub fn origin(&self) -> Origin {
        let origin = self.core.origin(self.op, self.shared.frame);
        let in_source = (self.shared.launch.kernel.source_lines.as_ref())
            .and_then(|lines| lines.site(self.op.location().line, &self.shared.source_frames));
        Origin { site: in_source.unwrap_or(origin.site), ..origin }
    }

    /// Takes what this op dispatches.
    pub fn dispatch(&mut self) -> Dispatch<'_> {
        let origin = self.origin();
        self.session.at(self.core.id, origin)
    }

    /// A word for the op.
    fn name(&self) -> &'static str {
        let name = self.op.spec().map_or("", |spec| spec.name);
        name.strip_prefix("hivm.hir.").unwrap_or(name)
    }

    fn mismatch(&self) -> Stop {
        self.unsupported("with operands of these shapes or types")
    }

    fn fitting<T>(&self, found: Option<T>) -> Flow<T> {
        found.ok_or_else(|| self.mismatch())
    }

    pub fn element_type(&self, value: Value) -> Flow<ElementType> {
        element_type(value.ty()).ok_or_else(|| self.unsupported(&format!("on {}", value.ty())))
    }

    fn get(&self, value: Option<Value>) -> Flow<&Operand> {
        value
            .and_then(|value| self.core.values[value.id().index()].as_ref())
            .ok_or_else(|| self.mismatch())
    }

    pub fn all(&self, values: impl Iterator<Item = Value<'m>>) -> Flow<Vec<Operand>> {
        values.map(|value| self.get(Some(value)).cloned()).collect()
    }

    pub fn scalar(&self, value: Option<Value>) -> Flow<Scalar> {
        if let Operand::Scalar(scalar) = self.get(value)? {
            Ok(*scalar)
        } else {
            Err(self.mismatch())
        }
    }

    fn view(&self, value: Option<Value>) -> Flow<View> {
        if let Operand::View(view) = self.get(value)? {
            Ok(view.clone())
        } else {
            Err(self.mismatch())
        }
    }

    fn result(&self) -> Flow<Value<'m>> {
        self.op.result().ok_or_else(|| self.mismatch())
    }

    fn give(&mut self, values: impl IntoIterator<Item = Operand>) -> Flow {
        for (result, value) in self.op.results().zip(values) {
            self.core.values[result.id().index()] = Some(value);
        }
        Ok(())
    }

    /// An integer that evaluation cannot do without. `what` names its use.
    pub fn needed(&mut self, value: Option<Value>, what: &str) -> Flow<i64> {
        let Scalar { element, loads } = self.scalar(value)?;
        if element.is_known() {
            return Ok(self.element_type(self.fitting(value)?)?.int(element.bits) as i64);
        }
        self.shared.needs_contents |= loads > 0;
        let cause = self.session.machine.causes.of(element.mark).clone();
        Err(Obstacle::Needs { what: what.to_owned(), cause }.into())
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
}
