"""Run the vendor compiler's dumps through `tileproof run hivm` and compare them with NumPy.

Covers the corpus and its earlier stages, and our other kernels, which are compiled afresh and
must also pass `check hivm`. Exits 1 on any disagreement.
Needs ascendnpu-ir 1.2.0, installed or with TILEPROOF_BISHENGIR naming its bin folder.
"""

import argparse
import math
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from command_line import DTYPES, FOUND, PASSED, Launch, Tileproof, ToolError, program_path
from corpus_statements import CORPUS
from expected import Expected, widened
from fixture_statements import FIXTURES
from fixtures import assignments, read_fixtures, read_table
from statement import Statement
from vendor import FIRST_ARGUMENT, CompileFailure, CompilerMissing, compile_kernel, find_compiler

COMPILE_SECONDS = 120
DUMPS = Path(__file__).resolve().parents[2] / "tests/fixtures/hivm/dumps"


@dataclass(frozen=True)
class Case:
    name: str
    statement: Statement
    launch: Launch
    # A dump, or Triton's output if there is a `variant` to compile it with.
    file: Path
    variant: str | None = None
    # The finding kinds of a confirmed compiler fault.
    faults: frozenset[str] = frozenset()


def element_types(source: Path) -> dict[int, np.dtype[np.generic]]:
    """Reads the buffers' types from Triton's output, which lacks the FFTS argument in front."""
    declared = re.findall(r"%arg(\d+): memref<\?x(\w+)", source.read_text())
    return {int(position) + 1: np.dtype(DTYPES[name]) for position, name in declared}


def by_position(cell: str) -> dict[int, str]:
    given = {int(name.removeprefix("arg")): value for name, value in assignments(cell).items()}
    return {position: value for position, value in given.items() if position >= FIRST_ARGUMENT}


def corpus_case(row: dict[str, str], seed: int) -> Case:
    kernel = row["file"].split(".")[0]
    statement, random = CORPUS[kernel], np.random.default_rng(seed)
    dtypes = element_types(DUMPS / f"corpus/src/{kernel}.ttadapter.mlir")
    buffers = {}
    for position, size in by_position(row["buffer_bytes"]).items():
        name, dtype = statement.arguments[position - FIRST_ARGUMENT], dtypes[position]
        buffers[position] = statement.draw(name, dtype, int(size) // dtype.itemsize, random)
    for position, values in by_position(row["contents"]).items():
        buffers[position] = np.array([int(value) for value in values.split(",")], dtypes[position])
    launch = Launch(int(row["blocks"]), by_position(row["scalars"]), buffers)
    return Case(f"corpus/{row['file']}", statement, launch, DUMPS / "corpus" / row["file"])


def corpus_cases(seed: int) -> Iterator[Case]:
    rows = read_table(DUMPS / "corpus/launch.tsv")
    yield from (corpus_case(row, seed) for row in rows)
    # An earlier stage takes the launch of its default build, even where that build is wrong.
    rows += read_table(DUMPS / "miscompiles/expected.tsv")
    for dump in sorted((DUMPS / "stages").glob("*.mlir")):
        default = f"{dump.name.split('.')[0]}.default.mlir"
        row = next(row for row in rows if row["file"] == default)
        yield replace(corpus_case(row, seed), name=f"stages/{dump.name}", file=dump)


def fixture_cases(seed: int) -> Iterator[Case]:
    for fixture in read_fixtures():
        statement, random = FIXTURES[fixture.name], np.random.default_rng(seed)
        dtypes = element_types(fixture.lowered)
        scalars, buffers = {}, {}
        for position, (name, value) in enumerate(fixture.values.items(), FIRST_ARGUMENT):
            if position in dtypes:
                buffers[position] = statement.draw(name, dtypes[position], int(value), random)
            else:
                scalars[position] = value
        scalars |= dict(enumerate(map(str, fixture.grid), FIRST_ARGUMENT + len(fixture.values)))
        launch = Launch(math.prod(fixture.grid), scalars, buffers)
        for variant in ("default", "mb"):
            name, faults = f"own/{fixture.name}.{variant}", fixture.faults.get(variant, set())
            yield Case(name, statement, launch, fixture.lowered, variant, frozenset(faults))


def expected_buffers(case: Case) -> dict[int, Expected]:
    """Covers every buffer, so that a write to an input shows too."""
    buffers = {position: widened(buffer) for position, buffer in case.launch.buffers.items()}
    scalars = {at: float(v) if "." in v else int(v) for at, v in case.launch.scalars.items()}
    positions = {name: at for at, name in enumerate(case.statement.arguments, FIRST_ARGUMENT)}
    changed = case.statement.compute(
        *(buffers[at] if at in buffers else scalars[at] for at in positions.values())
    )
    unchanged = {position: Expected(buffer) for position, buffer in buffers.items()}
    return unchanged | {positions[name]: expected for name, expected in changed.items()}


def disagreement(case: Case, tileproof: Tileproof, compiler: Path) -> str | None:
    dump = case.file
    if case.variant:
        dumps = compile_kernel(compiler, case.file.read_text(), case.variant, COMPILE_SECONDS)
        _, dump = dumps.write(tileproof.folder, "final")
        check = tileproof.check(dump, case.launch)
        if case.faults:
            is_found = check.status == FOUND and case.faults <= check.kinds
            return None if is_found else f"check misses the recorded fault: {check.reason}"
        if check.status != PASSED:
            return f"check: {check.reason}"
    run = tileproof.run(dump, case.launch)
    if not run.saved or run.status != PASSED:
        return f"run: {run.reason}"
    for position, expected in expected_buffers(case).items():
        if mismatch := expected.mismatch(run.saved[position]):
            return f"arg{position}: {mismatch}"
    return None


def judge(program: Path, compiler: Path, case: Case) -> str | None:
    with tempfile.TemporaryDirectory() as folder:
        try:
            return disagreement(case, Tileproof(program, Path(folder)), compiler)
        except (CompileFailure, ToolError) as error:
            return str(error)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tileproof", type=program_path, help="the tileproof program")
    parser.add_argument("--only", default="", metavar="TEXT", help="cases with this in their name")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    try:
        compiler = find_compiler()
    except CompilerMissing as error:
        parser.error(str(error))

    cases = [*corpus_cases(options.seed), *fixture_cases(options.seed)]
    cases = [case for case in cases if options.only in case.name]
    if not cases:
        parser.error(f"no case has {options.only!r} in its name")

    failed = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        problems = pool.map(partial(judge, options.tileproof, compiler), cases)
        for case, problem in zip(cases, problems, strict=True):
            success = "faulty, as recorded" if case.faults else "agrees"
            print(f"{case.name:52}{f'FAILED {problem}' if problem else success}", flush=True)
            failed += problem is not None
    print(f"{len(cases) - failed} passed, {failed} failed")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
