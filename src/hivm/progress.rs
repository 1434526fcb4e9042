//! How far a long check or run has come.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tileproof_hivm::eval;

/// What is being counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The launches of a sweep.
    Sweeping,
    /// The blocks of a launch that is checked.
    Checking,
    /// Those of one that is run.
    Running,
}

/// It is told the stage, how many have finished, and how many there are.
#[derive(Clone)]
pub struct Listener(pub Arc<dyn Fn(Stage, usize, usize) + Send + Sync>);

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Listener")
    }
}

/// Counts one stage.
pub struct Meter {
    listener: Listener,
    stage: Stage,
    finished: AtomicUsize,
    total: usize,
}

impl Meter {
    pub fn new(listener: Listener, stage: Stage, total: usize) -> Self {
        Self { listener, stage, finished: AtomicUsize::new(0), total }
    }

    pub fn advance(&self) {
        // A block may be evaluated more than once.
        let finished = self.total.min(self.finished.fetch_add(1, Ordering::Relaxed) + 1);
        (self.listener.0)(self.stage, finished, self.total);
    }
}

impl eval::Progress for Meter {
    fn finish_block(&self) {
        self.advance();
    }
}
