"""The corpus kernels in NumPy. Fixed sizes are the constants that they were compiled with."""

import numpy as np
from command_line import Array
from expected import F16, F32, Expected
from statement import Outputs, Statements, product, relative, softmax

CORPUS = Statements()


@CORPUS.add()
def add_tail(a: Array, b: Array, out: Array, n: int) -> Outputs:
    return {"out": Expected(np.concatenate([(a + b)[:n], out[n:]]))}


@CORPUS.add(src=(-4, 4))
def softmax_rows(src: Array, dst: Array, rows: int, cols: int) -> Outputs:
    return {"dst": relative(softmax(src.reshape(-1, cols)), cols + 24)}


@CORPUS.add()
def layer_norm(src: Array, gain: Array, shift: Array, dst: Array, tiles: int) -> Outputs:
    x = src.reshape(-1, gain.size)
    scaled = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5) * gain
    return {"dst": Expected(scaled + shift, (gain.size + 8) * F32 * (abs(scaled) + abs(gain)))}


@CORPUS.add()
def cumsum_carry(src: Array, dst: Array, tiles: int) -> Outputs:
    x = src.reshape(-1, tiles * 16, 64)
    return {"dst": Expected(x.cumsum(1), (16 + tiles) * F32 * abs(x).cumsum(1))}


@CORPUS.add(pick=(-1, 16))
def gather_if(pick: Array, table: Array, dst: Array, rows: int) -> Outputs:
    picked = np.exp(table.reshape(-1, 128)[pick])
    return {"dst": relative(np.where(pick[:, None] >= 0, picked, 1.0), 4)}


@CORPUS.add()
def colsum_atomic(src: Array, total: Array, tiles: int) -> Outputs:
    terms = np.vstack([src.reshape(-1, total.size), total])
    return {"total": Expected(terms.sum(0), (16 + len(terms) / 16) * F32 * abs(terms).sum(0))}


@CORPUS.add()
def matmul_kloop(a: Array, b: Array, c: Array, k: int) -> Outputs:
    return {"c": product(a.reshape(-1, k), b.reshape(k, -1))}


@CORPUS.add()
def batch_matmul(a: Array, b: Array, c: Array) -> Outputs:
    return {"c": product(a.reshape(-1, 32, 32), b.reshape(-1, 32, 32))}


@CORPUS.add()
def cc_chain(a: Array, b: Array, c: Array, out: Array) -> Outputs:
    first = a.reshape(-1, 32) @ b.reshape(32, 32)
    return {"out": product(first, c.reshape(32, 32), left_error=F16)}


@CORPUS.add()
def cv_exp(a: Array, b: Array, out: Array) -> Outputs:
    y = product(a.reshape(-1, 32), b.reshape(32, 32))
    return {"out": Expected(np.exp(y.value), np.exp(y.value) * (y.slack + 4 * F32))}


@CORPUS.add()
def vc_exp(a: Array, b: Array, out: Array) -> Outputs:
    return {"out": product(np.exp(a).reshape(-1, 32), b.reshape(32, 32), left_error=F16)}


@CORPUS.add(scale=(-5e-5, 5e-5))
def int8_dequant_gelu(a: Array, w: Array, scale: Array, out: Array, tiles: int) -> Outputs:
    y = a.reshape(-1, 64) @ w.reshape(64, 64) * scale
    gelu = y / (1 + np.exp(-1.702 * y))
    return {"out": Expected(gelu, (8 + 6 * abs(y)) * F32 * abs(gelu))}


@CORPUS.add()
def mlp_cvc(x: Array, up: Array, down: Array, out: Array, chunks: int) -> Outputs:
    hidden = x.reshape(-1, 32) @ np.hstack(list(up.reshape(chunks, 32, 32)))
    return {"out": product(hidden**2, down.reshape(-1, 32), left_error=F16)}


@CORPUS.add(q=(-3, 3), k=(-3, 3))
def attention_fwd(q: Array, k: Array, v: Array, out: Array, keys: int) -> Outputs:
    weights = softmax(q.reshape(-1, 64) @ k.reshape(keys, 64).T / 8)
    return {"out": product(weights, v.reshape(keys, 64), left_error=F16)}


@CORPUS.add()
def while_recurrence(src: Array, dst: Array, steps: int) -> Outputs:
    def last_two(factors: Array) -> tuple[Array, Array]:
        older, newer = np.zeros_like(factors[0]), np.ones_like(factors[0])
        for factor in factors:
            older, newer = newer, older + newer * factor
        return older, newer

    by_step = src.reshape(-1, steps, 256).swapaxes(0, 1)
    older, newer = last_two(by_step)
    return {"dst": Expected(newer - older, 2 * steps * F32 * np.add(*last_two(abs(by_step))))}


@CORPUS.add(src=(0.1, 2))
def select_init(src: Array, dst: Array, steps: int, which: int) -> Outputs:
    rows, out = src.reshape(-1, 64), dst.reshape(-1, 64).copy()
    carried = rows[0 if which > 0 else 1]
    for step in range(steps):
        out[step + 1] = np.exp(rows[step + 2]) * carried
        carried = carried / 2 + np.sqrt(rows[step + 9])
    out[0] = carried
    return {"dst": relative(out, 8 + steps)}
