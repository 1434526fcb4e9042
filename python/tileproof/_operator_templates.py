"""Finds the instance of a template kernel that a tiling key stands for.

The records are those of `include/ascend/tileproof/host/template_keys.h`.
"""

import enum
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

_TASK_TYPES = {0: "vector", 1: "cube", 4: "vector", 5: "cube", 6: "mixed-1-1", 7: "mixed"}


class _Kind(enum.IntEnum):
    LISTED = 0
    NUMBER = 1
    TYPE = 2
    SHARED_TASK_TYPE = 3
    TASK_TYPE = 4
    TILING = 5


@dataclass(frozen=True)
class Instance:
    #: With their brackets. A plain kernel has none.
    arguments: str = ""
    task_type: str | None = None
    #: The struct that `GET_TILING_DATA` reads, if the selection names one.
    tiling: str | None = None


def instance_for(template: list[Any], key: int, type_name: Callable[[int], str]) -> Instance:
    """`type_name` spells the type that a number stands for."""
    operator, parameters, selections = template
    values = _values(parameters, key)
    matching = (own for own in selections if values is not None and _selects(own, values))
    selection = next(matching, None)
    if values is None or selection is None:
        raise ValueError(f"{operator} selects no instance of its kernel for the tiling key {key}")
    task_types = [values[name] for kind, name, *_ in parameters if kind == _Kind.SHARED_TASK_TYPE]
    task_types += [listed[0] for kind, _, _, listed in selection if kind == _Kind.TASK_TYPE]
    spelled = (
        type_name(values[name]) if kind == _Kind.TYPE else str(values[name])
        for kind, name, *_ in parameters
    )
    return Instance(
        f"<{', '.join(spelled)}>",
        _TASK_TYPES.get(task_types[0]) if task_types else None,
        next((name for kind, name, *_ in selection if kind == _Kind.TILING), None),
    )


def _values(parameters: list[Any], key: int) -> dict[str, int] | None:
    values = {}
    for kind, name, bits, listed in parameters:
        key, field = divmod(key, 1 << bits)
        if kind == _Kind.LISTED and field >= len(listed):
            return None
        values[name] = listed[field] if kind == _Kind.LISTED else field
    return None if key else values


def _selects(selection: list[Any], values: dict[str, int]) -> bool:
    """A type that is selected as that of an operand can be any."""
    return all(
        name not in values or values[name] in listed or (kind == _Kind.TYPE and max(listed) > 255)
        for kind, name, _, listed in selection
    )
