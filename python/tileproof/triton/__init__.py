"""Runs Triton launches on a model of the Ascend 910B, with no NPU.

Each launch is compiled by the vendor's compiler, checked under every timing, and executed.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from ._errors import MissingOperator, SetupError
from ._install import compilers
from ._launch_report import LaunchReport
from ._model import Model
from ._waivers import Waiver

__all__ = [
    "LaunchReport",
    "MissingOperator",
    "Model",
    "SetupError",
    "Waiver",
    "device",
]


@contextmanager
def device(*, allow: Sequence[str | Waiver] = (), all_configs: bool = False) -> Iterator[Model]:
    """Within it, torch has the device "npu", and Triton launches run on the model.

    Enter it before importing code that asks for the device, as `@triton.autotune` does. `allow`
    has the kinds of finding to show as warnings. With `all_configs`, autotuning checks every
    configuration that compiles, and not only the first that fits.
    """
    waivers = [Waiver(kind) if isinstance(kind, str) else kind for kind in allow]
    model = Model(compilers(), waivers, all_configs)
    # These need torch and Triton, which `compilers` has just found.
    from . import _driver, _npu, _tuning

    with ExitStack() as stack:
        _npu.attach(stack)
        _driver.attach(stack, model)
        _tuning.attach(stack, model)
        yield model
