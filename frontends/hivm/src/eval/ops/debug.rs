//! What `tl.device_print` and `tl.device_assert` become.
//!
//! The library's routine for each waits for all of the core's pipes, and then reads with the scalar unit.

use tileproof_device::program::target::Pipe;
use tileproof_device::program::{Cause, Element, Missing, Obstacle, Operand};
use tileproof_device::session::Stop;

use super::{Flow, Step, illegal};

impl Step<'_, '_> {
    /// Nothing is printed.
    pub(super) fn debug(&mut self) -> Flow {
        // The op is met again once the timing has taken its barrier.
        if !std::mem::replace(&mut self.core.has_debug_barrier, true) {
            self.dispatch().sync(Pipe::ALL);
        }
        if self.session.must_yield(self.core.id) {
            return Err(Stop::Blocked);
        }
        self.core.has_debug_barrier = false;
        match self.op.string("debugtype") {
            Some("print") => Ok(()),
            Some("assert") => self.assertion(),
            _ => Err(self.unsupported("of this type")),
        }
    }

    fn assertion(&mut self) -> Flow {
        let condition = self.op.operand("arg");
        let holds = match self.get(condition)?.clone() {
            Operand::Scalar(_) => self.needed(condition, "The assertion")? != 0,
            Operand::View(view) => {
                let needs = |cause| Obstacle::Needs { what: "The assertion".to_owned(), cause };
                self.shared.needs_contents = true;
                if !self.session.has_contents() {
                    return Err(needs(Cause::Missing(Missing::Data)).into());
                }
                let conditions: Vec<Element> = self.session.peek(&view)?.iter(view.len()).collect();
                if let Some(unknown) = conditions.iter().find(|element| !element.is_known()) {
                    return Err(needs(self.session.machine.causes.of(unknown.mark).clone()).into());
                }
                conditions.iter().all(|element| element.bits != 0)
            }
        };
        let message = self.op.string("prefix").unwrap_or_default();
        if holds { Ok(()) } else { Err(illegal(format!("its assertion {message:?} fails"))) }
    }
}
