//! Deals the lines of a tensor to threads, each as one slice in the order of its steps.

use std::borrow::Cow;

use rayon::prelude::*;
use tileproof_tensor::{Format, InputError, Lines, Operand, Real, Scan, Tensor};

use crate::exact::room;
use crate::{Detail, Exact, Options, Value};

/// A task has about this many elements.
const TASK: usize = 1 << 14;
/// The side of the squares in which a matrix is transposed.
const TILE: usize = 16;

/// The lines and format of `input`, which must hold floats and have the dimension.
pub fn check(input: &Tensor, scan: Scan) -> Result<(Lines, Format), InputError> {
    let lines =
        Lines::new(input.shape(), scan).map_err(|error| InputError::new(Operand::Input, error))?;
    let Some(format) = input.dtype().format() else {
        let cause = "it holds integers, but the operator takes f16, bf16, f32 or f64; name the type that \
                     they stand for, as in x.npy:bf16";
        return Err(InputError::new(Operand::Input, cause));
    };
    Ok((lines, format))
}

/// The results of one line.
pub struct Results<'a, T> {
    pub rounded: &'a mut [T],
    /// Empty if estimates are not wanted, as `low` is.
    high: &'a mut [f64],
    low: &'a mut [f64],
}

impl<'a, T: Real> Results<'a, T> {
    /// With no estimates.
    pub fn rounded(rounded: &'a mut [T]) -> Self {
        Self { rounded, high: &mut [], low: &mut [] }
    }

    pub fn wants_estimates(&self) -> bool {
        !self.high.is_empty()
    }

    #[inline(always)]
    pub fn set(&mut self, step: usize, value: Value) {
        self.rounded[step] = T::from_rounded(value.rounded);
        if self.wants_estimates() {
            self.high[step] = value.high;
            self.low[step] = value.low;
        }
    }

    pub fn fill(&mut self, value: Value) {
        (0..self.rounded.len()).for_each(|step| self.set(step, value));
    }
}

/// The output's lines, its shape, and what is wanted of it.
pub struct Job<'a> {
    pub lines: Lines,
    pub shape: &'a [usize],
    /// The elements of the input behind each line.
    pub input_len: usize,
    pub detail: Detail,
    pub options: &'a Options,
}

impl Job<'_> {
    /// Calls `work` with a thread's working memory and the number of each line.
    pub fn run<T: Real, Scratch: Default>(
        &self,
        work: impl Fn(&mut Scratch, usize, Results<T>) + Sync,
    ) -> Result<Exact, InputError> {
        let Self { lines, shape, input_len, detail, options } = *self;
        let mut rounded = room::<T>(shape)?;
        let mut high = detail.room(shape)?;
        let mut low = detail.room(shape)?;
        let per_task = (TASK / input_len.max(1)).max(1);
        let chunk = (per_task * lines.len).max(1);
        let tasks: Vec<_> = rounded
            .chunks_mut(chunk)
            .zip(pieces(&mut high, chunk))
            .zip(pieces(&mut low, chunk))
            .collect();
        tasks.into_par_iter().enumerate().for_each_init(
            Scratch::default,
            |scratch, (task, ((rounded, high), low))| {
                let count = rounded.len();
                let results = rounded
                    .chunks_mut(lines.len)
                    .zip(pieces(high, lines.len))
                    .zip(pieces(low, lines.len));
                for (line, ((rounded, high), low)) in (task * per_task..).zip(results) {
                    work(scratch, line, Results { rounded, high, low });
                }
                options.report(count);
            },
        );
        let mut exact =
            Exact::new(shape, in_storage_order(rounded, &lines)?, in_storage_order(high, &lines)?);
        exact.low = in_storage_order(low, &lines)?;
        Ok(exact)
    }
}

/// Chunks, and then empty slices without end.
fn pieces(values: &mut [f64], len: usize) -> impl Iterator<Item = &mut [f64]> {
    values.chunks_mut(len).chain(std::iter::repeat_with(Default::default))
}

/// The elements, line after line.
pub fn in_line_order<'a, T: Real>(
    tensor: &'a Tensor,
    lines: &Lines,
) -> Result<Cow<'a, [T]>, InputError> {
    let mut values = Cow::Borrowed(tensor.values::<T>().unwrap_or_default());
    if lines.stride > 1 && !values.is_empty() {
        values = transposed(&values, lines.len, lines.stride)?.into();
    }
    if lines.reverse && !values.is_empty() {
        values.to_mut().par_chunks_mut(lines.len).for_each(<[T]>::reverse);
    }
    Ok(values)
}

fn in_storage_order<T: Real>(mut values: Vec<T>, lines: &Lines) -> Result<Vec<T>, InputError> {
    if values.is_empty() {
        return Ok(values);
    }
    if lines.reverse {
        values.par_chunks_mut(lines.len).for_each(<[T]>::reverse);
    }
    if lines.stride > 1 { transposed(&values, lines.stride, lines.len) } else { Ok(values) }
}

/// Transposes each matrix of a stack.
fn transposed<T: Real>(values: &[T], rows: usize, columns: usize) -> Result<Vec<T>, InputError> {
    let mut result = room::<T>(&[values.len()])?;
    let matrices = result.par_chunks_mut(rows * columns).zip(values.par_chunks(rows * columns));
    matrices.for_each(|(result, values)| {
        result.par_chunks_mut(TILE * rows).enumerate().for_each(|(band, result)| {
            for first_row in (0..rows).step_by(TILE) {
                for (column, line) in (band * TILE..).zip(result.chunks_mut(rows)) {
                    for row in first_row..rows.min(first_row + TILE) {
                        line[row] = values[row * columns + column];
                    }
                }
            }
        });
    });
    Ok(result)
}
