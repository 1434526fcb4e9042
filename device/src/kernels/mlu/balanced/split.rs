//! Cuts the tensor into tiles, and deals them to teams of cores.

use std::fmt;
use std::ops::{Range, RangeInclusive};

use crate::kernels::mlu::Task;
use crate::program::target::mlu::CLUSTER_CORES;

/// A strip of columns leaves room for this many rows, which spreads the cost of its carry.
const LEAST_ROWS: usize = 16;
/// Strips are costed in whole vectors of this many elements.
const VECTOR: usize = 32;
/// The fixed work of a tile, and that of an exchange, as a number of elements. They are rough on
/// purpose: a launch's bits must not change when the timing model is refitted.
const TILE_COST: usize = 2000;
const EXCHANGE_COST: usize = 2000;

/// A tile is at most `batches` × `rows` × `columns`, and has several batches only if it has all of
/// each. The tiles that cover the same lines form a group. A team takes one group at a time, and
/// one tile of it for each member in each round.
#[derive(Clone, Copy, Debug)]
pub struct Split {
    pub batches: usize,
    pub rows: usize,
    pub columns: usize,
    pub run: usize,
    pub team: usize,
    pub teams: usize,
    /// The extents that are scanned. An exclusive scan has one row fewer than its tensor.
    whole: [usize; 3],
}

/// One tile. Rows count in scan order.
#[derive(Clone, Debug)]
pub struct Piece {
    pub batches: Range<usize>,
    /// Empty only if there are no rows at all.
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    pub round: usize,
}

impl Piece {
    /// How many lines cross it.
    pub fn width(&self) -> usize {
        self.batches.len() * self.columns.len()
    }
}

impl Split {
    /// The cheapest split with at most `tile` elements in a tile.
    pub fn choose(task: &Task, tile: usize, run: usize, sizes: RangeInclusive<usize>) -> Self {
        let rows = task.len - usize::from(task.exclusive);
        let columns = task.columns;
        let alone = Self {
            batches: 1,
            rows: 1,
            columns: 1,
            run,
            team: 1,
            teams: 1,
            whole: [task.batches, rows, columns],
        };
        let candidates = sizes.flat_map(|team| {
            let clusters = if team == 1 { task.clusters } else { task.largest_union() };
            let teams = clusters * CLUSTER_CORES / team;
            // A core holds a row of totals for each member of its team.
            let widest = (tile / rows.min(LEAST_ROWS).max(team)).max(1);
            let fewest_strips = columns.div_ceil(widest);
            (fewest_strips..=columns.min(fewest_strips + teams)).map(move |strips| {
                Self { team, teams, columns: columns.div_ceil(strips), ..alone }.filled(task, tile)
            })
        });
        candidates.min_by_key(Self::cost).unwrap_or(alone)
    }

    /// Sets the rows and the batches, in shares that are as even as they can be.
    fn filled(mut self, task: &Task, tile: usize) -> Self {
        let [batches, rows, columns] = self.whole;
        let can_stride = columns * task.dtype.size() <= task.target.spec().copies.bytes;
        let most_rows = if can_stride { (tile / self.columns).max(1) } else { 1 };
        let rounds = rows.div_ceil(most_rows.saturating_mul(self.team)).max(1);
        let share = rows.div_ceil(rounds * self.team).max(1);
        // Whole runs on the first few levels leave fewer odd rows to be scanned apart.
        let unit = self.run.pow((share / 16).max(1).ilog(self.run));
        self.rows = share.next_multiple_of(unit).min(most_rows).min(rows.max(1));
        if self.team == 1 && self.rows >= rows && self.columns == columns {
            let waves = batches.div_ceil((most_rows / self.rows).saturating_mul(self.teams));
            self.batches = batches.div_ceil(waves * self.teams);
        }
        self.teams = self.teams.min(self.groups());
        self
    }

    fn cost(&self) -> usize {
        let is_strip = self.columns < self.whole[2];
        let columns = if is_strip { self.columns.next_multiple_of(VECTOR) } else { self.columns };
        let fixed = TILE_COST + if self.team > 1 { EXCHANGE_COST } else { 0 };
        self.steps().saturating_mul(self.batches * self.rows * columns + fixed)
    }

    fn strips(&self) -> usize {
        self.whole[2].div_ceil(self.columns)
    }

    fn groups(&self) -> usize {
        self.whole[0].div_ceil(self.batches) * self.strips()
    }

    pub fn rounds(&self) -> usize {
        self.whole[1].div_ceil(self.rows * self.team).max(1)
    }

    /// The most tiles that one core takes.
    pub fn steps(&self) -> usize {
        self.groups().div_ceil(self.teams) * self.rounds()
    }

    /// The tile of the core with this task number at a step, if it has one.
    pub fn piece(&self, rank: usize, step: usize) -> Option<Piece> {
        let team = rank / self.team;
        let member = rank % self.team;
        let round = step % self.rounds();
        let group = step / self.rounds() * self.teams + team;
        let part =
            |number: usize, len: usize, whole: usize| number * len..whole.min((number + 1) * len);
        let rows = part(round * self.team + member, self.rows, self.whole[1]);
        let exists =
            team < self.teams && group < self.groups() && (rows.start == 0 || !rows.is_empty());
        exists.then(|| Piece {
            batches: part(group / self.strips(), self.batches, self.whole[0]),
            rows,
            columns: part(group % self.strips(), self.columns, self.whole[2]),
            round,
        })
    }
}

impl fmt::Display for Split {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { batches, rows, columns, run, team, .. } = self;
        write!(f, "balanced, in tiles of {batches} × {rows} × {columns} and runs of {run}")?;
        if *team > 1 { write!(f, ", {team} cores to a line") } else { Ok(()) }
    }
}
