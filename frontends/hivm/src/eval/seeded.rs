//! Seeded data, for the arguments that a launch leaves out.

use std::sync::Arc;

use fastrand::Rng;
use tileproof_device::program::ElementType;
use tileproof_tensor::Format;

/// What an argument holds if it was given no data.
#[derive(Clone, Debug)]
pub enum Unsupplied {
    Unknown,
    Zeros,
    Seeded(Draw),
}

/// The range of seeded numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spread {
    /// Floats from -1 to 1, and integers from 0 to 7, since they are often indices. Bytes take any value.
    Small,
    /// The same with floats from 0 to 2, which roots and logarithms need.
    Positive,
    /// Either sign, and up to about 1,000.
    Wide,
    /// Either sign, and every magnitude that the type has.
    Vast,
    /// The modules' own constants, and their neighbours, where comparisons turn.
    Landmarks,
    /// Zeros, ones, extremes, infinities and NaN, for one element in so many. The rest are small.
    Special(u32),
}

impl Spread {
    /// Whether any kernel should be able to take it.
    pub(super) fn is_tame(self) -> bool {
        matches!(self, Self::Small | Self::Positive)
    }
}

/// One set of data.
#[derive(Clone, Debug)]
pub struct Draw {
    pub seed: u64,
    pub floats: Spread,
    pub integers: Spread,
    pub landmarks: Arc<[f64]>,
    /// Integer scalars are drawn too. Otherwise they stay unknown, since they are often sizes.
    pub has_integer_scalars: bool,
}

impl Draw {
    pub fn small(seed: u64) -> Self {
        Self {
            seed,
            floats: Spread::Small,
            integers: Spread::Small,
            landmarks: Arc::new([]),
            has_integer_scalars: false,
        }
    }

    /// The draw of one argument.
    pub fn of_argument(&self, position: usize) -> Self {
        let seed = Rng::with_seed(self.seed ^ (position as u64) << 48).u64(..);
        Self { seed, ..self.clone() }
    }

    /// A scalar is often a scale or an epsilon, so a small one is positive.
    pub fn scalar(&self, ty: ElementType) -> Option<u64> {
        let floats = if self.floats.is_tame() { Spread::Positive } else { self.floats };
        let is_drawn = ty.format().is_some() || self.has_integer_scalars;
        is_drawn.then(|| Self { floats, ..self.clone() }.element(0, ty))
    }

    pub fn element(&self, index: usize, ty: ElementType) -> u64 {
        let random = &mut Rng::with_seed(self.seed.wrapping_add(index as u64)).fork();
        match ty.format() {
            Some(format) => ty.nearest(self.float(self.floats, format, random)),
            None => ty.wrapped(self.integer(self.integers, ty.width(), random)),
        }
    }

    fn float(&self, spread: Spread, format: Format, random: &mut Rng) -> f64 {
        let sign = |random: &mut Rng| if random.bool() { 1.0 } else { -1.0 };
        match spread {
            Spread::Small => 2.0 * random.f64() - 1.0,
            Spread::Positive => 2.0 * random.f64(),
            Spread::Wide => wide(random),
            Spread::Vast => {
                let exponents = libm::ilogb(format.min_normal())..libm::ilogb(format.max_finite());
                sign(random) * libm::ldexp(1.0 + random.f64(), random.i32(exponents))
            }
            Spread::Landmarks => {
                let landmark = self.landmark(random);
                landmark + f64::from(random.i8(-1..=1)) * format.ulp(landmark)
            }
            Spread::Special(rarity) if random.u32(..rarity) == 0 => {
                let least = format.ulp(0.0);
                let sizes = [
                    0.0,
                    1.0,
                    least,
                    format.min_normal(),
                    format.max_finite(),
                    f64::INFINITY,
                    f64::NAN,
                ];
                sign(random) * sizes[random.usize(..sizes.len())]
            }
            Spread::Special(_) => self.float(Spread::Small, format, random),
        }
    }

    fn integer(&self, spread: Spread, width: u32, random: &mut Rng) -> i128 {
        match spread {
            Spread::Small | Spread::Positive if width <= 8 => random.u8(..).into(),
            Spread::Small | Spread::Positive => random.u64(..8).into(),
            Spread::Wide => wide(random) as i128,
            Spread::Vast => (random.i64(..) >> random.u32(64 - width..64)).into(),
            Spread::Landmarks => i128::from(self.landmark(random) as i64) + random.i128(-1..=1),
            Spread::Special(rarity) if random.u32(..rarity) == 0 => {
                let least = -(1 << (width - 1));
                let values = [0, 1, -1, least, least + 1, -(least + 1)];
                values[random.usize(..values.len())]
            }
            Spread::Special(_) => self.integer(Spread::Small, width, random),
        }
    }

    fn landmark(&self, random: &mut Rng) -> f64 {
        let constant = random.choice(self.landmarks.iter()).copied().unwrap_or(0.0);
        constant * [1.0, 1.0, -1.0, 2.0][random.usize(..4)]
    }
}

fn wide(random: &mut Rng) -> f64 {
    (2.0 * random.f64() - 1.0) * f64::from(1 << random.u32(..=10))
}
