//! Compiles one of the user's files.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::clang::Log;
use super::{Job, Language, Source, operator};
use crate::{Chip, SourceError, bang, rewrite};

/// Nothing is optimised, so every line is kept and a stack has all of a function's state. The sanitizer's flags put
/// a call before each load and store, and the runtime takes the place of its library.
const FLAGS: &str = "-std=gnu++17 -O0 -gdwarf-4 -fdebug-compilation-dir=. -fno-pie -Wno-everything \
    -ferror-limit=0 -fno-caret-diagnostics -fno-strict-return -ffp-contract=off -fexcess-precision=16 \
    -fsanitize=thread -fno-sanitize-thread-func-entry-exit -fno-sanitize-thread-atomics \
    -mllvm -tsan-instrument-read-before-write";
/// An error can hide a later call of a function that is not modelled, so it may take several tries to declare all.
const TRIES: usize = 4;

/// One compiled file.
pub struct Unit {
    pub objects: Vec<PathBuf>,
    /// It and the headers that it includes, but for ours and the system's.
    pub files: Vec<PathBuf>,
}

impl Unit {
    /// `text` is the file, preprocessed.
    pub(super) fn new(job: &Job, objects: Vec<PathBuf>, text: &[u8]) -> Self {
        let paths = rewrite::files_of(text).map(|path| String::from_utf8_lossy(&path).into_owned());
        Self {
            objects,
            files: paths.map(PathBuf::from).filter(|path| !job.cache.has(path)).collect(),
        }
    }
}

/// Gives a file as plain C++ that needs no other. It gets more options for the preprocessor.
pub(super) type Plain<'a> = &'a (dyn Fn(&[OsString]) -> Result<Vec<u8>, SourceError> + Sync);

impl Job<'_> {
    pub(super) fn compile(&self, file: &Source) -> Result<Unit, SourceError> {
        match self.chip {
            Chip::Mlu(chip) => self.compile_bang(chip, file),
            Chip::Ascend(_) => self.compile_ascend(file),
        }
    }

    fn compile_bang(&self, chip: &bang::Chip, file: &Source) -> Result<Unit, SourceError> {
        let has_kernels = file.language == Language::BangC;
        let plain = |more: &[OsString]| {
            let pass = |is_for_device: bool| {
                let mut options = self.headers("bang").to_vec();
                if has_kernels {
                    options.push("-includebang.h".into());
                    options.extend(chip.macros(is_for_device).into_iter().map(OsString::from));
                }
                let text = self.preprocess(file.path, &[&options, more].concat());
                text.map_err(|log| refusal(file.path, log))
            };
            match rayon::join(|| has_kernels.then(|| pass(true)), || pass(false)) {
                (Some(for_device), for_host) => Ok(rewrite::rewrite(&for_device?, &for_host?)),
                (None, for_host) => for_host,
            }
        };
        let text = plain(&[])?;
        Ok(Unit::new(self, vec![self.object_of(file.path, &text, &plain)?], &text))
    }

    /// The options that give our headers for a vendor. They come before the user's folders, which may have the vendor's.
    pub(super) fn headers(&self, vendor: &str) -> [OsString; 3] {
        let folders = [Path::new("include").join(vendor), "include".into(), "generated".into()];
        folders.map(|folder| option("-I", &self.support.join(folder)))
    }

    /// `text` is what `plain` gives with no options. A vendor's function that our headers lack is declared, so that
    /// it matters only if it is reached.
    pub(super) fn object_of(
        &self,
        file: &Path,
        text: &[u8],
        plain: Plain,
    ) -> Result<PathBuf, SourceError> {
        self.cache.entry(&[FLAGS.as_bytes(), self.clang.version.as_bytes(), text], |object| {
            let header = object.with_file_name("unmodelled.h");
            let mut declarations = BTreeSet::new();
            let mut outcome = self.translate(text, object)?;
            for _ in 0..TRIES {
                let Err(log) = &outcome else { break };
                let known = declarations.len();
                let undeclared = log.names_after("use of undeclared identifier '");
                declarations.extend(
                    undeclared.filter_map(|name| self.chip.declaration_of_unmodelled(name)),
                );
                if declarations.len() == known {
                    break;
                }
                let text: String = declarations.iter().map(String::as_str).collect();
                fs::write(&header, format!("#pragma GCC system_header\n{text}"))
                    .map_err(SourceError::of_file(&header))?;
                outcome = self.translate(&plain(&[option("-include", &header)])?, object)?;
            }
            outcome.map_err(|log| refusal(file, log))
        })
    }

    fn translate(&self, text: &[u8], object: &Path) -> Result<Result<(), Log>, SourceError> {
        let path = object.with_extension("ii");
        fs::write(&path, text).map_err(SourceError::of_file(&path))?;
        let compiled = self.clang.run(|clang| {
            clang.args(FLAGS.split_whitespace()).arg("-c").arg(&path).arg("-o").arg(object)
        });
        fs::remove_file(&path).map_err(SourceError::of_file(&path))?;
        Ok(compiled.map(drop))
    }

    pub(super) fn preprocess(&self, file: &Path, options: &[OsString]) -> Result<Vec<u8>, Log> {
        self.clang.run(|clang| {
            clang.args(["-E", "-std=gnu++17", "-Wno-everything", "-x", "c++"]).args(options);
            for folder in &self.options.include {
                clang.arg("-I").arg(as_operand(folder));
            }
            clang.args(self.options.define.iter().map(|definition| format!("-D{definition}")));
            clang.arg(as_operand(file))
        })
    }
}

/// One word for the compiler.
pub(super) fn option(flag: &str, path: &Path) -> OsString {
    [flag.as_ref(), path.as_os_str()].into_iter().collect()
}

pub(super) fn refusal(file: &Path, log: Log) -> SourceError {
    let lacks_header = log.0.contains("file not found");
    let hint = lacks_header.then_some("Give the header's folder with -I, or `include` in Python.");
    let hint = hint.map(str::to_owned).or_else(|| operator::hint_for(&log.0));
    log.into_error(format!("{} does not compile", file.display()), hint.as_deref())
}

/// A spelling that clang cannot take for an option, or for a file of options.
fn as_operand(path: &Path) -> PathBuf {
    match path.as_os_str().as_encoded_bytes() {
        [b'-' | b'@', ..] | [] => Path::new(".").join(path),
        _ => path.to_owned(),
    }
}
