//! One evaluation of a launch: the front end that a session runs, and what the two leave behind.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use tileproof_device::machine::{Elements, Initial};
use tileproof_device::program::{self, Allocation, Assumption, ElementType, Frame, FrameId};
use tileproof_device::session::{
    Argument, ArgumentKind, Contents, FrontEnd, Limits, Session, SessionOptions, Usage,
};

use super::core::Core;
use super::launch::Bound;
use super::ops::Locks;
use super::parameters::ParameterKind;
use super::seeded::Unsupplied;

/// How a launch is evaluated.
#[derive(Default)]
pub struct Mode {
    /// `None` if contents are not computed, and every load is unknown.
    pub unsupplied: Option<Unsupplied>,
    /// HF32 is taken as f32, as the source that asked for it is.
    pub ignores_hf32: bool,
    /// Ops do only what they say, though memory is planned.
    pub ignores_library: bool,
    /// Lower limits than the launch's, for a run that is not worth so much.
    pub limits: Option<Limits>,
    /// The rest. What follows from the launch, or from the fields above, is filled in.
    pub session: SessionOptions,
}

impl Mode {
    /// Contents are computed, and nothing is recorded.
    pub fn computing(unsupplied: Unsupplied) -> Self {
        Self { unsupplied: Some(unsupplied), ..Self::default() }
    }
}

/// What a function returned.
pub struct Returned {
    pub name: String,
    pub ty: ElementType,
    pub len: usize,
    pub elements: Elements,
}

/// What the cores of a launch share, besides their session.
pub struct Shared<'m> {
    pub launch: &'m Bound<'m>,
    pub unsupplied: Option<Unsupplied>,
    /// Some contents are numbers, and not only unknown or undefined.
    pub has_numbers: bool,
    pub ignores_hf32: bool,
    /// Addresses and strides are final, so each op does what the vendor's routine for it does.
    pub follows_library: bool,
    /// That of the kernel's own functions.
    pub frame: FrameId,
    /// Those of its source lines, if it has any.
    pub source_frames: Vec<FrameId>,
    /// For each argument that is a buffer.
    pub arguments: Vec<Option<Arc<Allocation>>>,
    pub returned: Vec<Returned>,
    pub locks: Locks,
    /// For each block, the bytes of the buffers that the planner left with no address.
    pub unplaced: HashMap<usize, usize>,
    /// Without contents: a branch or an address came from memory.
    pub needs_contents: bool,
    /// For each line with a branch on loaded values: whether it has been false, and whether true.
    pub branches: BTreeMap<u32, [bool; 2]>,
}

struct Interpreter<'m> {
    shared: Shared<'m>,
    /// Those that have started and not ended, by index.
    cores: BTreeMap<usize, Core<'m>>,
}

impl FrontEnd for Interpreter<'_> {
    fn resume(&mut self, core: program::Core, session: &mut Session) {
        let own = self
            .cores
            .entry(core.index())
            .or_insert_with(|| Core::new(core, &self.shared, session));
        if own.run(&mut self.shared, session).is_break() {
            self.cores.remove(&core.index());
            if let Some(progress) =
                self.shared.launch.progress.filter(|_| is_last_of_block(core, session))
            {
                progress.finish_block();
            }
        }
    }
}

fn is_last_of_block(core: program::Core, session: &Session) -> bool {
    session.layout.cores.get(core.index() + 1).is_none_or(|next| next.cluster() != core.cluster())
}

/// A launch that has been evaluated, as far as it goes.
pub struct Evaluation<'m> {
    pub shared: Shared<'m>,
    pub session: Session,
}

impl<'m> Evaluation<'m> {
    pub fn of(launch: &'m Bound<'m>, mode: Mode) -> Self {
        let Mode { unsupplied, ignores_hf32, ignores_library, limits, session: mut options } = mode;
        let kernel = launch.kernel;
        let follows_library = kernel.is_planned() && !ignores_library;
        let has_data = launch.given.iter().any(|given| given.data.is_some());
        let has_numbers = unsupplied
            .as_ref()
            .is_some_and(|rest| has_data || !matches!(rest, Unsupplied::Unknown));
        options.has_contents = unsupplied.is_some();
        options.machine.has_data = has_numbers;
        options.is_interpreted = !follows_library;
        options.limits = limits.unwrap_or(launch.limits);
        options.part.clone_from(&launch.part);
        let mut session = Session::new(&kernel.target, kernel.launch(launch.blocks), options);
        let mut shared = Shared {
            launch,
            unsupplied,
            has_numbers,
            ignores_hf32,
            follows_library,
            frame: session.layout.frame(Frame { file: kernel.file.clone(), caller: None }),
            source_frames: (kernel.source_lines.as_ref())
                .map_or(Vec::new(), |lines| lines.declare(&mut session.layout)),
            arguments: Vec::new(),
            returned: Vec::new(),
            locks: Locks::default(),
            unplaced: HashMap::new(),
            needs_contents: false,
            branches: BTreeMap::new(),
        };
        for (position, given) in launch.given.iter().enumerate() {
            let buffer = match given.alias_of {
                Some(first) => shared.arguments[first].clone(),
                None => shared.declare(position, &mut session),
            };
            shared.arguments.push(buffer);
        }
        let mut interpreter = Interpreter { shared, cores: BTreeMap::new() };
        session.run(&mut interpreter);
        Self { shared: interpreter.shared, session }
    }

    /// The buffers that the caller supplies and reads, each once and after its first position.
    pub fn user_buffers(&self) -> impl Iterator<Item = (usize, &Arc<Allocation>, Usage)> {
        let launch = self.shared.launch;
        let is_own = |&at: &usize| {
            launch.given[at].alias_of.is_none()
                && launch.kernel.parameters[at].kind == ParameterKind::Buffer
        };
        (0..launch.given.len()).filter(is_own).filter_map(|at| {
            let buffer = self.shared.arguments[at].as_ref()?;
            Some((at, buffer, self.session.usage(buffer)))
        })
    }

    /// `saved` has the positions of the arguments whose contents the user gets.
    pub fn assumptions(&self, saved: &[usize]) -> Vec<Assumption> {
        let launch = self.shared.launch;
        let shows_its_start = |&(at, _, usage): &(usize, _, Usage)| {
            let is_combined = usage.read_up_to.min(usage.written_up_to) > 0;
            launch.given[at].data.is_none() && (is_combined || saved.contains(&at))
        };
        let mut all = self.session.assumed_sizes();
        if matches!(self.shared.unsupplied, Some(Unsupplied::Zeros)) {
            let zeroed = self.user_buffers().filter(shows_its_start);
            all.extend(zeroed.map(|(_, buffer, _)| Assumption::Zeroed(buffer.name.clone())));
        }
        all.extend(
            launch.grid_size().filter(|_| launch.has_default_grid).map(Assumption::LineOfBlocks),
        );
        all.extend(
            launch.grid_size().filter(|&size| size < launch.blocks).map(Assumption::SmallGrid),
        );
        all.extend(launch.has_default_blocks.then_some(Assumption::OneBlock));
        all.push(Assumption::SeparateArguments);
        all
    }
}

impl Shared<'_> {
    /// The argument at this position, if it is a buffer.
    fn declare(&self, position: usize, session: &mut Session) -> Option<Arc<Allocation>> {
        let Bound { kernel, given, .. } = self.launch;
        let parameter = &kernel.parameters[position];
        let ty = parameter.element_type().filter(|_| parameter.is_buffer())?;
        // Triton may say so of another argument that is the same buffer.
        let is_same = |&at: &usize| given[at].alias_of.unwrap_or(at) == position;
        let is_output = (0..given.len()).filter(is_same).any(|at| kernel.parameters[at].is_output);
        let kind = match parameter.kind {
            ParameterKind::Buffer if is_output => ArgumentKind::Output,
            ParameterKind::Buffer => ArgumentKind::Tensor,
            ParameterKind::Workspace => ArgumentKind::Workspace,
            _ => ArgumentKind::Driver,
        };
        let contents = match (&given[position].data, parameter.kind, &self.unsupplied) {
            (Some(data), ..) => Contents::Given(Initial::Data(data.clone())),
            (None, ParameterKind::Workspace, _) => Contents::Undefined,
            (None, ParameterKind::Lock, _) | (None, _, Some(Unsupplied::Zeros)) => {
                Contents::Given(Initial::Zeros)
            }
            (None, _, Some(Unsupplied::Seeded(draw))) => {
                let draw = draw.of_argument(position);
                Contents::Given(Initial::Generated(
                    Arc::new(move |index| draw.element(index, ty)),
                    ty,
                ))
            }
            _ => Contents::Unknown,
        };
        let argument =
            Argument { name: parameter.label.clone(), ty, bytes: given[position].bytes, kind };
        Some(session.argument(argument, contents))
    }
}
