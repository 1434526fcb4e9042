//! What is wrong with one instruction, as a clause.

use tileproof_check::Objection;
use tileproof_device::program::{Instruction, Layout, Op, Owner, Region, overrun};

use super::Words;
use super::findings::{bytes_of, name_beside};

/// Such as ` of core 2.1`, after the name of a memory.
pub fn owner_suffix(layout: &Layout, owner: Owner) -> String {
    match owner {
        Owner::Core(core) if core < layout.cores.len() => format!(" of {}", layout.core_name(core)),
        Owner::Cluster(cluster) => format!(" of cluster {cluster}"),
        _ => String::new(),
    }
}

/// `instruction` is of this core.
pub fn clause(
    layout: &Layout,
    core: usize,
    instruction: &Instruction,
    objection: &Objection,
) -> String {
    let kind = layout.kind(core).name;
    let pipe = instruction.pipe;
    let name = |buffer: usize| &layout.buffers[buffer].name;
    let memory = |buffer: usize| layout.buffers[buffer].memory;
    match *objection {
        Objection::Rule(ref clause) => clause.to_string(),
        Objection::Halt(ref halt) => Words::halt(halt),
        Objection::Mismatch(clause) => with_operands(clause, &instruction.op),
        Objection::NoPipe => format!("a {kind} has no {pipe} pipe"),
        Objection::NoFunction(function) => {
            format!("{} has no {function} instruction", layout.target.name())
        }
        Objection::NoRoute { from, to } => format!("a {kind} cannot copy from {from} to {to}"),
        Objection::NoAccess(memory) => format!("the {pipe} pipe of a {kind} cannot reach {memory}"),
        Objection::NoParty { flag, sets, is_of_pipe } => {
            let who = if is_of_pipe { format!("the {pipe} pipe") } else { "this core".to_owned() };
            let verb = if sets { "set" } else { "wait for" };
            format!("{who} may not {verb} {}", layout.flags[flag.index()].name)
        }
        Objection::CopyLimit { what, count, limit } => {
            format!("it has {count} {what}, and a copy takes at most {limit}")
        }
        Objection::Empty { buffer } => format!("its region of `{}` is empty", name(buffer)),
        Objection::Unreachable { buffer } => {
            let owner = layout.buffers[buffer].owner;
            let place = match owner {
                Owner::Core(own) if own == core => memory(buffer).to_string(),
                _ => format!("the {}{}", memory(buffer), owner_suffix(layout, owner)),
            };
            format!("`{}` is in {place}, which this core cannot reach", name(buffer))
        }
        Objection::Strided { buffer } => {
            format!("its region of `{}` is strided; copy it to a contiguous one", name(buffer))
        }
        Objection::WritesTwice { buffer } => {
            format!("it writes some elements of `{}` twice", name(buffer))
        }
        Objection::WritesInput { buffer } => {
            format!("it writes to `{}`, which is a read-only input", name(buffer))
        }
        Objection::Outside { buffer, ref bytes } => {
            let reach = bytes.start as i128..bytes.end as i128;
            overrun(name(buffer), &reach, layout.buffers[buffer].bytes)
        }
        Objection::FarOutside { buffer } => {
            format!("`{}` lies far outside {}", name(buffer), memory(buffer))
        }
        Objection::Start { buffer, address, unit } => format!(
            "it starts at {} byte {address} in `{}`, which is not a multiple of {unit}",
            memory(buffer),
            name(buffer)
        ),
        Objection::Placed { buffer, unit } => {
            let address = layout.buffers[buffer].address;
            format!(
                "`{}` is at {} byte {address}, not a multiple of {unit}",
                name(buffer),
                memory(buffer)
            )
        }
        Objection::Pitch { buffer, bytes, unit } => {
            format!(
                "its rows of `{}` are {bytes} bytes apart, which is not a multiple of {unit}",
                name(buffer)
            )
        }
        Objection::OverwritesSource { buffer, through, ref addresses } => {
            let bytes = bytes_of(layout, buffer, addresses, through);
            let through = through
                .filter(|&other| other != buffer)
                .map(|other| format!(" through {}", name_beside(layout, other, Some(buffer))));
            format!(
                "it overwrites {bytes}{} while it still reads them",
                through.unwrap_or_default()
            )
        }
        Objection::OverwritesTensor { buffer } => {
            format!("it overwrites the tensor `{}` through another buffer", name(buffer))
        }
        Objection::Flaw(ref flaw) => Words::flaw(flaw),
    }
}

fn with_operands(clause: &str, op: &Op) -> String {
    let described = |region: &Region| format!("{} × {}", region.len(), region.dtype());
    let sources: Vec<_> = op.sources().map(described).collect();
    match op.destination() {
        Some(to) if !sources.is_empty() && !op.regions().any(Region::is_malformed) => {
            format!("{clause}: it writes {}, and reads {}", described(to), sources.join(" and "))
        }
        _ => clause.to_owned(),
    }
}
