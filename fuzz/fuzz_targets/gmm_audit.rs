#![no_main]

use libfuzzer_sys::fuzz_target;
use tileproof::properties::{MatmulCase, matmul_audit_is_fair};

fuzz_target!(|case: MatmulCase| matmul_audit_is_fair(&case));
