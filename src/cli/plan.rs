//! `tileproof plan`.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::paths::{read_past, unreadable};
use super::progress::Progress;
use super::{Error, Outcome, say};
use crate::plan::{PlanOptions, Problem};

pub const HELP: &str = "\
Example:
  tileproof plan --input buffers.csv --capacity 196608 --output plan.csv

The input is MiniMalloc's CSV. A buffer is live from lower up to but not including upper, and the \
alignment column may be left out:
  id,lower,upper,size,alignment
  x_tile,0,3,4096,32
  y_tile,2,9,8192,32

The output adds an offset column. If the input has one, its offsets are checked and not changed.

Exit status: 0 fits, 1 proved infeasible, 2 bad usage or input, 3 out of time with no plan.";

#[derive(Args)]
pub struct PlanArgs {
    /// The buffers, or - for standard input
    #[arg(long, value_name = "FILE.csv")]
    pub input: PathBuf,
    /// The size of the memory in bytes [default: find the least]
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = bytes)]
    capacity: Option<u64>,
    /// Where to write the plan, if there is one
    #[arg(long, value_name = "FILE.csv")]
    pub output: Option<PathBuf>,
    /// How long to search; 0 runs only the heuristics, and inf never stops [default: 60]
    #[arg(long, value_name = "SECONDS", allow_negative_numbers = true, value_parser = seconds)]
    timeout: Option<Duration>,
}

pub fn run(args: &PlanArgs) -> Result<Outcome, Error> {
    let name = args.input.display().to_string();
    let contents = read_past(Problem::MAX_CSV_BYTES, &args.input)
        .map_err(|error| unreadable(&args.input, &error))?;
    let problem = Problem::from_csv(&name, contents)?;
    if !problem.ignored_columns().is_empty() {
        say("warning", &format!("{name}: ignoring the columns {:?}", problem.ignored_columns()));
    }
    let progress = Progress::reading();
    progress.say("packing");
    let mut options = PlanOptions::default();
    (options.capacity, options.timeout) = (args.capacity, args.timeout.unwrap_or(options.timeout));
    let report = problem.plan(&options);
    let mut outcome = Outcome::new(report.verdict.into(), report.to_string(), report.to_json());
    if let (Some(output), Some(offsets)) = (&args.output, &report.offsets) {
        let mut csv = Vec::new();
        problem.write_csv(offsets, &mut csv)?;
        outcome.write_text(output, csv);
        outcome.text += &format!("\nwrote {}\n", output.display());
    }
    Ok(outcome)
}

fn bytes(text: &str) -> Result<u64, String> {
    text.parse().map_err(|_| format!("give a whole number of bytes, from 0 to {}", u64::MAX))
}

/// MiniMalloc's own flag has a unit, as in `30s`.
fn seconds(text: &str) -> Result<Duration, &'static str> {
    match text.strip_suffix('s').unwrap_or(text).parse::<f64>() {
        Ok(seconds) if seconds >= 0.0 => {
            Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
        }
        _ => Err("give a number of seconds, such as 30 or 0.5"),
    }
}
