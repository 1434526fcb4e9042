"""Run the fuzz targets for a set time, or hunt each catalogued fault with them.

Needs cargo-fuzz, and Linux, whose /proc gives the CPU time that every budget is counted in.
Exits 1 if a campaign has a finding, or a hunt misses its fault.
"""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FUZZ = ROOT / "fuzz"
SWITCH = "TILEPROOF_FAULT"
BUILD = ["--sanitizer", "none", "--codegen-units", "16", "--no-trace-compares"]
LIBFUZZER = [
    "-print_final_stats=1",
    # These two count wall time, so they leave room for a loaded machine.
    "-timeout=600",
    "-report_slow_units=600",
]
# The slowest inputs reach the most code, and would take nearly all the time.
FAVOUR_QUICK = ["-entropic_scale_per_exec_time=1"]
# The quickest launches are trivial, so these targets leave the cost to their generator.
# The eight bytes choose settings, and each mutation draws a new shape.
OWN_FLAGS = dict.fromkeys(
    ["mlu_bound", "mlu_memory", "ascend_sync"], ["-len_control=0", "-max_len=8"]
)
POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Finding:
    """An input that broke a property. `checks` names what objected."""

    checks: list[str]
    message: str
    reproducer: str | None


@dataclass(frozen=True)
class Outcome:
    """What one target did."""

    target: str
    runs: int
    cpu_seconds: float
    runs_per_second: float
    edges: int
    features: int
    corpus: int
    finding: Finding | None


@dataclass(frozen=True)
class Hunt:
    """What all the targets of one kernel did, with one fault switched on."""

    fault: str
    source: str
    target: str | None
    checks: list[str]
    cases: int
    cpu_seconds: float
    miss: str | None


def environment(fault: str | None) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name != SWITCH}
    return inherited | {"RUST_BACKTRACE": "0"} | ({SWITCH: fault} if fault else {})


def last_number(pattern: str, log: str) -> int:
    found = re.findall(pattern, log)
    return int(found[-1]) if found else 0


def finding_in(log: str) -> Finding:
    panic = re.search(r"panicked at .*?(?=^note: run with|^==\d+==|\Z)", log, re.S | re.M)
    message = panic[0].strip() if panic else "\n".join(log.splitlines()[-20:])
    checks = sorted(set(re.findall(r"error\[([a-z-]+)\]", message))) or ["crash"]
    written = re.search(r"Test unit written to (.+)", log)
    return Finding(checks, message, written[1] if written else None)


class Fuzzer:
    """One running libFuzzer. New inputs go to the first of `corpora`."""

    def __init__(
        self, binary: Path, corpora: Sequence[Path], artifacts: Path, seed: int, fault: str | None
    ) -> None:
        for folder in (corpora[0], artifacts):
            folder.mkdir(parents=True, exist_ok=True)
        self.target = binary.name
        self.log = tempfile.TemporaryFile("w+", errors="replace")
        flags = [*LIBFUZZER, *OWN_FLAGS.get(self.target, FAVOUR_QUICK)]
        flags += [f"-seed={seed}", f"-artifact_prefix={artifacts}/"]
        self.process = subprocess.Popen(
            [binary, *flags, *corpora], stdout=self.log, stderr=self.log, env=environment(fault)
        )

    def cpu_seconds(self) -> float:
        stat = Path(f"/proc/{self.process.pid}/stat").read_text()
        user, system = stat.rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def has_ended(self) -> bool:
        """Leaves the process unreaped, so that its CPU time can still be read."""
        flags = os.WEXITED | os.WNOHANG | os.WNOWAIT
        return os.waitid(os.P_PID, self.process.pid, flags) is not None

    def ask_to_stop(self) -> None:
        """It first finishes its input, so a hang still ends as a finding."""
        os.kill(self.process.pid, signal.SIGUSR1)

    def outcome(self) -> Outcome:
        os.waitid(os.P_PID, self.process.pid, os.WEXITED | os.WNOWAIT)
        seconds = self.cpu_seconds()
        is_clean = self.process.wait() in (0, -signal.SIGUSR1)
        with self.log:
            self.log.seek(0)
            log = self.log.read()
        runs = last_number(r"stat::number_of_executed_units: (\d+)", log)
        return Outcome(
            target=self.target,
            runs=runs,
            cpu_seconds=seconds,
            runs_per_second=runs / seconds if seconds else 0.0,
            edges=last_number(r" cov: (\d+)", log),
            features=last_number(r" ft: (\d+)", log),
            corpus=last_number(r" corp: (\d+)", log),
            finding=None if is_clean else finding_in(log),
        )


def run_together(fuzzers: Sequence[Fuzzer], seconds: float) -> list[Outcome]:
    """Stops them all when one ends, or when they have used this much CPU time between them."""
    try:
        while sum(fuzzer.cpu_seconds() for fuzzer in fuzzers) < seconds:
            if any(fuzzer.has_ended() for fuzzer in fuzzers):
                break
            time.sleep(POLL_SECONDS if len(fuzzers) > 1 else 10 * POLL_SECONDS)
    finally:
        for fuzzer in fuzzers:
            fuzzer.ask_to_stop()
    return [fuzzer.outcome() for fuzzer in fuzzers]


def campaign(binary: Path, seconds: float, seed: int) -> Outcome:
    seeds = FUZZ / "seeds" / binary.name
    corpora = [FUZZ / "corpus" / binary.name, *([seeds] if seeds.is_dir() else [])]
    fuzzer = Fuzzer(binary, corpora, FUZZ / "artifacts" / binary.name, seed, fault=None)
    (outcome,) = run_together([fuzzer], seconds)
    print(f"{outcome.target}: {outcome.runs:,} runs", file=sys.stderr)
    return outcome


def hunt(fault: str, source: str, binaries: Sequence[Path], seconds: float, seed: int) -> Hunt:
    """Every target of the fault's kernel starts at once, each from an empty corpus."""
    kernel = fault.partition("-")[0]
    own = {path.name: path for path in binaries if path.name.startswith(f"{kernel}_")}
    if not own:
        return Hunt(fault, source, None, [], 0, 0.0, "no chosen target runs its kernel")
    with tempfile.TemporaryDirectory() as scratch:
        artifacts = FUZZ / "artifacts" / fault
        fuzzers = [Fuzzer(own[name], [Path(scratch, name)], artifacts, seed, fault) for name in own]
        outcomes = run_together(fuzzers, seconds)
    cases = sum(outcome.runs for outcome in outcomes)
    used = round(sum(outcome.cpu_seconds for outcome in outcomes), 2)
    print(f"{fault}: {cases:,} cases", file=sys.stderr)
    found = [(outcome.target, outcome.finding) for outcome in outcomes if outcome.finding]
    if not found:
        return Hunt(fault, source, None, [], cases, used, "not found")
    target, finding = found[0]
    miss = "found too late" if used > seconds else None
    if finding.reproducer is None or not passes(own[target], finding.reproducer):
        miss = f"{finding.reproducer or finding.message} fails without the fault too"
    return Hunt(fault, source, target, finding.checks, cases, used, miss)


def passes(binary: Path, reproducer: str) -> bool:
    command = [str(binary), reproducer]
    run = subprocess.run(command, capture_output=True, env=environment(None), check=False)
    return run.returncode == 0


def catalogue(binaries: Sequence[Path]) -> dict[str, str]:
    """Each fault's source, as a target that has the switch lists them."""
    for binary in binaries:
        # libFuzzer takes the exit that follows the list for a crash, and saves its input.
        command = [str(binary), "-runs=1", f"-exact_artifact_path={os.devnull}"]
        listed = subprocess.run(
            command, capture_output=True, text=True, env=environment("list"), check=False
        )
        if listed.stdout:
            return dict(line.split("\t") for line in listed.stdout.splitlines())
    sys.exit("none of the chosen targets has the fault switch")


def cargo_fuzz(*arguments: str) -> str:
    run = subprocess.run(
        ["cargo", "fuzz", *arguments], cwd=ROOT, stdout=subprocess.PIPE, text=True, check=False
    )
    if run.returncode:
        sys.exit(f"`cargo fuzz {arguments[0]}` failed; see docs/testing.md for what it needs")
    return run.stdout


def build() -> Path:
    """Returns the folder of the binaries."""
    host = subprocess.check_output(["rustc", "--print", "host-tuple"], text=True).strip()
    cargo_fuzz("build", *BUILD, "--target", host, "--target-dir", str(FUZZ / "target"))
    return FUZZ / "target" / host / "release"


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |")


def print_campaign(outcomes: Sequence[Outcome]) -> None:
    def row(outcome: Outcome) -> list[str]:
        figures = [outcome.runs, outcome.runs_per_second, outcome.cpu_seconds]
        figures += [outcome.edges, outcome.features, outcome.corpus, bool(outcome.finding)]
        return [f"`{outcome.target}`", *(f"{figure:,.0f}" for figure in figures)]

    headings = "Target,Runs,Runs a second,CPU seconds,Edges,Features,Corpus,Findings"
    print_table(headings.split(","), [row(outcome) for outcome in outcomes])
    for outcome in outcomes:
        if finding := outcome.finding:
            print(f"\n{outcome.target}: {finding.message}")
            if finding.reproducer:
                print(f"Repeat: cargo fuzz run {' '.join(BUILD)} {outcome.target}", end=" ")
                print(finding.reproducer)


def print_hunts(hunts: Sequence[Hunt]) -> None:
    def row(hunt: Hunt) -> list[str]:
        check = f"MISSED: {hunt.miss}" if hunt.miss else ", ".join(hunt.checks)
        target = f"`{hunt.target}`" if hunt.target else ""
        figures = [f"{hunt.cases:,}", f"{hunt.cpu_seconds:.1f}"]
        return [f"`{hunt.fault}`", hunt.source, target, check, *figures]

    headings = "Fault,Source,Target,Check,Cases,CPU seconds"
    print_table(headings.split(","), [row(hunt) for hunt in hunts])


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("targets", nargs="*", metavar="TARGET", help="by default all of `cargo fuzz list`")
    add("--seconds", type=float, default=60, help="CPU seconds for each target or fault (60)")
    add("--jobs", type=int, default=1, help="targets, or faults, at a time (1)")
    add("--seed", type=int, default=1, help="libFuzzer's seed; 0 draws one (1)")
    add("--faults", nargs="*", metavar="FAULT", help="hunt these faults, or all of them")
    add("--binaries", type=Path, metavar="FOLDER", help="run the targets here, and build none")
    add("--json", action="store_true", help="print JSON in place of a table")
    return parser


def chosen(what: str, names: list[str], known: list[str]) -> list[str]:
    if unknown := [name for name in names if name not in known]:
        parser().error(f"unknown {what} {unknown[0]}; choose from {', '.join(known)}")
    return list(dict.fromkeys(names)) or known


def main() -> int:
    args = parser().parse_args()
    if not args.seconds >= 1 or args.jobs < 1:
        parser().error("--seconds and --jobs must be at least 1")
    targets = chosen("target", args.targets, cargo_fuzz("list").split())
    folder = args.binaries.resolve() if args.binaries else build()
    binaries = [folder / target for target in targets]
    if missing := [binary for binary in binaries if not binary.is_file()]:
        parser().error(f"there is no {missing[0]}")

    with ThreadPoolExecutor(args.jobs) as pool:
        if args.faults is None:
            outcomes = list(pool.map(lambda b: campaign(b, args.seconds, args.seed), binaries))
            if args.json:
                print(json.dumps([asdict(outcome) for outcome in outcomes], indent=2))
            else:
                print_campaign(outcomes)
            return int(any(outcome.finding for outcome in outcomes))
        sources = catalogue(binaries)
        faults = chosen("fault", args.faults, list(sources))
        hunts = list(
            pool.map(lambda f: hunt(f, sources[f], binaries, args.seconds, args.seed), faults)
        )
    if args.json:
        print(json.dumps([asdict(hunt) for hunt in hunts], indent=2))
    else:
        print_hunts(hunts)
    return int(any(hunt.miss for hunt in hunts))


if __name__ == "__main__":
    sys.exit(main())
