//! What one Ascend instruction costs: a start-up, and its padded size at the peak rate of its pipe.

use super::AscendRates;
use crate::program::target::{Memory, Pipe};
use crate::program::{Function, Region, Sizes, Value};
use crate::timing::cost::{Cost, Costs, Span, Work};
use crate::timing::error::Refusal;
use crate::timing::footprint::Footprint;
use crate::timing::rates::is_nonlinear;

/// The rows of a fractal.
const FRACTAL_ROWS: usize = 16;
/// The bytes in each.
const FRACTAL_ROW_BYTES: usize = 32;

impl Costs<'_> {
    /// The cube multiplies one pair of fractals a cycle, or half a pair of f32.
    pub(in crate::timing) fn product(&self, own: &AscendRates, a: &Region, sizes: Sizes) -> Cost {
        let size = a.dtype().size();
        let depth = if size == 4 { 4 } else { FRACTAL_ROW_BYTES / size };
        let extents = [(sizes.m, FRACTAL_ROWS), (sizes.n, FRACTAL_ROWS), (sizes.k, depth)];
        let steps = extents.map(|(extent, unit)| extent.div_ceil(unit).max(1) as f64);
        (Work::ON_CHIP, own.cube_start + steps.iter().product::<f64>(), self.rates.stall)
    }

    pub(in crate::timing) fn ascend_elementwise(
        &self,
        own: &AscendRates,
        function: Function,
        to: &Region,
        of: &[Value; 3],
    ) -> Result<Cost, Refusal> {
        let (writes, mut steps) = self.operand(to)?;
        let mut reads = [Span::default(); 3];
        for (read, source) in reads.iter_mut().zip(of) {
            let Some(source) = source.region() else { continue };
            let (span, own_steps) = self.operand(source)?;
            *read = span;
            // Spreading each element over a row runs at the rate of the destination.
            if source.axes().last().is_none_or(|axis| axis.stride != 0) {
                steps = steps.max(own_steps);
            }
        }
        if is_nonlinear(function) {
            // These take no more elements a cycle in 16 bits than in 32.
            steps *= self.rates.nonlinear_step * (4.0 / to.dtype().size() as f64);
        }
        Ok((Work::Vector { reads, writes }, own.vector_start + steps, self.rates.stall))
    }

    /// The start-up of a copy to or from GM stands for its round trip, so little latency is left.
    pub(in crate::timing) fn ascend_copy(
        &self,
        own: &AscendRates,
        pipe: Pipe,
        [to, from]: [&Region; 2],
        is_atomic: bool,
    ) -> Result<Cost, Refusal> {
        let (_, writing) = self.operand(to)?;
        let (_, reading) = self.operand(from)?;
        let rates = self.rates;
        let unit = self.rates.dram_unit_bytes;
        let start = match pipe {
            Pipe::Mte1 => own.mte1_start,
            Pipe::Mte2 => own.mte2_start,
            Pipe::Mte3 => own.mte3_start,
            Pipe::Fixpipe => own.fixpipe_start,
            _ => own.vector_start,
        };
        let (bandwidth, least) = match (from.memory(), to.memory()) {
            (Memory::Ub, Memory::Ub) => (f64::INFINITY, writing.max(reading)),
            (Memory::Gm, Memory::Ub) => (own.vector_load_bandwidth, writing),
            (Memory::Ub, _) => (own.vector_store_bandwidth, reading),
            (Memory::Gm, _) => (own.cube_load_bandwidth, 1.0),
            (_, Memory::L0A) => (own.l0a_bandwidth, 1.0),
            (_, Memory::L0B) => (own.l0b_bandwidth, 1.0),
            (_, Memory::BiasTable) => (own.bias_bandwidth, 1.0),
            _ => (own.cube_store_bandwidth, 1.0),
        };
        // Every tensor is taken to start on a unit, as the vendor's allocator has it.
        let (traffic, miss_share) = if from.memory() == Memory::Gm {
            (Footprint::of(from).bytes_read(from.offset(), unit), self.cache.read_misses(from))
        } else if to.memory() == Memory::Gm {
            let traffic = Footprint::of(to).bytes_stored(to.offset(), unit, is_atomic);
            (traffic, self.cache.write_misses(to))
        } else {
            let cycles = least.max(self.padded_bytes(to) / bandwidth);
            return Ok((Work::ON_CHIP, start + cycles, rates.latencies.core));
        };
        // Hits flow while misses are awaited.
        let missed = traffic * miss_share;
        let cycles = least.max(traffic / bandwidth).max(missed / rates.copy_bandwidth);
        Ok((Work::Copy { traffic, missed }, start + cycles, rates.latencies.core))
    }

    /// A copy on the chip fills whole aligned blocks, which in L0A and L0B are fractals.
    fn padded_bytes(&self, to: &Region) -> f64 {
        let memory = self.layout.target.spec().memory(to.memory());
        let block = memory.map_or(1, |spec| spec.alignment.max(1));
        to.len().saturating_mul(to.dtype().size()).div_ceil(block) as f64 * block as f64
    }
}
