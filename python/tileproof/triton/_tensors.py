"""Tensors of the device "npu". They lie on the CPU, and their storages are marked."""

import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from contextvars import ContextVar
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils import _device

from ._call import Allocation, Pointer

#: The device works for one thread at a time, since a launch writes whole storages back.
STREAM = threading.RLock()

_on_npu: weakref.WeakSet[torch.UntypedStorage] = weakref.WeakSet()
#: The storages whose addresses Python has seen, each with the type of its elements.
_addressed: weakref.WeakKeyDictionary[torch.UntypedStorage, torch.dtype]
_addressed = weakref.WeakKeyDictionary()

ELEMENTS = {
    torch.float16: ("f16", 2),
    torch.bfloat16: ("bf16", 2),
    torch.float32: ("f32", 4),
    torch.float64: ("f64", 8),
    torch.int32: ("i32", 4),
    torch.int64: ("i64", 8),
}
UNINITIALISED = {
    torch.empty,
    torch.empty_like,
    torch.empty_strided,
    torch.Tensor.new_empty,
    torch.Tensor.new_empty_strided,
}
#: What they are filled with, so that no output looks right by luck: NaN, or an unlikely integer.
FLOAT_FILL, INTEGER_FILL = 0xFF, 0xA5
#: These return a tensor as it is, if nothing is to change.
CONVERSIONS = {torch.Tensor.to, torch.Tensor.type_as, torch.as_tensor, torch.asarray}
#: They take the default device.
CONSTRUCTORS = _device._device_constructors()
BACKWARD = {torch.Tensor.backward, torch.autograd.backward, torch.autograd.grad}

IS_CPU: Any = torch.Tensor.is_cpu

#: Of the innermost call that the mode is handling.
_result_is_on_npu = ContextVar("result_is_on_npu", default=False)


def _storage(tensor: torch.Tensor) -> torch.UntypedStorage | None:
    return tensor.untyped_storage() if torch._C._has_storage(tensor) else None


def _tensors_in(value: Any) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _tensors_in(item)


def _is_on_npu(tensor: torch.Tensor) -> bool:
    return _storage(tensor) in _on_npu


def is_call_on_npu(arguments: tuple[Any, ...]) -> bool:
    """For a kernel of torch's: whether it does the work of a call whose result is on the device."""
    return _result_is_on_npu.get() or any(map(_is_on_npu, _tensors_in(arguments)))


class NpuMode(TorchFunctionMode):
    """Does the work of "npu" on the CPU. A result is on the device if an operand is."""

    #: It has "cuda" too, once a program has imported `transfer_to_npu`.
    names = {"npu"}

    def is_npu(self, device: Any) -> bool:
        if isinstance(device, torch.device):
            return device.type in self.names
        return type(device) is int or str(device).partition(":")[0] in self.names

    def __torch_function__(
        self,
        function: Callable[..., Any],
        _types: Any,
        arguments: tuple[Any, ...] = (),
        keywords: dict[str, Any] | None = None,
    ) -> Any:
        keywords = dict(keywords or {})
        if function == torch.Tensor.device.__get__ and _is_on_npu(arguments[0]):
            return torch.device("npu", 0)
        if function == IS_CPU.__get__ and _is_on_npu(arguments[0]):
            return False
        if function is torch.Tensor.get_device and _is_on_npu(arguments[0]):
            return 0
        if function in (torch.device, torch._C._nn._parse_to):
            return function(*arguments, **keywords)
        if function is torch.Tensor.data_ptr and (storage := _storage(arguments[0])) is not None:
            with STREAM:
                _addressed[storage] = arguments[0].dtype
        arguments, wants_npu = self.redirect(function, arguments, keywords)
        operands = list(_tensors_in([arguments, list(keywords.values())]))
        is_move = wants_npu is not None
        wants_npu = any(map(_is_on_npu, operands)) if wants_npu is None else wants_npu
        # A move is no work of the device's, and a backward pass may have both kinds of tensor.
        is_work = wants_npu and function not in CONVERSIONS and function not in BACKWARD
        before = _result_is_on_npu.set(is_work)
        try:
            with STREAM if is_work else nullcontext():
                result = function(*arguments, **keywords)
        finally:
            _result_is_on_npu.reset(before)
        if function in UNINITIALISED and result.is_cpu and result.layout == torch.strided:
            is_float = result.is_floating_point() or result.is_complex()
            allocation = _allocation(result.untyped_storage(), result.dtype)
            allocation.bytes()[:] = FLOAT_FILL if is_float else INTEGER_FILL
        if is_move and any(result is it and _is_on_npu(it) != wants_npu for it in operands):
            # To cross between the host and the device is to copy.
            result = result.clone()
        if wants_npu:
            # An operand that is written in place, or viewed, stays where it is.
            old = {id(_storage(operand)) for operand in operands}
            storages = (_storage(tensor) for tensor in _tensors_in(result))
            _on_npu.update(new for new in storages if new is not None and id(new) not in old)
        return result

    def redirect(
        self, function: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> tuple[tuple[Any, ...], bool | None]:
        """Names the CPU in place of the device. Says whether the result belongs on the device, if
        the call settles that."""
        if keywords.get("pin_memory"):
            keywords["pin_memory"] = False
        device = keywords.get("device")
        if device is None and function in CONSTRUCTORS:
            device = _device.CURRENT_DEVICE
        if device is not None:
            keywords["device"] = "cpu" if self.is_npu(device) else device
            return arguments, self.is_npu(device)
        if function is torch.Tensor.cpu:
            return arguments, False
        if function in CONVERSIONS and len(arguments) > 1:
            tensor, target, *rest = arguments
            if isinstance(target, torch.Tensor):
                return arguments, _is_on_npu(target)
            if isinstance(target, str | int | torch.device):
                is_npu = self.is_npu(target)
                return (tensor, "cpu" if is_npu else target, *rest), is_npu
        return arguments, None


def _allocation(storage: torch.UntypedStorage, dtype: torch.dtype) -> Allocation:
    element = ELEMENTS.get(dtype, ("i8", 1))
    return Allocation(storage.data_ptr(), storage.nbytes(), storage, element)


def addressed() -> list[Allocation]:
    """Every live allocation whose address a program may have put in a tensor."""
    known = [it for it in _addressed.items() if it[0].device.type == "cpu" and it[0].nbytes()]
    return [_allocation(storage, dtype) for storage, dtype in known]


def pointer(name: str, value: Any) -> Pointer:
    """That of a tensor, or of any object whose `data_ptr` lies in one."""
    if isinstance(value, torch.Tensor):
        storage = value.untyped_storage()
        if storage.device.type != "cpu":
            raise ValueError(f'{name} is on the device {storage.device}, and not on "npu"')
        address = storage.data_ptr() + int(value.storage_offset()) * value.element_size()
        allocation = _allocation(storage, value.dtype)
        return Pointer(allocation, min(address, allocation.end))
    address = value.data_ptr() if hasattr(value, "data_ptr") else value or 0
    around = [it for it in (Allocation(0, 0), *addressed()) if it.address <= address <= it.end]
    if not around:
        raise ValueError(f"{name} points into no tensor that the model has seen")
    return Pointer(max(around, key=lambda allocation: allocation.address), address)
