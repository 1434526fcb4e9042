//! What the host knows of a grouped matmul before it has any data.

use tileproof_tensor::{
    Activation, CheckedMatmul, DType, Group, GroupedMatmul, InputError, WeightFormat, WeightLayout,
};

/// The limits of the vendor's operator.
const MAX_GROUPS: usize = 1024;
const MAX_EXTENT: usize = 65_535;

/// The shape and formula of a grouped matmul.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// The device has every activation but erf GELU.
    pub activation: Activation,
    /// An i32 bias is added before scaling.
    pub has_bias: bool,
    /// Each row has a scale of its own.
    pub has_pertoken_scale: bool,
    /// `F16` or `BF16`.
    pub out_dtype: DType,
    /// Rows of `x`, which may be more than the groups take.
    pub(super) m: usize,
    /// NZ, whatever the host's format.
    pub(super) weight: WeightLayout,
    /// Those that have rows, in row order.
    pub(super) groups: Vec<Group>,
}

impl Problem {
    /// K × N weights, one for each of `counts` of rows. It has a bias and a per-token scale, and f16
    /// output.
    pub fn new(k: usize, n: usize, counts: &[usize], activation: Activation) -> Self {
        let mut m = 0_usize;
        let mut groups = Vec::new();
        for (index, &count) in counts.iter().enumerate().filter(|&(_, &count)| count > 0) {
            groups.push(Group { index, rows: m..m.saturating_add(count) });
            m = m.saturating_add(count);
        }
        let weight = WeightLayout { groups: counts.len(), k, n, format: WeightFormat::Nz };
        Self {
            activation,
            has_bias: true,
            has_pertoken_scale: true,
            out_dtype: DType::F16,
            m,
            weight,
            groups,
        }
    }

    /// The problem that these operands pose.
    ///
    /// # Errors
    /// If their shapes or types disagree, or the group list is invalid.
    pub fn of(matmul: &GroupedMatmul) -> Result<Self, InputError> {
        CheckedMatmul::new(matmul).map(|checked| Self::of_checked(&checked))
    }

    #[doc(hidden)]
    pub fn of_checked(matmul: &CheckedMatmul) -> Self {
        Self {
            activation: matmul.activation,
            has_bias: matmul.bias.is_some(),
            has_pertoken_scale: matmul.pertoken_scale.is_some(),
            out_dtype: matmul.out.dtype(),
            m: matmul.m,
            weight: WeightLayout { format: WeightFormat::Nz, ..matmul.layout },
            groups: matmul.groups.clone(),
        }
    }

    /// The rows that belong to a group. The kernel leaves any others unwritten.
    pub(super) fn grouped_rows(&self) -> usize {
        self.groups.last().map_or(0, |group| group.rows.end)
    }

    pub(super) fn check(&self) -> Result<(), String> {
        let WeightLayout { groups, k, n, .. } = self.weight;
        let cause = if self.activation == Activation::Gelu {
            "the device has no erf, so the vendor's operator rejects erf GELU; choose --act \
             gelu-tanh, fast-gelu, silu, relu or none"
                .to_owned()
        } else if !matches!(self.out_dtype, DType::F16 | DType::BF16) {
            format!("the output of a grouped matmul is f16 or bf16, not {}", self.out_dtype)
        } else if groups > MAX_GROUPS {
            format!("the operator takes at most {MAX_GROUPS} groups, not {groups}")
        } else if k.max(n) > MAX_EXTENT {
            format!("the operator takes a k and an n of at most {MAX_EXTENT}, not {}", k.max(n))
        } else {
            return Ok(());
        };
        Err(cause)
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { activation, out_dtype, m, .. } = self;
        let WeightLayout { groups, k, n, .. } = self.weight;
        let plural = if groups == 1 { "" } else { "s" };
        write!(
            f,
            "grouped-matmul, {m} × {k} × {n} in {groups} group{plural}, {activation} to {out_dtype}"
        )
    }
}
