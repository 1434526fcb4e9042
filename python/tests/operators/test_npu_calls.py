"""Calls as users paste them from `torch_npu`. Small whole numbers make torch's result exact."""

import itertools

import numpy as np
import pytest
import torch

from tileproof import npu

from .matmul_kernels import pack_int4, to_nz

COUNTS = [3, 0, 5, 2]
TOTALS = list(itertools.accumulate(COUNTS))
K = 32
N = 64


def whole(*shape, dtype=torch.float16):
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randint(-4, 5, shape, generator=generator).to(dtype)


X = whole(10, K)
WEIGHT = whole(4, K, N)
BIAS = whole(4, N)
X8 = X.to(torch.int8)
WEIGHT8 = WEIGHT.to(torch.int8)
SCALE = 2.0 ** -whole(4, N, dtype=torch.float32).abs()
TOKEN = 2.0 ** whole(10, dtype=torch.float32)
PIECES = [x @ w for x, w in zip(X.split(COUNTS), WEIGHT, strict=True)]
SUMS = torch.cat(PIECES).float()
#: The group of each row.
OWNER = torch.arange(4).repeat_interleave(torch.tensor(COUNTS))
ONE_TENSOR = {"group_list": torch.tensor(TOTALS), "split_item": 3, "group_type": 0}


def assert_gives(expected, x, weight, **keywords):
    """The reference is `expected`, which passes, and fails once its last element is changed."""
    torch.testing.assert_close(npu.grouped_matmul(x, weight, **keywords), expected, rtol=0, atol=0)
    assert npu.assert_grouped_matmul(expected, x, weight, **keywords).grade == "exact"
    for at, tensor in enumerate(expected):
        if tensor.numel():
            wrong = [it.clone().contiguous() for it in expected]
            wrong[at].view(-1)[-1] = 99 if tensor.reshape(-1)[-1] < 50 else -99
            assert npu.audit_grouped_matmul(wrong, x, weight, **keywords).verdict == "fail"


@pytest.mark.parametrize("group_type", [0, None])
@pytest.mark.parametrize("split_item", [None, 0, 1, 2, 3])
@pytest.mark.parametrize("weight", [[WEIGHT], list(WEIGHT)], ids=["stacked", "listed"])
@pytest.mark.parametrize("x", [[X], list(X.split(COUNTS))], ids=["joined", "split"])
def test_lists_in_and_out(x, weight, split_item, group_type):
    expected = [torch.cat(PIECES)] if split_item in (2, 3) else PIECES
    keywords = {"split_item": split_item, "group_type": group_type}
    assert_gives(expected, x, weight, group_list=TOTALS if len(x) == 1 else None, **keywords)


@pytest.mark.parametrize("holder", [list, np.array, torch.tensor, torch.IntTensor])
@pytest.mark.parametrize(
    ("kind", "entries"), [(0, TOTALS), (1, COUNTS), (2, [[0, 3], [2, 5], [3, 2], [1, 0]])]
)
def test_each_kind_of_group_list(kind, entries, holder):
    keywords = {"group_list": holder(entries), "group_list_type": kind, "split_item": 2}
    assert_gives([torch.cat(PIECES)], [X], [WEIGHT], **keywords)


def test_pairs_in_any_order_choose_their_weights():
    keywords = {"group_list": [[3, 4], [0, 6], [1, 0], [2, 0]], "group_list_type": 2}
    expected = torch.cat([X[:4] @ WEIGHT[3], X[4:] @ WEIGHT[0]])
    assert_gives([expected], [X], [WEIGHT], split_item=2, **keywords)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_a_bias_for_each_expert(dtype):
    bias = BIAS if dtype == torch.float16 else BIAS.float()
    expected = (SUMS + BIAS[OWNER]).to(dtype)
    assert_gives([expected], [X.to(dtype)], list(WEIGHT.to(dtype)), bias=list(bias), **ONE_TENSOR)


@pytest.mark.parametrize("leading", [(), (2,)], ids=["matrices", "rank 3"])
def test_unrelated_matrices(leading):
    xs = [whole(*leading, m, k) for m, k in [(3, 8), (0, 4), (5, 16)]]
    weights = [whole(8, 6), whole(4, 2), whole(16, 7)]
    biases = [whole(6), whole(2), whole(7)]
    expected = [x @ w + b for x, w, b in zip(xs, weights, biases, strict=True)]
    assert_gives(expected, xs, weights, bias=biases, group_type=-1)


def test_weights_that_differ_only_in_k_may_give_one_tensor():
    xs = [whole(3, 8), whole(0, 4), whole(0, 4), whole(5, 16)]
    weights = [whole(x.shape[1], 6) for x in xs]
    actual = torch.cat([x @ w for x, w in zip(xs, weights, strict=True)])
    assert_gives([actual], xs, weights, split_item=2, group_type=0)
    actual[3, 0] += 1
    report = npu.audit_grouped_matmul([actual], xs, weights, split_item=2)
    assert (report.output, report.verdict) == ("group 3, actual[0][3:8]", "fail")
    with pytest.raises(ValueError, match="actual"):
        npu.audit_grouped_matmul([torch.cat([actual, actual])], xs, weights, split_item=2)


def test_x_of_rank_3_with_weights_of_one_shape():
    xs = [whole(2, 3, K), whole(4, 1, K)]
    assert_gives([xs[0] @ WEIGHT[0], xs[1] @ WEIGHT[1]], xs, list(WEIGHT[:2]), group_type=-1)


def test_one_x_for_weights_of_different_widths():
    weights = [whole(K, 6), whole(K, 9)]
    assert_gives([X[:4] @ weights[0], X[4:] @ weights[1]], [X], weights, group_list=[4, 10])


def test_the_report_of_unrelated_matrices_names_the_worst():
    xs = [whole(3, 8), whole(5, 16)]
    weights = [whole(8, 6), whole(16, 7)]
    actual = [xs[0] @ weights[0], xs[1] @ weights[1] + 1]
    report = npu.audit_grouped_matmul(actual, xs, weights, group_type=-1)
    assert (report.output, report.verdict) == ("actual[1]", "fail")
    assert [(it.output, it.verdict) for it in report.other_outputs] == [("actual[0]", "pass")]


def test_transposed_views_and_parameters():
    weight = torch.nn.Parameter(WEIGHT.transpose(1, 2).contiguous())
    assert_gives([torch.cat(PIECES)], [X.T.contiguous().T], [weight.transpose(1, 2)], **ONE_TENSOR)


@pytest.mark.parametrize("split_item", [0, 3])
@pytest.mark.parametrize(("kind", "entries"), [(0, TOTALS), (1, COUNTS)])
def test_the_split_along_k(kind, entries, split_item):
    grad = whole(10, N)
    parts = [x.T @ g for x, g in zip(X.split(COUNTS), grad.split(COUNTS), strict=True)]
    keywords = {"group_list": entries, "group_list_type": kind, "split_item": split_item}
    expected = [torch.stack(parts)] if split_item else parts
    assert_gives(expected, [X.T], [grad], group_type=2, **keywords)


@pytest.mark.parametrize("layout", ["stacked", "listed", "nz"])
@pytest.mark.parametrize(
    ("scale_type", "dtype"), [(torch.float32, torch.float16), (torch.bfloat16, torch.bfloat16)]
)
def test_dequantisation(scale_type, dtype, layout):
    held = list if layout == "listed" else lambda it: [it]
    weight = torch.from_numpy(to_nz(WEIGHT8.numpy())) if layout == "nz" else WEIGHT8
    expected = ((SUMS + BIAS[OWNER]) * SCALE[OWNER] * TOKEN[:, None]).to(dtype)
    operands = {"bias": held(BIAS.int()), "scale": held(SCALE.to(scale_type))}
    keywords = {"per_token_scale": [TOKEN], "output_dtype": dtype, **ONE_TENSOR}
    assert_gives([expected], [X8], held(weight), **operands, **keywords)


def test_raw_sums():
    assert_gives([SUMS.int()], [X8], [WEIGHT8], output_dtype=torch.int32, **ONE_TENSOR)


@pytest.mark.parametrize("dtype", [torch.int64, torch.uint64])
@pytest.mark.parametrize("marker", [0, 1 << 46], ids=["bare", "as npu_trans_quant_param"])
def test_a_packed_scale_requantises_by_default(marker, dtype):
    packed = (SCALE.view(torch.int32).long() | marker).view(dtype)
    expected = (SUMS * SCALE[OWNER]).round().clamp(-128, 127).to(torch.int8)
    assert_gives([expected], [X8], [WEIGHT8], scale=[packed], **ONE_TENSOR)


def test_w4a8_with_its_correction_and_a_column_of_token_scales():
    packed = torch.from_numpy(pack_int4(WEIGHT8.numpy()))
    operands = {
        "scale": [SCALE.view(torch.int32).long()[:, None]],
        "bias": [8 * WEIGHT.float().sum(1) * SCALE],
        "per_token_scale": [TOKEN[:, None]],
    }
    expected = (SUMS * SCALE[OWNER] * TOKEN[:, None]).half()
    assert_gives([expected], [X8], [packed], output_dtype=torch.float16, **operands, **ONE_TENSOR)


@pytest.mark.parametrize("bits", [8, 4])
def test_the_antiquant_offset_is_added(bits):
    weight = WEIGHT8 if bits == 8 else torch.from_numpy(pack_int4(WEIGHT8.numpy()))
    expected = ((SUMS + X.sum(1, keepdim=True) * BIAS[OWNER]) * SCALE[OWNER]).half()
    operands = {"antiquant_scale": [SCALE.half()], "antiquant_offset": [BIAS]}
    assert_gives([expected], [X], [weight], **operands, **ONE_TENSOR)


def test_spare_rows_may_hold_nan_but_the_last_group_may_not():
    spare = torch.full((2, N), torch.nan, dtype=torch.float16)
    x = torch.cat([X, spare[:, :K]])
    actual = torch.cat([*PIECES, spare])
    assert npu.audit_grouped_matmul([actual], [x], [WEIGHT], **ONE_TENSOR).verdict == "pass"
    assert npu.audit_grouped_matmul(PIECES, [x], [WEIGHT], group_list=TOTALS).verdict == "pass"
    actual[9, -1] = torch.nan
    assert npu.audit_grouped_matmul([actual], [x], [WEIGHT], **ONE_TENSOR).violations == 1


@pytest.mark.parametrize(("m", "k", "n"), [(0, 4, 4), (3, 0, 4), (3, 4, 0)])
def test_an_empty_tensor(m, k, n):
    expected = torch.zeros(m, n, dtype=torch.float16)
    assert_gives([expected], [whole(m, k)], [whole(2, k, n)], group_list=[0, m], split_item=2)


@pytest.mark.parametrize("is_nz", [False, True])
def test_swiglu_is_torchs_in_f64(is_nz):
    gate, up = (SUMS.double() * SCALE[OWNER] * TOKEN[:, None]).chunk(2, 1)
    h = torch.nn.functional.silu(gate) * up
    scales = h.abs().amax(1) / 127
    weight = torch.from_numpy(to_nz(WEIGHT8.numpy())) if is_nz else WEIGHT8
    operands = (X8, weight, torch.tensor(TOTALS), SCALE, TOKEN)
    expected = ((h / scales[:, None]).round().to(torch.int8), scales.float())
    torch.testing.assert_close(npu.grouped_matmul_swiglu_quant(*operands), expected, rtol=0, atol=0)
    reserved = torch.full((10,), torch.nan)
    assert npu.assert_grouped_matmul_swiglu_quant((*expected, reserved), *operands)


@pytest.mark.parametrize("wrong", [0, 1])
def test_the_page_of_swiglu_has_both_outputs(wrong, tmp_path):
    operands = (X8, WEIGHT8, TOTALS, SCALE, TOKEN)
    actual = list(npu.grouped_matmul_swiglu_quant(*operands))
    actual[wrong] = -actual[wrong]
    report = npu.audit_grouped_matmul_swiglu_quant(actual, *operands, html=tmp_path / "it.html")
    [other] = report.other_outputs
    assert (report.verdict, other.verdict) == ("fail", "pass")
    assert report.output == ["values", "scales"][wrong]
    page = (tmp_path / "it.html").read_text()
    assert report.output in page and other.output in page


@pytest.mark.parametrize(
    ("weights", "offset", "x", "expected"),
    [([5, 2], 2.0**100, [1, -1], 3), ([5, -5], 2.0**-100, [1, 1], 2.0**-99)],
)
def test_neither_a_weight_nor_its_offset_is_lost_beside_the_other(weights, offset, x, expected):
    (y,) = npu.grouped_matmul(
        [torch.tensor([x], dtype=torch.bfloat16)],
        [torch.tensor(weights, dtype=torch.int8).reshape(1, 2, 1)],
        antiquant_scale=[torch.ones(1, 1, dtype=torch.bfloat16)],
        antiquant_offset=[torch.full((1, 1), offset, dtype=torch.bfloat16)],
        group_list=torch.tensor([1]),
        group_type=0,
        split_item=2,
    )
    assert y.item() == expected
