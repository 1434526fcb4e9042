//! Matrix products. Each product and each sum is rounded, in order of k. The hardware's order is not known.

use tileproof_tensor::Format;
use zerocopy::FromBytes;

use super::Arithmetic;
use super::gemm::add_products;
use crate::machine::causes::DOUBT;
use crate::machine::elements::{Elements, Marks, map_all};
use crate::program::{Element, ElementType, Mark, Rows};

/// `start + a·bᵀ`. Both factors have a row for each of their results.
pub(in crate::machine) struct Product<'e> {
    pub a: &'e Elements,
    pub b: &'e Elements,
    pub from: ElementType,
    /// The rows of both.
    pub factors: Rows,
    /// It has `start_pitch` elements for each row of the sums, or with 0 the same for all.
    pub start: Elements,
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
            [self.a, self.b, &self.start].map(Elements::common_mark)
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

    /// The bytes of the start of each sum, padding included.
    fn take_starts(&mut self) -> Vec<u8> {
        let Rows { columns, pitch } = self.sums;
        let is_dense = self.start.size == self.to.size() && !self.start.has_one_value();
        if self.start_pitch == pitch && is_dense {
            self.start.bytes.truncate(self.m * pitch * self.to.size());
            return std::mem::take(&mut self.start.bytes).into_vec();
        }
        if self.start_pitch == pitch || self.start.has_one_value() {
            return self.start.dense(self.to, self.m * pitch).into_owned();
        }
        let mut row = self.start.dense(self.to, columns).into_owned();
        row.resize(pitch * self.to.size(), 0);
        row.repeat(self.m)
    }

    fn sums_in_f32(&mut self) -> Vec<f32> {
        let a = self.a.values(self.from, self.m * self.factors.pitch);
        let b = self.b.values::<f32>(self.from, self.sums.columns * self.factors.pitch);
        let mut sums = map_all(self.take_starts().as_chunks().0, f32::from_le_bytes);
        add_products(&mut sums, self.sums, (&a, &b), self.factors.pitch, 0..self.factors.columns);
        self.clear_padding(&mut sums);
        sums
    }

    /// Those of `i8` factors, as the bytes of `i32` sums that wrap.
    fn sums_of_bytes(&mut self) -> Vec<u8> {
        let Rows { columns: k, pitch } = self.factors;
        let a = self.a.values(self.from, self.m * pitch);
        let b = self.b.dense(self.from, self.sums.columns * pitch);
        let b = <[i8]>::ref_from_bytes(&b).unwrap_or_default();
        let mut bytes = self.take_starts();
        let sums = bytes.as_chunks_mut::<4>().0;
        add_products(sums, self.sums, (&a, b), pitch, 0..k);
        self.clear_padding(sums);
        bytes
    }

    fn clear_padding<T: Copy + Default>(&self, sums: &mut [T]) {
        sums.chunks_exact_mut(self.sums.pitch)
            .for_each(|row| row[self.sums.columns..].fill(T::default()));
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
    pub(in crate::machine) fn multiply(&mut self, mut product: Product) -> Elements {
        let Product { from, to, m, factors, sums, .. } = product;
        let mut marks = product.marks();
        if !self.wanted.any_has_bits(&marks) {
            return Elements::without_bits(to, marks);
        }
        let operands = [(product.a, m * factors.pitch), (product.b, sums.columns * factors.pitch)];
        let Some(format) = to.format() else {
            if from == ElementType::BYTE && to.width() == 32 {
                return Elements::with_marks(to, product.sums_of_bytes(), marks);
            }
            let sums = integer_sums(&product, operands).into_iter().map(Element::known);
            return Elements::with_marks(to, Elements::collect(to, sums).bytes.into_vec(), marks);
        };
        let values = if format == Format::F32 && from.width() <= 32 && self.noise.0.is_none() {
            let sums = product.sums_in_f32();
            if !self.doubts.are_raised() {
                let cells =
                    map_all(&sums, |sum| (if sum.is_nan() { f32::NAN } else { sum }).to_le_bytes());
                return Elements::with_marks(to, cells.into_flattened(), marks);
            }
            map_all(&sums, f64::from)
        } else {
            let [a, b] = operands.map(|(factor, len)| factor.values::<f64>(from, len));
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
    let [a, b] = operands.map(|(factor, len)| {
        factor.iter(len).map(|element| from.int(element.bits) as u64).collect::<Vec<_>>()
    });
    product.each_sum([&a, &b], |start, a, b| {
        a.iter().zip(b).fold(start, |sum, (a, &b)| sum.wrapping_add(a.wrapping_mul(b))) & to.ones()
    })
}
