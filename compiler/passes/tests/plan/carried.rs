//! Buffers that loops carry.

use crate::support::{Planned, TILE, checked};

/// A loop that carries `%x`, from `%a`, and whose result is stored.
fn carrying(before: &str, body: &str, after: &str) -> Planned {
    let head = "%r = scf.for %i = %c0 to %n step %c1 iter_args(%x = %a) -> $T {";
    checked(&format!("{before}; {head}; {body}; }}; store r; {after}"), "")
}

fn cost(planned: &Planned) -> (u64, usize) {
    (planned.peak() / TILE, planned.copies())
}

const LATE_READ: &str = "load b; store x; scf.yield %b : $T";

#[test]
fn an_accumulator_has_one_address() {
    assert_eq!(cost(&carrying("load a", "load t; add b x t; scf.yield %b : $T", "")), (2, 0));
}

#[test]
fn an_accumulator_keeps_off_a_first_value_that_is_used_again() {
    assert_eq!(cost(&carrying("load a", "add b x x; scf.yield %b : $T", "store a")), (2, 0));
}

#[test]
fn an_accumulator_that_starts_as_a_choice_is_not_overwritten() {
    let before = "load p; load q; %a = arith.select %odd, %p, %q : $T";
    let body = "load t; add u t x; store u; add b x x; scf.yield %b : $T";
    assert_eq!(carrying(before, body, "").copies(), 0);
}

#[test]
fn a_value_that_outlives_the_start_of_the_next_is_copied() {
    assert_eq!(cost(&carrying("load a", LATE_READ, "")), (2, 1));
    let flip = "new b; hivm.hir.vflip ins(%x : $T) outs(%b : $T) flip_axis = 0; scf.yield %b : $T";
    assert_eq!(cost(&carrying("load a", flip, "")), (2, 1));
}

#[test]
fn a_first_value_that_is_used_again_is_not_made_a_home() {
    assert_eq!(cost(&carrying("load a", LATE_READ, "store a")), (3, 2));
}

#[test]
fn a_value_may_be_kept_for_many_trips() {
    let body = "%is_first = arith.cmpi eq, %i, %c0 : index; load b; store x
                %kept = arith.select %is_first, %b, %x : $T; scf.yield %kept : $T";
    assert_eq!(cost(&carrying("load a", body, "")), (2, 1));
}

#[test]
fn a_buffer_whose_aliases_are_written_alternates_instead() {
    let planned = carrying("load a", "load b; reload x; store a; store x; scf.yield %b : $T", "");
    assert_eq!((planned.copies(), planned.addresses()[1].len()), (0, 2));
}

#[test]
fn a_part_of_a_buffer_is_not_copied_if_the_rest_is_reached_through_it() {
    let wide = "memref<32xi32, $ub>";
    let made = |name: &str| {
        let [low, high] =
            [0, 16].map(|offset| format!("offset: [{offset}], sizes: [16], strides: [1]"));
        format!(
            "%whole_{name} = memref.alloc() : {wide}
             %{name} = memref.reinterpret_cast %whole_{name} to {low} : {wide} to $T; reload {name}
             %high_{name} = memref.reinterpret_cast %whole_{name} to {high} : {wide} to $H
             memref.copy %{name}, %high_{name} : $T to $H"
        )
    };
    let read =
        "%high = memref.reinterpret_cast %x to offset: [16], sizes: [16], strides: [1] : $T to $H
                new t; memref.copy %high, %t : $H to $T; store t; scf.yield %b : $T";
    let spell = |text: String| text.replace("$H", "memref<16xi32, strided<[1], offset: 16>, $ub>");
    assert_eq!(carrying(&spell(made("a")), &spell(made("b") + ";" + read), "").copies(), 0);
}

fn carrying_two(body: &str) -> Planned {
    let head = "%r, %s = scf.for %i = %c0 to %n step %c1 iter_args(%x = %a, %y = %b) -> ($T, $T) {";
    checked(&format!("load a; load b; {head}; {body} : $T, $T; }}; store r; store s"), "")
}

#[test]
fn swapped_buffers_need_no_copy() {
    assert_eq!(cost(&carrying_two("store x; load t; store t; scf.yield %y, %x")), (3, 0));
}

#[test]
fn shifted_values_are_copied_oldest_first() {
    assert_eq!(cost(&carrying_two("add c x y; scf.yield %c, %x")), (3, 2));
    assert_eq!(cost(&carrying_two("add c x y; scf.yield %y, %c")), (3, 2));
}

#[test]
fn a_cycle_of_copies_sets_one_value_aside() {
    let body = "load c; store x; %is_first = arith.cmpi eq, %i, %c0 : index
                %next = arith.select %is_first, %c, %y : $T; scf.yield %next, %x";
    assert_eq!(carrying_two(body).copies(), 3);
}

#[test]
fn nested_loops_share_one_home() {
    let inner = "%q = scf.for %j = %c0 to %n step %c1 iter_args(%z = %x) -> $T {
                 load b; add c b z; store z; scf.yield %c : $T; }; scf.yield %q : $T";
    assert_eq!(cost(&carrying("load a", inner, "")), (2, 1));
}

#[test]
fn a_stage_copies_before_it_ends_if_no_later_one_needs_the_old_value() {
    let holder = |later: &str| {
        let stage = "%q = scope.scope : () -> $T {; load b; store x; scope.return %b : $T; }";
        let planned = carrying("load a", &format!("{stage}; {later}; scf.yield %q : $T"), "");
        let copy = planned.after.top().walk().find(|op| op.name() == "hivm.hir.copy").unwrap();
        copy.parent().unwrap().name().to_owned()
    };
    assert_eq!([holder("store q"), holder("store x")], ["scope.scope", "scf.for"]);
}

#[test]
fn a_while_loop_has_homes_too() {
    let body = "load a
        %k, %r = scf.while (%j = %c0, %w = %a) : (index, $T) -> (index, $T) {
        %more = arith.cmpi ult, %j, %n : index; scf.condition(%more) %j, %w : index, $T
        } do {; ^bb0(%i: index, %x: $T):; load b; store x
        %next = arith.addi %i, %c1 : index; scf.yield %next, %b : index, $T; }; store r";
    assert_eq!(cost(&checked(body, "")), (2, 1));
}

#[test]
fn a_loop_of_blocks_has_homes_too() {
    let body = "load a; cf.br ^test(%c0, %a : index, $T)
        ^test(%i: index, %x: $T):; %more = arith.cmpi ult, %i, %n : index
        cf.cond_br %more, ^body, ^end
        ^body:; load b; store x; %next = arith.addi %i, %c1 : index
        cf.br ^test(%next, %b : index, $T); ^end:; store x";
    assert_eq!(cost(&checked(body, "")), (2, 1));
}

#[test]
fn a_padded_view_whose_layout_was_cast_away_gets_a_home() {
    let made = |name: &str| {
        format!(
            "%whole_{name} = memref.alloc() : $B
             %rows_{name} = memref.subview %whole_{name}[0, 0] [16, 1] [1, 1] : $B to $R
             load t{name}; memref.copy %t{name}, %rows_{name} : $T to $R
             %{name} = memref.cast %rows_{name} : $R to $D"
        )
    };
    let body = format!(
        "{}; %r = scf.for %i = %c0 to %n step %c1 iter_args(%x = %a) -> $D {{; {}
         %base, %offset, %size, %stride = memref.extract_strided_metadata %x : $D -> memref<i32, $ub>, \
         index, index, index
         %same = memref.reinterpret_cast %base to offset: [%offset], sizes: [16], strides: [%stride] : \
         memref<i32, $ub> to $D
         new u; memref.copy %same, %u : $D to $T; store u; scf.yield %b : $D; }}
         new v; memref.copy %a, %v : $D to $T; store v",
        made("a"),
        made("b")
    );
    let body = body.replace("$B", "memref<16x8xi32, $ub>");
    let body = body.replace("$R", "memref<16xi32, strided<[8]>, $ub>");
    let planned = checked(&body.replace("$D", "memref<16xi32, strided<[?], offset: ?>, $ub>"), "");
    assert_eq!((planned.copies(), planned.count("memref.cast")), (2, 3));
}
