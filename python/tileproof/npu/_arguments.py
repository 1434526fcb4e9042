"""The numbers and keywords of `torch_npu`, and what they stand for."""

import operator
from collections.abc import Mapping
from typing import Any, TypedDict

from .. import _settings
from .._arrays import Array, as_numpy

#: By `act_type`. Ascend reserves 3 for the erf GELU, and does not have it.
ACTIVATIONS = {0: "none", 1: "relu", 2: "gelu-tanh", 4: "fast-gelu", 5: "silu"}
#: By `group_list_type`.
GROUP_LIST_TYPES = {0: "cumulative", 1: "counts", 2: "sparse"}
#: The native module's role for each operand that may be a list.
ROLES = {
    "x": "x",
    "weight": "weight",
    "bias": "bias",
    "scale": "scale",
    "per_token_scale": "pertoken_scale",
    "antiquant_scale": "antiquant_scale",
    "antiquant_offset": "antiquant_offset",
}
#: int32 holds packed int4.
_FACTOR_TYPES = ("float16", "bfloat16", "float32", "int8", "int32")


class NotModelled(ValueError):
    """A call that `torch_npu` may take, but that has no reference here."""


class Keywords(TypedDict, total=False):
    """Those of `torch_npu.npu_grouped_matmul`."""

    bias: Any
    scale: Any
    offset: Any
    antiquant_scale: Any
    antiquant_offset: Any
    per_token_scale: Any
    group_list: Any
    activation_input: Any
    activation_quant_scale: Any
    activation_quant_offset: Any
    split_item: int | None
    group_type: int | None
    group_list_type: int | None
    act_type: int | None
    output_dtype: Any
    tuning_config: Any
    x_dtype: Any
    weight_dtype: Any
    scale_dtype: Any
    per_token_scale_dtype: Any


class AuditKeywords(Keywords, _settings.Demand, total=False):
    """With what an audit demands."""


def chosen(name: str, value: int | None, choices: Mapping[int, Any]) -> Any:
    """None is 0."""
    try:
        number = 0 if value is None else operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if number not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(str, choices))}, not {value}")
    return choices[number]


def is_absent(value: Any) -> bool:
    return value is None or (
        isinstance(value, list | tuple) and all(item is None for item in value)
    )


def refuse_given(values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        if not is_absent(value):
            raise NotModelled(f"{name}: tileproof has no reference for a call that passes it")


def factor(value: Any, role: str) -> Array:
    """Another integer type must not be widened to int32, which would make it int4."""
    array = as_numpy(value, role)
    if array.dtype.name not in _FACTOR_TYPES:
        raise NotModelled(
            f"{role}: it holds {array.dtype}, but must hold one of {', '.join(_FACTOR_TYPES)}"
        )
    return array
