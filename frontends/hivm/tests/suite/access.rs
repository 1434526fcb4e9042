//! The getters that lowering and interpreting rely on.

use tileproof_hivm::ir::{
    AffineError, Attribute, FloatType, Location, Mixed, Module, Op, Strided, Type, Value,
};

use crate::support::{FIXTURES, find, parsed, with_body};

fn names<'m>(values: impl Iterator<Item = Value<'m>>) -> Vec<&'m str> {
    values.map(Value::name).collect()
}

fn marked(attribute: &str) -> Attribute {
    let module = with_body(&format!("annotation.mark %x {{a = {attribute}}} : f32"));
    find(&module, "annotation.mark").attr("a").unwrap().clone()
}

fn nth<'m>(module: &'m Module, position: usize) -> Op<'m> {
    module.function("f").unwrap().body("body").unwrap().ops().nth(position).unwrap()
}

#[test]
fn groups_follow_the_table_and_not_the_order_of_the_text() {
    let module = parsed("hivm_ops", FIXTURES[0].1);
    let mmad = find(&module, "hivm.hir.mmadL1");
    assert_eq!(names(mmad.operands()), ["h", "h", "c", "n", "n", "n", "f", "c", "v"]);
    assert_eq!(names(mmad.group("per_channel_bias")), ["v"]);
    assert_eq!(names(mmad.group("unit_flag_cond")), ["c"]);
    assert_eq!((mmad.operand("sync_related_args"), mmad.operand("no_such_group")), (None, None));
    assert_eq!((mmad.flag("a_transpose"), mmad.flag("b_transpose")), (true, false));
    assert_eq!(mmad.cases("unit_flag_mode").collect::<Vec<_>>(), ["DISABLED"]);
}

#[test]
fn defaults_apply_in_both_forms() {
    let t = "memref<4x8xf32>";
    let module = with_body(&format!(
        "hivm.hir.vcast ins(%m : {t}) outs(%m : {t})
         \"hivm.hir.vcast\"(%m, %m) {{operandSegmentSizes = array<i32: 1, 1, 0>}} : ({t}, {t}) -> ()
         hivm.hir.store ins(%m : {t}) outs(%m : {t})"
    ));
    assert_eq!(nth(&module, 0).properties(), nth(&module, 1).properties());
    assert_eq!(nth(&module, 1).case("round_mode"), Some("rint"));
    assert_eq!(nth(&module, 1).ints("broadcast"), Some(&[][..]));
    assert_eq!(nth(&module, 2).case("atomic_kind"), Some("none"));
    assert!(nth(&module, 2).properties().is_empty());
}

#[test]
fn static_and_dynamic_numbers_are_merged() {
    let module = with_body(
        "%v = memref.subview %m[%n, 2] [1, %n] [1, 1] : memref<4x8xf32> to memref<?xf32>
         hivm.hir.set_flag[<PIPE_V>, <PIPE_S>, <EVENT_ID3>]
         hivm.hir.wait_flag[<PIPE_V>, <PIPE_S>, %l]
         hivm.hir.sync_block_wait[<CUBE>, <PIPE_V>, <PIPE_S>] flag = 11",
    );
    let view = nth(&module, 0);
    let n = Mixed::Dynamic(view.operand("offsets").unwrap());
    assert_eq!(view.mixed("offsets").unwrap(), [n, Mixed::Static(2)]);
    assert_eq!(view.mixed("sizes").unwrap(), [Mixed::Static(1), n]);
    assert_eq!(view.mixed("output_shape"), None);
    assert_eq!(nth(&module, 1).sync_id(), Some(Mixed::Static(3)));
    assert!(matches!(nth(&module, 2).sync_id(), Some(Mixed::Dynamic(l)) if l.name() == "l"));
    assert_eq!(nth(&module, 3).sync_id(), Some(Mixed::Static(11)));
}

#[test]
fn values_ops_and_functions_lead_to_one_another() {
    let module = parsed("control", FIXTURES[2].1);
    let functions: Vec<_> = module.functions().filter_map(|f| f.string("sym_name")).collect();
    assert_eq!(functions, ["declared", "loops and ifs", "branches"]);
    assert!(module.function("declared").unwrap().body("body").is_none());
    let function = module.function("loops and ifs").unwrap();
    assert_eq!(function.argument_attr(1, "tt.divisibility").unwrap().as_int(), Some(16));
    assert_eq!(function.function_type().unwrap().results, [Type::I32]);

    let branch = find(&module, "scf.if");
    assert_eq!(branch.location(), Location { line: 13, column: 7 });
    let condition = branch.operand("condition").unwrap();
    assert_eq!(condition.to_string(), "%pair#1");
    assert_eq!(condition.defining_op().unwrap().string("callee"), Some("declared"));
    let for_loop = branch.parent().unwrap();
    assert_eq!(for_loop.operand("step").unwrap().constant().unwrap().as_int(), Some(1));
    assert_eq!(names(for_loop.body("body").unwrap().arguments()), ["i", "carried"]);
    assert_eq!(find(&module, "arith.cmpi").case("predicate"), Some("slt"));

    let implied = find(&module, "hivm.hir.pipe_barrier").block().unwrap().terminator().unwrap();
    assert_eq!((implied.name(), implied.location().line), ("scf.yield", 25));
}

#[test]
fn memref_types_give_their_layout_and_space() {
    let Attribute::Type(ty) = marked("memref<2x?x4xbf16, #hivm.address_space<cbuf>>") else {
        panic!("not a type")
    };
    let shaped = ty.shaped().unwrap();
    assert_eq!((shaped.address_space(), shaped.element_count()), (Some("cbuf"), None));
    assert_eq!(*ty.element(), Type::Float(FloatType::BF16));
    let strides = vec![None, Some(4), Some(1)];
    assert_eq!(shaped.strided(), Some(Strided { offset: Some(0), strides }));
    assert_eq!(marked("memref<2xi8, affine_map<(i) -> (i)>, 0>"), marked("memref<2xi8>"));
}

#[test]
fn numbers_have_the_values_that_mlir_gives_them() {
    for (text, value) in [("255 : i8", -1), ("255 : ui8", 255), ("true", 1), ("-0x10", -16)] {
        assert_eq!(marked(text).as_int(), Some(value), "{text}");
    }
    for (text, bits) in [
        ("0.1 : f32", 0x3DCC_CCCD),
        ("0.1 : bf16", 0x3DCD),
        ("65520.0 : f16", 0x7C00),
        ("-0.0 : f16", 0x8000),
        ("0x7FC00123 : f32", 0x7FC0_0123),
    ] {
        assert_eq!(marked(text).as_float().unwrap().bits, bits, "{text}");
    }
    let Attribute::DenseElements(dense) = marked("dense<\"0xFEFF0300\"> : tensor<2xi16>") else {
        panic!("not dense")
    };
    assert_eq!([0, 1, 2].map(|i| dense.get(i)?.as_int()), [Some(-2), Some(3), None]);
    assert_eq!(dense.splat(), None);
    assert_eq!(marked("dense<[7, 7]> : tensor<2xi8>"), marked("dense<7> : tensor<2xi8>"));
}

#[test]
fn affine_maps_round_down_and_check_their_arithmetic() {
    let evaluate = |results: &str, inputs: &[i64]| {
        marked(&format!("affine_map<(a)[b] -> ({results})>")).as_map().unwrap().evaluate(inputs)
    };
    assert_eq!(evaluate("a floordiv b, a ceildiv b, a mod b", &[-7, 2]), Ok(vec![-4, -3, 1]));
    assert_eq!(evaluate("a - b - 1, -a floordiv 2, a + b * 2", &[7, 2]), Ok(vec![4, -4, 11]));
    assert_eq!(
        evaluate("a * 0, 1 * b - 0, 0 - a, a mod 1, 7 mod 4", &[5, 2]),
        Ok(vec![0, 2, -5, 0, 3])
    );
    assert_eq!(evaluate("a ceildiv b", &[i64::MAX, 2]), Ok(vec![1 << 62]));
    assert_eq!(evaluate("a * b", &[i64::MAX, 2]), Err(AffineError::Overflow));
    assert_eq!(evaluate("-a", &[i64::MIN, 0]), Err(AffineError::Overflow));
    assert_eq!(evaluate("a mod b", &[1, 0]), Err(AffineError::Divisor(0)));
    assert_eq!(evaluate("a", &[1]), Err(AffineError::Inputs));
}
