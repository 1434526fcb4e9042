"""Findings that a user has chosen to live with."""

import fnmatch
from dataclasses import dataclass

from .. import _native
from ._launch_report import LaunchReport

#: It is no kind of finding, and waives a launch that could not be decided.
UNDECIDED = "undecided"


@dataclass(frozen=True)
class Waiver:
    """Shows one kind of finding as a warning, in the kernels whose names match a shell pattern."""

    kind: str
    kernel: str = "*"
    reason: str = ""

    def __post_init__(self) -> None:
        kinds = [*_native.FINDING_KINDS, UNDECIDED]
        if self.kind not in kinds:
            raise ValueError(f"{self.kind!r} is no kind of finding; choose from {', '.join(kinds)}")
        if not isinstance(self.kernel, str) or not isinstance(self.reason, str):
            raise ValueError("a waiver's kernel and reason are text")

    def __str__(self) -> str:
        return f"{self.kind} in {self.kernel}" + (f" ({self.reason})" if self.reason else "")

    def covers(self, kernel: str) -> bool:
        return fnmatch.fnmatchcase(kernel, self.kernel)

    def is_used_by(self, report: LaunchReport) -> bool:
        shown = {warning.kind for warning in report.warnings} | {report.verdict}
        return self.covers(report.kernel) and self.kind in shown
