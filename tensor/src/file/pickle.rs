//! Recognises Python pickles, which are never loaded, and words the line that converts each kind.
//! The line writes beside the original, under the original's whole name plus an extension.

use std::fmt::Write;
use std::path::Path;

use super::error::Cause;

/// Protocol 2, then the ten-byte integer with which `torch.save` opened files before it used zip.
const TORCH_LEGACY_MAGIC: &[u8] = b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";

/// Whether the file opens with the instruction that names a pickle protocol.
pub(super) fn is_possible(head: &[u8]) -> bool {
    matches!(head, [0x80, 2..=5, ..])
}

/// Whether there is more evidence than a raw dump could show by chance.
pub(super) fn is_certain(head: &[u8], last_byte: u8, length: u64) -> bool {
    let opens_a_frame = match head {
        [_, _, 0x95, rest @ ..] => {
            rest.first_chunk().is_some_and(|&size| (1..length).contains(&u64::from_le_bytes(size)))
        }
        _ => false,
    };
    let names_a_module = mentions(head, b"numpy") || mentions(head, b"torch");
    head.starts_with(TORCH_LEGACY_MAGIC)
        || (is_possible(head) && last_byte == b'.' && (opens_a_frame || names_a_module))
}

/// The refusal of a file that is one pickle, or that `torch.save` wrote in its legacy format.
pub(super) fn refusal(path: &Path, head: &[u8]) -> Cause {
    if head.starts_with(TORCH_LEGACY_MAGIC) || !is_possible(head) {
        // Recent versions of torch load the legacy format only with this.
        return torch_refusal(path, ", weights_only=False");
    }
    let load = format!("import pickle; t = pickle.load(open({}, 'rb'))", literal(path, ""));
    if mentions(head, b"torch") {
        return Cause::Pickle(format!("import torch; {load}; {}", save_torch_tensors(path)));
    }
    Cause::Pickle(format!(
        "import numpy; {load}; numpy.savez({}, **(t if isinstance(t, dict) else {{'t': t}}))",
        literal(path, ".npz")
    ))
}

/// The refusal of a zip archive that `torch.save` wrote.
pub(super) fn torch_zip_refusal(path: &Path) -> Cause {
    torch_refusal(path, "")
}

fn torch_refusal(path: &Path, load_options: &str) -> Cause {
    Cause::Pickle(format!(
        "import torch; t = torch.load({}, map_location='cpu'{load_options}); {}",
        literal(path, ""),
        save_torch_tensors(path)
    ))
}

/// The refusal of a NumPy array of objects, which may be the `member` of an `.npz`.
pub(super) fn object_array_refusal(path: &Path, member: Option<&str>) -> Cause {
    let member = member.map(|name| format!("[{}]", literal(Path::new(name), "")));
    Cause::Pickle(format!(
        "import numpy; t = numpy.load({}, allow_pickle=True){}.tolist(); \
         numpy.savez({}, **(t if isinstance(t, dict) else {{'t': t}}))",
        literal(path, ""),
        member.unwrap_or_default(),
        literal(path, ".npz")
    ))
}

/// Safetensors keeps bf16, which `.numpy()` refuses. It rejects shared storage, hence the clone.
fn save_torch_tensors(path: &Path) -> String {
    format!(
        "from safetensors.torch import save_file; save_file({{k: v.detach().contiguous().clone() \
         for k, v in (t if isinstance(t, dict) else {{'t': t}}).items() if torch.is_tensor(v)}}, {})",
        literal(path, ".safetensors")
    )
}

fn mentions(head: &[u8], word: &[u8]) -> bool {
    memchr::memmem::find(head, word).is_some()
}

/// A Python string literal. Python spells a byte of a path that is not UTF-8 as a surrogate.
fn literal(path: &Path, extension: &str) -> String {
    let mut escaped = String::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        for character in chunk.valid().chars() {
            let _infallible = match character {
                '\'' | '\\' => write!(escaped, "\\{character}"),
                ' '..='~' => escaped.write_char(character),
                _ if character.is_alphanumeric() => escaped.write_char(character),
                _ => write!(escaped, "\\U{:08x}", u32::from(character)),
            };
        }
        escaped.extend(chunk.invalid().iter().map(|byte| format!("\\udc{byte:02x}")));
    }
    format!("'{escaped}{extension}'")
}
