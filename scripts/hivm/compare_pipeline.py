"""Take kernels through `tileproof opt -cv-pipeline`, from where the vendor's own passes take them.

They are our Triton kernels and random ones. Each pass must keep the result, `bishengir-opt` must
accept the halves, and the workspace is set beside the vendor's. Exits 1 if a kernel goes wrong.
Needs ascendnpu-ir 1.2.0, installed or with TILEPROOF_BISHENGIR naming its bin folder.
"""

import argparse
import json
import math
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import kernel_tree as tree
from command_line import program_path
from emit import emit
from fixtures import read_fixtures
from generate import generate
from vendor import FIRST_ARGUMENT, CompilerMissing, before_and_after_cv, find_compiler, run_opt

WRONG = "wrong"


def kernels(seeds: range) -> Iterator[tuple[str, str, list[str]]]:
    """Each has a name, Triton's output and a launch."""
    for fixture in read_fixtures():
        launch = [f"--blocks={math.prod(fixture.grid)}"]
        values = [*fixture.values.items(), *(("grid", str(extent)) for extent in fixture.grid)]
        for position, (name, value) in enumerate(values, FIRST_ARGUMENT):
            if not fixture.parameters.get(name, "").startswith("*"):
                launch.append(f"--arg=arg{position}={value}")
        yield fixture.name, fixture.lowered.read_text(), launch
    for kernel in map(generate, seeds):
        scalars = enumerate(kernel.scalars(), FIRST_ARGUMENT + len(kernel.buffers()))
        sweeps = [f"--arg=arg{at}={','.join(map(str, tree.SCALARS[n][::2]))}" for at, n in scalars]
        yield f"seed {kernel.seed}", emit(kernel), [f"--blocks={kernel.blocks}", *sweeps]


def workspace(module: str) -> int:
    found = re.search(r"_infer_workspace_shape_function.*\n.*constant (\d+)", module)
    return int(found[1]) if found else 0


def judge(tileproof: Path, compiler: Path, source: str, launch: list[str]) -> tuple[str, str]:
    dumps = before_and_after_cv(compiler, source)
    if dumps is None:
        return "not compiled by the vendor", ""
    command = [str(tileproof), "opt", "-cv-pipeline", "--verify-each", "--json", *launch]
    run = subprocess.run(command, input=dumps[0], capture_output=True, text=True, check=False)
    if run.returncode == 2:
        return "refused", run.stderr.strip()
    report = json.loads(run.stdout or "{}")
    if not report.get("module"):
        return WRONG, report.get("message") or run.stderr
    if run_opt(compiler, report["module"], []) is None:
        return WRONG, "bishengir-opt refuses our module"
    ours, theirs = workspace(report["module"]), workspace(dumps[1])
    size = "larger" if ours > theirs else "smaller" if ours < theirs else "the same"
    open_steps = [step["message"] for step in report["passes"] if step["verdict"] != "pass"]
    detail = open_steps[0] if open_steps else f"{ours} against {theirs}" if ours > theirs else ""
    return f"{'undecided' if open_steps else 'verified'}, workspace {size}", detail


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tileproof", type=program_path, help="the tileproof program")
    parser.add_argument("--count", type=int, default=200, help="seeds to draw kernels from (200)")
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    try:
        compiler = find_compiler()
    except CompilerMissing as error:
        parser.error(str(error))
    counts: Counter[str] = Counter()
    seeds = range(options.first_seed, options.first_seed + options.count)
    for name, source, launch in kernels(seeds):
        if "matmul" in source.partition("(")[2]:
            outcome, detail = judge(options.tileproof, compiler, source, launch)
            counts[outcome] += 1
            if detail:
                print(f"{name}: {outcome}: {detail}", flush=True)
    print(*(f"{count:6}  {outcome}" for outcome, count in counts.most_common()), sep="\n")
    sys.exit(counts[WRONG] > 0)


if __name__ == "__main__":
    main()
