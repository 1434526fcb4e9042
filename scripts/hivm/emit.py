"""Turns a kernel tree into .ttadapter.mlir text, in the style of Triton's adapter."""

import math

import emit_memory
import kernel_tree as tree
from emit_memory import Tile
from mlir_writer import Writer, listed, tensor

UNARY = {"abs": "math.absf", "exp": "math.exp", "sqrt": "math.sqrt", "log": "math.log"}
BINARY = {
    "add": "arith.addf",
    "sub": "arith.subf",
    "mul": "arith.mulf",
    "div": "arith.divf",
    "max": "arith.maxnumf",
    "min": "arith.minnumf",
}
IDENTITIES = {"add": 0.0, "max": -math.inf, "min": math.inf}
GRID = ("grid_x", "grid_y", "grid_z", "block", "block_y", "block_z")
ATTRIBUTES = (
    "SyncBlockLockArgIdx = 0 : i64, WorkspaceArgIdx = 1 : i64, "
    'global_kernel = "local", parallel_mode = "simd"'
)


class Emitter:
    def __init__(self, kernel: tree.Kernel) -> None:
        self.out = Writer()
        assignments = [node for node in tree.walk(*kernel.body) if isinstance(node, tree.Assign)]
        self.types = {node.name: tensor(node.value.shape) for node in assignments}
        # The SSA value that each variable, argument and counter has at this point.
        self.values = {name: f"%{name}" for name in kernel.scalars()}

    def block(self, steps: tree.Block, live_after: set[str], slot: str) -> None:
        for at, step in enumerate(steps):
            live = tree.prune(steps[at + 1 :], live_after)[1]
            match step:
                case tree.Assign():
                    self.values[step.name] = self.expression(step.value)
                case tree.Store():
                    tile = Tile(step.buffer, step.dtype, step.value.shape, slot, step.masked_axis)
                    is_wide = step.dtype == "f32"
                    value = self.expression(step.value) if is_wide else self.as_f16(step.value)
                    emit_memory.store(self.out, tile, value)
                case tree.Branch():
                    self.branch(step, live, slot)
                case tree.Loop():
                    self.loop(step, live, slot)

    def typed_values(self, names: list[str]) -> str:
        values, types = [self.values[name] for name in names], [self.types[name] for name in names]
        return f" {listed(values)} : {listed(types)}" if names else ""

    def branch(self, branch: tree.Branch, live: set[str], slot: str) -> None:
        merged, outer = sorted(tree.names_assigned(branch) & live), self.values
        types = f" -> ({listed([self.types[name] for name in merged])})" if merged else ""
        condition = self.condition(branch.condition)
        results = self.out.results(len(merged), f"scf.if {condition}{types} {{")
        for steps, closing in ((branch.then, "} else {"), (branch.otherwise, "}")):
            self.values = dict(outer)
            with self.out.region(closing):
                self.block(steps, live, slot)
                self.out.line(f"scf.yield{self.typed_values(merged)}")
        self.values = outer | dict(zip(merged, results, strict=True))

    def loop(self, loop: tree.Loop, live_after: set[str], slot: str) -> None:
        out, outer, live = self.out, self.values, tree.live_at_head(loop, live_after)
        carried = sorted(tree.names_assigned(loop) & live)
        self.types[loop.counter] = "i32"
        self.values = outer | {name: out.name() for name in [*carried, loop.counter]}
        counter, zero, one = self.values[loop.counter], out.integer(0), out.integer(1)
        trips = outer[loop.trips] if isinstance(loop.trips, str) else out.integer(loop.trips)
        if loop.form == "while":
            carried.append(loop.counter)
        starts = listed([f"{self.values[name]} = {outer.get(name, zero)}" for name in carried])
        types = listed([self.types[name] for name in carried])
        if loop.form == "while":
            results = out.results(len(carried), f"scf.while ({starts}) : ({types}) -> ({types}) {{")
            with out.region("} do {"):
                goes_on = out.value(f"arith.cmpi slt, {counter}, {trips} : i32")
                out.line(f"scf.condition({goes_on}){self.typed_values(carried)}")
            out.line(f"^bb0({listed([f'{self.values[n]}: {self.types[n]}' for n in carried])}):")
        else:
            state = f" iter_args({starts}) -> ({types})" if carried else ""
            head = f"scf.for {counter} = {zero} to {trips} step {one}{state} : i32 {{"
            results = out.results(len(carried), head)
        with out.region():
            if any(tree.stores(loop.body)):
                first = out.value(f"arith.muli {slot}, {out.integer(tree.MAX_TRIPS)} : i32")
                slot = out.value(f"arith.addi {first}, {counter} : i32")
            self.block(loop.body, live, slot)
            if loop.form == "while":
                self.values[loop.counter] = out.value(f"arith.addi {counter}, {one} : i32")
            out.line(f"scf.yield{self.typed_values(carried)}")
        self.values = outer | dict(zip(carried, results, strict=True))

    def condition(self, condition: tree.Condition) -> str:
        out, scalar = self.out, self.values[condition.scalar]
        if condition.test == "parity":
            scalar = out.value(f"arith.remsi {scalar}, {out.integer(2)} : i32")
        predicate = "sgt" if condition.test == "above" else "eq"
        return out.value(
            f"arith.cmpi {predicate}, {scalar}, {out.integer(condition.constant)} : i32"
        )

    def expression(self, node: tree.Expression) -> str:
        out, of, kind = self.out, self.expression, tensor(node.shape)
        match node:
            case tree.Variable():
                return self.values[node.name]
            case tree.Constant():
                return out.filled(node.value, node.shape)
            case tree.Load() if tree.INPUTS[node.buffer] == "f32":
                return self.load(node)
            case tree.Load():
                return self.cast("extf", self.load(node), node.shape, "f16", "f32")
            case tree.Unary():
                return out.value(f"{UNARY[node.op]} {of(node.operand)} : {kind}")
            case tree.Binary():
                return out.value(f"{BINARY[node.op]} {of(node.left)}, {of(node.right)} : {kind}")
            case tree.RoundTrip():
                there, back = ("fptosi", "sitofp") if node.through == "i32" else ("truncf", "extf")
                narrow = self.cast(there, of(node.operand), node.shape, "f32", node.through)
                return self.cast(back, narrow, node.shape, node.through, "f32")
            case tree.Select():
                operands = [self.condition(node.condition), of(node.chosen), of(node.otherwise)]
                return out.value(f"arith.select {listed(operands)} : {kind}")
            case tree.WherePositive():
                zeros = out.filled(0.0, node.shape)
                mask = out.value(f"arith.cmpf ogt, {of(node.tested)}, {zeros} : {kind}")
                types = f"{tensor(node.shape, 'i1')}, {kind}"
                operands = [mask, of(node.chosen), of(node.otherwise)]
                return out.value(f"arith.select {listed(operands)} : {types}")
            case tree.Reduce():
                return self.reduce(node)
            case tree.Broadcast():
                return self.broadcast(node)
            case tree.Transpose():
                return self.transpose(of(node.operand), node.shape, "f32")
            case tree.Dot():
                factors = f"{self.as_f16(node.left)}, {self.as_f16(node.right)}"
                types = f"{tensor(node.left.shape, 'f16')}, {tensor(node.right.shape, 'f16')}"
                return out.value(  # the misspelt attribute is the adapter's
                    f'linalg.matmul {{input_precison = "ieee"}} ins({factors} : {types}) '
                    f"outs({of(node.start)} : {kind}) -> {kind}"
                )
        raise TypeError(node)

    def as_f16(self, node: tree.Expression) -> str:
        """Stays in f16 where a Triton kernel would, so that loads can feed the cube directly."""
        match node:
            case tree.Load() if tree.INPUTS[node.buffer] == "f16":
                return self.load(node)
            case tree.Constant():
                return self.out.filled(node.value, node.shape, "f16")
            case tree.Transpose():
                return self.transpose(self.as_f16(node.operand), node.shape, "f16")
        return self.cast("truncf", self.expression(node), node.shape, "f32", "f16")

    def cast(self, op: str, value: str, shape: tree.Shape, source: str, target: str) -> str:
        types = f"{tensor(shape, source)} to {tensor(shape, target)}"
        return self.out.value(f"arith.{op} {value} : {types}")

    def load(self, node: tree.Load) -> str:
        slot = self.out.value(f"arith.addi %block, {self.out.integer(node.slot)} : i32")
        if node.counter:
            slot = self.out.value(f"arith.addi {slot}, {self.values[node.counter]} : i32")
        tile = Tile(node.buffer, tree.INPUTS[node.buffer], node.shape, slot, node.masked_axis)
        return emit_memory.load(self.out, tile, node.padding)

    def reduce(self, node: tree.Reduce) -> str:
        out, operand, kind = self.out, self.expression(node.operand), tensor(node.shape)
        if node.shape:
            start = out.filled(IDENTITIES[node.op], node.shape)
        else:
            cell = out.value(f"bufferization.alloc_tensor() : {kind}")
            start = out.value(out.fill(out.real(IDENTITIES[node.op]), cell, ()))
        result = out.value(
            f"linalg.reduce ins({operand} : {tensor(node.operand.shape)}) outs({start} : {kind}) "
            f"dimensions = [{node.axis}] (%in: f32, %init: f32) {{"
        )
        with out.region():
            combined = out.value(f"{BINARY[node.op]} %in, %init : f32")
            out.line(f"linalg.yield {combined} : f32")
        return result

    def broadcast(self, node: tree.Broadcast) -> str:
        out, operand = self.out, self.expression(node.operand)
        source, target = tensor(node.operand.shape), out.empty(node.shape)
        if not node.operand.shape:
            scalar = out.value(f"tensor.extract {operand}[] : {source}")
            return out.value(out.fill(scalar, target, node.shape))
        return out.value(
            f"linalg.broadcast ins({operand} : {source}) outs({target} : {tensor(node.shape)}) "
            f"dimensions = [{node.axis}]"
        )

    def transpose(self, value: str, shape: tree.Shape, dtype: str) -> str:
        return self.out.value(
            f"linalg.transpose ins({value} : {tensor(shape[::-1], dtype)}) "
            f"outs({self.out.empty(shape, dtype)} : {tensor(shape, dtype)}) permutation = [1, 0]"
        )


def emit(kernel: tree.Kernel) -> str:
    emitter = Emitter(kernel)
    emitter.block(kernel.body, set(), "%block")
    arguments = ["%locks: memref<?xi8>", "%workspace: memref<?xi8>"]
    for name, buffer in kernel.buffers().items():
        role = 0 if name in tree.INPUTS else 1
        arguments.append(f"%{name}: memref<?x{buffer.dtype}> {{tt.tensor_kind = {role} : i32}}")
    arguments += [f"%{name}: i32" for name in (*kernel.scalars(), *GRID)]
    head = f"func.func @seed_{kernel.seed}({listed(arguments)}) attributes {{{ATTRIBUTES}}} {{"
    body = "".join(f"    {line}\n" for line in [*emitter.out.body(), "return"])
    return f"module {{\n  {head}\n{body}  }}\n}}\n"
