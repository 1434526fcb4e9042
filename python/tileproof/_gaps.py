"""What keeps a whole campaign from passing, when no case failed."""

from dataclasses import dataclass
from typing import Any

from . import _native
from ._report import Report


@dataclass(frozen=True)
class Gaps:
    """It is true if there is any."""

    #: The families of which every case was declined, though the kernel should take them.
    untested: tuple[str, ...]
    #: Every case that ran is too small to be in a family.
    has_shown_nothing: bool
    #: The positions of a line in which a lost input shows, if the cases have longer lines.
    reach: int | None
    #: A tolerance that covers every undecided case, if there are some and one does.
    tolerance: float | None

    def __bool__(self) -> bool:
        return bool(self.sentences())

    def sentences(self) -> list[str]:
        """Each gap, and the step that closes it."""
        sentences = []
        if self.has_shown_nothing:
            sentences.append("No case that it took is large enough to show a fault.")
        elif self.untested:
            sentences.append(
                "It declined whole families of cases, so their faults could not show. If the "
                f"kernel is never given such inputs, pass may_decline={list(self.untested)}."
            )
        if self.tolerance is not None:
            sentences.append(f"tolerance={self.tolerance} covers the errors of every case.")
        if self.reach is not None:
            sentences.append(
                f"Under so wide a bound, a lost input shows only in the first {self.reach} "
                f"positions of a line. Pass max_elements={self.reach} to test no further."
            )
        return sentences


def find_gaps(
    planned: _native.Campaign, trials: list[dict[str, Any]], may_decline: frozenset[str]
) -> Gaps:
    of_case = planned.families()
    required = {family for families in of_case for family in families} - may_decline
    ran = {f for trial in trials if trial["status"] != "declined" for f in of_case[trial["case"]]}
    undecided = [trial for trial in trials if trial["status"] == "undecided"]
    # A case whose launch is undecided has no audit.
    audits = [Report(*trial["report"]) for trial in undecided if "report" in trial]
    tolerances = [r.sufficient_tolerance for r in audits if r.sufficient_tolerance is not None]
    return Gaps(
        untested=tuple(family for family in _native.FAMILIES if family in required - ran),
        has_shown_nothing=not ran,
        reach=planned.reach(),
        tolerance=max(tolerances, default=None) if len(tolerances) == len(undecided) else None,
    )
