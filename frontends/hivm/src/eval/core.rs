//! One core's place in its function: frames, values and control flow.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use tileproof_device::program::target::Memory;
use tileproof_device::program::{self, Allocation, FrameId, Operand, Origin, Scalar, Site};
use tileproof_device::session::{Session, Stop};

use super::evaluation::Shared;
use super::ops::{Control, Flow, Step, illegal};
use crate::ir::{Block, Op, OpId};

/// A block that is being run for the op that `owner` names.
struct Frame<'m> {
    block: Block<'m>,
    next: usize,
    owner: Op<'m>,
    /// For an `scf.for`: its index, bound and step.
    range: [i128; 3],
    trip: u32,
    /// The calls that led to its function.
    calls: FrameId,
}

pub struct Core<'m> {
    pub id: program::Core,
    pub values: Vec<Option<Operand>>,
    /// The last buffer that was cast at each place.
    pub casts: HashMap<(Memory, usize), Arc<Allocation>>,
    pub control: Control,
    /// It has dispatched the barrier of the debugging op that it is at.
    pub has_debug_barrier: bool,
    /// How many trips each loop has begun, over all the times that it was entered.
    trips: HashMap<OpId, usize>,
    /// `None` for a core that the kernel leaves idle.
    function: Option<Op<'m>>,
    /// Empty before it starts.
    frames: Vec<Frame<'m>>,
}

impl<'m> Core<'m> {
    pub fn new(id: program::Core, shared: &Shared<'m>, session: &mut Session) -> Self {
        let kernel = shared.launch.kernel;
        let function = if id.sub_block().is_some() { kernel.vector } else { kernel.cube };
        let values = function.map_or(0, |_| kernel.module.value_count());
        session.limits.ops.spend(values as u64 / 16);
        Self {
            id,
            values: vec![None; values],
            casts: HashMap::new(),
            control: Control::default(),
            has_debug_barrier: false,
            trips: HashMap::new(),
            function,
            frames: Vec::new(),
        }
    }

    pub fn block(&self) -> usize {
        self.id.cluster()
    }

    fn op(&self, function: Op<'m>) -> Op<'m> {
        let module = function.module();
        let next = |frame: &Frame<'m>| {
            module.arenas[frame.block.id()].ops.get(frame.next).map(|&id| module.op(id))
        };
        self.frames.last().and_then(next).unwrap_or(function)
    }

    /// That of an op which it has reached, in a kernel whose own functions have the frame `outermost`.
    pub fn origin(&self, op: Op, outermost: FrameId) -> Origin {
        let frame = self.frames.last().map_or(outermost, |frame| frame.calls);
        Origin {
            site: Site::Text { line: op.location().line, frame },
            step: "",
            tile: self.trips().next(),
        }
    }

    /// The trip of each loop that it is in, outermost first.
    pub fn trips(&self) -> impl Iterator<Item = u32> {
        self.frames.iter().filter(|frame| is_loop(frame.owner)).map(|frame| frame.trip)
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

    /// Goes on until it must yield. It breaks at its end, or at a halt.
    pub fn run(&mut self, shared: &mut Shared<'m>, session: &mut Session) -> ControlFlow<()> {
        let Some(function) = self.function else {
            let site = Site::Text { line: 0, frame: shared.frame };
            session.at(self.id, Origin { site, step: "", tile: None }).end();
            return ControlFlow::Break(());
        };
        while !session.must_yield(self.id) {
            session.limits.ops.spend(1);
            let within_limits = session.check_limits();
            let mut step = Step { op: self.op(function), core: self, shared, session };
            match within_limits.map_err(Stop::from).and_then(|()| step.advance()) {
                Ok(()) if step.core.frames.is_empty() => step.dispatch().end(),
                Ok(()) | Err(Stop::Blocked) => continue,
                Err(Stop::Halt(halt)) => step.dispatch().halt(halt),
            }
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    }
}

fn is_loop(op: Op) -> bool {
    matches!(op.name(), "scf.for" | "scf.while")
}

impl<'m> Step<'_, 'm> {
    /// Carries out the core's next op.
    fn advance(&mut self) -> Flow {
        let op = self.op;
        if self.core.frames.is_empty() {
            let arguments = self.arguments()?;
            return self.enter(op.body("body"), arguments);
        }
        match op.name() {
            "scf.for" => {
                let [index, bound, step] = ["lowerBound", "upperBound", "step"]
                    .map(|name| self.needed(op.operand(name), "The loop's range"));
                let range = [index?, bound?, step?].map(i128::from);
                let carried = self.all(op.group("initArgs"))?;
                if range[0] < range[1] && range[2] <= 0 {
                    return Err(illegal(format!(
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
                if op.attr("hivm.preload_num").is_some()
                    && self.shared.launch.kernel.is_split() =>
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
                let goes_on = self.condition()?;
                let passed = self.all(op.group("args"))?;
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
            self.shared.branches.entry(self.op.location().line).or_default()
                [usize::from(is_true)] = true;
        }
        Ok(is_true)
    }

    fn enter(&mut self, body: Option<Block<'m>>, arguments: Vec<Operand>) -> Flow {
        let block = body.ok_or_else(|| self.unsupported("with no body"))?;
        let calls = self.core.frames.last().map_or(self.shared.frame, |frame| frame.calls);
        self.core.frames.push(Frame {
            block,
            next: 0,
            owner: self.op,
            range: [0; 3],
            trip: 0,
            calls,
        });
        self.jump(body, arguments)
    }

    /// Goes to the start of a block, within the frame.
    fn jump(&mut self, block: Option<Block<'m>>, arguments: Vec<Operand>) -> Flow {
        let block = block.filter(|block| block.arguments().len() == arguments.len());
        let block = block.ok_or_else(|| self.unsupported("with these operands"))?;
        for (argument, value) in block.arguments().zip(arguments) {
            self.core.values[argument.id().index()] = Some(value);
        }
        if let Some(frame) = self.core.frames.last_mut() {
            frame.block = block;
            frame.next = 0;
        }
        Ok(())
    }

    /// Begins a trip of a loop, or ends the loop.
    fn trip(
        &mut self,
        owner: Op<'m>,
        range: [i128; 3],
        trip: u32,
        mut carried: Vec<Operand>,
    ) -> Flow {
        let body = owner.body("body");
        if let Some(index) = body.and_then(|body| body.arguments().next()) {
            if range[0] >= range[1] {
                return self.finish(owner, carried);
            }
            carried.insert(
                0,
                Operand::Scalar(Scalar::known(self.element_type(index)?.wrapped(range[0]))),
            );
        }
        *self.core.trips.entry(owner.id()).or_default() += 1;
        self.enter(body.or(owner.body("before")), carried)?;
        if let Some(frame) = self.core.frames.last_mut() {
            *frame = Frame { owner, range, trip, ..*frame };
        }
        Ok(())
    }

    fn leave(&mut self, values: Vec<Operand>, may_repeat: bool) -> Flow {
        if self.core.frames.len() == 1 {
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
    fn finish(&mut self, op: Op, results: Vec<Operand>) -> Flow {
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
        if body.is_none_or(|body| is_open(&body)) {
            return Err(
                self.unsupported(&format!("of {name:?}, which has no body or calls itself,"))
            );
        }
        let file = self.shared.launch.kernel.file.clone();
        let caller = Some(self.origin().site);
        let calls = self.session.layout.frame(program::Frame { file, caller });
        self.enter(body, self.all(self.op.operands())?)?;
        self.core.frames.last_mut().into_iter().for_each(|frame| frame.calls = calls);
        Ok(())
    }
}
