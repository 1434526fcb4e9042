//! Offsets in the workspace.

use crate::support::{TILE, WORKSPACE, WORKSPACE_REUSE, checked, kernel, plan};

/// The peak in tiles, without reuse and with it.
fn tiles(body: &str) -> [u64; 2] {
    [WORKSPACE, WORKSPACE_REUSE].map(|options| checked(body, options).peak() / TILE)
}

#[test]
fn reuse_is_an_option() {
    let body = "load a; spill v a; fetch b v; add c a b; spill w c; fetch d w; store d";
    assert_eq!(tiles(body), [2, 1]);
    assert_eq!(tiles(&format!("{body}; fetch e v; store e")), [2, 2]);
}

#[test]
fn each_mode_leaves_the_other_s_buffers() {
    let body = "load a; spill w a; fetch b w; store b";
    let (workspace, local) = (checked(body, WORKSPACE), checked(body, ""));
    assert_eq!((workspace.count("memref.alloc"), local.addresses().len()), (2, 2));
    assert_eq!((&workspace.plans[0].memory[..], workspace.plans[0].capacity), ("workspace", None));
}

fn carrying(body: &str) -> String {
    format!(
        "load a; spill v a; %r = scf.for %i = %c0 to %n step %c1 iter_args(%x = %v) -> $G {{
         {body}; scf.yield %w : $G; }}; fetch z r; store z"
    )
}

#[test]
fn a_carried_buffer_has_one_offset_even_without_reuse() {
    assert_eq!(tiles(&carrying("fetch b x; add c b b; spill w c")), [1, 1]);
}

#[test]
fn a_carried_buffer_that_is_read_late_alternates() {
    let planned = checked(&carrying("load b; spill w b; fetch c x; store c"), WORKSPACE);
    assert_eq!((planned.addresses()[1].len(), planned.copies()), (2, 0));
}

#[test]
fn the_result_of_an_op_on_tensors_is_its_destination() {
    let tensor = "tensor<16xi32>";
    let stored = |name: &str| {
        format!(
            "%m{name} = memref_ext.alloc_workspace() from %ws : from $W to $G
             %t{name} = bufferization.to_tensor %m{name} restrict writable : $G
             %{name} = hivm.hir.store ins(%e : {tensor}) outs(%t{name} : {tensor}) -> {tensor}"
        )
    };
    let peak = |read: &str| {
        let body = format!(
            "%e = tensor.empty() : {tensor}; {}; {}
             %part = tensor.extract_slice %{read}[0] [16] [1] : {tensor} to {tensor}
             %l = hivm.hir.load ins(%part : {tensor}) outs(%e : {tensor}) -> {tensor}",
            stored("a"),
            stored("b")
        );
        plan(&kernel(&body), WORKSPACE_REUSE).peak()
    };
    assert_eq!([peak("a"), peak("b")], [2 * TILE, TILE]);
}

#[test]
fn offsets_that_are_there_are_kept() {
    let body = "%v = memref_ext.alloc_workspace() from %ws offset = [%c0] : from $W to $G
                load a; spill w a; fetch b w; store b";
    assert_eq!(checked(body, WORKSPACE_REUSE).addresses(), [[0], [TILE]]);
}

#[test]
fn a_buffer_has_a_slot_for_each_trip_that_it_lasts() {
    let body = "load a; spill v a
        %r, %s = scf.for %i = %c0 to %n step %c1 iter_args(%x = %v, %y = %v) -> ($G, $G) {
        load b; spill w b; fetch c y; store c; scf.yield %w, %x : $G, $G; }";
    assert_eq!(checked(body, WORKSPACE_REUSE).addresses()[1].len(), 3);
}
