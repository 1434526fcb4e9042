"""The correctly rounded references."""

from typing import Any

from typing_extensions import Unpack

from . import _native, _settings
from ._arrays import like, pack, pack_matmul, unpack
from ._calls import Call


def logcumsumexp(x: Any, dim: int = -1, *, reverse: bool = False, exclusive: bool = False) -> Any:
    """`ln(cumsum(exp(x)))` along `dim`, correctly rounded to the type of `x`.

    The result is from the same library as `x`, and has no gradient.
    """
    return like(x, unpack(_native.logcumsumexp(pack(x, "x"), dim, bool(reverse), bool(exclusive))))


def grouped_matmul(
    x: Any,
    weight: Any,
    group_list: Any,
    scale: Any,
    pertoken_scale: Any = None,
    bias: Any = None,
    act: str | None = "gelu",
    **form: Unpack[_settings.Form],
) -> Any:
    """`act((x·w + bias) · scale · pertoken_scale)`, correctly rounded to `out_dtype`.

    `x` is int8 M×K and `weight` int8 G×K×N. `scale` (float32, or its bits in an int64) and `bias`
    (int32) are G×N, and `pertoken_scale` is float32 M. Rows past the last group are zero. The
    result is from the same library as `x`. There is a RuntimeWarning if a sum does not fit int32.
    """
    _settings.refuse_unknown(form, _settings.Form)
    operands = pack_matmul(x, weight, group_list, scale, pertoken_scale, bias)
    [output] = Call(_settings.matmul(act, form), operands).reference()
    return like(x, output)
