"""Finds and installs the two compilers: Triton for Ascend, and the vendor's."""

import importlib.metadata
import importlib.util
import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from ._errors import SetupError

TRITON_VERSION = "3.2.0"
VENDOR_VERSION = "1.2.0"
FIX = "run `python -m tileproof.triton install`"
FOLDER = "TILEPROOF_BISHENGIR"
#: torch brings a package named `triton` too. Ours lies in this folder, which comes first.
SHADOW = "tileproof_triton"


def compilers() -> str:
    """Names both, with their versions. Raises SetupError unless all is in place."""
    for package in ("torch", "pybind11"):
        if importlib.util.find_spec(package) is None:
            raise SetupError(f"{package} is not installed", FIX)
    if os.environ.get("TRITON_INTERPRET", "0") == "1":
        cause = "with TRITON_INTERPRET=1 no launch would reach the model"
        raise SetupError(cause, "unset it", "TRITON_INTERPRET")
    return f"{triton_compiler()} and {_vendor_compiler()}"


def triton_compiler() -> str:
    spec = importlib.util.find_spec("triton")
    if spec is None or spec.origin is None:
        raise SetupError(f"triton-ascend {TRITON_VERSION} is not installed", FIX)
    folder = Path(spec.origin).parent
    if not (folder / "backends/ascend").is_dir():
        raise SetupError(f"the triton in {folder} is not triton-ascend {TRITON_VERSION}", FIX)
    beside = importlib.metadata.distributions(path=[str(folder.parent)])
    versions = {found.name.replace("_", "-"): found.version for found in beside}
    if versions.keys() >= {"triton", "triton-ascend"}:
        raise SetupError(f"triton and triton-ascend are both installed in {folder}", FIX)
    return _versioned("triton-ascend", versions.get("triton-ascend"), TRITON_VERSION)


def _vendor_compiler() -> str:
    named = os.environ.get(FOLDER)
    spec = importlib.util.find_spec("ascendnpuir")
    own = [Path(folder, "bin") for folder in (spec and spec.submodule_search_locations) or ()]
    if named and Path(named) not in own:
        if not Path(named, "bishengir-compile").is_file():
            raise SetupError(f"{named} has no bishengir-compile", f"correct {FOLDER}", FOLDER)
        return f"the bishengir-compile in {named}"
    version = importlib.metadata.version("ascendnpu-ir") if own else None
    return _versioned("ascendnpu-ir", version, VENDOR_VERSION)


def _versioned(package: str, version: str | None, wanted: str) -> str:
    if version is None:
        raise SetupError(f"{package} {wanted} is not installed", FIX)
    if version != wanted:
        raise SetupError(f"{package} is {version}, and the model is of {wanted}", FIX)
    return f"{package} {version}"


def install() -> Path:
    """Installs all that is needed into this environment. Returns the folder of its new Triton."""
    _pip(f"ascendnpu-ir=={VENDOR_VERSION}", "pybind11", "pytest", "setuptools", "torch")
    packages = Path(sysconfig.get_path("platlib"))
    shadow = packages / SHADOW
    if not (shadow / f"triton_ascend-{TRITON_VERSION}.dist-info").is_dir():
        with tempfile.TemporaryDirectory(dir=packages) as scratch:
            new = Path(scratch, "new")
            _pip("--no-deps", "--target", str(new), f"triton-ascend=={TRITON_VERSION}")
            if shadow.exists():
                shadow.rename(Path(scratch, "old"))
            new.rename(shadow)
    shadow.with_suffix(".pth").write_text(f"import sys; sys.path.insert(0, {str(shadow)!a})\n")
    return shadow


def _pip(*arguments: str) -> None:
    if subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *arguments]).returncode:
        raise SetupError(f"pip could not install {' '.join(arguments)}")
