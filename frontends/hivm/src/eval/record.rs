//! Writes down what each core dispatches, and makes a [`Program`] of it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tileproof_device::kernels::ascend::Device;
use tileproof_device::program::target::{Memory, Pipe, Target};
use tileproof_device::program::{
    self, Builder, Call, Flag, FlagDepth, FlagSpec, Halt, Instruction, Launch, Layout, Op, Origin,
    Owner, PipeSet, Program, Region, Role, Site,
};
use tileproof_tensor::DType;

use super::launch::Bound;
use super::memory::Buffer;
use super::view::View;

/// The most instructions that a launch is lowered to.
pub const MAX_INSTRUCTIONS: usize = 4_000_000;
/// Instructions are large, so only this many of a core's exist at a time.
const CHUNK: usize = 64;
/// The most regions that one view is cut into.
const MAX_PIECES: usize = 1024;
/// Further than any buffer reaches, and near enough for the checker's arithmetic.
const FAR: i128 = 1 << 56;

/// More to say about a deadlock that has a wait at `line`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Note {
    pub line: u32,
    /// The line that it is about.
    pub other_line: u32,
    pub text: &'static str,
}

#[derive(Clone)]
pub enum Act {
    Set(Flag),
    Wait(Flag),
    Drain,
    JoinAll,
    Call(Arc<Call>),
    Halt(Arc<Halt>),
}

pub struct Entry {
    pub pipe: Pipe,
    pub act: Act,
    pub line: u32,
    /// The trip of the outermost loop.
    pub trip: Option<u32>,
}

pub struct Recorder {
    builder: Builder,
    /// For each core of the layout.
    entries: Vec<Vec<Entry>>,
    pub count: usize,
    /// Flags inside a core, by its index and their name.
    flags: HashMap<(usize, Pipe, Pipe, u32), Flag>,
    /// Flags that may be set for a core which turns out not to wait. Such a set is left out.
    pub unawaited: HashSet<usize>,
    pub notes: Vec<Note>,
    pub obstacles: Vec<String>,
    /// For each block, the bytes of the buffers that the planner left with no address.
    pub unplaced: HashMap<usize, usize>,
}

/// The sizes that the module states, and otherwise those of the 910B1. Each block is a cluster.
fn target(launch: &Bound) -> Target {
    let mut spec = Device::Ascend910B1.target().spec().clone();
    spec.clusters = launch.blocks;
    for memory in &mut spec.memories {
        let (key, kibibytes) = match memory.memory {
            Memory::Ub => ("UB", 192),
            Memory::L1 => ("L1", 512),
            Memory::L0C => ("L0C", 128),
            _ => continue,
        };
        let bytes = |entry| {
            let bits = launch.kernel.module.target_entry(&format!("{key}_{entry}"))?;
            usize::try_from(bits / 8).ok().filter(|&bytes| bytes > 0)
        };
        memory.capacity = bytes("SIZE").unwrap_or(kibibytes << 10);
        memory.alignment = bytes("ALIGN_SIZE").unwrap_or(memory.alignment);
    }
    Target::from_spec(spec)
}

impl Recorder {
    pub fn new(launch: &Bound) -> Self {
        let shape = Launch::mixed(launch.blocks, launch.kernel.vectors);
        let mut builder = Builder::new(&target(launch), shape).unwrap_or_else(|error| {
            unreachable!("the target has a cluster for each block: {error}")
        });
        builder.layout_mut().has_calls = true;
        let entries = builder.cores().iter().map(|_| Vec::new()).collect();
        Self {
            builder,
            entries,
            count: 0,
            flags: HashMap::new(),
            unawaited: HashSet::new(),
            notes: Vec::new(),
            obstacles: Vec::new(),
            unplaced: HashMap::new(),
        }
    }

    pub fn layout(&mut self) -> &mut Layout {
        self.builder.layout_mut()
    }

    /// Returns its index among the core's instructions.
    pub fn push(&mut self, core: usize, entry: Entry) -> u32 {
        self.entries[core].push(entry);
        self.count += 1;
        self.entries[core].len() as u32 - 1
    }

    /// Buffers must be declared in the order of their ids. An op that stops its core may skip one.
    pub fn declare(&mut self, buffer: &Buffer, owner: Owner, line: Option<u32>) {
        let (Buffer { memory, address, .. }, bytes) = (buffer, buffer.bytes.unwrap_or(0));
        self.count += 1;
        let declared = program::Buffer {
            name: buffer.name.to_string(),
            memory: *memory,
            owner,
            role: Role::Scratch,
            address: *address,
            bytes,
            dtype: DType::I8,
            shape: vec![bytes],
            line,
        };
        let buffers = &mut self.layout().buffers;
        buffers
            .resize_with(buffer.id as usize, || program::Buffer { bytes: 0, ..declared.clone() });
        buffers.push(declared);
    }

    /// A flag inside a core. `id` tells it from the others between its pipes.
    pub fn flag(
        &mut self,
        (core, from, to, id): (usize, Pipe, Pipe, u32),
        depth: FlagDepth,
        name: impl FnOnce() -> String,
    ) -> Flag {
        *self.flags.entry((core, from, to, id)).or_insert_with(|| {
            let (setters, waiters, pipes) = (vec![core], vec![core], [vec![from], vec![to]]);
            self.builder.layout_mut().add_flag(FlagSpec {
                name: name(),
                setters,
                waiters,
                depth,
                pipes,
            })
        })
    }

    pub fn finish(mut self) -> Program {
        for entry in self.entries.iter_mut().flatten() {
            // It keeps its place, so that no instruction's position changes.
            if matches!(entry.act, Act::Set(flag) if self.unawaited.contains(&flag.index())) {
                entry.act = Act::Drain;
            }
        }
        for (core, entries) in self.builder.cores().into_iter().zip(self.entries) {
            self.builder.stream(core).tiles(0..entries.len(), CHUNK, move |stream, range| {
                entries[range].iter().for_each(|entry| stream.push(entry.instruction()));
            });
        }
        self.builder.build()
    }
}

impl Entry {
    fn instruction(&self) -> Instruction {
        let op = match self.act.clone() {
            Act::Set(flag) => Op::Set(flag),
            Act::Wait(flag) => Op::Wait(flag),
            Act::Drain => Op::Drain,
            Act::JoinAll => Op::Join(PipeSet::of(Pipe::ALL)),
            Act::Call(call) => Op::Call(call),
            Act::Halt(halt) => Op::Halt(halt),
        };
        let origin = Origin { site: Site::Line(self.line), step: "", tile: self.trip };
        Instruction { pipe: self.pipe, op, origin }
    }
}

/// The bytes of a view that is not empty and starts inside its buffer, in no particular order.
/// Packed bits are widened to their bytes. `None` if that takes too many regions.
pub fn regions(view: &View) -> Option<Vec<Region>> {
    let (reach, width) = (view.reach(), i128::from(view.elem.width()));
    let first = Region::first_byte(view.buffer.id, view.buffer.memory);
    let moving = view.axes.iter().filter(|&&(size, stride)| size > 1 && stride != 0);
    let mut axes: Vec<_> =
        moving.map(|&(n, stride)| (i128::from(n), i128::from(stride).abs() * width)).collect();
    axes.sort_unstable_by_key(|&(_, stride)| stride);
    if reach.end > FAR {
        return Some(vec![first.strided(reach.start.min(FAR) as usize / 8, &[(FAR as usize, 1)])]);
    }
    // From the innermost axis: each joins the run, or the axis inside it, or stands alone.
    let (mut run, mut levels) = (width, Vec::<(usize, usize)>::new());
    for (size, stride) in axes {
        let (count, bytes) = (size as usize, (stride / 8) as usize);
        match levels.last_mut() {
            None if stride <= run || stride % 8 != 0 => run += (size - 1) * stride,
            Some(_) if stride % 8 != 0 => return None,
            Some((inner, gap)) if *inner * *gap == bytes => *inner *= count,
            _ => levels.push((count, bytes)),
        }
    }
    levels.insert(0, (((reach.start % 8 + run + 7) / 8) as usize, 1));
    let mut starts = vec![(reach.start / 8) as usize];
    while let Some((count, gap)) =
        (levels.len() > program::MAX_RANK).then(|| levels.pop()).flatten()
    {
        if starts.len().saturating_mul(count) > MAX_PIECES {
            return None;
        }
        starts = starts.iter().flat_map(|start| (0..count).map(move |n| start + n * gap)).collect();
    }
    levels.reverse();
    Some(starts.into_iter().map(|start| first.strided(start, &levels)).collect())
}
