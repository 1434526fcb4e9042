//! What is wrong with a launch or an instruction under any order.

use tileproof_device::program::{
    Axis, Buffer, Flag, Instruction, Layout, Op, Owner, Position, Region, Role, Sizes, Value,
};
use tileproof_device::target::{Memory, Pipe};

use super::FindingKind::{self, Alignment, Bounds, InvalidLaunch, Overlap};
use super::describe::bytes_of;
use super::fault::{Fault, Faults};
use super::footprint::Footprint;

/// Accesses to a buffer that ends above this are left out. It already has a `bounds` finding.
const MAX_ADDRESS: usize = 1 << 60;

/// The kind of a fault, and its cause as a clause.
type Objection = (FindingKind, String);

pub fn check_layout(layout: &Layout, faults: &mut Faults) {
    for cause in &layout.refusals {
        faults.add(Fault::Launch { kind: InvalidLaunch, cause: cause.clone() });
    }
    for spec in &layout.target.spec().memories {
        let buffers = layout.buffers.iter().filter(|buffer| buffer.memory == spec.memory);
        let highest = buffers.rev().max_by_key(|buffer| buffer.end());
        if let Some(buffer) = highest.filter(|buffer| buffer.end() > spec.capacity) {
            let (memory, end, capacity) = (spec.memory, buffer.end(), spec.capacity);
            let cause = format!(
                "{memory}{} is {} bytes short: `{}` ends at byte {end}, and {capacity} are usable",
                owner_suffix(layout, buffer.owner),
                end - capacity,
                buffer.name
            );
            faults.add(Fault::Launch { kind: Bounds, cause });
        }
    }
}

fn owner_suffix(layout: &Layout, owner: Owner) -> String {
    match owner {
        Owner::Core(core) if core < layout.cores.len() => format!(" of {}", layout.core_name(core)),
        Owner::Cluster(cluster) => format!(" of cluster {cluster}"),
        _ => String::new(),
    }
}

/// Returns whether the instruction has a meaning, so that its order and accesses can be checked.
#[inline]
pub fn check_instruction(
    layout: &Layout,
    at: Position,
    instruction: &Instruction,
    faults: &mut Faults,
) -> bool {
    let rules = Rules { layout, core: at.core, pipe: instruction.pipe, op: &instruction.op };
    let meaning = rules.meaning();
    let has_meaning = meaning.is_ok();
    if let Err((kind, cause)) = meaning.and_then(|()| rules.manner(faults)) {
        faults.add_once(kind, &instruction.origin, 1, || Fault::Instruction { kind, at, cause });
    }
    has_meaning
}

struct Rules<'a> {
    layout: &'a Layout,
    core: usize,
    pipe: Pipe,
    op: &'a Op,
}

fn invalid<T>(cause: impl Into<String>) -> Result<T, Objection> {
    Err((InvalidLaunch, cause.into()))
}

/// The elements of each contiguous segment, and the axes around them.
fn segments(axes: &[Axis]) -> (usize, &[Axis]) {
    match axes.split_last() {
        Some((&Axis { extent, stride: 1 }, outer)) => (extent, outer),
        _ => (1, axes),
    }
}

/// The cube takes whole fractals from its own memories.
fn product(operands: [&Region; 3], addend: Option<&Region>, sizes: Sizes) -> Result<(), Objection> {
    let (Sizes { m, k, n }, [a, _, to]) = (sizes, operands);
    let row_bytes = a.len() / m * a.dtype().size();
    if operands.map(Region::memory) != [Memory::L0A, Memory::L0B, Memory::L0C] {
        invalid("a product goes from L0A and L0B to L0C")
    } else if addend.is_some_and(|addend| addend != to && addend.memory() != Memory::BiasTable) {
        invalid("a product adds to its own result, or to a bias in BT")
    } else if m % 16 != 0 || n % 16 != 0 || row_bytes % 32 != 0 {
        invalid("its operands are not whole fractals of 16 rows by 32 bytes")
    } else if m.max(n) > 4096 || k > 4095 {
        invalid("a product's m, k and n are at most 4095")
    } else {
        Ok(())
    }
}

impl Rules<'_> {
    /// Faults after which it is unknown which bytes the instruction touches.
    #[inline]
    fn meaning(&self) -> Result<(), Objection> {
        let kind = self.layout.kind(self.core);
        if self.pipe != Pipe::Scalar && kind.pipe(self.pipe).is_none() {
            return invalid(format!("a {} has no {} pipe", kind.name, self.pipe));
        }
        match self.op {
            Op::Illegal(cause) => invalid(*cause),
            Op::Set(flag) => self.party(*flag, true),
            Op::Wait(flag) => self.party(*flag, false),
            Op::Join(_) | Op::Compute { to: Value::Register(_), .. }
                if self.pipe != Pipe::Scalar =>
            {
                invalid("only the scalar pipe can do that")
            }
            op => {
                op.mismatch().map_or(Ok(()), invalid)?;
                op.regions().try_for_each(|region| self.region(region))?;
                match op.destination().map(|to| self.buffer(to)) {
                    Some(Buffer { role: Role::Input, name, .. }) => {
                        Err((Bounds, format!("it writes to `{name}`, which is a read-only input")))
                    }
                    _ => Ok(()),
                }
            }
        }
    }

    fn party(&self, flag: Flag, sets: bool) -> Result<(), Objection> {
        let Some(spec) = self.layout.flags.get(flag.index()) else {
            return invalid("its flag belongs to another program");
        };
        let (parties, verb) =
            if sets { (&spec.setters, "set") } else { (&spec.waiters, "wait for") };
        let pipes = &spec.pipes[usize::from(!sets)];
        match parties.binary_search(&self.core) {
            Ok(_) if pipes.is_empty() || pipes.contains(&self.pipe) => Ok(()),
            Ok(_) => invalid(format!("the {} pipe may not {verb} {}", self.pipe, spec.name)),
            Err(_) => invalid(format!("this core may not {verb} {}", spec.name)),
        }
    }

    fn buffer(&self, region: &Region) -> &Buffer {
        &self.layout.buffers[region.buffer()]
    }

    #[inline]
    fn region(&self, region: &Region) -> Result<(), Objection> {
        let known = self.layout.buffers.get(region.buffer());
        let Some(buffer) = known.filter(|buffer| buffer.memory == region.memory()) else {
            return invalid("its region belongs to another program");
        };
        let Buffer { name, memory, owner, bytes, .. } = buffer;
        let is_reachable = match *owner {
            Owner::Core(core) => core == self.core,
            Owner::Cluster(cluster) => cluster == self.layout.cores[self.core].cluster(),
            Owner::Device => true,
        };
        if region.is_empty() {
            invalid(format!("its region of `{name}` is empty"))
        } else if !is_reachable {
            let owner = owner_suffix(self.layout, *owner);
            invalid(format!("`{name}` is in the {memory}{owner}, which this core cannot reach"))
        } else if region.end() > *bytes {
            let (start, end) = (region.offset(), region.end());
            Err((Bounds, format!("it reaches bytes {start}..{end} of `{name}`, which has {bytes}")))
        } else if buffer.end() > MAX_ADDRESS {
            Err((Bounds, format!("`{name}` lies far outside {memory}")))
        } else {
            Ok(())
        }
    }

    /// Faults in how it touches them.
    #[inline]
    fn manner(&self, faults: &mut Faults) -> Result<(), Objection> {
        let spec = self.layout.target.spec();
        if let Op::Compute { function, .. } = self.op
            && spec.lacks.contains(function)
        {
            return invalid(format!("{} has no {function} instruction", spec.name));
        }
        let Some(first) = self.op.regions().next() else { return Ok(()) };
        let kind = self.layout.kind(self.core);
        if let Op::Copy { to, from, .. } = self.op {
            let is_ours = |(a, b, pipe)| (a, b, pipe) == (from.memory(), to.memory(), self.pipe);
            if !kind.routes.iter().any(|route| is_ours((route.from, route.to, route.pipe))) {
                let (from, to) = (from.memory(), to.memory());
                return invalid(format!("a {} cannot copy from {from} to {to}", kind.name));
            }
            for (side, other) in [(from, to), (to, from)] {
                self.copy_side(side)?;
                self.segment_starts(side, other)?;
            }
        } else if let Op::Matmul { to, a, b, addend, sizes } = self.op {
            product([a, b, to], addend.as_ref(), *sizes)?;
        } else if self.pipe == Pipe::Scalar && first.len() > 1 {
            return invalid("a scalar instruction takes single elements");
        } else {
            self.op.regions().try_for_each(|region| self.operand(region))?;
        }
        self.op.regions().try_for_each(|region| self.alignment(region))?;
        self.op.destination().map_or(Ok(()), |to| self.destination(to, faults))
    }

    /// Merging axes leaves fewer of them, but longer ones. Either form may be issued.
    fn copy_side(&self, side: &Region) -> Result<(), Objection> {
        let merged = self.copy_axes(side, &side.axes());
        merged.or_else(|objection| self.copy_axes(side, &side.written_axes()).or(Err(objection)))
    }

    fn copy_axes(&self, side: &Region, axes: &[Axis]) -> Result<(), Objection> {
        let (limits, size) = (self.layout.target.spec().copies, side.dtype().size());
        let (segment, strided) = segments(axes);
        let segments = strided.iter().map(|axis| axis.extent).max().unwrap_or(1);
        let bytes = strided.iter().map(|axis| axis.stride).fold(segment, usize::max) * size;
        let (what, count, limit) = if strided.len() > limits.strided_axes {
            ("strided axes", strided.len(), limits.strided_axes)
        } else if segments > limits.segments {
            ("segments on one axis", segments, limits.segments)
        } else if bytes > limits.bytes {
            ("bytes in a segment or a stride", bytes, limits.bytes)
        } else {
            return Ok(());
        };
        invalid(format!("it has {count} {what}, and a copy takes at most {limit}"))
    }

    /// A copy is cut into segments wherever either side is strided.
    fn segment_starts(&self, side: &Region, other: &Region) -> Result<(), Objection> {
        let memory = self.layout.target.spec().memory(side.memory());
        let Some(memory) = memory.filter(|memory| memory.aligns_segments) else { return Ok(()) };
        let (axes, size, unit) = (side.axes(), side.dtype().size(), memory.alignment);
        let ((own, strided), cut) = (segments(&axes), segments(&other.axes()).0);
        let mut gaps = strided.iter().map(|axis| axis.stride).chain((cut < own).then_some(cut));
        let Some(gap) = gaps.find(|gap| !(gap * size).is_multiple_of(unit)) else { return Ok(()) };
        let (name, bytes) = (&self.buffer(side).name, gap * size);
        Err((
            Alignment,
            format!(
                "its rows of `{name}` are {bytes} bytes apart, which is not a multiple of {unit}"
            ),
        ))
    }

    #[inline]
    fn operand(&self, region: &Region) -> Result<(), Objection> {
        let (kind, pipe, memory) = (self.layout.kind(self.core), self.pipe, region.memory());
        let memories =
            if pipe == Pipe::Scalar { &kind.scalar_memories } else { &kind.vector_memories };
        if !memories.contains(&memory) {
            return invalid(format!("the {pipe} pipe of a {} cannot reach {memory}", kind.name));
        }
        let is_repeated_row = || {
            matches!(
                *region.axes(),
                [Axis { stride: 0, .. }] | [Axis { stride: 0, .. }, Axis { stride: 1, .. }]
            )
        };
        if self.layout.target.spec().has_contiguous_vectors
            && !region.is_contiguous()
            && !is_repeated_row()
        {
            let name = &self.buffer(region).name;
            return invalid(format!(
                "its region of `{name}` is strided; copy it to a contiguous one"
            ));
        }
        Ok(())
    }

    #[inline]
    fn alignment(&self, region: &Region) -> Result<(), Objection> {
        let (buffer, size) = (self.buffer(region), region.dtype().size());
        let spec =
            self.layout.target.spec().memory(buffer.memory).filter(|_| self.pipe != Pipe::Scalar);
        let (address, unit) =
            (buffer.address + region.offset(), spec.map_or(1, |s| s.alignment).max(size));
        if address.is_multiple_of(unit) {
            return Ok(());
        }
        let Buffer { name, memory, .. } = buffer;
        Err((
            Alignment,
            format!(
                "it starts at {memory} byte {address} in `{name}`, which is not a multiple of {unit}"
            ),
        ))
    }

    /// An instruction may work in place, but no element may be written twice, or before it is read.
    #[inline]
    fn destination(&self, to: &Region, faults: &mut Faults) -> Result<(), Objection> {
        let buffer = self.buffer(to);
        let written = Footprint::of(to, buffer.address);
        match written.has_size(to.len().saturating_mul(to.dtype().size())) {
            Some(true) => {}
            Some(false) => {
                return invalid(format!("it writes some elements of `{}` twice", buffer.name));
            }
            None => {
                faults.obstacle("An instruction's destination is too tangled to test for repeats.")
            }
        }
        for from in self.op.sources().filter(|from| *from != to) {
            let source = self.buffer(from);
            if (source.memory, source.owner) != (buffer.memory, buffer.owner) {
                continue;
            }
            let read = Footprint::of(from, source.address);
            let Some(bytes) = written.common(&read) else { continue };
            let (narrow, wide) = (to.dtype().size(), from.dtype().size());
            let is_in_place = read.start == written.start
                && (narrow == wide && to.axes() == from.axes()
                    || narrow <= wide && to.is_contiguous() && from.is_contiguous());
            if !is_in_place {
                let bytes = bytes_of(buffer, &bytes);
                return Err((Overlap, format!("it overwrites {bytes} while it still reads them")));
            }
        }
        Ok(())
    }
}
