//! The checker and the explorer give the answers that Coq proves in `theories/order/OrderTable.v`.

use tileproof::kernel::{CheckOptions, FindingKind, check};
use tileproof_device::kernels::mlu::Device;
use tileproof_device::program::target::{Memory, Pipe, PipeSpec, Route, Target};
use tileproof_device::program::{
    Builder, FlagDepth, Function, Launch, Op, PipeSet, Program, Register,
};
use tileproof_kit::oracle::{Hazard, explore};
use tileproof_tensor::DType;

const THEORY: &str = include_str!("../../../proofs/theories/order/OrderTable.v");

/// By their numbers in the theory. The first and the last are serial.
const PIPES: [Pipe; 4] = [Pipe::Scalar, Pipe::Io, Pipe::Move, Pipe::Vector];
/// Where the work of each pipe but the scalar one copies from.
const SOURCES: [Memory; 3] = [Memory::Gdram, Memory::Nram, Memory::Sram];
/// Cores 0 and 1 both set it. Core n sets flags 2n and 2n + 1.
const SHARED_FLAG: usize = 6;

/// A core, and an index in its stream.
type Place = [usize; 2];

struct Row {
    streams: Vec<Vec<Step>>,
    hangs: bool,
    meeting: Vec<[Place; 2]>,
}

/// Such as `On 0 (Join [1; 2])`.
struct Step {
    pipe: usize,
    name: &'static str,
    arguments: Vec<usize>,
}

fn words(text: &'static str) -> impl Iterator<Item = &'static str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

fn numbers(text: &'static str) -> Vec<usize> {
    words(text).filter_map(|word| word.parse().ok()).collect()
}

fn row(text: &'static str) -> Row {
    let hangs = text.contains("true");
    let (streams, meeting) = text.split_once(&hangs.to_string()).unwrap();
    let step = |text| {
        let (name, numbers) = (words(text).nth(1).unwrap(), numbers(text));
        Step { pipe: numbers[0], name, arguments: numbers[1..].to_vec() }
    };
    let streams =
        streams.split("];\n").map(|stream| stream.split("On ").skip(1).map(step).collect());
    let meeting = numbers(meeting).chunks(4).map(|n| [[n[0], n[1]], [n[2], n[3]]]).collect();
    Row { streams: streams.collect(), hangs, meeting }
}

fn table() -> Vec<Row> {
    let rows = THEORY.split_once(":= [\n").unwrap().1.split_once("\n].").unwrap().0;
    rows.split("([[").skip(1).map(row).collect()
}

/// Every pipe can write to device memory, and queues one instruction.
fn target() -> Target {
    let mut spec = Device::default().target().spec().clone();
    let is_serial = |pipe| pipe == PIPES[0] || pipe == PIPES[3];
    let pipe = |pipe| PipeSpec { pipe, is_serial: is_serial(pipe), queue: Some(1) };
    let route = |n: usize| Route { from: SOURCES[n], to: Memory::Gdram, pipe: PIPES[n + 1] };
    spec.kinds[0].pipes = PIPES.map(pipe).to_vec();
    spec.kinds[0].routes = [0, 1, 2].map(route).to_vec();
    spec.kinds[0].scalar_memories = vec![Memory::Gdram];
    Target::from_spec(spec)
}

impl Row {
    fn places(&self, name: &str) -> Vec<Place> {
        let streams = self.streams.iter().enumerate();
        let all = streams.flat_map(|(core, steps)| (0..steps.len()).map(move |n| [core, n]));
        all.filter(|&[core, index]| self.streams[core][index].name == name).collect()
    }

    /// The two instructions of `pair` write one buffer, and all other work has its own.
    fn program(&self, pair: [Place; 2]) -> Program {
        let mut builder = Builder::new(&target(), Launch::union(1, 4)).unwrap();
        let (cores, shared) = (builder.cores(), builder.workspace("shared", DType::I32, &[1]));
        let waits = self.places("Wait");
        let flags = Vec::from_iter((0..=SHARED_FLAG).map(|flag| {
            let setters = if flag == SHARED_FLAG { &cores[..2] } else { &cores[flag / 2..][..1] };
            let own = waits.iter().filter(|&&[core, n]| self.streams[core][n].arguments == [flag]);
            let waiters: Vec<_> = own.map(|&[core, _]| cores[core]).collect();
            let waiters = if waiters.is_empty() { setters } else { &waiters };
            builder.flag("flag", setters, waiters, FlagDepth::Unlimited)
        }));
        for (n, (steps, &core)) in self.streams.iter().zip(&cores).enumerate() {
            let sources =
                SOURCES.map(|memory| builder.alloc(core, memory, "from", DType::I32, &[1]));
            for (index, Step { pipe, name, arguments }) in steps.iter().enumerate() {
                let own = builder.workspace("own", DType::I32, &[1]);
                let to = if pair.contains(&[n, index]) { shared } else { own };
                let (stream, on) = (builder.stream(core), PIPES[*pipe]);
                let joined = || PipeSet::of(&Vec::from_iter(arguments.iter().map(|&n| PIPES[n])));
                match *name {
                    "Work" if on == Pipe::Scalar => {
                        stream.scalar(Function::Convert, to, [Register::new(0, DType::I32).into()]);
                    }
                    "Work" => stream.copy_async(to, sources[pipe - 1]),
                    "Signal" => stream.set(on, flags[arguments[0]]),
                    "Wait" => stream.wait(on, flags[arguments[0]]),
                    "Drain" => stream.emit(on, Op::Drain),
                    "Join" => stream.emit(on, Op::Join(joined())),
                    _ => panic!("the theory has an unknown operation, {name}"),
                }
            }
        }
        builder.build()
    }
}

#[test]
fn races_and_hangs_are_those_that_coq_proves() {
    let (table, mut meeting, mut ordered) = (table(), 0, 0);
    for (number, row) in table.iter().enumerate() {
        let work = row.places("Work");
        let pairs = (0..work.len()).flat_map(|b| (0..b).map(move |a| [a, b]));
        for pair in pairs.map(|pair| pair.map(|n| work[n])) {
            let (program, meets) = (row.program(pair), row.meeting.contains(&pair));
            let report = check(&program, &CheckOptions::default());
            let says = |kind| report.findings.iter().any(|finding| finding.kind == kind);
            let races = says(FindingKind::Race) || !report.warnings.is_empty();
            let hazards = explore(&program).unwrap();
            let collides =
                hazards.contains(&Hazard::Race) || hazards.contains(&Hazard::SameLineRace);
            assert_eq!(
                [
                    (races, says(FindingKind::Deadlock)),
                    (collides, hazards.contains(&Hazard::Deadlock))
                ],
                [(meets, row.hangs); 2],
                "row {number}, {pair:?}\n{report}"
            );
            let is_about_order = |kind| matches!(kind, FindingKind::Race | FindingKind::Deadlock);
            assert!(report.findings.iter().all(|found| is_about_order(found.kind)), "{report}");
            *(if meets { &mut meeting } else { &mut ordered }) += 1;
        }
    }
    let hanging = table.iter().filter(|row| row.hangs).count();
    println!(
        "{} programs, of which {hanging} hang; {meeting} pairs meet, {ordered} never",
        table.len()
    );
    assert_eq!(meeting, table.iter().map(|row| row.meeting.len()).sum::<usize>());
    assert!(hanging >= 5 && meeting >= 100 && ordered >= 100);
}
