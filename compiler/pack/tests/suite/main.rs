//! The packer's tests, in one binary so that they link once.

mod agreement;
mod extremes;
mod hard;
mod support;
