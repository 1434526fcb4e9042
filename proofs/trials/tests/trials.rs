//! The short forms of both trials, and that each of them can fail.

use tileproof_device::machine::Perturbation;
use tileproof_tensor::f16;
use tileproof_trials::Accuracy;
use tileproof_trials::search::{coarse_subjects, search, subjects};
use tileproof_trials::sweep::{Subject, Sweep};

const WORSE: Accuracy = Accuracy { actual: 8.0, assumed: 2.0 };

fn every_f16() -> Vec<f32> {
    (0..=u16::MAX).map(|bits| f16::from_bits(bits).to_f32()).collect()
}

#[test]
fn every_f16_input_is_within_what_the_bounds_assume() {
    for subject in Subject::all() {
        for &perturbation in Perturbation::ALL {
            let sweep = Sweep::new(subject, perturbation, Accuracy::default()).unwrap();
            let worst = sweep.worst(every_f16()).unwrap();
            assert!(worst.error <= sweep.limit(), "{subject}, {perturbation}: {worst:?}");
        }
    }
}

#[test]
fn a_sweep_finds_functions_that_are_worse_than_assumed() {
    for subject in Subject::all() {
        let sweep = Sweep::new(subject, Perturbation::Random, WORSE).unwrap();
        let worst = sweep.worst(every_f16()).unwrap();
        assert!(worst.error > sweep.limit(), "{subject}: {worst:?}");
    }
}

#[test]
fn no_case_exceeds_its_bound_and_the_kernels_own_are_within_four_times() {
    for subject in subjects(Accuracy::default()).unwrap() {
        let (name, found) = (subject.name(), search(subject.as_ref(), 60, 0).unwrap());
        assert!(found.worst <= 1.0, "{name}: {found:?}");
        if name.contains("f32") && (name.starts_with("MLU") || name.starts_with("Ascend")) {
            assert!(found.nearest_clear >= Some(0.25), "{name}: {:?}", found.nearest_clear);
        }
    }
}

#[test]
fn a_search_finds_functions_that_are_worse_than_assumed() {
    let mut exceeded = Vec::new();
    for subject in subjects(WORSE).unwrap().iter().filter(|subject| subject.width() <= 16) {
        if search(subject.as_ref(), 20, 0).unwrap().worst > 1.0 {
            exceeded.push(subject.name());
        }
    }
    for kernel in ["MLU stable", "MLU paper", "tree by", "Ascend", "bounded"] {
        assert!(exceeded.iter().any(|name| name.starts_with(kernel)), "{kernel}: {exceeded:?}");
    }
}

#[test]
fn a_search_finds_every_f32_kernel_that_rounds_too_coarsely() {
    let mut missed = Vec::new();
    for subject in
        coarse_subjects().unwrap().iter().filter(|subject| subject.name().ends_with("f32"))
    {
        let worst = search(subject.as_ref(), 60, 0).unwrap().worst;
        if worst <= 1.0 {
            missed.push((subject.name(), worst));
        }
    }
    assert!(missed.is_empty(), "{missed:?}");
}
