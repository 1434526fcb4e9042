"""Checks what the Ascend compiler emits."""

import builtins
import importlib.util
import json
import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _native, _settings
from ._alerts import Alert
from ._arrays import pack
from ._report import CheckReport

#: More values than a sweep may have, so that an endless iterable is refused too.
_MOST_VALUES = 10_001


def check_hivm(
    text: str | builtins.bytes | os.PathLike[str],
    blocks: int | None = None,
    args: Mapping[str, Any] | None = None,
    bytes: Mapping[str, int] | None = None,
    data: Mapping[str, Any] | None = None,
    *,
    grid: Sequence[int] = (),
    alias: Mapping[str, str] | None = None,
    strict: bool = False,
    allow: str | Sequence[str] = (),
    kernel: str | None = None,
    compile: bool = False,
    compile_options: Sequence[str] = (),
) -> CheckReport:
    """Checks every timing of a final-stage HIVM module, given as its text or as a `Path`.

    `args` has scalars by name, as in `{"arg5": 4}`; a list or a range of values is a sweep.
    `bytes` has the sizes of buffers, and `data` their contents. With `compile`, the text is
    Triton's `.ttadapter.mlir`, and the installed `ascendnpu-ir` compiles it first. `grid` is
    Triton's, as in `(2, 3)`. `alias` makes two arguments one buffer, as in `{"arg4": "arg3"}`, and
    `allow` has the kinds of finding to show as warnings.
    """
    if compile_options and not compile:
        raise ValueError("compile_options needs compile=True")
    if isinstance(text, str) and text.endswith(".mlir") and "\n" not in text:
        raise ValueError(f"a str is taken as the module's text; for a file, pass Path({text!r})")
    source = Path(text).read_bytes() if isinstance(text, os.PathLike) else text
    launch = (
        kernel,
        None if blocks is None else _settings.count("blocks", blocks),
        [_settings.count("grid", extent) for extent in grid],
        [(name, _spelled(values)) for name, values in (args or {}).items()],
        [(name, _settings.count(name, size)) for name, size in (bytes or {}).items()],
        [(name, pack(contents, name)) for name, contents in (data or {}).items()],
        list((alias or {}).items()),
    )
    kinds = [allow] if isinstance(allow, str) else list(allow)
    compiler = (compiler_folder(), list(compile_options)) if compile else None
    encoded = source.encode() if isinstance(source, str) else source
    json_text, shown, alerts = _native.check_hivm(encoded, launch, strict, kinds, compiler)
    return CheckReport(json_text, shown)._with_alerts(_in_file(json.loads(alerts), text))


def _in_file(alerts: list[Alert], module: object) -> list[Alert]:
    """The native module is given only the text, and does not know where that came from."""
    if isinstance(module, os.PathLike):
        for alert in alerts:
            for cited in alert["cited"] + alert["homes"]:
                cited["file"] = os.path.abspath(module)
    return alerts


def _spelled(values: Any) -> str:
    if isinstance(values, str | numbers.Number) or not isinstance(values, Iterable):
        return str(values)
    return ",".join(str(value) for value, _ in zip(values, range(_MOST_VALUES), strict=False))


def compiler_folder() -> str | None:
    """That of this interpreter's package, unless the environment names another."""
    package = importlib.util.find_spec("ascendnpuir")
    if os.environ.get("TILEPROOF_BISHENGIR") or not (
        package and package.submodule_search_locations
    ):
        return None
    return os.path.join(package.submodule_search_locations[0], "bin")
