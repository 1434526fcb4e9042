//! A device's rules on how an instruction touches its bytes: routes, shapes, alignment and overlap.

use tileproof_device::program::target::{Family, Memory, Pipe};
use tileproof_device::program::{Axis, Buffer, Op, Region, Role, Sizes};

use super::{Objection, Rules, broken};
use crate::Obstacle;
use crate::fault::Faults;
use crate::footprint::Footprint;

impl Rules<'_> {
    /// The instruction must have a meaning.
    #[inline]
    pub(super) fn operands(&self, faults: &mut Faults) -> Result<(), Objection> {
        let spec = self.layout.target.spec();
        if let Op::Compute { function, .. } = self.op
            && !spec.has(*function)
        {
            return Err(Objection::NoFunction(*function));
        }
        let Some(first) = self.regions.first() else {
            return if let Op::Call(call) = self.op {
                self.call_operands(call, faults)
            } else {
                Ok(())
            };
        };
        let kind = self.layout.kind(self.core);
        if let Op::Copy { to, from, .. } = self.op {
            let is_ours = |(a, b, pipe)| (a, b, pipe) == (from.memory(), to.memory(), self.pipe);
            if !kind.routes.iter().any(|route| is_ours((route.from, route.to, route.pipe))) {
                return Err(Objection::NoRoute { from: from.memory(), to: to.memory() });
            }
            for (side, other) in [(from, to), (to, from)] {
                self.copy_side(side)?;
                self.segment_starts(side, other)?;
            }
        } else if let Op::Matmul { to, a, b, addend, sizes } = self.op {
            product([a, b, to], addend.as_ref(), *sizes)?;
        } else if self.pipe == Pipe::Scalar && first.len() > 1 {
            return broken("a scalar instruction takes single elements");
        } else {
            self.regions.iter().try_for_each(|region| self.operand(region))?;
            if spec.family == Family::Ascend {
                self.ascend_operands(faults)?;
            }
        }
        self.regions.iter().try_for_each(|region| self.alignment(region))?;
        self.op.destination().map_or(Ok(()), |to| self.destination(to, faults))
    }

    /// Merging axes leaves fewer of them, but longer ones. Either form may be issued.
    fn copy_side(&self, side: &Region) -> Result<(), Objection> {
        let merged = self.copy_axes(side, &side.axes());
        merged.or_else(|objection| self.copy_axes(side, &side.written_axes()).or(Err(objection)))
    }

    fn copy_axes(&self, side: &Region, axes: &[Axis]) -> Result<(), Objection> {
        let limits = self.layout.target.spec().copies;
        let size = side.dtype().size();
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
        Err(Objection::CopyLimit { what, count, limit })
    }

    /// A copy is cut into segments wherever either side is strided.
    fn segment_starts(&self, side: &Region, other: &Region) -> Result<(), Objection> {
        let memory = self.layout.target.spec().memory(side.memory());
        let Some(memory) = memory.filter(|memory| memory.aligns_segments) else { return Ok(()) };
        let axes = side.axes();
        let (own, strided) = segments(&axes);
        let (cut, _) = segments(&other.axes());
        let gaps = strided.iter().map(|axis| axis.stride).chain((cut < own).then_some(cut));
        self.aligned_rows(side, gaps, memory.alignment)
    }

    /// `gaps` are distances between the rows of a region, in elements.
    fn aligned_rows(
        &self,
        side: &Region,
        mut gaps: impl Iterator<Item = usize>,
        unit: usize,
    ) -> Result<(), Objection> {
        let size = side.dtype().size();
        let Some(gap) = gaps.find(|gap| !(gap * size).is_multiple_of(unit)) else { return Ok(()) };
        Err(Objection::Pitch { buffer: side.buffer(), bytes: gap * size, unit })
    }

    #[inline]
    fn operand(&self, region: &Region) -> Result<(), Objection> {
        let kind = self.layout.kind(self.core);
        let memories =
            if self.pipe == Pipe::Scalar { &kind.scalar_memories } else { &kind.vector_memories };
        if !memories.contains(&region.memory()) {
            return Err(Objection::NoAccess(region.memory()));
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
            return Err(Objection::Strided { buffer: region.buffer() });
        }
        Ok(())
    }

    /// A vector instruction works row by row, and a row may also be one element repeated.
    fn ascend_operands(&self, faults: &mut Faults) -> Result<(), Objection> {
        if self.pipe == Pipe::Scalar {
            self.scalar_operands(self.regions.iter().copied(), faults);
            return Ok(());
        }
        let row = |region: &Region| {
            region.axes().last().map_or(1, |axis| if axis.stride > 1 { 1 } else { axis.extent })
        };
        let is_elementwise = matches!(self.op, Op::Compute { .. });
        let cut = self.regions.iter().copied().map(row).min().filter(|_| is_elementwise);
        self.regions.iter().try_for_each(|region| {
            let unit =
                self.layout.target.spec().memory(region.memory()).map_or(1, |spec| spec.alignment);
            let axes = region.axes();
            if axes.last().is_some_and(|axis| axis.stride == 0) {
                return Ok(());
            }
            let (own, strided) = segments(&axes);
            self.aligned_rows(
                region,
                strided.iter().map(|axis| axis.stride).chain(cut.filter(|&cut| cut < own)),
                unit,
            )
        })
    }

    pub(super) fn scalar_operands<'r>(
        &self,
        regions: impl Iterator<Item = &'r Region>,
        faults: &mut Faults,
    ) {
        let is_shared = |b: &&Buffer| b.memory == Memory::Gm && b.role != Role::Input;
        if let Some(Buffer { name, .. }) = regions.map(|region| self.buffer(region)).find(is_shared)
        {
            faults.obstacle(Obstacle::ScalarCache(name.to_string()));
        }
    }

    #[inline]
    fn alignment(&self, region: &Region) -> Result<(), Objection> {
        let buffer = self.buffer(region);
        // The scalar pipe needs only the alignment of its element.
        let spec =
            self.layout.target.spec().memory(buffer.memory).filter(|_| self.pipe != Pipe::Scalar);
        let unit = spec.map_or(1, |spec| spec.alignment).max(region.dtype().size());
        let address = buffer.address + region.offset();
        if address.is_multiple_of(unit) {
            return Ok(());
        }
        Err(Objection::Start { buffer: region.buffer(), address, unit })
    }

    /// An instruction may work in place, but no element may be written twice, or before it is read.
    #[inline]
    fn destination(&self, to: &Region, faults: &mut Faults) -> Result<(), Objection> {
        let buffer = self.buffer(to);
        let written = Footprint::of(to, buffer.address);
        match written.has_size(to.len().saturating_mul(to.dtype().size())) {
            Some(true) => {}
            Some(false) => {
                return Err(Objection::WritesTwice { buffer: to.buffer() });
            }
            None => faults.obstacle(Obstacle::TangledDestination),
        }
        let may_work_in_place = match self.op {
            Op::Compute { function, .. } => function.definition().may_work_in_place,
            _ => true,
        };
        let sources = self.regions[..self.regions.len() - 1].iter().copied();
        for from in sources.filter(|from| *from != to || !may_work_in_place) {
            let source = self.buffer(from);
            if (source.memory, source.owner) != (buffer.memory, buffer.owner) {
                continue;
            }
            let read = Footprint::of(from, source.address);
            let Some(addresses) = written.common(&read) else { continue };
            let narrow = to.dtype().size();
            let wide = from.dtype().size();
            let is_in_place = may_work_in_place
                && read.start == written.start
                && (narrow == wide && to.axes() == from.axes()
                    || narrow <= wide && to.is_contiguous() && from.is_contiguous());
            if !is_in_place {
                return Err(Objection::OverwritesSource {
                    buffer: to.buffer(),
                    through: None,
                    addresses,
                });
            }
        }
        Ok(())
    }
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
    let Sizes { m, k, n } = sizes;
    let [a, _, to] = operands;
    let row_bytes = a.len() / m * a.dtype().size();
    if operands.map(Region::memory) != [Memory::L0A, Memory::L0B, Memory::L0C] {
        broken("a product goes from L0A and L0B to L0C")
    } else if addend.is_some_and(|addend| addend != to && addend.memory() != Memory::BiasTable) {
        broken("a product adds to its own result, or to a bias in BT")
    } else if m % 16 != 0 || n % 16 != 0 || row_bytes % 32 != 0 {
        broken("its operands are not whole fractals of 16 rows by 32 bytes")
    } else if m.max(n) > 4096 || k > 4095 {
        broken("a product's m, k and n are at most 4095")
    } else {
        Ok(())
    }
}
