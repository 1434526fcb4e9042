//! Where a path leads, however it is spelt, and whether that place can be written.

use std::ffi::OsString;
use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::path::{Path, PathBuf, is_separator};

use super::error::Cause;

/// Linux follows no longer a chain of symbolic links.
const MAX_LINKS: usize = 40;

pub(super) enum Target {
    /// A device or a pipe, which cannot be replaced.
    Stream(PathBuf),
    /// `path` is not a link. `permissions` are those of the file there, if there is one.
    File { path: PathBuf, permissions: Option<Permissions> },
}

impl Target {
    pub(super) fn find(path: &Path) -> Result<Self, Cause> {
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
        let path = follow_links(path);
        if is_descriptor(&path) {
            return Ok(Self::Stream(path));
        }
        // `parent` passes over a last `.`, which only a folder can have.
        let spelt = path.as_os_str().as_encoded_bytes();
        if spelt.ends_with(b"/.") || spelt.ends_with(b"/") {
            return Err(Cause::Folder);
        }
        if !folder_of(&path).is_dir() {
            return Err(Cause::MissingFolder(folder_of(&path).display().to_string()));
        }
        Ok(Self::File { path, permissions })
    }

    /// Fails if what is there may not be written. A rename alone would not ask the file's owner.
    pub(super) fn check_access(&self) -> io::Result<()> {
        match self {
            Self::File { permissions: None, .. } => Ok(()),
            // Opening a pipe waits for its reader, and closing it ends the reader's input.
            Self::Stream(path) if is_pipe(&path.metadata()?) => Ok(()),
            Self::Stream(path) | Self::File { path, .. } => {
                File::options().write(true).open(path).map(drop)
            }
        }
    }
}

/// Equal for two paths that lead to one regular file, whether or not it exists yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileId {
    /// The file, or its folder if it does not exist.
    node: Node,
    /// Its name in that folder, if it does not exist.
    name: Option<OsString>,
}

impl FileId {
    /// `None` for a device, a pipe or a folder, and for a path at which no file can be made.
    pub fn of(path: &Path) -> Option<Self> {
        if let Ok(found) = path.metadata() {
            return found.is_file().then_some(Self { node: node(path)?, name: None });
        }
        let path = follow_links(path);
        Some(Self { node: node(folder_of(&path))?, name: Some(path.file_name()?.to_owned()) })
    }
}

/// The device and the inode, which see through hard links and bind mounts.
#[cfg(unix)]
type Node = (u64, u64);

#[cfg(unix)]
fn node(path: &Path) -> Option<Node> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().ok().map(|found| (found.dev(), found.ino()))
}

#[cfg(unix)]
fn is_pipe(found: &Metadata) -> bool {
    std::os::unix::fs::FileTypeExt::is_fifo(&found.file_type())
}

#[cfg(not(unix))]
type Node = PathBuf;

#[cfg(not(unix))]
fn node(path: &Path) -> Option<Node> {
    fs::canonicalize(path).ok()
}

#[cfg(not(unix))]
fn is_pipe(found: &Metadata) -> bool {
    !found.is_file()
}

/// Unlike `canonicalize`, it follows a link that dangles.
fn follow_links(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        match fs::read_link(&path) {
            Ok(link) if !is_descriptor(&path) => path = folder_of(&path).join(link),
            _ => break,
        }
    }
    path
}

/// `/dev/stdout` leads to one. Replacing its file would cut the process off from it.
fn is_descriptor(path: &Path) -> bool {
    path.starts_with("/proc/self/fd") || path.starts_with("/dev/fd")
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
