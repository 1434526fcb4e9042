//! Packed bits, and views that leave their buffer. Whole bytes of bits go as bytes, and the rest one element at a time.

use smallvec::smallvec;

use super::{BY_BIT, Store, Strided, UNWRITTEN, Wanted};
use crate::machine::elements::{Elements, map_all, worst};
use crate::program::{Allocation, Element, ElementType, Mark, View};

/// The lowest bit of each byte.
const LOW_BITS: u64 = u64::from_le_bytes([1; 8]);

/// One byte, bit by bit.
#[derive(Clone, Copy)]
struct Byte {
    address: usize,
    value: u8,
    marks: [Mark; 8],
}

/// The same memory as bytes, if the view's bits fill whole ones, in order, inside its buffer.
#[inline]
fn as_bytes(view: &View) -> Option<View> {
    let (&(len, 1), outer) = view.axes.split_last().filter(|_| view.ty.width() == 1)? else {
        return None;
    };
    let is_whole = len % 8 == 0
        && view.offset % 8 == 0
        && outer.iter().all(|&(size, stride)| size == 1 || stride % 8 == 0);
    let axes = outer.iter().map(|&(size, stride)| (size, stride / 8)).chain([(len / 8, 1)]);
    (is_whole && view.is_inside()).then(|| View {
        ty: ElementType::BYTE,
        offset: view.offset / 8,
        ..view.with_axes(axes)
    })
}

/// A write of bits with one mark, as a write of bytes.
#[inline]
pub(super) fn packed(view: &View, elements: &Elements) -> Option<(View, Elements)> {
    let bytes = as_bytes(view)?;
    let mark = elements.common_mark()?;
    let gathered = |bits: [u8; 8]| {
        ((u64::from_le_bytes(bits) & LOW_BITS).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
    };
    let packed = map_all(elements.dense(view.ty, view.len()).as_chunks().0, gathered);
    Some((bytes, Elements::with_marks(ElementType::BYTE, packed, smallvec![mark])))
}

impl Store {
    /// `None` unless the view has whole bytes of bits, with one mark.
    #[inline]
    pub(super) fn read_packed(
        &mut self,
        view: &View,
        unwritten: Mark,
        wanted: Wanted,
    ) -> Option<Elements> {
        let bytes = as_bytes(view)?;
        self.common_mark(&view.buffer, &Strided::in_order(&bytes))?;
        let packed = self.read(&bytes, unwritten, unwritten, wanted);
        let spread = |byte: u8| std::array::from_fn::<u8, 8, _>(|bit| byte >> bit & 1);
        let bits = map_all(&packed.dense(bytes.ty, bytes.len()), spread).into_flattened();
        Some(Elements::with_marks(view.ty, bits, packed.marks))
    }

    #[inline]
    pub(super) fn marks_of_bits(
        &self,
        buffer: &Allocation,
        address: usize,
        unwritten: Mark,
    ) -> [Mark; 8] {
        let is_own = self.writers.as_ref().is_none_or(|all| all.get(address) == buffer.writer);
        match if is_own { self.marks.get(address) } else { UNWRITTEN } {
            UNWRITTEN => [unwritten; 8],
            BY_BIT => self.bit_marks[&address],
            mark => [mark; 8],
        }
    }

    fn byte(&mut self, buffer: &Allocation, address: usize, unwritten: Mark) -> Byte {
        let has_room = self.values.prepare(address..address + 1);
        let value = if has_room { self.values.bytes[address] } else { 0 };
        Byte { address, value, marks: self.marks_of_bits(buffer, address, unwritten) }
    }

    fn set_byte(&mut self, buffer: &Allocation, Byte { address, value, marks }: Byte) {
        let bytes = address..address + 1;
        if self.values.prepare(bytes.clone()) {
            self.values.bytes[address] = value;
        }
        let mark = if marks == [marks[0]; 8] { marks[0] } else { BY_BIT };
        if mark == BY_BIT {
            self.bit_marks.insert(address, marks);
        }
        self.marks.fill(bytes.clone(), mark);
        self.writers.iter_mut().for_each(|writers| writers.fill(bytes.clone(), buffer.writer));
    }

    pub(super) fn read_each(&mut self, view: &View, unwritten: Mark, outside: Mark) -> Elements {
        let buffer = &*view.buffer;
        let mut last: Option<Byte> = None;
        let read = |bit: Option<usize>| {
            let Some(bit) = bit else { return Element { bits: view.ty.ones(), mark: outside } };
            let address = buffer.start + bit / 8;
            if view.ty.width() == 1 {
                last.take_if(|byte| byte.address != address);
                let byte = last.get_or_insert_with(|| self.byte(buffer, address, unwritten));
                return Element {
                    bits: (byte.value >> (bit % 8) & 1).into(),
                    mark: byte.marks[bit % 8],
                };
            }
            (0..view.ty.size()).fold(Element::ZERO, |low, part| {
                let Byte { value, marks, .. } = self.byte(buffer, address + part, unwritten);
                Element {
                    bits: low.bits | u64::from(value) << (8 * part),
                    mark: low.mark.max(worst(&marks)),
                }
            })
        };
        Elements::collect(view.ty, view.element_bits().into_iter().map(read))
    }

    pub(super) fn write_each(&mut self, view: &View, elements: &Elements) {
        let buffer = &*view.buffer;
        // The byte that bits are being written to, which is stored once they move on.
        let mut open: Option<Byte> = None;
        for (index, bit) in view.element_bits().into_iter().enumerate() {
            let Some(bit) = bit else { continue };
            let Element { bits, mark } = elements.get(index);
            let address = buffer.start + bit / 8;
            if view.ty.width() > 1 {
                for (address, &value) in (address..).zip(&bits.to_le_bytes()[..view.ty.size()]) {
                    self.set_byte(buffer, Byte { address, value, marks: [mark; 8] });
                }
                continue;
            }
            let left = open.take_if(|byte| byte.address != address);
            left.into_iter().for_each(|byte| self.set_byte(buffer, byte));
            let byte = open.get_or_insert_with(|| self.byte(buffer, address, buffer.unwritten));
            byte.value = byte.value & !(1 << (bit % 8)) | (bits as u8 & 1) << (bit % 8);
            byte.marks[bit % 8] = mark;
        }
        open.into_iter().for_each(|byte| self.set_byte(buffer, byte));
    }
}
