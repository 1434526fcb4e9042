#![no_main]

use libfuzzer_sys::fuzz_target;
use tileproof_kit::properties::{CampaignCase, campaign_is_fair};

fuzz_target!(|case: CampaignCase| campaign_is_fair(&case));
