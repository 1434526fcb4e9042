"""Liger's kernels for Ascend, forward and backward."""

import torch
import torch.nn.functional as F
from agreement import assert_agrees, normal
from liger_kernel import ops

X, GATE = normal(2, 6, 128)
WEIGHT, BIAS = normal(2, 128)


def test_the_kernels_are_those_for_ascend():
    assert "_ascend" in ops.LigerRMSNormFunction.__module__


def test_rms_norm():
    assert_agrees(
        lambda x, weight: ops.LigerRMSNormFunction.apply(x, weight, 1e-6),
        lambda x, weight: F.rms_norm(x, (128,), weight, 1e-6),
        X,
        WEIGHT,
    )


def test_add_and_rms_norm():
    assert_agrees(
        lambda x, rest, weight: ops.LigerFusedAddRMSNormFunction.apply(x, rest, weight, 1e-6),
        lambda x, rest, weight: (F.rms_norm(x + rest, (128,), weight, 1e-6), x + rest),
        X,
        GATE,
        WEIGHT,
    )


def test_layer_norm():
    assert_agrees(
        lambda x, weight, bias: ops.LigerLayerNormFunction.apply(x, weight, bias, 1e-6),
        lambda x, weight, bias: F.layer_norm(x, (128,), weight, bias, 1e-6),
        X,
        WEIGHT,
        BIAS,
    )


def test_swiglu():
    assert_agrees(ops.LigerSiLUMulFunction.apply, lambda x, y: F.silu(x) * y, X, GATE)


def test_geglu():
    assert_agrees(
        ops.LigerGELUMulFunction.apply, lambda x, y: F.gelu(x, approximate="tanh") * y, X, GATE
    )


def test_softmax():
    assert_agrees(ops.LigerSoftmaxFunction.apply, lambda x: x.softmax(-1), X)


def test_dynamic_tanh():
    assert_agrees(
        ops.LigerDyTFunction.apply,
        lambda x, alpha, weight, bias: torch.tanh(alpha * x) * weight + bias,
        X,
        torch.tensor([0.5]),
        WEIGHT,
        BIAS,
    )


def test_cross_entropy():
    assert_agrees(
        lambda x, labels: ops.LigerCrossEntropyFunction.apply(x, labels, None)[0],
        F.cross_entropy,
        X,
        torch.tensor([0, 127, 5, -100, 64, 9]),
    )


def test_kl_divergence():
    target = GATE.softmax(-1)
    assert_agrees(
        lambda x: ops.LigerKLDivLossFunction.apply(x, target.npu()),
        lambda x: F.kl_div(x, target, reduction="batchmean"),
        X.log_softmax(-1),
    )
