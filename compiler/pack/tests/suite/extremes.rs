//! Huge numbers and long lists.

use fastrand::Rng;
use tileproof_pack::{Budget, Buffer, Packing, conflict, minimise, pack};

use crate::support::{AMPLE, assert_valid, crowded, fits};

const MANY: i64 = 100_000;

#[test]
fn sums_past_u64_are_infeasible_and_sums_up_to_it_fit() {
    let pair = |size, alignment| {
        [Buffer::new(i64::MIN..i64::MAX, 1 << 63, 1), Buffer::new(0..1, size, alignment)]
    };
    assert!(fits(&pair((1 << 63) - 1, 1), u64::MAX));
    assert!(fits(&pair(1, u64::MAX), u64::MAX));
    assert!(fits(&[Buffer::new(0..1, u64::MAX, 2)], u64::MAX));
    assert!(!fits(&[Buffer::new(0..1, 1, u64::MAX), Buffer::new(0..1, 1, u64::MAX)], u64::MAX));

    let too_much = pair(1 << 63, 1);
    assert!(!fits(&too_much, u64::MAX));
    assert_eq!(conflict(&too_much, u64::MAX, AMPLE), [0, 1]);
    let minimum = minimise(&too_much, AMPLE);
    assert_eq!((minimum.height, minimum.offsets), (u64::MAX, vec![u64::MAX; 2]));
}

#[test]
fn scaling_up_to_the_end_of_u64_keeps_the_verdict() {
    let mut random = Rng::with_seed(5);
    for _ in 0..1000 {
        let (buffers, capacity) = crowded(&mut random);
        let scale = u64::MAX / capacity;
        // Sizes that fall a little short share no divisor, and cannot make room for a whole unit.
        let mut enlarge = |buffer: &Buffer| {
            let alignment = if buffer.alignment == 1 { 1 } else { buffer.alignment * scale };
            Buffer::new(buffer.live.clone(), buffer.size * scale - random.u64(..3), alignment)
        };
        let huge: Vec<_> = buffers.iter().map(&mut enlarge).collect();
        assert_eq!(fits(&huge, u64::MAX), fits(&buffers, capacity), "{capacity} {buffers:?}");
    }
}

#[test]
fn long_easy_lists_need_no_search() {
    let size = |index: i64| 1 + (index as u64 * 7919) % 1000;
    let shapes: [&dyn Fn(i64) -> Buffer; 5] = [
        &|index| Buffer::new(0..1, size(index), 1),
        &|index| Buffer::new(index..index + 1, size(index), 1),
        &|index| Buffer::new(index..2 * MANY - index, size(index), 1),
        &|index| Buffer::new(index..index + 8, 100, 32),
        &|index| Buffer::new(index..index + MANY / 3, 64, 64),
    ];
    for shape in shapes {
        let minimum = minimise(&(0..MANY).map(shape).collect::<Vec<_>>(), Budget::nodes(0));
        assert_eq!(minimum.height, minimum.lower_bound, "{:?}", shape(1));
    }
}

#[test]
fn a_long_random_list_is_planned_closely_and_its_search_stays_in_budget() {
    let mut random = Rng::with_seed(6);
    let buffers: Vec<_> = (0..MANY)
        .map(|start| Buffer::new(start..start + random.i64(1..40), random.u64(1..5000), 16))
        .collect();
    let minimum = minimise(&buffers, Budget::nodes(20_000));
    assert_valid(&buffers, &minimum.offsets, minimum.height);
    assert!(minimum.height < minimum.lower_bound * 5 / 4);
    assert_eq!(pack(&buffers, minimum.lower_bound - 1, Budget::nodes(0)), Packing::Infeasible);
    assert!((2..40).contains(&conflict(&buffers, minimum.lower_bound - 1, Budget::nodes(0)).len()));
}
