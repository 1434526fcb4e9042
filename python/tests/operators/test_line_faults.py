"""Campaigns find faults that are planted in the softmax family and in the scan's gradient.

A fault is the steps that go wrong. `DIAGNOSES` has a phrase for each that the audit can name.
"""

from functools import partial

import numpy as np
import pytest

import tileproof

from .line_kernels import LogSoftmax, LogSumExp, SavedGradient, Softmax, online, scan
from .support import BF16, assert_found, reduced, through, truncated


def padded_with_zeros(lines):
    """The statistics of a line that was loaded in tiles of 8, with 0 for what is past its end."""
    padding = [(0, 0)] * (lines.ndim - 1) + [(0, -lines.shape[-1] % 8)]
    return online(np.pad(lines, padding))


def without_the_tail(terms):
    whole_tiles = terms.shape[-1] // 128 * 128
    return terms[..., : whole_tiles or None].sum(-1, keepdims=True)


def sum_in_f16(terms):
    return np.float32(terms.sum(-1, keepdims=True).astype(np.float16))


def shift_of_first_tile(lines):
    top = lines[..., :64].max(-1, keepdims=True, initial=-np.inf)
    return np.where(np.isinf(top), 0, top)


OF_THE_SUM = {
    "no shift": {"shift": lambda lines: np.zeros_like(lines[..., :1].sum(-1)[..., None])},
    "the first tile's maximum": {"shift": shift_of_first_tile},
    "a maximum that starts at 0": {"shift": lambda lines: lines.max(-1, keepdims=True, initial=0)},
    "padding of zeros": {"statistics": padded_with_zeros},
    "no tail": {"total": without_the_tail},
    "a sum stored in f16": {"total": sum_in_f16},
    "no rescaling": {"statistics": partial(online, rescales=False)},
    "a masked first block": {"statistics": partial(online, block=32, guards=False)},
    "an exp of 14 bits": {"exp": lambda x: truncated(np.exp(x), 14)},
    "inputs in bf16": {"loaded": partial(through, BF16)},
}
LOGSUMEXP = OF_THE_SUM | {
    "a finite mask": {"loaded": lambda lines: np.maximum(lines, -1e30)},
    "an epsilon": {"log": lambda total: np.log(total + 1e-5)},
    "log2": {"log": np.log2},
    "the shift is not added": {"result": lambda x, top, total: np.log(total)},
}
SOFTMAX = OF_THE_SUM | {
    "small terms are flushed": {"exp": lambda x: np.where(x < -30, 0, np.exp(x))},
    "a clamped exponent": {"exp": lambda x: np.exp(np.maximum(x, -80))},
    "an epsilon": {"result": lambda x, top, total: np.exp(x - top) / (total + 1e-5)},
    "exp2": {"exp": np.exp2},
    "by the rounded logsumexp": {"result": lambda x, top, total: np.exp(x - (top + np.log(total)))},
}
LOG_SOFTMAX = OF_THE_SUM | {
    "the log of a softmax": {"result": lambda x, top, s: np.log(np.exp(x - top) / s)},
    "by the rounded logsumexp": {"result": lambda x, top, s: x - (top + np.log(s))},
    "an epsilon": {"log": lambda total: np.log(total + 1e-5)},
    "log2": {"log": np.log2},
}


def in_tiles(terms):
    """The backward scan, with no carry between tiles of 64."""
    tiles = np.split(terms, range(64, terms.shape[-1], 64), -1)
    return np.concatenate([scan(tile[..., ::-1])[..., ::-1] for tile in tiles], -1)


def with_one_shift(x, y, sizes):
    top = x.max(-1, keepdims=True, initial=-np.inf)
    return np.exp(x - top) * (sizes * np.exp(top - y))[..., ::-1].cumsum(-1)[..., ::-1]


GRADIENT = {
    "the other direction": {"reverse": True},
    "exclusive": {"exclusive": True},
    "a forward sum": {"backward": scan},
    "no carry": {"backward": in_tiles},
    "no negative part": {"signs": lambda g: (np.maximum(g, 0), np.zeros_like(g))},
    "no signs": {"signs": lambda g: (np.abs(g), np.zeros_like(g))},
    "an epsilon for ln 0": {"signs": lambda g: (np.maximum(g, 1e-20), np.maximum(-g, 0))},
    "y saved in bf16": {"saved": lambda y, dtype: through(BF16, y)},
    "y saved in f16": {"saved": lambda y, dtype: through(np.float16, y)},
    "one shift": {"part": with_one_shift},
    "no mask": {"masked": lambda x, result: result},
}
OPERATORS = {
    "logsumexp": (LogSumExp, LOGSUMEXP),
    "softmax": (Softmax, SOFTMAX),
    "log_softmax": (LogSoftmax, LOG_SOFTMAX),
    "logcumsumexp_backward": (SavedGradient, GRADIENT),
}
#: By the fault, or by the operator and the fault.
DIAGNOSES = {
    ("logsumexp", "no shift"): "An unshifted exp",
    ("softmax", "no shift"): "An unshifted exp",
    "a maximum that starts at 0": "An unshifted exp",
    "padding of zeros": "Padding with zeros",
    "no tail": "A lost tail",
    "a sum stored in f16": "rounded to f16",
    "a masked first block": "inf - inf",
    "inputs in bf16": "bf16",
    "log2": "Base 2",
    "exp2": "Base 2",
    "the shift is not added": "The shift is not undone",
    "small terms are flushed": "Small probabilities are flushed",
    "the log of a softmax": "Small probabilities are flushed",
    "by the rounded logsumexp": "A logsumexp that is rounded",
    "the other direction": "The wrong direction",
    "exclusive": "the exclusive scan",
    "a forward sum": "runs the wrong way",
    "no signs": "The signs of the gradients are lost",
    "y saved in bf16": "saved in bf16",
    "y saved in f16": "saved in f16",
    "one shift": "one shift for a whole line",
    "no mask": "over a prefix of -inf",
}


def campaign(name, fault):
    kernel, faults = OPERATORS[name]
    return getattr(tileproof, f"fuzz_{name}")(kernel(**faults[fault]), **reduced(5000))


CASES = [(name, fault) for name, (_, faults) in OPERATORS.items() for fault in faults]


@pytest.mark.parametrize(("name", "fault"), CASES)
def test_a_planted_fault(name, fault):
    assert_found(campaign(name, fault), DIAGNOSES.get((name, fault), DIAGNOSES.get(fault)))
