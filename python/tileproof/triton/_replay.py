"""Writes a folder that shows a launch, and repeats it from the command line."""

import hashlib
import shlex
import tempfile
from pathlib import Path

import ml_dtypes
import numpy as np

from ._model import Launch

SOURCE = "kernel.ttadapter.mlir"
TYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "i8": np.int8,
    "i32": np.int32,
    "i64": np.int64,
}


def write(launch: Launch, parent: Path) -> Path:
    """Returns the folder, which is whole or absent. One of the same launch is replaced."""
    kernel, call = launch.kernel, launch.call
    identity = f"{kernel.source} {kernel.options} {call.grid} {call.scalars} {launch.report.kinds}"
    folder = parent / f"{kernel.name[:100]}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}"
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent) as scratch:
        new = Path(scratch, "new")
        new.mkdir()
        _fill(new, launch)
        try:
            if folder.exists():
                folder.rename(Path(scratch, "old"))
            new.rename(folder)
        except OSError:
            # Another process may have just written the same launch.
            if not folder.is_dir():
                raise
    return folder


def _fill(folder: Path, launch: Launch) -> None:
    kernel, call = launch.kernel, launch.call
    flags = [("--grid", ",".join(map(str, call.grid)))]
    flags += [("--compile-option", option) for option in kernel.options]
    flags += [("--allow", kind) for kind in launch.allowed]
    for flag, pairs in (
        ("--arg", call.scalars),
        ("--alias", call.aliases),
        ("--offset", call.offsets),
        ("--address", call.addresses),
    ):
        flags += [(flag, f"{name}={value}") for name, value in pairs]
    for name, (_, _, contents) in call.contents:
        np.save(folder / f"{name}.npy", contents.view(np.int8))
        flags.append(("--raw", f"{name}={name}.npy"))
    for nth, (address, (dtype, _, contents)) in enumerate(call.held):
        np.save(folder / f"held{nth}.npy", contents.view(TYPES[dtype]))
        flags.append(("--held", f"{address}=held{nth}.npy:{dtype}"))
    words = [shlex.quote(f"{flag}={value}") for flag, value in flags]
    command = " \\\n  ".join([f"tileproof run hivm {SOURCE} --compile", *words])
    names = "".join(f"# {name} is {label}\n" for name, label in call.labels)
    script = f'#!/bin/sh\n{names}cd "$(dirname "$0")" && exec {command} \\\n  "$@"\n'
    for name, text in {
        SOURCE: kernel.source,
        "replay.sh": script,
        "report.html": launch.ran.page(command),
        "report.json": launch.report.to_json(),
        "report.txt": str(launch.report),
    }.items():
        (folder / name).write_text(text, encoding="utf-8")
    (folder / "replay.sh").chmod(0o755)
