//! Sites of which a loop needs two instances at once, which one address cannot serve.
//!
//! In UB the loop's argument gets a buffer of its own, its *home*, into which each trip copies what
//! it passes on. That is done only where no alias could tell the copy from the original. Otherwise
//! a site whose instances last for only a few trips takes that many addresses in turn.

mod arguments;
mod clash;
mod homes;
mod insert;

use std::collections::{BTreeMap, BTreeSet};

use tileproof_hivm::ir::Editor;

use self::arguments::trips_lasted;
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
    /// Nothing else is needed, once each of these sites has at least this many slots.
    Rotate(Vec<(usize, usize)>),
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
    let rotating = clashes.iter().map(|clash| Ok((clash.site, slots(ir, analysis, clash, meter)?)));
    rotating.collect::<Outcome<_>>().map(Remedy::Rotate)
}

/// Slots turn with the trips of the innermost `scf` loop, so that must be the one that carries the
/// site.
fn slots(ir: &Editor, analysis: &Analysis, clash: &Clash, meter: &Meter) -> Outcome<usize> {
    let op = ir.op(analysis.sites[clash.site].op);
    let innermost = loop_around(op).map(|(innermost, _)| innermost.id());
    if let [first] = clash.loops[..]
        && analysis.flow.edges_into(first).any(|edge| Some(edge.op) == innermost)
        && let Some(trips) = trips_lasted(analysis, clash.site, first, meter)?
    {
        return Ok(trips);
    }
    let name = op.result().map(|result| result.to_string()).unwrap_or_default();
    refuse(
        op,
        format!(
            "makes a new `{name}` while a loop still needs an earlier one, which can neither be \
             copied safely nor be avoided by taking addresses in turn; carry it in a buffer that \
             is made before the loop"
        ),
    )
}
