//! Has SPIN and the checker judge the same programs, and times both. It needs Linux, and
//! `apt-get install spin gcc tcc`.
//!
//! `cargo run --example spin [-- --long]`

mod cases;
mod pan;

use std::collections::{BTreeMap, BTreeSet};
use std::hint::black_box;
use std::process::ExitCode;

use tileproof::kernel::{CheckOptions, CheckReport, FindingKind as Kind, Safety, check};
use tileproof_device::kernels::ascend::Ratio::{OneToOne, OneToTwo};
use tileproof_device::program::Program;
use tileproof_kit::oracle::order::{KINDS, Said};
use tileproof_kit::oracle::promela::Interleave::{EndsAndWaits, Everything};

use self::cases::Case;
use self::pan::{Compiler, MEMORY_MIB, MOST_PROGRAMS, Verifier};

type Failure = Box<dyn std::error::Error>;

fn main() -> ExitCode {
    let outcome = match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => run(false),
        [flag] if flag == "--long" => run(true),
        _ => Err("the only option is --long".into()),
    };
    outcome.map_or_else(
        |failure| {
            eprintln!("error: {failure}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run(is_long: bool) -> Result<(), Failure> {
    println!("| Programs | Count | Clean | Faulty | Undecided | Too large | Faults | CPU, s |");
    println!("|---|---|---|---|---|---|---|---|");
    let random: Vec<_> = (0..if is_long { 3000 } else { 500 }).map(Case::random).collect();
    show_disagreement(&compare("Random", &random)?)?;

    let seeds = 0..if is_long { 1000 } else { 150 };
    compare("Random, for Ascend", &seeds.clone().filter_map(Case::ascend).collect::<Vec<_>>())?;
    compare("Random, in HIVM", &seeds.filter_map(Case::hivm).collect::<Vec<_>>())?;
    let files =
        ["cv_exp.default.mlir", "add_tail.mb.mlir", "cc_chain.unitflag.mlir", "vc_exp.inject.mlir"];
    for kernel in Case::compiled(if is_long { &files } else { &files[..1] }) {
        compare(&format!("{}, and its deletions", kernel.name), &kernel.and_deletions())?;
    }

    let mut kernels = vec![Case::matmul(OneToOne, 1, 2)?, Case::scan()?];
    if is_long {
        kernels.extend([Case::matmul(OneToOne, 2, 3)?, Case::matmul(OneToTwo, 1, 2)?]);
    }
    for kernel in kernels {
        if strictly(&kernel.program).verdict != Safety::Safe {
            return Err(format!("{} is not safe", kernel.name).into());
        }
        compare(&format!("{}, and its deletions", kernel.name), &kernel.and_deletions())?;
    }
    tabulate_times(is_long)
}

fn strictly(program: &Program) -> CheckReport {
    let mut options = CheckOptions::default();
    options.strict = true;
    check(program, &options)
}

/// Prints a row, and returns what the checker said of each, with the faults that SPIN reached.
fn compare(title: &str, cases: &[Case]) -> Result<Vec<(Said, BTreeSet<Kind>)>, Failure> {
    let start = cpu_seconds()?;
    let mut judged = Vec::new();
    for batch in cases.chunks(MOST_PROGRAMS) {
        let programs: Vec<_> = batch.iter().map(|case| (&case.program, case.interleave)).collect();
        let verifier = Verifier::new(&programs, Compiler::Quick)?;
        for (n, case) in batch.iter().enumerate() {
            let Some(search) = verifier.search(n)? else { continue };
            let said = Said::of(&case.program);
            if let Some(objection) = said.objection(&search.faults) {
                let report = strictly(&case.program);
                return Err(format!("in {}, {objection}:\n{report}", case.name).into());
            }
            judged.push((said, search.faults));
        }
    }
    let (mut counts, mut kinds) = ([0; 3], BTreeMap::<_, usize>::new());
    for (said, reached) in &judged {
        counts[if said.is_unranked { 2 } else { usize::from(!reached.is_empty()) }] += 1;
        reached.iter().for_each(|&kind| *kinds.entry(kind).or_default() += 1);
    }
    let ([clean, faulty, undecided], all) = (counts, cases.len());
    let kinds = Vec::from_iter(kinds.iter().map(|(kind, n)| format!("{n} {kind}"))).join(", ");
    let (too_large, seconds) = (all - judged.len(), cpu_seconds()? - start);
    println!(
        "| {title} | {all} | {clean} | {faulty} | {undecided} | {too_large} | {kinds} | {seconds:.0} |"
    );
    if clean == 0 || faulty == 0 || 20 * (undecided + too_large) > all {
        return Err("too few of those programs were compared".into());
    }
    Ok(judged)
}

/// For each kind, a program with that fault alone and a clean one swap their reports. The comparison
/// must object to both.
fn show_disagreement(judged: &[(Said, BTreeSet<Kind>)]) -> Result<(), Failure> {
    let with = |faults: &[Kind]| {
        let found =
            judged.iter().find(|(said, reached)| reached.iter().eq(faults) && !said.is_unranked);
        found.ok_or_else(|| format!("no program has just the faults {faults:?}"))
    };
    for kind in KINDS {
        let ((quiet, none), (alarmed, one)) = (with(&[])?, with(&[kind])?);
        if quiet.objection(one).is_none() || alarmed.objection(none).is_none() {
            return Err(format!("the comparison is blind to a {kind}").into());
        }
    }
    Ok(())
}

fn tabulate_times(is_long: bool) -> Result<(), Failure> {
    let mut rows = vec![(OneToOne, 1, Everything), (OneToOne, 3, EndsAndWaits)];
    if is_long {
        rows = vec![(OneToOne, 1, Everything), (OneToOne, 2, Everything)];
        rows.extend([1, 2, 4, 8].map(|tiles| (OneToOne, tiles, EndsAndWaits)));
        rows.extend([1, 2, 3].map(|tiles| (OneToTwo, tiles, EndsAndWaits)));
    }
    println!(
        "\n| Program | Instructions | Checker, ms | SPIN interleaves | States | Compile, s | Search, s |"
    );
    println!("|---|---|---|---|---|---|---|");
    for (ratio, tiles, interleave) in rows {
        let Case { name, program, .. } = Case::matmul(ratio, 2, tiles)?;
        let (report, checking) = time_checker(&program)?;
        let start = cpu_seconds()?;
        let verifier = Verifier::new(&[(&program, interleave)], Compiler::Optimising)?;
        let compiled = cpu_seconds()?;
        let search = verifier.search(0)?;
        let (compiling, searching) = (compiled - start, cpu_seconds()? - compiled);
        if let Some(objection) =
            search.as_ref().and_then(|s| Said::of(&program).objection(&s.faults))
        {
            return Err(format!("in {name}, {objection}:\n{report}").into());
        }
        let states = search.map_or(format!("over {MEMORY_MIB} MiB"), |s| s.states.to_string());
        println!(
            "| {name} | {} | {:.2} | {interleave:?} | {states} | {compiling:.1} | {searching:.2} |",
            report.instructions,
            checking * 1e3
        );
    }
    Ok(())
}

/// It is repeated until the clock's ticks do not matter.
fn time_checker(program: &Program) -> Result<(CheckReport, f64), Failure> {
    let mut repeats = 1;
    loop {
        let start = cpu_seconds()?;
        (1..repeats).for_each(|_| drop(black_box(strictly(program))));
        let (report, spent) = (strictly(program), cpu_seconds()? - start);
        if spent >= 0.2 {
            return Ok((report, spent / f64::from(repeats)));
        }
        repeats *= 2;
    }
}

/// User and system time of this process and of its children that have ended.
fn cpu_seconds() -> Result<f64, Failure> {
    const TICKS_PER_SECOND: f64 = 100.0;
    let status = std::fs::read_to_string("/proc/self/stat")?;
    let (_, after_name) = status.rsplit_once(')').ok_or("/proc/self/stat is unreadable")?;
    let ticks = after_name.split_whitespace().skip(11).take(4).map(str::parse::<f64>);
    Ok(ticks.sum::<Result<f64, _>>()? / TICKS_PER_SECOND)
}
