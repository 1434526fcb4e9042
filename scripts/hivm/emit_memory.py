"""Emits loads and stores of whole tiles in the form that Triton's adapter gives them."""

import math
from dataclasses import dataclass

from kernel_tree import Shape
from mlir_writer import Writer, listed, shaped, tensor


@dataclass(frozen=True)
class Tile:
    """Tile number `slot` of a buffer. On a masked axis only the first `%width` elements count."""

    buffer: str
    dtype: str
    shape: Shape
    slot: str
    masked_axis: int | None

    @property
    def strides(self) -> str:
        return listed(tuple(math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape))))

    def sizes(self, masked: str) -> tuple[int | str, ...]:
        return tuple(masked if i == self.masked_axis else n for i, n in enumerate(self.shape))

    def window(self, length: str) -> str:
        rank = len(self.shape)
        return f"[{listed((0,) * rank)}] [{listed(self.sizes(length))}] [{listed((1,) * rank)}]"

    def memref(self, sizes: tuple[int | str, ...], offset: str = ", offset: ?") -> str:
        return f"memref<{shaped(sizes, self.dtype)}, strided<[{self.strides}]{offset}>>"


def view(out: Writer, tile: Tile) -> str:
    start = out.value(f"arith.muli {tile.slot}, {out.integer(math.prod(tile.shape))} : i32")
    offset = out.value(f"arith.index_cast {start} : i32 to index")
    return out.value(
        f"memref.reinterpret_cast %{tile.buffer} to offset: [{offset}], "
        f"sizes: [{listed(tile.shape)}], strides: [{tile.strides}] "
        f": memref<?x{tile.dtype}> to {tile.memref(tile.shape)}"
    )


def masked_view(out: Writer, tile: Tile, extent: int) -> tuple[str, str]:
    """Returns the view, and its length on the masked axis."""
    whole, width = view(out, tile), out.value("arith.index_cast %width : i32 to index")
    positive = out.value(f"arith.maxsi {width}, {out.integer(0, 'index')} : index")
    length = out.value(f"arith.minsi {positive}, {out.integer(extent, 'index')} : index")
    types = f"{tile.memref(tile.shape)} to {tile.memref(tile.sizes('?'))}"
    return out.value(f"memref.subview {whole}{tile.window(length)} : {types}"), length


def load(out: Writer, tile: Tile, padding: float) -> str:
    local_type = f"memref<{shaped(tile.shape, tile.dtype)}>"
    local = out.value(f"memref.alloc() : {local_type}")
    if tile.masked_axis is None:
        source = view(out, tile)
        out.line(f"memref.copy {source}, {local} : {tile.memref(tile.shape)} to {local_type}")
    else:
        extent = tile.shape[tile.masked_axis]
        source, length = masked_view(out, tile, extent)
        is_short = out.value(f"arith.cmpi slt, {length}, {out.integer(extent, 'index')} : index")
        out.line(f"scf.if {is_short} {{")
        with out.region("} {hivm.unlikely_condition}"):
            scalar = out.real(padding, tile.dtype)
            out.line(f"linalg.fill ins({scalar} : {tile.dtype}) outs({local} : {local_type})")
        part_type = tile.memref(tile.sizes("?"), offset="")
        part = out.value(
            f"memref.subview {local}{tile.window(length)} : {local_type} to {part_type}"
        )
        out.line(f"memref.copy {source}, {part} : {tile.memref(tile.sizes('?'))} to {part_type}")
    return out.value(f"bufferization.to_tensor {local} restrict writable : {local_type}")


def store(out: Writer, tile: Tile, value: str) -> None:
    sizes = tile.sizes("?")
    if tile.masked_axis is None:
        target = view(out, tile)
    else:
        target, length = masked_view(out, tile, tile.shape[tile.masked_axis])
        types = f"{tensor(tile.shape, tile.dtype)} to {tensor(sizes, tile.dtype)}"
        value = out.value(f"tensor.extract_slice {value}{tile.window(length)} : {types}")
    out.line(
        f"bufferization.materialize_in_destination {value} in writable {target} "
        f": ({tensor(sizes, tile.dtype)}, {tile.memref(sizes)}) -> ()"
    )
