//! Properties of the memory packer and its CSV reader.

use std::time::Duration;

use arbitrary::{Arbitrary, Result, Unstructured};
use tileproof::plan::{Fit, PlanOptions, Problem};
use tileproof_check::plan::validate;
use tileproof_pack::testing::{Rules, fits_by_enumeration, pack_with, reversed, shuffled};
use tileproof_pack::{Budget, Buffer, Packing, conflict, minimise};

/// Far more than a problem of this size needs.
const AMPLE: Budget = Budget::nodes(1_000_000);

/// A problem small enough to try every offset, and a choice of the packer's shortcuts.
#[derive(Clone, Debug)]
pub struct PlanCase {
    buffers: Vec<Buffer>,
    capacity: u64,
    rules: Rules,
    seed: u64,
}

impl<'a> Arbitrary<'a> for PlanCase {
    /// Each instant is filled to the capacity or near it, so that the load alone seldom decides.
    fn arbitrary(source: &mut Unstructured<'a>) -> Result<Self> {
        let rules = Rules::from_bits(source.arbitrary()?);
        let seed = source.int_in_range(0..=255)?;
        let capacity: u64 = source.int_in_range(0..=8)?;
        let alignments: &[u64] =
            source.choose(&[&[1][..], &[2], &[0, 1, 1, 2, 3], &[1, 1, 4], &[2, 4, 6]])?;
        let mut buffers: Vec<Buffer> = Vec::new();
        for time in -2..source.int_in_range(-2..=6)? {
            let live = buffers.iter().filter(|buffer| buffer.live.contains(&time));
            let mut free = capacity.saturating_sub(live.map(|buffer| buffer.size).sum());
            while free > 0 && buffers.len() < 14 && !source.is_empty() {
                let size = free.min(*source.choose(&[0, 1, 1, 2, 2, 3, 3, 4, 5])?);
                let length = *source.choose(&[0, 1, 1, 1, 2, 2, 2, 3, 3, 4])?;
                buffers.push(Buffer::new(time..time + length, size, *source.choose(alignments)?));
                free -= size;
            }
        }
        Ok(Self { buffers, capacity, rules, seed })
    }
}

/// The packer gives the verdict of trying every offset, with any of its shortcuts, in any order and
/// direction. The validator accepts its plans, and its conflicts need every member.
pub fn packer_agrees_with_enumeration(case: &PlanCase) {
    let PlanCase { ref buffers, capacity, rules, seed } = *case;
    let expected = fits_by_enumeration(buffers, capacity);
    for buffers in [buffers, &reversed(&shuffled(buffers, seed))] {
        match pack_with(buffers, capacity, AMPLE, rules, seed).0 {
            Packing::Fits(offsets) => {
                assert_eq!((validate(buffers, &offsets, capacity), expected), (Ok(()), true))
            }
            other => assert_eq!((other, expected), (Packing::Infeasible, false)),
        }
    }

    for budget in [Budget::nodes(seed), Budget::nodes(20_000)] {
        let least = minimise(buffers, budget);
        assert_eq!(validate(buffers, &least.offsets, least.height), Ok(()));
        assert!(least.lower_bound <= least.height);
        assert!(if expected { least.lower_bound <= capacity } else { least.height > capacity });
    }

    let members: Vec<_> =
        conflict(buffers, capacity, AMPLE).iter().map(|&index| buffers[index].clone()).collect();
    assert_eq!(fits_by_enumeration(&members, capacity), expected);
    for dropped in 0..members.len() {
        assert!(fits_by_enumeration(
            &[&members[..dropped], &members[dropped + 1..]].concat(),
            capacity
        ));
    }
}

/// Any bytes are either refused in one line that names the file, or give a problem whose plan
/// survives being written and read back.
pub fn problems_are_read_or_refused(bytes: &[u8]) {
    let problem = match Problem::from_csv("p.csv", bytes) {
        Ok(problem) => problem,
        Err(error) => {
            let message = error.to_string();
            return assert!(message.starts_with("p.csv:") && !message.contains('\n'), "{message}");
        }
    };
    let mut options = PlanOptions::default();
    options.capacity = None;
    options.timeout = Duration::from_millis(2);
    let report = problem.plan(&options);
    let json: serde_json::Value =
        report.to_json().parse().unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(json["verdict"], report.verdict.name());
    assert!(!report.to_string().contains("bug in tileproof"), "{report}");
    let Some(offsets) = &report.offsets else { return assert_ne!(report.verdict, Fit::Fits) };

    let mut written = Vec::new();
    problem.write_csv(offsets, &mut written).unwrap_or_else(|error| panic!("{error}"));
    let copy = Problem::from_csv("p.csv", &written).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(copy.buffers(), problem.buffers());
    assert_eq!(copy.plan(&options).offsets, report.offsets);
}
