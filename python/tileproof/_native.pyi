import os
from collections.abc import Callable
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

_Packed: TypeAlias = tuple[str, list[int], NDArray[np.uint8]]
_Given: TypeAlias = tuple[str, list[int], NDArray[Any]]
_Operands: TypeAlias = list[tuple[str, _Packed]]

__all__ = [
    "BUILTINS",
    "FAMILIES",
    "FINDING_KINDS",
    "MAX_ELEMENTS",
    "OPERATORS",
    "RANDOM_CASES",
    "SIMD",
    "Campaign",
    "CompiledKernel",
    "Library",
    "Ran",
    "__version__",
    "audit",
    "check_hivm",
    "check_writable",
    "compile_hivm",
    "logcumsumexp",
    "peak_int8_rate",
    "reference",
    "run_command",
    "sarif_log",
    "write_atomically",
]
__version__: str
BUILTINS: list[str]
FAMILIES: list[str]
FINDING_KINDS: list[str]
MAX_ELEMENTS: int
#: The signature of each operator, by its name, as JSON.
OPERATORS: str
RANDOM_CASES: int
SIMD: str

def run_command(arguments: list[str], python: str | None) -> int: ...
def peak_int8_rate() -> float: ...
def logcumsumexp(input: _Packed, dim: int, reverse: bool, exclusive: bool) -> _Given: ...
def reference(settings: str, operands: _Operands, dim: int) -> tuple[list[_Given], str | None]: ...
def audit(
    settings: str,
    operands: _Operands,
    dim: int,
    actual: list[_Packed],
    html: str | os.PathLike[str] | None,
) -> tuple[str, str]: ...
def check_hivm(
    text: bytes,
    launch: tuple[
        str | None,
        int | None,
        list[int],
        list[tuple[str, str]],
        list[tuple[str, int]],
        _Operands,
        list[tuple[str, str]],
    ],
    strict: bool,
    allow: list[str],
    compiler: tuple[str | None, list[str]] | None,
) -> tuple[str, str, str]: ...
def sarif_log(alerts: str, folder: str | os.PathLike[str]) -> str: ...
def check_writable(path: str | os.PathLike[str]) -> None: ...
def write_atomically(path: str | os.PathLike[str], text: str) -> None: ...
def compile_hivm(name: str, source: bytes, folder: str | None, options: list[str]) -> str: ...

@final
class CompiledKernel:
    def __new__(cls, file: str, source: bytes, log: str, options: list[str]) -> CompiledKernel: ...
    def fits(self) -> bool: ...
    def launch(self, call: object, allow: list[str], compares: bool) -> Ran: ...

@final
class Ran:
    def json(self) -> str: ...
    def alerts(self, kernel: str, file: str, line: int) -> str: ...
    def agrees_with_source(self) -> bool: ...
    def text(self) -> str: ...
    def take_buffers(self) -> list[_Given]: ...
    def page(self, command: str) -> str: ...

@final
class Library:
    def __new__(
        cls,
        files: list[str],
        include: list[str],
        define: list[str],
        device: str | None,
        clusters: int | None,
        auto_sync: bool,
    ) -> Library: ...
    def call(
        self,
        name: str,
        shape: tuple[list[int], str | None, int] | None,
        values: list[Any],
        buffers: list[NDArray[Any] | tuple[int, bool]],
        settings: object,
    ) -> tuple[str, str, str, tuple[int | float | None, list[NDArray[Any]]] | None]: ...

@final
class Campaign:
    def __new__(cls, settings: str, strided: bool) -> Campaign: ...
    def families(self) -> list[list[str]]: ...
    def reach(self) -> int | None: ...
    def batches(self) -> list[tuple[int, int]]: ...
    def try_case(
        self,
        case: int,
        kernel: Callable[[_Operands, int, str], list[_Packed] | tuple[str, str] | None],
        shrinks: bool,
        keeps_symptom: bool,
    ) -> dict[str, Any]: ...
