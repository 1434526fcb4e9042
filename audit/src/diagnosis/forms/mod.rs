//! Why a form of GroupedMatmul failed.

mod formula;
pub mod mistake;

use tileproof_tensor::{DType, Lines};

pub use self::formula::Formula;
use self::mistake::Mistake;
use super::Evidence;

pub fn explain(evidence: &Evidence, formula: &Formula, lines: &Lines) -> Vec<String> {
    let sample = evidence.sample();
    let evaluate = |position: usize, mistake| {
        formula.evaluate([position / formula.n, position % formula.n], mistake)
    };
    let fits = |mistake, cast: &dyn Fn(f64) -> f64| {
        evidence.is_explained(
            sample.iter().map(|&position| (position, cast(evaluate(position, mistake)[0]))),
        )
    };
    let is_int8 = evidence.report.dtype == DType::I8;
    let clamp = |y: f64| if is_int8 { y.clamp(-128.0, 127.0) } else { y };
    let wraps = || {
        let wrap = |y: f64| f64::from(y.round_ties_even() as i64 as i8);
        let is_outside =
            sample.iter().all(|&position| evidence.expected.get(position).abs() >= 127.0);
        (is_int8 && is_outside && fits(None, &wrap))
            .then(|| "The cast to int8 wraps, and does not clamp.".to_owned())
    };
    let coarse_sums = || {
        let format = evidence.coarse_type(1.0, |position| evaluate(position, None)[1])?;
        let is_float = evidence.report.dtype.format().is_some() && evidence.wider_grade().is_none();
        is_float.then(|| format!("The errors are of the size of roundings to {format}, as if the sums or the epilogue were in that type."))
    };
    let can_tell_roundings = evidence.can_tell_roundings();
    let mistakes = Mistake::all_for(formula)
        .into_iter()
        .filter(|mistake| can_tell_roundings || !mistake.is_rounding());
    let fitting = mistakes.filter(|&mistake| fits(Some(mistake), &clamp));
    let is_clamped = is_int8 && evidence.actual.get(sample[0]).abs() >= 127.0;
    let can_tell_factor = can_tell_roundings && evidence.report.dtype.format().is_some();
    let found = (evidence.wrong_cast())
        .or_else(wraps)
        .or_else(|| evidence.never_written(lines).filter(|_| !is_clamped))
        .or_else(|| evidence.chosen(fitting.map(|found| found.to_string())))
        .or_else(|| evidence.common_factor().filter(|_| can_tell_factor))
        .or_else(coarse_sums);
    found.into_iter().chain(evidence.wider_grade()).collect()
}
