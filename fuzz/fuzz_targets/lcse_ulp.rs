#![no_main]

use libfuzzer_sys::fuzz_target;
use tileproof::properties::{ScanCase, scan_keeps_small_results};
use tileproof_fuzz::kernels;

fuzz_target!(|case: ScanCase| scan_keeps_small_results(&case, kernels()));
