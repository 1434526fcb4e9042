//! Launches that are checked a block at a time and run on threads. A fault in one block of many must still show.

use std::sync::{Arc, Mutex};

use tileproof::hivm::{Launch, Module, Stage};
use tileproof::kernel::{CheckOptions, FindingKind, Safety, Schedule};
use tileproof::{Tensor, Verdict};

use crate::cli::Folder;
use crate::hivm::{SUM, assert_found, assert_undecided, check, edited};
use crate::support::{normal, tensor};

const BLOCKS: usize = 1000;
const STORE: &str = "hivm.hir.store ins(%sum : !ub) outs(%to : !row)";

fn large() -> Launch {
    Launch::default().blocks(BLOCKS).arg("rows", 2)
}

fn with_data() -> Launch {
    large().data("x", tensor::<f32>(&[BLOCKS * 128], &normal(BLOCKS * 128, 5)))
}

/// The kernel with one more edit, in which `%is_ordinary` is false in this block alone.
fn with_odd_block(block: usize, edit: (&str, &str)) -> Module {
    let test = format!(
        "%odd = arith.constant {block} : index\n\
         %is_ordinary = arith.cmpi ne, %block, %odd : index\n%start ="
    );
    edited(SUM, &[("%start =", &test), edit])
}

fn without_in_block(block: usize, op: &str) -> Module {
    with_odd_block(block, (op, &format!("scf.if %is_ordinary {{\n{op}\n}}")))
}

#[test]
fn a_fault_of_one_block_is_found_wherever_that_block_is() {
    let faults = [
        ("hivm.hir.pipe_barrier[<PIPE_V>]", "race"),
        ("hivm.hir.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]", "deadlock"),
        ("hivm.hir.vbrc ins(%zero : f32) outs(%start : !ub)", "uninitialised"),
    ];
    for (op, kind) in faults {
        for block in [0, 1, 777, BLOCKS - 1] {
            assert_found(&check(&without_in_block(block, op), &large()), kind, "");
        }
        let past_the_last = check(&without_in_block(BLOCKS, op), &large());
        assert_eq!(past_the_last.check.verdict, Safety::Safe, "{past_the_last}");
    }
    let racing = check(&without_in_block(777, faults[0].0), &large());
    assert_found(&racing, "race", "777");
}

#[test]
fn two_blocks_far_apart_can_race() {
    let place = "%place = affine.apply affine_map<()[s0] -> (s0 * 64)>()[%block]";
    let moved = "%row = arith.select %is_ordinary, %block, %c1 : index\n\
                 %place = affine.apply affine_map<()[s0] -> (s0 * 64)>()[%row]";
    assert_found(&check(&with_odd_block(901, (place, moved)), &large()), "race", "written twice");
    // A block then stores into the rows that an earlier one loads.
    assert_found(&check(&edited(SUM, &[]), &large().alias("y", "x")), "race", "");
    let in_place = Launch::default().blocks(BLOCKS).arg("rows", 1).alias("y", "x");
    assert_eq!(check(&edited(SUM, &[]), &in_place).check.verdict, Safety::Safe);
}

#[test]
fn bounds_and_gaps_are_those_of_the_whole_launch() {
    let whole = edited(SUM, &[]);
    let sized = |bytes| large().bytes("y", bytes);
    let warns = |module: &Module, launch: &Launch| {
        let warnings = check(module, launch).check.warnings;
        warnings.iter().any(|warning| warning.kind == FindingKind::Unwritten)
    };
    assert_found(&check(&whole, &sized(256 * BLOCKS - 4)), "bounds", "");
    assert!(!warns(&whole, &sized(256 * BLOCKS)));
    assert!(warns(&whole, &sized(256 * BLOCKS + 4)));
    assert!(warns(&without_in_block(500, STORE), &large()));
}

#[test]
fn instructions_and_time_are_those_of_the_whole_launch() {
    let of = |blocks| check(&edited(SUM, &[]), &large().blocks(blocks));
    let [one, whole, twice] = [1, 1920, 3840].map(of);
    assert_eq!(whole.check.instructions, 1920 * one.check.instructions);
    let [time, doubled] = [whole, twice].map(|report| report.timing.unwrap().modelled_time_us);
    assert!((1.8..2.1).contains(&(doubled / time)), "{time}, then {doubled}");
}

#[test]
fn a_run_gives_the_same_bits_on_any_threads_and_in_turn() {
    let module = edited(SUM, &[]);
    let output = |threads: usize, schedule| -> Tensor {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let run = || module.run_under(schedule, &with_data(), &["y"], &CheckOptions::default());
        let mut ran = pool.install(run).unwrap();
        assert_eq!(ran.verdict(), Verdict::Pass, "{ran}");
        ran.buffers.remove(0)
    };
    let in_turn = output(1, Schedule::Seed(1));
    assert_eq!(in_turn.len(), 64 * BLOCKS);
    assert!(in_turn.get(64 * BLOCKS - 1) < 0.0);
    for threads in [1, 2, 7] {
        assert_eq!(output(threads, Schedule::InOrder), in_turn, "{threads} threads");
    }
}

#[test]
fn a_report_is_the_same_on_any_threads() {
    let module = without_in_block(777, "hivm.hir.pipe_barrier[<PIPE_V>]");
    let [alone, shared] = [1, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| check(&module, &large())).to_json()
    });
    assert_eq!(alone, shared);
}

#[test]
fn progress_reaches_the_last_block_of_each_stage() {
    let heard = Arc::new(Mutex::new(Vec::new()));
    let list = heard.clone();
    let launch = with_data().progress(move |stage, finished, total| {
        list.lock().unwrap().push((stage, finished, total))
    });
    let ran = edited(SUM, &[]).run(&launch, &["y"], &CheckOptions::default()).unwrap();
    assert_eq!(ran.verdict(), Verdict::Pass);
    for stage in [Stage::Checking, Stage::Running] {
        for finished in [1, BLOCKS / 2, BLOCKS] {
            assert!(heard.lock().unwrap().contains(&(stage, finished, BLOCKS)), "{stage:?}");
        }
    }
}

#[test]
fn a_launch_that_would_pass_the_limit_is_undecided_after_a_few_blocks() {
    let report = check(&edited(SUM, &[]), &Launch::default().blocks(65_535).arg("rows", 5000));
    assert_undecided(&report, "over 1000000000 instructions");
    assert!(report.check.instructions < 10_000_000, "{report}");
}

#[test]
fn a_page_and_a_trace_show_the_faulty_block_of_a_large_launch() {
    let folder = Folder::new();
    let barrier = "hivm.hir.pipe_barrier[<PIPE_V>]";
    folder.write("k.mlir", without_in_block(777, barrier).text());
    let command =
        "check hivm k.mlir --blocks 1000 --arg arg2=2 --html page.html --trace trace.json";
    folder.json(command, 1);
    for file in ["page.html", "trace.json"] {
        assert!(folder.read(file).contains("777"), "{file}");
    }
}
