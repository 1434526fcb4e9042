"""The kernels of tests/fixtures/hivm/kernels in NumPy. Fixed sizes come from its launch.tsv."""

import math

import numpy as np
from command_line import Array
from expected import F32, Expected
from statement import Outputs, Statements, product, relative, softmax

FIXTURES = Statements()


@FIXTURES.add(src=(-4, 4))
def padded_window(src: Array, dst: Array, row_least: Array, rows: int, cols: int) -> Outputs:
    padded = np.pad(src.reshape(rows, cols), [(0, 0), (0, -cols % 32)], constant_values=-0.25)
    return {
        "dst": Expected(np.where(src > 0, src, src / 8)),
        "row_least": Expected(abs(padded).reshape(rows, -1, 32).min(2).T),
    }


@FIXTURES.add(src=(-4, 4))
def activations(src: Array, dst: Array, n: int) -> Outputs:
    gelu = src / 2 * (1 + np.vectorize(math.erf)(src / math.sqrt(2)))
    values = np.stack([1 / (1 + np.exp(-src)), gelu, np.tanh(src), np.log1p(abs(src))])
    # The compiler expands erf and tanh into formulas whose error is absolute, not relative.
    return {"dst": Expected(values, 16 * F32 * np.maximum(1, abs(src)))}


@FIXTURES.add(src=(-4, 4))
def rounding_and_waves(src: Array, dst: Array) -> Outputs:
    x = src.reshape(-1, 64)
    parts = [np.floor(x * 4) - np.ceil(x), np.sin(x), np.cos(x), np.exp2(-x), np.log2(x * x + 1)]
    values = np.stack(parts, axis=1)
    return {"dst": Expected(values, 16 * F32 * np.maximum(1, abs(values)))}


@FIXTURES.add()
def rms_norm(src: Array, gain: Array, dst: Array, rows: int, eps: float) -> Outputs:
    x = src.reshape(rows, -1)
    return {"dst": relative(x / np.sqrt((x * x).mean(1, keepdims=True) + eps) * gain, gain.size)}


@FIXTURES.add()
def rope_interleaved(src: Array, cos: Array, sin: Array, dst: Array) -> Outputs:
    turned = (src[0::2] + 1j * src[1::2]) * (cos + 1j * sin)
    return {
        "dst": Expected(np.stack([turned.real, turned.imag], 1), 3 * F32 * abs(turned)[:, None])
    }


@FIXTURES.add()
def hashed_dropout(src: Array, dst: Array, kept: Array, seed: int) -> Outputs:
    hashed = ((np.arange(src.size) + seed) * 40503).astype(np.int32)
    hashed ^= hashed >> 7
    keep = (((hashed << 3) | (hashed & 5)) & 255) >= 64
    return {"dst": relative(np.where(keep, src * 4 / 3, 0), 2), "kept": Expected(keep.astype(int))}


@FIXTURES.add(src=(-2, 2))
def quantise_rows(src: Array, dst: Array, scales: Array) -> Outputs:
    return {
        "dst": Expected(np.trunc(np.clip(src * 64, -100, 100))),
        "scales": relative(abs(src).reshape(scales.size, -1).max(1) / 127, 2),
    }


# The compiler divides i32 values in f32, which is exact only while they are small.
@FIXTURES.add(a=(-60_000, 60_000))
def integer_mix(a: Array, b: Array, narrow: Array, wide: Array) -> Outputs:
    quotient = np.sign(a) * (abs(a) // (abs(b) + 1))
    return {
        "narrow": Expected(quotient + np.minimum(np.fmod(a, 7), b) - np.maximum(~a, b)),
        "wide": Expected(a * 3_000_000_007 + b),
    }


@FIXTURES.add()
def arg_extremes(src: Array, best: Array, worst: Array) -> Outputs:
    x = src.reshape(-1, 16, 64)
    return {"best": Expected(x.argmax(2)), "worst": Expected(x.argmin(1))}


@FIXTURES.add()
def batched_transpose(src: Array, dst: Array, rows: int, cols: int) -> Outputs:
    return {"dst": Expected(src.reshape(-1, rows, cols).swapaxes(1, 2))}


@FIXTURES.add(index=(0, 100))
def gather_elements(index: Array, table: Array, dst: Array) -> Outputs:
    return {"dst": Expected(table[index] * 2)}


@FIXTURES.add(logits=(-4, 4), labels=(0, 100))
def cross_entropy(logits: Array, labels: Array, loss: Array, rows: int, classes: int) -> Outputs:
    chances = softmax(logits.reshape(-1, classes))[np.arange(labels.size), labels]
    return {"loss": Expected(-np.log(chances), (classes + 40) * F32)}


@FIXTURES.add(src=(-1000, 1000), high=(800, 1000), low=(-1000, -800))
def atomic_range(src: Array, high: Array, low: Array) -> Outputs:
    x = src.reshape(-1, high.size)
    return {
        "high": Expected(np.maximum(high, x.max(0))),
        "low": Expected(np.minimum(low, x.min(0))),
    }


@FIXTURES.add(src=(-2, 2))
def suffix_sums(src: Array, dst: Array, products: Array) -> Outputs:
    mirrored = src.reshape(-1, 32)[:, ::-1]
    return {
        "dst": Expected(mirrored.cumsum(1)[:, ::-1], 32 * F32 * abs(mirrored).cumsum(1)[:, ::-1]),
        "products": relative(src.reshape(-1, 8, 32).cumprod(1), 8),
    }


@FIXTURES.add(square=(0.1, 1))
def adam_step(
    weight: Array, grad: Array, mean: Array, square: Array, rate: float, n: int
) -> Outputs:
    new_mean, mean_size = 0.875 * mean + grad / 8, 0.875 * abs(mean) + abs(grad) / 8
    new_square = 0.75 * square + grad * grad / 4
    gain = rate / (np.sqrt(new_square) + 0.001)
    return {
        "mean": Expected(new_mean, 2 * F32 * mean_size),
        "square": relative(new_square, 3),
        "weight": Expected(weight - gain * new_mean, 12 * F32 * gain * mean_size),
    }


@FIXTURES.add()
def ragged_matmul(a: Array, b: Array, c: Array, m: int, n: int, k: int) -> Outputs:
    return {"c": product(a.reshape(m, k), b.reshape(k, n))}


@FIXTURES.add()
def linear_bias_relu(x: Array, weight: Array, bias: Array, out: Array) -> Outputs:
    y = product(x.reshape(-1, 64), weight.reshape(-1, 64).T)
    return {"out": Expected(np.maximum(y.value + bias, 0), y.slack + 64 * F32 * abs(bias))}


@FIXTURES.add()
def weight_gradient(x: Array, dy: Array, out: Array) -> Outputs:
    return {"out": product(x.reshape(-1, 16, 32).swapaxes(1, 2), dy.reshape(-1, 16, 32))}


def added_gram(x: Array, out: Array, scale: float) -> Outputs:
    rows, start = x.reshape(-1, 32), out.reshape(32, 32)
    gram = product(rows.T * scale, rows)
    return {"out": Expected(start + gram.value, gram.slack + 3 * F32 * abs(start))}


@FIXTURES.add()
def split_gram(x: Array, out: Array) -> Outputs:
    return added_gram(x, out, 1)


@FIXTURES.add()
def scaled_gram(x: Array, out: Array) -> Outputs:
    return added_gram(x, out, 0.5)


@FIXTURES.add(bias=(-5000, 5000))
def int8_linear(a: Array, b: Array, bias: Array, out: Array, k: int) -> Outputs:
    return {"out": Expected((a.reshape(-1, k) @ b.reshape(k, -1) + bias) >> 4)}


@FIXTURES.add(q=(-2, 2), k=(-2, 2))
def causal_scores(q: Array, k: Array, out: Array) -> Outputs:
    scores = product(q.reshape(-1, 32) / 8, k.reshape(-1, 32).T)
    weights = softmax(np.where(np.tri(len(scores.value)) > 0, scores.value, -np.inf))
    return {"out": Expected(weights, weights * (2 * np.max(scores.slack) + 48 * F32))}
