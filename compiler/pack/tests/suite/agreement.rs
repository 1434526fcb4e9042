//! The packer against trying every offset.

use fastrand::Rng;
use tileproof_pack::testing::{Rules, fits_by_enumeration, pack_with};
use tileproof_pack::{Budget, Buffer, Packing, conflict, minimise, pack};

use crate::support::{AMPLE, assert_valid, crowded, fits, gappy, verdict};

/// `PLAN_CASES` makes a longer campaign.
fn cases(usual: u64) -> u64 {
    std::env::var("PLAN_CASES").map_or(usual, |cases| cases.parse().unwrap())
}

/// Any few buffers, with empty ones and odd alignments among them.
fn scattered(random: &mut Rng) -> Vec<Buffer> {
    let scale = random.u64(1..=2);
    let buffer = |random: &mut Rng| {
        let start = random.i64(-3..3);
        let alignment = [0, 1, 1, 2, 3, 4, 6][random.usize(..7)];
        Buffer::new(start..start + random.i64(-1..5), scale * random.u64(0..4), alignment)
    };
    (0..random.usize(..=7)).map(|_| buffer(random)).collect()
}

#[test]
fn tight_problems_get_the_verdict_of_enumeration() {
    let mut random = Rng::with_seed(1);
    let (mut feasible, mut proved_by_search, total) = (0, 0, cases(5000));
    for seed in 0..total {
        let (buffers, capacity) = [crowded, gappy][seed as usize % 2](&mut random);
        let expected = fits_by_enumeration(&buffers, capacity);
        assert_eq!(fits(&buffers, capacity), expected, "{capacity} {buffers:?}");
        let rules = Rules { quick_answers: false, ..Rules::ALL };
        let (packing, _) = pack_with(&buffers, capacity, AMPLE, rules, seed);
        assert_eq!(verdict(&buffers, capacity, packing), expected, "{seed} {capacity} {buffers:?}");
        feasible += u64::from(expected);
        proved_by_search += u64::from(
            !expected && pack(&buffers, capacity, Budget::nodes(0)) == Packing::Undecided,
        );
    }
    assert!(feasible > total / 4 && proved_by_search > total / 20, "{feasible} {proved_by_search}");
}

#[test]
fn switching_rules_off_changes_only_the_cost() {
    let mut random = Rng::with_seed(2);
    let mut nodes = [0; 256];
    for seed in 0..cases(5000) / 25 {
        let (buffers, capacity) = [crowded, gappy][seed as usize % 2](&mut random);
        let expected = fits_by_enumeration(&buffers, capacity);
        for bits in 0..=u8::MAX {
            let rules = Rules::from_bits(bits);
            let (packing, spent) = pack_with(&buffers, capacity, AMPLE, rules, seed);
            assert_eq!(
                verdict(&buffers, capacity, packing),
                expected,
                "{rules:?} {capacity} {buffers:?}"
            );
            nodes[usize::from(bits)] += spent;
        }
    }
    assert!(nodes[255] < nodes[0], "{nodes:?}");
}

#[test]
fn the_minimum_fits_and_one_byte_less_does_not() {
    let mut random = Rng::with_seed(3);
    for case in 0..cases(2000) {
        let buffers = if case % 2 == 0 { scattered(&mut random) } else { crowded(&mut random).0 };
        let minimum = minimise(&buffers, AMPLE);
        assert_valid(&buffers, &minimum.offsets, minimum.height);
        assert_eq!(minimum.lower_bound, minimum.height, "{buffers:?}");
        assert!(
            minimum.height == 0 || !fits_by_enumeration(&buffers, minimum.height - 1),
            "{buffers:?}"
        );

        let hurried = minimise(&buffers, Budget::nodes(case % 40));
        assert_valid(&buffers, &hurried.offsets, hurried.height);
        assert!((hurried.lower_bound..=hurried.height).contains(&minimum.height), "{buffers:?}");
    }
}

#[test]
fn a_conflict_does_not_fit_and_needs_every_member() {
    let mut random = Rng::with_seed(4);
    for case in 0..cases(1000) {
        let (buffers, capacity) = if case % 2 == 0 {
            (scattered(&mut random), random.u64(..12))
        } else {
            crowded(&mut random)
        };
        let subset = |members: Vec<usize>| -> Vec<_> {
            members.iter().map(|&index| buffers[index].clone()).collect()
        };
        let members = subset(conflict(&buffers, capacity, AMPLE));
        assert_eq!(members.is_empty(), fits_by_enumeration(&buffers, capacity));
        assert_eq!(members.is_empty(), fits_by_enumeration(&members, capacity));
        for dropped in 0..members.len() {
            let rest = [&members[..dropped], &members[dropped + 1..]].concat();
            assert!(fits_by_enumeration(&rest, capacity), "{capacity} {buffers:?}");
        }
        let hurried = subset(conflict(&buffers, capacity, Budget::nodes(case % 100)));
        assert_eq!(hurried.is_empty(), fits_by_enumeration(&hurried, capacity));
    }
}
