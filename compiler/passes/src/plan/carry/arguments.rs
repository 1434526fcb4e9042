//! How a site's instances pass among the arguments of a loop, which is named by its first stretch.

use std::collections::{BTreeSet, HashSet};

use crate::plan::Analysis;
use crate::plan::flow::{Flow, Move, Origin};
use crate::plan::meter::Meter;
use crate::plan::site::MAX_SLOTS;
use crate::refusal::Outcome;

/// The live arguments through which a loop carries a site. Any that is set from one is among them.
pub fn carriers(analysis: &Analysis, site: usize, first: usize) -> Vec<usize> {
    let Analysis { flow, live, occupancy, .. } = analysis;
    let carried = Origin { site, age: flow.start(first) };
    let carries = |&root: &usize| {
        let is_argument = flow.roots[root].stretch == first;
        is_argument && flow.roots[root].origins.contains(&carried) && live.is_live(root, first)
    };
    occupancy[site].roots.iter().copied().filter(carries).collect()
}

/// The arguments of a loop that a move's source may be a view of.
pub fn arguments_behind(
    flow: &Flow,
    moved: Move,
    first: usize,
    meter: &Meter,
) -> Outcome<BTreeSet<usize>> {
    let mut seen = HashSet::new();
    let mut arguments = BTreeSet::new();
    let mut pending = Vec::from_iter(moved.source.map(|view| view.root));
    while let Some(index) = pending.pop() {
        meter.pay(1)?;
        let root = &flow.roots[index];
        if root.born == flow.start(first) {
            arguments.insert(index);
        } else if flow.start(first) < root.born && seen.insert(index) {
            pending.extend(root.sources.iter().map(|&(source, _)| source));
        }
    }
    Ok(arguments)
}

/// The most trips in which one instance is used, unless that has no small bound.
pub fn trips_lasted(
    analysis: &Analysis,
    site: usize,
    first: usize,
    meter: &Meter,
) -> Outcome<Option<usize>> {
    let flow = &analysis.flow;
    let carriers = BTreeSet::from_iter(carriers(analysis, site, first));
    let moves =
        flow.edges_into(first).filter(|edge| flow.closes_loop(edge)).flat_map(|edge| &edge.moves);
    let mut steps = Vec::new();
    for &moved in moves.filter(|moved| carriers.contains(&moved.target)) {
        let sources = arguments_behind(flow, moved, first, meter)?;
        steps.extend(sources.into_iter().map(|source| (source, moved.target)));
    }
    // The arguments that an instance may be after this many trips.
    let mut holders = carriers;
    for trips in 1..=MAX_SLOTS as usize {
        if holders.is_empty() {
            return Ok(Some(trips));
        }
        meter.pay(steps.len())?;
        holders =
            steps.iter().filter(|(from, _)| holders.contains(from)).map(|&(_, to)| to).collect();
    }
    Ok(None)
}
