"""Runs a few lines of Ascend C that multiply matrices, and holds their result against NumPy's."""

from dataclasses import dataclass, field

import numpy as np

import tileproof

from .cases import DTYPES

RANDOM = np.random.default_rng(0)
#: The bytes of each tensor that a case has, and of the library's workspace.
SLOT = 1 << 15
WORKSPACE = 16 << 20


@dataclass
class Case:
    """`code` has GlobalTensors `a` and `b` of the type `T`, `c` and `spare` of the type `R`, `bias`
    of the type `S`, and `words`. They start with `inputs`, by name, and then zeros. It must leave
    `expected` in `c`."""

    code: str
    inputs: dict = field(default_factory=dict)
    #: The elements, or else the kind of finding or the words of the obstacle that must come of it.
    expected: object = None
    of: str = "half"
    to: str = "float"

    @property
    def types(self):
        sums = "int32_t" if self.of == "int8_t" else "float"
        factors = {"a": self.of, "b": self.of}
        return factors | {"bias": sums, "words": "uint64_t", "spare": self.to, "c": self.to}


def small(*shape):
    """Integers whose products add up exactly in every type."""
    return RANDOM.integers(-3, 4, shape)


def nz(matrix, strip):
    """Its strips of columns, one after another, padded to whole fractals."""
    rows, columns = matrix.shape
    padded = np.pad(matrix, [(0, -rows % 16), (0, -columns % strip)])
    return padded.reshape(len(padded), -1, strip).transpose(1, 0, 2)


def word(scale, offset=0, is_signed=True):
    """A word of quantisation."""
    bits = np.asarray(scale, np.float32).view(np.uint32).astype(np.uint64)
    return bits | (np.asarray(offset) % 512 + 512 * is_signed).astype(np.uint64) << np.uint64(37)


def source_of(cases, prelude):
    def function(number, case):
        tensors = "".join(
            f"GlobalTensor<{of}> {name}; {name}.SetGlobalBuffer(({of} *)(memory + {at * SLOT}));"
            for at, (name, of) in enumerate(case.types.items())
        )
        return f"""__global__ __aicore__ void run{number}(GM_ADDR memory, GM_ADDR workspace) {{
              using T = {case.of}; using R = {case.to}; using S = {case.types["bias"]};
              TPipe pipe; {tensors}
              {case.code};
            }}\n"""

    functions = "".join(function(number, case) for number, case in enumerate(cases))
    return f'#include "kernel_operator.h"\nusing namespace AscendC;\n{prelude}\n{functions}'


def wrong(library, number, case):
    """What is wrong with a case, if anything."""
    memory = np.zeros((len(case.types), SLOT), np.uint8)
    slots = {name: memory[at].view(DTYPES[of]) for at, (name, of) in enumerate(case.types.items())}
    for name, given in case.inputs.items():
        slots[name][: np.size(given)] = np.ravel(given)
    objects = isinstance(case.expected, str)
    workspace = np.zeros(WORKSPACE if "REGIST" in case.code else 1, np.uint8)
    try:
        library.launch(f"run{number}", 1, memory, workspace)
    except tileproof.KernelError as error:
        kinds = [finding.kind for finding in error.report.findings]
        is_meant = objects and case.expected in (kinds or " ".join(error.report.obstacles))
        return None if is_meant else str(error)
    if objects:
        return "it is safe"
    expected = np.zeros_like(slots["c"])
    expected[: np.size(case.expected)] = np.ravel(case.expected)
    places = np.flatnonzero(slots["c"] != expected)[:4]
    return (
        f"at {places} it has {slots['c'][places]} for {expected[places]}" if places.size else None
    )


def assert_cases(cases, prelude, folder):
    cases = list(cases)
    (folder / "cases.cpp").write_text(source_of(cases, prelude))
    library = tileproof.build(folder / "cases.cpp")
    outcomes = [(case, wrong(library, number, case)) for number, case in enumerate(cases)]
    failures = [f"{case.code} on {case.of}: {why}" for case, why in outcomes if why]
    assert cases and not failures, "\n".join(failures)
