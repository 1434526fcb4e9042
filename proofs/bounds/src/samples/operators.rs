//! The points of `OperatorSamples.v`: the softmax family, the gradient and the other matmuls.

use tileproof_tensor::Activation;

use super::{BF16, F16, F32, F64, agrees, arithmetic, assert_states, constructor, name, real};
use crate::ScanOrder::{Serial, Tree};
use crate::{BlockBound, BlockSizes, GradientBound, ProductBound, RowBound, RowQuantisation};

/// The Rust must be finite just where `measure` is below `limit`, as the theorem asks.
fn where_below(measure: &str, limit: &str, formula: String, value: f64) -> Vec<String> {
    if value.is_finite() {
        vec![format!("{measure} < {limit}"), agrees(1, formula, value)]
    } else {
        vec![format!("{limit} <= {measure}")]
    }
}

fn logarithms() -> impl Iterator<Item = String> {
    let points = [
        (F32, 2.0, 3.0, Tree, 4096, -12.0),
        (BF16, 1.5, 2.0, Tree, 3, 0.5),
        (F16, 2.0, 7.0, Serial, 5440, 1.0),
        (F16, 2.0, 7.0, Serial, 5448, 1.0),
    ];
    points.into_iter().flat_map(|(format, a, b, order, k, y)| {
        let value = RowBound::new(arithmetic(format, a, b), order, k).logarithm(y);
        let format = name(format);
        let line = format!("{format} {a} {order:?} {k}");
        let formula = format!("logarithm_bound {format} {b} {k} (in_row_sum {line}) {}", real(y));
        where_below(&format!("in_levels {line}"), "most_in_levels", formula, value)
    })
}

fn probabilities() -> impl Iterator<Item = String> {
    let points = [
        (F32, 3.0, 1000, 0.0, 0.25, 1.0),
        (F32, 2.0, 1000, 1e-5, 1e-33, 200.0),
        (F16, 2.0, 100, 1.0, 1e-4, 12.0),
        (F64, 2.0, 100, 0.0, 1e-290, 800.0),
        (BF16, 2.0, 2, 0.5, 1e-36, 60.0),
        (BF16, 2.0, 2, 0.5, 1e-36, 82.0),
    ];
    points.into_iter().flat_map(|(format, a, k, drift, y, distance)| {
        let bound = |order| RowBound::new(arithmetic(format, a, 2.0), order, k);
        let value = bound(Tree).drifting(drift, &bound(Serial)).probability(y, distance);
        let format = name(format);
        let sum = |order| format!("in_row_sum {format} {a} {order} {k}");
        let sum = format!("{format} {a} (Rmin ({} + {drift:?}) ({}))", sum("Tree"), sum("Serial"));
        let formula = format!("probability_bound {sum} {y:?} {distance}");
        where_below(&format!("in_probability {sum} {distance}"), "1", formula, value)
    })
}

fn gradients() -> impl Iterator<Item = String> {
    let points = [
        (F32, 2.0, 3.0, Tree, 4096, BF16, -7.0),
        (F32, 3.0, 2.0, Serial, 1000, F16, 0.0),
        (F16, 1.5, 5.0, Tree, 100, F32, 2.5),
        (F16, 2.0, 2.0, Serial, 170, F16, 1.0),
    ];
    points.into_iter().flat_map(|(format, a, b, order, k, storage, y)| {
        let bound = GradientBound::new(arithmetic(format, a, b), order, k);
        let line = format!("{} {a} {order:?} {k}", name(format));
        let share = format!("recomputed_share {line}");
        let measure = format!("in_recomputed {line}");
        let mut claims = where_below(&measure, "1", share, bound.recomputed());
        if bound.recomputed().is_finite() {
            let scans = format!("{} {a} {b} {order:?} {k}", name(format));
            let term = format!("in_saved_term {scans} {} {} (-3)", name(storage), real(y));
            let sum = format!("in_saved_sum {scans} {} (-4)", real(y));
            claims.push(agrees(k, term, bound.in_saved_term(y, -3.0, storage)));
            claims.push(agrees(k, sum, bound.in_saved_sum(y, -4.0)));
            claims.push(agrees(k, format!("gradient_underflow {line} 70"), bound.underflow(70.0)));
        }
        claims
    })
}

fn products() -> impl Iterator<Item = String> {
    let points = [
        (F32, 7168, 50.0, 0.25),
        (F32, 7168, 50.0, 20.0),
        (BF16, 40, 1e-36, 2e-36),
        (F16, 2043, 1e-4, 0.0),
        (F16, 2044, 1.0, 0.0),
    ];
    points.into_iter().flat_map(|(format, k, sizes, net)| {
        let bound = ProductBound::new(arithmetic(format, 2.0, 2.0), k);
        let format = name(format);
        let measure = format!("({k} + 4) * roundoff {format}");
        let bounded = format!("bounded_products {format} {k} {sizes:?} {net:?}");
        let serial = format!("serial_products {format} {k} {sizes:?}");
        let mut claims = where_below(&measure, "1", bounded, bound.bounded(sizes, net));
        claims.extend(where_below(&measure, "1", serial, bound.serial(sizes)).pop());
        claims.dedup();
        claims
    })
}

fn blocks() -> impl Iterator<Item = String> {
    let points = [
        (F32, 28, 300.0, Some(900.0), 40.0, -0.5),
        (F16, 3, 1e-3, Some(2e-3), 1e-3, 3.0),
        (BF16, 2046, 5.0, None, 7.0, 2.0),
        (F32, 2047, 5.0, None, 7.0, 2.0),
    ];
    points.into_iter().flat_map(|(format, blocks, terms, running, bias, token)| {
        let bound = BlockBound::new(arithmetic(format, 2.0, 2.0), blocks);
        let sizes = BlockSizes { terms, running: running.unwrap_or(0.0), bias };
        let (value, running) = match running {
            Some(running) => (bound.bounded(sizes, token), real(running)),
            None => (bound.serial(sizes, token), format!("({blocks} * {terms})")),
        };
        let operands = format!("{blocks} {terms} {running} {bias} {}", real(token));
        let formula = format!("blocks_bound {} {operands}", name(format));
        where_below(&format!("({blocks} + 1) * roundoff F16"), "1", formula, value)
    })
}

fn requantised() -> impl Iterator<Item = String> {
    [F32, BF16].into_iter().map(|format| {
        let value = arithmetic(format, 2.0, 2.0).requantised(-90.5);
        agrees(1, format!("requantised_bound {} (-90.5)", name(format)), value)
    })
}

fn float_biases() -> impl Iterator<Item = String> {
    let points = [
        (F32, 2.0, Activation::None, 3.0, -2.5),
        (F16, 2.0, Activation::Relu, -1e-4, 2e-4),
        (F32, 3.0, Activation::Gelu, -3.0, 2.5),
        (F16, 5.0, Activation::Silu, 1e-4, 2e-4),
    ];
    points.into_iter().map(|(format, a, activation, z, bias)| {
        let value = arithmetic(format, a, 2.0).with_float_bias(activation, z, bias);
        let operands = format!("{} {} {}", constructor(activation), real(z), real(bias));
        agrees(1, format!("float_bias_bound {} {a} {operands}", name(format)), value)
    })
}

fn swiglus() -> impl Iterator<Item = String> {
    let points = [
        (F32, 3.0, -5.0, 3.0, -2.0),
        (BF16, 1.5, -0.3, -2.0, 1.25),
        (F16, 2.0, 1e-2, -12.0, -3.0),
        (BF16, 2.0, 1e-15, -40.0, 1.0),
    ];
    points.into_iter().flat_map(|(format, a, h, gate, up)| {
        let value = arithmetic(format, a, 2.0).swiglu(h, gate, up);
        let [h, gate, up] = [h, gate, up].map(real);
        let format = name(format);
        let formula = format!("swiglu_bound {format} {a} {h} {gate} {up}");
        where_below(&format!("in_swiglu {format} {a} {gate}"), "1", formula, value)
    })
}

/// The Rust rounds `reach` up before it subtracts `largest`, so the two are kept well apart.
fn quantised_rows() -> impl Iterator<Item = String> {
    let points = [
        (F32, 3.0, 3.03, -100.0, 0.02),
        (F16, 0.01, 0.0102, 3.0, 1e-5),
        (BF16, 3.0, 4.5, 3.0, 0.1),
    ];
    points.into_iter().flat_map(|(format, largest, reach, v, in_h)| {
        let bound = RowQuantisation::new(arithmetic(format, 2.0, 2.0), largest, reach);
        let row = format!("{} {largest} {reach}", name(format));
        let formula = format!("row_value_bound {row} {} {in_h}", real(v));
        let measure = format!("in_row_scale {row}");
        let mut claims = where_below(&measure, "/ 2", formula, bound.value(v, in_h));
        claims.push(agrees(1, format!("row_scale_bound {row}"), bound.scale()));
        claims
    })
}

#[test]
fn the_theories_hold_what_the_rust_returns() {
    let rows = logarithms().chain(probabilities()).chain(gradients());
    let sums = products().chain(blocks());
    let epilogues = requantised().chain(float_biases()).chain(swiglus()).chain(quantised_rows());
    let claims = rows.chain(sums).chain(epilogues);
    assert_states("OperatorSamples", "OperatorAgreement", "evaluate_operator", claims);
}
