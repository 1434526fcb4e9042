#![no_main]

use libfuzzer_sys::fuzz_target;
use tileproof_kit::properties::{ScanCase, scan_audit_is_fair};

fuzz_target!(|case: ScanCase| scan_audit_is_fair(&case));
