//! Reads and writes one element at a time: for packed bits, and for views that leave their buffer.

use super::{BY_BIT, Store, UNWRITTEN};
use crate::machine::elements::{Elements, worst};
use crate::program::{Allocation, Element, Mark, View};

/// One byte, bit by bit.
#[derive(Clone, Copy)]
struct Byte {
    address: usize,
    value: u8,
    marks: [Mark; 8],
}

impl Store {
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
