//! Ops that take another view of a memref or a tensor, or ask about one.

use tileproof_device::program::{Operand, Scalar, View, ViewAxes, ViewAxis, row_major};

use super::{Flow, Step};
use crate::ir::Mixed;

impl Step<'_, '_> {
    pub(super) fn view_op(&mut self, name: &str) -> Flow {
        let number = |n: i64| Operand::Scalar(Scalar::known(n as u64));
        let first = self.op.operands().next().ok_or_else(|| self.unsupported(""))?;
        if let Operand::Scalar(scalar) = *self.get(Some(first))?
            && name == "bitcast"
        {
            return self.give([Operand::Scalar(scalar)]);
        }
        let source = self.view(Some(first))?;
        let ty = self.element_type(self.result()?)?;
        let view = match name {
            "cast" | "memory_space_cast" => source,
            "bitcast" if ty.width() == source.ty.width() => View { ty, ..source },
            "subview" | "extract_slice" => {
                let slice = self.slice(source)?;
                self.without_unit_axes(slice)?
            }
            "reinterpret_cast" => {
                let offsets = self.list("offsets")?;
                let sizes = self.list("sizes")?;
                let strides = self.list("strides")?;
                let offset = offsets.first().copied().unwrap_or(0);
                View { ty, offset, ..source.with_axes(sizes.into_iter().zip(strides)) }
            }
            "view" => {
                let shift = self.needed(self.op.operand("byte_shift"), "The view")?;
                let base = source.base.saturating_add(source.offset).saturating_add(shift);
                View { ty, base, offset: 0, ..source.with_axes(row_major(&self.result_sizes()?)) }
            }
            "transpose" => {
                let positions: Vec<_> = (0..source.axes.len() as i64).collect();
                let order =
                    self.op.map("permutation").and_then(|map| map.evaluate(&positions).ok());
                order.and_then(|order| source.permuted(&order)).ok_or_else(|| self.mismatch())?
            }
            "collapse_shape" => {
                // A slice of a tensor need not be contiguous.
                let dense = if self.is_tensor(&source, first) {
                    self.copy_of(source, first)?
                } else {
                    source
                };
                self.collapsed(&dense)?
            }
            "reshape" if self.is_tensor(&source, first) => {
                let sizes = self.result_sizes()?;
                let dense = self.copy_of(source, first)?;
                let reshaped = dense.with_axes(row_major(&sizes));
                self.fitting((reshaped.len() == dense.len()).then_some(reshaped))?
            }
            "expand_shape" => self.expanded(&source)?,
            "dim" => {
                self.check_sizes([&source].into_iter())?;
                let axis = usize::try_from(self.needed(self.op.operand("index"), "The dimension")?);
                let axis = axis
                    .ok()
                    .and_then(|axis| source.axes.get(axis))
                    .ok_or_else(|| self.mismatch())?;
                return self.give([number(axis.0)]);
            }
            "rank" => return self.give([number(source.axes.len() as i64)]),
            "extract_strided_metadata" => {
                let base = Operand::View(View { offset: 0, ..source.with_axes(Vec::new()) });
                let strides = source.axes.iter().map(|&(_, stride)| stride);
                let numbers = [source.offset].into_iter().chain(source.sizes()).chain(strides);
                return self.give([base].into_iter().chain(numbers.map(number)));
            }
            _ => return Err(self.unsupported("")),
        };
        let rank = self.result()?.ty().shaped().map(|shaped| shaped.rank());
        if rank != Some(view.axes.len()) || view.ty.width() != ty.width() {
            return Err(self.mismatch());
        }
        self.give([Operand::View(view)])
    }

    /// The part of a view that the op's offsets, sizes and strides name.
    pub(super) fn slice(&mut self, whole: View) -> Flow<View> {
        let offsets = self.list("offsets")?;
        let sizes = self.list("sizes")?;
        let steps = self.list("strides")?;
        if [&offsets, &sizes, &steps].iter().any(|list| list.len() != whole.axes.len()) {
            return Err(self.mismatch());
        }
        let axes = 0..whole.axes.len();
        Ok(axes
            .fold(whole, |view, axis| view.narrowed(axis, offsets[axis], sizes[axis], steps[axis])))
    }

    /// Drops the axes of one step that the result's type lacks.
    fn without_unit_axes(&self, slice: View) -> Flow<View> {
        let shape = self.result()?.ty().shaped().map_or(&[][..], |shaped| &shaped.shape);
        let mut spare = slice.axes.len().saturating_sub(shape.len());
        let mut kept = ViewAxes::new();
        for (&axis, size) in slice.axes.iter().zip(self.op.mixed("sizes").unwrap_or_default()) {
            if spare > 0 && size == Mixed::Static(1) && shape.get(kept.len()) != Some(&Some(1)) {
                spare -= 1;
            } else {
                kept.push(axis);
            }
        }
        Ok(slice.with_axes(kept))
    }

    fn groups(&self) -> Vec<Vec<usize>> {
        let groups = self.op.int_lists("reassociation").unwrap_or_default();
        groups
            .into_iter()
            .map(|group| group.into_iter().map(|axis| axis as usize).collect())
            .collect()
    }

    /// A group takes the stride of its innermost axis that is not of one step by its type, as in MLIR.
    fn collapsed(&self, source: &View) -> Flow<View> {
        let shape =
            self.op.operands().next().and_then(|value| value.ty().shaped()).map(|s| &s.shape);
        let is_unit = |axis: usize| shape.is_some_and(|shape| shape.get(axis) == Some(&Some(1)));
        let merged = |group: Vec<usize>| -> Option<ViewAxis> {
            let inner = group.iter().rfind(|&&axis| !is_unit(axis)).or(group.last())?;
            let size = group
                .iter()
                .try_fold(1_i64, |n, &axis| Some(n.saturating_mul(source.axes.get(axis)?.0)));
            Some((size?, source.axes.get(*inner)?.1))
        };
        let axes = self.groups().into_iter().map(merged).collect::<Option<ViewAxes>>();
        axes.map(|axes| source.with_axes(axes)).ok_or_else(|| self.mismatch())
    }

    fn expanded(&mut self, source: &View) -> Flow<View> {
        let mut axes: ViewAxes =
            self.list("output_shape")?.into_iter().map(|size| (size, 1)).collect();
        for (group, &(_, mut stride)) in self.groups().into_iter().zip(&source.axes) {
            for axis in group.into_iter().rev() {
                let (size, own) = axes.get_mut(axis).ok_or_else(|| self.mismatch())?;
                *own = stride;
                stride = stride.saturating_mul(*size);
            }
        }
        Ok(source.with_axes(axes))
    }
}
