"""Arrays of NumPy, torch and JAX, to and from the native module. No conversion changes a value.

Neither torch nor JAX is imported here: an array of theirs can exist only if they already are.
"""

import sys
from collections.abc import Callable
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Packed: TypeAlias = tuple[str, list[int], NDArray[np.uint8]]
Given: TypeAlias = tuple[str, list[int], Array]
Operands: TypeAlias = list[tuple[str, Packed]]

_DTYPES: dict[str, np.dtype[Any]] = {
    "f16": np.dtype(np.float16),
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "f32": np.dtype(np.float32),
    "f64": np.dtype(np.float64),
    "i8": np.dtype(np.int8),
    "i32": np.dtype(np.int32),
    "i64": np.dtype(np.int64),
}
_NATIVE_NAMES = {dtype: name for name, dtype in _DTYPES.items()}
_SHORT_NAMES = {dtype.name: name for name, dtype in _DTYPES.items()}
_WIDENED = {"uint8": "i32", "int16": "i32", "uint16": "i32", "uint32": "i64", "uint64": "i64"}

MATMUL_OPERANDS = ("x", "weight", "group_list", "scale", "pertoken_scale", "bias")


def _is_from(library: str, kind: str, value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get(library), kind, ()))


def as_numpy(value: Any, role: str) -> Array:
    if type(value) is np.ndarray:
        return value
    if np.ma.is_masked(value):
        raise TypeError(f"{role}: it has masked elements; pass the values that the kernel saw")
    if _holds_arrays(value):
        return _combined(np.stack, value, role)
    try:
        if not _is_from("torch", "Tensor", value):
            return np.asarray(value)
        torch, on_host = sys.modules["torch"], value.detach().cpu().resolve_neg()
        if on_host.dtype == torch.bfloat16:
            return np.asarray(on_host.view(torch.int16).numpy().view(_DTYPES["bf16"]))
        return np.asarray(on_host.numpy())
    except (TypeError, ValueError, RuntimeError) as error:
        raise TypeError(f"{role}: it cannot be read as a dense array: {error}") from error


def _holds_arrays(value: object) -> bool:
    """Whether it is a list with an array in it, at any depth. NumPy cannot read every such list."""
    if not isinstance(value, list | tuple):
        return False
    if all(issubclass(kind, float | int | np.generic) for kind in set(map(type, value))):
        return False
    return any(hasattr(item, "ndim") or _holds_arrays(item) for item in value)


def _combined(combine: Callable[[list[Array]], Array], items: Any, role: str) -> Array:
    arrays = [as_numpy(item, role) for item in items]
    try:
        return combine(arrays)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{role}: its items do not form one array: {error}") from error


def joined_rows(value: Any, role: str) -> Any:
    """Ascend's operator takes and returns a matrix as a list of blocks of rows, often of one."""
    is_list = isinstance(value, list | tuple) and len(value) > 0
    if is_list and all(getattr(item, "ndim", None) == 2 for item in value):
        return _combined(np.concatenate, value, role)
    return value


def pack(value: object, role: str) -> Packed:
    array = as_numpy(value, role)
    name = _NATIVE_NAMES.get(array.dtype) or _converted_name(array, value, role)
    return (
        name,
        list(array.shape),
        np.ascontiguousarray(array, _DTYPES[name]).ravel().view(np.uint8),
    )


def pack_outputs(outputs: object, count: int, role: str) -> list[Packed]:
    """The first `count` of a tuple. Ascend's operators may return more, which hold nothing."""
    if not isinstance(outputs, list | tuple) or len(outputs) < count:
        raise TypeError(f"{role}: it must be a tuple of the operator's {count} outputs")
    return [pack(output, role) for output in outputs[:count]]


def _converted_name(array: Array, value: object, role: str) -> str:
    name = _SHORT_NAMES.get(array.dtype.name) or _WIDENED.get(array.dtype.name)
    if name is None:
        held = type(value).__name__ if array.dtype == object else array.dtype
        raise TypeError(
            f"{role}: it must be an array of float16, bfloat16, float32, float64 or integers, "
            f"not {held}"
        )
    if array.dtype.name == "uint64" and array.max(initial=0) >= 2**63:
        raise ValueError(f"{role}: it holds {array.max()}, which is beyond int64")
    return name


def pack_matmul(*operands: object) -> Operands:
    """Takes them in the order of `MATMUL_OPERANDS`. Leaves out optional ones that are None."""
    given: dict[str, Any] = dict(zip(MATMUL_OPERANDS, operands, strict=True))
    given["x"] = joined_rows(given["x"], "x")
    for role in ("weight", "scale", "bias"):
        given[role] = unwrapped(given[role])
    return [
        (role, pack(value, role))
        for role, value in given.items()
        if value is not None or role not in ("pertoken_scale", "bias")
    ]


def unwrapped(value: Any) -> Any:
    """A list has an array for each group, or else one array for all."""
    is_single = isinstance(value, list | tuple) and len(value) == 1
    return value[0] if is_single and getattr(value[0], "ndim", 0) >= 2 else value


def unpack(packed: Given) -> Array:
    name, shape, data = packed
    return data.view(_DTYPES[name]).reshape(shape)


def like(model: Any, array: Array) -> Any:
    """`array` in the library that `model` is from."""
    if type(model) is np.ndarray:
        return array
    if _is_from("jax", "Array", model):
        return sys.modules["jax"].numpy.asarray(array)
    if not _is_from("torch", "Tensor", model):
        return array
    torch = sys.modules["torch"]
    if array.dtype == _DTYPES["bf16"]:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16).to(model.device)
    return torch.from_numpy(array).to(model.device)


def dtype_name(dtype: Any) -> str:
    """The name of a type that is given as a word, or as NumPy, torch or JAX has it."""
    if isinstance(dtype, str) or _is_from("torch", "dtype", dtype):
        return str(dtype).removeprefix("torch.")
    if dtype is None:
        raise TypeError("a type such as 'float32' is needed, not None")
    return str(np.dtype(dtype).name)
