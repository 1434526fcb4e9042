"""Sound kernels of our own, launched in the ways that users do."""

import pytest
import torch
import triton
import triton.language as tl

import tileproof


@triton.jit
def scale(x, out, bias, n, factor, OUT: tl.constexpr, W: tl.constexpr):
    at = tl.program_id(0) * W + tl.arange(0, W)
    values = tl.load(x + at, mask=at < n) * factor
    if bias is not None:
        values += tl.load(bias + at, mask=at < n)
    tl.store(out + at, values.to(OUT), mask=at < n)


@triton.jit
def copy(x, out, n, W: tl.constexpr):
    at = tl.program_id(0) * W + tl.arange(0, W)
    tl.store(out + at, tl.load(x + at, mask=at < n), mask=at < n)


def blocks(n):
    return lambda meta: (triton.cdiv(n, meta["W"]),)


@pytest.mark.parametrize("n", [0, 1, 100, 5000])
@pytest.mark.parametrize("factor", [1, -3, 0.5])
def test_scalars_are_specialised_as_the_launch_says(n, factor):
    x, bias = torch.randn(2, n, device="npu")
    out = torch.empty(n, dtype=torch.bfloat16, device="npu")
    scale[blocks(n)](x, out, bias if n == 100 else None, n, factor, tl.bfloat16, 256)
    torch.testing.assert_close(out, (x * factor + (bias if n == 100 else 0)).bfloat16())


@pytest.mark.parametrize(
    "dtype", [torch.bool, torch.uint8, torch.int16, torch.int64, torch.bfloat16, torch.float16]
)
def test_every_type_arrives_bit_for_bit(dtype):
    bits = torch.randint(2 if dtype == torch.bool else 120, (64 * dtype.itemsize,))
    x = (bits * (2 if dtype == torch.uint8 else 1)).to(torch.uint8).view(dtype).npu()
    out = torch.empty_like(x)
    copy[(1,)](x, out, 64, 64)
    assert torch.equal(out.view(torch.uint8), x.view(torch.uint8))


def test_views_of_one_storage_keep_their_places():
    whole = torch.arange(300.0).npu()
    copy[(2,)](whole[7:], whole[150:], 100, 64)
    expected = torch.cat([torch.arange(150.0), torch.arange(7.0, 107), torch.arange(250.0, 300)])
    assert torch.equal(whole.cpu(), expected)
    whole.resize_(1000)


def test_a_reinterpreted_tensor_is_its_base():
    bits = torch.tensor([1.5] * 8).view(torch.int32).npu()
    out = torch.empty(8, device="npu")
    scale[(1,)](triton.reinterpret(bits, tl.float32), out, None, 8, 2.0, tl.float32, 8)
    assert out.tolist() == [3.0] * 8


@triton.jit
def double_each(table, W: tl.constexpr):
    row = tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.float32)) + tl.arange(0, W)
    tl.store(row, 2 * tl.load(row))


def test_pointers_that_a_tensor_holds_are_followed():
    first, second = torch.ones(16).npu(), torch.arange(48.0).npu()
    table = torch.tensor([first.data_ptr(), second[32:].data_ptr()], device="npu")
    double_each[(2,)](table, 16)
    assert first.tolist() == [2.0] * 16 and second[31:34].tolist() == [31.0, 64.0, 66.0]


@triton.autotune(
    [triton.Config({"W": width}) for width in (1 << 17, 512, 128)], ["n"], reset_to_zero=["total"]
)
@triton.heuristics({"IS_WHOLE": lambda given: given["n"] % given["W"] == 0})
@triton.jit
def add_into(x, total, n, IS_WHOLE: tl.constexpr, W: tl.constexpr):
    at = tl.program_id(0) * W + tl.arange(0, W)
    live = None if IS_WHOLE else at < n
    tl.store(total + at, tl.load(total + at, mask=live) + tl.load(x + at, mask=live), mask=live)


def test_autotuning_passes_over_what_does_not_fit_and_launches_once():
    x, total = torch.randn(1000, device="npu"), torch.zeros(1000, device="npu")
    add_into[blocks(1000)](x, total, 1000)
    assert add_into.best_config.kwargs == {"W": 512} and torch.equal(total, x)


class Triple(torch.autograd.Function):
    @staticmethod
    def forward(_, x):
        out = torch.empty(x.shape, device="npu")
        scale[(1,)](x.contiguous(), out, None, x.numel(), 3.0, tl.float32, 16)
        return out

    backward = forward


def test_autograd_launches_on_the_device_too():
    x = torch.randn(10, device="npu", requires_grad=True)
    Triple.apply(x).sum().backward()
    assert x.grad.tolist() == [3.0] * 10


def test_every_configuration_is_checked_on_request():
    x, total = torch.randn(999, device="npu"), torch.zeros(999, device="npu")
    with tileproof.triton.device(all_configs=True) as model:
        add_into[blocks(999)](x, total, 999)
    assert [report.grid[0] for report in model.launches] == [2, 8, 2]
    assert torch.equal(total, x)


@triton.jit
def less_first(x, out, is_negated, W: tl.constexpr):
    at = tl.arange(0, W)
    values = tl.load(x + at) - tl.load(x)
    tl.device_print("values", values)
    tl.device_assert(values < 100, "they are small")
    if out.to(tl.int64) != 0:
        tl.store(out + at, tl.where(is_negated, -values, values))


@pytest.mark.parametrize("is_negated", [False, True])
def test_a_bool_an_address_a_print_and_a_scalar_load_in_place(is_negated):
    x = torch.arange(3.0, 11).npu()
    less_first[(1,)](x, x, is_negated, 8, debug=True, enable_ubuf_saving=True)
    assert x.tolist() == [-n if is_negated else n for n in range(8)]


def test_a_launch_that_gives_only_nan_is_no_comparison():
    x, out = torch.empty(2, 32, device="npu")
    with tileproof.triton.device() as model:
        copy[(1,)](x, out, 31, 32)
        copy[(1,)](x.zero_(), out, 31, 32)
    first, second = (" ".join(report.assumptions) for report in model.launches)
    assert "no value was compared" in first and "held against the source's" in second
