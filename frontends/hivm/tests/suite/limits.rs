//! Each limit admits its own value, refuses the next, and holds on a small stack.

use std::time::Instant;

use tileproof_hivm::properties::printing_is_a_fixed_point;
use tileproof_hivm::{Form, limits, parse};

use crate::support::{in_function, parsed, refusal};

fn nest(open: &str, core: &str, close: &str, depth: usize) -> String {
    format!("{}{core}{}", open.repeat(depth), close.repeat(depth))
}

fn with_attribute(attribute: &str) -> String {
    format!("module attributes {{x.a = {attribute}}} {{}}")
}

fn with_expression(expression: &str) -> String {
    with_attribute(&format!("affine_map<(a) -> ({expression})>"))
}

fn on_a_2_mb_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(2 << 20).spawn(test).unwrap().join().unwrap();
}

fn assert_limit(limit: usize, cause: &str, text: impl Fn(usize) -> String) {
    printing_is_a_fixed_point(&parsed(cause, &text(limit)));
    for beyond in [limit + 1, 50_000] {
        let error = refusal(text(beyond));
        assert!(error.cause().contains(cause), "{error}");
    }
}

#[test]
fn nesting_is_limited() {
    on_a_2_mb_stack(|| {
        let (regions, depth) = (limits::REGION_DEPTH, limits::ATTRIBUTE_DEPTH);
        assert_limit(regions, "regions", |n| in_function(&nest("scf.if %c {", "", "}", n - 2)));
        assert_limit(regions, "regions", |n| nest("\"x.y\"() ({", "^a:", "}) : () -> ()", n - 1));
        assert_limit(depth, "nest", |n| with_attribute(&nest("[", "1.0", "]", n)));
        assert_limit(depth, "nest", |n| with_attribute(&nest("{a = ", "1", "}", n)));
        assert_limit(depth, "nest", |n| with_attribute(&nest("(", "", ") -> ()", n)));
        assert_limit(depth, "nest", |n| with_attribute(&nest("tensor<i1, ", "1", ">", n)));
        assert_limit(depth, "nest", |n| {
            format!("func.func private @f(i1 {{x.a = {}}})", nest("[", "", "]", n - 2))
        });
        assert_limit(depth, "nest", |n| {
            let chain: String = (1..=n).map(|i| format!("#a{i} = [#a{}]\n", i - 1)).collect();
            format!("#a0 = 1\n{chain}{}", with_attribute(&format!("#a{n}")))
        });
        let affine = limits::AFFINE_DEPTH;
        assert_limit(affine, "affine", |n| with_expression(&nest("(", "a", ")", n)));
        assert_limit(affine, "affine", |n| with_expression(&nest("-", "a", "", n)));
        assert_limit(affine, "affine", |n| with_expression(&nest("", "a", " + a", n)));
        assert_limit(affine, "affine", |n| with_expression(&nest("a - (", "a", ")", n)));
    });
}

#[test]
fn all_the_deepest_nestings_fit_on_the_stack_at_once() {
    on_a_2_mb_stack(|| {
        let expression = nest("a * (", "a", ")", limits::AFFINE_DEPTH);
        let map = format!("affine_map<(a) -> ({expression})>");
        let attribute = nest("tensor<i1, ", &map, ">", limits::ATTRIBUTE_DEPTH);
        let opaque = nest("<", "", ">", 100_000);
        let op = format!("annotation.mark %c {{a = {attribute}, b = #x.y{opaque}}} : i1");
        let text = in_function(&nest("scf.if %c {", &op, "}", limits::REGION_DEPTH - 2));
        printing_is_a_fixed_point(&parsed("deepest", &text));
    });
}

#[test]
fn sizes_are_limited() {
    assert_limit(limits::RANK, "dimensions", |n| {
        with_attribute(&format!("tensor<{}i1>", "1x".repeat(n)))
    });
    assert_limit(limits::ELEMENT_TYPE_BYTES, "element type", |n| {
        with_attribute(&format!("tensor<!x.{}>", "y".repeat(n - 3)))
    });
    assert_limit(limits::BLOCKS, "blocks", |n| {
        in_function(&(1..n).map(|i| format!("cf.br ^b{i}\n^b{i}:\n")).collect::<String>())
    });
    assert!(refusal(vec![b' '; limits::INPUT_BYTES + 1]).cause().contains("the limit is"));
    assert!(refusal("x.y\n".repeat(limits::OPS + 1)).cause().contains("ops"));
    assert!(refusal("%a:1000000 = x.y\n%b = x.y").cause().contains("values"));
}

#[test]
fn aliases_cannot_blow_up() {
    let doubling: String = (1..60).map(|i| format!("#a{i} = [#a{0}, #a{0}]\n", i - 1)).collect();
    let error = refusal(format!("#a0 = 1\n{doubling}{}", with_attribute("#a59")));
    assert!(error.cause().contains("aliases expand"), "{error}");
}

/// A quadratic step would take minutes on any of these.
#[test]
fn long_inputs_take_linear_time() {
    let many = |item: fn(usize) -> String, between: &str| {
        (0..100_000).map(item).collect::<Vec<_>>().join(between)
    };
    for text in [
        in_function(&many(|i| format!("%v{i} = arith.addi %k, %k : i32"), " ")),
        in_function(&format!("x.y {}", many(|_| "%k".into(), ",\n"))),
        with_attribute(&format!("{{{}}}", many(|i| format!("a{i}"), ", "))),
        many(|i| format!("func.func @f{i}() {{ call @f{i}() : () -> () return }}"), "\n"),
    ] {
        let start = Instant::now();
        assert!(parse(&text).unwrap().print(Form::Generic).len() > text.len() / 2);
        assert!(start.elapsed().as_secs() < 10, "{}", &text[..200]);
    }
}
