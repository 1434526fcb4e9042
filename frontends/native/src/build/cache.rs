//! Keeps what has been built, each under a hash of all that went into it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, io};

use sha2::{Digest, Sha256};

use crate::SourceError;

/// An entry that has not been used for so long is removed.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);
/// The names of our entries start so, and nothing else in the folder is ever removed.
const PREFIX: &str = "tileproof-";

pub struct Cache(PathBuf);

impl Cache {
    pub fn open() -> Result<Self, SourceError> {
        let variable =
            |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let of_user =
            || variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        let root = variable("TILEPROOF_CACHE").or_else(|| Some(of_user()?.join("tileproof")));
        let root = root.ok_or_else(|| {
            SourceError::Usage("there is no home folder; set TILEPROOF_CACHE".to_owned())
        })?;
        let folder = root.join("source");
        let made = fs::create_dir_all(&folder).and_then(|()| folder.canonicalize());
        made.map(Self).map_err(|cause| unusable(&folder, &cause))
    }

    /// The file or folder that `make` writes, at the path that it is given. An entry appears whole or not at all, so
    /// builds may share the cache.
    pub fn entry(
        &self,
        ingredients: &[&[u8]],
        make: impl FnOnce(&Path) -> Result<(), SourceError>,
    ) -> Result<PathBuf, SourceError> {
        let folder = self.0.join(format!("{PREFIX}{}", hash(ingredients)));
        let path = folder.join("built");
        if path.exists() {
            let _ = File::open(&folder).and_then(|folder| folder.set_modified(SystemTime::now()));
            return Ok(path);
        }
        let draft = tempfile::Builder::new().prefix(PREFIX).tempdir_in(&self.0);
        let draft = draft.map_err(|cause| unusable(&self.0, &cause))?;
        make(&draft.path().join("built"))?;
        match fs::rename(draft.path(), &folder) {
            // Otherwise another build was quicker.
            Err(cause) if !path.exists() => Err(unusable(&self.0, &cause)),
            _ => Ok(path),
        }
    }

    /// A folder with these files.
    pub fn folder(&self, files: &[(PathBuf, impl AsRef<[u8]>)]) -> Result<PathBuf, SourceError> {
        let ingredients = files
            .iter()
            .flat_map(|(name, text)| [name.as_os_str().as_encoded_bytes(), text.as_ref()]);
        self.entry(&ingredients.collect::<Vec<_>>(), |folder| {
            fs::create_dir(folder).map_err(SourceError::of_file(folder))?;
            files.iter().try_for_each(|(name, text)| {
                let path = folder.join(name);
                let made = fs::create_dir_all(path.parent().unwrap_or(folder));
                made.and_then(|()| fs::write(&path, text)).map_err(SourceError::of_file(&path))
            })
        })
    }

    /// Whether a file is one of those that are kept here.
    pub fn has(&self, file: &Path) -> bool {
        file.starts_with(&self.0)
    }

    pub fn remove_stale(&self) {
        for entry in fs::read_dir(&self.0).into_iter().flatten().flatten() {
            let age = entry
                .metadata()
                .and_then(|metadata| metadata.modified())
                .map(|time| time.elapsed());
            let is_ours = entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes());
            if is_ours && matches!(age, Ok(Ok(age)) if age > KEPT_FOR) {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
    }
}

fn unusable(folder: &Path, cause: &io::Error) -> SourceError {
    SourceError::Usage(format!(
        "{}: cannot keep builds there: {cause}; set TILEPROOF_CACHE to another folder",
        folder.display()
    ))
}

fn hash(ingredients: &[&[u8]]) -> String {
    let mut hasher = Sha256::new();
    for ingredient in ingredients {
        hasher.update(ingredient.len().to_le_bytes());
        hasher.update(ingredient);
    }
    hasher.finalize()[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}
