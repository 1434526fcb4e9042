"""`torch_npu.npu_grouped_matmul_swiglu_quant`: an expert's gate and up projection."""

import math
import os
from collections.abc import Callable
from typing import Any

from typing_extensions import Unpack

from .. import _settings
from .._arrays import like, pack, pack_outputs, unwrapped
from .._calls import Call, passed
from .._kernels import Adapter, Convention, accepted, first_that_fits
from .._report import Report
from .._result import FuzzResult
from .._run import Options, Run
from ._arguments import GROUP_LIST_TYPES, NotModelled, chosen, factor, refuse_given

_OPERANDS = ("x", "weight", "group_list", "weight_scale", "x_scale")


def _formula(group_list_type: int, limit: float) -> _settings.Settings:
    if not math.isfinite(limit):
        raise ValueError(f"limit must be finite, or 0 for none, not {limit}")
    return {
        "operator": "grouped-matmul-swiglu-quant",
        "group_list_type": chosen("group_list_type", group_list_type, GROUP_LIST_TYPES),
        "limit": float(limit),
    }


def _call(operands: tuple[Any, ...], group_list_type: int, limit: float) -> Call:
    given = dict(zip(_OPERANDS, map(unwrapped, operands), strict=True))
    for role in ("x", "weight"):
        given[role] = factor(given[role], role)
        if given[role].dtype.name != "int8":
            raise NotModelled(
                f"{role}: it holds {given[role].dtype}, but SwiGLU has a reference for int8 only"
            )
    return Call(
        _formula(group_list_type, limit),
        [(role, pack(value, role)) for role, value in given.items()],
    )


def grouped_matmul_swiglu_quant(
    x: Any,
    weight: Any,
    group_list: Any,
    weight_scale: Any,
    x_scale: Any,
    *,
    bias: Any = None,
    offset: Any = None,
    group_list_type: int = 0,
    limit: float = 0.0,
) -> tuple[Any, Any]:
    """The int8 values and float32 scales of `silu(gate) · up`, correctly rounded.

    `weight` is G×K×N, or has the five dimensions of NZ, and the gate is the first half of N. With a
    `limit`, the gate is at most that, and `up` at most that in size. `bias` and `offset` must be
    None.
    """
    refuse_given({"bias": bias, "offset": offset})
    values, scales = _call(
        (x, weight, group_list, weight_scale, x_scale), group_list_type, limit
    ).reference()
    return like(x, values), like(x, scales)


def audit_grouped_matmul_swiglu_quant(
    actual: Any,
    x: Any,
    weight: Any,
    group_list: Any,
    weight_scale: Any,
    x_scale: Any,
    *,
    bias: Any = None,
    offset: Any = None,
    group_list_type: int = 0,
    limit: float = 0.0,
    require: str | None = "bounded",
    html: str | os.PathLike[str] | None = None,
    **demand: Unpack[_settings.Demand],
) -> Report:
    """Judges `actual`, which is `(values, scales)` or the vendor's three results.

    The report is of the worse output, which `output` names. The other's is in `other_outputs`.
    """
    _settings.refuse_unknown(demand, _settings.Demand)
    refuse_given({"bias": bias, "offset": offset})
    call = _call((x, weight, group_list, weight_scale, x_scale), group_list_type, limit)
    return call.audit(pack_outputs(actual, 2, "actual"), _settings.demand(require, demand), html)


def assert_grouped_matmul_swiglu_quant(
    actual: Any,
    x: Any,
    weight: Any,
    group_list: Any,
    weight_scale: Any,
    x_scale: Any,
    **options: Any,
) -> Report:
    """Like `audit_grouped_matmul_swiglu_quant`, but raises AssertionError unless it is a pass."""
    __tracebackhide__ = True
    operands = (x, weight, group_list, weight_scale, x_scale)
    return passed(audit_grouped_matmul_swiglu_quant(actual, *operands, **options))


def fuzz_grouped_matmul_swiglu_quant(
    kernel: Callable[..., Any],
    require: str | None = "bounded",
    seed: int = 0,
    executor: Any = None,
    *,
    group_list_type: int = 0,
    limit: float = 0.0,
    weight_format: str = "nd",
    spare_rows: bool = False,
    **options: Unpack[Options],
) -> FuzzResult:
    """Audits `kernel(x, weight, group_list, weight_scale, x_scale)`, which returns both outputs.

    A `group_list_type` or `limit` that is not 0 is passed on, if the kernel takes it. The other
    keywords are as in `tileproof.fuzz_grouped_matmul`.
    """
    run = Run.of(seed, executor, options)
    demand = _settings.demand(require, options)
    cases = {"weight_format": weight_format, "spare_rows": bool(spare_rows)}
    formula = {
        name: value
        for name, value in {"group_list_type": group_list_type, "limit": limit}.items()
        if value
    }
    convention = first_that_fits(
        kernel, [Convention(_OPERANDS, constants=accepted(kernel, formula))]
    )
    adapter = Adapter(kernel, convention, {name: name for name in _OPERANDS}, outputs=2)
    assertion = Convention(("actual", *_OPERANDS), constants=formula | demand)
    operator = _formula(group_list_type, limit) | cases | demand
    return run.fuzz_as(
        "npu.grouped_matmul_swiglu_quant", cases | formula | demand, adapter, operator, assertion
    )
