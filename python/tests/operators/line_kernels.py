"""Sound kernels of the softmax family and of the scan's gradient."""

import numpy as np
import torch

from .support import Steps, f32, tensor, through


def of_torch(function):
    return lambda x, dim: function(tensor(x), dim)


class TwoPass(Steps):
    """The maximum, and then the sum, in f32. Each step works along the last dimension."""

    exp = staticmethod(np.exp)
    log = staticmethod(np.log)

    def __call__(self, x, dim):
        lines = self.loaded(np.ascontiguousarray(np.moveaxis(f32(np.atleast_1d(x)), dim, -1)))
        top, total = self.statistics(lines)
        return self.shaped(self.result(lines, top, total), x, dim).astype(x.dtype)

    def loaded(self, lines):
        return lines

    def statistics(self, lines):
        top = self.shift(lines)
        return top, self.total(self.exp(lines - top))

    def shift(self, lines):
        return lines.max(-1, keepdims=True, initial=-np.inf)

    def total(self, terms):
        return terms.sum(-1, keepdims=True)

    def shaped(self, result, x, dim):
        return np.moveaxis(result, -1, dim).reshape(x.shape)


class Softmax(TwoPass):
    def result(self, lines, top, total):
        return self.exp(lines - top) / total


class LogSoftmax(TwoPass):
    def result(self, lines, top, total):
        return (lines - top) - self.log(total)


class LogSumExp(TwoPass):
    def shift(self, lines):
        top = super().shift(lines)
        return np.where(np.isinf(top), 0, top)

    def result(self, lines, top, total):
        return top + self.log(total)

    def shaped(self, result, x, dim):
        return result[..., 0]


def online(lines, block=256, rescales=True, guards=True):
    """The statistics in one pass: the sum is rescaled whenever the maximum grows."""
    top = np.full((*lines.shape[:-1], 1), -np.inf, np.float32)
    total = np.zeros_like(top)
    for start in range(0, lines.shape[-1], block):
        part = lines[..., start : start + block]
        grown = np.maximum(top, part.max(-1, keepdims=True))
        # While all is masked, -inf - -inf would make the sum NaN.
        shift = np.where(grown == -np.inf, 0, grown) if guards else grown
        if rescales:
            total *= np.exp(top - shift)
        total += np.exp(part - shift).sum(-1, keepdims=True)
        top = grown
    return top, total


def torch_gradient(reverse=False, exclusive=False):
    """Autograd, with a flip for `reverse` and a shift for `exclusive`."""

    def kernel(x, grad, dim):
        leaf = tensor(x).requires_grad_()
        lines, weights = (torch.atleast_1d(it).movedim(dim, -1) for it in (leaf, tensor(grad)))
        if reverse:
            lines = lines.flip(-1)
            weights = weights.flip(-1)
        if exclusive:
            lines = lines[..., :-1]
            weights = weights[..., 1:]
        lines.logcumsumexp(-1).backward(weights)
        return leaf.grad

    return kernel


def scan(lines):
    return torch.from_numpy(lines.copy()).logcumsumexp(-1).numpy()


class SavedGradient(Steps):
    """As Paddle: it reads y in the storage type, and scans each sign's logarithms in f32."""

    reverse = False
    exclusive = False
    scan = staticmethod(scan)

    def __call__(self, x, grad, dim):
        lines, weights = (np.moveaxis(f32(np.atleast_1d(it)), dim, -1) for it in (x, grad))
        order = slice(None, None, -1 if self.reverse else 1)
        lines = lines[..., order]
        weights = weights[..., order]
        result = np.zeros_like(lines)
        read = slice(None, -1 if self.exclusive else None)
        written = slice(1 if self.exclusive else 0, None)
        result[..., read] = self.inclusive(lines[..., read], weights[..., written], x.dtype)
        return np.moveaxis(result[..., order], -1, dim).reshape(x.shape).astype(x.dtype)

    def inclusive(self, x, grad, dtype):
        y = self.saved(self.scan(x), dtype)
        positive, negative = (self.part(x, y, sizes) for sizes in self.signs(grad))
        return self.masked(x, positive - negative)

    def saved(self, y, dtype):
        return through(dtype, y)

    def signs(self, grad):
        return np.maximum(grad, 0), np.maximum(-grad, 0)

    def part(self, x, y, sizes):
        return np.exp(x + self.backward(np.log(sizes) - y))

    def backward(self, terms):
        return scan(terms[..., ::-1])[..., ::-1]

    def masked(self, x, result):
        return np.where(x == -np.inf, 0, result)
