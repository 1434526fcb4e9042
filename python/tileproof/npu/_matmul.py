"""`torch_npu.npu_grouped_matmul`."""

import json
import os
from collections.abc import Callable
from typing import Any

from typing_extensions import Unpack

from .. import _settings
from .._arrays import as_numpy, dtype_name, like, pack
from .._calls import passed
from .._kernels import Adapter, Convention, accepted
from .._report import Report
from .._result import FuzzResult
from .._run import Options, Run
from ._arguments import ACTIVATIONS, GROUP_LIST_TYPES, ROLES, AuditKeywords, Keywords, chosen
from ._lists import listed, named_pieces, products, returned

_WORST_FIRST = ("fail", "undecided", "pass")
#: The output of a form that has only one type.
_INTEGER_OUTPUTS = {"raw-sum": "int32", "requantise": "int8"}


def grouped_matmul(x: Any, weight: Any, **keywords: Unpack[Keywords]) -> list[Any]:
    """What `torch_npu.npu_grouped_matmul` should return for these arguments, correctly rounded.

    The types select the form. Rows past the last group are zero, and the tensors are from the same
    library as `x`. There is a RuntimeWarning if an integer sum does not fit int32.
    """
    _settings.refuse_unknown(keywords, Keywords)
    found = products(x, weight, keywords)
    outputs = []
    # A comprehension would add a frame between a warning and the caller that it names.
    for product in found:
        outputs += product.call.reference()
    return [like(listed(x)[0], tensor) for tensor in returned(found, outputs)]


def audit_grouped_matmul(
    actual: Any,
    x: Any,
    weight: Any,
    *,
    require: str | None = "bounded",
    html: str | os.PathLike[str] | None = None,
    **keywords: Unpack[AuditKeywords],
) -> Report:
    """Holds each element of the list that such a call returned to its own bound.

    `require` is "exact", "bounded", or where sums are rounded "serial". Rows past the last group
    are not judged. If the weights differ in shape, the report is of the worst tensor, and has the
    rest in `other_outputs`.
    """
    _settings.refuse_unknown(keywords, AuditKeywords)
    demand = _settings.demand(require, keywords)
    found = products(x, weight, keywords)
    pieces = named_pieces(found, [as_numpy(tensor, "actual") for tensor in listed(actual)])
    names = list(pieces)
    tensors = list(pieces.values())
    if len(found) == 1:
        return found[0].call.audit([pack(found[0].join(tensors), "actual")], demand, html)
    outputs = [
        [pack(product.join([tensor]), "actual")]
        for product, tensor in zip(found, tensors, strict=True)
    ]
    reports = [
        product.call.audit(output, demand, None)
        for product, output in zip(found, outputs, strict=True)
    ]
    worst = min(
        range(len(reports)),
        key=lambda at: (_WORST_FIRST.index(reports[at].verdict), -reports[at].max_ulp),
    )
    if html is not None:
        found[worst].call.audit(outputs[worst], demand, html)
    fields = [
        {**json.loads(report.to_json()), "output": names[at]} for at, report in enumerate(reports)
    ]
    leading = {**fields.pop(worst), "other_outputs": fields}
    text = f"{reports[worst]}\nThis is {names[worst]}, the worst of {len(names)} tensors.\n"
    return Report(json.dumps(leading, indent=2), text)


def assert_grouped_matmul(actual: Any, x: Any, weight: Any, **keywords: Any) -> Report:
    """Like `audit_grouped_matmul`, but raises AssertionError unless the verdict is "pass"."""
    __tracebackhide__ = True
    return passed(audit_grouped_matmul(actual, x, weight, **keywords))


def fuzz_grouped_matmul(
    kernel: Callable[..., Any],
    form: str = "dequantise",
    require: str | None = "bounded",
    seed: int = 0,
    executor: Any = None,
    *,
    output_dtype: Any = None,
    act_type: int = 0,
    group_list_type: int = 0,
    weight_format: str = "nd",
    per_token_scale: bool | None = None,
    bias: bool | None = None,
    spare_rows: bool = False,
    **options: Unpack[Options],
) -> FuzzResult:
    """Audits a kernel that is called as `torch_npu.npu_grouped_matmul` is, with NumPy arrays.

    `form` is "dequantise", "float-bias", "raw-sum", "requantise", "w4a8", "w4a4", "antiquant",
    "antiquant-int4", "plain" or "split-k". A float output is float16 by default, and a float `x`
    has its type. The kernel gets the operands that a case has, each in a list of one, and those of
    `split_item`, `group_type`, `group_list_type`, `act_type` and `output_dtype` that it takes. The
    other keywords are as in `tileproof.fuzz_grouped_matmul`.
    """
    run = Run.of(seed, executor, options)
    form = form.lower().replace("_", "-")
    dtype = (
        _INTEGER_OUTPUTS.get(form, "float16") if output_dtype is None else dtype_name(output_dtype)
    )
    demand = _settings.demand(require, options)
    cases = {
        "form": form,
        "weight_format": weight_format,
        "bias": bias,
        "spare_rows": bool(spare_rows),
    }
    operator = {
        "operator": "npu-grouped-matmul",
        "act": chosen("act_type", act_type, ACTIVATIONS),
        "group_list_type": chosen("group_list_type", group_list_type, GROUP_LIST_TYPES),
        "out_dtype": dtype,
        "pertoken_scale": per_token_scale,
    }
    formula = {"group_list_type": group_list_type, "act_type": act_type, "output_dtype": dtype}
    constants = {"split_item": 2, "group_type": 2 if form == "split-k" else 0, **formula}
    by_keyword = ("group_list", *list(ROLES)[2:])
    convention = Convention(("x", "weight"), by_keyword, accepted(kernel, constants), tuple(ROLES))
    names = {role: name for name, role in ROLES.items()} | {"group_list": "group_list"}
    assertion = Convention(("actual", "x", "weight"), by_keyword, constants | demand, tuple(ROLES))
    keywords = cases | formula | {"per_token_scale": per_token_scale} | demand
    adapter = Adapter(kernel, convention, names)
    return run.fuzz_as(
        "npu.grouped_matmul", keywords, adapter, operator | cases | demand, assertion
    )
