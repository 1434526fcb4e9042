"""The kernels of the benchmarks. launch.tsv says how each .ttadapter.mlir file was lowered."""

import triton
import triton.language as tl


@triton.jit
def add(x, y, out, n, W: tl.constexpr):
    at = tl.program_id(0) * W + tl.arange(0, W)
    live = at < n
    tl.store(out + at, tl.load(x + at, mask=live) + tl.load(y + at, mask=live), mask=live)


@triton.jit
def softmax(x, out, columns, W: tl.constexpr):
    lane = tl.arange(0, W)
    at = tl.program_id(0) * columns + lane
    row = tl.load(x + at, mask=lane < columns, other=-float("inf"))
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(out + at, powers / tl.sum(powers, 0), mask=lane < columns)


@triton.jit
def matmul(a, b, c, k, n, T: tl.constexpr):
    rows = tl.program_id(0) * T + tl.arange(0, T)
    columns = tl.program_id(1) * T + tl.arange(0, T)
    sums = tl.zeros((T, T), tl.float32)
    for first in range(0, k, T):
        steps = first + tl.arange(0, T)
        left = tl.load(a + rows[:, None] * k + steps[None, :])
        right = tl.load(b + steps[:, None] * n + columns[None, :])
        sums += tl.dot(left, right)
    tl.store(c + rows[:, None] * n + columns[None, :], sums)


@triton.jit
def cross_entropy(logits, labels, loss, classes, W: tl.constexpr):
    """Leaves the gradient in place of the logits."""
    row = logits + tl.program_id(0).to(tl.int64) * classes
    label = tl.load(labels + tl.program_id(0))
    top = -float("inf")
    total = 0.0
    chosen = 0.0
    for first in range(0, classes, W):
        at = first + tl.arange(0, W)
        x = tl.load(row + at, mask=at < classes, other=-float("inf"))
        higher = tl.maximum(top, tl.max(x, 0))
        total = total * tl.exp(top - higher) + tl.sum(tl.exp(x - higher), 0)
        chosen += tl.sum(tl.where(at == label, x, 0.0), 0)
        top = higher
    for first in range(0, classes, W):
        at = first + tl.arange(0, W)
        x = tl.load(row + at, mask=at < classes, other=-float("inf"))
        gradient = tl.exp(x - top) / total - tl.where(at == label, 1.0, 0.0)
        tl.store(row + at, gradient, mask=at < classes)
    tl.store(loss + tl.program_id(0), top + tl.log(total) - chosen)
