//! Gives buffers their addresses.
