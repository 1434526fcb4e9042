//! Counts the inexact operations behind each output of a scan, by running its program on counts in
//! place of numbers.
//!
//! The counts describe the sum that enters the logarithm. They are those of whatever the program
//! does; that it computes a logcumsumexp at all is for the audit to show. They are the r and e
//! of theorems `stable_error` and `paper_error`; this count itself is tested, and not proved.

use tileproof_device::machine::{self, ExecuteError, Interpreter, Schedule};
use tileproof_device::program::{
    Function, Instruction, Layout, Op, Position, Program, Region, Role, Value,
};

use crate::cells;

/// The most operations of each kind on the way of any one term. Each is a relative error.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Depth {
    /// Sums, products and narrowing casts.
    pub roundings: u32,
    /// Factors that came from exp2.
    pub exps: u16,
    /// The logarithm has been taken. What follows it is the same for every element.
    is_final: bool,
}

impl Depth {
    /// The depth of a sum that has entered the logarithm.
    pub fn new(roundings: u32, exps: u16) -> Self {
        Self { roundings, exps, is_final: true }
    }

    /// At least both.
    #[inline]
    #[must_use]
    pub fn join(self, other: Self) -> Self {
        Self {
            roundings: self.roundings.max(other.roundings),
            exps: self.exps.max(other.exps),
            is_final: self.is_final | other.is_final,
        }
    }

    #[inline]
    fn rounded(self) -> Self {
        Self { roundings: self.roundings.saturating_add((!self.is_final).into()), ..self }
    }

    #[inline]
    fn times(self, other: Self) -> Self {
        let roundings = self.roundings.saturating_add(other.roundings);
        let exps = self.exps.saturating_add(other.exps);
        Self { roundings, exps, ..self.join(other) }.rounded()
    }
}

/// The depth of each element of the program's first output.
pub fn measure_depths(program: &Program) -> Result<Vec<Depth>, ExecuteError> {
    let layout = program.layout();
    machine::check_size(layout, false)?;
    let cells = layout.buffers.iter().map(|buffer| match buffer.role {
        Role::Input => Vec::new(),
        _ => vec![Depth::default(); buffer.bytes / buffer.dtype.size()],
    });
    let mut counter =
        Counter { layout, cells: cells.collect(), operands: Default::default(), obstacle: None };
    machine::run(program, Schedule::InOrder, &mut counter)?;
    let output = layout.buffers.iter().position(|buffer| buffer.role == Role::Output);
    match counter.obstacle {
        Some(what) => Err(ExecuteError::Illegal(format!("no error bound is derived for {what}"))),
        None => Ok(output.map(|output| counter.cells.swap_remove(output)).unwrap_or_default()),
    }
}

struct Counter<'p> {
    layout: &'p Layout,
    /// For each buffer, one for each element. Inputs are exact, and have none.
    cells: Vec<Vec<Depth>>,
    operands: [Vec<Depth>; 2],
    obstacle: Option<&'static str>,
}

impl Interpreter for Counter<'_> {
    type Scalar = Depth;
    const UNSET: Depth = Depth { roundings: 0, exps: 0, is_final: false };

    fn perform(&mut self, _: Position, instruction: &Instruction, registers: [Depth; 3]) -> Depth {
        let op = &instruction.op;
        if op.regions().any(|region| region.dtype() != self.layout.buffers[region.buffer()].dtype) {
            self.obstacle = Some("a buffer that is read as another type");
            return Self::UNSET;
        }
        match op {
            Op::Copy { from, atomic: None, .. } => self.load(0, from),
            Op::Compute { function, to, arguments } if function.arity() <= 2 => {
                for (slot, argument) in arguments.iter().enumerate().take(function.arity()) {
                    if let Value::Region(region) = argument {
                        self.load(slot, region);
                    } else {
                        self.operands[slot].clear();
                        self.operands[slot]
                            .resize(to.region().map_or(1, Region::len), registers[slot]);
                    }
                }
                self.apply(*function, size(to) < size(&arguments[0]));
            }
            _ => {
                self.obstacle = Some(op.name());
                return Self::UNSET;
            }
        }
        if let Some(to) = op.destination() {
            let cells = &mut self.cells[to.buffer()][to.offset() / to.dtype().size()..];
            cells::scatter(cells, &to.axes(), &self.operands[0]);
        }
        self.operands[0][0]
    }
}

/// The bytes of an element; 0 for a constant.
fn size(value: &Value) -> usize {
    match value {
        Value::Region(region) => region.dtype().size(),
        Value::Register(register) => register.dtype().size(),
        _ => 0,
    }
}

impl Counter<'_> {
    fn load(&mut self, slot: usize, region: &Region) {
        let cells = &self.cells[region.buffer()];
        let dense = &mut self.operands[slot];
        dense.resize(region.len(), Depth::default());
        match cells.get(region.offset() / region.dtype().size()..).filter(|_| !cells.is_empty()) {
            Some(cells) => cells::gather(cells, &region.axes(), dense),
            None => dense.fill(Depth::default()),
        }
    }

    fn apply(&mut self, function: Function, narrows: bool) {
        let [a, b] = &mut self.operands;
        let pairs = a.iter_mut().zip(b.iter().copied());
        match function {
            Function::Convert if narrows => a.iter_mut().for_each(|a| *a = a.rounded()),
            Function::Convert => {}
            // The error of its argument depends on the data, and is a term of its own in the bound.
            Function::Exp2 => a.fill(Depth { exps: 1, ..Depth::default() }),
            Function::Log2 => a.iter_mut().for_each(|a| a.is_final = true),
            Function::Add => pairs.for_each(|(a, b)| *a = a.join(b).rounded()),
            Function::Mul => pairs.for_each(|(a, b)| *a = a.times(b)),
            // A difference is exact, or else it is on its way to an exp2.
            Function::Sub | Function::Max | Function::Min => {
                pairs.for_each(|(a, b)| *a = a.join(b))
            }
            _ => self.obstacle = Some(function.name()),
        }
    }
}
