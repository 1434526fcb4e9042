//! Writes an Ascend case with the builder.

use tileproof_device::kernels::ascend::Device;
use tileproof_device::program::target::{Memory, Pipe};
use tileproof_device::program::{Builder, Core, Function, Launch, Program, Region, Site};
use tileproof_tensor::DType;

use super::work::{Slot, Work};
use super::{AscendCase, SLOT_BYTES, SLOTS, Step};

/// Elements of `i32`.
const SLOT_LEN: usize = SLOT_BYTES / 4;
const TILE_LEN: usize = SLOT_LEN / 2;
/// An event that no step of a case has.
const OWN_EVENT: u8 = 7;

pub(super) fn program(case: &AscendCase) -> Program {
    let launch = match case.cube.is_empty() {
        true => Launch::vector(case.blocks),
        false => Launch::mixed(case.blocks, case.vector_cores),
    };
    let mut builder = Builder::new(&Device::default().target(), launch).expect("two blocks fit");
    let tensor = builder.in_out("z", DType::I32, &[case.blocks * SLOTS * SLOT_LEN]);
    for core in builder.cores() {
        let mut writer = Writer { builder: &mut builder, core, tensor, tiles: Vec::new() };
        let steps = if core.sub_block().is_some() {
            case.tiles.iter().for_each(|&address| writer.allocate(Memory::Ub, address, TILE_LEN));
            &case.vector
        } else {
            for nth in 0..2 {
                writer.allocate(Memory::L1, nth * SLOT_BYTES, TILE_LEN);
                writer.allocate(Memory::L0C, nth * SLOT_BYTES, SLOT_LEN);
            }
            writer.allocate(Memory::L0A, 0, TILE_LEN);
            writer.allocate(Memory::L0B, 0, TILE_LEN);
            &case.cube
        };
        steps.iter().for_each(|&step| writer.step(step));
    }
    // Cores that run one step run one line.
    builder.build().edited(|at, instruction| {
        let mut numbered = instruction.clone();
        numbered.origin.site = Site::Text { line: at.index + 1, frame: Default::default() };
        vec![numbered]
    })
}

struct Writer<'b> {
    builder: &'b mut Builder,
    core: Core,
    tensor: Region,
    tiles: Vec<Region>,
}

impl Writer<'_> {
    fn allocate(&mut self, memory: Memory, address: usize, len: usize) {
        let name = format!("{memory}_{}", self.tiles.len());
        self.tiles.push(self.builder.alloc_at(
            self.core,
            memory,
            address,
            &name,
            DType::I32,
            &[len],
        ));
    }

    fn tile(&self, memory: Memory, nth: usize) -> Region {
        let mut tiles = self.tiles.iter().filter(|tile| tile.memory() == memory);
        *tiles.nth(nth).expect("a case names only tiles that there are")
    }

    fn slot(&self, slot: Slot, len: usize) -> Region {
        let block = if slot.is_common { 0 } else { self.core.cluster() };
        let half = if slot.is_twin { 0 } else { self.core.sub_block().unwrap_or(0) };
        let start = (block * SLOTS + slot.index) * SLOT_LEN + half * TILE_LEN;
        self.tensor.slice(start..start + len)
    }

    fn step(&mut self, step: Step) {
        let core = self.core;
        match step {
            Step::Work(work) => self.work(work),
            Step::SetFlag(event) => {
                let flag = self.builder.event(core, event.from, event.to, event.id);
                self.builder.stream(core).set(event.from, flag);
            }
            Step::WaitFlag(event) => {
                let flag = self.builder.event(core, event.from, event.to, event.id);
                self.builder.stream(core).wait(event.to, flag);
            }
            Step::PipeBarrier(pipe) => self.builder.stream(core).pipe_barrier(pipe),
            Step::BarrierAll => self.builder.stream(core).sync(),
            Step::CrossCoreSet(pipe, flag) => {
                let flag = self.builder.cross_core(core, flag.mode, flag.id).set;
                self.builder.stream(core).set(pipe, flag);
            }
            Step::CrossCoreWait(flag) => {
                let flag = self.builder.cross_core(core, flag.mode, flag.id).wait;
                self.builder.stream(core).wait(Pipe::Scalar, flag);
            }
        }
    }

    fn work(&mut self, work: Work) {
        let core = self.core;
        let ub = |nth| self.tile(Memory::Ub, nth);
        match work {
            Work::Load { from, to } => self.copy(ub(to), self.slot(from, TILE_LEN)),
            Work::Store { from, to, is_atomic: false } => {
                self.copy(self.slot(to, TILE_LEN), ub(from))
            }
            Work::Store { from, to, is_atomic: true } => {
                let from = ub(from);
                let to = self.slot(to, TILE_LEN);
                self.builder.stream(core).copy_atomic(Function::Add, to, from);
            }
            Work::Add { left, right, to } => {
                let [left, right, to] = [left, right, to].map(ub);
                self.builder.stream(core).vector(Function::Add, to, [left.into(), right.into()]);
            }
            Work::Max { from, to } => {
                let [from, to] = [from, to].map(ub);
                self.builder.stream(core).reduce(Function::Max, to.slice(0..1), from);
            }
            Work::ScalarCopy { from, to } => {
                let [from, to] = [from, to].map(|nth| ub(nth).slice(0..1));
                self.builder.stream(core).scalar(Function::Convert, to, [from.into()]);
            }
            Work::LoadL1 { from, to } => {
                self.copy(self.tile(Memory::L1, to), self.slot(from, TILE_LEN))
            }
            Work::Product { from, to, .. } => self.product(from, to),
            Work::Fixpipe { from, to, .. } => {
                self.copy(self.slot(to, SLOT_LEN), self.tile(Memory::L0C, from))
            }
        }
    }

    fn copy(&mut self, to: Region, from: Region) {
        self.builder.stream(self.core).copy_async(to, from);
    }

    fn order(&mut self, from: Pipe, to: Pipe) {
        let event = super::Event { from, to, id: OWN_EVENT };
        self.step(Step::SetFlag(event));
        self.step(Step::WaitFlag(event));
    }

    fn product(&mut self, from: usize, to: usize) {
        let factors = [Memory::L0A, Memory::L0B].map(|memory| self.tile(memory, 0));
        self.order(Pipe::Cube, Pipe::Mte1);
        for factor in factors {
            self.copy(factor, self.tile(Memory::L1, from));
        }
        self.order(Pipe::Mte1, Pipe::Cube);
        let [a, b] = factors.map(|factor| factor.reinterpret(DType::I8));
        let sums = self.tile(Memory::L0C, to);
        self.builder.stream(self.core).matmul(sums, a, b, None, [16, 32, 16]);
    }
}
