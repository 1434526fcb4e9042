//! Runs the packer, and reports no plan that the validator has not accepted.

use std::time::Instant;

use tileproof_check::plan::{Violation, validate};
use tileproof_pack::{Budget, Packing, conflict, lower_bound, minimise, pack};
use tileproof_report::count;

use super::report::MAX_ROWS_SHOWN;
use super::{Fit, PlanOptions, PlanReport, Problem};

/// A few seconds' search. The verdict is already known, so a shorter list is not worth a long wait.
const NODES_FOR_A_CONFLICT: u64 = 500_000;

impl Problem {
    /// Finds a plan, or proves that there is none. If the file fixed every offset, it judges those.
    pub fn plan(&self, options: &PlanOptions) -> PlanReport {
        let start = Instant::now();
        let time_left = || Budget::time(options.timeout.saturating_sub(start.elapsed()));
        let buffers = &self.buffers[..];
        let capacity = options.capacity.unwrap_or(u64::MAX);
        let mut report =
            PlanReport::undecided(options.capacity, buffers.len(), lower_bound(buffers));
        if let Some(offsets) = &self.fixed {
            return match validate(buffers, offsets, capacity) {
                Ok(()) => {
                    self.accept(report, offsets.clone(), "The offsets in the file are valid.")
                }
                Err(violation) => self.reject(report, violation),
            };
        }

        let least = options.capacity.is_none().then(|| minimise(buffers, time_left()));
        // At the greatest height there may be no plan at all.
        let packing = match least.filter(|least| least.height < u64::MAX) {
            Some(least) => {
                report.lower_bound = least.lower_bound;
                if least.height > least.lower_bound {
                    report.reason = "Time ran out before it was proved the least; a longer --timeout may lower it.".to_owned();
                }
                Packing::Fits(least.offsets)
            }
            None => pack(buffers, capacity, time_left()),
        };
        match packing {
            Packing::Fits(offsets) => match validate(buffers, &offsets, capacity) {
                Ok(()) => {
                    let reason = std::mem::take(&mut report.reason);
                    return self.accept(report, offsets, &reason);
                }
                Err(violation) => {
                    report.reason = format!(
                        "The validator rejected the plan, which is a bug in tileproof: {violation}."
                    );
                }
            },
            Packing::Infeasible => {
                let mut members =
                    conflict(buffers, capacity, time_left().with_nodes(NODES_FOR_A_CONFLICT));
                if members.is_empty() {
                    members.extend(0..buffers.len());
                }
                report.lower_bound = report.lower_bound.max(capacity.saturating_add(1));
                let reason = match members.len() {
                    1 => "This buffer is larger than the memory.".to_owned(),
                    many => format!("These {} cannot fit together.", count(many as u64)),
                };
                return self.blame(report, members, reason);
            }
            Packing::Undecided => {
                report.reason = "Time ran out with no plan and no proof that there is none; try a longer --timeout.".to_owned();
            }
        }
        report
    }

    fn accept(&self, mut report: PlanReport, offsets: Vec<u64>, reason: &str) -> PlanReport {
        let ends = self.buffers.iter().zip(&offsets).map(|(buffer, offset)| offset + buffer.size);
        let height = ends.max().unwrap_or(0);
        report.verdict = Fit::Fits;
        report.reason = reason.to_owned();
        (report.height, report.optimal) = (Some(height), height == report.lower_bound);
        if self.buffers.len() <= MAX_ROWS_SHOWN {
            report.named = (0..self.buffers.len()).map(|index| self.named(index)).collect();
        }
        report.offsets = Some(offsets);
        report
    }

    fn reject(&self, report: PlanReport, violation: Violation) -> PlanReport {
        let (members, fault) = match violation {
            Violation::Misaligned(index) => (vec![index], "this buffer is not aligned".to_owned()),
            Violation::Outside(index) => {
                (vec![index], "this buffer ends past the capacity".to_owned())
            }
            Violation::Overlap { first, second, time, byte } => (
                vec![first.min(second), first.max(second)],
                format!("these two both hold byte {byte} at time {time}"),
            ),
            other => (Vec::new(), other.to_string()),
        };
        let reason =
            format!("At the offsets in the file, {fault}. Remove that column to plan afresh.");
        self.blame(report, members, reason)
    }

    fn blame(&self, mut report: PlanReport, members: Vec<usize>, reason: String) -> PlanReport {
        report.named = members.iter().map(|&index| self.named(index)).collect();
        report.verdict = Fit::Infeasible;
        report.conflict = members;
        report.reason = reason;
        report
    }

    fn named(&self, index: usize) -> (String, super::Buffer) {
        (String::from_utf8_lossy(&self.ids[index]).into_owned(), self.buffers[index].clone())
    }
}
