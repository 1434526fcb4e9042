#![no_main]

use libfuzzer_sys::fuzz_target;
use tileproof::properties::{HugeLaunch, launch_fits_or_is_refused};
use tileproof_fuzz::kernels;

fuzz_target!(|case: HugeLaunch| launch_fits_or_is_refused(&case, kernels()));
