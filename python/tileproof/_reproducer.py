"""Python source that repeats a failing case."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._arrays import Array

_MOST_LISTED = 64
_MOST_RUNS = 12


def spell_values(values: Mapping[str, Any]) -> list[str] | None:
    """Statements that rebuild the values exactly, or None if they would be too long to read."""
    lines: list[str] = []
    for name, value in values.items():
        spelled = _array(name, value) if isinstance(value, np.ndarray) else [f"{name} = {value}"]
        if spelled is None:
            return None
        lines += spelled
    needs = ["import ml_dtypes"] if any("ml_dtypes" in line for line in lines) else []
    return [*needs, "import numpy as np", "import tileproof", "", *lines]


def _array(name: str, array: Array) -> list[str] | None:
    dtype = "ml_dtypes.bfloat16" if array.dtype.name == "bfloat16" else f"np.{array.dtype.name}"
    if array.size == 0:
        return [f"{name} = np.zeros({array.shape}, {dtype})"]
    flat = array.reshape(-1)
    bits = flat.view(f"u{flat.itemsize}")
    changes = np.flatnonzero(bits[1:] != bits[:-1]) + 1
    if array.size <= (_MOST_RUNS if len(changes) < 3 else _MOST_LISTED):
        return [f"{name} = np.array({_nested(array)}, {dtype})"]
    if len(changes) >= 2 * _MOST_RUNS:
        return None
    edges = [0, *changes.tolist(), flat.size]
    runs = list(zip(edges, edges[1:], strict=False))
    common = max(runs, key=lambda run: run[1] - run[0])[0]
    lines = [f"{name} = np.full({array.shape}, {_number(flat[common])}, {dtype})"]
    target = name if array.ndim == 1 else f"{name}.flat"
    for start, end in runs:
        if bits[start] != bits[common]:
            where = start if end == start + 1 else f"{start}:{end}"
            lines.append(f"{target}[{where}] = {_number(flat[start])}")
    return lines


def _nested(array: Any) -> str:
    return f"[{', '.join(map(_nested, array))}]" if np.ndim(array) else _number(array)


def _number(value: Any) -> str:
    """The shortest text that gives the value back in its own type."""
    if isinstance(value, np.integer):
        return str(value)
    exact = float(value)
    if not math.isfinite(exact):
        return str(exact).replace("inf", "np.inf").replace("nan", "np.nan")
    with np.errstate(over="ignore"):
        candidates = (float(f"{exact:.{digits}g}") for digits in range(1, 18))
        return repr(next(short for short in candidates if float(type(value)(short)) == exact))
