"""The vendor's arithmetic for each form of GroupedMatmul, called as `torch_npu` is."""

from dataclasses import dataclass

import numpy as np
import torch

from .support import Steps, f32, through

CUBE_STEP = 16


def matmul(x, w):
    return (torch.from_numpy(np.array(x)) @ torch.from_numpy(np.array(w))).numpy()


def integer_sum(x, w):
    """f64 holds any such sum exactly. The accumulator is an int32, which wraps."""
    return matmul(x.astype(np.float64), w.astype(np.float64)).astype(np.int64).astype(np.int32)


def cube_sum(x, w, accumulator=torch.float32):
    x = torch.from_numpy(x.astype(np.float32))
    w = torch.from_numpy(w.astype(np.float32))
    total = torch.zeros(len(x), w.shape[1], dtype=accumulator)
    for left, right in zip(x.split(CUBE_STEP, 1), w.split(CUBE_STEP), strict=True):
        total += left @ right
    return total.float().numpy()


def torch_sum(x, w):
    return matmul(f32(x), f32(w))


def unpack_int4(packed):
    octets = np.ascontiguousarray(packed).view(np.int8)
    pairs = np.stack([(octets << 4) >> 4, octets >> 4], -1)
    return pairs.reshape(*packed.shape[:-1], 8 * packed.shape[-1])


def pack_int4(values):
    nibbles = values.astype(np.uint8) & 15
    return np.ascontiguousarray(nibbles[..., ::2] | nibbles[..., 1::2] << 4).view(np.int32)


def from_nz(weight, k, per_column):
    """The format pads K and N. Only a scale or a bias, if there is one, tells the true N."""
    groups, strips, blocks, rows, columns = weight.shape
    padded = weight.transpose(0, 2, 3, 1, 4).reshape(groups, blocks * rows, strips * columns)
    return padded[:, :k, : None if per_column is None else per_column.shape[-1]]


def to_nz(weight):
    groups, k, n = weight.shape
    return weight.reshape(groups, k // 16, 16, n // 32, 32).transpose(0, 3, 1, 2, 4).copy()


def scale_value(scale):
    return scale.astype(np.uint32).view(np.float32) if scale.itemsize == 8 else f32(scale)


def spans(group_list, group_list_type):
    """The number of each group, and its slice."""
    entries = group_list.ravel().tolist()
    numbers = entries[::2] if group_list_type == 2 else range(len(entries))
    counts = entries[1::2] if group_list_type == 2 else entries
    ends = counts if group_list_type == 0 else np.cumsum(counts).tolist()
    return list(zip(numbers, map(slice, [0, *ends], ends), strict=False))


def logistic(z, w):
    return z / (1 + np.exp(-w))


#: By `act_type`.
ACTIVATIONS = {
    0: lambda z: z,
    1: lambda z: np.maximum(z, 0),
    2: lambda z: logistic(z, 1.5957691216057308 * (z + 0.044715 * z * z * z)),
    4: lambda z: logistic(z, 1.702 * z),
    5: lambda z: logistic(z, z),
}


@dataclass
class Group:
    """One group's operands. An absent bias or offset is 0, and an absent token scale 1."""

    x: np.ndarray
    w: np.ndarray
    bias: np.ndarray
    scale: np.ndarray
    offset: np.ndarray
    token: np.ndarray


class Grouped(Steps):
    """Groups of rows. A form says what `product` one of them gives."""

    spans = staticmethod(spans)
    scale_value = staticmethod(scale_value)
    unpack = staticmethod(unpack_int4)
    total = staticmethod(integer_sum)

    def __call__(self, x, weight, *, group_list, output_dtype, group_list_type, act_type, **lists):
        [x] = x
        [weight] = weight
        given = {name: value[0] for name, value in lists.items() if isinstance(value, list)}
        if weight.ndim == 5:
            weight = from_nz(weight, x.shape[1], given.get("scale", given.get("bias")))
        if weight.dtype == np.int32:
            weight = self.unpack(weight)
        if x.dtype == np.int32:
            x = self.unpack(x)
        zeros = np.zeros((len(weight), weight.shape[2]), np.int8)
        bias = given.get("bias", zeros)
        offset = given.get("antiquant_offset", zeros)
        scale = self.scale_value(given.get("scale", given.get("antiquant_scale", zeros)))
        token = given.get("per_token_scale", np.ones(len(x), np.float32))[:, None]
        # The device does not write the rows past the last group.
        unwritten = 85 if "int" in output_dtype else np.nan
        output = np.full((len(x), weight.shape[2]), unwritten, output_dtype)
        for at, rows in self.spans(group_list, group_list_type):
            if rows.stop > rows.start:
                group = Group(x[rows], weight[at], bias[at], scale[at], offset[at], token[rows])
                result = ACTIVATIONS[act_type](self.product(self.loaded(group)))
                output[rows] = self.cast(result, output.dtype)
        return [output]

    def loaded(self, group):
        return group

    def cast(self, result, dtype):
        return result.astype(dtype)


class RawSum(Grouped):
    def product(self, group):
        return self.epilogue(self.total(group.x, group.w), group)

    def epilogue(self, total, group):
        return total + group.bias


class Dequantise(RawSum):
    def epilogue(self, total, group):
        return f32(total + group.bias) * group.scale * group.token


class FloatBias(RawSum):
    def epilogue(self, total, group):
        return f32(total) * group.scale * group.token + f32(group.bias)


class Requantise(Dequantise):
    def cast(self, result, dtype):
        return np.rint(result).clip(-128, 127).astype(dtype)


class W4A4(Grouped):
    def product(self, group):
        return self.blocks(group.x, group) * group.token

    def blocks(self, x, group):
        """Each block of K is scaled, rounded to f16 and added in f16."""
        scales = np.atleast_2d(group.scale)
        size = len(group.w) // len(scales)
        total = np.zeros((len(x), group.w.shape[1]), np.float16)
        for number, scale in enumerate(scales):
            block = slice(number * size, (number + 1) * size)
            total += self.scaled(self.total(x[:, block], group.w[block]), scale)
        return f32(total)

    def scaled(self, total, scale):
        return (f32(total) * scale).astype(np.float16)


class W4A8(W4A4):
    def product(self, group):
        high, low = (self.blocks(half, group) for half in self.halves(group.x))
        return self.epilogue(16 * high + low, group)

    def halves(self, x):
        return x >> 4, (x & 15) - 8

    def epilogue(self, total, group):
        return (total + group.bias) * group.token


class Plain(Grouped):
    total = staticmethod(cube_sum)

    def product(self, group):
        return self.total(group.x, group.w) + f32(group.bias)


class Antiquant(Plain):
    def product(self, group):
        scale, offset = (self.spread(it, len(group.w)) for it in (group.scale, group.offset))
        w = self.dequantised(f32(group.w), f32(offset), scale, group.x.dtype)
        return self.total(group.x, w) + f32(group.bias)

    def spread(self, values, k):
        """A row for each of K, from a row for each block."""
        values = np.atleast_2d(values)
        return values if len(values) == 1 else values.repeat(k // len(values), 0)

    def dequantised(self, w, offset, scale, dtype):
        """Both steps round to the 16 bits of x."""
        return through(dtype, through(dtype, w + offset) * scale)


class SplitK(Steps):
    spans = staticmethod(spans)
    total = staticmethod(cube_sum)
    cast = Grouped.cast
    #: What an empty group's matrix holds.
    empty = 0.0

    def __call__(self, x, weight, *, group_list, output_dtype, group_list_type):
        [x] = x
        [weight] = weight
        output = np.full((len(group_list), len(x), weight.shape[1]), self.empty, output_dtype)
        for at, part in self.spans(group_list, group_list_type):
            if part.stop > part.start:
                output[at] = self.cast(self.total(x[:, part], weight[part]), output.dtype)
        return [output]


FORMS = {
    "dequantise": Dequantise,
    "float-bias": FloatBias,
    "raw-sum": RawSum,
    "requantise": Requantise,
    "w4a8": W4A8,
    "w4a4": W4A4,
    "antiquant": Antiquant,
    "antiquant-int4": Antiquant,
    "plain": Plain,
    "split-k": SplitK,
}


class SwiGLU(Steps):
    spans = staticmethod(spans)
    total = staticmethod(integer_sum)

    def __call__(self, x, weight, group_list, weight_scale, x_scale, group_list_type=0, limit=0.0):
        if weight.ndim == 5:
            weight = from_nz(weight, x.shape[1], weight_scale)
        values = np.full((len(x), weight.shape[2] // 2), 85, np.int8)
        scales = np.full(len(x), np.nan, np.float32)
        for at, rows in self.spans(group_list, group_list_type):
            z = f32(self.total(x[rows], weight[at])) * weight_scale[at] * x_scale[rows, None]
            gate, up = self.halves(z)
            if limit:
                gate, up = self.clamped(gate, up, limit)
            h = self.activated(gate) * up
            scales[rows] = self.row_scale(h)
            values[rows] = self.quantised(np.nan_to_num(h * (1 / scales[rows, None])))
        return values, self.stored(scales)

    def halves(self, z):
        return np.split(z, 2, axis=1)

    def clamped(self, gate, up, limit):
        return np.minimum(gate, limit), up.clip(-limit, limit)

    def activated(self, gate):
        return logistic(gate, gate)

    def row_scale(self, h):
        return np.abs(h).max(1, initial=0) / 127

    def quantised(self, ratio):
        return np.rint(ratio.astype(np.float16)).clip(-128, 127)

    def stored(self, scales):
        return scales
