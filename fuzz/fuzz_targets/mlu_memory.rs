#![no_main]

use libfuzzer_sys::fuzz_target;
use tileproof::properties::{LargeLaunch, launch_fits_or_is_refused};
use tileproof_fuzz::kernels;

fuzz_target!(|case: LargeLaunch| launch_fits_or_is_refused(&case, kernels()));
