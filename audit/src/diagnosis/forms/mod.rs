//! Why a form of GroupedMatmul failed.

mod formula;
pub mod mistake;

use tileproof_tensor::{DType, Lines};

pub use self::formula::Formula;
use self::mistake::Mistake;
use super::Evidence;
use super::samples::LEFT_OVER;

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
        // The roundings of a running sum add up.
        let format = evidence.coarse_type(4.0, |position| evaluate(position, None)[1])?;
        let is_float = evidence.report.dtype.format().is_some() && evidence.wider_grade().is_none();
        is_float.then(|| format!("The errors are of the size of roundings to {format}, as if the sums or the epilogue were in that type."))
    };
    let can_tell_roundings = evidence.can_tell_roundings();
    let mistakes = Mistake::all_for(formula)
        .into_iter()
        .filter(|mistake| can_tell_roundings || !mistake.is_rounding());
    let left_over = |mistake: Option<Mistake>| -> f64 {
        sample
            .iter()
            .map(|&position| evidence.left_over(position, clamp(evaluate(position, mistake)[0])))
            .sum()
    };
    let modelled = || {
        // Beside a tie the right formula explains a wrong rounding too, so a mistake must do better.
        let most = LEFT_OVER * left_over(None);
        let weighed = mistakes
            .filter(|&mistake| fits(Some(mistake), &clamp))
            .map(|mistake| (mistake, left_over(Some(mistake))));
        let mut fitting: Vec<_> = weighed.filter(|&(_, left)| left <= most).collect();
        // A later mistake is less specific, so it must fit much better.
        let (best, _) = fitting
            .iter()
            .copied()
            .reduce(|best, next| if 2.0 * next.1 < best.1 { next } else { best })?;
        // A bias that is scaled down looks like none.
        let may_be_moved = best == Mistake::NoBias
            && fitting.iter().any(|(mistake, _)| *mistake == Mistake::BiasMoved);
        let finding = if may_be_moved {
            format!("{best} So does this: {}", Mistake::BiasMoved)
        } else {
            best.to_string()
        };
        fitting.dedup_by(|a, b| a.0.loses_products() && b.0.loses_products());
        evidence.can_choose_among(fitting.len()).then_some(finding)
    };
    let unwritten = || {
        evidence
            .never_written(lines)
            .filter(|_| !is_int8 || evidence.actual.get(sample[0]).abs() < 127.0)
    };
    let can_tell_factor = can_tell_roundings && evidence.report.dtype.format().is_some();
    let found = (evidence.wrong_cast())
        .or_else(wraps)
        .or_else(|| unwritten().filter(|_| evidence.is_blank()))
        .or_else(modelled)
        .or_else(unwritten)
        .or_else(|| evidence.common_factor().filter(|_| can_tell_factor))
        .or_else(coarse_sums);
    found.into_iter().chain(evidence.wider_grade()).collect()
}
