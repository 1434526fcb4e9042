#![no_main]

use libfuzzer_sys::fuzz_target;
use tileproof_kit::properties::{PlanCase, packer_agrees_with_enumeration};

fuzz_target!(|case: PlanCase| packer_agrees_with_enumeration(&case));
