//! What the table lacks is kept, and is never taken for something that it has.

use tileproof_hivm::ir::Type;
use tileproof_hivm::properties::printing_is_a_fixed_point;

use crate::support::{UNKNOWN, find, parsed, with_body};

#[test]
fn unknown_ops_keep_their_line_and_the_values_they_mention() {
    let module = parsed("unknown", UNKNOWN);
    printing_is_a_fixed_point(&module);
    let unknown = module.top().walk().filter(|op| op.unknown().is_some());
    let described = unknown.map(|op| {
        let operands: String = op.operands().map(|value| format!(" {value}")).collect();
        format!("{}: {}{operands}", op.location().line, op.name())
    });
    assert_eq!(
        described.collect::<Vec<_>>(),
        [
            "4: hivm.hir.vnew %m %m",
            "7: hivm.hir.load with `stride` %m %m %n",
            "8: affine.for %n %sum %m",
            "11: other.generic %b",
            "13: other.branch %inner",
            "15: other.end %sum",
            "17: hivm.hir.pipe_barrier with `scope`",
        ]
    );
}

#[test]
fn opaque_text_stands_alone_and_results_take_the_types_of_their_uses() {
    let module = parsed("unknown", UNKNOWN);
    let op = find(&module, "hivm.hir.vnew");
    assert_eq!(
        op.opaque_text().unwrap(),
        "hivm.hir.vnew ins(%m : memref<8xf32>) map = affine_map<(d0) -> (d0 + 1)> \
         outs(%m : memref<8xf32>) -> f32, i1"
    );
    assert_eq!(op.results().map(|r| r.ty().to_string()).collect::<Vec<_>>(), ["f32", "i1"]);
    assert_eq!(*find(&with_body("%a = x.y"), "x.y").result().unwrap().ty(), Type::Unknown);
}

#[test]
fn an_unknown_clause_is_noticed_wherever_it_stands() {
    for (body, clause) in [
        ("%a = arith.addi %k, %k saturate : i32", "saturate"),
        ("hivm.hir.pipe_barrier[<PIPE_V>]\n  lightly", "lightly"),
        ("%t = bufferization.to_tensor %m : memref<4x8xf32> to tensor<4x8xf32>", "to"),
        ("scf.for unsigned %i = %n to %n step %n {\n}", "unsigned"),
        ("linalg.reduce { arith.addf } ins(%m : memref<4x8xf32>) dimensions = [0]", "arith.addf"),
    ] {
        let module = with_body(body);
        let unknown: Vec<_> = module.top().walk().filter_map(|op| op.unknown()).collect();
        assert_eq!(unknown.len(), 1, "{body}");
        assert_eq!(unknown[0].clause.as_deref(), Some(clause));
        printing_is_a_fixed_point(&module);
    }
}

#[test]
fn an_alias_cannot_bring_a_value_a_block_or_a_location_into_an_unknown_op() {
    let with =
        |body: &str| tileproof_hivm::parse(format!("#a = #other.attribute<{body}>\nother.op #a"));
    assert!(with("alloc(\"%h\")").is_ok());
    for body in ["%h", "^bb", "loc(\"f\")"] {
        assert!(
            with(body).unwrap_err().to_string().contains("an unknown op cannot use it"),
            "{body}"
        );
    }
}
