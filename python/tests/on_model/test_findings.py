"""A small kernel of our own for each fault of shipped Triton code in docs/findings.md."""

import pytest
import torch
import triton
import triton.language as tl

import tileproof


@pytest.fixture(autouse=True)
def tensors_of_the_device():
    with tileproof.triton.device():
        yield


def kinds(kernel, grid, *arguments):
    with tileproof.triton.device() as model, pytest.warns(RuntimeWarning):
        kernel[grid](*arguments)
    return model.launches[0].kinds


def ones(count, dtype=torch.float32):
    return torch.ones(count, dtype=dtype, device="npu")


@triton.jit
def masked_gather(x, y, n, W: tl.constexpr):
    at = tl.arange(0, W)
    tl.store(y + at, tl.load(x + at // 2, mask=at < n), mask=at < n)


def test_a_gather_loses_its_mask():
    assert kinds(masked_gather, (1,), ones(5), ones(10), 10, 32) == ["discarded-read"]


@triton.jit
def unit_mask(total, n, ROWS: tl.constexpr, W: tl.constexpr):
    row = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    at = row[None, :] * W + tl.arange(0, W)[:, None]
    tl.atomic_add(total + at, tl.full((W, ROWS), 1.0, tl.float32), mask=row[None, :] < n)


def test_a_mask_along_an_axis_of_one_step_is_lost():
    assert kinds(unit_mask, (3,), ones(16), 2, 1, 8) == ["bounds"]


@triton.jit
def lower_triangle(x, n, W: tl.constexpr):
    at = tl.arange(0, W)
    is_kept = (at[:, None] < n) & (at[None, :] < at[:, None])
    tl.store(x + at[:, None] * W + at[None, :], 0.0, mask=is_kept)


def test_a_store_with_a_ragged_mask_rewrites_its_whole_tile():
    assert "bounds" in kinds(lower_triangle, (1,), ones(15 * 16), 15, 16)


@triton.jit
def one_before(ends, starts, W: tl.constexpr):
    at = tl.program_id(0) * W + tl.arange(0, W)
    tl.store(starts + at, tl.where(at == 0, 0, tl.load(ends + at - 1)))


def test_an_element_before_the_first_is_read():
    assert kinds(one_before, (1,), ones(8, torch.int32), ones(8, torch.int32), 8) == [
        "discarded-read"
    ]


@triton.jit
def whole_tiles(a, b, c, m, T: tl.constexpr):
    rows, columns = tl.arange(0, T)[:, None], tl.arange(0, T)[None, :]
    tile = rows * T + columns
    tl.store(c + tile, tl.dot(tl.load(a + tile), tl.load(b + tile)), mask=rows < m)


def test_a_factor_with_no_mask_is_read_past_its_rows():
    assert kinds(whole_tiles, (1,), ones(32), ones(256), ones(32), 2, 16) == ["discarded-read"]


@triton.jit
def overlapping(x, y, n, STEP: tl.constexpr, W: tl.constexpr):
    at = tl.program_id(0) * STEP + tl.arange(0, W)
    tl.store(y + at, -tl.load(x + at, mask=at < n), mask=at < n)


def test_blocks_store_wider_tiles_than_their_shares():
    assert kinds(overlapping, (4,), ones(32), ones(32), 32, 8, 32) == ["race"]
