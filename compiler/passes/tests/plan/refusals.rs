//! Modules and options that get no plan.

use tileproof_passes::plan::Options;
use tileproof_passes::{Refusal, RefusalKind};

use crate::support::{WORKSPACE, expand, kernel, plan, try_plan};

fn refusal(text: &str, options: &str) -> Refusal {
    try_plan(text, options).err().unwrap_or_else(|| panic!("it was planned:\n{text}"))
}

#[track_caller]
fn assert_refused(text: &str, options: &str, words: &str) {
    let Refusal { cause, kind, .. } = refusal(text, options);
    assert!(kind == RefusalKind::Input && cause.contains(words), "{kind:?}: {cause}");
}

#[test]
fn an_overflow_names_only_the_buffers_that_cannot_fit_together() {
    let body = |bytes: usize| {
        let [ty, other] = [98304, bytes].map(|bytes| format!("memref<{bytes}xi8, $ub>"));
        kernel(&format!(
            "load early; store early
             %first = memref.alloc() : {ty}; %second = memref.alloc() : {other}
             hivm.hir.vconcat dim(0) ins(%first : {ty}) outs(%second : {other})"
        ))
    };
    assert_eq!(plan(&body(98304), "").peak(), 192 << 10);
    let Refusal { cause, kind, .. } = refusal(&body(98305), "");
    let lines: Vec<_> = cause.lines().map(|line| line.split(" (line").next().unwrap()).collect();
    let head = "ub overflow in @kernel: these cannot fit together in the 196608 bytes of ub";
    assert_eq!(lines, [head, "98304 bytes: `%first`", "98305 bytes: `%second`"]);
    assert_eq!(kind, RefusalKind::Overflow);
}

#[test]
fn a_buffer_needs_a_memory_and_a_size() {
    let of =
        |alloc: &str, ty: &str| kernel(&format!("%a = {alloc} : {ty}; memref.dealloc %a : {ty}"));
    assert_refused(&of("memref.alloc()", "memref<4xf32>"), "", "no local address space");
    assert_refused(&of("memref.alloc()", "$G"), "", "no local address space");
    assert_refused(&of("memref.alloc(%n)", "memref<?xf32, $ub>"), "", "no size");
    for shape in ["4xf32, strided<[-1]>", "4611686018427387904x4xf32", "4xcomplex<f32>"] {
        assert_refused(&of("memref.alloc()", &format!("memref<{shape}, $ub>")), "", "no size");
    }
    for slots in [0, -1, 1 << 30] {
        let mark = format!("load a; annotation.mark %a {{hivm.multi_buffer = {slots} : i32}} : $T");
        assert_refused(&kernel(&mark), "", "is marked for");
    }
}

#[test]
fn what_cannot_be_followed_is_refused() {
    let generic = "\"test.loop\"() ({; load a; \"test.end\"() : () -> (); }) : () -> ()";
    assert_refused(&kernel(generic), "", "how its regions run is not known");
    assert_refused(&kernel("test.loop {; new a; }"), "", "in a way that is not known");
    let cast = "%at = arith.index_cast %n : index to i64; %p = hivm.hir.pointer_cast(%at) : $T";
    assert_refused(&kernel(&format!("{cast}; load a; store a")), "", "bytes that are not known");
}

#[test]
fn old_buffers_that_are_written_through_aliases_are_refused() {
    let body = "load a
        %r, %s = scf.for %i = %c0 to %n step %c1 iter_args(%x = %a, %y = %a) -> ($T, $T) {
        load b; reload x; store y; %z = arith.select %odd, %b, %y : $T; scf.yield %b, %z : $T, $T; }";
    assert_refused(&kernel(body), "", "makes a new `%b` while a loop still needs an earlier one");
}

#[test]
fn a_buffer_cannot_outlive_its_call_or_be_in_two_calls_at_once() {
    let callee = "func.func @callee() -> $T {; new a; return %a : $T; }";
    let text = kernel("%r = func.call @callee() : () -> $T; store r") + &expand(callee);
    assert_refused(&text, "", "inline the call");
    let again =
        "load a; func.call @kernel(%in, %out, %n, %ws) : ($A, $A, index, $W) -> (); store a";
    assert_refused(&kernel(again), "", "recursive call");
}

#[test]
fn the_workspace_of_a_split_kernel_is_refused() {
    let text =
        kernel("load a; spill w a").replacen(") {\n", ") attributes {hivm.part_of_mix} {\n", 1);
    assert_refused(&text, WORKSPACE, "before the kernel is split");
}

#[test]
fn a_workspace_larger_than_the_host_provides_is_refused() {
    let with_host = |bytes: u64| {
        kernel("load a; spill w a")
            + &format!(
                "func.func @kernel_infer_workspace_shape_function() -> index attributes \
                 {{hacc.function_kind = #hacc.function_kind<HOST>}} {{
                 %bytes = arith.constant {bytes} : index
                 return %bytes : index }}"
            )
    };
    assert_eq!(plan(&with_host(64), WORKSPACE).peak(), 64);
    assert_refused(&with_host(63), WORKSPACE, "needs 64");
}

#[test]
fn options_are_checked() {
    let mut options = Options::default();
    for name in Options::NAMES {
        assert!(options.set(name, "perhaps").unwrap_err().contains("not \"perhaps\""));
    }
    assert!(options.set("reuse", "true").unwrap_err().contains("enable-global-workspace-reuse"));
    options.set("mem-plan-mode", "local-mem-plan").unwrap();
    options.set("restrict-inplace-as-isa", "false").unwrap();
    assert_eq!(options, Options::default());
}
