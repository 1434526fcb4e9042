"""Calls a user's kernel on one case, and turns whatever happens into an answer."""

import inspect
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ._arrays import MATMUL_OPERANDS, Operands, Packed, joined_rows, pack, unpack
from ._views import as_view


class Unsupported(Exception):
    """A kernel raises this to decline a case that it does not claim to handle.

    A declined case is counted, and is no finding. Any other exception is one. A campaign is
    undecided if a whole family of its cases is declined.
    """


@dataclass(frozen=True)
class Convention:
    """How a kernel takes the values of a case."""

    positional: tuple[str, ...]
    by_keyword: tuple[str, ...] = ()
    #: Settings that every call passes.
    constants: Mapping[str, Any] = field(default_factory=dict)

    def spell(self, values: Mapping[str, Any], view: str = "contiguous") -> str:
        """The call, as source. It passes copies of the arrays among `values`."""

        def passed(name: str) -> str:
            if not hasattr(values.get(name), "copy"):
                return name
            if view == "contiguous":
                return f"{name}.copy()"
            return f"tileproof.as_view({name}, {view!r})"

        keywords = [f"{name}={passed(name)}" for name in self.by_keyword]
        constants = [f"{name}={value!r}" for name, value in self.constants.items()]
        return f"kernel({', '.join([*map(passed, self.positional), *keywords, *constants])})"


def scan_convention(kernel: Callable[..., Any]) -> Convention:
    return _first_that_fits(kernel, [Convention(("x", "dim")), Convention(("x",), ("dim",))])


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
    return _first_that_fits(kernel, conventions)


def _signature(kernel: Callable[..., Any]) -> inspect.Signature | None:
    if not callable(kernel):
        raise TypeError(f"the kernel must be callable, not {type(kernel).__name__}")
    try:
        return inspect.signature(getattr(kernel, "forward", kernel))
    except (TypeError, ValueError):
        return None


def _first_that_fits(kernel: Callable[..., Any], conventions: list[Convention]) -> Convention:
    signature = _signature(kernel)
    for convention in conventions:
        keywords = dict.fromkeys([*convention.by_keyword, *convention.constants])
        try:
            if signature is not None:
                signature.bind(*convention.positional, **keywords)
        except TypeError:
            continue
        return convention
    raise TypeError(f"the kernel takes {signature}, but is called as {conventions[0].spell({})}")


def values_of(operands: Operands, dim: int, view: str) -> dict[str, Any]:
    """A case's values, by the names of the arguments."""
    arrays = {role: unpack(packed) for role, packed in operands}
    if view != "contiguous":
        arrays = {role: as_view(array, view) for role, array in arrays.items()}
    if "input" in arrays:
        return {"x": arrays["input"], "dim": dim}
    return {name: arrays.get(name) for name in MATMUL_OPERANDS}


@dataclass(frozen=True)
class Adapter:
    """A kernel as the native module calls it. Each call gets its own copy of the arrays."""

    kernel: Callable[..., Any]
    convention: Convention

    def __call__(self, operands: Operands, dim: int, view: str) -> Packed | tuple[str, str] | None:
        values = values_of(operands, dim, view)
        convention = self.convention
        positional = [values[name] for name in convention.positional]
        keywords = {name: values[name] for name in convention.by_keyword}
        try:
            result = self.kernel(*positional, **keywords, **convention.constants)
        except Unsupported:
            return None
        except Exception as error:
            own_frames = error.__traceback__ and error.__traceback__.tb_next
            text = "".join(traceback.format_exception(type(error), error, own_frames))
            return type(error).__qualname__, _printable(text)
        try:
            role = "The kernel's result"
            return pack(result if "dim" in values else joined_rows(result, role), role)
        except Exception as error:
            return "result", _printable(str(error))


def _printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode().rstrip()
