//! Problems that the heuristics cannot settle.

use std::time::Duration;

use tileproof_pack::testing::{
    Rules, greedy_by_size, pack_with, perfect_packing, reversed, shuffled,
};
use tileproof_pack::{Budget, Buffer, Packing, conflict, minimise, pack};

use crate::support::{AMPLE, assert_valid, crowded, fits, gappy, knot};

const SIDE: u64 = 1024;

#[test]
fn perfect_packings_are_put_back_together() {
    for seed in 0..10 {
        for pinwheel_percent in [0, 30] {
            let buffers = perfect_packing(300, SIDE, pinwheel_percent, seed);
            assert!(greedy_by_size(&buffers) > Some(SIDE));
            assert!(fits(&buffers, SIDE) && !fits(&buffers, SIDE - 1));
        }
    }
}

#[test]
fn neither_order_nor_direction_changes_the_result_of_a_short_search() {
    let mut buffers = perfect_packing(250, SIDE, 30, 1);
    buffers.drain(..25);
    let budget = Budget::nodes(60_000);
    let minimum = minimise(&buffers, budget);
    assert!(Some(minimum.height) < greedy_by_size(&buffers));
    assert_eq!(minimise(&buffers, budget), minimum);
    for variant in [shuffled(&buffers, 1), reversed(&buffers), reversed(&shuffled(&buffers, 2))] {
        let mut plans = [minimum.offsets.clone(), minimise(&variant, budget).offsets];
        assert_valid(&variant, &plans[1], minimum.height);
        plans.iter_mut().for_each(|offsets| offsets.sort_unstable());
        assert_eq!(plans[0], plans[1]);
    }
}

#[test]
fn a_spent_budget_is_undecided_whatever_the_truth() {
    for (buffers, capacity) in [(perfect_packing(300, SIDE, 30, 1), SIDE), knot()] {
        for budget in [Budget::nodes(3), Budget::time(Duration::ZERO)] {
            assert_eq!(pack(&buffers, capacity, budget), Packing::Undecided);
            assert_eq!(conflict(&buffers, capacity, budget), []);
            assert_eq!(minimise(&buffers, budget).lower_bound, capacity);
        }
    }
}

/// A knot that 40 long lives pass over, each third in a group with a short one at both its ends.
fn buried_knot() -> (Vec<Buffer>, u64) {
    let (mut buffers, mut capacity) = knot();
    for index in 0..40 {
        let size = 100 + index as u64;
        let live = -10 - index..60 - (index * 7) % 40;
        buffers.push(Buffer::new(live.start - 5..live.start, size / 2, 1));
        buffers.push(Buffer::new(live.end..live.end + 5, size / 3, 1));
        buffers.push(Buffer::new(live, size, 1));
        capacity += size;
    }
    (buffers, capacity)
}

#[test]
fn a_small_knot_is_found_under_many_long_lives() {
    let ((buffers, capacity), knotted) = (buried_knot(), knot().0.len());
    assert!(!fits(&buffers, capacity));
    let members = conflict(&buffers, capacity, AMPLE);
    let is_needed = |&index: &usize| index < knotted || (index - knotted) % 3 == 2;
    assert!(members.len() > 40 && members.iter().all(is_needed), "{members:?}");
}

#[test]
fn each_rule_of_the_search_alters_its_course() {
    let mut buffers = perfect_packing(120, SIDE, 30, 2);
    buffers.drain(..15);
    let mut random = fastrand::Rng::with_seed(7);
    let mut problems: Vec<_> =
        (0..1000).map(|case| [crowded, gappy][case % 2](&mut random)).collect();
    problems.extend([(buffers, SIDE), buried_knot()]);
    let nodes = |rules| -> Vec<_> {
        let spend = |(buffers, capacity): &(Vec<_>, u64)| {
            pack_with(buffers, *capacity, Budget::nodes(20_000), rules, 0).1
        };
        problems.iter().map(spend).collect()
    };
    let usual = nodes(Rules::from_bits(!1));
    for bit in 1..8 {
        let rules = Rules::from_bits(!1 & !(1 << bit));
        assert!(nodes(rules) != usual, "{rules:?}");
    }
}
