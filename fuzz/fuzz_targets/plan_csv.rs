#![no_main]

use libfuzzer_sys::fuzz_target;
use tileproof_kit::properties::problems_are_read_or_refused;

fuzz_target!(|bytes: &[u8]| problems_are_read_or_refused(bytes));
