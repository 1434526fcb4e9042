"""Triton's backend and driver for the model. The real JIT does types, specialisation and grids."""

import dataclasses
import hashlib
import json
import os
import sys
import types
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

import torch
import triton
from triton.backends import Backend, backends
from triton.backends.ascend import compiler as ascend
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.language.extra.ascend import libdevice

from .. import _native
from .._hivm import compiler_folder
from . import _chip, _tensors
from ._call import Call
from ._errors import SetupError
from ._model import Kernel, Model

#: The compiler's option for each keyword of a launch, as the vendor's driver passes them.
OPTIONS = {
    "multibuffer": "enable-auto-multi-buffer",
    "enable_auto_bind_sub_block": "enable-auto-bind-sub-block",
    "enable_hivm_auto_cv_balance": "enable-hivm-auto-cv-balance",
    "sync_solver": "enable-hivm-graph-sync-solver",
    "unit_flag": "enable-hivm-unit-flag-sync",
    "inject_barrier_all": "enable-hivm-inject-barrier-all-sync",
    "inject_block_all": "enable-hivm-inject-block-all-sync",
    "limit_auto_multi_buffer_only_for_local_buffer": (
        "limit-auto-multi-buffer-only-for-local-buffer"
    ),
    "limit_auto_multi_buffer_of_local_buffer": "limit-auto-multi-buffer-of-local-buffer",
    "set_workspace_multibuffer": "set-workspace-multibuffer",
    "tile_mix_vector_loop": "tile-mix-vector-loop",
    "tile_mix_cube_loop": "tile-mix-cube-loop",
    "disable_auto_inject_block_sync": "disable-auto-inject-block-sync",
}
#: The same for keywords that only a later triton-ascend has, and that this compiler takes.
LATER_OPTIONS = {
    "enable_ubuf_saving": "enable-ubuf-saving",
    "disable_size_align_for_cast": "disable-size-align-for-cast",
}
#: With these, each op of the compiler's dump ends with its line of Python.
WITH_LINES = ["--mlir-print-debuginfo", "--mlir-print-local-scope"]
#: Triton keeps Python's lines. FlagGems, Liger and FLA would otherwise ask the vendor's tools.
VARIABLES = {
    "TRITON_DISABLE_LINE_INFO": "0",
    "GEMS_VENDOR": "ascend",
    "ASCEND_UB_CAPACITY_BITS": str(8 * _chip.UB_BYTES),
}
#: The ops that make a pointer of an integer, and an integer of a pointer.
ADDRESS_OPS = ("hivm.hir.pointer_cast", "memref.extract_aligned_pointer_as_index")

_models: list[Model] = []


def current_model() -> Model:
    if not _models:
        raise SetupError("this kernel was compiled for the model; launch it within `device()`")
    return _models[-1]


Options: Any = dataclasses.make_dataclass(
    "Options",
    [(keyword, "bool | None", None) for keyword in LATER_OPTIONS],
    bases=(ascend.NPUOptions,),
    frozen=True,
)


class ModelBackend(ascend.AscendBackend):  # type: ignore[misc]
    """Its "binary" is the compiler's log, which Triton then caches as it does any other."""

    def parse_options(self, keywords: dict[str, Any]) -> Any:
        known = keywords.keys() & Options.__dataclass_fields__.keys()
        return Options(**{keyword: keywords[keyword] for keyword in known})

    def add_stages(self, stages: dict[str, Any], options: Any) -> None:
        if options.compile_on_910_95 or options.force_simt_only:
            raise SetupError(f"the model is of the {_chip.NAME}, which has no SIMT mode")
        super().add_stages(stages, options)
        stages["npubin"] = _compile

    def hash(self) -> str:
        loops = ascend._is_auto_map_parallel_blocks_enabled()
        return f"tileproof {_native.__version__}, {current_model().compilers}, {loops}"


def _compile(linalg: str, metadata: dict[str, Any]) -> bytes:
    source, _ = ascend._parse_linalg_metadata(linalg, metadata)
    given = {option: metadata[keyword] for keyword, option in (OPTIONS | LATER_OPTIONS).items()}
    options = [f"--{option}={value}" for option, value in given.items() if value is not None]
    if ascend._is_auto_map_parallel_blocks_enabled():
        options.append("--enable-auto-blockify-loop")
    name = metadata["kernel_name"]
    log = _native.compile_hivm(name, source.encode(), compiler_folder(), options + WITH_LINES)
    # A kernel that the compiler refuses is an error here, as on a device.
    _native.CompiledKernel(name, source.encode(), log, options)
    return json.dumps({"source": source, "options": options, "log": log}).encode()


class Launcher:
    """Launches one compiled kernel."""

    def __init__(self, source: Any, _metadata: Any) -> None:
        def named(key: str | int) -> str:
            return key if isinstance(key, str) else str(source.fn.arg_names[key])

        self.function = source.fn
        self.types = {named(key): spelled for key, spelled in source.signature.items()}
        #: An integer that is 1, or a None, is compiled in, and is still passed.
        self.constants = {named(key) for key in source.constants}
        self.kernel: Kernel | None = None

    def load(self, binary: bytes) -> Kernel:
        parts = json.loads(binary)
        source, options = parts["source"], parts["options"]
        file = self.function.fn.__code__.co_filename
        compiled = _native.CompiledKernel(file, source.encode(), parts["log"], options)
        defined_at = f"{file}:{self.function.starting_line_number}"
        return Kernel(self.function.__name__, defined_at, source, options, compiled)

    def __call__(self, *arguments: Any) -> None:
        with _tensors.STREAM:
            self.launch(*arguments)

    def launch(self, x: int, y: int, z: int, _stream: Any, binary: bytes, *rest: Any) -> None:
        model = current_model()
        kernel = self.kernel = self.kernel or self.load(binary)
        if model._is_tuning and not kernel.compiled.fits():
            raise triton.OutOfResources(1, 0, "local memory")
        grid = [int(extent) for extent in (x, y, z)]
        if 0 in grid or model._is_tuning and not model.all_configs:
            return
        # Metadata and hooks come before the kernel's own arguments.
        passed = zip(self.types.items(), rest[4:], strict=True)
        arguments = {
            name: _tensors.pointer(name, value) if spelled.startswith("*") else value
            for (name, spelled), value in passed
            if name not in self.constants
        }
        call = Call.of(grid, arguments)
        if any(op in kernel.source for op in ADDRESS_OPS):
            call.reach(_tensors.addressed())
        model._launch(kernel, call)


class Utilities:
    def load_binary(self, _name: str, binary: bytes, *_: Any) -> tuple[bytes, bytes, int, int]:
        """A module, a function for the launcher, and the registers that it uses and spills."""
        return binary, binary, 0, 0

    def get_device_properties(self, _device: Any) -> dict[str, int]:
        cores = {"num_aicore": _chip.CUBE_CORES, "num_vectorcore": _chip.VECTOR_CORES}
        return {"max_shared_mem": 1, **cores}

    def get_arch(self) -> str:
        return _chip.NAME

    def get_aicore_num(self) -> int:
        return _chip.CUBE_CORES

    def get_aivector_core_num(self) -> int:
        return _chip.VECTOR_CORES


class Driver:
    launcher_cls = Launcher
    utils = Utilities()

    def get_current_target(self) -> Any:
        return GPUTarget("npu", _chip.NAME, 0)

    def get_current_device(self) -> int:
        return 0

    def set_current_device(self, device: int) -> None:
        self.get_device_interface().set_device(device)

    def get_current_stream(self, _device: int | None = None) -> int:
        return 0

    def get_benchmarker(self) -> Any:
        return triton.testing.do_bench

    def get_device_interface(self) -> Any:
        return sys.modules["torch.npu"]

    def get_active_torch_device(self) -> torch.device:
        return torch.device("npu", 0)


def attach(stack: ExitStack, model: Model) -> None:
    """Makes Triton compile for the model and launch on it, until the stack is closed."""
    if _models:
        model._enter_within(_models[-1])
    _models.append(model)
    stack.callback(_models.pop)
    stack.enter_context(patch.dict(backends, ascend=Backend(ModelBackend, Driver)))
    stack.enter_context(patch.object(triton.runtime.driver, "active", Driver()))
    for name, value in VARIABLES.items():
        set_variable(stack, name, value)

    # Two files with one kernel must not share its lines.
    text_hash = ASTSource.hash

    def file_hash(source: Any) -> str:
        with_file = f"{text_hash(source)} {source.fn.fn.__code__.co_filename}"
        return hashlib.sha256(with_file.encode(errors="replace")).hexdigest()

    stack.enter_context(patch.object(ASTSource, "hash", file_hash))
    _add_later_names()


def set_variable(stack: ExitStack, name: str, value: str) -> None:
    before = os.environ.get(name)
    os.environ[name] = value
    if before is None:
        stack.callback(os.environ.pop, name, None)
    else:
        stack.callback(os.environ.__setitem__, name, before)


def _add_later_names() -> None:
    """Later releases have `triton.language.extra.cann`, for what this one has elsewhere."""
    cann = types.ModuleType("triton.language.extra.cann")
    extension = types.ModuleType(f"{cann.__name__}.extension")
    vars(extension)["__getattr__"] = lambda name: getattr(triton.language, name)
    vars(cann).update(__path__=[], extension=extension, libdevice=libdevice)
    triton.language.extra.cann = sys.modules.setdefault(cann.__name__, cann)
    sys.modules.setdefault(extension.__name__, extension)
    sys.modules.setdefault(f"{cann.__name__}.libdevice", libdevice)
