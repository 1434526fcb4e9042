"""Runs an operator of Ascend C as its framework does: its tiling function, and then its kernel."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from . import _operator_host, _source
from ._buffers import array_of, workspace
from ._operator_host import ND, TYPES, Definition, Operand, Presence, Tensor, Tiling
from ._operator_templates import Instance, instance_for
from ._report import CheckReport
from ._source import CallOptions, Library, PathLike

_EXTENSIONS = (".cpp", ".cc", ".cxx")
#: The parts of an operator's folder that are for later chips, or that a launch does not need.
_SKIPPED = re.compile(r"arch3[5-9]|regbase|_apt\.|op_api|aclnn|fallback_|infer_?shape|_proto\.")
#: A kernel may copy its tiling in whole blocks of so many bytes.
_BLOCK = 32
#: `ASCENDC_TPL_INPUT(0)` and `ASCENDC_TPL_OUTPUT(0)`.
_FIRST_INPUT = 100_000_000
_FIRST_OUTPUT = 900_000_000


def operator(
    files: PathLike | Iterable[PathLike],
    include: PathLike | Iterable[PathLike] = (),
    define: Mapping[str, Any] | None = None,
    device: str = "ascend910b1",
    *,
    name: str | None = None,
    clusters: int | None = None,
    auto_sync: bool = True,
) -> "Operator":
    """Builds an operator of Ascend C, from its files or the folder with `op_host` and `op_kernel`.

    `name` is its type, as in `OP_ADD`, if the files add several. See `build` for the rest.
    """
    sources: list[Path] = []
    folders = [Path(folder) for folder in _source.paths(include)]
    for path in map(Path, _source.paths(files)):
        parts = [path / "op_host", path / "op_kernel"] if path.is_dir() else []
        folders += parts
        found = (file for part in parts for file in sorted(part.rglob("*")))
        own = (file for file in found if not _SKIPPED.search(str(file.relative_to(path))))
        sources += [file for file in own if file.suffix in _EXTENSIONS] if parts else [path]
    settings = {"device": device, "clusters": clusters, "auto_sync": auto_sync}
    return Operator(sources, folders, dict(define or {}), settings, name)


class Operator:
    """Its kernel is built as it is needed, once for each choice of types and each tiling key."""

    def __init__(
        self,
        files: list[Path],
        include: list[Path],
        define: dict[str, Any],
        settings: dict[str, Any],
        name: str | None,
    ) -> None:
        texts = {file: file.read_text(errors="replace") for file in files}
        kernels = [file for file, text in texts.items() if "__global__" in text]
        hosts = [file for file in files if file not in kernels]
        if not kernels or not hosts:
            lack = "host code" if kernels else "a `__global__` function"
            raise ValueError(f"no file has {lack}; give the folder with op_host and op_kernel")
        self._include = include
        self._settings = settings
        self._define = define
        self._host = _source.build(hosts, include, define, **settings)
        self._definition, self._template = _chosen(self._host, name)
        self._kernel = _kernel_of(self._definition, {file: texts[file] for file in kernels})
        # The kernel takes its structs from these.
        self._headers = _tiling_headers(hosts)
        self._libraries: dict[str, Library] = {}
        #: What the tiling function gave for the last call: `blocks`, `key`, `workspace` and `data`.
        self.tiling: Tiling | None = None
        #: The report of the last launch.
        self.report: CheckReport | None = None

    def __call__(
        self, /, *operands: Any, options: CallOptions | None = None, **attributes: Any
    ) -> None:
        """Takes the inputs and then the outputs, and the attributes by name.

        An operand is an array, a list of them if it is dynamic, or None if it is optional. It
        raises `ValueError` if the operator refuses them, and `KernelError` unless the launch is
        safe. `options` has the keywords of `Library.call`.
        """
        definition = self._definition
        declared = definition.inputs + definition.outputs
        _check_names(definition, len(operands), attributes)
        arrays = [_arrays(*pair) for pair in zip(declared, operands, strict=True)]
        kinds = _types_and_formats(definition.type, declared, arrays)
        tensors = [
            [Tensor(array, *kind) for array in own] for own, kind in zip(arrays, kinds, strict=True)
        ]
        tiling = _operator_host.run_tiling(self._host, definition, tensors, attributes)
        self.tiling = tiling
        instance = self._instance(tiling.key, [number for number, _ in kinds])
        library = self._library(_macros(definition, kinds, tiling.key, instance))
        padded = tiling.data.ljust((len(tiling.data) // _BLOCK + 1) * _BLOCK, b"\0")
        try:
            library.launch(
                self._kernel[1] + instance.arguments,
                tiling.blocks,
                *(_argument(*pair) for pair in zip(declared, operands, strict=True)),
                workspace(tiling.workspace) if tiling.workspace else None,
                np.frombuffer(padded, np.uint8).copy(),
                task_type=instance.task_type,
                tiling_key=tiling.key,
                **(options or {}),
            )
        finally:
            self.report = library.report

    def _instance(self, key: int, types: list[int]) -> Instance:
        def type_name(number: int) -> str:
            if number >= _FIRST_OUTPUT:
                number = types[len(self._definition.inputs) + number - _FIRST_OUTPUT]
            elif number >= _FIRST_INPUT:
                number = types[number - _FIRST_INPUT]
            return TYPES[number][1]

        return instance_for(self._template, key, type_name) if self._template else Instance()

    def _library(self, macros: dict[str, Any]) -> Library:
        if repr(macros) not in self._libraries:
            files = [self._kernel[0], *self._headers]
            define = macros | self._define
            try:
                library = _source.build(files, self._include, define, **self._settings)
            except ValueError as error:
                raise ValueError(_with_own_types(str(error), macros)) from None
            self._libraries[repr(macros)] = library
        return self._libraries[repr(macros)]


def _with_own_types(message: str, macros: Iterable[str]) -> str:
    """Replaces the advice to define an operand's type, which would hide that no operand has it."""
    types = ", ".join(macro for macro in macros if macro.startswith("DTYPE_"))
    advice = rf"No operand gives \1. This operator's build defines only {types}."
    return re.sub(r"An operator's build defines (\w*DTYPE_\w+)\..*", advice, message)


def _comparable(name: str) -> str:
    return name.replace("_", "").lower()


def _chosen(host: Library, name: str | None) -> tuple[Definition, list[Any] | None]:
    """The operator, and its kernel's template if it has one."""
    try:
        definitions, templates = _operator_host.describe(host)
    except ValueError as error:
        raise ValueError("no file adds an operator with `OP_ADD`") from error
    named = [own for own in definitions if name in (None, own.type)]
    if len(named) != 1:
        raise ValueError(f"`name` must be one of {', '.join(own.type for own in definitions)}")
    own = [known for known in templates if _comparable(known[0]) == _comparable(named[0].type)]
    return named[0], next(iter(own or (templates if len(definitions) == 1 else [])), None)


def _kernel_of(definition: Definition, texts: dict[Path, str]) -> tuple[Path, str]:
    """Its file and its function. Each is named after the operator, unless it is the only one."""
    stem = _comparable(definition.file or definition.type)
    files = [file for file in texts if _comparable(file.stem) == stem] or list(texts)
    names = set(re.findall(r"__global__[^;{]*?\bvoid\s+(\w+)\s*\(", texts[files[0]]))
    wanted = _comparable(definition.function or definition.type)
    functions = [name for name in names if _comparable(name) == wanted] or list(names)
    if len(files) != 1 or len(functions) != 1:
        raise ValueError(f"no kernel is named after the operator {definition.type}")
    return files[0], functions[0]


def _tiling_headers(hosts: list[Path]) -> list[Path]:
    """Those that the host's files include from their own folders."""
    headers: dict[Path, None] = {}
    for host in hosts:
        for name in re.findall(r'#\s*include\s*"(.+?)"', host.read_text(errors="replace")):
            header = Path(os.path.normpath(host.parent / name))
            if header.is_file() and b"BEGIN_TILING_DATA_DEF" in header.read_bytes():
                headers[header] = None
    return [header for header in headers if not _SKIPPED.search("/".join(header.parts[-2:]))]


def _check_names(definition: Definition, count: int, attributes: Iterable[str]) -> None:
    operands = [operand.name for operand in definition.inputs + definition.outputs]
    if count != len(operands):
        raise TypeError(f"{definition.type} takes the operands {', '.join(operands)}, not {count}")
    known = [attribute.name for attribute in definition.attributes]
    for name in set(attributes).difference(known):
        others = f"only {', '.join(known)}" if known else "nor any other"
        raise TypeError(f"{definition.type} has no attribute `{name}`, {others}")


def _arrays(operand: Operand, given: Any) -> list[Any]:
    if given is None and operand.presence == Presence.OPTIONAL:
        return []
    is_list = operand.presence == Presence.DYNAMIC
    if given is None or isinstance(given, list) != is_list:
        raise TypeError(f"`{operand.name}` takes {'a list of arrays' if is_list else 'an array'}")
    return [array_of(own) for own in (given if is_list else [given])]


def _argument(operand: Operand, given: Any) -> Any:
    initial = json.loads(operand.initial)
    if initial is None or given is None:
        is_empty = isinstance(given, list) and not given
        return None if is_empty else given
    arrays = _arrays(operand, given)
    for array in arrays:
        array[...] = initial
    return arrays if isinstance(given, list) else arrays[0]


def _types_and_formats(
    name: str, operands: list[Operand], arrays: list[list[Any]]
) -> list[tuple[int, int]]:
    """Those of the definition's choice that suits the arrays, and has ND most often."""
    numbers = {dtype: number for number, (dtype, _) in TYPES.items()}
    given = [{numbers.get(array.dtype.name, -1) for array in own} for own in arrays]
    suitable = []
    for column in range(max(len(operand.types) for operand in operands) or 1):
        kinds = [_kind(operand, column, own) for operand, own in zip(operands, given, strict=True)]
        if all(own <= {number} for own, (number, _) in zip(given, kinds, strict=True)):
            suitable.append(kinds)
    if not suitable:
        pairs = zip(operands, arrays, strict=True)
        types = ", ".join(f"{operand.name}: {own[0].dtype.name}" for operand, own in pairs if own)
        raise ValueError(f"{name} is not defined for {types}")
    return max(suitable, key=lambda kinds: sum(layout == ND for _, layout in kinds))


def _kind(operand: Operand, column: int, given: set[int]) -> tuple[int, int]:
    layout = operand.formats[column % len(operand.formats)] if operand.formats else ND
    if operand.types and not operand.has_choices:
        return operand.types[column % len(operand.types)], layout
    choices = operand.types or list(TYPES)
    return next(iter(given.intersection(choices)), choices[0]), layout


def _macros(
    definition: Definition, kinds: Sequence[tuple[int, int]], key: int, instance: Instance
) -> dict[str, Any]:
    """Those that the operator's build gives its kernel."""
    macros: dict[str, Any] = {"HAVE_WORKSPACE": None, "HAVE_TILING": None}
    macros["TILING_KEY_VAR"] = f"{key}UL"
    if instance.tiling:
        macros["TILEPROOF_SELECTED_TILING"] = instance.tiling
    names = [operand.name.upper() for operand in definition.inputs]
    outputs = [operand.name.upper() for operand in definition.outputs]
    names += [f"{name}_REF" if name in names else name for name in outputs]
    for name, (number, layout) in zip(names, kinds, strict=True):
        if number in TYPES:
            macros[f"DTYPE_{name}"] = TYPES[number][1]
        macros[f"ORIG_DTYPE_{name}"] = number
        macros[f"FORMAT_{name}"] = layout
    return macros
