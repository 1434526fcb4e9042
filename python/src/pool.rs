//! The threads that references and audits run on.

use std::sync::{Mutex, PoisonError};

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// This process's pool. A forked child has none of its parent's threads, so rayon's global pool
/// would hang there. The lock is taken only under the GIL, and so is free at any fork from Python.
pub fn current(_attached: Python) -> PyResult<&'static ThreadPool> {
    static POOL: Mutex<Option<(u32, &'static ThreadPool)>> = Mutex::new(None);
    let mut slot = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    let process = std::process::id();
    if let Some((_, pool)) = slot.filter(|&(owner, _)| owner == process) {
        return Ok(pool);
    }
    let pool = ThreadPoolBuilder::new().build().map_err(|error| {
        PyOSError::new_err(format!("cannot start threads: {error}; lower RAYON_NUM_THREADS"))
    })?;
    Ok(slot.insert((process, Box::leak(Box::new(pool)))).1)
}

/// Does `work` on the pool, without the GIL.
pub fn detached<T: Send>(py: Python, work: impl FnOnce() -> T + Send) -> PyResult<T> {
    let pool = current(py)?;
    Ok(py.detach(|| pool.install(work)))
}
