"""The arguments of a call of source. Arrays become the device's buffers, and are written back."""

import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ._arrays import Array, as_numpy
from ._settings import count

_FLOATS = {"float16": "f16", "bfloat16": "bf16", "float32": "f32", "float64": "f64"}

#: A buffer's contents, or else its size and whether it is read back.
Buffer: TypeAlias = Array | tuple[int, bool]


@dataclass(frozen=True)
class Uninitialised:
    array: Any


@dataclass(frozen=True)
class Workspace:
    size: int


def uninitialised(array: Any) -> Uninitialised:
    """Passes an output as a buffer that nothing has written, whatever the array holds now.

    A kernel that uses its old contents is then found, as is one that leaves a part of it unwritten.
    """
    return Uninitialised(array)


def workspace(size: int) -> Workspace:
    """Passes a buffer of `size` bytes that nothing has written, and that is not read back."""
    return Workspace(count("size", size))


@dataclass(frozen=True)
class Fields:
    of: str | None
    fields: list[tuple[str, Any]]


def fields_of(struct: str, fields: Mapping[str, Any]) -> Fields:
    """Passes a dict as the struct with this name, for when a kernel reads several with its keys."""
    return Fields(struct, list(fields.items()))


@dataclass(frozen=True)
class Elements:
    elements: list[Any]


@dataclass(frozen=True)
class Tensors:
    tensors: list[tuple["Pointer", tuple[int, ...]]]


def array_of(argument: Any) -> Array:
    """That of an argument, which may be marked as uninitialised."""
    given = argument.array if isinstance(argument, Uninitialised) else argument
    return as_numpy(given, "an argument")


def _is_array(argument: Any) -> bool:
    return isinstance(argument, Uninitialised) or (
        hasattr(argument, "dtype") and not isinstance(argument, np.generic)
    )


@dataclass
class Pointer:
    buffer: int = 0
    offset: int = 0
    #: The short name of a float, or the bytes of an integer.
    element: str | int | None = None


@dataclass(frozen=True)
class _Passed:
    """One array of the caller's."""

    array: Array
    #: Its elements in order. They are the array's own, unless that is not contiguous.
    dense: Array
    is_initialised: bool
    pointer: Pointer

    @property
    def start(self) -> int:
        return self.dense.ctypes.data

    @property
    def bytes(self) -> Array:
        return self.dense.reshape(-1).view(np.uint8)


class Arguments:
    """Arrays that share memory share a buffer."""

    def __init__(self, given: Iterable[Any]) -> None:
        self.buffers: list[Buffer] = []
        self._passed: list[_Passed] = []
        self.values = [self._value(argument) for argument in given]
        group: list[_Passed] = []
        for passed in sorted(self._passed, key=lambda passed: passed.start):
            if group and passed.start >= max(own.start + own.dense.nbytes for own in group):
                self._add_buffer(group)
                group = []
            group.append(passed)
        if group:
            self._add_buffer(group)

    def _value(self, argument: Any) -> Any:
        match argument:
            case None:
                return 0
            case str() | bytes():
                return argument
            case np.void():
                return argument.tobytes()
            case numbers.Integral() | np.bool_():
                return int(argument)
            case numbers.Real() | np.generic():
                return float(argument)
            case tuple():
                return [self._value(member) for member in argument]
            case Mapping():
                return self._value(Fields(None, list(argument.items())))
            case Fields(struct, fields):
                return Fields(struct, [(name, self._field(value)) for name, value in fields])
            case list() if argument and all(map(_is_array, argument)):
                return Tensors([(self._value(own), array_of(own).shape) for own in argument])
            case Workspace(size):
                self.buffers.append((size, False))
                return Pointer(len(self.buffers) - 1)
            case Uninitialised(array):
                return self._pointer(array, is_initialised=False)
        return self._pointer(argument, is_initialised=True)

    def _field(self, value: Any) -> Any:
        if isinstance(value, list):
            return Elements([self._field(element) for element in value])
        return self._value(value)

    def _pointer(self, given: Any, is_initialised: bool) -> Pointer:
        if not hasattr(given, "dtype"):
            kinds = "an array, a number, bytes, a tuple, a dict or a list of arrays"
            raise TypeError(f"an argument must be {kinds}, not {type(given).__name__}")
        array = as_numpy(given, "an argument")
        if array.dtype.hasobject:
            raise TypeError("an array of Python objects cannot be passed")
        # The same view twice is one buffer, so its copy is made once.
        same = (
            p.dense
            for p in self._passed
            if p.array.__array_interface__ == array.__array_interface__
        )
        dense = next(same, None)
        if dense is None:
            dense = np.ascontiguousarray(array, array.dtype.newbyteorder("="))
        is_integer = array.dtype.kind in "iub"
        pointer = Pointer(element=array.itemsize if is_integer else _FLOATS.get(array.dtype.name))
        self._passed.append(_Passed(array, dense, is_initialised, pointer))
        return pointer

    def _add_buffer(self, group: list[_Passed]) -> None:
        """The group starts with its lowest array."""
        for passed in group:
            passed.pointer.buffer = len(self.buffers)
            passed.pointer.offset = passed.start - group[0].start
        size = max(passed.pointer.offset + passed.dense.nbytes for passed in group)
        if not any(passed.is_initialised for passed in group):
            self.buffers.append((size, True))
        elif size == group[0].dense.nbytes:
            self.buffers.append(group[0].bytes)
        else:
            contents = np.empty(size, np.uint8)
            for passed in group:
                contents[passed.pointer.offset :][: passed.dense.nbytes] = passed.bytes
            self.buffers.append(contents)

    def write_back(self, buffers: list[Array]) -> None:
        changes = []
        for passed in self._passed:
            after = buffers[passed.pointer.buffer][passed.pointer.offset :][: passed.dense.nbytes]
            if not np.array_equal(after, passed.bytes):
                changes.append((passed.array, after.view(passed.dense.dtype)))
        if not all(array.flags.writeable for array, _ in changes):
            raise ValueError("the call wrote to an array that is read-only")
        for array, after in changes:
            array[...] = after.reshape(array.shape)
