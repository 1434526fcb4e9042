//! What a launch has left behind: its buffers' contents, its assumptions and its program.

use std::collections::BTreeMap;
use std::rc::Rc;

use tileproof_device::machine::Poisoned;
use tileproof_device::program::Role;

use super::memory::{Buffer, MAX_HELD, Unsupplied};
use super::number::{Elem, Lane, State};
use super::parameters::ParameterKind;
use super::record::Recorder;
use super::view::View;
use super::world::World;
use super::{Assumptions, Lowered};

impl World<'_> {
    /// The buffer arguments, each once and after its first position. They are the layout's first.
    fn distinct_arguments(&self) -> impl Iterator<Item = (usize, &Rc<Buffer>)> {
        let buffers =
            self.arguments.iter().enumerate().filter_map(|(at, b)| Some((at, b.as_ref()?)));
        buffers.filter(|&(at, _)| self.launch.given[at].alias_of.is_none())
    }

    /// Those of them that the caller supplies and reads.
    pub fn user_buffers(&self) -> impl Iterator<Item = (usize, &Rc<Buffer>)> {
        let parameters = &self.launch.kernel.parameters;
        self.distinct_arguments().filter(|&(at, _)| parameters[at].kind == ParameterKind::Buffer)
    }

    pub fn inputs_without_data(&self) -> Vec<Rc<str>> {
        let is_only_read = |b: &Buffer| b.read_up_to.get() > 0 && b.written_up_to.get() == 0;
        let lacking = self
            .user_buffers()
            .filter(|&(at, b)| self.launch.given[at].data.is_none() && is_only_read(b));
        lacking.map(|(_, buffer)| buffer.name.clone()).collect()
    }

    pub fn buffer_name(&self, id: usize) -> &str {
        self.distinct_arguments().nth(id).map_or("", |(_, buffer)| &buffer.name)
    }

    /// The elements of an argument: all of them if its size is known, and otherwise as far as it was written.
    pub fn contents(&self, position: usize) -> Result<(Elem, Vec<Lane>), String> {
        let parameter = &self.launch.kernel.parameters[position];
        let (Some(buffer), Some(elem)) = (self.arguments[position].clone(), parameter.elem())
        else {
            return Err(format!("{} is not a buffer of numbers.", parameter.name));
        };
        let bytes = buffer.bytes.unwrap_or(buffer.written_up_to.get());
        if bytes > MAX_HELD {
            return Err(format!(
                "{} has over {MAX_HELD} bytes, which is the limit.",
                parameter.name
            ));
        }
        let axes = vec![((bytes * 8 / elem.width() as usize) as i64, 1)];
        Ok((elem, View { buffer, elem, base: 0, offset: 0, axes }.read_or(Lane::default())))
    }

    /// One entry for each kind of poison in each of the caller's buffers.
    pub fn poisoned(&self) -> Vec<Poisoned> {
        let mut found = BTreeMap::new();
        for (position, buffer) in self.user_buffers() {
            let store = buffer.store.borrow();
            let width = self.launch.kernel.parameters[position].elem().map_or(8, Elem::width);
            let pages = store.written_pages();
            for bit in pages.flat_map(|page| (8 * page.start..8 * page.end).step_by(width as usize))
            {
                let mark = buffer.read(&store, bit, width).mark;
                if mark.state < State::Doubtful {
                    continue;
                }
                let cause = self.causes.of(mark);
                let here = || Poisoned {
                    buffer: buffer.id as usize,
                    elements: 0,
                    written: 0,
                    first: bit / width as usize,
                    is_certain: mark.state == State::Poison,
                    source: cause.name().to_owned(),
                    kind: cause.kind(),
                };
                let known = found.entry((buffer.id, cause.kind())).or_insert_with(here);
                let count = known.written + 1;
                if mark.state == State::Poison && !known.is_certain {
                    *known = here();
                }
                known.elements = count;
                known.written = count;
            }
        }
        found.into_values().collect()
    }

    /// `saved` has the positions of the arguments whose contents the user gets.
    pub fn assumptions(&self, saved: &[usize]) -> Assumptions {
        let reach = |buffer: &Buffer| buffer.read_up_to.get().max(buffer.written_up_to.get());
        let open = self.distinct_arguments().filter(|(_, b)| b.bytes.is_none() && reach(b) > 0);
        let shows_its_start = |&(at, b): &(usize, &Rc<Buffer>)| {
            let is_combined = b.read_up_to.get().min(b.written_up_to.get()) > 0;
            self.launch.given[at].data.is_none() && (is_combined || saved.contains(&at))
        };
        let zeroed =
            self.user_buffers().filter(|_| matches!(self.unsupplied, Some(Unsupplied::Zeros)));
        Assumptions {
            line_of_blocks: self.launch.grid_size().filter(|_| self.launch.has_default_grid),
            least_bytes: open.map(|(_, b)| ((b.id, b.name.to_string()), reach(b))).collect(),
            zeroed: zeroed.filter(shows_its_start).map(|(_, b)| b.name.to_string()).collect(),
            has_default_blocks: self.launch.has_default_blocks,
            odd_grid: self.launch.grid_size().filter(|&size| size < self.launch.blocks),
            sampled: None,
        }
    }

    /// Whether Triton says that the kernel stores to this argument, or to one that is the same buffer.
    fn is_output(&self, position: usize) -> bool {
        let arguments = self.launch.kernel.parameters.iter().zip(&self.launch.given).enumerate();
        let mut same =
            arguments.filter(|(at, (_, given))| given.alias_of.unwrap_or(*at) == position);
        same.any(|(_, (parameter, _))| parameter.is_output)
    }

    /// An argument is an input if nothing is stored to it, and is as long as it was given or was used.
    pub fn into_lowered(mut self) -> Lowered {
        let assumptions = self.assumptions(&[]);
        let mut recorder = self.recorder.take().unwrap_or_else(|| Recorder::new(self.launch));
        let layout = recorder.layout();
        layout.reads_undefined = self.reads_undefined;
        let mut top = 0;
        for ((position, buffer), declared) in self.distinct_arguments().zip(&mut layout.buffers) {
            let parameter = &self.launch.kernel.parameters[position];
            let (read, written) = (buffer.read_up_to.get(), buffer.written_up_to.get());
            declared.role = match parameter.kind {
                ParameterKind::Workspace => Role::Scratch,
                _ if written > 0 => Role::InOut,
                // An empty one cannot be written, and one that is only read here is no output of this launch.
                _ if self.is_output(position) && read == 0 && buffer.bytes != Some(0) => {
                    Role::InOut
                }
                _ => Role::Input,
            };
            declared.address = top;
            declared.bytes = buffer.bytes.unwrap_or(read.max(written));
            let width = parameter.elem().map_or(8, Elem::width) as usize;
            declared.shape = vec![declared.bytes.saturating_mul(8).div_ceil(width)];
            top = declared.end();
        }
        Lowered {
            assumptions,
            notes: std::mem::take(&mut recorder.notes),
            obstacles: std::mem::take(&mut recorder.obstacles),
            efforts: self.efforts,
            program: recorder.finish(),
        }
    }
}
