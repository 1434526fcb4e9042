//! Puts faults into words, and into scenes that name the same things.

mod bytes;
mod deadlock;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use tileproof_device::machine::{PoisonKind, Poisoned, Witness};
use tileproof_device::program::target::Memory;
use tileproof_device::program::{
    Buffer, Flag, FlagDepth, Instruction, Layout, Op, Origin, Position, Program, Region, Site,
};
use tileproof_tensor::Shape;

use super::fault::{Fault, Race};
use super::{Finding, Mark, Scene};

pub fn findings(program: &Program, faults: &[Fault]) -> Vec<Finding> {
    let instructions = fetch(program, faults.iter().flat_map(positions));
    let describe = |fault: &Fault| {
        let (layout, instructions) = (program.layout(), &instructions);
        let (message, lines, scene) = Default::default();
        let mut text = Text { program, layout, instructions, message, lines, scene };
        text.fault(fault);
        text.scene.bytes = bytes::disputed(layout, instructions, fault);
        let witness = match fault {
            Fault::Race(race) | Fault::DiscardedRace(race) | Fault::TwinStore(race) => {
                Some(Witness::new(race.later, race.earlier))
            }
            _ => None,
        };
        let Text { message, lines, scene, .. } = text;
        Finding { kind: fault.kind(), message, lines, witness, scene }
    };
    faults.iter().map(describe).collect()
}

pub fn unranked(program: &Program, flag: Flag, pair: [Position; 2]) -> String {
    let (layout, instructions) = (program.layout(), fetch(program, pair));
    let [Some(first), Some(second)] = pair.map(|at| instructions.get(&at)) else {
        return "A loop emits other instructions each time that it is read.".to_owned();
    };
    format!(
        "{} has a {} of {} on its {} pipe ({}) and one on its {} pipe ({}) in no fixed order, so \
         which wait takes which set depends on timing. Order the two, or give each a flag.",
        layout.core_name(pair[0].core),
        first.op.name(),
        layout.flags[flag.index()].name,
        first.pipe,
        first.origin.site,
        second.pipe,
        second.origin.site
    )
}

/// A clause that says what reaches which output.
fn poison(layout: &Layout, Poisoned { buffer, is_certain, source, kind, .. }: &Poisoned) -> String {
    let name = &layout.buffers[*buffer].name;
    let reach = if *is_certain { "reach" } else { "may reach" };
    match kind {
        PoisonKind::Uninitialised => format!("uninitialised contents of {source} {reach} `{name}`"),
        PoisonKind::Overwritten => {
            format!("elements that {reach} `{name}` are overwritten by {source}")
        }
        PoisonKind::Stray | PoisonKind::Unstated => {
            format!("the values of {source} {reach} `{name}`")
        }
    }
}

/// Such as "NRAM[0x200..0x280) of `tile`".
pub fn bytes_of(layout: &Layout, buffer: &Buffer, bytes: &Range<usize>) -> String {
    // A kernel that came as text does not say where its arguments lie.
    if layout.has_calls && buffer.memory == Memory::Gm {
        let [start, end] = [bytes.start, bytes.end].map(|at| at.saturating_sub(buffer.address));
        return format!("GM bytes {start}..{end} of `{}`", buffer.name);
    }
    format!("{}[{:#x}..{:#x}) of `{}`", buffer.memory, bytes.start, bytes.end, buffer.name)
}

fn positions(fault: &Fault) -> Vec<Position> {
    match fault {
        Fault::Instruction { at, .. }
        | Fault::StrayRead { at, .. }
        | Fault::FlagLeak { last_set: at, .. } => vec![*at],
        Fault::Race(race)
        | Fault::DiscardedRace(race)
        | Fault::TwinStore(race)
        | Fault::TwinAdd(race) => {
            vec![race.earlier, race.later]
        }
        Fault::Overlap { read, overwrite, .. } => vec![*read, *overwrite],
        Fault::FlagDepth { set, wait, .. } => [*set].into_iter().chain(*wait).collect(),
        Fault::Deadlock(blocked) => {
            let unused = blocked.iter().filter_map(|blocked| Some(blocked.unused?.1));
            blocked.iter().map(|blocked| blocked.at).chain(unused).collect()
        }
        Fault::Launch { .. } | Fault::Unwritten { .. } | Fault::Poisoned(_) => Vec::new(),
    }
}

/// Reads each core's instructions again, as far as the last one that is wanted.
fn fetch(
    program: &Program,
    wanted: impl IntoIterator<Item = Position>,
) -> BTreeMap<Position, Instruction> {
    let (mut found, mut open) = (BTreeMap::new(), None);
    for at in wanted.into_iter().collect::<BTreeSet<_>>() {
        open.take_if(|(core, _)| *core != at.core);
        let (_, cursor) = open.get_or_insert_with(|| (at.core, program.cursor(at.core)));
        while cursor.index() < at.index {
            cursor.advance();
        }
        found.extend(cursor.peek().map(|instruction| (at, instruction.clone())));
    }
    found
}

struct Text<'a> {
    program: &'a Program,
    layout: &'a Layout,
    instructions: &'a BTreeMap<Position, Instruction>,
    message: String,
    lines: Vec<u32>,
    scene: Scene,
}

impl Text<'_> {
    fn fault(&mut self, fault: &Fault) {
        let layout = self.layout;
        match fault {
            Fault::Launch { cause, buffer, .. } => {
                self.message.clone_from(cause);
                buffer.iter().for_each(|&buffer| self.placement(buffer));
            }
            Fault::Instruction { at, cause, .. } => self.instruction(*at, cause),
            Fault::StrayRead { at, cause, is_discarded } => {
                self.instruction(*at, cause);
                if *is_discarded {
                    self.note("the value reaches nothing, but the device may trap on the address");
                }
            }
            Fault::Race(race) => self.race(race),
            Fault::DiscardedRace(race) => {
                self.race(race);
                self.note("the value that is read reaches no output, branch or address");
            }
            Fault::TwinStore(race) => {
                let bytes = bytes_of(self.layout, &layout.buffers[race.buffer], &race.bytes);
                self.message =
                    format!("two cores store the same values to {bytes}, in no fixed order");
                self.point(race.earlier, " writes");
                self.point(race.later, " writes");
            }
            Fault::TwinAdd(race) => {
                let bytes = bytes_of(self.layout, &layout.buffers[race.buffer], &race.bytes);
                self.message = format!("two cores of one block add the same values to {bytes}");
                self.point(race.earlier, " adds them");
                self.point(race.later, " adds them again");
                self.note("the block's share of the sum is counted twice");
            }
            Fault::Overlap { read, overwrite, buffer, bytes } => {
                let thief = self.writer(*overwrite, bytes.start);
                let name = thief.map_or("", |thief| &layout.buffers[thief].name);
                let bytes = bytes_of(self.layout, &layout.buffers[*buffer], bytes);
                self.message = format!("{bytes} are overwritten through `{name}` while still live");
                self.point(*overwrite, " overwrites them");
                self.point(*read, " reads them afterwards");
                [*buffer].into_iter().chain(thief).for_each(|buffer| self.placement(buffer));
            }
            Fault::FlagDepth { flag, set, number, wait, waiter, .. } => {
                let spec = &layout.flags[flag.index()];
                let depth = if let FlagDepth::Counter(depth) = spec.depth { depth } else { 1 };
                self.message =
                    format!("{} holds {depth}, and may be set once more than that", spec.name);
                self.point(*set, &format!(" is number {number}"));
                let needed = number - u64::from(depth);
                wait.iter().for_each(|&wait| self.point(wait, &format!(" is number {needed}")));
                self.scene.missing_order = (self.scene.marks.len() == 2).then_some([1, 0]);
                let waiter = layout.core_name(*waiter);
                self.note(&format!(
                    "missing order: set {number} must follow wait {needed} of {waiter}"
                ));
            }
            Fault::FlagLeak { flag, last_set, sets, waiter, waits } => {
                let (name, waiter) = (&layout.flags[flag.index()].name, layout.core_name(*waiter));
                self.message =
                    format!("{name} is left set: {sets} set, {waits} waited for by {waiter}");
                self.point(*last_set, " is the last");
                self.note("a set that is left over can corrupt or hang the next launch");
            }
            Fault::Deadlock(blocked) => self.deadlock(blocked),
            Fault::Unwritten { buffer, first, .. } if first.is_empty() => {
                self.message = format!("`{}` is never written", layout.buffers[*buffer].name);
            }
            Fault::Unwritten { buffer, first, missing } => {
                let buffer = &layout.buffers[*buffer];
                let (name, total) = (&buffer.name, buffer.bytes);
                let shape = Shape(&buffer.shape);
                let elements = shape.elements().unwrap_or(0) as u128;
                let index =
                    shape.unravel((first.start as u128 * elements / total as u128) as usize);
                self.message =
                    format!("{missing} of the {total} bytes of `{name}` are never written");
                self.note(&format!("the first gap is bytes {first:?}, from element {index:?}"));
            }
            Fault::Poisoned(poisoned @ Poisoned { buffer, written, first, .. }) => {
                let index = Shape(&layout.buffers[*buffer].shape).unravel(*first);
                self.message = poison(layout, poisoned);
                self.note(&format!(
                    "the first element they spoil is {index:?}, of {written} in all"
                ));
            }
        }
    }

    fn instruction(&mut self, at: Position, cause: &str) {
        cause.clone_into(&mut self.message);
        self.point(at, "");
        let Some(Instruction { op: op @ Op::Call(call), .. }) = self.instructions.get(&at) else {
            return;
        };
        let used = op.accesses().map(|(region, _)| region.buffer());
        let buffers: BTreeSet<_> = used.chain(call.flaw.iter().map(|flaw| flaw.buffer)).collect();
        for buffer in buffers {
            if cause.contains(&format!("`{}`", self.layout.buffers[buffer].name)) {
                self.placement(buffer);
            }
        }
    }

    fn race(&mut self, race: &Race) {
        let Race { earlier, later, writes, .. } = *race;
        let bytes = bytes_of(self.layout, &self.layout.buffers[race.buffer], &race.bytes);
        self.message = match writes {
            [true, false] => format!("{bytes} may be read before they are written"),
            [false, _] => format!("{bytes} may be overwritten before they are read"),
            [true, true] => format!("{bytes} are written twice, in no fixed order"),
        };
        for (at, writes) in [earlier, later].into_iter().zip(writes) {
            self.point(at, if writes { " writes" } else { " reads" });
        }
        self.scene.missing_order = (self.scene.marks.len() == 2).then_some([0, 1]);
        let [from, to] =
            [earlier, later].map(|at| self.instructions.get(&at).map_or("", |i| i.pipe.name()));
        let [first, second] = [earlier, later].map(|at| self.layout.cores[at.core]);
        let remedy = match () {
            () if first == second && from == to => {
                format!("the {from} pipe needs a barrier between them")
            }
            () if first == second => {
                format!("the {to} pipe must wait for the {from} pipe between them")
            }
            () if first.cluster() == second.cluster() => {
                "the two cores need a barrier between them".to_owned()
            }
            () => "the two clusters need a barrier between them".to_owned(),
        };
        self.note(&format!("missing order: {remedy}"));
    }

    /// Adds a line for an instruction. `deed` follows the name of its operation.
    fn point(&mut self, at: Position, deed: &str) {
        let Some(instruction) = self.instructions.get(&at) else { return };
        let Instruction { pipe, op, origin } = instruction;
        let Origin { site, step, tile } = *origin;
        let tile = tile.map(|tile| format!(", tile {tile}")).unwrap_or_default();
        let step = if step.is_empty() { String::new() } else { format!(", {step}") };
        let (core, op) = (self.layout.core_name(at.core), op.name());
        self.message +=
            &format!("\n  --> {site} ({core}, {pipe} pipe, {at}{tile}{step}): {op}{deed}");
        self.scene.marks.push(Mark::new(at, instruction, deed));
        if let Site::Line(line) = site {
            self.cite(line);
        }
    }

    /// The buffer through which an instruction writes to an address.
    fn writer(&self, at: Position, address: usize) -> Option<usize> {
        let op = &self.instructions.get(&at)?.op;
        let Op::Call(call) = op else { return op.destination().map(Region::buffer) };
        let holds = |&buffer: &usize| {
            let buffer = &self.layout.buffers[buffer];
            (buffer.address..buffer.end()).contains(&address)
        };
        call.writes.iter().chain(&call.padding).map(Region::buffer).rfind(holds)
    }

    /// Adds a line for where a kernel's text puts a buffer.
    fn placement(&mut self, buffer: usize) {
        let buffer = &self.layout.buffers[buffer];
        if let Some(line) = buffer.line {
            let bytes = bytes_of(self.layout, buffer, &(buffer.address..buffer.end()));
            let note = format!("line {line} places {bytes}");
            self.message += &format!("\n  --> {note}");
            self.scene.notes.push((note, Some(line)));
            self.cite(line);
        }
    }

    fn cite(&mut self, line: u32) {
        if !self.lines.contains(&line) {
            self.lines.push(line);
        }
    }

    fn note(&mut self, note: &str) {
        self.message += &format!("\n  = {note}");
        self.scene.notes.push((note.to_owned(), None));
    }
}
