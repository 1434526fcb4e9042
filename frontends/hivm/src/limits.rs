//! The largest input that the parser accepts.

/// Bytes of input, before any decoding.
pub const INPUT_BYTES: usize = 32 << 20;
/// Ops in one module.
pub const OPS: usize = 500_000;
/// Values in one module.
pub const VALUES: usize = 1_000_000;
/// Blocks in one region.
pub const BLOCKS: usize = 256;
/// Regions inside one another, the top module's included.
pub const REGION_DEPTH: usize = 64;
/// Types and attributes inside one another, with aliases expanded.
pub const ATTRIBUTE_DEPTH: usize = 64;
/// The height of an affine expression, and the depth of its parentheses.
pub const AFFINE_DEPTH: usize = 128;
/// Dimensions of a type, and dimensions or symbols of an affine map.
pub const RANK: usize = 64;
/// Bytes of text in the element type of a tensor, memref or vector.
pub const ELEMENT_TYPE_BYTES: usize = 256;
/// The text that all uses of aliases stand for, as a multiple of the module's own text.
pub const ALIAS_EXPANSION: usize = 64;
