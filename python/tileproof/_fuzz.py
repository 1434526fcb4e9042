"""Campaigns against a user's own kernel."""

from collections.abc import Callable, Iterable
from typing import Any

from typing_extensions import Unpack

from . import _settings
from ._arrays import MATMUL_OPERANDS, dtype_name
from ._kernels import Adapter, Convention, line_convention, matmul_convention
from ._native import MAX_ELEMENTS, RANDOM_CASES
from ._result import FuzzResult
from ._run import Run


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
    adapter = Adapter(kernel, line_convention(kernel, ("x",)), {"input": "x"}, has_dim=True)
    operator |= _settings.demand(require, demand)
    run = Run(
        seed, executor, strided, may_decline, random_cases, max_elements, only, keep_going, quiet
    )
    return run.fuzz(adapter, operator, Convention(("x", "actual", "dim")))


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
    adapter = Adapter(
        kernel, matmul_convention(kernel, absent, form), {n: n for n in MATMUL_OPERANDS}
    )
    operator |= {**presence, "spare_rows": bool(spare_rows), **_settings.demand(require, options)}
    operator["scale_dtype"] = dtype_name(scale_dtype)
    run = Run(
        seed, executor, strided, may_decline, random_cases, max_elements, only, keep_going, quiet
    )
    return run.fuzz(
        adapter, operator, Convention((*MATMUL_OPERANDS[:4], "actual", *MATMUL_OPERANDS[4:]))
    )
