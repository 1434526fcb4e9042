#![no_main]

use libfuzzer_sys::fuzz_target;
use tileproof_kit::properties::{MatmulCase, matmul_audit_is_fair};

fuzz_target!(|case: MatmulCase| matmul_audit_is_fair(&case));
