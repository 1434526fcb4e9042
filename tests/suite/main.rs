//! The integration tests, in one binary so that they link once.

mod browser;
mod cli;
mod matmul_audits;
mod properties;
mod references;
mod scan_audits;
mod support;
mod vectors;
