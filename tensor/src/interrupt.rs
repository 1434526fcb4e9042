//! Lets a host, such as Python after Ctrl-C, stop long work on threads of its own.
//!
//! Long loops call [`poll`]. It unwinds, so no function needs an error for it, and destructors clean up.

use std::cell::OnceCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

thread_local! {
    static WATCHED: OnceCell<Interrupt> = const { OnceCell::new() };
}

/// A request to stop, which some threads watch.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<AtomicBool>);

/// What [`poll`] unwinds with.
struct Interrupted;

impl Interrupt {
    /// Makes this thread watch it, unless it watches another.
    pub fn watch(&self) {
        WATCHED.with(|watched| _ = watched.set(self.clone()));
    }

    /// Raises it, or clears it.
    pub fn set(&self, is_raised: bool) {
        self.0.store(is_raised, Ordering::Relaxed);
    }
}

/// Unwinds to [`unless_interrupted`], if this thread watches an interrupt that is raised.
#[inline]
pub fn poll() {
    let is_raised = |interrupt: &Interrupt| interrupt.0.load(Ordering::Relaxed);
    if WATCHED.with(|watched| watched.get().is_some_and(is_raised)) {
        resume_unwind(Box::new(Interrupted));
    }
}

/// What `work` gives, or `None` if it was interrupted.
pub fn unless_interrupted<T>(work: impl FnOnce() -> T) -> Option<T> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => Some(result),
        Err(cause) if cause.is::<Interrupted>() => None,
        Err(panic) => resume_unwind(panic),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stops_only_threads_that_watch_it_and_only_while_it_is_raised() {
        let interrupt = Interrupt::default();
        interrupt.set(true);
        assert_eq!(unless_interrupted(poll), Some(()));
        let watching = || {
            interrupt.watch();
            let while_raised = unless_interrupted(poll);
            interrupt.set(false);
            [while_raised, unless_interrupted(poll)]
        };
        assert_eq!(
            std::thread::scope(|scope| scope.spawn(watching).join().unwrap()),
            [None, Some(())]
        );
    }
}
