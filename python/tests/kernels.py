"""Sound and wrong kernels. They live in a module, so that other processes can import them."""

import numpy as np
import torch

import tileproof

TILE = 36_864


def torch_scan(x, dim):
    return torch.logcumsumexp(torch.from_numpy(x), dim)


def scan_through_f32(x, dim):
    return torch_scan(x.astype(np.float32), dim).numpy().astype(x.dtype)


def _sound(lines):
    return torch.logcumsumexp(torch.from_numpy(np.ascontiguousarray(lines)), -1).numpy()


def _along_last(kernel):
    def wrapped(x, dim):
        with np.errstate(all="ignore"):
            return np.moveaxis(kernel(np.moveaxis(x, dim, -1)), -1, dim)

    wrapped.__name__ = wrapped.__qualname__ = kernel.__name__
    return wrapped


def _ignoring(x, where):
    x[..., where] = -np.inf
    return _sound(x)


@_along_last
def no_shift(x):
    return np.log(np.cumsum(np.exp(x), -1, np.float64)).astype(x.dtype)


@_along_last
def one_shift_for_the_row(x):
    shift = x.max(-1, keepdims=True, initial=np.finfo(x.dtype).min)
    return (np.log(np.cumsum(np.exp(x - shift), -1, np.float64)) + shift).astype(x.dtype)


@_along_last
def ignores_input_50000(x):
    return _ignoring(x, slice(50_000, 50_001))


@_along_last
def drops_the_first_of_each_later_tile(x):
    return _ignoring(x, slice(TILE, None, TILE))


@_along_last
def papers_method(x):
    return np.log(np.cumsum(np.exp(x), -1))


@_along_last
def ignores_the_last_1000(x):
    return _ignoring(x, slice(-1000, None)) if x.shape[-1] >= 100_000 else _sound(x)


@_along_last
def off_by_one(x):
    y = _sound(x)
    return np.concatenate([y[..., :1], y[..., :-1]], -1) if x.size >= 1_048_576 else y


@_along_last
def last_ten_outputs_zero(x):
    y = _sound(x)
    if x.size >= 9_388_608:
        y[..., -10:] = 0
    return y


@_along_last
def slightly_high(x):
    return _sound(x) * np.float32(1.0029)


@_along_last
def loses_small_results(x):
    y = _sound(x)
    return np.where(np.abs(y) < 1e-8, 0, y)


def _doubling(parts, merge):
    """Merges each prefix with the one before it, at twice the distance each time."""
    reach = 1
    while reach < parts[0].shape[-1]:
        merged = merge([p[..., :-reach] for p in parts], [p[..., reach:] for p in parts])
        for part, new in zip(parts, merged, strict=True):
            part[..., reach:] = new
        reach *= 2
    return parts


@_along_last
def tree_in_the_storage_type(x):
    return _doubling([x.copy()], lambda a, b: [np.logaddexp(a[0], b[0])])[0]


@_along_last
def tree_of_rescaled_sums(x):
    """It is sound, and gives the running maximum where the other terms are small."""

    def merge(a, b):
        top = np.maximum(a[0], b[0])
        return top, sum(s * np.where(m == top, 1, np.exp(m - top)) for m, s in (a, b))

    top, total = _doubling([x.copy(), np.ones_like(x)], merge)
    return top + np.log(total)


@_along_last
def serial_in_f32(x):
    return np.logaddexp.accumulate(x, -1)


def ignores_the_row_pitch(x, dim):
    if x.ndim == 2 and x.size and x.strides[1] == x.itemsize and x.strides[0] >= x[0].nbytes:
        x = np.lib.stride_tricks.as_strided(x, strides=(x[0].nbytes, x.itemsize))
    return torch_scan(x, dim)


def skips_a_padded_axis_of_one(x, dim):
    is_padded = x.ndim == 2 and len(x) == 1 and x.strides[0] > x.nbytes
    return np.zeros_like(x) if is_padded and dim == 0 else torch_scan(x, dim)


#: Outputs of each pass Cambricon's check. Those that need a size are wrong only from that size on.
WRONG_SCANS = [
    no_shift,
    one_shift_for_the_row,
    ignores_input_50000,
    drops_the_first_of_each_later_tile,
    papers_method,
    ignores_the_last_1000,
    off_by_one,
    last_ten_outputs_zero,
    slightly_high,
]

ACTIVATIONS = {
    "gelu": torch.nn.functional.gelu,
    "gelu-tanh": lambda z: torch.nn.functional.gelu(z, approximate="tanh"),
    "fast-gelu": lambda z: z * torch.sigmoid(1.702 * z),
    "silu": torch.nn.functional.silu,
    "relu": torch.relu,
    "none": lambda z: z,
}


def torch_matmul(
    x, weight, group_list, scale, pertoken_scale=None, bias=None, act="gelu", out_dtype="float16"
):
    z, start = np.zeros((len(x), scale.shape[1]), np.float32), 0
    for group, count in enumerate(group_list):
        rows, start = slice(start, start + count), start + count
        sums = x[rows].astype(np.float64) @ weight[group].astype(np.float64)
        z[rows] = (sums + (0 if bias is None else bias[group])).astype(np.float32) * scale[group]
    if pertoken_scale is not None:
        z *= pertoken_scale[:, None]
    return ACTIVATIONS[act](torch.from_numpy(z)).to(getattr(torch, out_dtype))


def skips_empty_groups(x, weight, group_list, *rest):
    return torch_matmul(x, weight, group_list[group_list > 0], *rest)


def aligned_only(kernel):
    def wrapped(x, weight, *rest):
        if weight.shape[1] % 16 or weight.shape[2] % 32:
            raise tileproof.Unsupported
        return kernel(x, weight, *rest)

    return wrapped


def drops_the_tail_of_a_long_k(x, weight, *rest):
    k = x.shape[1] if x.shape[1] < 1024 else x.shape[1] // 32 * 32
    return torch_matmul(x[:, :k], weight[:, :k], *rest)


def ignores_one_weight(x, weight, *rest):
    weight[:, 777:778, 200:201] = 0
    return torch_matmul(x, weight, *rest)


def reuses_token_scales_past_384(x, weight, group_list, scale, pertoken_scale, bias):
    if pertoken_scale is not None and group_list[0] > 384:
        pertoken_scale[384] = pertoken_scale[0]
    return torch_matmul(x, weight, group_list, scale, pertoken_scale, bias)


def wraps_after_16_groups(x, weight, group_list, scale, *rest):
    return torch_matmul(x, weight, group_list, scale[np.arange(len(scale)) % 16], *rest)


def rounds_the_bias_to_f32(x, weight, group_list, scale, pertoken_scale, bias):
    rounded = None if bias is None else bias.astype(np.float32)
    return torch_matmul(x, weight, group_list, scale, pertoken_scale, rounded)


def saturates(*operands):
    return torch_matmul(*operands).clamp(max=65504)


def takes_tanh_for_erf(*operands):
    return torch_matmul(*operands, act="gelu-tanh")


WRONG_MATMULS = [
    skips_empty_groups,
    drops_the_tail_of_a_long_k,
    ignores_one_weight,
    reuses_token_scales_past_384,
    wraps_after_16_groups,
    rounds_the_bias_to_f32,
    saturates,
    takes_tanh_for_erf,
]
