#![no_main]

use libfuzzer_sys::fuzz_target;
use tileproof_kit::properties::{MatmulCase, matmul_layouts_agree, matmul_paths_agree};

fuzz_target!(|case: MatmulCase| {
    matmul_paths_agree(&case);
    matmul_layouts_agree(&case);
});
