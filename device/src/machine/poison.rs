//! Follows uninitialised bytes to the outputs.
//!
//! Each byte of each buffer has a mark. Copies move marks. Arithmetic gives a whole element the
//! worst mark of its operands, but for a select, which passes only the chosen lane's. Computing on
//! poison is no fault: correct kernels do so with their padding.

use super::cells::{self, with_size};
use super::runner::{Interpreter, run};
use super::{ExecuteError, Schedule};
use crate::program::{Function, Instruction, Layout, Op, Position, Program, Region, Role, Value};

/// The low bits of any other mark say where the poison came from.
const CLEAN: u8 = 0;
/// Without this bit, the byte is poisoned only if a select goes one way.
const CERTAIN: u8 = 0x80;
/// Never written. It is read as certain poison from its own buffer.
const PRISTINE: u8 = 0xff;
const FROM_REGISTER: u8 = 1;
const FROM_FIRST_NAME: u8 = 2;
const FROM_ANY_OTHER_NAME: u8 = 0x7e;

/// The elements of one output that poison reached.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Poisoned {
    /// The position of the output in the layout.
    pub buffer: usize,
    /// How many are unwritten or poisoned.
    pub elements: usize,
    /// How many of those were written.
    pub written: usize,
    /// The row-major position of the first written one, preferring certain poison.
    pub first: usize,
    /// That one is poisoned whichever way selects go.
    pub is_certain: bool,
    /// Where its poison came from, as a noun phrase.
    pub source: String,
}

/// Follows poison through one timing, with no data. It needs a byte for each byte of the buffers.
pub fn trace_poison(program: &Program) -> Result<Vec<Poisoned>, ExecuteError> {
    let mut poison = Poison::new(program.layout());
    run(program, Schedule::InOrder, &mut poison)?;
    Ok(poison.results())
}

pub(super) struct Poison<'p> {
    layout: &'p Layout,
    /// For each buffer. Empty until its first use, and for ever if it is a read-only input.
    marks: Vec<Vec<u8>>,
    /// The names of the buffers whose pristine bytes have been read.
    sources: Vec<&'p str>,
    operands: [Vec<u8>; 3],
    bytes: [Vec<u8>; 2],
}

impl Interpreter for Poison<'_> {
    type Scalar = u8;
    const UNSET: u8 = CERTAIN | FROM_REGISTER;

    fn perform(&mut self, _: Position, instruction: &Instruction, registers: [u8; 3]) -> u8 {
        self.spread(&instruction.op, registers, None)
    }
}

impl<'p> Poison<'p> {
    pub fn new(layout: &'p Layout) -> Self {
        let marks = vec![Vec::new(); layout.buffers.len()];
        let (operands, bytes) = Default::default();
        Self { layout, marks, sources: Vec::new(), operands, bytes }
    }

    /// Returns the mark of a register that the instruction writes. `chooser` is the first argument of
    /// a select, if there is data.
    pub fn spread(&mut self, op: &Op, registers: [u8; 3], chooser: Option<&[f64]>) -> u8 {
        match op {
            Op::Copy { to, from, atomic: None } => {
                if self.load_bytes(from) {
                    let staged = std::mem::take(&mut self.bytes[1]);
                    cells::write(self.marks_of(to.buffer()), to, &staged);
                    self.bytes[1] = staged;
                } else {
                    self.clean(to);
                }
                CLEAN
            }
            Op::Copy { to, from, atomic: Some(function) } => {
                let arguments = [(*to).into(), (*from).into(), 0.0.into()];
                self.compute(*function, Some(to), &arguments, registers, None)
            }
            Op::Compute { function, to, arguments } => {
                self.compute(*function, to.region(), arguments, registers, chooser)
            }
            Op::Reduce { to, from, .. } if self.load_elements(0, from) => {
                let pieces = self.operands[0].chunks_exact(from.len() / to.len());
                self.operands[0] = pieces.map(worst).collect();
                self.store(to);
                CLEAN
            }
            _ => {
                op.destination().into_iter().for_each(|to| self.clean(to));
                CLEAN
            }
        }
    }

    fn compute(
        &mut self,
        function: Function,
        to: Option<&Region>,
        arguments: &[Value; 3],
        registers: [u8; 3],
        chooser: Option<&[f64]>,
    ) -> u8 {
        let (len, mut is_poisoned) = (to.map_or(1, Region::len), false);
        for (slot, argument) in arguments.iter().enumerate() {
            self.operands[slot].clear();
            is_poisoned |= match argument {
                Value::Region(region) => self.load_elements(slot, region),
                Value::Register(_) if registers[slot] != CLEAN => {
                    self.operands[slot].resize(len, registers[slot]);
                    true
                }
                _ => false,
            };
        }
        if !is_poisoned {
            to.into_iter().for_each(|to| self.clean(to));
            return CLEAN;
        }
        self.operands.iter_mut().for_each(|marks| marks.resize(len, CLEAN));
        let [a, b, c] = &mut self.operands;
        let lanes = a.iter_mut().zip(b.iter().copied().zip(c.iter().copied()));
        match (function, chooser) {
            (Function::Select, Some(chooser)) => {
                lanes
                    .zip(chooser)
                    .for_each(|((a, (b, c)), &x)| *a = (*a).max(if x != 0.0 { b } else { c }));
            }
            (Function::Select, None) => lanes.for_each(|(a, (b, c))| {
                *a = (*a).max(if b & c & CERTAIN != 0 { b } else { b.max(c) & !CERTAIN });
            }),
            _ => lanes.for_each(|(a, (b, c))| *a = (*a).max(b).max(c)),
        }
        let first = a[0];
        to.into_iter().for_each(|to| self.store(to));
        first
    }

    fn marks_of(&mut self, buffer: usize) -> &mut [u8] {
        let (marks, buffer) = (&mut self.marks[buffer], &self.layout.buffers[buffer]);
        marks.resize(buffer.bytes, if buffer.role.is_supplied() { CLEAN } else { PRISTINE });
        marks
    }

    /// Whether any byte of the region is poisoned. If so, their marks are in `bytes[1]`.
    fn load_bytes(&mut self, region: &Region) -> bool {
        let buffer = &self.layout.buffers[region.buffer()];
        if buffer.role == Role::Input {
            return false;
        }
        self.marks_of(region.buffer());
        let [spare, staged] = &mut self.bytes;
        let marks = cells::read(&self.marks[region.buffer()], region, spare);
        let own = match worst(marks) {
            CLEAN => return false,
            PRISTINE => CERTAIN | source_of(&mut self.sources, &buffer.name),
            _ => PRISTINE,
        };
        staged.clear();
        staged.extend(marks.iter().map(|&mark| if mark == PRISTINE { own } else { mark }));
        true
    }

    /// The same, with a mark for each element in `operands[slot]`.
    fn load_elements(&mut self, slot: usize, region: &Region) -> bool {
        let is_poisoned = self.load_bytes(region);
        if is_poisoned {
            let (bytes, marks) = (&self.bytes[1], &mut self.operands[slot]);
            marks.clear();
            with_size!(region.dtype(), N => marks.extend(bytes.as_chunks::<N>().0.iter().map(|cell| worst(cell))));
        }
        is_poisoned
    }

    fn store(&mut self, to: &Region) {
        let mut bytes = std::mem::take(&mut self.bytes[1]);
        bytes.resize(to.len() * to.dtype().size(), CLEAN);
        let marks = self.operands[0].iter();
        with_size!(to.dtype(), N => bytes.as_chunks_mut().0.iter_mut().zip(marks).for_each(|(cell, &mark)| *cell = [mark; N]));
        cells::write(self.marks_of(to.buffer()), to, &bytes);
        self.bytes[1] = bytes;
    }

    fn clean(&mut self, to: &Region) {
        if to.is_contiguous() {
            return self.marks_of(to.buffer())[to.offset()..to.end()].fill(CLEAN);
        }
        self.operands[0].clear();
        self.operands[0].resize(to.len(), CLEAN);
        self.store(to);
    }

    /// One entry for each output that is not clean.
    pub fn results(&mut self) -> Vec<Poisoned> {
        let buffers = self.layout.buffers.iter().enumerate();
        let outputs = buffers.filter(|(_, buffer)| buffer.role.is_result());
        outputs.filter_map(|(index, buffer)| self.result(index, buffer.dtype.size())).collect()
    }

    fn result(&mut self, buffer: usize, size: usize) -> Option<Poisoned> {
        let marks = self.marks_of(buffer);
        if worst(marks) == CLEAN {
            return None;
        }
        let elements = marks.chunks_exact(size).filter(|cell| worst(cell) != CLEAN).count();
        let of_written = |cell: &[u8]| cell.iter().copied().filter(|&mark| mark != PRISTINE).max();
        let written = || marks.chunks_exact(size).map(|cell| of_written(cell).unwrap_or(CLEAN));
        let first_above = |floor| written().enumerate().find(|&(_, mark)| mark > floor);
        let (first, mark) = first_above(CERTAIN).or_else(|| first_above(CLEAN)).unwrap_or_default();
        let written = written().filter(|&mark| mark != CLEAN).count();
        let source = match mark & !CERTAIN {
            FROM_REGISTER => "a register".to_owned(),
            CLEAN | FROM_ANY_OTHER_NAME => "a buffer".to_owned(),
            name => format!("`{}`", self.sources[usize::from(name - FROM_FIRST_NAME)]),
        };
        Some(Poisoned { buffer, elements, written, first, is_certain: mark & CERTAIN != 0, source })
    }
}

fn source_of<'p>(sources: &mut Vec<&'p str>, name: &'p str) -> u8 {
    let known = sources.iter().position(|&source| source == name).unwrap_or(sources.len());
    let source = (known + usize::from(FROM_FIRST_NAME)).min(FROM_ANY_OTHER_NAME.into()) as u8;
    if known == sources.len() && source != FROM_ANY_OTHER_NAME {
        sources.push(name);
    }
    source
}

#[inline]
fn worst(marks: &[u8]) -> u8 {
    marks.iter().fold(CLEAN, |worst, &mark| worst.max(mark))
}
