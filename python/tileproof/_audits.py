"""Audits of one output."""

import os
from typing import Any

from typing_extensions import Unpack

from . import _settings
from ._arrays import joined_rows, pack, pack_matmul
from ._calls import Call, passed
from ._report import Report


def audit_logcumsumexp(
    x: Any,
    actual: Any,
    dim: int = -1,
    *,
    reverse: bool = False,
    exclusive: bool = False,
    require: str | None = "tree",
    html: str | os.PathLike[str] | None = None,
    **demand: Unpack[_settings.Demand],
) -> Report:
    """Holds each element of `actual` to its own bound around the exact scan of `x`.

    `require` is "exact", "tree" or "serial", and `html` names a file for the report's page.
    Raises ValueError if the two differ in shape or type.
    """
    _settings.refuse_unknown(demand, _settings.Demand)
    packed = pack(x, "x")
    call = Call(_settings.scan(packed[0], reverse, exclusive), [("input", packed)], dim)
    return call.audit([pack(actual, "actual")], _settings.demand(require, demand), html)


def audit_grouped_matmul(
    x: Any,
    weight: Any,
    group_list: Any,
    scale: Any,
    actual: Any,
    pertoken_scale: Any = None,
    bias: Any = None,
    act: str | None = "gelu",
    *,
    require: str | None = "bounded",
    html: str | os.PathLike[str] | None = None,
    **options: Unpack[_settings.MatmulOptions],
) -> Report:
    """Holds each element of `actual` to its own bound around the exact grouped matmul.

    `require` is "exact" or "bounded". `out_dtype` is bfloat16 by default if `actual` is, and
    otherwise float16. Rows past the last group are not judged.
    """
    _settings.refuse_unknown(options, _settings.MatmulOptions)
    operands = pack_matmul(x, weight, group_list, scale, pertoken_scale, bias)
    output = pack(joined_rows(actual, "actual"), "actual")
    options.setdefault("out_dtype", "bf16" if output[0] == "bf16" else "f16")
    call = Call(_settings.matmul(act, options), operands)
    return call.audit([output], _settings.demand(require, options), html)


def assert_logcumsumexp(x: Any, actual: Any, dim: int = -1, **options: Any) -> Report:
    """Like `audit_logcumsumexp`, but raises AssertionError unless the verdict is "pass"."""
    __tracebackhide__ = True
    return passed(audit_logcumsumexp(x, actual, dim, **options))


def assert_grouped_matmul(
    x: Any,
    weight: Any,
    group_list: Any,
    scale: Any,
    actual: Any,
    pertoken_scale: Any = None,
    bias: Any = None,
    act: str | None = "gelu",
    **options: Any,
) -> Report:
    """Like `audit_grouped_matmul`, but raises AssertionError unless the verdict is "pass"."""
    __tracebackhide__ = True
    operands = (x, weight, group_list, scale, actual, pertoken_scale, bias, act)
    return passed(audit_grouped_matmul(*operands, **options))
