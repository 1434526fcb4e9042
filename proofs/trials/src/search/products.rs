//! The bounds of the matmuls whose sums round: of floats, and of int4 blocks in f16.

use tileproof_bounds::{Arithmetic, BlockBound, BlockSizes, ProductBound};
use tileproof_tensor::Format;

use super::Score;
use super::simulated::{Trial, held, is_clear};
use super::sloppy::Sloppy;

const BLOCKS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Shallow,
    OneSign,
    Serial,
}

pub fn trials(arithmetic: Arithmetic) -> Vec<Trial> {
    let is_single = arithmetic.format() == Format::F32;
    let terms = if is_single { 125 } else { 13 };
    let bound = ProductBound::new(arithmetic, terms);
    let classes =
        [(Class::Shallow, "bounded"), (Class::OneSign, "of one sign"), (Class::Serial, "serial")];
    let mut trials = Vec::from(classes.map(|(class, name)| {
        Trial::new(format!("{terms} products, {name}"), terms + 3, move |kernel, values| {
            dot_product(kernel, values, class, &bound)
        })
    }));
    let bound = BlockBound::new(arithmetic, BLOCKS);
    for (is_ordered, name) in [(true, "in order"), (false, "in any order")] {
        let name = format!("{BLOCKS} int4 blocks {name}");
        trials.push(Trial::new(name, 3 * BLOCKS + 2, move |kernel, values| {
            blocks(kernel, values, is_ordered, &bound)
        }));
    }
    trials
}

/// The values are the bias, the offset and the scale of a quantised weight of 3, and the inputs.
fn dot_product(kernel: &mut Sloppy, values: &[f64], class: Class, bound: &ProductBound) -> Score {
    let format = kernel.format();
    let most = format.max_finite() / (32 * values.len()) as f64;
    let bias = held(format, values[0], most);
    let offset = held(format, values[1], 1.0);
    let scale = held(format, values[2].abs().max(0.01), 4.0);
    let input = |&x: &f64| held(format, if class == Class::OneSign { x.abs() } else { x }, most);
    let inputs: Vec<_> = values[3..].iter().map(input).collect();

    let weight = kernel.round(kernel.round(3.0 + offset) * scale);
    let mut terms: Vec<_> = inputs.iter().map(|x| kernel.round(x * weight)).collect();
    terms.insert(kernel.choose(&[0, inputs.len()]), bias);
    let shallow = ProductBound::depth(inputs.len()) + 1;
    let height = if class == Class::Shallow { shallow } else { inputs.len() };
    let result = kernel.sum(format, &terms, height);

    let products = inputs.iter().map(|x| x * (3.0 + offset) * scale);
    let sum: f64 = products.clone().sum();
    let sizes = products.map(f64::abs).sum::<f64>() + bias.abs();
    let limit = match class {
        Class::Serial => bound.serial(sizes),
        Class::Shallow | Class::OneSign => bound.bounded(sizes, sum.abs() + bias.abs()),
    };
    Score::new((result - (sum + bias)).abs(), limit, is_clear(format, sizes))
}

/// The values are the blocks' scales, the sums of each half, the bias and the token scale.
fn blocks(kernel: &mut Sloppy, values: &[f64], is_ordered: bool, bound: &BlockBound) -> Score {
    let format = kernel.format();
    let scales: Vec<_> = values[..BLOCKS].iter().map(|x| held(format, x / 64.0, 0.05)).collect();
    let bias = held(format, values[3 * BLOCKS], 1000.0);
    let token_scale = held(format, values[3 * BLOCKS + 1], 2.0);
    let height = if is_ordered { BLOCKS - 1 } else { kernel.choose(&[3, 5, BLOCKS - 1]) };

    let mut sizes = BlockSizes { bias: bias.abs(), ..BlockSizes::default() };
    let mut exact = bias;
    let mut parts = vec![bias];
    for (weight, sums) in [16.0, 1.0].into_iter().zip(values[BLOCKS..].chunks(BLOCKS)) {
        let mut running = 0.0;
        let mut terms = Vec::new();
        for (sum, scale) in sums.iter().zip(&scales) {
            let sum = (sum * 256.0).clamp(-4096.0, 4096.0).round();
            running += sum * scale;
            sizes.terms += weight * (sum * scale).abs();
            sizes.running += weight * running.abs();
            terms.push(kernel.round_to(Format::F16, kernel.round(kernel.round(sum) * scale)));
        }
        exact += weight * running;
        parts.push(kernel.round(weight * kernel.sum(Format::F16, &terms, height)));
    }
    parts.rotate_left(kernel.choose(&[0, 1, 2]));
    let result = kernel.round(kernel.sum(format, &parts, 2) * token_scale);

    let limit = if is_ordered { BlockBound::bounded } else { BlockBound::serial };
    let is_clear =
        is_clear(Format::F16, sizes.terms / 16.0) && is_clear(format, sizes.terms * token_scale);
    Score::new((result - exact * token_scale).abs(), limit(bound, sizes, token_scale), is_clear)
}
