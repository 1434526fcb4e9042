//! Reads one core's instructions, expanding one trip of each loop at a time.

use super::stream::{Item, Loop};
use super::{Instruction, Stream};

/// After this many steps through loops that emit nothing, a cursor gives up.
const MAX_EMPTY_TRIPS: usize = 1 << 26;

/// A place in a core's instructions. It always rests on an instruction or at the end.
pub struct Cursor<'p> {
    root: &'p Stream,
    at: usize,
    /// The open loops, outermost first.
    frames: Vec<Frame>,
    /// Streams of closed loops, kept for their allocations.
    spare: Vec<Stream>,
    index: u32,
}

struct Frame {
    repeated: Loop,
    next_trip: usize,
    trip: Stream,
    at: usize,
}

impl<'p> Cursor<'p> {
    pub(super) fn new(root: &'p Stream) -> Self {
        let mut cursor = Self { root, at: 0, frames: Vec::new(), spare: Vec::new(), index: 0 };
        cursor.settle();
        cursor
    }

    /// The next instruction, or `None` at the end.
    #[inline]
    pub fn peek(&self) -> Option<&Instruction> {
        match self.item() {
            Some(Item::One(instruction)) => Some(instruction),
            _ => None,
        }
    }

    /// How many instructions come before the next.
    #[inline]
    pub fn index(&self) -> u32 {
        self.index
    }

    /// Moves past the next instruction.
    #[inline]
    pub fn advance(&mut self) {
        self.index = self.index.saturating_add(1);
        *self.position() += 1;
        if self.peek().is_none() {
            self.settle();
        }
    }

    #[inline]
    fn item(&self) -> Option<&Item> {
        match self.frames.last() {
            Some(frame) => frame.trip.items.get(frame.at),
            None => self.root.items.get(self.at),
        }
    }

    #[inline]
    fn position(&mut self) -> &mut usize {
        self.frames.last_mut().map_or(&mut self.at, |frame| &mut frame.at)
    }

    fn settle(&mut self) {
        for _ in 0..MAX_EMPTY_TRIPS {
            match self.item() {
                Some(Item::One(_)) => return,
                Some(Item::Loop(repeated)) => {
                    let repeated = repeated.clone();
                    *self.position() += 1;
                    let mut trip = self.spare.pop().unwrap_or_else(|| self.root.sibling());
                    trip.items.clear();
                    self.frames.push(Frame { repeated, next_trip: 0, trip, at: 0 });
                }
                None => match self.frames.last_mut() {
                    Some(frame) if frame.next_trip < frame.repeated.trips => {
                        frame.trip.expand(&frame.repeated, frame.next_trip);
                        frame.next_trip += 1;
                        frame.at = 0;
                    }
                    Some(_) => self.spare.extend(self.frames.pop().map(|frame| frame.trip)),
                    None => return self.spare.clear(),
                },
            }
        }
        if let Some(Frame { trip, at, .. }) = self.frames.last_mut() {
            trip.items.truncate(*at);
            trip.unmodelled("a loop of so many empty trips");
        } else {
            self.settle();
        }
    }
}
