#![no_main]

use libfuzzer_sys::fuzz_target;
use tileproof_kit::properties::plans_are_valid_and_keep_meaning;

fuzz_target!(|bytes: &[u8]| plans_are_valid_and_keep_meaning(bytes));
