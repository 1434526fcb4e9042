"""The library's routines that work element by element."""

import math

import numpy as np

import tileproof

from .cases import RANDOM, Case, assert_cases, source_of, wrong

N = 100
X, Y = RANDOM.uniform(-3, 3, (2, N)).astype(np.float16).astype(np.float64)
SMALL = (X / 4).astype(np.float16).astype(np.float64)
LARGE = (abs(X) + 1.5).astype(np.float16).astype(np.float64)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def gelu(x):
    return x * sigmoid(2 * math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))


def faster_gelu_v2(x):
    bend = np.minimum(abs(0.7071 * x), 1.769) - 1.769
    return x * (np.sign(x) * (0.5 - 0.1444 * bend**2) + 0.5)


# Each with its input, and the units of the last place that it may lose in float and in half.
UNARY = {
    "Log": (np.log, LARGE, 1, 1),
    "Log2": (np.log2, LARGE, 2, 1),
    "Log10": (np.log10, LARGE, 2, 2),
    "Floor": (np.floor, X, 0, 0),
    "Ceil": (np.ceil, X, 0, 0),
    "Round": (np.rint, np.arange(N) / 2, 0, 0),
    "Trunc": (np.trunc, X, 0, 0),
    "Frac": (lambda x: np.modf(x)[0], X, 0, 0),
    "Sign": (np.sign, X.round(), 0, 0),
    "Sinh": (np.sinh, LARGE, 6, 1),
    "Cosh": (np.cosh, X, 6, 1),
    "Tanh": (np.tanh, np.copysign(LARGE, X), 3, 1),
    "Asinh": (np.arcsinh, X, 1, 1),
    "Acosh": (np.arccosh, LARGE, 3, 1),
    "Atanh": (np.arctanh, np.copysign(0.5 + np.arange(N) / 256, X), 3, 1),
    "Erf": (np.vectorize(math.erf), X, 1, 1),
    "Erfc": (np.vectorize(math.erfc), 3 * X // 0.25 / 4, 8, 1),
    "Sin": (np.sin, X, 1, 1),
    "Cos": (np.cos, X, 1, 1),
    "Tan": (np.tan, X, 1, 1),
    "Atan": (np.arctan, X, 1, 1),
    "Asin": (np.arcsin, SMALL, 3, 1),
    "Acos": (np.arccos, SMALL, 3, 1),
    "Sigmoid": (sigmoid, X, 3, 3),
    "Silu": (lambda x: x * sigmoid(x), X, 3, 3),
    "Gelu": (gelu, X, 16, 16),
    "FasterGelu": (lambda x: x * sigmoid(1.702 * x), X, 8, 8),
    "FasterGeluV2": (faster_gelu_v2, LARGE, 4, 4),
}


def test_functions_of_one_tensor_agree_with_numpy(tmp_path):
    cases = [
        Case(f"{name}(d, a, {N})", [x], [*function(x), 0], of, ulp=ulp)
        for name, (function, x, *ulps) in UNARY.items()
        for of, ulp in zip(("float", "half"), ulps, strict=True)
    ]
    assert_cases(cases, tmp_path)


def others(of):
    def case(code, expected, ulp=0, x=X, y=Y):
        with np.errstate(all="ignore"):
            return Case(code, [x, y], expected, of, ulp=ulp)

    yield case(f"a.SetSize({N}); Floor(d, a, scratch)", [*np.floor(X), 0])
    yield case(f"a.SetSize({N}); Sigmoid(d, a)", [*sigmoid(X), 0], 3)
    yield case(f"Gelu<T, true, true>(d, a, scratch, {N})", gelu(X), 16 if of == "float" else 1)
    yield case(f"Swish(d, a, {N}, 2)", X * sigmoid(2 * X), 3)
    yield case(f"SwiGLU(d, a, b, 2, {N})", X * Y * sigmoid(2 * Y), 4)
    yield case(f"GeGLU(d, a, b, scratch, {N})", X * gelu(Y), 16)
    yield case(f"ReGlu(d, a, b, {N})", X * np.maximum(Y, 0))
    yield case(f"Fmod(d, a, b, {N})", np.fmod(X, Y))
    yield case(f"ClampMax(d, a, scratch, 1, {N})", np.minimum(X, 1))
    yield case(f"ClampMin(d, a, 1, {N})", np.maximum(X, 1))
    yield case(f"Exp<T, 12>(d, a, {N})", np.exp(X), 4)
    yield case(f"Exp<T, 1>(d, a, scratch, {N})", np.exp(X // 1) * (1 + X % 1), 2)
    yield case(f"DataCopy(d, b, 128); Axpy(d, a, 2, scratch, {N})", 2 * X + Y)
    yield case(f"Power(d, a, b, {N})", LARGE**Y, 8, LARGE)
    yield case(f"Power(d, a, 3, scratch, {N})", X**3, 24)
    yield case(f"Power(d, 2, a, {N})", 2**X, 4)
    bases, exponents = [0, -2, -2, 1, 0], [0, 0.5, -1, np.inf, -1]
    yield case("Power(d, a, b, 5)", [1, np.nan, -0.5, 1, np.inf], 1, bases, exponents)


def test_other_functions_and_overloads_agree_with_numpy(tmp_path):
    whole = RANDOM.integers(0, 9, (2, N))
    cases = [*others("float"), *others("half")]
    cases.append(Case(f"Xor(d, a, b, {N})", list(whole), whole[0] ^ whole[1], "int16_t"))
    in_place = f"DataCopy(d, a, 128); Xor(d, d, b, {N})"
    cases.append(Case(in_place, list(whole), ~whole[0] & whole[1], "int16_t"))
    cases.append(Case(f"Lgamma(d, a, {N})", [X], "Lgamma"))
    cases.append(Case(f"Power(d, a, b, {N})", list(whole), whole[0] ** whole[1], "int32_t"))
    assert_cases(cases, tmp_path)


def test_scratch_overlap_and_the_mask_are_the_vendors(tmp_path):
    in_b = "b.ReinterpretCast<uint8_t>()"
    half_gelu = f"b.SetSize(256); Gelu(c, a, {in_b}, 8); DataCopy(d, b[%d], 8)"
    cases = [
        # It uses the start of each half of its scratch.
        Case(half_gelu % 8, [X, Y], Y[8:16]),
        Case(half_gelu % 0, [X, Y], "uninitialised"),
        Case(half_gelu % 128, [X, Y], "uninitialised"),
        Case("scratch.SetSize(255); Gelu(d, a, scratch, 8)", [X], "misuse"),
        Case(f"scratch.SetSize(128); Tanh(d, a, scratch, {N})", [LARGE], np.tanh(LARGE), ulp=3),
        Case(f"Tanh(d, b, {in_b}, {N})", [X, LARGE], np.tanh(LARGE), ulp=3),
        Case(f"FasterGelu(d, b, {in_b}, {N})", [X, Y], "FasterGelu"),
        Case(f"DataCopy(d, a, 128); Sigmoid(d, d, {N})", [X], sigmoid(X), ulp=3),
        Case(f"DataCopy(d, a, 128); Power(d, d, 3, {N})", [X], abs(X) ** 3, ulp=24),
        Case(f"Silu(d, d, {N})", [X], "misuse"),
        Case(f"Tanh(d, a, {N})", [X], "misuse", "bfloat16_t"),
        Case(f"Tanh(d[1], a, {N})", [X], "alignment"),
        Case("TBuf<> rest; pipe.InitBuffer(rest, 96 << 10); Tanh(d, a, 8)", [X], "misuse"),
        Case(
            "SetVectorMask<T>(1); Tanh(c, a, 8); Add<T, false>(d, a, b, 0, 1, {})",
            [X, Y],
            (X + Y)[:64],
        ),
    ]
    assert_cases(cases, tmp_path)


def test_only_a_routines_last_barrier_orders_the_kernels_own_work(tmp_path):
    cases = {
        "Tanh(c, a, 64); Abs(d, c, 64)": None,
        "Log(c, a, 64); Abs(d, c, 64)": "race",
        "Abs(c, a, 64); Tanh(d, c, 64)": "race",
    }
    (tmp_path / "cases.cpp").write_text(source_of([Case(code, [], None) for code in cases]))
    library = tileproof.build(tmp_path / "cases.cpp", auto_sync=False)
    for number, (code, finding) in enumerate(cases.items()):
        case = Case(code, [LARGE], finding or np.tanh(LARGE[:64]), ulp=3)
        assert wrong(library, number, case) is None
