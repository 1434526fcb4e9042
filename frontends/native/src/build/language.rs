//! Tells which language each file is in, and so which card a build is for.

use std::fs;
use std::path::Path;

use crate::{Device, SourceError};

/// Ascend C has the extension of C++, but no kernel file lacks all of these.
const OF_ASCEND_KERNELS: [&str; 3] = ["__global__", "__aicore__", "kernel_operator.h"];
const OF_ASCEND_HOSTS: [&str; 4] =
    ["acl/acl.h", "tikicpulib.h", "register/op_", "platform_ascendc.h"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    BangC,
    AscendC,
    /// Plain C++.
    Host,
    /// A header with an operator's `BEGIN_TILING_DATA_DEF` lists. It is only read.
    TilingHeader,
}

impl Language {
    pub fn has_kernels(self) -> bool {
        matches!(self, Self::BangC | Self::AscendC)
    }
}

/// One of the user's files.
pub struct Source<'a> {
    pub path: &'a Path,
    pub language: Language,
    pub text: String,
}

impl<'a> Source<'a> {
    pub fn read(path: &'a Path) -> Result<Self, SourceError> {
        let bytes = fs::read(path).map_err(SourceError::of_file(path))?;
        let text = String::from_utf8_lossy(&bytes).into_owned();
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let language = match extension.to_str().unwrap_or_default() {
            "mlu" => Language::BangC,
            "asc" | "cce" => Language::AscendC,
            "cpp" | "cc" | "cxx" | "c++" if has_any(&text, &OF_ASCEND_KERNELS) => Language::AscendC,
            "cpp" | "cc" | "cxx" | "c++" => Language::Host,
            "h" | "hpp" if text.contains("BEGIN_TILING_DATA_DEF") => Language::TilingHeader,
            _ => {
                return Err(SourceError::Usage(format!(
                    "{}: only BANG C (.mlu), Ascend C (.asc, .cpp) and C++ (.cpp, .cc, .cxx) are compiled; give the \
                     folder of a header to include",
                    path.display()
                )));
            }
        };
        Ok(Self { path, language, text })
    }
}

fn has_any(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.contains(word))
}

pub fn device_for(files: &[Source], chosen: Option<Device>) -> Result<Device, SourceError> {
    let find = |language| files.iter().find(|file| file.language == language);
    let calls_ascend = files.iter().any(|file| has_any(&file.text, &OF_ASCEND_HOSTS));
    let refuse = |file: &Source, clause| {
        Err(SourceError::Usage(format!("{}: it is {clause}", file.path.display())))
    };
    match (chosen, find(Language::BangC), find(Language::AscendC)) {
        (Some(Device::Ascend(_)), Some(file), _) => {
            refuse(file, "BANG C, and the device is an Ascend")
        }
        (Some(Device::Mlu(_)), None, Some(file)) => {
            refuse(file, "Ascend C, and the device is an MLU")
        }
        (Some(device), ..) => Ok(device),
        (None, None, kernels) if kernels.is_some() || calls_ascend => {
            Ok(Device::Ascend(Default::default()))
        }
        (None, ..) => Ok(Device::Mlu(Default::default())),
    }
}
