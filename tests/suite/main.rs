//! The integration tests, in one binary so that they link once.

mod ascend;
mod browser;
mod cli;
mod faults;
mod launch_cli;
mod matmul_audits;
mod mlu;
mod properties;
mod references;
mod scan_audits;
mod support;
mod vectors;
