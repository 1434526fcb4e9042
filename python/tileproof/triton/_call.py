"""One launch, as the model takes it: scalars by name, and pointers into the host's allocations."""

import ctypes
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

#: A compiled kernel first takes the address of its flags, its locks and its workspace.
FIRST_ARGUMENT = 3

Packed = tuple[str, list[int], NDArray[np.uint8]]


@dataclass(frozen=True)
class Allocation:
    """Some of the host's memory. `owner` keeps it alive."""

    address: int
    size: int
    owner: Any = field(default=None, compare=False)
    #: The short name and the size of its elements.
    element: tuple[str, int] = ("i8", 1)

    @property
    def end(self) -> int:
        return self.address + self.size

    def bytes(self) -> NDArray[np.uint8]:
        """With no copy. `Tensor.numpy` would forbid the storage to be resized."""
        memory = (ctypes.c_uint8 * self.size).from_address(self.address)
        return np.frombuffer(memoryview(memory), np.uint8)

    def packed(self) -> Packed:
        name, size = self.element if self.size % self.element[1] == 0 else ("i8", 1)
        return name, [self.size // size], self.bytes()


@dataclass(frozen=True)
class Pointer:
    """An argument that is a tensor. A kernel sees the whole of its allocation."""

    allocation: Allocation
    address: int


@dataclass
class Call:
    """The native module reads its fields."""

    grid: list[int]
    labels: list[tuple[str, str]] = field(default_factory=list)
    scalars: list[tuple[str, str]] = field(default_factory=list)
    contents: list[tuple[str, Packed]] = field(default_factory=list)
    aliases: list[tuple[str, str]] = field(default_factory=list)
    offsets: list[tuple[str, int]] = field(default_factory=list)
    addresses: list[tuple[str, int]] = field(default_factory=list)
    held: list[tuple[int, Packed]] = field(default_factory=list)
    #: Those behind `contents`, and then those behind `held`.
    allocations: list[Allocation] = field(default_factory=list)

    @classmethod
    def of(cls, grid: Sequence[int], arguments: dict[str, Any]) -> "Call":
        """`arguments` are those that the compiled kernel takes, in order."""
        call = cls(list(grid))
        names = {label: f"arg{at}" for at, label in enumerate(arguments, FIRST_ARGUMENT)}
        pointers = {label: it for label, it in arguments.items() if isinstance(it, Pointer)}
        for label, value in arguments.items():
            if label not in pointers:
                call.labels.append((names[label], label))
                call.scalars.append((names[label], str(value)))
        for allocation, labels in _sharing(pointers):
            first, *others = (names[label] for label in labels)
            call.allocations.append(allocation)
            call.contents.append((first, ("i8", [allocation.size], allocation.bytes())))
            call.labels.append((first, "/".join(labels)))
            call.aliases += [(other, first) for other in others]
            offsets = ((names[it], pointers[it].address - allocation.address) for it in labels)
            call.offsets += [(name, offset) for name, offset in offsets if offset]
        return call

    def reach(self, others: Iterable[Allocation]) -> None:
        """Lets the kernel make pointers of integers, into its arguments and these allocations."""
        own = list(self.allocations)
        named = zip(self.contents, own, strict=True)
        self.addresses = [(name, allocation.address) for (name, _), allocation in named]
        # An access through a null pointer is then out of bounds.
        for allocation in (Allocation(0, 0), *others):
            if not any(it.address <= allocation.address < it.end for it in own):
                self.allocations.append(allocation)
                self.held.append((allocation.address, allocation.packed()))

    def store(self, buffers: Iterable[NDArray[Any]]) -> None:
        """Takes the new bytes of each allocation, which are empty if it was not written."""
        for allocation, written in zip(self.allocations, buffers, strict=True):
            if written.size:
                allocation.bytes()[:] = written.view(np.uint8)


def _sharing(pointers: dict[str, Pointer]) -> list[tuple[Allocation, list[str]]]:
    """Joins the allocations that overlap. Each comes with its arguments, in their order."""
    groups: list[tuple[Allocation, list[str]]] = []
    for label in sorted(pointers, key=lambda label: pointers[label].allocation.address):
        own = pointers[label].allocation
        if groups and own.size and own.address < groups[-1][0].end:
            last, labels = groups.pop()
            size = max(last.end, own.end) - last.address
            groups.append((Allocation(last.address, size, (last, own)), [*labels, label]))
        else:
            groups.append((own, [label]))
    order = list(pointers)
    return [(allocation, sorted(labels, key=order.index)) for allocation, labels in groups]
