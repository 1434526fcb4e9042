"""The references that stand in for operators of `torch_npu`."""

import pytest
import torch
import torch_npu

import tileproof
from tileproof import npu


def whole(*shape):
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randint(-4, 5, shape, generator=generator, dtype=torch.int8)


# The last two rows are in no group.
X = whole(9, 32)
WEIGHT = whole(3, 32, 64)
TOTALS = torch.tensor([3, 3, 7])
SUMS = torch.cat([X[:3].float() @ WEIGHT[0].float(), X[3:7].float() @ WEIGHT[2].float()])
SCALE = torch.full((3, 64), 0.125)
TOKEN = torch.full((9,), 0.5)


def grouped_matmul(x, weight, **keywords):
    groups = {"group_list": TOTALS.npu(), "group_type": 0, "split_item": 2}
    return torch_npu.npu_grouped_matmul([x.npu()], [weight.npu()], **groups | keywords)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_a_product_is_on_the_device_and_its_spare_rows_are_nan(dtype):
    [y] = grouped_matmul(X.to(dtype), WEIGHT.to(dtype))
    assert y.is_npu
    assert torch.equal(y[:7].cpu(), SUMS.to(dtype))
    assert y[7:].isnan().all()


def test_spare_rows_of_integers_are_not_zeros():
    [y] = grouped_matmul(X, WEIGHT, output_dtype=torch.int32)
    assert torch.equal(y[:7].cpu(), SUMS.int())
    assert (y[7:] != 0).all()


def test_a_tensor_for_each_group():
    ys = grouped_matmul(X.half(), WEIGHT.half(), split_item=0)
    assert [len(y) for y in ys] == [3, 0, 4]
    assert torch.equal(torch.cat(ys).cpu(), SUMS.half())


def test_the_split_along_k():
    x = X[:7].half()
    [y] = grouped_matmul(x.T, x, group_type=2)
    assert torch.equal(y.cpu(), torch.stack([part.T @ part for part in x.split([3, 0, 4])]))


def test_a_whole_expert_passes_its_own_audits():
    operands = [it.npu() for it in (X, WEIGHT, TOTALS, SCALE, TOKEN)]
    results = torch_npu.npu_grouped_matmul_swiglu_quant(*operands)
    values, scales, reserved = results
    assert values.is_npu and scales.is_npu
    assert scales[7:].isnan().all() and reserved.isnan().all()
    assert npu.assert_grouped_matmul_swiglu_quant(results, *operands).grade == "exact"

    gate, up = (SUMS / 16).chunk(2, 1)
    h = torch.nn.functional.silu(gate) * up
    torch.testing.assert_close(scales[:7].cpu(), h.abs().amax(1) / 127)
    assert ((values[:7].cpu() - h / scales[:7, None].cpu()).abs() < 0.501).all()

    down = {"scale": [SCALE.npu()], "per_token_scale": [scales], "output_dtype": torch.float16}
    actual = grouped_matmul(values, WEIGHT, **down)
    report = npu.assert_grouped_matmul(
        actual, [values], [WEIGHT], group_list=TOTALS, split_item=2, **down
    )
    assert report.grade == "exact"


def test_swiglu_takes_its_operands_by_the_vendors_names():
    operands = {"x": X, "weight": WEIGHT, "weight_scale": SCALE, "x_scale": TOKEN}
    operands = {name: it.npu() for name, it in operands.items()}
    _, scales, _ = torch_npu.npu_grouped_matmul_swiglu_quant(
        **operands, group_list=TOTALS.npu(), bias=None, offset=None
    )
    assert scales.isnan().tolist() == [False] * 7 + [True] * 2


def test_a_call_with_no_reference_is_a_missing_operator():
    with pytest.raises(tileproof.triton.MissingOperator, match="npu_grouped_matmul: offset"):
        grouped_matmul(X, WEIGHT, scale=[SCALE.npu()], offset=[SCALE.npu()])


def test_a_wrong_call_is_an_error_and_not_a_skip():
    with pytest.raises(ValueError, match="group.list"):
        grouped_matmul(X.half(), WEIGHT.half(), group_list=[3, 2, 7])
