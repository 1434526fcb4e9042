//! Modules and tables on which `opt` and `plan` must not claim more than they have shown.

use crate::cli::Folder;
use crate::passes::{PRODUCT, assert_refused, kernel, then_store};

const ABS: &str = "hivm.hir.vabs ins(%p : !t) outs(%e : !t) -> !t";

const ADD_IN_PLACE: &str = "%old = memref.alloc() : !m
    hivm.hir.load ins(%y : !m) outs(%old : !m)
    %t = bufferization.to_tensor %old restrict writable : !m
    %r = hivm.hir.vadd ins(%p, %t : !t, !t) outs(%e : !t) -> !t
    hivm.hir.store ins(%r : !t) outs(%y : !m)";

fn folder_with(text: &str) -> Folder {
    let folder = Folder::new();
    folder.write("k.mlir", text);
    folder
}

#[test]
fn a_comment_does_not_change_a_verdict() {
    let racing = kernel(&format!(
        "%p = {PRODUCT}
        hivm.hir.fixpipe {{dma_mode = #hivm.dma_mode<nz2nd>}} ins(%p : !t) outs(%y : !m)
        %again = memref.alloc() : !m
        hivm.hir.load ins(%y : !m) outs(%again : !m)
        hivm.hir.store ins(%again : !m) outs(%x : !m)"
    ));
    for comment in ["", "// CHECK-NOT: sync_block_set\n"] {
        let run = folder_with(&format!("{comment}{}", racing.text())).run(
            "opt -hivm-normalize-matmul -hivm-split-mix-kernel --verify-each --arg n=1 k.mlir",
        );
        assert_eq!(run.status, 1, "{}", run.stderr);
        assert!(run.stderr.contains("(race)"), "{}", run.stderr);
    }
}

#[test]
fn no_flag_goes_where_only_one_vector_core_would_reach_it() {
    let body = format!(
        "%p = {PRODUCT}
        %sub = hivm.hir.get_sub_block_idx -> i64
        %none = arith.constant 0 : i64
        %first = arith.cmpi eq, %sub, %none : i64
        scf.if %first {{ {ADD_IN_PLACE} }}"
    );
    assert_refused("-cv-pipeline", &kernel(&body), "may not reach together");
}

#[test]
fn no_flag_goes_under_a_lock() {
    let body = format!(
        "%p = {PRODUCT}
        %lock = hivm.hir.create_sync_block_lock from %work : from memref<?xi8> to memref<1xi64>
        hivm.hir.sync_block_lock lock_var(%lock : memref<1xi64>)
        {ADD_IN_PLACE}
        hivm.hir.sync_block_unlock lock_var(%lock : memref<1xi64>)"
    );
    assert_refused("-cv-pipeline", &kernel(&body), "under a lock");
}

/// That function stores nothing, so no run can show that it was rewritten rightly.
#[test]
fn an_entry_does_not_vouch_for_a_function_that_it_never_calls() {
    let unused = kernel(&format!("%p = {PRODUCT}"));
    let entry = "func.func @entry(%x: !m, %y: !m) attributes {hacc.entry} {
        %local = memref.alloc() : !m
        hivm.hir.load ins(%x : !m) outs(%local : !m)
        hivm.hir.store ins(%local : !m) outs(%y : !m)
        return
    }";
    let text = format!("{}\n{entry}", unused.text().replace("attributes {hacc.entry}", ""));
    let run = folder_with(&text).run("opt -hivm-normalize-matmul --verify-each k.mlir");
    assert_eq!(run.status, 3, "{}", run.stderr);
}

/// `%a` is dead in the branch that has `%b`, so both fit, though not as two intervals.
#[test]
fn a_gap_in_a_lifetime_is_not_called_an_overflow() {
    let run = folder_with(
        "!g = memref<32768xf32, #hivm.address_space<gm>>
        !u = memref<32768xf32, #hivm.address_space<ub>>
        func.func @k(%x: !g, %y: !g, %c: i1) attributes {hacc.entry} {
          %a = memref.alloc() : !u
          hivm.hir.load ins(%x : !g) outs(%a : !u)
          scf.if %c {
            %b = memref.alloc() : !u
            hivm.hir.load ins(%y : !g) outs(%b : !u)
            hivm.hir.store ins(%b : !u) outs(%x : !g)
          } else {
            hivm.hir.store ins(%a : !u) outs(%y : !g)
          }
          return
        }",
    )
    .run("opt -hivm-plan-memory k.mlir");
    assert_eq!(run.status, 3, "{}", run.stderr);
}

#[test]
fn a_buffer_whose_name_starts_with_a_hash_is_no_comment() {
    let folder = Folder::new();
    folder.write("a.csv", "id,lower,upper,size\n#a,0,3,4096\nb,1,4,8\n# tiles 16 32 64\n");
    assert_eq!(folder.json("plan --input a.csv", 0)["height"], 4104);
    folder.write("b.csv", "id,lower,upper,size\n#1,0,3,4KB\nb,1,4,8\n");
    folder.assert_refused("plan --input b.csv --capacity 8", &["b.csv:2", "4KB"]);
}

#[test]
fn opt_does_not_write_over_its_input() {
    let module = kernel(&format!("%p = {PRODUCT}\n{}", then_store(ABS)));
    let folder = folder_with(module.text());
    folder.assert_refused("opt -cv-pipeline k.mlir -o ./k.mlir", &["k.mlir"]);
    assert_eq!(folder.read("k.mlir"), module.text());
}
