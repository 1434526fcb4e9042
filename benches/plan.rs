//! Times the packer on one core: MiniMalloc's challenging problems beside greedy-by-size, and then
//! generated ones. The first need `TILEPROOF_DATA`. Each time is the least of three runs.

use std::path::Path;
use std::time::Instant;

use tileproof::plan::Problem;
use tileproof_check::plan::validate;
use tileproof_pack::testing::{
    Rules, greedy_by_size, pack_with, perfect_packing, reversed, shuffled,
};
use tileproof_pack::{Budget, Buffer, Packing};

const CAPACITY: u64 = 1 << 20;
const SEEDS: u64 = 20;
const BUDGET: Budget = Budget::nodes(100_000);

/// The nodes that it took to find a valid plan, for buffers that are known to have one.
fn nodes_to_fit(buffers: &[Buffer], capacity: u64, seed: u64) -> Option<u64> {
    match pack_with(buffers, capacity, BUDGET, Rules::ALL, seed) {
        (Packing::Fits(offsets), nodes) => {
            assert_eq!(validate(buffers, &offsets, capacity), Ok(()));
            Some(nodes)
        }
        (other, _) => {
            assert_eq!(other, Packing::Undecided);
            None
        }
    }
}

fn milliseconds(buffers: &[Buffer]) -> f64 {
    let once = |_| {
        let start = Instant::now();
        assert!(nodes_to_fit(buffers, CAPACITY, 0).is_some());
        start.elapsed().as_secs_f64() * 1e3
    };
    (0..3).map(once).fold(f64::INFINITY, f64::min)
}

fn summary(mut nodes: Vec<Option<u64>>) -> String {
    nodes.sort_by_key(|nodes| nodes.unwrap_or(u64::MAX));
    let show = |nodes: Option<u64>| nodes.map_or("-".to_owned(), |nodes| nodes.to_string());
    let (median, most) = (show(nodes[nodes.len() / 2]), show(nodes[nodes.len() - 1]));
    format!("{:>3}/{SEEDS} {median:>12} {most:>10}", nodes.iter().flatten().count())
}

fn challenging(root: &Path) {
    println!("   buffers greedy  given ms  shuffled  reversed solved median nodes most nodes");
    let mut totals = [0.0; 3];
    for letter in 'A'..='K' {
        let bytes = std::fs::read(root.join(format!("data/minimalloc/{letter}.{CAPACITY}.csv")));
        let problem = Problem::from_csv("problem", bytes.unwrap()).unwrap();
        let given = problem.buffers();
        let times = [given, &shuffled(given, 1), &reversed(given)].map(milliseconds);
        totals.iter_mut().zip(times).for_each(|(total, time)| *total += time);
        let greedy = greedy_by_size(given).unwrap() as f64 / CAPACITY as f64;
        let seeded = summary((0..SEEDS).map(|seed| nodes_to_fit(given, CAPACITY, seed)).collect());
        let [first, second, third] = times;
        println!(
            "{letter} {:8} {greedy:6.2} {first:9.1} {second:9.1} {third:9.1} {seeded}",
            given.len()
        );
    }
    println!("all {:23.1} {:9.1} {:9.1}\n", totals[0], totals[1], totals[2]);
}

fn generated() {
    println!("pinwheels removed solved median nodes most nodes");
    for (pinwheel_percent, removed) in [(0, 0), (30, 0), (0, 30), (30, 30)] {
        let solve = |seed| {
            let buffers = shuffled(&perfect_packing(300, 1024, pinwheel_percent, seed), seed);
            nodes_to_fit(&buffers[removed..], 1024, 0)
        };
        println!("{pinwheel_percent:8}% {removed:7} {}", summary((0..SEEDS).map(solve).collect()));
    }
}

fn main() {
    match std::env::var_os("TILEPROOF_DATA") {
        Some(root) => challenging(root.as_ref()),
        None => eprintln!("Set TILEPROOF_DATA to the folder that holds data/minimalloc."),
    }
    generated();
}
