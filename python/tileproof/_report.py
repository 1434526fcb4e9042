"""The reports of audits and of checks."""

import json
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from typing_extensions import Self

from ._alerts import Alert, to_sarif

_NOT_FINITE = ("inf", "-inf", "nan")


class Record(Mapping[str, Any]):
    """A JSON object whose fields are attributes as well as keys."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self.__dict__.update({name: _revived(value) for name, value in fields.items()})

    def __getitem__(self, name: str) -> Any:
        return self.__dict__[name]

    def __iter__(self) -> Iterator[str]:
        return (name for name in self.__dict__ if not name.startswith("_"))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return repr(dict(self))

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


def _revived(value: Any) -> Any:
    if isinstance(value, dict):
        return Record(value)
    if isinstance(value, list):
        return [_revived(item) for item in value]
    return float(value) if value in _NOT_FINITE else value


class Rendered(Record):
    """A whole report. It is true only if its verdict is the good one, and prints as text."""

    verdict: str
    assumptions: list[str]

    def __init__(self, json_text: str, text: str) -> None:
        super().__init__(json.loads(json_text))
        self._json, self._text = json_text, text

    def to_json(self) -> str:
        """What the command line prints with `--json`."""
        return self._json

    def __bool__(self) -> bool:
        return self.verdict in ("pass", "safe")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rendered) and self._json == other._json

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"<{self._text.splitlines()[0]}>"


class Report(Rendered):
    """An audit, with every field of `tileproof audit --json`. Infinities and NaN are floats."""

    grade: str
    doubt: str | None
    sufficient_tolerance: float | None
    violations: int
    max_ulp: float
    max_abs_error: float
    worst: Record | None
    failing_groups: list[int]
    diagnosis: list[str]
    warnings: list[str]


class AuditError(AssertionError):
    """An output that did not pass. Its message is the text of `report`."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report


class CheckReport(Rendered):
    """A check, with every field of `tileproof check --json`. It is true only if safe."""

    findings: list[Record]
    warnings: list[Record]
    obstacles: list[str]
    instructions: int
    _alerts: list[Alert]

    def _with_alerts(self, alerts: list[Alert]) -> Self:
        self._alerts = alerts
        return self

    def to_sarif(self) -> str:
        """What `--sarif` writes, with paths from the root of the current folder's repository."""
        return to_sarif(self._alerts, ".")


class KernelError(AssertionError):
    """A launch that is not safe. Its message is the text of `report`."""

    def __init__(self, report: CheckReport) -> None:
        super().__init__(report)
        self.report = report
