//! What the cores of a launch share, and the order in which they run.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use tileproof_device::program::target::Memory;
use tileproof_device::program::{FlawKind, Layout, Owner, RacingReads};

use super::Failure;
use super::causes::{Cause, Causes};
use super::core::{Core, Progress};
use super::launch::Bound;
use super::memory::{Buffer, Initial, MAX_HELD, Store, Unsupplied};
use super::number::{Elem, Lane, Noise};
use super::ops::{Channel, ChannelName, Locks};
use super::parameters::ParameterKind;
use super::record::{MAX_INSTRUCTIONS, Recorder};

/// The most ops that a launch evaluates.
pub const MAX_STEPS: u64 = 30_000_000;
/// The most elements that it reads, writes and multiplies, if contents are computed.
pub const MAX_ELEMENTS: u64 = 1 << 31;
/// More cores than any device runs at once.
const MAX_WAITING: usize = 256;

/// How a launch is evaluated.
#[derive(Default)]
pub struct Mode<'m> {
    /// `None` if contents are not computed, and every load is unknown.
    pub unsupplied: Option<Unsupplied>,
    /// What each core dispatches is written down.
    pub records: bool,
    /// The one cause of poison. Evaluation then stops as soon as some is stored to a buffer of the caller's.
    pub focus: Option<Cause>,
    /// The reads that give [`Cause::RacingRead`], with the layout that their addresses are in.
    pub racing: Option<(&'m RacingReads, &'m Layout)>,
}

pub struct World<'m> {
    pub launch: &'m Bound<'m>,
    /// `None` if contents are not computed, and every load is unknown.
    pub unsupplied: Option<Unsupplied>,
    pub recorder: Option<Recorder>,
    pub noise: Noise,
    pub causes: Causes,
    pub racing: Option<(&'m RacingReads, &'m Layout)>,
    /// HF32 is taken as f32, as the source that asked for it is.
    pub ignores_hf32: bool,
    /// Ops do only what they say, though memory is planned.
    pub ignores_library: bool,
    /// For each argument that is a buffer.
    pub arguments: Vec<Option<Rc<Buffer>>>,
    /// What each block's function returned.
    pub results: Vec<(String, Elem, Vec<Lane>)>,
    pub channels: HashMap<ChannelName, Channel>,
    pub locks: Locks,
    pub held: Rc<Cell<usize>>,
    pub buffers: u32,
    pub steps: u64,
    pub elements: u64,
    /// It may be lowered from the limit, for a run that is not worth so much.
    pub most_steps: u64,
    /// For each block.
    pub efforts: Vec<Effort>,
    /// Without contents: a branch or an address came from memory.
    pub needs_contents: bool,
    /// An op has read a value that may mean nothing, though something wrote it.
    pub reads_undefined: bool,
    /// For each line with a branch on loaded values: whether it has been false, and whether true.
    pub branches: BTreeMap<u32, [bool; 2]>,
    /// Cores wait for one another only while contents can be trusted.
    pub is_synchronised: bool,
    /// The first thing that kept a core from its end.
    pub stop: Option<Failure>,
    /// The first flaw of each kind, as a sentence. Evaluation goes on past them.
    pub flaws: BTreeMap<FlawKind, String>,
}

/// What one block does, whether or not its contents are computed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effort {
    /// Equal for blocks that run the same ops on operands of the same sizes.
    pub shape: u64,
    /// About how many elements it would take to compute.
    pub elements: u64,
}

impl<'m> World<'m> {
    pub fn new(
        launch: &'m Bound<'m>,
        Mode { unsupplied, records, focus, racing }: Mode<'m>,
    ) -> Self {
        let mut world = Self {
            launch,
            is_synchronised: unsupplied.is_some(),
            unsupplied,
            recorder: records.then(|| Recorder::new(launch)),
            noise: Noise::default(),
            causes: Causes::new(focus),
            racing,
            ignores_hf32: false,
            ignores_library: false,
            arguments: Vec::new(),
            results: Vec::new(),
            channels: HashMap::new(),
            locks: Locks::default(),
            held: Rc::default(),
            buffers: 0,
            steps: 0,
            elements: 0,
            most_steps: MAX_STEPS,
            efforts: vec![Effort::default(); launch.blocks],
            needs_contents: false,
            reads_undefined: false,
            branches: BTreeMap::new(),
            stop: None,
            flaws: BTreeMap::new(),
        };
        for (position, given) in launch.given.iter().enumerate() {
            let buffer = match given.alias_of {
                Some(first) => world.arguments[first].clone(),
                None => world.argument(position),
            };
            world.arguments.push(buffer);
        }
        world
    }

    /// A launch that has been run with contents, and not recorded.
    pub fn computed(launch: &'m Bound<'m>, unsupplied: Unsupplied) -> Self {
        let mut world = Self::new(launch, Mode { unsupplied: Some(unsupplied), ..Mode::default() });
        world.run();
        world
    }

    fn argument(&mut self, position: usize) -> Option<Rc<Buffer>> {
        let (parameter, given) =
            (&self.launch.kernel.parameters[position], &self.launch.given[position]);
        let (name, elem) = (&parameter.name, parameter.elem().filter(|_| parameter.is_buffer())?);
        let initial = match (&given.data, parameter.kind, &self.unsupplied) {
            (Some(data), ..) => Initial::Data(data.clone()),
            (None, ParameterKind::Workspace, _) => {
                Initial::Marked(self.causes.mark(Cause::Unwritten("the workspace".to_owned())))
            }
            (None, ParameterKind::Lock, _) | (None, _, Some(Unsupplied::Zeros)) => Initial::Zeros,
            (None, _, Some(Unsupplied::Seeded(draw))) => {
                Initial::Seeded(draw.of_argument(position), elem)
            }
            _ => Initial::Marked(self.causes.mark(Cause::Missing(format!("--data {name}=FILE")))),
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
        let mut blocks = self.launch.running().into_iter();
        let mut active = Vec::<Core>::new();
        loop {
            let mut has_moved = false;
            active.retain_mut(|core| {
                let progress = core.run(self);
                has_moved |= progress != Progress::Stuck;
                progress != Progress::Ended
            });
            if self.stop.is_some() && (self.recorder.is_none() || self.causes.focus.is_some()) {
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
                    if self.is_over_budget().is_some() {
                        blocks = Vec::new().into_iter();
                    }
                }
                None if active.is_empty() => return,
                None => self.stall(active[0].line()),
            }
        }
    }

    /// The checker says who waits for whom, so it still needs the rest of the instructions.
    fn stall(&mut self, line: u32) {
        let cause = format!(
            "line {line}: the launch hangs, waiting for a flag or a lock that never comes."
        );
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
        self.has_contents() && (has_data || !matches!(self.unsupplied, Some(Unsupplied::Unknown)))
    }

    pub fn is_over_budget(&self) -> Option<String> {
        if self.steps > self.most_steps && self.most_steps < MAX_STEPS {
            return Some("The launch is far longer on this data than on other data.".to_owned());
        }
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
}
