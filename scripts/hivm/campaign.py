"""Look for miscompiles by the vendor's compiler in random kernels, and shrink what fails.

Failures are grouped by signature, and the smallest kernel of each group is shrunk and written out
as a reproducer. The compiler's faults are what the campaign is for, so they leave the exit status
at 0. It is 1 if tileproof erred or the judges disagreed, and 3 if a kernel was undecided.
Needs ascendnpu-ir 1.2.0, installed or with TILEPROOF_BISHENGIR naming its bin folder.
"""

import argparse
import json
import os
import pprint
import shlex
import sys
import tempfile
from collections import Counter
from concurrent.futures import Executor, ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from command_line import program_path
from generate import generate
from judge import SOURCE, Bench, Category, Outcome
from kernel_tree import Kernel
from shrink import shrink
from vendor import FLAGS, OPTION_SETS, CompilerMissing, find_compiler

Report = dict[str, Any]


@dataclass(frozen=True)
class Result:
    kernel: Kernel
    outcome: Outcome


def judge_aside(bench: Bench, kernel: Kernel) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        return bench.judge(kernel, Path(folder))


def try_seed(bench: Bench, seed: int) -> Result:
    kernel = generate(seed)
    return Result(kernel, judge_aside(bench, kernel))


def survey(pool: Executor, bench: Bench, seeds: range) -> list[Result]:
    results = []
    for result in pool.map(partial(try_seed, bench), seeds):
        results.append(result)
        if len(results) % 50 == 0:
            print(f"{len(results)} of {len(seeds)} kernels", file=sys.stderr)
    return results


def failures_by_bucket(results: list[Result]) -> list[list[Result]]:
    buckets: dict[tuple[int, str], list[Result]] = {}
    for result in results:
        if result.outcome.category not in (Category.CLEAN, Category.COMPILED):
            buckets.setdefault(result.outcome.bucket, []).append(result)
    return [buckets[key] for key in sorted(buckets)]


def reproduce(bench: Bench, out: Path, budget: int, bucket: list[Result]) -> Report:
    smallest = min(bucket, key=lambda result: result.kernel.size())
    wanted = smallest.outcome
    kernel = shrink(
        smallest.kernel,
        lambda candidate: judge_aside(bench, candidate).bucket == wanted.bucket,
        0 if wanted.category is Category.TIMED_OUT else budget,
    )
    folder = out / f"seed-{kernel.seed}"
    folder.mkdir(parents=True)
    outcome = bench.judge(kernel, folder)
    (folder / "README.txt").write_text(describe(kernel, outcome))
    return {
        "category": wanted.category.value,
        "signature": wanted.signature,
        "seeds": [result.kernel.seed for result in bucket],
        "variants": dict(Counter(result.kernel.variant for result in bucket)),
        "reproducer": str(folder),
        "reproducer_variant": kernel.variant,
        # The compiler's output is not byte-stable, so a failure may not come back.
        "reproduced": outcome.bucket == wanted.bucket,
        "nodes": [smallest.kernel.size(), kernel.size()],
        "detail": outcome.detail,
    }


def describe(kernel: Kernel, outcome: Outcome) -> str:
    compile_words = ["bishengir-compile", str(SOURCE), "-o", "out", *FLAGS]
    paragraphs = [
        f"{outcome.category.value}: {outcome.signature}\n{outcome.detail}",
        "In this folder:",
        "\n".join([shlex.join([*compile_words, *OPTION_SETS[kernel.variant]]), *outcome.commands]),
        f"Arguments from arg3 on: {', '.join([*kernel.buffers(), *kernel.scalars()])}",
        pprint.pformat(kernel, width=100),
    ]
    return "\n\n".join(paragraphs) + "\n"


def print_summary(report: Report) -> None:
    for category, count in report["categories"].items():
        print(f"{count:6}  {category}")
    print(f"{report['kernels']:6}  kernels, from seed {report['first_seed']}")
    for bucket in report["buckets"]:
        variants = ", ".join(f"{count} {name}" for name, count in bucket["variants"].items())
        before, after = bucket["nodes"]
        print(f"\n{len(bucket['seeds']):6}  {bucket['category']}: {bucket['signature']}")
        print(f"{'':8}{variants}")
        print(
            f"{'':8}{bucket['reproducer']} ({bucket['reproducer_variant']}, {before} nodes "
            f"shrunk to {after}{'' if bucket['reproduced'] else ', DID NOT REPRODUCE'})"
        )


def parse_options() -> tuple[argparse.Namespace, Bench]:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("tileproof", nargs="?", type=program_path, help="the tileproof program")
    add("--compile-only", action="store_true", help="judge nothing; needs no tileproof")
    add("--count", type=int, default=200, help="kernels to try (200)")
    add("--first-seed", type=int, default=0)
    add("--jobs", type=int, default=os.cpu_count() or 1)
    add("--out", type=Path, default=Path("target/campaign"), help="a new or empty folder")
    add("--shrink-budget", type=int, default=150, help="kernels to try per reproducer (150)")
    add("--compiler-timeout", type=float, default=30, metavar="SECONDS")
    add("--tileproof-timeout", type=float, default=120, metavar="SECONDS")
    add("--json", action="store_true")
    options = parser.parse_args()
    if options.compile_only == (options.tileproof is not None):
        parser.error("give either the tileproof program or --compile-only")
    if min(options.count, options.jobs) < 1 or min(options.first_seed, options.shrink_budget) < 0:
        parser.error("--count and --jobs start at 1, --first-seed and --shrink-budget at 0")
    if options.out.exists() and (not options.out.is_dir() or any(options.out.iterdir())):
        parser.error(f"{options.out} is not an empty folder; choose another with --out")
    try:
        compiler = find_compiler()
    except CompilerMissing as error:
        parser.error(str(error))
    bench = Bench(compiler, options.compiler_timeout, options.tileproof, options.tileproof_timeout)
    return options, bench


def main() -> None:
    options, bench = parse_options()
    with ProcessPoolExecutor(options.jobs) as pool:
        results = survey(pool, bench, range(options.first_seed, options.first_seed + options.count))
        buckets = failures_by_bucket(results)
        print(f"Shrinking {len(buckets)} reproducers", file=sys.stderr)
        write_reproducer = partial(reproduce, bench, options.out, options.shrink_budget)
        reproducers = list(pool.map(write_reproducer, buckets))
    counts = Counter(result.outcome.category for result in results)
    report: Report = {
        "schema": 1,
        "kernels": len(results),
        "first_seed": options.first_seed,
        "categories": {kind.value: counts[kind] for kind in Category if counts[kind]},
        "buckets": reproducers,
    }
    if options.json:
        print(json.dumps(report))
    else:
        print_summary(report)
    if counts[Category.TOOL_ERROR] or counts[Category.DISAGREEMENT]:
        sys.exit(1)
    sys.exit(3 if counts[Category.UNDECIDED] else 0)


if __name__ == "__main__":
    main()
