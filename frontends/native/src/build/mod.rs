//! Builds the user's files, with our headers and runtime, into a program for this machine.

mod ascend;
mod cache;
mod clang;
mod compile;
mod language;
mod link;
mod operator;
mod support;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tileproof_tensor::named_choices;

use self::cache::Cache;
use self::clang::Clang;
use self::language::{Language, Source};
use crate::image::Image;
use crate::{Chip, Device, SourceError};

/// The settings of a build. Start from the default and assign to the fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BuildOptions {
    /// The folders that `#include` searches, as with `-I`.
    pub include: Vec<PathBuf>,
    /// Macros, each as `NAME` or `NAME=VALUE`.
    pub define: Vec<String>,
    /// The card. By default it is the MLU370-X4 or the Ascend 910B1, as the files say.
    pub device: Option<Device>,
    /// How many of its clusters the program may use. By default it is all.
    pub clusters: Option<usize>,
    /// For Ascend C.
    pub auto_sync: AutoSync,
    /// For Ascend C: instances of template kernels that the files need not use, each as in `scale<0, half>`.
    pub instances: Vec<String>,
}

/// Whether Ascend C's compiler adds syncs, as with `--cce-auto-sync`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AutoSync {
    /// On a vector core it orders V with V, and S with V, MTE2 and MTE3, where both go through tensors.
    #[default]
    On,
    /// Those pairs are races too.
    Off,
}

named_choices!(AutoSync, "auto-sync", { On => "on", Off => "off" });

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
    /// The first of its files that has kernels.
    pub first: PathBuf,
}

impl Built {
    /// Whether a name may be that of an instance which only [`BuildOptions::instances`] would give.
    pub fn lacks_instance(&self, name: &str) -> bool {
        matches!(self.chip, Chip::Ascend(_)) && name.contains('<') && !self.image.has_function(name)
    }
}

/// What every step of one build needs.
struct Job<'a> {
    options: &'a BuildOptions,
    chip: &'a Chip,
    /// The files that have no kernels. They may say what a tiling is.
    hosts: Vec<&'a Path>,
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
    let files = distinct(files)?;
    let files = files.into_iter().map(Source::read).collect::<Result<Vec<_>, _>>()?;
    let chip = Chip::new(language::device_for(&files, options.device)?, options)?;
    let cache = Cache::open()?;
    let support = support::unpack(&cache)?;
    let hosts = files.iter().filter(|file| !file.language.has_kernels());
    let hosts = hosts.map(|file| file.path).collect();
    let job = Job { options, chip: &chip, hosts, clang: Clang::find()?, cache, support };
    let is_compiled = |file: &&Source| file.language != Language::TilingHeader;
    let (runtime, compiled) = rayon::join(
        || job.compile_runtime(),
        || files.par_iter().filter(is_compiled).map(|file| job.compile(file)).collect::<Vec<_>>(),
    );
    let mut objects = vec![runtime?];
    let mut own_files = HashSet::new();
    for unit in compiled {
        let unit = unit?;
        objects.extend(unit.objects);
        own_files.extend(unit.files);
    }
    let path = job.link(&objects)?;
    let image = Image::read(&path, own_files)?;
    let first = files.iter().find(|file| file.language.has_kernels()).unwrap_or(&files[0]);
    if purpose == Purpose::Program {
        link::check_whole(&image, &chip, first.path)?;
    }
    Ok(Built { path, image, chip, first: first.path.to_owned() })
}

/// The first line of `--version`, from the compiler that a build would use.
pub fn clang_version() -> Result<String, SourceError> {
    Ok(Clang::find()?.version.lines().next().unwrap_or_default().to_owned())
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
