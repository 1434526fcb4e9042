"""Bad calls get an error that names the argument. A panic is no `Exception`, and so fails."""

import pytest
import torch

from tileproof import npu

X = torch.ones(6, 16, dtype=torch.float16)
WEIGHT = torch.ones(2, 16, 8, dtype=torch.float16)
SCALE = torch.ones(2, 8)
PLAIN = {"x": [X], "weight": [WEIGHT], "group_list": [2, 6], "split_item": 2}
INT8 = {
    "x": [X.char()],
    "weight": [WEIGHT.char()],
    "scale": [SCALE],
    "output_dtype": torch.float16,
}
UNRELATED = {"x": [X, X], "weight": [WEIGHT[0], WEIGHT[0, :, :4]], "group_list": None}
UNRELATED |= {"split_item": 0}
INT4 = INT8 | {"weight": [WEIGHT[..., :1].int()], "per_token_scale": [torch.ones(6)]}
INT4 |= {"bias": [SCALE], "scale": [SCALE.long()[:, None]]}

BAD = [
    ({"x": []}, "x"),
    ({"x": [X[0]]}, "x"),
    ({"x": [X.double()]}, "x"),
    ({"x": [X[:, :8]]}, "weight"),
    ({"x": [X[:2], X[2:].float()]}, "x"),
    ({"x": [X[:3], X[3:]]}, "group_list"),
    ({"weight": []}, "weight"),
    ({"weight": [WEIGHT.float()]}, "weight"),
    ({"weight": [WEIGHT.long()]}, "weight"),
    ({"weight": [WEIGHT[None]]}, "weight"),
    ({"group_list": None}, "group.list"),
    ({"group_list": [4, 2]}, "group.list"),
    ({"group_list": [-1, 6]}, "group.list"),
    ({"group_list": [2, 7]}, "group.list"),
    ({"group_list": [2, 4, 6]}, "group.list"),
    ({"group_list": [2.5, 6.0]}, "group.list"),
    ({"group_list": [2.0, float("nan")]}, "group.list"),
    ({"group_list": [2**62, 2**62], "group_list_type": 1}, "group.list"),
    ({"group_list": [[0, 2], [2, 4]], "group_list_type": 2}, "group.list"),
    ({"group_list": [0, 2, 1], "group_list_type": 2}, "group.list"),
    ({"group_list_type": 3}, "group_list_type"),
    ({"group_type": 1}, "group_type"),
    ({"group_type": -1}, "group_list"),
    ({"group_type": 2}, "weight"),
    ({"split_item": 4}, "split_item"),
    ({"split_item": "2"}, "split_item"),
    ({"act_type": 3}, "act_type"),
    ({"bias": [SCALE[:, :4].half()]}, "bias"),
    ({"bias": [SCALE[0].half(), None]}, "bias"),
    ({"scale": [SCALE]}, "scale"),
    ({"per_token_scale": [torch.ones(6)]}, "token.scale"),
    ({"output_dtype": torch.int8}, "output"),
    ({"offset": [SCALE]}, "offset"),
    ({"pertoken_scale": None}, "pertoken_scale"),
    ({"weight": [WEIGHT.char()]}, "antiquant.scale"),
    (INT8 | {"scale": None}, "scale"),
    (INT8 | {"scale": [SCALE[:1]]}, "scale"),
    (INT8 | {"per_token_scale": [torch.ones(5)]}, "token.scale"),
    (INT8 | {"per_token_scale": [torch.ones(2, 3)]}, "token.scale"),
    (INT8 | {"output_dtype": torch.int32}, "scale"),
    (INT8 | {"weight": [torch.ones(2, 1, 1, 16, 16).char()]}, "weight"),
    (INT4 | {"scale": [torch.ones(2, 3, 8).long()]}, "scale"),
    (INT4 | {"scale": [torch.ones(2, 0, 8).long()]}, "scale"),
    (UNRELATED | {"split_item": 2}, "split_item"),
    (UNRELATED | {"x": [X]}, "group_list"),
    (UNRELATED | {"bias": [SCALE[0].half()]}, "bias"),
    (UNRELATED | {"x": [X], "group_list": [2, 7]}, "group.list"),
]


@pytest.mark.parametrize(("changes", "name"), BAD)
def test_a_bad_argument(changes, name):
    with pytest.raises((ValueError, TypeError), match=rf"{name}\b"):
        npu.grouped_matmul(**PLAIN | changes)


GOOD = torch.full((6, 8), 16, dtype=torch.float16)


@pytest.mark.parametrize(
    "actual", [[], [GOOD, GOOD], [GOOD[:5]], [GOOD[:, :4]], [GOOD[0, 0]], [GOOD.int()], None]
)
def test_a_bad_result(actual):
    with pytest.raises((ValueError, TypeError), match="actual"):
        npu.audit_grouped_matmul(actual, **PLAIN)


def test_a_result_of_another_type_than_the_call_returns():
    with pytest.raises(ValueError, match="actual"):
        npu.audit_grouped_matmul([GOOD.bfloat16()], **PLAIN, output_dtype=torch.float16)


SWIGLU = {
    "x": X.char(),
    "weight": WEIGHT.char(),
    "group_list": [2, 6],
    "weight_scale": SCALE,
    "x_scale": torch.ones(6),
}


@pytest.mark.parametrize(
    ("changes", "name"),
    [
        ({"x": X}, "x"),
        ({"weight": WEIGHT[..., :7].char(), "weight_scale": SCALE[:, :7]}, "weight"),
        ({"weight_scale": SCALE[:, :4]}, "weight.scale"),
        ({"x_scale": torch.ones(5)}, "x.scale"),
        ({"x_scale": None}, "x.scale"),
        ({"group_list": [6, 2]}, "group.list"),
        ({"bias": SCALE}, "bias"),
        ({"limit": float("nan")}, "limit"),
    ],
)
def test_a_bad_argument_of_swiglu(changes, name):
    with pytest.raises((ValueError, TypeError), match=rf"{name}\b"):
        npu.grouped_matmul_swiglu_quant(**SWIGLU | changes)


@pytest.mark.parametrize("order", [[0], [1, 0], [0, 0]])
def test_a_bad_result_of_swiglu(order):
    outputs = npu.grouped_matmul_swiglu_quant(**SWIGLU)
    with pytest.raises((ValueError, TypeError), match="actual"):
        npu.audit_grouped_matmul_swiglu_quant([outputs[at] for at in order], **SWIGLU)


def test_an_unknown_form_lists_the_known_ones():
    with pytest.raises(ValueError, match="antiquant-int4"):
        npu.fuzz_grouped_matmul(npu.grouped_matmul, "w2a2")
