//! Judges a memory plan. It shares the type [`Buffer`] with the packer, and no logic.
//!
//! A plan is valid when every buffer is aligned and inside the memory, and no two share a byte while
//! both are live. Nothing is said of whether a lower plan exists.

use std::collections::BTreeMap;
use std::fmt;

use tileproof_pack::Buffer;

/// Why a plan is not valid. Buffers are named by their index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Violation {
    /// There is not one offset for each buffer.
    Count {
        /// How many buffers there are.
        buffers: usize,
        /// How many offsets there are.
        offsets: usize,
    },
    /// This buffer's offset is not a multiple of its alignment.
    Misaligned(usize),
    /// This buffer ends past the capacity.
    Outside(usize),
    /// Two buffers share a byte while both are live.
    Overlap {
        /// The one that is live first.
        first: usize,
        /// The other.
        second: usize,
        /// A time at which both are live.
        time: i64,
        /// A byte that both hold.
        byte: u64,
    },
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Count { buffers, offsets } => {
                write!(f, "{offsets} offsets for {buffers} buffers")
            }
            Self::Misaligned(buffer) => write!(f, "buffer {buffer} is not aligned"),
            Self::Outside(buffer) => write!(f, "buffer {buffer} ends past the capacity"),
            Self::Overlap { first, second, time, byte } => {
                write!(f, "buffers {first} and {second} both hold byte {byte} at time {time}")
            }
        }
    }
}

impl std::error::Error for Violation {}

/// Checks that `buffers`, placed at `offsets`, make a valid plan within `capacity`.
pub fn validate(buffers: &[Buffer], offsets: &[u64], capacity: u64) -> Result<(), Violation> {
    if buffers.len() != offsets.len() {
        return Err(Violation::Count { buffers: buffers.len(), offsets: offsets.len() });
    }
    for (index, (buffer, &offset)) in buffers.iter().zip(offsets).enumerate() {
        if buffer.alignment > 1 && offset % buffer.alignment != 0 {
            return Err(Violation::Misaligned(index));
        }
        if offset.checked_add(buffer.size).is_none_or(|end| end > capacity) {
            return Err(Violation::Outside(index));
        }
    }
    replay(buffers, offsets)
}

/// Lifetimes are half-open, so at one instant every release comes before every claim.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Release,
    Claim,
}

/// Claims and releases each buffer's bytes in order of time.
fn replay(buffers: &[Buffer], offsets: &[u64]) -> Result<(), Violation> {
    let mut events = Vec::new();
    for (index, buffer) in buffers.iter().enumerate() {
        if buffer.size > 0 && buffer.live.start < buffer.live.end {
            events.push((buffer.live.start, Event::Claim, index));
            events.push((buffer.live.end, Event::Release, index));
        }
    }
    events.sort_unstable();

    // The live buffers, by offset. They are disjoint, so of those that start below the end of a
    // claim, the last reaches highest.
    let mut held = BTreeMap::<u64, usize>::new();
    for (time, event, index) in events {
        let start = offsets[index];
        if event == Event::Release {
            held.remove(&start);
            continue;
        }
        if let Some((&other_start, &other)) = held.range(..start + buffers[index].size).next_back()
            && other_start + buffers[other].size > start
        {
            let byte = start.max(other_start);
            return Err(Violation::Overlap { first: other, second: index, time, byte });
        }
        held.insert(start, index);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buffers_may_touch_in_time_and_in_space() {
        let buffers = [Buffer::new(0..3, 4, 1), Buffer::new(3..9, 4, 4), Buffer::new(0..9, 4, 0)];
        assert_eq!(validate(&buffers, &[0, 0, 4], 8), Ok(()));
    }

    #[test]
    fn one_shared_byte_at_one_instant_names_the_pair() {
        let buffers = [Buffer::new(2..9, 4, 1), Buffer::new(0..9, 1, 1), Buffer::new(0..3, 4, 1)];
        let overlap = Violation::Overlap { first: 2, second: 0, time: 2, byte: 3 };
        assert_eq!(validate(&buffers, &[3, 7, 0], 8), Err(overlap));
        assert_eq!(overlap.to_string(), "buffers 2 and 0 both hold byte 3 at time 2");
    }

    #[test]
    fn an_empty_buffer_clashes_with_nothing_and_hides_nothing() {
        let mut buffers =
            vec![Buffer::new(0..9, 4, 1), Buffer::new(1..2, 0, 1), Buffer::new(3..3, 4, 1)];
        assert_eq!(validate(&buffers, &[0; 3], 4), Ok(()));
        buffers.push(Buffer::new(5..6, 1, 1));
        assert!(matches!(
            validate(&buffers, &[0; 4], 4),
            Err(Violation::Overlap { second: 3, .. })
        ));
    }

    #[test]
    fn each_buffer_must_have_an_aligned_offset_inside_the_memory() {
        let buffers = [Buffer::new(0..1, 4, 3)];
        assert_eq!(validate(&buffers, &[], 9), Err(Violation::Count { buffers: 1, offsets: 0 }));
        assert_eq!(validate(&buffers, &[4], 9), Err(Violation::Misaligned(0)));
        assert_eq!(validate(&buffers, &[6], 9), Err(Violation::Outside(0)));
        assert_eq!(validate(&buffers, &[u64::MAX], u64::MAX), Err(Violation::Outside(0)));
        assert_eq!(validate(&buffers, &[6], 10), Ok(()));
    }

    #[test]
    fn the_replay_agrees_with_marking_every_byte_at_every_instant() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut valid = 0;
        for _ in 0..5000 {
            let buffers: Vec<_> = (0..4)
                .map(|_| Buffer::new(random.i64(0..4)..random.i64(1..7), random.u64(0..5), 1))
                .collect();
            let offsets: Vec<_> = (0..4).map(|_| random.u64(0..8)).collect();
            let mut marked = std::collections::HashSet::new();
            let disjoint = buffers.iter().zip(&offsets).all(|(buffer, &offset)| {
                (buffer.live.clone()).all(|time| {
                    (offset..offset + buffer.size).all(|byte| marked.insert((time, byte)))
                })
            });
            assert_eq!(
                validate(&buffers, &offsets, 12).is_ok(),
                disjoint,
                "{buffers:?} {offsets:?}"
            );
            valid += usize::from(disjoint);
        }
        assert!((1000..4000).contains(&valid), "{valid}");
    }
}
