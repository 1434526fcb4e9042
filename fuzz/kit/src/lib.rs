//! What the tests and the fuzz targets share. None of it is shipped.

pub mod oracle;
pub mod properties;
