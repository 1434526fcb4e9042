"""Calls a user's kernel on one case, and turns whatever happens into an answer."""

import inspect
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ._arrays import MATMUL_OPERANDS, Operands, Packed, joined_rows, pack, pack_outputs, unpack
from ._views import as_view

#: The outputs, or the kind and text of an error, or None for a case that is declined.
Answer: TypeAlias = list[Packed] | tuple[str, str] | None


class Unsupported(Exception):
    """A kernel raises this to decline a case that it does not claim to handle.

    A declined case is counted, and is no finding. Any other exception is one. A campaign is
    undecided if a whole family of its cases is declined.
    """


@dataclass(frozen=True)
class Convention:
    """How a function takes the values of a case."""

    positional: tuple[str, ...]
    by_keyword: tuple[str, ...] = ()
    #: Settings that every call passes.
    constants: Mapping[str, Any] = field(default_factory=dict)
    #: The operands that it takes as lists of one, as torch_npu does. It gets only those that a case
    #: has.
    listed: tuple[str, ...] = ()

    def arguments(self, values: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        def passed(name: str) -> Any:
            return [values[name]] if name in self.listed else values[name]

        keywords = {name: passed(name) for name in self._keywords(values)}
        return [*map(passed, self.positional)], {**keywords, **self.constants}

    def spell(self, function: str, values: Mapping[str, Any], view: str | None = None) -> str:
        """The call, as source. With a `view`, it passes copies of the arrays among `values`."""

        def copied(name: str) -> str:
            if view is None or not hasattr(values.get(name), "copy"):
                return name
            return (
                f"{name}.copy()" if view == "contiguous" else f"tileproof.as_view({name}, {view!r})"
            )

        def passed(name: str) -> str:
            return f"[{copied(name)}]" if name in self.listed else copied(name)

        keywords = [f"{name}={passed(name)}" for name in self._keywords(values)]
        constants = [f"{name}={value!r}" for name, value in self.constants.items()]
        return f"{function}({', '.join([*map(passed, self.positional), *keywords, *constants])})"

    def _keywords(self, values: Mapping[str, Any]) -> list[str]:
        return [
            name
            for name in self.by_keyword
            if name not in self.listed or values.get(name) is not None
        ]


def line_convention(kernel: Callable[..., Any], operands: tuple[str, ...]) -> Convention:
    """The operands come first, and then the dimension."""
    return first_that_fits(kernel, [Convention((*operands, "dim")), Convention(operands, ("dim",))])


def accepted(kernel: Callable[..., Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the settings that the kernel can take."""
    signature = _signature(kernel)
    parameters = signature.parameters if signature else {}
    takes_any = signature is None or any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    return {name: value for name, value in settings.items() if takes_any or name in parameters}


def matmul_convention(
    kernel: Callable[..., Any], absent: set[str], settings: Mapping[str, Any]
) -> Convention:
    """`absent` are the operands that no case has, which the kernel need not take."""
    signature = _signature(kernel)
    parameters = signature.parameters.values() if signature else []
    named = {p.name for p in parameters if p.kind is not p.POSITIONAL_ONLY}
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters)
    # A torch module passes any keyword on to a `forward` that may not want it.
    takes_any = takes_any and not hasattr(kernel, "forward")
    usual = {"group_list_type": "counts", "weight_format": "nd", "out_dtype": "float16"}
    constants = {
        name: value
        for name, value in settings.items()
        if name in named or (takes_any and value != usual.get(name))
    }
    conventions = []
    for names in (MATMUL_OPERANDS, tuple(n for n in MATMUL_OPERANDS if n not in absent)):
        # Where the kernel names the optional operands, their order is its own.
        split = 4 if named.issuperset(names[4:]) else len(names)
        conventions += [Convention(names[:at], names[at:], constants) for at in (split, 4, 0)]
    return first_that_fits(kernel, conventions)


def _signature(kernel: Callable[..., Any]) -> inspect.Signature | None:
    if not callable(kernel):
        raise TypeError(f"the kernel must be callable, not {type(kernel).__name__}")
    try:
        return inspect.signature(getattr(kernel, "forward", kernel))
    except (TypeError, ValueError):
        return None


def first_that_fits(kernel: Callable[..., Any], conventions: list[Convention]) -> Convention:
    signature = _signature(kernel)
    for convention in conventions:
        keywords = dict.fromkeys([*convention.by_keyword, *convention.constants])
        try:
            if signature is not None:
                signature.bind(*convention.positional, **keywords)
        except TypeError:
            continue
        return convention
    raise TypeError(
        f"the kernel takes {signature}, but is called as {conventions[0].spell('kernel', {})}"
    )


@dataclass(frozen=True)
class Adapter:
    """A kernel as the native module calls it. Each call gets its own copy of the arrays."""

    kernel: Callable[..., Any]
    convention: Convention
    #: The name of the argument for each operand that a case may have, by its role.
    names: Mapping[str, str]
    has_dim: bool = False
    outputs: int = 1

    def values_of(self, operands: Operands, dim: int, view: str) -> dict[str, Any]:
        """A case's values, by the names of the arguments."""
        arrays = {role: unpack(packed) for role, packed in operands}
        if view != "contiguous":
            arrays = {role: as_view(array, view) for role, array in arrays.items()}
        values: dict[str, Any] = {name: arrays.get(role) for role, name in self.names.items()}
        return values | {"dim": dim} if self.has_dim else values

    def __call__(self, operands: Operands, dim: int, view: str) -> Answer:
        positional, keywords = self.convention.arguments(self.values_of(operands, dim, view))
        try:
            result = self.kernel(*positional, **keywords)
        except Unsupported:
            return None
        except Exception as error:
            own_frames = error.__traceback__ and error.__traceback__.tb_next
            text = "".join(traceback.format_exception(type(error), error, own_frames))
            return type(error).__qualname__, _printable(text)
        try:
            return self._packed(result)
        except Exception as error:
            return "result", _printable(str(error))

    def _packed(self, result: Any) -> list[Packed]:
        role = "The kernel's result"
        if self.outputs > 1:
            return pack_outputs(result, self.outputs, role)
        if self.convention.listed and isinstance(result, list | tuple) and len(result) == 1:
            [result] = result
        return [pack(result if self.has_dim else joined_rows(result, role), role)]


def _printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode().rstrip()
