//! The published kernel's faults in addresses and launch sizes.

use std::ops::Range;

use crate::kernels::faults::Fault::{
    IllegalUnion, ShortBatchStride, WrappedOffset, WrongElementSize,
};
use crate::kernels::faults::Switch;
use crate::kernels::mlu::Task;
use crate::program::target::Pipe;
use crate::program::{Op, Region, Stream};

/// What a core does where its divisor is 0.
#[track_caller]
pub(super) fn divide_by_zero(stream: &mut Stream) {
    stream.emit(Pipe::Scalar, Op::Illegal("it divides an integer by zero"));
}

/// The size of a union, and the clusters that are launched under it.
pub(super) fn union_and_clusters(task: &Task, sound: [usize; 2]) -> [usize; 2] {
    if task.switch.has(IllegalUnion) { [task.largest_union(), task.clusters] } else { sound }
}

/// The tensor as the loop over large batches steps through it.
pub(super) fn batches_of(task: &Task, tensor: Region) -> Region {
    if !task.switch.has(ShortBatchStride) {
        return tensor;
    }
    tensor.strided(0, &[(task.batches, task.len), (task.len, task.columns), (task.columns, 1)])
}

/// The same for the loop over long rows.
pub(super) fn rows_of(task: &Task, tensor: Region) -> Region {
    if !task.switch.has(WrongElementSize) {
        return tensor;
    }
    tensor.strided(0, &[(task.batches, task.len * 4 / task.dtype.size()), (task.len, 1)])
}

/// A range of the first axis, at the address that the core computes for it. A negative offset is
/// extended to the width of an address, which no buffer reaches. One that has wrapped back to positive
/// is left as it should be: its launch has negative ones too.
pub(super) fn slice(switch: Switch, tensor: Region, range: Range<usize>) -> Region {
    let part = tensor.slice(range);
    let offset = (part.offset() / part.dtype().size()) as i32;
    if !switch.has(WrappedOffset) || offset >= 0 {
        return part;
    }
    let axes: Vec<_> = part.written_axes().iter().map(|axis| (axis.extent, axis.stride)).collect();
    tensor.strided(offset as usize, &axes)
}
