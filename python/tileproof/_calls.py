"""One call of any operator, as the native module takes it."""

import os
import warnings
from dataclasses import dataclass

from . import _native, _settings
from ._arrays import Array, Operands, Packed, unpack
from ._report import AuditError, Report


@dataclass(frozen=True)
class Call:
    #: With the operator's name.
    settings: _settings.Settings
    operands: Operands
    dim: int = 0

    def reference(self) -> list[Array]:
        """Its warning names the caller of the function that calls this."""
        outputs, warning = _native.reference(
            _settings.encode(self.settings), self.operands, self.dim
        )
        if warning is not None:
            warnings.warn(warning, RuntimeWarning, stacklevel=3)
        return [unpack(output) for output in outputs]

    def audit(
        self, actual: list[Packed], demand: _settings.Settings, html: str | os.PathLike[str] | None
    ) -> Report:
        settings = _settings.encode(self.settings, demand)
        return Report(*_native.audit(settings, self.operands, self.dim, actual, html))


def passed(report: Report) -> Report:
    __tracebackhide__ = True
    if not report:
        raise AuditError(report)
    return report
