//! One core's place in its function: frames, values and control flow.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use tileproof_device::program::Halt;
use tileproof_device::program::target::{Memory, Pipe};

use super::Failure;
use super::memory::{Buffer, Store};
use super::ops::{Flow, Scalar, Step, Stop, SyncState, Unordered, Val};
use super::record::{Act, Entry};
use super::world::World;
use crate::ir::{Block, Op, OpId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Ended,
    /// It moved, and now waits for another core.
    Waiting,
    /// It waits where it did before.
    Stuck,
}

/// A block that is being run for the op that `owner` names.
struct Frame<'m> {
    block: Block<'m>,
    next: usize,
    owner: Op<'m>,
    /// For an `scf.for`: its index, bound and step.
    range: [i128; 3],
    trip: u32,
}

pub struct Core<'m> {
    /// Its position among the program's cores.
    pub index: usize,
    pub block: usize,
    /// `None` for a cube core.
    pub sub_block: Option<usize>,
    pub values: Vec<Option<Val>>,
    pub stores: HashMap<Memory, Rc<RefCell<Store>>>,
    /// The last buffer that was cast at each place.
    pub casts: HashMap<(Memory, usize), Rc<Buffer>>,
    /// How many scalar loads it has made.
    pub loads: u32,
    /// The index of the last call that it dispatched.
    pub last_call: u32,
    pub sync: SyncState,
    pub unordered: Unordered,
    /// How many trips each loop has begun, over all the times that it was entered.
    trips: HashMap<OpId, usize>,
    function: Op<'m>,
    /// Empty before it starts.
    frames: Vec<Frame<'m>>,
}

impl<'m> Core<'m> {
    pub fn of_block(world: &World<'m>, block: usize) -> Vec<Self> {
        let kernel = world.launch.kernel;
        let vectors = (0..kernel.vectors).filter_map(|n| Some((kernel.vector?, Some(n))));
        let core = |(function, sub_block): (Op<'m>, Option<usize>)| Self {
            index: block * (1 + kernel.vectors) + sub_block.map_or(0, |n| 1 + n),
            block,
            sub_block,
            values: vec![None; kernel.module.value_count()],
            stores: HashMap::new(),
            casts: HashMap::new(),
            loads: 0,
            last_call: 0,
            sync: SyncState::default(),
            unordered: Unordered::default(),
            trips: HashMap::new(),
            function,
            frames: Vec::new(),
        };
        kernel.cube.map(|cube| (cube, None)).into_iter().chain(vectors).map(core).collect()
    }

    fn op(&self) -> Op<'m> {
        let next = |frame: &Frame<'m>| {
            let module = self.function.module();
            module.arenas[frame.block.id()].ops.get(frame.next).map(|&id| module.op(id))
        };
        self.frames.last().and_then(next).unwrap_or(self.function)
    }

    pub fn line(&self) -> u32 {
        self.op().location().line
    }

    pub fn entry(&self, pipe: Pipe, act: Act) -> Entry {
        let outermost = self.frames.iter().find(|frame| is_loop(frame.owner));
        Entry { pipe, act, line: self.line(), trip: outermost.map(|frame| frame.trip) }
    }

    /// The trip of the innermost loop, counted across the loops around it.
    pub fn trip(&self) -> usize {
        let innermost = self.frames.iter().rfind(|frame| is_loop(frame.owner));
        innermost.and_then(|frame| self.trips.get(&frame.owner.id())).map_or(0, |begun| begun - 1)
    }

    /// Whether the block that it is in is a loop's body, on a trip after the first.
    pub fn is_repeating(&self) -> bool {
        self.frames.last().is_some_and(|frame| frame.trip > 0)
    }

    pub fn run(&mut self, world: &mut World<'m>) -> Progress {
        let mut progress = Progress::Stuck;
        loop {
            world.steps += 1;
            let step = Step { op: self.op(), core: self, world };
            let outcome =
                step.world.is_over_budget().map_or(Ok(()), |limit| Err(Stop::Limit(limit)));
            match outcome.and_then(|()| step.advance()) {
                Ok(()) if self.frames.is_empty() => return Progress::Ended,
                Ok(()) => progress = Progress::Waiting,
                Err(Stop::Blocked) => return progress,
                Err(stop) => {
                    self.halt(world, stop);
                    return Progress::Ended;
                }
            }
        }
    }

    fn halt(&self, world: &mut World, stop: Stop) {
        let line = self.line();
        let (clause, cause) = match stop {
            Stop::Fault(clause) => (Some(clause.clone()), format!("line {line}: {clause}.")),
            Stop::Open(sentence) => (None, format!("line {line}: {sentence}")),
            Stop::Limit(sentence) => (None, sentence),
            Stop::Blocked => return,
        };
        let is_fault = clause.is_some();
        if let Some(recorder) = &mut world.recorder {
            let halt = Halt { cause: clause.unwrap_or_else(|| cause.clone()), is_fault };
            recorder.push(self.index, self.entry(Pipe::Scalar, Act::Halt(Arc::new(halt))));
        }
        world.stop.get_or_insert(Failure { cause, is_fault });
    }
}

fn is_loop(op: Op) -> bool {
    matches!(op.name(), "scf.for" | "scf.while")
}

impl<'m> Step<'_, 'm> {
    /// Carries out the core's next op.
    fn advance(mut self) -> Flow {
        let op = self.op;
        if self.core.frames.is_empty() {
            let arguments = self.arguments()?;
            return self.enter(op.body("body"), arguments);
        }
        match op.name() {
            "scf.for" => {
                let [index, bound, step] = ["lowerBound", "upperBound", "step"]
                    .map(|name| self.needed(op.operand(name), "The loop's range"));
                let (range, carried) =
                    ([index?, bound?, step?].map(i128::from), self.all(op.group("initArgs"))?);
                if range[0] < range[1] && range[2] <= 0 {
                    return Err(Stop::Fault(format!(
                        "the loop advances by {}, and never ends",
                        range[2]
                    )));
                }
                self.trip(op, range, 0, carried)
            }
            "scf.while" => self.trip(op, [0; 3], 0, self.all(op.operands())?),
            "scf.if" => match op.body(if self.condition()? { "then" } else { "else" }) {
                None => self.finish(op, Vec::new()),
                body => self.enter(body, Vec::new()),
            },
            "scope.scope"
                if op.attr("hivm.preload_num").is_some() && self.world.launch.kernel.is_split() =>
            {
                Err(self.unsupported("that is still to be preloaded"))
            }
            "scf.execute_region" | "scope.scope" => self.enter(op.body("body"), Vec::new()),
            "func.call" if !self.is_builtin_call() => self.call(),
            "cf.br" => self.jump(op.successors().next(), self.all(op.operands())?),
            "cf.cond_br" => {
                let is_true = self.condition()?;
                let group = if is_true { "trueDestOperands" } else { "falseDestOperands" };
                self.jump(op.successors().nth(usize::from(!is_true)), self.all(op.group(group))?)
            }
            "scf.condition" => {
                let (goes_on, passed) = (self.condition()?, self.all(op.group("args"))?);
                match op.parent().and_then(|parent| parent.body("after")) {
                    after if goes_on => self.jump(after, passed),
                    _ => self.leave(passed, false),
                }
            }
            "scf.yield" | "scope.return" | "func.return" => {
                self.leave(self.all(op.operands())?, true)
            }
            _ => {
                self.perform()?;
                self.core.frames.last_mut().into_iter().for_each(|frame| frame.next += 1);
                Ok(())
            }
        }
    }

    fn condition(&mut self) -> Flow<bool> {
        self.decide("The branch")
    }

    /// The op's condition, which must be known. `what` names its use.
    pub fn decide(&mut self, what: &str) -> Flow<bool> {
        let condition = self.op.operand("condition");
        let is_true = self.needed(condition, what)? != 0;
        if self.scalar(condition)?.loads > 0 {
            self.world.branches.entry(self.core.line()).or_default()[usize::from(is_true)] = true;
        }
        Ok(is_true)
    }

    fn enter(&mut self, body: Option<Block<'m>>, arguments: Vec<Val>) -> Flow {
        let block = body.ok_or_else(|| self.unsupported("with no body"))?;
        self.core.frames.push(Frame { block, next: 0, owner: self.op, range: [0; 3], trip: 0 });
        self.jump(body, arguments)
    }

    /// Goes to the start of a block, within the frame.
    fn jump(&mut self, block: Option<Block<'m>>, arguments: Vec<Val>) -> Flow {
        let block = block.filter(|block| block.arguments().len() == arguments.len());
        let block = block.ok_or_else(|| self.unsupported("with these operands"))?;
        for (argument, value) in block.arguments().zip(arguments) {
            self.core.values[argument.id().index()] = Some(value);
        }
        self.core
            .frames
            .last_mut()
            .into_iter()
            .for_each(|frame| (frame.block, frame.next) = (block, 0));
        Ok(())
    }

    /// Begins a trip of a loop, or ends the loop.
    fn trip(&mut self, owner: Op<'m>, range: [i128; 3], trip: u32, mut carried: Vec<Val>) -> Flow {
        let body = owner.body("body");
        if let Some(index) = body.and_then(|body| body.arguments().next()) {
            if range[0] >= range[1] {
                return self.finish(owner, carried);
            }
            carried.insert(0, Val::Scalar(Scalar::known(self.elem(index)?.wrapped(range[0]))));
        }
        *self.core.trips.entry(owner.id()).or_default() += 1;
        self.enter(body.or(owner.body("before")), carried)?;
        self.core
            .frames
            .last_mut()
            .into_iter()
            .for_each(|f| (f.owner, f.range, f.trip) = (owner, range, trip));
        Ok(())
    }

    fn leave(&mut self, values: Vec<Val>, may_repeat: bool) -> Flow {
        if self.core.frames.len() == 1 {
            self.close_flags();
            self.keep_results(&values)?;
        }
        let Some(Frame { owner, range: [index, bound, step], trip, .. }) = self.core.frames.pop()
        else {
            return Ok(());
        };
        if may_repeat && is_loop(owner) {
            return self.trip(owner, [index + step, bound, step], trip.saturating_add(1), values);
        }
        self.finish(owner, values)
    }

    /// Gives an op its results, and moves past it.
    fn finish(&mut self, op: Op, results: Vec<Val>) -> Flow {
        for (result, value) in op.results().zip(results) {
            self.core.values[result.id().index()] = Some(value);
        }
        self.core.frames.last_mut().into_iter().for_each(|frame| frame.next += 1);
        Ok(())
    }

    /// A value has one slot, so a function cannot be entered twice at once.
    fn call(&mut self) -> Flow {
        let name = self.op.string("callee").unwrap_or_default();
        let body = self.op.module().function(name).and_then(|callee| callee.body("body"));
        let region = |block: Block| block.region().map(|region| region.id());
        let is_open = |body: &Block| {
            self.core.frames.iter().any(|frame| region(frame.block) == region(*body))
        };
        match body.filter(|body| !is_open(body)) {
            None => {
                Err(self.unsupported(&format!("of {name:?}, which has no body or calls itself,")))
            }
            body => self.enter(body, self.all(self.op.operands())?),
        }
    }
}
