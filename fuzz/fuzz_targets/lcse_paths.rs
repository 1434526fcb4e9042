#![no_main]

use libfuzzer_sys::fuzz_target;
use tileproof_kit::properties::{ScanCase, scan_obeys_its_laws, scan_paths_agree};

fuzz_target!(|case: ScanCase| {
    scan_paths_agree(&case);
    scan_obeys_its_laws(&case);
});
