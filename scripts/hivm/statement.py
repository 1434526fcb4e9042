"""A kernel stated in NumPy, with the ranges that its test data comes from.

A statement takes the kernel's arguments in order, buffers as flat f64 or i64 arrays, and returns
the buffers that change. Slack counts roundings on the longest path, times the magnitude that they
act on; a library function such as exp counts as four.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from command_line import Array
from expected import F32, Expected

Outputs = dict[str, Expected]
Compute = Callable[..., Outputs]


@dataclass(frozen=True)
class Statement:
    compute: Compute
    # Half-open, by argument name.
    ranges: dict[str, tuple[float, float]]

    @property
    def arguments(self) -> list[str]:
        return list(inspect.signature(self.compute).parameters)

    def draw(
        self, name: str, dtype: np.dtype[Any], size: int, random: np.random.Generator
    ) -> Array:
        if dtype.kind == "i":
            low, high = self.ranges.get(name, (-128, 128))
            return random.integers(int(low), int(high), size).astype(dtype)
        low, high = self.ranges.get(name, (-1, 1))
        return random.uniform(low, high, size).astype(dtype)


class Statements(dict[str, Statement]):
    def add(self, **ranges: tuple[float, float]) -> Callable[[Compute], Compute]:
        def keep(compute: Compute) -> Compute:
            self[compute.__name__] = Statement(compute, ranges)
            return compute

        return keep


def relative(value: Array, roundings: float) -> Expected:
    return Expected(value, roundings * F32 * np.abs(value))


def product(left: Array, right: Array, left_error: float = 0.0) -> Expected:
    """A matrix product summed in f32 in any order, of a `left` with that relative error."""
    return Expected(left @ right, (left.shape[-1] * F32 + left_error) * (abs(left) @ abs(right)))


def softmax(scores: Array) -> Array:
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return np.asarray(weights / weights.sum(-1, keepdims=True))
