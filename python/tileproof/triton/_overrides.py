"""Kernels that a library registers with torch for the device, as FlagGems does for torch's own.

torch dispatches our tensors to the CPU. So such a kernel is registered there, and is used only for
a call that is on the device.
"""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any
from unittest.mock import patch

import numpy as np
import torch

from ._tensors import NpuMode, is_call_on_npu

DEVICE_KEYS = {"PrivateUse1", "NPU"}


def attach(stack: ExitStack) -> None:
    register: Callable[..., None] = torch.library.Library.impl

    def register_for_npu(
        library: Any, operator: Any, kernel: Any, dispatch_key: str = "", **keywords: Any
    ) -> None:
        key = dispatch_key or library.dispatch_key
        if key not in DEVICE_KEYS or kernel is torch.library.fallthrough_kernel:
            return register(library, operator, kernel, dispatch_key, **keywords)
        is_bare = isinstance(operator, str) and "::" not in operator
        named = f"{library.ns}::{operator}" if is_bare else operator
        on_host = schema = None
        with suppress(RuntimeError):
            on_host = torch.library.get_kernel(named, "CPU")
            schema = on_host.op_handle.schema()
        either = _either(kernel, on_host, schema, keywords.get("with_keyset", False))
        register(library, operator, either, "CPU", with_keyset=True, allow_override=True)

    stack.enter_context(patch.object(torch.library.Library, "impl", register_for_npu))


def _boxed(schema: Any, arguments: tuple[Any, ...]) -> list[Any]:
    """torch hands Python a number where it had a tensor of one, and does not take it back."""
    boxed = list(arguments)
    for at, (value, parameter) in enumerate(zip(arguments, schema.arguments, strict=False)):
        if isinstance(value, int | float | complex) and isinstance(
            parameter.type, torch.TensorType
        ):
            other: Any = next((it for it in arguments if isinstance(it, torch.Tensor)), value)
            promoted = torch.result_type(other, value)
            exact = torch.from_numpy(np.asarray(value))
            boxed[at] = exact if torch.result_type(other, exact) == promoted else exact.to(promoted)
    return boxed


def _either(
    on_npu: Callable[..., Any], on_host: Any, schema: Any, takes_keys: bool
) -> Callable[..., Any]:
    def kernel(keys: Any, *arguments: Any, **keywords: Any) -> Any:
        with torch._C.DisableTorchFunction():
            if on_host is not None and not is_call_on_npu(arguments):
                return on_host.call_boxed(keys, *_boxed(schema, arguments), **keywords)
        if keywords.get("device") is not None:
            keywords["device"] = torch.device("npu", 0)
        with NpuMode():
            return on_npu(*[keys][:takes_keys], *arguments, **keywords)

    return kernel
