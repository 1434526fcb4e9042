//! Derives Ascend's constants from published per-pipe times, fits three more to the case study's
//! totals, and prints the tables behind `docs/timing.md`.

#[path = "../tests/timing/case_study.rs"]
mod case_study;

use std::array::from_fn;

use case_study::{Case, PIPES, PROFILED, STAGES, pipe_times};
use tileproof_device::program::Program;
use tileproof_device::timing::{self, AscendRates, Rates, Timing};

struct Constant {
    name: &'static str,
    field: fn(&mut Rates) -> &mut f64,
    /// The plausible values.
    range: [f64; 2],
}

const fn constant(
    name: &'static str,
    field: fn(&mut Rates) -> &mut f64,
    range: [f64; 2],
) -> Constant {
    Constant { name, field, range }
}

fn own(rates: &mut Rates) -> &mut AscendRates {
    rates.ascend.as_mut().expect("these are Ascend's rates")
}

/// Each with the one of `PIPES` that settles it. A cube core's loads come after a vector core's,
/// whose start-up they share.
const DERIVED: [(Constant, usize); 7] = [
    (constant("cube_start", |rates| &mut own(rates).cube_start, [0.0, 512.0]), 0),
    (constant("mte1_start", |rates| &mut own(rates).mte1_start, [0.0, 512.0]), 1),
    (constant("vector_start", |rates| &mut own(rates).vector_start, [0.0, 512.0]), 4),
    (constant("mte2_start", |rates| &mut own(rates).mte2_start, [0.0, 512.0]), 5),
    (constant("mte3_start", |rates| &mut own(rates).mte3_start, [0.0, 512.0]), 6),
    (constant("fixpipe_start", |rates| &mut own(rates).fixpipe_start, [0.0, 512.0]), 3),
    (
        constant("cube_load_bandwidth", |rates| &mut own(rates).cube_load_bandwidth, [256.0, 64.0]),
        2,
    ),
];

const FITTED: [Constant; 3] = [
    constant("launch", |rates| &mut rates.launch, [2000.0, 30_000.0]),
    constant("copy_bandwidth", |rates| &mut rates.copy_bandwidth, [32.0, 110.0]),
    constant("cross_core_latency", |rates| &mut own(rates).cross_core_latency, [50.0, 3000.0]),
];

/// Each stage must be faster than the one before by this share.
const LEAST_GAIN: f64 = 0.02;

impl Constant {
    fn of(&self, mut rates: Rates) -> f64 {
        *(self.field)(&mut rates)
    }

    /// Sets it to a place in its range, from 0 to 1.
    fn place(&self, mut rates: Rates, place: f64) -> Rates {
        *(self.field)(&mut rates) = self.range[0] + place * (self.range[1] - self.range[0]);
        rates
    }
}

fn modelled(program: &Program, rates: &Rates) -> Timing {
    timing::time_with(program, rates).expect("the samples finish")
}

/// Bisects each constant until its pipe takes as long as in the first profiled launch, where the
/// pipes contend least.
fn derive(mut rates: Rates) -> Rates {
    let (program, measured) = (PROFILED[0].0.program(), PROFILED[0].1);
    for independent in DERIVED.chunks(DERIVED.len() - 1) {
        let (mut places, mut step) = (vec![0.5; independent.len()], 0.25);
        while step > 1e-5 {
            for ((constant, _), &place) in independent.iter().zip(&places) {
                rates = constant.place(rates, place);
            }
            let times = pipe_times(&modelled(&program, &rates));
            for (&(_, pipe), place) in independent.iter().zip(&mut places) {
                *place += if times[pipe] < measured[pipe] { step } else { -step };
            }
            step /= 2.0;
        }
    }
    rates
}

/// Minimises the squared log errors of the stages on ever finer grids, since times have kinks where
/// the bound moves from one pipe to another. It never sees the shipped values of these constants.
///
/// The last two stages are so close that a tie would cost little, so the order is a constraint.
fn fit(base: Rates) -> Rates {
    let programs = STAGES.each_ref().map(Case::program);
    let at = |point: [f64; 3]| {
        FITTED.iter().zip(point).fold(base, |rates, (constant, place)| constant.place(rates, place))
    };
    let loss = |point| {
        let times =
            programs.each_ref().map(|program| modelled(program, &at(point)).modelled_time_us);
        let errors =
            STAGES.iter().zip(times).map(|(case, time)| libm::log(time / case.measured_us));
        let disorder =
            times.windows(2).map(|pair| (pair[1] / pair[0] - (1.0 - LEAST_GAIN)).max(0.0));
        errors.map(|error| error * error).sum::<f64>() + disorder.sum::<f64>()
    };
    let (mut best, mut least, mut step) = ([0.5; 3], f64::INFINITY, 0.25);
    while step > 0.005 {
        let centre = best;
        for corner in 0..27 {
            let offsets = [corner % 3, corner / 3 % 3, corner / 9].map(|n| f64::from(n - 1));
            let point = from_fn(|n| (centre[n] + step * offsets[n]).clamp(0.0, 1.0));
            let loss = loss(point);
            if loss < least {
                (best, least) = (point, loss);
            }
        }
        if best == centre {
            step /= 2.0;
        }
    }
    at(best)
}

fn heading(columns: &[&str]) {
    println!("\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

fn label(case: &Case) -> String {
    let settings = case.settings();
    format!("{}, {}, {}", settings.ratio, settings.slots, settings.vector_buffers)
}

fn print_totals<'c>(cases: impl Iterator<Item = &'c Case>, rates: &Rates) {
    heading(&["Ratio, slots, vector buffers", "Measured µs", "Modelled µs", "Error"]);
    for case in cases {
        let time = modelled(&case.program(), rates).modelled_time_us;
        let error = 100.0 * (time / case.measured_us - 1.0);
        println!("| {} | {} | {time:.1} | {error:+.1}% |", label(case), case.measured_us);
    }
}

fn print_pipes(rates: &Rates) {
    let labels = PROFILED.each_ref().map(|(case, _)| label(case));
    heading(&[&["Measured / modelled µs"], &labels.each_ref().map(String::as_str)[..]].concat());
    let times = PROFILED.each_ref().map(|(case, _)| pipe_times(&modelled(&case.program(), rates)));
    for (column, (core, pipe)) in PIPES.iter().enumerate() {
        let cells: [_; 3] =
            from_fn(|row| format!("{:.1} / {:.1}", PROFILED[row].1[column], times[row][column]));
        println!("| {core}, {pipe} | {} |", cells.join(" | "));
    }
}

fn main() {
    let shipped = Rates::of(STAGES[0].program().target());
    // The pipe times depend a little on the bandwidth of a miss, so the two steps are made twice.
    let unfitted = FITTED.iter().fold(shipped, |rates, constant| constant.place(rates, 0.5));
    let found = (0..2).fold(unfitted, |rates, _| fit(derive(rates)));
    heading(&["Constant", "Shipped", "Found"]);
    for constant in DERIVED.iter().map(|(constant, _)| constant).chain(&FITTED) {
        println!("| `{}` | {} | {:.1} |", constant.name, constant.of(shipped), constant.of(found));
    }
    print_totals(STAGES.iter(), &shipped);
    print_totals(PROFILED.iter().map(|(case, _)| case), &shipped);
    print_pipes(&shipped);
}
