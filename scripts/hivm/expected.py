"""What a buffer should hold, and how far rounding may take it from there."""

from dataclasses import dataclass

import ml_dtypes
import numpy as np
from command_line import Array

# The largest relative error of one rounding.
F32 = 2.0**-24
F16 = 2.0**-11


@dataclass(frozen=True)
class Expected:
    value: Array
    # The error allowed before the last rounding to the buffer's type, which is always allowed.
    slack: Array | float = 0.0

    def mismatch(self, actual: Array) -> str | None:
        """Describes the first element that is out of bounds, if there is one."""
        value = self.value.ravel()
        if value.shape != actual.shape:
            raise ValueError(f"{value.size} values are expected of a buffer of {actual.size}")
        if actual.dtype.kind == "i":
            allowed, is_near = np.zeros(value.shape), actual == value
        else:
            slack = np.broadcast_to(self.slack, self.value.shape).ravel()
            allowed = slack + rounding_error(np.abs(value) + slack, actual.dtype)
            is_near = np.abs(actual.astype(np.float64) - value) <= allowed  # false for NaN
        wrong = np.flatnonzero(~is_near)
        if not wrong.size:
            return None
        at = wrong[0]
        return (
            f"{wrong.size} of {value.size} differ; [{at}] is {actual[at].item():.9g}, "
            f"not {value[at]:.9g} within {allowed[at]:.2g}"
        )


def rounding_error(magnitude: Array, dtype: object) -> Array:
    """Bounds the error of rounding to nearest, subnormals included."""
    limits = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
    return np.asarray(np.maximum(magnitude, float(limits.tiny)) * float(limits.eps) / 2)


def widened(buffer: Array) -> Array:
    return buffer.astype(np.int64 if buffer.dtype.kind == "i" else np.float64)
