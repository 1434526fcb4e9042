//! Writes a small program in Promela, so that SPIN can search its timings.
//!
//! Each step of each instruction is one guarded command, under the rules at the head of
//! [`tileproof_device::program`]. A flag is a counter for each setter and waiter. Like the explorer,
//! the model has no notion of one instruction being ordered before another, and it shares no logic
//! with the checker. It says nothing of bounds or of the contents of memory.

use std::collections::BTreeSet;

use tileproof_device::program::target::Pipe;
use tileproof_device::program::{Flag, FlagDepth, FlagSpec, Instruction, Layout, Op, Program};

use super::bytes::Accesses;

/// What a model needs before its processes. A fault shows as `assertion violated !(race)`, and so on.
pub const PRELUDE: &str = "bit race, deadlock, flag_overflow, flag_reuse, flag_leak;
#define FAULT(kind) kind = 1; assert(!kind); kind = 0
";

/// Which steps the search interleaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interleave {
    /// All of them.
    Everything,
    /// Only the ends of work and the waits. Every other step is taken as soon as it can be: it
    /// disables nothing, nothing disables it, and it can only add to what is in flight or set.
    EndsAndWaits,
}

/// The program as a process type called `name`. `None` if it has an op whose effect is not written
/// in it, or uses a flag that it is no party to.
pub fn proctype(name: &str, program: &Program, interleave: Interleave) -> Option<String> {
    let layout = program.layout();
    let all = program.instructions().map(|(at, Instruction { pipe, op, .. })| Entry {
        core: at.core,
        index: at.index as usize,
        pipe,
        accesses: Accesses::of(layout, &op),
        op,
    });
    let model = Model { layout, entries: all.collect() };
    let mut commands = Vec::new();
    for entry in &model.entries {
        commands.extend([model.dispatch(entry), model.start(entry)?]);
        commands.extend(model.finish(entry));
    }
    let (chosen, eager): (Vec<_>, Vec<_>) = (commands.iter())
        .partition(|command| interleave == Interleave::Everything || command.is_a_choice);

    let mut text = format!("proctype {name}() {{\n  bit launched, limited;\n");
    text.extend(model.variables().into_iter().map(|variable| format!("  {variable};\n")));
    // A full queue can cause a deadlock, but never counts as order: so search with and without.
    text += "  do\n  :: atomic {\n    if\n    :: !launched -> launched = 1\n";
    if model.entries.iter().any(|entry| model.room(entry).is_some()) {
        text += "    :: !launched -> launched = 1; limited = 1\n";
    }
    for Command { guard, effect, .. } in chosen {
        text += &format!("    :: d_step {{ launched && {guard} -> {effect} }}\n");
    }
    text += "    fi;\n";
    // These steps of a core depend on no other core. SPIN limits the length of one `d_step`.
    for of_core in eager.chunk_by(|a, b| a.core == b.core) {
        text += "    d_step { do\n";
        for Command { guard, effect, .. } in of_core {
            text += &format!("    :: {guard} -> {effect}\n");
        }
        text += "    :: else -> break\n    od; skip };\n";
    }
    Some(format!("{text}    skip }}\n  :: timeout -> {}; break\n  od\n}}\n", model.at_rest()))
}

struct Model<'p> {
    layout: &'p Layout,
    entries: Vec<Entry>,
}

struct Entry {
    core: usize,
    index: usize,
    pipe: Pipe,
    op: Op,
    accesses: Accesses,
}

struct Command {
    core: usize,
    guard: String,
    effect: String,
    /// It could hide a fault, or take a set from another wait.
    is_a_choice: bool,
}

impl Entry {
    fn is_instant(&self) -> bool {
        matches!(self.op, Op::Wait(_) | Op::Drain | Op::Join(_))
    }

    fn flying(&self) -> String {
        format!("flying_{}_{}", self.core, self.index)
    }

    /// How many instructions a pipe of its core has started, and how many of those are in flight.
    fn counters(&self, pipe: Pipe) -> [String; 2] {
        ["started", "busy"].map(|counter| format!("{counter}_{}_{pipe:?}", self.core))
    }

    fn command(&self, guards: &[String], effects: &[String], is_a_choice: bool) -> Command {
        let guard = guards.join(" && ");
        let effect = effects.join("; ");
        Command { core: self.core, guard, effect, is_a_choice }
    }
}

fn unused_sets(flag: Flag, setter: usize, waiter: usize) -> String {
    format!("sets_{}_from_{setter}_to_{waiter}", flag.index())
}

fn fault_if(conditions: impl IntoIterator<Item = String>, kind: &str) -> Option<String> {
    let any = conditions.into_iter().collect::<Vec<_>>().join(" || ");
    (!any.is_empty()).then(|| format!("if :: {any} -> FAULT({kind}) :: else fi"))
}

impl Model<'_> {
    fn earlier(&self, entry: &Entry, pipe: Pipe) -> impl Iterator<Item = &Entry> {
        let core = entry.core;
        let index = entry.index;
        self.entries.iter().filter(move |e| e.core == core && e.index < index && e.pipe == pipe)
    }

    /// That a pipe has finished all that stands before `entry`, if anything does.
    fn idle(&self, entry: &Entry, pipe: Pipe) -> Option<String> {
        let before = self.earlier(entry, pipe).count();
        let [started, busy] = entry.counters(pipe);
        (before > 0).then(|| format!("{started} == {before} && {busy} == 0"))
    }

    /// That its queue has room, if it could be full.
    fn room(&self, entry: &Entry) -> Option<String> {
        let depth = self.layout.kind(entry.core).queue(entry.pipe);
        let excess = self.earlier(entry, entry.pipe).count().checked_sub(depth)?;
        let [started, _] = entry.counters(entry.pipe);
        Some(format!("(!limited || {started} > {excess})"))
    }

    fn dispatch(&self, entry: &Entry) -> Command {
        let mut guards = vec![format!("next_{} == {}", entry.core, entry.index)];
        guards.extend(self.idle(entry, Pipe::Scalar).into_iter().chain(self.room(entry)));
        entry.command(&guards, &[format!("next_{}++", entry.core)], false)
    }

    fn start(&self, entry: &Entry) -> Option<Command> {
        let Entry { core, index, pipe, .. } = *entry;
        let [started, busy] = entry.counters(pipe);
        let before = self.earlier(entry, pipe).count();
        let mut guards = vec![format!("{started} == {before} && next_{core} > {index}")];
        let mut effects = vec![format!("{started}++")];
        if self.layout.kind(core).is_serial(pipe) || matches!(entry.op, Op::Drain) {
            guards.push(format!("{busy} == 0"));
        }
        match entry.op {
            Op::Wait(flag) if self.layout.flags[flag.index()].waiters.contains(&core) => {
                for &setter in &self.layout.flags[flag.index()].setters {
                    guards.push(format!("{} > 0", unused_sets(flag, setter, core)));
                    effects.push(format!("{}--", unused_sets(flag, setter, core)));
                }
            }
            Op::Join(pipes) => guards.extend(pipes.iter().filter_map(|of| self.idle(entry, of))),
            Op::Set(flag) if self.layout.flags[flag.index()].setters.contains(&core) => {}
            Op::Copy { .. }
            | Op::Compute { .. }
            | Op::Reduce { .. }
            | Op::Matmul { .. }
            | Op::Call(_) => {
                // It is not yet in flight itself.
                let rivals = self.entries.iter().filter(|e| e.accesses.clash(&entry.accesses));
                effects.extend(fault_if(rivals.map(Entry::flying), "race"));
            }
            Op::Drain => {}
            _ => return None,
        }
        if !entry.is_instant() {
            effects.push(format!("{busy}++; {} = 1", entry.flying()));
        }
        Some(entry.command(&guards, &effects, matches!(entry.op, Op::Wait(_))))
    }

    fn finish(&self, entry: &Entry) -> Option<Command> {
        if entry.is_instant() {
            return None;
        }
        let [_, busy] = entry.counters(entry.pipe);
        let mut guards = vec![entry.flying()];
        let mut effects = vec![format!("{busy}--; {} = 0", entry.flying())];
        let Op::Set(flag) = entry.op else { return Some(entry.command(&guards, &effects, true)) };
        let earlier = self.earlier(entry, entry.pipe).filter(|other| !other.is_instant());
        guards.extend(earlier.map(|other| format!("!{}", other.flying())));
        let spec = &self.layout.flags[flag.index()];
        let counters = || spec.waiters.iter().map(|&waiter| unused_sets(flag, entry.core, waiter));
        let beyond = |most, kind| fault_if(counters().map(|sets| format!("{sets} > {most}")), kind);
        effects.extend(counters().map(|sets| format!("{sets}++")));
        effects.extend(match spec.depth {
            FlagDepth::Bit => beyond(1, "flag_reuse"),
            FlagDepth::Counter(most) => beyond(most, "flag_overflow"),
            _ => None,
        });
        Some(entry.command(&guards, &effects, false))
    }

    /// Those of the flags in use that are `wanted`.
    fn flag_counters(&self, wanted: fn(&FlagSpec) -> bool) -> BTreeSet<String> {
        let mut counters = BTreeSet::new();
        for entry in &self.entries {
            let (Op::Set(flag) | Op::Wait(flag)) = entry.op else { continue };
            let spec = &self.layout.flags[flag.index()];
            for &setter in spec.setters.iter().filter(|_| wanted(spec)) {
                counters.extend(spec.waiters.iter().map(|&to| unused_sets(flag, setter, to)));
            }
        }
        counters
    }

    fn variables(&self) -> BTreeSet<String> {
        // Nothing counts past the number of instructions.
        let number = if self.entries.len() <= usize::from(u8::MAX) { "byte" } else { "int" };
        let mut counters = self.flag_counters(|_| true);
        let mut variables = BTreeSet::new();
        for entry in &self.entries {
            counters.insert(format!("next_{}", entry.core));
            counters.extend(entry.counters(entry.pipe));
            variables.insert(format!("bit {}", entry.flying()));
        }
        variables.extend(counters.iter().map(|counter| format!("{number} {counter}")));
        variables
    }

    /// What is judged once nothing can move.
    fn at_rest(&self) -> String {
        let mut unfinished = BTreeSet::from(["false".to_owned()]);
        for entry in &self.entries {
            let of_pipe =
                self.entries.iter().filter(|e| (e.core, e.pipe) == (entry.core, entry.pipe));
            let [started, busy] = entry.counters(entry.pipe);
            unfinished.insert(format!("{started} < {} || {busy} > 0", of_pipe.count()));
        }
        let unfinished = Vec::from_iter(unfinished).join(" || ");
        let has_limits = self.entries.iter().any(|entry| self.room(entry).is_some());
        let hang = fault_if([if has_limits { "limited" } else { "true" }.to_owned()], "deadlock");
        let leak = fault_if(self.flag_counters(|flag| !flag.may_stay_set), "flag_leak");
        let [hang, leak] = [hang, leak].map(|test| test.unwrap_or("skip".to_owned()));
        format!("if :: {unfinished} -> {hang} :: else -> {leak} fi")
    }
}
