//! `tileproof demo`: small f32 kernels on the host, each audited with and without a real fault, and
//! a race in BANG C.

use std::fmt::Write;

use serde_json::{Value, json};

use super::{Error, Outcome, samples};
use crate::kernel::FindingKind;
use crate::source::{self, BuildOptions, Output, SourceError, SourceOptions};
use crate::{
    AuditOptions, GroupedMatmul, Report, Scan, Tensor, Verdict, audit_grouped_matmul,
    audit_logcumsumexp, f16,
};

struct Trial {
    kernel: &'static str,
    intended: Verdict,
    report: Report,
}

pub fn run() -> Result<Outcome, Error> {
    let trials: Vec<_> = scan_trials()?.into_iter().chain(matmul_trials()?).collect();
    let mut text = String::new();
    let mut audits = Vec::new();
    for Trial { kernel, report, .. } in &trials {
        writeln!(text, "== {kernel}\n{report:#}")?;
        audits.push(json!({ "kernel": kernel, "audit": report.to_json().parse::<Value>()? }));
    }
    let race = race_in_source();
    let source = match &race {
        Ok(race) => {
            writeln!(text, "== A BANG C kernel that does not wait for its load\n{}", race.text)?;
            text += "Check your own source with: tileproof check source kernel.mlu main.cpp\n";
            race.json.clone()
        }
        Err(error) => {
            let advice = match error.downcast_ref() {
                Some(SourceError::NoCompiler(_)) => "install clang 19: apt-get install clang-19",
                _ => "mend what this names: tileproof doctor bang-c",
            };
            writeln!(text, "To see a race found in BANG C source too, {advice}")?;
            Value::Null
        }
    };
    text += "Audit your own kernel with: tileproof audit lcse --input x.npy --actual y.npy\n";
    let as_intended = trials.iter().all(|trial| trial.report.verdict == trial.intended);
    let is_missed = race.is_ok_and(|race| !race.is_found);
    let verdict = if as_intended && !is_missed { Verdict::Pass } else { Verdict::Fail };
    let json = json!({ "schema": 1, "audits": audits, "source": source });
    Ok(Outcome::new(verdict, text, format!("{json:#}")))
}

struct Race {
    is_found: bool,
    text: String,
    json: Value,
}

fn race_in_source() -> Result<Race, Error> {
    let file = samples::BANG_C.unpack()?;
    let options = SourceOptions { output: Output::Stderr, ..SourceOptions::default() };
    let report = source::check(&[&file.path], &BuildOptions::default(), &[], &options)?;
    // The folder is gone by the time that anyone reads this, and differs from run to run.
    let path = file.path.display().to_string();
    let name = samples::BANG_C.name;
    let path_in_json = json!(path).to_string();
    Ok(Race {
        is_found: report.check.findings.iter().any(|finding| finding.kind == FindingKind::Race),
        text: report.to_string().replace(&path, name),
        json: report.to_json().replace(path_in_json.trim_matches('"'), name).parse()?,
    })
}

fn scan_trials() -> Result<[Trial; 2], Error> {
    const TILE: usize = 147_456;
    let mut random = fastrand::Rng::with_seed(1);
    let x: Vec<f32> = (0..=TILE).map(|_| 2.0 * random.f32() - 1.0).collect();
    let input = Tensor::from(x.clone());
    let trial = |kernel, intended, carried_over: usize| {
        let mut y = x.clone();
        y.chunks_mut(carried_over).for_each(tree_scan);
        let report =
            audit_logcumsumexp(&input, &y.into(), Scan::default(), &AuditOptions::default())?;
        Ok::<_, Error>(Trial { kernel, intended, report })
    };
    Ok([
        trial("A tree scan in f32", Verdict::Pass, x.len())?,
        trial(
            "The same scan, but its last tile of one element gets no carry",
            Verdict::Fail,
            TILE,
        )?,
    ])
}

fn tree_scan(values: &mut [f32]) {
    if values.len() < 2 {
        return;
    }
    let (left, right) = values.split_at_mut(values.len() / 2);
    tree_scan(left);
    tree_scan(right);
    let carry = left[left.len() - 1];
    for value in right {
        *value = carry.max(*value) + libm::log1pf(libm::expf(-(carry - *value).abs()));
    }
}

fn matmul_trials() -> Result<[Trial; 2], Error> {
    const COUNTS: [usize; 3] = [40, 0, 24];
    let groups = COUNTS.len();
    let m = COUNTS.iter().sum::<usize>();
    let k = 256;
    let n = 512;
    let mut random = fastrand::Rng::with_seed(2);
    let mut integers = |len| (0..len).map(|_| random.i8(-10..10)).collect::<Vec<_>>();
    let x = integers(m * k);
    let weight = integers(groups * k * n);
    let scale: Vec<f32> = (0..groups * n).map(|_| 4e-4 * random.f32()).collect();

    let row_groups = COUNTS.iter().enumerate().flat_map(|(group, &rows)| [group].repeat(rows));
    let mut z = Vec::with_capacity(m * n);
    for (row, group) in row_groups.enumerate() {
        z.extend((0..n).map(|column| {
            let product =
                |i| i32::from(x[row * k + i]) * i32::from(weight[(group * k + i) * n + column]);
            (0..k).map(product).sum::<i32>() as f32 * scale[group * n + column]
        }));
    }

    let x = Tensor::new(&[m, k], x)?;
    let weight = Tensor::new(&[groups, k, n], weight)?;
    let counts = Tensor::from(COUNTS.map(|rows| rows as i64).to_vec());
    let scale = Tensor::new(&[groups, n], scale)?;
    let matmul = GroupedMatmul::new(&x, &weight, &counts, &scale);
    let trial = |kernel, intended, odd_part: fn(f32) -> f32| {
        let y = z.iter().map(|&z| f16::from_f32(0.5 * z * (1.0 + odd_part(z)))).collect();
        let report =
            audit_grouped_matmul(&matmul, &Tensor::new(&[m, n], y)?, &AuditOptions::default())?;
        Ok::<_, Error>(Trial { kernel, intended, report })
    };
    let erf = |z| libm::erff(z * std::f32::consts::FRAC_1_SQRT_2);
    let tanh = |z: f32| libm::tanhf(0.797_884_6 * (z + 0.044715 * z * z * z));
    Ok([
        trial("An int8 grouped matmul with erf GELU in f32", Verdict::Pass, erf)?,
        trial("The same matmul, but with the tanh approximation of GELU", Verdict::Fail, tanh)?,
    ])
}
