"""Builds BANG C and Ascend C as they are written, and calls their functions on the model."""

import json
import operator
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypedDict

from typing_extensions import Unpack

from . import _native, _settings, _watch
from ._buffers import Arguments
from ._report import CheckReport, KernelError

PathLike: TypeAlias = str | os.PathLike[str]


class CallOptions(TypedDict, total=False):
    #: The kinds of finding to show as warnings.
    allow: str | Sequence[str]
    #: Count warnings as faults.
    strict: bool
    #: Where to write the report as a page.
    html: PathLike | None


@dataclass(frozen=True)
class Settings:
    """As the native module reads them."""

    allow: list[str]
    strict: bool
    html: PathLike | None
    perturbation: str
    exp_ulp: float
    log_ulp: float


def build(
    files: PathLike | Iterable[PathLike],
    include: PathLike | Iterable[PathLike] = (),
    define: Mapping[str, Any] | None = None,
    device: str | None = None,
    *,
    clusters: int | None = None,
    auto_sync: bool = True,
) -> "Library":
    """Compiles BANG C, Ascend C and C++ files, host code included, as far as they have changed.

    `include` has the folders of their headers. A macro of `define` whose value is None has none.
    `device` is "mlu370-x4" or "ascend910b1" by default, as the files say, and `clusters` is how
    many of its clusters or AI cores the code sees. With no `auto_sync`, the pairs that Ascend C's
    compiler orders are races too. It needs clang 19 or later, and a compile error raises
    `ValueError`. The code will run in a child process, with your rights.
    """
    macros = [_macro(name, value) for name, value in (define or {}).items()]
    if clusters is not None:
        clusters = _settings.count("clusters", clusters)
    return Library(paths(files), paths(include), macros, device, clusters, bool(auto_sync))


def paths(given: PathLike | Iterable[PathLike]) -> list[str]:
    return [
        os.fspath(path) for path in ([given] if isinstance(given, str | os.PathLike) else given)
    ]


def _macro(name: str, value: Any) -> str:
    return name if value is None else f"{name}={int(value) if isinstance(value, bool) else value}"


class Library:
    """Built source. Its global variables last from call to call, unless a call is stopped."""

    def __init__(
        self,
        files: list[str],
        include: list[str],
        define: list[str],
        device: str | None,
        clusters: int | None,
        auto_sync: bool,
    ) -> None:
        self._native = _native.Library(files, include, define, device, clusters, auto_sync)
        self._recipe = (os.getcwd(), files, include, define, device, clusters, auto_sync)
        #: The report of the last call, with its warnings and assumptions.
        self.report: CheckReport | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker of a campaign builds it again, from the cache if it has that."""
        return _rebuilt, self._recipe

    def call(self, function: str, /, *arguments: Any, **options: Unpack[CallOptions]) -> Any:
        """Calls a host function, and returns its result.

        An array becomes a buffer of the device's, and is written back. A number is converted to
        the type of its parameter, `bytes` are in the host's memory, a `str` names an enumerator,
        and a tuple is a struct. So is a dict, by the names of its fields, with lists for arrays;
        for a pointer it is put in the device's memory. A list of arrays is Ascend C's list of
        tensors. It raises `KernelError` unless every launch is safe, and issues a report that has
        warnings as a `RuntimeWarning`.
        """
        return self._run(function, None, arguments, options)

    def launch(
        self,
        kernel: str,
        grid: int | Sequence[int],
        /,
        *arguments: Any,
        task_type: str | None = None,
        tiling_key: int = 0,
        **options: Unpack[CallOptions],
    ) -> None:
        """Launches a kernel with no host code. A template is named as in "scale<float>".

        For BANG C, `task_type` is "block" or "union1" to "union8". By default it is "union1" if the
        grid's first extent is a multiple of 4, and otherwise "block". For Ascend C it is "vector",
        "cube", "mixed" or "mixed-1-1", and by default the kernel says. See `call` for the rest.
        """
        extents = [operator.index(n) for n in (grid if isinstance(grid, Iterable) else [grid])]
        if not 1 <= len(extents) <= 3 or not all(0 <= extent < 2**32 for extent in extents):
            raise ValueError(f"a grid has one to three extents, each of 32 bits, not {grid}")
        shape = ([*extents, 1, 1][:3], task_type, _settings.count("tiling_key", tiling_key))
        self._run(kernel, shape, arguments, options)

    def _run(
        self,
        name: str,
        shape: tuple[list[int], str | None, int] | None,
        given: Iterable[Any],
        options: CallOptions,
    ) -> Any:
        arguments = Arguments(given)
        json_text, text, alerts, returned = self._native.call(
            name, shape, arguments.values, arguments.buffers, _settings_of(options)
        )
        report = self.report = CheckReport(json_text, text)._with_alerts(json.loads(alerts))
        taken = _watch.reports.get(None)
        if taken is not None:
            taken.append(report)
        if returned is None:
            raise KernelError(report)
        result, buffers = returned
        arguments.write_back(buffers)
        if taken is None and not report:
            raise KernelError(report)
        if taken is None and report.warnings:
            warnings.warn(f"\n{report}", RuntimeWarning, stacklevel=3)
        return result


def _rebuilt(folder: str, files: list[str], include: list[str], *settings: Any) -> Library:
    """Findings spell each file as before, unless this process is in another folder."""
    base = "" if folder == os.getcwd() else folder
    files, include = ([os.path.join(base, path) for path in own] for own in (files, include))
    return Library(files, include, *settings)


def _settings_of(options: CallOptions) -> Settings:
    _settings.refuse_unknown(options, CallOptions)
    allow = options.get("allow", ())
    errors = _watch.perturbation.get(_watch.Perturbation())
    return Settings(
        allow=[allow] if isinstance(allow, str) else list(allow),
        strict=bool(options.get("strict")),
        html=options.get("html"),
        perturbation=errors.way,
        exp_ulp=errors.exp_ulp,
        log_ulp=errors.log_ulp,
    )
