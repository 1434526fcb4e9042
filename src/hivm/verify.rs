//! Judges one pass by running the module from before it and the one from after it.

use tileproof_hivm::eval::{Kernel, Parameter, ParameterKind, Question};
use tileproof_passes::Pass;

use super::{Launch, Module};
use crate::kernel::CheckOptions;
use crate::{InputError, Verdict};

/// What every integer that the launch leaves out is set to, in turn: a few trips, and more than one tile.
const INTEGERS: [i64; 3] = [1, 3, 70];
const FLOAT: f64 = 0.75;
/// For a kernel that reads its place among the blocks, if the launch does not count them.
const BLOCKS: usize = 2;

#[derive(Clone, Debug)]
pub struct Verifier {
    pub launch: Launch,
    pub seed: u64,
}

#[derive(Clone, Debug)]
pub struct Verification {
    pub verdict: Verdict,
    pub message: String,
}

impl Verifier {
    /// The worst outcome over the module's kernels and their launches.
    pub fn judge(
        &self,
        before: &Module,
        after: &Module,
        pass: &Pass,
    ) -> Result<Verification, InputError> {
        let verdict =
            |verdict, message: &str| Verification { verdict, message: message.to_owned() };
        if before.ir.difference(&after.ir).is_none() {
            return Ok(verdict(Verdict::Pass, "It changed nothing."));
        }
        let mut all = Vec::new();
        for name in
            self.launch.kernel.clone().map_or_else(|| Kernel::names(&before.ir), |name| vec![name])
        {
            let launch = self.launch.clone().kernel(&name);
            let old = before.kernel(&launch)?;
            let new = after.kernel(&launch)?;
            let is_parted =
                matches!(pass, Pass::SplitMixKernel { .. }) && new.is_split() && !old.is_split();
            if is_parted && new.returns_values() {
                all.push(verdict(
                    Verdict::Undecided,
                    "Each half returns only its own results, so they were not compared.",
                ));
                continue;
            }
            for launch in completed(launch, &old) {
                if is_parted && old.has_op("hivm.hir.get_sub_block_idx") {
                    all.push(verdict(Verdict::Undecided, "Before the split it runs as sub-block 0 alone, so its outputs were not compared."));
                } else {
                    let found = before.compare(after, &launch, Question::Refinement, self.seed)?;
                    all.push(verdict(found.verdict(), &found.explanation()));
                }
                if is_parted {
                    let report = after.check_between_cores(
                        &launch.seeded(self.seed.wrapping_mul(2)),
                        &CheckOptions::default(),
                    )?;
                    // What was never written is the kernel's own fault, and the comparison shows if it is new.
                    let findings =
                        report.check.findings.iter().filter(|found| {
                            found.kind != crate::kernel::FindingKind::Uninitialised
                        });
                    // Flags that came with the kernel may count on the back end, which can halve the vector work.
                    let blame = if old.has_op("hivm.hir.sync_block_set") {
                        Verdict::Undecided
                    } else {
                        Verdict::Fail
                    };
                    all.extend(findings.map(|found| {
                        verdict(
                            blame,
                            &format!(
                                "The halves have a fault ({}): {}",
                                found.kind.name(),
                                found.message
                            ),
                        )
                    }));
                    all.extend(
                        report
                            .check
                            .obstacles
                            .iter()
                            .map(|obstacle| verdict(Verdict::Undecided, obstacle)),
                    );
                }
            }
        }
        let worst = [Verdict::Fail, Verdict::Undecided]
            .into_iter()
            .find_map(|wanted| all.iter().find(|found| found.verdict == wanted));
        Ok(worst
            .or(all.last())
            .cloned()
            .unwrap_or_else(|| verdict(Verdict::Undecided, "The module has no kernel to run.")))
    }
}

fn completed(mut launch: Launch, kernel: &Kernel) -> Vec<Launch> {
    if kernel.reads_its_place && !launch.has_blocks(kernel) {
        launch = launch.blocks(BLOCKS);
    }
    let is_missing = |&(position, parameter): &(usize, &Parameter)| {
        parameter.kind == ParameterKind::Scalar
            && !launch.scalar_names().any(|name| kernel.position(name) == Ok(position))
    };
    let missing: Vec<_> = kernel
        .parameters
        .iter()
        .enumerate()
        .filter(is_missing)
        .map(|(_, parameter)| parameter)
        .collect();
    let with = |&integer: &i64| {
        missing.iter().fold(launch.clone(), |launch, parameter| match parameter.integer_width() {
            Some(1) => launch.arg(&parameter.name, i64::from(integer > 1)),
            Some(_) => launch.arg(&parameter.name, integer),
            None if parameter.dtype().is_some() => launch.arg(&parameter.name, FLOAT),
            None => launch,
        })
    };
    INTEGERS.iter().take(if missing.is_empty() { 1 } else { INTEGERS.len() }).map(with).collect()
}
