"""Lower a Triton kernel to the .ttadapter.mlir text that the Ascend compiler takes.

Give each parameter a Triton type, as in 'x=*fp32' or n=i32, or a value if it is a tl.constexpr.
Give 1 for an integer that is 1 in your launch, since Triton then compiles it in. The file is
imported, so its top level runs.
"""

import ast
import dataclasses
import importlib.util
import re
import sys
from pathlib import Path
from typing import Any

from ._call import FIRST_ARGUMENT as FIRST_ARGUMENT
from ._chip import NAME
from ._install import triton_compiler


class LoweringError(Exception):
    """The request cannot be met. The message says what to change."""


def triton_module(name: str) -> Any:
    triton_compiler()
    return importlib.import_module(f"triton.{name}")


def find_kernel(source: Path, name: str) -> Any:
    jit_function = triton_module("runtime.jit").JITFunction
    spec = importlib.util.spec_from_file_location(source.stem, source)
    if spec is None or spec.loader is None or not source.is_file():
        raise LoweringError(f"{source} is not a Python file")
    module = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(source.parent))  # for the file's own imports
    spec.loader.exec_module(module)
    kernel = getattr(module, name, None)
    while not isinstance(kernel, jit_function) and hasattr(kernel, "fn"):
        kernel = getattr(kernel, "fn", None)  # unwraps @autotune and @heuristics
    if not isinstance(kernel, jit_function):
        raise LoweringError(f"{source} has no @triton.jit function named {name}")
    return kernel


def split_parameters(
    parameters: list[Any], given: dict[str, str]
) -> tuple[dict[str, str], dict[str, object]]:
    """Returns the types and the constants, in the kernel's own order."""
    if unknown := given.keys() - {parameter.name for parameter in parameters}:
        raise LoweringError(f"the kernel has no parameter {', '.join(sorted(unknown))}")
    types: dict[str, str] = {}
    constants: dict[str, object] = {}
    for parameter in parameters:
        name, text = parameter.name, given.get(parameter.name)
        if text is None and parameter.is_constexpr and parameter.has_default:
            constants[name] = parameter.default
        elif text is None:
            example = "64" if parameter.is_constexpr else f"i32 or '{name}=*fp32'"
            raise LoweringError(f"{name} is missing; give it as in {name}={example}")
        elif parameter.is_constexpr:
            try:
                constants[name] = ast.literal_eval(text)
            except (SyntaxError, ValueError):
                constants[name] = text
        elif text == "1":  # a launch makes a constant of an integer that equals 1
            constants[name] = 1
        elif re.fullmatch(r"\*?(i|u|fp|bf)\d+", text):
            types[name] = text
        else:
            raise LoweringError(f"{name} needs a type such as i32, fp32 or *fp16, not {text!r}")
    return types, constants


def lower(source: Path, name: str, given: dict[str, str]) -> tuple[str, list[str]]:
    """Runs Triton's two front stages. Returns the text and the names of the run-time arguments."""
    ascend = triton_module("backends.ascend.compiler")
    compiler, ir = triton_module("compiler"), triton_module("_C.libtriton").ir
    kernel = find_kernel(source, name)
    types, constants = split_parameters(kernel.params, given)
    backend = ascend.AscendBackend(triton_module("backends.compiler").GPUTarget("npu", NAME, 0))
    options, context = backend.parse_options({}), ir.context()
    ir.load_dialects(context)
    try:
        module = compiler.ASTSource(kernel, types, constants).make_ir(
            options, backend.get_codegen_implementation(), {}, context
        )
    except compiler.CompilationError as error:
        raise LoweringError(f"Triton refuses {name} {error}") from error
    metadata = dataclasses.asdict(options)
    optimised = ascend.make_ttir(module, metadata, options)
    text = ascend.ttir_to_linalg(optimised, metadata, options, named_ops=True)
    # Triton's driver drops this attribute too before it calls the compiler.
    return re.sub(r', mix_mode = "\w+"', "", text).rstrip() + "\n", list(types)
