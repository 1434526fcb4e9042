"""The vector instructions that work element by element, and casts."""

import numpy as np

from .cases import DTYPES, RANDOM, Case, assert_cases

A, B, C = RANDOM.integers(1, 40, (3, 256)) / 4 * [[1], [-1], [1]] + [[0], [5.125], [0]]
INTEGERS = RANDOM.integers(-(2**15), 2**15, (2, 256))
LANES = np.arange(128)


def relu(values):
    return np.maximum(values, 0)


def both_forms(name, operands, inputs, expected, of="float", **more):
    yield Case(f"{name}(d, {operands}, 70)", inputs, [*expected[:70], 0], of, **more)
    lanes = 256 // np.dtype(DTYPES[of]).itemsize
    masked = np.where(np.arange(2 * lanes) % lanes < 9, expected[: 2 * lanes], 0)
    yield Case(f"{name}(d, {operands}, 9, 2, {{}})", inputs, masked, of, **more)


def arithmetic():
    unary = {
        "Exp": np.exp(A),
        "Ln": np.log(A),
        "Sqrt": A**0.5,
        "Rsqrt": A**-0.5,
        "Reciprocal": 1 / A,
    }
    for name, expected in unary.items():
        yield from both_forms(name, "a", [A], expected, ulp=1)
    yield from both_forms("Abs", "a", [B], abs(B), "half")
    yield from both_forms("Relu", "a", [B], relu(B))
    binary = {"Sub": A - B, "Mul": A * B, "Div": A / B, "AddRelu": relu(A + B)}
    binary |= {"Max": np.maximum(A, B), "Min": np.minimum(A, B), "SubRelu": relu(A - B)}
    for name, expected in binary.items():
        yield from both_forms(name, "a, b", [A, B], expected)
    with_number = {"Adds": B + 2, "Muls": B * 2, "Maxs": np.maximum(B, 2), "Mins": np.minimum(B, 2)}
    for name, expected in (with_number | {"LeakyRelu": np.where(B < 0, 2 * B, B)}).items():
        yield from both_forms(name, "a, 2", [B], expected, "half")
    yield from both_forms("Muls", "a, 3", [INTEGERS[0]], INTEGERS[0] * 3, "int16_t")
    yield Case("Adds<T, T>(d, a, 1, 2)", [A], [*A[:2] + 1, 0])
    yield Case("SetVectorMask<T>(3); Adds<T, false>(d, a, 1, 64)", [A], [*A[:3] + 1, 0])
    yield Case("Duplicate(d, 1.5, 3)", [], [1.5, 1.5, 1.5, 0], "bfloat16_t")
    yield Case("Duplicate(d, 7, 9, 2, 2, 1)", [], [*[7] * 17, *[0] * 7, 7, 0], "int32_t")
    yield Case("Duplicate(d, 1, 32)", [], "misuse", "int8_t")
    yield Case("Abs(d, a, 8)", [], "misuse", "int32_t")
    yield Case("Muls(d, a[1], 2, 8)", [], "alignment")


def accumulations():
    fused = {"MulAddDst": A * B + C, "FusedMulAdd": A * C + B}
    fused |= dict.fromkeys(("MulAddRelu", "FusedMulAddRelu"), relu(A * C + B))
    for name, expected in fused.items():
        yield Case(f"Adds(d, c, 0, 70); {name}(d, a, b, 70)", [A, B, C], expected[:70])
    yield Case("Duplicate(d, 1, 70); Axpy(d, a, 3, 70)", [A], 3 * A[:70] + 1, "half", "float")
    yield Case("Axpy(d, a, 2, 64, 4, {1, 1, 0, 8})", [A], 2 * A.reshape(4, 64).sum(0))
    code = "MulAddDst(d, a, b, 64, 2, {1, 1, 1, 8, 4, 4})"
    yield Case(code, [A, B], (A * B)[:128], "half", "float")
    yield Case("Axpy(d, a, 2, 8)", [], "misuse", "float", "half")
    yield Case("Axpy(a, scratch.ReinterpretCast<T>(), 2, 8); Abs(d, a, 8)", [], "uninitialised")


def bits():
    a, b = INTEGERS
    yield from both_forms("And", "a, b", [a, b], a & b, "int16_t")
    yield from both_forms("Or", "a, b", [a, b], a | b, "int16_t")
    yield from both_forms("Not", "a", [a], ~a, "int16_t")
    yield Case("And(d, a, b, 8)", [a, b], [*(a & b)[:4], 0], "int32_t")
    yield from both_forms("ShiftLeft", "a, 3", [a], a << 3, "uint16_t")
    yield from both_forms("ShiftLeft", "a, 3", [a], a << 3, "int16_t")
    yield from both_forms("ShiftRight", "a, 3", [a], a >> 3, "int32_t")
    yield Case("ShiftRight(d, a, 3, 64, 1, {}, true)", [a], (a[:64] + 4) >> 3, "int32_t")
    yield Case("ShiftRight(d, a, 33, 8)", [], "by 33 places", "int32_t")


def casts():
    ties = np.array([-2.5, -1.5, -0.25, 0.5, 1.5, 2.5, 2.75, 300])
    away = np.trunc(ties + np.copysign(0.5, ties))
    modes = {"RINT": np.rint(ties), "FLOOR": np.floor(ties), "CEIL": np.ceil(ties)}
    for mode, whole in (modes | {"ROUND": away, "TRUNC": np.trunc(ties)}).items():
        code = f"Cast(d, a, RoundMode::CAST_{mode}, 8)"
        yield from (Case(code, [ties], whole, "float", to) for to in ("float", "int64_t"))
        yield Case(code, [ties], whole.clip(0, 255), "half", "uint8_t")
    plain = "Cast(d, a, RoundMode::CAST_NONE, 200)"
    small = INTEGERS[0, :200] >> 8
    for of, to in ("int8_t", "half"), ("bfloat16_t", "float"), ("int64_t", "int32_t"):
        yield Case(plain, [small], [*small, 0], of, to)
    yield Case(plain, [[70000, -70000]], [32767, -32768], "int32_t", "int16_t")
    yield Case("Cast(d, a, RoundMode::CAST_ODD, 1)", [[2048.5]], [2050], "float", "half")
    code = "Cast(d, a, RoundMode::CAST_NONE, 20, 2, {1, 1, 8, 4})"
    yield Case(code, [A], np.where(LANES % 64 < 20, A[:128], 0), "half", "float")
    yield Case(f"SetDeqScale(half(0.5)); {plain}", [small], small / 2, "int32_t", "half")
    yield Case(plain, [], "`SetDeqScale`", "int32_t", "half")
    yield Case(plain, [], "misuse", "float", "bfloat16_t")
    yield Case(plain, [], "misuse", "half", "bfloat16_t")
    yield Case("Cast(d, d, RoundMode::CAST_NONE, 8)", [], [0])
    yield Case(
        "Cast(a.ReinterpretCast<float>(), a, RoundMode::CAST_NONE, 256)", [], "overlap", "half"
    )


def four_bits():
    values = INTEGERS[0] % 20 - 10
    clipped = values.clip(-8, 7)
    packed = clipped[::2] & 15 | (clipped[1::2] & 15) << 4
    pack = "Cast(d.ReinterpretCast<int4b_t>(), a, RoundMode::CAST_RINT"
    yield Case(f"{pack}, 200)", [values], [*packed[:100], 0], "half", "uint8_t")
    yield Case(f"{pack}, 128, 2, {{1, 1, 2, 8}})", [values], packed, "half", "uint8_t")
    in_place = "Cast(a.ReinterpretCast<int4b_t>(), a, RoundMode::CAST_RINT, 200)"
    code = f"{in_place}; Adds(d.ReinterpretCast<int16_t>(), a.ReinterpretCast<int16_t>(), 0, 50)"
    yield Case(code, [values], packed[:100], "half", "uint8_t")
    yield Case(f"{pack}, 3)", [], "one of the two", "half", "uint8_t")
    unpack = "Cast(d, a.ReinterpretCast<int4b_t>(), RoundMode::CAST_NONE, 200)"
    yield Case(unpack, [packed], [*clipped[:200], 0], "uint8_t", "half")


def fusions():
    whole = [np.rint(A * 10), np.rint(B * 10)]
    for name, expected in {"Add": np.add(*whole), "Sub": np.subtract(*whole)}.items():
        clipped = expected.clip(0, 127)
        yield Case(f"{name}ReluCast(d, a, b, 200)", whole, clipped[:200], "half", "int8_t")
        code = f"{name}ReluCast(d, a, b, 64, 2, {{1, 1, 1, 4, 8, 8}})"
        yield Case(code, whole, relu(expected)[:128], "float", "half")
    yield Case("MulCast(d, a, b, 99)", [A, B], np.rint(A * B).clip(0)[:99], "half", "uint8_t")
    yield Case("MulCast(d, a, b, 8)", [], "misuse", "float", "half")
    for name in "CastDeq", "CastDequant":
        yield Case(f"SetDeqScale(2); {name}(d, a, 2)", [[3, -4]], [6, -8], "int32_t", "half")
    yield Case("CastDeq(d, a, 16)", [], "to bytes", "int16_t", "int8_t")


def operators():
    for symbol, expected in {"+": A + B, "-": A - B, "*": A * B, "/": A / B}.items():
        yield Case(f"d.SetSize(9); d = a {symbol} b", [A, B], [*expected[:9], 0])
    a, b = INTEGERS
    yield Case("d.SetSize(9); d = a & b", [a, b], [*(a & b)[:9], 0], "int16_t")
    yield Case("d.SetSize(9); d = a | b", [a, b], [*(a | b)[:9], 0], "int32_t")
    less = np.packbits((A < B)[:64], bitorder="little")
    yield Case("a.SetSize(64); d = a < b", [A, B], [*less, 0], "float", "uint8_t")


def edges():
    yield Case("SetMaskCount(); Abs(d, a, 70, 1, {})", [], "in count mode")
    yield Case("Abs(a[64], a, 60, 3, {})", [], "overlap")
    code = "SetMaskCount(); SetVectorMask<T>(0, 200); auto e = a.ReinterpretCast<half>()"
    code += "; Cast<half, T, false>(e, a, RoundMode::CAST_NONE, MASK_PLACEHOLDER, 1, {1, 1, 4, 8})"
    yield Case(f"{code}; Abs(d, e, 200)", [A], A[:200], "float", "half")
    yield Case("Abs(d, a, -1, 1, {})", [], "negative mask")
    yield Case("Subs(d, a, 1, 8)", [], "`Subs`")
    yield Case("Abs(d, a, 9, 1, {0, 1, 8, 8})", [], "stride of 0")
    yield Case("Duplicate(d, 1, 20, 1, 0, 0)", [], [*[1] * 20, 0])
    yield Case("Abs(d, a, 8, 1, {0, 1, 8, 8})", [A], A[:8])


def test_arithmetic(tmp_path):
    assert_cases([*arithmetic(), *accumulations(), *bits(), *operators(), *edges()], tmp_path)


def test_casts(tmp_path):
    assert_cases([*casts(), *four_bits(), *fusions()], tmp_path)
