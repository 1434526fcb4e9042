"""Campaigns find faults that are planted in each form of GroupedMatmul, and in SwiGLU.

A fault is the steps that go wrong. `DIAGNOSES` has a phrase for each that the audit can name.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from tileproof import npu

from .matmul_kernels import (
    FORMS,
    SwiGLU,
    cube_sum,
    integer_sum,
    logistic,
    scale_value,
    spans,
    unpack_int4,
)
from .support import BF16, assert_found, f32, through, truncated


def changed(**changes):
    """Each operand that is named is a function of the group."""

    def loaded(group):
        return replace(group, **{name: change(group) for name, change in changes.items()})

    return {"loaded": loaded}


def without_the_tail(total):
    def product(x, w):
        whole_tiles = len(w) // 32 * 32 or None
        return total(x[:, :whole_tiles], w[:whole_tiles])

    return {"total": product}


def empty_groups_are_not_counted(group_list, kind):
    return list(enumerate(rows for _, rows in spans(group_list, kind) if rows.stop > rows.start))


def totals_as_counts(group_list, kind):
    end = int(group_list.max(initial=0))
    return [(at, slice(min(it.start, end), min(it.stop, end))) for at, it in spans(group_list, 1)]


def swapped_nibbles(packed):
    values = unpack_int4(packed)
    return values[..., np.arange(values.shape[-1]) ^ 1]


def as_i8(values):
    return values.clip(-128, 127).astype(np.int8)


def away_from_zero(values):
    return np.trunc(values + np.copysign(0.5, np.float64(values)))


def in_16_bit_tiles(x, w):
    """Partial sums pass through memory in the output's type."""
    total = np.zeros((len(x), w.shape[1]), x.dtype)
    for start in range(0, len(w), 128):
        total += cube_sum(x[:, start : start + 128], w[start : start + 128]).astype(x.dtype)
    return f32(total)


def flushed(values):
    return np.where(np.abs(values) < 2.0**-14, 0, values)


SKIPS_EMPTY = {"spans": empty_groups_are_not_counted}
TRUNCATES = {"cast": lambda result, dtype: truncated(result, 10).astype(dtype)}
SATURATES = {"cast": lambda result, dtype: result.clip(-65504, 65504).astype(dtype)}
NO_BIAS = changed(bias=lambda group: np.zeros_like(group.bias))
FIRST_TOKEN = changed(token=lambda group: group.token[:1])
SCALE_IN_BF16 = changed(scale=lambda group: through(BF16, group.scale))
FIRST_BLOCK = changed(scale=lambda group: np.atleast_2d(group.scale)[:1])
F16_SUM = {"total": partial(cube_sum, accumulator=torch.float16)}
SYMMETRIC_WEIGHTS = changed(w=lambda group: np.maximum(group.w, -127))
SWAPPED_NIBBLES = {"unpack": swapped_nibbles}
UNSIGNED_NIBBLES = {"unpack": lambda packed: unpack_int4(packed) & 15}
SYMMETRIC_NIBBLES = {"unpack": lambda packed: np.maximum(unpack_int4(packed), -7)}

ANTIQUANT = {
    "the offset is subtracted": changed(offset=lambda group: -group.offset),
    "the offset is added last": {"dequantised": lambda w, offset, s, _: w * s + offset},
    "no offset": changed(offset=lambda group: np.zeros_like(group.offset)),
    "weights in bf16": {"dequantised": lambda w, o, s, _: through(BF16, (w + o) * s)},
    "an f16 accumulator": F16_SUM,
    "no bias": NO_BIAS,
    "a truncating cast": TRUNCATES,
}
FLOAT_SUMS = {
    "an f16 accumulator": F16_SUM,
    "partial sums in 16 bits": {"total": in_16_bit_tiles},
    "factors in bf16": {"total": lambda x, w: cube_sum(x.astype(BF16), w.astype(BF16))},
    "subnormal factors are flushed": {"total": lambda x, w: cube_sum(flushed(x), w)},
    "no tail of K": without_the_tail(cube_sum),
    "empty groups are not counted": SKIPS_EMPTY,
    "a truncating cast": TRUNCATES,
    "a saturating cast": SATURATES,
}
FAULTS = {
    "dequantise": {
        "the bias is added last": {
            "epilogue": lambda total, g: f32(total) * g.scale * g.token + f32(g.bias)
        },
        "f16 before the token scale": {
            "epilogue": lambda s, g: through(np.float16, f32(s + g.bias) * g.scale) * g.token
        },
        "a scale in bf16": SCALE_IN_BF16,
        "the first token's scale": FIRST_TOKEN,
        "-128 is -127": SYMMETRIC_WEIGHTS,
        "empty groups are not counted": SKIPS_EMPTY,
        "totals are read as counts": {"spans": totals_as_counts},
        "a truncating cast": TRUNCATES,
    },
    "float-bias": {
        "the bias is added first": {
            "epilogue": lambda total, g: (f32(total) + f32(g.bias)) * g.scale * g.token
        },
        "the bias is before the token scale": {
            "epilogue": lambda total, g: (f32(total) * g.scale + f32(g.bias)) * g.token
        },
        "f16 before the bias": {
            "epilogue": lambda s, g: through(np.float16, f32(s) * g.scale * g.token) + g.bias
        },
        "a bias in bf16": changed(bias=lambda group: through(BF16, f32(group.bias))),
        "no bias": NO_BIAS,
        "no tail of K": without_the_tail(integer_sum),
        "a saturating cast": SATURATES,
    },
    "raw-sum": {
        "an int16 accumulator": {"total": lambda x, w: integer_sum(x, w).astype(np.int16)},
        "through f32": {"cast": lambda total, dtype: f32(total).astype(dtype)},
        "unsigned x": changed(x=lambda group: group.x.view(np.uint8)),
        "-128 is -127": SYMMETRIC_WEIGHTS,
        "no bias": NO_BIAS,
        "no tail of K": without_the_tail(integer_sum),
        "empty groups are not counted": SKIPS_EMPTY,
    },
    "requantise": {
        "truncation": {"cast": lambda z, _: as_i8(np.trunc(z))},
        "ties away from zero": {"cast": lambda z, _: as_i8(away_from_zero(z))},
        "wrapping": {"cast": lambda z, dtype: np.rint(z).astype(np.int64).astype(dtype)},
        "a clamp at -127": {"cast": lambda z, _: as_i8(np.rint(z).clip(-127, None))},
        "through f16": {"cast": lambda z, _: as_i8(np.rint(z.astype(np.float16)))},
        "a scale in bf16": SCALE_IN_BF16,
        "the scale is read as an integer": {"scale_value": f32},
        "no bias": NO_BIAS,
    },
    "w4a8": {
        "swapped nibbles": SWAPPED_NIBBLES,
        "unsigned nibbles": UNSIGNED_NIBBLES,
        "no correction": NO_BIAS,
        "the low half keeps its 8": {"halves": lambda x: (x >> 4, x & 15)},
        "the high half rounds to zero": {"halves": lambda x: (np.trunc(x / 16), (x & 15) - 8)},
        "the correction is added last": {
            "epilogue": lambda total, group: total * group.token + group.bias
        },
        "the first block's scale": FIRST_BLOCK,
        "blocks in bf16": {"scaled": lambda s, scale: through(BF16, f32(s) * scale)},
    },
    "w4a4": {
        "swapped nibbles": SWAPPED_NIBBLES,
        "unsigned nibbles": UNSIGNED_NIBBLES,
        "-8 is -7": SYMMETRIC_NIBBLES,
        "the first block's scale": FIRST_BLOCK,
        "the first token's scale": FIRST_TOKEN,
        "a scale in bf16": {"scale_value": lambda it: through(BF16, scale_value(it))},
        "blocks in bf16": {"scaled": lambda s, scale: through(BF16, f32(s) * scale)},
    },
    "antiquant": ANTIQUANT | {"-128 is -127": SYMMETRIC_WEIGHTS},
    "antiquant-int4": ANTIQUANT
    | {
        "swapped nibbles": SWAPPED_NIBBLES,
        "unsigned nibbles": UNSIGNED_NIBBLES,
        "the first block's scale": FIRST_BLOCK,
    },
    "plain": FLOAT_SUMS
    | {
        "no bias": NO_BIAS,
        "f16 before the bias": {
            "product": lambda g: through(np.float16, cube_sum(g.x, g.w)) + g.bias
        },
    },
    "split-k": FLOAT_SUMS | {"an empty group is not written": {"empty": np.nan}},
}
SWIGLU = {
    "swapped halves": {"halves": lambda z: np.split(z, 2, axis=1)[::-1]},
    "interleaved halves": {"halves": lambda z: (z[:, ::2], z[:, 1::2])},
    "halves in bf16": {"halves": lambda z: np.split(through(BF16, z), 2, axis=1)},
    "fast GELU": {"activated": lambda gate: logistic(gate, 1.702 * gate)},
    "a scale over 128": {"row_scale": lambda h: np.abs(h).max(1) / 128},
    "a maximum with signs": {"row_scale": lambda h: h.max(1) / 127},
    "the first tile's maximum": {"row_scale": lambda h: np.abs(h[:, :64]).max(1) / 127},
    "an epsilon": {"row_scale": lambda h: np.abs(h).max(1).clip(1e-10) / 127},
    "the reciprocal is stored": {"stored": lambda scales: 1 / scales},
    "truncation": {"quantised": lambda ratio: as_i8(np.trunc(ratio))},
    "through bf16": {"quantised": lambda ratio: as_i8(np.rint(through(BF16, ratio)))},
    "no limit": {"clamped": lambda gate, up, limit: (gate, up)},
    "the gate is clamped below too": {
        "clamped": lambda gate, up, limit: (gate.clip(-limit, limit), up.clip(-limit, limit))
    },
    "empty groups are not counted": SKIPS_EMPTY,
    "no tail of K": without_the_tail(integer_sum),
    "no tail of K, even if it is all of K": {
        "total": lambda x, w: integer_sum(x[:, : len(w) // 64 * 64], w[: len(w) // 64 * 64])
    },
}
#: A phrase, the fault, and the forms in which the audit names it.
NAMED = [
    ("A group list of the other kind", "totals are read as counts", "dequantise"),
    ("wrong side of the scales", "the bias is added first", "float-bias"),
    ("wrong side of the scales", "the bias is before the token scale", "float-bias"),
    ("A missing bias", "no bias", "float-bias raw-sum requantise antiquant antiquant-int4 plain"),
    ("Part of K is missing", "no tail of K", "float-bias raw-sum plain split-k swiglu"),
    ("Part of K is missing", "no tail of K, even if it is all of K", "swiglu"),
    ("operands of the group before", "empty groups are not counted", "raw-sum plain"),
    ("operands of the group before", "empty groups are not counted", "swiglu"),
    ("per-token scale", "the first token's scale", "dequantise w4a4"),
    ("A truncating cast", "a truncating cast", "dequantise split-k"),
    ("A saturating cast", "a saturating cast", "float-bias plain split-k"),
    ("A missing bias", "no correction", "w4a8"),
    ("sums of x - 8", "the low half keeps its 8", "w4a8"),
    ("wraps, and does not clamp", "wrapping", "requantise"),
    ("A scale that is rounded to bf16", "a scale in bf16", "requantise"),
    ("nibbles of each byte are swapped", "swapped nibbles", "w4a8 antiquant-int4"),
    ("read as unsigned", "unsigned nibbles", "w4a8 w4a4 antiquant-int4"),
    ("the scale of the first", "the first block's scale", "w4a8 w4a4"),
    ("offset is subtracted", "the offset is subtracted", "antiquant antiquant-int4"),
    ("A missing antiquant offset", "no offset", "antiquant antiquant-int4"),
    ("Weights that are rounded to bf16", "weights in bf16", "antiquant antiquant-int4"),
    ("8 significant bits", "factors in bf16", "plain split-k"),
    ("roundings to f16", "an f16 accumulator", "antiquant-int4 split-k"),
    ("roundings to f16", "partial sums in 16 bits", "split-k"),
    ("alternate columns", "interleaved halves", "swiglu"),
    ("unwritten", "an empty group is not written", "split-k"),
    ("/ 128", "a scale over 128", "swiglu"),
    ("the reciprocal", "the reciprocal is stored", "swiglu"),
]
DIAGNOSES = {(form, fault): phrase for phrase, fault, forms in NAMED for form in forms.split()}


def campaign(form, fault):
    if form == "swiglu":
        steps = SWIGLU[fault]
        limit = 7.0 if "clamped" in steps else 0.0
        kernel = SwiGLU(**steps)
        return npu.fuzz_grouped_matmul_swiglu_quant(kernel, limit=limit)
    steps = FAULTS[form][fault]
    return npu.fuzz_grouped_matmul(FORMS[form](**steps), form)


CASES = [(form, it) for form, faults in (FAULTS | {"swiglu": SWIGLU}).items() for it in faults]


@pytest.mark.parametrize(("form", "fault"), CASES)
def test_a_planted_fault(form, fault):
    assert_found(campaign(form, fault), DIAGNOSES.get((form, fault)))


@pytest.mark.parametrize("tile", [32, 128])
def test_a_loop_over_k_that_ends_one_tile_early_is_named(tile):
    random = np.random.default_rng(0)
    x = random.integers(-128, 128, (32, 1024), np.int8)
    weight = random.integers(-128, 128, (2, 1024, 128), np.int8)
    weight_scale = f32(random.uniform(1e-4, 1e-3, (2, 128)))
    operands = (x, weight, np.array([16, 32]), weight_scale, f32(random.uniform(1e-3, 1e-2, 32)))
    kernel = SwiGLU(total=lambda x, w: integer_sum(x[:, :-tile], w[:-tile]))
    report = npu.audit_grouped_matmul_swiglu_quant(kernel(*operands), *operands)
    assert f"leaves out its last {tile} products" in " ".join(report.diagnosis), str(report)
