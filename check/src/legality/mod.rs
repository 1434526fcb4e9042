//! What is wrong with a launch or an instruction under any order.

mod calls;
mod manner;

use tileproof_device::program::target::Pipe;
use tileproof_device::program::{
    Buffer, Flag, Instruction, Layout, Op, Owner, Position, Region, Role, Value,
};

use super::FindingKind::{self, Bounds, InvalidLaunch};
use super::fault::{Fault, Faults};

/// Accesses to a buffer that ends above this are left out. It already has a `bounds` finding.
const MAX_ADDRESS: usize = 1 << 60;

/// The kind of a fault, and its cause as a clause.
type Objection = (FindingKind, String);

pub fn check_layout(layout: &Layout, faults: &mut Faults) {
    for cause in &layout.refusals {
        faults.add(Fault::Launch { kind: InvalidLaunch, cause: cause.clone(), buffer: None });
    }
    for spec in &layout.target.spec().memories {
        let buffers = layout.buffers.iter().enumerate().filter(|(_, b)| b.memory == spec.memory);
        let highest = buffers.rev().max_by_key(|(_, buffer)| buffer.end());
        if let Some((index, buffer)) = highest.filter(|(_, b)| b.end() > spec.capacity) {
            let (memory, end, capacity) = (spec.memory, buffer.end(), spec.capacity);
            let cause = format!(
                "{memory}{} is {} bytes short: `{}` ends at byte {end}, and {capacity} are usable",
                owner_suffix(layout, buffer.owner),
                end - capacity,
                buffer.name
            );
            faults.add(Fault::Launch { kind: Bounds, cause, buffer: Some(index) });
        }
    }
}

fn owner_suffix(layout: &Layout, owner: Owner) -> String {
    match owner {
        Owner::Core(core) if core < layout.cores.len() => format!(" of {}", layout.core_name(core)),
        Owner::Cluster(cluster) => format!(" of cluster {cluster}"),
        _ => String::new(),
    }
}

/// Returns whether the instruction has a meaning, so that its order and accesses can be checked.
#[inline]
pub fn check_instruction(
    layout: &Layout,
    at: Position,
    instruction: &Instruction,
    faults: &mut Faults,
) -> bool {
    let rules = Rules { layout, core: at.core, pipe: instruction.pipe, op: &instruction.op };
    if let Op::Call(call) = &instruction.op
        && let Some(flaw) = &call.flaw
    {
        calls::report_flaw(flaw, at, &instruction.origin, faults);
    }
    let meaning = rules.meaning();
    let has_meaning = meaning.is_ok();
    if let Err((kind, cause)) = meaning.and_then(|()| rules.manner(faults)) {
        faults.add_once(kind, &instruction.origin, 1, || Fault::Instruction { kind, at, cause });
    }
    has_meaning
}

struct Rules<'a> {
    layout: &'a Layout,
    core: usize,
    pipe: Pipe,
    op: &'a Op,
}

fn invalid<T>(cause: impl Into<String>) -> Result<T, Objection> {
    Err((InvalidLaunch, cause.into()))
}

#[cold]
fn with_operands(cause: &str, op: &Op) -> String {
    let described = |region: &Region| format!("{} × {}", region.len(), region.dtype());
    let sources: Vec<_> = op.sources().map(described).collect();
    match op.destination() {
        Some(to) if !sources.is_empty() && !op.regions().any(Region::is_malformed) => {
            format!("{cause}: it writes {}, and reads {}", described(to), sources.join(" and "))
        }
        _ => cause.to_owned(),
    }
}

impl Rules<'_> {
    /// Faults after which it is unknown which bytes the instruction touches.
    #[inline]
    fn meaning(&self) -> Result<(), Objection> {
        let kind = self.layout.kind(self.core);
        if self.pipe != Pipe::Scalar && kind.pipe(self.pipe).is_none() {
            return invalid(format!("a {} has no {} pipe", kind.name, self.pipe));
        }
        match self.op {
            Op::Illegal(cause) => invalid(*cause),
            Op::Call(call) => self.call_meaning(call),
            Op::Set(flag) => self.party(*flag, true),
            Op::Wait(flag) => self.party(*flag, false),
            Op::Join(_) | Op::Compute { to: Value::Register(_), .. }
                if self.pipe != Pipe::Scalar =>
            {
                invalid("only the scalar pipe can do that")
            }
            op => {
                op.mismatch().map_or(Ok(()), |cause| invalid(with_operands(cause, op)))?;
                op.regions().try_for_each(|region| self.region(region))?;
                match op.destination().map(|to| self.buffer(to)) {
                    Some(Buffer { role: Role::Input, name, .. }) => {
                        Err((Bounds, format!("it writes to `{name}`, which is a read-only input")))
                    }
                    _ => Ok(()),
                }
            }
        }
    }

    fn party(&self, flag: Flag, sets: bool) -> Result<(), Objection> {
        let Some(spec) = self.layout.flags.get(flag.index()) else {
            return invalid("its flag belongs to another program");
        };
        let (parties, verb) =
            if sets { (&spec.setters, "set") } else { (&spec.waiters, "wait for") };
        let pipes = &spec.pipes[usize::from(!sets)];
        match parties.binary_search(&self.core) {
            Ok(_) if pipes.is_empty() || pipes.contains(&self.pipe) => Ok(()),
            Ok(_) => invalid(format!("the {} pipe may not {verb} {}", self.pipe, spec.name)),
            Err(_) => invalid(format!("this core may not {verb} {}", spec.name)),
        }
    }

    fn buffer(&self, region: &Region) -> &Buffer {
        &self.layout.buffers[region.buffer()]
    }

    #[inline]
    fn region(&self, region: &Region) -> Result<(), Objection> {
        let known = self.layout.buffers.get(region.buffer());
        let Some(buffer) = known.filter(|buffer| buffer.memory == region.memory()) else {
            return invalid("its region belongs to another program");
        };
        let Buffer { name, memory, owner, bytes, .. } = buffer;
        let is_reachable = match *owner {
            Owner::Core(core) => core == self.core,
            Owner::Cluster(cluster) => cluster == self.layout.cores[self.core].cluster(),
            Owner::Device => true,
        };
        if region.is_empty() {
            invalid(format!("its region of `{name}` is empty"))
        } else if !is_reachable {
            let owner = owner_suffix(self.layout, *owner);
            invalid(format!("`{name}` is in the {memory}{owner}, which this core cannot reach"))
        } else if region.end() > *bytes {
            let (start, end) = (region.offset(), region.end());
            Err((Bounds, format!("it reaches bytes {start}..{end} of `{name}`, which has {bytes}")))
        } else if buffer.end() > MAX_ADDRESS {
            Err((Bounds, format!("`{name}` lies far outside {memory}")))
        } else {
            Ok(())
        }
    }
}
