#![no_main]

use libfuzzer_sys::fuzz_target;
use tileproof_fuzz::kernels;
use tileproof_kit::properties::{ScanCase, scan_keeps_small_results};

fuzz_target!(|case: ScanCase| scan_keeps_small_results(&case, kernels()));
