"""Tests that pass by their own asserts, and that `pytest --tileproof` must not pass."""

import contextlib

import pytest
import torch
import torch_npu
import triton
import triton.language as tl

import tileproof


@triton.jit
def put(target, values):
    tl.store(target, values)  # the store of the helper


@triton.jit
def all_at_once(result, W: tl.constexpr):
    put(result + tl.arange(0, W), tl.full((W,), 1.0, tl.float32))  # the call of the helper


@triton.jit
def unmasked(source, target, W: tl.constexpr):
    at = tl.arange(0, W)
    tl.store(target + at, tl.load(source + at))


@triton.jit
def narrowed(source, target, W: tl.constexpr):
    at = tl.arange(0, W)
    tl.store(target + at, tl.load(source + at).to(tl.int8).to(tl.float32))


@triton.jit
def wild(table, W: tl.constexpr):
    tl.store(tl.load(table).to(tl.pointer_type(tl.float32)) + tl.arange(0, W), 0.0)


def race():
    result = torch.empty(8, device="npu")
    all_at_once[(2,)](result, 8)
    assert result.sum() == 8


def test_race():
    race()


def test_overrun():
    unmasked[(1,)](torch.ones(16).npu(), torch.empty(10, device="npu"), 16)


def test_shifted_in_place():
    both = torch.ones(24).npu()
    all_at_once[(1,)](both[20:], 8)


def test_miscompile():
    narrowed[(1,)](torch.full((32,), 2.5).npu(), torch.empty(32, device="npu"), 32)


def test_too_large_and_caught():
    with contextlib.suppress(Exception):
        x = torch.ones(1 << 17).npu()
        unmasked[(1,)](x, x.clone(), 1 << 17)


def test_undecided():
    wild[(1,)](torch.tensor([4096]).npu(), 8)


def test_missing_operator():
    torch_npu.npu_swiglu(torch.ones(2).npu())


@pytest.mark.tileproof_allow("race", kernel="all_at_*", reason="equal values")
def test_waived():
    race()


@pytest.mark.tileproof_allow("race", kernel="another")
def test_waived_elsewhere():
    race()


def test_own_device():
    with tileproof.triton.device():
        race()


def test_waived_by_own_device():
    waiver = tileproof.triton.Waiver("race", "all_at_*", "equal values")
    with tileproof.triton.device(allow=[waiver]):
        race()


@pytest.mark.tileproof_allow("race", kernel="all_at_*", reason="equal values")
def test_waived_around_own_device():
    test_own_device()


def test_no_launch():
    assert torch.ones(1).npu().item() == 1
