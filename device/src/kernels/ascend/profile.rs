//! The modelled use of each core's pipes, as the CSV files of the vendor's profiler.

use tileproof_tensor::DType::{self, F16, F32, I8, I32};

use crate::program::Program;
use crate::program::target::{Family, Pipe};
use crate::timing::{CoreTally, Rates, TimingError, tally};

/// Two of msprof's files, with modelled figures. Each has a row for each core, and `NA` in the
/// columns of the other kind of core and of anything that is not modelled.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Profile {
    /// The contents of `ArithmeticUtilization.csv`.
    pub arithmetic_utilization: String,
    /// The contents of `PipeUtilization.csv`.
    pub pipe_utilization: String,
}

/// Models a launch, and reports it as msprof would. A core's time leaves out the cost of launching.
///
/// # Errors
/// If the launch has no modelled time, or is not for Ascend.
pub fn profile(program: &Program) -> Result<Profile, TimingError> {
    if program.target().spec().family != Family::Ascend {
        return Err(TimingError::not_ascend(program.target().name()));
    }
    let (_, tallies) = tally(program)?;
    Ok(Profile {
        arithmetic_utilization: table(program, &tallies, ARITHMETIC),
        pipe_utilization: table(program, &tallies, PIPES),
    })
}

#[derive(Clone, Copy)]
enum Figure {
    CoreTime,
    CoreCycles,
    Time(Pipe),
    Ratio(Pipe),
    RatioOf(DType),
    Instructions(fn(DType) -> bool),
    Unmodelled,
}

use Figure::{CoreCycles, CoreTime, Instructions, Ratio, RatioOf, Time, Unmodelled};

/// A name's prefix says which kind of core has the figure.
type Column = (&'static str, Figure);

const COMMON: &[Column] = &[
    ("aic_time(us)", CoreTime),
    ("aic_total_cycles", CoreCycles),
    ("aiv_time(us)", CoreTime),
    ("aiv_total_cycles", CoreCycles),
];

/// How msprof counts operations, and what it calls miscellaneous, is not published.
const ARITHMETIC: &[Column] = &[
    ("aic_cube_ratio", Ratio(Pipe::Cube)),
    ("aic_cube_fp16_ratio", RatioOf(F16)),
    ("aic_cube_int8_ratio", RatioOf(I8)),
    ("aic_cube_fops", Unmodelled),
    ("aic_cube_total_instr_number", Instructions(|_| true)),
    ("aic_cube_fp_instr_number", Instructions(|dtype| dtype != I8)),
    ("aic_cube_int_instr_number", Instructions(|dtype| dtype == I8)),
    ("aiv_vec_ratio", Ratio(Pipe::Vector)),
    ("aiv_vec_fp32_ratio", RatioOf(F32)),
    ("aiv_vec_fp16_ratio", RatioOf(F16)),
    ("aiv_vec_int32_ratio", RatioOf(I32)),
    ("aiv_vec_int16_ratio", Unmodelled),
    ("aiv_vec_misc_ratio", Unmodelled),
    ("aiv_vec_fops", Unmodelled),
];

/// A program leaves out its address arithmetic and control flow, which is most scalar work.
const PIPES: &[Column] = &[
    ("aic_cube_time(us)", Time(Pipe::Cube)),
    ("aic_cube_ratio", Ratio(Pipe::Cube)),
    ("aic_scalar_time(us)", Unmodelled),
    ("aic_scalar_ratio", Unmodelled),
    ("aic_mte1_time(us)", Time(Pipe::Mte1)),
    ("aic_mte1_ratio", Ratio(Pipe::Mte1)),
    ("aic_mte2_time(us)", Time(Pipe::Mte2)),
    ("aic_mte2_ratio", Ratio(Pipe::Mte2)),
    ("aic_mte3_time(us)", Time(Pipe::Mte3)),
    ("aic_mte3_ratio", Ratio(Pipe::Mte3)),
    ("aic_fixpipe_time(us)", Time(Pipe::Fixpipe)),
    ("aic_fixpipe_ratio", Ratio(Pipe::Fixpipe)),
    ("aic_icache_miss_rate", Unmodelled),
    ("aiv_vec_time(us)", Time(Pipe::Vector)),
    ("aiv_vec_ratio", Ratio(Pipe::Vector)),
    ("aiv_scalar_time(us)", Unmodelled),
    ("aiv_scalar_ratio", Unmodelled),
    ("aiv_mte2_time(us)", Time(Pipe::Mte2)),
    ("aiv_mte2_ratio", Ratio(Pipe::Mte2)),
    ("aiv_mte3_time(us)", Time(Pipe::Mte3)),
    ("aiv_mte3_ratio", Ratio(Pipe::Mte3)),
    ("aiv_icache_miss_rate", Unmodelled),
];

/// No field holds a comma or a quote, so none is quoted.
fn table(program: &Program, tallies: &[CoreTally], own: &[Column]) -> String {
    let cycles_per_us = Rates::of(program.target()).cycles_per_us;
    let columns = || COMMON.iter().chain(own);
    let names: Vec<_> = columns().map(|&(name, _)| name).collect();
    let mut text = format!("block_id,sub_block_id,{}\n", names.join(","));
    for (core, tally) in program.layout().cores.iter().zip(tallies) {
        let (prefix, sub_block) = match core.sub_block() {
            None => ("aic_", "cube0".to_owned()),
            Some(number) => ("aiv_", format!("vector{number}")),
        };
        let field = |&(name, figure): &Column| {
            let value = figure.of(tally, cycles_per_us).filter(|_| name.starts_with(prefix));
            value.unwrap_or_else(|| "NA".to_owned())
        };
        let fields: Vec<_> = columns().map(field).collect();
        text += &format!("{},{sub_block},{}\n", core.cluster(), fields.join(","));
    }
    text
}

impl Figure {
    fn of(self, core: &CoreTally, cycles_per_us: f64) -> Option<String> {
        let time = |cycles: f64| format!("{:.6}", cycles / cycles_per_us);
        let ratio = |cycles: f64| format!("{:.6}", cycles / core.cycles.max(1.0));
        Some(match self {
            CoreTime => time(core.cycles),
            CoreCycles => format!("{:.0}", core.cycles),
            Time(pipe) => time(core.busy[pipe as usize]),
            Ratio(pipe) => ratio(core.busy[pipe as usize]),
            RatioOf(dtype) => ratio(core.arithmetic(|other| other == dtype).cycles),
            Instructions(counts) => core.arithmetic(counts).instructions.to_string(),
            Unmodelled => return None,
        })
    }
}
