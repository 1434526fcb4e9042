"""The size of the campaigns, and kernels that are made of steps."""

import os

import ml_dtypes
import numpy as np
import torch

BF16 = ml_dtypes.bfloat16
WHOLE_CAMPAIGNS = os.environ.get("TILEPROOF_WHOLE_CAMPAIGNS") == "1"


def reduced(max_elements, random_cases=5):
    """The keywords of a small campaign, unless TILEPROOF_WHOLE_CAMPAIGNS=1 asks for the default."""
    return {} if WHOLE_CAMPAIGNS else {"max_elements": max_elements, "random_cases": random_cases}


class Steps:
    """A sound kernel. To plant a fault, pass a function that takes the place of one step."""

    def __init__(self, **steps):
        for name, step in steps.items():
            assert hasattr(self, name), name
            setattr(self, name, step)


def tensor(array):
    if array.dtype == BF16:
        return torch.from_numpy(array.view(np.int16).copy()).view(torch.bfloat16)
    return torch.from_numpy(array.copy())


def f32(array):
    return np.asarray(array, np.float32)


def through(dtype, array):
    return f32(array.astype(dtype))


def truncated(array, bits):
    """An f32 that keeps only so many bits of its fraction."""
    return (f32(array).view(np.int32) & np.int32(-1 << (23 - bits))).view(np.float32)


def assert_sound(result):
    assert result.verdict == "pass", str(result)
    assert result.declined == 0


def assert_found(result, diagnosis):
    """The audit must object to the values: an exception in a planted fault would prove nothing."""
    assert result.verdict == "fail", str(result)
    assert result.error is None, result.error
    assert result.report.verdict == "fail"
    if diagnosis is not None:
        assert diagnosis in " ".join(result.report.diagnosis), str(result)
