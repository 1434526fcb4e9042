//! Turns preprocessed BANG C, or [Ascend C](ascend), into C++ that the host's compiler takes. Every token keeps its
//! file and its line.
//!
//! | BANG C | C++ |
//! |---|---|
//! | The body of a `__mlu_global__` function | A lambda, which the runtime holds and runs once for each core |
//! | `kernel<<<dim, type, queue>>>(x)` | `kernel(x), tileproof::launch(dim, type, queue)` |
//! | A `__nram__`, `__wram__` or `__mlu_shared__` variable | A static one, in a section for its memory |
//! | A `__mlu_func__` function | One that no other file sees, since each file has its own on-chip variables |
//! | `asm` in a device function | A call, with the text as its name |

mod ascend;
mod assembly;
mod items;
mod kernels;
mod passes;
mod tilings;
mod tokens;
mod variables;

pub use self::ascend::ascend;
pub(crate) use self::ascend::tells_cores_apart;
use self::items::Item;
pub(crate) use self::tilings::Tilings;
pub use self::tokens::{Location, Token, tokens};

/// `device` and `host` are one file, preprocessed with `__BANG_ARCH__` and without it.
pub fn rewrite(device: &[u8], host: &[u8]) -> Vec<u8> {
    let merged = passes::merge(items::split(&tokens(device)), items::split(&tokens(host)));
    tokens::spell(merged.into_iter().flat_map(translate))
}

fn translate(item: Item) -> Vec<Token> {
    let is_of_device = item.is_of_device();
    let mut tokens = item.tokens;
    if is_of_device {
        tokens = assembly::rewrite(&tokens);
        tokens = variables::rewrite(&tokens);
        tokens = kernels::rewrite_functions(&tokens);
    }
    kernels::rewrite_launches(&tokens)
}

/// The files that preprocessed text came from, but for system headers.
pub(crate) fn files_of(text: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let markers = text.split(|&byte| byte == b'\n').filter_map(Location::of_marker);
    markers.filter(|at| !at.is_system).map(|at| at.path())
}

#[cfg(test)]
mod tests;
