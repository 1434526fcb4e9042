//! The structure of traces.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use tileproof_device::kernels::mlu::Accumulation::Direct;
use tileproof_device::program::target::Pipe;
use tileproof_device::program::{FlagDepth, Program};
use tileproof_device::timing;

use crate::case_study::{PROFILED, STAGES};
use crate::support::{add, cycles, on_one_core, single, target};
use crate::table2::TABLE_2;

struct Trace {
    events: Vec<Value>,
    detail: String,
}

/// Checks what every trace must have: named lanes, and slices in turn up to the modelled time.
fn valid_trace(program: &Program) -> Trace {
    let text = timing::trace_with(program, &crate::support::rates(program.target())).unwrap();
    assert!(text.len() < 50_000_000);
    let mut json: Value = serde_json::from_str(&text).unwrap();
    assert_eq!(json["displayTimeUnit"], "ns");
    let Value::Array(events) = json["traceEvents"].take() else { panic!("no events") };
    let trace = Trace { events, detail: json["otherData"]["detail"].as_str().unwrap().to_owned() };
    let lane = |event: &Value| (event["pid"].as_u64().unwrap(), event["tid"].as_u64().unwrap());
    let named: HashSet<_> = trace.with("name", "thread_name").map(lane).collect();
    let mut ends = HashMap::new();
    for slice in trace.with("ph", "X") {
        let (start, length) = (nanoseconds(&slice["ts"]), nanoseconds(&slice["dur"]));
        assert!(named.contains(&lane(slice)), "{slice}");
        assert!(ends.insert(lane(slice), start + length).unwrap_or(0) <= start, "{slice}");
    }
    let (last, end) = (*ends.values().max().unwrap() as f64, 1000.0 * cycles(program));
    assert!(0.99 * end < last && last <= end.round(), "{last} against {end}");
    trace
}

fn nanoseconds(microseconds: &Value) -> u64 {
    (1000.0 * microseconds.as_f64().unwrap()).round() as u64
}

impl Trace {
    fn with(&self, key: &'static str, value: &str) -> impl Iterator<Item = &Value> {
        self.events.iter().filter(move |event| event[key] == value)
    }

    fn instructions(&self) -> u64 {
        let slices = self.with("cat", "work").chain(self.with("cat", "sync"));
        slices.map(|slice| slice["args"]["instructions"].as_u64().unwrap_or(1)).sum()
    }
}

#[test]
fn a_short_launch_shows_every_instruction_and_barrier() {
    let trace = valid_trace(&TABLE_2[9].program(Direct));
    assert_eq!(trace.detail, "every instruction");
    assert_eq!(trace.with("name", "process_name").count(), 40);
    assert_eq!(trace.with("name", "cluster offsets: wait").count(), 2 * 40);
    let load = &trace.with("name", "load: copy").next().unwrap()["args"];
    assert_eq!((&load["bytes"], &load["tile"]), (&147_456.into(), &0.into()));
    assert!(load["site"].as_str().unwrap().contains("one_dimensional"));
}

#[test]
fn a_long_launch_is_merged_and_says_so() {
    let trace = valid_trace(&TABLE_2[7].program(Direct));
    assert!(trace.detail.starts_with("merged"));
    assert_eq!(trace.with("name", "row adds: add").count(), 8 * 32);
}

#[test]
fn steps_that_alternate_are_merged_by_time() {
    let trace = valid_trace(&single(|stream, m| {
        stream.repeat(400_000, move |stream, trip| {
            stream.step(["even", "odd"][trip % 2]);
            add(stream, m.a.at(0), m.b.at(0));
        });
    }));
    assert!(trace.detail.contains("within"), "{}", trace.detail);
    assert_eq!(trace.instructions(), 400_000);
}

#[test]
fn names_that_swell_when_escaped_cannot_swell_the_file() {
    let trace = valid_trace(&single(|stream, m| {
        stream.step("\u{1}".repeat(5000).leak());
        stream.repeat(50_000, move |stream, _| add(stream, m.a.at(0), m.b.at(0)));
    }));
    assert_eq!(trace.instructions(), 50_000);
}

#[test]
fn names_are_escaped_and_arrows_join_each_set_to_its_wait() {
    const NAME: &str = "\"}],\\\n\u{0}é";
    let trace = valid_trace(&on_one_core(&target(|_| {}), |builder, core, m| {
        let flag = builder.flag(NAME, &[core], &[core], FlagDepth::Counter(15));
        let stream = builder.stream(core);
        stream.step(NAME);
        stream.repeat(3, move |stream, _| {
            stream.copy_async(m.a, m.dram);
            stream.set(Pipe::Io, flag);
            stream.wait(Pipe::Vector, flag);
        });
    }));
    let name = format!("{NAME}: wait");
    let waits: Vec<_> = trace.with("name", &name).collect();
    assert_eq!(waits[0]["args"]["flag"], format!("flag `{NAME}`"));
    assert_eq!((waits.len(), trace.with("ph", "s").count()), (3, 3));
    for ((from, to), wait) in trace.with("ph", "s").zip(trace.with("ph", "f")).zip(waits) {
        assert_eq!((&from["id"], &to["tid"]), (&to["id"], &wait["tid"]));
        // The flag's latency, and the wait itself.
        assert_eq!(nanoseconds(&to["ts"]) - nanoseconds(&from["ts"]), 12_000);
    }
}

#[test]
fn the_case_study_has_msprofs_lanes_and_an_arrow_for_every_wait() {
    let trace = valid_trace(&STAGES[3].program());
    assert_eq!(trace.detail, "every instruction");
    let lanes =
        trace.with("name", "thread_name").map(|lane| lane["args"]["name"].as_str().unwrap());
    let expected = ["SCALAR", "VECTOR", "Cube", "MTE1", "MTE2", "MTE3", "FIXP"];
    assert_eq!(lanes.collect::<HashSet<_>>(), expected.into());
    let arrows: Vec<_> = trace.with("ph", "s").zip(trace.with("ph", "f")).collect();
    assert!(arrows.iter().all(|(from, to)| nanoseconds(&from["ts"]) < nanoseconds(&to["ts"])));
    // Each of 256 tiles is announced to two vector cores, and freed by both.
    let across = arrows.iter().filter(|(from, to)| from["pid"] != to["pid"]).count();
    assert_eq!(across, 256 * 4);
    // A cube core's wait for a slot takes two arrows.
    let is_wait = |slice: &&Value| slice["name"].as_str().unwrap().ends_with(": wait");
    assert_eq!(arrows.len(), trace.with("cat", "sync").filter(is_wait).count() + 256);
}

#[test]
fn a_long_ascend_launch_is_merged() {
    assert!(valid_trace(&PROFILED[2].0.program()).detail.starts_with("merged"));
}
