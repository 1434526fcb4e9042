//! A value for each byte of a memory, kept by pages. A page whose bytes all have the same takes no room.

use std::ops::Range;

/// The bytes of a page.
pub const PAGE: usize = 512;
/// The pages of a table. Only the tables that are used exist, so a job's part of a large tensor is cheap.
const TABLE: usize = 128;

enum Page<T> {
    Same(T),
    Each(Box<[T; PAGE]>),
}

pub struct Paged<T> {
    tables: Vec<Option<Box<[Page<T>; TABLE]>>>,
    /// The value of each byte that is in none.
    initial: T,
    /// The bytes of the host's that the tables and their pages take.
    held: usize,
}

/// The number of each page that a range meets, with the part of that page.
#[inline]
fn parts(bytes: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
    (bytes.start / PAGE..bytes.end.div_ceil(PAGE)).map(move |number| {
        let first = number * PAGE;
        (number, bytes.start.saturating_sub(first)..PAGE.min(bytes.end - first))
    })
}

/// It does not stop early, so that it vectorises.
#[inline]
fn are_all<T: Copy + Eq>(values: &[T], wanted: T) -> bool {
    values.iter().fold(true, |are_all, &value| are_all & (value == wanted))
}

impl<T: Copy + Eq> Paged<T> {
    pub fn new(initial: T) -> Self {
        Self { tables: Vec::new(), initial, held: 0 }
    }

    /// The bytes of the host's that it takes.
    pub fn held(&self) -> usize {
        self.held
    }

    #[inline]
    fn find(&self, number: usize) -> Option<&Page<T>> {
        Some(&self.tables.get(number / TABLE)?.as_ref()?[number % TABLE])
    }

    #[inline]
    pub fn get(&self, address: usize) -> T {
        match self.find(address / PAGE) {
            None => self.initial,
            Some(Page::Same(value)) => *value,
            Some(Page::Each(values)) => values[address % PAGE],
        }
    }

    #[inline]
    pub fn is_all(&self, bytes: Range<usize>, wanted: T) -> bool {
        parts(bytes).all(|(number, part)| match self.find(number) {
            None => self.initial == wanted,
            Some(Page::Same(value)) => *value == wanted,
            Some(Page::Each(values)) => are_all(&values[part], wanted),
        })
    }

    /// The bytes of each page in which some value is not the initial one.
    pub fn changed_pages(&self) -> impl Iterator<Item = Range<usize>> {
        let tables = (0..self.tables.len()).filter(|&table| self.tables[table].is_some());
        let numbers = tables.flat_map(|table| table * TABLE..(table + 1) * TABLE);
        let all = numbers.map(|number| number * PAGE..(number + 1) * PAGE);
        all.filter(|page| !self.is_all(page.clone(), self.initial))
    }

    /// Appends the values of a range.
    #[inline]
    pub fn read(&self, bytes: Range<usize>, to: &mut Vec<T>) {
        for (number, part) in parts(bytes) {
            match self.find(number) {
                None => to.resize(to.len() + part.len(), self.initial),
                Some(Page::Same(value)) => to.resize(to.len() + part.len(), *value),
                Some(Page::Each(values)) => to.extend_from_slice(&values[part]),
            }
        }
    }

    #[inline]
    pub fn write(&mut self, start: usize, mut values: &[T]) {
        for (number, part) in parts(start..start + values.len()) {
            let (own, rest) = values.split_at(part.len());
            values = rest;
            if are_all(own, own[0]) {
                self.fill_part(number, part, own[0]);
            } else {
                self.detail(number)[part].copy_from_slice(own);
            }
        }
    }

    #[inline]
    pub fn fill(&mut self, bytes: Range<usize>, value: T) {
        parts(bytes).for_each(|(number, part)| self.fill_part(number, part, value));
    }

    #[inline]
    fn fill_part(&mut self, number: usize, part: Range<usize>, value: T) {
        let is_settled = match self.page(number) {
            Page::Same(same) if *same == value => return,
            _ if part.len() == PAGE => true,
            _ => {
                let values = self.detail(number);
                let is_at_an_end = part.start == 0 || part.end == PAGE;
                values[part].fill(value);
                is_at_an_end && values[0] == values[PAGE - 1] && are_all(&values[..], value)
            }
        };
        if is_settled {
            let old = std::mem::replace(self.page(number), Page::Same(value));
            self.held -= usize::from(matches!(old, Page::Each(_))) * size_of::<[T; PAGE]>();
        }
    }

    #[inline]
    fn page(&mut self, number: usize) -> &mut Page<T> {
        if self.tables.len() <= number / TABLE {
            self.tables.resize_with(number / TABLE + 1, || None);
        }
        let table = self.tables[number / TABLE].get_or_insert_with(|| {
            self.held += size_of::<[Page<T>; TABLE]>();
            Box::new(std::array::from_fn(|_| Page::Same(self.initial)))
        });
        &mut table[number % TABLE]
    }

    #[inline]
    fn detail(&mut self, number: usize) -> &mut [T; PAGE] {
        if let Page::Same(value) = *self.page(number) {
            *self.page(number) = Page::Each(Box::new([value; PAGE]));
            self.held += size_of::<[T; PAGE]>();
        }
        let Page::Each(values) = self.page(number) else { unreachable!("it was just made so") };
        values
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_holds_what_a_plain_list_does() {
        let mut random = fastrand::Rng::with_seed(5);
        let mut paged = Paged::new(0_u8);
        let mut plain = vec![0_u8; 5 * PAGE];
        for _ in 0..20_000 {
            let start = random.usize(..plain.len()) & [!0, !63, !(PAGE - 1)][random.usize(..3)];
            let bytes = start..plain.len().min(start + [1, 64, PAGE, 1300][random.usize(..4)]);
            let value = random.u8(..3);
            let is_all = plain[bytes.clone()].iter().all(|&old| old == value);
            assert_eq!(paged.is_all(bytes.clone(), value), is_all);
            if random.u8(..8) == 0 {
                plain[bytes.clone()].fill_with(|| random.u8(..2));
                paged.write(start, &plain[bytes]);
            } else {
                plain[bytes.clone()].fill(value);
                paged.fill(bytes, value);
            }
            let mut read = Vec::new();
            paged.read(0..plain.len(), &mut read);
            assert_eq!(read, plain);
        }
        paged.fill(0..plain.len(), 1);
        assert_eq!(paged.held, size_of::<[Page<u8>; TABLE]>());
    }
}
