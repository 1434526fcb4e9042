"""Calls tileproof's `check hivm`, `run hivm` and `equiv`, and reads their answers."""

import argparse
import json
import shlex
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

PASSED, FOUND, UNDECIDED = 0, 1, 3
DTYPES: dict[str, Any] = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "i8": np.int8,
    "i32": np.int32,
    "i64": np.int64,
}


class ToolError(Exception):
    """tileproof refused its input, crashed, hung or broke its interface."""

    def __init__(self, reason: str, command: str) -> None:
        super().__init__(reason)
        self.command = command


@dataclass(frozen=True)
class Launch:
    blocks: int
    # Both are keyed by the argument's position. A scalar may be a list of values to sweep.
    scalars: dict[int, str]
    buffers: dict[int, Array]

    def flags(self, folder: Path) -> list[str]:
        """Saves the buffers in `folder`, which the command must run in."""
        flags = ["--blocks", str(self.blocks)]
        for position, value in self.scalars.items():
            flags += ["--arg", f"arg{position}={value}"]
        for position, buffer in self.buffers.items():
            np.save(folder / f"arg{position}.npy", buffer)
            flags += ["--data", f"arg{position}=arg{position}.npy"]
        return flags


@dataclass(frozen=True)
class Answer:
    command: str
    status: int
    report: dict[str, Any]
    # What `run` left in each buffer. Empty if it stopped early.
    saved: dict[int, Array] = field(default_factory=dict)

    @property
    def checked(self) -> dict[str, Any]:
        """The report of a check, which a run holds if it made one."""
        return self.report.get("check") or self.report

    @property
    def findings(self) -> list[dict[str, Any]]:
        return list(self.checked.get("findings", []))

    @property
    def kinds(self) -> set[str]:
        return {finding["kind"] for finding in self.findings}

    @property
    def reason(self) -> str:
        if self.findings:
            return f"{self.findings[0]['kind']}: {self.findings[0]['message']}"
        for obstacle in self.checked.get("obstacles", []):
            return str(
                obstacle.get("message", obstacle) if isinstance(obstacle, dict) else obstacle
            )
        return str(self.report.get("message") or self.report["verdict"])


@dataclass(frozen=True)
class Tileproof:
    program: Path
    folder: Path
    timeout: float = 120

    def check(self, dump: Path, launch: Launch) -> Answer:
        answer = self.call("check", "hivm", str(dump), *launch.flags(self.folder))
        return confirmed(answer, {PASSED: "safe", FOUND: "faulty", UNDECIDED: "undecided"})

    def equiv(self, before: Path, after: Path, launch: Launch) -> Answer:
        answer = self.call("equiv", str(before), str(after), *launch.flags(self.folder))
        return confirmed(answer, {PASSED: "pass", FOUND: "fail", UNDECIDED: "undecided"})

    def run(self, dump: Path, launch: Launch) -> Answer:
        flags = launch.flags(self.folder)
        paths = {position: self.folder / f"saved{position}.npy" for position in launch.buffers}
        for position, path in paths.items():
            path.unlink(missing_ok=True)  # an earlier run's output must not pass for this one's
            flags += ["--save", f"arg{position}={path.name}"]
        answer = self.call("run", "hivm", str(dump), *flags)
        if not all(path.exists() for path in paths.values()):
            if answer.status == PASSED:
                raise ToolError("run passed without saving every buffer", answer.command)
            return answer
        for position, given in launch.buffers.items():
            saved = np.load(paths[position])
            if saved.dtype == np.dtype("V2"):  # how bf16 comes out of a .npy file
                saved = saved.view(ml_dtypes.bfloat16)
            if (saved.dtype, saved.shape) != (given.dtype, given.shape):
                reason = f"run saved arg{position} as {saved.dtype} {saved.shape}"
                raise ToolError(reason, answer.command)
            answer.saved[position] = saved
        return answer

    def call(self, *words: str) -> Answer:
        command = shlex.join(["tileproof", *words])
        try:
            run = subprocess.run(
                [str(self.program), *words, "--json"],
                cwd=self.folder,
                capture_output=True,
                text=True,
                timeout=self.timeout,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise ToolError(f"{words[0]} took over {self.timeout:g} s", command) from None
        if run.returncode not in (PASSED, FOUND, UNDECIDED):
            reason = " ".join(run.stderr.split())[:300]
            raise ToolError(f"{words[0]} exited with {run.returncode}: {reason}", command)
        try:
            return Answer(command, run.returncode, json.loads(run.stdout))
        except json.JSONDecodeError:
            raise ToolError(f"{words[0]} printed no JSON", command) from None


def confirmed(answer: Answer, verdicts: dict[int, str]) -> Answer:
    verdict = answer.report.get("verdict")
    if verdict != verdicts[answer.status]:
        raise ToolError(f"verdict {verdict} came with exit status {answer.status}", answer.command)
    return answer


def program_path(text: str) -> Path:
    """An argparse type. The path is absolute because commands run in other folders."""
    if found := shutil.which(text):
        return Path(found).absolute()
    raise argparse.ArgumentTypeError(f"{text} is not a program")
