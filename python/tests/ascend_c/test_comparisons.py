"""Compare, Select and the compare register."""

import numpy as np

from .cases import RANDOM, Case, assert_cases

A, B = RANDOM.integers(0, 4, (2, 256))
MODES = {"LT": np.less, "GT": np.greater, "EQ": np.equal}
MODES |= {"LE": np.less_equal, "GE": np.greater_equal, "NE": np.not_equal}
LESS = "Compare(scratch, a, b, CMPMODE::LT, 256)"
TENSORS = "SELMODE::VSEL_TENSOR_TENSOR_MODE"
NUMBER = "SELMODE::VSEL_TENSOR_SCALAR_MODE"
REPEATED = "SELMODE::VSEL_CMPMASK_SPR"


def packed(truths):
    return [*np.packbits(truths, bitorder="little"), 0]


def comparisons():
    for mode, holds in MODES.items():
        code = f"Compare(d, a, b, CMPMODE::{mode}, 256)"
        yield Case(code, [A, B], packed(holds(A, B)), "half", "uint8_t")
        code = f"CompareScalar(d, a, 2, CMPMODE::{mode}, 140)"
        yield Case(code, [A], packed(holds(A, 2)[:128]), "float", "uint8_t")
    code = "Compare(d, a, b, CMPMODE::EQ, 3, 2, {1, 1, 1, 8, 8, 0})"
    yield Case(code, [A, B], packed(A[:128] == np.tile(B[:64], 2)), "int32_t", "uint8_t")
    code = "Compares(d, a, 1, CMPMODE::GT, 64, 1, {1, 2, 8, 8})"
    yield Case(code, [A], packed(A.reshape(-1, 16)[:8, :8] > 1), "float", "uint8_t")
    yield Case("Compare(d, a, b, CMPMODE::LT, 64)", [], "misuse", "int32_t", "uint8_t")


def selections():
    least = np.minimum(A, B)
    yield Case(f"{LESS}; Select(d, scratch, a, b, {TENSORS}, 200)", [A, B], [*least[:200], 0])
    code = f"{LESS}; Select(d, scratch, a, 9, {NUMBER}, 200)"
    yield Case(code, [A, B], np.where(A < B, A, 9)[:200], "half")
    code = f"{LESS}; Select(d, scratch, a, b, {REPEATED}, 64, 4, {{}})"
    yield Case(code, [A, B], np.where(np.tile((A < B)[:64], 4), A, B))
    chosen = np.arange(256) % 64 < 20
    code = f"{LESS}; Select(d, scratch, a, 9, {NUMBER}, 20, 4, {{}})"
    yield Case(code, [A, B], np.where(A < B, A, 9) * chosen)
    code = f"Compare(scratch, a, b, CMPMODE::LT, 70); Select(d, scratch, a, b, {TENSORS}, 70)"
    yield Case(code, [A, A + 1], "uninitialised")
    yield Case(f"{LESS}; Select(d, scratch, a, b, {NUMBER}, 8)", [], "misuse")
    last = "LocalTensor<T> last(TPosition::VECCALC, 184 << 10, 8); Duplicate(last, 1, 8)"
    code = f"{last}; {LESS}; Select(d, scratch, a, b, {TENSORS}, 8); Abs(d, last, 8)"
    yield Case(code, [], "uninitialised")


def register():
    least = np.minimum(A, B)
    by_register = f"Select<T, {REPEATED}>(d, a, b, 1, {{}})"
    yield Case(f"Compare(a, b, CMPMODE::LT, 20, {{}}); {by_register}", [A, B], [*least[:20], 0])
    yield Case(f"Compare(a, b, CMPMODE::LT, 20, {{}}); ResetMask(); {by_register}", [], "not set")
    code = "Compare(a, b, CMPMODE::LT, 128, {}); GetCmpMask(d)"
    yield Case(code, [A, B], packed((A < B)[:128]), "half", "uint8_t")
    yield Case(f"{LESS}; SetCmpMask(scratch); {by_register}", [A, B], least[:128], "half")
    code = f"{LESS}; Duplicate(c, 9, 8); SetCmpMask(c); Select(d, scratch, a, 4, {{}})"
    yield Case(code, [A, B], np.where(A < B, A, 9))
    address = "auto e = c.ReinterpretCast<uint32_t>(); Duplicate(e, scratch.GetPhyAddr(), 8)"
    code = f"{LESS}; {address}; SetCmpMask(e); Select<T, {TENSORS}>(d, a, b, 4, {{}})"
    yield Case(code, [A, B], least)


def test_comparisons_and_selections(tmp_path):
    assert_cases([*comparisons(), *selections(), *register()], tmp_path)
