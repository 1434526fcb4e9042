//! The modelled times of whole grouped matmuls.

use tileproof_device::kernels::ascend::{self, Device, Problem, Settings};
use tileproof_device::timing;
use tileproof_tensor::Activation::FastGelu;

use crate::case_study::{PIPES, PROFILED, STAGES, pipe_times};
use crate::support::cycles;

fn is_within(share: f64, modelled: f64, measured: f64) -> bool {
    (modelled / measured - 1.0).abs() <= share
}

fn time(n: usize, counts: &[usize], change: impl FnOnce(&mut Settings)) -> f64 {
    let mut settings = Settings::default();
    change(&mut settings);
    let problem = Problem::new(1024, n, counts, FastGelu);
    cycles(&ascend::grouped_matmul(&problem, &settings).unwrap().program)
}

#[test]
fn the_stages_are_in_order_and_near_their_measured_times() {
    let times = STAGES.each_ref().map(|stage| cycles(&stage.program()));
    assert!(times.is_sorted_by(|before, after| *after < 0.99 * before), "{times:?}");
    for (stage, time) in STAGES.iter().zip(times) {
        assert!(is_within(0.05, time, stage.measured_us), "{times:?}");
    }
}

#[test]
fn pipe_times_match_the_profiled_launches() {
    for (row, (case, measured)) in PROFILED.iter().enumerate() {
        let timing = timing::time(&case.program()).unwrap();
        assert!(is_within(0.15, timing.modelled_time_us, case.measured_us), "{timing:?}");
        for (column, modelled) in pipe_times(&timing).into_iter().enumerate() {
            // The constants come from the first row. The others contend for GM more than is modelled.
            let share = match (row, column) {
                (0, _) => 0.005,
                (_, 0 | 1 | 4) => 0.03,
                (_, 3) => 0.45,
                _ => 0.27,
            };
            let pipe = PIPES[column];
            assert!(is_within(share, modelled, measured[column]), "{row} {pipe:?}: {modelled}");
        }
    }
}

#[test]
fn both_kinds_of_core_are_counted_and_named() {
    let timings = [0, 1].map(|stage| timing::time(&STAGES[stage].program()).unwrap());
    assert_eq!(
        timings.each_ref().map(|timing| (timing.busy_cores, timing.cores)),
        [(16, 72), (24, 72)]
    );
    let kinds: Vec<_> = timings[0].pipes.iter().map(|used| used.core).collect();
    assert_eq!(kinds, [&["cube core"; 6][..], &["vector core"; 4]].concat());
}

#[test]
fn the_l2_hint_helps_only_when_the_weights_exceed_l2() {
    let gain = |device, n, counts: &[usize]| {
        let [with, without] = [true, false].map(|hint| {
            time(n, counts, |settings| (settings.device, settings.l2_hint) = (device, hint))
        });
        without / with
    };
    // 128 MiB of weights, against 192 and 96 MiB of L2; then 512 MiB.
    let gains = [
        gain(Device::Ascend910B1, 8192, &[128; 16]),
        gain(Device::Ascend910B4, 8192, &[128; 16]),
        gain(Device::Ascend910B1, 2048, &[32; 256]),
    ];
    assert!(is_within(0.001, gains[0], 1.0) && gains[1] > 1.05 && gains[2] > 1.05, "{gains:?}");
}

#[test]
fn small_tiles_and_padding_cost_time() {
    let usual = time(2048, &[128; 8], |_| {});
    let changes: [fn(&mut Settings); 5] = [
        |settings| settings.tile_m = 16,
        |settings| settings.tile_n = 32,
        |settings| settings.tile_k = 32,
        |settings| (settings.tile_k, settings.k_steps) = (64, 1),
        |settings| settings.vector_rows = 8,
    ];
    let times = changes.map(|change| time(2048, &[128; 8], change));
    assert!(times.iter().all(|&time| time > 1.05 * usual), "{times:?} against {usual}");
    assert!(time(2048, &[129; 8], |_| {}) > 1.05 * usual);
}
