"""The folds of pairs, blocks and repeats, and the reductions of whole tensors."""

import numpy as np

from .cases import RANDOM, Case, assert_cases

A = RANDOM.permutation(2048) - 1000
SMALL = A % 5 - 2
ROWS = A.reshape(-1, 64)
FOLDS = {"Sum": np.sum, "Max": np.max, "Min": np.min}
WORK = "scratch.ReinterpretCast<T>()"
AS_FLOATS = "d.ReinterpretCast<T>()"


def bits(values):
    return np.float32(values).view(np.int32)


def parts():
    for name, fold in FOLDS.items():
        blocks = fold(A[:128].reshape(-1, 8), 1)
        yield Case(f"BlockReduce{name}(d, a, 2, 64, 1, 1, 8)", [A], [*blocks, 0])
        code = f"ReduceDataBlock<ReduceType::{name.upper()}>(d, a, 11, 1, 1, 2, 8)"
        yield Case(code, [A], [blocks[0], fold(A[16:19]), 0])
        code = f"ReduceRepeat<ReduceType::{name.upper()}>(d[1], a, 20, 3, 1, 1, 8, ReduceOrder(2))"
        yield Case(code, [A], [0, *fold(ROWS[:3, :20], 1), 0])
    pairs = A[:128].reshape(-1, 2).sum(1)
    yield Case("PairReduceSum(d, a, 2, 64, 1, 1, 8)", [A], [*pairs, 0])
    code = "uint64_t m[] = {0b110010, 0}; ReducePairElem<ReduceType::SUM>(d, a, m, 1, 1, 1, 8)"
    yield Case(code, [A], [A[1], 0, pairs[2], 0])
    sums = SMALL.reshape(-1, 128).sum(1)
    yield Case("WholeReduceSum(d, a, 128, 2, 2, 1, 8)", [SMALL], [sums[0], 0, sums[1]], "half")
    yield Case("RepeatReduceSum(d, a, 2, 8, 0, 1, 1, 1)", [A], A[:16].reshape(2, 8).sum(1))
    count = "SetMaskCount(); SetVectorMask<T, MaskMode::COUNTER>(75)"
    code = f"{count}; WholeReduceSum<T, false>(d, a, MASK_PLACEHOLDER, 1, 1, 1, 8)"
    yield Case(code, [A], [ROWS[0].sum(), A[64:75].sum(), 0])
    code = f"{count}; BlockReduceSum<T, false>(d, a, 1, MASK_PLACEHOLDER, 1, 1, 8)"
    yield Case(code, [A], [*A[:72].reshape(-1, 8).sum(1), A[72:75].sum(), 0])
    yield Case("WholeReduceSum(a, a, 64, 9, 1, 1, 8); Adds(d, a, 0, 9)", [A], ROWS[:9].sum(1))
    yield Case("WholeReduceSum(a[64], a, 64, 2, 1, 1, 8)", [], "yet to read")
    yield Case("BlockReduceSum(d[4], a, 1, 64, 1, 1, 8)", [], "alignment")
    yield Case("WholeReduceSum(d, a, 64, 1, 1, 1, 8)", [], "misuse", "int32_t")


def positions():
    rows = ROWS[:2, :50]
    both = np.stack([bits(rows.max(1)), rows.argmax(1)], 1)
    call = f"WholeReduceMax({AS_FLOATS}, a, 50, 2, 1, 1, 8"
    yield Case(f"{call})", [A], both, "float", "int32_t")
    yield Case(f"{call}, ReduceOrder::ORDER_INDEX_VALUE)", [A], both[:, ::-1], "float", "int32_t")
    code = f"WholeReduceMin({AS_FLOATS}, a, 128, 2, 2, 1, 8, ReduceOrder::ORDER_ONLY_INDEX)"
    first, second = SMALL[:256].reshape(2, -1).argmin(1)
    yield Case(code, [SMALL], [first, 0, second], "half", "int32_t")
    yield Case("WholeReduceMax(d[1], a, 64, 1, 1, 1, 8)", [], "alignment")


def wholes():
    for name, fold in FOLDS.items():
        for count in 5, 64, 1000:
            yield Case(f"Reduce{name}(d[1], a, {WORK}, {count})", [A], [0, fold(A[:count]), 0])
        code = f"Reduce{name}(d, a, {WORK}, 9, 100, 2)"
        yield Case(code, [A], [fold(A.reshape(-1, 16)[:100, :9]), 0])
    for count in 30, 70, 2048:
        code = f"ReduceMin({AS_FLOATS}, a, {WORK}, {count}, true)"
        yield Case(code, [A], [bits(A[:count].min()), A[:count].argmin(), 0], "float", "int32_t")
    gapped = np.where(np.arange(2048) % 16 < 9, A, -9999)[:1600]
    code = f"ReduceMax({AS_FLOATS}, a, {WORK}, 9, 100, 2, true)"
    yield Case(code, [A], [bits(gapped.max()), gapped.argmax()], "float", "int32_t")
    yield Case("ReduceSum(c, a, b, 999); Adds(d, b, 0, 8)", [A, A], A[:8])
    yield Case("ReduceMax(c, a, b, 256); Adds(d, b[8], 0, 8)", [A, A], A[8:16])
    yield Case("ReduceMax(c, a, b, 320); Adds(d, b[8], 0, 8)", [A, A], "uninitialised")
    yield Case("ReduceMax(a, a, a, 300); Adds(d, a, 0, 1)", [A], [A[:300].max()])
    yield Case("ReduceSum(b, a, c, 99); DataCopy(g, b, 8)", [A], [0])
    yield Case("WholeReduceSum(b, a, 64, 1, 1, 1, 8); DataCopy(g, b, 8)", [A], "race")
    yield Case(f"ReduceSum(d, {WORK}, c, 99)", [], "uninitialised")


def registers():
    for name in "GetAccVal", "GetReduceRepeatSumSpr":
        code = f"ReduceSum(c, a, c, 999); Duplicate(c, 0, 8); d.SetValue(0, {name}<T>())"
        yield Case(code, [A], [A[:999].sum()])
    code = "ReduceSum(c, a, c, 9); d.SetValue(0, GetAccVal())"
    yield Case(code, [A], [bits(A[:9].sum())], "float", "int32_t")
    yield Case("GetAccVal()", [], "no reduction")
    store = f"{AS_FLOATS}(0) = value; {AS_FLOATS}(1) = at"
    for name in "GetReduceMaxMinCount<T>", "GetReduceRepeatMaxMinSpr":
        code = f"WholeReduceMax(c, a, 64, 9, 1, 1, 8); T value, at; {name}(value, at); {store}"
        yield Case(code, [A], [bits(A[:576].max()), A[:576].argmax()], "float", "int32_t")


def test_folds_and_reductions(tmp_path):
    assert_cases([*parts(), *positions(), *wholes()], tmp_path)


def test_the_registers_of_totals(tmp_path):
    assert_cases(registers(), tmp_path)
