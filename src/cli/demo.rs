//! `tileproof demo`: small f32 kernels on the host, each audited with and without a real fault.

use std::fmt::Write;

use serde_json::{Value, json};
use tileproof::{
    AuditOptions, GroupedMatmul, Report, Scan, Tensor, Verdict, audit_grouped_matmul,
    audit_logcumsumexp, f16,
};

use super::{Error, Outcome};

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
    text += "Audit your own kernel with: tileproof audit lcse --input x.npy --actual y.npy\n";
    let as_intended = trials.iter().all(|trial| trial.report.verdict == trial.intended);
    let verdict = if as_intended { Verdict::Pass } else { Verdict::Fail };
    Ok(Outcome::new(verdict, text, format!("{:#}", json!({ "schema": 1, "audits": audits }))))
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
