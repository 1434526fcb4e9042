//! Each Cube-Vector pass alone. The first test of each is the before and after of the vendor's overview.

use tileproof::Verdict;
use tileproof::hivm::{Launch, Module, Pipeline};

const TYPES: &str = "!t = tensor<16x16xf32>\n!h = tensor<16x16xf16>\n!m = memref<16x16xf32>\n!b = tensor<3x16x16xf32>\n";
pub const PRODUCT: &str = "hivm.hir.mmadL1 ins(%a, %a, %true, %c0, %c0, %c0 : !t, !t, i1, index, index, index) outs(%e : !t) -> !t";

/// `%a` is `%x` once loaded, and `%e` is empty.
pub fn kernel(body: &str) -> Module {
    let text = format!(
        "{TYPES}func.func @k(%ffts: i64 {{hacc.arg_type = #hacc.arg_type<ffts_base_address>}},
            %work: memref<?xi8> {{hacc.arg_type = #hacc.arg_type<workspace>}},
            %x: !m, %y: !m, %z: memref<16x16xf16>, %n: index) attributes {{hacc.entry}} {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %true = arith.constant true
          %false = arith.constant false
          %zero = arith.constant 0.0 : f32
          %e = tensor.empty() : !t
          %local = memref.alloc() : !m
          hivm.hir.load ins(%x : !m) outs(%local : !m)
          %a = bufferization.to_tensor %local restrict writable : !m
          {body}
          return
        }}"
    );
    Module::parse("k.mlir", text).unwrap()
}

/// Every pass must be shown to keep the result.
#[track_caller]
pub fn after(flags: &str, module: &Module) -> Module {
    verified_at("0,1,3", flags, module)
}

#[track_caller]
fn verified_at(trips: &str, flags: &str, module: &Module) -> Module {
    let pipeline = Pipeline::parse(flags.split(' '))
        .unwrap()
        .verify_each(Launch::default().arg("n", trips), 0);
    let done = pipeline.run(module).unwrap();
    assert_eq!(done.verdict(), Verdict::Pass, "{done}");
    done.module.unwrap()
}

#[track_caller]
pub fn unverified(flags: &str, module: &Module) -> Module {
    Pipeline::parse(flags.split(' ')).unwrap().run(module).unwrap().module.unwrap()
}

#[track_caller]
pub fn assert_refused(flags: &str, module: &Module, phrase: &str) {
    let error = Pipeline::parse(flags.split(' ')).unwrap().run(module).unwrap_err().to_string();
    assert!(error.starts_with("k.mlir:") && error.contains(phrase), "{error}");
}

/// The HIVM ops, workspace buffers, loops and marks of one function.
pub fn outline(module: &Module, function: &str) -> String {
    let ir = tileproof_hivm::parse(module.text()).unwrap();
    let names = ir.function(function).unwrap().walk().filter_map(|op| {
        let (dialect, name) = op.name().rsplit_once('.')?;
        (["hivm.hir", "memref_ext", "annotation"].contains(&dialect) || name == "for")
            .then_some(name)
    });
    names.collect::<Vec<_>>().join(" ")
}

fn product_onto(start: &str) -> String {
    PRODUCT.replace("%true", "%false").replace("outs(%e", &format!("outs({start}"))
}

pub fn then_store(value: &str) -> String {
    format!("%r = {value}\nhivm.hir.store ins(%r : !t) outs(%y : !m)")
}

#[test]
fn a_start_value_is_added_after_the_product() {
    let body = format!(
        "%s = hivm.hir.vexp ins(%a : !t) outs(%e : !t) -> !t\n{}",
        then_store(&product_onto("%s"))
    );
    let module = after("-hivm-normalize-matmul", &kernel(&body));
    assert_eq!(outline(&module, "k"), "load vexp mmadL1 vadd store");
    assert_eq!(module.text().matches("arith.constant 16 : index").count(), 3);
}

#[test]
fn a_repeated_row_becomes_the_bias_but_a_repeated_column_does_not() {
    for (shape, sizes, axis, expected) in [
        ("1x16", "1, 16", 0, "load mmadL1 store"),
        ("16x1", "16, 1", 1, "load vbrc mmadL1 vadd store"),
    ] {
        let body = format!(
            "%part = tensor.extract_slice %a[0, 0] [{sizes}] [1, 1] : !t to tensor<{shape}xf32>
             %s = hivm.hir.vbrc ins(%part : tensor<{shape}xf32>) outs(%e : !t) broadcast_dims = [{axis}] -> !t\n{}",
            then_store(&product_onto("%s"))
        );
        assert_eq!(outline(&after("-hivm-normalize-matmul", &kernel(&body)), "k"), expected);
    }
}

#[test]
fn padding_that_reaches_the_output_stays_in_the_product() {
    let masked = |mark: &str| {
        kernel(&format!(
            "%from = memref.subview %x[0, 0] [%n, 16] [1, 1] : !m to memref<?x16xf32, strided<[16, 1]>>
             %all = memref.alloc() : !m
             %to = memref.subview %all[0, 0] [%n, 16] [1, 1] : !m to memref<?x16xf32, strided<[16, 1]>>
             hivm.hir.load ins(%from : memref<?x16xf32, strided<[16, 1]>>) outs(%to : memref<?x16xf32, strided<[16, 1]>>)
                 pad_mode = <PadValue> pad_value = %zero : f32 init_out_buffer = true
             %rows = bufferization.to_tensor %all : !m\n{mark}\n{}",
            then_store(&PRODUCT.replacen("%a", "%rows", 1))
        ))
    };
    assert!(after("-hivm-normalize-matmul", &masked("")).text().contains("pad_value"));
    // The mark is a false promise here, and verification must say which pass relied on it.
    let pipeline = Pipeline::parse(["-canonicalize", "-hivm-normalize-matmul"])
        .unwrap()
        .verify_each(Launch::default(), 0);
    let done = pipeline.run(&masked("annotation.mark %rows {dot_pad_only_k} : !t")).unwrap();
    assert!(
        done.module.is_none()
            && done.to_string().contains("hivm-normalize-matmul changed the result"),
        "{done}"
    );
}

#[test]
fn a_store_becomes_a_fixpipe_with_the_relu_and_the_cast_before_it() {
    assert_eq!(
        outline(&after("-hivm-inline-fixpipe", &kernel(&then_store(PRODUCT))), "k"),
        "load mmadL1 fixpipe"
    );
    let chain = |rounding: &str| {
        kernel(&format!(
            "%p = {PRODUCT}
             %r = hivm.hir.vrelu ins(%p : !t) outs(%e : !t) -> !t
             %f = tensor.empty() : !h
             %h = hivm.hir.vcast ins(%r : !t) outs(%f : !h) round_mode = <{rounding}> -> !h
             hivm.hir.store ins(%h : !h) outs(%z : memref<16x16xf16>) atomic = <add>"
        ))
    };
    let folded = after("-hivm-inline-fixpipe", &chain("rint"));
    assert_eq!(outline(&folded, "k"), "load mmadL1 set_atomic fixpipe set_atomic");
    assert!(folded.text().contains("F322F16") && folded.text().contains("NORMAL_RELU"));
    assert_eq!(after("-hivm-inline-fixpipe", &folded).text(), folded.text());
    assert_eq!(
        outline(&after("-hivm-inline-fixpipe", &chain("floor")), "k"),
        "load mmadL1 fixpipe vcast store"
    );
}

#[test]
fn sums_stay_in_l0c_round_a_loop_only_if_they_start_there() {
    let repeated = |start: &str| {
        kernel(&then_store(&format!(
            "scf.for %i = %c0 to %n step %c1 iter_args(%s = {start}) -> !t {{\n%p = {PRODUCT}\nscf.yield %p : !t\n}}"
        )))
    };
    // With no trips, a sum that starts empty has no value.
    assert_eq!(
        outline(&verified_at("1,3", "-hivm-inline-fixpipe", &repeated("%e")), "k"),
        "load for mmadL1 fixpipe"
    );
    assert_eq!(
        outline(&after("-hivm-inline-fixpipe", &repeated("%a")), "k"),
        "load for mmadL1 fixpipe store"
    );
}

#[test]
fn a_batch_becomes_a_loop_of_products_and_fixpipes() {
    let module = kernel(
        "%all = tensor.empty() : !b
         %row = tensor.expand_shape %a [[0, 1], [2]] output_shape [1, 16, 16] : !t into tensor<1x16x16xf32>
         %b = hivm.hir.vbrc ins(%row : tensor<1x16x16xf32>) outs(%all : !b) broadcast_dims = [0] -> !b
         %p = hivm.hir.batchMmadL1 ins(%b, %b, %true, %c0, %c0, %c0 : !b, !b, i1, index, index, index) outs(%all : !b) -> !b
         %f = hivm.hir.fixpipe {enable_nz2nd} ins(%p : !b) outs(%all : !b) -> !b
         %r = tensor.extract_slice %f[2, 0, 0] [1, 16, 16] [1, 1, 1] : !b to !t
         hivm.hir.store ins(%r : !t) outs(%y : !m)",
    );
    let tiled = after("--hivm-tile-batchmm-into-loop", &module);
    assert_eq!(outline(&tiled, "k"), "load vbrc for mmadL1 fixpipe store");
    assert_eq!(tiled.text().matches("tensor.extract_slice").count(), 4);
    after("-cv-pipeline", &module);
}

fn cube_then_vector() -> Module {
    kernel(&format!(
        "%p = {PRODUCT}\n%f = hivm.hir.fixpipe {{enable_nz2nd}} ins(%p : !t) outs(%e : !t) -> !t\n{}",
        then_store("hivm.hir.vadd ins(%f, %zero : !t, f32) outs(%e : !t) -> !t")
    ))
}

#[test]
fn each_later_pass_takes_a_product_and_a_sum_one_step_towards_two_halves() {
    let loaded = after("-hivm-insert-load-store-for-mix-cv", &cube_then_vector());
    assert_eq!(outline(&loaded, "k"), "load mmadL1 fixpipe load vadd store");
    let shared = after("-insert-workspace-for-mix-cv", &loaded);
    assert_eq!(outline(&shared, "k"), "load mmadL1 alloc_workspace fixpipe load vadd store");
    assert!(shared.text().contains("alloc_workspace() : memref<16x16xf32>"));
    let bound = after("--hivm-bind-workspace-arg", &shared);
    assert!(
        bound
            .text()
            .contains("alloc_workspace() from %work : from memref<?xi8> to memref<16x16xf32>")
    );
    let planned = after("-hivm-plan-memory -mem-plan-mode=global-work-space-plan", &bound);
    assert!(planned.text().contains("alloc_workspace() from %work offset = [%"));
    let split = after("-hivm-split-mix-kernel", &planned);
    assert_eq!(
        outline(&split, "k_mix_aic"),
        "set_ffts_base_addr load mmadL1 alloc_workspace fixpipe mark sync_block_set"
    );
    assert_eq!(
        outline(&split, "k_mix_aiv"),
        "set_ffts_base_addr alloc_workspace sync_block_wait load vadd store"
    );
    assert!(!split.text().contains("func.func @k("));
    let entered = after("-hivm-split-mix-kernel=mix-entry", &planned);
    assert!(
        ["func.func @k(", "call @k_mix_aic(", "call @k_mix_aiv("]
            .iter()
            .all(|text| entered.text().contains(text))
    );
}

#[test]
fn every_pairing_of_cube_and_vector_meets_in_the_workspace() {
    let cube = |from: &str, to: &str| {
        format!(
            "%p{to} = {}\n%{to} = hivm.hir.fixpipe ins(%p{to} : !t) outs(%e : !t) -> !t",
            PRODUCT.replace("%a", from)
        )
    };
    let vector = |from: &str, to: &str| {
        format!(
            "%p{to} = hivm.hir.vabs ins({from} : !t) outs(%e : !t) -> !t\n%{to} = hivm.hir.store ins(%p{to} : !t) outs(%e : !t) -> !t"
        )
    };
    type Segment = fn(&str, &str) -> String;
    let kinds: [(Segment, _); 2] =
        [(cube, "mmadL1 alloc_workspace fixpipe"), (vector, "vabs alloc_workspace store")];
    for ((first, expected), (second, _)) in
        kinds.iter().flat_map(|first| kinds.iter().map(move |second| (first, second)))
    {
        let body = format!(
            "{}\n%l = hivm.hir.load ins(%u : !t) outs(%e : !t) -> !t\n{}\nhivm.hir.store ins(%pv : !t) outs(%y : !m)",
            first("%a", "u"),
            second("%l", "v")
        );
        let shared = outline(&after("-insert-workspace-for-mix-cv", &kernel(&body)), "k");
        assert!(shared.starts_with(&format!("load {expected} load ")), "{shared}");
        after("-cv-pipeline", &kernel(&body));
    }
}

#[test]
fn what_both_cores_want_is_loaded_by_each() {
    let body = format!(
        "%p = {PRODUCT}\n{}",
        then_store("hivm.hir.vadd ins(%p, %a : !t, !t) outs(%e : !t) -> !t")
    );
    let loaded = after("-hivm-inline-fixpipe -hivm-insert-load-store-for-mix-cv", &kernel(&body));
    assert_eq!(outline(&loaded, "k"), "load load mmadL1 fixpipe load vadd store");
}

#[test]
fn a_value_that_outlives_its_trip_is_not_carried_in_the_workspace() {
    let swapped = kernel(&format!(
        "%p = {PRODUCT}\n%f = hivm.hir.fixpipe ins(%p : !t) outs(%e : !t) -> !t
         %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%new = %f, %old = %f) -> (!t, !t) {{
           %q = {}
           %g = hivm.hir.fixpipe ins(%q : !t) outs(%e : !t) -> !t
           scf.yield %g, %new : !t, !t
         }}
         hivm.hir.store ins(%r#1 : !t) outs(%y : !m)",
        PRODUCT.replacen("%a", "%new", 1)
    ));
    after("-cv-pipeline", &swapped);
    assert_refused(
        "-insert-workspace-for-mix-cv",
        &swapped,
        "would overwrite its last trip's result",
    );
}

#[test]
fn a_split_that_would_lose_data_is_refused_with_the_pass_that_is_missing() {
    let mut flags = "-hivm-split-mix-kernel".to_owned();
    assert_refused(&flags, &cube_then_vector(), "run insert-workspace-for-mix-cv first");
    flags.insert_str(0, "-hivm-insert-load-store-for-mix-cv -insert-workspace-for-mix-cv ");
    assert_refused(&flags, &cube_then_vector(), "plan the workspace first");
    let direct = kernel(&format!(
        "%p = {PRODUCT}\n{}",
        then_store("hivm.hir.vabs ins(%p : !t) outs(%e : !t) -> !t")
    ));
    assert_refused(
        "-hivm-split-mix-kernel",
        &direct,
        "run hivm-insert-load-store-for-mix-cv first",
    );
    let strange = kernel(&format!(
        "%p = {PRODUCT}\n%v = hivm.hir.vabs ins(%p : !t) outs(%e : !t) -> !t\n\"own.op\"(%v) : (!t) -> ()"
    ));
    assert_refused("-cv-pipeline", &strange, "is not in the op table");
}

#[test]
fn global_products_are_split_and_only_the_host_may_call_them() {
    let with_caller = |kind: &str| {
        let text = format!(
            "{TYPES}func.func @k(%a: !t, %b: !t, %c: !t) -> !t {{
               %p = hivm.hir.matmul ins(%a, %a : !t, !t) outs(%b : !t) -> !t
               %v = hivm.hir.vabs ins(%p : !t) outs(%c : !t) -> !t
               %m = hivm.hir.mix_matmul ins(%v, %a : !t, !t) outs(%b : !t) -> !t
               return %m : !t
             }}
             func.func @caller(%a: !t) -> !t attributes {{hacc.function_kind = #hacc.function_kind<{kind}>}} {{
               %r = call @k(%a, %a, %a) : (!t, !t, !t) -> !t
               return %r : !t
             }}"
        );
        Module::parse("k.mlir", text).unwrap()
    };
    let split = unverified("-hivm-split-mix-kernel", &with_caller("HOST"));
    assert_eq!(outline(&split, "k_mix_aic"), "matmul mark mix_matmul");
    assert_eq!(outline(&split, "k_mix_aiv"), "vabs mark mix_matmul");
    assert!(
        split.text().contains("func.func private @k(") && split.text().contains("hacc.mix_entry")
    );
    assert_refused("-hivm-split-mix-kernel", &with_caller("DEVICE"), "only the host can start one");
}

#[test]
fn a_function_with_no_workspace_cannot_be_bound() {
    let module = Module::parse(
        "k.mlir",
        "func.func @k() {\n%w = memref_ext.alloc_workspace() : memref<100xi32>\nreturn\n}",
    )
    .unwrap();
    assert_refused("--hivm-bind-workspace-arg", &module, "2:1: hivm-bind-workspace-arg: ");
}
