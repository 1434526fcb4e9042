"""A sound kernel, in which the compiler sets a flag again before it waits for it."""

import torch
import triton
import triton.language as tl

import tileproof.triton


@triton.jit
def doubled(source, target, rows, W: tl.constexpr):
    for row in range(rows):
        at = row * W + tl.arange(0, W)
        tl.store(target + at, 2 * tl.load(source + at))


def test_the_report_warns():
    x = torch.ones(8, 64).npu()
    with tileproof.triton.device() as model:
        doubled[(1,)](x, torch.empty_like(x), 8, 64)
    assert "flag-reuse" in str(model.launches[0])


def test_the_kernel_passes():
    x = torch.ones(8, 64).npu()
    y = torch.empty_like(x)
    doubled[(1,)](x, y, 8, 64)
    assert torch.equal(y, 2 * x)
