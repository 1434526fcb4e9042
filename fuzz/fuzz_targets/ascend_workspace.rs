#![no_main]

use libfuzzer_sys::fuzz_target;
use tileproof::properties::{LargeAscend, matmul_slots_never_overlap};
use tileproof_fuzz::kernels;

fuzz_target!(|case: LargeAscend| matmul_slots_never_overlap(&case, kernels()));
