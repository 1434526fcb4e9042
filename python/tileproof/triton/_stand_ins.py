"""The operators of `torch_npu` for which a correctly rounded reference stands in.

The device does not write the rows past the last group, so here they hold what no test can take for
right.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from .. import _settings, npu
from .._arrays import Array, as_numpy, like
from ..npu._arguments import GROUP_LIST_TYPES, Keywords, chosen
from ..npu._lists import listed, products, returned, runs
from ._errors import MissingOperator

_UNWRITTEN_INTEGER = 85


def _spoil(rows: Array) -> None:
    rows[...] = _UNWRITTEN_INTEGER if np.issubdtype(rows.dtype, np.integer) else np.nan


def _grouped_matmul(x: Any, weight: Any, **keywords: Any) -> list[Any]:
    _settings.refuse_unknown(keywords, Keywords)
    found = products(x, weight, cast(Keywords, keywords))
    outputs = []
    for product in found:
        [output] = product.call.reference()
        _spoil(output[product.grouped :])
        outputs.append(output)
    return [like(listed(x)[0], tensor) for tensor in returned(found, outputs)]


def _swiglu(
    x: Any, weight: Any, group_list: Any, weight_scale: Any, x_scale: Any, **keywords: Any
) -> tuple[Any, ...]:
    operands = (as_numpy(x, "x"), weight, group_list, weight_scale, x_scale)
    values, scales = npu.grouped_matmul_swiglu_quant(*operands, **keywords)
    kind = chosen("group_list_type", keywords.get("group_list_type"), GROUP_LIST_TYPES)
    grouped = sum(rows for _, rows in runs(as_numpy(group_list, "group_list"), kind))
    # The third result is reserved, and is never written.
    offsets = np.empty_like(scales)
    for unwritten in (values[grouped:], scales[grouped:], offsets):
        _spoil(unwritten)
    return tuple(like(x, output) for output in (values, scales, offsets))


def _or_lacking(name: str, operator: Callable[..., Any]) -> Callable[..., Any]:
    def call(*positional: Any, **keywords: Any) -> Any:
        try:
            return operator(*positional, **keywords)
        except npu.NotModelled as error:
            raise MissingOperator(f"torch_npu.{name}: {error}") from error

    return call


OPERATORS = {
    "npu_grouped_matmul": _or_lacking("npu_grouped_matmul", _grouped_matmul),
    "npu_grouped_matmul_swiglu_quant": _or_lacking("npu_grouped_matmul_swiglu_quant", _swiglu),
}
