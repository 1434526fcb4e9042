//! The kinds of case that an operator can ask for.

use std::fmt::{Debug, Display};
use std::sync::Arc;

use fastrand::Rng;
use tileproof_tensor::{Format, InputError};

use super::shrink::Draft;
use super::{Family, Settings, matmul, scan};
use crate::operator::{AnyOperator, MatmulSettings, NpuSettings, ScanSettings, SwigluSettings};

/// All of a case but its random numbers. It displays as a phrase.
pub trait Recipe: Debug + Display + Send + Sync {
    /// Elements of its largest tensor; 0 if its output is empty.
    fn elements(&self) -> usize;

    /// The shape of its operand of the highest rank.
    fn main_shape(&self) -> Vec<usize>;

    fn families(&self) -> Vec<Family>;

    fn build(&self, random: &mut Rng) -> Box<dyn Draft>;
}

/// The cases of a campaign, in any order.
pub type Recipes = Vec<Arc<dyn Recipe>>;

/// Plans the cases that some settings stand for.
pub struct Planner<'a> {
    settings: &'a Settings,
    random: Rng,
}

fn shared(recipes: Vec<impl Recipe + 'static>) -> Recipes {
    recipes.into_iter().map(|recipe| Arc::new(recipe) as _).collect()
}

impl<'a> Planner<'a> {
    pub(super) fn new(settings: &'a Settings) -> Self {
        Self { settings, random: Rng::with_seed(settings.seed) }
    }

    pub(crate) fn scans(mut self, kernel: ScanSettings) -> Result<Recipes, InputError> {
        Ok(shared(scan::plan(self.settings, kernel, &mut self.random)?))
    }

    /// For an operator that sums each line once.
    pub(crate) fn rows(mut self, operator: AnyOperator, format: Format, finite: bool) -> Recipes {
        let kernel = scan::Kernel { operator, format, reverse: false, exclusive: false, finite };
        shared(scan::plan_rows(self.settings, kernel, &mut self.random))
    }

    /// For an operator that takes the input of this scan, and a gradient.
    pub(crate) fn gradients(
        mut self,
        operator: AnyOperator,
        format: Format,
        forward: ScanSettings,
    ) -> Recipes {
        let kernel = scan::Kernel { operator, format, ..forward.into() };
        shared(scan::plan_gradients(self.settings, kernel, &mut self.random))
    }

    pub(crate) fn matmuls(mut self, kernel: MatmulSettings) -> Recipes {
        shared(matmul::plan(self.settings, kernel, &mut self.random))
    }

    pub(crate) fn forms(mut self, kernel: NpuSettings) -> Recipes {
        shared(matmul::plan_derived(self.settings, matmul::Target::Form(kernel), &mut self.random))
    }

    pub(crate) fn swiglus(mut self, kernel: SwigluSettings) -> Recipes {
        shared(matmul::plan_derived(
            self.settings,
            matmul::Target::Swiglu(kernel),
            &mut self.random,
        ))
    }
}
