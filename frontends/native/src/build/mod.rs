//! Builds the user's files, with our headers and runtime, into a program for this machine.

mod cache;
mod clang;
mod compile;
mod link;
mod support;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tileproof_device::program::target::mlu::Device;

use self::cache::Cache;
use self::clang::Clang;
use crate::SourceError;
use crate::bang::Chip;
use crate::image::Image;

/// The settings of a build. Start from the default and assign to the fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BuildOptions {
    /// The folders that `#include` searches, as with `-I`.
    pub include: Vec<PathBuf>,
    /// Macros, each as `NAME` or `NAME=VALUE`.
    pub define: Vec<String>,
    /// The card, which sets `__BANG_ARCH__` and the sizes of the memories.
    pub device: Device,
    /// How many of its clusters the program may use. By default it is all.
    pub clusters: Option<usize>,
}

/// What is built.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// It has a `main`, and every function that is not the vendor's.
    Program,
    /// Its functions are called one at a time. One that is missing matters only if it is reached.
    Library,
}

/// A program, ready to run.
pub struct Built {
    pub(crate) path: PathBuf,
    pub(crate) image: Image,
    /// What it was built for.
    pub chip: Chip,
}

/// What every step of one build needs.
struct Job<'a> {
    options: &'a BuildOptions,
    chip: &'a Chip,
    clang: Clang,
    cache: Cache,
    /// The folder of our headers and runtime.
    support: PathBuf,
}

/// Only what has changed is compiled again.
pub fn build(
    files: &[PathBuf],
    options: &BuildOptions,
    purpose: Purpose,
) -> Result<Built, SourceError> {
    if !cfg!(all(target_os = "linux", target_arch = "x86_64")) {
        return Err(SourceError::Usage("source is run only on Linux for x86-64".to_owned()));
    }
    let chip = Chip::new(options.device, options.clusters)?;
    let files = distinct(files)?;
    let cache = Cache::open()?;
    let support = support::unpack(&cache)?;
    let job = Job { options, chip: &chip, clang: Clang::find()?, cache, support };
    let (runtime, compiled) = rayon::join(
        || job.compile_runtime(),
        || files.par_iter().map(|file| job.compile(file)).collect::<Vec<_>>(),
    );
    let mut objects = vec![runtime?];
    let mut own_files = HashSet::new();
    for unit in compiled {
        let unit = unit?;
        objects.push(unit.object);
        own_files.extend(unit.files.into_iter().filter(|file| !file.starts_with(&job.support)));
    }
    let path = job.link(&objects)?;
    let image = Image::read(&path, own_files)?;
    if purpose == Purpose::Program {
        link::check_whole(&image, files[0])?;
    }
    Ok(Built { path, image, chip })
}

/// A file that is named twice is compiled once.
fn distinct(files: &[PathBuf]) -> Result<Vec<&Path>, SourceError> {
    let mut seen = HashSet::new();
    let mut distinct = Vec::new();
    for file in files {
        if seen.insert(file.canonicalize().map_err(SourceError::of_file(file))?) {
            distinct.push(file.as_path());
        }
    }
    if distinct.is_empty() {
        return Err(SourceError::Usage("there is no file to build".to_owned()));
    }
    Ok(distinct)
}
