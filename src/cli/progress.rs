//! A progress bar on standard error, drawn only on a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::ReferenceOptions;
use crate::hivm::{Launch, Stage};

/// The bar clears itself when it is dropped.
pub struct Progress(ProgressBar);

impl Progress {
    /// Starts as a spinner, since the work's size is in the files.
    pub fn reading() -> Self {
        let bar = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.set_style(
                ProgressStyle::with_template("{spinner} {msg}, {elapsed}").unwrap_or(bar.style()),
            );
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Self(bar.with_message("reading"))
    }

    /// Names the work that the spinner stands for.
    pub fn say(&self, work: &'static str) {
        self.0.set_message(work);
    }

    /// Turns into a bar over cases, and returns what advances it by one.
    pub fn cases(&self, cases: usize) -> impl Fn() {
        count(&self.0, cases, "{spinner} {bar:40} {human_pos} of {human_len} cases");
        || self.0.inc(1)
    }

    /// Makes a launch turn it into a bar over its blocks, or over the launches of its sweep.
    pub fn following(&self, launch: Launch) -> Launch {
        if self.0.is_hidden() {
            return launch;
        }
        let bar = self.0.downgrade();
        launch.progress(move |stage, finished, total| {
            let Some(bar) = bar.upgrade() else { return };
            if finished == 1 {
                let counted = match stage {
                    Stage::Sweeping => "launches checked",
                    Stage::Checking => "blocks checked",
                    Stage::Running => "blocks run",
                };
                count(&bar, total, &format!("{{spinner}} {{bar:40}} {{human_pos}} of {{human_len}} {counted}, {{elapsed}}"));
            }
            bar.set_position(finished as u64);
        })
    }

    /// Turns into a bar over `elements`, and returns options that advance it.
    pub fn computing(&self, elements: usize, mpfr_only: bool) -> ReferenceOptions {
        let options = ReferenceOptions::default().mpfr_only(mpfr_only);
        if self.0.is_hidden() {
            return options;
        }
        count(
            &self.0,
            elements,
            "{spinner} {bar:40} {percent}% of {human_len} elements, {eta} left",
        );
        let bar = self.0.downgrade();
        options
            .progress(move |finished| bar.upgrade().into_iter().for_each(|bar| bar.inc(finished)))
    }
}

fn count(bar: &ProgressBar, total: usize, template: &str) {
    bar.set_style(ProgressStyle::with_template(template).unwrap_or(bar.style()));
    bar.set_length(total as u64);
    bar.reset();
}
