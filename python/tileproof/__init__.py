"""Correctly rounded references, audits and fuzzers for accelerator kernels.

>>> import tileproof
>>> tileproof.logcumsumexp([0.0, -210.0])
array([0.00000000e+00, 6.28288051e-92])

Arrays may come from NumPy, torch or JAX.
"""

from . import triton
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
    "Report",
    "Unsupported",
    "__version__",
    "as_view",
    "assert_grouped_matmul",
    "assert_logcumsumexp",
    "audit_grouped_matmul",
    "audit_logcumsumexp",
    "Operator",
    "operator",
    "build",
    "fields_of",
    "check_hivm",
    "fuzz_grouped_matmul",
    "fuzz_logcumsumexp",
    "grouped_matmul",
    "logcumsumexp",
    "perturbed",
    "triton",
    "uninitialised",
    "workspace",
]
