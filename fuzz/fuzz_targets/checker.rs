#![no_main]

use libfuzzer_sys::fuzz_target;
use tileproof_kit::properties::{ProgramCase, checker_agrees_with_explorer};

fuzz_target!(|case: ProgramCase| {
    checker_agrees_with_explorer(&case);
});
