"""The options of `pytest --tileproof`. Without that flag it does nothing."""

from pathlib import Path

import pytest

MARKER = (
    "tileproof_allow(*kinds, kernel='*', reason=''): under --tileproof, show these kinds of "
    "finding as warnings, in the kernels whose names match."
)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tileproof", "Triton launches on a model of the Ascend 910B")
    group.addoption(
        "--tileproof",
        action="store_true",
        help="compile, check and run each Triton launch on the model; a faulty one fails its test",
    )
    group.addoption(
        "--tileproof-all-configs",
        action="store_true",
        help="check every autotuned configuration that compiles, and not only the one that is used",
    )
    group.addoption(
        "--tileproof-out",
        type=Path,
        metavar="FOLDER",
        help="write a page and a replay for each kernel's first launch, and for each new finding",
    )
    group.addoption(
        "--tileproof-sarif",
        type=Path,
        metavar="FILE",
        help="write the findings of the whole run as SARIF, for code scanning",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """The device must be there before any conftest.py imports a kernel."""
    options = early_config.known_args_namespace
    if options.tileproof:
        from .triton._pytest_run import Run

        early_config.pluginmanager.register(Run(early_config), "tileproof-run")
    elif options.tileproof_all_configs or options.tileproof_out or options.tileproof_sarif:
        flags = "--tileproof-sarif, --tileproof-all-configs and --tileproof-out"
        raise pytest.UsageError(f"{flags} need --tileproof")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", MARKER)
