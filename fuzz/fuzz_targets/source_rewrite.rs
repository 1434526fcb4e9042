#![no_main]

use libfuzzer_sys::fuzz_target;
use tileproof_kit::properties::rewrite_keeps_the_users_tokens;

fuzz_target!(|bytes: &[u8]| rewrite_keeps_the_users_tokens(bytes));
