#![no_main]

use libfuzzer_sys::fuzz_target;
use tileproof_kit::properties::{MixedKernel, passes_keep_meaning};

fuzz_target!(|kernel: MixedKernel| {
    passes_keep_meaning(&kernel);
});
