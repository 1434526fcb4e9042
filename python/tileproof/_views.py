"""Lays an array out in the views that `audit/src/campaign/view.rs` names."""

import numpy as np

from ._arrays import Array

#: The elements before and after a slice, along each axis that is cut.
_BEFORE = 1
_AFTER = 2
#: It is odd and fits int8, and is neither a usual count nor a usual scale.
_INTEGER_FILLER = 85
#: It is finite even in float16, since a kernel may read past a row and then mask what it read.
_FLOAT_FILLER = 30_000.0


def as_view(array: Array, view: str) -> Array:
    """A copy of `array`, laid out as a campaign with `strided=True` passes it to a kernel.

    `view` is "contiguous", "padded", "sliced", "stepped", "transposed" or "column-major". The gaps
    hold a value that spoils any result that reads it.
    """
    array = np.asarray(array)
    last = array.ndim - 1
    match view:
        case "padded":
            return _cut_from_larger(array, range(last, array.ndim))
        case "sliced":
            return _cut_from_larger(array, range(array.ndim))
        case "stepped":
            pairs = np.full((*array.shape, 2), _filler(array), array.dtype)
            pairs[..., 0] = array
            return pairs[..., 0]
        case "transposed" if array.ndim >= 3:
            return array.swapaxes(-1, -2).copy().swapaxes(-1, -2)
        case "column-major":
            return array.copy(order="F")
        case "contiguous" | "transposed":
            return array.copy()
    raise ValueError(
        f"unknown view {view!r}; choose one of contiguous, padded, sliced, stepped, transposed, "
        "column-major"
    )


def _cut_from_larger(array: Array, axes: range) -> Array:
    shape = [n + (_BEFORE + _AFTER) * (axis in axes) for axis, n in enumerate(array.shape)]
    kept = [slice(_BEFORE, -_AFTER) if axis in axes else slice(None) for axis in range(array.ndim)]
    view: Array = np.full(shape, _filler(array), array.dtype)[(*kept, ...)]
    view[...] = array
    return view


def _filler(array: Array) -> float:
    return _INTEGER_FILLER if np.issubdtype(array.dtype, np.integer) else _FLOAT_FILLER
