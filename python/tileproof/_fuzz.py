"""Campaigns against a user's own kernel."""

from collections.abc import Callable
from typing import Any

from typing_extensions import Unpack

from . import _settings
from ._campaign import Campaign
from ._kernels import Adapter, matmul_convention, scan_convention
from ._native import MAX_ELEMENTS, RANDOM_CASES
from ._result import FuzzResult

#: A reproducer leaves out the keywords that have these values.
_DEFAULTS = {
    "random_cases": RANDOM_CASES,
    "max_elements": MAX_ELEMENTS,
    "group_list_type": "counts",
    "weight_format": "nd",
    **dict.fromkeys(["reverse", "exclusive", "finite", "spare_rows"], False),
}
_NOT_FOR_AUDITS = {"dtype", "finite", "pertoken_scale", "bias", "spare_rows"}


def fuzz_logcumsumexp(
    kernel: Callable[..., Any],
    dtype: Any = "float32",
    require: str | None = "tree",
    seed: int = 0,
    executor: Any = None,
    *,
    reverse: bool = False,
    exclusive: bool = False,
    finite: bool = False,
    random_cases: int = RANDOM_CASES,
    max_elements: int = MAX_ELEMENTS,
    only: int | None = None,
    quiet: bool = False,
    **demand: Unpack[_settings.Demand],
) -> FuzzResult:
    """Audits `kernel(x, dim)` on inputs that are built to expose faults.

    `x` is a NumPy array, and the result may be from NumPy, torch or JAX. An exception is a finding,
    unless it is `Unsupported`. The first failure is shrunk, and is printed with a reproducer
    unless `quiet`.

    `executor` is a Dask client or a `concurrent.futures` executor; the result does not depend on
    it. `reverse` and `exclusive` say what the kernel computes, `finite` keeps infinities and NaN
    out of the inputs, and `only` runs the one case with that number.
    """
    _settings.refuse_unknown(demand, _settings.Demand)
    operator = {**_settings.scan(dtype, reverse, exclusive), "finite": bool(finite)}
    adapter = Adapter(kernel, scan_convention(kernel))
    plan = {"seed": seed, "random_cases": random_cases, "max_elements": max_elements}
    return _fuzz(adapter, operator | _settings.demand(require, demand), plan, executor, only, quiet)


def fuzz_grouped_matmul(
    kernel: Callable[..., Any],
    act: str | None = "gelu",
    require: str | None = "bounded",
    seed: int = 0,
    executor: Any = None,
    *,
    pertoken_scale: bool | None = None,
    bias: bool | None = None,
    spare_rows: bool = False,
    random_cases: int = RANDOM_CASES,
    max_elements: int = MAX_ELEMENTS,
    only: int | None = None,
    quiet: bool = False,
    **options: Unpack[_settings.MatmulOptions],
) -> FuzzResult:
    """Audits `kernel(x, weight, group_list, scale, pertoken_scale, bias)` likewise.

    The last two are None in some cases, unless `pertoken_scale` or `bias` is True (always there)
    or False (never). With `spare_rows`, some cases have rows past the last group. A kernel that has
    a parameter `act`, `group_list_type`, `weight_format` or `out_dtype` is passed that setting.
    See `fuzz_logcumsumexp` for the rest.
    """
    _settings.refuse_unknown(options, _settings.MatmulOptions)
    operator = _settings.matmul(act, options)
    presence = {"pertoken_scale": pertoken_scale, "bias": bias}
    for name, value in presence.items():
        if not isinstance(value, bool | None):
            raise TypeError(f"{name} says whether the cases have one: pass True, False or None")
    absent = {name for name, value in presence.items() if value is False}
    form = {name: value for name, value in operator.items() if name != "operator"}
    adapter = Adapter(kernel, matmul_convention(kernel, absent, form))
    operator |= {**presence, "spare_rows": bool(spare_rows), **_settings.demand(require, options)}
    plan = {"seed": seed, "random_cases": random_cases, "max_elements": max_elements}
    return _fuzz(adapter, operator, plan, executor, only, quiet)


def _fuzz(
    adapter: Adapter,
    operator: _settings.Settings,
    plan: dict[str, int],
    executor: Any,
    only: int | None,
    quiet: bool,
) -> FuzzResult:
    plan = {name: _settings.count(name, value) for name, value in plan.items()}
    keywords = {
        name: value
        for name, value in (operator | plan).items()
        if name != "operator" and value != _DEFAULTS.get(name)
    }
    campaign = Campaign(
        adapter,
        _settings.encode(operator, plan),
        plan["seed"],
        function=operator["operator"].replace("-", "_"),
        audit_keywords={n: v for n, v in keywords.items() if n not in {*_NOT_FOR_AUDITS, *plan}},
        keywords=keywords,
    )
    result = campaign.run(executor, None if only is None else _settings.count("only", only))
    if not result and not quiet:
        print(result)
    return result
