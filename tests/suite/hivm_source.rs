//! `run hivm` and `equiv` on Triton's own output, with no compiler.

use tileproof::hivm::{Launch, Module};
use tileproof::kernel::CheckOptions;
use tileproof::{Verdict, f16};

use crate::hivm::edited;
use crate::support::{normal, tensor};

const MASKED_K: &str = include_str!("../fixtures/hivm/verdicts/masked_k.ttadapter.mlir");
const GATHER: &str = include_str!("../fixtures/hivm/verdicts/masked_gather.ttadapter.mlir");

#[test]
fn a_masked_product_gives_the_values_of_plain_loops() {
    let [a, b] = [1, 2].map(|seed| tensor::<f16>(&[1024], &normal(1024, seed)));
    let launch = Launch::default().arg("arg6", 5).data("arg3", a.clone()).data("arg4", b.clone());
    let ran = edited(MASKED_K, &[]).run(&launch, &["arg5"], &CheckOptions::default()).unwrap();
    assert_eq!((ran.verdict(), ran.buffers[0].len()), (Verdict::Pass, 1024), "{ran}");
    for at in 0..1024 {
        let left = |k| if k < 5 { a.get(at / 32 * 32 + k) } else { 1.0 };
        let sum: f64 = (0..32).map(|k| left(k) * b.get(32 * k + at % 32)).sum();
        assert!((ran.buffers[0].get(at) - sum).abs() < 1e-4, "{at}");
    }
}

#[test]
fn two_sources_are_compared() {
    let (source, launch) = (edited(MASKED_K, &[]), Launch::default().arg("arg6", 5));
    let verdict = |other: &Module| source.equiv(other, &launch, 0).unwrap().verdict();
    assert_eq!(verdict(&source), Verdict::Pass);
    assert_eq!(verdict(&edited(MASKED_K, &[("1.000000e+00", "0.0")])), Verdict::Fail);
}

#[test]
fn a_run_goes_on_past_a_read_that_is_thrown_away() {
    let launch =
        Launch::default().arg("arg5", 8).arg("arg6", 4).data("arg3", vec![7_i32, 9].into());
    let ran = edited(GATHER, &[]).run(&launch, &["arg4"], &CheckOptions::default()).unwrap();
    assert!(ran.verdict() == Verdict::Fail && ran.to_string().contains("discarded-read"), "{ran}");
    let values: Vec<_> = (0..8).map(|at| ran.buffers[0].get(at)).collect();
    assert_eq!(values, [7.0, 7.0, 7.0, 7.0, 9.0, 9.0, 9.0, 9.0]);
}
