//! Names files as a code scanner does: from the root of the repository.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

/// All but the slash and what RFC 3986 leaves unreserved. A colon could be taken for a scheme's.
const ENCODED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub struct Repository {
    /// The one that names are relative to.
    folder: PathBuf,
    /// The nearest folder around it that has `.git`, or else itself.
    root: PathBuf,
    files: BTreeMap<String, File>,
}

pub struct File {
    pub uri: String,
    /// The URI is from the root. Otherwise it is absolute.
    pub is_relative: bool,
    /// It is in the repository, and in no package that is installed there.
    pub is_own: bool,
    /// Empty if it cannot be read.
    text: String,
}

impl File {
    /// Without its blanks, which a formatter may change.
    pub fn line(&self, number: u32) -> Option<String> {
        let line = self.text.lines().nth((number as usize).checked_sub(1)?)?;
        Some(line.split_whitespace().collect())
    }
}

impl Repository {
    /// It knows the files with these names.
    pub fn around<'n>(folder: &Path, names: impl Iterator<Item = &'n str>) -> Self {
        let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        let root = folder.ancestors().find(|above| above.join(".git").exists());
        let root = root.unwrap_or(&folder).to_owned();
        let mut repository = Self { folder, root, files: BTreeMap::new() };
        for name in names {
            if !repository.files.contains_key(name) {
                repository.files.insert(name.to_owned(), repository.find(Path::new(name)));
            }
        }
        repository
    }

    pub fn file(&self, name: &str) -> &File {
        &self.files[name]
    }

    fn find(&self, name: &Path) -> File {
        // Rust names a file from its workspace's root, whatever the current folder is.
        let path = self.folder.join(name).canonicalize().unwrap_or_else(|_| self.root.join(name));
        // A pipe has been read already, and a second read would wait.
        let bytes = path.is_file().then(|| fs::read(&path).ok()).flatten();
        let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default()).into_owned();
        let Ok(inner) = path.strip_prefix(&self.root) else {
            let uri = format!("file://{}", encoded(&path));
            return File { uri, is_relative: false, is_own: false, text };
        };
        let is_installed = inner.iter().any(|part| part == "site-packages");
        let uri = if inner == "" { ".".to_owned() } else { encoded(inner) };
        File { uri, is_relative: true, is_own: bytes.is_some() && !is_installed, text }
    }
}

fn encoded(path: &Path) -> String {
    percent_encode(path.as_os_str().as_encoded_bytes(), ENCODED).to_string()
}
