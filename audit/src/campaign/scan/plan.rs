//! Which shapes a campaign of logcumsumexp tries, and with what data.

use fastrand::Rng;
use tileproof_bounds::{Arithmetic, ScanBound, ScanOrder};
use tileproof_report::Grade;
use tileproof_tensor::{Format, InputError};

use super::data::Data;
use super::ramp::Ramp;
use super::{Recipe, line_len};
use crate::campaign::draw::{extent_near, pick};
use crate::campaign::{ScanSettings, Settings};
use crate::judge::is_too_wide;

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

/// Small inputs on which published kernels have failed.
const LISTED: [&[f64]; 15] = [
    &[1.0, 2.0, 3.0, 4.0],
    &[0.0, -20.0],
    &[1e-8],
    &[88.8],
    &[-104.0],
    &[0.0, 110.0],
    &[-1000.0, 0.0, 1000.0],
    &[800.0, 800.0],
    &[-INF, -INF, 1.0],
    &[2.0, -INF, -INF, 1.0],
    &[INF, INF, 1.0],
    &[-INF, INF, -INF],
    &[1.0, NAN, 2.0],
    &[NAN, NAN],
    &[INF, NAN, 1.0],
];

/// Besides the powers of two: the published MLU kernel's dispatch limits, its tile, and what one to
/// eight clusters take in a round.
const EDGES: [usize; 10] =
    [640, 1280, 36_864, 40_960, 49_152, 81_920, 147_456, 294_912, 589_824, 1_179_648];

/// The paper's ten shapes, then shapes at which its kernel changes path or breaks.
const SHAPES: [(&[usize], isize); 28] = [
    (&[2, 135, 45, 256], 2),
    (&[21, 41, 44], 0),
    (&[10, 60, 8, 43], 1),
    (&[648, 50], 1),
    (&[1160, 28], 1),
    (&[15_200, 15], 1),
    (&[16, 166], 1),
    (&[9_388_608], 0),
    (&[4_194_304], 0),
    (&[1_048_576], 0),
    (&[1, 2], 0),
    (&[1, 65], 0),
    (&[1, 129], 0),
    (&[3, 31], -2),
    (&[2, 641], 1),
    (&[2, 1281], -1),
    (&[33, 1280], 1),
    (&[4097, 64], 0),
    (&[2, 1, 81_921], 1),
    (&[2, 2, 40_961], 1),
    (&[2, 2, 40_960], 1),
    (&[3, 1281, 65], -2),
    (&[2, 147_457], 1),
    (&[65_537, 3], 0),
    (&[65_537, 3], 1),
    (&[100, 4000], 1),
    (&[2, 3, 2, 3, 2, 5], 3),
    (&[1, 2_539_551], 0),
];

/// Each gets every kind of data, so that a kernel meets all kinds even if it takes only one rank, only
/// the last dim, or only aligned lines.
pub(super) const CROSSED: [(&[usize], isize); 10] = [
    (&[131], 0),
    (&[5, 1300], 1),
    (&[300, 7], 0),
    (&[150_000], -1),
    (&[64], 0),
    (&[2048], 0),
    (&[4, 16], -1),
    (&[2, 2048], 1),
    (&[2, 32, 8], 1),
    (&[2, 3, 2048], -1),
];

pub(super) const EMPTY: [(&[usize], isize); 3] = [(&[0], 0), (&[3, 0], 1), (&[0, 5], 1)];

/// Above this many elements a shape gets fewer cases.
const LARGE: usize = 1 << 18;
/// Windows cover all of a line of this length.
const COVERED: usize = (1 << 20) + 1;
const MAX_WINDOWS: usize = 128;

pub(in crate::campaign) fn plan(
    settings: &Settings,
    kernel: ScanSettings,
    random: &mut Rng,
) -> Result<Vec<Recipe>, InputError> {
    let mut plan = Plan::new(settings, kernel)?;
    for values in LISTED.iter().filter(|xs| !kernel.finite || xs.iter().all(|x| x.is_finite())) {
        plan.add(&[values.len()], 0, Data::Listed(values));
    }
    for edge in (1..=18).map(|power| 1 << power).chain(EDGES) {
        let lens = if edge < LARGE { edge - 1 } else { edge + 1 }..=edge + 1;
        lens.for_each(|len| plan.add_shape(&[len], 0));
    }
    SHAPES.iter().for_each(|&(shape, dim)| plan.add_shape(shape, dim));
    // A serial sum in f32 stalls on it.
    plan.add(&[1 << 22], 0, Data::Constant(0.0));
    plan.add_windows(COVERED.min(settings.max_elements));
    for (shape, dim) in CROSSED {
        let kinds = plan.every_kind(line_len(shape, dim));
        kinds.into_iter().for_each(|data| plan.add(shape, dim, data));
    }
    for _ in 0..settings.random_cases {
        let room = pick(random, &[64, 2000, 2000, 40_000, 40_000, LARGE]);
        let (shape, dim) = random_shape(random, room.min(settings.max_elements));
        plan.add(&shape, dim, pick(random, &plan.every_kind(line_len(&shape, dim))));
    }
    EMPTY.iter().for_each(|&(shape, dim)| plan.add(shape, dim, Data::Normal));
    Ok(plan.recipes)
}

/// How many positions of a line the windows cover, if that is fewer than they should. It happens with
/// a bound so wide that a ramp soon runs out of values.
pub(in crate::campaign) fn reach(
    settings: &Settings,
    kernel: ScanSettings,
) -> Result<Option<usize>, InputError> {
    let wanted = COVERED.min(settings.max_elements);
    let (last, _) = Plan::new(settings, kernel)?.longest_ramp(wanted);
    let left_out = last.earlier_windows().nth(MAX_WINDOWS);
    Ok(left_out.filter(|_| settings.demand.has_bound()).map(|window| window.start))
}

pub(super) fn random_shape(random: &mut Rng, mut room: usize) -> (Vec<usize>, isize) {
    let rank = pick(random, &[1, 2, 2, 2, 3, 3, 4, 5]);
    let dim = random.usize(..rank);
    let mut shape = vec![1; rank];
    let mut others = (0..rank).collect::<Vec<_>>();
    others.remove(dim);
    random.shuffle(&mut others);
    for axis in [dim].into_iter().chain(others) {
        shape[axis] = extent_near(random, &[2, 8, 32, 64, 128, 288, 1024, 1280, 36_864], room);
        room /= shape[axis];
    }
    (shape, dim as isize - if random.u8(..3) == 0 { rank as isize } else { 0 })
}

struct Plan {
    kernel: ScanSettings,
    format: Format,
    arithmetic: Arithmetic,
    order: ScanOrder,
    recipes: Vec<Recipe>,
}

impl Plan {
    fn new(settings: &Settings, kernel: ScanSettings) -> Result<Self, InputError> {
        let demand = settings.demand;
        let format = kernel.dtype.format().unwrap_or(Format::F32);
        let is_serial = demand.require == Some(Grade::Serial) && demand.max_ulp.is_none();
        Ok(Self {
            kernel,
            format,
            arithmetic: demand.options().arithmetic(format)?,
            order: if is_serial { ScanOrder::Serial } else { ScanOrder::Tree },
            recipes: Vec::new(),
        })
    }

    /// Where the serial bound is too wide, only the tree bound can pass a case, so ramps are built
    /// for that.
    fn ramps(&self, len: usize) -> [Ramp; 2] {
        let demanded = ScanBound::new(&self.arithmetic, self.order, len);
        let tree = ScanBound::new(&self.arithmetic, ScanOrder::Tree, len);
        let bound = if is_too_wide(demanded.at(1.0), 1.0) { tree } else { demanded };
        [Ramp::gentle(len, bound, self.format), Ramp::steep(len, bound, self.format)]
    }

    /// The ramp that covers a line in the fewest windows, and its kind.
    fn longest_ramp(&self, len: usize) -> (Ramp, fn(Ramp) -> Data) {
        let [gentle, steep] = self.ramps(len);
        if steep.len > gentle.len { (steep, Data::Steep) } else { (gentle, Data::Gentle) }
    }

    fn add(&mut self, shape: &[usize], dim: isize, data: Data) {
        self.recipes.push(Recipe {
            kernel: self.kernel.into(),
            shape: shape.to_vec(),
            dim,
            data,
            gradients: None,
        });
    }

    /// With data in which every input matters, and data in which every carry does.
    fn add_shape(&mut self, shape: &[usize], dim: isize) {
        let len = line_len(shape, dim);
        let [gentle, steep] = self.ramps(len);
        let kinds = if shape.iter().product::<usize>() < LARGE {
            vec![Data::Normal, Data::Gentle(gentle), Data::Steep(steep)]
        } else if self.format.dtype().size() == 2 {
            // A ramp covers only the end of so long a line.
            vec![Data::Normal, Data::Steep(steep), Data::Spikes]
        } else {
            vec![Data::Normal, Data::Gentle(gentle)]
        };
        kinds.into_iter().for_each(|data| self.add(shape, dim, data));
    }

    /// Covers a line with windows. Each case ends with its window.
    fn add_windows(&mut self, len: usize) {
        let (last, data) = self.longest_ramp(len);
        for window in last.earlier_windows().take(MAX_WINDOWS).chain([last]) {
            self.add(&[window.start + window.len], 0, data(window));
        }
    }

    fn every_kind(&self, len: usize) -> Vec<Data> {
        let [gentle, steep] = self.ramps(len);
        let mut kinds = vec![Data::Steep(steep), Data::Spikes];
        kinds.extend([Data::Gentle(gentle), Data::Noisy(gentle), Data::Normal, Data::Falling]);
        kinds.extend([Data::Wide, Data::LogSoftmax, Data::Faint, Data::Masked, Data::Extreme]);
        kinds.extend([Data::Constant(1.0), Data::Constant(-1000.0)]);
        kinds.extend((!self.kernel.finite).then_some(Data::NotFinite));
        kinds
    }
}
