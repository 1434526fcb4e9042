//! A progress bar on standard error, drawn only on a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tileproof::ReferenceOptions;

/// The bar clears itself when it is dropped.
pub struct Progress(ProgressBar);

impl Progress {
    /// Starts as a spinner, since the work's size is in the files.
    pub fn reading() -> Self {
        let bar = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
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
        self.count(cases, "{spinner} {bar:40} {human_pos} of {human_len} cases");
        || self.0.inc(1)
    }

    fn count(&self, total: usize, template: &str) {
        self.0.set_style(ProgressStyle::with_template(template).unwrap_or(self.0.style()));
        self.0.set_length(total as u64);
        self.0.reset();
    }

    /// Turns into a bar over `elements`, and returns options that advance it.
    pub fn computing(&self, elements: usize, mpfr_only: bool) -> ReferenceOptions {
        let options = ReferenceOptions::default().mpfr_only(mpfr_only);
        if self.0.is_hidden() {
            return options;
        }
        self.count(elements, "{spinner} {bar:40} {percent}% of {human_len} elements, {eta} left");
        let bar = self.0.downgrade();
        options
            .progress(move |finished| bar.upgrade().into_iter().for_each(|bar| bar.inc(finished)))
    }
}
