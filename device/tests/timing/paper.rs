//! The shipped constants against the paper's measurements.

use tileproof_device::kernels::mlu::Accumulation::{Blelloch, BrentKung, Direct};
use tileproof_device::timing;

use crate::support::cycles;
use crate::table2::{Case, TABLE_2};

#[test]
fn every_measured_time_is_modelled_within_a_tenth() {
    for case in &TABLE_2 {
        let modelled = cycles(&case.program(Direct));
        assert!((modelled / case.measured_us - 1.0).abs() < 0.1, "{:?}: {modelled}", case.shape);
    }
}

#[test]
fn the_published_tiling_leaves_cores_idle() {
    let busy = TABLE_2.map(|case| timing::time(&case.program(Direct)).unwrap().busy_cores);
    assert_eq!(busy, [20, 32, 2, 1, 1, 3, 1, 32, 32, 32]);
}

#[test]
fn blelloch_is_slower_on_every_shape_as_the_paper_found() {
    for case in &TABLE_2 {
        assert!(
            cycles(&case.program(Blelloch)) > cycles(&case.program(Direct)),
            "{:?}",
            case.shape
        );
    }
}

/// Without the swaps, twice the adds pay only where direct accumulation mostly stalls.
#[test]
fn brent_kung_is_slower_in_one_dimension_and_on_wide_rows() {
    let is_slower = |case: &Case| cycles(&case.program(BrentKung)) > cycles(&case.program(Direct));
    for case in &TABLE_2 {
        assert_eq!(is_slower(case), case.shape.len() == 1, "{:?}", case.shape);
    }
    assert!(is_slower(&Case { shape: &[4, 32, 2048], dim: 1, measured_us: f64::NAN }));
}
