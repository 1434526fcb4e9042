//! Ascend launches with tails in m, n and k, ragged and empty groups, and every setting.

use arbitrary::{Arbitrary, Result, Unstructured};
use tileproof::ascend::{Device, Problem, Ratio, Settings};
use tileproof::kernel::Perturbation;
use tileproof::{Activation, DType};

use super::Kernels;
use super::budget::Budget;

/// A request for a launch whose tiles have up to `SCALE` fractals on a side.
#[derive(Clone, Debug)]
pub struct AscendCase<const SCALE: usize> {
    pub(super) k: usize,
    pub(super) n: usize,
    pub(super) counts: Vec<usize>,
    pub(super) problem: Problem,
    pub(super) settings: Settings,
    /// Some setting is just outside its range.
    pub(super) oversteps: bool,
    pub(super) perturbation: Perturbation,
    /// Drives the data and the schedule.
    pub(super) seed: u64,
}

/// It always fits, and is quick to execute.
pub type SmallAscend = AscendCase<SMALL>;
/// It may not fit or be in range, and is only checked.
pub type LargeAscend = AscendCase<14>;

const SMALL: usize = 4;
const BUDGET: Budget = Budget { usual: 8000, most: 1_000_000 };

/// Up to `most` units, and often one element off.
fn near(source: &mut Unstructured, unit: usize, most: usize) -> Result<usize> {
    let edge = unit * source.int_in_range(0..=most)?;
    let off = *source.choose(&[1, 1, 0, 2, 9, 17, 18, unit / 2, unit])?;
    Ok((edge + off).saturating_sub(1))
}

/// Moves one setting just past an end of its range.
fn overstep(source: &mut Unstructured, settings: &mut Settings) -> Result<()> {
    let most_cores = settings.device.target().clusters();
    let (setting, most) = match source.int_in_range(0..=3)? {
        0 => (&mut settings.slots, 15),
        1 => (&mut settings.vector_buffers, 2),
        2 => (&mut settings.k_steps, 2048),
        _ => (settings.cores.insert(1), most_cores),
    };
    *setting = *source.choose(&[0, most + 1, most + 1])?;
    Ok(())
}

impl<'a, const SCALE: usize> Arbitrary<'a> for AscendCase<SCALE> {
    fn arbitrary(source: &mut Unstructured<'a>) -> Result<Self> {
        BUDGET.draw(source, Self::of_any_length, |case| {
            let launch = Kernels::SOUND.grouped_matmul(&case.problem, &case.settings).ok()?;
            case.has_work().then(|| launch.program().estimated_instructions())
        })
    }
}

impl<const SCALE: usize> AscendCase<SCALE> {
    pub(super) fn has_work(&self) -> bool {
        self.n > 0 && self.counts.iter().any(|&count| count > 0)
    }

    fn of_any_length(source: &mut Unstructured) -> Result<Self> {
        let mut settings = Settings::default();
        settings.device = *source.choose(Device::ALL)?;
        settings.cores = *source.choose(&[Some(1), Some(1), Some(2), Some(3), Some(7), None])?;
        settings.ratio = *source.choose(Ratio::ALL)?;
        settings.slots = *source.choose(&[1, 1, 2, 3, 4, 7, 15])?;
        settings.vector_buffers = source.int_in_range(1..=2)?;
        settings.tile_m = 16 * source.int_in_range(1..=SCALE)?;
        settings.tile_n = 32 * source.int_in_range(1..=SCALE * 3 / 4)?;
        settings.tile_k = 32 * source.int_in_range(1..=SCALE / 2)?;
        settings.k_steps = source.int_in_range(1..=4)?;
        settings.vector_rows = 8 * source.int_in_range(1..=5)?;
        settings.keep_x = source.arbitrary()?;
        settings.l2_hint = source.arbitrary()?;
        settings.reserve_ub = source.arbitrary()?;

        let k = near(source, settings.tile_k, 6)?;
        let n = near(source, settings.tile_n, SCALE / 2 + 1)?;
        let most_groups = if SCALE > SMALL && source.ratio(1, 4)? { 64 } else { SCALE + 1 };
        let groups = (0..source.int_in_range(1..=most_groups)?).map(|_| {
            match source.int_in_range(0..=3)? {
                0 => Ok(0),
                1 => source.int_in_range(1..=9),
                _ => near(source, settings.tile_m, SCALE / 2),
            }
        });
        let counts = groups.collect::<Result<Vec<_>>>()?;
        let activations: Vec<_> =
            Activation::ALL.iter().filter(|&&act| act != Activation::Gelu).collect();
        let mut problem = Problem::new(k, n, &counts, **source.choose(&activations)?);
        problem.has_bias = source.arbitrary()?;
        problem.has_pertoken_scale = source.arbitrary()?;
        problem.out_dtype = *source.choose(&[DType::F16, DType::BF16])?;
        let perturbation = *source.choose(Perturbation::ALL)?;
        let seed = source.arbitrary()?;
        let oversteps = SCALE > SMALL && source.ratio(1, 8)?;
        if oversteps {
            overstep(source, &mut settings)?;
        }
        Ok(Self { k, n, counts, problem, settings, oversteps, perturbation, seed })
    }
}
