//! Programs to which the checker must object, for the right reason, and programs on which it must
//! stay quiet.

mod flags;
mod memory;
mod order;
mod quiet;
mod support;
