"""Audit what torch, JAX and NumPy really compute, and check each verdict.

Usage: python scripts/audit_peers.py PATH/TO/tileproof
Needs the packages of scripts/requirements.txt. Exits 1 if a verdict is not the one expected.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import ml_dtypes
import numpy as np
import torch
from numpy.typing import NDArray

Array = NDArray[Any]
Report = dict[str, Any]

LENGTH = 100_000
DTYPES: dict[str, Any] = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
}


class Auditor:
    """Runs the command line on arrays, and keeps the expectations that did not hold."""

    def __init__(self, program: str, folder: Path) -> None:
        self.program = program
        self.folder = folder
        self.checked = 0
        self.misses: list[str] = []

    def audit(self, operator: str, tensors: dict[str, Array], *flags: str) -> Report:
        command = [self.program, "audit", operator, "--json", *flags]
        for flag, tensor in tensors.items():
            path = self.folder / f"{flag}.npy"
            np.save(path, tensor)
            command += [f"--{flag}", str(path)]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        if run.returncode == 2:
            sys.exit(run.stderr)
        report: Report = json.loads(run.stdout)
        return report

    def expect(self, holds: bool, claim: str) -> None:
        self.checked += 1
        if not holds:
            self.misses.append(claim)


def to_torch(array: Array) -> torch.Tensor:
    if array.dtype == ml_dtypes.bfloat16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def to_numpy(tensor: torch.Tensor) -> Array:
    if tensor.dtype == torch.bfloat16:
        return np.asarray(tensor.view(torch.int16).numpy().view(ml_dtypes.bfloat16))
    return tensor.numpy()


SCANS: dict[str, Callable[[Array], Array]] = {
    "torch": lambda x: to_numpy(torch.logcumsumexp(to_torch(x), 0)),
    "jax": lambda x: np.asarray(jax.lax.cumlogsumexp(jax.numpy.asarray(x))),
    "numpy": np.logaddexp.accumulate,
}


def scan_inputs() -> Iterator[tuple[str, Array]]:
    normal = np.random.default_rng(0).standard_normal(LENGTH)
    yield "N(0,1)", normal
    yield "log-softmax", normal - np.log(np.exp(normal).sum())
    yield "U(-1000,1000)", np.random.default_rng(0).uniform(-1000, 1000, LENGTH)
    yield "ramp", np.linspace(-1000, 1000, LENGTH)
    yield "constant 0", np.zeros(LENGTH)
    yield "constant 1000", np.full(LENGTH, 1000.0)
    yield "0 then -17", np.concatenate([[0.0], np.full(LENGTH - 1, -17.0)])
    yield "masked start", np.concatenate([np.full(1000, -np.inf), normal[1000:]])


def audit_scans(auditor: Auditor) -> None:
    print(f"{'logcumsumexp':20}" + "".join(f"{peer:28}" for peer in SCANS))
    for name, values in scan_inputs():
        for type_name, dtype in DTYPES.items():
            x, cells = values.astype(dtype), []
            for peer, scan in SCANS.items():
                tensors, case = {"input": x, "actual": scan(x)}, f"{peer} {type_name} on {name}"
                report = auditor.audit("lcse", tensors)
                verdict, grade = report["verdict"], report["grade"]
                cells.append(f"{verdict} {grade}" + " (explained)" * bool(report["diagnosis"]))
                if type_name == "f32" and peer != "numpy":
                    auditor.expect(verdict == "pass", f"{case} passes")
                if (peer, type_name, name) == ("numpy", "f32", "constant 1000"):
                    auditor.expect((verdict, grade) == ("fail", "serial"), f"{case} is serial")
                if type_name in ("f32", "f64"):
                    lenient = auditor.audit("lcse", tensors, "--require", "serial")
                    auditor.expect(lenient["verdict"] != "fail", f"{case} does not fail serial")
            print(f"{name:15}{type_name:5}" + "".join(f"{cell:28}" for cell in cells))


ACTIVATIONS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "gelu": torch.nn.functional.gelu,
    "gelu-tanh": lambda z: torch.nn.functional.gelu(z, approximate="tanh"),
    "fast-gelu": lambda z: z * torch.sigmoid(1.702 * z),
    "silu": torch.nn.functional.silu,
    "relu": torch.relu,
    "none": lambda z: z,
}


def audit_matmuls(auditor: Auditor) -> None:
    random = np.random.default_rng(0)
    counts, k, n = np.array([300, 0, 212], dtype=np.int32), 512, 2048
    x = random.integers(-128, 128, (counts.sum(), k), dtype=np.int8)
    weight = random.integers(-128, 128, (len(counts), k, n), dtype=np.int8)
    bias = random.integers(-5000, 5000, (len(counts), n), dtype=np.int32)
    scale = random.uniform(-4e-3, 4e-3, (len(counts), n)).astype(np.float32)
    token_scale = random.uniform(5e-3, 2e-2, len(x)).astype(np.float32)
    operands: dict[str, Array] = {
        "x": x,
        "weight": weight,
        "group-list": counts,
        "scale": scale,
        "pertoken-scale": token_scale,
        "bias": bias,
    }
    scaled = [
        (torch._int_mm(rows, to_torch(weight[g])) + to_torch(bias[g])).float() * to_torch(scale[g])
        for g, rows in enumerate(to_torch(x).split(counts.tolist()))  # type: ignore[no-untyped-call]
        if len(rows)
    ]
    z = torch.cat(scaled) * to_torch(token_scale)[:, None]
    auditor.expect(bool(torch.histc(z, 240, -12, 12).min() > 0), "z covers [-12, 12]")

    print("\ntorch._int_mm with an f32 epilogue")
    for type_name, dtype in {"f16": torch.float16, "bf16": torch.bfloat16}.items():
        for name, activation in ACTIVATIONS.items():
            tensors = operands | {"actual": to_numpy(activation(z).to(dtype))}
            report = auditor.audit("gmm", tensors, "--act", name, "--out-dtype", type_name)
            verdict, load = report["verdict"], report["worst"]["load"]
            print(f"{name:15}{type_name:5}{verdict} {report['grade']}, using {load:.0%} of a bound")
            auditor.expect(verdict == "pass", f"{name} in {type_name} passes")
            if name != "gelu":
                mistaken = auditor.audit("gmm", tensors, "--out-dtype", type_name)
                is_named = any(f"`{name}`" in line for line in mistaken["diagnosis"])
                auditor.expect(is_named, f"{name} given for gelu in {type_name} fails, by name")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    jax.config.update("jax_enable_x64", True)  # type: ignore[no-untyped-call]
    with tempfile.TemporaryDirectory() as folder:
        auditor = Auditor(sys.argv[1], Path(folder))
        audit_scans(auditor)
        audit_matmuls(auditor)
    for claim in auditor.misses:
        print(f"NOT TRUE: {claim}")
    print(f"{auditor.checked - len(auditor.misses)} passed, {len(auditor.misses)} failed")
    sys.exit(bool(auditor.misses))


if __name__ == "__main__":
    main()
