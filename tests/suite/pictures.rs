//! The page of a kernel that is written with the builder.

use tileproof::kernel::{
    Builder, CheckOptions, FlagDepth, Function, Launch, Memory, Pipe, Program, Region, Stream,
    check, check_to_html,
};
use tileproof::{DType, mlu};

const MOST_BYTES: usize = 1_000_000;

/// The words between each `start` and the `end` after it.
pub fn between<'p>(page: &'p str, start: &str, end: &str) -> Vec<&'p str> {
    page.split(start).skip(1).map(|rest| rest.split(end).next().unwrap()).collect()
}

pub fn section<'p>(page: &'p str, id: &str) -> &'p str {
    between(page, &format!("id=\"{id}\">"), "</section>")
        .first()
        .unwrap_or_else(|| panic!("no {id}"))
}

pub fn verdict(page: &str) -> &str {
    between(page, "id=\"verdict\">", "<")[0]
}

/// The tooltips of the paths of one class.
pub fn titles<'p>(page: &'p str, class: &str) -> Vec<&'p str> {
    let paths = between(page, &format!("<path class=\"{class}\""), "\n");
    paths
        .into_iter()
        .filter(|path| !path.contains("</svg>"))
        .flat_map(|path| between(path, "<title>", "<"))
        .collect()
}

fn builder(launch: Launch) -> Builder {
    Builder::new(&mlu::Device::Mlu370X4.target(), launch).unwrap()
}

/// One core, with an input and a tile of its size.
fn one_core(write: impl FnOnce(&mut Stream, Region, Region)) -> Program {
    let mut builder = builder(Launch::block(1));
    let (x, core) = (builder.input("x", DType::F32, &[64]), builder.cores()[0]);
    let tile = builder.alloc(core, Memory::Nram, "tile", DType::F32, &[64]);
    write(builder.stream(core), tile, x);
    builder.build()
}

fn page(program: &Program) -> String {
    let page = check_to_html("k", program, &CheckOptions::default());
    let checked = check(program, &CheckOptions::default()).verdict;
    assert_eq!(verdict(&page), checked.name().to_uppercase());
    assert!(page.len() < MOST_BYTES, "{} bytes", page.len());
    page
}

#[test]
fn a_race_deep_in_a_long_launch_is_drawn_in_a_window() {
    let with_trips = |trips: usize| {
        page(&one_core(|stream, tile, x| {
            stream.repeat(trips, move |stream, trip| {
                stream.copy_async(tile.slice(16..32), x.slice(0..16));
                if trip == trips * 3 / 4 {
                    stream.sync_pipe(Pipe::Move)
                } else {
                    stream.sync()
                }
                stream.fill(tile, 0.0);
                stream.sync();
            });
        }))
    };
    let (short, long) = (with_trips(2000), with_trips(40_000));
    let finding = section(&long, "finding-1");
    let marks = ["A: core 0.0, io pipe, #120000", "B: core 0.0, vector pipe, #120002"];
    assert_eq!(titles(finding, "mark"), marks);
    assert_eq!(titles(finding, "missing"), ["missing order: A before B"]);
    assert!(titles(finding, "work").iter().any(|title| title.starts_with("#120004 copy")));
    assert!(finding.contains("the vector pipe must wait for the io pipe"));
    assert!(finding.contains("A window of the launch") && finding.contains("modelled time"));
    assert!(section(&long, "timeline").contains("160,000 instructions are too many"));
    assert!(long.len() < short.len() + short.len() / 10, "{} and {}", short.len(), long.len());

    // The hatched band lies between the ticks of the raced bytes.
    let tick = |address: &str| -> f64 {
        let before = finding.split(&format!("\">{address}</text>")).next().unwrap();
        before.rsplit("y=\"").next().unwrap().parse::<f64>().unwrap() - 4.0
    };
    let band = between(finding, "class=\"disputed\" d=\"M0.0 ", "\"")[0];
    let band: Vec<f64> = band.split(['H', 'V']).take(3).map(|n| n.parse().unwrap()).collect();
    assert!(
        (band[0] - tick("0x40")).abs() < 0.2 && (band[2] - tick("0x80")).abs() < 0.2,
        "{band:?}"
    );
}

#[test]
fn a_race_whose_ends_are_far_apart_gets_a_window_for_each() {
    let page = page(&one_core(|stream, tile, x| {
        stream.copy_async(tile.slice(0..32), x.slice(0..32));
        stream.repeat(5000, move |stream, _| stream.fill(tile.slice(32..64), 0.0));
        stream.fill(tile.slice(0..32), 0.0);
    }));
    let finding = section(&page, "finding-1");
    let marks = ["A: core 0.0, io pipe, #0", "B: core 0.0, vector pipe, #5001"];
    assert_eq!(titles(finding, "mark"), marks);
    assert!(finding.contains("class=\"break\"") && !finding.contains("not reached"));
}

#[test]
fn a_deadlock_shows_the_set_that_each_wait_lacks_or_that_there_is_none() {
    let with_sets = |sets: usize| {
        let mut builder = builder(Launch::union(1, 4));
        let [waiter, setter] = [0, 1].map(|n| builder.cores()[n]);
        let there = builder.flag("there", &[waiter], &[setter], FlagDepth::Unlimited);
        let back = builder.flag("back", &[setter], &[waiter], FlagDepth::Unlimited);
        (0..2).for_each(|_| builder.stream(waiter).wait(Pipe::Scalar, back));
        builder.stream(waiter).set(Pipe::Scalar, there);
        builder.stream(setter).set(Pipe::Scalar, back);
        builder.stream(setter).wait(Pipe::Scalar, there);
        (1..sets).for_each(|_| builder.stream(setter).set(Pipe::Scalar, back));
        page(&builder.build())
    };
    let cycle = with_sets(2);
    let marks = [
        "A: core 0.0, scalar pipe, #1",
        "B: core 0.1, scalar pipe, #2",
        "C: core 0.1, scalar pipe, #1",
        "D: core 0.0, scalar pipe, #2",
    ];
    assert_eq!(titles(&cycle, "mark"), marks);
    assert_eq!(titles(&cycle, "missing"), ["A waits for B", "C waits for D"]);
    assert!(cycle.contains("steps in one legal order") && !cycle.contains("modelled time, µs"));

    let lacking = with_sets(1);
    assert_eq!(titles(&lacking, "absent"), ["B: core 0.1"]);
    assert!(lacking.contains("it would be set 2 of") && lacking.contains("has only 1"));
}

#[test]
fn a_launch_with_no_modelled_time_or_no_verdict_says_so() {
    assert!(page(&one_core(|_, _, _| ())).contains("no instructions"));
    let unmodelled = page(&one_core(|stream, tile, x| {
        stream.unmodelled("a branch on data");
        stream.copy(tile, x);
    }));
    assert_eq!((verdict(&unmodelled), titles(&unmodelled, "work").len()), ("UNDECIDED", 1));
    assert!(section(&unmodelled, "obstacles").contains("a branch on data"));
    assert!(section(&unmodelled, "timeline").contains("no modelled time"));

    let endless = page(&one_core(|stream, _, _| stream.repeat(1 << 40, |stream, _| stream.sync())));
    assert_eq!(verdict(&endless), "UNDECIDED");
    assert!(endless.contains("Only the start of the launch is drawn"));
}

#[test]
fn illegal_instructions_are_marked() {
    let mut other = builder(Launch::block(1));
    let core = other.cores()[0];
    let foreign = [(); 9].map(|()| other.alloc(core, Memory::Nram, "other", DType::F32, &[8]))[8];
    let flag = other.flag("other", &[core], &[core], FlagDepth::Bit);
    let page = page(&one_core(|stream, tile, x| {
        stream.copy_async(tile.slice(60..70), x.slice(0..10));
        stream.fill(tile.slice(usize::MAX - 1..usize::MAX), 0.0);
        stream.fill(tile.reshape(&[7]), 0.0);
        stream.fill(foreign, 0.0);
        stream.wait(Pipe::Cube, flag);
        stream.set(Pipe::Io, flag);
        stream.vector(Function::Add, tile, [tile.into()]);
    }));
    assert_eq!((verdict(&page), titles(&page, "mark").len()), ("FAULTY", 7));
    let overrun = section(&page, "finding-1");
    assert!(["disputed", ">0x100<", ">0x118<"].iter().all(|part| overrun.contains(part)));

    let mut refused = builder(Launch::block(1));
    refused.event(core, Pipe::Io, Pipe::Vector, 0);
    let _ = refused.alloc_at(core, Memory::Nram, usize::MAX - 8, "far", DType::F32, &[64]);
    assert!(self::page(&refused.build()).contains("invalid-launch"));
}

#[test]
fn many_buffers_and_findings_with_hostile_names_stay_small_and_inert() {
    let name = "</svg><img src=x onerror=alert(1)>\"`<b>`".repeat(300);
    let mut builder = builder(Launch::block(32));
    let x = builder.input(&name, DType::F32, &[32]);
    for core in builder.cores() {
        let count = if core.task() == Some(0) { 2000 } else { 1 };
        for n in 0..count {
            let tile =
                builder.alloc(core, Memory::Nram, &format!("{name:.40}{n}"), DType::F32, &[32]);
            let stream = builder.stream(core);
            stream.step(["<i>", "<u>", "<s>", "<a>", "<q>"][n % 5]);
            stream.copy_async(tile, x.slice(0..32 + n % 2));
            stream.fill(tile, 0.0);
        }
    }
    let page = check_to_html(&name, &builder.build(), &CheckOptions::default());
    assert!(page.len() < MOST_BYTES, "{} bytes", page.len());
    assert!(["<img", "<b>", "<u>", "<q>"].iter().all(|tag| !page.contains(tag)));
    assert!(page.contains("&lt;img") && page.contains("Not drawn"));
    assert!(page.contains("largest are outlined"));
}

#[test]
fn the_first_bytes_of_an_output_that_are_unwritten_or_undefined_are_marked() {
    let mut builder = builder(Launch::block(1));
    let (y, core) = (builder.output("y", DType::F32, &[64]), builder.cores()[0]);
    let tile = builder.alloc(core, Memory::Nram, "tile", DType::F32, &[48]);
    builder.stream(core).fill(tile.slice(0..32), 0.0);
    builder.stream(core).copy(y.slice(0..48), tile);
    let page = page(&builder.build());
    for (id, kind, ends) in [
        ("finding-1", "unwritten", [">0xc0<", ">0x100<"]),
        ("finding-2", "uninitialised", [">0x80<", ">0x84<"]),
    ] {
        let parts = [kind, "class=\"disputed\"", ends[0], ends[1]];
        assert!(parts.iter().all(|part| section(&page, id).contains(part)), "{kind}");
    }
}
