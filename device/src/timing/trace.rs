//! Writes the modelled schedule as Chrome trace JSON.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::slices::{Detail, Signal, Slice, Slices};
use super::{Rates, TimingError, schedule};
use crate::program::target::{Family, Pipe};
use crate::program::{Layout, Program};

const MOST_BYTES: usize = 48_000_000;
/// Names are cut to this many characters.
const LONGEST_NAME: usize = 200;
/// A flag gets arrows if it has at most this many pairs of setter and waiter. Barriers have more.
const MOST_ARROWS: usize = 2;

/// The modelled schedule as Chrome trace JSON, which <https://ui.perfetto.dev> opens.
///
/// Each core is a process, and each pipe a thread. The instructions of a long launch are merged to
/// keep the text under 50 MB, and `otherData.detail` says how.
///
/// # Errors
/// As for [`time`](super::time).
pub fn trace(program: &Program) -> Result<String, TimingError> {
    trace_with(program, &Rates::of(program.target()))
}

/// Like [`trace`], with other constants than the target's.
#[doc(hidden)]
pub fn trace_with(program: &Program, rates: &Rates) -> Result<String, TimingError> {
    let layout = program.layout();
    let mut slices = Slices::new(layout.cores.len());
    let cycles = schedule::play(program, rates, &mut slices)?.cycles;
    loop {
        let mut writer = Writer { layout, rates, text: String::new() };
        writer.document(&slices, cycles);
        if writer.text.len() <= MOST_BYTES || !slices.coarsen() {
            return Ok(writer.text);
        }
    }
}

struct Writer<'p> {
    layout: &'p Layout,
    rates: &'p Rates,
    text: String,
}

/// A slice, with its core and pipe.
type Placed<'s> = (usize, Pipe, &'s Slice);

impl Writer<'_> {
    fn document(&mut self, slices: &Slices, cycles: f64) {
        self.text.push_str("{\"traceEvents\":[");
        let mut placed = Vec::new();
        for (core, lanes) in slices.lanes.iter().enumerate() {
            self.core(core);
            for &pipe in Pipe::ALL {
                placed.extend(lanes[pipe as usize].iter().map(|slice| (core, pipe, slice)));
            }
        }
        placed.iter().for_each(|&slice| self.slice(slice));
        let detail = match slices.detail {
            Detail::Instructions => {
                self.arrows(&placed);
                "every instruction".to_owned()
            }
            Detail::Steps => "merged: consecutive instructions of one step; no arrows".to_owned(),
            Detail::Windows(cycles) => format!(
                "merged: consecutive instructions of one step, or within {} µs; no arrows",
                cycles / self.rates.cycles_per_us
            ),
        };
        let about = json!({
            "times": "modelled by tileproof, not measured",
            "device": self.layout.target.name(),
            "modelled_time_us": cycles / self.rates.cycles_per_us,
            "detail": detail,
        });
        self.text += &format!("\n],\"displayTimeUnit\":\"ns\",\"otherData\":{about}}}\n");
    }

    fn core(&mut self, core: usize) {
        let pid = pid(core);
        let name = self.layout.core_name(core);
        let label = |what: &str, tid: usize, args: Value| {
            json!({
                "ph": "M", "name": what, "pid": pid, "tid": tid, "args": args,
            })
        };
        self.event(label("process_name", 0, json!({ "name": name })));
        self.event(label("process_sort_index", 0, json!({ "sort_index": core })));
        for spec in &self.layout.kind(core).pipes {
            let name = lane_name(self.layout.target.spec().family, spec.pipe);
            self.event(label("thread_name", tid(core, spec.pipe), json!({ "name": name })));
        }
        self.event(json!({
            "ph": "X", "name": "launch", "cat": "launch", "ts": 0,
            "dur": self.nanoseconds(self.rates.launch) / 1000.0,
            "pid": pid, "tid": tid(core, Pipe::Scalar),
        }));
    }

    fn slice(&mut self, (core, pipe, slice): Placed) {
        let op = slice.op.unwrap_or(if slice.is_sync { "sync" } else { "work" });
        let name = match slice.step {
            None => "several steps".to_owned(),
            Some("") => op.to_owned(),
            Some(step) => format!("{}: {op}", shortened(step)),
        };
        let mut args = json!({ "site": shortened(&slice.origin.site.to_string()) });
        if let Some(tile) = slice.origin.tile {
            args["tile"] = tile.into();
        }
        if !slice.is_sync {
            args["bytes"] = slice.bytes.into();
        }
        if let Some(Signal::Set(flag) | Signal::Wait(flag)) = slice.signal {
            args["flag"] = shortened(&self.layout.flags[flag].name).into();
        }
        if slice.instructions > 1 {
            args["instructions"] = slice.instructions.into();
            args["held_us"] = (self.nanoseconds(slice.held) / 1000.0).into();
        }
        // Both ends are rounded, and not the length, so that neighbours cannot come to overlap.
        let start = self.nanoseconds(slice.start);
        let end = self.nanoseconds(slice.end);
        self.event(json!({
            "ph": "X", "name": name, "cat": if slice.is_sync { "sync" } else { "work" },
            "ts": start / 1000.0, "dur": (end - start) / 1000.0,
            "pid": pid(core), "tid": tid(core, pipe), "args": args,
        }));
    }

    /// From the n-th set of each setter to the n-th wait of each waiter.
    fn arrows(&mut self, placed: &[Placed]) {
        let [mut sets, mut waits] = [(); 2].map(|()| BTreeMap::<_, Vec<Placed>>::new());
        for &(core, pipe, slice) in placed {
            let (uses, flag) = match slice.signal {
                Some(Signal::Set(flag)) => (&mut sets, flag),
                Some(Signal::Wait(flag)) => (&mut waits, flag),
                None => continue,
            };
            let spec = &self.layout.flags[flag];
            if spec.setters.len() * spec.waiters.len() <= MOST_ARROWS {
                uses.entry((flag, core)).or_default().push((core, pipe, slice));
            }
        }
        for uses in sets.values_mut().chain(waits.values_mut()) {
            uses.sort_by(|a, b| a.2.end.total_cmp(&b.2.end));
        }
        let mut id = 0;
        for (&(flag, _), sets) in &sets {
            let waiters = waits.range((flag, 0)..(flag + 1, 0)).map(|(_, waits)| waits);
            for (&set, &wait) in waiters.flat_map(|waits| sets.iter().zip(waits)) {
                id += 1;
                for (phase, (core, pipe, slice)) in [("s", set), ("f", wait)] {
                    // An end binds to the slice around it, so it stands just inside.
                    self.event(json!({
                        "ph": phase, "bp": "e", "id": id, "name": "flag", "cat": "flag",
                        "ts": (self.nanoseconds(slice.end) - 1.0) / 1000.0,
                        "pid": pid(core), "tid": tid(core, pipe),
                    }));
                }
            }
        }
    }

    fn event(&mut self, event: Value) {
        self.text.push_str(if self.text.ends_with('[') { "\n" } else { ",\n" });
        self.text += &event.to_string();
    }

    fn nanoseconds(&self, cycles: f64) -> f64 {
        (cycles * (1000.0 / self.rates.cycles_per_us)).round()
    }
}

/// On Ascend, as in the traces of msprof.
fn lane_name(family: Family, pipe: Pipe) -> &'static str {
    match (family, pipe) {
        (Family::Mlu, _) | (_, Pipe::Io | Pipe::Move) => pipe.name(),
        (_, Pipe::Scalar) => "SCALAR",
        (_, Pipe::Vector) => "VECTOR",
        (_, Pipe::Cube) => "Cube",
        (_, Pipe::Mte1) => "MTE1",
        (_, Pipe::Mte2) => "MTE2",
        (_, Pipe::Mte3) => "MTE3",
        (_, Pipe::Fixpipe) => "FIXP",
    }
}

/// Viewers take 0 for the idle process, and a thread with its process's id for the main one.
fn pid(core: usize) -> usize {
    100 * (core + 1)
}

fn tid(core: usize, pipe: Pipe) -> usize {
    pid(core) + 1 + pipe as usize
}

fn shortened(name: &str) -> &str {
    name.char_indices().nth(LONGEST_NAME).map_or(name, |(end, _)| &name[..end])
}
