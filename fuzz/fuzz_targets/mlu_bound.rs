#![no_main]

use libfuzzer_sys::fuzz_target;
use tileproof::properties::{SmallLaunch, launch_is_inside_its_bound};

fuzz_target!(|case: SmallLaunch| launch_is_inside_its_bound(&case));
