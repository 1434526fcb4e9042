//! Why a grouped matmul failed: the order of the hypotheses.

mod causes;
mod mistake;
mod model;
mod sample;
mod search;
mod tanh;
mod whole;

use tileproof_report::{Grade, named_groups};
use tileproof_tensor::{CheckedMatmul, GroupedMatmul, Lines, Scan};

use self::model::Model;
use self::sample::FailingGroup;
use self::whole::Trial;
use super::Evidence;
use super::common::ENOUGH_TO_TELL;

pub fn explain(
    evidence: &Evidence,
    given: &GroupedMatmul,
    matmul: &CheckedMatmul,
    overflows: bool,
) -> Vec<String> {
    if evidence.report.grade != Grade::None {
        return vec![
            "The output is within the `bounded` bound. It misses only the stricter demand."
                .to_owned(),
        ];
    }
    let model = Model::new(evidence, matmul);
    let failing = FailingGroup::all(&model);
    let trial = Trial { evidence, matmul, model: &model, failing: &failing };

    let mut found = Vec::new();
    found.extend(trial.dropped_operands());
    found.extend(trial.other_activation());
    found.extend(trial.other_group_list(given));
    found.extend(trial.other_weight_format());
    found.extend(trial.other_cast());
    found.extend(overflows.then(|| trial.overflowed_sums()).flatten());
    if found.is_empty() {
        found.extend(trial.sigmoid_on_tanh());
    }
    if found.is_empty() {
        let causes = search::causes(&model, &failing);
        if !causes.is_empty() {
            let mut found: Vec<_> = causes.iter().map(|cause| cause.describe(&model)).collect();
            let is_patchy = causes.iter().any(|cause| !cause.covers_its_groups());
            found.extend(is_patchy.then(|| periodic(&trial)).flatten());
            return found;
        }
        found = vaguer(&trial);
    }
    if failing.len() < matmul.groups.len() {
        let groups = named_groups(&evidence.report.failing_groups);
        match found.first_mut() {
            Some(first) => *first += &format!(" The violations are all in {groups}."),
            None if evidence.report.violations >= ENOUGH_TO_TELL => found.push(format!(
                "None of the usual explanations fits, but the violations are all in {groups}."
            )),
            None => {}
        }
    }
    found
}

/// Explanations that predict no element exactly.
fn vaguer(trial: &Trial) -> Vec<String> {
    let evidence = trial.evidence;
    let Ok(rows) = Lines::new(evidence.actual.shape(), Scan::default()) else { return Vec::new() };
    let unwritten = evidence.unwritten(&rows);
    if let Some(period) = periodic(trial) {
        return unwritten.into_iter().chain([period]).collect();
    }
    let found = unwritten
        .or_else(|| evidence.common_factor())
        .or_else(|| trial.epilogue_in_storage_type())
        .or_else(|| trial.stale_tail(&rows));
    found.into_iter().collect()
}

/// Tiles of rows start afresh in each group, so a period may count from there.
fn periodic(trial: &Trial) -> Option<String> {
    let n = trial.matmul.layout.n;
    let within_group = |position: usize| {
        let groups = &trial.matmul.groups;
        let row = position / n;
        row - groups[groups.partition_point(|group| group.rows.end <= row)].rows.start
    };
    trial.evidence.periodic(&[
        ("the column", &|position| position % n),
        ("the row within its group", &within_group),
        ("the row", &|position| position / n),
    ])
}
