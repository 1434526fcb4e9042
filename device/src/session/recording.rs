//! Makes a [`Program`] of what a launch dispatched.

use std::sync::Arc;

use smallvec::smallvec;

use super::buffers::ArgumentKind;
use super::{Session, SessionOptions};
use crate::program::{Assumption, Launch, Owner, Program, Role};

/// Instructions are large, so only this many of a core's exist at a time.
const CHUNK: usize = 64;

impl Session {
    /// The launch as the checker and the timing model take it. It must have been recorded. A core that could not be
    /// followed ends in a halt.
    pub fn finish(mut self) -> Program {
        self.lay_out_arguments();
        let sizes = self.assumed_sizes();
        Assumption::merge(&mut self.layout.assumptions, sizes);
        let forms = Arc::new(self.forms.into_list());
        Program::of(self.layout, |core, stream| {
            let tape = std::mem::take(&mut self.cores[core].tape);
            let forms = forms.clone();
            stream.tiles(0..tape.len(), CHUNK, move |stream, range| {
                tape.play(&forms, range).for_each(|instruction| stream.push(instruction));
            });
        })
    }

    /// The same, and this session goes on to another launch. Its arguments keep their contents.
    pub fn next_launch(&mut self, launch: Launch) -> Program {
        let options =
            SessionOptions { machine: Default::default(), part: None, ..self.options.clone() };
        let mut last =
            std::mem::replace(self, Self::new(&self.layout.target.clone(), launch, options));
        std::mem::swap(&mut self.machine, &mut last.machine);
        self.has_contents = last.has_contents && last.stopped.is_none();
        self.arguments.clone_from(&last.arguments);
        last.arguments.iter().for_each(|(_, buffer)| self.declare(buffer, Owner::Device, None));
        last.finish()
    }

    /// How large each argument of unknown size must be.
    pub fn assumed_sizes(&self) -> Vec<Assumption> {
        let all = self.arguments.iter().zip(&self.usage).enumerate();
        let open =
            all.filter(|(_, ((argument, _), usage))| argument.bytes.is_none() && usage.reach() > 0);
        open.map(|(buffer, ((argument, _), usage))| Assumption::Size {
            buffer,
            name: argument.name.clone(),
            bytes: usage.reach(),
        })
        .collect()
    }

    /// An argument is an input if nothing is stored to it, and is as long as it was given or was used.
    fn lay_out_arguments(&mut self) {
        let mut top = 0;
        for (((argument, _), usage), buffer) in
            self.arguments.iter().zip(&self.usage).zip(&mut self.layout.buffers)
        {
            buffer.role = match argument.kind {
                ArgumentKind::Workspace => Role::Scratch,
                _ if usage.written_up_to > 0 => Role::InOut,
                // An empty one cannot be written, and one that is only read here is no output of this launch.
                ArgumentKind::Output if usage.read_up_to == 0 && argument.bytes != Some(0) => {
                    Role::InOut
                }
                _ => Role::Input,
            };
            buffer.address = top;
            buffer.bytes = argument.bytes.unwrap_or(usage.reach());
            buffer.shape =
                smallvec![buffer.bytes.saturating_mul(8).div_ceil(argument.ty.width() as usize)];
            top = buffer.end();
        }
    }
}
