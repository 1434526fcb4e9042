//! Follows uninitialised bytes to the outputs.
//!
//! Each byte of each buffer has a mark. Copies move marks. Arithmetic gives a whole element the
//! worst mark of its operands, but for a select, which passes only the chosen lane's. Computing on
//! poison is no fault: correct kernels do so with their padding.

use std::ops::Range;

use super::arithmetic::rounded;
use super::cells::{self, with_size};
use super::runner::{Interpreter, run};
use super::{ExecuteError, Schedule, check_size};
use crate::program::{
    Buffer, Function, Instruction, Layout, Op, Position, Program, Region, Sizes, Value,
};

/// The low bits of any other mark say where the poison came from.
const CLEAN: u8 = 0;
/// Without this bit, the byte is poisoned only if a select goes one way.
const CERTAIN: u8 = 0x80;
/// Never written. It is read as certain poison from its own buffer.
const PRISTINE: u8 = 0xff;
const FROM_REGISTER: u8 = 1;
const FROM_FIRST_NAME: u8 = 2;
const FROM_ANY_OTHER_NAME: u8 = 0x7e;
/// Marks that are tested together, which vectorises.
const BLOCK: usize = 32;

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
    #[doc(hidden)]
    pub kind: PoisonKind,
}

/// Why some contents have no meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PoisonKind {
    /// No source says what the device leaves there.
    Unstated,
    /// They were read from outside a buffer.
    Stray,
    /// A library routine wrote padding over them.
    Overwritten,
    /// Nothing wrote them, or what did has no defined result.
    Uninitialised,
}

/// The most marks that are read and written when there is no data.
const MAX_WORK: usize = 1 << 34;

/// Follows poison through one timing, with no data. It needs a byte for each writable byte.
pub fn trace_poison(program: &Program) -> Result<Vec<Poisoned>, ExecuteError> {
    check_size(program.layout(), false)?;
    let mut poison = Poison::new(program.layout());
    run(program, Schedule::InOrder, &mut poison)?;
    match poison.work {
        ..=MAX_WORK => Ok(poison.results()),
        _ => Err(ExecuteError::Setup("there is too much poison to follow".to_owned())),
    }
}

pub(super) struct Poison<'p> {
    layout: &'p Layout,
    /// For each buffer. Empty until its first use.
    marks: Vec<Vec<u8>>,
    /// For each buffer, a range that holds all its marks that are not clean. Most work misses it.
    dirty: Vec<Range<usize>>,
    /// How many marks have been read and written.
    work: usize,
    /// The names of the buffers whose pristine bytes have been read.
    sources: Vec<&'p str>,
    operands: [Vec<u8>; 3],
    bytes: [Vec<u8>; 2],
}

impl Interpreter for Poison<'_> {
    type Scalar = u8;
    const UNSET: u8 = CERTAIN | FROM_REGISTER;

    fn perform(&mut self, _: Position, instruction: &Instruction, registers: [u8; 3]) -> u8 {
        if self.work > MAX_WORK { CLEAN } else { self.spread(&instruction.op, registers, None) }
    }
}

impl<'p> Poison<'p> {
    pub fn new(layout: &'p Layout) -> Self {
        let marks = vec![Vec::new(); layout.buffers.len()];
        let (operands, bytes) = Default::default();
        let all_unless_supplied =
            |buffer: &Buffer| 0..if buffer.role.is_supplied() { 0 } else { buffer.bytes };
        let dirty = layout.buffers.iter().map(all_unless_supplied).collect();
        Self { layout, marks, dirty, work: 0, sources: Vec::new(), operands, bytes }
    }

    /// Returns the mark of a register that the instruction writes. `chooser` is the first argument of
    /// a select, if there is data.
    pub fn spread(&mut self, op: &Op, registers: [u8; 3], chooser: Option<&[f64]>) -> u8 {
        match op {
            Op::Copy { to, from, atomic: None } => {
                if self.load_bytes(from) {
                    let staged = std::mem::take(&mut self.bytes[1]);
                    self.write(to, &staged);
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
            Op::Compute {
                function: Function::Select,
                to: Value::Region(to),
                arguments: [Value::Constant(condition), arms @ ..],
            } => {
                let arm = usize::from(rounded(to.dtype(), *condition) == 0.0);
                let chosen = [arms[arm], 0.0.into(), 0.0.into()];
                self.compute(Function::Convert, Some(to), &chosen, [registers[1 + arm]; 3], None)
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
            Op::Matmul { to, a, b, addend, sizes } => {
                self.product(to, [a, b], addend.as_ref(), *sizes);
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
        if !self.may_be_dirty(region) {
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
        self.write(to, &bytes);
        self.bytes[1] = bytes;
    }

    fn write(&mut self, to: &Region, marks: &[u8]) {
        cells::write(self.marks_of(to.buffer()), to, marks);
        self.work += marks.len();
        let dirty = &mut self.dirty[to.buffer()];
        let known = if dirty.start < dirty.end { dirty.clone() } else { to.offset()..to.end() };
        *dirty = known.start.min(to.offset())..known.end.max(to.end());
    }

    /// If so, the region is about to be worked on.
    fn may_be_dirty(&mut self, region: &Region) -> bool {
        let dirty = &self.dirty[region.buffer()];
        let meets = dirty.start.max(region.offset()) < dirty.end.min(region.end());
        self.work += if meets { region.len() * region.dtype().size() } else { 0 };
        meets
    }

    fn clean(&mut self, to: &Region) {
        if !self.may_be_dirty(to) {
            return;
        }
        let dirty = self.dirty[to.buffer()].clone();
        if to.is_contiguous() {
            self.marks_of(to.buffer())[to.offset()..to.end()].fill(CLEAN);
        } else {
            self.operands[0].clear();
            self.operands[0].resize(to.len(), CLEAN);
            self.store(to);
        }
        let marks = &self.marks[to.buffer()][dirty.clone()];
        let is_clean = |block: &&[u8]| worst(block) == CLEAN;
        let before = marks.chunks(BLOCK).take_while(is_clean).map(<[u8]>::len).sum::<usize>();
        let after =
            marks[before..].rchunks(BLOCK).take_while(is_clean).map(<[u8]>::len).sum::<usize>();
        self.work += before + after;
        self.dirty[to.buffer()] = dirty.start + before..dirty.end - after;
    }

    /// Each result has the worst mark of its addend, and of its row of each factor.
    fn product(
        &mut self,
        to: &Region,
        factors: [&Region; 2],
        addend: Option<&Region>,
        sizes: Sizes,
    ) {
        let Sizes { m, k, n } = sizes;
        let [rows, columns] = [(factors[0], m), (factors[1], n)].map(|(factor, rows)| {
            let worst_of_each = |marks: &[u8]| {
                marks.chunks_exact(marks.len() / rows).map(|row| worst(&row[..k])).collect()
            };
            if self.load_elements(1, factor) {
                worst_of_each(&self.operands[1])
            } else {
                vec![CLEAN; rows]
            }
        });
        self.operands[0].clear();
        let has_addend = addend.is_some_and(|addend| self.load_elements(0, addend));
        if !has_addend && worst(&rows) == CLEAN && worst(&columns) == CLEAN {
            return self.clean(to);
        }
        self.operands[0].resize(m * n, CLEAN);
        for (results, &row) in self.operands[0].chunks_exact_mut(n).zip(&rows) {
            results
                .iter_mut()
                .zip(&columns)
                .for_each(|(mark, &column)| *mark = (*mark).max(row).max(column));
        }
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
        let is_certain = mark & CERTAIN != 0;
        let kind = PoisonKind::Uninitialised;
        Some(Poisoned { buffer, elements, written, first, is_certain, source, kind })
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
