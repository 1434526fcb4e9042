//! Which shapes and group lists a campaign tries.
//!
//! Each extent goes through its boundaries while the others stay small, so that a kernel written
//! in plain integer loops gets through a campaign in seconds.

use fastrand::Rng;

use super::Recipe;
use super::data::Data;
use crate::campaign::{MatmulSettings, Settings, extent_near, pick};

/// Fractals, vector strips, tiles and L1 chunks.
const EDGES: [usize; 12] = [8, 16, 24, 32, 48, 64, 128, 256, 384, 512, 1024, 4096];
/// The vendor's limit on k and n.
const LONGEST: usize = 65_535;

/// Empty groups in each place, and counts that could be taken for running totals.
const LISTS: [&[usize]; 10] = [
    &[3],
    &[1, 2, 3],
    &[0, 5],
    &[5, 0],
    &[2, 0, 3],
    &[0, 0, 4, 0, 0, 1, 0],
    &[128, 0, 77],
    &[129, 1, 127, 0, 385],
    &[1, 1, 1, 1],
    &[0, 0],
];

/// k, n and the rows of each group: tails in every extent, then each pair of the case study's
/// extents, and the case study itself.
const LARGE: [(usize, usize, &[usize]); 8] = [
    (129, 257, &[129, 0, 257, 1]),
    (513, 545, &[130, 0, 40]),
    (33, 2049, &[385, 3, 0, 513]),
    (3, 5, &[200_000, 127_681]),
    (16, 8192, &[128; 8]),
    (1024, 256, &[128; 8]),
    (1024, 8192, &[5, 3]),
    (1024, 8192, &[128; 8]),
];

pub(in crate::campaign) fn plan(
    settings: &Settings,
    kernel: MatmulSettings,
    random: &mut Rng,
) -> Vec<Recipe> {
    let mut recipes = Vec::new();
    let mut add = |k, n, counts: &[usize], data, [token, bias, spare]: [bool; 3]| {
        let has_spare = spare && kernel.spare_rows && counts.iter().any(|&count| count > 0);
        recipes.push(Recipe {
            kernel,
            k,
            n,
            counts: counts.to_vec(),
            spare: if has_spare { 1 + k % 7 } else { 0 },
            has_pertoken_scale: kernel.pertoken_scale.unwrap_or(token),
            has_bias: kernel.bias.unwrap_or(bias),
            data,
        });
    };
    let (every, usual) = (Data::EveryProduct, [true, true, false]);
    add(1, 1, &[1], every, usual);
    for data in Data::ALL {
        for has in [usual, [true, false, true], [false, true, false], [false; 3]] {
            add(4, 4, &[2, 2], data, has);
            add(40, 70, &[30, 0, 21], data, has);
            add(4099, 9, &[3, 2], data, has);
        }
        add(LONGEST, 3, &[2, 1], data, usual);
    }
    for extent in EDGES.iter().flat_map(|edge| edge - 1..=edge + 1) {
        add(extent, 19, &[3, 0, 2], every, usual);
        add(9, extent, &[3, 0, 2], every, usual);
        add(9, 19, &[extent, 2, extent], every, usual);
    }
    add(5, LONGEST, &[2, 1], every, usual);
    LISTS.iter().for_each(|counts| add(7, 5, counts, every, [true; 3]));
    for groups in [15, 16, 17, 33, 65, 257, 1024] {
        let counts: Vec<_> = (0..groups).map(|_| random.usize(1..4)).collect();
        add(7, 5, &counts, every, usual);
    }
    LARGE.iter().for_each(|&(k, n, counts)| add(k, n, counts, every, usual));
    for _ in 0..settings.random_cases {
        let room = pick(random, &[64, 4000, 4000, 1 << 16]).min(settings.max_elements);
        let (k, n, counts) = random_shape(random, room);
        add(k, n, &counts, pick(random, &Data::ALL), [(); 3].map(|()| random.u8(..3) > 0));
    }
    recipes
}

/// No tensor has more than `room` elements.
fn random_shape(random: &mut Rng, room: usize) -> (usize, usize, Vec<usize>) {
    let groups = pick(random, &[1, 2, 3, 3, 5, 8, 20, 64]).min(room / 8);
    let first = extent_near(random, &EDGES, (room / groups).min(2048));
    let second = extent_near(random, &EDGES, (room / groups / first).min(2048));
    let (k, n) = if random.bool() { (first, second) } else { (second, first) };
    let (mut rows, empty) = ((room / k.max(n)).min(2048), pick(random, &[0.0, 0.3, 0.8]));
    let mut counts: Vec<_> = (0..groups)
        .map(|group| {
            let is_empty = rows == 0 || group > 0 && random.f64() < empty;
            let count = if is_empty { 0 } else { extent_near(random, &EDGES, rows) };
            rows -= count;
            count
        })
        .collect();
    random.shuffle(&mut counts);
    (k, n, counts)
}
