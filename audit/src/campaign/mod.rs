//! Campaigns against a kernel that is a black box: inputs built to expose faults, an audit of each
//! result, and a shrunk input for the first failure.
//!
//! A campaign is a function of its [`Settings`] alone, and any case can be built on its own. So the
//! cases can be dealt to other processes, or written to a [`folder`], with the same result.
//!
//! This module serves the command line and the Python package, and may change in any release.

mod draw;
mod family;
pub mod folder;
mod hunt;
mod inputs;
mod matmul;
mod planner;
mod scan;
mod settings;
mod shrink;
mod view;

use std::ops::Range;
use std::sync::Arc;

use fastrand::Rng;
use tileproof_tensor::InputError;

pub use self::family::Family;
pub use self::hunt::{Answer, Fault, Finding, Hunt, Kernel, Trial};
pub use self::inputs::{Inputs, digest};
use self::planner::Recipe;
pub use self::planner::{Planner, Recipes};
pub use self::settings::{Demand, Settings};
use self::shrink::Draft;
pub use self::view::View;
pub use crate::operator::{AnyOperator, MatmulSettings, ScanSettings};

/// A batch ends at this many cases, or this many elements.
const BATCH_CASES: usize = 32;
const BATCH_ELEMENTS: usize = 1 << 20;
/// Up to the first size a case is repeated in every view, and up to the second in one.
const IN_EVERY_VIEW: usize = 1 << 11;
const IN_ONE_VIEW: usize = 1 << 18;

/// The cases that some settings stand for, numbered from 0 and ordered by size.
#[derive(Clone, Debug)]
pub struct Campaign {
    settings: Settings,
    cases: Vec<Case>,
}

#[derive(Clone, Debug)]
struct Case {
    recipe: Arc<dyn Recipe>,
    view: View,
}

impl Campaign {
    /// Plans the cases.
    ///
    /// # Errors
    /// If a setting is out of range.
    pub fn new(mut settings: Settings) -> Result<Self, InputError> {
        settings.operator.settle();
        settings.check()?;
        let mut recipes = settings.operator.cases(Planner::new(&settings))?;
        recipes.retain(|recipe| recipe.elements() <= settings.max_elements);
        // Small failures are the quickest to shrink. Empty tensors say the least, so they go last.
        recipes.sort_by_key(|recipe| match recipe.elements() {
            0 => usize::MAX,
            elements => elements.max(Settings::LEAST_ELEMENTS),
        });
        let cases = recipes.into_iter().map(|recipe| Case { recipe, view: View::Contiguous });
        Ok(Self { settings, cases: cases.collect() })
    }

    /// Adds cases whose operands are not contiguous. The others keep their numbers and their data.
    #[must_use]
    pub fn with_views(mut self) -> Self {
        for (number, Case { recipe, .. }) in self.cases.clone().into_iter().enumerate() {
            let all = View::for_rank(recipe.main_shape().len());
            let views = match recipe.elements() {
                0 => &[],
                elements if elements <= IN_EVERY_VIEW => all,
                elements if elements <= IN_ONE_VIEW => &all[number % all.len()..][..1],
                _ => &[],
            };
            self.cases.extend(views.iter().map(|&view| Case { recipe: recipe.clone(), view }));
        }
        self
    }

    /// The numbers of its cases.
    pub fn cases(&self) -> Range<usize> {
        0..self.cases.len()
    }

    /// A case's shape and data, as a phrase.
    pub fn describe(&self, case: usize) -> String {
        let dense = self.cases[case].recipe.to_string();
        match self.view(case) {
            View::Contiguous => dense,
            view => format!("{dense}, in a {view} view"),
        }
    }

    /// How the operands of a case, and of all that it shrinks to, are laid out for the kernel.
    pub fn view(&self, case: usize) -> View {
        self.cases[case].view
    }

    /// The families that a case is in. A pass needs a case to have run from every family.
    pub fn families(&self, case: usize) -> Vec<Family> {
        let Case { recipe, view } = &self.cases[case];
        let mut families = recipe.families();
        if !families.is_empty() && view.scatters(&recipe.main_shape()) {
            families.push(Family::Strided);
        }
        families
    }

    /// The operator, with the settings that each of its cases is called with.
    pub fn operator(&self) -> AnyOperator {
        self.settings.operator
    }

    /// See [`Settings::reach`].
    pub fn reach(&self) -> Option<usize> {
        self.settings.reach()
    }

    /// Builds a case.
    pub fn inputs(&self, case: usize) -> Inputs {
        self.draft(case).inputs()
    }

    /// Consecutive runs of cases, each worth sending to a worker.
    pub fn batches(&self) -> Vec<Range<usize>> {
        let mut batches = Vec::new();
        let mut start = 0;
        let mut elements = 0;
        for (end, case) in (1..).zip(&self.cases) {
            elements += case.recipe.elements();
            if end - start == BATCH_CASES || elements >= BATCH_ELEMENTS || end == self.cases.len() {
                batches.push(start..end);
                start = end;
                elements = 0;
            }
        }
        batches
    }

    fn draft(&self, case: usize) -> Box<dyn Draft> {
        let seed = Rng::with_seed(self.settings.seed).u64(..).wrapping_add(case as u64);
        let random = &mut Rng::with_seed(seed).fork();
        self.cases[case].recipe.build(random)
    }
}
