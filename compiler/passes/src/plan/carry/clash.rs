//! Finds the sites whose instances would overwrite one another at one address.

use std::collections::{BTreeSet, HashMap};

use crate::plan::Analysis;
use crate::plan::flow::{FRESH, Origin};
use crate::plan::meter::Meter;
use crate::plan::occupancy::{Occupancy, Write};
use crate::refusal::Outcome;

pub struct Clash {
    pub site: usize,
    /// The first stretch of each loop that carries the older instance, from the outside in.
    pub loops: Vec<usize>,
}

pub fn clashes(analysis: &Analysis, meter: &Meter) -> Outcome<Vec<Clash>> {
    let Analysis { flow, live, occupancy, .. } = analysis;
    let mut loops = HashMap::new();
    // Going round a loop makes two ages one, so it counts as a write: two instances that did so
    // together could not be told apart afterwards.
    let mut passes = vec![Vec::new(); occupancy.len()];
    for edge in flow.edges.iter().filter(|edge| flow.closes_loop(edge)) {
        let start = flow.start(edge.to);
        let time = flow.stretches[edge.from].times.end - 1;
        loops.insert(start, edge.to);
        let used = edge.moves.iter().filter(|moved| live.is_live(moved.target, edge.to));
        for root in used.filter_map(|moved| Some(moved.source?.root)) {
            for &Origin { site, age } in &flow.roots[root].origins {
                if start <= flow.made(site) && start <= age {
                    passes[site].push(Write { age, time, root });
                }
            }
        }
    }
    let mut clashes = Vec::new();
    for (site, (occupancy, passes)) in occupancy.iter().zip(passes).enumerate() {
        let ages = clashing_ages(occupancy, passes, meter)?;
        let loops: Vec<_> = ages.iter().filter_map(|age| loops.get(age).copied()).collect();
        if !loops.is_empty() {
            clashes.push(Clash { site, loops });
        }
    }
    Ok(clashes)
}

/// The age of the older instance, for each pair of which one is written while the other is held.
fn clashing_ages(
    occupancy: &Occupancy,
    mut writes: Vec<Write>,
    meter: &Meter,
) -> Outcome<BTreeSet<usize>> {
    let mut ages = BTreeSet::new();
    if occupancy.holds.iter().all(|hold| hold.age == FRESH) {
        return Ok(ages);
    }
    writes.extend(&occupancy.writes);
    writes.sort_unstable();
    for of_one_age in writes.chunk_by(|a, b| a.age == b.age) {
        let age = of_one_age[0].age;
        for hold in occupancy.holds.iter().filter(|hold| hold.age != age) {
            let [first, end] = [hold.times.start, hold.times.end]
                .map(|time| of_one_age.partition_point(|write| write.time < time));
            let harmless =
                of_one_age[first..end].iter().take_while(|w| w.root == hold.root).count();
            meter.pay(1 + harmless)?;
            if first + harmless < end {
                ages.insert(age.min(hold.age));
            }
        }
    }
    Ok(ages)
}
