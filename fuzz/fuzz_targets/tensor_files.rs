#![no_main]

use libfuzzer_sys::fuzz_target;
use tileproof_kit::properties::{FileCase, files_are_read_or_refused};

fuzz_target!(|case: FileCase| files_are_read_or_refused(&case));
