"""The campaign's kernels: f32 tensors in variables, under loops and branches, as in Triton.

No tree can race. Loads read inputs, which nothing writes. Each store has a buffer of its own, and a
slot in it for every block and trip.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace

Shape = tuple[int, ...]

# The scalar arguments, each with the values that `check hivm` sweeps.
SCALARS = {"trips": (0, 1, 2, 5), "rounds": (0, 1, 2, 5), "mode": (0, 1, 2), "width": (5, 1024)}
MAX_TRIPS = 5
INPUTS = {"in32": "f32", "in16": "f16"}


@dataclass(frozen=True)
class Condition:
    scalar: str  # an argument or a loop counter
    test: str  # above, equals or parity
    constant: int


@dataclass(frozen=True)
class Expression:
    shape: Shape


@dataclass(frozen=True)
class Variable(Expression):
    name: str


@dataclass(frozen=True)
class Constant(Expression):
    value: float


@dataclass(frozen=True)
class Load(Expression):
    """Reads tile number `slot + block + counter`. Past `width` on a masked axis it is padding."""

    buffer: str
    slot: int
    counter: str | None = None
    masked_axis: int | None = None
    padding: float = 0.0


@dataclass(frozen=True)
class Unary(Expression):
    op: str  # abs, exp, sqrt or log
    operand: Expression


@dataclass(frozen=True)
class Binary(Expression):
    op: str  # add, sub, mul, div, max or min
    left: Expression
    right: Expression


@dataclass(frozen=True)
class RoundTrip(Expression):
    through: str  # f16, bf16 or i32
    operand: Expression


@dataclass(frozen=True)
class Select(Expression):
    condition: Condition
    chosen: Expression
    otherwise: Expression


@dataclass(frozen=True)
class WherePositive(Expression):
    tested: Expression
    chosen: Expression
    otherwise: Expression


@dataclass(frozen=True)
class Reduce(Expression):
    op: str  # add, max or min
    axis: int
    operand: Expression


@dataclass(frozen=True)
class Broadcast(Expression):
    axis: int  # the one that is added
    operand: Expression


@dataclass(frozen=True)
class Transpose(Expression):
    operand: Expression


@dataclass(frozen=True)
class Dot(Expression):
    """`start + left @ right`, with `left` and `right` rounded to f16."""

    left: Expression
    right: Expression
    start: Expression


@dataclass(frozen=True)
class Assign:
    name: str
    value: Expression


@dataclass(frozen=True)
class Store:
    buffer: str
    dtype: str
    value: Expression
    masked_axis: int | None = None


@dataclass(frozen=True)
class Branch:
    condition: Condition
    then: Block
    otherwise: Block


@dataclass(frozen=True)
class Loop:
    form: str  # for or while
    counter: str
    trips: str | int
    body: Block


Step = Assign | Store | Branch | Loop
Block = tuple[Step, ...]
Node = Expression | Step


@dataclass(frozen=True)
class Buffer:
    dtype: str
    size: int


@dataclass(frozen=True)
class Kernel:
    seed: int  # of its data too
    variant: str
    blocks: int
    body: Block

    def buffers(self) -> dict[str, Buffer]:
        """In argument order. The scalars follow them."""
        loads = [node for node in walk(*self.body) if isinstance(node, Load)]
        buffers = {}
        for name, dtype in INPUTS.items():
            ends = [
                (load.slot + self.blocks + MAX_TRIPS) * math.prod(load.shape)
                for load in loads
                if load.buffer == name
            ]
            if ends:
                buffers[name] = Buffer(dtype, max(ends))
        for store, depth in stores(self.body):
            slots = self.blocks * MAX_TRIPS**depth
            buffers[store.buffer] = Buffer(store.dtype, slots * math.prod(store.value.shape))
        return buffers

    def scalars(self) -> list[str]:
        used = names_read(*self.body)
        return [name for name in SCALARS if name in used]

    def size(self) -> int:
        return sum(1 for _ in walk(*self.body))


def parts(node: Node) -> Iterator[tuple[str, Expression | Block]]:
    """The fields that hold an expression or a block."""
    for field in fields(node):
        part = getattr(node, field.name)
        if field.name != "shape" and isinstance(part, Expression | tuple):
            yield field.name, part


def walk(*nodes: Node) -> Iterator[Node]:
    for node in nodes:
        yield node
        for _, part in parts(node):
            yield from walk(*part) if isinstance(part, tuple) else walk(part)


def stores(block: Block, depth: int = 0) -> Iterator[tuple[Store, int]]:
    """Each store, with the number of loops around it."""
    for step in block:
        match step:
            case Store():
                yield step, depth
            case Branch():
                yield from stores(step.then + step.otherwise, depth)
            case Loop():
                yield from stores(step.body, depth + 1)


def names_read(*nodes: Node) -> set[str]:
    names = set()
    for node in walk(*nodes):
        match node:
            case Variable(name=name) | Load(counter=str(name)) | Loop(trips=str(name)):
                names.add(name)
            case Select() | Branch():
                names.add(node.condition.scalar)
        if isinstance(node, Load | Store) and node.masked_axis is not None:
            names.add("width")
    return names


def names_assigned(*nodes: Node) -> set[str]:
    return {node.name for node in walk(*nodes) if isinstance(node, Assign)}


def prune(block: Block, live: set[str]) -> tuple[Block, set[str]]:
    """Drops dead code, as Triton does. `live` is read after the block; returns what it needs."""
    kept: list[Step] = []
    for step in reversed(block):
        match step:
            case Assign() if step.name in live:
                kept.append(step)
                live = (live - {step.name}) | names_read(step)
            case Store():
                kept.append(step)
                live = live | names_read(step)
            case Branch():
                then, then_needs = prune(step.then, live)
                otherwise, otherwise_needs = prune(step.otherwise, live)
                if then or otherwise:
                    kept.append(replace(step, then=then, otherwise=otherwise))
                    live = then_needs | otherwise_needs | {step.condition.scalar}
            case Loop():
                at_head = live_at_head(step, live)
                if body := prune(step.body, at_head)[0]:
                    kept.append(replace(step, body=body))
                    live = at_head | names_read(replace(step, body=()))
    return tuple(reversed(kept)), live


def live_at_head(loop: Loop, live_after: set[str]) -> set[str]:
    live = live_after
    while more := prune(loop.body, live)[1] - {loop.counter} - live:
        live = live | more
    return live


def tidied(kernel: Kernel) -> Kernel | None:
    """The kernel without dead code, or None if it is empty or may read an unset name."""
    body, needs = prune(kernel.body, set())
    return replace(kernel, body=body) if body and needs <= SCALARS.keys() else None
