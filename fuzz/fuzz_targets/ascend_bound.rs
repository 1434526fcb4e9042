#![no_main]

use libfuzzer_sys::fuzz_target;
use tileproof_fuzz::kernels;
use tileproof_kit::properties::{SmallAscend, matmul_launch_is_inside_its_bound};

fuzz_target!(|case: SmallAscend| matmul_launch_is_inside_its_bound(&case, kernels()));
