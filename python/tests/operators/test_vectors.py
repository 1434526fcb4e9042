"""The references against the answers of Arb, which scripts/vectors/make.py wrote."""

import json
from pathlib import Path

import numpy as np
import pytest

import tileproof
from tileproof import npu

from .support import BF16

VECTORS = Path(__file__).parents[3] / "tests/fixtures/vectors/calls.jsonl"
CALLS = [json.loads(line) for line in VECTORS.read_text().splitlines()]
TYPES = {"f16": np.float16, "bf16": BF16, "f32": np.float32, "f64": np.float64}
TYPES |= {"i8": np.int8, "i32": np.int32, "i64": np.int64}
ACT_TYPES = {"none": 0, "relu": 1, "gelu-tanh": 2, "fast-gelu": 4, "silu": 5}
GROUP_LIST_TYPES = {"cumulative": 0, "counts": 1, "sparse": 2}


def array(tensor):
    parse = int if tensor["dtype"].startswith("i") else float
    values = np.array([parse(value) for value in tensor["values"]])
    return values.astype(TYPES[tensor["dtype"]]).reshape(tensor["shape"])


def results(call):
    settings = dict(call["settings"])
    name = settings.pop("operator").replace("-", "_")
    inputs = {role.replace("-", "_"): array(it) for role, it in call["inputs"].items()}
    if "input" in inputs:
        return [getattr(tileproof, name)(*inputs.values(), call["dim"], **settings)]
    inputs["group_list_type"] = GROUP_LIST_TYPES[settings["group_list_type"]]
    if "limit" in settings:
        return npu.grouped_matmul_swiglu_quant(**inputs, limit=settings["limit"])
    inputs["per_token_scale"] = inputs.pop("pertoken_scale", None)
    return npu.grouped_matmul(
        **inputs,
        split_item=2,
        group_type=2 if settings.get("split_k") else 0,
        act_type=ACT_TYPES[settings.get("act", "none")],
        output_dtype=TYPES[settings["out_dtype"]],
    )


def spelled(arrays):
    """Text tells the zeros apart, and makes every NaN equal."""
    return [(it.dtype, it.shape, str(it.astype(np.float64).tolist())) for it in arrays]


@pytest.mark.parametrize("operator", sorted({call["settings"]["operator"] for call in CALLS}))
def test_every_bit_agrees(operator):
    for call in CALLS:
        if call["settings"]["operator"] == operator:
            expected = spelled(map(array, call["expected"]))
            assert spelled(results(call)) == expected, (call["name"], call["settings"])
