//! Reads a problem back from its launch, so that the launch can be rebuilt with other settings.

use std::collections::BTreeMap;

use tileproof_tensor::{Activation, Group};

use crate::ascend::{Problem, Settings, grouped_matmul};
use crate::program::{Op, Program};
use crate::timing::{self, Timing};

/// A problem whose launch under `settings` has the length and the timing of `program`. There is none
/// if the program was edited, or built in another way.
pub(super) fn problem(program: &Program, settings: &Settings, timing: &Timing) -> Option<Problem> {
    let buffers = &program.layout().buffers;
    let find = |name: &str| buffers.iter().position(|buffer| buffer.name == name);
    let (x, scale, y) = (find("x")?, find("scale")?, find("y")?);
    let (&[m, k], &[groups, n]) = (&buffers[x].shape[..], &buffers[scale].shape[..]) else {
        return None;
    };
    let mut problem = Problem::new(k, n, &[], Activation::Relu);
    (problem.m, problem.weight.groups, problem.out_dtype) = (m, groups, buffers[y].dtype);
    problem.has_bias = find("bias").is_some();
    problem.has_pertoken_scale = find("pertoken-scale").is_some();
    problem.groups = groups_of(program, [scale, y], n)?;
    let length = program.estimated_instructions();
    let rebuilds = |problem: &Problem| {
        grouped_matmul(problem, settings).is_ok_and(|kernel| {
            kernel.program.estimated_instructions() == length
                && timing::time(&kernel.program).as_ref() == Ok(timing)
        })
    };
    Activation::ALL
        .iter()
        .map(|&activation| Problem { activation, ..problem.clone() })
        .find(rebuilds)
}

/// A vector core loads a group's scales before it stores any of that group's rows.
fn groups_of(program: &Program, [scale, y]: [usize; 2], n: usize) -> Option<Vec<Group>> {
    let mut last_rows = BTreeMap::new();
    for core in program.layout().cores.iter().filter(|core| core.sub_block().is_some()) {
        let (mut cursor, mut group) = (program.cursor(core.index()), 0);
        while let Some(instruction) = cursor.peek() {
            match &instruction.op {
                Op::Copy { from, .. } if from.buffer() == scale => {
                    group = (from.offset() / from.dtype().size()).checked_div(n)?;
                }
                Op::Copy { to, .. } if to.buffer() == y => {
                    let row = (to.end().checked_sub(1)? / to.dtype().size()).checked_div(n)?;
                    let last = last_rows.entry(group).or_insert(row);
                    *last = row.max(*last);
                }
                _ => {}
            }
            cursor.advance();
        }
    }
    let mut ends: Vec<_> = last_rows.into_iter().map(|(index, last)| (last + 1, index)).collect();
    ends.sort_unstable();
    let mut start = 0;
    let group = |(end, index)| Group { index, rows: std::mem::replace(&mut start, end)..end };
    Some(ends.into_iter().map(group).collect())
}
