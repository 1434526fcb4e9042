"""Launches one Triton kernel on the model, for `tileproof doctor`.

Any interpreter may be given this, with or without the package, so it imports late. Its arguments
are the command's version, and a file for its answer.
"""

import json
import sys
from importlib.util import find_spec


def answer(version: str) -> "dict[str, str]":
    if sys.version_info < (3, 10):  # noqa: UP036
        return {"state": "old-python"}
    if find_spec("tileproof") is None:
        return {"state": "no-package"}
    try:
        import tileproof
    except ImportError as error:
        return {"state": "other-package", "cause": f"tileproof cannot be imported: {error}"}
    if tileproof.__version__ != version:
        cause = f"the package is tileproof {tileproof.__version__}, and this command is {version}"
        return {"state": "other-package", "cause": cause}
    try:
        compilers = tileproof.triton.compilers()
    except tileproof.triton.SetupError as error:
        if error.variable:
            return {"state": "wrong-variable", "cause": error.cause, "variable": error.variable}
        return {"state": "incomplete", "cause": error.cause}
    if find_spec("pytest") is None:
        return {"state": "incomplete", "cause": "pytest is not installed"}
    try:
        import torch  # noqa: F401
    except Exception as error:
        return {"state": "broken-torch", "cause": f"torch cannot be imported: {error}"}
    try:
        with tileproof.triton.device() as model:
            launch()
    except ModuleNotFoundError as error:
        return {"state": "incomplete", "cause": f"{error.name} is not installed"}
    model.assert_safe()
    return {"state": "ready", "compilers": compilers}


def launch() -> None:
    # Triton looks for a kernel's names among the globals.
    global tl
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def count(result):  # noqa: ANN001, ANN202
        at = tl.arange(0, 8)
        tl.store(result + at, at)

    result = torch.zeros(8, dtype=torch.int32, device="npu")
    count[(1,)](result)
    if result.tolist() != list(range(8)):
        raise RuntimeError(f"a kernel that counts to 8 gave {result.tolist()}")


if __name__ == "__main__":
    found = answer(sys.argv[1])
    with open(sys.argv[2], "w") as file:
        json.dump(found, file)
