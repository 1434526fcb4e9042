"""`torch.npu` and `torch_npu`, as far as a test suite needs them to find one Ascend 910B."""

import functools
import importlib.machinery
import os
import sys
import threading
import types
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from typing import Any, NoReturn
from unittest.mock import patch

from . import _chip
from ._errors import MissingOperator, SetupError

# A real torch_npu would load itself with torch, and look for a device.
os.environ["TORCH_DEVICE_BACKEND_AUTOLOAD"] = "0"

import torch  # noqa: E402
from torch.utils import checkpoint  # noqa: E402

from . import _overrides, _stand_ins  # noqa: E402
from ._tensors import NpuMode  # noqa: E402

#: The vendor's operators have names that start so.
OPERATORS = ("npu_", "_npu_", "fast_gelu", "scatter_update", "empty_with_format")

_modes: list[NpuMode] = []


def _nothing(*_: Any, **__: Any) -> None:
    """Work on the model has ended by the time that its call returns, and there is one device."""


def _giving(value: Any) -> Callable[..., Any]:
    return lambda *_, **__: value


class Scope(nullcontext[None]):
    """A choice of device or stream, of which there is one."""

    def __init__(self, *_: Any, **__: Any) -> None:
        super().__init__()


class Stream(Scope):
    npu_stream = 0
    synchronize = wait_stream = wait_event = _nothing

    def record_event(self, event: "Event | None" = None) -> "Event":
        return event or Event()


class Event(Scope):
    record = synchronize = wait = _nothing
    query = _giving(True)

    def elapsed_time(self, _end: "Event") -> NoReturn:
        raise MissingOperator("tileproof's model has no clock for torch.npu.Event.elapsed_time")


class PhiloxState:
    """The seed and the offset that Triton's random kernels are given."""

    def __init__(self) -> None:
        self.manual_seed(0)

    def manual_seed(self, seed: int) -> None:
        self.state = torch.tensor([seed % (1 << 63), 0], device="cpu").view(torch.uint8)

    def get_state(self) -> torch.Tensor:
        return self.state.clone()

    def set_state(self, state: torch.Tensor) -> None:
        self.state = state.clone()


class Generator(torch.Generator):
    def __new__(cls, device: Any = "cpu") -> "Generator":
        return super().__new__(cls, "cpu" if NpuMode().is_npu(device) else device)  # type: ignore[call-arg]

    def __init__(self, device: Any = "cpu") -> None:
        pass


def _lacking(module: str, name: str) -> Callable[..., NoReturn]:
    def operator(*_: Any, **__: Any) -> NoReturn:
        raise MissingOperator(f"tileproof's model has no {module}.{name}")

    return operator


def _module(name: str, **members: Any) -> types.ModuleType:
    module = sys.modules[name] = types.ModuleType(name)
    module.__spec__ = importlib.machinery.ModuleSpec(name, None, is_package=True)
    vars(module).update(__path__=[], **members)
    return module


def _torch_npu_module() -> types.ModuleType:
    """That of `torch.npu`."""
    philox = PhiloxState()
    properties = types.SimpleNamespace(
        name=_chip.NAME,
        total_memory=_chip.GM_BYTES,
        L2_cache_size=_chip.L2_BYTES,
        cube_core_num=_chip.CUBE_CORES,
        vector_core_num=_chip.VECTOR_CORES,
        multi_processor_count=_chip.VECTOR_CORES,
    )
    limits = {"cube_core_num": _chip.CUBE_CORES, "vector_core_num": _chip.VECTOR_CORES}
    idle = "init set_device synchronize empty_cache reset_peak_memory_stats set_compile_mode"

    def seed(value: int) -> None:
        philox.manual_seed(value)
        torch.default_generator.manual_seed(value)

    return _module(
        "torch.npu",
        **dict.fromkeys(idle.split(), _nothing),
        is_available=lambda: bool(_modes),
        is_initialized=lambda: bool(_modes),
        device_count=lambda: int(bool(_modes)),
        current_device=_giving(0),
        get_device_name=_giving(_chip.NAME),
        get_device_properties=_giving(properties),
        get_device_limit=_giving(limits),
        mem_get_info=_giving((_chip.GM_BYTES, _chip.GM_BYTES)),
        is_bf16_supported=_giving(True),
        get_amp_supported_dtype=_giving([torch.float16, torch.bfloat16]),
        is_current_stream_capturing=_giving(False),
        _is_in_bad_fork=_giving(False),
        device=Scope,
        stream=Scope,
        Stream=Stream,
        Event=Event,
        current_stream=_giving(Stream()),
        default_stream=_giving(Stream()),
        default_generators=[philox],
        manual_seed=seed,
        manual_seed_all=seed,
        get_rng_state=lambda *_: philox.get_state(),
        set_rng_state=lambda state, *_: philox.set_state(state),
        config=types.SimpleNamespace(allow_internal_format=False),
        matmul=types.SimpleNamespace(allow_hf32=False),
        utils=types.SimpleNamespace(set_device=_nothing),
        amp=_module("torch.npu.amp", custom_fwd=_amp("fwd"), custom_bwd=_amp("bwd")),
        NPUGraph=_lacking("torch.npu", "NPUGraph"),
    )


def _amp(direction: str) -> Callable[..., Any]:
    decorator = getattr(torch.amp, f"custom_{direction}")
    return lambda *given, **keywords: decorator(*given, device_type="npu", **keywords)


def _operator(name: str) -> Callable[..., NoReturn]:
    if not name.startswith(OPERATORS):
        raise AttributeError(f"tileproof's torch_npu has no {name}")
    return _lacking("torch_npu", name)


def _contribution(name: str) -> None:
    """To import `transfer_to_npu` is to make "cuda" a name of the device."""
    if name != "transfer_to_npu":
        raise AttributeError(f"tileproof's torch_npu.contrib has no {name}")
    NpuMode.names.add("cuda")
    torch.Tensor.cuda = _to_npu  # type: ignore[assignment, method-assign]


def _to_npu(movable: Any, *_: Any, **__: Any) -> Any:
    return movable.to("npu")


@functools.cache
def _register() -> None:
    """torch takes a new device only once, and for good."""
    if hasattr(torch, "npu"):
        raise SetupError("the real torch_npu is loaded; set TORCH_DEVICE_BACKEND_AUTOLOAD=0")
    torch.utils.rename_privateuse1_backend("npu")
    npu = _torch_npu_module()
    torch._register_device_module("npu", npu)
    sys.modules["torch_npu.npu"] = npu
    _module(
        "torch_npu",
        __version__=torch.__version__.partition("+")[0],
        __getattr__=_operator,
        **_stand_ins.OPERATORS,
        npu=npu,
        contrib=_module("torch_npu.contrib", __getattr__=_contribution),
        testing=_module("torch_npu.testing"),
    )
    for movable in (torch.Tensor, torch.nn.Module):
        movable.npu = _to_npu  # type: ignore[union-attr]
    torch.Tensor.is_npu = property(lambda tensor: tensor.device.type == "npu")  # type: ignore[attr-defined]


def _also_on_cpu(setter: Callable[..., None]) -> Callable[..., None]:
    """Autocast goes by where a tensor really lies."""

    def set_both(*arguments: Any) -> None:
        setter(*arguments)
        if arguments[0] == "npu":
            setter("cpu", *arguments[1:])

    return set_both


def _starting_on_npu(start: Callable[[threading.Thread], None]) -> Callable[..., None]:
    """A mode holds only in the thread that entered it."""

    def start_on_npu(thread: threading.Thread) -> None:
        run = thread.run

        def run_on_npu() -> None:
            with NpuMode():
                run()

        thread.run = run_on_npu  # type: ignore[method-assign]
        start(thread)

    return start_on_npu


def attach(stack: ExitStack) -> None:
    """Gives torch the device until the stack is closed."""
    _register()
    mode = stack.enter_context(NpuMode())
    _modes.append(mode)
    stack.callback(_modes.pop)
    start_thread = _starting_on_npu(threading.Thread.start)
    stack.enter_context(patch.object(threading.Thread, "start", start_thread))
    run_backward = torch.autograd._engine_run_backward  # type: ignore[attr-defined]

    def run_backward_on_npu(*arguments: Any, **keywords: Any) -> Any:
        # A mode is off while it handles a call, and `backward` is one.
        with NpuMode():
            return run_backward(*arguments, **keywords)

    stack.enter_context(patch.object(torch.autograd, "_engine_run_backward", run_backward_on_npu))
    _overrides.attach(stack)
    for name in ("set_autocast_enabled", "set_autocast_dtype"):
        stack.enter_context(patch.object(torch, name, _also_on_cpu(getattr(torch, name))))
    # A checkpoint notes a tensor's device within a call, where the mode is off, and then outside.
    checks = checkpoint._allowed_determinism_checks_to_fns
    stack.enter_context(
        patch.dict(checks, default=lambda it: {"shape": it.shape, "dtype": it.dtype})
    )
    stack.enter_context(patch.object(torch, "Generator", Generator))
    stack.enter_context(patch.object(torch.Tensor, "pin_memory", lambda tensor, *_: tensor))
    # These would ask torch's C++ for the device.
    answers = {"current_device_index": 0, "device_count": 1, "current_stream": Stream()}
    for name in ("synchronize", "set_device_index", "empty_cache", *answers):
        stack.enter_context(patch.object(torch.accelerator, name, _giving(answers.get(name))))
