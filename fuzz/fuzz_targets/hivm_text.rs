#![no_main]

use libfuzzer_sys::fuzz_target;
use tileproof_kit::properties::text_is_refused_or_round_trips;

fuzz_target!(|bytes: &[u8]| {
    text_is_refused_or_round_trips(bytes);
});
