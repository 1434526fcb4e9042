"""Keyword arguments, as the settings that the native module reads."""

import json
import math
import operator
from typing import Any, TypeAlias, TypedDict

from ._arrays import dtype_name

Settings: TypeAlias = dict[str, Any]


class Demand(TypedDict, total=False):
    """What an audit demands and assumes, beside `require`. Each is a flag of `tileproof audit`."""

    max_ulp: float | None
    tolerance: float | None
    compute: Any
    exp_ulp: float
    log_ulp: float


class Form(TypedDict, total=False):
    """How a grouped matmul's operands are stored, and the type of its output."""

    group_list_type: str
    weight_format: str
    out_dtype: Any


class MatmulOptions(Demand, Form, total=False):
    """Both."""


def refuse_unknown(options: Any, known: Any) -> None:
    for name in options.keys() - known.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}")


def scan(dtype: Any, reverse: bool, exclusive: bool) -> Settings:
    return {
        "operator": "logcumsumexp",
        "dtype": dtype_name(dtype),
        "reverse": bool(reverse),
        "exclusive": bool(exclusive),
    }


def matmul(act: str | None, form: Form) -> Settings:
    return {
        "operator": "grouped-matmul",
        "act": "none" if act is None else act,
        "group_list_type": form.get("group_list_type", "counts"),
        "weight_format": form.get("weight_format", "nd"),
        "out_dtype": dtype_name(form.get("out_dtype", "float16")),
    }


def demand(require: str | None, options: Demand) -> Settings:
    given: Settings = {name: options.get(name) for name in Demand.__annotations__}
    settings: Settings = {"require": require}
    for name, value in given.items():
        if value is not None and name != "compute" and not math.isfinite(value):
            raise ValueError(f"{name} must be finite, not {value}")
        if value is not None:
            settings[name] = dtype_name(value) if name == "compute" else float(value)
    return settings


def count(name: str, value: int) -> int:
    if not 0 <= operator.index(value) < 2**64:
        raise ValueError(f"{name} must be from 0 to 2**64 - 1, not {value}")
    return operator.index(value)


def encode(*parts: Settings) -> str:
    return json.dumps({name: value for part in parts for name, value in part.items()})
