//! Searches for the settings that the timing model finds fastest, one setting at a time.

use std::collections::HashSet;
use std::fmt;

use rayon::prelude::*;
use serde_json::json;

use super::{Accumulation, Logcumsumexp, Settings, Tiling};
use crate::InputError;
use crate::kernel::{CheckOptions, Safety, check, time};
use crate::report::{MODELLED, count, list, microseconds, table};

/// The most instructions that a search times, over all its candidates.
const BUDGET: u64 = 300_000_000;
/// A candidate with more instructions than this, and than four times the best so far, is not timed.
const SMALL_PROGRAM: u64 = 200_000;
/// The most times that each setting is varied.
const PASSES: usize = 3;

const TILES: [usize; 12] =
    [256, 512, 1024, 2048, 4096, 6144, 8192, 12_288, 16_384, 24_576, 28_672, 32_768];
const RUNS: [usize; 9] = [2, 3, 4, 6, 8, 16, 32, 64, 256];
const TEAMS: [usize; 6] = [1, 2, 4, 8, 16, 32];

/// The result of a search. `{}` displays it as text.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct Tuning {
    /// The fastest launch that was found. It is checked safe, with warnings as faults.
    pub best: Tuned,
    /// The launch that the search began from.
    pub default: Tuned,
    /// How many launches were timed.
    pub candidates: usize,
    subject: String,
}

/// One launch of a search.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tuned {
    /// Its settings.
    pub settings: Settings,
    /// Its time in the model, in microseconds.
    pub modelled_time_us: f64,
}

struct Candidate {
    launch: Logcumsumexp,
    time: f64,
}

struct Search<'a> {
    origin: &'a Logcumsumexp,
    /// The first is the origin.
    timed: Vec<Candidate>,
    /// Many settings give the same program. This holds what tells programs apart.
    seen: HashSet<(String, Accumulation, Option<usize>)>,
    budget: u64,
}

impl Logcumsumexp {
    /// Searches the tiling, the scan, the tile, the run, the team and how many of the clusters to
    /// use. The device and the variant stay. The result does not depend on the number of threads.
    ///
    /// # Errors
    /// If no launch is both timed and checked safe.
    pub fn tune(&self) -> Result<Tuning, InputError> {
        let mut search =
            Search { origin: self, timed: Vec::new(), seen: HashSet::new(), budget: u64::MAX };
        search.try_all([self.settings]);
        let default = search.timed.first().map(Candidate::tuned);
        search.budget = BUDGET;
        let mut balanced = self.settings;
        (balanced.tiling, balanced.tile) = (Some(Tiling::Balanced), None);
        search.try_all([balanced]);
        for _ in 0..PASSES {
            search.vary_each_setting();
        }

        let (candidates, mut strict) = (search.timed.len(), CheckOptions::default());
        strict.strict = true;
        search.timed.sort_by(|a, b| a.time.total_cmp(&b.time));
        let is_safe =
            |found: &&Candidate| check(found.launch.program(), &strict).verdict == Safety::Safe;
        match search.timed.iter().find(is_safe).map(Candidate::tuned).zip(default) {
            Some((best, default)) => {
                Ok(Tuning { best, default, candidates, subject: self.subject() })
            }
            None => Err(InputError::new(None, "no launch could be both timed and checked safe")),
        }
    }
}

impl Candidate {
    fn tuned(&self) -> Tuned {
        Tuned { settings: self.launch.settings, modelled_time_us: self.time }
    }
}

impl Search<'_> {
    fn vary_each_setting(&mut self) {
        let clusters =
            self.origin.settings.clusters.unwrap_or(self.origin.program().target().clusters());
        self.vary(&TILES, |settings, tile| settings.tile = Some(tile));
        self.vary(&RUNS, |settings, run| settings.run = Some(run));
        self.vary(&TEAMS, |settings, team| settings.team = Some(team));
        self.vary(Accumulation::ALL, |settings, scan| settings.scan = scan);
        self.vary(&[1, 2, 4], |settings, fewer| settings.clusters = Some(clusters.min(fewer)));
    }

    /// Varies one setting of the best launch so far under each tiling.
    fn vary<T: Copy>(&mut self, values: &[T], set: impl Fn(&mut Settings, T)) {
        for &tiling in Tiling::ALL {
            let Some(best) = self.best_of(tiling).map(|best| best.launch.settings) else {
                continue;
            };
            self.try_all(values.iter().map(|&value| {
                let mut settings = best;
                set(&mut settings, value);
                settings
            }));
        }
    }

    fn best_of(&self, tiling: Tiling) -> Option<&Candidate> {
        let timed = self.timed.iter().filter(|found| found.launch.settings.tiling() == tiling);
        timed.min_by(|a, b| a.time.total_cmp(&b.time))
    }

    /// Settings that are refused, or that cost too much to time, are passed over.
    fn try_all(&mut self, all: impl IntoIterator<Item = Settings>) {
        let Logcumsumexp { shape, dtype, scan, .. } = self.origin;
        let size = |launch: &Logcumsumexp| launch.program().estimated_instructions();
        let mut chosen = Vec::new();
        for settings in all {
            let Ok(launch) = Logcumsumexp::new(shape, *dtype, *scan, &settings) else { continue };
            let best = self.best_of(settings.tiling()).map_or(u64::MAX, |best| size(&best.launch));
            let limit = best.saturating_mul(4).max(SMALL_PROGRAM).min(self.budget);
            let key = (launch.kernel.strategy.clone(), settings.scan, settings.clusters);
            if size(&launch) <= limit && self.seen.insert(key) {
                self.budget -= size(&launch);
                chosen.push(launch);
            }
        }
        self.timed.par_extend(chosen.into_par_iter().filter_map(|launch| {
            Some(Candidate { time: time(launch.program()).ok()?.modelled_time_us, launch })
        }));
    }
}

impl Tuning {
    /// One JSON object with `"schema": 1`. `best` and `default` each hold `flags`, as a list of
    /// arguments, and `modelled_time_us`.
    pub fn to_json(&self) -> String {
        let [best, default] = [&self.best, &self.default].map(|tuned| {
            json!({ "flags": tuned.settings.flags(), "modelled_time_us": tuned.modelled_time_us })
        });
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

impl fmt::Display for Tuning {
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
                [
                    name.to_owned(),
                    microseconds(tuned.modelled_time_us),
                    tuned.settings.flags().join(" "),
                ]
            });
        table(f, rows)?;
        list(f, "Assumptions", &[MODELLED.to_owned()])
    }
}
