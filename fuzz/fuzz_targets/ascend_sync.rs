#![no_main]

use libfuzzer_sys::fuzz_target;
use tileproof::properties::{LargeAscend, matmul_launch_never_hangs};
use tileproof_fuzz::kernels;

fuzz_target!(|case: LargeAscend| matmul_launch_never_hangs(&case, kernels()));
