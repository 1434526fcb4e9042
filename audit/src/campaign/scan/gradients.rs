//! Which cases a campaign of the scan's gradient tries.
//!
//! Inputs stay within a few thousand. Far beyond that, a saved forward result has lost the
//! logarithm of the sum, and no kernel that reads one is right.

use std::fmt;

use fastrand::Rng;

use super::data::{Data, SEAMS, normal};
use super::plan::{CROSSED, EMPTY, random_shape};
use super::{Kernel, Recipe};
use crate::campaign::draw::{extent_near, pick};
use crate::campaign::{Family, Settings};

const INF: f64 = f64::INFINITY;

const LISTED: [&[f64]; 8] = [
    &[1.0, 2.0, 3.0, 4.0],
    &[0.0],
    &[0.0, -20.0],
    &[0.0, 110.0],
    &[-1000.0, 0.0, 1000.0],
    &[100.0, 100.0],
    &[-INF, -INF, 1.0],
    &[2.0, -INF, -INF, 1.0],
];

const SHAPES: [(&[usize], isize); 8] = [
    (&[5, 5, 5], 0),
    (&[21, 41, 44], 0),
    (&[10, 60, 8, 43], 1),
    (&[1160, 28], 1),
    (&[4097, 64], 0),
    (&[3, 1281, 65], -2),
    (&[2, 147_457], 1),
    (&[300_001], 0),
];

/// What the incoming gradient holds.
#[derive(Clone, Copy, Debug)]
pub(super) enum Gradients {
    /// As the sum of the outputs gives.
    Ones,
    /// Of both signs.
    Normal,
    /// Zeros, but for the last step. Every result is one term, which every carry must reach.
    Last,
    /// Zeros, but for a few seams.
    Sparse,
}

impl Gradients {
    const ALL: [Self; 4] = [Self::Normal, Self::Ones, Self::Last, Self::Sparse];

    pub fn family(self) -> Option<Family> {
        match self {
            Self::Ones => None,
            Self::Normal => Some(Family::MixedGradients),
            Self::Last | Self::Sparse => Some(Family::SparseGradients),
        }
    }

    /// Fills a line that is not empty, in scan order.
    pub fn fill(self, line: &mut [f64], random: &mut Rng) {
        let len = line.len();
        match self {
            Self::Ones => line.fill(1.0),
            Self::Normal => line.fill_with(|| normal(random)),
            Self::Last => {
                line.fill(0.0);
                // The results stay clear of the subnormals of f16.
                line[len - 1] = (len as f64).min(1000.0) * pick(random, &[1.0, -1.0]);
            }
            Self::Sparse => {
                line.fill(0.0);
                for _ in 0..3 {
                    line[extent_near(random, &SEAMS, len) - 1] = 100.0 * normal(random);
                }
            }
        }
    }
}

impl fmt::Display for Gradients {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ones => "a gradient of ones",
            Self::Normal => "a normal gradient",
            Self::Last => "a gradient at the last step",
            Self::Sparse => "a gradient at a few seams",
        })
    }
}

pub(in crate::campaign) fn plan_gradients(
    settings: &Settings,
    kernel: Kernel,
    random: &mut Rng,
) -> Vec<Recipe> {
    let mut recipes = Vec::new();
    let mut add = |shape: &[usize], dim, data, gradients| {
        recipes.push(Recipe {
            kernel,
            shape: shape.to_vec(),
            dim,
            data,
            gradients: Some(gradients),
        });
    };
    for values in LISTED.iter().filter(|xs| !kernel.finite || xs.iter().all(|x| x.is_finite())) {
        add(&[values.len()], 0, Data::Listed(values), Gradients::Ones);
    }
    let edges =
        (1..=16).flat_map(|power| (1 << power) - 1..=(1 << power) + 1).map(|len| (vec![len], 0));
    for (shape, dim) in edges.chain(SHAPES.map(|(shape, dim)| (shape.to_vec(), dim))) {
        add(&shape, dim, Data::Normal, Gradients::Normal);
        add(&shape, dim, Data::Offset(-20.0, 1.0), Gradients::Last);
    }
    let mut kinds = vec![
        Data::Normal,
        Data::Rising,
        Data::Falling,
        Data::Spikes,
        Data::LogSoftmax,
        Data::Constant(1.0),
    ];
    kinds.extend([Data::Offset(100.0, 1.0), Data::Offset(-1000.0, 2.0), Data::Offset(0.0, 30.0)]);
    kinds.extend((!kernel.finite).then_some(Data::InfiniteMasks));
    for (turn, (shape, dim)) in CROSSED.into_iter().enumerate() {
        for (number, &data) in kinds.iter().enumerate() {
            add(shape, dim, data, Gradients::ALL[(turn + number) % Gradients::ALL.len()]);
        }
    }
    for _ in 0..settings.random_cases {
        let room = pick(random, &[64, 2000, 2000, 2000, 40_000, 40_000]);
        let (shape, dim) = random_shape(random, room.min(settings.max_elements));
        add(&shape, dim, pick(random, &kinds), pick(random, &Gradients::ALL));
    }
    EMPTY.iter().for_each(|&(shape, dim)| add(shape, dim, Data::Normal, Gradients::Ones));
    recipes
}
