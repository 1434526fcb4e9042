//! What the cores of a launch share, and the order in which they run.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use tileproof_device::machine::Poisoned;
use tileproof_device::program::{Owner, Role};
use tileproof_device::target::Memory;

use super::core::{Core, Progress};
use super::kernel::ParameterKind;
use super::launch::Bound;
use super::memory::{Buffer, Initial, MAX_HELD, Store, Unsupplied};
use super::number::{Elem, Lane, Mark, Noise, State};
use super::ops::{Channel, ChannelName};
use super::record::{MAX_INSTRUCTIONS, Recorder};
use super::view::View;
use super::{Assumptions, Failure, Lowered};

/// The most ops that a launch evaluates.
pub const MAX_STEPS: u64 = 30_000_000;
/// The most elements that it reads, writes and multiplies, if contents are computed.
pub const MAX_ELEMENTS: u64 = 1 << 31;
/// More cores than any device runs at once.
const MAX_WAITING: usize = 256;

/// What unknown and poisoned values are blamed on.
#[derive(Default)]
pub struct Sources(Vec<String>);

impl Sources {
    /// For an unknown value, `name` is the flag that would supply it. Otherwise it is a noun phrase.
    pub fn mark(&mut self, state: State, name: &str) -> Mark {
        let known = self.0.iter().position(|known| known == name).unwrap_or(self.0.len());
        if known == self.0.len() && known < usize::from(u8::MAX) {
            self.0.push(name.to_owned());
        }
        Mark { state, source: known.min(u8::MAX.into()) as u8 }
    }

    pub fn name(&self, mark: Mark) -> &str {
        self.0.get(usize::from(mark.source)).map_or("another buffer", String::as_str)
    }

    /// Why `what` has no value, as a sentence.
    pub fn need(&self, what: &str, mark: Mark) -> String {
        match (mark.state, self.name(mark)) {
            (State::Unknown, flag) => {
                format!("{what} depends on a value that was not given; add {flag}.")
            }
            (_, source) => format!("{what} depends on undefined contents of {source}."),
        }
    }
}

pub struct World<'m> {
    pub launch: &'m Bound<'m>,
    /// `None` if contents are not computed, and every load is unknown.
    pub unsupplied: Option<Unsupplied>,
    pub recorder: Option<Recorder>,
    pub noise: Noise,
    pub sources: Sources,
    /// For each argument that is a buffer.
    pub arguments: Vec<Option<Rc<Buffer>>>,
    /// What each block's function returned.
    pub results: Vec<(String, Elem, Vec<Lane>)>,
    pub channels: HashMap<ChannelName, Channel>,
    pub held: Rc<Cell<usize>>,
    pub buffers: u32,
    pub steps: u64,
    pub elements: u64,
    /// Without contents: a branch or an address came from memory.
    pub needs_contents: bool,
    /// An op has read a value that may mean nothing, though something wrote it.
    pub reads_undefined: bool,
    /// For each line with a branch on loaded values: whether it has been false, and whether true.
    pub branches: BTreeMap<u32, [bool; 2]>,
    /// Cores wait for one another only while contents can be trusted.
    pub is_synchronised: bool,
    /// The first thing that went wrong, and the first access outside a buffer.
    pub stop: Option<Failure>,
    pub stray: Option<String>,
}

impl<'m> World<'m> {
    pub fn new(launch: &'m Bound<'m>, unsupplied: Option<Unsupplied>, records: bool) -> Self {
        let mut world = Self {
            launch,
            unsupplied,
            recorder: records.then(|| Recorder::new(launch)),
            noise: Noise::default(),
            sources: Sources::default(),
            arguments: Vec::new(),
            results: Vec::new(),
            channels: HashMap::new(),
            held: Rc::default(),
            buffers: 0,
            steps: 0,
            elements: 0,
            needs_contents: false,
            reads_undefined: false,
            branches: BTreeMap::new(),
            is_synchronised: unsupplied.is_some(),
            stop: None,
            stray: None,
        };
        world.arguments =
            (0..launch.given.len()).map(|position| world.argument(position)).collect();
        world
    }

    fn argument(&mut self, position: usize) -> Option<Rc<Buffer>> {
        let (parameter, given) =
            (&self.launch.kernel.parameters[position], &self.launch.given[position]);
        let (name, elem) = (&parameter.name, parameter.elem().filter(|_| parameter.is_buffer())?);
        let initial = match (&given.data, parameter.kind, self.unsupplied) {
            (Some(data), ..) => Initial::Data(data.clone()),
            (None, ParameterKind::Workspace, _) => {
                Initial::Marked(self.sources.mark(State::Poison, "the workspace"))
            }
            (None, ParameterKind::Lock, _) | (None, _, Some(Unsupplied::Zeros)) => Initial::Zeros,
            (None, _, Some(Unsupplied::Seeded(seed, flavour))) => {
                let stream = fastrand::Rng::with_seed(seed ^ (position as u64) << 48).u64(..);
                Initial::Seeded { seed: stream, flavour, elem }
            }
            _ => Initial::Marked(self.sources.mark(State::Unknown, &format!("--data {name}=FILE"))),
        };
        let mut buffer = self.buffer(name, Memory::Gm, given.bytes, initial);
        buffer.is_tensor = matches!(parameter.ty, crate::ir::Type::Tensor(_));
        self.recorder
            .iter_mut()
            .for_each(|recorder| recorder.declare(&buffer, Owner::Device, None));
        Some(Rc::new(buffer))
    }

    /// A buffer with a store of its own.
    pub fn buffer(
        &mut self,
        name: &str,
        memory: Memory,
        bytes: Option<usize>,
        initial: Initial,
    ) -> Buffer {
        self.buffers += 1;
        let (id, name, store) = (self.buffers - 1, name.into(), Store::new(&self.held));
        let (read_up_to, written_up_to) = Default::default();
        Buffer {
            id,
            family: id,
            name,
            memory,
            address: 0,
            bytes,
            store,
            initial,
            is_tensor: false,
            holds_undefined: Cell::new(false),
            read_up_to,
            written_up_to,
        }
    }

    /// Runs each core until it waits, and starts another block only when all do.
    pub fn run(&mut self) {
        let (mut blocks, mut active) = (0..self.launch.blocks, Vec::<Core>::new());
        loop {
            let mut has_moved = false;
            active.retain_mut(|core| {
                let progress = core.run(self);
                has_moved |= progress != Progress::Stuck;
                progress != Progress::Ended
            });
            if self.stop.is_some() && self.recorder.is_none() {
                return;
            }
            if has_moved {
                continue;
            }
            match (active.len() < MAX_WAITING).then(|| blocks.next()).flatten() {
                Some(block) => {
                    // Each core has a table of all values.
                    self.steps += self.launch.kernel.module.value_count() as u64 / 8;
                    active.extend(Core::of_block(self, block));
                    blocks.start =
                        if self.is_over_budget().is_some() { blocks.end } else { blocks.start };
                }
                None if active.is_empty() => return,
                None => self.stall(active[0].line()),
            }
        }
    }

    /// The checker says who waits for whom, so it still needs the rest of the instructions.
    fn stall(&mut self, line: u32) {
        let cause = format!("line {line}: the launch hangs, waiting for a flag that no core sets.");
        self.stop.get_or_insert(Failure { cause, is_fault: true });
        self.is_synchronised = false;
    }

    /// Whether what goes on inside each core is recorded, and not only its accesses to GM.
    pub fn records_cores(&self) -> bool {
        self.recorder.is_some() && self.launch.kernel.is_planned()
    }

    /// Whether values in memory are being computed, and are right.
    pub fn has_contents(&self) -> bool {
        self.is_synchronised
    }

    /// Whether some of those values are numbers, and not only unknown or undefined.
    pub fn has_numbers(&self) -> bool {
        let has_data = self.launch.given.iter().any(|given| given.data.is_some());
        self.has_contents() && (has_data || self.unsupplied != Some(Unsupplied::Unknown))
    }

    pub fn is_over_budget(&self) -> Option<String> {
        let instructions = self.recorder.as_ref().map_or(0, |recorder| recorder.count);
        let budgets = [
            (self.steps, MAX_STEPS, "ops"),
            (instructions as u64, MAX_INSTRUCTIONS as u64, "instructions and buffers"),
            (self.elements, MAX_ELEMENTS, "elements to compute"),
            (self.held.get() as u64, MAX_HELD as u64, "bytes of contents"),
        ];
        let is_spent =
            |&(used, limit, _): &(u64, u64, _)| used.saturating_mul(self.launch.haste) > limit;
        let (_, limit, what) = budgets.into_iter().find(is_spent)?;
        Some(format!("The launch has over {limit} {what}, which is the limit; try a smaller one."))
    }

    pub fn failure(&self) -> Option<Failure> {
        self.stray.clone().map(|cause| Failure { cause, is_fault: true }).or(self.stop.clone())
    }

    /// The buffers that the host supplies and reads, each after its position.
    pub fn user_buffers(&self) -> impl Iterator<Item = (usize, &Rc<Buffer>)> {
        let buffers =
            self.arguments.iter().enumerate().filter_map(|(at, b)| Some((at, b.as_ref()?)));
        buffers.filter(|&(at, _)| self.launch.kernel.parameters[at].kind == ParameterKind::Buffer)
    }

    pub fn inputs_without_data(&self) -> Vec<Rc<str>> {
        let is_only_read = |b: &Buffer| b.read_up_to.get() > 0 && b.written_up_to.get() == 0;
        let lacking = self
            .user_buffers()
            .filter(|&(at, b)| self.launch.given[at].data.is_none() && is_only_read(b));
        lacking.map(|(_, buffer)| buffer.name.clone()).collect()
    }

    pub fn buffer_name(&self, id: usize) -> &str {
        self.arguments.iter().flatten().nth(id).map_or("", |buffer| &buffer.name)
    }

    /// The elements of an argument: all of them if its size is known and `least` is 0, and otherwise
    /// as far as it was written, or `least` bytes.
    pub fn contents(&self, position: usize, least: usize) -> Result<(Elem, Vec<Lane>), String> {
        let parameter = &self.launch.kernel.parameters[position];
        let (Some(buffer), Some(elem)) = (self.arguments[position].clone(), parameter.elem())
        else {
            return Err(format!("{} is not a buffer of numbers.", parameter.name));
        };
        let bytes =
            buffer.bytes.filter(|_| least == 0).unwrap_or(buffer.written_up_to.get().max(least));
        if bytes > MAX_HELD {
            return Err(format!(
                "{} has over {MAX_HELD} bytes, which is the limit.",
                parameter.name
            ));
        }
        let axes = vec![((bytes * 8 / elem.width() as usize) as i64, 1)];
        Ok((elem, View { buffer, elem, base: 0, offset: 0, axes }.read()))
    }

    /// One entry for each of the user's buffers that poison reached.
    pub fn poisoned(&self) -> Vec<Poisoned> {
        let of_buffer = |(position, buffer): (usize, &Rc<Buffer>)| {
            let (store, width) =
                (buffer.store.borrow(), self.launch.kernel.parameters[position].elem()?.width());
            let bits = store
                .written_pages()
                .flat_map(|page| (8 * page.start..8 * page.end).step_by(width as usize));
            let marks =
                bits.map(|bit| (bit / width as usize, buffer.read(&store, bit, width).mark));
            let spoiled: Vec<_> = marks.filter(|(_, mark)| mark.state >= State::Doubtful).collect();
            let &(first, mark) = spoiled.iter().rev().max_by_key(|(_, mark)| mark.state)?;
            Some(Poisoned {
                buffer: buffer.id as usize,
                elements: spoiled.len(),
                written: spoiled.len(),
                first,
                is_certain: mark.state == State::Poison,
                source: self.sources.name(mark).to_owned(),
            })
        };
        self.user_buffers().filter_map(of_buffer).collect()
    }

    /// `saved` has the positions of the arguments whose contents the user gets.
    pub fn assumptions(&self, saved: &[usize]) -> Assumptions {
        let reach = |buffer: &Buffer| buffer.read_up_to.get().max(buffer.written_up_to.get());
        let open = self.arguments.iter().flatten().filter(|b| b.bytes.is_none() && reach(b) > 0);
        let shows_its_start = |&(at, b): &(usize, &Rc<Buffer>)| {
            let is_combined = b.read_up_to.get().min(b.written_up_to.get()) > 0;
            self.launch.given[at].data.is_none() && (is_combined || saved.contains(&at))
        };
        let zeroed = self.user_buffers().filter(|_| self.unsupplied == Some(Unsupplied::Zeros));
        let written = self.user_buffers().filter_map(|(_, b)| {
            let extents = [b.written_up_to.get(), b.bytes?];
            (extents[0] > 0).then(|| ((b.id, b.name.to_string()), extents))
        });
        Assumptions {
            written_bytes: written.collect(),
            line_of_blocks: self.launch.has_default_grid.then_some(self.launch.blocks),
            least_bytes: open.map(|b| ((b.id, b.name.to_string()), reach(b))).collect(),
            zeroed: zeroed.filter(shows_its_start).map(|(_, b)| b.name.to_string()).collect(),
            has_default_blocks: self.launch.has_default_blocks,
            odd_grid: self.launch.grid_size().filter(|&size| size != self.launch.blocks),
            one_sided: Vec::new(),
        }
    }

    /// An argument is an input if nothing wrote to it, and is as long as it was given or was used.
    pub fn into_lowered(mut self) -> Lowered {
        let assumptions = self.assumptions(&[]);
        let mut recorder = self.recorder.take().unwrap_or_else(|| Recorder::new(self.launch));
        let arguments = self.launch.kernel.parameters.iter().zip(&self.arguments);
        let arguments =
            arguments.filter_map(|(parameter, buffer)| Some((parameter, buffer.as_ref()?)));
        let (mut top, layout) = (0_usize, recorder.layout());
        layout.reads_undefined = self.reads_undefined;
        for ((parameter, buffer), declared) in arguments.zip(&mut layout.buffers) {
            let (read, written) = (buffer.read_up_to.get(), buffer.written_up_to.get());
            declared.role = match parameter.kind {
                ParameterKind::Workspace => Role::Scratch,
                _ if written > 0 => Role::InOut,
                _ => Role::Input,
            };
            (declared.address, declared.bytes) = (top, buffer.bytes.unwrap_or(read.max(written)));
            let width = parameter.elem().map_or(8, Elem::width) as usize;
            declared.shape = vec![declared.bytes.saturating_mul(8).div_ceil(width)];
            top = declared.end();
        }
        let (notes, obstacles) =
            (std::mem::take(&mut recorder.notes), std::mem::take(&mut recorder.obstacles));
        Lowered { program: recorder.finish(), assumptions, notes, obstacles }
    }
}
