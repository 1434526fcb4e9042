//! Replaces files all at once: a reader sees a file's old contents or its new, and a failed write
//! leaves the old. Devices and pipes cannot be replaced, so they are written in place.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::error::{Cause, FileError};
use super::journal::{Change, Journal};
use super::target::{Target, folder_of};

const TEMPORARY_PREFIX: &str = ".tileproof-";

/// Writes to a temporary file beside `path`, then renames it.
///
/// A new file gets ordinary permissions, and an existing one keeps its own. A symbolic link is
/// written through. A device or a pipe is written in place.
pub fn write_atomically(
    path: &Path,
    contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), FileError> {
    let mut transaction = Transaction::default();
    transaction.write(path, contents)?;
    transaction.commit();
    Ok(())
}

/// Fails as a write to `path` would before its first byte, and changes nothing.
pub fn check_writable(path: &Path) -> Result<(), FileError> {
    probe(path).map_err(|cause| FileError::new(path, cause))
}

pub(super) fn probe(path: &Path) -> Result<(), Cause> {
    let target = Target::find(path)?;
    target.check_access().map_err(Cause::Write)?;
    if let Target::File { path, .. } = target {
        Transaction::default().temporary_beside(&path, None).map_err(Cause::Write)?;
    }
    Ok(())
}

/// Writes that stand or fall together. Unless it is committed, the files that it replaced are put
/// back, and the files and folders that it made are removed.
pub struct Transaction(Journal);

impl Default for Transaction {
    fn default() -> Self {
        Self(Journal::new())
    }
}

impl Transaction {
    /// Writes one file, as [`write_atomically`] does. After an error, drop the transaction.
    pub fn write(
        &mut self,
        path: &Path,
        contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), FileError> {
        Target::find(path)
            .and_then(|target| self.write_to(target, contents).map_err(Cause::Write))
            .map_err(|cause| FileError::new(path, cause))
    }

    /// Makes a folder that must not exist yet.
    pub fn create_folder(&mut self, folder: &Path) -> io::Result<()> {
        self.0.record(|changes| {
            fs::create_dir(folder)?;
            changes.push(Change::NewFolder(folder.to_owned()));
            Ok(())
        })
    }

    /// Makes a folder and those above it, where they are missing.
    pub fn ensure_folder(&mut self, folder: &Path) -> io::Result<()> {
        let mut above = PathBuf::new();
        for component in folder.components() {
            above.push(component);
            match self.create_folder(&above) {
                Err(error) if !above.is_dir() => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    /// Makes every change final.
    pub fn commit(self) {
        self.0.keep();
    }

    fn write_to(
        &mut self,
        target: Target,
        contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let fill = |file: &File| {
            let mut out = BufWriter::with_capacity(1 << 16, file);
            contents(&mut out)?;
            out.flush()
        };
        match target {
            Target::Stream(path) => fill(&File::options().append(true).open(path)?),
            Target::File { path, permissions } => {
                let (file, temporary) = self.temporary_beside(&path, permissions.clone())?;
                fill(&file)?;
                if let Some(permissions) = permissions {
                    // The umask may have narrowed them.
                    file.set_permissions(permissions)?;
                    // The old contents go only once the new ones would survive a power cut.
                    file.sync_data()?;
                }
                drop(file);
                self.put_in_place(&temporary, path)
            }
        }
    }

    fn temporary_beside(
        &mut self,
        path: &Path,
        permissions: Option<Permissions>,
    ) -> io::Result<(File, PathBuf)> {
        let mut options = File::options();
        options.write(true).create_new(true);
        #[cfg(unix)]
        if let Some(permissions) = permissions {
            use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
            options.mode(permissions.mode());
        }
        self.0.record(|changes| {
            let (file, temporary) = make_beside(path, |name| options.open(name))?;
            changes.push(Change::NewFile(temporary.clone()));
            Ok((file, temporary))
        })
    }

    fn put_in_place(&mut self, temporary: &Path, path: PathBuf) -> io::Result<()> {
        self.0.record(|changes| {
            if !path.exists() {
                fs::rename(temporary, &path)?;
                changes.push(Change::NewFile(path));
                return Ok(());
            }
            // Where the file system has no hard links, the file is absent between two renames.
            let link = |name: &Path| fs::hard_link(&path, name);
            let move_aside = |name: &Path| fs::rename(&path, name);
            let ((), backup) =
                make_beside(&path, link).or_else(|_| make_beside(&path, move_aside))?;
            changes.push(Change::Replaced { path: path.clone(), backup });
            fs::rename(temporary, path)
        })
    }
}

/// Calls `make` with an unused hidden name in the folder of `path`.
fn make_beside<T>(
    path: &Path,
    make: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<(T, PathBuf)> {
    let made = tempfile::Builder::new().prefix(TEMPORARY_PREFIX).make_in(folder_of(path), make)?;
    Ok(made.keep()?)
}
