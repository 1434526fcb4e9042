//! Executes a launch, and audits its output against the bound of its own epilogue.

use tileproof_audit::{UNPUBLISHED, audit_matmul};
use tileproof_bounds::EpilogueBound;
use tileproof_report::{Borders, Grid};
use tileproof_tensor::{CheckedMatmul, Element, Real, with_real};

use super::{GroupedMatmul, Problem};
use crate::kernel::Primitives;
use crate::refusal::refuse;
use crate::{Activation, InputError, Provenance, RunOptions, RunReport, Tensor, WeightFormat};

impl GroupedMatmul {
    /// Executes the launch, checks it, and holds each output to the kernel's own bound. ND weights are
    /// converted to NZ first. Rows past the last group, which the kernel does not write, are zero.
    ///
    /// # Errors
    /// If the operands pose another problem than the launch's, an accuracy is out of range, or the
    /// launch is too large to execute.
    pub fn run(
        &self,
        operands: &crate::GroupedMatmul,
        options: &RunOptions,
    ) -> Result<RunReport, InputError> {
        let checked = CheckedMatmul::new(operands)?;
        let posed = Problem::of_checked(&checked);
        if posed != self.problem {
            let problem = &self.problem;
            return Err(refuse(format!(
                "the launch is for other groups or operands ({problem}) than these ({posed})"
            )));
        }
        let activation = checked.activation;
        let has_token_scale = checked.pertoken_scale.is_some();
        let bound = EpilogueBound::on_ascend(
            options.arithmetic()?,
            options.primitives.div_ulp,
            activation,
            has_token_scale,
        );
        let bound = bound.map_err(refuse)?;

        let (output, launch) =
            rayon::join(|| self.execute(&checked, options), || self.check(&options.check));
        let output = output?;
        let own = (bound, assumptions(activation, options.primitives));
        let (audit, max_bound) = audit_matmul(operands, &output, &options.auditing(), Some(own))?;
        Ok(RunReport::new(output, launch, audit, max_bound))
    }

    /// The page of a run of this launch, with its tiles on the heat map.
    #[doc(hidden)]
    pub fn run_to_html(&self, run: &RunReport, provenance: &Provenance) -> String {
        let groups = &run.audit.survey.groups;
        let sheet = &run.audit.survey.sheet;
        let tiles = Grid {
            rows: groups.subdivided(self.settings.tile_m, sheet.rows),
            columns: Borders::every(self.settings.tile_n, 0..sheet.columns),
        };
        run.to_html(self.program(), &tiles, provenance)
    }

    fn execute(&self, matmul: &CheckedMatmul, options: &RunOptions) -> Result<Tensor, InputError> {
        tileproof_device::machine::check_size(self.program().layout(), true).map_err(refuse)?;
        let flat = [
            Some(copied(&matmul.x)),
            Some(matmul.layout.convert(&matmul.weight, WeightFormat::Nz).into()),
            Some(copied(&matmul.scale)),
            matmul.pertoken_scale.as_deref().map(copied),
            matmul.bias.as_deref().map(copied),
        ];
        let buffers = &self.program().layout().buffers;
        let shaped = flat
            .into_iter()
            .flatten()
            .zip(buffers)
            .map(|(flat, buffer)| flat.reshape(&buffer.shape));
        let inputs = shaped.collect::<Result<Vec<_>, _>>().map_err(refuse)?;
        let grouped = options.execute(self.program(), &inputs.iter().collect::<Vec<_>>())?;
        with_real!(matmul.out, T => {
            let mut values = grouped.values::<T>().unwrap_or_default().to_vec();
            values.resize(matmul.m * matmul.layout.n, T::from_rounded(0.0));
            Tensor::new(&[matmul.m, matmul.layout.n], values).map_err(refuse)
        })
    }
}

fn copied<T: Element>(values: &[T]) -> Tensor {
    values.to_vec().into()
}

fn assumptions(activation: Activation, primitives: Primitives) -> Vec<String> {
    let Primitives { exp_ulp, div_ulp, .. } = primitives;
    let arithmetic = "Each element is held to the bound for this kernel's own steps. The integer sum \
        stays within int32, no scaled value overflows f32, and the device rounds to nearest.";
    let accuracy = (!matches!(activation, Activation::None | Activation::Relu)).then(|| {
        format!(
            "Its exp is within {exp_ulp} ULP and its division within {div_ulp} ULP. {UNPUBLISHED}"
        )
    });
    [arithmetic.to_owned()].into_iter().chain(accuracy).collect()
}
