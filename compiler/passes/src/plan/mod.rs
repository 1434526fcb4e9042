//! Gives buffers their addresses: local ones a `pointer_cast`, or those in the workspace an offset.
//!
//! The planned module computes the same values when its ops run in program order. The syncs that
//! make pipes and cores keep that order are put in afterwards, from the addresses. Contents that
//! were never written may change.
//!
//! For each function:
//!
//! 1. `flow` finds the allocations that each value may stand for, and `occupancy` when each is needed.
//! 2. `carry` parts the buffers that one allocation gives on different trips of a loop.
//! 3. `groups` joins the allocations that can have one address, and `packing` places the groups.

mod calls;
mod carry;
mod effect;
mod flow;
mod groups;
mod in_place;
mod liveness;
mod memory;
mod meter;
mod occupancy;
mod options;
mod packing;
#[cfg(feature = "testing")]
mod random;
mod reach;
mod rewrite;
mod site;
mod timeline;

use std::collections::{BTreeSet, HashMap};

use tileproof_hivm::ir::{Editor, Op, OpId};
use tileproof_pack::Buffer;

use self::calls::{Function, Taken};
use self::carry::Remedy;
use self::flow::Flow;
use self::groups::{Reuse, groups};
use self::liveness::Liveness;
use self::meter::Meter;
use self::occupancy::{Occupancy, occupancy};
pub use self::options::Options;
use self::packing::{Grouping, Packed, Packer};
#[cfg(feature = "testing")]
pub use self::random::{planning_keeps_meaning, random_module};
use self::rewrite::Rewriter;
use self::site::Site;
use crate::refusal::{Outcome, Refusal, refuse};

/// Each round of copies settles a level of loops.
const MAX_ROUNDS: usize = 2 * tileproof_hivm::limits::REGION_DEPTH;

/// The packing of one memory of one function, in bytes.
///
/// Allocations that were given one address on purpose are one buffer here, and each slot of a
/// multi-buffer is another. Lifetimes count ops.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    /// Without the `@`.
    pub function: String,
    /// `workspace`, or an address space such as `ub`.
    pub memory: String,
    /// Their sizes are not rounded up.
    pub buffers: Vec<Buffer>,
    /// One for each buffer.
    pub offsets: Vec<u64>,
    /// The workspace has none.
    pub capacity: Option<u64>,
    /// The end of the highest buffer, which need not be aligned.
    pub peak: u64,
}

/// What is known of one function. It is stale once the function changes.
struct Analysis {
    sites: Vec<Site>,
    flow: Flow,
    live: Liveness,
    /// For each site.
    occupancy: Vec<Occupancy>,
}

/// Plans every function that runs on the device.
///
/// # Errors
/// If the buffers do not fit, or the plan could not be sure to keep the module's meaning.
/// The module may then be partly rewritten.
pub fn plan_memory(ir: &mut Editor, options: &Options) -> Result<Vec<Plan>, Refusal> {
    let mut plans = Vec::new();
    let mut taken_by: HashMap<OpId, Taken> = HashMap::new();
    for mut function in calls::callees_first(ir, options)? {
        for taken in function.callees.iter().filter_map(|callee| taken_by.get(callee)) {
            function.taken.add(taken);
        }
        plans.extend(plan_function(ir, &mut function, options)?);
        taken_by.insert(function.op, function.taken);
    }
    Ok(plans)
}

fn plan_function(
    ir: &mut Editor,
    function: &mut Function,
    options: &Options,
) -> Outcome<Vec<Plan>> {
    refuse_hidden_sites(ir.op(function.op), options)?;
    rewrite::erase_unused(ir, function.op, options);
    let op = ir.op(function.op);
    let has_sites = op.walk().any(|op| site::is_site(op, options));
    let Some(entry) = op.body("body").map(|entry| entry.id()).filter(|_| has_sites) else {
        return Ok(Vec::new());
    };
    let is_synchronised = is_synchronised(op, options);
    let analysis = settled_analysis(ir, function, options, !is_synchronised)?;
    let op = ir.op(function.op);
    if function.is_called {
        refuse_returned_buffers(op, &analysis.flow)?;
    }

    let choices: &[_] = match (options.plans_workspace, options.reuses_workspace) {
        _ if is_synchronised => &[Reuse::None],
        (true, false) => &[Reuse::Carried],
        _ => &[Reuse::Any, Reuse::Shrinking, Reuse::Alike, Reuse::Lifetimes],
    };
    let groupings =
        choices.iter().map(|&reuse| Grouping { reuse, groups: groups(&analysis, reuse) });
    let groupings: Vec<_> = groupings.collect();
    let mut plans = Vec::new();
    let mut placed = Vec::new();
    let taken = function.taken.clone();
    for pool in BTreeSet::from_iter(analysis.sites.iter().map(|site| site.pool)) {
        let floor = taken.floor(ir, pool.memory)?;
        let packer = Packer { ir, function: op, analysis: &analysis, pool, floor };
        let Packed { plan, addresses } = packer.pack(&groupings).or_else(|refusal| {
            let clause = "already has syncs, which would not cover reuse, and does not fit without";
            if is_synchronised { refuse(op, clause) } else { Err(refusal) }
        })?;
        for (group, all) in addresses {
            placed.extend(rewrite::share_out(ir, &analysis.sites, group, &all));
        }
        refuse_short_workspace(op, &plan)?;
        function.taken.raise(pool.memory, Ok(plan.peak));
        plans.push(plan);
    }

    placed.sort_unstable();
    rewrite::erase_deallocations(ir, function.op, &analysis.flow);
    let mut rewriter = Rewriter::new(ir, entry);
    placed.iter().for_each(|(site, addresses)| rewriter.place(analysis.sites[*site].op, addresses));
    Ok(plans)
}

/// Analyses a function, and changes it until each site can make do with its slots.
fn settled_analysis(
    ir: &mut Editor,
    function: &Function,
    options: &Options,
    may_copy: bool,
) -> Outcome<Analysis> {
    let meter = Meter::of(ir.op(function.op));
    let mut round = 0;
    loop {
        let op = ir.op(function.op);
        let sites = site::sites(ir, op, function.is_called, options)?;
        let flow = Flow::of(ir, op, &sites, options, &meter)?;
        let live = Liveness::of(&flow, |_| true, &meter)?;
        let occupancy = occupancy(&flow, &live, &meter)?;
        let mut analysis = Analysis { sites, flow, live, occupancy };
        match carry::remedy(ir, &analysis, may_copy && round < MAX_ROUNDS, &meter)? {
            Remedy::Copy(copies) => copies.insert(ir),
            Remedy::Rotate(rotating) => {
                for (site, slots) in rotating {
                    analysis.sites[site].slots = analysis.sites[site].slots.max(slots);
                }
                return Ok(analysis);
            }
        }
        round += 1;
    }
}

/// Syncs that are already there order only the buffers that they were written for.
fn is_synchronised(function: Op, options: &Options) -> bool {
    let wait = if options.plans_workspace { "sync_block_wait" } else { "wait_flag" };
    function.walk().any(|op| op.name().strip_prefix("hivm.hir.") == Some(wait))
}

/// An op that was kept as text may be a site, or have sites in its regions.
fn refuse_hidden_sites(function: Op, options: &Options) -> Outcome {
    let name = if options.plans_workspace { "memref_ext.alloc_workspace" } else { "memref.alloc" };
    let hides = |op: &Op| {
        op.unknown().is_some_and(|unknown| unknown.name.starts_with(name))
            || op.opaque_text().is_some_and(|text| text.contains(name))
    };
    let clause = "makes a buffer to be planned, in a way that is not known";
    function.walk().find(hides).map_or(Ok(()), |op| refuse(op, clause))
}

fn refuse_returned_buffers(function: Op, flow: &Flow) -> Outcome {
    let returns = function.walk().filter(|op| op.name() == "func.return");
    let clause = "gives its caller a buffer that the next call would overwrite; inline the call";
    let mut escaping = returns.filter(|op| op.operands().any(|value| flow.is_planned(value)));
    escaping.next().map_or(Ok(()), |op| refuse(op, clause))
}

/// A module may already tell the host how much workspace to provide.
fn refuse_short_workspace(function: Op, plan: &Plan) -> Outcome {
    let name = format!("{}_infer_workspace_shape_function", plan.function);
    let host = plan.capacity.is_none().then(|| function.module().function(&name)).flatten();
    let Some(end) = host.and_then(|host| host.body("body")?.terminator()) else { return Ok(()) };
    match end.operands().next().and_then(memory::integer) {
        Some(bytes) if bytes < plan.peak as i64 => refuse(
            end,
            format!("asks for {bytes} bytes of workspace, but the plan needs {}", plan.peak),
        ),
        _ => Ok(()),
    }
}
