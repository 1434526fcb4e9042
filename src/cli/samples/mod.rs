//! The small kernels that `demo` and `doctor` try. They are inside the tool, so no checkout is
//! needed.

use std::path::PathBuf;
use std::{fs, io};

use tileproof_tensor::file::ScratchFolder;

pub struct Sample {
    pub name: &'static str,
    pub text: &'static str,
}

macro_rules! sample {
    ($name:literal) => {
        Sample { name: $name, text: include_str!($name) }
    };
}

/// It races unless [`BANG_C_SYNC`] is defined.
pub const BANG_C: Sample = sample!("twice.mlu");
pub const BANG_C_SYNC: &str = "SYNC";
pub const ASCEND_C: Sample = sample!("copy.asc");
pub const HIVM: Sample = sample!("ones.ttadapter.mlir");
pub const TRITON: Sample = sample!("triton_trial.py");

/// A sample on disk, until this is dropped.
pub struct Unpacked {
    pub path: PathBuf,
    pub folder: ScratchFolder,
}

impl Sample {
    pub fn unpack(&self) -> Result<Unpacked, String> {
        let failed = |error: io::Error| {
            format!("cannot write {} to a temporary folder: {error}; set TMPDIR", self.name)
        };
        let folder = ScratchFolder::new().map_err(failed)?;
        let path = folder.path().join(self.name);
        fs::write(&path, self.text).map_err(failed)?;
        Ok(Unpacked { path, folder })
    }
}
