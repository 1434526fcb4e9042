//! Why a pass gave no module.

use tileproof_hivm::ir::{Location, Op};

/// A pass that cannot be sure to keep the module's meaning refuses it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{location}: {cause}")]
pub struct Refusal {
    /// The op that it is about.
    pub location: Location,
    /// A clause. Lines after the first give details.
    pub cause: String,
    /// Whose limit it is.
    pub kind: RefusalKind,
}

/// Whose limit a refusal is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefusalKind {
    /// The module is not one that the pass takes.
    Input,
    /// Its buffers are proved not to fit.
    Overflow,
    /// The search for a plan spent its budget.
    Undecided,
}

pub(crate) type Outcome<T = ()> = Result<T, Refusal>;

/// Refuses the input at an op. `clause` follows the op's name.
pub(crate) fn refuse<T>(op: Op, clause: impl std::fmt::Display) -> Outcome<T> {
    let cause = format!("`{}` {clause}", op.name());
    Err(Refusal { location: op.location(), cause, kind: RefusalKind::Input })
}

/// The analyses follow structured control flow only.
pub(crate) fn refuse_jumps(function: Op) -> Outcome {
    match function.walk().find(|op| op.successors().len() > 0) {
        Some(jump) => refuse(jump, "is not structured control flow; write it with `scf` ops"),
        None => Ok(()),
    }
}

/// Neither the core nor the accesses of such an op are known.
pub(crate) fn refuse_unknown(function: Op) -> Outcome {
    match function.walk().find(|op| op.unknown().is_some()) {
        Some(op) => refuse(op, "is not in the op table, so the core that runs it is not known"),
        None => Ok(()),
    }
}
