#![no_main]

use libfuzzer_sys::fuzz_target;
use tileproof_fuzz::kernels;
use tileproof_kit::properties::{
    SmallLaunch, launch_is_inside_its_bound, stable_bound_is_within_tree,
};

fuzz_target!(|case: SmallLaunch| {
    launch_is_inside_its_bound(&case, kernels());
    stable_bound_is_within_tree(&case);
});
