//! The page of a run, with the launch's own tiles on its heat map.

use std::collections::BTreeSet;

use tileproof_device::program::Role;
use tileproof_report::Grid;
use tileproof_tensor::Lines;

use super::Logcumsumexp;
use crate::{Provenance, RunReport};

impl Logcumsumexp {
    /// The page of a run of this launch.
    #[doc(hidden)]
    pub fn run_to_html(&self, run: &RunReport, provenance: &Provenance) -> String {
        let tiles = Lines::new(&self.shape, self.scan).map(|lines| self.tiles(&lines));
        run.to_html(self.program(), &tiles.unwrap_or_default(), provenance)
    }

    /// Each load of the input is one tile, and every tiling is a grid of lines and indices. So the
    /// places where loads begin are all its borders.
    fn tiles(&self, lines: &Lines) -> Grid {
        let program = self.program();
        let [mut rows, mut columns] = [BTreeSet::new(), BTreeSet::new()];
        for core in 0..program.layout().cores.len() {
            let mut cursor = program.cursor(core);
            while let Some(instruction) = cursor.peek() {
                for source in instruction.op.sources() {
                    if program.layout().buffers[source.buffer()].role == Role::Input {
                        let (line, step) = lines.locate(source.offset() / self.dtype.size());
                        rows.insert(line);
                        columns.insert(lines.coordinate(step));
                    }
                }
                cursor.advance();
            }
        }
        // An exclusive scan stores each result one step further on.
        let stored = |index: usize| match (lines.exclusive, lines.reverse) {
            (false, _) => index,
            (true, false) => index + 1,
            (true, true) => index - 1,
        };
        Grid {
            rows: rows.into_iter().collect(),
            columns: columns.into_iter().skip(1).map(stored).collect(),
        }
    }
}
