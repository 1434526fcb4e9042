"""Campaigns against a softmax and a logcumsumexp from PyPI, with every launch on the model."""

import numpy as np
import pytest
import torch
from fla.ops.utils.logcumsumexp import logcumsumexp_fwd_kernel
from liger_kernel.ops import LigerSoftmaxFunction
from triton.compiler.errors import CompilationError

import tileproof

# Liger compiles a kernel for each length. Between them, these have every family of cases.
LENGTHS = (3, 33, 64, 131, 2048)


def along_the_last(function, x, dim):
    if x.size == 0:
        raise tileproof.Unsupported
    lines = torch.from_numpy(x).movedim(dim, -1).contiguous()
    return function(lines.npu()).cpu().movedim(-1, dim)


def ligers_softmax(x, dim):
    if x.shape[dim] not in LENGTHS:
        raise tileproof.Unsupported
    return along_the_last(LigerSoftmaxFunction.apply, x, dim)


def flas_scan(x, dim):
    def launch(lines):
        result = torch.empty_like(lines)
        length = lines.shape[-1]
        logcumsumexp_fwd_kernel[(lines.numel() // length,)](lines, result, T=length, S=1)
        return result

    return along_the_last(launch, x, dim)


def test_ligers_softmax_passes():
    result = tileproof.fuzz_softmax(ligers_softmax, max_elements=8192, random_cases=0)
    assert (result.verdict, result.grade, result.untested) == ("pass", "tree", ())
    assert result.cases - result.declined >= 70


def test_ligers_softmax_of_more_than_one_block_does_not_compile():
    with pytest.raises(CompilationError, match="'dtype' object is not callable"):
        LigerSoftmaxFunction.apply(torch.zeros(1, 8193).npu())


def test_flas_scan_underflows_because_its_padding_of_zeros_joins_the_maximum():
    result = tileproof.fuzz_logcumsumexp(flas_scan, finite=True, max_elements=300, random_cases=0)
    assert (result.verdict, result.error) == ("fail", None)
    assert result.input.shape == (1,)
    assert result.input[0] < -87
    assert "underflows" in result.report.diagnosis[0]
    # What vanishes altogether is replaced by 1e-20.
    assert flas_scan(np.float32([-200]), 0).item() == pytest.approx(np.log(1e-20))


def test_flas_scan_loses_what_comes_before_a_peak_in_its_tile():
    x = np.zeros(64, np.float32)
    x[1] = 200
    report = tileproof.audit_logcumsumexp(x, flas_scan(x, 0), 0)
    assert (report.verdict, report.violations) == ("fail", 1)
    assert report.max_abs_error == pytest.approx(200 + np.log(1e-20))


def test_flas_scan_passes_on_inputs_of_a_narrow_range():
    def narrow(x, dim):
        if (np.abs(x) > 30).any():
            raise tileproof.Unsupported
        return flas_scan(x, dim)

    wide = ["spikes", "masks", "extremes"]
    result = tileproof.fuzz_logcumsumexp(
        narrow, finite=True, may_decline=wide, max_elements=300, random_cases=0
    )
    assert result.verdict == "pass"
    assert result.cases - result.declined >= 90
