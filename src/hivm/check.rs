//! Lowers each launch of a final-stage module, and has the checker judge it.

use rayon::prelude::*;
use tileproof_check::{Analysis, Assumption, Obstacle, Wording};
use tileproof_device::kernels::ascend::Device;
use tileproof_device::program::{self, Cause, Missing};
use tileproof_device::session::{Part, Usage};
use tileproof_hivm::eval::{self, Bound, Kernel};
use tileproof_report::{Checked, Data, Launched, Words};

use super::blocks::{Examined, examine};
use super::launch::Point;
use super::progress::Stage;
use super::{Launch, Module, ModuleReport};
use crate::InputError;
use crate::kernel::{CheckOptions, FindingKind, Program, Safety, Timing, time};

/// Puts the faults of a launch into words.
pub fn describe(bound: &Bound, program: &Program, analysis: Analysis) -> Checked {
    let mut checked = Checked::of(program, analysis);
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
    Launched {
        is_of_host: false,
        flags,
        target: Device::Ascend910B1.target(),
        checked,
        timing: None,
        part: None,
        blocks: 0,
    }
}

/// How much of a kernel must be covered for it to be safe.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Demand {
    Whole,
    /// If its memory is not yet planned, only the order between its cores.
    BetweenCores,
}

/// The check of one launch. See [`Examined`] for the rest.
struct Found {
    launched: Launched,
    usage_if_apart: Option<Vec<Usage>>,
    waves: Option<f64>,
}

/// That of a launch with this many times the program's waves.
fn modelled_time(program: &Program, waves: Option<f64>) -> Option<Timing> {
    let waves = waves?;
    let timing = time(program).ok()?;
    Some(if waves == 1.0 { timing } else { timing.scaled(program.target(), waves) })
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
        Ok(self.sweep(launch, options, Demand::Whole)?.0)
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
        Ok(self.sweep(launch, options, Demand::BetweenCores)?.0)
    }

    /// With the report comes the usage of its one launch, if that is safe and its blocks can run on threads.
    pub(super) fn sweep(
        &self,
        launch: &Launch,
        options: &CheckOptions,
        demand: Demand,
    ) -> Result<(ModuleReport, Option<Vec<Usage>>), InputError> {
        let kernel = self.kernel(launch)?;
        let points = launch.points()?;
        let is_single = points.len() == 1;
        let launches = launch.meter(Stage::Sweeping, points.len()).filter(|_| !is_single);
        let check = |point| {
            let found = self.check_point(&kernel, point, launch, is_single, options, demand);
            launches.iter().for_each(|meter| meter.advance());
            found
        };
        let all = points.par_iter().map(check).collect::<Vec<_>>();
        let mut all = all.into_iter().collect::<Result<Vec<_>, _>>()?;
        let usage =
            all.first_mut().and_then(|found| found.usage_if_apart.take()).filter(|_| is_single);
        let waves: Vec<_> = all.iter().map(|found| found.waves).collect();
        let mut all: Vec<_> = all.into_iter().map(|found| found.launched).collect();
        if !is_single && kernel.is_planned() {
            let featured = ModuleReport::featured_of(&all);
            let program = self.program(launch, featured, all[featured].part.as_ref(), false)?;
            all[featured].timing =
                program.and_then(|program| modelled_time(&program, waves[featured]));
        }
        let report = ModuleReport::merge(
            [&kernel.name, &self.name],
            all,
            &self.sources(),
            if launch.has_data() { Data::Supplied } else { Data::Any },
            options,
        );
        Ok((report, usage))
    }

    /// A point that is alone in its launch is timed, and tells its progress.
    fn check_point(
        &self,
        kernel: &Kernel,
        point: &Point,
        launch: &Launch,
        is_alone: bool,
        options: &CheckOptions,
        demand: Demand,
    ) -> Result<Found, InputError> {
        let mut bound = point.bind(kernel).map_err(|cause| self.blame(cause))?;
        bound.takes_unplanned = demand == Demand::BetweenCores;
        let flags = point.flags(&bound);
        if let Some(cause) = self.overflow() {
            return Ok(Found {
                launched: overflowed(flags, cause, options),
                usage_if_apart: None,
                waves: None,
            });
        }
        let meter = launch.meter(Stage::Checking, bound.blocks).filter(|_| is_alone);
        let Examined { program, part, analysis, efforts, usage_if_apart, waves } =
            examine(&bound.telling(meter.as_ref()), options);
        let timing = modelled_time(&program, waves.filter(|_| is_alone && kernel.is_planned()));
        let mut checked = describe(&bound, &program, analysis);
        let usage_if_apart = usage_if_apart.filter(|_| checked.verdict() == Safety::Safe);
        let target = program.target().clone();
        drop(program);
        // Values mean little once there is a fault.
        let is_comparable =
            checked.findings.is_empty() && !efforts.is_empty() && !launch.skips_comparison;
        if let Some(compilation) = self.compilation.as_ref().filter(|_| is_comparable) {
            compilation.compare(&kernel.name, &bound, &efforts, options, &mut checked);
        }
        if !kernel.is_planned() && (bound.takes_unplanned || kernel.is_split()) {
            checked.assumptions.push(Assumption::FrontEnd(program::Assumption::BetweenCores));
        }
        if !kernel.is_planned() && demand == Demand::Whole && checked.verdict() == Safety::Safe {
            checked.obstacles.push(only_between_cores(Words(options.wording)));
        }
        Ok(Found {
            launched: Launched {
                flags,
                target,
                checked,
                timing,
                part,
                blocks: bound.blocks,
                is_of_host: false,
            },
            usage_if_apart,
            waves,
        })
    }

    /// That of the launch at a position in the sweep, or of a part of it. `None` if the compiler gave no code.
    pub(super) fn program(
        &self,
        launch: &Launch,
        position: usize,
        part: Option<&Part>,
        takes_unplanned: bool,
    ) -> Result<Option<Program>, InputError> {
        let kernel = self.kernel(launch)?;
        let mut bound =
            launch.points()?[position].bind(&kernel).map_err(|cause| self.blame(cause))?;
        bound.takes_unplanned = takes_unplanned;
        bound.part = part.cloned();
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
