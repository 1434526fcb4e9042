//! The total of all tiles before a core's own: from earlier rounds, and from its team in this one.

use super::Nram;
use super::split::{Piece, Split};
use crate::kernels::mlu::method::{Method, Sums, assign};
use crate::kernels::mlu::rows::Rows;
use crate::program::target::Pipe;
use crate::program::{Barrier, Stream};

/// Round totals are summed like the digits of a counter in this base, so that no sum grows long.
const BASE: usize = 4;

pub struct Carry {
    split: Split,
    rank: usize,
    method: Method,
    /// The total of this core's tile, and then that of the round.
    total: Sums,
    carry: Sums,
    /// Digit n holds the total of the finished blocks of BASE^n rounds in the open larger block.
    digits: Vec<Sums>,
    /// The totals of all the team's tiles.
    team: Option<Sums>,
}

impl Carry {
    /// `None` if every line fits one tile.
    pub fn new(nram: &mut Nram, split: Split, rank: usize, method: Method) -> Option<Self> {
        let rounds = split.rounds();
        let width = split.columns;
        let digits = (rounds - 1).checked_ilog(BASE).map_or(0, |highest| highest + 1);
        (rounds > 1 || split.team > 1).then(|| Self {
            split,
            rank,
            method,
            total: nram.sums("total", width),
            carry: nram.sums("carry", width),
            digits: (0..digits).map(|_| nram.sums("round totals", width)).collect(),
            team: (split.team > 1).then(|| nram.sums("team totals", split.team * width)),
        })
    }

    /// Where the tile's total goes.
    pub fn total(&self, piece: &Piece) -> Sums {
        narrowed(self.total, piece)
    }

    /// Publishes this core's total, and fetches those of its team that it needs. Every core of the
    /// launch must come here at each step, with or without a tile.
    ///
    /// Steps alternate between two slots. A slot is written again two steps on, and the barrier of
    /// the step between comes after every fetch from it.
    pub fn exchange(&self, stream: &mut Stream, step: usize, piece: Option<&Piece>, slots: Sums) {
        stream.step("exchange");
        let Some((piece, team)) = piece.zip(self.team) else {
            return stream.barrier(Barrier::ComputeCores);
        };
        let member = self.member();
        let width = piece.width();
        let slot = slots.map(|plane| plane.at(step % 2).at(self.rank / self.split.team));
        let slot = slot.map(|plane| plane.narrow(1, 0..width));
        stream.sync_pipe(Pipe::Vector);
        for (to, from) in slot.planes().zip(self.total(piece).planes()) {
            stream.copy_async(to.at(member), from);
        }
        stream.barrier(Barrier::ComputeCores);
        let needed = if self.is_last(piece) { member } else { self.split.team };
        if needed > 0 {
            for (to, from) in team.planes().zip(slot.planes()) {
                stream.copy_async(to.slice(0..needed * width), from.slice(0..needed));
            }
            stream.sync_pipe(Pipe::Io);
        }
    }

    /// Returns the total of all rows before the tile, if there are any, and counts this round in.
    pub fn advance(&self, stream: &mut Stream, piece: &Piece) -> Option<Sums> {
        stream.step("carry");
        let member = self.member();
        let width = piece.width();
        let is_last = self.is_last(piece);
        let team =
            self.team.map(|sums| Rows { sums, count: self.split.team, width, reverse: false });
        let before =
            team.filter(|_| member > 0).map(|team| self.fold(stream, team.part(0..member)));

        let digits = self.digits.iter().zip(digits_of(piece.round)).filter(|&(_, digit)| digit > 0);
        let carry = narrowed(self.carry, piece);
        let mut parts = 0;
        for part in digits.map(|(&sums, _)| narrowed(sums, piece)).chain(before) {
            self.add(stream, carry, part, parts == 0);
            parts += 1;
        }
        if !is_last {
            let rest = team.map(|team| self.fold(stream, team.part(member..team.count)));
            let total = rest.unwrap_or(self.total(piece));
            before.into_iter().for_each(|before| self.method.merge(stream, total, before));
            self.count_round(stream, piece, total);
        }
        (parts > 0).then_some(carry)
    }

    fn count_round(&self, stream: &mut Stream, piece: &Piece, mut total: Sums) {
        for (&sums, digit) in self.digits.iter().zip(digits_of(piece.round)) {
            let sums = narrowed(sums, piece);
            self.add(stream, sums, total, digit == 0);
            if digit < BASE - 1 {
                return;
            }
            total = sums;
        }
    }

    fn add(&self, stream: &mut Stream, into: Sums, from: Sums, is_first: bool) {
        if is_first { assign(stream, into, from) } else { self.method.merge(stream, into, from) }
    }

    /// Adds up some rows by halves, in place.
    fn fold(&self, stream: &mut Stream, rows: Rows) -> Sums {
        let mut count = rows.count;
        while count > 1 {
            let kept = count.div_ceil(2);
            self.method.merge(stream, rows.part(0..count - kept).sums, rows.part(kept..count).sums);
            count = kept;
        }
        rows.row(0)
    }

    fn member(&self) -> usize {
        self.rank % self.split.team
    }

    fn is_last(&self, piece: &Piece) -> bool {
        piece.round + 1 == self.split.rounds()
    }
}

fn narrowed(sums: Sums, piece: &Piece) -> Sums {
    sums.map(|plane| plane.slice(0..piece.width()))
}

/// Lowest first, without end.
fn digits_of(round: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(round), |rest| Some(rest / BASE)).map(|rest| rest % BASE)
}
