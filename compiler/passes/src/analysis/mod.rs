//! What the passes ask about a function. Nothing here changes it.

pub mod carry;
pub mod flow;
pub mod homes;
pub mod live;
pub mod needs;
pub mod roles;
pub mod sides;
pub mod sub_blocks;
