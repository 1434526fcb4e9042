"""Tries one case of a campaign. If the kernel calls source, the launches are judged too."""

import math
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from . import _native, _watch
from ._arrays import Operands
from ._kernels import Adapter, Answer
from ._report import CheckReport, Record, Report

Trial: TypeAlias = dict[str, Any]

#: Sizes in one step of this many doublings count as alike.
_DOUBLINGS = 8


@dataclass(frozen=True)
class Fault:
    """What tells one fault from another. It prints as a phrase."""

    phrase: str
    #: It is a finding of a launch's check. Otherwise it shows in what the kernel returns or raises.
    is_of_launch: bool = False


def _fault_of(finding: Record) -> Fault:
    where = "".join(f" at {place.file}:{place.line}" for place in finding.places[:1])
    return Fault(finding.kind + where, is_of_launch=True)


@dataclass
class _Watched:
    """A kernel as one case and its shrinking call it."""

    adapter: Adapter
    perturbation: _watch.Perturbation
    #: The one fault that counts. With none, a finding of any launch comes before the output.
    sought: Fault | None = None
    #: Findings never hide the output.
    wants_output: bool = False
    #: Those of its first call.
    reports: list[CheckReport] | None = None
    #: What the launches of any call have had.
    faults: dict[Fault, CheckReport] = field(default_factory=dict)

    def __call__(self, operands: Operands, dim: int, view: str) -> Answer:
        errors = self.perturbation
        with _watch.perturbed(errors.way, errors.exp_ulp, errors.log_ulp):
            with _watch.taking_reports() as reports:
                answer = self.adapter(operands, dim, view)
        if self.reports is None:
            self.reports = reports
        faults = {_fault_of(found): report for report in reports for found in report.findings}
        self.faults |= faults
        if not self.wants_output:
            self.sought = self.sought or next(iter(faults), None)
            if self.sought in faults:
                return self.sought.phrase, str(faults[self.sought])
        was_stopped = answer is not None and answer[0] == "KernelError" and not all(reports)
        # Past an obstacle the values are not known, so they show nothing.
        is_unknown = any(report.verdict == "undecided" for report in reports)
        return None if was_stopped or is_unknown else answer


@dataclass(frozen=True)
class Trier:
    """It is sent to a worker, which builds the cases."""

    adapter: Adapter
    exp_ulp: float
    log_ulp: float

    def shrunk(self, cases: _native.Campaign, case: int, sought: Fault | None = None) -> Trial:
        wants_output = sought is not None and not sought.is_of_launch
        kernel = _Watched(self.adapter, self._perturbation(case), sought, wants_output)
        return _with_launches(cases.try_case(case, kernel, True, wants_output), kernel)

    def surveyed(self, cases: _native.Campaign, case: int) -> Trial:
        """It lists all of its `faults`, and has none of its arrays."""
        kernel = _Watched(self.adapter, self._perturbation(case), wants_output=True)
        trial = _with_launches(cases.try_case(case, kernel, False, False), kernel)
        faults = [*kernel.faults, *([fault_of(trial)] if trial["status"] == "fail" else [])]
        if not faults:
            return trial
        return {"status": "fail", "case": case, "faults": faults}

    def _perturbation(self, case: int) -> _watch.Perturbation:
        return _watch.Perturbation(_watch.WAYS[case % len(_watch.WAYS)], self.exp_ulp, self.log_ulp)


def _with_launches(trial: Trial, kernel: _Watched) -> Trial:
    reports = kernel.reports or []
    if reports:
        trial["perturbation"] = kernel.perturbation
    undecided = next((report for report in reports if report.verdict == "undecided"), None)
    if trial["status"] == "declined" and undecided is not None:
        trial |= {"status": "undecided", "error": str(undecided)}
    if kernel.sought is not None and trial.get("error_kind") == kernel.sought.phrase:
        trial["fault"] = kernel.sought
    return trial


def fault_of(trial: Trial) -> Fault:
    """That of a failed trial. Wrong outputs are told apart by their symptom and their shape."""
    if "error_kind" in trial:
        fault: Fault = trial.get("fault", Fault(trial["error_kind"]))
        return fault
    inputs = dict(trial["operands"])
    _, shape, _ = inputs.get("input", trial["outputs"][0])
    doublings = max(math.prod(shape), 1).bit_length() - 1
    size = f"under 2^{(doublings // _DOUBLINGS + 1) * _DOUBLINGS} elements"
    where = f"{_position(shape, trial['dim'])}, {size}" if "input" in inputs else size
    return Fault(f"{_symptom(Report(*trial['report']))} ({where})")


def _position(shape: list[int], dim: int) -> str:
    dim %= max(len(shape), 1)
    has_before = math.prod(shape[:dim]) > 1
    if math.prod(shape[dim + 1 :]) > 1:
        return "a middle dimension" if has_before else "the first dimension"
    return "the last dimension" if has_before else "one line"


def _symptom(report: Report) -> str:
    element = report.worst
    if element is None:
        return "a wrong result"
    if not math.isfinite(element.expected):
        return "a wrong result beside an infinity or a NaN"
    if not math.isfinite(element.actual):
        return f"{element.actual} for a finite result"
    return "a wrong result" if report.grade == "none" else "an inaccurate result"
