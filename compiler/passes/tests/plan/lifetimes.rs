//! Sizes, lifetimes, slots and calls.

use crate::support::{TILE, checked, expand, kernel, plan};

const LOOP: &str = "scf.for %i = %c0 to %n step %c1 {";

fn tiles(body: &str) -> u64 {
    checked(body, "").peak() / TILE
}

#[test]
fn a_life_runs_from_the_first_access_to_the_last() {
    assert_eq!(tiles("new a; new b; reload a; store a; reload b; store b"), 1);
    assert_eq!(tiles("load a; load b; store b; store a"), 2);
}

#[test]
fn a_view_keeps_its_buffer_alive() {
    let view =
        "%v = memref.reinterpret_cast %a to offset: [0], sizes: [16], strides: [1] : $T to $T";
    assert_eq!(tiles(&format!("load a; {view}; load b; store b; store v")), 2);
}

#[test]
fn a_buffer_from_outside_lasts_through_a_loop() {
    assert_eq!(tiles(&format!("load a; {LOOP}; store a; load b; store b; }}")), 2);
}

#[test]
fn a_buffer_first_written_in_a_loop_keeps_its_contents_for_later_trips() {
    let once = "%first = arith.cmpi eq, %i, %c0 : index; scf.if %first {; reload a; }";
    assert_eq!(tiles(&format!("new a; {LOOP}; load b; store b; {once}; store a; }}")), 2);
}

#[test]
fn a_choice_keeps_both_buffers_alive() {
    let choice = "%s = arith.select %odd, %a, %b : $T";
    assert_eq!(tiles(&format!("load a; load b; {choice}; load c; store c; store s")), 3);
}

#[test]
fn the_results_of_two_branches_share_an_address() {
    let body = "%r = scf.if %odd -> $T {; load a; scf.yield %a : $T
                } else {; load b; scf.yield %b : $T; }; store r";
    assert_eq!(tiles(body), 1);
}

#[test]
fn blocks_are_followed_in_the_order_that_they_run() {
    let body = "load a; cf.br ^second; ^third:; store b; store a; cf.br ^end
                ^second:; load b; load c; store c; cf.br ^third
                ^unreached:; load d; cf.br ^end; ^end:";
    let planned = checked(body, "");
    assert_eq!((planned.peak(), planned.count("memref.alloc")), (3 * TILE, 0));
}

#[test]
fn a_loop_of_blocks_with_two_entries_is_followed() {
    let body = "load a; cf.cond_br %odd, ^up(%c0 : index), ^down(%c0 : index)
                ^up(%j: index):; store a; cf.br ^down(%j : index)
                ^down(%k: index):; load b; store b; %next = arith.addi %k, %c1 : index
                %more = arith.cmpi ult, %k, %n : index
                cf.cond_br %more, ^up(%next : index), ^end; ^end:";
    assert_eq!(tiles(body), 2);
}

#[test]
fn a_returned_buffer_lasts_to_the_end() {
    let text = "func.func @f(%in: $A, %out: $A, %n: index) -> $T {; %c0 = arith.constant 0 : index
                load a; load b; store b; return %a : $T; }";
    let planned = plan(&expand(text), "");
    planned.assert_agrees_on_any_trips();
    assert_eq!(planned.peak(), 2 * TILE);
}

/// The sizes of two buffers of this type that are live together, and the address of the higher.
fn two_of(alloc: &str, ty: &str) -> (u64, u64) {
    let made = ["%a", "%b"].map(|name| format!("{name} = {alloc} : {ty};")).concat();
    let planned = plan(&kernel(&format!("{made} memref.copy %a, %b : {ty} to {ty}")), "");
    (planned.plans[0].buffers[0].size, planned.addresses().concat().into_iter().max().unwrap())
}

#[test]
fn a_size_follows_from_the_type_and_an_address_from_the_memory() {
    let alloc = "memref.alloc()";
    assert_eq!(two_of(alloc, "memref<300xi1, $ub>"), (38, 64));
    assert_eq!(two_of(alloc, "memref<4x3xf32, strided<[8, 1], offset: 2>, $ub>"), (116, 128));
    assert_eq!(two_of(alloc, "memref<0xf32, $ub>"), (0, 0));
    assert_eq!(two_of(alloc, "memref<3xf16, #hivm.address_space<cbuf>>"), (6, 32));
    assert_eq!(two_of(alloc, "memref<3xf32, #hivm.address_space<cc>>"), (12, 512));
    assert_eq!(two_of("memref.alloc(%c2)", "memref<?x5xf32, $ub>"), (40, 64));
    assert_eq!(two_of("memref.alloca()", "$T"), (64, 64));
}

#[test]
fn a_mark_bounds_a_dynamic_size() {
    let ty = "memref<?xi32, $ub>";
    let body = format!(
        "%a = memref.alloc(%n) : {ty}; annotation.mark %a {{buffer_size_in_byte = 96 : i64}} : {ty}
         memref.copy %a, %a : {ty} to {ty}; load b; store b"
    );
    assert_eq!(checked(&body, "").peak(), 96);
}

#[test]
fn the_module_may_describe_its_target() {
    let entries =
        r#"#dlti.dl_entry<"UB_SIZE", 8192 : i32>, #dlti.dl_entry<"UB_ALIGN_SIZE", 2048 : i32>"#;
    let text = format!(
        "module attributes {{dlti.target_system_spec = #dlti.target_system_spec<\"NPU\" : \
         #hacc.target_device_spec<{entries}>>}} {{\n{}\n}}",
        kernel("load a; load b; store a; store b")
    );
    let planned = plan(&text, "");
    assert_eq!((planned.plans[0].capacity, planned.peak()), (Some(1024), 256 + TILE));
}

#[test]
fn unused_buffers_and_deallocations_go() {
    let body = "new u; %v = memref.cast %u : $T to $T; load a; store a; memref.dealloc %a : $T";
    let planned = checked(body, "");
    assert_eq!((planned.addresses(), planned.count("memref.dealloc")), (vec![vec![0]], 0));
}

#[test]
fn a_marked_buffer_has_slots_which_its_results_follow() {
    let mark = "annotation.mark %a {hivm.multi_buffer = 3 : i32} : $T";
    let body =
        format!("{LOOP}; scf.if %odd {{; new a; {mark}; reload a; add b a a; store b; }}; }}");
    let planned = checked(&body, "");
    assert_eq!(planned.addresses(), [[0, 64, 128], [0, 64, 128]]);
    let casts = planned.after.top().walk().filter(|op| op.name() == "hivm.hir.pointer_cast");
    assert_eq!(Vec::from_iter(casts.map(|op| op.parent().unwrap().name())), ["scf.for", "scf.if"]);
}

#[test]
fn what_passes_between_the_stages_of_a_pipeline_lasts_for_the_whole_loop() {
    let body = |mark: &str| {
        format!(
            "{LOOP}; %r = scope.scope : () -> $T {{; load a; scope.return %a : $T; }} {mark}
             scope.scope : () -> () {{; store r; load b; store b; scope.return; }} {mark}; }}"
        )
    };
    assert_eq!([tiles(&body("")), tiles(&body("{hivm.preload_num = 1 : i32}"))], [1, 2]);
}

#[test]
fn buffers_that_have_addresses_are_left_alone() {
    let cast = "%at = arith.constant 64 : i64; %p = hivm.hir.pointer_cast(%at) : $T";
    let planned =
        checked(&format!("{cast}; reload p; load a; load b; store a; store b; store p"), "");
    assert_eq!(planned.plans[0].offsets.iter().min(), Some(&128));
}

#[test]
fn a_caller_keeps_off_the_buffers_of_what_it_calls() {
    let callee = "func.func @callee(%in: $A, %out: $A, %x: $T) -> $T {
                  %c0 = arith.constant 0 : index; load t; store t; return %x : $T; }";
    let body = "load a; %r = func.call @callee(%in, %out, %a) : ($A, $A, $T) -> $T
                load b; store b; store r";
    let planned = plan(&(kernel(body) + &expand(callee)), "");
    planned.assert_agrees_on_any_trips();
    let peaks = planned.plans.iter().map(|plan| (&plan.function[..], plan.peak));
    assert_eq!(Vec::from_iter(peaks), [("callee", TILE), ("kernel", 3 * TILE)]);
}

#[test]
fn an_unknown_op_may_keep_a_buffer_for_ever() {
    for op in ["\"test.keep\"(%a) : ($T) -> ()", "test.keep %a : $T"] {
        assert_eq!(plan(&kernel(&format!("load a; {op}; load b; store b")), "").peak(), 2 * TILE);
    }
}

#[test]
fn a_function_that_already_has_flags_gets_no_reuse() {
    let flags = ["set", "wait"]
        .map(|op| format!("hivm.hir.{op}_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>];"));
    assert_eq!(
        tiles(&format!("load a; {} add b a a; store b; load c; store c", flags.concat())),
        3
    );
}

#[test]
fn host_functions_and_planned_ones_do_not_change() {
    let host = "func.func @host() attributes {hacc.function_kind = #hacc.function_kind<HOST>} {
                %a = memref.alloc() : memref<4xf32>; return; }";
    let once = plan(&(kernel("load a; store a") + &expand(host)), "");
    let twice = plan(&once.after.print(tileproof_hivm::Form::Custom), "");
    assert_eq!((once.count("memref.alloc"), twice.plans.len()), (1, 0));
    assert_eq!(twice.after.difference(&once.after), None);
}

#[test]
fn a_long_function_is_planned() {
    let links = (0..1500).map(|n| format!("load t{n}; add a{} a{n} t{n};", n + 1));
    let body = format!(
        "load first; %r = scf.for %i = %c0 to %n step %c1 iter_args(%a0 = %first) -> $T {{
         {} scf.yield %a1500 : $T; }}; store r",
        String::from_iter(links)
    );
    assert_eq!(plan(&kernel(&body), "").peak(), 2 * TILE);
}
