//! `check hivm`, `run hivm` and `equiv`, on small modules of our own.

use arbitrary::{Arbitrary, Unstructured};
use serde_json::json;
use tileproof::hivm::{Launch, Module, ModuleReport};
use tileproof::kernel::{CheckOptions, Safety};
use tileproof::{Tensor, Verdict, f16};
use tileproof_kit::properties::{ModuleCase, module_is_judged_consistently};

use crate::cli::Folder;
use crate::support::{normal, tensor};

pub const SUM: &str = include_str!("../../fuzz/kit/src/properties/hivm/running_sum.mlir");
const MIXED: &str = include_str!("../../fuzz/kit/src/properties/hivm/matmul_exp.mlir");
const EVERY_OP: &str = include_str!("../../fuzz/kit/src/properties/hivm/every_op.mlir");

/// Gives `SUM` a buffer that it does not use.
const SPARE: (&str, &str) = (
    "%id =",
    "%at_spare = arith.constant 1024 : i64\n%spare = hivm.hir.pointer_cast(%at_spare) : !ub\n%id =",
);

/// Each edit replaces the first place that has its text.
#[track_caller]
pub fn edited(text: &str, edits: &[(&str, &str)]) -> Module {
    let edit = |text: String, &(old, new): &(&str, &str)| {
        assert!(text.contains(old), "{old}");
        text.replacen(old, new, 1)
    };
    Module::parse("k.mlir", edits.iter().fold(text.to_owned(), edit)).unwrap()
}

pub fn two_blocks() -> Launch {
    Launch::default().blocks(2)
}

pub fn check(module: &Module, launch: &Launch) -> ModuleReport {
    module.check(launch, &CheckOptions::default()).unwrap()
}

#[track_caller]
pub fn assert_found(report: &ModuleReport, kind: &str, phrase: &str) {
    let mut findings = report.check.findings.iter();
    assert!(
        findings.any(|found| found.kind.name() == kind && found.message.contains(phrase)),
        "{report}"
    );
}

#[track_caller]
pub fn assert_undecided(report: &ModuleReport, phrase: &str) {
    assert_eq!(report.check.verdict, Safety::Undecided, "{report}");
    assert!(report.check.obstacles.iter().any(|obstacle| obstacle.contains(phrase)), "{report}");
}

fn run(module: &Module, launch: &Launch, wanted: &str) -> Vec<f64> {
    let ran = module.run(launch, &[wanted], &CheckOptions::default()).unwrap();
    assert_eq!(ran.verdict(), Verdict::Pass, "{ran}");
    (0..ran.buffers[0].len()).map(|at| ran.buffers[0].get(at)).collect()
}

#[test]
fn each_kind_of_fault_in_a_vector_kernel_is_found() {
    let launch = two_blocks().arg("rows", "0..3");
    assert_eq!(check(&edited(SUM, &[]), &launch).check.verdict, Safety::Safe);
    let wait = "hivm.hir.wait_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]\n  %place";
    for (old, new, kind, phrase) in [
        ("hivm.hir.pipe_barrier[<PIPE_V>]", "", "race", "--arg rows=1"),
        ("(s0 * 64)", "(s0 * 63)", "race", "written twice"),
        (
            "<PIPE_MTE3>, <EVENT_ID0>",
            "<PIPE_MTE3>, <EVENT_ID1>",
            "deadlock",
            "event 1 from vector to mte3 is never used",
        ),
        (wait, "%place", "flag-leak", "left set"),
        ("constant 512", "constant 32", "overlap", "line 26 places"),
        (
            "%new = hivm.hir.pointer_cast(%at_sum)",
            "%new = hivm.hir.pointer_cast(%at_tile)",
            "overlap",
            "--arg rows=2",
        ),
        ("constant 512", "constant 196608", "bounds", "32 bytes short"),
        ("constant 512", "constant 516", "alignment", "byte 516"),
        ("+ s2) * 64)", "+ s2) * 64 - 1)", "bounds", "bytes -4..252 of `arg0`"),
        ("hivm.hir.vbrc ins(%zero : f32) outs(%start : !ub)", "", "uninitialised", "`%start`"),
        ("%c1 = arith.constant 1", "%c1 = arith.constant 0", "invalid-launch", "never ends"),
    ] {
        assert_found(&check(&edited(SUM, &[(old, new)]), &launch), kind, phrase);
    }
}

#[test]
fn each_kind_of_fault_in_a_mixed_kernel_is_found() {
    assert_eq!(check(&edited(MIXED, &[]), &two_blocks()).check.verdict, Safety::Safe);
    let (unit, set) = (
        " unit_flag_mode([#hivm.unit_flag<ENABLED_WITH_UPDATE>])",
        "hivm.hir.sync_block_set[<CUBE>, <PIPE_FIX>, <PIPE_S>] flag = 0",
    );
    let wait = "hivm.hir.sync_block_wait[<VECTOR>, <PIPE_FIX>, <PIPE_S>] flag = 0";
    let flood = format!("{set}\n").repeat(16);
    for (edits, kind, phrase) in [
        (&[(unit, "")][..], "deadlock", "has its unit flag off"),
        (&[(unit, ""), (unit, "")], "race", "L0C"),
        (&[(set, "")], "deadlock", "cross-core flag 0"),
        (&[(set, ""), (wait, "")], "race", "`arg0`"),
        (
            &[("<PIPE_FIX>, <PIPE_S>] flag = 0", "<PIPE_MTE2>, <PIPE_S>] flag = 0")],
            "race",
            "`arg0`",
        ),
        (&[("<VECTOR>, <PIPE_FIX>, <PIPE_S>", "<VECTOR>, <PIPE_FIX>, <PIPE_V>")], "race", "`arg0`"),
        (&[(set, &flood)], "flag-overflow", "holds 15"),
        (&[("constant 1024", "constant 1000")], "bounds", "which has 2000: 48 past its end"),
        (&[(" + s1 * 128", "")], "race", "written twice"),
    ] {
        assert_found(&check(&edited(MIXED, edits), &two_blocks()), kind, phrase);
    }
}

#[test]
fn values_with_no_meaning_are_followed_though_something_wrote_them() {
    let narrow = [
        ("%true = ", "%n = arith.constant 9 : index\n%true = "),
        ("%side, %side :", "%side, %n :"),
    ];
    assert_undecided(&check(&edited(MIXED, &narrow), &two_blocks()), "padding of a product");
    let launch = two_blocks().arg("rows", 1);
    let reused = [
        ("outs(%new : !ub)", "outs(%new : !ub) temp_buffer(%spare : !ub)"),
        ("ins(%sum", "ins(%spare"),
        SPARE,
    ];
    assert_found(&check(&edited(SUM, &reused), &launch), "uninitialised", "a temporary buffer");
    let divided = (
        "constant 0.0 : f32",
        "constant 0 : i32\n%nothing = arith.divsi %zero, %zero : i32\n%fill = arith.sitofp %nothing : i32 to f32",
    );
    let filled = edited(SUM, &[divided, ("ins(%zero", "ins(%fill")]);
    assert_found(&check(&filled, &launch), "uninitialised", "division by zero");
    let second_cast = "%early = hivm.hir.pointer_cast(%at) : !ub\n%tile = ";
    let misread =
        edited(MIXED, &[("%tile = ", second_cast), ("vexp ins(%tile", "vexp ins(%early")]);
    assert_found(&check(&misread, &two_blocks()), "uninitialised", "`%early`");
}

#[test]
fn a_product_computes_every_row_unless_it_has_none() {
    let with_rows = |m: &str| {
        let constant = format!("%m = arith.constant {m} : index\n%true = ");
        edited(MIXED, &[("%true = ", &constant), ("%true, %side", "%true, %m")])
    };
    let same = edited(MIXED, &[]).equiv(&with_rows("5"), &two_blocks(), 0).unwrap();
    assert_eq!(same.verdict(), Verdict::Pass, "{same}");
    assert_eq!(check(&with_rows("5"), &two_blocks()).check.verdict, Safety::Safe);
    assert_eq!(check(&with_rows("0"), &two_blocks()).check.verdict, Safety::Faulty);
}

#[test]
fn an_op_may_overwrite_its_source_only_with_a_result_in_the_same_order() {
    let launch = two_blocks().arg("rows", 1);
    let scratch = ("outs(%new : !ub)", "outs(%new : !ub) temp_buffer(%spare : !ub)");
    assert_eq!(check(&edited(SUM, &[scratch, SPARE]), &launch).check.verdict, Safety::Safe);
    let on_source = edited(SUM, &[scratch, SPARE, ("constant 1024", "constant 256")]);
    assert_found(&check(&on_source, &launch), "overlap", "while it still reads them");
    let copy = |strides: &str| {
        let view =
            |strides| format!("memref<8x16xf32, strided<[{strides}]>, #hivm.address_space<ub>>");
        let (from, to) = (view(strides), view("16, 1"));
        let text = format!(
            "%p = memref.reinterpret_cast %tile to offset: [0], sizes: [8, 16], strides: [{strides}] : !ub to {from}
             %q = memref.reinterpret_cast %powers to offset: [0], sizes: [8, 16], strides: [16, 1] : !ub to {to}
             hivm.hir.copy ins(%p : {from}) outs(%q : {to})"
        );
        check(
            &edited(MIXED, &[("hivm.hir.vexp ins(%tile : !ub) outs(%powers : !ub)", &text)]),
            &two_blocks(),
        )
    };
    assert_eq!(copy("16, 1").check.verdict, Safety::Safe);
    assert_found(&copy("1, 8"), "overlap", "while it still reads them");
}

#[test]
fn a_mixed_kernel_that_contradicts_itself_is_never_safe() {
    let kept = (
        "!slot) unit_flag_mode([#hivm.unit_flag<ENABLED_WITH_",
        "!slot) unit_flag_mode([#hivm.unit_flag<ENABLED_WITHOUT_",
    );
    assert_found(&check(&edited(MIXED, &[kept]), &two_blocks()), "flag-leak", "unit flag");
    let task = "func.func @matmul_exp_infer_task_type_function() -> i8 attributes {hacc.function_kind = #hacc.function_kind<HOST>} {
        %code = arith.constant 10 : i8\nreturn %code : i8\n}\nfunc.func";
    for (edits, phrase) in [
        (&[("func.func", task)][..], "task type is 10"),
        (&[("wait[<VECTOR>", "wait[<CUBE>")], "the other kind of core"),
        (&[(" {dma_mode = #hivm.dma_mode<nz2nd>}", "")], "with these settings"),
        (
            &[("<nz2nd>}", "<nz2nd>, pre_quant = #hivm.fixpipe_pre_quant_mode<F322F16>}")],
            "with these settings",
        ),
        (
            &[
                ("<1x1x16x16xf32", "<1x2x16x16xf32"),
                ("<1x1x16x16xf16", "<1x2x16x16xf16"),
                ("<16x16xf16", "<32x16xf16"),
                ("%true = ", "%m = arith.constant 32 : index\n%true = "),
                ("%true, %side", "%true, %m"),
            ],
            "its own unit flag",
        ),
    ] {
        assert_undecided(&check(&edited(MIXED, edits), &two_blocks()), phrase);
    }
    let rounded = edited(MIXED, &[("mmadL1 ", "mmadL1 {enable_HF32} ")]);
    assert_eq!(check(&rounded, &two_blocks()).check.verdict, Safety::Safe);
    assert_eq!(
        edited(MIXED, &[]).equiv(&rounded, &two_blocks(), 0).unwrap().verdict(),
        Verdict::Undecided
    );
    let huge = [
        ("!ub = memref<128", "!big = memref<99999xf32, #hivm.address_space<ub>>\n!ub = memref<128"),
        ("%sums =", "%lost = memref.alloc() : !big\n%sums ="),
    ];
    assert_undecided(&check(&edited(MIXED, &huge), &two_blocks()), "gave `%lost` no address");
}

#[test]
fn equiv_seeks_both_sides_of_a_branch_and_says_what_it_did_not_compare() {
    let launch = two_blocks().arg("rows", 1);
    let branching = |limit: &str, op: &str| {
        let branch = format!(
            "%limit = arith.constant {limit} : f32\n%is_high = arith.cmpf ogt, %shift, %limit : f32
             scf.if %is_high {{\nhivm.hir.{op} ins(%shifted : !ub) outs(%shifted : !ub)\n}}\n%new ="
        );
        edited(SUM, &[("%new =", &branch)])
    };
    let equiv =
        |limit| branching(limit, "vabs").equiv(&branching(limit, "vrelu"), &launch, 0).unwrap();
    assert_eq!(equiv("50.0").verdict(), Verdict::Fail);
    assert_eq!(equiv("5.0e9").verdict(), Verdict::Fail);
    assert!(equiv("0x7F800000").to_string().contains("went only one way"));
    let unset = edited(SUM, &[("hivm.hir.vbrc ins(%zero : f32) outs(%start : !ub)", "")]);
    let found = unset.equiv(&edited(SUM, &[]), &launch, 0).unwrap();
    assert!(found.verdict() == Verdict::Fail && found.to_string().contains("`%start`"), "{found}");
}

#[test]
fn twin_stores_warn_and_twin_adds_are_a_fault() {
    let (same_source, same_place) = ((" + s1 * 512", ""), (" + s1 * 128", ""));
    let add = ("outs(%to : !out)", "outs(%to : !out) atomic = <add>");
    let twins = check(&edited(MIXED, &[same_source, same_place]), &two_blocks()).check;
    assert_eq!((twins.verdict, twins.warnings[0].kind.name()), (Safety::Safe, "twin-store"));
    let doubled = check(&edited(MIXED, &[same_source, same_place, add]), &two_blocks());
    assert_found(&doubled, "twin-store", "counted twice");
    assert_eq!(
        check(&edited(MIXED, &[same_place, add]), &two_blocks()).check.verdict,
        Safety::Safe
    );
}

#[test]
fn what_is_not_known_is_undecided_and_says_what_to_supply() {
    let launch = two_blocks().arg("rows", 2);
    assert_undecided(
        &check(&edited(SUM, &[]), &two_blocks()),
        "line 18: The loop's range depends on a value that was not given; add --arg arg2=VALUE",
    );
    let strange =
        edited(SUM, &[("hivm.hir.pipe_barrier[<PIPE_V>]", "hivm.hir.vnew ins(%tile : !ub)")]);
    assert_undecided(&check(&strange, &launch), "line 33: The op hivm.hir.vnew");
    assert_undecided(&check(&edited(EVERY_OP, &[]), &two_blocks()), "not yet planned");
    let unplaced = edited(SUM, &[("hivm.hir.pointer_cast(%at_max)", "memref.alloc()")]);
    assert_undecided(&check(&unplaced, &launch), "gave `%max` no address");
    assert_undecided(&check(&edited(SUM, &[]), &two_blocks().arg("rows", i64::MAX)), "the limit");
}

#[test]
fn a_branch_on_computed_data_is_followed_once_that_data_is_supplied() {
    let guarded = "%is_high = arith.cmpf ogt, %shift, %zero : f32\nscf.if %is_high {\nhivm.hir.pipe_barrier[<PIPE_V>]\n}";
    let (module, launch) = (
        edited(SUM, &[("hivm.hir.pipe_barrier[<PIPE_V>]", guarded)]),
        Launch::default().blocks(1).arg("rows", 1),
    );
    assert_undecided(&check(&module, &launch), "add --data arg0=FILE");
    let with = |value: f32| check(&module, &launch.clone().data("x", vec![value; 64].into()));
    assert_eq!((with(1.0).check.verdict, with(-1.0).check.verdict), (Safety::Safe, Safety::Faulty));
    assert!(
        with(1.0).check.assumptions.iter().all(|assumption| !assumption.contains("for any data"))
    );
}

#[test]
fn a_run_gives_the_values_of_plain_loops() {
    let x: Vec<_> = normal(2 * 3 * 64, 1).into_iter().map(|x| x as f32).collect();
    let launch = two_blocks().arg("rows", 3).data("x", x.clone().into());
    for (at, y) in run(&edited(SUM, &[]), &launch, "y").into_iter().enumerate() {
        let term = |row: &[f32]| row[at % 64] - row.iter().copied().fold(f32::MIN, f32::max);
        assert_eq!(y as f32, x[at / 64 * 192..][..192].chunks(64).map(term).sum::<f32>());
    }
    let a = tensor::<f16>(&[256], &normal(256, 2).iter().map(|x| x / 4.0).collect::<Vec<_>>());
    let y = run(&edited(MIXED, &[]), &two_blocks().data("a", a.clone()), "y");
    assert_eq!(y.len(), 512);
    for (at, y) in y.into_iter().enumerate() {
        let sum: f64 =
            (0..16).map(|k| a.get(at % 256 / 16 * 16 + k) * a.get(16 * k + at % 16)).sum();
        assert!((y / sum.exp() - 1.0).abs() < 1e-6, "{at}");
    }
}

#[test]
fn the_ops_that_rearrange_give_what_their_definitions_do() {
    let launch =
        Launch::default().arg("n", 10).data("input", vec![1_i32, 5, -3, 5, 0, 2, 7, 1].into());
    let expected: [[i8; 8]; 16] = [
        [1, 0, 5, 2, -3, 7, 5, 1],
        [5, -3, 5, 1, 1, 7, 2, 0],
        [8, 7, 2, 5, 10, 10, 8, 1],
        [1, 5, -3, 5, 0, 10, -21, 5],
        [5, 5, 1, -3, 7, 2, 1, 0],
        [10, 11, 12, 13, 20, 21, 22, 23],
        [5, 5, 1, 5, 7, 0, 0, 1],
        [5, 5, 1, -3, 2, 1, 0, 7],
        [5, 1, 5, -3, 2, 0, 1, 7],
        [7, 5, 5, 7, 7, 2, 1, 7],
        [7, 5, 7, 5, 7, 2, 7, 7],
        [-4, 0, -8, 0, -7, -5, 0, -6],
        [3, 3, 3, 3, 2, 2, 2, 2],
        [1, 5, 5, 5, 0, 2, 2, 1],
        [0, 2, -2, 2, 0, 1, 3, 0],
        [1, 3, -2, 3, 0, 1, 4, 1],
    ];
    let y = run(&edited(EVERY_OP, &[]), &launch, "y");
    assert_eq!(y, expected.concat().into_iter().map(f64::from).collect::<Vec<_>>());
}

#[test]
fn equiv_allows_reordered_rounding_and_nothing_more() {
    let (before, launch) = (edited(SUM, &[]), two_blocks().arg("rows", "0,5"));
    let equiv = |edits: &[_]| before.equiv(&edited(SUM, edits), &launch, 0).unwrap();
    let reordered = equiv(&[
        ("%rows, %i]", "%rows, %back]"),
        (
            "%first =",
            "%back = affine.apply affine_map<()[s0, s1] -> (s0 - 1 - s1)>()[%rows, %i]\n%first =",
        ),
    ]);
    assert!(
        reordered.verdict() == Verdict::Pass && reordered.to_string().contains("differ"),
        "{reordered}"
    );
    for (old, new, phrase) in [
        ("constant 0.0", "constant 1.0e-4", "--arg rows=0"),
        ("(s0 * 64)", "(s0 * 65)", "of arg1"),
        ("constant 512", "constant 0", "undefined contents of `%new`"),
        ("+ s2) * 64)", "+ s2) * 64 - 1)", "a read outside its buffer"),
    ] {
        let found = equiv(&[(old, new)]);
        assert!(found.verdict() == Verdict::Fail && found.to_string().contains(phrase), "{found}");
    }
    let drifting = edited(SUM, &[("constant 0.0", "constant 1.0e-4")]);
    assert_eq!(
        before.equiv(&drifting, &two_blocks().arg("rows", 5), 0).unwrap().verdict(),
        Verdict::Fail
    );
    let silent = edited(SUM, &[("hivm.hir.store ins(%sum : !ub) outs(%to : !row)", "")]);
    assert_eq!(silent.equiv(&silent, &launch, 0).unwrap().verdict(), Verdict::Undecided);
    assert_eq!(before.equiv(&silent, &launch, 0).unwrap().verdict(), Verdict::Fail);
    assert_eq!(before.equiv(&before, &two_blocks(), 0).unwrap().verdict(), Verdict::Undecided);
    assert!(before.equiv(&edited(MIXED, &[]), &two_blocks(), 0).is_err());
}

#[test]
fn damaged_modules_are_judged_consistently() {
    let (mut random, mut verdicts) = (fastrand::Rng::with_seed(1), Vec::new());
    for _ in 0..3000 {
        let bytes = [(); 24].map(|()| random.u8(..));
        verdicts.extend(module_is_judged_consistently(
            &ModuleCase::arbitrary(&mut Unstructured::new(&bytes)).unwrap(),
        ));
    }
    assert!(
        Safety::ALL.iter().all(|kind| verdicts.iter().filter(|&found| found == kind).count() > 100)
    );
}

#[test]
fn the_commands_keep_their_exit_statuses_and_fields() {
    let folder = Folder::new();
    folder.write("k.mlir", SUM);
    folder.write("bad.mlir", SUM.replace("hivm.hir.pipe_barrier[<PIPE_V>]", ""));
    folder.save("x.npy", &Tensor::new(&[2, 64], vec![1.5_f64; 128]).unwrap());
    let safe = folder.json("check hivm k.mlir --blocks 2 --arg arg2=0..2,9", 0);
    assert_eq!((&safe["launches"], &safe["peak_bytes"]["UB"]), (&json!(4), &json!(544)));
    assert!(safe["assumptions"][0].as_str().unwrap().contains("the 4608 bytes"), "{safe}");
    let faulty = folder.json("check hivm bad.mlir --blocks 1 --arg arg2=0,1", 1);
    assert_eq!(faulty["findings"][0]["lines"], json!([32, 35]));
    assert_eq!(faulty["findings"][0]["launch"], "--blocks 1 --arg arg2=1");
    assert!(
        folder.run("check hivm bad.mlir --arg arg2=1").stdout.contains("32 |     hivm.hir.vsub")
    );
    folder.json("check hivm k.mlir", 3);

    let ran = folder.json(
        "run hivm k.mlir --blocks 1 --arg arg2=2 --data arg0=x.npy --save arg1=y.npy:f32:8x8",
        0,
    );
    assert_eq!(ran["check"]["verdict"], "safe");
    assert_eq!(folder.load("y.npy"), Tensor::new(&[8, 8], vec![0.0_f32; 64]).unwrap());
    let lacking = folder.run("run hivm k.mlir --arg arg2=2 --save arg1=z.npy");
    assert!(
        lacking.status == 3
            && lacking.stdout.contains("--data arg0")
            && !folder.0.path().join("z.npy").exists()
    );
    assert_eq!(folder.json("equiv k.mlir bad.mlir --blocks 1 --arg arg2=3", 0)["verdict"], "pass");

    folder.write("cut.mlir", &SUM[..900]);
    for (arguments, cause) in [
        ("check hivm cut.mlir", "cut.mlir:"),
        ("check hivm none.mlir", "none.mlir: No such file"),
        ("check hivm k.mlir --arg arg9=1", "it has arg0 to arg2. Its own are arg0 (*f32)"),
        ("check hivm k.mlir --arg arg0=1", "it is a buffer"),
        ("check hivm k.mlir --arg arg2=0.5", "cannot hold"),
        ("check hivm k.mlir --arg arg2=5..0", "the lower first"),
        ("check hivm k.mlir --arg arg2=0..99999999999", "the limit"),
        ("check hivm k.mlir --arg arg2=1 --arg rows=2", "given twice"),
        ("check hivm k.mlir --blocks 0", "1 to 65535"),
        ("check hivm k.mlir --data arg0=x.npy --bytes arg0=4", "--bytes says 4"),
        ("run hivm k.mlir --arg arg2=1,2", "one value"),
        ("run hivm k.mlir --data arg0=x.npy --save arg1=x.npy", "an input is read from it"),
        ("run hivm k.mlir --save arg0=a.npy --save arg1=a.npy", "is written to it"),
    ] {
        let run = folder.run(arguments);
        assert!(run.status == 2 && run.stderr.contains(cause), "{arguments}: {}", run.stderr);
    }
}
