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
        d(5) = AlignDown(33, 32); d(6) = CeilAlign(1, 16); d(7) = ConstCeil(9, 8);
        d(8) = CeilDiv(65536 + d(7), 2); d(9) = Align(5, 4)"""
    yield Case(code, [], [2, 4, 0, 4, 64, 32, 16, 2, 1, 8], "int32_t")


def quantisations():
    for of in ("float", "half"):
        x, scales = (X[:64] * 40).astype(np.float16), X[64:96].astype(np.float16)

        def case(code, halves, of=of, x=x, scales=scales):
            expected = np.clip(np.rint(halves), -128, 127)
            return Case(code, [x, scales, scales], expected, of, "int8_t")

        rows = x.reshape(2, 32)
        yield case("AscendQuant(d, a, 3.0f, 0.5f, 64)", x * 3 + np.float16(0.5))
        yield case("AscendQuant(d, a, scratch, b, 1, 32, 64)", rows * scales + 1)
        yield case("AscendQuant(d, a, b, c, 32, 32, 64)", rows * scales + scales)
    whole, scales = RANDOM.integers(-8, 8, 128).astype(np.int8), RANDOM.integers(1, 5, 64)
    packed = whole[::2] & 15 | whole[1::2] << 4
    for of in ("half", "bfloat16_t"):

        def case(kind, is_transposed, rest, expected, of=of):
            code = f"""auto x = a.ReinterpretCast<{kind}>(); x.SetSize(128);
                AscendAntiQuant<{kind}, T, {is_transposed}>(d, x, {rest})"""
            given = packed if kind == "int4b_t" else whole
            return Case(code, [given, scales, scales + 1], expected, of, raw=(0,))

        rows = whole.reshape(2, 64)
        yield case("int8_t", 0, "c, b, 2, {1, 64, 1, 64}", (rows + scales + 1) * scales)
        yield case("int8_t", 1, "b, scratch, 64, {2, 1, 2, 1}", rows * scales[:2, None])
        yield case("int4b_t", 0, "T(1), T(2), scratch, 2", (whole + 1) * 2)


def selections():
    mask = RANDOM.integers(0, 2, 256).astype(np.uint8)
    rows, bytes_in_b = X[:32].reshape(2, 16), "b.ReinterpretCast<uint8_t>()"
    masks = {16: mask[:32], 32: mask[:64].reshape(2, 32)[:, :16]}
    masks[2] = np.unpackbits(mask[:4], bitorder="little")
    for pitch, kept in masks.items():
        code = f"DropOut(d, a, {bytes_in_b}, 0.5, {{2, 16, {pitch}}})"
        yield Case(code, [X, mask], 2 * rows * kept.reshape(2, 16), raw=(1,))
    rest = f"{bytes_in_b}, scratch, {{2, 16, 32}}"
    code = f"a.SetSize(32); SelectWithBytesMask(d, a, 7, {rest})"
    yield Case(code, [X, mask], np.where(masks[32], 7, rows), raw=(1,))
    code = f"a.SetSize(32); Select(d, 7, a, {rest})"
    yield Case(code, [X, mask], np.where(masks[32], rows, 7), raw=(1,))

    def top(options, values, indices, columns, is_largest):
        return f"""auto indices = {indices}.ReinterpretCast<int32_t>();
            TopK<T{options}>({values}, indices, a, b.ReinterpretCast<int32_t>(),
                b.ReinterpretCast<bool>(), 3, {{}}, {{2, {columns}, 30}}, {is_largest})"""

    def padded(chosen):
        return np.pad(chosen[:, :3], [(0, 0), (0, 5)])

    keys = X[:128].round().reshape(2, 64)
    order = np.argsort(-keys, kind="stable")
    yield Case(top("", "d", "c", 64, 1), [keys], padded(-np.sort(-keys)))
    yield Case(top("", "d", "c", 64, 0), [keys], padded(np.sort(keys)))
    yield Case(top("", "c", "d", 64, 1), [keys], padded(order), to="int32_t")
    code = top(", true", "c", "d", 64, 1)
    yield Case(code, [keys, SUMS], padded(SUMS[order]), to="int32_t", raw=(1,))
    code, finished = top(", false, true", "c", "d", 64, 1), np.array([0, 1], np.uint8)
    expected = padded(np.where(finished[:, None], 30, order))
    yield Case(code, [keys, finished], expected, to="int32_t", raw=(1,))
    code = top(", 0, 0, 0, TopKMode::TOPK_NSMALL", "d", "c", 32, 0)
    yield Case(code, [X], np.sort(X[:64].reshape(2, 32))[:, :3])


def paddings():
    code = "PadTiling t = {2, 16, 13}; Pad(d, a, {0, 3, 7}, t)"
    yield Case(code, [X], np.where(np.arange(16) < 13, X[:32].reshape(2, 16), 7))
    code = "PadTiling t = {2, 5, 5}; t.tmpBuffer2Offset = 128; Pad(d, a, {1, 2, 7}, scratch, t)"
    yield Case(code, [X], np.pad(X[:10].reshape(2, 5), [(0, 0), (1, 2)], constant_values=7))
    yield Case("UnPad(d, a, {0, 3}, {2, 16})", [X], [*X[:32].reshape(2, 16)[:, :13].flat, 0])


def fills():
    fetch = "PipeBarrier<PIPE_ALL>(); DataCopy(d, g, 32)"
    expected = [*[7] * 19, *X[19:32]]
    yield Case(f"Fill(g, 19, 7); {fetch}", [X, X], expected)
    yield Case(f"InitOutput(g, 10, 7); InitOutput(g[10], 9, 7); {fetch}", [X, X], expected)
    code = f"SetAtomicAdd<T>(); InitGlobalMemory(g, 32, 7); SetAtomicNone(); {fetch}"
    yield Case(code, [X, X], X[:32] + np.float32(7))
    # The second value is put on the stack while the first may still be copied from it.
    yield Case("InitOutput(g, 8, 7); InitOutput(g[8], 8, 1)", [X], "race")
    yield Case("InitOutput(g, 8, 7); DataCopy(d, g, 8)", [X], "race")
    code = "LocalTensor<T> rest; PopStackBuffer<T, TPosition::LCM>(rest); d(0) = rest.GetSize()"
    yield Case(code, [], [(96 * 1024 - 128) // 4])


def test_routines_agree_with_numpy(tmp_path):
    assert_cases([*broadcasts(), *dequantisations(), *quantisations(), *integers()], tmp_path)


def test_selections_paddings_and_fills_agree_with_numpy(tmp_path):
    assert_cases([*selections(), *paddings(), *fills()], tmp_path)
