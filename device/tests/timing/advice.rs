//! Advice on a grouped matmul.

use tileproof_device::kernels::ascend::{self, Problem, Ratio, Settings, advice};
use tileproof_device::program::Op;
use tileproof_device::program::target::Pipe;
use tileproof_tensor::{Activation, DType};

use crate::case_study::STAGES;
use crate::support::cycles;

#[test]
fn each_stage_is_led_to_the_next() {
    let leads = [
        ("Vector bound: ", "--ratio 1:2"),
        ("Waiting on the workspace: ", "--slots 4"),
        ("Copies not hidden: ", "--vector-buffers 2"),
    ];
    for (pair, (opening, flag)) in STAGES.windows(2).zip(leads) {
        let first = &advice(&pair[0].problem(), &pair[0].settings())[0];
        let [before, after] = [0, 1].map(|n| cycles(&pair[n].program()));
        let ending = format!("{flag} takes the modelled time from {before:.1} to {after:.1} µs.");
        assert!(first.starts_with(opening) && first.ends_with(&ending), "{first}");
    }
}

#[test]
fn the_last_stage_is_told_its_bound_and_its_idle_cores() {
    let sentences = advice(&STAGES[3].problem(), &STAGES[3].settings());
    let [bound, idle] = &sentences[..] else { panic!("{sentences:?}") };
    assert!(bound.starts_with("Bound by loads from GM") && !bound.contains("--"), "{bound}");
    assert!(idle.contains("8 of the 24 cube cores; --cores 24 takes"), "{idle}");
}

#[test]
fn too_few_tiles_leave_cores_idle() {
    let sentences =
        advice(&Problem::new(1024, 512, &[128], Activation::Relu), &Settings::default());
    assert!(sentences[0].starts_with("Bound by latency"), "{sentences:?}");
    assert!(sentences[1].contains("2 of the 24 cube cores; --tile-n 128 takes"), "{sentences:?}");
}

#[test]
fn every_flag_is_new_and_modelled_as_faster() {
    let (mut random, mut flags) = (fastrand::Rng::with_seed(7), 0);
    for _ in 0..60 {
        let counts: Vec<_> =
            (0..random.usize(1..6)).map(|_| random.usize(..3) * random.usize(..150)).collect();
        let activation =
            [Activation::Relu, Activation::Silu, Activation::GeluTanh][random.usize(..3)];
        let mut problem =
            Problem::new(random.usize(..700), random.usize(1..1500), &counts, activation);
        (problem.has_bias, problem.has_pertoken_scale) = (random.bool(), random.bool());
        problem.out_dtype = [DType::F16, DType::BF16][random.usize(..2)];
        let mut settings = Settings::default();
        (settings.cores, settings.slots) = (Some(random.usize(1..5)), random.usize(1..6));
        settings.ratio = [Ratio::OneToOne, Ratio::OneToTwo][random.usize(..2)];
        settings.vector_buffers = random.usize(1..3);
        let time = |settings| cycles(&ascend::grouped_matmul(&problem, &settings).unwrap().program);
        for sentence in advice(&problem, &settings) {
            let Some((_, remedy)) = sentence.split_once("; --") else { continue };
            let (words, mut changed): (Vec<_>, _) = (remedy.split(' ').collect(), settings);
            match (words[0], words[1].parse()) {
                ("ratio", _) => changed.ratio = Ratio::OneToTwo,
                ("slots", Ok(slots)) => changed.slots = slots,
                ("vector-buffers", Ok(buffers)) => changed.vector_buffers = buffers,
                ("cores", Ok(cores)) => changed.cores = Some(cores),
                ("tile-n", Ok(columns)) => changed.tile_n = columns,
                _ => panic!("{sentence}"),
            }
            let after = time(changed);
            assert!(after < time(settings), "{sentence}");
            assert!(sentence.ends_with(&format!(" to {after:.1} µs.")), "{sentence}");
            flags += 1;
        }
    }
    assert!(flags > 60, "{flags}");
}

#[test]
fn a_flag_whose_launch_would_not_fit_is_not_advised() {
    let mut settings = STAGES[2].settings();
    settings.vector_rows = 32;
    let sentences = advice(&Problem::new(256, 8192, &[128], Activation::FastGelu), &settings);
    assert!(!sentences.concat().contains("--vector-buffers"), "{sentences:?}");
}

#[test]
fn a_launch_with_no_work_has_no_advice_and_one_that_hangs_no_profile() {
    let settings = Settings::default();
    let problem = |rows| Problem::new(64, 64, &[rows], Activation::Relu);
    assert_eq!(advice(&problem(0), &settings), [""; 0]);
    let program = ascend::grouped_matmul(&problem(16), &settings).unwrap().program;
    let deadlocked = program.edited(|_, step| match (step.pipe, &step.op) {
        (Pipe::Fixpipe, Op::Set(_)) => Vec::new(),
        _ => vec![step.clone()],
    });
    assert!(ascend::profile(&deadlocked).unwrap_err().to_string().contains("deadlock"));
}
