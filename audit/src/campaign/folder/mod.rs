//! A campaign as files, for a kernel that runs somewhere else.
//!
//! The manifest names each input, with a digest, and the output that is expected beside it. An audit
//! reads the inputs back and never rebuilds them, so a folder outlives changes to the plan.

mod judge;
mod manifest;
mod report;

use std::fs;
use std::path::Path;

use tileproof_tensor::file::Transaction;
use tileproof_tensor::{Operand, named_choices};

pub use self::judge::{Judged, Status, audit};
use self::manifest::{Entry, StoredTensor};
pub use self::manifest::{Manifest, ManifestError};
pub use self::report::FolderReport;
use super::{Campaign, digest};
use tileproof_tensor::file::Destination;

/// The file that lists the cases.
pub const MANIFEST: &str = "manifest.json";

/// How tensors are stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Storage {
    /// NumPy's format.
    #[default]
    Npy,
    /// Raw, little-endian and row-major.
    Bin,
}

named_choices!(Storage, "format", { Npy => "npy", Bin => "bin" });

/// A cause that names its file.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

/// Writes every case into a new or empty folder, and returns the bytes of their tensors. The manifest
/// comes last, so a folder that has one is whole, and after an error nothing is left. `advance` is
/// called after each case.
pub fn write(
    campaign: &Campaign,
    folder: &Path,
    storage: Storage,
    advance: &dyn Fn(),
) -> Result<u64, Error> {
    let mut transaction = Transaction::default();
    claim(folder, &mut transaction)?;
    let mut cases = Vec::new();
    let mut bytes = 0;
    for case in campaign.cases() {
        let name = format!("{case:04}");
        let inputs = campaign.inputs(case);
        transaction
            .create_folder(&folder.join(&name))
            .map_err(|error| cannot_create(folder, &error))?;
        let store = |role: &str, dtype, shape: &[usize], sha256| {
            let file = format!("{name}/{role}.{storage}");
            StoredTensor { file, dtype, shape: shape.to_vec(), sha256 }
        };
        let mut stored = std::collections::BTreeMap::new();
        for (role, tensor) in &inputs.tensors {
            let role = file_stem(*role);
            let entry = store(&role, tensor.dtype(), tensor.shape(), Some(digest(tensor)));
            Destination::parse(folder.join(&entry.file))?.write_in(&mut transaction, tensor)?;
            bytes += tensor.as_bytes().len() as u64;
            stored.insert(role, entry);
        }
        let signature = inputs.operator.signature();
        let mut more_outputs: Vec<_> = (signature.outputs.iter().zip(inputs.outputs()?))
            .map(|(role, spec)| store(&file_stem(*role), spec.dtype, &spec.shape, None))
            .collect();
        let output = more_outputs.remove(0);
        let dim = signature.has_dim.then_some(inputs.dim);
        let description = campaign.describe(case);
        cases.push(Entry { name, description, dim, inputs: stored, output, more_outputs });
        advance();
    }
    let text = Manifest::new(campaign.settings, cases).to_json();
    transaction.write(&folder.join(MANIFEST), |file| file.write_all(text.as_bytes()))?;
    transaction.commit();
    Ok(bytes)
}

/// The name of a tensor's file in a case, which is its name in Python but for an output.
pub fn file_stem(role: Operand) -> String {
    role.name().replace(Operand::Actual.name(), "output").replace('-', "_")
}

/// An old output beside a new input would be judged as its result, so nothing may be there.
fn claim(folder: &Path, transaction: &mut Transaction) -> Result<(), Error> {
    // It is made first, since a path such as `new/../old` leads nowhere until then.
    let entries = transaction.ensure_folder(folder).and_then(|()| fs::read_dir(folder));
    match entries.map_err(|error| cannot_create(folder, &error))?.next() {
        None => Ok(()),
        Some(_) => {
            Err(format!("{}: it is not empty; choose a new folder", folder.display()).into())
        }
    }
}

fn cannot_create(folder: &Path, error: &std::io::Error) -> Error {
    format!("{}: cannot write cases there: {error}; choose a new folder", folder.display()).into()
}
