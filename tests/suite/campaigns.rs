//! Campaigns against kernels that are closures. The Python tests run them at full size.

use std::collections::BTreeSet;
use std::convert::Infallible;

use arbitrary::{Arbitrary, Unstructured};
use tileproof::campaign::{
    Answer, AnyOperator, Campaign, Demand, Family, Fault, Finding, Hunt, Inputs, MatmulSettings,
    ScanSettings, Settings, Trial,
};
use tileproof::{Activation, DType, Grade, Operand, ReferenceOptions, Tensor, Verdict};
use tileproof_kit::properties::{CampaignCase, campaign_is_fair};
use tileproof_tensor::with_real;

use crate::support::{scan_keeping, tensor};

fn campaign(operator: AnyOperator, require: Option<Grade>, max_elements: usize) -> Campaign {
    let demand = Demand { require, ..Demand::default() };
    Campaign::new(Settings { operator, demand, seed: 1, random_cases: 40, max_elements }).unwrap()
}

fn scan(dtype: DType) -> AnyOperator {
    AnyOperator::Scan(ScanSettings { dtype, reverse: false, exclusive: false, finite: false })
}

fn matmul(act: Activation, out_dtype: DType) -> AnyOperator {
    let (group_list_type, weight_format) = Default::default();
    let (pertoken_scale, bias, spare_rows) = (None, None, false);
    AnyOperator::Matmul(MatmulSettings {
        act,
        group_list_type,
        weight_format,
        out_dtype,
        scale_dtype: DType::F32,
        pertoken_scale,
        bias,
        spare_rows,
    })
}

fn exact(inputs: &Inputs) -> Tensor {
    inputs.reference(&ReferenceOptions::default()).unwrap().outputs.remove(0)
}

fn run(campaign: &Campaign, mut kernel: impl FnMut(&Inputs) -> Answer) -> Vec<Trial> {
    let mut kernel = |inputs: &Inputs| Ok::<_, Infallible>(kernel(inputs));
    let Ok(trials) = Hunt::new(campaign, &mut kernel, None).run(campaign.cases());
    trials
}

#[track_caller]
fn finding(campaign: &Campaign, kernel: impl FnMut(&Inputs) -> Answer) -> Finding {
    match run(campaign, kernel).pop() {
        Some(Trial::Failed(finding)) => finding,
        other => panic!("the last trial is {other:?}"),
    }
}

/// The exact result, as if one element of an operand were `value`.
fn misreading(inputs: &Inputs, role: Operand, position: usize, value: f64) -> Tensor {
    let mut inputs = inputs.clone();
    let (_, operand) = inputs.tensors.iter_mut().find(|(known, _)| *known == role).unwrap();
    let read = |at| if at == position { value } else { operand.get(at) };
    let values: Vec<_> = (0..operand.len()).map(read).collect();
    *operand = tensor::<f64>(operand.shape(), &values).to_dtype(operand.dtype()).unwrap();
    exact(&inputs)
}

fn ignoring(position: usize) -> impl Fn(&Inputs) -> Answer {
    move |inputs| Answer::from(misreading(inputs, Operand::Input, position, f64::NEG_INFINITY))
}

fn case_named(campaign: &Campaign, start: &str) -> Inputs {
    campaign.inputs(campaign.cases().find(|&n| campaign.describe(n).starts_with(start)).unwrap())
}

/// Leaving out an input makes its own result the one before. That must be further off than the bound
/// and the kernel's own error together.
#[test]
fn every_input_of_the_papers_longest_line_matters() {
    for dtype in [DType::F32, DType::F64] {
        let campaign = campaign(scan(dtype), None, Settings::MAX_ELEMENTS);
        let len = if dtype == DType::F32 { 9_388_608 } else { 1_048_576 };
        let inputs = case_named(&campaign, &format!("[{len}] along dim 0, a gentle"));
        let (y, format) = (exact(&inputs), dtype.format().unwrap());
        let one_late = (0..len).map(|at| if at > 0 { y.get(at - 1) } else { f64::NEG_INFINITY });
        let halfway: Vec<_> =
            one_late.zip(0..).map(|(late, at)| late.midpoint(y.get(at))).collect();
        let actual = with_real!(format, T => tensor::<T>(&[len], &halfway));
        let report = inputs.audit(&[actual], &Default::default()).unwrap();
        assert_eq!(report.violations, len as u64, "{dtype}");
    }
}

#[test]
fn an_ignored_input_is_found_in_every_type_and_shrunk_to_one_spike() {
    let mut random = fastrand::Rng::with_seed(5);
    for dtype in [DType::F16, DType::BF16, DType::F32, DType::F64] {
        let campaign = campaign(scan(dtype), None, 70_000);
        for position in [50_000, random.usize(..70_000)] {
            let found = finding(&campaign, ignoring(position));
            let input = found.inputs.tensor(Operand::Input).unwrap();
            assert!(input.len() < position + position / 8 + 2, "{dtype} {:?}", input.shape());
            if dtype == DType::F32 {
                let live: Vec<_> = (0..input.len()).filter(|&at| input.get(at) != 0.0).collect();
                assert_eq!(live, [position], "{dtype}");
            }
        }
    }
}

#[test]
fn ramps_in_16_bits_show_an_ignored_input_at_sampled_positions() {
    let mut random = fastrand::Rng::with_seed(2);
    for dtype in [DType::F16, DType::BF16] {
        let campaign = campaign(scan(dtype), None, 200_000);
        let is_ramp = |&case: &usize| {
            let description = campaign.describe(case);
            description.contains("ramp") && !description.split(']').next().unwrap().contains(',')
        };
        let ramps: Vec<_> =
            campaign.cases().rev().filter(is_ramp).map(|n| campaign.inputs(n)).collect();
        for position in (0..25).map(|_| random.usize(..200_000)) {
            let shows = |inputs: &Inputs| {
                let actual = misreading(inputs, Operand::Input, position, f64::NEG_INFINITY);
                inputs.audit(&[actual], &Default::default()).unwrap().verdict == Verdict::Fail
            };
            assert!(ramps.iter().any(shows), "{dtype} at {position}");
        }
    }
}

fn serial_in_f32(inputs: &Inputs) -> Answer {
    let input = inputs.tensor(Operand::Input).unwrap();
    if input.shape().len() > 1 {
        return Answer::Declined;
    }
    let x: Vec<_> = (0..input.len()).map(|at| input.get(at)).collect();
    let mut y = scan_keeping(&x, |total| f64::from(total as f32));
    x.iter().position(|x| x.is_nan()).into_iter().for_each(|first| y[first..].fill(f64::NAN));
    Answer::from(tensor::<f32>(input.shape(), &y))
}

#[test]
fn a_serial_kernel_fails_tree_as_a_matter_of_accuracy_and_passes_serial_on_short_lines() {
    let Fault::Wrong(report) =
        finding(&campaign(scan(DType::F32), None, 300_000), serial_in_f32).fault
    else {
        panic!("no audit");
    };
    assert!(report.diagnosis.iter().any(|line| line.contains("accuracy")), "{report}");

    let lenient = campaign(scan(DType::F32), Some(Grade::Serial), 9000);
    let trials = run(&lenient, serial_in_f32);
    assert!(!trials.iter().any(|trial| matches!(trial, Trial::Undecided(_) | Trial::Failed(_))));
    assert!(trials.iter().filter(|trial| matches!(trial, Trial::Passed(_))).count() > 150);
}

#[test]
fn a_serial_campaign_shows_drift_and_lost_inputs_on_long_lines() {
    let lenient = campaign(scan(DType::F32), Some(Grade::Serial), 300_000);
    let trials = run(&lenient, serial_in_f32);
    assert!(trials.iter().any(|trial| matches!(trial, Trial::Undecided(_))));
    assert!(!trials.iter().any(|trial| matches!(trial, Trial::Failed(_))));
    for position in [5_000, 50_000] {
        let found =
            finding(&lenient, |inputs| match inputs.tensor(Operand::Input).unwrap().shape() {
                [_] => ignoring(position)(inputs),
                _ => Answer::Declined,
            });
        assert_eq!(found.inputs.tensor(Operand::Input).unwrap().len(), position + 1);
    }
}

#[test]
fn every_weight_and_every_x_of_a_matmul_matters() {
    for (act, dtype) in [(Activation::Relu, DType::F16), (Activation::Gelu, DType::BF16)] {
        let inputs = case_named(
            &campaign(matmul(act, dtype), None, 20_000),
            "5 × 129 × 19 in groups of [3, 0",
        );
        // The second of the three groups is empty.
        let weights = (0..3 * 129 * 19).filter(|at| at / (129 * 19) != 1).step_by(5);
        let positions = weights.map(|at| (Operand::Weight, at));
        for (role, position) in positions.chain((0..5 * 129).map(|at| (Operand::X, at))) {
            let report =
                inputs.audit(&[misreading(&inputs, role, position, 0.0)], &Default::default());
            assert_eq!(report.unwrap().verdict, Verdict::Fail, "{act} {role} {position}");
        }
    }
}

/// The families that are left with no case when a kernel takes only some inputs.
fn untested(campaign: &Campaign, takes: impl Fn(&Inputs) -> bool) -> Vec<Family> {
    let mut left: BTreeSet<_> = campaign.cases().flat_map(|case| campaign.families(case)).collect();
    for case in campaign.cases() {
        let families = campaign.families(case);
        if families.iter().any(|family| left.contains(family)) && takes(&campaign.inputs(case)) {
            left.retain(|family| !families.contains(family));
        }
    }
    left.into_iter().collect()
}

#[test]
fn every_family_has_a_case_of_each_usual_alignment() {
    let campaign = campaign(matmul(Activation::Gelu, DType::F16), None, 2 << 20);
    for [rows, k, n] in [[1, 16, 32], [1, 64, 64], [1, 256, 256], [128, 128, 128]] {
        let takes = |inputs: &Inputs| {
            let shape = inputs.tensor(Operand::Weight).unwrap().shape();
            let counts = inputs.tensor(Operand::GroupList).unwrap().values::<i64>().unwrap();
            shape[1].is_multiple_of(k)
                && shape[2].is_multiple_of(n)
                && counts.iter().all(|&count| (count as usize).is_multiple_of(rows))
        };
        assert_eq!(untested(&campaign, takes), [], "{rows} × {k} × {n}");
    }
}

#[test]
fn every_family_has_a_case_of_each_usual_rank_along_the_last_dim() {
    let campaign = campaign(scan(DType::F32), None, 200_000);
    for rank in 1..=3 {
        let takes = |inputs: &Inputs| {
            let shape = inputs.tensor(Operand::Input).unwrap().shape();
            let is_last = [-1, rank as isize - 1].contains(&inputs.dim);
            shape.len() == rank && is_last && shape[rank - 1].is_multiple_of(1024)
        };
        assert_eq!(untested(&campaign, takes), [], "rank {rank}");
    }
}

#[test]
fn only_a_bound_in_16_bits_leaves_positions_out_of_reach() {
    let reach = |dtype, require, compute, max_elements| {
        let demand = Demand { require, compute, ..Demand::default() };
        Settings { operator: scan(dtype), demand, seed: 0, random_cases: 0, max_elements }.reach()
    };
    for dtype in [DType::F16, DType::BF16, DType::F32, DType::F64] {
        for require in [None, Some(Grade::Serial)] {
            for max_elements in [64, 10_000, Settings::MAX_ELEMENTS] {
                assert_eq!(reach(dtype, require, None, max_elements), None, "{dtype} {require:?}");
            }
        }
    }
    for dtype in [DType::F16, DType::BF16] {
        let covered = reach(dtype, None, Some(dtype), Settings::MAX_ELEMENTS).unwrap();
        assert_eq!(reach(dtype, None, Some(dtype), covered), None, "{dtype} to {covered}");
    }
}

#[test]
fn an_error_is_shrunk_without_slipping_to_another_kind() {
    let found = finding(&campaign(scan(DType::F32), None, 5000), |inputs| {
        let input = inputs.tensor(Operand::Input).unwrap();
        let kind = match input.len() {
            700.. => "too long",
            _ if input.len() > 600 && (0..input.len()).all(|at| input.get(at) == 0.0) => "other",
            _ => return Answer::from(exact(inputs)),
        };
        Answer::Error { kind: kind.to_owned(), message: String::new() }
    });
    assert!(matches!(&found.fault, Fault::Error { kind, .. } if kind == "too long"));
    assert!((700..720).contains(&found.inputs.tensor(Operand::Input).unwrap().len()));
}

#[test]
fn a_failure_that_does_not_repeat_is_still_reported() {
    let mut calls = 0;
    let found = finding(&campaign(scan(DType::F32), None, 5000), |inputs| {
        calls += 1;
        let value = if calls == 90 { f64::NAN } else { inputs.tensors[0].1.get(0) };
        Answer::from(misreading(inputs, Operand::Input, 0, value))
    });
    assert!(
        matches!(found.fault, Fault::Wrong(_))
            && found.outputs.first().is_some_and(|y| y.get(0).is_nan())
    );
}

#[test]
fn batches_cover_each_case_once_and_seeds_change_the_data() {
    let first = campaign(scan(DType::F16), None, Settings::MAX_ELEMENTS);
    assert!(first.batches().into_iter().flatten().eq(first.cases()));
    let (operator, demand) = (scan(DType::F16), Demand::default());
    let settings = Settings { operator, demand, seed: 2, random_cases: 40, max_elements: 999 };
    let name = "[129] along dim 0, normal";
    assert_eq!(case_named(&first, name), case_named(&first.clone(), name));
    assert_ne!(case_named(&first, name), case_named(&Campaign::new(settings).unwrap(), name));
}

#[test]
fn any_campaign_passes_a_sound_kernel_and_shrinks_a_spoiled_one() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..200 {
        let bytes = [(); 32].map(|()| random.u8(..));
        campaign_is_fair(&CampaignCase::arbitrary(&mut Unstructured::new(&bytes)).unwrap());
    }
}
