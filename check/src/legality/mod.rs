//! What is wrong with a launch or an instruction under any order.

mod calls;
mod objection;
mod operands;

use tileproof_device::program::target::Pipe;
use tileproof_device::program::{
    Buffer, Flag, Instruction, Layout, Op, Operands, Owner, Position, Region, Role, Value,
};

pub use self::objection::Objection;
use super::fault::{Fault, Faults, Variety};

/// Accesses to a buffer that ends above this are left out. It already has a `bounds` finding.
pub const MAX_ADDRESS: usize = 1 << 60;

pub fn check_layout(layout: &Layout, faults: &mut Faults) {
    layout.refusals.iter().for_each(|refusal| faults.add(Fault::Refused(refusal.clone())));
    for spec in &layout.target.spec().memories {
        let buffers = layout.buffers.iter().enumerate().filter(|(_, b)| b.memory == spec.memory);
        // Of equal ones, the first.
        let highest = buffers.rev().max_by_key(|(_, buffer)| buffer.end());
        if let Some((buffer, _)) = highest.filter(|(_, buffer)| buffer.end() > spec.capacity) {
            faults.add(Fault::Overflow { buffer });
        }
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
    let Instruction { pipe, op, origin } = instruction;
    // The rest of such a call is still checked: its regions have only the parts inside their buffers.
    if let Op::Call(call) = op
        && let Some(flaw) = &call.routine.flaw
    {
        faults.add_once(
            origin,
            Variety::Alone,
            Fault::Instruction(at, Objection::Flaw(flaw.clone())),
        );
    }
    let mut regions = Operands::new();
    op.each_source(|from| regions.push(from));
    regions.extend(op.destination());
    let rules = Rules { layout, core: at.core, pipe: *pipe, op, regions: &regions };
    let meaning = rules.meaning();
    let has_meaning = meaning.is_ok();
    if let Err(objection) = meaning.and_then(|()| rules.operands(faults)) {
        faults.add_once(origin, Variety::Alone, Fault::Instruction(at, objection));
    }
    has_meaning
}

struct Rules<'a> {
    layout: &'a Layout,
    core: usize,
    pipe: Pipe,
    op: &'a Op,
    /// Its sources, then its destination.
    regions: &'a [&'a Region],
}

/// `Err` if an instruction breaks the rule that this clause states.
fn broken(clause: &'static str) -> Result<(), Objection> {
    Err(Objection::rule(clause))
}

impl Rules<'_> {
    /// Faults after which it is unknown which bytes the instruction touches.
    #[inline]
    fn meaning(&self) -> Result<(), Objection> {
        if self.pipe != Pipe::Scalar && self.layout.kind(self.core).pipe(self.pipe).is_none() {
            return Err(Objection::NoPipe);
        }
        match self.op {
            Op::Illegal(clause) => broken(clause),
            Op::Call(call) => self.call_meaning(call),
            Op::Set(flag) => self.party(*flag, true),
            Op::Wait(flag) => self.party(*flag, false),
            Op::Join(_) | Op::Compute { to: Value::Register(_), .. }
                if self.pipe != Pipe::Scalar =>
            {
                broken("only the scalar pipe can do that")
            }
            op => {
                op.mismatch().map_or(Ok(()), |clause| Err(Objection::Mismatch(clause)))?;
                self.regions.iter().try_for_each(|region| self.region(region))?;
                let input = op.destination().filter(|to| self.buffer(to).role == Role::Input);
                input.map_or(Ok(()), |to| Err(Objection::WritesInput { buffer: to.buffer() }))
            }
        }
    }

    fn party(&self, flag: Flag, sets: bool) -> Result<(), Objection> {
        let Some(spec) = self.layout.flags.get(flag.index()) else {
            return broken("its flag belongs to another program");
        };
        let parties = if sets { &spec.setters } else { &spec.waiters };
        let pipes = &spec.pipes[usize::from(!sets)];
        let is_party = parties.binary_search(&self.core).is_ok();
        if is_party && (pipes.is_empty() || pipes.contains(&self.pipe)) {
            return Ok(());
        }
        Err(Objection::NoParty { flag, sets, is_of_pipe: is_party })
    }

    fn buffer(&self, region: &Region) -> &Buffer {
        &self.layout.buffers[region.buffer()]
    }

    #[inline]
    fn region(&self, region: &Region) -> Result<(), Objection> {
        let buffer = region.buffer();
        let known = self.layout.buffers.get(buffer);
        let Some(declared) = known.filter(|declared| declared.memory == region.memory()) else {
            return broken("its region belongs to another program");
        };
        let is_reachable = match declared.owner {
            Owner::Core(core) => core == self.core,
            Owner::Cluster(cluster) => cluster == self.layout.cores[self.core].cluster(),
            Owner::Device => true,
        };
        if region.is_empty() {
            Err(Objection::Empty { buffer })
        } else if !is_reachable {
            Err(Objection::Unreachable { buffer })
        } else if region.end() > declared.bytes {
            Err(Objection::Outside { buffer, bytes: region.offset()..region.end() })
        } else if declared.end() > MAX_ADDRESS {
            Err(Objection::FarOutside { buffer })
        } else {
            Ok(())
        }
    }
}
