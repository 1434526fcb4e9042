//! What holds for the Cube-Vector passes, on any kernel that the generator writes.

use tileproof::Verdict;
use tileproof::hivm::{Launch, Module, Pipeline};
use tileproof_check::plan::validate;
use tileproof_passes::plan::{Plan, planning_keeps_meaning};

use super::mixed_kernel::MixedKernel;

/// No pass refuses the kernel or changes what it computes, and its halves neither race nor hang. Returns
/// the report if a pass could not be verified: rounding may hide a comparison, or leave nothing to compare.
pub fn passes_keep_meaning(kernel: &MixedKernel) -> Option<String> {
    let module =
        Module::parse("kernel", &kernel.text).unwrap_or_else(|error| panic!("{error}\n{kernel:?}"));
    let launch =
        Launch::default().blocks(kernel.blocks).arg("trips", kernel.trips).arg("mode", kernel.mode);
    let options =
        [("-enable-global-workspace-reuse", kernel.reuses), ("-share-moves", kernel.shares)];
    let flags = ["-cv-pipeline".to_owned()]
        .into_iter()
        .chain(options.map(|(name, is_on)| format!("{name}={is_on}")));
    let done = Pipeline::parse(flags).and_then(|all| all.verify_each(launch, 0).run(&module));
    let done = done.unwrap_or_else(|error| panic!("{error}\n{kernel:?}"));
    assert!(done.module.is_some(), "{done}\n{kernel:?}");
    (done.verdict() != Verdict::Pass).then(|| done.to_string())
}

/// The planner keeps the meaning of a random module or refuses it, and the validator accepts each plan.
pub fn plans_are_valid_and_keep_meaning(bytes: &[u8]) {
    let Ok((plans, _)) = planning_keeps_meaning(bytes) else { return };
    for Plan { buffers, offsets, peak, .. } in plans {
        assert_eq!(validate(&buffers, &offsets, peak), Ok(()));
    }
}
