"""Evaluates a kernel tree in f64, with a running bound on what f32 arithmetic may differ by.

It shares the tree with the emitter and no logic, and it never sees the compiler's output.
"""

import math
from dataclasses import dataclass

import kernel_tree as tree
import numpy as np
from command_line import DTYPES, Array
from expected import F32, Expected, rounding_error, widened

# Together these take every loop through 0, 1, 2 and many trips, and every condition both ways.
TRIALS = (
    {"trips": 5, "rounds": 2, "mode": 1, "width": 5},
    {"trips": 2, "rounds": 5, "mode": 0, "width": 1024},
    {"trips": 1, "rounds": 1, "mode": 2, "width": 5},
    {"trips": 0, "rounds": 2, "mode": 0, "width": 5},
    {"trips": 2, "rounds": 0, "mode": 1, "width": 1024},
)
LARGEST_VALUE = 1e4  # well inside f16
LARGEST_TYPICAL_ERROR = 0.02  # of a tensor's mean magnitude
LIBRARY_ERROR = 4 * F32

UNARY: dict[str, np.ufunc] = {"abs": np.abs, "exp": np.exp, "sqrt": np.sqrt, "log": np.log}
BINARY: dict[str, np.ufunc] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "max": np.maximum,
    "min": np.minimum,
}


class IllConditioned(Exception):
    """Rounding could hide a wrong result of this kernel, or overflow it."""


@dataclass(frozen=True)
class Estimate:
    value: Array
    error: Array

    def ends(self) -> tuple[Array, Array]:
        return self.value - self.error, self.value + self.error

    def rounded(self, dtype: str) -> "Estimate":
        """Keeps the value, since a compiler may skip a narrowing that it widens again."""
        added = rounding_error(abs(self.value) + self.error, DTYPES[dtype])
        return Estimate(self.value, self.error + added)


def exactly(value: Array) -> Estimate:
    return Estimate(value, np.zeros_like(value))


def spanning(value: Array, extremes: list[Array]) -> Estimate:
    return Estimate(value, np.max([abs(extreme - value) for extreme in extremes], axis=0))


def unary(op: str, x: Estimate) -> Estimate:
    if op == "abs":
        return Estimate(abs(x.value), x.error)
    result = spanning(UNARY[op](x.value), [UNARY[op](end) for end in x.ends()])
    return Estimate(result.value, result.error + LIBRARY_ERROR * abs(result.value))


def binary(op: str, x: Estimate, y: Estimate) -> Estimate:
    if op == "div" and np.any(abs(y.value) <= y.error):
        raise IllConditioned
    corners = [BINARY[op](left, right) for left in x.ends() for right in y.ends()]
    result = spanning(BINARY[op](x.value, y.value), corners).rounded("f32")
    # Division by a constant may become multiplication by its rounded reciprocal.
    return result.rounded("f32") if op == "div" else result


def reduce(op: str, axis: int, x: Estimate) -> Estimate:
    if op != "add":
        return Estimate(BINARY[op].reduce(x.value, axis), x.error.max(axis))
    growth = x.value.shape[axis] * F32
    return Estimate(x.value.sum(axis), (x.error + growth * (abs(x.value) + x.error)).sum(axis))


def dot(left: Estimate, right: Estimate, start: Estimate) -> Estimate:
    largest = (abs(left.value) + left.error) @ (abs(right.value) + right.error)
    inherited = largest - abs(left.value) @ abs(right.value) + start.error
    summing = (len(right.value) + 1) * F32 * (largest + abs(start.value) + start.error)
    return Estimate(start.value + left.value @ right.value, inherited + summing)


def where_positive(tested: Estimate, chosen: Estimate, otherwise: Estimate) -> Estimate:
    is_chosen, is_close = tested.value > 0, abs(tested.value) < tested.error
    either = abs(chosen.value - otherwise.value) + chosen.error + otherwise.error
    error = np.where(is_close, either, np.where(is_chosen, chosen.error, otherwise.error))
    return Estimate(np.where(is_chosen, chosen.value, otherwise.value), error)


class Evaluator:
    """Runs one block of a launch."""

    def __init__(self, memory: dict[str, Estimate], scalars: dict[str, int], block: int) -> None:
        self.memory = memory
        self.scalars = dict(scalars)
        self.block = block
        self.variables: dict[str, Estimate] = {}

    def run(self, steps: tree.Block, slot: int) -> None:
        for step in steps:
            match step:
                case tree.Assign():
                    self.variables[step.name] = self.evaluate(step.value)
                case tree.Store():
                    self.store(step, slot)
                case tree.Branch():
                    self.run(step.then if self.holds(step.condition) else step.otherwise, slot)
                case tree.Loop(trips=trips):
                    for trip in range(self.scalars[trips] if isinstance(trips, str) else trips):
                        self.scalars[step.counter] = trip
                        self.run(step.body, slot * tree.MAX_TRIPS + trip)

    def holds(self, condition: tree.Condition) -> bool:
        scalar, constant = self.scalars[condition.scalar], condition.constant
        answers = {
            "above": scalar > constant,
            "equals": scalar == constant,
            "parity": scalar % 2 == constant,
        }
        return answers[condition.test]

    def mask(self, shape: tree.Shape, axis: int | None) -> Array:
        if axis is None:
            return np.ones(shape, bool)
        return np.asarray(np.indices(shape)[axis] < self.scalars["width"])

    def store(self, store: tree.Store, slot: int) -> None:
        result, target = self.evaluate(store.value), self.memory[store.buffer]
        if np.median(result.error) > LARGEST_TYPICAL_ERROR * abs(result.value).mean() + F32:
            raise IllConditioned
        mask = self.mask(store.value.shape, store.masked_axis)
        np.copyto(tile(target.value, slot, mask.shape), result.value, where=mask)
        np.copyto(tile(target.error, slot, mask.shape), result.error, where=mask)

    def evaluate(self, node: tree.Expression) -> Estimate:
        result = self.apply(node)
        if not np.all(abs(result.value) + result.error < LARGEST_VALUE):  # NaN fails too
            raise IllConditioned
        return result

    def apply(self, node: tree.Expression) -> Estimate:
        of = self.evaluate
        match node:
            case tree.Variable():
                return self.variables[node.name]
            case tree.Constant():
                return exactly(np.full(node.shape, node.value))
            case tree.Load():
                slot = node.slot + self.block + (self.scalars[node.counter] if node.counter else 0)
                loaded = tile(self.memory[node.buffer].value, slot, node.shape)
                mask = self.mask(node.shape, node.masked_axis)
                return exactly(np.where(mask, loaded, node.padding))
            case tree.Unary():
                return unary(node.op, of(node.operand))
            case tree.Binary():
                return binary(node.op, of(node.left), of(node.right))
            case tree.RoundTrip(through="i32"):
                x = of(node.operand)
                return spanning(np.trunc(x.value), [np.trunc(end) for end in x.ends()])
            case tree.RoundTrip():
                return of(node.operand).rounded(node.through)
            case tree.Select():
                chosen, otherwise = of(node.chosen), of(node.otherwise)
                return chosen if self.holds(node.condition) else otherwise
            case tree.WherePositive():
                return where_positive(of(node.tested), of(node.chosen), of(node.otherwise))
            case tree.Reduce():
                return reduce(node.op, node.axis, of(node.operand))
            case tree.Broadcast():
                x, zeros = of(node.operand), np.zeros(node.shape)
                value, error = (np.expand_dims(part, node.axis) for part in (x.value, x.error))
                return Estimate(value + zeros, error + zeros)
            case tree.Transpose():
                x = of(node.operand)
                return Estimate(x.value.T, x.error.T)
            case tree.Dot():
                return dot(self.factor(node.left), self.factor(node.right), of(node.start))
        raise TypeError(node)

    def factor(self, node: tree.Expression) -> Estimate:
        result = self.evaluate(node)
        is_f16 = np.array_equal(result.value.astype(np.float16), result.value)
        return result if is_f16 and not result.error.any() else result.rounded("f16")


def tile(buffer: Array, slot: int, shape: tree.Shape) -> Array:
    size = math.prod(shape)
    return buffer[slot * size : (slot + 1) * size].reshape(shape)


def initial_buffers(kernel: tree.Kernel) -> dict[str, Array]:
    """Outputs are filled too, so that a stray or missing write shows."""
    buffers = {}
    for name, buffer in kernel.buffers().items():
        # A stream per name keeps a buffer's values while shrinking removes others.
        random = np.random.default_rng([kernel.seed, *name.encode()])
        buffers[name] = random.uniform(-1, 1, buffer.size).astype(DTYPES[buffer.dtype])
    return buffers


def trials(kernel: tree.Kernel) -> list[dict[str, int]]:
    used = kernel.scalars()
    distinct = dict.fromkeys(tuple(trial[name] for name in used) for trial in TRIALS)
    return [dict(zip(used, values, strict=True)) for values in distinct]


def final_buffers(kernel: tree.Kernel, scalars: dict[str, int]) -> dict[str, Expected]:
    memory = {name: exactly(widened(data)) for name, data in initial_buffers(kernel).items()}
    with np.errstate(all="ignore"):
        for block in range(kernel.blocks):
            Evaluator(memory, scalars, block).run(kernel.body, block)
    return {name: Expected(buffer.value, buffer.error) for name, buffer in memory.items()}


def is_well_conditioned(kernel: tree.Kernel) -> bool:
    try:
        for scalars in trials(kernel):
            final_buffers(kernel, scalars)
    except IllConditioned:
        return False
    return True
