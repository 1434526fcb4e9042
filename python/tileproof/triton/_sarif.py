"""Gathers the alerts of a whole run of pytest into one SARIF file."""

import copy
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pytest

from .. import _alerts, _native
from .._alerts import Alert, Cited
from ._launch_report import LaunchReport
from ._waivers import UNDECIDED, Waiver

FLAG = "--tileproof-sarif"
#: pytest reads files with these endings.
INPUTS = (".py", ".toml", ".ini", ".cfg")


def destination(config: pytest.Config, name: Path) -> Path:
    """Refuses a file that cannot be written, or that pytest needs."""
    if name == Path("-"):
        raise pytest.UsageError(f"{FLAG} -: the report goes to standard output; name a file")
    path = config.invocation_params.dir / name
    if path.resolve().suffix in INPUTS:
        raise pytest.UsageError(f"{FLAG} {name}: pytest reads such a file; choose another")
    junit = getattr(config.known_args_namespace, "xmlpath", None)
    if junit and path.resolve() == Path(junit).resolve():
        raise pytest.UsageError(f"{FLAG} {name}: --junit-xml is written to it; choose another")
    try:
        _native.check_writable(path)
    except OSError as error:
        raise pytest.UsageError(f"{FLAG} {error}") from error
    return path


def of_launch(report: LaunchReport, waivers: Iterable[Waiver]) -> list[Alert]:
    """`waivers` are those that the launch used."""
    by_kind = {waiver.kind: str(waiver) for waiver in waivers}
    alerts = [copy.deepcopy(alert) for alert in report._alerts if not _is_of_the_compiler(alert)]
    for alert in alerts:
        if alert["waiver"] or alert["rule"] == UNDECIDED:
            alert["waiver"] = by_kind.get(alert["rule"], alert["waiver"])
    return alerts


def _is_of_the_compiler(alert: Alert) -> bool:
    """The compiler places a Triton kernel's flags, so no edit could close such an alert."""
    return alert["rule"] == "flag-reuse" and alert["level"] != "error"


def _case(alert: Alert) -> tuple[Any, ...]:
    """Many launches show one fault, with other sizes in its message."""
    lines = [(cited["file"], cited["line"]) for cited in alert["cited"]]
    home = alert["homes"][0]
    gravity = (alert["level"], alert["waiver"] or "")
    return (home["file"], home["line"], alert["subject"], alert["rule"], *lines, gravity)


def _rank(alert: Alert) -> tuple[str, str]:
    """Which one of a case is kept must not depend on the order in which workers end."""
    return alert["message"], str(alert["homes"])


class Gathered:
    """One alert for each case."""

    def __init__(self) -> None:
        self.alerts: dict[str, Alert] = {}

    def add(self, alerts: Iterable[Alert]) -> None:
        for alert in alerts:
            case = str(_case(alert))
            self.alerts[case] = min(self.alerts.get(case, alert), alert, key=_rank)

    def take(self) -> list[Alert]:
        alerts = [self.alerts[case] for case in sorted(self.alerts)]
        self.alerts = {}
        return alerts


class Log:
    """A plugin of the main process. A run that fails, stops or checks nothing leaves an error."""

    def __init__(self, config: pytest.Config, path: Path) -> None:
        self.path = path
        self.root = config.rootpath
        self.gathered = Gathered()
        self.has_launched = False
        self.has_failed = False
        self.files: set[str] = set()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self.add(report, line=None)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.files.add(report.fspath)
        self.add(report, report.location[1] if report.location[0] == report.fspath else None)

    def add(self, report: pytest.TestReport | pytest.CollectReport, line: int | None) -> None:
        """pytest counts lines from 0."""
        alerts: list[Alert] = getattr(report, "tileproof_alerts", [])
        self.gathered.add(alerts)
        self.has_launched |= bool(getattr(report, "tileproof_launches", []))
        self.has_failed |= report.failed
        is_explained = any(it["level"] == "error" and not it["waiver"] for it in alerts)
        if report.failed and not is_explained:
            home = Cited(file=report.fspath, line=(line or 0) + 1, label="the test")
            message = f"{report.nodeid} failed, though no launch of it was found faulty."
            function = report.nodeid.partition("[")[0]
            self.gathered.add([_alerts.error("failed", message, function, home)])

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if exitstatus not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
            if exitstatus != pytest.ExitCode.TESTS_FAILED or not self.has_failed:
                self.doubt(
                    f"pytest ended with status {int(exitstatus)}, so tests may not have run."
                )
        elif not self.has_launched:
            self.doubt("No test launched a kernel, so nothing was checked.")
        try:
            _native.write_atomically(self.path, _alerts.to_sarif(self.gathered.take(), self.root))
        except OSError as error:
            pytest.exit(f"{FLAG} {error}", pytest.ExitCode.USAGE_ERROR)

    def doubt(self, message: str) -> None:
        home = Cited(file=min(self.files, default="."), line=1, label="the tests")
        self.gathered.add([_alerts.error(UNDECIDED, message, "pytest", home)])
