"""The result of a campaign."""

import textwrap
from dataclasses import dataclass, field
from typing import Any

from ._arrays import Array
from ._report import Report


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FuzzResult:
    """What a campaign found. It is true only if its verdict is "pass", and prints as text."""

    #: "pass", "fail" or "undecided".
    verdict: str
    #: The cases that were tried, up to and including the first that failed.
    cases: int
    #: How many of them the kernel declined, and how many were undecided.
    declined: int
    undecided: int
    #: The families of cases of which it declined every one, but for those in `may_decline`.
    untested: tuple[str, ...] = ()
    #: The weakest grade of a case that passed.
    grade: str | None
    seed: int
    #: The number and description of the case that failed, or else of the first undecided one.
    case: int | None = None
    description: str | None = None
    #: The audit of the shrunk case, or of that undecided one.
    report: Report | None = None
    #: The traceback, or why the kernel's result cannot be an output.
    error: str | None = None
    #: The shrunk case, by the names of the reference's arguments, laid out as the kernel got it.
    inputs: dict[str, Any] = field(default_factory=dict)
    #: What the kernel returned for it: a tuple, if the operator has several outputs.
    output: Array | tuple[Array, ...] | None = None
    #: Source that fails for as long as `kernel` has the fault.
    reproducer: str | None = None
    #: With `keep_going`: a result for each group of failures, whose `cases` counts that group.
    faults: tuple["FuzzResult", ...] = ()
    _headline: str = ""

    @property
    def input(self) -> Any:
        """The shrunk `x`, or None if nothing failed."""
        return self.inputs.get("x")

    @property
    def dim(self) -> int | None:
        """The dimension along which a scan of `input` fails."""
        return self.inputs.get("dim")

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FuzzResult) and self._identity() == other._identity()

    def _identity(self) -> tuple[object, ...]:
        outputs = self.output if isinstance(self.output, tuple) else (self.output,)
        values: list[Any] = [*self.inputs.values(), *outputs]
        contents = [(v.shape, v.tobytes()) if hasattr(v, "shape") else v for v in values]
        return self._headline, self.grade, self.report, self.reproducer, contents, self.faults

    def __str__(self) -> str:
        headline = textwrap.fill(self._headline, 100, break_on_hyphens=False)
        if self.faults:
            return "\n\n".join([headline, *map(str, self.faults)])
        parts = [headline, self.error, self.report]
        if self.reproducer is not None:
            parts.append("To reproduce it:\n\n" + textwrap.indent(self.reproducer, "    "))
        return "\n\n".join(str(part).rstrip() for part in parts if part is not None)

    def __repr__(self) -> str:
        return f"<{self._headline}>"
