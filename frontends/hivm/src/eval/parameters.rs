//! The arguments of a kernel. Those of Triton's output are numbered as they will be once it is compiled.

use std::sync::Arc;

use tileproof_device::program::ElementType;
use tileproof_tensor::DType;

use super::spelling::element_type;
use crate::ir::{FloatType, Op, Shaped, Type, Value};

/// The axes of a grid.
pub const AXES: usize = 3;

/// One argument of a kernel.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// `arg` and its position.
    pub name: String,
    /// What findings call it.
    pub label: Arc<str>,
    /// What it is for.
    pub kind: ParameterKind,
    /// Its name in the text, which is also accepted.
    pub(super) alias: String,
    pub(super) ty: Type,
    /// Triton says that the kernel stores to it.
    pub(super) is_output: bool,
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
    /// A buffer that the function does not take, and reaches through its address.
    pub(super) fn held(nth: usize, dtype: DType) -> Self {
        let element = match dtype {
            DType::F16 => Type::Float(FloatType::F16),
            DType::BF16 => Type::Float(FloatType::BF16),
            DType::F32 => Type::Float(FloatType::F32),
            DType::F64 => Type::Float(FloatType::F64),
            integer => Type::signless(8 * integer.size() as u32),
        };
        let name = format!("held{nth}");
        Self {
            label: name.as_str().into(),
            alias: name.clone(),
            name,
            kind: ParameterKind::Buffer,
            ty: Type::MemRef(Arc::new(Shaped::new(vec![None], element))),
            is_output: false,
        }
    }

    pub(super) fn element_type(&self) -> Option<ElementType> {
        element_type(&self.ty)
    }

    /// The type in which its contents are saved.
    pub fn dtype(&self) -> Option<DType> {
        self.element_type().map(ElementType::dtype)
    }

    /// The bits of an integer, or of the integers that it holds.
    pub fn integer_width(&self) -> Option<u32> {
        Some(self.ty.element().as_integer()?.width)
    }

    /// Whether it is a memref or a tensor.
    pub fn is_buffer(&self) -> bool {
        self.ty.shaped().is_some()
    }

    /// What two stages of one kernel must agree on.
    pub(super) fn signature(&self) -> (Option<ElementType>, bool) {
        (self.element_type(), self.kind == ParameterKind::Buffer)
    }
}

/// Whether a function is as Triton hands it to the compiler. It then lacks the first argument, and has
/// the block's place in the grid after the last.
pub fn is_triton_source(function: Op) -> bool {
    let inputs = function.function_type().map_or(&[][..], |ty| &ty.inputs);
    let has_role = |position| function.argument_attr(position, "hacc.arg_type").is_some();
    function.attr("global_kernel").is_some()
        && function.int("SyncBlockLockArgIdx") == Some(0)
        && function.int("WorkspaceArgIdx") == Some(1)
        && !(0..inputs.len()).any(has_role)
        && inputs
            .last_chunk::<{ 2 * AXES }>()
            .is_some_and(|last| last.iter().all(|ty| *ty == Type::I32))
}

pub fn parameters(function: Op) -> Vec<Parameter> {
    let mut values: Vec<_> =
        function.body("body").into_iter().flat_map(|body| body.arguments()).collect();
    let is_source = is_triton_source(function);
    let mut parameters = Vec::new();
    if is_source {
        values.truncate(values.len().saturating_sub(AXES));
        parameters.push(Parameter {
            name: "arg0".to_owned(),
            label: "arg0".into(),
            kind: ParameterKind::FlagAddress,
            alias: "arg0".to_owned(),
            ty: Type::I64,
            is_output: false,
        });
    }
    let first = parameters.len();
    let role = |position| match position {
        0 if is_source => Some("sync_block_lock"),
        1 if is_source => Some("workspace"),
        _ => function.argument_attr(position, "hacc.arg_type")?.as_case(),
    };
    // Triton appends the grid to the user's arguments.
    let is_from_triton = function.attr("WorkspaceArgIdx").is_some()
        || (0..values.len()).any(|position| role(position) == Some("sync_block_lock"));
    let grid = values.len().checked_sub(AXES).filter(|&first| {
        is_from_triton && values[first..].iter().all(|value| *value.ty() == Type::I32)
    });
    // Triton's kinds are 0 for an input, 1 for an output and 2 for both.
    let tensor_kind = |position| function.argument_attr(position, "tt.tensor_kind")?.as_int();
    let parameter = |(position, value): (usize, &Value)| Parameter {
        name: format!("arg{}", first + position),
        label: format!("arg{}", first + position).into(),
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
        is_output: matches!(tensor_kind(position), Some(1 | 2)),
    };
    parameters.extend(values.iter().enumerate().map(parameter));
    parameters
}
