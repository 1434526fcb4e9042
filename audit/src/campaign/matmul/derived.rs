//! Cases of the other forms. Each is a case of the int8 matmul that is converted when the kernel
//! asks for it, so all the forms meet the same shapes and groups, and shrink alike.

use std::fmt;
use std::ops::Range;

use fastrand::Rng;

use super::data::Data;
use super::{MatmulDraft, Recipe, Target, plan};
use crate::campaign::shrink::Draft;
use crate::campaign::{Family, Inputs, Settings, planner};

/// The axis of a draft that is N.
const COLUMNS: usize = 1;

#[derive(Clone, Debug)]
pub(in crate::campaign) struct Derived<T> {
    /// Its N is a multiple of the target's unit.
    base: T,
    target: Target,
}

pub(in crate::campaign) fn plan_derived(
    settings: &Settings,
    target: Target,
    random: &mut Rng,
) -> Vec<Derived<Recipe>> {
    let derive = |mut base: Recipe| {
        // It stays within the vendor's limit.
        let unit = target.unit_of_n();
        base.n = base.n.next_multiple_of(unit).min(plan::LONGEST / unit * unit);
        if matches!(base.data, Data::Overflowing) && target.accumulates_in_f16() {
            base.data = Data::Ordinary;
        }
        Derived { base, target }
    };
    plan(settings, target.base_settings(), random).into_iter().map(derive).collect()
}

impl planner::Recipe for Derived<Recipe> {
    fn elements(&self) -> usize {
        self.base.elements()
    }

    fn main_shape(&self) -> Vec<usize> {
        self.base.main_shape()
    }

    fn families(&self) -> Vec<Family> {
        let mut families = self.base.families();
        if !families.is_empty() && self.target.blocks(self.base.k) > 1 {
            families.push(Family::BlockScales);
        }
        families.retain(|&family| self.target.has_family(family));
        families
    }

    fn build(&self, random: &mut Rng) -> Box<dyn Draft> {
        let mut base = self.base.draft(random);
        match (self.target, self.base.data) {
            (Target::Swiglu(_), Data::Wide) => soften_gates(&mut base),
            (target, Data::Wide) if target.has_float_x() => {
                // Every other row of x is subnormal in f16.
                base.pertoken_scale
                    .iter_mut()
                    .flatten()
                    .step_by(2)
                    .for_each(|scale| *scale /= 4096.0);
            }
            _ => {}
        }
        Box::new(Derived { base, target: self.target })
    }
}

/// Keeps each gate above -40. A row whose gates are all far below that has no scale in f32, and
/// cannot be judged.
fn soften_gates(draft: &mut MatmulDraft) {
    let token_scale =
        draft.pertoken_scale.iter().flatten().fold(0.0_f32, |most, &scale| most.max(scale));
    let most = 40.0 / (100.0 * draft.k as f32 * token_scale);
    for scale in draft.scale.iter_mut().step_by(2) {
        *scale = scale.clamp(-most, most);
    }
}

impl fmt::Display for Derived<Recipe> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Recipe { k, n, counts, data, .. } = &self.base;
        match self.target.splits_k() {
            true => {
                write!(f, "{k} × {} × {n} with K in {} groups, {data}", self.base.m(), counts.len())
            }
            false => self.base.fmt(f),
        }
    }
}

impl Draft for Derived<MatmulDraft> {
    fn inputs(&self) -> Inputs {
        self.target.inputs(&self.base)
    }

    fn work(&self) -> usize {
        self.base.work()
    }

    fn extents(&self) -> Vec<usize> {
        let mut extents = self.base.extents();
        extents[COLUMNS] /= self.target.unit_of_n();
        extents
    }

    fn select(&self, axis: usize, kept: &[Range<usize>]) -> Box<dyn Draft> {
        let unit = if axis == COLUMNS { self.target.unit_of_n() } else { 1 };
        let kept: Vec<_> = kept.iter().map(|range| range.start * unit..range.end * unit).collect();
        Box::new(Self { base: self.base.selected(axis, &kept), target: self.target })
    }

    fn plainer(&self, n: usize) -> Option<Option<Box<dyn Draft>>> {
        Some(
            self.base
                .made_plainer(n)?
                .map(|base| Box::new(Self { base, target: self.target }) as _),
        )
    }
}
