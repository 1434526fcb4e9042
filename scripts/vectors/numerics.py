"""Exact numbers, their rounding, and their form in a call."""

import math
import random
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from flint import arb, ctx, fmpq

#: The significant bits and the largest exponent.
FORMATS = {"f16": (11, 15), "bf16": (8, 127), "f32": (24, 127), "f64": (53, 1023)}
#: Far below the distance from any rational here to a tie that it is not on.
NEGLIGIBLE_EXPONENT = -10_000
INF = math.inf
RANDOM = random.Random(0)

Json = dict[str, Any]
#: A rational, and a ball that is added to it.
Real = tuple[Fraction, arb]


def rounded(value: Fraction | float, dtype: str) -> float:
    value = Fraction(value)
    if dtype == "i8":
        return max(-128, min(127, round(value)))
    if dtype == "i32":
        return int(value)
    bits, top = FORMATS[dtype]
    size = abs(value)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    if size < Fraction(2) ** exponent:
        exponent -= 1
    step = Fraction(2) ** (max(exponent, 1 - top) - bits + 1)
    size = round(size / step) * step
    result = float(size) if size < 2 ** (top + 1) else INF
    return -result if value < 0 else result


def ball(value: Fraction) -> arb:
    return arb(fmpq(value.numerator, value.denominator))


def rational(point: arb) -> Fraction:
    mantissa, exponent = map(int, point.man_exp())
    exponent = max(exponent, NEGLIGIBLE_EXPONENT - mantissa.bit_length())
    return mantissa * Fraction(2) ** exponent


def decided(enclose: Callable[[], Real], dtype: str) -> float:
    """Raises the precision until both ends round to the same number, with the same sign."""
    for ctx.prec in (128, 1024, 8192):
        base, rest = enclose()
        low, high = (rounded(base + rational(end), dtype) for end in (rest.lower(), rest.upper()))
        if repr(low) == repr(high):
            return low
    raise ArithmeticError(f"undecided between {low} and {high}")


def scaled(factor: Fraction, value: Real) -> Real:
    return factor * value[0], ball(factor) * value[1]


def tensor(dtype: str, shape: Sequence[int], values: Sequence[float]) -> Json:
    assert len(values) == math.prod(shape)
    return {"dtype": dtype, "shape": list(shape), "values": [repr(value) for value in values]}


def normal(count: int, dtype: str, spread: float = 1, centre: float = 0) -> list[float]:
    return [rounded(RANDOM.gauss(centre, spread), dtype) for _ in range(count)]


def extremes(dtype: str) -> tuple[float, float]:
    """The least positive number and the largest."""
    bits, top = FORMATS[dtype]
    return 2.0 ** (2 - top - bits), (2 - 2.0 ** (1 - bits)) * 2.0**top


def stored(line: Sequence[float], dtype: str) -> list[float]:
    return [rounded(x, dtype) if x and math.isfinite(x) else float(x) for x in line]


def call(name: str, settings: Json, inputs: Json, *expected: Json, dim: int = 0) -> Json:
    return {"name": name, "settings": settings, "dim": dim, "inputs": inputs, "expected": expected}
