//! Finds the kernel in a module: its functions, its arguments and what its host functions say.

use std::collections::HashSet;

use tileproof_tensor::DType;

use super::number::Elem;
use crate::ir::{Module, Op, OpId, Type, Value};

/// The most blocks in a launch.
pub const MAX_BLOCKS: usize = 4096;

/// The functions that one launch runs.
#[derive(Clone, Debug)]
pub struct Kernel<'m> {
    pub(super) module: &'m Module,
    /// Without `_mix_aic` or `_mix_aiv`.
    pub name: String,
    /// The arguments, which both halves of a mixed kernel share.
    pub parameters: Vec<Parameter>,
    pub(super) cube: Option<Op<'m>>,
    pub(super) vector: Option<Op<'m>>,
    /// The vector cores of a block.
    pub(super) vectors: usize,
    /// One function has both kinds of work, and its flags between cores mean nothing yet.
    pub(super) is_unsplit: bool,
    /// Bytes for each block.
    pub(super) workspace: Option<usize>,
    /// The same, or else as far as its ops reach.
    pub(super) workspace_stride: Option<usize>,
    /// The first op that shows that its memory is not yet planned.
    pub(super) unplanned: Option<Op<'m>>,
    /// It has syncs inside its cores.
    has_syncs: bool,
    /// The ops whose results a select chooses between, as it does the slots of a multi-buffer.
    pub(super) slots: HashSet<OpId>,
    /// A code for the kind of launch that is not known, or does not start the cores that have functions.
    pub(super) strange_task_type: Option<i64>,
}

/// One argument of a kernel.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// `arg` and its position.
    pub name: String,
    /// What it is for.
    pub kind: ParameterKind,
    /// Its name in the text, which is also accepted.
    pub(super) alias: String,
    pub(super) ty: Type,
}

/// What an argument is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum ParameterKind {
    /// An address that the flags between cores use. Its value plays no part.
    FlagAddress,
    Lock,
    Workspace,
    /// The launch's extent along x, y or z.
    Grid,
    Scalar,
    Buffer,
}

impl Parameter {
    pub(super) fn elem(&self) -> Option<Elem> {
        Elem::of(&self.ty)
    }

    /// The type in which its contents are saved.
    pub fn dtype(&self) -> Option<DType> {
        self.elem().map(Elem::dtype)
    }

    /// The bits of an integer, or of the integers that it holds.
    pub fn integer_width(&self) -> Option<u32> {
        Some(self.ty.element().as_integer()?.width)
    }

    /// Whether it is a memref or a tensor.
    pub fn is_buffer(&self) -> bool {
        self.ty.shaped().is_some()
    }
}

fn name_of(function: Op<'_>) -> &str {
    function.string("sym_name").unwrap_or_default()
}

fn stem(function: Op<'_>) -> &str {
    let name = name_of(function);
    name.strip_suffix("_mix_aic").or(name.strip_suffix("_mix_aiv")).unwrap_or(name)
}

fn is_cube_work(op: Op) -> bool {
    let name = op.name().strip_prefix("hivm.hir.").unwrap_or_default();
    matches!(name, "mmadL1" | "batchMmadL1" | "nd2nz" | "fixpipe")
}

/// The compiler can leave an `alloc` behind in a module that it has otherwise finished.
fn is_unplanned(op: Op, is_finished: bool) -> bool {
    let is_unplaced = match op.name() {
        "memref.alloc" | "memref.alloca" => !is_finished,
        "memref_ext.alloc_workspace" => op.operand("offset").is_none(),
        _ => false,
    };
    is_unplaced || op.results().any(|result| matches!(result.ty(), Type::Tensor(_)))
}

/// The byte after the workspace that an op places.
fn workspace_end(op: Op) -> Option<usize> {
    let result = op.result().filter(|_| op.name() == "memref_ext.alloc_workspace")?;
    let shaped = result.ty().shaped()?;
    let bits = shaped.element_count()?.checked_mul(shaped.element.width()?.into())?;
    let offsets = op.group("offset").map(|offset| offset.constant()?.as_int());
    usize::try_from(offsets.max()??.checked_add(bits / 8)?).ok()
}

/// A combined entry only starts the two halves.
fn device_functions(module: &Module) -> Vec<Op<'_>> {
    let on_device = |function: &Op| {
        function.body("body").is_some()
            && function.case("hacc.function_kind") != Some("HOST")
            && !function.flag("hacc.mix_entry")
    };
    module.functions().filter(on_device).collect()
}

/// Those that are marked as entries, and those that the device does not call.
fn outermost(module: &Module) -> Vec<Op<'_>> {
    let mut functions = device_functions(module);
    let called: HashSet<_> =
        functions.iter().copied().flat_map(Op::walk).filter_map(|op| op.string("callee")).collect();
    functions
        .retain(|&function| function.flag("hacc.entry") || !called.contains(name_of(function)));
    functions
}

/// Those that are marked, if any is.
fn entries(module: &Module) -> Vec<Op<'_>> {
    let mut functions = outermost(module);
    let has_marks = functions.iter().any(|function| function.flag("hacc.entry"));
    functions.retain(|function| function.flag("hacc.entry") == has_marks);
    functions
}

fn stems<'m>(functions: &[Op<'m>]) -> Vec<&'m str> {
    let mut names: Vec<_> = functions.iter().map(|&function| stem(function)).collect();
    names.sort_unstable();
    names.dedup();
    names
}

impl<'m> Kernel<'m> {
    /// The names of a module's kernels, and of its other functions that nothing calls.
    pub fn names(module: &Module) -> Vec<String> {
        stems(&outermost(module)).into_iter().map(str::to_owned).collect()
    }

    /// The kernel with this name, or the only one.
    ///
    /// # Errors
    /// If there is no such kernel, or several, or the halves of one take different arguments.
    pub fn find(module: &'m Module, name: Option<&str>) -> Result<Self, String> {
        let name = name.map(|name| name.trim_start_matches('@'));
        let mut functions = if name.is_some() { device_functions(module) } else { entries(module) };
        let names = stems(&functions);
        let listed =
            names.iter().take(8).map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ");
        let name = match (name, &names[..]) {
            (_, []) => return Err("it has no function that runs on the device".to_owned()),
            (None, [only]) => only,
            (None, _) => {
                return Err(format!(
                    "it has several kernels; choose one of {listed} with --kernel"
                ));
            }
            (Some(name), _) if names.contains(&name) => name,
            (Some(name), _) => {
                return Err(format!("it has no kernel {name:?}; choose one of {listed}"));
            }
        };
        functions.retain(|&function| stem(function) == name);
        Self::of(module, name, &functions)
    }

    fn of(module: &'m Module, name: &str, functions: &[Op<'m>]) -> Result<Self, String> {
        let core_type = |function: Op<'m>| function.case("hivm.func_core_type");
        let on_cube = |&function: &Op<'m>| match core_type(function) {
            Some(kind) => kind == "AIC",
            None => name_of(function).ends_with("_mix_aic") || function.walk().any(is_cube_work),
        };
        let (cubes, vectors): (Vec<_>, Vec<_>) = functions.iter().copied().partition(on_cube);
        let parameters = parameters(functions[0]);
        let types = |list: &[Parameter]| list.iter().map(|p| p.ty.clone()).collect::<Vec<_>>();
        let agree =
            functions.iter().all(|&other| types(&self::parameters(other)) == types(&parameters));
        if cubes.len() > 1 || vectors.len() > 1 || !agree {
            return Err(format!(
                "the functions of {name:?} are not one cube half and one vector half with the same \
                 arguments"
            ));
        }
        let host = |suffix| {
            let function = module.function(&format!("{name}_infer_{suffix}_function"))?;
            function.body("body")?.terminator()?.operands().next()?.constant()?.as_int()
        };
        let is_half = |function: &Op| name_of(*function) != name;
        let is_split = functions.len() == 2 || functions.iter().any(is_half);
        let is_unsplit = !is_split && !matches!(core_type(functions[0]), Some("AIC" | "AIV"));
        let task_type = host("task_type");
        let ops = || functions.iter().copied().flat_map(Op::walk);
        let has_syncs =
            ops().any(|op| matches!(op.name(), "hivm.hir.set_flag" | "hivm.hir.pipe_barrier"));
        let is_finished = has_syncs && ops().any(|op| op.name() == "hivm.hir.pointer_cast");
        let workspace = host("workspace_shape").and_then(|bytes| bytes.try_into().ok());
        Ok(Self {
            module,
            name: name.to_owned(),
            parameters,
            cube: cubes.first().copied(),
            vector: vectors.first().copied(),
            vectors: if is_split || task_type == Some(32) && !is_unsplit { 2 } else { 1 },
            is_unsplit: is_unsplit && (core_type(functions[0]).is_some() || !cubes.is_empty()),
            workspace,
            workspace_stride: workspace.or_else(|| ops().filter_map(workspace_end).max()),
            unplanned: ops().find(|&op| is_unplanned(op, is_finished)),
            has_syncs,
            slots: ops()
                .filter(|op| op.name() == "arith.select")
                .flat_map(Op::operands)
                .filter_map(|chosen| Some(chosen.defining_op()?.id()))
                .collect(),
            strange_task_type: task_type.filter(|code| match code {
                10 => !cubes.is_empty(),
                20 => !vectors.is_empty() && !is_unsplit,
                code => *code != 32,
            }),
        })
    }

    /// Whether it is at the final stage: planned, and with syncs inside its cores.
    pub fn is_final(&self) -> bool {
        self.unplanned.is_none() && self.has_syncs
    }

    /// Whether every buffer has its address.
    pub fn is_planned(&self) -> bool {
        self.unplanned.is_none()
    }

    /// Whether it has a function for each kind of core.
    pub fn is_split(&self) -> bool {
        self.cube.is_some() && self.vector.is_some()
    }

    pub(super) fn takes_grid(&self) -> bool {
        self.parameters.iter().any(|parameter| parameter.kind == ParameterKind::Grid)
    }

    /// Whether one of its functions has an op of this name.
    pub fn has_op(&self, name: &str) -> bool {
        self.cube.into_iter().chain(self.vector).flat_map(Op::walk).any(|op| op.name() == name)
    }

    /// Whether its functions have results.
    pub fn returns_values(&self) -> bool {
        self.cube
            .or(self.vector)
            .and_then(Op::function_type)
            .is_some_and(|ty| !ty.results.is_empty())
    }

    /// The position of the argument with this name, which may start with `%`.
    ///
    /// # Errors
    /// If there is none.
    pub fn position(&self, name: &str) -> Result<usize, String> {
        let (bare, all) = (name.trim().trim_start_matches('%'), &self.parameters);
        let by_name = all.iter().position(|parameter| parameter.name == bare);
        by_name.or_else(|| all.iter().position(|parameter| parameter.alias == bare)).ok_or_else(
            || {
                let range =
                    all.last().map_or("none".to_owned(), |last| format!("arg0 to {}", last.name));
                let own: Vec<_> = (all.iter())
                    .filter(|p| matches!(p.kind, ParameterKind::Buffer | ParameterKind::Scalar))
                    .map(|p| {
                        let star = if p.is_buffer() { "*" } else { "" };
                        format!("{} ({star}{})", p.name, p.ty.element())
                    })
                    .take(16)
                    .collect();
                let own = if own.is_empty() {
                    String::new()
                } else {
                    format!(". Its own are {}", own.join(", "))
                };
                format!("{:?} has no argument {name:?}; it has {range}{own}", self.name)
            },
        )
    }
}

fn parameters(function: Op) -> Vec<Parameter> {
    let values: Vec<_> =
        function.body("body").into_iter().flat_map(|body| body.arguments()).collect();
    let role = |position| function.argument_attr(position, "hacc.arg_type")?.as_case();
    // Triton appends the grid to the user's arguments.
    let is_from_triton = function.attr("WorkspaceArgIdx").is_some()
        || (0..values.len()).any(|position| role(position) == Some("sync_block_lock"));
    let grid = values.len().checked_sub(3).filter(|&first| {
        is_from_triton && values[first..].iter().all(|value| *value.ty() == Type::I32)
    });
    let parameter = |(position, value): (usize, &Value)| Parameter {
        name: format!("arg{position}"),
        kind: match role(position) {
            Some("ffts_base_address") => ParameterKind::FlagAddress,
            Some("sync_block_lock") => ParameterKind::Lock,
            Some("workspace") => ParameterKind::Workspace,
            _ if value.ty().shaped().is_some() => ParameterKind::Buffer,
            _ if grid.is_some_and(|first| position >= first) => ParameterKind::Grid,
            _ => ParameterKind::Scalar,
        },
        alias: value.name().to_owned(),
        ty: value.ty().clone(),
    };
    values.iter().enumerate().map(parameter).collect()
}
