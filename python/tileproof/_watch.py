"""What surrounds a call of source: how its builtins err, and who is told of its report."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from ._report import CheckReport

WAYS = ("none", "up", "down", "random")


@dataclass(frozen=True)
class Perturbation:
    way: str = "none"
    exp_ulp: float = 2.0
    log_ulp: float = 2.0


perturbation: ContextVar[Perturbation] = ContextVar("perturbation")
#: A campaign takes the reports, so a call that returns does not raise and its output is audited.
reports: ContextVar[list[CheckReport]] = ContextVar("reports")


@contextmanager
def perturbed(way: str, exp_ulp: float = 2.0, log_ulp: float = 2.0) -> Iterator[None]:
    """Makes the builtins for exp, log and division use their whole error, in calls of source.

    `way` is "up", "down", "random" or "none".
    """
    if way not in WAYS:
        raise ValueError(f"unknown way {way!r}; choose from {', '.join(WAYS)}")
    if not all(0.5 <= ulp < float("inf") for ulp in (exp_ulp, log_ulp)):
        raise ValueError("the error of exp and of log must be 0.5 ULP or more")
    token = perturbation.set(Perturbation(way, exp_ulp, log_ulp))
    try:
        yield
    finally:
        perturbation.reset(token)


@contextmanager
def taking_reports() -> Iterator[list[CheckReport]]:
    taken: list[CheckReport] = []
    token = reports.set(taken)
    try:
        yield taken
    finally:
        reports.reset(token)
