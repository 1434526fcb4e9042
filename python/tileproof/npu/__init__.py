"""GroupedMatmul with the arguments and defaults of `torch_npu`, so that a call can be pasted.

>>> import numpy as np
>>> from tileproof import npu
>>> x, weight = np.int8([[1, 2], [3, 4]]), np.int8([[[1], [1]], [[10], [-10]]])
>>> npu.grouped_matmul([x], [weight], group_list=[1, 2], split_item=2, output_dtype="int32")
[array([[  3],
       [-10]], dtype=int32)]
"""

from ._arguments import NotModelled
from ._matmul import (
    assert_grouped_matmul,
    audit_grouped_matmul,
    fuzz_grouped_matmul,
    grouped_matmul,
)
from ._swiglu import (
    assert_grouped_matmul_swiglu_quant,
    audit_grouped_matmul_swiglu_quant,
    fuzz_grouped_matmul_swiglu_quant,
    grouped_matmul_swiglu_quant,
)

__all__ = [
    "NotModelled",
    "assert_grouped_matmul",
    "assert_grouped_matmul_swiglu_quant",
    "audit_grouped_matmul",
    "audit_grouped_matmul_swiglu_quant",
    "fuzz_grouped_matmul",
    "fuzz_grouped_matmul_swiglu_quant",
    "grouped_matmul",
    "grouped_matmul_swiglu_quant",
]
