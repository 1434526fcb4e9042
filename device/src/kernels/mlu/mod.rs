//! Logcumsumexp on the Cambricon MLU, as programs.

mod balanced;
#[cfg(feature = "testing")]
mod faults;
pub mod method;
mod paper;
mod rows;
mod settings;

use tileproof_tensor::{DType, InputError, Lines, Operand, Scan, Shape};

#[cfg(feature = "testing")]
pub use self::faults::logcumsumexp_into;
pub use self::settings::{Accumulation, Settings, Tiling, Variant};
pub use crate::program::target::mlu::Device;
use crate::program::target::{Memory, Target};
use crate::program::{Builder, Launch, MAX_INSTRUCTIONS, Program, Region, Shortfall};

/// One launch of logcumsumexp.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// Its one input is `x`, and its one output `y`.
    pub program: Program,
    /// How the work is dealt to the cores, as a phrase.
    pub strategy: String,
}

/// A valid request. The tensor is `batches` × `len` × `columns`, scanned along `len`.
#[derive(Clone, Debug)]
struct Task {
    target: Target,
    settings: Settings,
    /// How many the launch may use.
    clusters: usize,
    /// F32 or F16.
    dtype: DType,
    shape: Vec<usize>,
    /// The shape that `y` is declared with.
    output: Vec<usize>,
    batches: usize,
    len: usize,
    columns: usize,
    reverse: bool,
    exclusive: bool,
    #[cfg(feature = "testing")]
    flaw: Option<faults::Flaw>,
}

/// Builds the launch that scans a tensor of this shape and type.
pub fn logcumsumexp(
    shape: &[usize],
    dtype: DType,
    scan: Scan,
    settings: &Settings,
) -> Result<Kernel, InputError> {
    let kernel = Task::new(shape, dtype, scan, settings)?.kernel()?;
    check_fit(&kernel.program)?;
    check_length(&kernel.program)?;
    Ok(kernel)
}

fn check_fit(program: &Program) -> Result<(), InputError> {
    let Some(shortfall) = program.layout().shortfall() else { return Ok(()) };
    let advice =
        if shortfall.memory == Memory::Gdram { "use a smaller shape" } else { "lower --tile" };
    Err(bad_setting(format!("{shortfall}; {advice}")))
}

fn check_length(program: &Program) -> Result<(), InputError> {
    let instructions = program.estimated_instructions();
    if instructions > MAX_INSTRUCTIONS {
        return Err(bad_setting(format!(
            "the launch would have about {instructions} instructions, and the limit is \
             {MAX_INSTRUCTIONS}; use a smaller shape, a larger --tile or another --tiling"
        )));
    }
    Ok(())
}

fn bad_setting(cause: impl ToString) -> InputError {
    InputError::new(None, cause)
}

impl Task {
    /// For an empty tensor, `batches` is 0.
    fn new(
        shape: &[usize],
        dtype: DType,
        scan: Scan,
        settings: &Settings,
    ) -> Result<Self, InputError> {
        let target = settings.device.target();
        let clusters = settings.clusters.unwrap_or(target.clusters());
        check_settings(settings, scan, clusters, &target).map_err(bad_setting)?;
        if !matches!(dtype, DType::F32 | DType::F16) {
            let cause = format!("the MLU kernels take f32 or f16, not {dtype}");
            return Err(InputError::new(Operand::Input, cause));
        }
        let elements = Shape(shape).elements().ok_or_else(|| {
            bad_setting(format!("GDRAM cannot hold shape {}: its size overflows", Shape(shape)))
        })?;
        let memory = Memory::Gdram;
        let capacity = target.capacity(Memory::Gdram);
        let needed = elements.saturating_mul(2 * dtype.size());
        if needed > capacity {
            let shortfall = Shortfall { memory, needed, capacity };
            return Err(bad_setting(format!("{shortfall}; use a smaller shape")));
        }
        let lines =
            Lines::new(shape, scan).map_err(|error| InputError::new(Operand::Input, error))?;
        Ok(Self {
            target,
            settings: *settings,
            clusters,
            dtype,
            shape: shape.to_vec(),
            output: shape.to_vec(),
            batches: lines.count / lines.stride.max(1),
            len: lines.len,
            columns: lines.stride,
            reverse: scan.reverse,
            exclusive: scan.exclusive,
            #[cfg(feature = "testing")]
            flaw: None,
        })
    }

    fn kernel(&self) -> Result<Kernel, InputError> {
        if self.batches == 0 {
            let (builder, ..) = self.begin(Launch::block(1))?;
            return Ok(Kernel {
                program: builder.build(),
                strategy: "the tensor is empty".to_owned(),
            });
        }
        match self.settings.tiling() {
            Tiling::Paper => paper::kernel(self),
            Tiling::Balanced => balanced::kernel(self),
        }
    }

    /// A builder with the input and the output declared, each as `batches` × `len` × `columns`.
    fn begin(&self, launch: Launch) -> Result<(Builder, Region, Region), InputError> {
        let mut builder = Builder::new(&self.target, launch).map_err(bad_setting)?;
        let Self { batches, len, columns, .. } = *self;
        let view = [(batches, len.saturating_mul(columns)), (len, columns), (columns, 1)];
        let x = builder.input("x", self.dtype, &self.shape).strided(0, &view);
        let y = builder.output("y", self.dtype, &self.output).strided(0, &view);
        Ok((builder, x, y))
    }

    /// The most clusters that can share a barrier: a union's size is a power of two.
    fn largest_union(&self) -> usize {
        1 << self.clusters.ilog2()
    }
}

fn check_settings(
    settings: &Settings,
    scan: Scan,
    clusters: usize,
    target: &Target,
) -> Result<(), String> {
    let is_published = settings.tiling() == Tiling::Paper;
    let cause = if !(1..=target.clusters()).contains(&clusters) {
        format!("{} has 1 to {} clusters, not {clusters}", target.name(), target.clusters())
    } else if settings.tile == Some(0) {
        "a tile needs at least 1 element".to_owned()
    } else if is_published && settings.variant != Variant::Paper {
        "the paper's tiling adds rows serially, which the stable variant must not; use --variant \
         paper or --tiling balanced"
            .to_owned()
    } else if is_published && (scan.reverse || scan.exclusive) {
        "the paper's tiling has only forward, inclusive scans; use --variant stable or --tiling \
         balanced"
            .to_owned()
    } else if is_published && (settings.run.is_some() || settings.team.is_some()) {
        "--run and --team belong to --tiling balanced".to_owned()
    } else {
        return Ok(());
    };
    Err(cause)
}
