//! Exp, log and division, whose accuracy no vendor publishes.

use std::cmp::Ordering;

use fastrand::Rng;
use tileproof_tensor::{Format, named_choices};

use crate::program::function::Primitive;

/// How exp, log and division use the error that they are allowed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Perturbation {
    /// Not at all: they round to nearest.
    #[default]
    None,
    /// Every result is as high as it may be.
    Up,
    /// Every result is as low as it may be, and a subnormal exp is flushed to zero.
    Down,
    /// Each result is as high or as low as it may be, by the schedule's seed.
    Random,
}

named_choices!(Perturbation, "perturbation", {
    None => "none",
    Up => "up",
    Down => "down",
    Random => "random",
});

/// The accuracy of a device's exp, log and division, which its vendor does not publish.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Primitives {
    /// The largest error of exp and exp2, in ULP of its exact result. By default 2.
    pub exp_ulp: f64,
    /// The same for log and log2.
    pub log_ulp: f64,
    /// The same for division.
    pub div_ulp: f64,
    /// How much of that error an execution makes.
    pub perturbation: Perturbation,
}

impl Default for Primitives {
    fn default() -> Self {
        Self { exp_ulp: 2.0, log_ulp: 2.0, div_ulp: 2.0, perturbation: Perturbation::None }
    }
}

impl Primitives {
    pub(in crate::machine) fn check(&self) -> Result<(), String> {
        let is_usable = |ulp: f64| ulp >= 0.5 && ulp.is_finite();
        match [("exp", self.exp_ulp), ("log", self.log_ulp), ("division", self.div_ulp)]
            .iter()
            .find(|(_, ulp)| !is_usable(*ulp))
        {
            Some((name, ulp)) => {
                Err(format!("the error of {name} must be 0.5 ULP or more, not {ulp}"))
            }
            None => Ok(()),
        }
    }

    /// What the device gives where the nearest `f64` is `near`, still to be rounded to `format`.
    pub(super) fn result(
        self,
        primitive: Primitive,
        near: f64,
        side: impl FnOnce() -> Option<Ordering>,
        format: Format,
        random: &mut Rng,
    ) -> f64 {
        let ulp = match primitive {
            Primitive::Exp => self.exp_ulp,
            Primitive::Log => self.log_ulp,
            Primitive::Div => self.div_ulp,
        };
        let result = self.perturbed(random, near, side, ulp, format);
        let least_power =
            if self.perturbation == Perturbation::Down { format.min_normal() } else { 0.0 };
        if primitive == Primitive::Exp && result < least_power { 0.0 } else { result }
    }

    /// The furthest value of `format` in the chosen direction that is surely within `ulp` of the
    /// exact result, or else the nearest. That result is under one `f64` step from `near`, and
    /// `side` compares it with `near` where that is known.
    fn perturbed(
        self,
        random: &mut Rng,
        near: f64,
        side: impl FnOnce() -> Option<Ordering>,
        ulp: f64,
        format: Format,
    ) -> f64 {
        let direction = match self.perturbation {
            Perturbation::None => return near,
            Perturbation::Up => 1.0,
            Perturbation::Down => -1.0,
            Perturbation::Random => {
                if random.bool() {
                    1.0
                } else {
                    -1.0
                }
            }
        };
        let nearest = format.round(near);
        if near == 0.0 || !nearest.is_finite() {
            return near;
        }
        let side = side();
        let low = if side.is_some_and(Ordering::is_ge) { near } else { near.next_down() };
        let high = if side.is_some_and(Ordering::is_le) { near } else { near.next_up() };
        // If `near` is a power of two, the exact result may have the smaller ULP beneath it.
        let allowed = ulp * format.ulp(low).min(format.ulp(high));
        // From here on, signs are such that the direction is up.
        let limit = sum_rounded_down(if direction > 0.0 { low } else { -high }, allowed);
        // Accuracy in ULP says nothing past the largest number.
        let limit = limit.clamp(-format.max_finite(), format.max_finite());
        let step = format.ulp(limit);
        let furthest = (limit / step).floor() * step;
        // Of two zeros, +0 is the higher.
        std::cmp::max_by(furthest, direction * nearest, f64::total_cmp) * direction
    }
}

/// Taking the larger term from the sum is exact, so one of the two tests sees any excess.
fn sum_rounded_down(a: f64, b: f64) -> f64 {
    let sum = a + b;
    if sum - a > b || sum - b > a { sum.next_down() } else { sum }
}
