//! The CSV files of an Ascend launch.

use std::collections::HashMap;

use tileproof_device::kernels::ascend;
use tileproof_device::program::target::Pipe;
use tileproof_device::timing::{self, Rates};

use crate::case_study::STAGES;
use crate::support::single;

const COMMON: &str =
    "block_id,sub_block_id,aic_time(us),aic_total_cycles,aiv_time(us),aiv_total_cycles,";

/// Checks that there is a row for each core, with `NA` for the other kind.
fn rows(text: &str) -> Vec<HashMap<&str, &str>> {
    assert!(text.starts_with(COMMON));
    let lines: Vec<Vec<_>> = text.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!(lines.len(), 1 + 24);
    let row = |(number, fields): (usize, &Vec<_>)| {
        assert_eq!(fields.len(), lines[0].len());
        let row: HashMap<&str, &str> = lines[0].iter().copied().zip(fields.clone()).collect();
        assert_eq!(row["block_id"], (number / 3).to_string());
        assert_eq!(row["sub_block_id"], ["cube0", "vector0", "vector1"][number % 3]);
        let other = if number % 3 == 0 { "aiv_" } else { "aic_" };
        assert!(row.iter().all(|(name, &value)| !name.starts_with(other) || value == "NA"));
        row
    };
    lines[1..].iter().enumerate().map(row).collect()
}

fn number(row: &HashMap<&str, &str>, column: &str) -> f64 {
    row[column].parse().unwrap()
}

#[test]
fn arithmetic_is_split_by_type() {
    let profile = ascend::profile(&STAGES[3].program()).unwrap();
    let rows = rows(&profile.arithmetic_utilization);
    let (cube, vector) = (&rows[0], &rows[1]);
    // 32 tiles of 8 products.
    let counts = ["total", "fp", "int"].map(|of| cube[&*format!("aic_cube_{of}_instr_number")]);
    assert_eq!(counts, ["256", "0", "256"]);
    assert_eq!(cube["aic_cube_int8_ratio"], cube["aic_cube_ratio"]);
    assert_eq!((cube["aic_cube_fp16_ratio"], cube["aic_cube_fops"]), ("0.000000", "NA"));
    let [all, fp32, int32] =
        ["", "fp32_", "int32_"].map(|of| number(vector, &format!("aiv_vec_{of}ratio")));
    assert!(int32 > 0.0 && fp32 > 8.0 * int32 && (fp32 + int32 - all).abs() < 2e-6);
}

#[test]
fn pipe_times_agree_with_the_timing() {
    let program = STAGES[3].program();
    let (profile, timing) = (ascend::profile(&program).unwrap(), timing::time(&program).unwrap());
    let rows = rows(&profile.pipe_utilization);
    let (cube, rates) = (&rows[0], &Rates::of(program.target()));
    let products = 256.0 * (512.0 + rates.ascend.unwrap().cube_start);
    assert!((number(cube, "aic_cube_time(us)") - products / 1850.0).abs() < 1e-5);
    assert!(
        (number(cube, "aic_cube_ratio") - products / number(cube, "aic_total_cycles")).abs() < 1e-5
    );
    assert_eq!([cube["aic_scalar_ratio"], cube["aic_icache_miss_rate"]], ["NA"; 2]);
    // The second vector core takes 72 of each tile's 128 rows.
    let [first, second] = [1, 2].map(|row| number(&rows[row], "aiv_vec_time(us)"));
    let vector = timing.pipes.iter().find(|used| used.pipe == Pipe::Vector).unwrap();
    assert!(first < second && (second - vector.busy_us).abs() < 1e-5);
    let last = rows.iter().filter_map(|row| row["aiv_time(us)"].parse().ok()).fold(0.0, f64::max);
    assert!((last + rates.launch / 1850.0 - timing.modelled_time_us).abs() < 1e-5);
}

#[test]
fn an_mlu_launch_has_no_profile() {
    let error = ascend::profile(&single(|_, _| {})).unwrap_err();
    assert!(error.to_string().contains("Ascend"), "{error}");
}
