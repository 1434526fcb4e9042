"""The summary that ends a run of `pytest --tileproof`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ._launch_report import LaunchReport


@dataclass(frozen=True)
class Entry:
    """All that the summary needs of one launch."""

    kernel: str
    defined_at: str
    verdict: str
    is_accepted: bool
    trouble: str
    place: str
    waivers: list[str]
    folder: str | None

    @classmethod
    def of(
        cls, report: LaunchReport, is_accepted: bool, waivers: list[str], folder: str | None
    ) -> "Entry":
        return cls(
            kernel=report.kernel,
            defined_at=report.defined_at,
            verdict=report.verdict,
            is_accepted=is_accepted,
            trouble=report.trouble,
            place=report.place,
            waivers=waivers,
            folder=folder,
        )


def _count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def _launches(number: int) -> str:
    return _count(number, "launch", "launches")


class Summary:
    def __init__(self, compilers: str, waivers: Iterable[str]) -> None:
        self.compilers = compilers
        self.verdicts: Counter[str] = Counter()
        self.kernels: set[str] = set()
        #: For each kind of trouble in each kernel: the first launch, its test, and how many.
        self.troubles: dict[tuple[str, str], tuple[Entry, str, int]] = {}
        #: How many launches each waiver was used for.
        self.waivers = Counter(dict.fromkeys(waivers, 0))
        self.launching: set[str] = set()
        self.passed: set[str] = set()

    def add(self, report: Any) -> None:
        """Takes the report of a phase of a test, or of the import of a file."""
        if report.when == "call":
            self.waivers.update(dict.fromkeys(getattr(report, "tileproof_waivers", []), 0))
            self.passed.update([report.nodeid] if report.passed else [])
        for fields in getattr(report, "tileproof_launches", []):
            entry = Entry(**fields)
            is_waived = entry.is_accepted and bool(entry.waivers)
            self.verdicts["waived" if is_waived else entry.verdict] += 1
            self.kernels.add(entry.defined_at)
            self.launching.add(report.nodeid)
            self.waivers.update(set(entry.waivers))
            if not entry.is_accepted:
                case = (entry.defined_at, entry.trouble)
                first, test, count = self.troubles.get(case, (entry, report.nodeid, 0))
                self.troubles[case] = (first, test, count + 1)

    def lines(self) -> Iterator[str]:
        names = ["safe", "faulty", "undecided", *(["waived"] if self.verdicts["waived"] else [])]
        verdicts = (f"{self.verdicts[name]:,} {name}" for name in names)
        launches = _launches(self.verdicts.total())
        yield f"{launches} of {_count(len(self.kernels), 'kernel')}: {', '.join(verdicts)}."
        for _, (entry, test, count) in sorted(self.troubles.items()):
            yield f"{entry.trouble}: {entry.kernel} at {entry.place}"
            yield f"  {_launches(count)}, first in {test}"
            if entry.folder:
                yield f"  page and replay: {entry.folder}"
        for waiver, count in sorted(self.waivers.items()):
            yield f"waived {_launches(count)}: {waiver}" if count else f"unused waiver: {waiver}"
        if idle := self.passed - self.launching:
            yield f"{_count(len(idle), 'passing test')} launched no kernel, such as {min(idle)}."
        yield f"Compiled by {self.compilers}. Nothing ran on an accelerator."
