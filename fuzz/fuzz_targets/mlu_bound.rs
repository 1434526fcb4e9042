#![no_main]

use libfuzzer_sys::fuzz_target;
use tileproof::properties::{SmallLaunch, launch_is_inside_its_bound, stable_bound_is_within_tree};
use tileproof_fuzz::kernels;

fuzz_target!(|case: SmallLaunch| {
    launch_is_inside_its_bound(&case, kernels());
    stable_bound_is_within_tree(&case);
});
