"""Compiles a kernel and asks three judges about it: `check hivm`, `equiv`, and NumPy."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import kernel_tree as tree
from command_line import FOUND, PASSED, UNDECIDED, Answer, Launch, Tileproof, ToolError
from emit import emit
from evaluate import final_buffers, initial_buffers, trials
from vendor import FIRST_ARGUMENT, CompileFailure, compile_kernel

SOURCE = Path("kernel.ttadapter.mlir")
BEFORE = Path("kernel.before-local-plan.mlir")
FINAL = Path("kernel.mlir")


class Category(Enum):
    """The most serious comes first."""

    TOOL_ERROR = "tileproof error"
    DISAGREEMENT = "disagreement"
    WRONG_VALUES = "fault, wrong values"
    # No trial shows it: a race that program order hides, another launch, or a false alarm.
    FINDING = "fault, finding only"
    UNDECIDED = "undecided"
    CRASHED = "compiler crashed"
    TIMED_OUT = "compiler timed out"
    REFUSED = "compiler refused"
    CLEAN = "clean"
    COMPILED = "compiled, not judged"


@dataclass(frozen=True)
class Outcome:
    category: Category
    # Free of names and numbers, so that kernels with the same fault share it.
    signature: str = ""
    detail: str = ""
    commands: tuple[str, ...] = ()

    @property
    def bucket(self) -> tuple[int, str]:
        return list(Category).index(self.category), self.signature


@dataclass(frozen=True)
class Bench:
    compiler: Path
    compiler_timeout: float
    tileproof: Path | None
    tileproof_timeout: float

    def judge(self, kernel: tree.Kernel, folder: Path) -> Outcome:
        """Leaves in `folder` every file that the outcome's commands need."""
        source = emit(kernel)
        (folder / SOURCE).write_text(source)
        try:
            dumps = compile_kernel(self.compiler, source, kernel.variant, self.compiler_timeout)
        except CompileFailure as failure:
            category = Category(f"compiler {failure.how}")
            return Outcome(category, generalised(failure.reason), failure.reason)
        dumps.write(folder, FINAL.stem)
        if self.tileproof is None:
            return Outcome(Category.COMPILED)
        panel = Panel(
            kernel, Tileproof(self.tileproof, folder, self.tileproof_timeout), dumps.final
        )
        try:
            return min(panel.outcomes(), key=lambda outcome: outcome.bucket[0])
        except ToolError as error:
            return Outcome(
                Category.TOOL_ERROR, generalised(str(error)), str(error), (error.command,)
            )


class Panel:
    def __init__(self, kernel: tree.Kernel, tileproof: Tileproof, final: str) -> None:
        self.kernel = kernel
        self.tileproof = tileproof
        self.lines = final.splitlines()
        self.buffers = dict(enumerate(initial_buffers(kernel).values(), FIRST_ARGUMENT))

    def launch(self, scalars: list[str]) -> Launch:
        positions = enumerate(scalars, FIRST_ARGUMENT + len(self.buffers))
        return Launch(self.kernel.blocks, dict(positions), self.buffers)

    def outcomes(self) -> Iterator[Outcome]:
        ranges = [",".join(map(str, tree.SCALARS[name])) for name in self.kernel.scalars()]
        sweep = self.tileproof.check(FINAL, self.launch(ranges))
        if sweep.status == FOUND:
            yield Outcome(Category.FINDING, self.signature(sweep), sweep.reason, (sweep.command,))
        elif sweep.status == UNDECIDED:
            yield undecided(sweep)
        for scalars in trials(self.kernel):
            yield self.trial(scalars, sweep)

    def trial(self, scalars: dict[str, int], sweep: Answer) -> Outcome:
        launch = self.launch([str(value) for value in scalars.values()])
        run = self.tileproof.run(FINAL, launch)
        equiv = self.tileproof.equiv(SOURCE, FINAL, launch)
        wrong = self.mismatch(run, scalars)
        if run.status == equiv.status == PASSED and not wrong:
            return Outcome(Category.CLEAN)

        check = self.tileproof.check(FINAL, launch)
        earlier = self.tileproof.run(BEFORE, launch)
        source = self.tileproof.run(SOURCE, launch)
        wrong_earlier = self.mismatch(earlier, scalars)
        answers = (check, run, equiv, earlier, source)
        commands = tuple(answer.command for answer in answers)
        detail = f"check: {check.reason}; equiv: {equiv.reason}; NumPy: {wrong or 'no mismatch'}"
        is_safe = check.status == PASSED
        contradictions = {
            "the source differs from NumPy": self.mismatch(source, scalars),
            "the sweep is safe, but one of its launches is not": (
                sweep.status == PASSED and not is_safe
            ),
            "equiv passes, but the final dump differs from NumPy": equiv.status == PASSED and wrong,
            # A fault of planning or of syncs is one that the check must find by itself.
            "check is safe, but only the final dump differs from NumPy": (
                is_safe and wrong and not wrong_earlier
            ),
            "only the earlier dump differs from NumPy": is_safe and wrong_earlier and not wrong,
            "check is safe, but run has a finding": is_safe and run.status == FOUND,
            "check is safe and NumPy agrees, but equiv fails": (
                is_safe and run.saved and not wrong and equiv.status == FOUND
            ),
        }
        for claim, holds in contradictions.items():
            if holds:
                return Outcome(Category.DISAGREEMENT, claim, detail, commands)
        if FOUND not in (check.status, equiv.status):
            return undecided(next(answer for answer in answers if answer.status == UNDECIDED))
        finding = self.signature(check) or "miscompile"
        if not wrong:
            return Outcome(Category.FINDING, finding, detail, commands)
        stage = "wrong before planning too" if wrong_earlier else "right before planning"
        signature = f"{finding}; {stage if earlier.saved else 'earlier dump not run'}"
        return Outcome(Category.WRONG_VALUES, signature, detail, commands)

    def mismatch(self, run: Answer, scalars: dict[str, int]) -> str | None:
        if run.saved:
            buffers = final_buffers(self.kernel, scalars).values()
            for position, expected in enumerate(buffers, FIRST_ARGUMENT):
                if mismatch := expected.mismatch(run.saved[position]):
                    return f"arg{position}: {mismatch}"
        return None

    def signature(self, check: Answer) -> str:
        """Each kind of finding, with the ops of the first one of that kind."""
        ops_by_kind: dict[str, str] = {}
        for finding in check.findings:
            ops = {op_family(self.lines[line - 1]) for line in finding.get("lines", [])}
            ops_by_kind.setdefault(finding["kind"], ", ".join(sorted(ops)))
        return " + ".join(f"{kind}({ops})" for kind, ops in sorted(ops_by_kind.items()))


def undecided(answer: Answer) -> Outcome:
    return Outcome(Category.UNDECIDED, generalised(answer.reason), answer.reason, (answer.command,))


def op_family(line: str) -> str:
    found = re.search(r"\b[a-z]+\.[\w.]+", line)
    op = found[0].removeprefix("hivm.hir.") if found else line.strip()
    return "vector" if op.startswith("v") else op


def generalised(message: str) -> str:
    return re.sub(r"%\w+|0x[0-9a-fA-F]+|\d+", "N", message)[:120]
