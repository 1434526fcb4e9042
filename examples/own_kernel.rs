//! A kernel written with the builder: 2^x, double-buffered on four cores. It is run, checked and
//! timed, first with one sync missing. `cargo run --example own_kernel race.html` also draws that.

use std::error::Error;

use tileproof::kernel::{
    Builder, CheckOptions, ExecuteOptions, Function, Launch, Memory, Program, Safety, Schedule,
    check, check_to_html, execute, time,
};
use tileproof::mlu::Device;
use tileproof::{DType, Tensor};

const CORES: usize = 4;
const TILES: usize = 8;
const TILE: usize = 4096;

fn build(waits_for_results: bool) -> Result<Program, Box<dyn Error>> {
    let mut builder = Builder::new(&Device::Mlu370X4.target(), Launch::block(CORES))?;
    let x = builder.input("x", DType::F32, &[CORES, TILES, TILE]);
    let y = builder.output("y", DType::F32, &[CORES, TILES, TILE]);
    for (task, core) in builder.cores().into_iter().enumerate() {
        let (x, y) = (x.at(task), y.at(task));
        let halves = builder.alloc(core, Memory::Nram, "halves", DType::F32, &[2, TILE]);
        let stream = builder.stream(core);
        stream.copy(halves.at(0), x.at(0));
        stream.repeat(TILES, move |stream, tile| {
            let (current, next) = (halves.at(tile % 2), halves.at((tile + 1) % 2));
            // The IO pipe is serial, so this load follows the last trip's store from the same half.
            if tile + 1 < TILES {
                stream.copy_async(next, x.at(tile + 1));
            }
            stream.vector(Function::Exp2, current, [current.into()]);
            if waits_for_results {
                stream.sync();
            }
            stream.copy_async(y.at(tile), current);
        });
    }
    Ok(builder.build())
}

fn main() -> Result<(), Box<dyn Error>> {
    let values = (0..CORES * TILES * TILE).map(|n| (n % 10) as f32).collect();
    let x = Tensor::new(&[CORES, TILES, TILE], values)?;
    let wrong_elements = |program: &Program, schedule| -> Result<usize, Box<dyn Error>> {
        let mut options = ExecuteOptions::default();
        options.schedule = schedule;
        let y = &execute(program, &[&x], &options)?.outputs[0];
        Ok((0..x.len()).filter(|&n| y.get(n) != f64::from(1 << (n % 10))).count())
    };

    let hasty = build(false)?;
    println!(
        "A lucky run of the hasty kernel: {} wrong elements",
        wrong_elements(&hasty, Schedule::InOrder)?
    );
    let report = check(&hasty, &CheckOptions::default());
    println!("\n{report}");
    if let Some(path) = std::env::args_os().nth(1) {
        std::fs::write(&path, check_to_html("the hasty kernel", &hasty, &CheckOptions::default()))?;
        println!("The races are drawn in {}", path.display());
    }
    let witness = report.findings.iter().find_map(|finding| finding.witness).ok_or("no race")?;
    println!(
        "Replaying the first race: {} wrong elements",
        wrong_elements(&hasty, Schedule::Replay(witness))?
    );

    let mended = build(true)?;
    let report = check(&mended, &CheckOptions::default());
    print!("\nWith the sync:\n{report}");
    assert_eq!(report.verdict, Safety::Safe);
    assert_eq!(wrong_elements(&mended, Schedule::Seed(1))?, 0);
    let timing = time(&mended)?;
    println!("Modelled time: {:.1} µs on {} cores", timing.modelled_time_us, timing.busy_cores);
    Ok(())
}
