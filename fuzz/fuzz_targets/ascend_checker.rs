#![no_main]

use libfuzzer_sys::fuzz_target;
use tileproof_kit::properties::{AscendCase, checker_agrees_on_ascend};

fuzz_target!(|case: AscendCase| checker_agrees_on_ascend(&case));
