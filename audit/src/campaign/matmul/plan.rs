//! Which shapes and group lists a campaign tries.
//!
//! Each extent goes through its boundaries while the others stay small, so that a kernel written
//! in plain integer loops gets through a campaign in seconds. All is done twice: on odd shapes, and
//! on aligned ones.

use fastrand::Rng;

use super::Recipe;
use super::data::Data;
use crate::campaign::draw::{extent_near, pick};
use crate::campaign::{MatmulSettings, Settings};

/// Fractals, vector strips, tiles and L1 chunks.
const EDGES: [usize; 12] = [8, 16, 24, 32, 48, 64, 128, 256, 384, 512, 1024, 4096];
/// The vendor's limit on k and n.
pub(super) const LONGEST: usize = 65_535;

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

/// How many groups the long lists have.
const GROUPS: [usize; 7] = [15, 16, 17, 33, 65, 257, 1024];
/// No tensor of a case that is about its list has more elements.
const LIST_ROOM: usize = 5 << 18;

/// k and n: one int8 fractal, an odd number of them, and two tiles that are multiples of the usual ones.
const ALIGNED: [(usize, usize); 4] = [(16, 32), (48, 96), (64, 64), (256, 256)];
/// How many times an aligned k or n is repeated.
const TILES: [usize; 7] = [2, 3, 5, 9, 17, 33, 257];
/// A multiple of the rows that kernels pad each group to.
const ROW_TILE: usize = 128;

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
    let mut plan = Plan { kernel, recipes: Vec::new() };
    plan.add_unaligned(random);
    plan.add_aligned(random);
    LARGE.iter().for_each(|&(k, n, counts)| plan.add_plain(k, n, counts));
    for _ in 0..settings.random_cases {
        let room = pick(random, &[64, 4000, 4000, 1 << 16]).min(settings.max_elements);
        let (k, n, counts) = random_shape(random, room);
        let data = pick(random, &Data::ALL);
        let [token, bias, spare] = [(); 3].map(|()| random.u8(..3) > 0);
        plan.add(k, n, &counts, data, Extras { token, bias, spare });
    }
    plan.recipes
}

/// What a case has, unless the settings decide.
#[derive(Clone, Copy)]
struct Extras {
    token: bool,
    bias: bool,
    spare: bool,
}

impl Extras {
    const ALL: Self = Self { token: true, bias: true, spare: true };
    const USUAL: Self = Self { token: true, bias: true, spare: false };
    const NONE: Self = Self { token: false, bias: false, spare: false };
    /// Each choice of the optional operands.
    const MIXES: [Self; 4] = [
        Self::USUAL,
        Self { token: true, bias: false, spare: true },
        Self { token: false, bias: true, spare: false },
        Self::NONE,
    ];
}

struct Plan {
    kernel: MatmulSettings,
    recipes: Vec<Recipe>,
}

impl Plan {
    fn add(&mut self, k: usize, n: usize, counts: &[usize], data: Data, extras: Extras) {
        let kernel = self.kernel;
        let has_spare = extras.spare && kernel.spare_rows && counts.iter().any(|&count| count > 0);
        self.recipes.push(Recipe {
            kernel,
            k,
            n,
            counts: counts.to_vec(),
            spare: if has_spare { 1 + k % 7 } else { 0 },
            has_pertoken_scale: kernel.pertoken_scale.unwrap_or(extras.token),
            has_bias: kernel.bias.unwrap_or(extras.bias),
            data,
        });
    }

    /// A case that is about its shape.
    fn add_plain(&mut self, k: usize, n: usize, counts: &[usize]) {
        self.add(k, n, counts, Data::EveryProduct, Extras::USUAL);
    }

    fn add_every_data(&mut self, k: usize, n: usize, counts: &[usize]) {
        for data in Data::ALL {
            Extras::MIXES.iter().for_each(|&extras| self.add(k, n, counts, data, extras));
        }
    }

    /// Every pattern of groups, with counts that are multiples of `unit`.
    fn add_every_list(&mut self, k: usize, n: usize, unit: usize, random: &mut Rng) {
        let many = GROUPS.map(|groups| (0..groups).map(|_| random.usize(1..4)).collect::<Vec<_>>());
        for list in LISTS.into_iter().chain(many.iter().map(Vec::as_slice)) {
            let counts: Vec<_> = list.iter().map(|count| count * unit).collect();
            let rows: usize = counts.iter().sum();
            let largest_tensor = (rows * k.max(n)).max(counts.len() * k * n);
            if largest_tensor <= LIST_ROOM {
                self.add(k, n, &counts, Data::EveryProduct, Extras::ALL);
            }
            if largest_tensor <= LIST_ROOM / 4 {
                self.add(k, n, &counts, Data::EveryProduct, Extras::NONE);
            }
        }
    }

    fn add_unaligned(&mut self, random: &mut Rng) {
        self.add_plain(1, 1, &[1]);
        self.add_every_data(4, 4, &[2, 2]);
        self.add_every_data(40, 70, &[30, 0, 21]);
        self.add_every_data(4099, 9, &[3, 2]);
        Data::ALL.iter().for_each(|&data| self.add(LONGEST, 3, &[2, 1], data, Extras::USUAL));
        for extent in EDGES.iter().flat_map(|edge| edge - 1..=edge + 1) {
            // A kernel that declines empty groups must meet these edges too.
            for counts in [&[3, 0, 2][..], &[3, 2]] {
                self.add_plain(extent, 19, counts);
                self.add_plain(9, extent, counts);
            }
            self.add_plain(9, 19, &[extent, 2, extent]);
        }
        self.add_plain(5, LONGEST, &[2, 1]);
        self.add_every_list(7, 5, 1, random);
    }

    /// The same for a kernel that declines a k, an n or a count that is no multiple of its tile.
    fn add_aligned(&mut self, random: &mut Rng) {
        for (k, n) in ALIGNED {
            self.add_every_data(k, n, &[17, 2]);
            self.add_every_list(k, n, 1, random);
            for tiles in TILES.into_iter().filter(|tiles| tiles * k * n <= LIST_ROOM / 2) {
                self.add_plain(tiles * k, n, &[3, 2]);
                self.add_plain(k, tiles * n, &[3, 2]);
            }
        }
        let longest_k = LONGEST / 32 * 32;
        Data::ALL.iter().for_each(|&data| self.add(longest_k, 32, &[3], data, Extras::USUAL));
        for extent in EDGES.iter().flat_map(|edge| edge - 1..=edge + 1) {
            self.add_plain(32, 32, &[extent, 2, extent]);
        }
        self.add_every_data(ROW_TILE, ROW_TILE, &[ROW_TILE, ROW_TILE]);
        self.add_every_list(ROW_TILE, ROW_TILE, ROW_TILE, random);
    }
}

/// No tensor has more than `room` elements.
fn random_shape(random: &mut Rng, room: usize) -> (usize, usize, Vec<usize>) {
    let groups = pick(random, &[1, 2, 3, 3, 5, 8, 20, 64]).min(room / 8);
    let first = extent_near(random, &EDGES, (room / groups).min(2048));
    let second = extent_near(random, &EDGES, (room / groups / first).min(2048));
    let (k, n) = if random.bool() { (first, second) } else { (second, first) };
    let mut rows = (room / k.max(n)).min(2048);
    let empty = pick(random, &[0.0, 0.3, 0.8]);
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
