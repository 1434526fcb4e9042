"""The commands that go with the model of Triton launches."""

import argparse
from pathlib import Path

from . import _install, _lower
from ._errors import SetupError

INSTALL = """Install torch, pytest and both compilers into this environment. `import triton` then
gives triton-ascend, and not the Triton that torch brings."""


def install(_: argparse.Namespace) -> None:
    shadow = _install.install()
    print(f"Ready for `pytest --tileproof`. To undo it, delete {shadow}.pth")


def lower(request: argparse.Namespace) -> None:
    given = {name: text for name, _, text in (word.partition("=") for word in request.parameters)}
    out = request.out or Path(f"{request.kernel}.ttadapter.mlir")
    text, arguments = _lower.lower(request.file, request.kernel, given)
    out.write_text(text)
    print(f"Wrote {out}. Once compiled, its arguments are:")
    names = [*arguments, "grid x", "grid y", "grid z"]
    for position, name in enumerate(names, _lower.FIRST_ARGUMENT):
        print(f"  arg{position}  {name}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tileproof.triton", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="{install,lower}")
    commands.add_parser("install", help=INSTALL, description=INSTALL).set_defaults(run=install)
    lowering = commands.add_parser(
        "lower",
        help="Write a kernel's .ttadapter.mlir file, for `tileproof check hivm --compile`.",
        description=_lower.__doc__,
    )
    lowering.add_argument("file", type=Path, help="the Python file that defines the kernel")
    lowering.add_argument("kernel", help="the name of its @triton.jit function")
    lowering.add_argument("parameters", nargs="*", metavar="NAME=TYPE|VALUE")
    lowering.add_argument("-o", "--out", type=Path, help="default: KERNEL.ttadapter.mlir")
    lowering.set_defaults(run=lower)
    request = parser.parse_args()
    try:
        request.run(request)
    except (SetupError, _lower.LoweringError, OSError) as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
