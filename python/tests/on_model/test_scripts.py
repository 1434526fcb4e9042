"""`device()` as a script enters it, with no `--tileproof` to fail a faulty launch."""

import pytest
import torch
import triton
import triton.language as tl

import tileproof


@triton.jit
def copy(x, out, n, W: tl.constexpr):
    at = tl.program_id(0) * W + tl.arange(0, W)
    tl.store(out + at, tl.load(x + at, mask=at < n), mask=at < n)


@triton.jit
def negated(x, W: tl.constexpr):
    at = tl.arange(0, W)
    values = tl.load(x + at)
    tl.device_assert(values < 100, "they are small")
    tl.store(x + at, -values)


def overrun():
    copy[(1,)](torch.ones(10, device="npu"), torch.empty(9, device="npu"), 10, 16)


def test_a_script_gets_each_report_and_a_warning_for_a_fault():
    with tileproof.triton.device() as model:
        x = torch.ones(10, device="npu")
        copy[(1,)](x, torch.empty_like(x), 10, 16)
        model.assert_safe()
        with pytest.warns(RuntimeWarning, match="of `out`"):
            overrun()
    safe, faulty = model.launches
    assert safe and safe.kernel == "copy" and "ascendnpu-ir 1.2.0" in safe.compilers
    (place,) = faulty.findings[0].places
    assert (faulty.kinds, place.file) == (["bounds"], __file__)
    assert place.line == copy.starting_line_number + 3
    with pytest.raises(tileproof.KernelError, match="bounds"):
        model.assert_safe()


def test_an_assertion_that_fails_is_a_finding():
    with tileproof.triton.device(), pytest.warns(RuntimeWarning):
        with pytest.raises(tileproof.KernelError, match="they are small"):
            negated[(1,)](torch.arange(8.0).npu() * 20, 8, debug=True)


def test_a_device_answers_for_the_launches_of_one_within_it():
    with tileproof.triton.device() as outer:
        with tileproof.triton.device() as inner, pytest.warns(RuntimeWarning) as warned:
            overrun()
    assert len(warned) == len(inner.launches) == 1
    with pytest.raises(tileproof.KernelError, match="bounds"):
        outer.assert_safe()


def test_a_device_keeps_the_options_of_the_one_around_it():
    with tileproof.triton.device(allow=["bounds"], all_configs=True):
        with tileproof.triton.device() as inner:
            overrun()
    assert inner.all_configs
    assert [warning.kind for warning in inner.launches[0].warnings] == ["bounds"]
