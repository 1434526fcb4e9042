"""The sections of peers.py that time the Python package. Each ratio is shown with its target."""

import math
import os
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
import torch

import tileproof
from tileproof import _native

Work = Callable[[], object]

LONGEST = 9_388_608
# Table 2 of Xu and Zhu, "Optimizing Logcumsumexp on Cambricon MLU" (2025).
PAPER_SHAPES = (
    ((2, 135, 45, 256), 2),
    ((21, 41, 44), 0),
    ((10, 60, 8, 43), 1),
    ((648, 50), 1),
    ((1160, 28), 1),
    ((15200, 15), 1),
    ((16, 166), 1),
    ((LONGEST,), 0),
    ((4_194_304,), 0),
    ((1_048_576,), 0),
)
GROUPS, M, K, N = 8, 1024, 1024, 8192
ROUNDS = 5
SLOWEST_PEER_SECONDS = 10
# A side runs for this long in each round, after a pause in which idle threads stop spinning.
BURST_SECONDS, PAUSE_SECONDS = 0.03, 0.02


def describe_machine() -> None:
    threads = int(os.environ.get("RAYON_NUM_THREADS") or len(os.sched_getaffinity(0)))
    torch.set_num_threads(threads)
    torch.manual_seed(0)
    print(f"torch {torch.__version__}, JAX {jax.__version__}, {threads} threads, {_native.SIMD}")


def medians(*sides: Work) -> list[float]:
    times: list[list[float]] = [[] for _ in sides]
    for _ in range(ROUNDS):
        for work, own in zip(sides, times, strict=True):
            time.sleep(PAUSE_SECONDS)
            end = time.perf_counter() + BURST_SECONDS
            while (start := time.perf_counter()) < end:
                work()
                own.append(time.perf_counter() - start)
    return [statistics.median(own) for own in times]


def show(work: str, detail: str, ratio: float, least: float = 0, most: float = math.inf) -> None:
    target = f"at least {least:g}" if least else f"at most {most:g}" if most < math.inf else ""
    missed = "" if least <= ratio <= most else "  MISSED"
    print(
        f"  {work:34}{detail:52}{ratio:7.{2 if ratio > 0.1 else 3}f}  {target}{missed}", flush=True
    )


def scan_speedup(name: str, x: torch.Tensor, dim: int, least: float, *others: Work) -> float:
    """Ours takes NumPy's view of the array, except in bf16, which only torch has."""
    ours = partial(tileproof.logcumsumexp, x if x.dtype == torch.bfloat16 else x.numpy(), dim)
    times = medians(ours, partial(torch.logcumsumexp, x, dim), *others)
    sides = zip(("ours", "torch", "JAX"), times, strict=False)
    detail = ", ".join(f"{side} {seconds / x.numel() * 1e9:.1f}" for side, seconds in sides)
    speedup = min(times[1:]) / times[0]
    show(name, f"{detail} ns an element", speedup, least)
    return speedup


def jax_scan(x: torch.Tensor, dim: int) -> Work:
    array = jax.numpy.asarray(x.numpy())
    compiled = jax.jit(partial(jax.lax.cumlogsumexp, axis=dim)).lower(array).compile()
    return lambda: compiled(array).block_until_ready()


def shapes() -> None:
    speedups = []
    for shape, dim in PAPER_SHAPES:
        x = torch.randn(shape)
        speedups.append(scan_speedup(f"f32 {list(shape)}", x, dim, 3, jax_scan(x, dim)))
    show("f32", "geometric mean", statistics.geometric_mean(speedups), 14)


def types() -> None:
    for dtype, least in ((torch.float16, 4), (torch.bfloat16, 4), (torch.float64, 2.5)):
        name = str(dtype).removeprefix("torch.")
        speedups = [
            scan_speedup(f"{name} {list(shape)}", torch.randn(shape, dtype=dtype), dim, 0)
            for shape, dim in PAPER_SHAPES
        ]
        show(name, "geometric mean", statistics.geometric_mean(speedups), least)


def data() -> None:
    for length in (64, 4096, 1 << 20):
        x, steps = torch.randn((1 << 20) // length, length), torch.arange(length)
        kinds = {
            "log-softmax": torch.log_softmax(x, 1),
            "half -inf": x.masked_fill(torch.rand(x.shape) < 0.5, -math.inf),
            "first half -1e9": x.masked_fill(steps < length // 2, -1e9),
            "wide range": 1000 * x,
            "steep ramp": x + 50 * steps,
        }
        for kind, values in kinds.items():
            scan_speedup(f"{kind}, rows of {length}", values, 1, 1)


def matmul_operands() -> list[torch.Tensor]:
    return [
        torch.randint(-10, 10, (M, K), dtype=torch.int8),
        torch.randint(-10, 10, (GROUPS, K, N), dtype=torch.int8),
        torch.full((GROUPS,), M // GROUPS),
        0.01 * torch.randn(GROUPS, N),
        0.01 * torch.randn(M),
    ]


def our_matmul(operands: list[torch.Tensor]) -> Work:
    x, weight, groups, scale, token_scale = operands
    return partial(tileproof.grouped_matmul, x, weight, groups, scale, token_scale)


def torch_matmul(operands: list[torch.Tensor], product: Callable[..., Any]) -> torch.Tensor:
    x, weight, _, scale, token_scale = operands
    output = torch.empty(M, N, dtype=torch.float16)
    for group in range(GROUPS):
        rows = slice(group * M // GROUPS, (group + 1) * M // GROUPS)
        z = product(x[rows], weight[group]).float()
        output[rows] = torch.nn.functional.gelu(z.mul_(scale[group]).mul_(token_scale[rows, None]))
    return output


def compare(work: str, ours: Work, peer: str, theirs: Work, most: float = math.inf) -> None:
    own, other = medians(ours, theirs)
    show(work, f"{own * 1e3:.2f} ms, {peer} {other * 1e3:.2f} ms", own / other, most=most)


def matmul() -> None:
    operands = matmul_operands()
    ours = our_matmul(operands)
    start = time.perf_counter()
    torch._int_mm(operands[0][:32], operands[1][0])
    if (estimate := (time.perf_counter() - start) * M / 32) < SLOWEST_PEER_SECONDS:
        peer = partial(torch_matmul, operands, torch._int_mm)
        compare("grouped matmul", ours, "_int_mm and GELU", peer, 1.25)
    else:
        # Without VNNI it is a scalar loop, so this ratio says little.
        (own,) = medians(ours)
        detail = f"{own * 1e3:.1f} ms, _int_mm alone {estimate:.0f} s by 32 rows"
        show("grouped matmul", detail, own / estimate, most=1.25)
    floats = [operand.float() for operand in operands]
    compare("grouped matmul", ours, "f32 mm and GELU", partial(torch_matmul, floats, torch.mm))


def audits() -> None:
    for shape, dim in (*PAPER_SHAPES, ((2048, 4096), 1), ((131_072, 64), 1)):
        x = torch.randn(shape)
        # As from a typical f32 kernel: half of the elements are a step off.
        actual = (tileproof.logcumsumexp(x, dim).view(torch.int32) & ~1).view(torch.float32)
        tileproof.assert_logcumsumexp(x, actual, dim)
        audit = partial(tileproof.audit_logcumsumexp, x, actual, dim)
        reference = partial(tileproof.logcumsumexp, x, dim)
        compare(f"scan {list(shape)}", audit, "reference", reference, 2.5)
    compare("the last, with max_ulp", partial(audit, max_ulp=1), "reference", reference, 2.5)
    failing = partial(tileproof.audit_logcumsumexp, x, 1.01 * actual, dim)
    compare("the last, all wrong and diagnosed", failing, "reference", reference, 8)
    serial = partial(audit, require="serial")
    compare("the last, held to serial", serial, "reference", reference, 3)
    operands = matmul_operands()
    actual = torch_matmul([operand.float() for operand in operands], torch.mm)
    x, weight, groups, scale, token_scale = operands
    audit = partial(
        tileproof.audit_grouped_matmul, x, weight, groups, scale, actual, pertoken_scale=token_scale
    )
    compare("grouped matmul", audit, "reference", our_matmul(operands), 2.5)


def peak_bytes(work: Work) -> int:
    """How far the resident size rises. It needs Linux."""

    def status(field: str) -> int:
        return 1024 * int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0])

    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    work()
    return status("VmHWM") - before


def growth() -> None:
    inputs = [torch.randn(times * LONGEST) for times in (1, 10)]
    outputs = [tileproof.logcumsumexp(x) for x in inputs]
    for name, sides in (
        ("reference", [partial(tileproof.logcumsumexp, x) for x in inputs]),
        (
            "audit",
            [
                partial(tileproof.audit_logcumsumexp, x, y)
                for x, y in zip(inputs, outputs, strict=True)
            ],
        ),
    ):
        for unit, costs in (
            ("ns", [1e9 * seconds for seconds in medians(*sides)]),
            ("bytes", [float(peak_bytes(side)) for side in sides]),
        ):
            small, large = costs[0] / LONGEST, costs[1] / (10 * LONGEST)
            show(
                f"{name}, ten times as long",
                f"{small:.2f}, then {large:.2f} {unit} an element",
                large / small,
                most=1.3,
            )


def limits() -> None:
    x = torch.randn(LONGEST)

    def copy() -> None:
        torch.from_numpy(np.empty(LONGEST, np.float32)).copy_(x)

    compare("f32 scan", partial(tileproof.logcumsumexp, x), "a copy of the array", copy)
    (seconds,) = medians(our_matmul(matmul_operands()))
    ours, peak = M * K * N / seconds / 1e9, _native.peak_int8_rate() / 1e9
    show("grouped matmul", f"{ours:.0f} G multiply-adds a second, peak {peak:.0f}", peak / ours)
