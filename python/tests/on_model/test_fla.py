"""The kernels of flash-linear-attention, forward and backward."""

import pytest
import torch
import torch.nn.functional as F
from agreement import assert_agrees, normal
from fla.modules import L2Norm, activations
from fla.modules.norm.layernorm import layer_norm
from fla.ops.gla import fused_recurrent_gla

X, GATE = normal(2, 2, 12, 64)
WEIGHT, BIAS = normal(2, 64)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("sigmoid", torch.sigmoid), ("logsigmoid", F.logsigmoid), ("swish", F.silu)],
)
def test_an_activation(name, expected):
    assert_agrees(getattr(activations, name), expected, X)


def test_swiglu():
    assert_agrees(activations.swiglu, lambda x, y: F.silu(x) * y, X, GATE)


def test_l2_norm():
    assert_agrees(L2Norm(), lambda x: F.normalize(x, dim=-1), X)


def test_layer_norm():
    assert_agrees(
        lambda x, weight, bias: layer_norm(x, weight, bias, eps=1e-5),
        lambda x, weight, bias: F.layer_norm(x, (64,), weight, bias),
        X,
        WEIGHT,
        BIAS,
    )


def gated_linear_attention(queries, keys, values, gates):
    state, outputs = 0, []
    for step in range(queries.shape[1]):
        outer = keys[:, step, :, :, None] * values[:, step, :, None, :]
        state = state * gates[:, step, :, :, None].exp() + outer
        outputs.append((queries[:, step, :, :, None] * state).sum(-2))
    return torch.stack(outputs, 1) / queries.shape[-1] ** 0.5


def test_gated_linear_attention():
    queries, keys, values, gates = normal(4, 1, 8, 2, 32)
    assert_agrees(
        lambda *operands: fused_recurrent_gla(*operands)[0],
        gated_linear_attention,
        queries,
        keys,
        values,
        F.logsigmoid(gates),
    )
