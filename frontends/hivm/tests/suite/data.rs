//! Real dumps, and the vendor's pass tests in the folder that `TILEPROOF_DATA` names.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Instant;

use tileproof_hivm::known_ops;
use tileproof_hivm::properties::printing_is_a_fixed_point;

use crate::support::{dumps, modules_in, parsed, vendor_inputs};

/// The ops that the parser does not know. Every file must parse and round-trip.
fn unknown_ops(root: &Path) -> Vec<String> {
    let mut unknown = Vec::new();
    for (name, text) in modules_in(root) {
        let module = parsed(&name, &text);
        printing_is_a_fixed_point(&module);
        unknown.extend(module.top().walk().filter_map(|op| Some(op.unknown()?.name.to_string())));
    }
    unknown
}

#[test]
fn every_dump_parses_to_known_ops_and_round_trips() {
    assert_eq!(unknown_ops(&dumps()), [""; 0]);
}

#[test]
fn every_input_of_the_vendor_parses_to_known_ops_and_round_trips() {
    let Some(root) = vendor_inputs("parsing the vendor's test inputs") else { return };
    // One pass test uses a made-up op on purpose.
    assert_eq!(unknown_ops(&root), ["some_use"]);
}

#[test]
fn the_table_covers_the_census() {
    let census = std::fs::read_to_string(dumps().join("census.tsv")).unwrap();
    let ops = census.lines().filter_map(|row| row.split_once("\top\t")?.1.split('\t').next());
    let known = known_ops();
    let missing: BTreeSet<_> = ops.filter(|op| !known.contains(op)).collect();
    assert_eq!(missing, BTreeSet::from(["some_use"]));
}

/// `--nocapture` shows the times. The bound is loose enough for a busy machine.
#[test]
fn corpus_dumps_parse_quickly_and_describe_their_target() {
    let mut times = Vec::new();
    for (name, text) in modules_in(&dumps()) {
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
    let slowest = times.last().unwrap();
    println!("(time, bytes): median {:?}, slowest {slowest:?}", times[times.len() / 2]);
    assert!(slowest.0.as_millis() < 50);
}
