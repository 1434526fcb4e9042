//! An op on buffers, as one call of the device's library.

use tileproof_device::machine::{Arithmetic, Results};
use tileproof_device::program::target::Pipe;
use tileproof_device::program::{
    Atomic, Obstacle, Operand, Operation, OperationKind, Routine, View,
};

use super::{Flow, Step, illegal};

/// The size of an argument whose bytes were not given.
pub const UNSIZED: i64 = i64::MAX;

pub struct Work {
    pub pipe: Pipe,
    pub routine: Routine,
}

impl Work {
    pub fn new(pipe: Pipe, operations: Vec<Operation>) -> Self {
        Self { pipe, routine: Routine::new("", operations) }
    }

    /// One operation on the vector pipe.
    pub fn vector(kind: OperationKind, reads: Vec<Operand>, writes: Vec<View>) -> Self {
        Self::new(Pipe::Vector, vec![Operation { kind, reads, writes }])
    }

    /// See [`Routine::is_streaming`].
    pub fn streaming(mut self, is_streaming: bool) -> Self {
        self.routine.is_streaming = is_streaming;
        self
    }
}

impl Step<'_, '_> {
    /// Dispatches the work, by the path that the library takes for it. Work with nothing to write does nothing.
    pub(super) fn carry_out(&mut self, Work { pipe, mut routine }: Work) -> Flow {
        routine.name = self.name();
        routine.scratch =
            self.op.operand("temp_buffer").map(|temp| self.view(Some(temp))).transpose()?;
        self.check_sizes(routine.read_views().chain(routine.results()).chain(&routine.scratch))?;
        if routine.results().all(View::is_empty) {
            return Ok(());
        }
        let path = self.path(&routine)?;
        self.follow(path, pipe, routine)
    }

    /// For an op that the compiler does away with. `compute` gets the elements of each read, and then for an atomic
    /// those of each write. It gives the new elements of each write.
    pub(super) fn interpret(
        &mut self,
        reads: Vec<Operand>,
        writes: Vec<View>,
        atomic: Option<Atomic>,
        compute: impl FnMut(Results, &mut Arithmetic) -> Results,
    ) -> Flow {
        let kind = OperationKind::Opaque(self.op.id().index() as u64);
        let routine = Routine {
            atomic,
            ..Routine::new(self.name(), vec![Operation { kind, reads, writes }])
        };
        self.check_sizes(routine.read_views().chain(routine.results()))?;
        if routine.results().all(View::is_empty) {
            return Ok(());
        }
        Ok(self.dispatch().interpret(Pipe::Vector, routine, compute)?)
    }

    /// A missing order inside a core is the compiler's fault. It is excused only if no choice of a
    /// buffer could take the value that is read, whichever way that goes in this launch.
    pub(super) fn watch_choice(&mut self, passed_over: &Operand) -> Flow {
        match passed_over.as_view().filter(|_| self.session.machine.follows_local_race()) {
            Some(view) if self.session.peek(view)?.worst_of_all().may_be_poison() => {
                Err(Obstacle::Escaped.into())
            }
            _ => Ok(()),
        }
    }

    pub(super) fn check_sizes<'v>(&self, mut views: impl Iterator<Item = &'v View>) -> Flow {
        views.try_for_each(|View { buffer, axes, .. }| {
            match axes.iter().map(|&(size, _)| size).find(|&size| size < 0 || size == UNSIZED) {
                None => Ok(()),
                Some(UNSIZED) => Err(Obstacle::Unsized(buffer.name.clone()).into()),
                Some(size) => {
                    Err(illegal(format!("its view of `{}` has a size of {size}", buffer.name)))
                }
            }
        })
    }
}
