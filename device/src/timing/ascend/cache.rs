//! Which share of each buffer's traffic misses the L2 cache. All of this is assumed.
//!
//! The cache starts empty, and the order of accesses plays no part. The first read of an input
//! misses. Every other access hits if all that the launch caches fits, and otherwise as often as the
//! share that does. An uncached access always misses, and takes no room.

use std::collections::BTreeMap;

use crate::program::target::Memory;
use crate::program::{MAX_INSTRUCTIONS, Op, Program, Region};
use crate::timing::TimingError;

/// The most places that are remembered for each buffer and direction.
const MOST_PLACES: usize = 1 << 14;

#[derive(Default)]
pub(in crate::timing) struct Cache {
    /// For each buffer, the share of its cached reads that fetch their bytes for the first time.
    first_reads: Vec<f64>,
    /// The share of the cached bytes for which there is no room.
    overflow: f64,
}

impl Cache {
    /// Reads the whole program once.
    pub fn survey(program: &Program, capacity: usize) -> Result<Self, TimingError> {
        let layout = program.layout();
        let in_gm = layout
            .buffers
            .iter()
            .rposition(|buffer| buffer.memory == Memory::Gm)
            .map_or(0, |last| last + 1);
        let mut uses = vec![[Accesses::default(), Accesses::default()]; in_gm];
        let mut instructions = 0;
        for core in 0..layout.cores.len() {
            let mut cursor = program.cursor(core);
            while let Some(instruction) = cursor.peek() {
                if matches!(instruction.op, Op::Copy { .. } | Op::Call(_)) {
                    for (region, writes) in instruction.op.accesses() {
                        if region.memory() == Memory::Gm
                            && !region.is_uncached()
                            && let Some(accesses) = uses.get_mut(region.buffer())
                        {
                            accesses[usize::from(writes)].add(region);
                        }
                    }
                }
                cursor.advance();
                instructions += 1;
                if instructions > MAX_INSTRUCTIONS {
                    return Err(TimingError::too_long());
                }
            }
        }
        let mut footprint = 0.0;
        let mut first_reads = Vec::new();
        for (buffer, [reads, writes]) in layout.buffers.iter().zip(&uses) {
            let [read, written] =
                [reads, writes].map(|all| all.distinct().min(buffer.bytes as f64));
            footprint += read.max(written);
            let is_fetched = buffer.role.is_supplied() && read > 0.0;
            first_reads.push(if is_fetched { read / reads.bytes } else { 0.0 });
        }
        Ok(Self { first_reads, overflow: (1.0 - capacity as f64 / footprint.max(1.0)).max(0.0) })
    }

    pub fn read_misses(&self, region: &Region) -> f64 {
        let first = self.first_reads.get(region.buffer()).copied().unwrap_or(1.0);
        if region.is_uncached() { 1.0 } else { first + (1.0 - first) * self.overflow }
    }

    /// A write misses when it pushes other bytes out to HBM.
    pub fn write_misses(&self, region: &Region) -> f64 {
        if region.is_uncached() { 1.0 } else { self.overflow }
    }
}

/// The cached reads, or writes, of one buffer. Copies that start at one place are taken to overlap,
/// and others not to.
#[derive(Clone, Default)]
struct Accesses {
    bytes: f64,
    /// The largest copy from each place whose hash is at most `u64::MAX >> halvings`. So a long
    /// launch keeps a fair sample of its places, in bounded memory.
    largest: BTreeMap<u64, f64>,
    halvings: u32,
}

impl Accesses {
    fn add(&mut self, region: &Region) {
        let bytes = region.len() as f64 * region.dtype().size() as f64;
        self.bytes += bytes;
        // Fibonacci hashing, which is one to one and spreads evenly spaced places evenly.
        let hash = (region.offset() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        if hash <= u64::MAX >> self.halvings {
            let largest = self.largest.entry(hash).or_default();
            *largest = largest.max(bytes);
        }
        while self.largest.len() > MOST_PLACES {
            self.halvings += 1;
            self.largest.retain(|&hash, _| hash <= u64::MAX >> self.halvings);
        }
    }

    fn distinct(&self) -> f64 {
        (self.largest.values().sum::<f64>() * (1_u64 << self.halvings) as f64).min(self.bytes)
    }
}
