"""The `tileproof` command. It lies outside the package, so that it need not wait for NumPy."""

import os
import signal
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType

NATIVE = "tileproof._native"


def main() -> int:
    """Takes over the process, and returns its exit status."""
    _start_as_an_executable_does()
    native = sys.modules.get(NATIVE) or _native_alone()
    status: int = native.run_command(sys.argv[1:], sys.executable or None)
    return status


def _start_as_an_executable_does() -> None:
    # Python leaves an ignored SIGINT ignored, and so must we.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Python ignores this one, and the programs that we start would inherit that.
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    # If a standard stream is closed, the next file to be opened would take its place.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


def _native_alone() -> ModuleType:
    package = find_spec("tileproof")
    spec = package and PathFinder.find_spec(NATIVE, package.submodule_search_locations)
    if spec is None or spec.loader is None:
        print(f"error: {NATIVE} is missing; install tileproof again", file=sys.stderr)
        sys.exit(2)
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
