#![no_main]

use libfuzzer_sys::fuzz_target;
use tileproof_kit::properties::{ModuleCase, module_is_judged_consistently};

fuzz_target!(|case: ModuleCase| {
    module_is_judged_consistently(&case);
});
