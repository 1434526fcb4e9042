#![no_main]

use libfuzzer_sys::fuzz_target;
use tileproof_fuzz::kernels;
use tileproof_kit::properties::{LargeAscend, matmul_slots_never_overlap};

fuzz_target!(|case: LargeAscend| matmul_slots_never_overlap(&case, kernels()));
