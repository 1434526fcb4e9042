//! The other forms of Ascend's GroupedMatmul. Rows past the last group are zero, and so is an exact
//! zero's sign.

mod approximate;
mod blocks;
mod float;
mod int8;
mod panels;
mod sum;
mod swiglu;

pub use self::approximate::approximate_product;
pub use self::blocks::{BlockProduct, block_product};
pub use self::float::float_product;
pub use self::int8::{Int8Result, int8_product};
pub use self::swiglu::{SwigluResult, swiglu};
