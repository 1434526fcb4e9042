#![no_main]

use libfuzzer_sys::fuzz_target;
use tileproof_kit::properties::{RowCall, call_audit_is_fair, call_paths_agree};

fuzz_target!(|case: RowCall| {
    call_paths_agree(&case.0);
    call_audit_is_fair(&case.0);
});
