//! Finds the kernel in a module: its functions, its arguments and what its host functions say.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use tileproof_device::program::target::Target;

use super::device::target;
use super::parameters::{Parameter, ParameterKind, is_triton_source, parameters};
use super::source_lines::SourceLines;
use crate::ir::{Module, Op, OpId, Type, ValueId};

/// The most blocks that a device starts.
pub const MAX_BLOCKS: usize = 65_535;
/// The most places in the grid of a kernel whose blocks loop over it.
const MAX_PLACES: usize = i32::MAX as usize;

/// The functions that one launch runs.
#[derive(Clone, Debug)]
pub struct Kernel<'m> {
    pub(super) module: &'m Module,
    /// What findings call the file that has it.
    pub file: Arc<str>,
    /// Without `_mix_aic` or `_mix_aiv`.
    pub name: String,
    /// The arguments, which both halves of a mixed kernel share.
    pub parameters: Vec<Parameter>,
    /// How many of those its functions take. The rest are held.
    pub(super) declared: usize,
    /// If it is there, findings name those lines and not the module's.
    pub source_lines: Option<Arc<SourceLines>>,
    /// The 910B1, with the sizes that the module states.
    pub(super) target: Target,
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
    /// It is Triton's output, which the compiler has not yet seen.
    pub is_source: bool,
    /// The most blocks that Triton's driver starts, if each is compiled to loop over the grid.
    pub(super) most_blocks: Option<usize>,
    /// What one block does may depend on which it is, or on how many there are.
    pub reads_its_place: bool,
    /// It has a lock, or a flag that reaches other blocks.
    pub waits_for_other_blocks: bool,
    /// What findings call each value, once a buffer has needed it.
    pub(super) names: Vec<OnceLock<Arc<str>>>,
    /// It has an `mmadL1`.
    pub(super) has_products: bool,
    /// It reads its place along y or z.
    pub(super) has_several_axes: bool,
    /// The inserts that may change their destination after the first trip, since nothing else can see it.
    pub(super) accumulators: HashSet<OpId>,
    /// The ops whose results a select chooses between, as it does the slots of a multi-buffer.
    pub(super) slots: HashSet<OpId>,
    /// A code for the kind of launch that is not known, or does not start the cores that have functions.
    pub(super) strange_task_type: Option<i64>,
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

fn count_uses(module: &Module) -> HashMap<ValueId, usize> {
    let mut uses = HashMap::new();
    for operand in module.top().walk().flat_map(Op::operands) {
        *uses.entry(operand.id()).or_default() += 1;
    }
    uses
}

fn reads_its_place(
    functions: &[Op],
    parameters: &[Parameter],
    uses: &HashMap<ValueId, usize>,
) -> bool {
    let is_grid = |parameter: &&Parameter| parameter.kind == ParameterKind::Grid;
    let extents = parameters.iter().filter(is_grid).count();
    let uses_grid = |function: &Op| {
        // Triton's output has the block's place too.
        let last = if is_triton_source(*function) { 2 * extents } else { extents };
        let arguments = function.body("body").map(|body| body.arguments());
        let mut grid = arguments.into_iter().flat_map(|all| all.clone().skip(all.len() - last));
        grid.any(|value| uses.contains_key(&value.id()))
    };
    let mut open = functions.to_vec();
    let mut seen = HashSet::new();
    while let Some(function) = open.pop() {
        for op in function.walk() {
            let asks = matches!(op.name(), "hivm.hir.get_block_idx" | "hivm.hir.get_block_num");
            if asks && op.results().any(|result| uses.contains_key(&result.id())) {
                return true;
            }
            let callee = op.string("callee").filter(|&name| seen.insert(name));
            open.extend(callee.and_then(|name| op.module().function(name)));
        }
    }
    functions.iter().any(uses_grid)
}

/// Triton's output ends in the block's place along each axis. The compiler makes those from its index,
/// as remainders by the extents, which are then the last arguments.
fn has_several_axes(function: Op, parameters: &[Parameter]) -> bool {
    let takes_grid = parameters.iter().any(|parameter| parameter.kind == ParameterKind::Grid);
    let Some(body) = function.body("body").filter(|_| takes_grid) else { return false };
    let arguments: Vec<_> = body.arguments().map(|value| value.id()).collect();
    let of_y_and_z = &arguments[arguments.len().saturating_sub(2)..];
    let is_source = is_triton_source(function);
    let mut readers = function.walk().filter(|op| is_source || op.name() == "arith.remsi");
    readers.any(|op| op.operands().any(|value| of_y_and_z.contains(&value.id())))
}

/// Whether an insert alone uses a tensor that its loop carries, and only passes its result on in that place.
fn is_accumulator(op: Op, uses: &HashMap<ValueId, usize>) -> bool {
    let found = || {
        let body =
            op.block().filter(|_| matches!(op.name(), "tensor.insert" | "tensor.insert_slice"))?;
        let pair = (op.operand("dest")?, op.result()?);
        let mut carried = body.arguments().skip(1).zip(body.terminator()?.operands());
        let is_private = [pair.0, pair.1].iter().all(|value| uses.get(&value.id()) == Some(&1));
        Some(op.parent()?.name() == "scf.for" && is_private && carried.any(|own| own == pair))
    };
    found() == Some(true)
}

impl<'m> Kernel<'m> {
    /// The names of the kernels that [`find`](Self::find) chooses among.
    pub fn entries(module: &Module) -> Vec<String> {
        stems(&entries(module)).into_iter().map(str::to_owned).collect()
    }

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
        let is_source = is_triton_source(functions[0]);
        let has_flags = ops().any(|op| op.name().starts_with("hivm.hir.sync_block"));
        let uses = count_uses(module);
        let blockify = ops().find(|op| op.flag("autoblockify.subloop"));
        let workspace = host("workspace_shape").and_then(|bytes| bytes.try_into().ok());
        let vectors_of_block = if is_split || task_type == Some(32) && !is_unsplit { 2 } else { 1 };
        let waits = |op: Op| {
            op.operand("lock_var").is_some()
                || op.case("tsync_instr_mode") == Some("INTER_BLOCK_SYNCHRONIZATION")
        };
        Ok(Self {
            module,
            target: target(module, !cubes.is_empty() || vectors_of_block > 1),
            waits_for_other_blocks: module.top().walk().any(waits),
            names: vec![OnceLock::new(); module.value_count()],
            has_products: ops().any(|op| op.name() == "hivm.hir.mmadL1"),
            file: Arc::default(),
            name: name.to_owned(),
            reads_its_place: reads_its_place(functions, &parameters, &uses),
            has_several_axes: functions
                .iter()
                .any(|&function| has_several_axes(function, &parameters)),
            declared: parameters.len(),
            source_lines: None,
            parameters,
            cube: cubes.first().copied(),
            vector: vectors.first().copied(),
            vectors: vectors_of_block,
            is_unsplit: is_unsplit && (core_type(functions[0]).is_some() || !cubes.is_empty())
                || is_source && has_flags,
            workspace,
            workspace_stride: workspace.or_else(|| ops().filter_map(workspace_end).max()),
            unplanned: ops()
                .find(|&op| is_unplanned(op, is_finished))
                .or(is_source.then_some(functions[0])),
            is_source,
            most_blocks: blockify
                .and_then(|op| op.operand("step")?.constant()?.as_int()?.try_into().ok())
                .filter(|&blocks| blocks > 0),
            accumulators: ops().filter(|&op| is_accumulator(op, &uses)).map(Op::id).collect(),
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

    /// For a kernel that was compiled to loop over its grid. One that never reads its place shows no sign of
    /// that, but the driver still starts no more blocks than the device has cores for.
    pub fn blockify(&mut self) {
        self.most_blocks = self.most_blocks.or(Some(self.blocks_at_once()));
    }

    /// Takes the held buffers and the labels of the kernel that it is compiled to.
    pub fn follow(&mut self, compiled: &Kernel) {
        self.parameters.extend_from_slice(&compiled.parameters[compiled.declared..]);
        for (own, other) in self.parameters.iter_mut().zip(&compiled.parameters) {
            own.label = other.label.clone();
        }
    }

    pub(super) fn most_places(&self) -> usize {
        if self.most_blocks.is_some_and(|blocks| blocks <= MAX_BLOCKS) {
            MAX_PLACES
        } else {
            MAX_BLOCKS
        }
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

    pub(super) fn takes_the_arguments_of(&self, other: &Kernel) -> bool {
        let own = self.parameters.iter().map(Parameter::signature);
        own.eq(other.parameters.iter().map(Parameter::signature))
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
        let bare = name.trim().trim_start_matches('%');
        let all = &self.parameters;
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
