//! Each way of being wrong is refused on the right line, for the right reason.

use crate::support::{in_function, refusal};

/// Rows of `line | part of the cause | text`, where `;` ends a line and `M` is a memref type.
fn assert_refused(rows: &str, wrap: fn(&str) -> String) {
    for row in rows.trim().lines() {
        let [line, cause, text] = row.trim().splitn(3, " | ").collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let error = refusal(wrap(&text.replace(';', "\n").replace(" M", " memref<4x8xf32>")));
        assert!(error.cause().contains(cause), "{row}\n{error}");
        assert_eq!(error.location().line.to_string(), line, "{row}\n{error}");
    }
}

#[test]
fn broken_text() {
    let rows = r#"
        2 | expected `:`, found `i32` | %a = arith.addi %k, %k i32
        2 | expected `ins`, found `outs` | hivm.hir.vexp outs(%m : M)
        2 | expected an op, found `frobnicate` | frobnicate %k
        2 | one of eq, ne | %a = arith.cmpi less, %k, %k : i32
        2 | not a value of i8 | %a = arith.constant 256 : i8
        2 | needs a decimal point | %a = arith.constant 1 : f32
        2 | asks for 3 items | %a = arith.constant dense<[1, 2]> : tensor<3xi8>
        2 | does not end on its line | cf.assert %c, "open
        2 | no alias `#map` | %a = affine.apply #map(%n)
        2 | does not declare `b` | %a = affine.apply affine_map<(a) -> (b)>(%n)
        2 | `a` is given twice | annotation.mark %k {a, a} : i32
        2 | but its layout 2 | %a = memref.alloc() : memref<4xi8, strided<[1, 1]>>
        2 | cannot branch | cf.switch %k : i32, [default: ^a];^a:
        2 | closes no bracket | x.y (]
        2 | the end of `scf.if` | scf.if %c { } otherwise { }
        2 | 2 types are given for 1 operands | "x.y"(%k) : (i32, i32) -> ()
    "#;
    assert_refused(rows, in_function);
}

#[test]
fn wrong_values() {
    let rows = r#"
        2 | `%z` is not defined | %a = arith.addi %z, %k : i32
        2 | `%z` is not defined | x.y %z
        2 | `%k#1` is not defined | %a = arith.addi %k#1, %k : i32
        2 | `%k` is already defined | %k = arith.constant 1
        2 | taken as i64 here, but as i32 | %a = arith.addi %k, %l : i64
        2 | 2 results are named | %a, %b = arith.constant 1
        2 | does not dominate | %a = arith.addi %a, %k : i32
        2 | does not dominate | x.y %a;%a = arith.constant 1
        3 | does not dominate | %a = scf.if %c -> i32 {;scf.yield %a : i32 } else { scf.yield %k : i32 }
        3 | `%a` is not defined | scf.if %c { %a = arith.constant 1 };x.y %a
        4 | does not dominate | cf.cond_br %c, ^a, ^b;^a: %a = arith.constant 1 cf.br ^b;^b: x.y %a
        3 | `%k` is not defined | func.func @g() {;x.y %k;return }
    "#;
    assert_refused(rows, in_function);
}

#[test]
fn ops_that_break_their_declaration() {
    let rows = r#"
        2 | values for `src`: 1, where it needs 2 | hivm.hir.vadd ins(%m : M) outs(%m : M)
        2 | needs a tensor or memref for `dst` | hivm.hir.vbrc ins(%x : f32) outs(%x : f32)
        2 | needs a float type | %a = arith.addf %k, %k : i32
        2 | needs i32 for `rhs` | %a = "arith.addi"(%k, %l) : (i32, i64) -> i32
        2 | number of operands: 1 | %a = "arith.addi"(%k) : (i32) -> i32
        2 | number of results | %a = "hivm.hir.set_mask_norm"() : () -> i32
        2 | number of regions | "hivm.hir.set_mask_norm"() ({}) : () -> ()
        2 | needs `operandSegmentSizes` with 2 | %a = "hivm.hir.pointer_cast"(%l) : (i64) -> M
        2 | number of operands | %a = "hivm.hir.pointer_cast"(%l) <{operandSegmentSizes = array<i32: 2, 0>}> : (i64) -> M
        2 | needs the attribute `pipe` | "hivm.hir.pipe_barrier"() : () -> ()
        2 | one of PIPE_S | hivm.hir.pipe_barrier[<PIPE_X>]
        2 | needs either | hivm.hir.sync_block_wait {static_flag_id = 1} [<CUBE>, <PIPE_V>, <PIPE_S>] flag = %l
        2 | number of indices | %a = memref.load %m[%n] : M
        2 | number of dynamic sizes | %a = memref.alloc() : memref<?xi8>
        2 | number of strides | %a = memref.subview %m[0, 0] [1, 1] [1] : M to M
        2 | values for `offsets` | %a = memref.subview %m[-9223372036854775808, 0] [1, 1] [1, 1] : M to M
        2 | dimensions in order | %a = memref.collapse_shape %m [[1, 0]] : M into memref<32xf32>
        2 | number of operands | %a = affine.apply affine_map<()[a] -> (a)>()
        2 | `sync_related_args`: 1 | hivm.hir.mmadL1 ins(%m, %m, %c, %n, %n, %n : M, M, i1, index, index, index) outs(%m : M) sync_related_args(%l : i64)
        2 | unit flag conditions | hivm.hir.fixpipe ins(%m : M) outs(%m : M) unit_flag_cond(%c)
    "#;
    assert_refused(rows, in_function);
}

#[test]
fn wrong_control_flow() {
    let rows = r#"
        2 | must be the last | return;%a = arith.constant 1
        2 | at line 3 yields (i64), where it needs (i32) | %a = scf.for %i = %n to %n step %n iter_args(%b = %k) -> i32 {;scf.yield %l : i64 }
        2 | needs an `else` | %a = scf.if %c -> i32 { scf.yield %k : i32 }
        3 | cannot end a block of `scf.if` | scf.if %c {;return }
        2 | does not end in `scf.yield` | "scf.if"(%c) ({ ^a: }, {}) : (i1) -> ()
        2 | takes (), where it needs (index) | "scf.for"(%n, %n, %n) ({ scf.yield }) : (index, index, index) -> ()
        2 | yields (), where it needs (i32) | %a = scf.while : () -> i32 { scf.condition(%c) } do { ^a(%b: i32): scf.yield }
        2 | passes (i32), where it needs () | cf.br ^a(%k : i32);^a:
        2 | no block `^a` | cf.br ^a;^b:
        3 | defined twice | cf.br ^a ^a: cf.br ^a;^a:
        2 | does not define | call @g() : () -> ()
        2 | passes (), where it needs | call @f() : () -> ()
    "#;
    assert_refused(rows, in_function);
    let rows = r#"
        1 | returns (), where it needs (i32) | func.func @f() -> i32 { return }
        1 | does not end in `func.return` | func.func @f() { }
        2 | as line 1 did | func.func private @f();func.func private @f()
        2 | first block | func.func @f() { ^a:;cf.br ^a }
        1 | the text ends | module {
    "#;
    assert_refused(rows, str::to_owned);
}
