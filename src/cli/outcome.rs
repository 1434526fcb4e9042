//! What a command that ran to its end has to say and to write.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tileproof_tensor::file::Transaction;

use super::Error;
use crate::file::Destination;
use crate::{Tensor, Verdict};

pub struct Outcome {
    pub text: String,
    pub json: String,
    pub status: u8,
    /// Each is listed in `destinations.rs`. None is written until the command has succeeded.
    files: Vec<File>,
}

enum File {
    Text(PathBuf, Vec<u8>),
    Tensor(Destination, Tensor),
}

impl Outcome {
    pub fn new(verdict: Verdict, text: String, json: String) -> Self {
        let status = match verdict {
            Verdict::Pass => 0,
            Verdict::Fail => 1,
            _ => 3,
        };
        Self { text, json, status, files: Vec::new() }
    }

    pub fn write_text(&mut self, path: &Path, text: impl Into<Vec<u8>>) {
        self.files.push(File::Text(path.to_owned(), text.into()));
    }

    pub fn write_tensor(&mut self, destination: Destination, tensor: Tensor) {
        self.files.push(File::Tensor(destination, tensor));
    }

    /// Writes the files and prints the report. If any of that fails, no file changes.
    pub fn deliver(self, wants_json: bool, mut transaction: Transaction) -> Result<u8, Error> {
        for file in self.files {
            match file {
                File::Text(path, text) => transaction.write(&path, |out| out.write_all(&text))?,
                File::Tensor(to, tensor) => to.write_in(&mut transaction, &tensor)?,
            }
        }
        let printed = if wants_json { self.json + "\n" } else { self.text };
        let mut stdout = io::stdout().lock();
        match stdout.write_all(printed.as_bytes()).and_then(|()| stdout.flush()) {
            // A reader that stops early, such as `head`, does not change the verdict.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(format!("cannot write to standard output: {error}").into())
            }
            _ => {
                transaction.commit();
                Ok(self.status)
            }
        }
    }
}
