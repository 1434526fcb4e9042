"""Turns `torch_npu`'s lists of tensors into calls on single tensors, and their outputs back."""

import itertools
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import _settings
from .._arrays import Array, as_numpy, dtype_name, pack
from .._calls import Call
from ._arguments import (
    ACTIVATIONS,
    GROUP_LIST_TYPES,
    ROLES,
    Keywords,
    chosen,
    factor,
    is_absent,
    refuse_given,
)

_PER_GROUP = ("bias", "scale", "antiquant_scale", "antiquant_offset")
_NOT_MODELLED = (
    "offset",
    "activation_input",
    "activation_quant_scale",
    "activation_quant_offset",
    "x_dtype",
    "weight_dtype",
    "scale_dtype",
    "per_token_scale_dtype",
)
#: By `split_item`: whether there is a tensor for each group.
_SPLITS = {0: True, 1: True, 2: False, 3: False}
#: By `group_type`: whether the groups cut K.
_CUTS_K = {-1: False, 0: False, 2: True}


@dataclass(frozen=True)
class Product:
    """A call, and the vendor's tensors that its output stands for."""

    call: Call
    #: The rows of its output, or for a split along K the matrices.
    rows: int
    #: How many of them the groups cover.
    grouped: int
    #: The extents of each tensor, but for the last. They take the rows in order.
    pieces: list[tuple[int, ...]]
    #: Whether the vendor returns its rows in one tensor with those of the other products.
    is_part: bool = False

    def split(self, output: Array) -> list[Array]:
        matrix = _as_matrix(output)
        ends = itertools.accumulate(map(math.prod, self.pieces))
        return [
            matrix[end - math.prod(piece) : end].reshape(*piece, matrix.shape[1])
            for piece, end in zip(self.pieces, ends, strict=True)
        ]

    def join(self, actual: list[Array]) -> Array:
        """The reverse of `split`. Rows that no tensor has are zeros, and are not judged."""
        for tensor, piece in zip(actual, self.pieces, strict=True):
            if tensor.shape[:-1] != piece or tensor.ndim == 0:
                wanted = ", ".join([*map(str, piece), "N"])
                raise ValueError(
                    f"actual: a tensor's shape is {list(tensor.shape)}, not [{wanted}]"
                )
        if self.call.settings["split_k"]:
            return actual[0] if actual[0].ndim == 3 else _stacked(actual, "actual")
        matrix = _concatenated([_as_matrix(tensor) for tensor in actual], "actual")
        missing = self.rows - len(matrix)
        return (
            np.concatenate([matrix, np.zeros((missing, matrix.shape[1]), matrix.dtype)])
            if missing
            else matrix
        )


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def returned(found: list[Product], outputs: list[Array]) -> list[Array]:
    """The vendor's list, from the output of each product."""
    if found[0].is_part:
        return [np.concatenate(outputs)]
    pairs = zip(found, outputs, strict=True)
    return [tensor for product, output in pairs for tensor in product.split(output)]


def named_pieces(found: list[Product], actual: list[Array]) -> dict[str, Array]:
    """The tensor for each piece of each product, by its place in the vendor's list."""
    wanted = 1 if found[0].is_part else sum(len(product.pieces) for product in found)
    if len(actual) != wanted:
        raise ValueError(
            f"actual: it has {len(actual)} tensors, but this split_item gives {wanted}"
        )
    if not found[0].is_part:
        return {f"actual[{at}]": tensor for at, tensor in enumerate(actual)}
    [matrix] = actual
    ends = list(itertools.accumulate(product.rows for product in found))
    if matrix.shape[:-1] != (ends[-1],):
        raise ValueError(f"actual: its shape is {list(matrix.shape)}, not [{ends[-1]}, N]")
    spans = enumerate(itertools.pairwise([0, *ends]))
    return {
        f"group {at}, actual[0][{start}:{end}]": matrix[start:end] for at, (start, end) in spans
    }


def products(x: Any, weight: Any, keywords: Keywords) -> list[Product]:
    """There is one, unless the weights differ in shape."""
    given: dict[str, Any] = dict(keywords)
    refuse_given({name: given.get(name) for name in _NOT_MODELLED})
    lists = {"x": [factor(item, "x") for item in listed(x)]}
    lists["weight"] = [factor(item, "weight") for item in listed(weight)]
    for name in (*_PER_GROUP, "per_token_scale"):
        if not is_absent(given.get(name)):
            lists[name] = [as_numpy(item, name) for item in listed(given[name])]
    for name in ("x", "weight"):
        if not lists[name] or min(item.ndim for item in lists[name]) < 2:
            raise ValueError(
                f"{name}: it must be a list of tensors that have two dimensions or more"
            )
    dtype = given.get("output_dtype")
    settings = {
        "operator": "npu-grouped-matmul",
        "act": chosen("act_type", given.get("act_type"), ACTIVATIONS),
        "group_list_type": chosen(
            "group_list_type", given.get("group_list_type"), GROUP_LIST_TYPES
        ),
        "split_k": chosen("group_type", given.get("group_type"), _CUTS_K),
        "out_dtype": None if dtype is None else dtype_name(dtype),
    }
    splits = chosen("split_item", given.get("split_item"), _SPLITS)
    group_list = (
        None if is_absent(given.get("group_list")) else as_numpy(given["group_list"], "group_list")
    )
    if given.get("group_type") == -1 and group_list is not None:
        raise ValueError(
            "group_list: with group_type -1 the matrices are unrelated, so it must be None"
        )
    if settings["split_k"]:
        return [_along_k(settings, lists, group_list, splits)]
    if group_list is None:
        settings["group_list_type"] = "counts"
        group_list = np.array([math.prod(item.shape[:-1]) for item in lists["x"]])
    return _along_m(settings, lists, group_list, splits)


def runs(group_list: Array, kind: str) -> list[tuple[int, int]]:
    """The weight and the rows of each group, in row order. The native module checks the list."""
    if not np.isfinite(group_list).all():
        raise ValueError("group_list: it must hold integers")
    flat = [int(entry) for entry in group_list.ravel()]
    if kind == "sparse":
        return list(zip(flat[::2], flat[1::2], strict=False))
    if kind == "cumulative":
        flat = [end - start for start, end in itertools.pairwise([0, *flat])]
    return list(enumerate(flat))


def _along_m(
    settings: _settings.Settings, lists: dict[str, list[Array]], group_list: Array, splits: bool
) -> list[Product]:
    xs = lists["x"]
    weights = lists["weight"]
    groups = runs(group_list, settings["group_list_type"])
    counts = [count for _, count in groups]
    if len(xs) > 1 and counts != [math.prod(item.shape[:-1]) for item in xs]:
        raise ValueError(
            f"group_list: its groups have {counts} rows, which are not those of the tensors of x"
        )
    pieces: list[tuple[int, ...]] = (
        [item.shape[:-1] for item in xs]
        if len(xs) == len(counts) and xs[0].ndim > 2
        else [(n,) for n in counts]
    )
    # One weight of odd rank holds all the groups. Otherwise each has its own, and its own scales.
    is_stacked = len(weights) == 1 and weights[0].ndim % 2 == 1
    for name in _PER_GROUP:
        if name in lists and len(lists[name]) not in (1, len(weights)) and not is_stacked:
            raise ValueError(
                f"{name}: it has {len(lists[name])} tensors, but weight has {len(weights)}"
            )
    if len({item.shape for item in weights}) > 1:
        if splits:
            return _unrelated(settings, lists, groups, pieces)
        if len({item.shape[-1] for item in weights}) > 1:
            raise ValueError("split_item: the weights differ in width, so it must be 0 or 1")
        parts = _unrelated(settings, lists, groups, [(n,) for n in counts])
        return [replace(part, is_part=True) for part in parts]
    tensors = {
        name: _stacked(lists[name], name) if len(lists[name]) > 1 else lists[name][0]
        for name in _PER_GROUP
        if name in lists
    }
    tensors["x"] = _concatenated([_as_matrix(item) for item in xs], "x")
    tensors["weight"] = weights[0] if is_stacked else _stacked(weights, "weight")
    if "per_token_scale" in lists:
        scales = [_token_scales(item, xs) for item in lists["per_token_scale"]]
        tensors["per_token_scale"] = _concatenated(scales, "per_token_scale")
    rows = len(tensors["x"])
    return [
        Product(
            _call(settings, tensors, group_list), rows, sum(counts), pieces if splits else [(rows,)]
        )
    ]


def _token_scales(scales: Array, xs: list[Array]) -> Array:
    """As a vector. Any other matrix has scales for blocks of K, which must not pass for rows."""
    is_column = scales.shape[1:] == (1,)
    if scales.ndim > 1 and not is_column and all(scales.shape != x.shape[:-1] for x in xs):
        raise ValueError(
            f"per_token_scale: its shape is {list(scales.shape)}, but it must have one value a row"
        )
    return scales.ravel()


def _unrelated(
    settings: _settings.Settings,
    lists: dict[str, list[Array]],
    groups: list[tuple[int, int]],
    pieces: list[tuple[int, ...]],
) -> list[Product]:
    count = len(lists["weight"])
    if (
        sorted(index for index, _ in groups) != list(range(count))
        or min(rows for _, rows in groups) < 0
    ):
        raise ValueError(
            f"group_list: it, or the list x, must give rows to each of the {count} weights"
        )
    by_row: dict[str, list[Array]] = {
        name: lists[name] for name in ("x", "per_token_scale") if name in lists
    }
    ends = list(itertools.accumulate(rows for _, rows in groups))
    by_row = {
        name: items if len(items) > 1 else np.split(items[0], ends)
        for name, items in by_row.items()
    }
    for name, items in {**lists, **by_row}.items():
        if len(items) < count:
            raise ValueError(f"{name}: it has {len(items)} tensors, but weight has {count}")
    found = []
    for number, ((index, rows), piece) in enumerate(zip(groups, pieces, strict=True)):
        tensors = {name: items[number] for name, items in by_row.items()}
        tensors |= {
            name: items[index][np.newaxis] for name, items in lists.items() if name not in by_row
        }
        tensors["x"] = _as_matrix(tensors["x"])
        call = _call({**settings, "group_list_type": "counts"}, tensors, np.array([rows]))
        found.append(Product(call, rows, rows, [piece]))
    return found


def _along_k(
    settings: _settings.Settings,
    lists: dict[str, list[Array]],
    group_list: Array | None,
    splits: bool,
) -> Product:
    if group_list is None:
        settings = {**settings, "group_list_type": "counts"}
        group_list = np.array([len(item) for item in lists["weight"]])
    tensors = {
        name: _concatenated(items, name, axis=-1 if name == "x" else 0)
        for name, items in lists.items()
    }
    groups = group_list.size
    rows = len(tensors["x"])
    return Product(
        _call(settings, tensors, group_list),
        groups,
        groups,
        [(rows,)] * groups if splits else [(groups, rows)],
    )


def _call(settings: _settings.Settings, tensors: dict[str, Array], group_list: Array) -> Call:
    operands = [
        (role, pack(tensors[name], name)) for name, role in ROLES.items() if name in tensors
    ]
    return Call(settings, [*operands, ("group_list", pack(group_list, "group_list"))])


def _as_matrix(array: Array) -> Array:
    return array.reshape(math.prod(array.shape[:-1]), array.shape[-1])


def _stacked(arrays: list[Array], role: str) -> Array:
    return _concatenated([array[np.newaxis] for array in arrays], role)


def _concatenated(arrays: list[Array], role: str, axis: int = 0) -> Array:
    if len(arrays) == 1:
        return arrays[0]
    try:
        return np.concatenate(arrays, axis, casting="no")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{role}: its tensors do not form one array: {error}") from error
