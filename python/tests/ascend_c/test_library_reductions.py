"""The library's reductions and sequences."""

import numpy as np

from .cases import RANDOM, Case, assert_cases

X = RANDOM.integers(-4, 5, 2048).astype(np.float64)


def rows_of(rows, columns, pitch):
    return X[: rows * pitch].reshape(rows, pitch)[:, :columns]


def sums():
    for of in ("float", "half"):
        for n, inner in (5, 16), (300, 304):
            rows, shape = rows_of(3, n, inner), f"{{3, {inner}, {n}}}"
            yield Case(f"Sum(d, a, scratch, {shape})", [X], [*rows.sum(1), 0], of)
            yield Case(f"Mean(d, a, {shape})", [X], rows.mean(1), of, ulp=2)
    yield Case(
        "Mean<T, float>(d, a, {1, 304, 300})", [X + 900], X[:300].mean() + 900, "half", ulp=1
    )
    yield Case("Sum(d, a, a.ReinterpretCast<uint8_t>(), {1, 304, 300})", [X], X[:300].sum())
    yield Case("Sum(d, a, {2, 5, 5})", [X], "misuse")
    # The mask keeps the number of partial sums, five, as its bits.
    code = "Sum(c, a, {1, 304, 300}); Add<T, false>(d, a, a, 0, 1, {})"
    yield Case(code, [X], 2 * X[:5] * [1, 0, 1, 0, 0])


def patterns():
    functions = {"Sum": np.sum, "Mean": np.mean, "Max": np.max, "Min": np.min}
    for name, function in functions.items():
        for axis, pattern in enumerate(("RA", "AR")):
            for n, pitch in (5, 8), (100, 104):
                code = f"""uint32_t shape[] = {{7, {n}}};
                    Reduce{name}<T, Pattern::Reduce::{pattern}>(d, a, scratch, shape, true)"""
                expected = [*function(rows_of(7, n, pitch), axis), 0]
                yield Case(code, [X], expected, ulp=2 * (name == "Mean"))
    reuses = "uint32_t shape[] = {4, 8}; ReduceSum<T, Pattern::Reduce::RA, true>(d, a, shape, true)"
    yield Case(reuses, [X], rows_of(4, 8, 8).sum(0))
    yield Case(f"{reuses}; DataCopy(d, a, 8)", [X], "uninitialised")
    yield Case(reuses, [X], "misuse", "half")


def sequences():
    rows = rows_of(5, 16, 16)
    for of in ("float", "half"):
        yield Case("CumSum(d, c, a, {5, 16})", [X], rows.cumsum(1), of)
        yield Case("CumSum(c, d, a, scratch, {5, 16})", [X], rows.cumsum(1)[-1], of)
        code = "static constexpr CumSumConfig down{false}; CumSum<T, down>(d, c, a, {5, 16})"
        yield Case(code, [X], rows.cumsum(0), of)
    for of in ("float", "half", "int32_t"):
        yield Case("Arange(d, 3, 2, 5)", [], [3, 5, 7, 9, 11, 0], of)
        # It writes whole blocks.
        yield Case("ArithProgression<T>(d, 3, 2, 300)", [], [*range(3, 611, 2), 0], of)


def test_routines_agree_with_numpy(tmp_path):
    assert_cases([*sums(), *patterns(), *sequences()], tmp_path)
