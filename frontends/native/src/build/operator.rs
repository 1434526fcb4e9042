//! What an operator's build gives the file of its kernel: macros for the operands' types, the tiling's structs, and
//! instances of a template.

use std::collections::{HashSet, VecDeque};
use std::ffi::OsString;
use std::fs;
use std::iter::once;
use std::path::{Component, Path, PathBuf};

use super::{BuildOptions, Source};
use crate::image::symbol_of_instance;
use crate::rewrite::{Tilings, files_of};

/// Each type that `DTYPE_X` may be, with what `ORIG_DTYPE_X` then is.
const TYPES: [(&str, &str); 15] = [
    ("float", "DT_FLOAT"),
    ("half", "DT_FLOAT16"),
    ("bfloat16_t", "DT_BF16"),
    ("double", "DT_DOUBLE"),
    ("bool", "DT_BOOL"),
    ("int", "DT_INT32"),
    ("int4b_t", "DT_INT4"),
    ("int8_t", "DT_INT8"),
    ("int16_t", "DT_INT16"),
    ("int32_t", "DT_INT32"),
    ("int64_t", "DT_INT64"),
    ("uint8_t", "DT_UINT8"),
    ("uint16_t", "DT_UINT16"),
    ("uint32_t", "DT_UINT32"),
    ("uint64_t", "DT_UINT64"),
];
/// The words in the paths of host files that are for later chips.
const OF_OTHER_CHIPS: [&str; 2] = ["arch35", "regbase"];

fn value_of<'o>(options: &'o BuildOptions, name: &str) -> Option<&'o str> {
    options.define.iter().rev().find_map(|given| given.strip_prefix(name)?.strip_prefix('='))
}

fn has_types(options: &BuildOptions) -> bool {
    options.define.iter().any(|given| given.contains("DTYPE_"))
}

/// Whether no operand's type is given, though the files of some preprocessed text name one.
pub fn may_test_unknown_types(text: &[u8], options: &BuildOptions) -> bool {
    let names_one = |path: Vec<u8>| {
        let bytes = fs::read(&*String::from_utf8_lossy(&path)).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        text.lines().any(|line| line.contains('#') && line.contains("ORIG_DTYPE_"))
    };
    !has_types(options) && files_of(text).collect::<HashSet<_>>().into_iter().any(names_one)
}

/// Operators are installed side by side, without their `op_kernel` folders. So a kernel includes `../other/file.h`.
/// `name` is what follows the dots.
pub fn stand_in_for_neighbour(kernel: &Path, name: &str) -> Option<String> {
    if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
        return None;
    }
    let (other, rest) = name.split_once('/')?;
    let kernel = kernel.canonicalize().ok()?;
    let own = kernel.ancestors().find(|folder| folder.ends_with("op_kernel"))?;
    // An operator is in the folder of a family. That is in the root, or in its folder of experiments.
    let family = own.parent()?.parent()?;
    let with_families = |root: &Path| {
        let entries = fs::read_dir(root).into_iter().flatten().flatten();
        let mut folders: Vec<_> = entries.map(|entry| entry.path()).collect();
        folders.sort();
        once(root.to_owned()).chain(folders)
    };
    let roots = family.ancestors().skip(1).take(2);
    let folders = once(family.to_owned()).chain(roots.flat_map(with_families));
    let mut paths = folders.map(|folder| folder.join(other).join("op_kernel").join(rest));
    Some(format!("#include \"{}\"\n", paths.find(|path| path.is_file())?.display()))
}

/// For the preprocessor. The user's own macros come later, and so overrule these.
pub fn options_for(file: &Source, options: &BuildOptions) -> Vec<OsString> {
    let mut all = Vec::new();
    for given in &options.define {
        let operand = given.strip_prefix("DTYPE_").and_then(|rest| rest.split_once('='));
        let Some((operand, ty)) = operand else { continue };
        let known = TYPES.iter().find(|(known, _)| *known == ty.trim_start_matches("AscendC::"));
        all.extend(known.map(|(_, number)| format!("-DORIG_DTYPE_{operand}={number}")));
        all.push(format!("-DFORMAT_{operand}=FORMAT_ND"));
    }
    // Host code has enumerators with those names, so a file that may have some gets no such macros.
    let is_of_operator = has_types(options) || file.text.contains("GET_TILING_DATA");
    if is_of_operator && !["tiling_api.h", "graph/"].iter().any(|name| file.text.contains(name)) {
        all.push("-includetileproof/type_numbers.h".to_owned());
    }
    all.into_iter().map(OsString::from).collect()
}

/// A header with the structs that a kernel's file lacks. `text` is that file, preprocessed.
pub fn tilings_for(
    file: &Source,
    text: &[u8],
    hosts: &[&Path],
    options: &BuildOptions,
) -> Option<String> {
    let mut waiting: VecDeque<_> = hosts.iter().map(|&path| path.to_owned()).collect();
    // Operators that share a kernel's header may share its tiling.
    let included = files_of(text).map(|path| PathBuf::from(&*String::from_utf8_lossy(&path)));
    let mut known = HashSet::new();
    let kernels =
        once(file.path.to_owned()).chain(included).filter(|own| known.insert(own.clone()));
    let mut known = HashSet::new();
    let folders = kernels.filter_map(|kernel| host_folder_beside(&kernel));
    waiting.extend(folders.filter(|folder| known.insert(folder.clone())).flat_map(files_in));
    let mut tilings = Tilings::default();
    let mut seen = HashSet::new();
    while let Some(path) = waiting.pop_front() {
        let is_new = path.canonicalize().is_ok_and(|path| seen.insert(path));
        let Some(Ok(bytes)) = is_new.then(|| fs::read(&path)) else { continue };
        let own_name = path.file_name().unwrap_or_default().to_string_lossy();
        for name in tilings.scan(&own_name, &String::from_utf8_lossy(&bytes)) {
            let folders = path.parent().into_iter().chain(options.include.iter().map(|own| &**own));
            waiting.extend(folders.map(|folder| folder.join(&name)).find(|path| path.is_file()));
        }
    }
    let key = value_of(options, "TILING_KEY_VAR");
    let key = key.and_then(|key| key.trim_end_matches(['u', 'U', 'l', 'L']).parse().ok());
    tilings.header_for(text, &file.path.file_stem()?.to_string_lossy(), key)
}

/// The `op_host` folder beside the `op_kernel` folder that has a file.
fn host_folder_beside(kernel: &Path) -> Option<PathBuf> {
    let kernel = kernel.canonicalize().ok()?;
    Some(kernel.ancestors().find(|own| own.ends_with("op_kernel"))?.with_file_name("op_host"))
}

/// Those of C++, at any depth. Those for this chip come first.
fn files_in(folder: PathBuf) -> Vec<PathBuf> {
    let mut folders = vec![folder];
    let mut files = Vec::new();
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let path = entry.path();
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push(path);
            } else if path.extension().is_some_and(|end| end == "h" || end == "cpp" || end == "cc")
            {
                files.push(path);
            }
        }
    }
    files.sort_by_cached_key(|path| {
        let spelling = path.to_string_lossy();
        (OF_OTHER_CHIPS.iter().any(|word| spelling.contains(word)), path.clone())
    });
    files
}

/// Code for the end of a file, that uses each instance which is asked for of a template that the file has.
pub fn instances_in(text: &[u8], options: &BuildOptions) -> String {
    let is_here = |instance: &&String| {
        let template = instance.split('<').next().unwrap_or_default();
        let name = template.rsplit("::").next().unwrap_or_default().trim();
        let text = String::from_utf8_lossy(text);
        let mut heads = text.split("__global__").skip(1).filter_map(|rest| rest.split('{').next());
        heads.any(|head| head.split(|c: char| !c.is_alphanumeric() && c != '_').any(|w| w == name))
    };
    let pointer = |instance: &String| {
        let symbol = symbol_of_instance(instance);
        format!(
            "\n# 1 \"<the kernel's name>\"\n\
             extern \"C\" {{ __attribute__((weak)) auto {symbol} = &{instance}; }}\n"
        )
    };
    options.instances.iter().filter(is_here).map(pointer).collect()
}

/// What to give, if the compiler's log shows that the file lacks something of an operator's build.
pub fn hint_for(log: &str) -> Option<String> {
    let mut quoted = log.split('\'').map(|name| name.trim_start_matches("ORIG_"));
    if let Some(name) = quoted.find(|name| name.starts_with("DTYPE_")) {
        return Some(format!(
            "An operator's build defines {name}. Give the operand's type, as with -D{name}=half or `define` in Python."
        ));
    }
    let hint = if log.contains("'TileproofTiling'") {
        "The tiling's struct is not known. Give the host's file that has its BEGIN_TILING_DATA_DEF list."
    } else if log.contains("TILING_KEY_VAR") || log.contains("'tiling_key'") {
        "The file needs its tiling key as a constant. Give that, as with -DTILING_KEY_VAR=1 or `define` in Python."
    } else {
        return None;
    };
    Some(hint.to_owned())
}
