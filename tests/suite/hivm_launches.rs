//! What a verdict on a module covers: the whole launch, the whole log and the whole output.

use tileproof::hivm::{Launch, Module, ModuleReport};
use tileproof::kernel::{CheckOptions, FindingKind, Safety};
use tileproof::{Tensor, Verdict};

use crate::hivm::{SUM, assert_found, assert_undecided, check, edited, two_blocks};

const WITH_GRID: (&str, &str) = (
    "%rows: index) {",
    "%gx: i32, %gy: i32, %gz: i32) attributes {WorkspaceArgIdx = 1 : i64} {\n\
     %rows = arith.index_cast %gy : i32 to index",
);
const STORE: &str = "hivm.hir.store ins(%sum : !ub) outs(%to : !row)";

fn assumes(report: &ModuleReport, phrase: &str) -> bool {
    report.check.assumptions.iter().any(|assumption| assumption.contains(phrase))
}

#[test]
fn a_grid_gives_the_blocks_and_the_last_three_arguments() {
    let module = edited(SUM, &[WITH_GRID]);
    let shaped = check(&module, &Launch::default().grid(&[2, 3]));
    assert!(assumes(&shaped, "the 4608 bytes") && !assumes(&shaped, "× 1 × 1"), "{shaped}");
    let flat = check(&module, &Launch::default().blocks(6));
    assert!(assumes(&flat, "the 1536 bytes") && assumes(&flat, "6 × 1 × 1"), "{flat}");
    let overrun = check(&module, &Launch::default().grid(&[2, 3]).bytes("x", 4000));
    assert_found(&overrun, "bounds", "launch: --blocks 6 --grid 2,3");
    for (launch, cause) in [
        (Launch::default().grid(&[2, 0]), "each from 1"),
        (Launch::default().grid(&[1; 4]), "up to three"),
        (Launch::default().grid(&[4096; 3]), "1 to 65535 blocks"),
        (Launch::default().grid(&[2]).arg("gy", 3), "given twice"),
    ] {
        let refused = module.check(&launch, &CheckOptions::default()).unwrap_err().to_string();
        assert!(refused.contains(cause), "{refused}");
    }
}

#[test]
fn part_of_a_launch_passes_no_command() {
    let whole = edited(SUM, &[WITH_GRID]);
    for (launch, phrase) in [
        (Launch::default(), "their number was not given"),
        (Launch::default().arg("gz", 1), "their number was not given"),
        (Launch::default().grid(&[2, 3]).blocks(5), "Only 5 of the grid's 6"),
    ] {
        let launch = launch.data("x", vec![1.0_f32; 2048].into());
        assert_undecided(&check(&whole, &launch), phrase);
        let ran = whole.run(&launch, &["y"], &CheckOptions::default()).unwrap();
        assert_eq!(ran.verdict(), Verdict::Undecided, "{ran}");
        assert_eq!(whole.equiv(&whole, &launch, 0).unwrap().verdict(), Verdict::Undecided);
    }
    let faulty = edited(SUM, &[WITH_GRID, ("hivm.hir.pipe_barrier[<PIPE_V>]", "")]);
    assert_found(&check(&faulty, &Launch::default().grid(&[2, 3]).blocks(1)), "race", "");
    let placeless = edited(SUM, &[("hivm.hir.get_block_idx -> i64", "arith.constant 0 : i64")]);
    assert_eq!(check(&placeless, &Launch::default().arg("rows", 1)).check.verdict, Safety::Safe);
}

#[test]
fn a_kernel_that_reads_its_place_along_y_needs_the_shape_of_its_grid() {
    let along_y =
        "%flat = arith.trunci %id : i64 to i32\n%py = arith.remsi %flat, %gy : i32\n%start =";
    let module = edited(SUM, &[WITH_GRID, ("%start =", along_y)]);
    assert_undecided(&check(&module, &Launch::default().blocks(4)), "Give the shape with --grid");
    for launch in [Launch::default().blocks(1), Launch::default().grid(&[4])] {
        assert_eq!(check(&module, &launch).check.verdict, Safety::Safe);
    }
}

#[test]
fn an_output_with_gaps_or_with_no_writes_draws_a_warning() {
    let launch = two_blocks().arg("rows", 1);
    let warns = |edits: &[_], launch: &Launch| {
        let report = check(&edited(SUM, edits), launch).check;
        assert_eq!(report.verdict, Safety::Safe, "{report}");
        report.warnings.iter().any(|warning| warning.kind == FindingKind::Unwritten)
    };
    assert!(!warns(&[], &launch.clone().bytes("y", 512)));
    assert!(warns(&[], &launch.clone().bytes("y", 600)));
    assert!(warns(&[("(s0 * 64)", "(s0 * 65)")], &launch));
    let is_output = ("%y: !gm", "%y: !gm {tt.tensor_kind = 1 : i32}");
    assert!(warns(&[is_output, (STORE, "")], &launch));

    let given = launch.data("x", vec![0.0_f32; 200].into());
    let ran = edited(SUM, &[]).run(&given, &["y"], &CheckOptions::default()).unwrap();
    assert!(ran.to_string().contains("arg1 has no data, and starts as zeros"), "{ran}");
}

#[test]
fn a_lock_orders_the_blocks_that_take_it() {
    let lock_argument = (
        "%rows: index",
        "%rows: index, %locks: memref<?xi8, #hivm.address_space<gm>> \
         {hacc.arg_type = #hacc.arg_type<sync_block_lock>}",
    );
    let judged = |ops: &[&str]| {
        let (locks, lock) =
            ("memref<?xi8, #hivm.address_space<gm>>", "memref<1xi64, #hivm.address_space<gm>>");
        let spelled = |&op: &&str| match op {
            "store" => STORE.to_owned(),
            _ => format!("hivm.hir.{op} lock_var(%lock : {lock})"),
        };
        let lines: Vec<_> = ops.iter().map(spelled).collect();
        let text =
            format!("%lock = memref.view %locks[%c0][] : {locks} to {lock}\n{}", lines.join("\n"));
        let module = edited(SUM, &[lock_argument, ("(s0 * 64)", "(s0 * 0)"), (STORE, &text)]);
        check(&module, &Launch::default().blocks(3).arg("rows", 1))
    };
    let (lock, unlock) = ("sync_block_lock", "sync_block_unlock");
    assert_eq!(judged(&[lock, "store", unlock]).check.verdict, Safety::Safe);
    assert_eq!(judged(&[lock, "store", "free_lock_var"]).check.verdict, Safety::Safe);
    assert_found(&judged(&["store"]), "race", "written twice");
    assert_found(&judged(&[lock, unlock, "store"]), "race", "written twice");
    assert_found(&judged(&[lock, "store"]), "deadlock", "ticket 1");
    assert_found(&judged(&[lock, "store", unlock, lock, unlock]), "deadlock", "ticket");
    assert_undecided(&judged(&[unlock]), "does not hold the lock");
}

#[test]
fn two_arguments_can_be_one_buffer() {
    let (module, launch) = (edited(SUM, &[]), two_blocks().alias("y", "x"));
    // With one row each block keeps to its own, and with two the second block stores into the first's.
    assert_eq!(check(&module, &launch.clone().arg("rows", 1)).check.verdict, Safety::Safe);
    assert_found(&check(&module, &launch.clone().arg("rows", 2)), "race", "--alias y=x");
    let in_place = launch.arg("rows", 1).data("x", vec![3.0_f32; 130].into());
    let ran = module.run(&in_place, &["x"], &CheckOptions::default()).unwrap();
    assert_eq!([127, 128].map(|at| ran.buffers[0].get(at)), [0.0, 3.0]);
}

fn dump(pass: &str, kernel: &str, flag_op: &str) -> String {
    format!(
        "// -----// IR Dump Before Pass ({pass}) //----- //\nmodule {{
      func.func @{kernel}(%x: memref<8xf32, #hivm.address_space<gm>>) {{
        %at = arith.constant 0 : i64
        %tile = hivm.hir.pointer_cast(%at) : memref<8xf32, #hivm.address_space<ub>>
        hivm.hir.{flag_op}_flag[<PIPE_V>, <PIPE_S>, <EVENT_ID0>]
        return
      }}\n}}\n\n"
    )
}

#[test]
fn a_compilers_log_is_judged_by_its_last_dump_under_the_logs_own_line_numbers() {
    let dumps = dump("early", "copy", "set") + &dump("late", "copy", "wait");
    let log = format!("warning: slow\n{dumps}[ERROR] Cannot find hivmc\n");
    for text in [log.replace('\n', "\r\n"), log] {
        let found = check(&Module::parse("log", text).unwrap(), &Launch::default()).check.findings;
        assert_eq!((found[0].kind.name(), &found[0].lines[..]), ("deadlock", &[17][..]));
    }
}

#[test]
fn no_kernel_of_a_log_is_dropped() {
    let last = |kernel, flag_op| dump("convert-hivm-to-std", kernel, flag_op);
    let log = Module::parse("log", last("hangs", "wait") + &last("leaks", "set")).unwrap();
    let refused = log.check(&Launch::default(), &CheckOptions::default()).unwrap_err();
    assert!(refused.to_string().contains(r#"("hangs", "leaks"); choose one"#), "{refused}");
    assert_found(&check(&log, &Launch::default().kernel("hangs")), "deadlock", "");
    assert_found(&check(&log, &Launch::default().kernel("leaks")), "flag-leak", "");
    let (hangs, sound) = (last("hangs", "wait"), last("copy", "set"));
    let headless = hangs.split_once('\n').unwrap().1;
    let cut_short = dump("early", "hangs", "wait").replace("return", "%%");
    for (text, cause) in [
        (last("copy", "wait") + &sound, "several compilations"),
        (dump("late", "copy", "wait") + &dump("late", "copy", "set"), "several compilations"),
        (format!("{headless}{sound}"), "log:1: this module is no dump"),
        (format!("{sound}done\n{headless}"), "log:12: this module is no dump"),
        (cut_short + &sound, "log:7:"),
        (format!("error: Failed to run BiShengHIR pipeline\n{sound}"), "a compilation failed"),
    ] {
        let refused = Module::parse("log", text).unwrap_err().to_string();
        assert!(refused.contains(cause), "{refused}");
    }
    let unknown = dump("early", "copy", "wait").replace("return", "%%");
    assert_found(
        &check(&Module::parse("log", unknown + &sound).unwrap(), &Launch::default()),
        "flag-leak",
        "",
    );
}

fn bytes_of(values: &[f32]) -> Tensor {
    let bytes = values.iter().flat_map(|value| value.to_le_bytes());
    bytes.map(u8::cast_signed).collect::<Vec<_>>().into()
}

#[test]
fn two_arguments_may_be_views_of_one_allocation() {
    let module = edited(SUM, &[]);
    let ramp: Vec<_> = (0..128).map(|n| n as f32).collect();
    let views =
        Launch::default().blocks(1).arg("rows", 1).raw("x", bytes_of(&ramp)).alias("y", "x");
    let ran =
        module.run(&views.clone().offset("y", 256), &["x"], &CheckOptions::default()).unwrap();
    let expected: Vec<_> = (0..64).chain(-63..=0).map(|n| n as f32).collect();
    assert_eq!(ran.buffers, [bytes_of(&expected)], "{ran}");
    assert_found(&check(&module, &views.clone().offset("y", 260)), "bounds", "260..516");
    let refused = module.check(&views.offset("y", 513), &CheckOptions::default()).unwrap_err();
    assert!(refused.to_string().contains("at least that many bytes"), "{refused}");
}

#[test]
fn a_pointer_that_is_made_of_an_integer_needs_a_buffer_at_its_address() {
    let made = "%at = memref.extract_aligned_pointer_as_index %y : !gm -> index\n\
        %own = arith.index_cast %at : index to i64\n%step = arith.constant 4096 : i64\n\
        %far = arith.addi %own, %step : i64\n\
        %other = hivm.hir.pointer_cast(%far) [%c1] : !gm\n%to = memref.reinterpret_cast %other";
    let module = edited(SUM, &[("%to = memref.reinterpret_cast %y", made)]);
    let launch = Launch::default().blocks(1).arg("rows", 0).bytes("y", 256);
    assert_undecided(&check(&module, &launch), "no given address");
    let launch = launch.address("y", 4096);
    assert_undecided(&check(&module, &launch), "every known buffer");
    let held = |len| launch.clone().held(8192, vec![1.0_f32; len].into());
    assert_eq!(check(&module, &held(64)).check.verdict, Safety::Safe);
    assert_found(&check(&module, &held(63)), "bounds", "`held0`");
}

#[test]
fn a_scalar_load_of_gm_is_undecided_only_once_its_bytes_are_written() {
    let load = |index| {
        format!("%at = arith.constant {index} : index\n%back = memref.load %y[%at] : !gm\n  return")
    };
    let launch = Launch::default().blocks(1).arg("rows", 0);
    assert_eq!(check(&edited(SUM, &[("return", &load(64))]), &launch).check.verdict, Safety::Safe);
    assert_undecided(&check(&edited(SUM, &[("return", &load(63))]), &launch), "not coherent");
}
