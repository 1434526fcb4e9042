//! The integration tests, in one binary so that they link once.

mod ascend;
mod browser;
mod campaigns;
mod cases_cli;
mod cli;
#[cfg(unix)]
mod destinations;
#[cfg(target_os = "linux")]
mod doctor;
mod faults;
mod heat_maps;
mod hivm;
mod hivm_bodies;
mod hivm_compile;
mod hivm_corpus;
mod hivm_large;
mod hivm_launches;
mod hivm_source;
mod hivm_timing;
mod launch_cli;
mod manual;
mod matmul_audits;
mod matmul_causes;
mod mlu;
mod operators;
mod operators_cli;
mod opt_cli;
mod output_types;
mod pages_cli;
mod pass_guards;
mod passes;
mod pictures;
mod pipeline;
mod plan;
mod properties;
mod references;
mod scan_audits;
mod scan_causes;
mod session;
mod source;
mod support;
mod usage;
mod vectors;
