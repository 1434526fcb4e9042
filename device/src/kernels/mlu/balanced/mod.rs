//! One tiling for every shape, which splits batches, columns and the scanned axis as needed.
//!
//! A core scans one tile at a time as a tree of short runs, between the load of the next tile and
//! the store of the last. When there are too few lines for the cores, a team shares each line and
//! exchanges tile totals once a round. No sum is ever longer than a run, so depth is logarithmic,
//! and no empty or uninitialised term is ever added.

mod carry;
mod split;
mod tree;
mod worker;

use std::ops::RangeInclusive;

use tileproof_tensor::{DType, InputError};

use self::split::Split;
use self::worker::{Tensors, Worker};
use super::method::Sums;
use super::{Kernel, Task, Variant, bad_setting};
use crate::program::target::Memory;
use crate::program::target::mlu::CLUSTER_CORES;
use crate::program::{Builder, Core, Launch, Region};

/// Tile sizes to try by default, in elements.
const TILES: [usize; 7] = [32_768, 24_576, 16_384, 12_288, 8192, 6144, 4096];

pub(super) fn kernel(task: &Task) -> Result<Kernel, InputError> {
    let run = run(task)?;
    let team = team(task)?;
    let split_by = |tile| Split::choose(task, tile, run, team.clone());
    let split = match task.settings.tile {
        Some(tile) => split_by(tile),
        None => (TILES.into_iter().map(split_by).find(|split| fits(task, split)))
            .unwrap_or_else(|| split_by(TILES[TILES.len() - 1])),
    };
    let (mut builder, x, y) = task.begin(launch(&split))?;
    let exchange = (split.team > 1).then(|| {
        let shape = [2, split.teams, split.team, split.columns];
        sums(task, |name, dtype| builder.workspace(name, dtype, &shape), ["totals", "shifts"])
    });
    for core in builder.cores() {
        if let Some(rank) = core.task() {
            let worker =
                Worker::new(task, split, rank, &mut Nram { builder: &mut builder, core, task });
            worker.emit(builder.stream(core), Tensors { x, y, exchange });
        }
    }
    Ok(Kernel { program: builder.build(), strategy: split.to_string() })
}

fn run(task: &Task) -> Result<usize, InputError> {
    // Longer runs could take the stable variant past the audit's `tree` grade.
    let (default, longest) = match task.settings.variant {
        Variant::Stable => (8, 16),
        Variant::Paper => (16, 4096),
    };
    match task.settings.run.unwrap_or(default) {
        run if (2..=longest).contains(&run) => Ok(run),
        run => Err(bad_setting(format!(
            "a run of the {} variant has 2 to {longest} rows, not {run}",
            task.settings.variant
        ))),
    }
}

/// The sizes of team to choose from.
fn team(task: &Task) -> Result<RangeInclusive<usize>, InputError> {
    let largest = task.largest_union() * CLUSTER_CORES;
    match task.settings.team {
        None => Ok(1..=largest),
        Some(team) if (1..=largest).contains(&team) => Ok(team..=team),
        Some(team) => Err(bad_setting(format!(
            "with {} clusters a team has 1 to {largest} cores, not {team}",
            task.clusters
        ))),
    }
}

/// Only a union can share a barrier, and its size is a power of two.
fn launch(split: &Split) -> Launch {
    let cores = split.teams * split.team;
    if split.team == 1 {
        return Launch::block(cores);
    }
    let clusters = cores.div_ceil(CLUSTER_CORES).next_power_of_two();
    Launch::union(clusters, clusters * CLUSTER_CORES)
}

fn fits(task: &Task, split: &Split) -> bool {
    Builder::new(&task.target, Launch::block(1)).is_ok_and(|mut builder| {
        let core = builder.cores()[0];
        Worker::new(task, *split, 0, &mut Nram { builder: &mut builder, core, task });
        builder.build().layout().shortfall().is_none()
    })
}

/// The planes that partial results need in the task's variant.
fn sums(
    task: &Task,
    mut plane: impl FnMut(&str, DType) -> Region,
    [total, shift]: [&str; 2],
) -> Sums {
    let wide = DType::F32;
    match task.settings.variant {
        Variant::Stable => Sums { total: plane(total, wide), shift: Some(plane(shift, wide)) },
        Variant::Paper => Sums::unshifted(plane(total, task.dtype)),
    }
}

/// Allocates flat buffers for one core.
struct Nram<'a> {
    builder: &'a mut Builder,
    core: Core,
    task: &'a Task,
}

impl Nram<'_> {
    fn plane(&mut self, name: &str, dtype: DType, len: usize) -> Region {
        self.builder.alloc(self.core, Memory::Nram, name, dtype, &[len])
    }

    fn sums(&mut self, name: &str, len: usize) -> Sums {
        let names = [name, &format!("{name} shifts")];
        sums(self.task, |name, dtype| self.plane(name, dtype, len), names)
    }
}
