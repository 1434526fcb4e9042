//! Matrix products. Each product and each sum is rounded, in order of k. The hardware's order is not known.

use tileproof_tensor::Format;

use super::Arithmetic;
use crate::machine::causes::DOUBT;
use crate::machine::elements::{Elements, Marks};
use crate::program::{Element, ElementType, Mark, Rows};

/// `start + a·bᵀ`. Both factors have a row for each of their results.
pub(in crate::machine) struct Product<'e> {
    pub a: &'e Elements,
    pub b: &'e Elements,
    pub from: ElementType,
    /// The rows of both.
    pub factors: Rows,
    /// It has `start_pitch` elements for each row of the sums, or with 0 the same for all.
    pub start: &'e Elements,
    pub start_pitch: usize,
    pub to: ElementType,
    pub m: usize,
    pub sums: Rows,
    /// The mark of the sums past the columns that count.
    pub padding: Mark,
}

impl Product<'_> {
    /// For each sum: the worst of its start, and of its row of each factor.
    fn marks(&self) -> Marks {
        let Rows { columns: n, pitch } = self.sums;
        if let [Some(a), Some(b), Some(start)] =
            [self.a, self.b, self.start].map(Elements::common_mark)
            && n == pitch
        {
            return Marks::from_elem(a.max(b).max(start), 1);
        }
        let of_row =
            |factor: &Elements, row| factor.worst(row * self.factors.pitch, self.factors.columns);
        let columns: Vec<_> = (0..n).map(|column| of_row(self.b, column)).collect();
        let mut marks = vec![self.padding; self.m * pitch];
        for (row, marks) in marks.chunks_exact_mut(pitch).enumerate() {
            let own = of_row(self.a, row);
            for (column, (mark, &other)) in marks.iter_mut().zip(&columns).enumerate() {
                *mark = own.max(other).max(self.start.worst(row * self.start_pitch + column, 1));
            }
        }
        marks.into()
    }

    /// Each sum, from its start and the k elements of its rows. The padding is 0.
    #[inline(always)]
    fn each_sum<T, S: Copy + Default>(
        &self,
        [a, b]: [&[T]; 2],
        mut add: impl FnMut(u64, &[T], &[T]) -> S,
    ) -> Vec<S> {
        let Rows { columns: k, pitch } = self.factors;
        let mut sums = vec![S::default(); self.m * self.sums.pitch];
        for (row, (sums, a)) in
            sums.chunks_exact_mut(self.sums.pitch).zip(a.chunks_exact(pitch)).enumerate()
        {
            let counted = sums[..self.sums.columns].iter_mut().zip(b.chunks_exact(pitch));
            for (column, (sum, b)) in counted.enumerate() {
                *sum = add(self.start.get(row * self.start_pitch + column).bits, &a[..k], &b[..k]);
            }
        }
        sums
    }
}

impl Arithmetic {
    pub(in crate::machine) fn multiply(&mut self, product: &Product) -> Elements {
        let &Product { from, to, m, factors, sums, .. } = product;
        let mut marks = product.marks();
        if !self.wanted.any_has_bits(&marks) {
            return Elements::without_bits(to, marks);
        }
        let operands = [(product.a, m * factors.pitch), (product.b, sums.columns * factors.pitch)];
        let Some(format) = to.format() else {
            let bits = integer_sums(product, operands);
            let mark = |index: usize| marks[index.min(marks.len() - 1)];
            let sums = bits
                .into_iter()
                .enumerate()
                .map(|(index, bits)| Element { bits, mark: mark(index) });
            return Elements::collect(to, sums);
        };
        let [a, b] = operands.map(|(factor, len)| factor.values(from, len));
        let values = if format == Format::F32 && self.noise.0.is_none() {
            product.each_sum([&a, &b], |start, a, b| {
                let start = f32::from_bits(start as u32);
                a.iter().zip(b).fold(start, |sum, (a, b)| sum + (a * b) as f32).into()
            })
        } else {
            product.each_sum([&a, &b], |start, a, b| {
                let terms = a.iter().zip(b).map(|(a, b)| format.round(a * b));
                terms.fold(to.value(start), |sum, term| self.noise.add(format, sum, term))
            })
        };
        if self.doubts.are_raised() {
            // It may have overflowed on the way, or have met an infinity with padding that need not be there.
            marks.resize(values.len(), marks[0]);
            let doubted = marks.iter_mut().zip(&values).filter(|(_, value)| !value.is_finite());
            doubted.for_each(|(mark, _)| *mark = DOUBT.max(*mark));
        }
        Elements::nearest(to, &values, marks)
    }
}

/// They wrap.
fn integer_sums(product: &Product, operands: [(&Elements, usize); 2]) -> Vec<u64> {
    let &Product { from, to, .. } = product;
    let has_bytes = operands.iter().all(|(factor, _)| factor.size == 1 && !factor.has_one_value());
    if from == ElementType::BYTE && to.width() == 32 && has_bytes {
        let widened =
            |bytes: &[u8]| bytes.iter().map(|&byte| i16::from(byte as i8)).collect::<Vec<_>>();
        let [a, b] = operands.map(|(factor, _)| widened(&factor.bytes));
        return product.each_sum([&a, &b], |start, a, b| {
            let terms = a.iter().zip(b).map(|(&a, &b)| i32::from(a) * i32::from(b));
            u64::from(terms.fold(start as i32, i32::wrapping_add) as u32)
        });
    }
    let [a, b] = operands.map(|(factor, len)| {
        factor.iter(len).map(|element| from.int(element.bits) as u64).collect::<Vec<_>>()
    });
    product.each_sum([&a, &b], |start, a, b| {
        a.iter().zip(b).fold(start, |sum, (a, &b)| sum.wrapping_add(a.wrapping_mul(b))) & to.ones()
    })
}
