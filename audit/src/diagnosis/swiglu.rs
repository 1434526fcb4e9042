//! Why a SwiGLU projection failed. Its two outputs are read together, as the h that they stand for.

use libm::exp;
use tileproof_tensor::forms::CheckedSwiglu;
use tileproof_tensor::{Lines, Tensor};

use super::Evidence;
use super::forms::Formula;
use super::forms::mistake::Mistake;

/// The columns of a row that a model is held to.
const COLUMNS: usize = 12;
const ROWS: usize = 4;

/// A kernel's outputs, and what they were computed from.
pub struct Quantised<'a> {
    pub matmul: &'a CheckedSwiglu<'a>,
    pub sums: &'a [f64],
    pub values: &'a Tensor,
    pub scales: &'a Tensor,
}

fn logistic(z: f64) -> f64 {
    1.0 / (1.0 + exp(-z))
}

impl Quantised<'_> {
    pub fn explain_values(&self, evidence: &Evidence, lines: &Lines) -> Vec<String> {
        let found = (evidence.wrong_cast())
            .or_else(|| evidence.never_written(lines))
            .or_else(|| self.wrong_h(evidence, lines));
        found.into_iter().collect()
    }

    pub fn explain_scales(&self, evidence: &Evidence, lines: &Lines) -> Vec<String> {
        let fits = |model: &dyn Fn(usize) -> f64| {
            evidence.is_explained(evidence.sample().into_iter().map(|row| (row, model(row))))
        };
        let signed = |row| self.exact(row).fold(f64::NEG_INFINITY, f64::max) / 127.0;
        let found = match () {
            () if fits(&|row| 1.0 / evidence.expected.get(row)) => {
                Some("The scale is the reciprocal of the right one.")
            }
            () if fits(&|row| evidence.expected.get(row) * 127.0 / 128.0) => {
                Some("The scale is max |h| / 128, and not / 127.")
            }
            () if fits(&signed) => {
                Some("The scale is from the largest h, and not from the largest |h|.")
            }
            () => None,
        };
        let found = (found.map(str::to_owned))
            .or_else(|| evidence.never_written(lines))
            .or_else(|| self.wrong_h(evidence, lines))
            .or_else(|| {
                let format = evidence.coarse_type(8.0, |row| evidence.expected.get(row))?;
                Some(format!("The errors are of the size of a few roundings to {format}, as if h were computed in that type."))
            });
        found.into_iter().collect()
    }

    fn exact(&self, row: usize) -> impl Iterator<Item = f64> {
        let n = self.matmul.product.layout.n;
        self.matmul
            .gates_and_ups(row, &self.sums[row * n..][..n])
            .map(|(gate, up)| gate * logistic(gate) * up)
    }

    /// A formula for h that the outputs agree with, if the right one does not.
    fn wrong_h(&self, evidence: &Evidence, lines: &Lines) -> Option<String> {
        let matmul = self.matmul;
        let half = matmul.product.layout.n / 2;
        let limit = matmul.limit;
        let formula =
            Formula::of_product(&matmul.product, Some(&matmul.weight_scale), Some(&matmul.x_scale));
        // The largest values say the most.
        let largest = |row: usize| {
            let mut columns: Vec<_> = (0..half).collect();
            columns.sort_by_key(|column| -self.values.get(row * half + column).abs() as i32);
            columns.into_iter().take(COLUMNS).map(move |column| [row, column])
        };
        let places: Vec<_> = evidence
            .failing_lines(lines)
            .iter()
            .take(ROWS)
            .flat_map(|failing| largest(failing.line))
            .collect();
        let fits = |columns: &dyn Fn(usize) -> [usize; 2],
                    h: &dyn Fn(f64, f64) -> f64,
                    mistake: Option<Mistake>| {
            places.iter().all(|&[row, column]| {
                let [gate, up] =
                    columns(column).map(|column| formula.evaluate([row, column], mistake)[0]);
                (h(gate, up) / self.scales.get(row) - self.values.get(row * half + column)).abs()
                    <= 0.6
            })
        };
        let halves = |column| [column, half + column];
        let clamped = |gate: f64, up: f64, of_gate: &dyn Fn(f64) -> f64| {
            of_gate(gate.min(limit)) * up.clamp(-limit, limit)
        };
        let right = |gate, up| clamped(gate, up, &|gate| gate * logistic(gate));
        let finding = match () {
            () if places.len() < 3 || fits(&halves, &right, None) => return None,
            () if fits(&|column| [half + column, column], &right, None) => {
                "The halves are swapped: the gate is the first N/2 columns."
            }
            () if fits(&|column| [2 * column, 2 * column + 1], &right, None) => {
                "The gate and up are read as alternate columns, and not as halves."
            }
            () if fits(&halves, &|gate, up| gate * logistic(gate) * up, None) => {
                "The limit is not applied."
            }
            () if fits(&halves, &|gate, up| clamped(gate, up, &logistic), None) => {
                "The gate has a sigmoid in place of SiLU."
            }
            () if fits(&halves, &|gate, up| clamped(gate, up, &|gate| gate.max(0.0)), None) => {
                "The gate has a ReLU in place of SiLU."
            }
            () if fits(
                &halves,
                &|gate, up| clamped(gate, up, &|gate| gate * logistic(1.702 * gate)),
                None,
            ) =>
            {
                "The gate has a GELU in place of SiLU."
            }
            () => {
                let mistakes = Mistake::all_for(&formula)
                    .into_iter()
                    .filter(|mistake| !matches!(mistake, Mistake::Activation(_)));
                return mistakes
                    .into_iter()
                    .find(|&mistake| fits(&halves, &right, Some(mistake)))
                    .map(|found| found.to_string());
            }
        };
        Some(finding.to_owned())
    }
}
