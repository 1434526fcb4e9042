//! Problems and checks that several suites use.

use fastrand::Rng;
use tileproof_pack::{Budget, Buffer, Packing, minimise, pack};

/// Far more than any of these tests needs.
pub const AMPLE: Budget = Budget::nodes(2_000_000);

#[track_caller]
pub fn assert_valid(buffers: &[Buffer], offsets: &[u64], capacity: u64) {
    assert_eq!(buffers.len(), offsets.len());
    let mut placed: Vec<_> = buffers.iter().zip(offsets.iter().copied()).collect();
    placed.sort_by_key(|(buffer, _)| buffer.live.start);
    for (index, &(one, at)) in placed.iter().enumerate() {
        assert!(at % one.alignment.max(1) == 0 && at <= capacity - one.size, "{one:?} at {at}");
        for &(other, other_at) in
            placed[index + 1..].iter().take_while(|(other, _)| other.live.start < one.live.end)
        {
            let share_bytes = at.max(other_at) < (at + one.size).min(other_at + other.size);
            assert!(
                other.live.is_empty() || !share_bytes,
                "{one:?} at {at}, {other:?} at {other_at}"
            );
        }
    }
}

/// Whether a packing fits. It must be decided, and valid if it does.
#[track_caller]
pub fn verdict(buffers: &[Buffer], capacity: u64, packing: Packing) -> bool {
    match &packing {
        Packing::Fits(offsets) => assert_valid(buffers, offsets, capacity),
        Packing::Infeasible => {}
        Packing::Undecided => panic!("undecided at {capacity}: {buffers:?}"),
    }
    packing != Packing::Infeasible
}

#[track_caller]
pub fn fits(buffers: &[Buffer], capacity: u64) -> bool {
    verdict(buffers, capacity, pack(buffers, capacity, AMPLE))
}

/// Buffers that fill every instant to the capacity or nearly, so that only a search can tell.
pub fn crowded(random: &mut Rng) -> (Vec<Buffer>, u64) {
    let alignments: &[u64] =
        [&[1][..], &[1], &[1, 1, 1, 2, 3], &[2], &[2, 2, 4], &[1, 1, 1, 4]][random.usize(..6)];
    let (capacity, grain) = (random.u64(5..=9), alignments[0]);
    let capacity = capacity + 3 * (grain - 1);
    let mut buffers: Vec<Buffer> = Vec::new();
    for time in 0..random.i64(3..=9) {
        let live = buffers.iter().filter(|buffer| buffer.live.contains(&time));
        let taken: u64 = live.map(|buffer| buffer.size.next_multiple_of(grain)).sum();
        let mut free =
            capacity.next_multiple_of(grain).saturating_sub(taken + u64::from(random.u8(..8) == 0));
        while free > 0 {
            let size = random.u64(1..=5).max(random.u64(1..=3)).min(free);
            let alignment = alignments[random.usize(..alignments.len())];
            buffers.push(Buffer::new(time..time + random.i64(1..=4), size, alignment));
            free = free.saturating_sub(size.next_multiple_of(grain));
        }
    }
    (buffers, capacity)
}

/// The first crowded problem with no alignment that does not fit, though no instant is overfull.
pub fn knot() -> (Vec<Buffer>, u64) {
    let mut random = Rng::with_seed(0);
    let is_knot = |(buffers, capacity): &(Vec<Buffer>, u64)| {
        buffers.iter().all(|buffer| buffer.alignment == 1) && !fits(buffers, *capacity)
    };
    std::iter::repeat_with(|| crowded(&mut random)).find(is_knot).unwrap()
}

/// Buffers whose alignments force empty spaces, with the least capacity or one byte less.
pub fn gappy(random: &mut Rng) -> (Vec<Buffer>, u64) {
    let buffer = |_| {
        let (start, alignment) = (random.i64(0..4), [1, 1, 3, 4, 5][random.usize(..5)]);
        Buffer::new(start..start + random.i64(1..5), random.u64(1..4), alignment)
    };
    let buffers: Vec<_> = (0..7).map(buffer).collect();
    let least = minimise(&buffers, AMPLE).height;
    (buffers, least - random.u64(..2))
}
