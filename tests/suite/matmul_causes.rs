//! Faults in a grouped matmul's operands get their cause, and faults of other kinds get none of those.

use std::ops::Range;

use tileproof::{
    Activation, AuditOptions, DType, GroupedMatmul, Report, Tensor, Verdict, WeightFormat,
    audit_grouped_matmul, bf16, f16,
};
use tileproof_tensor::WeightLayout;

use crate::support::{assert_diagnosed, tensor};

struct Problem {
    k: usize,
    n: usize,
    counts: Vec<i64>,
    activation: Activation,
    out: DType,
    format: WeightFormat,
    x: Vec<i8>,
    weight: Vec<i8>,
    scale: Vec<f32>,
    token_scale: Vec<f32>,
    bias: Vec<i32>,
}

/// How a kernel computes one element. A fault edits it.
struct Recipe {
    row: usize,
    column: usize,
    group: usize,
    first_row: usize,
    x_row: usize,
    weight_of: usize,
    is_transposed: bool,
    lost: Range<usize>,
    bias: i32,
    scale: f32,
    token_scale: f32,
    activate: fn(Activation, f32) -> f32,
}

fn sound(activation: Activation, z: f32) -> f32 {
    let logistic = |w: f32| z / (1.0 + libm::expf(-w));
    match activation {
        Activation::Gelu => 0.5 * z * (1.0 + libm::erff(z * std::f32::consts::FRAC_1_SQRT_2)),
        Activation::GeluTanh => logistic(1.595_769 * (z + 0.044715 * z * z * z)),
        Activation::FastGelu => logistic(1.702 * z),
        Activation::Silu => logistic(z),
        Activation::Relu => z.max(0.0),
        _ => z,
    }
}

impl Problem {
    /// Every activation in both output types, over three shapes. Groups 0, 2 and 3 have rows.
    fn all() -> impl Iterator<Item = Self> {
        let shapes =
            [(64, 64, [20, 0, 17, 9]), (100, 37, [5, 0, 40, 3]), (48, 96, [16, 0, 16, 16])];
        let forms = Activation::ALL.iter().flat_map(|&act| [(act, DType::F16), (act, DType::BF16)]);
        forms.enumerate().map(move |(seed, (activation, out))| {
            let (k, n, counts) = shapes[seed % shapes.len()];
            let format = if seed % 5 == 4 { WeightFormat::Nz } else { WeightFormat::Nd };
            Self { activation, out, format, ..Self::new(k, n, &counts, seed as u64) }
        })
    }

    /// z has a deviation of about 4.
    fn new(k: usize, n: usize, counts: &[i64], seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let m = counts.iter().sum::<i64>() as usize;
        let channels = counts.len() * n;
        let unit = 4.0 / (5461.0 * (k as f32).sqrt());
        Self {
            k,
            n,
            counts: counts.to_vec(),
            activation: Activation::Silu,
            out: DType::F16,
            format: WeightFormat::Nd,
            x: (0..m * k).map(|_| random.i8(..)).collect(),
            weight: (0..channels * k).map(|_| random.i8(..)).collect(),
            scale: (0..channels).map(|_| unit * (0.5 + random.f32())).collect(),
            token_scale: (0..m).map(|_| 0.5 + random.f32()).collect(),
            bias: (0..channels).map(|_| random.i32(-9000..9000)).collect(),
        }
    }

    fn element(&self, recipe: &Recipe) -> f32 {
        let Self { k, n, .. } = *self;
        let weight = &self.weight[recipe.weight_of * k * n..];
        let product = |i| {
            let at =
                if recipe.is_transposed { recipe.column * k + i } else { i * n + recipe.column };
            i32::from(self.x[recipe.x_row * k + i]) * i32::from(weight[at])
        };
        let sum: i32 = (0..k).filter(|i| !recipe.lost.contains(i)).map(product).sum();
        let z = (sum + recipe.bias) as f32 * recipe.scale * recipe.token_scale;
        (recipe.activate)(self.activation, z)
    }

    fn audit(&self, fault: impl Fn(&mut Recipe)) -> Report {
        let Self { k, n, .. } = *self;
        let mut y = Vec::new();
        for (group, &rows) in self.counts.iter().enumerate() {
            let first_row = y.len() / n;
            for position in first_row * n..(first_row + rows as usize) * n {
                let row = position / n;
                let column = position % n;
                let mut recipe = Recipe {
                    row,
                    column,
                    group,
                    first_row,
                    x_row: row,
                    weight_of: group,
                    is_transposed: false,
                    lost: 0..0,
                    bias: self.bias[group * n + column],
                    scale: self.scale[group * n + column],
                    token_scale: self.token_scale[row],
                    activate: sound,
                };
                fault(&mut recipe);
                y.push(self.element(&recipe).into());
            }
        }
        let m = self.token_scale.len();
        let groups = self.counts.len();
        let plain = WeightLayout { groups, k, n, format: WeightFormat::Nd };
        let storage = WeightLayout { format: self.format, ..plain }.storage_shape();
        let x = Tensor::new(&[m, k], self.x.clone()).unwrap();
        let weight = Tensor::new(&storage, plain.convert(&self.weight, self.format)).unwrap();
        let counts = Tensor::from(self.counts.clone());
        let scale = Tensor::new(&[groups, n], self.scale.clone()).unwrap();
        let token_scale = Tensor::from(self.token_scale.clone());
        let bias = Tensor::new(&[groups, n], self.bias.clone()).unwrap();
        let mut matmul = GroupedMatmul::new(&x, &weight, &counts, &scale);
        matmul.pertoken_scale = Some(&token_scale);
        matmul.bias = Some(&bias);
        matmul.activation = self.activation;
        matmul.weight_format = self.format;
        matmul.out_dtype = self.out;
        let store = if self.out == DType::F16 { tensor::<f16> } else { tensor::<bf16> };
        audit_grouped_matmul(&matmul, &store(&[m, n], &y), &AuditOptions::default()).unwrap()
    }
}

#[track_caller]
fn assert_cause(report: &Report, phrases: &[&str]) {
    assert_diagnosed(report, &phrases[..1]);
    assert!(phrases.iter().all(|phrase| report.diagnosis[0].contains(phrase)), "{report}");
}

/// The fault gets its cause in every form, whether it is in all groups or only in group 2.
#[track_caller]
fn assert_always_named(phrases: &[&str], fault: impl Fn(&Problem, &mut Recipe)) {
    for problem in Problem::all() {
        assert_cause(&problem.audit(|recipe| fault(&problem, recipe)), phrases);
        let report = problem.audit(|recipe| {
            if recipe.group == 2 {
                fault(&problem, recipe);
            }
        });
        assert_cause(&report, &[phrases, &["group 2"]].concat());
        assert_eq!(report.failing_groups, [2]);
    }
}

#[test]
fn the_kernel_without_a_fault_passes() {
    for report in Problem::all().map(|problem| problem.audit(|_| ())) {
        assert_eq!((report.verdict, report.failing_groups.len()), (Verdict::Pass, 0), "{report}");
    }
}

#[test]
fn a_transposed_weight() {
    assert_always_named(&["transposed weight"], |_, recipe| recipe.is_transposed = true);
}

#[test]
fn another_groups_weight_or_scale() {
    let source = ["reads from group 1"];
    assert_always_named(&["Another group's weight fits", source[0]], |_, recipe| {
        recipe.weight_of = 1
    });
    assert_always_named(&["Another group's scale fits", source[0]], |problem, recipe| {
        recipe.scale = problem.scale[problem.n + recipe.column];
    });
}

#[test]
fn an_empty_group_that_is_not_stepped_over() {
    for problem in Problem::all() {
        let report = problem.audit(|recipe| recipe.weight_of = recipe.group.saturating_sub(1));
        let second = "in group 3, the kernel reads from group 2";
        assert_cause(&report, &["weight fits groups 2 and 3", "from group 1", second]);
        assert!(report.to_string().contains("violations in    groups 2 and 3"), "{report}");
    }
}

#[test]
fn a_border_between_groups_that_is_off_by_one() {
    for problem in Problem::all() {
        let report = problem.audit(|recipe| {
            if recipe.group == 2 && recipe.row == recipe.first_row {
                recipe.weight_of = 0;
                recipe.scale = problem.scale[recipe.column];
                recipe.bias = problem.bias[recipe.column];
            }
        });
        let place = format!("row {} of group 2", problem.counts[0]);
        assert_cause(&report, &["Another group's weight, scale and bias", &place]);
    }
}

#[test]
fn another_rows_token_scale() {
    type Source = fn(&Recipe, usize) -> usize;
    let rules: [(Source, &str); 4] = [
        (|recipe, _| recipe.row - recipe.first_row, "offset of the group"),
        (|recipe, m| (recipe.row + 1) % m, "the row 1 after it"),
        (|recipe, _| recipe.first_row, "first row"),
        (|recipe, m| (recipe.row * recipe.row + 7) % m, "is right with that of row"),
    ];
    for (source, rule) in rules {
        assert_always_named(&["Another row's per-token scale", rule], |problem, recipe| {
            recipe.token_scale = problem.token_scale[source(recipe, problem.token_scale.len())];
        });
    }
}

#[test]
fn another_row_of_x() {
    assert_always_named(&["Another row of x", "the row 2 after it"], |problem, recipe| {
        recipe.x_row = (recipe.row + 2) % problem.token_scale.len();
    });
}

#[test]
fn part_of_k_missing() {
    let cause = "Part of K is missing";
    assert_always_named(&[cause, "k = 32 to"], |problem, recipe| recipe.lost = 32..problem.k);
    assert_always_named(&[cause, "k = 0 to 15"], |_, recipe| recipe.lost = 0..16);
    assert_always_named(&[cause, "k = 21 is"], |_, recipe| recipe.lost = 21..22);
    let report = Problem::new(1100, 24, &[3, 2], 1).audit(|recipe| recipe.lost = 512..768);
    assert_cause(&report, &[cause, "k = 512 to 767"]);
}

#[test]
fn a_rounded_scale() {
    let to_bf16 = |scale| bf16::from_f32(scale).to_f32();
    assert_always_named(&["the scale is rounded to bf16"], |_, recipe| {
        recipe.scale = to_bf16(recipe.scale);
    });
    assert_always_named(&["the per-token scale is rounded to bf16"], |_, recipe| {
        recipe.token_scale = to_bf16(recipe.token_scale);
    });
    assert_always_named(&["the scale is truncated to 19 bits"], |_, recipe| {
        recipe.scale = f32::from_bits(recipe.scale.to_bits() & 0xFFFF_E000);
    });
}

#[test]
fn a_sigmoid_built_on_tanh() {
    let on_tanh = |activation, z: f32| {
        let w = if activation == Activation::Silu { z } else { 1.702 * z };
        z * (0.5 + 0.5 * libm::tanhf(0.5 * w))
    };
    let cut_off = |activation, z| if z < -8.0 { 0.0 } else { sound(activation, z) };
    for activation in [Activation::Silu, Activation::FastGelu] {
        for out in [DType::F16, DType::BF16] {
            let problem = Problem { activation, out, ..Problem::new(32, 256, &[30, 0, 34], 3) };
            assert_cause(&problem.audit(|recipe| recipe.activate = on_tanh), &["built on tanh"]);
            assert_cause(&problem.audit(|recipe| recipe.activate = cut_off), &["is 0"]);
        }
    }
}

#[test]
fn a_fault_with_a_period() {
    assert_always_named(&["period 8", "the column is 7 modulo 8"], |_, recipe| {
        if recipe.column % 8 == 7 {
            recipe.bias += 20_000;
        }
    });
    let report = Problem::new(32, 32, &[70, 0, 45], 2).audit(|recipe| {
        if (recipe.row - recipe.first_row) % 16 >= 12 {
            recipe.bias += 20_000;
        }
    });
    assert_cause(&report, &["the row within its group is 12 to 15 modulo 16"]);
}

#[test]
fn each_group_gets_its_own_cause() {
    let report = Problem::new(64, 32, &[9, 8, 7, 6], 4).audit(|recipe| match recipe.group {
        0 => recipe.lost = 48..64,
        2 => recipe.bias = 0,
        3 => recipe.bias += 777,
        _ => {}
    });
    assert_diagnosed(&report, &["missing from the sums of group 0", "missing bias fits group 2"]);
    assert_eq!(report.failing_groups, [0, 2, 3]);
}

#[test]
fn an_unlisted_fault_gets_no_listed_cause() {
    let faults: [fn(&mut Recipe); 5] = [
        |recipe| recipe.scale *= 1.25,
        |recipe| recipe.bias *= 2,
        |recipe| recipe.bias += 5000,
        |recipe| recipe.scale = 0.0,
        |recipe| recipe.scale *= 1.0 + 0.02 * recipe.column as f32,
    ];
    // With many rows, some other row has a per-token scale near any wanted one.
    let tall = Problem { out: DType::BF16, ..Problem::new(16, 16, &[700, 0, 900, 1], 5) };
    for problem in Problem::all().chain([tall]) {
        for (fault, only) in faults.iter().flat_map(|fault| [(fault, 0..4), (fault, 2..3)]) {
            let report = problem.audit(|recipe| {
                if only.contains(&recipe.group) {
                    fault(recipe);
                }
            });
            let told = report.diagnosis.concat();
            assert_eq!(report.verdict, Verdict::Fail);
            let causes = ["Another", "missing", "rounded", "transposed", "tanh", "period"];
            assert!(!causes.iter().any(|cause| told.contains(cause)), "{report}");
            assert_eq!(told.contains("all in group 2"), only.len() == 1, "{report}");
        }
    }
}
