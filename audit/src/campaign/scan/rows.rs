//! Which shapes a campaign of the softmax family tries, and with what data.

use fastrand::Rng;

use super::data::Data;
use super::plan::{CROSSED, EMPTY, random_shape};
use super::{Kernel, Recipe};
use crate::campaign::Settings;
use crate::campaign::draw::pick;

const INF: f64 = f64::INFINITY;

const LISTED: [&[f64]; 12] = [
    &[1.0, 2.0, 3.0, 4.0],
    &[0.0],
    &[0.0, -20.0],
    &[0.0, -80.0],
    &[88.8, 89.0],
    &[-104.0, -105.0],
    &[-1000.0, 0.0, 1000.0],
    &[800.0, 800.0],
    &[-INF, -INF, 1.0],
    &[-INF, -INF],
    &[INF, 1.0],
    &[1.0, f64::NAN, 2.0],
];

/// Vocabularies, attention scores, and long lines that are not the last dimension.
const SHAPES: [(&[usize], isize); 10] = [
    (&[4, 32_000], -1),
    (&[4, 50_257], -1),
    (&[2, 128_256], -1),
    (&[2, 151_936], -1),
    (&[2, 4, 77, 77], -1),
    (&[4097, 64], 0),
    (&[3, 1281, 65], -2),
    (&[65_537, 3], 0),
    (&[65_537, 3], 1),
    (&[2, 1_048_577], 1),
];

/// Each position of lines this long is the peak of one.
const COVERED: [usize; 3] = [33, 257, 1025];
/// Beside these values, padding of zeros outweighs the whole line.
const BELOW_PADDING: Data = Data::Offset(-20.0, 1.0);

pub(in crate::campaign) fn plan_rows(
    settings: &Settings,
    kernel: Kernel,
    random: &mut Rng,
) -> Vec<Recipe> {
    let mut recipes = Vec::new();
    let mut add = |shape: &[usize], dim, data| {
        recipes.push(Recipe { kernel, shape: shape.to_vec(), dim, data, gradients: None })
    };
    for values in LISTED.iter().filter(|xs| !kernel.finite || xs.iter().all(|x| x.is_finite())) {
        add(&[values.len()], 0, Data::Listed(values));
    }
    for len in (1..=17).flat_map(|power| (1 << power) - 1..=(1 << power) + 1) {
        add(&[2, len], 1, BELOW_PADDING);
        add(&[2, len], -1, Data::Peaks);
    }
    for len in COVERED {
        add(&[len, len], 1, Data::Peaks);
        add(&[len, len], 0, Data::Peaks);
    }
    for (shape, dim) in SHAPES {
        [Data::Normal, Data::Offset(0.0, 4.0), Data::PeakAtSeam]
            .into_iter()
            .for_each(|data| add(shape, dim, data));
    }
    // Their sums overflow f16.
    add(&[65_536], 0, Data::Constant(0.0));
    add(&[2, 70_000], -1, Data::Constant(0.0));

    let mut kinds = vec![
        Data::Normal,
        Data::PeakAtSeam,
        Data::Rising,
        Data::Falling,
        Data::Wide,
        Data::LogSoftmax,
    ];
    kinds.extend([
        Data::Faint,
        Data::Masked,
        Data::Extreme,
        Data::Constant(1.0),
        Data::Constant(-1000.0),
    ]);
    kinds.extend([BELOW_PADDING, Data::Offset(1000.0, 2.0), Data::Offset(0.0, 15.0)]);
    kinds.extend((!kernel.finite).then_some(Data::NotFinite));
    for (shape, dim) in CROSSED {
        kinds.iter().for_each(|&data| add(shape, dim, data));
    }
    for _ in 0..settings.random_cases {
        let room = pick(random, &[64, 2000, 2000, 40_000, 40_000, 1 << 18]);
        let (shape, dim) = random_shape(random, room.min(settings.max_elements));
        add(&shape, dim, pick(random, &kinds));
    }
    EMPTY.iter().for_each(|&(shape, dim)| add(shape, dim, Data::Normal));
    recipes
}
