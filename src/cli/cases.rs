//! `tileproof cases` and `tileproof audit cases`.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use serde_json::json;

use super::args::{DemandArgs, FormArgs, demand};
use super::progress::Progress;
use super::registered::Registered;
use super::{BAD_INPUT, Error, Outcome, say};
use crate::campaign::folder::{self, MANIFEST, Manifest, Status, Storage};
use crate::campaign::{AnyOperator, Campaign, Demand, MatmulSettings, ScanSettings, Settings};
use crate::{DType, Grade, Verdict};

pub const HELP: &str = "Examples:\n  tileproof cases lcse --dtype f16 --out cases\n  \
    tileproof cases gmm --act fast-gelu --format bin --out matmul-cases\n  \
    # run each case of cases/manifest.json, and save its output where that says\n  \
    tileproof audit cases cases\n\n\
    Exit status of the audit: 0 every case passes, 1 one fails, 2 a file is unusable, 3 an output \
    is missing or undecided.";

#[derive(Subcommand)]
pub enum Cases {
    /// ln(cumsum(exp(x)))
    #[command(visible_alias = "lcse", after_help = HELP)]
    Logcumsumexp {
        /// f16, bf16, f32 or f64
        #[arg(long, default_value_t = DType::F32)]
        dtype: DType,
        /// The kernel scans from the last element to the first
        #[arg(long)]
        reverse: bool,
        /// The kernel leaves each element out of its own result
        #[arg(long)]
        exclusive: bool,
        /// No input is infinite or NaN
        #[arg(long)]
        finite: bool,
        #[command(flatten)]
        shared: CasesArgs,
    },
    /// act((x·w + bias) · scale · pertoken_scale), with a weight for each group of rows
    #[command(visible_alias = "gmm", after_help = HELP)]
    GroupedMatmul {
        #[command(flatten)]
        form: FormArgs,
        /// The type of the scale: f32, bf16, or i64 for Ascend's packed form
        #[arg(long, value_name = "DTYPE", default_value_t = DType::F32)]
        scale_dtype: DType,
        /// true if every case has a per-token scale, false if none has [default: some have]
        #[arg(long, value_name = "BOOL")]
        pertoken_scale: Option<bool>,
        /// The same for the bias
        #[arg(long, value_name = "BOOL")]
        bias: Option<bool>,
        /// Some cases have rows past the last group
        #[arg(long)]
        spare_rows: bool,
        #[command(flatten)]
        shared: CasesArgs,
    },
    #[command(flatten)]
    Registered(Registered<CasesArgs>),
}

#[derive(Args)]
#[command(next_help_heading = "Cases")]
pub struct CasesArgs {
    /// A new or empty folder
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Chooses the random cases, and the data of all
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How many cases of random shape join the fixed ones
    #[arg(long, value_name = "N", default_value_t = Settings::RANDOM_CASES)]
    random_cases: usize,
    /// Leave out the cases that have a larger tensor
    #[arg(long, value_name = "N", default_value_t = Settings::MAX_ELEMENTS)]
    max_elements: usize,
    /// npy, or bin for raw dumps
    #[arg(long, default_value_t)]
    format: Storage,
    /// The grade that a pass needs [default: tree for a scan, bounded for a matmul]
    #[arg(long, value_name = "GRADE", value_parser = demand, help_heading = "Audit")]
    require: Option<Grade>,
    #[command(flatten)]
    demand: DemandArgs,
}

pub fn write(cases: &Cases) -> Result<Outcome, Error> {
    let (operator, shared) = match *cases {
        Cases::Logcumsumexp { dtype, reverse, exclusive, finite, ref shared } => {
            (AnyOperator::Scan(ScanSettings { dtype, reverse, exclusive, finite }), shared)
        }
        Cases::GroupedMatmul {
            ref form,
            scale_dtype,
            pertoken_scale,
            bias,
            spare_rows,
            ref shared,
        } => {
            let FormArgs { act, group_list_type, weight_format, .. } = *form;
            let out_dtype = form.output_type(None);
            let matmul = MatmulSettings {
                act,
                group_list_type,
                weight_format,
                out_dtype,
                scale_dtype,
                pertoken_scale,
                bias,
                spare_rows,
            };
            (AnyOperator::Matmul(matmul), shared)
        }
        Cases::Registered(ref command) => (command.operator()?, &command.tail),
    };
    let CasesArgs { ref out, seed, random_cases, max_elements, format, .. } = *shared;
    let demand = shared.demand.requiring(shared.require);
    let campaign = Campaign::new(Settings { operator, demand, seed, random_cases, max_elements })?;
    let count = campaign.cases().len();
    let progress = Progress::reading();
    let bytes = folder::write(&campaign, out, format, &progress.cases(count))?;

    let name = operator.name();
    let manifest = out.join(MANIFEST).display().to_string();
    let shown = out.display().to_string();
    let megabytes = bytes.div_ceil(1_000_000);
    let outputs: Vec<_> = operator
        .signature()
        .outputs
        .iter()
        .map(|&role| format!("{}.{format}", folder::file_stem(role)))
        .collect();
    let outputs = outputs.join(" and ");
    let text = format!(
        "wrote {count} cases of {name} to {shown} ({megabytes} MB)\n\
         Run each case of {manifest}, and save its {outputs} beside its inputs. Then:\n  \
         tileproof audit cases {}\n",
        shlex::try_quote(&shown).unwrap_or_default()
    );
    let json = json!({
        "schema": 1,
        "operator": name,
        "out": shown,
        "manifest": manifest,
        "count": count,
        "bytes": bytes,
    });
    Ok(Outcome::new(Verdict::Pass, text, format!("{json:#}")))
}

pub fn audit(folder: &Path, demand: Demand) -> Result<Outcome, Error> {
    let is_manifest = folder.ends_with(MANIFEST) && folder.is_file();
    let folder = folder.parent().filter(|_| is_manifest).unwrap_or(folder);
    let manifest = Manifest::read(folder)?;
    let progress = Progress::reading();
    let report = folder::audit(folder, &manifest, demand, &progress.cases(manifest.count()))?;
    drop(progress);
    let mut outcome = Outcome::new(report.verdict(), report.to_string(), report.to_json());
    if let Some(cause) = report.with_status(Status::Unusable).find_map(|case| case.cause.as_ref()) {
        say("error", cause);
        if report.verdict() != Verdict::Fail {
            outcome.status = BAD_INPUT;
        }
    }
    Ok(outcome)
}
