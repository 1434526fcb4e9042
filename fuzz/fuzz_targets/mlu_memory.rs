#![no_main]

use libfuzzer_sys::fuzz_target;
use tileproof_fuzz::kernels;
use tileproof_kit::properties::{LargeLaunch, launch_fits_or_is_refused};

fuzz_target!(|case: LargeLaunch| launch_fits_or_is_refused(&case, kernels()));
