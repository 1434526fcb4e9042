"""Draws a valid, well-conditioned kernel from a seed."""

import itertools
import random
from dataclasses import dataclass, replace
from typing import TypeVar

import kernel_tree as tree
from evaluate import is_well_conditioned
from kernel_tree import Block, Expression, Shape
from vendor import OPTION_SETS

T = TypeVar("T")

MATMUL_SHARE = 0.3
MAX_LOOP_DEPTH = 2
MAX_NODES = 80
# Exact in f16, so that no constant is rounded.
CONSTANTS = (-1.5, -0.5, 0.0, 0.25, 0.5, 0.75, 1.0, 2.0)
COMMON_VARIANTS = {"default": 12, "mb": 12}
MATMUL_VARIANTS = ("preload", "unitflag", "nosub", "wsreuse")


@dataclass(frozen=True)
class Scope:
    variables: tuple[tree.Variable, ...] = ()
    counters: tuple[str, ...] = ()
    nesting: int = 0

    def plus(self, variable: tree.Variable) -> "Scope":
        return replace(self, variables=(*self.variables, variable))


class Generator:
    def __init__(self, source: random.Random, has_matmuls: bool) -> None:
        self.random = source
        self.has_matmuls = has_matmuls
        self.numbers = itertools.count()
        self.shapes: list[Shape]
        if has_matmuls:
            rows, columns = source.choice((16, 32)), source.choice((16, 32, 64))
        else:
            rows, columns = source.choice((4, 8, 16)), source.choice((16, 32, 64))
        if has_matmuls or self.chance(0.5):
            self.shapes = [(rows, columns)] * 5 + [(rows,), (columns,)]
        else:
            self.shapes = [(source.choice((32, 64, 128, 256)),)]
        # The compiler refuses many kernels that mix matmuls with deep control flow.
        self.max_nesting = self.pick({1: 3, 2: 1} if has_matmuls else {2: 2, 3: 1})
        # Each kernel leaves some features out, so that the others meet more often.
        optional = ("unary", "cast", "select", "where", "reduce", "broadcast", "transpose", "mask")
        self.omitted = {feature for feature in optional if self.chance(0.4)}

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pick(self, weights: dict[T, int]) -> T:
        return self.random.choices(list(weights), list(weights.values()))[0]

    def fresh(self, prefix: str) -> str:
        return f"{prefix}{next(self.numbers)}"

    def body(self) -> Block:
        scope = Scope()
        steps: list[tree.Step] = []
        for _ in range(self.random.randint(1, 3)):
            variable = tree.Variable(self.random.choice(self.shapes), self.fresh("v"))
            start = self.expression(variable.shape, scope, 1)
            if self.has_matmuls and self.chance(0.5):
                start = tree.Constant(variable.shape, 0.0)  # an accumulator
            steps.append(tree.Assign(variable.name, start))
            scope = scope.plus(variable)
        steps += self.block(scope, self.random.randint(1, 4))
        results = [variable for variable in scope.variables if self.chance(0.8)]
        return (*steps, *map(self.store, results))

    def block(self, scope: Scope, length: int) -> Block:
        steps: list[tree.Step] = []
        for _ in range(length):
            may_nest = scope.nesting < self.max_nesting
            may_loop = may_nest and len(scope.counters) < MAX_LOOP_DEPTH
            weights = {"define": 3, "update": 6, "swap": 1, "store": 2, "branch": 2 * may_nest}
            if self.has_matmuls:
                weights |= {"update": 10, "store": 3, "branch": may_nest}
            weights["loop"] = may_loop * (3 if scope.nesting else 10)
            target = self.random.choice(scope.variables)
            match self.pick(weights):
                case "define":
                    variable = tree.Variable(self.random.choice(self.shapes), self.fresh("v"))
                    value = self.expression(variable.shape, scope, 2)
                    steps.append(tree.Assign(variable.name, value))
                    scope = scope.plus(variable)
                case "update":
                    steps.append(tree.Assign(target.name, self.update(target, scope)))
                case "swap":
                    steps += self.swap(target, scope)
                case "store":
                    steps.append(self.store(self.update(target, scope)))
                case "branch":
                    steps.append(self.branch(scope))
                case "loop":
                    steps.append(self.loop(scope))
        return tuple(steps)

    def swap(self, first: tree.Variable, scope: Scope) -> Block:
        others = [v for v in scope.variables if v.shape == first.shape and v != first]
        if not others:
            return ()
        second, held = self.random.choice(others), tree.Variable(first.shape, self.fresh("v"))
        return (
            tree.Assign(held.name, first if self.chance(0.5) else self.update(first, scope)),
            tree.Assign(first.name, second),
            tree.Assign(second.name, held),
        )

    def branch(self, scope: Scope) -> tree.Branch:
        inner = replace(scope, nesting=scope.nesting + 1)
        then = self.block(inner, self.random.randint(1, 2))
        return tree.Branch(
            self.condition(scope), then, self.block(inner, self.random.randint(0, 2))
        )

    def loop(self, scope: Scope) -> tree.Loop:
        counter = self.fresh("i")
        inner = Scope(scope.variables, (*scope.counters, counter), scope.nesting + 1)
        bounds: dict[str | int, int] = {"trips": 4, "rounds": 3, 2: 1, 3: 1}
        form = self.pick({"for": 12 if self.has_matmuls or scope.counters else 4, "while": 1})
        trips = self.pick(bounds)
        return tree.Loop(form, counter, trips, self.block(inner, self.random.randint(1, 4)))

    def store(self, value: Expression) -> tree.Store:
        dtype = self.pick({"f32": 4, "f16": 1})
        return tree.Store(self.fresh("out"), dtype, value, self.masked_axis(value.shape))

    def masked_axis(self, shape: Shape) -> int | None:
        is_masked = "mask" not in self.omitted and self.chance(0.25)
        return self.random.randrange(len(shape)) if is_masked else None

    def condition(self, scope: Scope) -> tree.Condition:
        scalar = self.random.choice(("mode", "mode", "trips", *scope.counters, *scope.counters))
        test = self.pick({"above": 3, "equals": 1, "parity": 1})
        return tree.Condition(scalar, test, self.random.randint(0, 1))

    def update(self, old: tree.Variable, scope: Scope) -> Expression:
        if self.has_matmuls and len(old.shape) == 2 and self.chance(0.3):
            if self.chance(0.6):
                return self.dot(old, scope, 1)
            return self.binary(old, self.dot(tree.Constant(old.shape, 0.0), scope, 1))
        # Real loops seldom discard what they carry, and the compiler often refuses those that do.
        if self.chance(0.05 if scope.counters else 0.3):
            return self.expression(old.shape, scope, 2)
        kept = old if self.chance(0.6) else scaled(old, 0.5)
        return self.binary(kept, self.expression(old.shape, scope, self.random.randint(0, 2)))

    def expression(self, shape: Shape, scope: Scope, depth: int) -> Expression:
        if depth <= 0:
            return self.leaf(shape, scope)

        def operand(of_shape: Shape = shape) -> Expression:
            return self.expression(of_shape, scope, depth - self.random.randint(1, 2))

        is_matrix, main = len(shape) == 2, self.shapes[0]
        weights = {"leaf": 4, "binary": 6, "unary": 4, "cast": 1, "select": 3, "where": 1}
        weights |= {"broadcast": 2, "transpose": is_matrix, "dot": 5 * is_matrix * self.has_matmuls}
        weights["reduce"] = 6 * (not is_matrix and len(main) == 2 and shape[0] in main)
        match self.pick({kind: w for kind, w in weights.items() if kind not in self.omitted}):
            case "binary":
                return self.binary(operand(), operand())
            case "unary":
                op = self.pick({"exp": 3, "abs": 1, "sqrt": 2, "log": 1})
                x = at_least_one(operand()) if op in ("sqrt", "log") else operand()
                return tree.Unary(shape, op, x)
            case "cast":
                through = self.pick({"f16": 3, "bf16": 1, "i32": 1})
                x = scaled(operand(), 4.0) if through == "i32" else operand()
                return tree.RoundTrip(shape, through, x)
            case "select":
                return tree.Select(shape, self.condition(scope), operand(), operand())
            case "where":
                return tree.WherePositive(shape, operand(), operand(), operand())
            case "reduce":
                return self.reduce(operand(main), 1 - main.index(shape[0]))
            case "broadcast":
                axis = self.random.randrange(len(shape))
                is_reduced = not is_matrix or self.chance(0.5)
                x = self.reduce(operand(), axis) if is_reduced else operand(without(shape, axis))
                return tree.Broadcast(shape, axis, x)
            case "transpose":
                return tree.Transpose(shape, operand(shape[::-1]))
            case "dot":
                start = tree.Constant(shape, 0.0) if self.chance(0.7) else operand()
                return self.dot(start, scope, depth - 1)
        return self.leaf(shape, scope)

    def binary(self, left: Expression, right: Expression) -> Expression:
        op = self.pick({"add": 5, "sub": 2, "mul": 4, "div": 1, "max": 1, "min": 1})
        return tree.Binary(left.shape, op, left, at_least_one(right) if op == "div" else right)

    def reduce(self, operand: Expression, axis: int) -> Expression:
        op = self.pick({"add": 2, "max": 1, "min": 1})
        return tree.Reduce(without(operand.shape, axis), op, axis, operand)

    def dot(self, start: Expression, scope: Scope, depth: int) -> Expression:
        def factor(shape: Shape) -> Expression:
            match self.pick({"load": 6, "transposed": 1, "computed": 3}):
                case "load":
                    return self.load(shape, scope, "in16")
                case "transposed":
                    return tree.Transpose(shape, self.load(shape[::-1], scope, "in16"))
            return self.expression(shape, scope, depth)

        rows, columns = start.shape
        inner = self.random.choice((rows, columns, columns, 32))
        return tree.Dot(start.shape, factor((rows, inner)), factor((inner, columns)), start)

    def leaf(self, shape: Shape, scope: Scope) -> Expression:
        variables = [variable for variable in scope.variables if variable.shape == shape]
        match self.pick({"variable": 6 * bool(variables), "load": 5, "constant": 1}):
            case "variable":
                # Favouring the newest keeps a block's own definitions alive.
                return variables[-1] if self.chance(0.4) else self.random.choice(variables)
            case "load":
                return self.load(shape, scope, self.pick({"in32": 5, "in16": 1}))
        return tree.Constant(shape, self.random.choice(CONSTANTS))

    def load(self, shape: Shape, scope: Scope, buffer: str) -> Expression:
        counter = self.random.choice((None, *scope.counters, *scope.counters[-1:] * 3))
        axis = self.masked_axis(shape)
        padding = 0.0 if axis is None else self.pick({0.0: 2, 1.0: 1, -0.5: 1})
        return tree.Load(shape, buffer, self.random.randrange(8), counter, axis, padding)


def without(shape: Shape, axis: int) -> Shape:
    return shape[:axis] + shape[axis + 1 :]


def scaled(x: Expression, factor: float) -> Expression:
    return tree.Binary(x.shape, "mul", x, tree.Constant(x.shape, factor))


def at_least_one(x: Expression) -> Expression:
    return tree.Binary(x.shape, "add", tree.Unary(x.shape, "abs", x), tree.Constant(x.shape, 1.0))


def generate(seed: int) -> tree.Kernel:
    source = random.Random(seed)
    has_matmuls = source.random() < MATMUL_SHARE
    variants = [name for name in OPTION_SETS if has_matmuls or name not in MATMUL_VARIANTS]
    variant = source.choices(variants, [COMMON_VARIANTS.get(name, 1) for name in variants])[0]
    while True:
        body = Generator(source, has_matmuls).body()
        kernel = tree.tidied(tree.Kernel(seed, variant, source.randint(1, 2), body))
        if kernel is None or kernel.size() > MAX_NODES:
            continue
        kinds = {type(node) for node in tree.walk(*kernel.body)}
        if (
            tree.Load in kinds
            and (tree.Dot in kinds) == has_matmuls
            and is_well_conditioned(kernel)
        ):
            return kernel
