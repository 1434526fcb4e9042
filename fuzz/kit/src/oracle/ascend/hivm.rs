//! Writes an Ascend case as HIVM.

use tileproof_device::program::CrossCoreMode;
use tileproof_device::program::target::Pipe;

use super::work::{Side, Slot, Work};
use super::{AscendCase, Event, SLOT_BYTES, SLOTS, Step};

const TYPES: &str = "!bytes = memref<?xi8, #hivm.address_space<gm>>
!half = memref<128xf32, #hivm.address_space<gm>>
!factor = memref<16x16xf16, #hivm.address_space<gm>>
!sums = memref<16x16xf32, #hivm.address_space<gm>>
!ub = memref<128xf32, #hivm.address_space<ub>>
!first = memref<1xf32, strided<[1]>, #hivm.address_space<ub>>
!l1 = memref<1x1x16x16xf16, #hivm.address_space<cbuf>>
!l0c = memref<1x1x16x16xf32, #hivm.address_space<cc>>
";

const OPENING: [&str; 7] = [
    "%zero = arith.constant 0 : index",
    "%side = arith.constant 16 : index",
    "%true = arith.constant true",
    "%block_id = hivm.hir.get_block_idx -> i64",
    "%block = arith.index_cast %block_id : i64 to index",
    "%sub_id = hivm.hir.get_sub_block_idx -> i64",
    "%sub = arith.index_cast %sub_id : i64 to index",
];

pub(super) fn module(case: &AscendCase) -> String {
    if case.cube.is_empty() {
        return format!("{TYPES}{}", function(case, "kernel", Side::Vector));
    }
    let cube = function(case, "kernel_mix_aic", Side::Cube);
    let vector = function(case, "kernel_mix_aiv", Side::Vector);
    format!("{TYPES}{cube}{vector}")
}

fn function(case: &AscendCase, name: &str, side: Side) -> String {
    let mut body = Body { side, lines: OPENING.map(str::to_owned).into() };
    let steps = match side {
        Side::Vector => {
            case.tiles
                .iter()
                .enumerate()
                .for_each(|(nth, &address)| body.place("ub", nth, address));
            &case.vector
        }
        Side::Cube => {
            for nth in 0..2 {
                body.place("l1", nth, nth * SLOT_BYTES);
                body.place("l0c", nth, nth * SLOT_BYTES);
            }
            &case.cube
        }
    };
    for &step in steps {
        let line = body.step(step);
        body.lines.push(line);
    }
    format!("func.func @{name}(%z: !bytes) {{\n  {}\n  return\n}}\n", body.lines.join("\n  "))
}

fn spelled(pipe: Pipe) -> &'static str {
    match pipe {
        Pipe::Scalar => "<PIPE_S>",
        Pipe::Vector => "<PIPE_V>",
        Pipe::Cube => "<PIPE_M>",
        Pipe::Mte1 => "<PIPE_MTE1>",
        Pipe::Mte2 => "<PIPE_MTE2>",
        Pipe::Mte3 => "<PIPE_MTE3>",
        Pipe::Fixpipe => "<PIPE_FIX>",
        other => unreachable!("Ascend has no pipe {other}"),
    }
}

fn event(Event { from, to, id }: Event) -> String {
    format!("[{}, {}, <EVENT_ID{id}>]", spelled(from), spelled(to))
}

fn unit_flag(is_on: bool) -> &'static str {
    if is_on { " unit_flag_mode([#hivm.unit_flag<ENABLED_WITH_UPDATE>])" } else { "" }
}

struct Body {
    side: Side,
    lines: Vec<String>,
}

impl Body {
    /// Appends an op with one result, and returns that.
    fn define(&mut self, op: String) -> String {
        let name = format!("%{}", self.lines.len());
        self.lines.push(format!("{name} = {op}"));
        name
    }

    fn place(&mut self, memory: &str, nth: usize, address: usize) {
        let address = self.define(format!("arith.constant {address} : i64"));
        self.lines.push(format!("%{memory}_{nth} = hivm.hir.pointer_cast({address}) : !{memory}"));
    }

    /// A view of the slot, with its type.
    fn slot(&mut self, slot: Slot, ty: &str) -> String {
        let per_block = if slot.is_common { 0 } else { SLOTS * SLOT_BYTES };
        let per_sub_block = if slot.is_twin { 0 } else { SLOT_BYTES / 2 };
        let sum = format!("s0 * {per_block} + s1 * {per_sub_block} + {}", slot.index * SLOT_BYTES);
        let shift =
            self.define(format!("affine.apply affine_map<()[s0, s1] -> ({sum})>()[%block, %sub]"));
        let view = self.define(format!("memref.view %z[{shift}][] : !bytes to {ty}"));
        format!("{view} : {ty}")
    }

    /// The step's last op.
    fn step(&mut self, step: Step) -> String {
        let core = if self.side == Side::Cube { "<CUBE>" } else { "<VECTOR>" };
        let op = match step {
            Step::Work(work) => return self.work(work),
            Step::SetFlag(set) => format!("set_flag{}", event(set)),
            Step::WaitFlag(awaited) => format!("wait_flag{}", event(awaited)),
            Step::PipeBarrier(pipe) => format!("pipe_barrier[{}]", spelled(pipe)),
            Step::BarrierAll => "pipe_barrier[<PIPE_ALL>]".to_owned(),
            Step::CrossCoreSet(pipe, flag) => {
                let mode = match flag.mode {
                    CrossCoreMode::AllOfKind => "INTER_BLOCK",
                    CrossCoreMode::VectorPair => "INTER_SUBBLOCK",
                    _ => "INTRA_BLOCK",
                };
                let pipes = format!("[{core}, {}, <PIPE_S>]", spelled(pipe));
                format!(
                    "sync_block_set{pipes} flag = {} sync_instr_mode = <{mode}_SYNCHRONIZATION>",
                    flag.id
                )
            }
            Step::CrossCoreWait(flag) => {
                format!("sync_block_wait[{core}, <PIPE_MTE3>, <PIPE_S>] flag = {}", flag.id)
            }
        };
        format!("hivm.hir.{op}")
    }

    fn work(&mut self, work: Work) -> String {
        let op = match work {
            Work::Load { from, to } => {
                format!("load ins({}) outs(%ub_{to} : !ub)", self.slot(from, "!half"))
            }
            Work::Store { from, to, is_atomic } => {
                let atomic = if is_atomic { " atomic = <add>" } else { "" };
                format!("store ins(%ub_{from} : !ub) outs({}){atomic}", self.slot(to, "!half"))
            }
            Work::Add { left, right, to } => {
                format!("vadd ins(%ub_{left}, %ub_{right} : !ub, !ub) outs(%ub_{to} : !ub)")
            }
            Work::Max { from, to } => {
                let first =
                    self.define(format!("memref.subview %ub_{to}[0] [1] [1] : !ub to !first"));
                format!(
                    "vreduce <max> ins(%ub_{from} : !ub) outs({first} : !first) reduce_dims = [0]"
                )
            }
            Work::ScalarCopy { from, to } => {
                let value = self.define(format!("memref.load %ub_{from}[%zero] : !ub"));
                return format!("memref.store {value}, %ub_{to}[%zero] : !ub");
            }
            Work::LoadL1 { from, to } => {
                format!(
                    "nd2nz {{dst_continuous}} ins({}) outs(%l1_{to} : !l1)",
                    self.slot(from, "!factor")
                )
            }
            Work::Product { from, to, has_unit_flag } => format!(
                "mmadL1 ins(%l1_{from}, %l1_{from}, %true, %side, %side, %side : !l1, !l1, i1, index, index, index) \
                 outs(%l0c_{to} : !l0c){}",
                unit_flag(has_unit_flag)
            ),
            Work::Fixpipe { from, to, has_unit_flag } => format!(
                "fixpipe {{dma_mode = #hivm.dma_mode<nz2nd>}} ins(%l0c_{from} : !l0c) outs({}){}",
                self.slot(to, "!sums"),
                unit_flag(has_unit_flag)
            ),
        };
        format!("hivm.hir.{op}")
    }
}
