"""Reads ops and peaks from a module as `bishengir-opt` prints it, with no help from tileproof."""

import re
from collections.abc import Iterator

FUNCTION = re.compile(r'^\s*func\.func (?:private |public )?@("[^"]*"|[\w.$]+)', re.M)
PLACED = re.compile(r"(?:pointer_cast\(|alloc_workspace.* offset = \[)([^)\]]*)[)\]].*memref<(.*)>")
SHAPE = re.compile(r"((?:[\d?]+x)*)(?:[a-z]+(\d+)|index)(?:, strided<\[([^\]]*)\])?")


def functions(module: str) -> Iterator[tuple[str, str]]:
    _, *parts = FUNCTION.split(module)
    return zip(parts[::2], parts[1::2], strict=True)


def ops_by_function(module: str) -> dict[str, list[str]]:
    return {name: re.findall(r"hivm\.hir\.(\w+)", body) for name, body in functions(module)}


def unplaced_buffers(module: str) -> int:
    return len(re.findall(r"memref\.alloc\(|alloc_workspace\((?!.* offset = \[)", module))


def size_in_bytes(memref: str) -> int:
    """A dynamic size counts as one element."""
    found = SHAPE.match(memref)
    if not found:
        return 0
    sizes = [int(size) for size in found[1].replace("?", "1").split("x")[:-1]]
    elements = 1
    if found[3] and "?" not in found[3]:
        elements += sum((n - 1) * int(s) for n, s in zip(sizes, found[3].split(","), strict=True))
    else:
        for size in sizes:
            elements *= size
    return -(-elements * int(found[2] or 64) // 8)


def peaks(module: str) -> dict[tuple[str, str], int]:
    """The end of the highest buffer, by function and memory."""
    found: dict[tuple[str, str], int] = {}
    for name, body in functions(module):
        constants: dict[str, int] = {}
        for line in body.splitlines():
            if constant := re.search(r"(%[\w-]+) = arith\.constant (-?\d+) ", line):
                constants[constant[1]] = int(constant[2])
            elif placed := PLACED.search(line):
                space = re.search(r"address_space<(\w+)", placed[2])
                place = (name, space[1] if space and "pointer_cast" in line else "workspace")
                start = max(constants.get(address, 0) for address in placed[1].split(", "))
                found[place] = max(found.get(place, 0), start + size_in_bytes(placed[2]))
    return found
