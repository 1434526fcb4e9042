"""Runs the vendor's compiler and takes two stages of a kernel from one run's log."""

import importlib.util
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

# The FFTS address, the locks and the workspace come before a compiled kernel's own arguments.
FIRST_ARGUMENT = 3

MULTI_BUFFER = "--enable-auto-multi-buffer=true"
OLDER_SOLVER = ("--enable-hivm-graph-sync-solver=false", "--enable-hivm-cross-core-gss=false")
OPTION_SETS: dict[str, tuple[str, ...]] = {
    "default": (),
    "mb": (MULTI_BUFFER,),
    "inject": OLDER_SOLVER,
    "mb_inject": (MULTI_BUFFER, *OLDER_SOLVER),
    "mb_all_ws2": (
        MULTI_BUFFER,
        "--limit-auto-multi-buffer-buffer=no-limit",
        "--limit-auto-multi-buffer-of-local-buffer=no-limit",
        "--set-workspace-multibuffer=2",
    ),
    "preload": (MULTI_BUFFER, "--enable-preload=true"),
    "unitflag": ("--enable-hivm-unit-flag-sync=true",),
    "nosub": ("--enable-auto-bind-sub-block=false",),
    "wsreuse": ("--enable-hivm-global-workspace-reuse=true",),
}

CUBE_VECTOR_PASS = "hivm-normalize-matmul"
PLANNING_PASS = "hivm-plan-memory"
FINAL_PASS = "convert-hivm-to-std"
FLAGS = (
    "--target=Ascend910B1",
    "--hivmc-version=0.2.0",  # without it, fixpipe prints in a form that loses its unit flag
    "--enable-hfusion-compile=true",
    "--enable-hivm-compile=true",
    "--enable-triton-kernel-compile=true",
    "--mlir-disable-threading",
    "--mlir-print-ir-module-scope",
    f"--mlir-print-ir-before={PLANNING_PASS},{FINAL_PASS}",
)
DUMP = re.compile(r"^// -----// IR Dump Before \S+ \(([\w-]+)\)[^\n]*\n(.*?^}\n)", re.M | re.S)


class CompilerMissing(Exception):
    pass


class CompileFailure(Exception):
    def __init__(self, how: str, reason: str) -> None:
        super().__init__(f"compiler {how}: {reason}")
        self.how = how  # refused, crashed or timed out
        self.reason = reason


@dataclass(frozen=True)
class Dumps:
    before_plan: str
    final: str

    def write(self, folder: Path, stem: str) -> tuple[Path, Path]:
        before_plan = folder / f"{stem}.before-local-plan.mlir"
        final = folder / f"{stem}.mlir"
        before_plan.write_text(self.before_plan)
        final.write_text(self.final)
        return before_plan, final


def find_compiler() -> Path:
    folder = os.environ.get("TILEPROOF_BISHENGIR")
    if not folder:
        package = importlib.util.find_spec("ascendnpuir")
        if package is None or not package.submodule_search_locations:
            raise CompilerMissing(
                "pip install ascendnpu-ir==1.2.0, or set TILEPROOF_BISHENGIR to its bin folder"
            )
        folder = os.path.join(package.submodule_search_locations[0], "bin")
    compiler = Path(folder, "bishengir-compile").absolute()
    if not compiler.is_file():
        raise CompilerMissing(f"{compiler} does not exist")
    return compiler


def compile_kernel(compiler: Path, source: str, variant: str, timeout: float) -> Dumps:
    command = [str(compiler), "in.mlir", "-o", "out", *FLAGS, *OPTION_SETS[variant]]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in.mlir").write_text(source)
        try:
            run = subprocess.run(
                command, cwd=folder, capture_output=True, timeout=timeout, check=False
            )
        except subprocess.TimeoutExpired:
            raise CompileFailure("timed out", f"after {timeout:g} s") from None
    log = run.stderr.decode(errors="replace")
    # A positive status says nothing: the last step always fails for want of `hivmc`.
    if run.returncode < 0:
        raise CompileFailure("crashed", first_error(log) or f"signal {-run.returncode}")
    if dumps := last_attempt(log):
        return dumps
    raise CompileFailure("refused", first_error(log) or "no reason given")


def before_and_after_cv(compiler: Path, source: str) -> tuple[str, str] | None:
    """The module that the Cube-Vector passes get, and the one that they leave to be split."""
    stages = (CUBE_VECTOR_PASS, "hivm-split-mix-kernel")
    flags = [*FLAGS[:-1], f"--mlir-print-ir-before={','.join(stages)}"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in.mlir").write_text(source)
        command = [str(compiler), "in.mlir", "-o", "out", *flags]
        run = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    first = dict(reversed(DUMP.findall(run.stderr.decode(errors="replace"))))
    return (first[stages[0]], first[stages[1]]) if first.keys() == set(stages) else None


def run_opt(compiler: Path, module: str, flags: list[str]) -> str | None:
    """What `bishengir-opt` prints, unless it refuses the module."""
    always = {"-allow-unregistered-dialect", "--mlir-disable-threading"} - set(flags)
    command = [str(compiler.with_name("bishengir-opt")), *flags, *always]
    run = subprocess.run(command, input=module, capture_output=True, text=True, check=False)
    return None if run.returncode else run.stdout


def last_attempt(log: str) -> Dumps | None:
    """The compiler starts again after an overflow, and plans one function at a time."""
    before_plan, final = None, None
    for stage, text in DUMP.findall(log):
        if stage == FINAL_PASS:
            final = text
        elif "hivm.hir.pointer_cast" not in text:
            before_plan, final = text, None
    return Dumps(before_plan, final) if before_plan and final else None


def first_error(log: str) -> str | None:
    found = re.search(r"(?:error: |LLVM ERROR: |Assertion )(?!Failed to run)(.*)", log)
    return found[1][:200] if found else None
