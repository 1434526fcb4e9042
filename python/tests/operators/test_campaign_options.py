"""Reproducers, executors, views and `keep_going`, with the newer operators."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import tileproof
from tileproof import npu

from .line_kernels import LogSumExp, SavedGradient, Softmax
from .matmul_kernels import FORMS, SwiGLU
from .support import assert_found, assert_sound

SMALL = {"max_elements": 1100, "random_cases": 2}


def negated(result, dtype):
    return (-result).astype(dtype)


def matmul(form, **options):
    fuzz = partial(npu.fuzz_grouped_matmul, form=form, **options)
    return fuzz, FORMS[form](), FORMS[form](cast=negated)


#: A campaign, a sound kernel and a faulty one.
TRIALS = {form: matmul(form) for form in FORMS} | {
    "nz": matmul("dequantise", weight_format="nz", output_dtype="bfloat16", group_list_type=2),
    "swiglu": (
        partial(npu.fuzz_grouped_matmul_swiglu_quant, limit=7.0, group_list_type=1),
        SwiGLU(),
        SwiGLU(stored=np.negative),
    ),
    "softmax": (partial(tileproof.fuzz_softmax, dtype="bfloat16"), Softmax(), Softmax(exp=np.exp2)),
    "logsumexp": (tileproof.fuzz_logsumexp, LogSumExp(), LogSumExp(log=np.log2)),
    "gradient": (
        partial(tileproof.fuzz_logcumsumexp_backward, reverse=True),
        SavedGradient(reverse=True),
        SavedGradient(),
    ),
}


@pytest.mark.parametrize("name", TRIALS)
def test_a_reproducer_fails_until_the_fault_is_mended(name):
    fuzz, sound, faulty = TRIALS[name]
    reproducer = fuzz(faulty, **SMALL).reproducer
    with pytest.raises(AssertionError, match="FAIL"):
        exec(reproducer, {"kernel": faulty})
    exec(reproducer, {"kernel": sound})


def test_processes_give_the_same_results():
    # References stand for the kernels, so that the worker need not import torch.
    trials = [
        (partial(npu.fuzz_grouped_matmul, form="w4a8"), npu.grouped_matmul, "pass"),
        (
            npu.fuzz_grouped_matmul_swiglu_quant,
            partial(npu.grouped_matmul_swiglu_quant, limit=0.5),
            "fail",
        ),
        (tileproof.fuzz_softmax, np.flip, "fail"),
    ]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        for fuzz, kernel, verdict in trials:
            result = fuzz(kernel, executor=executor, **SMALL)
            assert (result.verdict, result.error) == (verdict, None)
            assert result == fuzz(kernel, **SMALL)


@pytest.mark.parametrize("name", ["w4a8", "split-k", "nz", "swiglu", "softmax", "gradient"])
def test_a_kernel_that_honours_strides_passes_with_views(name):
    fuzz, sound, _ = TRIALS[name]
    assert_sound(fuzz(sound, strided=True, **SMALL))


def test_only_views_expose_a_kernel_that_ignores_strides():
    def loaded(group):
        return replace(group, w=group.w.ravel("K").reshape(group.w.shape))

    kernel = FORMS["plain"](loaded=loaded)
    assert_sound(npu.fuzz_grouped_matmul(kernel, "plain", **SMALL))
    result = npu.fuzz_grouped_matmul(kernel, "plain", strided=True, **SMALL)
    assert_found(result, None)
    with pytest.raises(AssertionError, match="FAIL"):
        exec(result.reproducer, {"kernel": kernel})


def test_keep_going_tells_two_faults_apart():
    def loaded(group):
        if len(group.x) == 17:
            raise IndexError("a tile of one row")
        return replace(group, bias=np.zeros_like(group.bias))

    result = npu.fuzz_grouped_matmul(
        FORMS["raw-sum"](loaded=loaded), "raw-sum", keep_going=True, **SMALL
    )
    assert result.verdict == "fail"
    assert any("a tile of one row" in (it.error or "") for it in result.faults)
    assert any(it.error is None and "missing bias" in str(it.report) for it in result.faults)


def test_keep_going_returns_both_outputs_of_swiglu():
    fuzz, _, faulty = TRIALS["swiglu"]
    result = fuzz(faulty, keep_going=True, **SMALL)
    assert {it.report.output for it in result.faults} == {"scales"}
    assert [it.dtype for it in result.faults[0].output] == [np.int8, np.float32]
