"""Deals a campaign's batches to this process or to an executor, and sums up what they found."""

import dataclasses
import functools
import itertools
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any, TypeAlias

from . import _native
from ._arrays import unpack
from ._kernels import Adapter, values_of
from ._report import Report
from ._reproducer import spell_call, spell_values
from ._result import FuzzResult

Trial: TypeAlias = dict[str, Any]

#: Batches that are submitted ahead of the one that is awaited.
_LOOKAHEAD = 128
_WEAKEST_FIRST = ("serial", "tree", "bounded", "exact", "undecided", "none")


@dataclass(frozen=True)
class Campaign:
    adapter: Adapter
    #: As the native module reads them.
    settings: str
    seed: int
    #: `logcumsumexp` or `grouped_matmul`.
    function: str
    #: The keywords that repeat the audit of one output, and those that repeat the campaign.
    audit_keywords: Mapping[str, Any]
    keywords: Mapping[str, Any]

    def run(self, executor: Any, only: int | None) -> FuzzResult:
        batches = _planned(self.settings).batches()
        total = batches[-1][1]
        if only is not None and only >= total:
            raise ValueError(f"the campaign has cases 0 to {total - 1}, not {only}")
        if only is not None:
            batches = [(only, only + 1)]
        tasks = [functools.partial(_run, self.settings, self.adapter, *b) for b in batches]
        trials: list[Trial] = []
        with closing(_results(tasks, executor)) as results:
            for batch in results:
                trials += batch
                if trials[-1]["status"] == "fail":
                    break
        return self._sum_up(trials, total)

    def _sum_up(self, trials: list[Trial], total: int) -> FuzzResult:
        counts = Counter(trial["status"] for trial in trials)
        grades = {trial.get("grade") for trial in trials}
        result = FuzzResult(
            verdict="pass" if counts["pass"] else "undecided",
            cases=len(trials),
            declined=counts["declined"],
            undecided=counts["undecided"],
            grade=next((grade for grade in _WEAKEST_FIRST if grade in grades), None),
            seed=self.seed,
        )
        declined = f" It declined {counts['declined']}." if counts["declined"] else ""
        summary = f"The kernel passed {counts['pass']} of {len(trials)} cases.{declined}"
        shown = next((t for s in ("fail", "undecided") for t in trials if t["status"] == s), None)
        if shown is not None:
            result = self._with_case(result, shown)
            where = f"case {result.case} of {total} ({result.description})"
            summary += f" The first undecided one is {where}."
            if result.verdict == "fail":
                summary = f"The kernel fails {where}. Shrinking took {shown['calls']} calls."
        headline = f"{result.verdict.upper()}: {self.function}, seed {self.seed}. {summary}"
        return dataclasses.replace(result, _headline=headline)

    def _with_case(self, result: FuzzResult, trial: Trial) -> FuzzResult:
        result = dataclasses.replace(
            result,
            verdict=trial["status"],
            case=trial["case"],
            description=trial["description"],
            report=Report(*trial["report"]) if "report" in trial else None,
            error=trial.get("error"),
        )
        if result.verdict != "fail":
            return result
        inputs = values_of(trial["operands"], trial["dim"])
        return dataclasses.replace(
            result,
            inputs=inputs,
            output=None if trial["output"] is None else unpack(trial["output"]),
            reproducer=self._reproducer(inputs, trial["case"]),
        )

    def _reproducer(self, inputs: dict[str, Any], case: int) -> str:
        lines = spell_values(inputs)
        if lines is None:
            call = spell_call(f"fuzz_{self.function}", ["kernel"], {**self.keywords, "only": case})
            return f"import tileproof\n\nassert {call}\n"
        arguments = list(inputs)
        arguments.insert(1 if "dim" in inputs else 4, "actual")
        lines += [
            f"actual = {self.adapter.convention.spell(inputs)}",
            spell_call(f"assert_{self.function}", arguments, self.audit_keywords),
        ]
        return "\n".join(lines) + "\n"


@functools.lru_cache(maxsize=2)
def _planned(settings: str) -> _native.Campaign:
    return _native.Campaign(settings)


def _run(settings: str, adapter: Adapter, start: int, end: int) -> list[Trial]:
    """A failure is shrunk where it is found, since only a worker may have the device."""
    return _planned(settings).run(start, end, adapter)


def _results(
    tasks: Iterable[Callable[[], list[Trial]]], executor: Any
) -> Generator[list[Trial], None, None]:
    """In the order of the tasks, whichever finishes first. Closing it cancels the rest."""
    if executor is None:
        yield from (task() for task in tasks)
        return
    if not callable(getattr(executor, "submit", None)):
        kind = type(executor).__name__
        raise TypeError(f"executor must be a Dask client or a concurrent.futures one, not {kind}")
    # Dask takes a task for a pure function unless told otherwise, and may reuse its result.
    options = {"pure": False} if hasattr(executor, "get_executor") else {}
    submitted = (executor.submit(task, **options) for task in tasks)
    pending: deque[Any] = deque()
    try:
        pending.extend(itertools.islice(submitted, _LOOKAHEAD))
        while pending:
            yield pending[0].result()
            pending.popleft()
            pending.extend(itertools.islice(submitted, 1))
    finally:
        for future in pending:
            future.cancel()
