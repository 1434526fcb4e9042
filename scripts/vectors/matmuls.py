"""Calls of the forms of GroupedMatmul, and of SwiGLU."""

import itertools
import math
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

from flint import arb, ctx
from numerics import (
    FORMATS,
    RANDOM,
    Json,
    Real,
    ball,
    call,
    decided,
    extremes,
    normal,
    rounded,
    scaled,
    stored,
    tensor,
)


@dataclass
class Operand:
    """Values in row order. `i4` and `packed` are stored as the vendor stores them."""

    dtype: str
    shape: list[int]
    values: Sequence[float]

    def at(self, *index: int) -> Fraction:
        flat = 0
        for place, extent in zip(index, self.shape, strict=True):
            flat = flat * extent + place
        return Fraction(self.values[flat])

    def of_block(self, group: int, k: int, depth: int, column: int) -> Fraction:
        if len(self.shape) == 2:
            return self.at(group, column)
        return self.at(group, k * self.shape[1] // depth, column)

    def json(self) -> Json:
        if self.dtype == "packed":
            words = [struct.unpack("<I", struct.pack("<f", value))[0] for value in self.values]
            return tensor("i64", self.shape, words)
        if self.dtype == "i4":
            pairs = zip(self.values[::2], self.values[1::2], strict=True)
            octets = bytes(int(even) & 15 | (int(odd) & 15) << 4 for even, odd in pairs)
            words = [word for (word,) in struct.iter_unpack("<i", octets)]
            return tensor("i32", [*self.shape[:-1], self.shape[-1] // 8], words)
        return tensor(self.dtype, self.shape, self.values)


Operands = dict[str, Operand]


def drawn(dtype: str, shape: list[int], spread: float = 1, coarse: bool = False) -> Operand:
    """Coarse floats are powers of two, which leave many results on ties."""
    count = math.prod(shape)
    if dtype[0] == "i":
        limit = {"i4": 8, "i8": 8 if coarse else 128, "i32": 3000}[dtype]
        return Operand(dtype, shape, [RANDOM.randrange(-limit, limit) for _ in range(count)])
    held = "f32" if dtype == "packed" else dtype
    if coarse:
        powers = [RANDOM.choice([-1, 0.5, 1, 2]) * spread for _ in range(count)]
        return Operand(dtype, shape, stored(powers, held))
    return Operand(dtype, shape, normal(count, held, spread))


def linear(given: Operands, group: int, row: int, column: int) -> Fraction:
    """An element before its activation, in whichever form the operands select."""
    x = given["x"]
    weight = given["weight"]
    depth = x.shape[1]
    is_w4a8 = x.dtype == "i8" and weight.dtype == "i4"
    total = Fraction(0)
    for k in range(depth):
        w = weight.at(group, k, column)
        if "antiquant-offset" in given:
            w += given["antiquant-offset"].of_block(group, k, depth, column)
        for role in given.keys() & {"scale", "antiquant-scale", "weight-scale"}:
            w *= given[role].of_block(group, k, depth, column)
        # The halves of a W4A8 input sum to x - 8.
        total += (x.at(row, k) - 8 * is_w4a8) * w
    token = math.prod(given[role].at(row) for role in given.keys() & {"pertoken-scale", "x-scale"})
    if "bias" not in given:
        return total * token
    bias = given["bias"].at(group, column)
    if given["bias"].dtype == "i32" and "scale" in given:
        return (total + bias * given["scale"].at(group, column)) * token
    return (total + bias) * token if is_w4a8 else total * token + bias


def activated(act: str, z: Fraction) -> Real:
    if act in ("none", "relu"):
        return z if act == "none" or z > 0 else Fraction(0), arb(0)
    w = {
        "silu": ball(z),
        "fast-gelu": ball(Fraction("1.702") * z),
        "gelu-tanh": (8 / arb.pi()).sqrt() * ball(z + Fraction("0.044715") * z**3),
    }[act]
    tail = (-abs(w)).exp()
    return max(z, Fraction(0)), -ball(abs(z)) * tail / (1 + tail)


#: One list of groups in each encoding, and the group of each row.
GROUP_LISTS = {
    "cumulative": tensor("i64", [3], [1, 1, 3]),
    "counts": tensor("i64", [3], [1, 0, 2]),
    "sparse": tensor("i64", [3, 2], [0, 1, 2, 2, 1, 0]),
}
OWNERS = [0, 2, 2]


def grouped_call(name: str, settings: Json, given: Operands, *expected: Json) -> Json:
    kind = RANDOM.choice(list(GROUP_LISTS)[: 2 if settings.get("split_k") else 3])
    inputs = {role: operand.json() for role, operand in given.items()}
    inputs["group-list"] = GROUP_LISTS[kind]
    return call(name, settings | {"group_list_type": kind}, inputs, *expected)


def matmul_call(name: str, given: Operands, dtype: str, act: str = "none") -> Json:
    width = given["weight"].shape[2]
    values = [
        decided(partial(activated, act, linear(given, group, row, column)), dtype)
        for row, group in enumerate(OWNERS)
        for column in range(width)
    ]
    settings = {"operator": "npu-grouped-matmul", "act": act, "out_dtype": dtype}
    return grouped_call(f"{dtype}: {name}", settings, given, tensor(dtype, [3, width], values))


def quantised_calls(dtype: str, name: str, size: float, coarse: bool) -> Iterator[Json]:
    """The results are about `size` times the integer sums."""
    draw = partial(drawn, coarse=coarse)
    scale_type = "bf16" if dtype == "bf16" else "f32"
    token = {"pertoken-scale": draw("f32", [3], size)}
    for act in ("none", "relu", "gelu-tanh", "fast-gelu", "silu"):
        for form, bias in [("dequantise", "i32"), ("float-bias", dtype)]:
            given = {"x": draw("i8", [3, 2]), "weight": draw("i8", [3, 2, 3]), **token}
            given["scale"] = draw(scale_type, [3, 3])
            given["bias"] = draw(bias, [3, 3], min(size * 1024, 1024))
            yield matmul_call(f"{form}, {name}", given, dtype, act)
    for form, x_type in [("w4a8", "i8"), ("w4a4", "i4")]:
        given = {"x": drawn(x_type, [3, 8]), "weight": draw("i4", [3, 8, 8]), **token}
        given["scale"] = draw("packed", [3, 1 + coarse, 8], 16)
        if form == "w4a8":
            given["bias"] = draw("f32", [3, 8], 64)
        yield matmul_call(f"{form}, {name}", given, dtype)


def float_calls(dtype: str, name: str, size: float, coarse: bool) -> Iterator[Json]:
    """The results are about `size`."""
    bias_type = "f16" if dtype == "f16" else "f32"
    x = drawn(dtype, [3, 4], size / 16, coarse)
    given = {"x": x, "weight": drawn(dtype, [3, 4, 4], 16)}
    yield matmul_call(
        f"plain, {name}", given | {"bias": drawn(bias_type, [3, 4], size / 16)}, dtype
    )
    x = drawn(dtype, [2, 3], size / 16, coarse)
    yield split_call(f"split-k, {name}", x, drawn(dtype, [3, 4], 16))
    if dtype == "f32":
        return
    for weight_type, shape in [("i8", [3, 8]), ("i4", [3, 1 + coarse, 8])]:
        given = {
            "x": drawn(dtype, [3, 4], size / 16, coarse),
            "weight": drawn(weight_type, [3, 4, 8]),
            "antiquant-scale": drawn(dtype, shape, 1, coarse),
            "antiquant-offset": drawn(dtype, shape, 4),
            "bias": drawn(bias_type, [3, 8], size / 16, coarse),
        }
        yield matmul_call(f"antiquant of {weight_type}, {name}", given, dtype)


def split_call(name: str, x: Operand, weight: Operand) -> Json:
    shape = [3, x.shape[0], weight.shape[1]]
    values = [
        rounded(sum(x.at(m, k) * weight.at(k, n) for k in range(3) if OWNERS[k] == group), x.dtype)
        for group, m, n in itertools.product(*map(range, shape))
    ]
    settings = {"operator": "npu-grouped-matmul", "split_k": True, "out_dtype": x.dtype}
    given = {"x": x, "weight": weight}
    return grouped_call(f"{x.dtype}: {name}", settings, given, tensor(x.dtype, shape, values))


def hard_product_call(dtype: str) -> Json:
    """By column: two ties, those ties broken by the least product, and cancellation."""
    least, largest = extremes(dtype)
    half = 2.0 ** -FORMATS[dtype][0]
    x = [1.0, 1.0, least] + [-1.0, -1.0, least] + [largest, largest, 0.0]
    weight = [1, 1, 1, 1, largest, largest]
    weight += [half, 3 * half, half, 3 * half, -largest, -largest]
    weight += [0, 0, least, -least, 0, -least]
    given = {
        "x": Operand(dtype, [3, 3], x),
        "weight": Operand(dtype, [3, 3, 6], stored(weight, dtype) * 3),
    }
    return matmul_call("plain, ties and cancellation", given, dtype)


def integer_calls() -> Iterator[Json]:
    for coarse in (False, True):
        given = {"x": drawn("i8", [3, 5], 1, coarse), "weight": drawn("i8", [3, 5, 8], 1, coarse)}
        biased = given | {"bias": drawn("i32", [3, 8])}
        for name, operands in [("no bias", given), ("a bias", biased)]:
            yield matmul_call(f"raw-sum, {name}", operands, "i32")
            scale = drawn("packed", [3, 8], 0.5 if coarse else 0.01, coarse)
            yield matmul_call(f"requantise, {name}", operands | {"scale": scale}, "i8")


def swiglu_row(gates: list[Fraction], ups: list[Fraction]) -> tuple[list[float], float]:
    def h(at: int) -> arb:
        base, rest = scaled(ups[at], activated("silu", gates[at]))
        return ball(base) + rest

    def ratio(at: int) -> Real:
        # Equal gates cancel, which leaves a rational that may be a tie.
        if gates[at] == gates[top]:
            return 127 * ups[at] / abs(ups[top]) * sign, arb(0)
        return Fraction(0), 127 * h(at) / abs(h(top))

    ctx.prec = 8192
    top = max(range(len(gates)), key=lambda at: abs(h(at)).mid())
    if gates[top] * ups[top] == 0:
        return [0] * len(gates), 0.0
    sign = 1 if gates[top] > 0 else -1
    factor = sign * abs(ups[top]) / 127
    scale = decided(lambda: scaled(factor, activated("silu", gates[top])), "f32")
    return [decided(partial(ratio, at), "i8") for at in range(len(gates))], scale


def swiglu_call(name: str, given: Operands, limit: float) -> Json:
    half = given["weight"].shape[2] // 2
    rows = []
    for row, group in enumerate(OWNERS):
        z = [linear(given, group, row, column) for column in range(2 * half)]
        if limit:
            z = [min(it, Fraction(limit)) for it in z]
            z[half:] = [max(it, Fraction(-limit)) for it in z[half:]]
        rows.append(swiglu_row(z[:half], z[half:]))
    values = tensor("i8", [3, half], [value for row, _ in rows for value in row])
    scales = tensor("f32", [3], [scale for _, scale in rows])
    settings = {"operator": "grouped-matmul-swiglu-quant", "limit": limit}
    return grouped_call(name, settings, given, values, scales)


def swiglu_calls() -> Iterator[Json]:
    sizes = {"ordinary": 2.0**-12, "wide": 2.0**-6, "subnormal": 2.0**-80, "overflow": 2.0**56}
    for (name, size), limit in itertools.product(sizes.items(), [0.0, 1.5]):
        given = {"x": drawn("i8", [3, 3]), "weight": drawn("i8", [3, 3, 12])}
        given["weight-scale"] = drawn("f32", [3, 12])
        given["x-scale"] = drawn("f32", [3], size)
        yield swiglu_call(name, given, limit)
    # The first column sets the scale. Three are at 63.5, 0.5 and -1.5, and the last is near 63.5.
    columns = [100, 100, 100, 100, 50] + [127, 127, 1, -3, 127]
    given = {
        "x": Operand("i8", [3, 1], [1, 0, 2]),
        "weight": Operand("i8", [3, 1, 10], columns * 3),
        "weight-scale": Operand("f32", [3, 10], ([1.0] * 5 + [2.0, 1.0, 1.0, 1.0, 2.0]) * 3),
        "x-scale": Operand("f32", [3], [1.0] * 3),
    }
    yield swiglu_call("ties, a broken tie and a row of zeros", given, 0.0)


def matmul_calls() -> Iterator[Json]:
    for dtype in ("f16", "bf16", "f32"):
        least, largest = extremes(dtype)
        power = 2.0 ** FORMATS[dtype][1]
        for name, size in [("ordinary", 1), ("ties", 1), ("subnormal", 64 * least)]:
            yield from float_calls(dtype, name, size, coarse=name == "ties")
        yield from float_calls(dtype, "overflow", largest, coarse=False)
        yield hard_product_call(dtype)
        if dtype != "f32":
            sizes = {"ordinary": 2.0**-12, "ties": 1, "subnormal": least / 512}
            for name, size in (sizes | {"overflow": power / 1024}).items():
                yield from quantised_calls(dtype, name, size, coarse=name == "ties")
    yield from integer_calls()
    yield from swiglu_calls()
