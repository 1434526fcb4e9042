//! What this process has done to the disk and may yet have to undo.
//!
//! A change is made and recorded under one lock, so another thread can undo everything at any
//! moment. No signal is handled here: that is for the program, which may be Python.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io};

/// The changes of each open journal, oldest first.
static OPEN: Mutex<BTreeMap<u64, Vec<Change>>> = Mutex::new(BTreeMap::new());

pub(super) enum Change {
    NewFile(PathBuf),
    /// It is removed only when empty, so nothing that others put there is lost.
    NewFolder(PathBuf),
    /// A temporary folder, which goes with all that it holds.
    Scratch(PathBuf),
    /// `backup` is another name for the file that was at `path`.
    Replaced {
        path: PathBuf,
        backup: PathBuf,
    },
}

impl Change {
    fn undo(&self) -> io::Result<()> {
        match self {
            Self::NewFile(path) => fs::remove_file(path),
            Self::NewFolder(path) => fs::remove_dir(path),
            // A child process may add a file while the folder is emptied.
            Self::Scratch(path) => fs::remove_dir_all(path).or_else(|_| fs::remove_dir_all(path)),
            Self::Replaced { path, backup } => {
                fs::rename(backup, path)?;
                // A rename between two names of one file leaves both.
                fs::remove_file(backup)
            }
        }
    }

    fn keep(&self) -> io::Result<()> {
        match self {
            Self::NewFile(_) | Self::NewFolder(_) => Ok(()),
            Self::Scratch(_) => self.undo(),
            Self::Replaced { backup, .. } => fs::remove_file(backup),
        }
    }
}

/// Changes that are undone when it is dropped, unless they are kept.
pub(super) struct Journal(u64);

impl Journal {
    pub(super) fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }

    /// `change` must be brief, and must leave the list true whether or not it fails.
    pub(super) fn record<T>(&mut self, change: impl FnOnce(&mut Vec<Change>) -> T) -> T {
        change(lock().entry(self.0).or_default())
    }

    pub(super) fn keep(mut self) {
        self.record(|changes| changes.drain(..).for_each(|change| drop(change.keep())));
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        let mut open = lock();
        undo(open.remove(&self.0).unwrap_or_default());
    }
}

/// Undoes every unfinished write, and calls `end`, which should end the process. Until it returns,
/// other threads can start and finish no write.
pub fn undo_unfinished_then(end: impl FnOnce()) {
    let mut open = lock();
    std::mem::take(&mut *open).into_values().rev().for_each(undo);
    end();
}

/// A change that cannot be undone must not stop the others from being undone.
fn undo(changes: Vec<Change>) {
    changes.iter().rev().for_each(|change| drop(change.undo()));
}

fn lock() -> MutexGuard<'static, BTreeMap<u64, Vec<Change>>> {
    OPEN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A temporary folder that is removed when it is dropped, and by [`undo_unfinished_then`].
pub struct ScratchFolder {
    path: PathBuf,
    _journal: Journal,
}

impl ScratchFolder {
    /// Makes one in the system's temporary folder.
    pub fn new() -> io::Result<Self> {
        let mut journal = Journal::new();
        let path = journal.record(|changes| {
            let path = tempfile::Builder::new().prefix("tileproof-").tempdir()?.keep();
            changes.push(Change::Scratch(path.clone()));
            io::Result::Ok(path)
        })?;
        Ok(Self { path, _journal: journal })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }
}
