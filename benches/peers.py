"""Time tileproof beside torch in one run, and measure an audit's peak memory.

Usage: python benches/peers.py
Needs the packages of scripts/requirements.txt, and GNU time. tileproof's times are the medians of
the criterion benchmarks; both sides compute in memory, on every processor.
"""

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent
SCAN_ELEMENTS = 9_388_608
ROW_LENGTHS = (SCAN_ELEMENTS, 64)
GROUPS, M, K, N = 8, 1024, 1024, 8192


def criterion_medians(folder: Path) -> dict[str, float]:
    """Run the criterion benchmarks, and return each one's median in seconds."""
    command = ["cargo", "bench", "--quiet", "--bench", "operators"]
    environment = os.environ | {"CRITERION_HOME": str(folder)}
    run = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    if run.returncode:
        raise SystemExit(run.stderr)
    medians = {}
    for result in folder.glob("**/new"):
        name = json.loads((result / "benchmark.json").read_text())["full_id"]
        estimates = json.loads((result / "estimates.json").read_text())
        medians[name] = estimates["median"]["point_estimate"] * 1e-9
    return medians


def median_time(work: Callable[[], object]) -> float:
    times = []
    for _ in range(15):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def matmul_operands() -> dict[str, torch.Tensor]:
    return {
        "x": torch.randint(-10, 10, (M, K), dtype=torch.int8),
        "weight": torch.randint(-10, 10, (GROUPS, K, N), dtype=torch.int8),
        "group-list": torch.full((GROUPS,), M // GROUPS),
        "scale": 0.01 * torch.randn(GROUPS, N),
        "pertoken-scale": 0.01 * torch.randn(M),
    }


def torch_matmul(operands: dict[str, torch.Tensor]) -> torch.Tensor:
    output = torch.empty(M, N, dtype=torch.float16)
    for group in range(GROUPS):
        rows = slice(group * M // GROUPS, (group + 1) * M // GROUPS)
        z = torch._int_mm(operands["x"][rows], operands["weight"][group]).float()
        z.mul_(operands["scale"][group]).mul_(operands["pertoken-scale"][rows, None])
        output[rows] = torch.nn.functional.gelu(z)
    return output


def print_ratio(work: str, ours: float, baseline: str, theirs: float) -> None:
    times = f"{ours * 1e3:7.1f} ms  {baseline:22}{theirs * 1e3:7.1f} ms"
    print(f"{work:42}{times}  ratio {ours / theirs:.2f}")


def print_times(ours: dict[str, float], x: torch.Tensor, operands: dict[str, torch.Tensor]) -> None:
    for (name, values), length in product({"f32": x, "f64": x.double()}.items(), ROW_LENGTHS):
        peer = median_time(partial(torch.logcumsumexp, values.view(-1, length), 1))
        normal, softened = (
            ours[f"logcumsumexp/reference/{name} {data} rows of {length}"]
            for data in ("normal", "log-softmax")
        )
        print_ratio(f"{name} scan, rows of {length}", normal, "torch.logcumsumexp", peer)
        print_ratio(f"{name} log-softmax scan, rows of {length}", softened, "normal rows", normal)
    matmul, peer = ours["grouped-matmul/reference"], median_time(lambda: torch_matmul(operands))
    print_ratio("grouped matmul", matmul, "torch._int_mm + GELU", peer)
    whole = ours[f"logcumsumexp/reference/f32 normal rows of {SCAN_ELEMENTS}"]
    print_ratio("scan audit", ours["logcumsumexp/audit"], "its reference", whole)
    print_ratio("grouped matmul audit", ours["grouped-matmul/audit"], "its reference", matmul)


def print_memory(folder: Path, work: str, operator: str, arrays: dict[str, NDArray[Any]]) -> None:
    program = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "release" / "tileproof"
    command = [str(program), "audit", operator, "--html", str(folder / "report.html")]
    for flag, array in arrays.items():
        np.save(folder / f"{flag}.npy", array)
        command += [f"--{flag}", str(folder / f"{flag}.npy")]
    run = subprocess.run(["time", "-f", "%M", *command], capture_output=True, text=True)
    peak = int(run.stderr.split()[-1]) * 1024 / 1e6
    files = sum(array.nbytes for array in arrays.values()) / 1e6
    verdict = run.stdout.split(":")[0]
    print(
        f"{work:42}{verdict}  peak {peak:4.0f} MB  files {files:4.0f} MB  ratio {peak / files:.2f}"
    )


def main() -> None:
    torch.manual_seed(0)
    x, operands = torch.randn(SCAN_ELEMENTS), matmul_operands()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print(f"torch {torch.__version__} on {torch.get_num_threads()} threads")
        print_times(criterion_medians(folder / "criterion"), x, operands)

        y, result = torch.logcumsumexp(x, 0).numpy(), torch_matmul(operands).numpy()
        arrays = {flag: tensor.numpy() for flag, tensor in operands.items()}
        for kernel, factor in (("good", 1), ("wrong", 2)):
            scan = {"input": x.numpy(), "actual": y * factor}
            print_memory(folder, f"audit of a {kernel} scan", "lcse", scan)
            matmul = arrays | {"actual": result * factor}
            print_memory(folder, f"audit of a {kernel} matmul", "gmm", matmul)


if __name__ == "__main__":
    main()
