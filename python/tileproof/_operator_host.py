"""Runs an operator's host code: its definition, and its tiling function.

`include/ascend/tileproof/host/driver.h` is the other side. Its records are arrays of their fields.
"""

import enum
import json
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._arrays import Array
from ._source import Library

#: The most bytes of an answer.
_ROOM = 1 << 20
#: By the graph engine's number for a type, its names in NumPy and in Ascend C.
TYPES = {0: ("float32", "float"), 1: ("float16", "half"), 27: ("bfloat16", "bfloat16_t")}
TYPES |= {11: ("float64", "double"), 12: ("bool", "bool"), 29: ("int4", "int4b_t")}
TYPES |= {
    number: (name, f"{name}_t")
    for number, name in zip(
        (2, 6, 3, 9, 4, 7, 8, 10),
        (f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
        strict=True,
    )
}
#: The graph engine's number for the format ND.
ND = 2
_ELEMENTS = {"int": np.int64, "float": np.float32, "bool": np.bool_}


class Presence(enum.IntEnum):
    OPTIONAL = 1
    REQUIRED = 2
    DYNAMIC = 3


@dataclass
class Operand:
    name: str
    presence: int
    #: Those at one position of all operands' lists go together, unless a list is of choices.
    types: list[int]
    formats: list[int]
    has_choices: bool
    #: The tiling function may read its contents.
    is_read: bool
    #: What the runtime fills an output with, as JSON.
    initial: str


@dataclass(frozen=True)
class Attribute:
    name: str
    element: str
    is_list: bool
    is_required: bool
    default: str

    def encoded(self, given: Any) -> bytes:
        """Its bytes and its count. None stands for the default."""
        size = np.dtype(_ELEMENTS.get(self.element, np.uint8)).itemsize
        if given is None and self.is_required:
            raise TypeError(f"the attribute `{self.name}` is required")
        contents = _bytes(self.default) if given is None else self._bytes_of(given)
        return _string(contents) + _numbers(len(contents) // size)

    def _bytes_of(self, given: Any) -> bytes:
        if self.element == "str" and isinstance(given, str):
            return given.encode()
        values = np.asarray(given)
        kinds = {"int": "iub", "float": "iuf", "bool": "b"}.get(self.element, "")
        if values.ndim != self.is_list or (values.size and values.dtype.kind not in kinds):
            kind = f"a list of {self.element}" if self.is_list else f"one {self.element}"
            raise TypeError(f"the attribute `{self.name}` takes {kind}, not {given!r}")
        return values.astype(_ELEMENTS[self.element]).tobytes()


@dataclass(frozen=True)
class Definition:
    """What `OpDef` says, for this chip."""

    #: Among those that the files add.
    position: int
    type: str
    inputs: list[Operand]
    outputs: list[Operand]
    attributes: list[Attribute]
    #: The names of the kernel's file and function, where they are not that of the type.
    file: str
    function: str


@dataclass(frozen=True)
class Tiling:
    """What a tiling function gave."""

    blocks: int
    key: int
    #: Its bytes, with those that the library keeps.
    workspace: int
    data: bytes


@dataclass(frozen=True)
class Tensor:
    array: Array
    type: int
    format: int


def describe(host: Library) -> tuple[list[Definition], list[Any]]:
    """The operators that the files add, and the records of the templates that they declare."""
    definitions, templates = _ask(host, "tileproof_describe_operators")
    return [_definition(at, *record) for at, record in enumerate(definitions)], templates


def _definition(position: int, name: str, *record: Any) -> Definition:
    inputs, outputs, own_inputs, own_outputs, inputs_read, attributes, file, function = record
    inputs = _operands(inputs, own_inputs)
    for index, operand in enumerate(inputs):
        operand.is_read |= index in inputs_read
    attributes = [Attribute(*attribute) for attribute in attributes]
    outputs = _operands(outputs, own_outputs)
    return Definition(position, name, inputs, outputs, attributes, file, function)


def _operands(general: list[Any], of_chip: list[Any]) -> list[Operand]:
    overruling = {record[0]: record for record in of_chip}
    return [Operand(*overruling.get(record[0], record)) for record in general]


def run_tiling(
    host: Library,
    definition: Definition,
    tensors: Sequence[Sequence[Tensor]],
    attributes: dict[str, Any],
) -> Tiling:
    """`tensors` has those of each input, and then those of each output."""
    request = b""
    remaining = iter(tensors)
    for operands in (definition.inputs, definition.outputs):
        request += _numbers(len(operands))
        for operand, own in zip(operands, remaining, strict=False):
            request += _numbers(len(own)) + b"".join(_tensor(each, operand) for each in own)
    request += b"".join(own.encoded(attributes.get(own.name)) for own in definition.attributes)
    answer = _ask(host, "tileproof_run_tiling", definition.position, request)
    status, errors, blocks, key, workspace, data = answer
    if status:
        log = _bytes(errors).decode(errors="replace").rstrip()
        raise ValueError(f"the tiling function of {definition.type} fails\n{log}".rstrip())
    return Tiling(blocks, key, workspace, _bytes(data))


def _tensor(tensor: Tensor, operand: Operand) -> bytes:
    array = tensor.array
    contents = array.tobytes() if operand.is_read else b""
    return _numbers(tensor.type, tensor.format, array.ndim, *array.shape) + _string(contents)


def _numbers(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}q", *numbers)


def _string(contents: bytes) -> bytes:
    return _numbers(len(contents)) + contents


def _bytes(text: str) -> bytes:
    """A string of an answer has one character for each byte."""
    return text.encode("latin-1")


def _ask(host: Library, function: str, *arguments: Any) -> Any:
    answer = np.zeros(_ROOM, np.uint8)
    length = host.call(function, *arguments, answer, _ROOM)
    if length > _ROOM:
        raise ValueError(f"the operator's description takes over {_ROOM} bytes")
    return json.loads(answer[:length].tobytes())
