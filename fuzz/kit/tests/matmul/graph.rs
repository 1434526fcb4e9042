//! An independent judge of small launches: the whole happens-before graph, closed by brute force.
//!
//! It pairs the n-th set of a flag with its n-th wait, which is right for the Ascend kernel, since
//! each of its flags has one pipe on each side. It ignores queue limits.

use std::collections::{HashMap, HashSet};

use tileproof_device::program::target::{Memory, Pipe};
use tileproof_device::program::{FlagDepth, Instruction, Layout, Op, Owner, Program, Region};

type Byte = (Memory, Owner, usize);

/// Instruction i starts at node 2i and finishes at node 2i + 1.
fn start(instruction: usize) -> usize {
    2 * instruction
}

fn finish(instruction: usize) -> usize {
    2 * instruction + 1
}

/// No race, deadlock, leak, or flag set beyond its depth.
pub fn is_sound(program: &Program) -> bool {
    let layout = program.layout();
    let all: Vec<_> = program.instructions().map(|(at, found)| (at.core, found)).collect();
    let mut edges = edges_within_cores(&all);
    // Pairs of nodes, of which the first must come before the second.
    let mut needs = Vec::new();
    for (flag, spec) in layout.flag_ids().zip(&layout.flags) {
        let uses = |core: usize, is_set: bool| -> Vec<usize> {
            let is_use = |op: &Op| matches!((op, is_set), (Op::Set(f), true) | (Op::Wait(f), false) if *f == flag);
            (0..all.len()).filter(|&i| all[i].0 == core && is_use(&all[i].1.op)).collect()
        };
        let depth = if let FlagDepth::Counter(depth) = spec.depth { depth as usize } else { 1 };
        for (&setter, &waiter) in
            spec.setters.iter().flat_map(|s| spec.waiters.iter().map(move |w| (s, w)))
        {
            let (sets, waits) = (uses(setter, true), uses(waiter, false));
            if sets.len() != waits.len() {
                return false;
            }
            edges.extend(sets.iter().zip(&waits).map(|(&set, &wait)| (finish(set), start(wait))));
            needs.extend(
                waits
                    .iter()
                    .zip(sets.iter().skip(depth))
                    .map(|(&wait, &set)| (finish(wait), finish(set))),
            );
        }
    }
    let Some(before) = closure(2 * all.len(), &edges) else { return false };
    let precedes = |a: usize, b: usize| before[b][a / 64] >> (a % 64) & 1 == 1;
    let is_ordered =
        |&(i, j): &(usize, usize)| precedes(finish(i), start(j)) || precedes(finish(j), start(i));
    needs.iter().all(|&(a, b)| precedes(a, b)) && conflicts(layout, &all).iter().all(is_ordered)
}

fn edges_within_cores(all: &[(usize, Instruction)]) -> Vec<(usize, usize)> {
    let mut edges: Vec<_> = (0..all.len()).map(|i| (start(i), finish(i))).collect();
    for (j, (core, later)) in all.iter().enumerate() {
        for (i, (_, earlier)) in all[..j].iter().enumerate().filter(|(_, (other, _))| other == core)
        {
            let is_same_pipe = earlier.pipe == later.pipe;
            let holds_pipe = matches!(earlier.op, Op::Wait(_) | Op::Drain);
            let waits_for_it = match later.op {
                Op::Drain => is_same_pipe,
                Op::Join(pipes) => pipes.iter().any(|pipe| pipe == earlier.pipe),
                _ => false,
            };
            if earlier.pipe == Pipe::Scalar || waits_for_it || is_same_pipe && holds_pipe {
                edges.push((finish(i), start(j)));
            } else if is_same_pipe {
                edges.push((start(i), start(j)));
            }
            if is_same_pipe && matches!(later.op, Op::Set(_)) {
                edges.push((finish(i), finish(j)));
            }
        }
    }
    edges
}

/// For each node, a bit for each node before it. `None` if there is a cycle.
fn closure(nodes: usize, edges: &[(usize, usize)]) -> Option<Vec<Vec<u64>>> {
    let (mut after, mut missing) = (vec![Vec::new(); nodes], vec![0; nodes]);
    for &(from, to) in edges {
        after[from].push(to);
        missing[to] += 1;
    }
    let mut before = vec![vec![0_u64; nodes.div_ceil(64)]; nodes];
    let mut ready: Vec<_> = (0..nodes).filter(|&node| missing[node] == 0).collect();
    while let Some(node) = ready.pop() {
        let mut known = before[node].clone();
        known[node / 64] |= 1 << (node % 64);
        for &next in &after[node] {
            before[next].iter_mut().zip(&known).for_each(|(bits, known)| *bits |= known);
            missing[next] -= 1;
            ready.extend((missing[next] == 0).then_some(next));
        }
    }
    missing.iter().all(|&count| count == 0).then_some(before)
}

/// Pairs of instructions that share a byte which one of them writes.
fn conflicts(layout: &Layout, all: &[(usize, Instruction)]) -> HashSet<(usize, usize)> {
    let mut users: HashMap<Byte, Vec<(usize, bool)>> = HashMap::new();
    for (i, (_, Instruction { op, .. })) in all.iter().enumerate() {
        let accesses =
            op.sources().map(|from| (from, false)).chain(op.destination().map(|to| (to, true)));
        for (region, writes) in accesses {
            first_bytes(layout, region)
                .into_iter()
                .for_each(|byte| users.entry(byte).or_default().push((i, writes)));
        }
    }
    let mut pairs = HashSet::new();
    for users in users.into_values().collect::<HashSet<_>>() {
        for &(i, _) in users.iter().filter(|(_, writes)| *writes) {
            pairs.extend(users.iter().filter(|&&(j, _)| j != i).map(|&(j, _)| (i, j)));
        }
    }
    pairs
}

/// The first byte of each element. That is enough, since each buffer is used as one type.
fn first_bytes(layout: &Layout, region: &Region) -> Vec<Byte> {
    let (buffer, size) = (&layout.buffers[region.buffer()], region.dtype().size());
    let mut addresses = vec![buffer.address + region.offset()];
    for axis in region.axes().iter().filter(|axis| axis.stride > 0) {
        let steps =
            |&address: &usize| (0..axis.extent).map(move |n| address + n * axis.stride * size);
        addresses = addresses.iter().flat_map(steps).collect();
    }
    addresses.into_iter().map(|address| (buffer.memory, buffer.owner, address)).collect()
}
