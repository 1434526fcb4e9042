"""Correctly rounded references, audits and fuzzers for accelerator kernels.

>>> import tileproof
>>> tileproof.logcumsumexp([0.0, -210.0])
array([0.00000000e+00, 6.28288051e-92])

Arrays may come from NumPy, torch or JAX.
"""

from . import npu, triton
from ._audits import (
    assert_grouped_matmul,
    assert_logcumsumexp,
    audit_grouped_matmul,
    audit_logcumsumexp,
)
from ._buffers import fields_of, uninitialised, workspace
from ._fuzz import fuzz_grouped_matmul, fuzz_logcumsumexp
from ._hivm import check_hivm
from ._kernels import Unsupported
from ._lines import (
    assert_log_softmax,
    assert_logcumsumexp_backward,
    assert_logsumexp,
    assert_softmax,
    audit_log_softmax,
    audit_logcumsumexp_backward,
    audit_logsumexp,
    audit_softmax,
    fuzz_log_softmax,
    fuzz_logcumsumexp_backward,
    fuzz_logsumexp,
    fuzz_softmax,
    log_softmax,
    logcumsumexp_backward,
    logsumexp,
    softmax,
)
from ._native import __version__
from ._operator import Operator, operator
from ._references import grouped_matmul, logcumsumexp
from ._report import AuditError, CheckReport, KernelError, Report
from ._result import FuzzResult
from ._source import Library, build
from ._views import as_view
from ._watch import perturbed

__all__ = [
    "AuditError",
    "CheckReport",
    "FuzzResult",
    "KernelError",
    "Library",
    "Operator",
    "Report",
    "Unsupported",
    "__version__",
    "as_view",
    "assert_grouped_matmul",
    "assert_log_softmax",
    "assert_logcumsumexp",
    "assert_logcumsumexp_backward",
    "assert_logsumexp",
    "assert_softmax",
    "audit_grouped_matmul",
    "audit_log_softmax",
    "audit_logcumsumexp",
    "audit_logcumsumexp_backward",
    "audit_logsumexp",
    "audit_softmax",
    "build",
    "check_hivm",
    "fields_of",
    "fuzz_grouped_matmul",
    "fuzz_log_softmax",
    "fuzz_logcumsumexp",
    "fuzz_logcumsumexp_backward",
    "fuzz_logsumexp",
    "fuzz_softmax",
    "grouped_matmul",
    "log_softmax",
    "logcumsumexp",
    "logcumsumexp_backward",
    "logsumexp",
    "npu",
    "operator",
    "perturbed",
    "softmax",
    "triton",
    "uninitialised",
    "workspace",
]
