"""Deals a campaign's batches to this process or to an executor, and sums up what they found."""

import dataclasses
import functools
import itertools
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from . import _native
from ._arrays import unpack
from ._gaps import find_gaps
from ._kernels import Convention
from ._report import Report
from ._reproducer import spell_values
from ._result import FuzzResult
from ._trials import Fault, Trial, Trier, fault_of

#: Batches that are submitted ahead of the one that is awaited.
_LOOKAHEAD = 128
_WEAKEST_FIRST = ("serial", "running", "saved", "tree", "bounded", "exact", "undecided", "none")


@dataclass(frozen=True)
class Plan:
    """All that decides the cases. A worker builds them from it."""

    #: As the native module reads them.
    settings: str
    strided: bool


@dataclass(frozen=True)
class Campaign:
    trier: Trier
    plan: Plan
    #: The families of cases that need not run.
    may_decline: frozenset[str]
    seed: int
    #: The reference's name within the package, such as `npu.grouped_matmul`.
    function: str
    #: The call that repeats the audit of one output, and the keywords that repeat the campaign.
    assertion: Convention
    keywords: Mapping[str, Any]

    def run(self, executor: Any, only: int | None, keep_going: bool) -> FuzzResult:
        batches = _planned(self.plan).batches()
        total = batches[-1][1]
        if only is not None and only >= total:
            raise ValueError(f"the campaign has cases 0 to {total - 1}, not {only}")
        if only is not None:
            batches = [(only, only + 1)]
        run = _survey if keep_going else _run
        tasks = [functools.partial(run, self.plan, self.trier, *batch) for batch in batches]
        trials: list[Trial] = []
        with closing(_results(tasks, executor)) as results:
            for batch in results:
                trials += batch
                if trials[-1]["status"] == "fail" and not keep_going:
                    break
        if keep_going and any(trial["status"] == "fail" for trial in trials):
            return self._group(trials, total, executor)
        return self._sum_up(trials, total, is_whole=only is None)

    def _group(self, trials: list[Trial], total: int, executor: Any) -> FuzzResult:
        """Shrinks the first case of each fault. Faults that shrink to the same are one."""
        cases_of: dict[Fault, list[int]] = {}
        for trial in trials:
            for fault in trial.get("faults", ()):
                cases_of.setdefault(fault, []).append(trial["case"])
        firsts = [(cases[0], fault) for fault, cases in cases_of.items()]
        tasks = [functools.partial(_shrink, self.plan, self.trier, *first) for first in firsts]
        groups: dict[Fault, tuple[Trial, set[int]]] = {}
        for (fault, cases), [shrunk] in zip(
            cases_of.items(), _results(tasks, executor), strict=True
        ):
            if shrunk["status"] != "fail":
                shrunk = {**shrunk, "status": "fail", "error": "It did not fail a second time."}
            group = fault_of(shrunk) if "operands" in shrunk else fault
            groups.setdefault(group, (shrunk, set()))[1].update(cases)
        counts = Counter(trial["status"] for trial in trials)
        whole = FuzzResult(
            verdict="fail",
            cases=len(trials),
            declined=counts["declined"],
            undecided=counts["undecided"],
            grade=None,
            seed=self.seed,
        )
        faults = []
        for number, (group, (shrunk, failing)) in enumerate(groups.items(), 1):
            where = f"case {shrunk['case']} ({shrunk['description']})"
            extent = f"It shows in {len(failing)} of the cases, such as {where}."
            headline = f"Fault {number}: {group.phrase}. {extent}"
            found = self._with_case(whole, shrunk)
            faults.append(dataclasses.replace(found, cases=len(failing), _headline=headline))
        headline = (
            f"FAIL: {self.function}, seed {self.seed}. The kernel fails {counts['fail']} of "
            f"{total} cases. The groups of faults are {len(faults)}."
        )
        return dataclasses.replace(
            faults[0], cases=len(trials), faults=tuple(faults), _headline=headline
        )

    def _sum_up(self, trials: list[Trial], total: int, is_whole: bool) -> FuzzResult:
        trials = _settle_trivial(trials)
        counts = Counter(trial["status"] for trial in trials)
        grades = {trial["grade"] for trial in trials if trial["status"] == "pass"}
        result = FuzzResult(
            verdict="pass" if counts["pass"] else "undecided",
            cases=len(trials),
            declined=counts["declined"],
            undecided=counts["undecided"],
            grade=next((grade for grade in _WEAKEST_FIRST if grade in grades), None),
            seed=self.seed,
        )
        sentences = [f"The kernel passed {counts['pass']} of {len(trials)} cases."]
        if counts["declined"]:
            sentences.append(f"It declined {counts['declined']}.")
        shown = next((t for s in ("fail", "undecided") for t in trials if t["status"] == s), None)
        if shown is not None:
            result = self._with_case(result, shown)
            where = f"case {result.case} of {total} ({result.description})"
            sentences.append(f"The first undecided one is {where}.")
            if result.verdict == "fail":
                sentences = [f"The kernel fails {where}. Shrinking took {shown['calls']} calls."]
        if is_whole and result.verdict != "fail":
            gaps = find_gaps(_planned(self.plan), trials, self.may_decline)
            if gaps:
                result = dataclasses.replace(result, verdict="undecided", untested=gaps.untested)
                sentences += gaps.sentences()
            limit = self.keywords.get("max_elements", _native.MAX_ELEMENTS)
            if limit < _native.MAX_ELEMENTS:
                sentences.append(f"It was given no tensor of over {limit:,} elements.")
        headline = f"{result.verdict.upper()}: {self.function}, seed {self.seed}."
        return dataclasses.replace(result, _headline=" ".join([headline, *sentences]))

    def _with_case(self, result: FuzzResult, trial: Trial) -> FuzzResult:
        result = dataclasses.replace(
            result,
            verdict=trial["status"],
            case=trial["case"],
            description=trial["description"],
            report=Report(*trial["report"]) if "report" in trial else None,
            error=trial.get("error"),
        )
        if "operands" not in trial:
            return result
        outputs = tuple(map(unpack, trial["outputs"]))
        inputs = self.trier.adapter.values_of(trial["operands"], trial["dim"], trial["view"])
        return dataclasses.replace(
            result,
            inputs=inputs,
            output=outputs if len(outputs) > 1 else next(iter(outputs), None),
            reproducer=self._reproducer(inputs, trial),
        )

    def _reproducer(self, inputs: dict[str, Any], trial: Trial) -> str:
        listed = self.assertion.listed
        lines = spell_values({n: v for n, v in inputs.items() if v is not None or n not in listed})
        if lines is None:
            keywords = {**self.keywords, "only": trial["case"]}
            call = Convention(("kernel",), constants=keywords).spell(self._named("fuzz"), {})
            return f"import tileproof\n\nassert {call}\n"
        call = f"actual = {self.trier.adapter.convention.spell('kernel', inputs, trial['view'])}"
        errors = trial.get("perturbation")
        if errors is not None and errors.way != "none":
            lines.append(f"with tileproof.perturbed{dataclasses.astuple(errors)}:")
            call = f"    {call}"
        lines += [call, self.assertion.spell(self._named("assert"), inputs)]
        return "\n".join(lines) + "\n"

    def _named(self, verb: str) -> str:
        *modules, function = self.function.split(".")
        return ".".join(["tileproof", *modules, f"{verb}_{function}"])


def _settle_trivial(trials: list[Trial]) -> list[Trial]:
    """A case whose data cannot tell a trivial output from a right one leaves it to the others."""
    status = "pass" if any(trial["status"] == "pass" for trial in trials) else "undecided"
    return [{**t, "status": status} if t["status"] == "trivial" else t for t in trials]


@functools.lru_cache(maxsize=2)
def _planned(plan: Plan) -> _native.Campaign:
    return _native.Campaign(plan.settings, plan.strided)


def _run(plan: Plan, trier: Trier, start: int, end: int) -> list[Trial]:
    """A failure is shrunk where it is found, since only a worker may have the device."""
    trials = []
    for case in range(start, end):
        trials.append(trier.shrunk(_planned(plan), case))
        if trials[-1]["status"] == "fail":
            break
    return trials


def _survey(plan: Plan, trier: Trier, start: int, end: int) -> list[Trial]:
    return [trier.surveyed(_planned(plan), case) for case in range(start, end)]


def _shrink(plan: Plan, trier: Trier, case: int, fault: Fault) -> list[Trial]:
    return [trier.shrunk(_planned(plan), case, fault)]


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
