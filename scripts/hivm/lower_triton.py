"""Lower a Triton kernel to the .ttadapter.mlir text that the Ascend compiler takes.

Example: python scripts/hivm/lower_triton.py add.py add 'x=*fp32' 'y=*fp32' n=i32 BLOCK=256
Give each parameter a Triton type, or a value if it is a tl.constexpr. Give 1 for an integer that is
1 in your launch, since Triton then compiles it in. The file is imported, so its top level runs.
No NPU is needed, only a Python environment with no other Triton in it:

    pip install --no-deps triton-ascend==3.2.0 && pip install numpy pybind11 setuptools
"""

import argparse
import ast
import dataclasses
import importlib.util
import re
import sys
from pathlib import Path
from typing import Any

TARGET = "Ascend910B1"
# As in vendor.py; repeated so that this file works when copied on its own.
FIRST_ARGUMENT = 3


class LoweringError(Exception):
    """The request cannot be met. The message says what to change."""


def triton_module(name: str) -> Any:  # noqa: ANN401 (Triton has no type stubs)
    try:
        return importlib.import_module(f"triton.{name}")
    except ImportError as error:
        raise LoweringError(f"triton-ascend 3.2.0 is needed; see --help ({error})") from error


def find_kernel(source: Path, name: str) -> Any:  # noqa: ANN401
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
    backend = ascend.AscendBackend(triton_module("backends.compiler").GPUTarget("npu", TARGET, 0))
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


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", type=Path, help="the Python file that defines the kernel")
    parser.add_argument("kernel", help="the name of its @triton.jit function")
    parser.add_argument("parameters", nargs="*", metavar="NAME=TYPE|VALUE")
    parser.add_argument("-o", "--out", type=Path, help="default: KERNEL.ttadapter.mlir")
    request = parser.parse_intermixed_args()
    given = {name: text for name, _, text in (word.partition("=") for word in request.parameters)}
    out = request.out or Path(f"{request.kernel}.ttadapter.mlir")
    try:
        text, arguments = lower(request.file, request.kernel, given)
        out.write_text(text)
    except (LoweringError, OSError) as error:
        parser.exit(2, f"error: {error}\n")
    print(f"Wrote {out}. Once compiled, its arguments are:")
    for position, name in enumerate([*arguments, "grid x", "grid y", "grid z"], FIRST_ARGUMENT):
        print(f"  arg{position}  {name}")


if __name__ == "__main__":
    main()
