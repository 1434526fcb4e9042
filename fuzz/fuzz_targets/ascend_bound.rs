#![no_main]

use libfuzzer_sys::fuzz_target;
use tileproof::properties::{SmallAscend, matmul_launch_is_inside_its_bound};
use tileproof_fuzz::kernels;

fuzz_target!(|case: SmallAscend| matmul_launch_is_inside_its_bound(&case, kernels()));
