//! Files that are not tensors: reading them, and the usual mistakes in naming them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use tileproof_hivm::limits::INPUT_BYTES;

use super::Error;

/// A file or standard input, up to one byte past `limit`, which is enough for it to be refused.
pub fn read_past(limit: usize, path: &Path) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut contents = Vec::new();
    source.take(limit as u64 + 1).read_to_end(&mut contents)?;
    Ok(contents)
}

pub fn read_mlir(path: &Path) -> Result<Vec<u8>, Error> {
    refuse_python(path)?;
    let cause = match read_past(INPUT_BYTES, path) {
        Ok(bytes) if bytes.len() <= INPUT_BYTES => return Ok(bytes),
        Ok(_) => format!(
            "it has over {INPUT_BYTES} bytes, which is the limit; give one dump of one kernel"
        ),
        Err(error) => format!("{error}; name a file of MLIR text, or - for standard input"),
    };
    Err(format!("{}: {cause}", path.display()).into())
}

pub fn unreadable(path: &Path, error: &io::Error) -> Error {
    let cause = match error.kind() {
        io::ErrorKind::NotFound => "no such file; check the path".to_owned(),
        io::ErrorKind::IsADirectory => "this is a folder; name a file in it".to_owned(),
        _ => format!("cannot read it: {error}"),
    };
    format!("{}: {cause}", path.display()).into()
}

/// Refuses a Triton kernel's source where MLIR is wanted.
fn refuse_python(path: &Path) -> Result<(), String> {
    if path.extension().is_none_or(|extension| extension != "py") {
        return Ok(());
    }
    Err(format!(
        "{}: this is Python, not MLIR; run its tests with `pytest --tileproof`, or lower it with \
         `python -m tileproof.triton lower` and give its .ttadapter.mlir to --compile",
        path.display()
    ))
}
