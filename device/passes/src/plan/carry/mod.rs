//! Sites of which a loop needs two instances at once, which one address cannot serve.
//!
//! In UB the loop's argument gets a buffer of its own, its *home*, into which each trip copies what it
//! passes on. That is done only where no alias could tell the copy from the original. Otherwise a site
//! whose instances last for two trips at most takes two addresses in turn.

mod clash;
mod homes;
mod insert;

use std::collections::{BTreeMap, BTreeSet};

use tileproof_hivm::ir::Editor;

use self::clash::{Clash, clashes};
use self::homes::Homes;
pub use self::insert::Copies;
use super::Analysis;
use super::meter::Meter;
use super::site::loop_around;
use crate::refusal::{Outcome, refuse};

pub enum Remedy {
    /// The function is to be analysed again once these are in.
    Copy(Copies),
    /// Nothing else is needed, once these sites have at least two slots.
    Alternate(Vec<usize>),
}

pub fn remedy(ir: &Editor, analysis: &Analysis, may_copy: bool, meter: &Meter) -> Outcome<Remedy> {
    let clashes = clashes(analysis, meter)?;
    if may_copy && !clashes.is_empty() {
        let homes = Homes::new(ir, analysis, meter)?;
        let mut chosen: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for clash in &clashes {
            // What an inner loop keeps in a home no longer reaches the loops around it.
            let Some(&first) = clash.loops.last() else { continue };
            if let Some(arguments) = homes.arguments_to_house(clash.site, first)? {
                chosen.entry(first).or_default().extend(arguments);
            }
        }
        if !chosen.is_empty() {
            let mut copies = Copies::default();
            for (first, arguments) in chosen {
                homes.house(first, &arguments, &mut copies)?;
            }
            return Ok(Remedy::Copy(copies));
        }
    }
    let alternating = clashes.iter().map(|clash| alternate(ir, analysis, clash));
    alternating.collect::<Outcome<_>>().map(Remedy::Alternate)
}

/// Slots turn with the trips of the innermost `scf` loop, so that must be the one that carries it.
fn alternate(ir: &Editor, analysis: &Analysis, clash: &Clash) -> Outcome<usize> {
    let (flow, op) = (&analysis.flow, ir.op(analysis.sites[clash.site].op));
    let innermost = loop_around(op).map(|(innermost, _)| innermost.id());
    let is_innermost = |&first: &usize| flow.edges_into(first).any(|e| Some(e.op) == innermost);
    if !clash.outlasts_a_trip && clash.loops.iter().all(is_innermost) {
        return Ok(clash.site);
    }
    let name = op.result().map(|result| result.to_string()).unwrap_or_default();
    refuse(
        op,
        format!(
            "makes a new `{name}` while a loop still needs an earlier one. Two addresses would not \
             keep them apart, and the earlier one cannot safely be copied; carry it in a buffer \
             that is made before the loop"
        ),
    )
}
