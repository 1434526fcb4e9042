"""Sound kernels along a dimension raise no alarm, and torch's real faults do."""

import numpy as np
import pytest
import torch

import tileproof

from .line_kernels import (
    LogSoftmax,
    LogSumExp,
    SavedGradient,
    Softmax,
    of_torch,
    online,
    torch_gradient,
)
from .support import BF16, assert_found, assert_sound, reduced

CAMPAIGN = reduced(5000)
FAMILY = {"logsumexp": LogSumExp, "softmax": Softmax, "log_softmax": LogSoftmax}
VARIANTS = [
    {"reverse": reverse, "exclusive": exclusive}
    for reverse in (False, True)
    for exclusive in (False, True)
]


def fuzz(name, kernel, *dtype, **options):
    return getattr(tileproof, f"fuzz_{name}")(kernel, *dtype, **CAMPAIGN, **options)


@pytest.mark.parametrize("name", FAMILY)
def test_torch_in_f32(name):
    assert_sound(fuzz(name, of_torch(getattr(torch, name))))


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize("name", FAMILY)
def test_two_passes(name, dtype):
    assert_sound(fuzz(name, FAMILY[name](), dtype))


@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_an_online_sum(name):
    assert_sound(fuzz(name, FAMILY[name](statistics=online)))


def test_a_softmax_on_exp2_with_a_reciprocal():
    def exp(x):
        return np.exp2(x * np.float32(np.log2(np.e)))

    kernel = Softmax(exp=exp, result=lambda x, top, total: exp(x - top) * (1 / total))
    assert_sound(fuzz("softmax", kernel))


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_torchs_gradient_of_finite_inputs(variant):
    assert_sound(fuzz("logcumsumexp_backward", torch_gradient(**variant), finite=True, **variant))


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_a_gradient_that_reads_the_saved_result(variant):
    assert_sound(fuzz("logcumsumexp_backward", SavedGradient(**variant), **variant))


@pytest.mark.parametrize("dtype", [np.float16, BF16])
def test_a_result_saved_in_16_bits_fails_only_for_large_inputs(dtype):
    x, grad = np.random.default_rng(0).normal(size=(2, 300)).astype(dtype)
    report = tileproof.audit_logcumsumexp_backward(x, grad, SavedGradient()(x, grad, 0))
    assert (report.verdict, report.grade) == ("pass", "saved")
    assert_found(fuzz("logcumsumexp_backward", SavedGradient(), dtype), "A forward result")


def test_torchs_bf16_gradient_is_far_off_near_100():
    x = torch.full((64,), 100, dtype=torch.bfloat16, requires_grad=True)
    grad = torch.ones_like(x)
    x.logcumsumexp(0).backward(grad)
    assert tileproof.audit_logcumsumexp_backward(x, grad, x.grad).verdict == "fail"


def test_torchs_gradient_is_nan_over_a_masked_prefix():
    result = fuzz("logcumsumexp_backward", torch_gradient())
    assert_found(result, "over a prefix of -inf")
    assert result.input.tolist() == [-np.inf]
    assert np.isnan(result.output).all()


@pytest.mark.parametrize(("name", "sign"), [("logsumexp", 1), ("log_softmax", -1)])
def test_torchs_f16_sum_of_65536_zeros_overflows(name, sign):
    zeros = torch.zeros(65536, dtype=torch.float16)
    assert (getattr(tileproof, name)(zeros) == sign * 11.09375).all()
    actual = getattr(torch, name)(zeros, -1)
    assert actual.isinf().all()
    report = getattr(tileproof, f"audit_{name}")(zeros, actual)
    assert report.verdict == "fail"
    assert "overflow" in " ".join(report.diagnosis)


@pytest.mark.parametrize("name", ["logsumexp", "log_softmax"])
def test_a_campaign_finds_that_overflow(name):
    def long_lines(x, dim):
        if x.ndim == 0 or x.shape[dim] < 65520:
            raise tileproof.Unsupported
        return of_torch(getattr(torch, name))(x, dim)

    options = {"max_elements": 1 << 17, "random_cases": 0}
    result = getattr(tileproof, f"fuzz_{name}")(long_lines, "float16", **options)
    assert_found(result, "overflow")
