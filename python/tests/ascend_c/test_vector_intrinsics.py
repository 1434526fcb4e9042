"""The compiler's own vector instructions, on pointers."""

import numpy as np

from .cases import RANDOM, Case, assert_cases

A, B = RANDOM.permutation(256).reshape(2, 128) / 4 + [[1], [-30.125]]
POINTERS = "; ".join(
    f"auto p{name} = (__ubuf__ decltype({name})::PrimType *){name}.GetPhyAddr()" for name in "abcd"
)
TWO = "2, 1, 1, 8, 8"
THREE = "2, 1, 1, 1, 8, 8, 8"
WAIT = "pipe_barrier(PIPE_V)"


def raw(code, *more, **named):
    return Case(f"{POINTERS}; {code}", *more, **named)


def elementwise():
    unary = {"abs": A, "exp": np.exp(A), "ln": np.log(A), "rec": 1 / A, "relu": A}
    for name, expected in (unary | {"sqrt": A**0.5, "rsqrt": A**-0.5}).items():
        yield raw(f"v{name}(pd, pa, {TWO})", [A], expected, ulp=1)
    binary = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}
    for name, function in binary.items():
        yield raw(f"v{name}(pd, pa, pb, {THREE})", [A, B], function(A, B))
        yield raw(f"v{name}s(pd, pb, 3, {TWO})", [A, B], function(B, 3))
    for name, expected in {"sub": A - B, "div": A / B, "mla": A * B, "madd": B}.items():
        yield raw(f"v{name}(pd, pa, pb, {THREE})", [A, B], expected)
    yield raw(f"vaxpy(pd, pa, 2, {TWO})", [A], 2 * A)
    yield raw(f"vlrelu(pd, pa, 2, {TWO})", [B], np.where(B < 0, 2 * B, B))
    for name, expected in {"and": 4, "or": 14}.items():
        yield raw(f"v{name}(pd, pa, pb, {THREE})", [[6], [12]], [expected], "int16_t")
    yield raw(f"vnot(pd, pa, {TWO})", [[6]], [-7], "int16_t")
    yield raw(f"vshl(pd, pa, 2, {TWO})", [[6]], [24], "uint32_t")
    yield raw(f"vshr(pd, pa, 2, {TWO}, true)", [[6]], [2], "int32_t")
    code = "set_mask_count(); set_vector_mask(0, 70); vector_dup(pd, 5, 1, 1, 1, 8, 0)"
    yield raw(f"{code}; set_mask_norm()", [], [*[5] * 70, 0])
    yield raw("vconv_f322s32f(pd, pa, 2, 1, 1, 8, 8)", [B], np.floor(B), "float", "int32_t")
    yield raw("vconv_f162f32(pd, pa, 2, 1, 1, 8, 4)", [B], B, "half", "float")
    yield raw(
        "set_deqscale(half(2)); vconv_deq(pd, pa, 1, 1, 1, 4, 8)", [[3]], [6], "int32_t", "half"
    )
    yield raw(f"vabs(pc, pa, {TWO}); vabs(pd, pc, {TWO})", [], "race")


def selections():
    bits = "(uint8_t *)pc"
    select = "vsel(pd, pa, pb, 1, 1, 1, 1, 8, 8, 8)"
    code = f"vcmpv_lt({bits}, pa, pb, {THREE}); {WAIT}; set_cmpmask(pc); {select}"
    yield raw(code, [A, B], np.minimum(A, B)[:64])
    yield raw(f"vcmp_ge(pa, pb, 1, 1, 1, 1, 8, 8, 8); {select}", [A, B], np.maximum(A, B)[:64])
    above = np.packbits(A > 9, bitorder="little")
    yield raw(f"vcmpvs_gt(pd, pa, 9, {TWO})", [A], above, "float", "uint8_t")
    code = "vcmp_gt(pa, pb, 1, 1, 1, 1, 8, 8, 8); get_cmpmask(pd)"
    yield raw(code, [A, [9] * 128], above, "half", "uint8_t")


def folds():
    rows = A.reshape(2, 64)
    yield raw("vcadd(pd, pa, 2, 1, 1, 8, false)", [A], rows.sum(1))
    code = "vcadd(nullptr, pa, 2, 1, 1, 8, true); int64_t sum = get_acc_val(); d(0) = *(T *)&sum"
    yield raw(code, [A], [A.sum()])
    yield raw("vcpadd(pd, pa, 2, 1, 1, 8)", [A], A.reshape(-1, 2).sum(1))
    for name, fold in {"add": np.sum, "max": np.max, "min": np.min}.items():
        yield raw(f"vcg{name}(pd, pa, 2, 1, 1, 8)", [A], fold(A.reshape(-1, 8), 1))
    yield raw("vcmax(pd, pa, 2, 1, 1, 8, Order_t::ONLY_VALUE)", [A], rows.max(1))
    yield raw("vcmin(pc, pa, 2, 1, 1, 8); d(0) = get_max_min_cnt() >> 32", [A], [A.argmin()])


def moves():
    yield raw("vcopy(pd, pa, 2, 1, 1, 8, 0)", [A], np.tile(A[:64], 2))
    yield raw("vbrcb(pd, pa, 1, 8, 1)", [A], A[:8].repeat(8))
    square = np.arange(256).reshape(16, 16)
    yield raw("vtranspose(pd, pa)", [square], square.T, "uint16_t")
    code = "set_vector_mask(0, 3); vgather(pd, pb, (uint32_t)(uint64_t)pa, 8, 1)"
    yield raw(code, [[5, 6, 7], [8, 0]], [7, 5, 0], "uint32_t")
    code = "vreducev2(pd, pa, pb, 1, 1, 0, 8, 0); d(8) = get_rsvd_cnt()"
    yield raw(code, [[5, 6, 7], [0b101]], [5, 7, *[0] * 6, 2], "uint32_t")


def internals():
    blocks = A.reshape(-1, 8)
    yield raw("BlockReduceSumIntrinsicsImpl(pd, pa, 2, 1, 1, 8)", [A], blocks.sum(1))
    yield raw("BlockReduceMaxIntrinsicsImpl(pd, pa, 2, 1, 1, 8)", [A], blocks.max(1))
    yield raw("DuplicateIntrinsicsImpl(pd, 3, 1, 1, 8)", [], [*[3] * 64, 0])
    yield raw("DuplicateImpl(pd, 3, 2)", [], [3, 3, 0])
    yield raw("CastImpl(pd, pa, RoundMode::CAST_NONE, 9)", [A], [*A[:9], 0], "half", "float")
    lists = "T *to[16], *from[16]; for (int i = 0; i < 16; ++i)"
    lists += " to[i] = pd + 8 * i, from[i] = pa + 8 * i"
    yield raw(f"{lists}; TransDataTo5HDImpl(to, from, {{}})", [A], blocks.T)


def test_vector_intrinsics(tmp_path):
    assert_cases([*elementwise(), *selections(), *folds(), *moves(), *internals()], tmp_path)
