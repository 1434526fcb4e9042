"""The grouped matmul of examples/ascend, and its faulty twin, under a short campaign."""

from functools import partial
from pathlib import Path

import numpy as np

import tileproof

EXAMPLES = Path(__file__).parents[3] / "examples" / "ascend"
SMALL = {"act": None, "max_elements": 600, "random_cases": 0, "quiet": True}


def grouped_matmul(library, x, weight, group_list, scale, pertoken_scale, bias):
    groups, k, n = weight.shape
    y = np.empty((len(x), n), np.float16)
    if pertoken_scale is None:
        pertoken_scale = np.ones(len(x), np.float32)
    if bias is None:
        bias = np.zeros((groups, n), np.int32)
    operands = x, weight, group_list, scale, pertoken_scale, bias, tileproof.uninitialised(y)
    assert library.call("grouped_matmul", *operands, groups, k, n) == 0
    return y


def campaign(name):
    library = tileproof.build([EXAMPLES / name, EXAMPLES / "main.cpp"])
    return tileproof.fuzz_grouped_matmul(partial(grouped_matmul, library), **SMALL)


def test_the_example_passes_its_campaign():
    result = campaign("grouped_matmul.cpp")
    assert result, result


def test_the_campaign_finds_the_race_of_its_twin():
    result = campaign("racy.cpp")
    assert "error[race]" in result.error and "Matmul writes" in result.error, result


def test_the_twins_differ_by_one_sync():
    sound, racy = ((EXAMPLES / f"{name}.cpp").read_text() for name in ("grouped_matmul", "racy"))
    expected = sound.replace("CrossCoreSetFlag<2, PIPE_FIX>", "CrossCoreSetFlag<2, PIPE_MTE2>")
    assert racy.splitlines()[1:] == expected.splitlines()[1:] != sound.splitlines()[1:]
