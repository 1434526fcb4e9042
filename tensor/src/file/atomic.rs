//! Replaces a file all at once: a reader sees the old contents or the new, and a failed write
//! leaves the old. Devices and pipes cannot be replaced, so they are written in place.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf, is_separator};

use tempfile::NamedTempFile;

use super::error::{Cause, FileError};

/// Linux follows no longer a chain of symbolic links.
const MAX_LINKS: usize = 40;

/// Writes to a temporary file beside `path`, then renames it.
///
/// A new file gets ordinary permissions, and an existing one keeps its own. A symbolic link is
/// written through. A device or a pipe is written in place.
pub fn write_atomically(
    path: &Path,
    contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), FileError> {
    Target::find(path)
        .and_then(|target| target.write(contents).map_err(Cause::Write))
        .map_err(|cause| FileError::new(path, cause))
}

/// Fails as a write to `path` would before its first byte, and changes nothing.
pub(super) fn check_writable(path: &Path) -> Result<(), Cause> {
    match Target::find(path)? {
        Target::Stream(_) => Ok(()),
        Target::File { path, .. } => temporary_beside(&path, None).map(drop).map_err(Cause::Write),
    }
}

enum Target {
    Stream(PathBuf),
    /// `path` is not a link. `permissions` are those of the file there, if there is one.
    File {
        path: PathBuf,
        permissions: Option<Permissions>,
    },
}

impl Target {
    fn find(path: &Path) -> Result<Self, Cause> {
        let Some(&last_byte) = path.as_os_str().as_encoded_bytes().last() else {
            return Err(Cause::NoPath);
        };
        let permissions = match path.metadata() {
            Ok(found) if found.is_dir() => return Err(Cause::Folder),
            Ok(found) if !found.is_file() => return Ok(Self::Stream(path.to_owned())),
            Ok(found) if found.permissions().readonly() => return Err(Cause::ReadOnly),
            Ok(found) => Some(found.permissions()),
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                return Err(Cause::Write(error));
            }
            Err(_) if is_separator(last_byte.into()) => return Err(Cause::Folder),
            Err(_) => None,
        };
        let mut path = path.to_owned();
        for _ in 0..MAX_LINKS {
            // `/dev/stdout` leads here. Replacing its file would cut the process off from it.
            if path.starts_with("/proc/self/fd") || path.starts_with("/dev/fd") {
                return Ok(Self::Stream(path));
            }
            let Ok(link) = fs::read_link(&path) else { break };
            path = folder_of(&path).join(link);
        }
        if !folder_of(&path).is_dir() {
            return Err(Cause::MissingFolder(folder_of(&path).display().to_string()));
        }
        Ok(Self::File { path, permissions })
    }

    fn write(self, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        let fill = |file: &File| {
            let mut out = BufWriter::with_capacity(1 << 16, file);
            contents(&mut out)?;
            out.flush()
        };
        match self {
            Self::Stream(path) => fill(&File::options().append(true).open(path)?),
            Self::File { path, permissions } => {
                let temporary = temporary_beside(&path, permissions.clone())?;
                fill(temporary.as_file())?;
                if let Some(permissions) = permissions {
                    // The umask may have narrowed them.
                    temporary.as_file().set_permissions(permissions)?;
                    // The old contents go only once the new ones would survive a power cut.
                    temporary.as_file().sync_data()?;
                }
                temporary.persist(path)?;
                Ok(())
            }
        }
    }
}

fn temporary_beside(path: &Path, permissions: Option<Permissions>) -> io::Result<NamedTempFile> {
    #[cfg(unix)]
    let permissions = permissions.or(Some(std::os::unix::fs::PermissionsExt::from_mode(0o666)));
    let mut builder = tempfile::Builder::new();
    if let Some(permissions) = permissions {
        builder.permissions(permissions);
    }
    builder.prefix(".tileproof-").tempfile_in(folder_of(path))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
