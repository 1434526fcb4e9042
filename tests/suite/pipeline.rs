//! All the passes together: the flags between the cores, whole kernels, and random ones.

use std::path::Path;
use std::process::Command;

use arbitrary::{Arbitrary, Unstructured};
use tileproof::hivm::{Launch, Module, Pipeline};
use tileproof::kernel::{CheckOptions, CheckReport, FindingKind, Safety};
use tileproof::{Activation, AuditOptions, Verdict, audit_grouped_matmul};
use tileproof_kit::properties::{MixedKernel, passes_keep_meaning};

use crate::cli::Folder;
use crate::hivm_corpus::{dumps, launch, module, rows};
use crate::passes::{PRODUCT, after, assert_refused, kernel, outline, then_store, unverified};
use crate::support::{Layer, announce_skip};

fn between_cores(module: &Module, launch: &Launch) -> CheckReport {
    module.check_between_cores(launch, &CheckOptions::default()).unwrap().check
}

/// Each trip goes from the cube to the vector cores and back, through buffers of two sizes.
fn round_trips() -> Module {
    kernel(&format!(
        "scf.for %i = %c0 to %n step %c1 {{
           %p = {PRODUCT}
           %v = hivm.hir.vabs ins(%p : !t) outs(%e : !t) -> !t
           %f = tensor.empty() : !h
           %h = hivm.hir.vcast ins(%v : !t) outs(%f : !h) -> !h
           {}
         }}",
        then_store(&PRODUCT.replace("%a", "%h").replacen("!t, !t", "!h, !h", 1))
    ))
}

#[test]
fn without_any_one_handshake_the_halves_race_and_without_any_one_set_they_hang() {
    for flags in ["-cv-pipeline", "-cv-pipeline=enable-global-workspace-reuse"] {
        let (split, launch) = (after(flags, &round_trips()), Launch::default().arg("n", 40));
        assert_eq!(between_cores(&split, &launch).verdict, Safety::Safe);
        assert_eq!(
            split.check(&launch, &CheckOptions::default()).unwrap().verdict(),
            Verdict::Undecided
        );
        let kinds_without = |is_dropped: &dyn Fn(&str) -> bool| {
            let text: Vec<_> = split.text().lines().filter(|line| !is_dropped(line)).collect();
            let found =
                between_cores(&Module::parse("cut", text.join("\n")).unwrap(), &launch).findings;
            found.iter().map(|found| found.kind).collect::<Vec<_>>()
        };
        let mut races = 0;
        for flag in
            (0..16).map(|id| format!("flag = {id}")).filter(|flag| split.text().contains(flag))
        {
            races += usize::from(
                kinds_without(&|line| line.contains(&flag)).contains(&FindingKind::Race),
            );
            assert!(
                kinds_without(&|line| line.contains(&flag) && line.contains("_set"))
                    .contains(&FindingKind::Deadlock)
            );
        }
        assert!(races >= 3, "{races} in {}", split.text());
    }
}

#[test]
fn reused_workspace_waits_for_the_other_vector_core() {
    let body = format!(
        "%p = {PRODUCT}\n%v = hivm.hir.vabs ins(%p : !t) outs(%e : !t) -> !t\n{}",
        then_store(&PRODUCT.replace("%a", "%v"))
    );
    let meets = |flags| after(flags, &kernel(&body)).text().contains("INTER_SUBBLOCK");
    assert!(!meets("-cv-pipeline") && meets("-cv-pipeline -enable-global-workspace-reuse"));
}

#[test]
fn a_core_that_only_gives_is_kept_from_overflowing_its_flag() {
    let products: String = (0..20).map(|n| format!("%p{n} = {PRODUCT}\n%v{n} = hivm.hir.vabs ins(%p{n} : !t) outs(%e : !t) -> !t\nannotation.mark %v{n} : !t\n")).collect();
    let split = after("-cv-pipeline", &kernel(&(products + &then_store(PRODUCT))));
    assert_eq!(outline(&split, "k_mix_aic").matches("sync_block_wait").count(), 1);
}

#[test]
fn only_one_vector_core_adds_atomically_and_both_finish_reading_before_either_writes() {
    let body = format!(
        "%p = {PRODUCT}\n%v = hivm.hir.vadd ins(%p, %a : !t, !t) outs(%e : !t) -> !t
         hivm.hir.store ins(%v : !t) outs(%y : !m) atomic = <add>\nhivm.hir.store ins(%v : !t) outs(%x : !m)"
    );
    let split = after("-cv-pipeline", &kernel(&body));
    assert_eq!(outline(&split, "k_mix_aiv").matches("get_sub_block_idx").count(), 1);
}

#[test]
fn sums_that_become_a_buffer_for_the_vector_cores_are_loaded_first() {
    let body = format!(
        "%p = {PRODUCT}\n%m = bufferization.to_memref %p : !m
         hivm.hir.atomic_rmw ins(%m : !m) outs(%y : !m) atomic_kind = <add>"
    );
    let split = after("-cv-pipeline", &kernel(&body));
    assert!(outline(&split, "k_mix_aiv").ends_with("load get_sub_block_idx atomic_rmw"));
}

#[test]
fn flags_are_not_added_to_a_kernel_that_has_some() {
    let ordered = unverified(
        "-hivm-inline-fixpipe -hivm-insert-load-store-for-mix-cv -insert-workspace-for-mix-cv -hivm-inject-block-sync",
        &round_trips(),
    );
    assert_refused(
        "-hivm-inject-block-sync",
        &Module::parse("k.mlir", ordered.text()).unwrap(),
        "is already there",
    );
}

#[test]
fn a_grouped_matmul_goes_through_every_pass_and_its_halves_pass_the_audit() {
    let layer = Layer::sized(64, 32, &[37, 0, 1, 80, 16]);
    let launch = Launch::default().blocks(3).arg("groups", 5).bytes("y", 134 * 32 * 2);
    let operands = [
        ("x", &layer.x),
        ("weight", &layer.weight),
        ("group_list", &layer.counts),
        ("bias", &layer.bias),
        ("scale", &layer.scale),
        ("pertoken_scale", &layer.pertoken_scale),
    ];
    let launch = operands
        .into_iter()
        .fold(launch, |launch, (name, tensor)| launch.data(name, tensor.clone()));
    let whole = Module::parse("gmm", include_str!("../../examples/grouped_matmul.mlir")).unwrap();
    let done = Pipeline::parse(["-cv-pipeline"])
        .unwrap()
        .verify_each(launch.clone(), 0)
        .run(&whole)
        .unwrap();
    assert_eq!(done.verdict(), Verdict::Pass, "{done}");
    let split = done.module.unwrap();
    assert!(
        outline(&split, "grouped_matmul_mix_aic").contains("mmadL1")
            && !outline(&split, "grouped_matmul_mix_aiv").contains("mmadL1")
    );
    let y = split.run(&launch, &["y"], &CheckOptions::default()).unwrap().buffers.remove(0);
    let mut matmul = layer.matmul();
    for (activation, verdict) in
        [(Activation::FastGelu, Verdict::Pass), (Activation::Silu, Verdict::Fail)]
    {
        matmul.activation = activation;
        let report = audit_grouped_matmul(
            &matmul,
            &y.clone().reshape(&[134, 32]).unwrap(),
            &AuditOptions::default(),
        )
        .unwrap();
        assert_eq!(report.verdict, verdict, "{report}");
    }
}

#[test]
fn the_vendors_stages_go_through_every_pass_in_no_more_workspace() {
    let root = dumps();
    let tools = std::env::var_os("TILEPROOF_BISHENGIR").or_else(|| {
        announce_skip("bishengir-opt on the stages: TILEPROOF_BISHENGIR is not set");
        None
    });
    let (folder, mut count) = (Folder::new(), 0);
    for row in rows(&root.join("corpus/launch.tsv")) {
        let path = root.join("stages").join(row["file"].replace(".default.", ".before-cv."));
        for flags in
            ["-cv-pipeline", "-cv-pipeline=share-moves=false,enable-global-workspace-reuse"]
                .into_iter()
                .filter(|_| path.exists())
        {
            let (whole, launch) = (module(&path), launch(&row));
            let done = Pipeline::parse([flags])
                .unwrap()
                .verify_each(launch.clone(), 0)
                .run(&whole)
                .unwrap();
            assert_eq!(done.verdict(), Verdict::Pass, "{done}");
            let plans: serde_json::Value = done.to_json().parse().unwrap();
            let bytes = plans["plans"][0]["peak_bytes"].as_u64().unwrap_or(0);
            assert!(
                bytes <= row["workspace_per_block"].parse::<u64>().unwrap(),
                "{path:?}: {bytes}"
            );
            let split = done.module.unwrap();
            assert_eq!(whole.equiv(&split, &launch, 1).unwrap().verdict(), Verdict::Pass);
            assert_eq!(between_cores(&split, &launch).verdict, Safety::Safe, "{path:?}");
            folder.write("split.mlir", split.text());
            if let Some(tools) = &tools {
                let vendor = Command::new(Path::new(tools).join("bishengir-opt"))
                    .arg(folder.0.path().join("split.mlir"))
                    .output()
                    .unwrap();
                assert!(vendor.status.success(), "{}", String::from_utf8_lossy(&vendor.stderr));
            }
            count += 1;
        }
    }
    assert_eq!(count, 16);
}

#[test]
fn the_passes_keep_the_meaning_of_random_kernels() {
    let cases = std::env::var("PROPTEST_CASES").map_or(300, |cases| cases.parse().unwrap());
    let doubt = |seed: u64| {
        let mut random = fastrand::Rng::with_seed(seed);
        let bytes: Vec<_> = (0..300).map(|_| random.u8(..)).collect();
        passes_keep_meaning(&MixedKernel::arbitrary(&mut Unstructured::new(&bytes)).unwrap())
    };
    let doubts: Vec<_> = (0..cases).filter_map(doubt).collect();
    assert!(
        5 * doubts.len() as u64 <= cases,
        "{}",
        doubts.join(
            "
"
        )
    );
}

#[test]
fn what_no_pass_could_keep_is_refused() {
    let crossing = format!("%q = {PRODUCT}\n%v = hivm.hir.vabs ins(%q : !t) outs(%e : !t) -> !t");
    let store = "hivm.hir.store ins(%v : !t) outs(%y : !m)";
    let first = "%s = hivm.hir.get_sub_block_idx -> i64\n%o = arith.constant 0 : i64\n%first = arith.cmpi eq, %s, %o : i64";
    let part =
        PRODUCT.replace("%true, %c0, %c0, %c0", "%false, %c1, %c1, %c1").replace("(%e", "(%a");
    let slice = |of| format!("%cut = tensor.extract_slice {of}[0, 0] [16, 16] [1, 1] : !t to !t");
    let fixpipe = "hivm.hir.fixpipe {enable_nz2nd} ins(%q : !t) outs(%w : !t) -> !t";
    for (body, phrase) in [
        (format!("{crossing}\n{first}\nscf.if %first {{\n{store}\n{store}\n}}"), "may not reach together"),
        (format!("{crossing}\n{first}\nscf.if %first {{\n{store}\n}}\n{} atomic = <add>", store.replace("%y", "%x")), "on both vector cores"),
        (format!("hivm.hir.set_atomic kind = <add>[type = f32]\n{crossing}\n{store}"), "would make it atomic"),
        (format!("hivm.hir.sync_block_set[<CUBE>, <PIPE_FIX>, <PIPE_S>] flag = 5\n{crossing}\n{store}"), "own flags"),
        (then_store(&part), "only a part"),
        (
            format!("%old = bufferization.to_tensor %y restrict : !m\n{}\n{}\n%v = hivm.hir.vabs ins(%cut : !t) outs(%e : !t) -> !t\n{store}", then_store(PRODUCT), slice("%old")),
            "may have overwritten",
        ),
        (
            format!("%room = memref_ext.alloc_workspace() : !m\n%w = bufferization.to_tensor %room restrict writable : !m
              %q = {PRODUCT}\n%f = {fixpipe}\n%g = {fixpipe}\n{}\n%v = hivm.hir.vsub ins(%cut, %g : !t, !t) outs(%e : !t) -> !t\n{store}", slice("%f")),
            "may have overwritten",
        ),
    ] {
        assert_refused("-cv-pipeline", &kernel(&body), phrase);
    }
}

#[test]
fn a_call_that_updates_gm_runs_once_and_a_buffer_that_outlives_a_trip_keeps_its_size() {
    let helper = "func.func private @double(%d: !m) {
        %l = memref.alloc() : !m
        hivm.hir.load ins(%d : !m) outs(%l : !m)
        hivm.hir.vadd ins(%l, %l : !m, !m) outs(%l : !m)
        hivm.hir.store ins(%l : !m) outs(%d : !m)
        return
      }";
    let text = kernel(&format!("{}\n// CALL", then_store(PRODUCT)))
        .text()
        .replace("// CALL", "func.call @double(%y) : (!m) -> ()");
    let split =
        after("-cv-pipeline", &Module::parse("k.mlir", format!("{text}\n{helper}")).unwrap());
    assert!(outline(&split, "k_mix_aiv").contains("get_sub_block_idx"));

    let part = "memref<?x16xf32, strided<[16, 1]>>";
    let shrinking = format!(
        "%kept = memref.alloc() : !m
         %c16 = arith.constant 16 : index
         scf.for %i = %c0 to %n step %c1 {{
           %rows = arith.subi %c16, %i : index
           %from = memref.subview %x[0, 0] [%rows, 16] [1, 1] : !m to {part}
           %to = memref.subview %kept[0, 0] [%rows, 16] [1, 1] : !m to {part}
           hivm.hir.load ins(%from : {part}) outs(%to : {part})
           %b = bufferization.to_tensor %kept restrict writable : !m
           {}
         }}",
        then_store(&PRODUCT.replace("%a, %a", "%a, %b"))
    );
    assert!(!after("-hivm-normalize-matmul", &kernel(&shrinking)).text().contains("%true, %c0"));
}
