"""The sections of peers.py for the softmax family, the gradient and the forms of GroupedMatmul."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from sections import Work, compare

import tileproof
from tileproof import npu

LINES = (((4096, 1024), -1), ((64, 50_257), -1), ((8, 12, 256, 256), -1), ((2048, 2048), 0))
# An expert's gate and up projection, in a shape that the vendor tunes for.
GROUPS, M, K, N = 4, 512, 7168, 4096
BLOCK = 256
TOTALS = torch.arange(1, GROUPS + 1) * (M // GROUPS)
GROUPED: dict[str, Any] = {"group_list": TOTALS, "split_item": 2, "group_type": 0}

Tensor = torch.Tensor


def softmaxes() -> None:
    for shape, dim in LINES:
        x = 3 * torch.randn(shape)
        for name, most in (("logsumexp", 1.5), ("softmax", 1.5), ("log_softmax", torch.inf)):
            ours = partial(getattr(tileproof, name), x.numpy(), dim)
            theirs = partial(getattr(torch, name), x, dim)
            compare(f"{name} {list(shape)}", ours, "torch", theirs, most)


def gradients() -> None:
    """torch has its forward result already, and we do not."""
    for shape, dim in (*LINES, ((4_194_304,), 0)):
        x = torch.randn(shape, requires_grad=True)
        grad = torch.randn(shape)
        y = torch.logcumsumexp(x, dim)
        ours = partial(tileproof.logcumsumexp_backward, x.detach().numpy(), grad.numpy(), dim)
        theirs = partial(torch.autograd.grad, y, x, grad, retain_graph=True)
        compare(f"gradient {list(shape)}", ours, "torch", theirs, 1.5)


@dataclass(frozen=True)
class Form:
    name: str
    x: Tensor
    weight: Tensor
    keywords: dict[str, Any]
    peer: Work

    def reference(self) -> list[Any]:
        return npu.grouped_matmul([self.x], [self.weight], **GROUPED | self.keywords)

    def show(self, peer: str, most: float) -> None:
        compare(self.name, self.reference, peer, self.peer, most)
        keywords = GROUPED | self.keywords
        audit = partial(
            npu.audit_grouped_matmul, [self.peer()], [self.x], [self.weight], **keywords
        )
        assert audit(), audit()
        compare("  its audit", audit, "reference", self.reference, 3)


def by_group(x: Tensor, product: Callable[[Tensor, slice, int], Tensor]) -> Work:
    size = M // GROUPS
    rows = [slice(group * size, (group + 1) * size) for group in range(GROUPS)]
    return lambda: torch.cat(
        [product(x[rows[group]], rows[group], group) for group in range(GROUPS)]
    )


def int8_forms() -> None:
    x = torch.randint(-128, 128, (M, K), dtype=torch.int8)
    weight = torch.randint(-128, 128, (GROUPS, K, N), dtype=torch.int8)
    scale = (torch.rand(GROUPS, N) + 0.5) * 1e-4
    token = (torch.rand(M) + 0.5) * 0.03
    bias = torch.randn(GROUPS, N)

    def with_epilogue(epilogue: Callable[[Tensor, slice, int], Tensor]) -> Work:
        return by_group(
            x, lambda x, rows, group: epilogue(torch._int_mm(x, weight[group]), rows, group)
        )

    def scaled(sums: Tensor, rows: slice, group: int) -> Tensor:
        return sums * scale[group] * token[rows, None]

    def biased(sums: Tensor, rows: slice, group: int) -> Tensor:
        return torch.nn.functional.silu(scaled(sums, rows, group) + bias[group]).half()

    def requantised(sums: Tensor, _: slice, group: int) -> Tensor:
        return (sums * scale[group]).round().clamp(-128, 127).to(torch.int8)

    scales = {"scale": [scale], "per_token_scale": [token], "output_dtype": torch.float16}
    for name, keywords, peer in (
        ("raw-sum", {"output_dtype": torch.int32}, with_epilogue(lambda sums, *_: sums)),
        ("dequantise", scales, with_epilogue(lambda *given: scaled(*given).half())),
        ("float-bias, silu", {**scales, "bias": [bias], "act_type": 5}, with_epilogue(biased)),
        ("requantise", {"scale": [scale]}, with_epilogue(requantised)),
    ):
        Form(name, x, weight, dict(keywords), peer).show("_int_mm", 1.25)

    def swiglu() -> tuple[Tensor, Tensor]:
        z: Any = with_epilogue(scaled)()
        h = torch.nn.functional.silu(z[:, : N // 2]) * z[:, N // 2 :]
        scales = h.abs().amax(1) / 127
        return (h * (1 / scales)[:, None]).half().round().to(torch.int8), scales

    operands = (x, weight, TOTALS, scale, token)
    reference = partial(npu.grouped_matmul_swiglu_quant, *operands)
    compare("swiglu", reference, "_int_mm", swiglu, 1.25)
    audit = partial(npu.audit_grouped_matmul_swiglu_quant, swiglu(), *operands)
    assert audit(), audit()
    compare("  its audit", audit, "reference", reference, 3)
    w4a8(x, token)


def w4a8(x: Tensor, token: Tensor) -> None:
    """torch gets the weights unpacked."""
    weight = torch.randint(-8, 8, (GROUPS, K, N), dtype=torch.int8)
    pairs = (weight[..., ::2] & 15) | (weight[..., 1::2] << 4)
    scale = ((torch.rand(GROUPS, K // BLOCK, N) + 0.5) * 2e-3).half().float()
    blocks = weight.view(GROUPS, -1, BLOCK, N)
    bias = 8 * (blocks.sum(2) * scale.double()).sum(1).float()

    def product(x: Tensor, rows: slice, group: int) -> Tensor:
        total = torch.zeros(len(x), N)
        for block, piece in enumerate(torch.split(x, BLOCK, 1)):
            total.addcmul_(
                torch._int_mm(piece.contiguous(), blocks[group, block]).float(), scale[group, block]
            )
        return (total * token[rows, None]).half()

    keywords = {
        "scale": [scale],
        "bias": [bias],
        "per_token_scale": [token],
        "output_dtype": torch.float16,
    }
    Form("w4a8", x, pairs.view(torch.int32), keywords, by_group(x, product)).show("_int_mm", 1.25)


def float_forms() -> None:
    """torch gets its operands in f64."""
    for dtype in (torch.float16, torch.bfloat16, torch.float32):
        x = torch.randn(M, K).to(dtype)
        weight = (0.02 * torch.randn(GROUPS, K, N)).to(dtype)
        in_f64(f"plain, {dtype}", x, weight, weight.double(), {})
    x = torch.randn(M, K).half()
    weight = torch.randint(-128, 128, (GROUPS, K, N), dtype=torch.int8)
    scale = ((torch.rand(GROUPS, N) + 0.5) * 2e-4).half()
    offset = torch.randn(GROUPS, N).half()
    wide = weight.double().add_(offset[:, None]).mul_(scale[:, None])
    in_f64("antiquant", x, weight, wide, {"antiquant_scale": [scale], "antiquant_offset": [offset]})


def in_f64(name: str, x: Tensor, weight: Tensor, wide: Tensor, keywords: dict[str, Any]) -> None:
    peer = by_group(x.double(), lambda rows, _, group: torch.mm(rows, wide[group]).to(x.dtype))
    Form(name, x, weight, keywords, peer).show("mm in f64", 5)
