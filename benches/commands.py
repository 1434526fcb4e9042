"""The sections of peers.py that time the command, on launches of real size.

A time is that of the whole process. A peer's includes loading and saving the same files.
"""

import functools
import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from sections import GROUPS, K, M, N, matmul_operands, medians, our_matmul, show

BENCHES = Path(__file__).resolve().parent
ATTENTION = BENCHES.parent / "tests/fixtures/hivm/dumps/corpus/attention_fwd.default.mlir"
# The keys that the attention kernel takes in each trip of its loop.
KEYS_IN_TRIP = 64
ELEMENTS = 1 << 23
SIDE = 2048
TRIES = 3
# A child starts with the peak memory of its parent, so a small process stands between.
METER = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - start, 1024 * usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    peak_bytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s and {self.peak_bytes / 1e6:.0f} MB"


@functools.cache
def program() -> str:
    build = ["cargo", "build", "--release", "--bin", "tileproof", "--message-format", "json"]
    messages = subprocess.run(build, cwd=BENCHES, check=True, stdout=subprocess.PIPE).stdout
    paths = (json.loads(line).get("executable") for line in messages.splitlines())
    return str(next(filter(None, paths)))


def cost(command: str, file: Path | None, options: str, tries: int = 1) -> Cost:
    """That of the quickest try. The command must pass."""
    words = [program(), *command.split(), *([str(file)] if file else []), *options.split()]

    def once() -> Cost:
        metered = [sys.executable, "-S", "-c", METER, *words]
        printed = subprocess.run(metered, check=True, stdout=subprocess.PIPE).stdout
        return Cost(*map(float, printed.split()))

    return min(once() for _ in range(tries))


@contextmanager
def scratch_folder() -> Iterator[None]:
    before = Path.cwd()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        try:
            yield
        finally:
            os.chdir(before)


def compiled(kernel: str, launch: str) -> Path:
    dump = Path(f"{kernel}.mlir")
    source = BENCHES / f"triton_kernels/{kernel}.ttadapter.mlir"
    cost("check hivm --compile", source, f"--dump {dump} {launch}")
    return dump


def show_growth(work: str, small: Cost, large: Cost) -> None:
    detail = f"{small.seconds:.2f} s, then {large}"
    show(work, detail, large.seconds / small.seconds, most=13)
    show("", "GB", large.peak_bytes / 1e9, most=1)


def show_verdict(work: str, spent: Cost) -> None:
    show(work, "seconds", spent.seconds, most=60)
    show("", "GB", spent.peak_bytes / 1e9, most=4)


def checking() -> None:
    def attention(blocks: int, keys: int, tries: int = 1) -> Cost:
        return cost("check hivm", ATTENTION, f"--blocks {blocks} --arg arg7={keys}", tries)

    show_growth("400 to 4,000 blocks", *(attention(blocks, 192, TRIES) for blocks in (400, 4000)))
    by_trips = (attention(2, trips * KEYS_IN_TRIP, TRIES) for trips in (1000, 10_000))
    show_growth("1,000 to 10,000 trips", *by_trips)
    show_verdict("attention, 65,535 blocks", attention(65_535, 32))
    show_verdict("attention, 8,192 keys", attention(256, 8192))
    with scratch_folder():
        add = compiled("add", "--blocks 1 --arg arg6=1")
        show_verdict(
            "add, 65,535 blocks", cost("check hivm", add, "--blocks 65535 --arg arg6=134215000")
        )
        np.save("labels.npy", np.random.default_rng(0).integers(128_256, size=1024, dtype=np.int32))
        rows = "--arg arg6=128256 --data arg4=labels.npy"
        entropy = compiled("cross_entropy", f"--blocks 1 {rows}")
        show_verdict(
            "cross entropy, 1,024 x 128,256", cost("check hivm", entropy, f"--blocks 1024 {rows}")
        )


def save(**tensors: torch.Tensor) -> None:
    for name, tensor in tensors.items():
        np.save(f"{name}.npy", tensor.numpy())


def load(name: str) -> torch.Tensor:
    return torch.from_numpy(np.load(f"{name}.npy"))


def interpreted(kernel: str, grid: tuple[int, ...], *arguments: object) -> float:
    """The seconds that Triton's interpreter takes, with its tensors already in memory."""
    os.environ["TRITON_INTERPRET"] = "1"
    launch = getattr(importlib.import_module("triton_kernels.kernels"), kernel)[grid]
    start = time.perf_counter()
    launch(*arguments)
    return time.perf_counter() - start


def show_run(work: str, ours: Cost, inputs: list[str], peer: Callable[..., torch.Tensor]) -> None:
    """The run has saved out.npy, which must be what the peer computes."""
    (seconds,) = medians(lambda: save(expected=peer(*map(load, inputs))))
    torch.testing.assert_close(load("out"), load("expected").flatten(), rtol=1e-4, atol=1e-3)
    show(work, f"{ours.seconds:.2f} s, torch {seconds:.3f} s", ours.seconds / seconds, most=10)
    tensors = sum(Path(f"{name}.npy").stat().st_size for name in [*inputs, "out"])
    detail = f"{ours.peak_bytes / 1e6:.0f} MB, tensors {tensors / 1e6:.0f} MB"
    show("", detail, ours.peak_bytes / tensors, most=3)


def show_interpreter(ours: Cost, seconds: float) -> None:
    show("", f"Triton's interpreter {seconds:.1f} s", ours.seconds / seconds, most=1)


def run_add() -> None:
    x, y = torch.randn(2, ELEMENTS)
    save(x=x, y=y)
    launch = f"--blocks {ELEMENTS // SIDE} --arg arg6={ELEMENTS}"
    files = "--data arg3=x.npy --data arg4=y.npy --save arg5=out.npy"
    ours = cost("run hivm", compiled("add", "--blocks 1 --arg arg6=1"), f"{launch} {files}", TRIES)
    show_run("add, 8M elements", ours, ["x", "y"], torch.add)
    arguments = (x, y, torch.empty_like(x), ELEMENTS, SIDE)
    show_interpreter(ours, interpreted("add", (ELEMENTS // SIDE,), *arguments))


def run_softmax() -> None:
    x = torch.randn(SIDE, 4096)
    save(x=x)
    kernel = compiled("softmax", "--blocks 1 --arg arg5=4096")
    options = f"--blocks {SIDE} --arg arg5=4096 --data arg3=x.npy --save arg4=out.npy"
    ours = cost("run hivm", kernel, options, TRIES)
    show_run("softmax, 2,048 x 4,096", ours, ["x"], lambda x: torch.softmax(x, 1))
    show_interpreter(ours, interpreted("softmax", (SIDE,), x, torch.empty_like(x), 4096, 4096))


def run_matmul() -> None:
    a, b = torch.randn(2 * SIDE, SIDE).half(), torch.randn(SIDE, SIDE).half()
    save(a=a, b=b)
    sizes = f"--arg arg6={SIDE} --arg arg7={SIDE}"
    files = "--data arg3=a.npy --data arg4=b.npy --save arg5=out.npy"
    kernel = compiled("matmul", f"--grid 1,1 {sizes}")
    ours = cost("run hivm", kernel, f"--grid 32,16 {sizes} {files}", TRIES)
    show_run("matmul, 4,096 x 2,048 x 2,048", ours, ["a", "b"], lambda a, b: a.float() @ b.float())
    arguments = (a, b, torch.empty(2 * SIDE, SIDE), SIDE, SIDE, 128)
    show_interpreter(ours, interpreted("matmul", (32, 16), *arguments))


def run_case_study() -> None:
    operands = matmul_operands()
    x, weight, groups, scale, token_scale = operands
    save(x=x, weight=weight, groups=groups, scale=scale, token=token_scale, first=weight[0])
    files = "--x x.npy --weight weight.npy --group-list groups.npy --scale scale.npy"
    form = "--pertoken-scale token.npy --act fast-gelu --out out.npy"
    ours = cost("run gmm", None, f"{files} {form} --cores {GROUPS}", TRIES)
    reference = cost("reference gmm", None, f"{files} {form}", TRIES)
    (in_memory,) = medians(our_matmul(operands))
    for peer, seconds in (("command", reference.seconds), ("in memory", in_memory)):
        detail = f"{ours.seconds:.2f} s, the reference {peer} {seconds:.3f} s"
        show("run gmm", detail, ours.seconds / seconds, most=20)
    files = "--data x=x.npy --data weight=first.npy --save y=out.npy"
    ours = cost("run hivm", BENCHES / "one_product.mlir", files, TRIES)
    work = f"one mmadL1, {M} x {K} x {N}"
    show_run(work, ours, ["x", "first"], lambda x, weight: (x.float() @ weight.float()).int())


def running() -> None:
    for work in (run_add, run_softmax, run_matmul, run_case_study):
        with scratch_folder():
            work()
