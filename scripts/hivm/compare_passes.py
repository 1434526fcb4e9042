"""Run each pass of `tileproof opt` and of the vendor's `bishengir-opt` on the vendor's test inputs.

A case matches if both leave the same HIVM ops in each function, in the same order, and our plan has
no higher peak. Every module of ours must be accepted by `bishengir-opt`, and must not fail
--verify-each. Exits 1 if one does, or if a folder has under 80% matches.
Needs ascendnpu-ir 1.2.0. The inputs are in TILEPROOF_DATA, and without that it is skipped.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from command_line import program_path
from structure import ops_by_function, peaks, unplaced_buffers
from vendor import CompilerMissing, find_compiler, run_opt

FOLDERS = (
    "normalize-matmul",
    "inline-fixpipe",
    "tile-batchmm-into-loop",
    "insert-load-store-for-mix-cv",
    "insert-workspace-for-mix-cv",
    "bind-workspace-arg",
    "plan-work-space-memory",
    "plan-memory",
    "split-mix-kernel",
)
LEAST_SHARE = 0.8


class Kind(Enum):
    SAME = "Same structure"
    OTHER = "Other structure"
    REFUSED = "Refused"
    WRONG = "Wrong"


@dataclass(frozen=True)
class Result:
    kind: Kind
    # Whether both modules could be run, and agreed.
    is_verified: bool = False
    detail: str = ""


def judge(tileproof: Path, compiler: Path, flags: list[str], case: Path) -> Result:
    command = [str(tileproof), "opt", *flags, str(case), "--verify-each", "--json"]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    report = json.loads(run.stdout) if run.stdout else {"module": None, "passes": []}
    theirs = run_opt(compiler, case.read_text(), flags)
    verdicts = {step["verdict"] for step in report["passes"]}
    cause = (report.get("message") or run.stderr).replace(f"{case.parent}/", "").strip()
    if run.returncode not in (0, 1, 2, 3) or "changed the result" in cause:
        return Result(Kind.WRONG, detail=cause)
    if report["module"] is None:
        return Result(Kind.SAME if theirs is None else Kind.REFUSED, detail=cause)
    ours = run_opt(compiler, report["module"], [])
    if ours is None:
        return Result(Kind.WRONG, detail="bishengir-opt refuses our module")
    is_verified = verdicts == {"pass"}
    if theirs is None:
        return Result(Kind.OTHER, is_verified, "the vendor refuses it")
    difference = structural_difference(ours, theirs)
    return Result(Kind.OTHER if difference else Kind.SAME, is_verified, difference)


def structural_difference(ours: str, theirs: str) -> str:
    our_ops, their_ops = ops_by_function(ours), ops_by_function(theirs)
    for name in sorted(our_ops.keys() | their_ops.keys()):
        if our_ops.get(name) != their_ops.get(name):
            spelled = [" ".join(ops.get(name, ["no function"])) for ops in (our_ops, their_ops)]
            return f"{name}\n    ours:   {spelled[0]}\n    vendor: {spelled[1]}"
    # The vendor leaves a buffer that is never written with no address, and so has no whole plan.
    if unplaced_buffers(theirs) > unplaced_buffers(ours):
        return ""
    their_peaks = peaks(theirs)
    for place, peak in peaks(ours).items():
        if peak > their_peaks.get(place, 0):
            return f"{' '.join(place)}: a peak of {peak} against {their_peaks.get(place, 0)}"
    return ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tileproof", type=program_path, help="the tileproof program")
    parser.add_argument("--only", default="", metavar="PATTERN", help="folders that match this")
    options = parser.parse_args()
    data = os.environ.get("TILEPROOF_DATA")
    if not data:
        print("!!!!!!!! SKIPPED: the vendor's test inputs: TILEPROOF_DATA is not set !!!!!!!!")
        return
    root = Path(data, "data/hivm/lit")
    if not root.is_dir():
        parser.error(f"TILEPROOF_DATA is set, but {root} does not exist")
    try:
        compiler = find_compiler()
    except CompilerMissing as error:
        parser.error(str(error))
    rows, notes, has_failed = [], [], False
    for folder in filter(re.compile(options.only).search, FOLDERS):
        flags, cases = (root / folder / "flags").read_text().split(), (root / folder).glob("*.mlir")
        results = {case.stem: judge(options.tileproof, compiler, flags, case) for case in cases}
        counts = Counter(result.kind for result in results.values())
        verified = sum(result.is_verified for result in results.values())
        rows.append([f"`{folder}`", len(results), *(counts[kind] for kind in Kind), verified])
        has_failed |= counts[Kind.WRONG] > 0 or counts[Kind.SAME] < LEAST_SHARE * len(results)
        for name, result in sorted(results.items()):
            if result.kind is not Kind.SAME:
                notes.append(f"{folder}/{name}: {result.kind.value.lower()}: {result.detail}")
    headings = ["Folder", "Cases", *(kind.value for kind in Kind), "Run and equivalent"]
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    print(*(f"| {' | '.join(map(str, row))} |" for row in rows), "", *notes, sep="\n")
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
