"""The kernels of FlagGems, which take the place of torch's own on the device."""

import flag_gems
import pytest
import torch
import torch.nn.functional as F
from agreement import assert_agrees, normal

X, OTHER = normal(2, 8, 64)


def with_gems(name, theirs, *inputs):
    """Only the operator and its gradient are replaced, so that the comparison is torch's."""
    with flag_gems.use_gems(include=[name, f"{name}_backward"]):
        assert_agrees(theirs, theirs, *inputs)


@pytest.mark.parametrize("name", ["gelu", "silu", "sigmoid", "relu"])
def test_an_activation(name):
    with_gems(name, torch.sigmoid if name == "sigmoid" else getattr(F, name), X)


@pytest.mark.parametrize("name", ["exp", "abs", "neg", "sin", "cos", "tanh"])
def test_a_function_of_one_tensor(name):
    with_gems(name, getattr(torch, name), X)


@pytest.mark.parametrize("name", ["maximum", "minimum"])
def test_a_function_of_two(name):
    with_gems(name, getattr(torch, name), X, OTHER)


@pytest.mark.tileproof_allow(
    "discarded-read", kernel="mm_kernel", reason="it has no mask on m or n"
)
def test_a_product():
    torch.testing.assert_close(flag_gems.mm(X.npu(), OTHER.T.contiguous().npu()).cpu(), X @ OTHER.T)
