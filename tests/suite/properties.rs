//! Runs the fuzz targets' properties on seeded cases. `PROPTEST_CASES` makes a longer campaign.

use arbitrary::{Arbitrary, Unstructured};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tileproof::properties::*;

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
    fn launches_are_safe_and_inside_their_bounds(case in cases::<SmallLaunch>()) {
        launch_is_inside_its_bound(&case);
    }

    #[test]
    fn launches_fit_their_memories_or_are_refused(case in cases::<LargeLaunch>()) {
        launch_fits_or_is_refused(&case);
    }

    #[test]
    fn matmul_launches_are_safe_and_inside_their_bounds(case in cases::<SmallAscend>()) {
        matmul_launch_is_inside_its_bound(&case);
    }

    #[test]
    fn matmul_launches_never_hang_and_keep_their_slots_apart(case in cases::<LargeAscend>()) {
        matmul_launch_never_hangs(&case);
        matmul_slots_never_overlap(&case);
    }

    #[test]
    fn plans_are_valid_and_agree_with_enumeration(case in cases::<PlanCase>()) {
        packer_agrees_with_enumeration(&case);
    }
}

#[test]
fn every_seed_of_the_file_fuzzer_is_read_or_refused() {
    let corpus = concat!(env!("CARGO_MANIFEST_DIR"), "/fuzz/seeds/tensor_files");
    let seeds: Vec<_> =
        std::fs::read_dir(corpus).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(seeds.len() >= 4);
    for seed in seeds {
        let bytes = std::fs::read(seed).unwrap();
        for len in 1..=bytes.len() {
            files_are_read_or_refused(
                &FileCase::arbitrary(&mut Unstructured::new(&bytes[..len])).unwrap(),
            );
        }
    }
}
