"""Campaigns against a user's own kernel."""

from collections.abc import Callable, Iterable
from typing import Any

from typing_extensions import Unpack

from . import _settings
from ._arrays import dtype_name
from ._campaign import Campaign, Plan
from ._kernels import Adapter, matmul_convention, scan_convention
from ._native import FAMILIES, MAX_ELEMENTS, RANDOM_CASES
from ._result import FuzzResult
from ._trials import Trier
from ._watch import Perturbation

#: A reproducer leaves out the keywords that have these values.
_DEFAULTS = {
    "random_cases": RANDOM_CASES,
    "max_elements": MAX_ELEMENTS,
    "group_list_type": "counts",
    "weight_format": "nd",
    "scale_dtype": "float32",
    **dict.fromkeys(["reverse", "exclusive", "finite", "spare_rows", "strided"], False),
}
_NOT_FOR_AUDITS = {
    "dtype",
    "finite",
    "pertoken_scale",
    "bias",
    "spare_rows",
    "scale_dtype",
    "strided",
}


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
    strided: bool = False,
    may_decline: Iterable[str] = (),
    random_cases: int = RANDOM_CASES,
    max_elements: int = MAX_ELEMENTS,
    only: int | None = None,
    keep_going: bool = False,
    quiet: bool = False,
    **demand: Unpack[_settings.Demand],
) -> FuzzResult:
    """Audits `kernel(x, dim)` on inputs that are built to expose faults.

    `x` is a NumPy array, and the result may be from NumPy, torch or JAX. An exception is a finding,
    unless it is `Unsupported`. The first failure is shrunk, and is printed with a reproducer
    unless `quiet`. With `keep_going` every case is tried, and the failures are grouped in `faults`.
    If the kernel calls a built `Library`, each launch is checked too, with exp and log perturbed.

    `executor` is a Dask client or a `concurrent.futures` executor; the result does not depend on
    it. `reverse` and `exclusive` say what the kernel computes, `finite` keeps infinities and NaN
    out of the inputs, and `only` runs the one case with that number. `strided` adds cases whose
    arrays are views that are not contiguous. `may_decline` names families of cases that the kernel
    may decline altogether and still pass.
    """
    _settings.refuse_unknown(demand, _settings.Demand)
    operator = {**_settings.scan(dtype, reverse, exclusive), "finite": bool(finite)}
    adapter = Adapter(kernel, scan_convention(kernel))
    plan = {"seed": seed, "random_cases": random_cases, "max_elements": max_elements}
    operator |= _settings.demand(require, demand)
    campaign = _campaign(adapter, operator, plan, strided, may_decline)
    return _fuzz(campaign, executor, only, keep_going, quiet)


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
    scale_dtype: Any = "float32",
    strided: bool = False,
    may_decline: Iterable[str] = (),
    random_cases: int = RANDOM_CASES,
    max_elements: int = MAX_ELEMENTS,
    only: int | None = None,
    keep_going: bool = False,
    quiet: bool = False,
    **options: Unpack[_settings.MatmulOptions],
) -> FuzzResult:
    """Audits `kernel(x, weight, group_list, scale, pertoken_scale, bias)` likewise.

    The last two are None in some cases, unless `pertoken_scale` or `bias` is True (always there)
    or False (never). With `spare_rows`, some cases have rows past the last group. A kernel that has
    a parameter `act`, `group_list_type`, `weight_format` or `out_dtype` is passed that setting.
    `scale_dtype` is float32, bfloat16, or int64 for Ascend's packed form. See `fuzz_logcumsumexp`
    for the rest.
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
    operator["scale_dtype"] = dtype_name(scale_dtype)
    plan = {"seed": seed, "random_cases": random_cases, "max_elements": max_elements}
    campaign = _campaign(adapter, operator, plan, strided, may_decline)
    return _fuzz(campaign, executor, only, keep_going, quiet)


def _campaign(
    adapter: Adapter,
    operator: _settings.Settings,
    plan: dict[str, int],
    strided: bool,
    may_decline: Iterable[str],
) -> Campaign:
    plan = {name: _settings.count(name, value) for name, value in plan.items()}
    keywords = {
        name: value
        for name, value in (operator | plan | {"strided": bool(strided)}).items()
        if name != "operator" and value != _DEFAULTS.get(name)
    }
    usual = Perturbation()
    return Campaign(
        Trier(
            adapter, operator.get("exp_ulp", usual.exp_ulp), operator.get("log_ulp", usual.log_ulp)
        ),
        Plan(_settings.encode(operator, plan), bool(strided)),
        _families(may_decline),
        plan["seed"],
        function=operator["operator"].replace("-", "_"),
        audit_keywords={n: v for n, v in keywords.items() if n not in {*_NOT_FOR_AUDITS, *plan}},
        keywords=keywords,
    )


def _families(names: Iterable[str]) -> frozenset[str]:
    listed = [names] if isinstance(names, str) else list(names)
    for name in listed:
        if name not in FAMILIES:
            choices = ", ".join(FAMILIES)
            raise ValueError(f"may_decline: unknown family {name!r}; choose from {choices}")
    return frozenset(listed)


def _fuzz(
    campaign: Campaign, executor: Any, only: int | None, keep_going: bool, quiet: bool
) -> FuzzResult:
    only = None if only is None else _settings.count("only", only)
    result = campaign.run(executor, only, bool(keep_going))
    if not result and not quiet:
        print(result)
    return result
