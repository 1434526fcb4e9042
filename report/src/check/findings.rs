//! Puts faults into words, and into scenes that name the same things.

use std::collections::BTreeMap;
use std::ops::Range;

use tileproof_check::{Fault, FindingKind, Objection, Race};
use tileproof_device::machine::{Poisoned, Witness};
use tileproof_device::program::{
    Buffer, FlagDepth, Instruction, Layout, Op, Origin, Owner, Place, PoisonKind, Position,
    Program, Region, Site,
};
use tileproof_tensor::Shape;

use super::objections::{self, owner_suffix};
use super::{Finding, Mark, Scene, Words, bytes, remedy};

pub fn describe(program: &Program, faults: &[Fault]) -> Vec<Finding> {
    let layout = program.layout();
    let instructions = &program.fetch(faults.iter().flat_map(positions));
    let describe = |fault: &Fault| {
        let mut text = Text { program, layout, instructions, found: plain(fault.kind(), "", &[]) };
        text.fault(fault);
        if let Fault::Race(race) = fault
            && let Some(remedy) = remedy::for_race(layout, instructions, faults, race)
        {
            text.note(&remedy);
        }
        text.found.scene.bytes = bytes::disputed(layout, instructions, fault);
        if let Fault::Race(race) | Fault::DiscardedRace(race) | Fault::TwinStore(race) = fault {
            text.found.witness = Some(Witness::new(race.later, race.earlier));
        }
        text.found
    };
    faults.iter().map(describe).collect()
}

/// A finding that names no instruction.
pub fn plain(kind: FindingKind, headline: &str, notes: &[String]) -> Finding {
    let scene = Scene { headline: headline.to_owned(), ..Scene::default() };
    let message = headline.to_owned();
    let mut finding =
        Finding { kind, message, lines: Vec::new(), places: Vec::new(), witness: None, scene };
    notes.iter().for_each(|note| finding.note(note));
    finding
}

impl Finding {
    /// One that names no instruction, but lines of a user's source, each with what it does.
    #[doc(hidden)]
    pub fn at(
        kind: FindingKind,
        headline: &str,
        deeds: &[(Place, String)],
        notes: &[String],
    ) -> Self {
        let mut finding = plain(kind, headline, &[]);
        for (place, deed) in deeds {
            let note = format!("{place} {deed}");
            finding.message += &format!("\n  --> {note}");
            finding.scene.notes.push((note, Some(place.line)));
            finding.lines.push(place.line);
            finding.cite(place.clone(), deed.clone(), true);
        }
        notes.iter().for_each(|note| finding.note(note));
        finding
    }

    /// The last line of its message is about this place.
    fn cite(&mut self, place: Place, label: String, names_files: bool) {
        for caller in place.chain().skip(1) {
            let spelled =
                if names_files { caller.to_string() } else { format!("line {}", caller.line) };
            self.message += &format!("\n      called from {spelled}");
            self.scene.labels.push((caller.clone(), "the call".to_owned()));
        }
        self.places.extend((!self.places.contains(&place)).then(|| place.clone()));
        self.scene.labels.push((place, label));
    }

    pub(super) fn note(&mut self, note: &str) {
        self.message += &format!("\n  = {note}");
        self.scene.notes.push((note.to_owned(), None));
    }
}

/// A clause that says what reaches which output.
fn poison(Poisoned { name, is_certain, cause, kind, .. }: &Poisoned) -> String {
    let source = Words::cause(cause);
    let reach = if *is_certain { "reach" } else { "may reach" };
    match kind {
        PoisonKind::Uninitialised => format!("uninitialised contents of {source} {reach} `{name}`"),
        PoisonKind::Overwritten => {
            format!("elements that {reach} `{name}` are overwritten by {source}")
        }
        PoisonKind::Outside | PoisonKind::Unstated => {
            format!("the values of {source} {reach} `{name}`")
        }
    }
}

/// Such as `trip 2`, or in nested loops `trip 2.0`, if a loop places the buffer.
pub fn trips(buffer: &Buffer) -> Option<String> {
    let trips: Vec<_> = buffer.placement.as_ref()?.trips.iter().map(u32::to_string).collect();
    (!trips.is_empty()).then(|| format!("trip {}", trips.join(".")))
}

/// A buffer's name. If it could be taken for another buffer that is named beside it, it says which it is.
pub fn name_beside(layout: &Layout, buffer: usize, other: Option<usize>) -> String {
    let own = &layout.buffers[buffer];
    let name = &own.name;
    let Some(other) = other.filter(|&other| other != buffer && layout.buffers[other].name == *name)
    else {
        return format!("`{name}`");
    };
    match trips(own) {
        Some(trip) if trips(own) != trips(&layout.buffers[other]) => format!("`{name}` of {trip}"),
        _ => format!("the {} `{name}`", if buffer < other { "earlier" } else { "later" }),
    }
}

/// Such as "NRAM[0x200..0x280) of `tile`".
pub fn bytes_of(
    layout: &Layout,
    buffer: usize,
    bytes: &Range<usize>,
    beside: Option<usize>,
) -> String {
    let name = name_beside(layout, buffer, beside);
    let Buffer { memory, owner, address, .. } = layout.buffers[buffer];
    // A front end does not say where its arguments lie.
    if layout.is_recorded && owner == Owner::Device {
        let [start, end] = [bytes.start, bytes.end].map(|at| at.saturating_sub(address));
        return format!("{memory} bytes {start}..{end} of {name}");
    }
    format!("{memory}[{:#x}..{:#x}) of {name}", bytes.start, bytes.end)
}

fn positions(fault: &Fault) -> Vec<Position> {
    match fault {
        Fault::Instruction(at, _)
        | Fault::DiscardedRead(at, _)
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
        Fault::Refused(_)
        | Fault::Overflow { .. }
        | Fault::Unwritten { .. }
        | Fault::Poisoned(_) => Vec::new(),
    }
}

pub(super) struct Text<'a> {
    pub program: &'a Program,
    pub layout: &'a Layout,
    pub instructions: &'a BTreeMap<Position, Instruction>,
    pub found: Finding,
}

impl Text<'_> {
    /// It must come first.
    pub fn headline(&mut self, headline: String) {
        self.found.message.clone_from(&headline);
        self.found.scene.headline = headline;
    }

    fn fault(&mut self, fault: &Fault) {
        let layout = self.layout;
        match fault {
            Fault::Refused(refusal) => self.headline(refusal.to_string()),
            Fault::Overflow { buffer } => {
                let Buffer { name, memory, owner, .. } = &layout.buffers[*buffer];
                let end = layout.buffers[*buffer].end();
                let capacity = layout.target.capacity(*memory);
                self.headline(format!(
                    "{memory}{} is {} bytes short: `{name}` ends at byte {end}, and {capacity} are usable",
                    owner_suffix(layout, *owner),
                    end - capacity,
                ));
                self.placement(*buffer);
            }
            Fault::Instruction(at, objection) => self.instruction(*at, objection),
            Fault::DiscardedRead(at, flaw) => {
                self.instruction(*at, &Objection::Flaw(flaw.clone()));
                self.note("the value reaches nothing, but the device may trap on the address");
            }
            Fault::Race(race) => self.race(race),
            Fault::DiscardedRace(race) => {
                self.race(race);
                self.note("the value that is read reaches no output, branch or address");
            }
            Fault::TwinStore(race) => {
                let bytes = bytes_of(self.layout, race.buffer, &race.bytes, None);
                self.headline(format!(
                    "two cores store the same values to {bytes}, in no fixed order"
                ));
                self.point(race.earlier, " writes");
                self.point(race.later, " writes");
            }
            Fault::TwinAdd(race) => {
                let bytes = bytes_of(self.layout, race.buffer, &race.bytes, None);
                self.headline(format!("two cores of one block add the same values to {bytes}"));
                self.point(race.earlier, " adds them");
                self.point(race.later, " adds them again");
                self.note("the block's share of the sum is counted twice");
            }
            Fault::Overlap { read, overwrite, buffer, bytes } => {
                let thief = self.writer(*overwrite, bytes.start);
                let other = thief.map_or("another buffer".to_owned(), |thief| {
                    name_beside(layout, thief, Some(*buffer))
                });
                let bytes = bytes_of(layout, *buffer, bytes, thief);
                self.headline(format!("{bytes} are overwritten through {other} while still live"));
                self.point(*overwrite, " overwrites them");
                self.point(*read, " reads them afterwards");
                [*buffer].into_iter().chain(thief).for_each(|buffer| self.placement(buffer));
            }
            Fault::FlagDepth { flag, set, number, wait, waiter, .. } => {
                let spec = &layout.flags[flag.index()];
                let depth = if let FlagDepth::Counter(depth) = spec.depth { depth } else { 1 };
                self.headline(format!(
                    "{} holds {depth}, and may be set once more than that",
                    spec.name
                ));
                self.point(*set, &format!(" is number {number}"));
                let needed = number - u64::from(depth);
                wait.iter().for_each(|&wait| self.point(wait, &format!(" is number {needed}")));
                self.found.scene.missing_order =
                    (self.found.scene.marks.len() == 2).then_some([1, 0]);
                let waiter = layout.core_name(*waiter);
                self.note(&format!(
                    "missing order: set {number} must follow wait {needed} of {waiter}"
                ));
            }
            Fault::FlagLeak { flag, last_set, sets, waiter, waits } => {
                let name = &layout.flags[flag.index()].name;
                let waiter = layout.core_name(*waiter);
                self.headline(format!(
                    "{name} is left set: {sets} set, {waits} waited for by {waiter}"
                ));
                self.point(*last_set, " is the last");
                self.note("a set that is left over can corrupt or hang the next launch");
            }
            Fault::Deadlock(blocked) => self.deadlock(blocked),
            Fault::Unwritten { buffer, first, .. } if first.is_empty() => {
                self.headline(format!("`{}` is never written", layout.buffers[*buffer].name));
            }
            Fault::Unwritten { buffer, first, missing } => {
                let buffer = &layout.buffers[*buffer];
                let name = &buffer.name;
                let total = buffer.bytes;
                let shape = Shape(&buffer.shape);
                let elements = shape.elements().unwrap_or(0) as u128;
                let index =
                    shape.unravel((first.start as u128 * elements / total as u128) as usize);
                self.headline(format!(
                    "{missing} of the {total} bytes of `{name}` are never written"
                ));
                self.note(&format!("the first gap is bytes {first:?}, from element {index:?}"));
            }
            Fault::Poisoned(poisoned @ Poisoned { buffer, elements, first, .. }) => {
                let index = Shape(&layout.buffers[*buffer].shape).unravel(*first);
                self.headline(poison(poisoned));
                if let Some(site) = self.store_of(*buffer, *first) {
                    self.refer(site, "stores them");
                }
                self.note(&format!(
                    "the first element they spoil is {index:?}, of {elements} in all"
                ));
            }
        }
    }

    fn instruction(&mut self, at: Position, objection: &Objection) {
        let Some(instruction) = self.instructions.get(&at) else {
            return self
                .headline("a loop emits other instructions each time that it is read".to_owned());
        };
        self.headline(objections::clause(self.layout, at.core, instruction, objection));
        self.point(at, "");
        objection.buffers().into_iter().for_each(|buffer| self.placement(buffer));
    }

    fn race(&mut self, race: &Race) {
        let Race { earlier, later, writes, .. } = *race;
        let bytes = bytes_of(self.layout, race.buffer, &race.bytes, None);
        self.headline(match writes {
            [true, false] => format!("{bytes} may be read before they are written"),
            [false, _] => format!("{bytes} may be overwritten before they are read"),
            [true, true] => format!("{bytes} are written twice, in no fixed order"),
        });
        for (at, writes) in [earlier, later].into_iter().zip(writes) {
            self.point(at, if writes { " writes" } else { " reads" });
        }
        self.found.scene.missing_order = (self.found.scene.marks.len() == 2).then_some([0, 1]);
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
    pub fn point(&mut self, at: Position, deed: &str) {
        let Some(instruction) = self.instructions.get(&at) else { return };
        let Instruction { pipe, op, origin } = instruction;
        let Origin { site, step, tile } = *origin;
        let tile = tile.map(|tile| format!(", tile {tile}")).unwrap_or_default();
        let step = if step.is_empty() { String::new() } else { format!(", {step}") };
        let core = self.layout.core_name(at.core);
        let op = op.name();
        let spelled = self.layout.spell(site);
        self.found.message +=
            &format!("\n  --> {spelled} ({core}, {pipe} pipe, {at}{tile}{step}): {op}{deed}");
        self.found.scene.marks.push(Mark::new(at, instruction, deed));
        self.cite(site, format!("{op}{deed}"));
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

    /// The last line of a kernel's text that writes around an element of a tensor. If the program is a part of a
    /// launch and has none, it is any that writes to the tensor.
    fn store_of(&self, buffer: usize, element: usize) -> Option<Site> {
        let Buffer { bytes, shape, .. } = &self.layout.buffers[buffer];
        let byte = element * (bytes / shape.iter().product::<usize>().max(1));
        let instructions = self.layout.is_recorded.then(|| self.program.instructions())?;
        let stores = instructions.filter_map(|(_, Instruction { op, origin, .. })| {
            let (to, _) = op.accesses().find(|(to, writes)| *writes && to.buffer() == buffer)?;
            Some(((to.offset()..to.end()).contains(&byte), origin.site))
        });
        stores.max_by_key(|&(is_around, _)| is_around).map(|(_, site)| site)
    }

    /// Adds a line for where a kernel's text puts a buffer.
    fn placement(&mut self, buffer: usize) {
        let declared = &self.layout.buffers[buffer];
        let Some(placement) = &declared.placement else { return };
        let bytes = bytes_of(self.layout, buffer, &(declared.address..declared.end()), None);
        let when = trips(declared).map(|trip| format!(", on {trip}")).unwrap_or_default();
        self.refer(placement.site, &format!("places {bytes}{when}"));
    }

    /// Adds a line that says what a site does.
    pub fn refer(&mut self, site: Site, deed: &str) {
        let note = format!("{} {deed}", self.layout.spell(site));
        self.found.message += &format!("\n  --> {note}");
        self.found.scene.notes.push((note, site.line()));
        self.cite(site, deed.to_owned());
    }

    /// The last line of the message is about this site.
    fn cite(&mut self, site: Site, label: String) {
        let lines = &mut self.found.lines;
        lines.extend(site.line().filter(|line| !lines.contains(line)));
        self.found.cite(self.layout.place(site), label, self.layout.is_from_source);
    }

    pub fn note(&mut self, note: &str) {
        self.found.note(note);
    }
}
