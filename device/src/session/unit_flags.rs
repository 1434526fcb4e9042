//! Ascend's unit flags, by which the cube and the fixpipe take turns on some bytes of L0C.

use std::ops::Range;

use super::cores::Dispatch;
use crate::program::target::Pipe::{self, Cube, Fixpipe};
use crate::program::{Obstacle, Purpose, Side, Site, View};

/// The side of a fractal.
const FRACTAL: i64 = 16;

/// What a product or a fixpipe does with its unit flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnitFlag {
    /// Nothing.
    Off,
    /// It waits for its turn, and keeps it.
    Keeps,
    /// It waits for its turn, and passes it on.
    Passes,
}

pub(super) struct Handshake {
    bytes: Range<usize>,
    /// It has its turn without waiting. The cube starts with one.
    cube_has_turn: bool,
    fixpipe_has_turn: bool,
    /// Turns that the fixpipe has passed, and the cube has not taken.
    returned: i64,
    /// The rows of fractals, and the strips, that the last product wrote.
    fractals: Vec<i64>,
    /// Where the last product is, if its flag was off.
    unflagged: Option<Site>,
}

impl Handshake {
    fn has_turn(&mut self, pipe: Pipe) -> &mut bool {
        if pipe == Cube { &mut self.cube_has_turn } else { &mut self.fixpipe_has_turn }
    }
}

fn partner(pipe: Pipe) -> Pipe {
    if pipe == Cube { Fixpipe } else { Cube }
}

/// How many fractals go down and across rows of strips, a whole tiled buffer, or a plain matrix.
fn fractals(matrix: &View) -> Vec<i64> {
    let whole = |size: i64| size.saturating_add(FRACTAL - 1) / FRACTAL;
    match *matrix.axes {
        [(rows, _), (strips, _), _] => vec![whole(rows), strips],
        [(strips, _), (rows, _), _, _] => vec![rows, strips],
        _ => matrix.sizes().into_iter().map(whole).collect(),
    }
}

impl Dispatch<'_> {
    /// That on the buffer of a view.
    fn handshake(&mut self, sums: &View) -> &mut Handshake {
        let start = sums.buffer.address;
        let bytes = start..start.saturating_add(sums.buffer.bytes.unwrap_or(0).max(1));
        let all = &mut self.state().handshakes;
        let known = all
            .iter()
            .position(|known| known.bytes.start < bytes.end && bytes.start < known.bytes.end);
        let position = known.unwrap_or_else(|| {
            all.push(Handshake {
                bytes,
                cube_has_turn: true,
                fixpipe_has_turn: false,
                returned: 0,
                fractals: Vec::new(),
                unflagged: None,
            });
            all.len() - 1
        });
        &mut all[position]
    }

    /// Before a product or a fixpipe, which `pipe` says, on the matrix `sums`.
    pub fn take_unit_flag(&mut self, pipe: Pipe, sums: &View, mode: UnitFlag) {
        if self.session.options.is_interpreted {
            return;
        }
        let site = self.origin.site;
        let handshake = self.handshake(sums);
        if pipe == Cube {
            handshake.unflagged = (mode == UnitFlag::Off).then_some(site);
            handshake.fractals = fractals(sums);
        }
        let is_partial = mode == UnitFlag::Passes
            && !handshake.fractals.is_empty()
            && handshake.fractals != fractals(sums);
        let waits = mode != UnitFlag::Off && !std::mem::replace(handshake.has_turn(pipe), true);
        handshake.returned -= i64::from(waits && pipe == Cube);
        let address = handshake.bytes.start;
        let unflagged = handshake.unflagged.map(|product| [site, product]);
        if is_partial {
            self.note_obstacle(Obstacle::PartialUnitFlag);
        }
        if waits {
            let known = &mut self.session.layout.unflagged_products;
            known.extend(unflagged.filter(|pair| !known.contains(pair)));
            self.local(Side::Wait, [partner(pipe), pipe], Purpose::UnitFlag(address));
        }
    }

    /// After it.
    pub fn pass_unit_flag(&mut self, pipe: Pipe, sums: &View, mode: UnitFlag) {
        if mode != UnitFlag::Passes || self.session.options.is_interpreted {
            return;
        }
        let handshake = self.handshake(sums);
        *handshake.has_turn(pipe) = false;
        handshake.returned += i64::from(pipe == Fixpipe);
        let address = handshake.bytes.start;
        self.local(Side::Set, [pipe, partner(pipe)], Purpose::UnitFlag(address));
    }

    /// A launch ends as it starts, with the cube's turn. That is no leak, but a turn that the fixpipe keeps is.
    pub(super) fn close_unit_flags(&mut self) {
        for handshake in std::mem::take(&mut self.state().handshakes) {
            let purpose = Purpose::UnitFlag(handshake.bytes.start);
            if handshake.returned > 0 {
                self.local(Side::Wait, [Fixpipe, Cube], purpose);
            } else if handshake.fixpipe_has_turn {
                self.local(Side::Set, [Cube, Fixpipe], purpose);
            }
        }
    }
}
