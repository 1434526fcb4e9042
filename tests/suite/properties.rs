//! Runs the fuzz targets' properties on seeded cases. `PROPTEST_CASES` makes a longer campaign.

use arbitrary::{Arbitrary, Unstructured};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tileproof_kit::properties::*;

fn cases<Case: for<'a> Arbitrary<'a> + std::fmt::Debug>() -> impl Strategy<Value = Case> {
    let build = |bytes: Vec<u8>| Case::arbitrary(&mut Unstructured::new(&bytes)).ok();
    prop::collection::vec(any::<u8>(), 96).prop_filter_map("a valid case", build)
}

fn seeded() -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").map_or(1000, |cases| cases.parse().unwrap());
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..Default::default()
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn fast_scans_match_mpfr(case in cases::<ScanCase>()) {
        scan_paths_agree(&case);
    }

    #[test]
    fn scans_are_monotone_and_stable_under_prefix_and_transposition(case in cases::<ScanCase>()) {
        scan_obeys_its_laws(&case);
    }

    #[test]
    fn scan_audits_pass_sound_kernels_and_find_one_bad_element(case in cases::<ScanCase>()) {
        scan_audit_is_fair(&case);
    }

    #[test]
    fn a_scan_with_log1p_meets_a_limit_in_ulp(case in cases::<ScanCase>()) {
        scan_keeps_small_results(&case, Kernels::SOUND);
    }

    #[test]
    fn fast_matmuls_match_mpfr(case in cases::<MatmulCase>()) {
        matmul_paths_agree(&case);
    }

    #[test]
    fn matmuls_do_not_depend_on_layout_or_kind_of_list(case in cases::<MatmulCase>()) {
        matmul_layouts_agree(&case);
    }

    #[test]
    fn matmul_audits_pass_sound_kernels_and_find_one_bad_element(case in cases::<MatmulCase>()) {
        matmul_audit_is_fair(&case);
    }

    #[test]
    fn the_softmax_family_matches_mpfr_and_audits_find_one_bad_element(case in cases::<RowCall>()) {
        call_paths_agree(&case.0);
        call_audit_is_fair(&case.0);
    }

    #[test]
    fn the_gradient_matches_mpfr_and_audits_find_one_bad_element(case in cases::<GradientCall>()) {
        call_paths_agree(&case.0);
        call_audit_is_fair(&case.0);
    }

    #[test]
    fn every_form_matches_mpfr_and_audits_find_one_bad_element(case in cases::<FormCall>()) {
        call_paths_agree(&case.0);
        call_audit_is_fair(&case.0);
    }

    #[test]
    fn launches_are_safe_and_inside_their_bounds(case in cases::<SmallLaunch>()) {
        launch_is_inside_its_bound(&case, Kernels::SOUND);
        stable_bound_is_within_tree(&case);
    }

    #[test]
    fn launches_fit_their_memories_or_are_refused(case in cases::<LargeLaunch>()) {
        launch_fits_or_is_refused(&case, Kernels::SOUND);
    }

    #[test]
    fn matmul_launches_are_safe_and_inside_their_bounds(case in cases::<SmallAscend>()) {
        matmul_launch_is_inside_its_bound(&case, Kernels::SOUND);
    }

    #[test]
    fn matmul_launches_never_hang_and_keep_their_slots_apart(case in cases::<LargeAscend>()) {
        matmul_launch_never_hangs(&case, Kernels::SOUND);
        matmul_slots_never_overlap(&case, Kernels::SOUND);
    }

    #[test]
    fn plans_are_valid_and_agree_with_enumeration(case in cases::<PlanCase>()) {
        packer_agrees_with_enumeration(&case);
    }
}

/// A fuzz target's name, and what it does with an input.
type Target = (&'static str, fn(&[u8], Kernels));

fn case<'a, Case: Arbitrary<'a>>(bytes: &'a [u8]) -> Case {
    Case::arbitrary_take_rest(Unstructured::new(bytes)).unwrap()
}

/// Those whose kernel can have a fault.
pub const KERNEL_TARGETS: [Target; 7] = [
    ("lcse_ulp", |bytes, kernels| scan_keeps_small_results(&case(bytes), kernels)),
    ("mlu_bound", |bytes, kernels| {
        let case = case(bytes);
        launch_is_inside_its_bound(&case, kernels);
        stable_bound_is_within_tree(&case);
    }),
    ("mlu_memory", |bytes, kernels| {
        launch_fits_or_is_refused(&case::<LargeLaunch>(bytes), kernels)
    }),
    ("mlu_huge", |bytes, kernels| launch_fits_or_is_refused(&case::<HugeLaunch>(bytes), kernels)),
    ("ascend_bound", |bytes, kernels| matmul_launch_is_inside_its_bound(&case(bytes), kernels)),
    ("ascend_sync", |bytes, kernels| matmul_launch_never_hangs(&case(bytes), kernels)),
    ("ascend_workspace", |bytes, kernels| matmul_slots_never_overlap(&case(bytes), kernels)),
];

const OTHER_TARGETS: [Target; 14] = [
    ("lcse_paths", |bytes, _| {
        scan_paths_agree(&case(bytes));
        scan_obeys_its_laws(&case(bytes));
    }),
    ("lcse_audit", |bytes, _| scan_audit_is_fair(&case(bytes))),
    ("gmm_paths", |bytes, _| {
        matmul_paths_agree(&case(bytes));
        matmul_layouts_agree(&case(bytes));
    }),
    ("gmm_audit", |bytes, _| matmul_audit_is_fair(&case(bytes))),
    ("softmax", |bytes, _| {
        let RowCall(case) = case(bytes);
        call_paths_agree(&case);
        call_audit_is_fair(&case);
    }),
    ("lcse_backward", |bytes, _| {
        let GradientCall(case) = case(bytes);
        call_paths_agree(&case);
        call_audit_is_fair(&case);
    }),
    ("gmm_forms", |bytes, _| {
        let FormCall(case) = case(bytes);
        call_paths_agree(&case);
        call_audit_is_fair(&case);
    }),
    ("checker", |bytes, _| _ = checker_agrees_with_explorer(&case(bytes))),
    ("ascend_checker", |bytes, _| checker_agrees_on_ascend(&case(bytes))),
    ("hivm_text", |bytes, _| _ = text_is_refused_or_round_trips(bytes)),
    ("source_rewrite", |bytes, _| rewrite_keeps_the_users_tokens(bytes)),
    ("hivm_eval", |bytes, _| _ = module_is_judged_consistently(&case(bytes))),
    ("passes", |bytes, _| _ = passes_keep_meaning(&case(bytes))),
    ("planner", |bytes, _| plans_are_valid_and_keep_meaning(bytes)),
];

fn seeds(target: &str) -> Vec<Vec<u8>> {
    let corpus = format!("{}/fuzz/seeds/{target}", env!("CARGO_MANIFEST_DIR"));
    let entries = std::fs::read_dir(&corpus).unwrap_or_else(|error| panic!("{corpus}: {error}"));
    let seeds: Vec<_> =
        entries.map(|entry| std::fs::read(entry.unwrap().path()).unwrap()).collect();
    assert!(seeds.len() >= 4, "{target}");
    seeds
}

#[test]
fn every_seed_keeps_its_targets_properties() {
    for (target, run) in KERNEL_TARGETS.into_iter().chain(OTHER_TARGETS) {
        seeds(target).iter().for_each(|seed| run(seed, Kernels::SOUND));
    }
}

#[test]
fn every_seed_of_the_file_fuzzer_is_read_or_refused() {
    for bytes in seeds("tensor_files") {
        (1..=bytes.len()).for_each(|len| files_are_read_or_refused(&case(&bytes[..len])));
    }
}

#[test]
fn the_rewrite_keeps_the_tokens_of_random_source() {
    let mut random = fastrand::Rng::with_seed(3);
    for len in (1..40).cycle().take(20_000) {
        rewrite_keeps_the_users_tokens(&(0..len).map(|_| random.u8(..)).collect::<Vec<_>>());
    }
}

#[test]
fn a_line_break_in_a_manifest_stays_out_of_its_error() {
    let stored = include_str!("../fixtures/cases-1/lcse/manifest.json");
    let damaged = stored.replacen("logcumsumexp", "logcum\\nsumexp", 1);
    assert_ne!(damaged, stored);
    tileproof_kit::properties::manifests_are_read_or_refused(damaged.as_bytes());
}

#[test]
fn the_page_of_a_random_program_shows_what_the_checker_found() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..500 {
        page_shows_the_check(&ProgramCase::from_bytes(&[(); 200].map(|()| random.u8(..))));
    }
}
