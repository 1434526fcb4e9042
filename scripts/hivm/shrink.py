"""Makes a failing kernel smaller, one edit at a time, for as long as it fails in the same way."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

import kernel_tree as tree
from evaluate import is_well_conditioned

N = TypeVar("N", bound=tree.Node)


def shrink(kernel: tree.Kernel, fails: Callable[[tree.Kernel], bool], budget: int) -> tree.Kernel:
    """Calls `fails` at most `budget` times, and only on valid, well-conditioned kernels."""
    tried = {kernel}
    while True:
        for candidate in sorted(simpler_kernels(kernel), key=tree.Kernel.size):
            if candidate in tried or not is_well_conditioned(candidate):
                continue
            if len(tried) > budget:
                return kernel
            tried.add(candidate)
            if fails(candidate):
                kernel = candidate
                break
        else:
            return kernel


def simpler_kernels(kernel: tree.Kernel) -> Iterator[tree.Kernel]:
    yield replace(kernel, variant="default")
    yield replace(kernel, blocks=1)
    for body in simpler_blocks(kernel.body):
        if candidate := tree.tidied(replace(kernel, body=body)):
            yield candidate


def simpler_blocks(block: tree.Block) -> Iterator[tree.Block]:
    for at, step in enumerate(block):
        for steps in simpler_steps(step):
            yield block[:at] + steps + block[at + 1 :]


def simpler_steps(step: tree.Step) -> Iterator[tree.Block]:
    yield ()
    match step:
        case tree.Branch():
            yield from (step.then, step.otherwise)
        case tree.Loop():
            yield step.body
            yield (replace(step, form="for"),)
        case tree.Store():
            yield (replace(step, masked_axis=None),)
            yield (replace(step, dtype="f32"),)
    yield from ((edited,) for edited in with_a_simpler_part(step))


def simpler_expressions(node: tree.Expression) -> Iterator[tree.Expression]:
    inner = list(tree.walk(node))[1:]
    yield from (x for x in inner if isinstance(x, tree.Expression) and x.shape == node.shape)
    if node.shape and not isinstance(node, tree.Constant):
        yield tree.Constant(node.shape, 1.0)
    if node.shape and inner:
        yield tree.Load(node.shape, "in32", 0)
    if isinstance(node, tree.Load):
        yield replace(node, masked_axis=None, padding=0.0)
        yield replace(node, counter=None)
    yield from with_a_simpler_part(node)


def with_a_simpler_part(node: N) -> Iterator[N]:
    for name, part in tree.parts(node):
        for edit in simpler_blocks(part) if isinstance(part, tuple) else simpler_expressions(part):
            change: dict[str, Any] = {name: edit}
            yield replace(node, **change)
