//! Reads, writes and [evaluates](eval) the MLIR text of Huawei's AscendNPU-IR 1.2.0, which is built on LLVM 19.
//!
//! ```
//! use tileproof_hivm::{Form, parse};
//!
//! let module = parse("func.func @f() {\n  hivm.hir.pipe_barrier[<PIPE_V>]\n  return\n}")?;
//! let body = module.function("f").and_then(|f| f.body("body")).unwrap();
//! let barrier = body.ops().next().unwrap();
//! assert_eq!((barrier.case("pipe"), barrier.location().line), (Some("PIPE_V"), 2));
//! assert_eq!(parse(module.print(Form::Generic))?.difference(&module), None);
//! # Ok::<(), tileproof_hivm::Error>(())
//! ```
//!
//! # What a parsed module promises
//!
//! Custom and generic text give the same [`ir`]. Every known op has the operands, results,
//! attributes and regions that the op table declares. Blocks end in the right terminator, yields
//! and branches carry the right types, and each use is dominated by its definition. Whether the
//! shapes and address spaces of an op's operands suit one another is not checked.
//!
//! An op outside the table, or one with a clause or property that the table lacks, is kept as an
//! [`ir::Unknown`]. Comments and `loc(...)` are dropped, and aliases are expanded. Affine maps
//! have their constants folded but their terms left in order, so one written by hand may differ
//! in shape from the vendor's print of it.
//!
//! # Limits
//!
//! Input beyond the [`limits`] is refused with a located [`Error`]. Within them, time and memory
//! are linear in the input, and a 2 MB stack is enough.
//!
//! # Adding an op
//!
//! Add a `Declaration` to the file for its dialect in `src/ops/table/`, whose `mod.rs` gives the
//! notation, and a use of the op to `tests/fixtures/`. The parser, the printer, the verifier and
//! the getters of [`ir::Op`] all follow from the declaration. The tests fail for an op that no
//! fixture uses, and compare every fixture with the vendor's `bishengir-opt`.

mod error;
pub mod eval;
pub mod ir;
pub mod limits;
mod ops;
mod parse;
mod print;
#[cfg(feature = "testing")]
pub mod properties;
mod source;
mod verify;

pub use error::Error;
pub use ops::known_ops;
pub use print::Form;
pub use source::{Section, Source, parse};
pub use verify::Violation;
