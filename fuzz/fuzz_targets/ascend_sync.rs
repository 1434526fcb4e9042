#![no_main]

use libfuzzer_sys::fuzz_target;
use tileproof_fuzz::kernels;
use tileproof_kit::properties::{LargeAscend, matmul_launch_never_hangs};

fuzz_target!(|case: LargeAscend| matmul_launch_never_hangs(&case, kernels()));
