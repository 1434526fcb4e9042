"""DataCopy, DataCopyPad and the atomic modes."""

import numpy as np

from .cases import Case, assert_cases

N = np.arange(1, 513)
WAIT = "PipeBarrier<PIPE_ALL>()"
BACK = f"{WAIT}; DataCopy(d, g, 32)"


def copies():
    yield Case("DataCopy(d, g, 15)", [N, N], [*N[:8], 0])
    yield Case("DataCopy(d, g, {2, 1, 2, 1})", [N, N], [*N[:8], *[0] * 8, *N[24:32]])
    yield Case("DataCopy(d, a, {2, 1, 1, 0})", [N], [*N[:16], *N[32:48]], "half")
    yield Case(f"DataCopy(g[1], a, 8); {BACK}", [N], [0, *N[:8], 0])
    yield Case("DataCopy(d, g, 0)", [N, N], [0])
    nibbles = "DataCopy(d.ReinterpretCast<int4b_t>(), a.ReinterpretCast<int4b_t>(), 32)"
    yield Case(nibbles, [N], [*N[:32], 0], "int8_t")
    yield Case("DataCopy(scratch, gm, {4096, 1, 0, 0})", [], "misuse")
    yield Case("DataCopy(d[1], g, 8)", [], "alignment")


def padded():
    code = "DataCopyPad(d, g, {2, 12, 4, 1, 0}, {true, 1, 2, -1})"
    row = [-1] * 4
    yield Case(code, [N, N], [-1, 1, 2, 3, *row, *[0] * 8, -1, 5, 6, 7, *row])
    yield Case("DataCopyPad(d, g[1], {1, 12, 0, 0, 0}, {})", [N, N], [2, 3, 4, *[2] * 5, 0])
    code = "DataCopyPad(d, g, DataCopyParams{1, 4, 0, 0}, {true, 0, 1, 0x3c00})"
    yield Case(code, [N, N + 4], [5, 6, *[1] * 14], "half")
    code = "SetPadValue(7.0f); DataCopyPad(d, g, {1, 4, 0, 0, 0}, {false, 0, 1, 0})"
    yield Case(code, [N, N], [1, 7])
    yield Case("DataCopyPad(d, g, {1, 4, 0, 0, 0}, {false, 0, 1, 0})", [], "`DataCopyPad`")
    yield Case("DataCopyPad(d, g, {1, 4, 0, 0, 0}, {true, 9, 0, 0})", [], "misuse")
    yield Case(f"DataCopyPad(g, a, {{2, 8, 1, 4, 0}}); {BACK}", [N], [1, 2, 0, 17, 18, 0])


def atomics():
    pair = [N[:8] - 4, N[:8] % 3]
    for name, function in {"Add": np.add, "Max": np.maximum, "Min": np.minimum}.items():
        code = f"SetAtomic{name}<T>(); DataCopy(g, a, 16); SetAtomicNone(); {BACK}"
        yield from (Case(code, pair, function(*pair), of) for of in ("float", "half", "int32_t"))
    code = "SetAtomicAdd<float>(); SetAtomicType<T>(); DataCopy(g, a, 8); DisableDmaAtomic()"
    yield Case(f"{code}; {BACK}", pair, np.add(*pair), "int32_t")
    yield Case("SetAtomicAdd<T>()", [], "misuse", "int64_t")


def masks():
    a, b = N % 7, N % 5
    lanes = np.arange(128)
    yield Case("Add(d, a, b, 70)", [a, b], [*(a + b)[:70], 0])
    code = "Add(d, a, b, 10, 2, {1, 1, 1, 8, 8, 8})"
    yield Case(code, [a, b], np.where(lanes % 64 < 10, (a + b)[:128], 0))
    code = "uint64_t bits[] = {0x5555555555555555, 6}; Add(d, a, b, bits, 1, {1, 1, 1, 8, 8, 8})"
    chosen = np.where(lanes < 64, lanes % 2 == 0, np.isin(lanes, (65, 66)))
    yield Case(code, [a, b], np.where(chosen, (a + b)[:128], 0), "half")
    code = "Add(d, a, b, 20, 2, {1, 2, 0, 3, 1, 1})"
    rows = [
        a[8 * r + lanes[:20] // 8 * 16 + lanes[:20] % 8] + b[8 * r + lanes[:20] % 8] for r in (0, 1)
    ]
    yield Case(code, [a, b], [*rows[0], 0, 0, 0, 0, *rows[1], 0])
    yield Case("Add(d, a, d, 64, 8, {1, 1, 1, 0, 8, 0})", [a], a.reshape(8, 64).sum(0))
    count = "SetMaskCount(); SetVectorMask<T, MaskMode::COUNTER>(70)"
    code = f"{count}; Add<T, false>(d, a, b, MASK_PLACEHOLDER, 1, {{}}); SetMaskNorm(); ResetMask()"
    yield Case(code, [a, b], [*(a + b)[:70], 0])
    code = "SetVectorMask<T>(0, 2); Add<T, false>(d, a, b, MASK_PLACEHOLDER, 1, {})"
    yield Case(code, [a, b], [0, 4, 0])
    yield Case("Add(a[8], a, b, 128)", [], "overlap")
    yield Case("Add(d, a, b, 8)", [], "misuse", "bfloat16_t")


def test_copies_and_masks(tmp_path):
    assert_cases([*copies(), *padded(), *atomics(), *masks()], tmp_path)
