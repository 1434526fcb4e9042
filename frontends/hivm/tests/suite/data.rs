//! Real dumps and the vendor's pass tests, in the folder that `TILEPROOF_DATA` names.

use std::collections::BTreeSet;
use std::time::Instant;

use tileproof_hivm::known_ops;
use tileproof_hivm::properties::printing_is_a_fixed_point;

use crate::support::{data_files, folder, parsed};

#[test]
fn every_file_parses_to_known_ops_and_round_trips() {
    let mut unknown = Vec::new();
    let files = data_files("parsing real HIVM");
    for (name, text) in &files {
        let module = parsed(name, text);
        printing_is_a_fixed_point(&module);
        unknown.extend(module.top().walk().filter_map(|op| Some(op.unknown()?.name.clone())));
    }
    // One pass test uses a made-up op on purpose.
    assert_eq!(unknown, if files.is_empty() { vec![] } else { vec!["some_use"] });
}

#[test]
fn the_table_covers_the_census() {
    let Some(root) = folder("TILEPROOF_DATA", "the census of ops") else { return };
    let census = std::fs::read_to_string(root.join("data/hivm/census.tsv")).unwrap();
    let ops = census.lines().filter_map(|row| row.split_once("\top\t")?.1.split('\t').next());
    let known = known_ops();
    let missing: BTreeSet<_> = ops.filter(|op| !known.contains(op)).collect();
    assert_eq!(missing, BTreeSet::from(["some_use"]));
}

/// `--nocapture` shows the times. The bound is loose enough for a busy machine.
#[test]
fn corpus_dumps_parse_quickly_and_describe_their_target() {
    let mut times = Vec::new();
    for (name, text) in data_files("the speed of parsing") {
        if name.starts_with("corpus/") && !name.starts_with("corpus/src/") {
            let time = |_| {
                let start = Instant::now();
                assert_eq!(parsed(&name, &text).target_entry("UB_SIZE"), Some(192 * 1024 * 8));
                start.elapsed()
            };
            times.extend((0..5).map(time).min().map(|best| (best, text.len())));
        }
    }
    times.sort();
    if let Some(slowest) = times.last() {
        println!("(time, bytes): median {:?}, slowest {slowest:?}", times[times.len() / 2]);
        assert!(slowest.0.as_millis() < 50);
    }
}
