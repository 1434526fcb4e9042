//! Properties that hold for every input, with generators of hostile ones. The fuzz targets and
//! the seeded tests both run them. Each panics if it is broken, and where a
//! kernel is to blame its message names the check that objected, as in `error[race]`.

mod ascend;
mod ascend_case;
mod budget;
mod call;
mod call_case;
mod campaign;
mod files;
mod hivm;
mod kernels;
mod launch;
mod launch_case;
mod matmul;
mod matmul_case;
mod mixed_kernel;
mod pages;
mod passes;
mod plan;
mod rewrite;
mod sarif;
mod scan;
mod scan_case;
mod subject;

use tileproof::kernel::{CheckOptions, CheckReport, Safety};
use tileproof::{Provenance, ReferenceOptions, Report, RunReport, Tensor, Verdict};
pub use tileproof_device::kernels::faults::Fault;
pub use tileproof_hivm::properties::text_is_refused_or_round_trips;
use tileproof_reference::{Options, Simd};

pub use self::ascend::{
    matmul_launch_is_inside_its_bound, matmul_launch_never_hangs, matmul_slots_never_overlap,
};
pub use self::ascend_case::{LargeAscend, SmallAscend};
pub use self::call::{call_audit_is_fair, call_paths_agree};
pub use self::call_case::{FormCall, GradientCall, RowCall};
pub use self::campaign::{CampaignCase, campaign_is_fair, manifests_are_read_or_refused};
pub use self::files::{FileCase, files_are_read_or_refused};
pub use self::hivm::{ModuleCase, module_is_judged_consistently};
pub use self::launch::{
    launch_fits_or_is_refused, launch_is_inside_its_bound, stable_bound_is_within_tree,
};
pub use self::launch_case::{HugeLaunch, LargeLaunch, SmallLaunch};
pub use self::matmul::{matmul_audit_is_fair, matmul_layouts_agree, matmul_paths_agree};
pub use self::matmul_case::MatmulCase;
pub use self::mixed_kernel::MixedKernel;
pub use self::pages::{
    checker_agrees_on_ascend, checker_agrees_with_explorer, page_shows_the_check,
};
pub use self::passes::{passes_keep_meaning, plans_are_valid_and_keep_meaning};
pub use self::plan::{PlanCase, packer_agrees_with_enumeration, problems_are_read_or_refused};
pub use self::rewrite::rewrite_keeps_the_users_tokens;
pub use self::scan::{
    scan_audit_is_fair, scan_keeps_small_results, scan_obeys_its_laws, scan_paths_agree,
};
pub use self::scan_case::ScanCase;
pub use self::subject::Kernels;
pub use crate::oracle::{AscendCase, ProgramCase};

/// The fast path on each instruction set that this processor has.
pub fn fast_paths() -> impl Iterator<Item = (String, ReferenceOptions)> {
    let options = |simd| ReferenceOptions::forcing(Options { simd, ..Options::default() });
    Simd::available().map(move |simd| (simd.to_string(), options(simd)))
}

/// Warnings count as faults.
pub fn strict() -> CheckOptions {
    let mut options = CheckOptions::default();
    options.strict = true;
    options
}

#[track_caller]
fn assert_safe(report: &CheckReport) {
    assert_eq!(report.verdict, Safety::Safe, "{report}");
}

#[track_caller]
fn assert_inside_own_bound(run: &RunReport) {
    assert_eq!(run.verdict(), Verdict::Pass, "error[own-bound]: {run}");
}

fn assert_same_bits(left: &Tensor, right: &Tensor, what: &str) {
    assert_eq!((left.shape(), left.dtype()), (right.shape(), right.dtype()), "{what}");
    for position in 0..left.len() {
        let a = left.get(position);
        let b = right.get(position);
        assert_eq!(a.to_bits(), b.to_bits(), "{what}: {a:e} and {b:e} at position {position}");
    }
}

/// Every rendering of a report works, and its counts add up.
fn assert_coherent(report: &Report) {
    assert_eq!(report.histogram.iter().map(|bucket| bucket.count).sum::<u64>(), report.judged);
    assert_eq!(report.first_violation.is_some(), report.violations > 0);
    assert_eq!(report.doubt.is_some(), report.verdict == Verdict::Undecided);
    assert!(report.to_string().contains(report.operator));
    let json: Result<serde_json::Value, _> = report.to_json().parse();
    assert!(json.is_ok_and(|json| json["verdict"] == report.verdict.name()));
    let page = report.to_html(&Provenance::default());
    assert!(page.len() < 2_000_000 && !page.contains("\"NaN") && !page.contains(" NaNh"));
    assert_eq!(page.contains("class=\"violation\""), report.violations > 0);
}

/// A tensor of a floating-point format, from values that are rounded to it.
fn rounded_tensor(
    format: tileproof_tensor::Format,
    shape: &[usize],
    values: impl Iterator<Item = f64>,
) -> Tensor {
    use tileproof_tensor::{Real, with_real};
    with_real!(format, T => Tensor::new(shape, values.map(T::nearest).collect()))
        .unwrap_or_else(|error| unreachable!("{error}"))
}
