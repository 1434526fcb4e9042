//! Writes the instructions of one core.

use std::fmt;
use std::ops::Range;
use std::panic::Location;
use std::sync::Arc;

use super::{
    Barrier, Flag, Function, Instruction, Op, Origin, PipeSet, Region, Site, Sizes, Value,
};
use crate::program::target::{CoreKind, Pipe};

/// Whether the cube orders a product with this result before the next.
pub fn is_interlocked(m: usize, n: usize) -> bool {
    (m / 16).saturating_mul(n / 16) >= 10
}

/// What a stream must know about its core.
#[derive(Debug)]
struct Context {
    pub kind: CoreKind,
    /// The barriers that it is party to. In a block task they have no flag. Only an MLU has any.
    pub barriers: Vec<(Barrier, Option<Flag>)>,
}

const BLANK: Instruction = Instruction {
    pipe: Pipe::Scalar,
    op: Op::Compute {
        function: Function::Convert,
        to: Value::Constant(0.0),
        arguments: [Value::Constant(0.0); 3],
    },
    origin: Origin { site: Site::Rust(Location::caller()), step: "", tile: None },
};

pub(super) type Body = Arc<dyn Fn(&mut Stream, usize) + Send + Sync>;

#[derive(Clone)]
#[allow(clippy::large_enum_variant)]
pub(super) enum Item {
    One(Instruction),
    Loop(Loop),
}

#[derive(Clone)]
pub(super) struct Loop {
    pub trips: usize,
    pub body: Body,
    /// The labels in force where the loop stands.
    pub step: &'static str,
    pub tile: Option<u32>,
}

/// The instructions of one core, in the order it dispatches them.
///
/// No method here fails. Each instruction remembers the line that emitted it, and the checker
/// reports there whatever is wrong with it.
#[derive(Clone)]
pub struct Stream {
    pub(super) items: Vec<Item>,
    context: Arc<Context>,
    step: &'static str,
    tile: Option<u32>,
}

impl Stream {
    pub(super) fn of(kind: &CoreKind, barriers: Vec<(Barrier, Option<Flag>)>) -> Self {
        Self::new(Arc::new(Context { kind: kind.clone(), barriers }))
    }

    fn new(context: Arc<Context>) -> Self {
        Self { items: Vec::new(), context, step: "", tile: None }
    }

    /// Names the step of the algorithm that the next instructions belong to, for findings and traces.
    pub fn step(&mut self, name: &'static str) {
        self.step = name;
    }

    /// `__memcpy`: waits for all earlier work of this core, copies, and waits for the copy.
    #[track_caller]
    pub fn copy(&mut self, to: Region, from: Region) {
        self.sync();
        self.copy_async(to, from);
        self.sync();
    }

    /// `__memcpy_async`: starts a copy on the pipe that joins the two memories. Strided regions make
    /// it a 2D or 3D copy, and [`Region::swap_axes`] a transpose.
    #[track_caller]
    pub fn copy_async(&mut self, to: Region, from: Region) {
        self.route(to, from, None);
    }

    /// Like [`copy_async`](Self::copy_async), but combines each element with the destination's in one
    /// atomic step, by add, mul, max or min.
    #[track_caller]
    pub fn copy_atomic(&mut self, function: Function, to: Region, from: Region) {
        self.route(to, from, Some(function));
    }

    /// Applies a function to each element, on the vector pipe.
    #[track_caller]
    #[inline]
    pub fn vector<const N: usize>(&mut self, function: Function, to: Region, of: [Value; N]) {
        self.compute(Pipe::Vector, function, to.into(), of);
    }

    /// Applies a function to single elements, on the scalar pipe. `to` is a register or one element.
    #[track_caller]
    pub fn scalar<const N: usize>(
        &mut self,
        function: Function,
        to: impl Into<Value>,
        of: [Value; N],
    ) {
        self.compute(Pipe::Scalar, function, to.into(), of);
    }

    /// Sets every element: on the vector pipe, or on a core with none, by the pipe that loads L1.
    #[track_caller]
    pub fn fill(&mut self, to: Region, value: f64) {
        let pipe =
            if self.context.kind.pipe(Pipe::Vector).is_some() { Pipe::Vector } else { Pipe::Mte2 };
        self.compute(pipe, Function::Convert, to.into(), [value.into()]);
    }

    /// Cuts `from` into one piece for each element of `to`, and folds each piece by add, mul, max or
    /// min, on the vector pipe.
    #[track_caller]
    pub fn reduce(&mut self, function: Function, to: Region, from: Region) {
        self.emit(Pipe::Vector, Op::Reduce { function, to, from });
    }

    /// Ascend's `Mmad`: `to = addend + a·bᵀ`, for `[m, k, n]`. `to` is m × n, `a` has m rows and `b`
    /// has n, in whole fractals; only their first k columns count. The addend is `to` itself to
    /// accumulate, or a bias that is [repeated](Region::repeated) m times.
    ///
    /// The hardware orders a product of ten fractals or more before the next. A smaller one needs a
    /// [`pipe_barrier`](Self::pipe_barrier).
    #[track_caller]
    pub fn matmul(
        &mut self,
        to: Region,
        a: Region,
        b: Region,
        addend: Option<Region>,
        [m, k, n]: [usize; 3],
    ) {
        self.emit(Pipe::Cube, Op::Matmul { to, a, b, addend, sizes: Sizes { m, k, n } });
        if is_interlocked(m, n) {
            self.emit(Pipe::Cube, Op::Drain);
        }
    }

    /// Ascend's `PipeBarrier`: later work of `pipe` starts after its earlier work has finished.
    #[track_caller]
    pub fn pipe_barrier(&mut self, pipe: Pipe) {
        let is_scalar = pipe == Pipe::Scalar;
        self.emit(
            pipe,
            if is_scalar { Op::Illegal("the scalar pipe has no barrier") } else { Op::Drain },
        );
    }

    /// `__sync`, or a barrier on `PIPE_ALL`: waits for all earlier work of this core.
    #[track_caller]
    pub fn sync(&mut self) {
        self.emit(Pipe::Scalar, Op::Join(PipeSet::of(Pipe::ALL)));
    }

    /// `__sync_io`, `__sync_move` or `__sync_compute`: waits for all earlier work of one pipe.
    #[track_caller]
    pub fn sync_pipe(&mut self, pipe: Pipe) {
        let lacks = Op::Illegal("this device syncs one pipe only through an event");
        let is_mlu = !self.context.barriers.is_empty();
        self.emit(Pipe::Scalar, if is_mlu { Op::Join(PipeSet::of(&[pipe])) } else { lacks });
    }

    /// Waits for all earlier work of this core, and then for the other parties to do the same.
    #[track_caller]
    pub fn barrier(&mut self, barrier: Barrier) {
        if self.context.barriers.is_empty() {
            return self.emit(Pipe::Scalar, Op::Illegal("this launch has no barriers; use flags"));
        }
        let Some(&(_, flag)) = self.context.barriers.iter().find(|(kind, _)| *kind == barrier)
        else {
            return;
        };
        self.sync();
        if let Some(flag) = flag {
            self.set(Pipe::Scalar, flag);
            self.wait(Pipe::Scalar, flag);
        }
    }

    /// Sets a flag once all earlier work of `pipe` has finished. Later work is not held back.
    #[track_caller]
    pub fn set(&mut self, pipe: Pipe, flag: Flag) {
        self.emit(pipe, Op::Set(flag));
    }

    /// Holds later work of `pipe` until the flag has been set, and uses up that set. Holding the
    /// scalar pipe holds everything.
    #[track_caller]
    pub fn wait(&mut self, pipe: Pipe, flag: Flag) {
        self.emit(pipe, Op::Wait(flag));
    }

    /// Stands for something that cannot be written here, such as a branch on computed data. The
    /// checker then cannot call the program safe.
    #[track_caller]
    pub fn unmodelled(&mut self, what: &'static str) {
        self.emit(Pipe::Scalar, Op::Unmodelled(what));
    }

    /// A loop whose trips are numbered from 0. `body` runs each time that the program is read, and
    /// must emit the same instructions each time.
    pub fn repeat(
        &mut self,
        trips: usize,
        body: impl Fn(&mut Self, usize) + Send + Sync + 'static,
    ) {
        let repeated = Loop { trips, body: Arc::new(body), step: self.step, tile: self.tile };
        self.items.push(Item::Loop(repeated));
    }

    /// A loop over `range` in pieces of `len`; the last may be shorter. See [`repeat`](Self::repeat).
    #[track_caller]
    pub fn tiles(
        &mut self,
        range: Range<usize>,
        len: usize,
        body: impl Fn(&mut Self, Range<usize>) + Send + Sync + 'static,
    ) {
        if len == 0 && !range.is_empty() {
            return self.emit(Pipe::Scalar, Op::Illegal("the loop advances by 0, and never ends"));
        }
        self.repeat(range.len().div_ceil(len.max(1)), move |stream, trip| {
            let start = range.start + trip * len;
            body(stream, start..range.end.min(start.saturating_add(len)));
        });
    }

    /// Emits any instruction, from the caller's line.
    #[doc(hidden)]
    #[track_caller]
    #[inline(always)]
    pub fn emit(&mut self, pipe: Pipe, op: Op) {
        self.emit_from(Site::Rust(Location::caller()), pipe, op);
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn emit_from(&mut self, site: Site, pipe: Pipe, op: Op) {
        let origin = Origin { site, step: self.step, tile: self.tile };
        self.items.push(Item::One(Instruction { pipe, op, origin }));
    }

    #[track_caller]
    fn route(&mut self, to: Region, from: Region, atomic: Option<Function>) {
        // With no route, the copy is illegal on whichever pipe it stands.
        let pipe = self.context.kind.route(from.memory(), to.memory()).unwrap_or(Pipe::Scalar);
        self.emit(pipe, Op::Copy { to, from, atomic });
    }

    #[track_caller]
    #[inline]
    fn compute<const N: usize>(
        &mut self,
        pipe: Pipe,
        function: Function,
        to: Value,
        of: [Value; N],
    ) {
        if function.arity() != N {
            let cause = match function.arity() {
                1 => "that function takes one operand",
                2 => "that function takes two operands",
                _ => "that function takes three operands",
            };
            return self.emit(pipe, Op::Illegal(cause));
        }
        // An instruction is large, and slow to build elsewhere and move. So a blank one is filled where it lies.
        self.items.push(const { Item::One(BLANK) });
        let Some(Item::One(instruction)) = self.items.last_mut() else { return };
        let Op::Compute { function: own_function, to: own_to, arguments } = &mut instruction.op
        else {
            return;
        };
        instruction.pipe = pipe;
        instruction.origin =
            Origin { site: Site::Rust(Location::caller()), step: self.step, tile: self.tile };
        *own_function = function;
        *own_to = to;
        arguments[..N].copy_from_slice(&of);
    }

    /// Adds an instruction as it is.
    #[doc(hidden)]
    pub fn push(&mut self, instruction: Instruction) {
        self.items.push(Item::One(instruction));
    }

    /// An empty stream of the same core.
    pub(super) fn sibling(&self) -> Self {
        Self::new(self.context.clone())
    }

    /// Replaces its contents by one trip of a loop.
    pub(super) fn expand(&mut self, repeated: &Loop, trip: usize) {
        self.items.clear();
        self.step = repeated.step;
        self.tile = repeated.tile.or(u32::try_from(trip).ok());
        (repeated.body)(self, trip);
    }

    /// Expands the first, middle and last trips of each loop, and takes any other to be like the median
    /// of those. An empty trip counts as one instruction.
    pub(super) fn estimated_len(&self) -> u64 {
        let of_trip = |repeated: &Loop, trip| {
            let mut expanded = self.sibling();
            expanded.expand(repeated, trip);
            expanded.estimated_len().max(1)
        };
        let len = |item: &Item| match item {
            Item::One(_) => 1,
            Item::Loop(repeated @ Loop { trips: ..=2, .. }) => {
                (0..repeated.trips).map(|trip| of_trip(repeated, trip)).fold(0, u64::saturating_add)
            }
            Item::Loop(repeated) => {
                let mut lens =
                    [0, repeated.trips / 2, repeated.trips - 1].map(|trip| of_trip(repeated, trip));
                lens.sort_unstable();
                lens.into_iter()
                    .fold(lens[1].saturating_mul(repeated.trips as u64 - 3), u64::saturating_add)
            }
        };
        self.items.iter().map(len).fold(0, u64::saturating_add)
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut list = f.debug_list();
        for item in &self.items {
            match item {
                Item::One(Instruction { pipe, op, .. }) => {
                    list.entry(&format_args!("{pipe}: {op:?}"))
                }
                Item::Loop(repeated) => list.entry(&format_args!("{} trips", repeated.trips)),
            };
        }
        list.finish()
    }
}
