//! Fits five constants of the timing model to the paper's measured times, and prints the tables
//! behind `docs/timing.md`.

#[path = "../tests/timing/table2.rs"]
mod table2;

use std::array::from_fn;

use slsqp::{Func, StopTols};
use table2::{Case, TABLE_2};
use tileproof_device::kernels::mlu::Accumulation::{Blelloch, BrentKung, Direct};
use tileproof_device::program::Program;
use tileproof_device::timing::{self, Rates};

struct Constant {
    name: &'static str,
    field: fn(&mut Rates) -> &mut f64,
    /// The plausible values. Times are nearly linear in the way from the first to the second.
    range: [f64; 2],
    /// It is a rate, so that way is measured in its reciprocal.
    is_rate: bool,
}

const N: usize = 5;
const CONSTANTS: [Constant; N] = [
    cycles("launch", |rates| &mut rates.launch, [1000.0, 20_000.0]),
    Constant {
        name: "copy_bandwidth",
        field: |rates| &mut rates.copy_bandwidth,
        range: [128.0, 16.0],
        is_rate: true,
    },
    cycles("stall", |rates| &mut rates.stall, [0.0, 64.0]),
    cycles("nonlinear_step", |rates| &mut rates.nonlinear_step, [1.0, 32.0]),
    cycles("transpose_step", |rates| &mut rates.transpose_step, [1.0, 16.0]),
];

const fn cycles(
    name: &'static str,
    field: fn(&mut Rates) -> &mut f64,
    range: [f64; 2],
) -> Constant {
    Constant { name, field, range, is_rate: false }
}

/// Each constant's place in its range, from 0 to 1.
type Point = [f64; N];

impl Constant {
    fn of(&self, mut rates: Rates) -> f64 {
        *(self.field)(&mut rates)
    }

    fn value(&self, place: f64) -> f64 {
        let scale = |value: f64| if self.is_rate { value.recip() } else { value };
        let [from, to] = self.range.map(scale);
        scale(from + place * (to - from))
    }
}

/// Replaces the fitted constants of `rates`.
fn with_constants(mut rates: Rates, point: Point) -> Rates {
    for (constant, place) in CONSTANTS.iter().zip(point) {
        *(constant.field)(&mut rates) = constant.value(place);
    }
    rates
}

struct Sample {
    case: &'static Case,
    direct: Program,
    /// By Blelloch's scan, and by Brent and Kung's.
    sweeps: [Program; 2],
}

fn modelled(program: &Program, rates: &Rates) -> f64 {
    timing::time_with(program, rates).expect("the paper's kernels finish").modelled_time_us
}

impl Sample {
    fn time(&self, rates: &Rates) -> f64 {
        modelled(&self.direct, rates)
    }

    /// In per cent.
    fn error(&self, time: f64) -> f64 {
        100.0 * (time / self.case.measured_us - 1.0)
    }

    fn ratio(&self, sweep: usize, rates: &Rates) -> f64 {
        modelled(&self.sweeps[sweep], rates) / modelled(&self.direct, rates)
    }

    fn label(&self) -> String {
        format!("{:?}, {}", self.case.shape, self.case.dim)
    }
}

/// Minimises the sum of squared log errors. It starts from the middle of each range, never from the
/// shipped constants, which have seen every sample.
fn fit(samples: &[&Sample], base: Rates) -> Rates {
    let loss = |point| {
        let rates = with_constants(base, point);
        let error = |sample: &&Sample| (sample.time(&rates) / sample.case.measured_us).ln();
        samples.iter().map(|sample| error(sample).powi(2)).sum::<f64>()
    };
    let mut point = [0.5; N];
    let mut least = loss(point);
    loop {
        let goal = fit_tangents(samples, base, point);
        let steps = [1.0, 0.5, 0.25, 0.125].into_iter();
        let trials = steps.map(|step| from_fn(|n| point[n] + step * (goal[n] - point[n])));
        match trials.map(|trial| (trial, loss(trial))).find(|&(_, loss)| loss < 0.999 * least) {
            Some(better) => (point, least) = better,
            None => return with_constants(base, point),
        }
    }
}

/// The best fit if each time were linear, as it is around `point`. This spares the optimiser from
/// playing the programs.
fn fit_tangents(samples: &[&Sample], base: Rates, point: Point) -> Point {
    const NUDGE: f64 = 0.01;
    let tangent = |sample: &&Sample| {
        let time_at = |point| sample.time(&with_constants(base, point));
        let time = time_at(point);
        let slopes: Point = from_fn(|n| {
            let mut nudged = point;
            nudged[n] += NUDGE;
            (time_at(nudged) - time) / NUDGE
        });
        (time, slopes, sample.case.measured_us)
    };
    let tangents: Vec<_> = samples.iter().map(tangent).collect();
    let loss = |at: &[f64], gradient: Option<&mut [f64]>, _: &mut ()| {
        let (mut loss, mut slope) = (0.0, [0.0; N]);
        for (time, slopes, measured) in &tangents {
            let change: f64 = (0..N).map(|n| slopes[n] * (at[n] - point[n])).sum();
            let time = (time + change).max(1e-3);
            let error = (time / measured).ln();
            loss += error * error;
            (0..N).for_each(|n| slope[n] += 2.0 * error * slopes[n] / time);
        }
        gradient.into_iter().for_each(|gradient| gradient.copy_from_slice(&slope));
        loss
    };
    let stop = StopTols { ftol_rel: 1e-12, ..StopTols::default() };
    let no_constraints: [&dyn Func<()>; 0] = [];
    // Even a search that gives up returns its best point, which `fit` then tests.
    let (Ok((_, best, _)) | Err((_, best, _))) =
        slsqp::minimize(loss, &point, &[(0.0, 1.0); N], &no_constraints, (), 2000, Some(stop));
    from_fn(|n| best[n])
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut sorted: Vec<f64> = values.collect();
    sorted.sort_by(f64::total_cmp);
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0
}

fn extremes(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::INFINITY, 0.0), |(low, high), value| (value.min(low), value.max(high)))
}

fn heading(columns: &[&str]) {
    println!("\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

fn print_constants(best: Rates, refits: &[Rates]) {
    heading(&["Constant", "Shipped", "Fitted", "Leave-one-out fits", "Allowed"]);
    for constant in &CONSTANTS {
        let (name, shipped) = (constant.name, constant.of(Rates::mlu()));
        let fitted = constant.of(best);
        let (low, high) = extremes(refits.iter().map(|&refit| constant.of(refit)));
        let (least, most) = extremes(constant.range.into_iter());
        println!(
            "| `{name}` | {shipped} | {fitted:.2} | {low:.1} to {high:.1} | {least} to {most} |"
        );
    }
}

fn print_times(samples: &[&Sample], refits: &[Rates]) {
    let columns = ["Measured µs", "Modelled µs", "Error", "Left out: modelled µs", "Error"];
    heading(&[&["Shape, dim", "Busy cores"], &columns[..]].concat());
    let mut errors = Vec::new();
    for (sample, refit) in samples.iter().zip(refits) {
        let timing = timing::time(&sample.direct).expect("the paper's kernels finish");
        let (shipped, predicted) = (timing.modelled_time_us, sample.time(refit));
        let [error, unseen_error] = [shipped, predicted].map(|time| sample.error(time));
        println!(
            "| {} | {} | {} | {shipped:.1} | {error:+.1}% | {predicted:.1} | {unseen_error:+.1}% |",
            sample.label(),
            timing.busy_cores,
            sample.case.measured_us
        );
        errors.push([error.abs(), unseen_error.abs()]);
    }
    let [seen, unseen] = [0, 1].map(|n| median(errors.iter().map(|pair| pair[n])));
    println!("| Median size of error | | | | {seen:.1}% | | {unseen:.1}% |");
}

fn print_sweeps(samples: &[&Sample], refits: &[Rates]) {
    heading(&["Shape, dim", "Blelloch", "Leave-one-out fits", "Brent–Kung"]);
    for sample in samples {
        let [blelloch, brent_kung] = [0, 1].map(|sweep| sample.ratio(sweep, &Rates::mlu()));
        let (low, high) = extremes(refits.iter().map(|refit| sample.ratio(0, refit)));
        println!(
            "| {} | {blelloch:.2} | {low:.2} to {high:.2} | {brent_kung:.2} |",
            sample.label()
        );
    }
}

/// A sweep wins where a stall outlasts its extra dispatches, and the cost of a dispatch is assumed.
/// This shows what other assumptions would give.
fn print_other_dispatch_costs(samples: &[&Sample]) {
    let names = CONSTANTS.map(|constant| format!("`{}`", constant.name));
    let results = ["RMS error", "Blelloch", "Brent–Kung"];
    heading(&[&["`dispatch`"], &names.each_ref().map(String::as_str)[..], &results].concat());
    for dispatch in [2.0, 4.0, 8.0, 12.0, 16.0, 20.0] {
        let rates = fit(samples, Rates { dispatch, ..Rates::mlu() });
        let values = CONSTANTS.map(|constant| format!("{:.1}", constant.of(rates))).join(" | ");
        let squares = samples.iter().map(|sample| sample.error(sample.time(&rates)).powi(2));
        let error = (squares.sum::<f64>() / samples.len() as f64).sqrt();
        let [blelloch, brent_kung] = [0, 1].map(|sweep| {
            let (low, high) = extremes(samples.iter().map(|sample| sample.ratio(sweep, &rates)));
            format!("{low:.2} to {high:.2}")
        });
        println!("| {dispatch} | {values} | {error:.1}% | {blelloch} | {brent_kung} |");
    }
}

fn main() {
    let sample = |case: &'static Case| Sample {
        case,
        direct: case.program(Direct),
        sweeps: [Blelloch, BrentKung].map(|scan| case.program(scan)),
    };
    let samples = TABLE_2.each_ref().map(sample);
    let samples = samples.each_ref();
    let without = |n: usize| [&samples[..n], &samples[n + 1..]].concat();
    let refits: Vec<_> = (0..samples.len()).map(|n| fit(&without(n), Rates::mlu())).collect();
    print_constants(fit(&samples, Rates::mlu()), &refits);
    print_times(&samples, &refits);
    print_sweeps(&samples, &refits);
    print_other_dispatch_costs(&samples);
}
