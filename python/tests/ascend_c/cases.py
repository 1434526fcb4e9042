"""Runs a few lines of Ascend C on one vector core, and holds their result against NumPy's."""

from dataclasses import dataclass

import ml_dtypes
import numpy as np

import tileproof

#: The bytes of each tensor that a case has.
SLOT = 8192
DTYPES = {"half": np.float16, "bfloat16_t": ml_dtypes.bfloat16, "float": np.float32}
DTYPES |= {f"{u}int{bits}_t": f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)}
RANDOM = np.random.default_rng(0)


@dataclass
class Case:
    """`code` has the LocalTensors `a`, `b` and `c`, which start with the inputs and then zeros, and
    the GlobalTensor `g`, which starts as `b` does. They have the type `of`. It must leave
    `expected` at the start of `d`, which has the type `to` and starts as zeros. `scratch` has bytes
    that nothing wrote. An input that is an array of integers or 16-bit floats keeps its own bytes
    if `raw` has its position."""

    code: str
    inputs: list
    #: The elements, or else the kind of finding or the words of the obstacle that must come of it.
    expected: object
    of: str = "float"
    to: str | None = None
    #: In units of the last place of `to`.
    ulp: float = 0
    raw: tuple[int, ...] = ()


def source_of(cases):
    arms = "".join(
        f"""case {number}: {{
          using T = {case.of};
          auto a = ub.ReinterpretCast<T>(), b = a[{SLOT} / sizeof(T)], c = b[{SLOT} / sizeof(T)];
          auto d = ub[{3 * SLOT}].ReinterpretCast<{case.to or case.of}>();
          GlobalTensor<T> g;
          g.SetGlobalBuffer((T *)(memory + {SLOT}));
          {case.code};
          break; }}\n"""
        for number, case in enumerate(cases)
    )
    return f"""#include "kernel_operator.h"
        using namespace AscendC;
        __global__ __vector__ void run(GM_ADDR memory, int number, uint32_t result_bytes) {{
          TPipe pipe;
          TBuf<> tensors, spare;
          pipe.InitBuffer(tensors, {4 * SLOT});
          pipe.InitBuffer(spare, {8 * SLOT});
          auto ub = tensors.Get<uint8_t>(), scratch = spare.Get<uint8_t>();
          GlobalTensor<uint8_t> gm;
          gm.SetGlobalBuffer(memory);
          DataCopy(ub, gm, {4 * SLOT});
          PipeBarrier<PIPE_ALL>();
          switch (number) {{ {arms} }}
          PipeBarrier<PIPE_ALL>();
          DataCopyPad(gm[{3 * SLOT}], ub[{3 * SLOT}], {{1, result_bytes, 0, 0, 0}});
        }}"""


def wrong(library, number, case):
    """What is wrong with a case, if anything."""
    memory = np.zeros(4 * SLOT, np.uint8)
    for slot, given in enumerate(case.inputs):
        dtype = None if slot in case.raw else DTYPES[case.of]
        elements = np.ascontiguousarray(np.asarray(given).astype(dtype or given.dtype))
        memory[slot * SLOT :][: elements.nbytes] = elements.reshape(-1).view(np.uint8)
    dtype = np.dtype(DTYPES[case.to or case.of])
    objects = isinstance(case.expected, str)
    expected = np.zeros(SLOT // dtype.itemsize) if objects else np.ravel(case.expected)
    try:
        library.launch("run", 1, memory, number, expected.size * dtype.itemsize)
    except tileproof.KernelError as error:
        kinds = [finding.kind for finding in error.report.findings]
        is_meant = objects and case.expected in (kinds or " ".join(error.report.obstacles))
        return None if is_meant else str(error)
    if objects:
        return "it is safe"
    actual = memory[3 * SLOT :].view(dtype)[: expected.size]
    with np.errstate(all="ignore"):
        rounded = expected.astype(dtype)
        is_close = (actual == rounded) | (actual != actual) & (rounded != rounded)
        if case.ulp:
            step = np.spacing(np.abs(rounded)).astype(np.float64)
            is_close |= np.abs(actual.astype(np.float64) - expected) <= case.ulp * step
    places = np.flatnonzero(~is_close)[:4]
    return f"at {places} it has {actual[places]} for {rounded[places]}" if places.size else None


def assert_cases(cases, folder):
    cases = list(cases)
    (folder / "cases.cpp").write_text(source_of(cases))
    library = tileproof.build(folder / "cases.cpp")
    outcomes = [(case, wrong(library, number, case)) for number, case in enumerate(cases)]
    failures = [f"{case.code} on {case.of}: {why}" for case, why in outcomes if why]
    assert cases and not failures, "\n".join(failures)
