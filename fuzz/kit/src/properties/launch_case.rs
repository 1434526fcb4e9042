//! Launches whose extents sit on the edges of tiles, runs, clusters and dispatch limits.

use arbitrary::{Arbitrary, Result, Unstructured};
use tileproof::kernel::Perturbation;
use tileproof::mlu::{Accumulation, Device, Settings, Tiling, Variant};
use tileproof::{DType, Scan};

use super::Kernels;
use super::budget::Budget;

/// A request for a launch of logcumsumexp with at most `ELEMENTS` elements.
#[derive(Clone, Debug)]
pub struct LaunchCase<const ELEMENTS: usize> {
    pub(super) shape: Vec<usize>,
    /// The shape of the output that the caller brings.
    pub(super) output: Vec<usize>,
    pub(super) dtype: DType,
    pub(super) scan: Scan,
    pub(super) settings: Settings,
    pub(super) perturbation: Perturbation,
    /// Drives the data and the schedule.
    pub(super) seed: u64,
}

/// Small tiles bring every boundary within reach of a launch that is quick to execute.
pub type SmallLaunch = LaunchCase<SMALL>;
/// Large enough for the boundaries of the default tiles, and only checked.
pub type LargeLaunch = LaunchCase<LARGE>;
/// Billions of elements, and only checked.
pub type HugeLaunch = LaunchCase<{ usize::MAX }>;

const SMALL: usize = 6000;
const LARGE: usize = 3_000_000;
/// Programs of more instructions are built, but not checked.
pub(super) const MOST_CHECKED: u64 = 1_000_000;

impl<'a, const ELEMENTS: usize> Arbitrary<'a> for LaunchCase<ELEMENTS> {
    fn arbitrary(source: &mut Unstructured<'a>) -> Result<Self> {
        let usual = match ELEMENTS {
            SMALL => 3000,
            LARGE => 8000,
            _ => MOST_CHECKED / 2,
        };
        Budget { usual, most: MOST_CHECKED }.draw(source, Self::of_any_length, |case| {
            let launch = Kernels::SOUND.logcumsumexp(case).ok()?;
            (!case.shape.contains(&0)).then(|| launch.program().estimated_instructions())
        })
    }
}

impl<const ELEMENTS: usize> LaunchCase<ELEMENTS> {
    fn of_any_length(source: &mut Unstructured) -> Result<Self> {
        let settings = settings(source, ELEMENTS.min(LARGE))?;
        // In f16 the paper's bound is mostly too wide to judge an output by.
        let halves = if ELEMENTS > SMALL { 2 } else { 1 };
        let dtype = if source.ratio(halves, 5)? { DType::F16 } else { DType::F32 };
        let extents = if ELEMENTS > LARGE {
            past_32_bits(source)?
        } else {
            on_edges(source, &settings, dtype, ELEMENTS)?
        };
        let (shape, dim) = match extents {
            _ if source.ratio(1, 100)? => {
                (vec![extents[0], 0, extents[2]], source.int_in_range(0..=2)?)
            }
            [1, len, 1] => (vec![len], 0),
            [batches, len, 1] => (vec![batches, len], -1),
            [batches, len, columns] => (vec![batches, 1, len, 1, columns], 2),
        };
        let is_balanced = settings.tiling() == Tiling::Balanced;
        let scan = Scan::along(dim)
            .reverse(is_balanced && source.arbitrary()?)
            .exclusive(is_balanced && source.arbitrary()?);
        Ok(Self {
            output: if ELEMENTS > SMALL { output_for(source, &shape)? } else { shape.clone() },
            shape,
            dtype,
            scan,
            settings,
            perturbation: *source.choose(Perturbation::ALL)?,
            seed: source.arbitrary()?,
        })
    }
}

/// Batches, length and columns, with at most `elements` in all, around one size at which a tiling
/// cuts the work or changes its path.
fn on_edges(
    source: &mut Unstructured,
    settings: &Settings,
    dtype: DType,
    elements: usize,
) -> Result<[usize; 3]> {
    let tile = settings.tile.unwrap_or(*source.choose(default_tiles(settings))?);
    let lanes = 128 / dtype.size();
    let clusters = settings.clusters.unwrap_or(8);
    let cores = 4 * clusters;
    let union_cores = 4 << clusters.ilog2();
    let mut extents = [1_usize; 3];
    for extent in &mut extents {
        *extent = *source.choose(&[1, 1, 2, 2, 3, 4])?;
    }
    let run = settings.run.unwrap_or(8);
    let [batches, len, _] = extents;
    let runs = run.pow(source.int_in_range(1..=4)?);
    match source.int_in_range(0..=10)? {
        // A line against a core's tile, a cluster's and a round's. Every further line costs as much
        // again, and takes the same path.
        0..=3 => {
            let units = [1, 4, union_cores, union_cores].map(|cores| cores * tile);
            extents = [batches.div_ceil(3), near(source, &units)?, 1];
        }
        // Rows against the longest of which a tile holds a block.
        4 => extents = [batches + 1, near(source, &[tile / lanes])?, 1],
        // A batch against a tile.
        5 => extents = [batches + 1, len, near(source, &[tile / len])?],
        // Columns against a vector, a vector for each core, and a tile for each.
        6 => extents[2] = near(source, &[lanes, lanes * cores, tile * cores])?,
        7 => extents[1] = near(source, &[runs])?,
        // Any size on every axis.
        _ => {
            for extent in &mut extents {
                *extent = near(source, &[1, 1, 3, 7, runs, lanes, cores, tile])?;
            }
        }
    }
    // The axes take what they ask for in turn, and any size that is left if that is too much.
    let mut room = elements;
    for axis in *source.choose(&[[1, 2, 0], [1, 0, 2], [2, 1, 0], [0, 1, 2]])? {
        if extents[axis] > room {
            extents[axis] = source.int_in_range(1..=room)?;
        }
        room /= extents[axis];
    }
    Ok(extents)
}

/// The tiles that a tiling takes by default, for one path or type or another.
fn default_tiles(settings: &Settings) -> &'static [usize] {
    match (settings.tiling(), settings.device) {
        (Tiling::Paper, Device::Mlu370X4) => &[36_864, 81_920, 163_840],
        (Tiling::Paper, _) => &[18_432, 40_960, 81_920],
        _ => &[8192, 16_384, 32_768],
    }
}

/// From one below to two above a multiple of one of the units.
fn near(source: &mut Unstructured, units: &[usize]) -> Result<usize> {
    let edge = source.choose(units)? * source.choose(&[1, 1, 1, 1, 1, 2, 2, 3, 4, 5, 17])?;
    Ok((edge + source.int_in_range(0..=3)?).saturating_sub(1).max(1))
}

/// Up to twice the elements at which a 32-bit count of elements, or of bytes, runs out.
fn past_32_bits(source: &mut Unstructured) -> Result<[usize; 3]> {
    // The larger sizes pass the smaller limits too, but fewer of them are short enough to check.
    let mut extents = [1; 3];
    let mut bits = *source.choose(&[29, 31, 31, 31, 31, 32])?;
    let [first, second, last] = *source.choose(&[[0, 1, 2], [0, 2, 1], [1, 2, 0]])?;
    for axis in [first, second] {
        let taken = if source.arbitrary()? { source.int_in_range(0..=bits)? } else { 0 };
        extents[axis] = ((1_usize << taken) + source.int_in_range(0..=2)?).saturating_sub(1).max(1);
        bits -= taken;
    }
    extents[last] = source.int_in_range(1 << bits..=2 << bits)?;
    Ok(extents)
}

/// Now and then, a shape with another extent or another rank.
fn output_for(source: &mut Unstructured, shape: &[usize]) -> Result<Vec<usize>> {
    let mut output = shape.to_vec();
    let axis = source.choose_index(shape.len())?;
    match source.int_in_range(0..=47)? {
        45 => output[axis] /= 2,
        46 => output[axis] += 1,
        47 => output.insert(axis, 1),
        _ => {}
    }
    Ok(output)
}

fn settings(source: &mut Unstructured, elements: usize) -> Result<Settings> {
    let mut settings = Settings::default();
    settings.device = *source.choose(Device::ALL)?;
    settings.scan = *source.choose(Accumulation::ALL)?;
    // Each size of union is about as frequent as the next.
    let clusters = *source.choose(&[1_usize, 1, 1, 2, 2, 3, 4, 5, 6, 7, 8, 8])?;
    settings.clusters = Some(clusters);
    // The paper's tiling has four strategies to the other's one.
    let (variant, tiling) = *source.choose(&[
        (Variant::Stable, None),
        (Variant::Stable, None),
        (Variant::Paper, None),
        (Variant::Paper, None),
        (Variant::Paper, None),
        (Variant::Paper, Some(Tiling::Balanced)),
    ])?;
    settings.variant = variant;
    settings.tiling = tiling;
    // A small tensor reaches no edge of a default tile, whose memory is slow to set up.
    let default_tiles = if elements > SMALL { 8 } else { 1 };
    if source.int_in_range(0..=15)? >= default_tiles {
        let largest_tile = *source.choose(&[elements / 500, elements / 100, elements / 10])?;
        settings.tile = Some(source.int_in_range(1 + elements / 10_000..=largest_tile)?);
    }
    if settings.tiling() == Tiling::Balanced {
        settings.run = source.arbitrary::<bool>()?.then_some(source.int_in_range(2..=16)?);
        let team = source.int_in_range(1..=4 << clusters.ilog2())?;
        settings.team = source.arbitrary::<bool>()?.then_some(team);
    }
    Ok(settings)
}
