"""Takes each launch: checks it, runs it, and keeps its report."""

import inspect
import json
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from .. import _native
from .._alerts import Alert, Cited
from .._report import KernelError
from ._call import Call
from ._launch_report import LaunchReport
from ._waivers import UNDECIDED, Waiver

#: A kernel's values are held against its source's until so many different launches have passed.
COMPARED_LAUNCHES = 3


@dataclass
class Kernel:
    """One specialisation of a `@triton.jit` function, compiled."""

    name: str
    defined_at: str
    #: The text that the vendor's compiler was given, and its options besides the defaults.
    source: str
    options: list[str]
    compiled: _native.CompiledKernel
    compared: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Launch:
    """A launch that has ended. The host's memory is still as it was before."""

    kernel: Kernel
    call: Call
    ran: _native.Ran
    report: LaunchReport
    allowed: list[str]
    #: The waivers that it used.
    waivers: list[Waiver]
    is_accepted: bool


class Model:
    """The device. One that is entered within another shares its launches with that one."""

    #: A report for each launch so far.
    launches: list[LaunchReport]

    def __init__(self, compilers: str, waivers: list[Waiver], all_configs: bool) -> None:
        self.launches = []
        self.compilers = compilers
        self.waivers = waivers
        self.all_configs = all_configs
        self._is_tuning = False
        self._observe: Callable[[Launch], None] = _warn
        #: This model, and then those that it was entered within.
        self._nest = [self]

    def accepts(self, report: LaunchReport) -> bool:
        """Whether a launch is safe, or is undecided under a waiver."""
        waivers = (waiver for waiver in self._all_waivers() if waiver.kind == UNDECIDED)
        return bool(report) or any(waiver.is_used_by(report) for waiver in waivers)

    def assert_safe(self) -> None:
        """Raises KernelError for the first launch that it does not accept."""
        for report in self.launches:
            if not self.accepts(report):
                raise KernelError(report)

    def _enter_within(self, outer: "Model") -> None:
        """A test's own device must hide no launch from `pytest --tileproof`."""
        self._nest = [self, *outer._nest]
        self._observe = outer._observe
        self.all_configs |= outer.all_configs

    def _all_waivers(self) -> list[Waiver]:
        return [waiver for model in self._nest for waiver in model.waivers]

    @contextmanager
    def _tuning(self) -> Iterator[None]:
        """Within it, a launch only tries a configuration, and changes no tensor."""
        before, self._is_tuning = self._is_tuning, True
        try:
            yield
        finally:
            self._is_tuning = before

    def _launch(self, kernel: Kernel, call: Call) -> None:
        waivers = [waiver for waiver in self._all_waivers() if waiver.covers(kernel.name)]
        allowed = sorted({waiver.kind for waiver in waivers} - {UNDECIDED})
        shape = f"{call.grid} {call.scalars}"
        compares = len(kernel.compared) < COMPARED_LAUNCHES and shape not in kernel.compared
        ran = kernel.compiled.launch(call, allowed, compares)
        report = LaunchReport.of_run(
            ran.json(),
            ran.text(),
            kernel=kernel.name,
            defined_at=kernel.defined_at,
            launched_at=_caller(),
            grid=call.grid,
            compilers=self.compilers,
        )._with_alerts(_alerts_of(ran, kernel))
        if ran.agrees_with_source():
            kernel.compared.add(shape)
        for model in self._nest:
            model.launches.append(report)
        used = [waiver for waiver in waivers if waiver.is_used_by(report)]
        self._observe(Launch(kernel, call, ran, report, allowed, used, self.accepts(report)))
        if self._is_tuning:
            return
        buffers = [values for _, _, values in ran.take_buffers()]
        if len(buffers) < len(call.allocations):
            raise KernelError(report)
        call.store(buffers)


def _warn(launch: Launch) -> None:
    if not launch.is_accepted:
        warnings.warn(f"\n{launch.report}", RuntimeWarning, stacklevel=1)


def _alerts_of(ran: _native.Ran, kernel: Kernel) -> list[Alert]:
    """If the kernel is a library's, they are shown at the user's line that led to the launch."""
    file, _, line = kernel.defined_at.rpartition(":")
    alerts: list[Alert] = json.loads(ran.alerts(kernel.name, file, int(line)))
    callers = [Cited(file=it, line=at, label="launches it") for it, at in _callers()]
    for alert in alerts:
        alert["homes"] += callers
    return alerts


def _caller() -> str:
    return next((f"{file}:{line}" for file, line in _callers()), "the top level")


def _callers() -> Iterator[tuple[str, int]]:
    """The lines that are not Triton's or ours, from the innermost out."""
    import triton

    own = (str(Path(__file__).parent), str(Path(triton.__file__).parent))
    for frame, line in traceback.walk_stack(inspect.currentframe()):
        if not frame.f_code.co_filename.startswith(own):
            yield frame.f_code.co_filename, line or 1
