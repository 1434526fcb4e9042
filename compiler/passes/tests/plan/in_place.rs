//! When a result takes the address of its operand.

use crate::support::{TILE, checked, kernel, plan};

/// Whether `op`, whose `%a` and `%r` have the types `A` and `R`, is planned in place.
fn is_in_place_with(options: &str, op: &str, source: &str, result: &str) -> bool {
    let [a, r] = [source, result].map(|shape| format!("memref<{shape}, $ub>"));
    let op = op.replace("@A", &a).replace("@R", &r);
    let body = format!("%a = memref.alloc() : {a}; %r = memref.alloc() : {r}; new t; {op}");
    let addresses = plan(&kernel(&body), options).addresses();
    addresses[0] == addresses[1]
}

fn is_in_place(op: &str, source: &str, result: &str) -> bool {
    is_in_place_with("", op, source, result)
}

fn unary(name: &str, rest: &str) -> String {
    format!("hivm.hir.{name} ins(%a : @A) outs(%r : @R) {rest}")
}

fn binary(name: &str, rest: &str) -> String {
    format!("hivm.hir.{name} ins(%a, %a : @A, @A) outs(%r : @R) {rest}")
}

#[test]
fn only_an_operand_that_is_not_used_again_is_overwritten() {
    assert_eq!(checked("load a; add b a a; add c b b; store c", "").peak(), TILE);
    assert_eq!(checked("load a; add b a a; store b; store a", "").peak(), 2 * TILE);
}

#[test]
fn only_ops_that_take_their_elements_in_order_run_in_place() {
    let square = |op: String| is_in_place(&op, "8x8xf32", "8x8xf32");
    assert!(square(unary("vexp", "")) && square(unary("copy", "")) && square(binary("vdiv", "")));
    assert!(!square(unary("vflip", "flip_axis = 1")));
    assert!(!square(unary("vtranspose", "permutation = [1, 0]")));
    assert!(!square(unary("vcumsum", "cum_dims = [0] reverse = false")));
    assert!(!square(binary("vadd", "transpose = [1, 0]")));
}

#[test]
fn a_scratch_buffer_means_several_passes_but_for_the_plainest_ops() {
    let with_scratch =
        |name| is_in_place(&binary(name, "temp_buffer(%t : $T)"), "16xi32", "16xi32");
    assert_eq!(["vadd", "vxor", "vpow"].map(with_scratch), [true, false, false]);
}

#[test]
fn a_scratch_buffer_shares_with_no_operand() {
    let op = "new b; new t; hivm.hir.vadd ins(%a, %a : $T, $T) outs(%b : $T) temp_buffer(%t : $T)";
    assert_eq!(checked(&format!("load a; {op}; store b"), "").peak(), 2 * TILE);
}

#[test]
fn a_cast_runs_in_place_if_it_keeps_its_width_or_narrows_one_run() {
    let cast = |source, result| is_in_place(&unary("vcast", ""), source, result);
    assert!(cast("8x8xf16", "8x8xi16") && cast("64xf32", "64xf16"));
    assert!(!cast("64xf16", "64xf32") && !cast("8x8xf32", "8x8xf16"));
    assert!(!cast("64xf32, strided<[2]>", "64xf16, strided<[2]>"));
    assert!(is_in_place(&binary("vcmp", ""), "8x256xf32", "8x256xi1"));
}

#[test]
fn a_result_never_overtakes_its_operand() {
    let abs = |source, result| is_in_place(&unary("vabs", ""), source, result);
    assert!(abs("8x4xf32, strided<[8, 1]>", "8x4xf32, strided<[8, 1]>"));
    assert!(!abs("8x4xf32", "8x4xf32, strided<[8, 1]>"));
    assert!(!abs("8xf32", "8xf32, strided<[1], offset: 8>"));
    assert!(!abs("8x8xf32, strided<[1, 8]>", "8x8xf32"));
    assert!(!is_in_place(&unary("vabs", "broadcast = [0]"), "1x8xf32", "4x8xf32"));
}

#[test]
fn a_view_that_starts_further_on_is_not_overwritten() {
    let peak = |shift: u64| {
        let ty = "memref<96xi8, $ub>";
        let body = format!(
            "load a; %whole = memref.alloc() : {ty}; %shift = arith.constant {shift} : index
             %v = memref.view %whole[%shift][] : {ty} to $T
             %s = arith.select %odd, %v, %v : $T
             hivm.hir.vnot ins(%a : $T) outs(%s : $T); store v"
        );
        checked(&body, "").peak()
    };
    assert_eq!([peak(0), peak(32)], [96, 96 + TILE]);
}

#[test]
fn a_dynamic_size_along_a_broadcast_must_be_known_to_agree() {
    let peak = |size: &str| {
        let ty = "memref<?xi32, strided<[1]>, $ub>";
        let body = format!(
            "load a; new b; %x = memref.subview %a[0] [{size}] [1] : $T to {ty}
             %y = memref.subview %b[0] [%n] [1] : $T to {ty}
             hivm.hir.vnot ins(%x : {ty}) outs(%y : {ty}) broadcast = [0]; store b"
        );
        checked(&body, "").peak()
    };
    assert_eq!([peak("%n"), peak("%c1")], [TILE, 2 * TILE]);
}

#[test]
fn an_option_leaves_only_what_the_isa_allows() {
    let restricted =
        |op: String| is_in_place_with("restrict-inplace-as-isa=true", &op, "8xf32", "8xf32");
    assert_eq!(
        [binary("vmul", ""), binary("vdiv", ""), unary("vexp", "")].map(restricted),
        [true, false, false]
    );
}

#[test]
fn a_long_lived_operand_does_not_take_on_the_slots_of_its_result() {
    let marked =
        |name| format!("new {name}; annotation.mark %{name} {{hivm.multi_buffer = 2 : i32}} : $T");
    let body = format!(
        "scf.for %i = %c0 to %n step %c1 {{; load kept; {}; {}; reload a; reload b; add sum a b; store sum
         {}; hivm.hir.vnot ins(%kept : $T) outs(%r : $T); store r; }}",
        marked("a"),
        marked("b"),
        marked("r")
    );
    assert_eq!(checked(&body, "").peak(), 5 * TILE);
}
