//! The contents of every memory, and what each instruction does to them.

use std::collections::BTreeMap;

use tileproof_tensor::{DType, Element, Real, Tensor, bf16, f16};
use zerocopy::{FromBytes, IntoBytes};

use super::arithmetic::{Arithmetic, Primitives, combine, rounded};
use super::{cells, product};
use crate::program::{Buffer, Function, Layout, Op, Region, Value};

/// What memory holds before it is written: NaN in every floating-point type.
const GARBAGE: u8 = 0xff;

pub(super) struct Values<'p> {
    layout: &'p Layout,
    /// Each memory up to the end of its highest buffer, in the host's byte order.
    memories: Vec<Vec<u8>>,
    /// The position in `memories` of each buffer's memory.
    homes: Vec<usize>,
    arithmetic: Arithmetic,
    operands: [Vec<f64>; 3],
    /// The first argument of the last select.
    chooser: Vec<f64>,
    bytes: [Vec<u8>; 2],
}

impl<'p> Values<'p> {
    pub fn new(layout: &'p Layout, inputs: &[&Tensor], primitives: Primitives, seed: u64) -> Self {
        let (mut known, mut memories, mut inputs) = (BTreeMap::new(), Vec::new(), inputs.iter());
        let mut place = |buffer: &Buffer| {
            let home = *known.entry((buffer.memory, buffer.owner)).or_insert(memories.len());
            memories.resize(memories.len().max(home + 1), Vec::new());
            let memory: &mut Vec<u8> = &mut memories[home];
            memory.resize(memory.len().max(buffer.end()), GARBAGE);
            if let Some(input) = buffer.role.is_supplied().then(|| inputs.next()).flatten() {
                memory[buffer.address..buffer.end()].copy_from_slice(input.as_bytes());
            }
            home
        };
        Self {
            layout,
            homes: layout.buffers.iter().map(&mut place).collect(),
            memories,
            arithmetic: Arithmetic::new(primitives, seed),
            operands: Default::default(),
            chooser: Vec::new(),
            bytes: Default::default(),
        }
    }

    pub fn chooser(&self) -> &[f64] {
        &self.chooser
    }

    /// Returns the value of a register that the instruction writes.
    pub fn perform(&mut self, op: &Op, registers: [f64; 3]) -> f64 {
        match op {
            Op::Copy { to, from, atomic: None } => {
                let (home, address) = self.locate(from);
                let [spare, staged] = &mut self.bytes;
                staged.clear();
                staged.extend_from_slice(cells::read(&self.memories[home][address..], from, spare));
                let (home, address) = self.locate(to);
                cells::write(&mut self.memories[home][address..], to, &self.bytes[1]);
            }
            Op::Copy { to, from, atomic: Some(function) } => {
                let arguments = [(*to).into(), (*from).into(), 0.0.into()];
                self.compute(*function, &(*to).into(), &arguments, registers);
            }
            Op::Compute { function, to, arguments } => {
                return self.compute(*function, to, arguments, registers);
            }
            Op::Reduce { function, to, from } => {
                self.load(0, from);
                let fold = |a, b| combine(*function, to.dtype(), a, b);
                let pieces = self.operands[0].chunks_exact(from.len() / to.len());
                self.operands[0] = pieces.map(|piece| cells::fold_in_pairs(piece, &fold)).collect();
                self.store(to);
            }
            Op::Matmul { to, a, b, addend, sizes } => {
                match addend {
                    Some(addend) => self.load(0, addend),
                    None => self.operands[0] = vec![0.0; to.len()],
                }
                if a.dtype() == DType::I8 {
                    let [a, b] = [a, b].map(|factor| self.widened(factor));
                    product::add_integers(&mut self.operands[0], &a, &b, *sizes);
                } else {
                    self.load(1, a);
                    self.load(2, b);
                    let [sums, a, b] = &mut self.operands;
                    product::add_floats(sums, a, b, *sizes);
                }
                self.store(to);
            }
            _ => {}
        }
        f64::NAN
    }

    fn compute(
        &mut self,
        function: Function,
        to: &Value,
        arguments: &[Value; 3],
        registers: [f64; 3],
    ) -> f64 {
        let (dtype, len) = match to {
            Value::Region(region) => (region.dtype(), region.len()),
            Value::Register(register) => (register.dtype(), 1),
            Value::Constant(_) => return f64::NAN,
        };
        for (slot, argument) in arguments.iter().enumerate().take(function.arity()) {
            let scalar = match argument {
                Value::Region(region) => {
                    self.load(slot, region);
                    continue;
                }
                Value::Register(_) => registers[slot],
                Value::Constant(constant) => *constant,
            };
            self.operands[slot].clear();
            self.operands[slot].resize(len, rounded(dtype, scalar));
        }
        let [a, b, c] = &mut self.operands;
        if function == Function::Select {
            self.chooser.clone_from(a);
        }
        self.arithmetic.apply(function, dtype, a, b, c);
        let first = rounded(dtype, a[0]);
        to.region().into_iter().for_each(|region| self.store(region));
        first
    }

    /// The memory of a region's buffer, and the buffer's address in it.
    fn locate(&self, region: &Region) -> (usize, usize) {
        (self.homes[region.buffer()], self.layout.buffers[region.buffer()].address)
    }

    fn widened(&mut self, region: &Region) -> Vec<i16> {
        let (home, address) = self.locate(region);
        let bytes = cells::read(&self.memories[home][address..], region, &mut self.bytes[0]);
        bytes.iter().map(|&byte| (byte as i8).into()).collect()
    }

    fn load(&mut self, slot: usize, region: &Region) {
        let (home, address) = self.locate(region);
        let bytes = cells::read(&self.memories[home][address..], region, &mut self.bytes[0]);
        let values = &mut self.operands[slot];
        match region.dtype() {
            DType::F16 => decode(bytes, values, |cell| f16::from_ne_bytes(cell).widen()),
            DType::BF16 => decode(bytes, values, |cell| bf16::from_ne_bytes(cell).widen()),
            DType::F32 => decode(bytes, values, |cell| f32::from_ne_bytes(cell).into()),
            DType::I8 => decode(bytes, values, |cell| i8::from_ne_bytes(cell).into()),
            _ => decode(bytes, values, |cell| i32::from_ne_bytes(cell).into()),
        }
    }

    /// Rounds the first operand into a region. Every NaN is stored as one pattern.
    fn store(&mut self, region: &Region) {
        let (home, address) = self.locate(region);
        let (values, bytes, dtype) = (&self.operands[0], &mut self.bytes[0], region.dtype());
        match dtype {
            DType::F16 => encode(values, bytes, |x| canonical::<f16>(x).to_ne_bytes()),
            DType::BF16 => encode(values, bytes, |x| canonical::<bf16>(x).to_ne_bytes()),
            DType::F32 => encode(values, bytes, |x| canonical::<f32>(x).to_ne_bytes()),
            DType::I8 => encode(values, bytes, |x| (rounded(dtype, x) as i8).to_ne_bytes()),
            _ => encode(values, bytes, |x| (rounded(dtype, x) as i32).to_ne_bytes()),
        }
        cells::write(&mut self.memories[home][address..], region, bytes);
    }

    pub fn outputs(&self) -> Vec<Tensor> {
        let results =
            self.layout.buffers.iter().zip(&self.homes).filter(|(b, _)| b.role.is_result());
        let read = |(buffer, &home): (&Buffer, &usize)| {
            let bytes = &self.memories[home][buffer.address..buffer.end()];
            let flat = match buffer.dtype {
                DType::F16 => tensor::<f16>(bytes),
                DType::BF16 => tensor::<bf16>(bytes),
                DType::F32 => tensor::<f32>(bytes),
                DType::F64 => tensor::<f64>(bytes),
                DType::I8 => tensor::<i8>(bytes),
                DType::I32 => tensor::<i32>(bytes),
                _ => tensor::<i64>(bytes),
            };
            // Only an empty shape whose other extents overflow is refused.
            flat.reshape(&buffer.shape).unwrap_or_else(|_| tensor::<f32>(&[]))
        };
        results.map(read).collect()
    }
}

fn decode<const N: usize>(bytes: &[u8], values: &mut Vec<f64>, read: impl Fn([u8; N]) -> f64) {
    values.clear();
    values.extend(bytes.as_chunks().0.iter().map(|&cell| read(cell)));
}

fn encode<const N: usize>(values: &[f64], bytes: &mut Vec<u8>, write: impl Fn(f64) -> [u8; N]) {
    bytes.resize(values.len() * N, 0);
    bytes.as_chunks_mut().0.iter_mut().zip(values).for_each(|(cell, &value)| *cell = write(value));
}

#[inline(always)]
fn canonical<T: Real>(value: f64) -> T {
    if value.is_nan() { T::nan() } else { T::nearest(value) }
}

fn tensor<T: Element + FromBytes>(bytes: &[u8]) -> Tensor {
    let mut values = vec![T::new_zeroed(); bytes.len() / size_of::<T>()];
    values.as_mut_bytes().copy_from_slice(bytes);
    Tensor::from(values)
}
