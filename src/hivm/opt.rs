//! Runs passes on a module, and checks what each gives.

use std::fmt;

use serde_json::{Value, json};
use tileproof_hivm::{Source, ir};
use tileproof_passes::{Pass, Refusal, RefusalKind, parse_flags, plan::Plan};
use tileproof_report::count;

use super::verify::{Verification, Verifier};
use super::{Launch, Module};
use crate::refusal::refuse;
use crate::{InputError, Verdict};

/// Passes, in the order in which they run.
///
/// ```
/// use tileproof::hivm::{Module, Pipeline};
///
/// let text = "func.func @f(%w: memref<?xi8> {hacc.arg_type = #hacc.arg_type<workspace>}) {
///     %buffer = memref_ext.alloc_workspace() : memref<100xi32>
///     return
///   }";
/// let bound = Pipeline::parse(["--hivm-bind-workspace-arg"])?.run(&Module::parse("f.mlir", text)?)?;
/// assert!(bound.module.unwrap().text().contains("alloc_workspace() from %w"));
/// # Ok::<(), tileproof::InputError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Pipeline {
    passes: Vec<Pass>,
    verifier: Option<Verifier>,
}

/// What a pipeline made of a module. `{}` displays what there is to say besides the module.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct Rewritten {
    /// `None` if its buffers do not fit, or a pass changed what it computes.
    pub module: Option<Module>,
    /// The pass that stopped the pipeline, and why.
    stop: Option<(&'static str, Verdict, String)>,
    passes: Vec<(&'static str, Option<Verification>)>,
    /// The function, the memory and the bytes.
    peaks: Vec<(String, String, u64)>,
    warnings: Vec<String>,
}

impl Pipeline {
    /// Reads flags as `bishengir-opt` spells them. `--cv-pipeline` stands for all the passes.
    ///
    /// # Errors
    /// If one is no pass, or no option of a pass that is named.
    pub fn parse(flags: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, InputError> {
        let flags: Vec<_> = flags.into_iter().collect();
        Ok(Self {
            passes: parse_flags(flags.iter().map(AsRef::as_ref)).map_err(refuse)?,
            verifier: None,
        })
    }

    /// Also runs the module before and after each pass, on seeded data. Scalars that the launch leaves out
    /// are given a few small values.
    pub fn verify_each(self, launch: Launch, seed: u64) -> Self {
        Self { verifier: Some(Verifier { launch, seed }), ..self }
    }

    /// Rewrites a module.
    ///
    /// # Errors
    /// If a pass cannot take it, or the launch does not suit its kernel.
    pub fn run(&self, module: &Module) -> Result<Rewritten, InputError> {
        if !module.others.is_empty() {
            return Err(module.refuse_several("give the passes one module"));
        }
        let mut done = Rewritten {
            module: None,
            stop: None,
            passes: Vec::new(),
            peaks: Vec::new(),
            warnings: Vec::new(),
        };
        let mut current = module.ir.clone();
        for pass in &self.passes {
            let name = pass.name();
            let before = self.verifier.as_ref().map(|_| current.clone());
            let passed = match pass.run(current) {
                Ok(passed) => passed,
                Err(Refusal { location, cause, kind }) => {
                    let message = format!("{}:{location}: {name}: {cause}", module.name);
                    let verdict = match kind {
                        RefusalKind::Input => return Err(refuse(message)),
                        RefusalKind::Overflow => Verdict::Fail,
                        RefusalKind::Undecided => Verdict::Undecided,
                    };
                    return Ok(Rewritten { stop: Some((name, verdict, message)), ..done });
                }
            };
            done.warnings
                .extend(passed.warnings.iter().map(|warning| format!("{}:{warning}", module.name)));
            done.peaks.extend(
                passed
                    .plans
                    .iter()
                    .map(|plan| (plan.function.clone(), plan.memory.clone(), plan.peak)),
            );
            current = passed.module;
            let verify = |(verifier, before): (&Verifier, ir::Module)| {
                verifier.judge(&module.with(before), &module.with(current.clone()), pass)
            };
            let verification = self.verifier.as_ref().zip(before).map(verify).transpose()?;
            let wrong = verification
                .as_ref()
                .filter(|found| found.verdict == Verdict::Fail)
                .map(|found| found.message.clone());
            done.passes.push((name, verification));
            if let Some(cause) = passed.plans.iter().find_map(invalid).or(wrong) {
                let message = format!("{}: {name} changed the result. {cause}", module.name);
                return Ok(Rewritten { stop: Some((name, Verdict::Fail, message)), ..done });
            }
        }
        // It is read back so that its locations are those of its own text.
        let text = current.to_string();
        Ok(Rewritten {
            module: Some(Module::parse(&format!("{} (rewritten)", module.name), text)?),
            ..done
        })
    }
}

fn invalid(plan: &Plan) -> Option<String> {
    let violation = tileproof_check::plan::validate(
        &plan.buffers,
        &plan.offsets,
        plan.capacity.unwrap_or(plan.peak),
    )
    .err()?;
    Some(format!("Its plan of {} for {:?} is not valid: {violation}.", plan.memory, plan.function))
}

impl Module {
    /// Reads a file whose modules are separated by `// -----` lines.
    ///
    /// # Errors
    /// If it is not text. Each module has its own outcome.
    #[doc(hidden)]
    pub fn parse_split(
        name: &str,
        text: impl AsRef<[u8]>,
    ) -> Result<Vec<Result<Self, InputError>>, InputError> {
        let located = |error| refuse(format!("{name}:{error}"));
        let source = Source::decode(text.as_ref()).map_err(located)?;
        let module = |ir| Self::new(name, source.clone(), ir);
        Ok(source.sections().map(|section| section.parse().map(module).map_err(located)).collect())
    }

    /// The passes keep locations, so findings in what they give still point into this text.
    fn with(&self, ir: ir::Module) -> Self {
        Self::new(&self.name, self.source.clone(), ir)
    }
}

impl Rewritten {
    /// It is undecided if the search for a plan gave up, or if a pass could not be verified.
    pub fn verdict(&self) -> Verdict {
        let is_open = |(_, found): &(_, Option<Verification>)| {
            found.as_ref().is_some_and(|found| found.verdict != Verdict::Pass)
        };
        match self.stop {
            Some((_, verdict, _)) => verdict,
            None if self.passes.iter().any(is_open) => Verdict::Undecided,
            None => Verdict::Pass,
        }
    }

    /// One JSON object with `"schema": 1`.
    pub fn to_json(&self) -> String {
        let pass = |(name, found): &(&str, Option<Verification>)| {
            let (verdict, message) =
                found.as_ref().map(|found| (found.verdict.name(), &found.message)).unzip();
            json!({ "name": name, "verdict": verdict, "message": message })
        };
        let peak = |(function, memory, bytes): &(String, String, u64)| json!({ "function": function, "memory": memory, "peak_bytes": bytes });
        let json = json!({
            "schema": 1,
            "verdict": self.verdict().name(),
            "module": self.module.as_ref().map(Module::text),
            "failed_pass": self.stop.as_ref().map(|(name, ..)| name),
            "message": self.stop.as_ref().map(|(.., message)| message),
            "passes": self.passes.iter().map(pass).collect::<Value>(),
            "plans": self.peaks.iter().map(peak).collect::<Value>(),
            "warnings": self.warnings,
        });
        format!("{json:#}")
    }
}

impl fmt::Display for Rewritten {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.warnings.iter().try_for_each(|warning| writeln!(f, "warning: {warning}"))?;
        let verified = self.passes.iter().filter_map(|(name, found)| Some((name, found.as_ref()?)));
        for (name, found) in verified.clone().filter(|(_, found)| found.verdict != Verdict::Fail) {
            writeln!(f, "{}: {name}: {}", found.verdict.name(), found.message)?;
        }
        for (function, memory, bytes) in
            self.peaks.iter().filter(|_| verified.clone().next().is_some())
        {
            writeln!(f, "plan: {function:?} takes {} bytes of {memory}", count(*bytes))?;
        }
        self.stop.iter().try_for_each(|(_, verdict, message)| {
            writeln!(f, "{}: {message}", verdict.name().to_uppercase())
        })
    }
}
