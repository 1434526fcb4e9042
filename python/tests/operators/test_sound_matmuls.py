"""torch's products and the vendor's arithmetic raise no alarm, in any form."""

import pytest

from tileproof import npu

from .matmul_kernels import FORMS, SwiGLU, torch_sum
from .support import assert_sound, reduced

CAMPAIGN = reduced(20_000)


@pytest.mark.parametrize("form", FORMS)
def test_the_vendors_arithmetic_in_its_default_type(form):
    assert_sound(npu.fuzz_grouped_matmul(FORMS[form](), form, **reduced(70_000)))


@pytest.mark.parametrize("form", ["plain", "split-k"])
def test_torch_in_f32(form):
    kernel = FORMS[form](total=torch_sum)
    assert_sound(npu.fuzz_grouped_matmul(kernel, form, output_dtype="float32", **CAMPAIGN))


def test_steps_of_16_in_f32():
    kernel = FORMS["plain"]()
    assert_sound(npu.fuzz_grouped_matmul(kernel, "plain", output_dtype="float32", **CAMPAIGN))


@pytest.mark.parametrize("form", sorted(FORMS.keys() - {"raw-sum", "requantise"}))
def test_bf16_with_counts(form):
    options = {"output_dtype": "bfloat16", "group_list_type": 1}
    assert_sound(npu.fuzz_grouped_matmul(FORMS[form](), form, **options, **CAMPAIGN))


@pytest.mark.parametrize("act_type", [1, 2, 4, 5])
@pytest.mark.parametrize("form", ["dequantise", "float-bias"])
def test_an_activation(form, act_type):
    assert_sound(npu.fuzz_grouped_matmul(FORMS[form](), form, act_type=act_type, **CAMPAIGN))


@pytest.mark.parametrize("form", ["dequantise", "raw-sum", "requantise"])
def test_nz_weights_sparse_groups_and_spare_rows(form):
    options = {"weight_format": "nz", "group_list_type": 2, "spare_rows": True}
    assert_sound(npu.fuzz_grouped_matmul(FORMS[form](), form, **options, **CAMPAIGN))


def test_swiglu_in_its_default_form():
    assert_sound(npu.fuzz_grouped_matmul_swiglu_quant(SwiGLU(), **CAMPAIGN))


def test_swiglu_with_a_limit_nz_weights_counts_and_spare_rows():
    options = {"limit": 7.0, "weight_format": "nz", "group_list_type": 1, "spare_rows": True}
    assert_sound(npu.fuzz_grouped_matmul_swiglu_quant(SwiGLU(), **options, **CAMPAIGN))
