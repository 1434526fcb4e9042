"""A Triton kernel for docs/hivm.md. Its loop may have no trips."""

import triton
import triton.language as tl


@triton.jit
def k_loop(a, b, c, k, T: tl.constexpr):
    tile = tl.arange(0, T)[:, None] * T + tl.arange(0, T)[None, :]
    sums = tl.zeros((T, T), tl.float32)
    for i in range(k):
        sums += tl.dot(tl.load(a + i * T * T + tile), tl.load(b + i * T * T + tile))
    tl.store(c + tile, sums)
