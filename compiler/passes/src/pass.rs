//! The passes by name, and what is done around each.

use std::collections::HashSet;

use tileproof_hivm::ir::{Editor, Module, Op, OpId};

use crate::analysis::live::Carried;
use crate::analysis::roles::{callee, is_host};
use crate::core_types::{self, is_mixed};
use crate::plan::{self, Plan};
use crate::refusal::{Outcome, Refusal, refuse};
use crate::{
    bind_workspace, host_functions, inline_fixpipe, insert_load_store, insert_workspace, moves,
    normalize_matmul, share_scalars, split, sweep, sync, tile_batch_matmul,
};

/// The most ops in a module that a pass takes.
pub const MAX_OPS: usize = 100_000;

/// One pass, with its options.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Pass {
    NormalizeMatmul,
    InlineFixpipe,
    TileBatchMatmul,
    InsertLoadStore { shares: bool },
    ShareScalars,
    InsertWorkspace,
    BindWorkspace,
    PlanMemory(plan::Options),
    InferCoreTypes,
    InjectBlockSync,
    StateWorkspaceSize,
    StateTaskType,
    SplitMixKernel { has_entry: bool },
    Canonicalize,
}

/// What a pass gives.
#[derive(Debug)]
pub struct Passed {
    /// It has been verified.
    pub module: Module,
    /// The packings that were written into it, for the validator.
    pub plans: Vec<Plan>,
    /// Each starts with its line and column.
    pub warnings: Vec<String>,
}

impl Pass {
    /// As `bishengir-opt` spells it, without the dash.
    pub fn name(&self) -> &'static str {
        match self {
            Self::NormalizeMatmul => "hivm-normalize-matmul",
            Self::InlineFixpipe => "hivm-inline-fixpipe",
            Self::TileBatchMatmul => "hivm-tile-batchmm-into-loop",
            Self::InsertLoadStore { .. } => "hivm-insert-load-store-for-mix-cv",
            Self::ShareScalars => "hivm-insert-load-store-for-scalar",
            Self::InsertWorkspace => "insert-workspace-for-mix-cv",
            Self::BindWorkspace => "hivm-bind-workspace-arg",
            Self::PlanMemory(_) => "hivm-plan-memory",
            Self::InferCoreTypes => "hivm-infer-func-core-type",
            Self::InjectBlockSync => "hivm-inject-block-sync",
            Self::StateWorkspaceSize => "hivm-insert-infer-workspace-size-func",
            Self::StateTaskType => "hivm-insert-infer-task-type-func",
            Self::SplitMixKernel { .. } => "hivm-split-mix-kernel",
            Self::Canonicalize => "canonicalize",
        }
    }

    /// Rewrites a module. The ops that it keeps, and those that it adds beside them, keep their locations.
    ///
    /// # Errors
    /// If the pass cannot take the module, or its buffers do not fit.
    pub fn run(&self, module: Module) -> Result<Passed, Refusal> {
        if module.top().walk().nth(MAX_OPS).is_some() {
            return refuse(
                module.top(),
                format!("has over {MAX_OPS} ops, which is the limit for a pass"),
            );
        }
        let mut ir = Editor::new(module);
        let mut plans = Vec::new();
        let mut warnings = Vec::new();
        match self {
            Self::PlanMemory(options) => plans = plan::plan_memory(&mut ir, options)?,
            Self::InferCoreTypes
            | Self::InjectBlockSync
            | Self::StateTaskType
            | Self::SplitMixKernel { .. } => core_types::run(&mut ir)?,
            _ => {}
        }
        let on_device = ir
            .functions()
            .filter(|&function| !is_host(function) && function.body("body").is_some());
        let called: HashSet<_> = ir.top().walk().filter_map(callee).map(Op::id).collect();
        for function in on_device.map(Op::id).collect::<Vec<_>>() {
            self.run_on(&mut ir, function, called.contains(&function), &mut warnings)?;
        }
        if let Err(violation) = ir.verify() {
            let cause = format!(
                "the pass cannot handle this, and would leave an invalid op: {}",
                violation.cause
            );
            return Err(Refusal {
                location: violation.location,
                cause,
                kind: crate::RefusalKind::Input,
            });
        }
        Ok(Passed { module: ir.finish(), plans, warnings })
    }

    fn run_on(
        &self,
        ir: &mut Editor,
        function: OpId,
        is_called: bool,
        warnings: &mut Vec<String>,
    ) -> Outcome {
        match *self {
            Self::NormalizeMatmul => normalize_matmul::run(ir, function),
            Self::InlineFixpipe => {
                moves::checked(ir, function, |ir| inline_fixpipe::run(ir, function))
            }
            Self::TileBatchMatmul => tile_batch_matmul::run(ir, function, warnings),
            Self::InsertLoadStore { shares } => {
                moves::checked(ir, function, |ir| insert_load_store::run(ir, function, shares))?;
                moves::refuse_stale_reads(ir, ir.op(function))
            }
            Self::ShareScalars => {
                moves::checked(ir, function, |ir| share_scalars::run(ir, function))
            }
            Self::InsertWorkspace => {
                insert_workspace::run(ir, function)?;
                moves::refuse_stale_reads(ir, ir.op(function))
            }
            Self::BindWorkspace => bind_workspace::run(ir, function),
            Self::StateWorkspaceSize => host_functions::state_workspace_size(ir, function),
            Self::StateTaskType => host_functions::state_task_type(ir, function),
            Self::InjectBlockSync if is_mixed(ir.op(function)) => sync::run(ir, function),
            Self::SplitMixKernel { has_entry } if is_mixed(ir.op(function)) => {
                split::run(ir, function, has_entry, is_called, warnings)
            }
            Self::Canonicalize => {
                sweep::sweep(ir, function, Carried::Drop);
                Ok(())
            }
            Self::PlanMemory(_)
            | Self::InferCoreTypes
            | Self::InjectBlockSync
            | Self::SplitMixKernel { .. } => Ok(()),
        }
    }
}
