//! The threads that references, audits and checks run on.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tileproof_tensor::interrupt::{Interrupt, unless_interrupted};

/// How often Python's main thread looks for a signal while it waits.
const PATIENCE: Duration = Duration::from_millis(50);

/// Threads, and what stops their work.
pub struct Pool {
    pub threads: ThreadPool,
    interrupt: Interrupt,
}

/// The pool of the calling thread. Only the main one gets signals, so it has its own, and Ctrl-C stops no other's work.
///
/// A forked child has none of its parent's threads, so rayon's global pool would hang there. The lock is taken only
/// under the GIL, and so is free at any fork from Python.
pub fn current(py: Python) -> PyResult<&'static Pool> {
    static POOLS: Mutex<[Option<(u32, &'static Pool)>; 2]> = Mutex::new([None; 2]);
    let threading = py.import("threading")?;
    let is_main =
        threading.call_method0("current_thread")?.is(threading.call_method0("main_thread")?);
    let slot = &mut POOLS.lock().unwrap_or_else(PoisonError::into_inner)[usize::from(is_main)];
    let process = std::process::id();
    if let Some((_, pool)) = slot.filter(|&(owner, _)| owner == process) {
        return Ok(pool);
    }
    let interrupt = Interrupt::default();
    let watched = interrupt.clone();
    let threads = ThreadPoolBuilder::new()
        .start_handler(move |_| watched.watch())
        .build()
        .map_err(|error| {
            PyOSError::new_err(format!("cannot start threads: {error}; lower RAYON_NUM_THREADS"))
        })?;
    Ok(slot.insert((process, Box::leak(Box::new(Pool { threads, interrupt })))).1)
}

/// Does `work` on the pool, without the GIL. If a signal's handler raises, the work is stopped first.
pub fn detached<T: Send>(py: Python, work: impl FnOnce() -> T + Send) -> PyResult<T> {
    let Pool { threads, interrupt } = current(py)?;
    py.detach(|| {
        let (sender, receiver) = mpsc::channel();
        let mut raised = None;
        // A panic drops the sender, and goes on from the scope.
        let result = threads.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(unless_interrupted(work))));
            loop {
                match receiver.recv_timeout(PATIENCE) {
                    Err(RecvTimeoutError::Timeout) if raised.is_none() => {
                        raised = Python::attach(|py| py.check_signals()).err();
                        raised.iter().for_each(|_| interrupt.set(true));
                    }
                    Err(RecvTimeoutError::Timeout) => {}
                    ended => {
                        raised.iter().for_each(|_| interrupt.set(false));
                        return ended.ok().flatten();
                    }
                }
            }
        });
        raised.map_or_else(|| result.ok_or_else(|| PyKeyboardInterrupt::new_err(())), Err)
    })
}
