//! The stored list of cases. `docs/fuzzing.md` describes the format.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Component, Path};

use serde::{Deserialize, Serialize};
use tileproof_tensor::{DType, Operand};

use super::MANIFEST;
use crate::campaign::Settings;
use crate::names::by_name;

const SCHEMA: u64 = 1;
/// Above the manifest of the longest campaign.
const MAX_BYTES: u64 = 256 << 20;

/// What a folder of cases holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    schema: u64,
    /// The release that wrote it.
    tileproof: String,
    #[serde(flatten)]
    pub(super) settings: Settings,
    /// Long lines have data on which a serial sum drifts, even if the `serial` grade is required.
    #[serde(default)]
    pub(super) shows_drift: bool,
    /// How many cases were written, so that losing some cannot pass unseen.
    count: usize,
    pub(super) cases: Vec<Entry>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Entry {
    pub name: String,
    pub description: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dim: Option<isize>,
    /// By the operand's name in Python.
    pub inputs: BTreeMap<String, StoredTensor>,
    pub output: StoredTensor,
    /// Those after the first, if the operator has several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub more_outputs: Vec<StoredTensor>,
}

impl Entry {
    pub fn outputs(&self) -> impl Iterator<Item = &StoredTensor> {
        [&self.output].into_iter().chain(&self.more_outputs)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct StoredTensor {
    /// Relative to the folder, and inside it.
    pub file: String,
    #[serde(with = "by_name")]
    pub dtype: DType,
    pub shape: Vec<usize>,
    /// Of the elements, so that it survives being saved again. An output has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
}

/// Why some bytes are no manifest.
pub type ManifestError = String;

impl Manifest {
    pub(super) fn new(settings: Settings, cases: Vec<Entry>) -> Self {
        let tileproof = env!("CARGO_PKG_VERSION").to_owned();
        Self { schema: SCHEMA, tileproof, settings, shows_drift: true, count: cases.len(), cases }
    }

    /// How many cases it lists.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Its stored form.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_else(|error| unreachable!("{error}")) + "\n"
    }

    /// Reads the manifest of a folder. The error names the file.
    pub fn read(folder: &Path) -> Result<Self, ManifestError> {
        let path = folder.join(MANIFEST);
        let mut bytes = Vec::new();
        let read = path.metadata().and_then(|found| match found.len() {
            ..=MAX_BYTES if found.is_file() => File::open(&path)?.read_to_end(&mut bytes),
            _ => Err(std::io::Error::other("it is not a file of at most 256 MiB")),
        });
        let parsed = match read {
            Ok(_) => Self::parse(&bytes),
            Err(error)
                if [ErrorKind::NotFound, ErrorKind::NotADirectory].contains(&error.kind()) =>
            {
                Err("there is no such file; name a folder that `tileproof cases` wrote".to_owned())
            }
            Err(error) => Err(error.to_string()),
        };
        parsed.map_err(|cause| format!("{}: {cause}", path.display()))
    }

    /// Checks the contents of a manifest, in any Unicode encoding that has a byte-order mark.
    pub fn parse(bytes: &[u8]) -> Result<Self, ManifestError> {
        // A cause may quote the file.
        Self::checked(bytes).map_err(|cause| cause.replace(char::is_control, " "))
    }

    fn checked(bytes: &[u8]) -> Result<Self, ManifestError> {
        #[derive(Deserialize)]
        struct Version {
            schema: u64,
        }
        let damaged = |error| format!("it is not a manifest of cases: {error}");
        let text = tileproof_tensor::file::decode_text(bytes);
        let Version { schema } = serde_json::from_str(&text).map_err(damaged)?;
        if schema != SCHEMA {
            return Err(format!(
                "its schema is {schema}, and this release reads {SCHEMA}; upgrade tileproof"
            ));
        }
        let manifest: Self = serde_json::from_str(&text).map_err(damaged)?;
        manifest.check().map(|()| manifest)
    }

    fn check(&self) -> Result<(), ManifestError> {
        let count = self.count;
        let listed = self.cases.len();
        let operator = self.settings.operator;
        if count == 0 || count != listed {
            return Err(format!("it lists {listed} cases, but its count is {count}; restore it"));
        }
        operator.check(&self.settings.demand.options()).map_err(|error| error.to_string())?;
        let mut files = HashSet::new();
        for entry @ Entry { name, dim, inputs, .. } in &self.cases {
            let fault = |cause: String| Err(format!("case {name:?}: {cause}"));
            if dim.is_some() != operator.signature().has_dim {
                return fault("a scan has a dim, and a matmul has none".to_owned());
            }
            if entry.outputs().count() != operator.signature().outputs.len() {
                return fault(format!(
                    "it lists the wrong number of outputs for {}",
                    operator.name()
                ));
            }
            for (role, input) in inputs {
                if let Err(error) = role.parse::<Operand>() {
                    return fault(error.to_string());
                } else if input.sha256.is_none() {
                    return fault(format!("{role} has no sha256"));
                }
            }
            for StoredTensor { file, .. } in inputs.values().chain(entry.outputs()) {
                let is_inside =
                    Path::new(file).components().all(|c| matches!(c, Component::Normal(_)));
                if file.is_empty() || !is_inside || !files.insert(file) {
                    return fault(format!("{file:?} is not a file of its own inside the folder"));
                }
            }
        }
        Ok(())
    }
}
