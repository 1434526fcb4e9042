//! Searches for the settings that the timing model finds fastest, one setting at a time.

use std::collections::HashSet;
use std::fmt;

use rayon::prelude::*;
use serde_json::json;
use tileproof_check::{CheckOptions, Safety};
use tileproof_device::program::Program;
use tileproof_device::timing::time;
use tileproof_report::check;
use tileproof_report::{MODELLED, count, list, microseconds, table};

use crate::InputError;
use crate::refusal::refuse;

/// The most instructions that a search times, over all its candidates.
const BUDGET: u64 = 100_000_000;
/// A candidate with more instructions than this, and than four times the best so far, is not timed.
const SMALL_PROGRAM: u64 = 200_000;
/// The most times that each setting is varied.
const PASSES: usize = 3;

/// The result of a search over settings of type `S`. `{}` displays it as text.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct Tuning<S> {
    /// The fastest launch that was found. It is checked safe, with warnings as faults.
    pub best: Tuned<S>,
    /// The launch that the search began from.
    pub default: Tuned<S>,
    /// How many launches were timed.
    pub candidates: usize,
    subject: String,
}

/// One launch of a search.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tuned<S> {
    /// Its settings.
    pub settings: S,
    /// The same, as command-line flags.
    pub flags: Vec<String>,
    /// Its time in the model, in microseconds.
    pub modelled_time_us: f64,
}

/// A launch of one of our kernels.
pub trait Tunable: Sized + Send + Sync {
    type Settings: Copy;

    /// The same work under other settings, unless they are refused.
    fn with(&self, settings: &Self::Settings) -> Option<Self>;
    fn settings(&self) -> Self::Settings;
    fn flags(&self) -> Vec<String>;
    fn program(&self) -> &Program;
    /// The work and the device, in words.
    fn subject(&self) -> String;
    fn strategy(&self) -> &str;
    /// Equal for two launches only if their programs are.
    fn identity(&self) -> String;
}

pub struct Search<'a, L> {
    origin: &'a L,
    /// Each with its time. The first is the origin.
    timed: Vec<(L, f64)>,
    seen: HashSet<String>,
    budget: u64,
}

impl<'a, L: Tunable> Search<'a, L> {
    /// Calls `pass` a few times, and returns the fastest safe launch that was tried. The result does
    /// not depend on the number of threads.
    pub fn run(origin: &'a L, pass: impl Fn(&mut Self)) -> Result<Tuning<L::Settings>, InputError> {
        let mut search = Self { origin, timed: Vec::new(), seen: HashSet::new(), budget: u64::MAX };
        search.try_all([origin.settings()], u64::MAX);
        let default = search.timed.first().map(tuned);
        search.budget = BUDGET;
        (0..PASSES).for_each(|_| pass(&mut search));

        let candidates = search.timed.len();
        let mut strict = CheckOptions::default();
        strict.strict = true;
        search.timed.sort_by(|a, b| a.1.total_cmp(&b.1));
        let is_safe =
            |(launch, _): &&(L, f64)| check(launch.program(), &strict).verdict == Safety::Safe;
        match search.timed.iter().find(is_safe).map(tuned).zip(default) {
            Some((best, default)) => {
                Ok(Tuning { best, default, candidates, subject: origin.subject() })
            }
            None => Err(refuse("no launch could be both timed and checked safe")),
        }
    }

    /// Tries each value of one setting on the best launch so far.
    pub fn vary<T: Copy>(&mut self, values: &[T], set: impl Fn(&mut L::Settings, T)) {
        self.vary_among(|_| true, values, set);
    }

    /// The same, on the best of the launches whose settings are `eligible`.
    pub fn vary_among<T: Copy>(
        &mut self,
        eligible: impl Fn(&L::Settings) -> bool,
        values: &[T],
        set: impl Fn(&mut L::Settings, T),
    ) {
        let timed = self.timed.iter().filter(|(launch, _)| eligible(&launch.settings()));
        let Some((best, _)) = timed.min_by(|a, b| a.1.total_cmp(&b.1)) else { return };
        let size = best.program().estimated_instructions();
        let best = best.settings();
        let changed = values.iter().map(|&value| {
            let mut settings = best;
            set(&mut settings, value);
            settings
        });
        self.try_all(changed, size.saturating_mul(4).max(SMALL_PROGRAM));
    }

    /// Settings that are refused, or that give over `limit` instructions, are passed over.
    pub fn try_all(&mut self, all: impl IntoIterator<Item = L::Settings>, limit: u64) {
        let mut chosen = Vec::new();
        for launch in all.into_iter().filter_map(|settings| self.origin.with(&settings)) {
            let size = launch.program().estimated_instructions();
            if size <= limit.min(self.budget) && self.seen.insert(launch.identity()) {
                self.budget -= size;
                chosen.push(launch);
            }
        }
        self.timed.par_extend(chosen.into_par_iter().filter_map(|launch| {
            let time = time(launch.program()).ok()?.modelled_time_us;
            Some((launch, time))
        }));
    }
}

fn tuned<L: Tunable>((launch, time): &(L, f64)) -> Tuned<L::Settings> {
    Tuned { settings: launch.settings(), flags: launch.flags(), modelled_time_us: *time }
}

impl<S> Tuning<S> {
    /// One JSON object with `"schema": 1`. `best` and `default` each hold `flags`, as a list of
    /// arguments, and `modelled_time_us`.
    pub fn to_json(&self) -> String {
        let [best, default] = [&self.best, &self.default].map(
            |tuned| json!({ "flags": tuned.flags, "modelled_time_us": tuned.modelled_time_us }),
        );
        let json = json!({
            "schema": 1,
            "best": best,
            "default": default,
            "candidates": self.candidates,
            "assumptions": [MODELLED],
        });
        format!("{json:#}")
    }
}

impl<S> fmt::Display for Tuning<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gain = self.default.modelled_time_us / self.best.modelled_time_us;
        let candidates = count(self.candidates as u64);
        writeln!(f, "TUNED: {}", self.subject)?;
        writeln!(
            f,
            "The best of {candidates} launches is checked safe, and {gain:.2} times as fast in the model.\n"
        )?;
        let rows =
            [("best", &self.best), ("default", &self.default)].into_iter().map(|(name, tuned)| {
                [name.to_owned(), microseconds(tuned.modelled_time_us), tuned.flags.join(" ")]
            });
        table(f, rows)?;
        list(f, "Assumptions", &[MODELLED.to_owned()])
    }
}
