"""Calls of the softmax family and of the gradient of logcumsumexp."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial

from flint import arb
from numerics import (
    FORMATS,
    INF,
    Json,
    Real,
    ball,
    call,
    decided,
    extremes,
    normal,
    scaled,
    stored,
    tensor,
)


def below_the_top(line: Sequence[float]) -> arb:
    """The sum of exp(x - max) over the inputs that are less than the maximum."""
    top = max(line)
    return sum((ball(Fraction(x) - Fraction(top)).exp() for x in line if -INF < x < top), arb(0))


def share(x: float, line: Sequence[float]) -> Real:
    """exp(x) over the sum of the line's exponentials."""
    top = max(line)
    peaks = line.count(top)
    rest = below_the_top(line)
    if x == top:
        return Fraction(1, peaks), -rest / (peaks * (peaks + rest))
    return Fraction(0), ball(Fraction(x) - Fraction(top)).exp() / (peaks + rest)


def log_total(line: Sequence[float]) -> Real:
    return Fraction(max(line)), (line.count(max(line)) - 1 + below_the_top(line)).log1p()


def log_share(x: float, line: Sequence[float]) -> Real:
    base, rest = log_total(line)
    return Fraction(x) - base, -rest


def of_family(operator: str, line: list[float], dtype: str) -> list[float]:
    top = math.nan if any(map(math.isnan, line)) else max(line)
    if operator == "logsumexp":
        return [decided(partial(log_total, line), dtype) if math.isfinite(top) else top]
    if not math.isfinite(top):
        return [math.nan] * len(line)
    function, masked = (share, 0.0) if operator == "softmax" else (log_share, -INF)
    return [masked if x == -INF else decided(partial(function, x, line), dtype) for x in line]


def gradient_at(at: int, line: list[float], grad: list[float], exclusive: bool) -> Real:
    # Prefixes whose sums are in a rational ratio are merged, so that they can cancel exactly.
    weights: dict[tuple[float, ...], Fraction] = defaultdict(Fraction)
    for end in range(at + exclusive, len(line)):
        counts = Counter(x for x in line[: end + 1 - exclusive] if x > -INF)
        common = math.gcd(*counts.values())
        prefix = tuple(sorted(counts.elements())[::common])
        weights[prefix] += Fraction(grad[end]) / common
    terms = [scaled(weight, share(line[at], prefix)) for prefix, weight in weights.items()]
    return sum((it[0] for it in terms), Fraction(0)), sum((it[1] for it in terms), arb(0))


def gradient(
    line: list[float], grad: list[float], dtype: str, reverse: bool, exclusive: bool
) -> list[float]:
    if reverse:
        return gradient(line[::-1], grad[::-1], dtype, False, exclusive)[::-1]
    return [
        0.0 if x == -INF else decided(partial(gradient_at, at, line, grad, exclusive), dtype) + 0.0
        for at, x in enumerate(line)
    ]


def family_lines(dtype: str) -> dict[str, list[float]]:
    least, largest = extremes(dtype)
    edge = 2.0 ** FORMATS[dtype][0]
    floor = math.log(least)
    lines: dict[str, list[float]] = {
        "one input": [-2.5],
        "a zero among masks": [-INF, -0.0, -INF],
        "equal inputs": [3.0] * 7,
        "a tie broken by its own term": [edge, -1],
        "a tie broken by the lowest number": [edge, -1, -5, -largest],
        "a finite mask": [0, -largest, 0],
        "a far term": [0, -2000],
        "subnormal results": [0, floor + 3, floor, floor - 0.5, floor - 1],
        "a subnormal logarithm": [0, floor + 2],
        "subnormal inputs": [least, -least, 0],
        "a sum near 1": [math.log(0.25), math.log(0.75)],
        "overflow": [largest, -largest, largest],
        "all masked": [-INF, -INF],
        "an infinity": [1, INF, -INF],
        "a NaN": [1, math.nan, INF],
        "near 100": normal(12, dtype, 1, 100),
        "wide": normal(24, dtype, 30),
    }
    return {name: stored(line, dtype) for name, line in lines.items()}


def gradient_lines(dtype: str) -> dict[str, tuple[list[float], list[float]]]:
    least, largest = extremes(dtype)
    ulp = 2.0 ** (1 - FORMATS[dtype][0])
    lines: dict[str, tuple[list[float], list[float]]] = {
        "a tie, down to even": ([0, 0], [1, ulp]),
        "a tie, up to even": ([5, -INF, 5], [1, ulp, ulp]),
        "a tie broken by a far term": ([0, 0, -900], [1 + ulp, 0, ulp]),
        "a tie broken by a finite mask": ([0, 0, -largest], [1 + ulp, 0, ulp]),
        "a tie broken by a far peak": ([0, 0, 900], [1, ulp, 1]),
        "cancellation of equal inputs": ([2, 2, 2], [1, 2, -6]),
        "cancellation across a mask": ([0.5, 1.25, -INF], [0, 3, -3]),
        "cancellation of a repeat": ([0.5, 1.25, 0.5, 1.25], [0, 1, 0, -2]),
        "near cancellation": ([0.5, 1.25, -30], [0, 1, -1]),
        "masked ends": ([-INF, -INF, 1, 2, -INF], [1, 2, 3, -4, 5]),
        "subnormals": ([0, 0, 1], [least, -3 * least, 0]),
        "underflow": ([-800, 0], [0, -1]),
        "overflow": ([0, 0, -1], [largest, largest, -largest / 4]),
        "near 100": (normal(8, dtype, 1, 100), normal(8, dtype)),
    }
    return {name: (stored(x, dtype), stored(grad, dtype)) for name, (x, grad) in lines.items()}


def line_calls(dtype: str) -> Iterator[Json]:
    def vector(values: list[float]) -> Json:
        return tensor(dtype, [len(values)], values)

    def columns(lines: list[list[float]]) -> Json:
        rows = list(zip(*lines, strict=True))
        return tensor(dtype, [len(rows), len(lines)], [x for row in rows for x in row])

    for operator in ("logsumexp", "softmax", "log-softmax"):
        settings: Json = {"operator": operator}
        for name, line in family_lines(dtype).items():
            answer = of_family(operator, line, dtype)
            shape = [1] if operator == "logsumexp" else [1, len(line)]
            inputs = {"input": tensor(dtype, [1, len(line)], line)}
            yield call(f"{dtype}: {name}", settings, inputs, tensor(dtype, shape, answer), dim=1)
        lines = [normal(5, dtype, 4) for _ in range(3)]
        expected = columns([of_family(operator, line, dtype) for line in lines])
        if operator == "logsumexp":
            expected["shape"] = [len(lines)]
        yield call(f"{dtype}: columns", settings, {"input": columns(lines)}, expected)
    for reverse, exclusive in itertools.product([False, True], repeat=2):
        settings = {"operator": "logcumsumexp-backward", "reverse": reverse, "exclusive": exclusive}
        for name, (line, grad) in gradient_lines(dtype).items():
            # Each variant meets the same hard sums.
            if exclusive:
                line = [*line, 1.0]
                grad = [1.0, *grad]
            if reverse:
                line = line[::-1]
                grad = grad[::-1]
            inputs = {"input": vector(line), "grad": vector(grad)}
            expected = vector(gradient(line, grad, dtype, reverse, exclusive))
            yield call(f"{dtype}: {name}", settings, inputs, expected)
