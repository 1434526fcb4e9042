"""Holds every builtin of BANG C against NumPy."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import tileproof

FIXTURE = Path(__file__).parents[2] / "tests/fixtures/bang/kernels.mlu"
TYPES = {
    "float": np.float32,
    "half": np.float16,
    "bfloat16_t": ml_dtypes.bfloat16,
    "int8_t": np.int8,
    "uint8_t": np.uint8,
    "int16_t": np.int16,
    "int32_t": np.int32,
    "uint32_t": np.uint32,
    "int64_t": np.int64,
    "uint64_t": np.uint64,
}
FLOATS = ["float", "half", "bfloat16_t"]
NUMBERS = [*FLOATS, "int32_t", "int16_t"]
SLOT = 2048
RANDOM = np.random.default_rng(0)
#: Small multiples of a half are exact in every type, as are their sums and products.
A, B, C = RANDOM.integers(-8, 9, (3, 64)) / 2
WHOLE_A, WHOLE_B = RANDOM.integers(-8, 9, (2, 64))
POSITIVE = RANDOM.integers(1, 40, 64) / 8
BYTES = np.arange(256)


@dataclass
class Case:
    """`a`, `b` and `c` are in NRAM, as is the result `d`. `g` is a copy of `b` in GDRAM."""

    code: str
    inputs: list[Any]
    expected: Any
    of: str = "float"
    to: str | None = None
    is_exact: bool = True


def binary():
    exact = {
        "add": np.add,
        "sub": np.subtract,
        "mul": np.multiply,
        **dict.fromkeys(["maxequal", "maxeq", "maximum", "nan_maximum"], np.maximum),
        **dict.fromkeys(["minequal", "mineq", "minimum", "nan_minimum"], np.minimum),
        "and": np.logical_and,
        "or": np.logical_or,
        "xor": np.logical_xor,
    }
    compare = dict(
        eq=np.equal,
        ne=np.not_equal,
        lt=np.less,
        le=np.less_equal,
        gt=np.greater,
        ge=np.greater_equal,
    )
    shifts = RANDOM.integers(1, 8, 64)
    rows = [(name, f, t, A, B) for name, f in (exact | compare).items() for t in FLOATS]
    rows += [(name, f, "int32_t", WHOLE_A, WHOLE_B) for name, f in (exact | compare).items()]
    rows += [
        ("div", np.divide, "float", A, 2.0**shifts),
        ("div", lambda a, b: np.trunc(a / b), "int32_t", WHOLE_A, shifts),
        ("rem", np.fmod, "float", A, POSITIVE),
        ("band", np.bitwise_and, "int8_t", WHOLE_A, WHOLE_B),
        ("bor", np.bitwise_or, "int16_t", WHOLE_A, WHOLE_B),
        ("bxor", np.bitwise_xor, "int32_t", WHOLE_A, WHOLE_B),
        ("sll", np.left_shift, "int32_t", WHOLE_A, shifts),
        ("srl", lambda a, b: (a % 2**32) >> b, "int32_t", WHOLE_A, shifts),
    ]
    for name, f, t, a, b in rows:
        yield Case(f"__bang_{name}(d, a, b, 64)", [a, b], f(a, b), t)
        yield Case(f"__bang_cycle_{name}(d, a, b, 64, 16)", [a, b], f(a, np.tile(b[:16], 4)), t)
        for suffix in ("scalar", "const"):
            yield Case(f"__bang_{name}_{suffix}(d, a, b[0], 64)", [a, b], f(a, b[0]), t)
    for name, f in compare.items():
        bits = np.packbits(f(A, B), bitorder="little")
        yield Case(f"__bang_{name}_bitindex((float *)d, a, b, 64)", [A, B], bits, to="uint8_t")
    yield Case("__bang_maximum(d, a, b, 2)", [[np.nan, 1], [2, np.nan]], [2, 1])
    yield Case("__bang_nan_minimum(d, a, b, 2)", [[np.nan, 1], [2, np.nan]], [np.nan] * 2)
    yield Case("__cn_vector_hypot_f32(2, d, a, b)", [[3, 5], [4, 12]], [5, 13])
    yield Case("__cn_vector_mod_scalar_u64(2, d, a, 7ul)", [[2**40, 9]], [2**40 % 7, 2], "uint64_t")
    steps = {"M": np.multiply, "A": np.add, "S": np.subtract}
    for first, f in steps.items():
        for second, g in steps.items():
            start = f"__bang_fusion(FUSION_F{first}{second}, d, a"
            yield Case(f"{start}, b, 2.0f, 64, 32)", [A, B], g(f(A, np.tile(B[:32], 2)), 2))
            yield Case(f"{start}, 3, -1, 64)", [WHOLE_A], g(f(WHOLE_A, 3), -1), "int32_t")


def unary():
    exact = {
        "abs active_abs": np.abs,
        "neg": np.negative,
        "square": np.square,
        "relu active_relu": lambda a: np.maximum(a, 0),
        "not": np.logical_not,
        "floor": np.floor,
        "ceil": np.ceil,
        "trunc": np.trunc,
        "active_sign": lambda a: np.where(a < 0, -1, 1),
    }
    rounded = {
        "recip active_recip active_reciphp": np.reciprocal,
        "sqrt active_sqrt active_sqrthp": np.sqrt,
        "rsqrt active_rsqrt active_rsqrthp": lambda a: a**-0.5,
        "pow2 active_pow2": np.exp2,
        "log log2": np.log2,
        "active_exp active_exphp active_exp_less_0": np.exp,
        "active_log active_loghp": np.log,
        "sin active_sin": np.sin,
        "cos active_cos": np.cos,
        "active_tanh": np.tanh,
        "active_sigmoid": lambda a: 1 / (1 + np.exp(-a)),
    }
    for table, a in ((exact, A), (rounded, POSITIVE)):
        for names, f in table.items():
            for name in names.split():
                for t in FLOATS:
                    yield Case(f"__bang_{name}(d, a, 64)", [a], f(a), t, is_exact=table is exact)
    yield Case("__bang_bnot(d, a, 64)", [WHOLE_A], ~WHOLE_A, "int8_t")
    yield Case("__bang_relun(d, a, 64, 2)", [A], A.clip(0, 2))
    yield Case("__bang_incseq(d, 64)", [], np.arange(64), "int64_t")
    yield Case("__cn_vector_sin_f32(64, d, a)", [A], np.sin(A), is_exact=False)
    yield Case("__cn_vector_cos_f32(64, d, a)", [A], np.cos(A), is_exact=False)
    yield Case("__cn_vector_cast_f32_to_s32(64, d, a)", [A], np.trunc(A), to="int32_t")


def converted(values, to, mode):
    """By a search among the neighbours, so that it shares nothing with the model."""
    dtype = TYPES[to]
    results = []
    for value in values:
        if to in FLOATS:
            near = np.array(value).astype(dtype)
            others = [np.nextafter(near, np.array(end).astype(dtype)) for end in (-np.inf, np.inf)]
            choices = [float(choice) for choice in (near, *others)]
            nearest = float(near)
        else:
            choices = [np.floor(value), np.ceil(value)]
            nearest = np.rint(value)
        low = max(choice for choice in choices if choice <= value)
        high = min(choice for choice in choices if choice >= value)
        inward, outward = (low, high) if value > 0 else (high, low)
        away = outward if value - low == high - value else nearest
        plain = nearest if to in FLOATS else inward
        result = {"_dn": low, "_up": high, "_tz": inward, "_rn": nearest, "_rd": away, "": plain}[
            mode
        ]
        limits = None if to in FLOATS else np.iinfo(dtype)
        results.append(result if limits is None else min(max(result, limits.min), limits.max))
    return results


def conversions():
    names = {"bfloat16": "bfloat16_t", "uchar": "uint8_t", "int": "int32_t"}
    names |= {name: name for name in ("float", "half")}
    names |= {name: f"{name}_t" for name in ("int8", "int16", "int32", "uint32", "int64")}
    values = np.array(
        [0.5, 1.5, 2.5, -2.5, -0.75, 1.0004883, 1.0039063, 100, -100, 300, 2049, -2051, 0]
    )
    for source, of in names.items():
        limits = None if of in FLOATS else np.iinfo(TYPES[of])
        held = (values if limits is None else values.clip(limits.min, limits.max)).astype(TYPES[of])
        for target, to in names.items():
            modes = ["", "_tz", "_dn", "_up", "_rd", "_rn"] if {of, to} & {*FLOATS} else [""]
            for mode in modes if of != to else []:
                call = f"__bang_{source}2{target}{mode}(d, a, {len(held)})"
                yield Case(call, [held], converted(held.astype(float), to, mode), of, to)
    yield Case("__bang_float2int16_rd(d, a, 2, -3)", [[1.5, -2]], [12, -16], to="int16_t")
    yield Case("__bang_int82float(d, a, 2, 2)", [[3, -1]], [12, -4], "int8_t", "float")
    yield Case(
        "d[0] = __float2int32_up(a[0]); d[1] = __half2float(__float2half_dn(a[1]))",
        [[1.25, 2049]],
        [2, 2048],
    )


def layouts():
    turns = {
        "transpose": np.transpose,
        "mirror": np.fliplr,
        "rotate90": lambda a: np.rot90(a, -1),
        "rotate180": lambda a: np.rot90(a, 2),
        "rotate270": np.rot90,
    }
    for name, f in turns.items():
        for t in ("float", "int8_t"):
            yield Case(f"__bang_{name}(d, a, 4, 16)", [WHOLE_A], f(WHOLE_A.reshape(4, 16)), t)
    image = A[:24].reshape(3, 4, 2)
    yield Case(
        "__bang_pad(d, a, 2, 3, 4, 1, 0, 2, 3)", [A], np.pad(image, [(1, 0), (2, 3), (0, 0)])
    )
    yield Case("__bang_pad(d, a, 2, 3, 4, 1, 2)", [A], np.pad(image, [(1, 1), (2, 2), (0, 0)]))


def reductions():
    for t in NUMBERS:
        yield Case("d[0] = __bang_sum(a, 61)", [WHOLE_A], [WHOLE_A[:61].sum()], t)
    yield Case(
        "__bang_reduce_sum(c, a, 64); d[0] = c[0]; d[1] = c[32]", [A], A.reshape(2, 32).sum(1)
    )
    for names, pick in (("argmax max", np.argmax), ("argmin min", np.argmin)):
        for name in names.split():
            for t in ("float", "half"):
                code = f"__bang_{name}(c, a, 64); d[0] = c[0]; d[1] = *(uint32_t *)(c + 1)"
                yield Case(code, [A], [A[pick(A)], pick(A)], t)
    windows = sliding_window_view(A[:60].reshape(5, 6, 2), (3, 2), (0, 1))[::1, ::2].reshape(-1, 6)
    window = "2, 5, 6, 3, 2, 2, 1"
    yield Case(f"__bang_sumpool(d, a, {window})", [A], windows.sum(1))
    for name, pick in (("max", np.argmax), ("min", np.argmin)):
        places = pick(windows, 1)
        values = windows[range(18), places]
        yield Case(f"__bang_{name}pool(d, a, {window})", [A], values)
        yield Case(f"__bang_{name}pool_index(d, a, {window})", [A], places, to="uint32_t")
        both = np.concatenate([values.astype(np.float32).view(np.uint32), places])
        yield Case(f"__bang_{name}pool_value_index(d, a, {window}, 72)", [A], both, to="uint32_t")
    code = "__bang_maxpool_index(d, a, 1, 1, 4, 1, 4, 1, 1)"
    yield Case(code, [[np.nan, 1, 2, np.nan]], [2], to="uint32_t")
    code = "int32_t at[2] = {3, 0}; __bang_maxpool_bp(d, a, at, 2, 2, 2, 2, 2, 2, 2)"
    yield Case(code, [[5, 6]], [0, 6, 0, 0, 0, 0, 5, 0])


def selections():
    mask = (B > 0) * 1.0
    chosen = A[B > 0]
    places = np.flatnonzero(mask)
    yield Case("d[0] = __bang_count(b, 64)", [A, mask], [len(places)])
    yield Case(
        "d[0] = __bang_findfirst1(b, 64); d[1] = __bang_findlast1(b, 64)",
        [A, mask],
        places[[0, -1]],
    )
    yield Case("__bang_findfirst1((uint32_t *)d, a, 2)", [[0, 0]], [-1], to="int32_t")
    bits = "__bang_ne_bitindex(c, b, d, 64)"
    for setup, suffix, by in (("", "", "b"), (f"{bits}; ", "_bitindex", "c")):
        yield Case(f"{setup}__bang_collect{suffix}(d, a, {by}, 64)", [A, mask], chosen)
        code = f"{setup}int n = __bang_filter{suffix}(d, a, {by}, 64); d[n] = 9"
        yield Case(code, [A, mask], [*chosen, 9])
    code = "__bang_select(d, a, b, 64); d[0] = *(uint32_t *)d"
    yield Case(code, [A, mask], [len(chosen), *[0] * 31, *chosen])
    yield Case(
        "__bang_lut(d, (uint16_t *)a, b, 3, 64)",
        [[5, 0, 63], WHOLE_B],
        WHOLE_B[[5, 0, 63]],
        "int16_t",
    )


def copies():
    def case(code, expected, *inputs):
        return Case(code, list(inputs or [BYTES, BYTES]), expected, "uint8_t")

    for name in ("__memcpy", "__memcpy_async"):
        yield case(f"{name}(d, g + 1, 3, GDRAM2NRAM)", [1, 2, 3])
        yield case(f"{name}(d, a, 2, NRAM2NRAM, 3, 10, 2)", [0, 1, 0, 10, 11, 0, 20, 21])
        yield case(
            f"{name}(d, g, 1, GDRAM2NRAM, 1, 2, 4, 1, 50, 1, 1, 2)", [0, 50, 1, 0, 51, 2, 52]
        )
    yield case("__bang_move(d, a + 4, 2); __bang_move(d + 2, a, 1, 1, 7, 2)", [4, 5, 0, 7, 14])
    for name in ("__bang_write_value", "__memset_nram", "__nramset"):
        yield case(f"{name}(d, 2, (int16_t)0x0102)", [2, 1, 2, 1])
    for name in ("__nramset_async", "__memset_nram_async"):
        yield case(f"{name}(d, 1, (uint8_t)7, 3, 1)", [7, 0, 0, 7])
    for name in ("__gdramset", "__gdramset_async"):
        yield case(f"{name}(g, 2, (uint8_t)9); __memcpy(d, g, 3, GDRAM2NRAM)", [9, 9, 2])
    yield case("__bang_move(d, a + 1, 3); __bang_write_zero(d, 2)", [0, 0, 3])
    offsets = np.array([9, 3, 20], np.uint32).view(np.uint8)
    for name in ("__gather", "__gather_async"):
        code = f"{name}(d, g, (uint32_t *)a, 2, GDRAM2NRAM, 3, 3)"
        yield case(code, [9, 10, 0, 3, 4, 0, 20, 21], offsets, BYTES)
        code = f"{name}(d, b, (uint32_t *)a, c, 1, NRAM2NRAM, 1, 3)"
        yield case(code, [9, 0, 20], offsets, BYTES, [0b101])
    for name in ("__scatter", "__scatter_async"):
        code = f"{name}(d, b + 1, (uint32_t *)a, c, 1, NRAM2NRAM, 2, 3)"
        yield case(code, [0, 0, 0, 3, 0, 0, 0, 0, 0, 1], offsets, BYTES, [0b011])
    code = "__bang_gather_async(d, g, (uint32_t *)a, c, 1, 1, 3)"
    yield case(code, [9, 0, 20], offsets, BYTES, [0b101])
    yield case("__extension(d, b + 5, a, 1, NRAM2NRAM, 3)", [5, 5, 7], [2, 0, 1], BYTES)
    yield case("d[0] = __is_nram(a) + 2 * __is_dram(g) + 4 * __is_sram(a) + 8 * __is_nram(g)", [3])


def atomics():
    functions = {"add": np.add, "max": np.maximum, "min": np.minimum}
    functions |= {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
    pair = [WHOLE_A, WHOLE_B]
    back = "__memcpy(d, g, 256, GDRAM2NRAM)"
    for name, f in functions.items():
        yield Case(f"__bang_atomic_reduce_{name}(g, a, 64); {back}", pair, f(*pair), "int32_t")
        code = f"__bang_atomic_{name}(d + 64, g, 3, 64); {back}"
        yield Case(code, pair, [*f(WHOLE_B, 3), *WHOLE_B], "int32_t")
    code = "__bang_atomic_reduce_add(g, a, 1, 1, 1, 4, 12, 8, 4); __memcpy(d, g, 20, GDRAM2NRAM)"
    yield Case(code, [[1, 2, 3, 4], [10] * 5], [11, 13, 10, 12, 14])


def products():
    a = RANDOM.integers(-3, 4, (2, 4))
    b = RANDOM.integers(-3, 4, (128, 4))
    stage = "__bang_reshape_filter(c, b, 128, 1, 1, 4);"
    stage += "__memcpy(weights, c, 512 * sizeof *c, NRAM2WRAM)"
    yield Case(f"{stage}; __bang_matmul(d, a, (float *)weights, 2, 4, 128)", [a, b], a @ b.T)
    code = f"{stage}; __bang_conv(d, a, weights, 4, 2, 1, 1, 1, 1, 1, 128, -1)"
    yield Case(code, [a, b], a @ b.T / 2, "int8_t", "half")


def assembly_and_registers():
    code = """asm volatile("fuse.nram.f32 [%[to]], %[n], [%[a]], .mul(%[by]), "
        ".sub([%[b]]);\\n\\t"
        :: [to] "r"(d), [n] "r"(64), [a] "r"(a), [by] "r"(2.0f), [b] "r"(b))"""
    yield Case(code, [A, B], A * 2 - B)
    code = 'asm("div.scalar.nram.f16 [%0], [%1], %2, %3;" :: "r"(d), "r"(a), "r"((half)4), "r"(64))'
    yield Case(code, [A], A / 4, "half")
    code = "bang::experimental::fusor<float>(d, a, 2).mul(2).add(3).sqrt().sub(1)"
    yield Case(code, [[3, 11]], [2, 4])
    code = 'unsigned n = 0; asm("findlast1.gpr.b32 %0, %1;" : "+r"(n) : "r"(40)); d[0] = n'
    yield Case(code, [], [5])
    code = """asm("gather.vector.nram.nram.nram.u32 [%0], [%1], [%2], %3, %4, %5;"
        :: "r"(d), "r"(b), "r"(a), "r"(4), "r"(2), "r"(4))"""
    yield Case(code, [[8, 0], WHOLE_B], WHOLE_B[[2, 0]], "int32_t")
    code = """vv_uint32 i, j; __vv_index(i, 1, 2); __vv_load(j, a); __vv_mulh(j, j, 1u << 31);
        __vv_add(i, i, j); __vv_store(d, i, __vv_get_length() / 4)"""
    yield Case(code, [BYTES[:64]], 1 + 2 * BYTES[:64] + BYTES[:64] // 2, "uint32_t")


GROUPS = [binary, unary, conversions, layouts, reductions, selections, copies, atomics, products]
GROUPS.append(assembly_and_registers)


def source_of(cases):
    arms = "".join(
        f"""case {number}: {{ auto *a = ({case.of} *)nram, *b = a + {SLOT} / sizeof *a,
          *c = b + {SLOT} / sizeof *a, *g = ({case.of} *)(memory + {SLOT});
          auto *d = ({case.to or case.of} *)(nram + {3 * SLOT}); {case.code}; break; }}\n"""
        for number, case in enumerate(cases)
    )
    return f"""#include <bang_fusor.h>
        __nram__ int8_t nram[{4 * SLOT}]; __wram__ int8_t weights[{SLOT}];
        __mlu_global__ void run(int8_t *memory, int number) {{
          __memcpy(nram, memory, sizeof nram, GDRAM2NRAM);
          switch (number) {{ {arms} }}
          __sync();
          __memcpy(memory + {3 * SLOT}, nram + {3 * SLOT}, {SLOT}, NRAM2GDRAM);
        }}"""


@pytest.mark.parametrize("group", GROUPS, ids=lambda group: group.__name__)
def test_builtins_agree_with_numpy(group, tmp_path):
    cases = list(group())
    (tmp_path / "cases.mlu").write_text(source_of(cases))
    library = tileproof.build([tmp_path / "cases.mlu"], device="mlu590")
    for number, case in enumerate(cases):
        memory = np.zeros((4, SLOT), np.int8)
        for slot, values in zip(memory, case.inputs, strict=False):
            slot.view(TYPES[case.of])[: np.size(values)] = np.ravel(values)
        library.launch("run", 1, memory, number)
        dtype = TYPES[case.to or case.of]
        # Nothing may be written past the result.
        expected = np.zeros(SLOT // np.dtype(dtype).itemsize)
        expected[: np.size(case.expected)] = np.ravel(case.expected)
        tolerance = 0 if case.is_exact else 2 * float(ml_dtypes.finfo(dtype).eps)
        actual = memory[3].view(dtype).astype(float)
        np.testing.assert_allclose(actual, expected, tolerance, err_msg=f"{case.of}: {case.code}")


def test_every_builtin_has_a_test():
    """The syncs have theirs among the kernels that must race or be safe."""
    code = " ".join(case.code for group in GROUPS for case in group()) + FIXTURE.read_text()
    assert set(tileproof._native.BUILTINS) <= set(re.findall(r"__\w+", code))
