"""One process of `pytest --tileproof`: holds each test to the launches that it makes."""

import sys
from collections.abc import Generator
from contextlib import ExitStack
from dataclasses import asdict
from typing import Any

import pytest

from .._report import KernelError
from . import _replay, _sarif, device
from ._errors import SetupError
from ._launch_report import LaunchReport
from ._model import Launch
from ._summary import Entry, Summary
from ._waivers import Waiver

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

#: The most launches whose whole reports a failure shows.
SHOWN = 3


def project_waivers(config: pytest.Config) -> list[Waiver]:
    """Those of the nearest pyproject.toml, from pytest's root folder up."""
    folders = (config.rootpath, *config.rootpath.parents)
    path = next((it for folder in folders if (it := folder / "pyproject.toml").is_file()), None)
    if path is None:
        return []
    try:
        project = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        settings = project.get("tool", {}).get("tileproof", {})
        for unknown in settings.keys() - {"allow"}:
            raise ValueError(f"there is no setting {unknown!r}")
        return [Waiver(**entry) for entry in settings.get("allow", [])]
    except (ValueError, TypeError, AttributeError) as error:
        form = "each [[tool.tileproof.allow]] has a kind, and may have a kernel and a reason"
        raise pytest.UsageError(f"{path}: {error}; {form}") from error


def marked_waivers(item: pytest.Item) -> list[Waiver]:
    waivers = []
    for mark in item.iter_markers("tileproof_allow"):
        if not mark.args:
            raise ValueError("tileproof_allow needs a kind of finding")
        waivers += [Waiver(kind, **mark.kwargs) for kind in mark.args]
    return waivers


class Run:
    def __init__(self, config: pytest.Config) -> None:
        options = config.known_args_namespace
        self.of_project = project_waivers(config)
        self.out = options.tileproof_out and config.invocation_params.dir / options.tileproof_out
        self.sarif = options.tileproof_sarif and _sarif.destination(config, options.tileproof_sarif)
        self.alerts = _sarif.Gathered()
        stack = ExitStack()
        try:
            self.model = stack.enter_context(
                device(allow=self.of_project, all_configs=options.tileproof_all_configs)
            )
        except SetupError as error:
            raise pytest.UsageError(f"--tileproof: {error}") from error
        config.add_cleanup(stack.close)
        self.model._observe = self.observe
        self.summary = Summary(self.model.compilers, map(str, self.of_project))
        self.entries: list[Entry] = []
        self.refused: dict[str, LaunchReport] = {}
        self.folders: dict[str, str] = {}

    def pytest_configure(self, config: pytest.Config) -> None:
        # A thread that ends in an error, perhaps the model's, leaves its later launches unchecked.
        config.addinivalue_line(
            "filterwarnings", "error::pytest.PytestUnhandledThreadExceptionWarning"
        )
        is_worker = hasattr(config, "workerinput")
        if self.sarif and not is_worker:
            config.pluginmanager.register(_sarif.Log(config, self.sarif), "tileproof-sarif")

    def observe(self, launch: Launch) -> None:
        report = launch.report
        case = f"{report.defined_at} {report.verdict} {report.kinds} {report.place}"
        if self.out and case not in self.folders:
            self.folders[case] = str(_replay.write(launch, self.out))
        if not launch.is_accepted:
            self.refused.setdefault(case, report)
        names = [str(waiver) for waiver in launch.waivers]
        self.entries.append(Entry.of(report, launch.is_accepted, names, self.folders.get(case)))
        if self.sarif:
            self.alerts.add(_sarif.of_launch(report, launch.waivers))

    def take_failure(self) -> str:
        """The reports of the launches that were not accepted since it was last asked."""
        reports, self.refused = list(self.refused.values()), {}
        self.model.launches.clear()
        headlines = "; ".join(map(_headline, reports))
        return "\n\n".join([headlines, *map(str, reports[:SHOWN])]) if reports else ""

    def hold(self) -> Generator[None, Any, Any]:
        """Wraps a phase of a test. A launch fails it even if the test caught the error."""
        try:
            result = yield
        except (KeyboardInterrupt, pytest.exit.Exception):
            raise
        except BaseException as error:
            failure = self.take_failure()
            if not failure:
                raise
            if not isinstance(error, KernelError):
                failure += f"\nThe test then raised {type(error).__name__}: {error}"
            raise pytest.fail.Exception(failure, pytrace=False) from None
        if failure := self.take_failure():
            pytest.fail(failure, pytrace=False)
        return result

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, Any, Any]:
        self.model.waivers = self.of_project + marked_waivers(item)
        return (yield from self.hold())

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Generator[None, Any, Any]:
        return (yield from self.hold())

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_teardown(self) -> Generator[None, Any, Any]:
        try:
            return (yield from self.hold())
        finally:
            self.model.waivers = self.of_project

    def attach(self, report: Any) -> Any:
        """A report's attributes reach the main process under pytest-xdist."""
        report.tileproof_launches = [asdict(entry) for entry in self.entries]
        report.tileproof_waivers = [str(waiver) for waiver in self.model.waivers]
        report.tileproof_alerts = self.alerts.take()
        self.entries = []
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, Any]:
        return self.attach((yield))

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self) -> Generator[None, Any, Any]:
        """A file may launch a kernel as it is imported."""
        report = self.attach((yield))
        if failure := self.take_failure():
            report.outcome, report.longrepr = "failed", failure
        return report

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self.summary.add(report)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.summary.add(report)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section("tileproof")
        for line in self.summary.lines():
            terminalreporter.line(line)


def _headline(report: LaunchReport) -> str:
    """A short summary of pytest's shows only this line."""
    causes = [finding.message for finding in report.findings] + report.faults + report.obstacles
    cause = causes[0].splitlines()[0]
    return f"{report.trouble} in {report.kernel} at {report.place}: {cause}"
