//! A compiled kernel has a modelled time, and can be run under any timing.

use std::collections::BTreeSet;

use serde_json::Value;
use tileproof::Tensor;
use tileproof::hivm::Launch;
use tileproof::kernel::{CheckOptions, Schedule};

use crate::cli::Folder;
use crate::hivm::{SUM, assert_found, check, edited, two_blocks};
use crate::support::{normal, tensor};

const NO_SYNCS: &str = include_str!("../fixtures/hivm/verdicts/no_syncs.mlir");
const ADD: &str = include_str!("../fixtures/hivm/dumps/corpus/add_tail.mb.mlir");

fn modelled_time(text: &str, launch: &Launch) -> f64 {
    check(&edited(text, &[]), launch).timing.unwrap().modelled_time_us
}

#[test]
fn modelled_time_grows_with_trips_and_with_waves_of_blocks() {
    let time =
        |blocks, rows| modelled_time(SUM, &Launch::default().blocks(blocks).arg("rows", rows));
    let [launch, ten, twenty] = [0, 10, 20].map(|rows| time(1, rows));
    assert!(((twenty - launch) / (ten - launch) - 2.0).abs() < 0.1, "{launch} {ten} {twenty}");
    // The chip has 48 vector cores.
    let [full, over] = [48, 49].map(|blocks| time(blocks, 10) - launch);
    assert!(full < 1.2 * (ten - launch) && over > 1.8 * (ten - launch), "{full} {over}");
}

#[test]
fn a_launch_that_hangs_has_no_time() {
    let module = edited(SUM, &[("<PIPE_MTE3>, <EVENT_ID0>", "<PIPE_MTE3>, <EVENT_ID1>")]);
    assert!(check(&module, &two_blocks().arg("rows", 1)).timing.is_none());
}

#[test]
fn a_trace_has_each_op_on_its_pipe_with_its_line() {
    let folder = Folder::new();
    folder.write("k.mlir", SUM);
    let report = folder.json("check hivm k.mlir --blocks 2 --arg rows=1,3 --trace trace.json", 0);
    assert_eq!(report["timed_launch"], "--blocks 2 --arg rows=3");
    assert_eq!(report["busy_cores"], 2);
    let trace: Value = serde_json::from_str(&folder.read("trace.json")).unwrap();
    let slices =
        || trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X");
    let subtractions: Vec<_> =
        slices().filter(|slice| slice["name"].as_str().unwrap().contains("vsub")).collect();
    assert_eq!(subtractions.len(), 2 * 3);
    assert!(subtractions[0]["args"].to_string().contains("line 32"), "{}", subtractions[0]);
    let end = |slice: &Value| slice["ts"].as_f64().unwrap() + slice["dur"].as_f64().unwrap();
    assert!(
        slices().map(end).fold(0.0, f64::max)
            <= report["modelled_time_us"].as_f64().unwrap() + 1e-3
    );
}

/// The distinct sums that an add of 3,900 elements gives, in program order and under twelve seeds.
fn outputs(text: &str) -> BTreeSet<Vec<u8>> {
    let input = |seed| tensor::<f32>(&[3900], &normal(3900, seed));
    let launch = two_blocks().arg("arg6", 3900).data("arg3", input(1)).data("arg4", input(2));
    let module = edited(text, &[]);
    let output = |schedule| {
        let run = module.run_under(schedule, &launch, &["arg5"], &CheckOptions::default()).unwrap();
        run.buffers[0].as_bytes().to_vec()
    };
    (0..12).map(Schedule::Seed).chain([Schedule::InOrder]).map(output).collect()
}

#[test]
fn only_a_racy_kernel_gives_other_bits_under_a_seed() {
    let [safe, racy] = [ADD, NO_SYNCS].map(outputs);
    assert_eq!(safe.len(), 1);
    assert!(racy.len() > 1 && racy.is_superset(&safe));
}

#[test]
fn the_command_saves_what_a_race_left() {
    let folder = Folder::new();
    folder.write("k.mlir", NO_SYNCS);
    folder.save("x.npy", &Tensor::from(vec![1.0_f32; 3900]));
    let is_spoiled = |seed: u64| {
        let data = "--data arg3=x.npy --data arg4=x.npy --save arg5=y.npy";
        folder.json(&format!("run hivm k.mlir --blocks 2 --arg arg6=3900 {data} --seed {seed}"), 1);
        let sums = folder.load("y.npy");
        (0..sums.len()).any(|at| sums.get(at) != 2.0)
    };
    assert!((0..8).any(is_spoiled));
}

#[test]
fn a_buffer_that_overwrites_its_own_name_is_told_apart_by_its_trip() {
    let text = "!gm = memref<8xf32, #hivm.address_space<gm>>
        !ub = memref<8xf32, #hivm.address_space<ub>>
        func.func @carry(%x: !gm, %y: !gm) {
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %c3 = arith.constant 3 : index
          %apart = arith.constant 64 : i64
          %at = arith.constant 0 : i64
          %first = hivm.hir.pointer_cast(%apart) : !ub
          hivm.hir.load ins(%x : !gm) outs(%first : !ub)
          %last = scf.for %i = %c0 to %c3 step %c1 iter_args(%old = %first) -> (!ub) {
            %new = hivm.hir.pointer_cast(%at) : !ub
            hivm.hir.pipe_barrier[<PIPE_ALL>]
            hivm.hir.load ins(%x : !gm) outs(%new : !ub)
            hivm.hir.pipe_barrier[<PIPE_ALL>]
            hivm.hir.store ins(%old : !ub) outs(%y : !gm)
            scf.yield %new : !ub
          }
          return
        }";
    let report = check(&edited(text, &[]), &Launch::default());
    assert_found(&report, "overlap", "`%new` of trip 0");
    assert_found(&report, "overlap", "`%new` of trip 1");
    let places = &report.check.findings[0].places;
    assert!(
        places.iter().all(|place| place.file == "k.mlir")
            && places.iter().any(|place| place.line == 16)
    );
}
