"""Writes the lines of one MLIR function: fresh names, indentation and hoisted constants."""

import itertools
import struct
from collections.abc import Iterator
from contextlib import contextmanager

from kernel_tree import Shape


def shaped(shape: tuple[int | str, ...], dtype: str) -> str:
    return "x".join([*map(str, shape), dtype])


def tensor(shape: tuple[int | str, ...], dtype: str = "f32") -> str:
    return f"tensor<{shaped(shape, dtype)}>"


def listed(items: tuple[object, ...] | list[str]) -> str:
    return ", ".join(map(str, items))


class Writer:
    def __init__(self) -> None:
        self.numbers = itertools.count()
        self.hoisted: dict[str, str] = {}
        self.lines: list[str] = []
        self.depth = 0

    def name(self) -> str:
        return f"%v{next(self.numbers)}"

    def line(self, text: str) -> None:
        self.lines.append("  " * self.depth + text)

    def value(self, op: str) -> str:
        name = self.name()
        self.line(f"{name} = {op}")
        return name

    def results(self, count: int, op: str) -> list[str]:
        names = [self.name() for _ in range(count)]
        self.line(f"{listed(names)} = {op}" if names else op)
        return names

    @contextmanager
    def region(self, closing: str = "}") -> Iterator[None]:
        self.depth += 1
        yield
        self.depth -= 1
        self.line(closing)

    def hoist(self, op: str) -> str:
        """Triton's output defines each constant once, at the top, and shares it."""
        if op not in self.hoisted:
            self.hoisted[op] = self.name()
        return self.hoisted[op]

    def integer(self, value: int, dtype: str = "i32") -> str:
        return self.hoist(f"arith.constant {value} : {dtype}")

    def real(self, value: float, dtype: str = "f32") -> str:
        if abs(value) == float("inf"):  # MLIR spells these only as bits
            bits = struct.pack(">f" if dtype == "f32" else ">e", value).hex().upper()
            return self.hoist(f"arith.constant 0x{bits} : {dtype}")
        return self.hoist(f"arith.constant {value:e} : {dtype}")

    def empty(self, shape: Shape, dtype: str = "f32") -> str:
        return self.hoist(f"tensor.empty() : {tensor(shape, dtype)}")

    def fill(self, scalar: str, target: str, shape: Shape, dtype: str = "f32") -> str:
        """The text of the op, for `value` or `hoist`."""
        kind = tensor(shape, dtype)
        return f"linalg.fill ins({scalar} : {dtype}) outs({target} : {kind}) -> {kind}"

    def filled(self, value: float, shape: Shape, dtype: str = "f32") -> str:
        return self.hoist(
            self.fill(self.real(value, dtype), self.empty(shape, dtype), shape, dtype)
        )

    def body(self) -> list[str]:
        return [f"{name} = {op}" for op, name in self.hoisted.items()] + self.lines
