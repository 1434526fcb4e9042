//! Our headers and runtime. They are inside the tool, and are written out for the compiler.

use std::fs;
use std::path::PathBuf;

use super::Job;
use super::cache::Cache;
use crate::{SourceError, bang};

macro_rules! embedded {
    ($($path:literal),* $(,)?) => {
        [$(($path, include_str!(concat!("../../", $path)))),*]
    };
}

const FILES: [(&str, &str); 20] = embedded![
    "include/bang.h",
    "include/bang_device_functions.h",
    "include/bang_fusor.h",
    "include/cn_api.h",
    "include/cnnl.h",
    "include/cnrt.h",
    "include/mlu.h",
    "include/tileproof/bang_registers.h",
    "include/tileproof/bang_scalars.h",
    "include/tileproof/runtime.h",
    "runtime/chip.ld",
    "runtime/cores.h",
    "runtime/host.h",
    "runtime/library.h",
    "runtime/numbering.h",
    "runtime/recurrence.h",
    "runtime/runtime.cpp",
    "runtime/signals.h",
    "runtime/windows.h",
    "runtime/wire.h",
];

/// Returns their folder.
pub fn unpack(cache: &Cache) -> Result<PathBuf, SourceError> {
    let builtins = bang::declarations();
    let files =
        || FILES.into_iter().chain([("include/tileproof/bang_builtins.h", builtins.as_str())]);
    let texts: Vec<_> = files().map(|(_, text)| text.as_bytes()).collect();
    cache.entry(&texts, |folder| {
        files().try_for_each(|(name, text)| {
            let path = folder.join(name);
            let made = fs::create_dir_all(path.parent().unwrap_or(folder));
            made.and_then(|()| fs::write(&path, text)).map_err(SourceError::of_file(&path))
        })
    })
}

impl Job<'_> {
    pub(super) fn compile_runtime(&self) -> Result<PathBuf, SourceError> {
        let source = self.support.join("runtime/runtime.cpp");
        let ingredients = [self.clang.version.as_bytes(), source.as_os_str().as_encoded_bytes()];
        self.cache.entry(&ingredients, |object| {
            let compiled = self.clang.run(|clang| {
                clang.args(["-std=c++17", "-O2", "-fno-omit-frame-pointer", "-c", "-I"]);
                clang.arg(self.support.join("include")).arg(&source).arg("-o").arg(object)
            });
            let hint = "It needs the C++ library's headers, as from `apt install g++`.";
            compiled.map(drop).map_err(|log| {
                log.into_error("clang cannot compile tileproof's runtime".to_owned(), Some(hint))
            })
        })
    }
}
