//! Launches whose extents sit on the edges of tiles, runs, clusters and dispatch limits.

use arbitrary::{Arbitrary, Result, Unstructured};

use crate::kernel::Perturbation;
use crate::mlu::{Accumulation, Device, Settings, Tiling, Variant};
use crate::{DType, Scan};

/// A request for a launch of logcumsumexp with at most `ELEMENTS` elements.
#[derive(Clone, Debug)]
pub struct LaunchCase<const ELEMENTS: usize> {
    pub(super) shape: Vec<usize>,
    pub(super) dtype: DType,
    pub(super) scan: Scan,
    pub(super) settings: Settings,
    pub(super) perturbation: Perturbation,
    /// Drives the data and the schedule.
    pub(super) seed: u64,
}

/// Small tiles bring every boundary within reach of a launch that is quick to execute.
pub type SmallLaunch = LaunchCase<6000>;
/// Large enough for the boundaries of the default tiles, and only checked.
pub type LargeLaunch = LaunchCase<3_000_000>;

/// The sizes at which the published kernel changes its path on the two cards.
const DISPATCH: [usize; 8] = [32, 64, 128, 1280, 36_864, 40_960, 81_920, 163_840];

impl<'a, const ELEMENTS: usize> Arbitrary<'a> for LaunchCase<ELEMENTS> {
    fn arbitrary(source: &mut Unstructured<'a>) -> Result<Self> {
        let settings = settings(source, ELEMENTS)?;
        let cores = 4 * settings.clusters.unwrap_or(8);
        let mut extents = [1; 3];
        // The scanned extent usually chooses first, and so may be the long one.
        for axis in *source.choose(&[[1, 0, 2], [1, 2, 0], [1, 2, 0], [2, 1, 0], [0, 1, 2]])? {
            let room = ELEMENTS / extents.iter().product::<usize>();
            let unit = match source.int_in_range(0..=5)? {
                0 => continue,
                1 => source.int_in_range(1..=9)?,
                2 => settings.run.unwrap_or(8).pow(source.int_in_range(1..=4)?),
                3 => *source.choose(&DISPATCH)?,
                _ => settings
                    .tile
                    .unwrap_or(*source.choose(&[8192, 16_384, 18_432, 32_768, 36_864])?),
            };
            let times =
                *source.choose(&[1, 1, 2, 3, 4, 5, 8, 16, 17, cores, 2 * cores, 5 * cores])?;
            let edge = [unit.saturating_mul(times), unit].into_iter().find(|&edge| edge <= room);
            extents[axis] = match edge {
                Some(edge) => (edge + source.int_in_range(0..=3)?).saturating_sub(1).clamp(1, room),
                None => source.int_in_range(1..=room)?,
            };
        }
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
            shape,
            dtype: *source.choose(&[DType::F32, DType::F32, DType::F16])?,
            scan,
            settings,
            perturbation: *source.choose(Perturbation::ALL)?,
            seed: source.arbitrary()?,
        })
    }
}

fn settings(source: &mut Unstructured, elements: usize) -> Result<Settings> {
    let mut settings = Settings::default();
    settings.device = *source.choose(Device::ALL)?;
    settings.scan = *source.choose(Accumulation::ALL)?;
    let clusters = source.int_in_range(1..=8_usize)?;
    settings.clusters = Some(clusters);
    (settings.variant, settings.tiling) = *source.choose(&[
        (Variant::Stable, None),
        (Variant::Stable, None),
        (Variant::Paper, None),
        (Variant::Paper, Some(Tiling::Balanced)),
    ])?;
    let largest_tile = *source.choose(&[0, 0, elements / 500, elements / 100, elements / 10])?;
    if largest_tile > 0 {
        settings.tile = Some(source.int_in_range(1 + elements / 10_000..=largest_tile)?);
    }
    if settings.tiling() == Tiling::Balanced {
        settings.run = source.arbitrary::<bool>()?.then_some(source.int_in_range(2..=16)?);
        let team = source.int_in_range(1..=4 << clusters.ilog2())?;
        settings.team = source.arbitrary::<bool>()?.then_some(team);
    }
    Ok(settings)
}
