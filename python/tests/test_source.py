"""Built BANG C: its arguments, its errors and its campaigns."""

import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest
import torch

import tileproof

EXAMPLES = Path(__file__).parents[2] / "examples/bang"
SMALL = {"max_elements": 20_000, "random_cases": 20, "quiet": True}
SOURCE = r"""
#include <unistd.h>
__nram__ float tile[64];
template <class T> __mlu_global__ void add(const T *x, T *y, T by) {
  if (__is_ipu()) y[taskId] = x[taskId] + by;
}
template __mlu_global__ void add<float>(const float *, float *, float);
template __mlu_global__ void add<half>(const half *, half *, half);
__mlu_global__ void shift(const float *x, float *y) {
  __memcpy(tile, x + taskId, 4, GDRAM2NRAM);
  __memcpy(y + taskId, tile, 4, NRAM2GDRAM);
}
__mlu_global__ void power(float *y) {
  __memcpy(tile, y, 4, GDRAM2NRAM);
  __bang_pow2(tile, tile, 1);
  __memcpy(y, tile, 4, NRAM2GDRAM);
}
struct Wide { int8_t a; double b; short c[3]; };
struct Narrow { float a, b; int c; };
extern "C" double mix(signed char a, Wide w, float b, Narrow n, long c, long d, long e, long f,
                      long g, const int *host, double h, Narrow last) {
  return a + w.a + w.b + w.c[2] + b + n.b + n.c + c + d + e + f + g + host[1] + h + last.a + last.c;
}
int count;
extern "C" int next(int divisor) { return ++count * SCALE / divisor; }
extern "C" void nap() { sleep(1000); }
void elsewhere();
extern "C" void missing() { elsewhere(); }
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("source") / "library.mlu"
    path.write_text(SOURCE)
    return tileproof.build(path, define={"SCALE": 10})


def test_arrays_of_any_layout_are_written_back(library):
    x = np.arange(8, dtype=np.float32)
    for y in (np.zeros(8, np.float32), np.zeros(16, np.float32)[::-2], np.zeros(8, ">f4")):
        library.launch("add<float>", (4, 2), x, y, 1)
        assert y.tolist() == (x + 1).tolist()
    y = torch.zeros(3, dtype=torch.float16)
    library.launch(
        "add<half>", 3, np.ones(3, np.float16), tileproof.uninitialised(y), np.float32(0.5)
    )
    assert y.tolist() == [1.5] * 3 and library.report.launches == 1


def test_arrays_that_overlap_are_one_buffer(library):
    x = np.arange(4, dtype=np.float32)
    library.launch("add<float>", 4, x, x, 1)
    assert x.tolist() == [1, 2, 3, 4]
    with pytest.raises(tileproof.KernelError) as raised:
        library.launch("shift", 3, x[:3], x[1:])
    assert [finding.kind for finding in raised.value.report.findings][0] == "race"
    assert raised.value.report.findings[0].places[0].file.endswith("library.mlu")
    library.launch("shift", 3, x[:3], x[1:], allow="race")
    assert library.report.warnings[0].kind == "race"


def test_a_gap_in_an_output_is_a_warning_and_holds_nan(library, tmp_path):
    y = np.zeros(2, np.float32)
    arguments = ("add<float>", 1, np.ones(1, np.float32), tileproof.uninitialised(y), 1)
    library.launch(*arguments)
    assert y[0] == 2 and np.isnan(y[1]) and library.report.warnings[0].kind == "unwritten"
    with pytest.raises(tileproof.KernelError, match="4 bytes of `y`"):
        library.launch(*arguments, strict=True, html=tmp_path / "page.html")
    assert "unwritten" in (tmp_path / "page.html").read_text()


def test_every_kind_of_argument_arrives(library):
    host = np.array([0, 2**12], np.int32).tobytes()
    narrow = np.array((0, 32, 64), "f4,f4,i4")[()]
    wide = (2, 4.0, (0, 0, 8))
    last = (2**14, 0, 2**15)
    total = library.call("mix", -1, wide, 16, narrow, *2 ** np.arange(7, 12), host, 2**13, last)
    assert total == 2**16 - 3


def test_state_lasts_until_a_call_is_stopped(library):
    first = library.call("next", 1)
    assert library.call("next", 1) == first + 10
    with pytest.raises(tileproof.KernelError, match="by zero") as raised:
        library.call("next", 0)
    assert raised.value.report.findings[0].kind == "crash"
    assert library.call("next", 1) == 10
    with pytest.raises(tileproof.KernelError, match=r"`elsewhere\(\)`, which none") as raised:
        library.call("missing")
    assert raised.value.report.verdict == "undecided"


def test_ctrl_c_stops_a_call_and_leaves_the_library_usable(library):
    # A job in the background starts with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        library.call("nap")
    assert library.call("next", 1) == 10


def test_wrong_calls_are_refused(library, tmp_path):
    x = np.ones(4, np.float32)
    frozen = np.broadcast_to(np.float32(0), 4)
    for error, words, call in [
        (
            ValueError,
            "add<float>`, `add<half>|add<half>`, `add<float>",
            lambda: library.launch("add", 4, x, x, 1),
        ),
        (ValueError, "points to half", lambda: library.launch("add<half>", 4, x, x, 1)),
        (ValueError, "cannot hold", lambda: library.call("next", 2**40)),
        (ValueError, "takes an integer", lambda: library.call("next", 1.5)),
        (ValueError, "no kernel", lambda: library.launch("next", 1, 1)),
        (ValueError, "read-only", lambda: library.launch("add<float>", 4, x, frozen, 1)),
        (ValueError, "extents", lambda: library.launch("power", (1, 1, 1, 1), x)),
        (ValueError, "task type", lambda: library.launch("power", 1, x, task_type="union3")),
        (TypeError, "not list", lambda: library.launch("power", 1, [1.0])),
        (ValueError, "absent.mlu", lambda: tileproof.build(tmp_path / "absent.mlu")),
    ]:
        with pytest.raises(error, match=words):
            call()


def test_exp_errs_as_it_is_told_to(library):
    def power(way):
        y = np.array([0.5], np.float32)
        with tileproof.perturbed(way):
            library.launch("power", 1, y)
        return y[0]

    assert power("down") < power("none") == np.float32(2**0.5) < power("up")


def scan(library, x, dim):
    dim %= max(x.ndim, 1)
    y = np.empty_like(x)
    sizes = [
        np.prod(part, dtype=int)
        for part in (x.shape[:dim], x.shape[dim : dim + 1], x.shape[dim + 1 :])
    ]
    library.call("logcumsumexp", x, tileproof.uninitialised(y), *sizes)
    return y


def edited(tmp_path, *edits):
    text = (EXAMPLES / "logcumsumexp.mlu").read_text()
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    (tmp_path / "edited.mlu").write_text(text)
    return partial(scan, tileproof.build(tmp_path / "edited.mlu"))


def test_the_example_passes_its_campaign():
    kernel = partial(scan, tileproof.build(EXAMPLES / "logcumsumexp.mlu"))
    result = tileproof.fuzz_logcumsumexp(kernel, **SMALL)
    assert result, result


def test_a_campaign_finds_a_race_that_no_output_shows_and_shrinks_it():
    kernel = partial(scan, tileproof.build(EXAMPLES / "racy.mlu"))
    result = tileproof.fuzz_logcumsumexp(kernel, **SMALL)
    assert "error[race]" in result.error and result.input.size == 1
    with pytest.raises(tileproof.KernelError):
        exec(result.reproducer, {"kernel": kernel})
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        assert tileproof.fuzz_logcumsumexp(kernel, executor=executor, **SMALL) == result


def test_a_campaign_perturbs_exp_and_log(tmp_path):
    """It takes the error of its exp for a part of the result, so only a perturbed one shows."""
    probe = (
        "__bang_write_zero(high, 1); __bang_pow2(high, high, 1); const float error = high[0] - 1;"
    )
    kernel = edited(
        tmp_path,
        ("__sync_compute();", f"{probe} ((float *)result)[columns] += 1e6f * error; __sync();"),
    )
    result = tileproof.fuzz_logcumsumexp(kernel, **SMALL)
    assert result.verdict == "fail" and "tileproof.perturbed" in result.reproducer
    with pytest.raises(tileproof.AuditError):
        exec(result.reproducer, {"kernel": kernel})
    tileproof.assert_logcumsumexp(result.input, kernel(result.input, result.dim), result.dim)


def test_a_campaign_goes_on_and_groups_its_faults(tmp_path):
    kernel = edited(
        tmp_path,
        ("    __sync_compute();\n", ""),
        ("__bang_maximum(sum, sum, lowest, count);", ""),
        ("const int most = kTile / columns - 1;", "const int most = kTile / (columns % 32) / 32;"),
    )
    result = tileproof.fuzz_logcumsumexp(kernel, keep_going=True, **SMALL | {"max_elements": 1024})
    crashes = [fault for fault in result.faults if "error[crash]" in (fault.error or "")]
    assert [fault.input.size for fault in crashes] == [32] and crashes[0].cases > 1
    assert any("error[race]" in (fault.error or "") for fault in result.faults)
    assert any(fault.error is None and np.isnan(fault.output).any() for fault in result.faults)
    assert result.verdict == "fail" and str(result).count("To reproduce it") == len(result.faults)


def test_a_launch_that_is_undecided_makes_its_campaign_so(tmp_path):
    kernel = edited(
        tmp_path, ("__sync_compute();", "__sync_compute(); if (length == 2) __unheard_of();")
    )
    result = tileproof.fuzz_logcumsumexp(kernel, **SMALL | {"max_elements": 1024})
    assert result.verdict == "undecided" and "`__unheard_of` is not modelled" in str(result)
