#![no_main]

use libfuzzer_sys::fuzz_target;
use tileproof_kit::properties::{GradientCall, call_audit_is_fair, call_paths_agree};

fuzz_target!(|case: GradientCall| {
    call_paths_agree(&case.0);
    call_audit_is_fair(&case.0);
});
