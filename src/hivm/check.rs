//! Lowers each launch of a final-stage module, and has the checker judge it.

use rayon::prelude::*;
use tileproof_check::{Assumption, Obstacle, Tracer, Wording, analyse};
use tileproof_device::kernels::ascend::Device;
use tileproof_device::machine::{Poisoned, Racing};
use tileproof_device::program::{self, Cause, Missing};
use tileproof_hivm::eval::{self, Bound, Kernel};
use tileproof_report::{Checked, Launched, Words};

use super::launch::Point;
use super::{Launch, Module, ModuleReport};
use crate::InputError;
use crate::kernel::{CheckOptions, FindingKind, Program, Safety, time};

/// Answers the checker's questions about values, by evaluating the launch again.
struct Evaluator<'a>(&'a Bound<'a>);

impl Tracer for Evaluator<'_> {
    fn poison(&self) -> Option<Vec<Poisoned>> {
        eval::trace_poison(self.0)
    }

    fn discards_reads_outside(&self) -> bool {
        eval::discards_reads_outside(self.0)
    }

    fn discards(&self, reads: Racing) -> bool {
        eval::discards_racing_reads(self.0, reads)
    }
}

/// Checks the program that a launch was lowered to.
pub fn check_launch(bound: &Bound, program: &Program, options: &CheckOptions) -> Checked {
    let mut checked = Checked::of(program, analyse(program, options, &Evaluator(bound)));
    let needs_scalar = |obstacle: &Obstacle| {
        use program::Obstacle::Needs;
        matches!(
            obstacle,
            Obstacle::FrontEnd(_, Needs { cause: Cause::Missing(Missing::Scalar(_)), .. })
        )
    };
    let missing: Vec<_> = bound.missing_integers().map(str::to_owned).collect();
    if missing.len() > 1 && checked.obstacles.iter().any(needs_scalar) {
        checked
            .obstacles
            .push(Obstacle::FrontEnd(None, program::Obstacle::MissingIntegers(missing)));
    }
    checked
}

/// The check of a kernel that the compiler could not fit.
fn overflowed(flags: String, cause: &str, options: &CheckOptions) -> Launched {
    let mut checked = Checked::default();
    checked.add_fault(
        FindingKind::Bounds,
        cause,
        &["make the kernel's tiles smaller".to_owned()],
        options,
    );
    let no_code = "The compiler gave no code, so nothing else was checked.";
    checked.obstacles.push(Obstacle::BesideLaunch(no_code.to_owned()));
    Launched { flags, target: Device::Ascend910B1.target(), checked, timing: None }
}

/// How much of a kernel must be covered for it to be safe.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Demand {
    Whole,
    /// If its memory is not yet planned, only the order between its cores.
    BetweenCores,
}

impl Module {
    /// Checks every timing of each launch. The module must be at the final stage.
    ///
    /// # Errors
    /// If it has no one kernel, or the launch does not suit the kernel's arguments.
    pub fn check(
        &self,
        launch: &Launch,
        options: &CheckOptions,
    ) -> Result<ModuleReport, InputError> {
        self.sweep(launch, options, Demand::Whole)
    }

    /// The same, but a kernel whose local memory is not yet planned is judged on the order between its cores
    /// alone. So it can be safe once it is split.
    ///
    /// # Errors
    /// As for [`check`](Self::check).
    pub fn check_between_cores(
        &self,
        launch: &Launch,
        options: &CheckOptions,
    ) -> Result<ModuleReport, InputError> {
        self.sweep(launch, options, Demand::BetweenCores)
    }

    fn sweep(
        &self,
        launch: &Launch,
        options: &CheckOptions,
        demand: Demand,
    ) -> Result<ModuleReport, InputError> {
        let kernel = self.kernel(launch)?;
        let points = launch.points()?;
        let is_single = points.len() == 1;
        let check = |point| self.check_point(&kernel, point, options, demand, is_single);
        let all = points.par_iter().map(check).collect::<Vec<_>>();
        let mut all = all.into_iter().collect::<Result<Vec<_>, _>>()?;
        if !is_single && kernel.is_planned() {
            let featured = ModuleReport::featured_of(&all);
            let program = self.program(launch, featured, false)?;
            all[featured].timing = program.and_then(|program| time(&program).ok());
        }
        Ok(ModuleReport::merge(
            [&kernel.name, &self.name],
            all,
            &self.sources(),
            launch.has_data(),
            options,
        ))
    }

    fn check_point(
        &self,
        kernel: &Kernel,
        point: &Point,
        options: &CheckOptions,
        demand: Demand,
        is_timed: bool,
    ) -> Result<Launched, InputError> {
        let mut bound = point.bind(kernel).map_err(|cause| self.blame(cause))?;
        bound.takes_unplanned = demand == Demand::BetweenCores;
        let flags = point.flags(&bound);
        if let Some(cause) = self.overflow() {
            return Ok(overflowed(flags, cause, options));
        }
        let eval::Lowered { program, efforts } = eval::lower(&bound);
        let timing = || (is_timed && kernel.is_planned()).then(|| time(&program).ok()).flatten();
        let (mut checked, timing) = rayon::join(|| check_launch(&bound, &program, options), timing);
        let target = program.target().clone();
        drop(program);
        // Values mean little once there is a fault.
        if let Some(compilation) = self.compilation.as_ref().filter(|_| checked.findings.is_empty())
        {
            compilation.compare(&kernel.name, &bound, &efforts, options, &mut checked);
        }
        if !kernel.is_planned() && (bound.takes_unplanned || kernel.is_split()) {
            checked.assumptions.push(Assumption::FrontEnd(program::Assumption::BetweenCores));
        }
        if !kernel.is_planned() && demand == Demand::Whole && checked.verdict() == Safety::Safe {
            checked.obstacles.push(only_between_cores(Words(options.wording)));
        }
        Ok(Launched { flags, target, checked, timing })
    }

    /// That of the launch at a position in the sweep. `None` if the compiler gave no code.
    pub(super) fn program(
        &self,
        launch: &Launch,
        position: usize,
        takes_unplanned: bool,
    ) -> Result<Option<Program>, InputError> {
        let kernel = self.kernel(launch)?;
        let mut bound =
            launch.points()?[position].bind(&kernel).map_err(|cause| self.blame(cause))?;
        bound.takes_unplanned = takes_unplanned;
        Ok((!self.has_overflowed()).then(|| eval::lower(&bound).program))
    }
}

fn only_between_cores(words: Words) -> Obstacle {
    let less = match words.0 {
        Wording::Flags => "Add --cross-core to ask no more. Otherwise dump",
        Wording::Keywords => "Dump",
    };
    Obstacle::BesideLaunch(format!(
        "Its memory is not yet planned, so only the order between its cores was checked, and that holds. {less} the \
         final stage, or give Triton's output to {}.",
        words.setting("compile")
    ))
}
