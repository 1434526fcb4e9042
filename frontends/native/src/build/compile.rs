//! Compiles one of the user's files.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::Job;
use super::clang::Log;
use crate::{SourceError, bang, rewrite};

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
    pub object: PathBuf,
    /// It and the headers that it includes, but for the system's.
    pub files: Vec<PathBuf>,
}

fn has_kernels(file: &Path) -> Result<bool, SourceError> {
    match file
        .extension()
        .and_then(|extension| extension.to_str())
        .map(str::to_ascii_lowercase)
        .as_deref()
    {
        Some("mlu") => Ok(true),
        Some("cpp" | "cc" | "cxx" | "c++") => Ok(false),
        _ => Err(SourceError::Usage(format!(
            "{}: only BANG C (.mlu) and C++ (.cpp, .cc, .cxx) are compiled; give the folder of a header to include",
            file.display()
        ))),
    }
}

impl Job<'_> {
    pub(super) fn compile(&self, file: &Path) -> Result<Unit, SourceError> {
        let text = self.preprocess(file, None)?;
        let ingredients = [FLAGS.as_bytes(), self.clang.version.as_bytes(), &text];
        let object =
            self.cache.entry(&ingredients, |object| self.compile_leniently(file, &text, object))?;
        let files = rewrite::files_of(&text)
            .map(|path| PathBuf::from(String::from_utf8_lossy(&path).as_ref()));
        Ok(Unit { object, files: files.collect() })
    }

    /// A vendor's function that our headers lack is declared, so that it matters only if it is reached.
    fn compile_leniently(
        &self,
        file: &Path,
        text: &[u8],
        object: &Path,
    ) -> Result<(), SourceError> {
        let header = object.with_file_name("unmodelled.h");
        let mut declarations = BTreeSet::new();
        let mut outcome = self.translate(text, object)?;
        for _ in 0..TRIES {
            let Err(log) = &outcome else { break };
            let known = declarations.len();
            declarations.extend(
                log.names_after("use of undeclared identifier '")
                    .filter_map(bang::declaration_of_unmodelled),
            );
            if declarations.len() == known {
                break;
            }
            let text: String = declarations.iter().map(String::as_str).collect();
            fs::write(
                &header,
                format!(
                    "#pragma GCC system_header\n#include <cn_api.h>\n#include <cnnl.h>\n{text}"
                ),
            )
            .map_err(SourceError::of_file(&header))?;
            outcome = self.translate(&self.preprocess(file, Some(&header))?, object)?;
        }
        outcome.map_err(|log| log.into_error(format!("{} does not compile", file.display()), None))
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

    /// Gives plain C++ that needs no other file.
    fn preprocess(&self, file: &Path, header: Option<&Path>) -> Result<Vec<u8>, SourceError> {
        let has_kernels = has_kernels(file)?;
        let pass = |is_for_device: bool| {
            let text = self.clang.run(|clang| {
                clang.args(["-E", "-std=gnu++17", "-Wno-everything", "-x", "c++"]);
                clang.arg("-I").arg(self.support.join("include"));
                if has_kernels {
                    clang.args(["-include", "bang.h"]).args(self.chip.macros(is_for_device));
                }
                for header in header.iter() {
                    clang.arg("-include").arg(header);
                }
                for folder in &self.options.include {
                    clang.arg("-I").arg(as_operand(folder));
                }
                clang.args(self.options.define.iter().map(|definition| format!("-D{definition}")));
                clang.arg(as_operand(file))
            });
            text.map_err(|log| {
                let hint = log
                    .0
                    .contains("file not found")
                    .then_some("Give the header's folder with -I, or `include` in Python.");
                log.into_error(format!("{} does not compile", file.display()), hint)
            })
        };
        let (for_device, for_host) =
            rayon::join(|| has_kernels.then(|| pass(true)), || pass(false));
        match for_device {
            Some(for_device) => Ok(rewrite::rewrite(&for_device?, &for_host?)),
            None => for_host,
        }
    }
}

/// A spelling that clang cannot take for an option, or for a file of options.
fn as_operand(path: &Path) -> PathBuf {
    match path.as_os_str().as_encoded_bytes() {
        [b'-' | b'@', ..] | [] => Path::new(".").join(path),
        _ => path.to_owned(),
    }
}
