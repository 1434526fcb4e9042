"""The library's routines that move or rescale elements."""

import ml_dtypes
import numpy as np

from .cases import RANDOM, Case, assert_cases

X = RANDOM.normal(size=2048).astype(np.float32)
SUMS = RANDOM.integers(-1000, 1000, 2048).astype(np.int32)


def broadcasts():
    def call(axis, to, given, scratch=", scratch"):
        shapes = f"uint32_t to[] = {{{to}}}, from[] = {{{given}}};"
        return f"{shapes} Broadcast<T, 2, {axis}>(d, a, to, from{scratch})"

    for of in ("float", "half", "int8_t"):
        x = X * 30 // 1
        yield Case(call(1, "9, 32", "9, 1"), [x], np.repeat(x[:9], 32), of)
        yield Case(call(1, "9, 5", "9, 1", ""), [x], np.repeat(x[:9], 5), of)
        yield Case(call(0, "3, 32", "1, 32"), [x], np.tile(x[:32], 3), of)
        yield Case(call(0, "3, 5", "1, 1"), [x], np.repeat(x[0], 15), of)
        yield Case(call(1, "7, 1", "7, 1"), [x], x[:7], of)
    # Nine rows take two repeats of blocks, and no more of the scratch.
    borrows = call(1, "9, 8", "9, 1", ", b.ReinterpretCast<uint8_t>()")
    yield Case(f"{borrows}; DataCopy(d, b[128], 8)", [X, X], X[128:136])
    yield Case(f"{borrows}; DataCopy(d, b[120], 8)", [X, X], "uninitialised")
    yield Case("scratch.SetSize(128);" + call(1, "9, 8", "9, 1"), [X], "misuse")


def dequantisations():
    sums = "a.ReinterpretCast<int32_t>()"
    rows = SUMS[:72].reshape(3, 24).astype(np.float32)
    part = np.where(np.arange(24) < 20, rows * X[:24], rows)
    code = f"AscendDequant(d, {sums}, b, scratch, {{3, 24, 20}})"
    yield Case(code, [SUMS, X], part, raw=(0,))
    padded = np.pad(part, [(0, 0), (0, 8)]).astype(ml_dtypes.bfloat16)
    yield Case(code, [SUMS, X], padded, to="bfloat16_t", raw=(0,))
    yield Case(code, [SUMS, X], "misuse", to="half", raw=(0,))
    yield Case(f"AscendDequant(d, {sums}, 0.5f, {{3, 24, 24}})", [SUMS], rows / 2, raw=(0,))
    yield Case(f"AscendDequant(d, {sums}, b, {{1, 72, 24}})", [SUMS, X], rows * X[:24], raw=(0,))
    code = f"b.SetSize(24); AscendDequant(d, {sums}, b, 50)"
    yield Case(code, [SUMS, X], [*(rows * X[:24]).flat[:50], 0], raw=(0,))
    code = f"AscendDequant(d, {sums}, b.ReinterpretCast<uint64_t>(), {{1, 16, 16}})"
    yield Case(code, [SUMS, X], rows[0, :16] * X[:32:2], to="half", raw=(0,))


def integers():
    code = """d(0) = Ceil(sizeof(T), 3); d(1) = Ceil(int64_t{1} << 40, int64_t{1} << 38);
        d(2) = CeilDivision(7, 0); d(3) = DivCeil(7, 2); d(4) = AlignUp(33, 32);
        d(5) = AlignDown(33, 32); d(6) = CeilAlign(1, 16); d(7) = ConstCeil(9, 8)"""
    yield Case(code, [], [2, 4, 0, 4, 64, 32, 16, 2], "int32_t")


def test_routines_agree_with_numpy(tmp_path):
    assert_cases([*broadcasts(), *dequantisations(), *integers()], tmp_path)
