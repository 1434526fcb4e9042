//! Our headers and runtime. They are inside the tool, and are written out for the compiler.

use std::path::{Path, PathBuf};

use include_dir::{Dir, DirEntry, include_dir};

use super::Job;
use super::cache::Cache;
use crate::{SourceError, bang};

static FOLDERS: [(&str, Dir); 2] = [
    ("include", include_dir!("$CARGO_MANIFEST_DIR/include")),
    ("runtime", include_dir!("$CARGO_MANIFEST_DIR/runtime")),
];

fn files_in(root: &str, folder: &'static Dir) -> Vec<(PathBuf, &'static [u8])> {
    let of_entry = |entry: &'static DirEntry| match entry {
        DirEntry::Dir(inner) => files_in(root, inner),
        DirEntry::File(file) => vec![(Path::new(root).join(file.path()), file.contents())],
    };
    folder.entries().iter().flat_map(of_entry).collect()
}

/// Returns their folder.
pub fn unpack(cache: &Cache) -> Result<PathBuf, SourceError> {
    let builtins = bang::declarations();
    let mut files: Vec<_> = FOLDERS.iter().flat_map(|(root, all)| files_in(root, all)).collect();
    files.push(("generated/tileproof/bang_builtins.h".into(), builtins.as_bytes()));
    cache.folder(&files)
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
