//! The accesses of one pipe to one group of buffers, searchable by address and by age.
//!
//! A query wants only the accesses that its clock does not cover, and those are a suffix. Most
//! suffixes are short and are scanned. One that is scanned too often is sorted into a tree.

use std::ops::{ControlFlow, Range};

use super::footprint::Footprint;

/// Entries under one leaf of a tree.
const LEAF: usize = 8;
/// A tail is sorted once it has been scanned this many times over.
const SCANS_BEFORE_SORTING: usize = 8;

/// One access. Two fills with the same constant commute.
pub struct Entry {
    pub index: u32,
    constant: Option<u64>,
    hull: Range<usize>,
    strided: Option<Box<Footprint>>,
}

impl Entry {
    pub fn footprint(&self) -> Footprint {
        self.strided.as_deref().copied().unwrap_or_else(|| Footprint::contiguous(self.hull.clone()))
    }
}

#[derive(Default)]
pub struct History {
    /// By rising index.
    entries: Vec<Entry>,
    /// Over consecutive stretches of `entries[..sorted]`, each longer than the next.
    trees: Vec<Tree>,
    sorted: usize,
    /// Entries of the tail that queries have looked at since the last sort.
    scanned: usize,
}

/// What a query is looking for, and what it does with each access that it meets.
pub struct Query<'a, F> {
    pub footprint: &'a Footprint,
    /// Accesses with a lower index are ordered before it.
    pub frontier: u32,
    /// If it is a fill: fills with this constant commute with it.
    pub constant: Option<u64>,
    pub visit: F,
}

impl<F: FnMut(&Entry, Range<usize>) -> ControlFlow<()>> Query<'_, F> {
    #[inline]
    fn commutes_with(&self, constant: Option<u64>) -> bool {
        constant.is_some() && constant == self.constant
    }

    #[inline]
    fn test(&mut self, entry: &Entry) -> ControlFlow<()> {
        let is_near = meets(&entry.hull, &(self.footprint.start..self.footprint.end));
        if is_near
            && entry.index >= self.frontier
            && !self.commutes_with(entry.constant)
            && let Some(bytes) = entry.footprint().common(self.footprint)
        {
            return (self.visit)(entry, bytes);
        }
        ControlFlow::Continue(())
    }
}

impl History {
    /// No later query will ask for an index below `settled`. If `may_merge`, the access replaces an
    /// equal one just before it.
    #[inline]
    pub fn record(
        &mut self,
        index: u32,
        print: &Footprint,
        constant: Option<u64>,
        settled: u32,
        may_merge: bool,
    ) {
        if self.entries.last().is_some_and(|last| last.index < settled) {
            self.entries.clear();
            self.trees.clear();
            (self.sorted, self.scanned) = (0, 0);
        }
        let hull = print.start..print.end;
        // Whatever is unordered with an access is unordered with a later repeat of it.
        if may_merge
            && let Some(last) = self.entries[self.sorted..].last_mut()
            && (&last.hull, last.constant) == (&hull, constant)
            && last.strided.as_deref().map_or(print.is_contiguous(), |strided| strided == print)
        {
            last.index = index;
            return;
        }
        let strided = (!print.is_contiguous()).then(|| Box::new(*print));
        self.entries.push(Entry { index, constant, hull, strided });
    }

    #[inline]
    pub fn search<F>(&mut self, query: &mut Query<F>) -> ControlFlow<()>
    where
        F: FnMut(&Entry, Range<usize>) -> ControlFlow<()>,
    {
        if self.entries.last().is_none_or(|last| last.index < query.frontier) {
            return ControlFlow::Continue(());
        }
        let tail = self.entries.len() - self.sorted;
        if tail > LEAF && self.scanned > SCANS_BEFORE_SORTING * tail {
            self.sort_tail();
        }
        for entry in self.entries[self.sorted..].iter().rev() {
            if entry.index < query.frontier {
                return ControlFlow::Continue(());
            }
            self.scanned += 1;
            query.test(entry)?;
        }
        self.trees.iter().rev().try_for_each(|tree| {
            tree.search(
                &self.entries,
                1,
                &tree.pitches.map(|pitch| query.footprint.columns(pitch)),
                query,
            )
        })
    }

    fn sort_tail(&mut self) {
        let mut first = self.sorted;
        while let Some(tree) =
            self.trees.pop_if(|tree| tree.order.len() <= 2 * (self.entries.len() - first))
        {
            first -= tree.order.len();
        }
        self.trees.push(Tree::new(&self.entries, first));
        (self.sorted, self.scanned) = (self.entries.len(), 0);
    }
}

/// Bounds on all the entries under a node.
#[derive(Clone)]
struct Bounds {
    hull: Range<usize>,
    /// Modulo each of the tree's pitches. Blocks of one tensor differ in these, not in their hulls.
    columns: [Range<usize>; 2],
    latest: u32,
    /// The constant, if all are fills with the same.
    constant: Option<u64>,
}

impl Bounds {
    fn union(self, other: Self) -> Self {
        let around = |a: &Range<usize>, b: &Range<usize>| a.start.min(b.start)..a.end.max(b.end);
        Self {
            hull: around(&self.hull, &other.hull),
            columns: [0, 1].map(|n| around(&self.columns[n], &other.columns[n])),
            latest: self.latest.max(other.latest),
            constant: self.constant.filter(|_| self.constant == other.constant),
        }
    }
}

struct Tree {
    /// Positions of entries, by rising address.
    order: Vec<usize>,
    /// Node n has children 2n and 2n + 1. The second half are the leaves.
    nodes: Vec<Option<Bounds>>,
    /// The smallest and largest strides of a typical entry.
    pitches: [usize; 2],
}

impl Tree {
    /// Over `entries[first..]`.
    fn new(entries: &[Entry], first: usize) -> Self {
        let mut order: Vec<_> = (first..entries.len()).collect();
        order.sort_by_key(|&position| entries[position].hull.start);
        let mut pitches: Vec<_> =
            entries[first..].iter().filter_map(|e| e.strided.as_ref()?.pitches()).collect();
        pitches.sort_unstable();
        let pitches = pitches.get(pitches.len() / 2).copied().unwrap_or([1; 2]);

        let leaves = order.len().div_ceil(LEAF).next_power_of_two();
        let mut nodes = vec![None; 2 * leaves];
        for (leaf, positions) in nodes[leaves..].iter_mut().zip(order.chunks(LEAF)) {
            let bounds = positions.iter().map(|&position| &entries[position]).map(|entry| Bounds {
                hull: entry.hull.clone(),
                columns: pitches.map(|pitch| entry.footprint().columns(pitch)),
                constant: entry.constant,
                latest: entry.index,
            });
            *leaf = bounds.reduce(Bounds::union);
        }
        for node in (1..leaves).rev() {
            nodes[node] =
                nodes[2 * node..2 * node + 2].iter().flatten().cloned().reduce(Bounds::union);
        }
        Self { order, nodes, pitches }
    }

    fn search<F>(
        &self,
        entries: &[Entry],
        node: usize,
        columns: &[Range<usize>; 2],
        query: &mut Query<F>,
    ) -> ControlFlow<()>
    where
        F: FnMut(&Entry, Range<usize>) -> ControlFlow<()>,
    {
        let may_hold_one = self.nodes[node].as_ref().is_some_and(|bounds| {
            bounds.latest >= query.frontier
                && !query.commutes_with(bounds.constant)
                && meets(&bounds.hull, &(query.footprint.start..query.footprint.end))
                && bounds.columns.iter().zip(columns).all(|(own, wanted)| meets(own, wanted))
        });
        if !may_hold_one {
            return ControlFlow::Continue(());
        }
        match node.checked_sub(self.nodes.len() / 2) {
            Some(leaf) => (self.order[leaf * LEAF..].iter().take(LEAF))
                .try_for_each(|&position| query.test(&entries[position])),
            None => {
                self.search(entries, 2 * node, columns, query)?;
                self.search(entries, 2 * node + 1, columns, query)
            }
        }
    }
}

#[inline]
fn meets(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use tileproof_device::mlu::Device;
    use tileproof_device::program::{Builder, Launch};
    use tileproof_tensor::DType;

    use super::*;

    #[test]
    fn trees_find_what_a_scan_finds() {
        let mut builder = Builder::new(&Device::Mlu590.target(), Launch::block(1)).unwrap();
        let buffer = builder.workspace("w", DType::I8, &[1 << 16]);
        let (mut random, mut history, mut all) =
            (Rng::with_seed(2), History::default(), Vec::new());
        let mut met = 0;
        for index in 0..3000 {
            let rows = (random.usize(1..9), [200, 200, 200, 77][random.usize(..4)]);
            let axes = [(random.usize(1..3), 4000), rows, (random.usize(1..30), 1)];
            let region = buffer.strided(random.usize(..50_000), &axes);
            let constant = (region.offset() < 30_000).then_some(region.offset() as u64 / 10_000);
            let (footprint, frontier) = (Footprint::of(&region, 0), random.u32(..=index / 2));
            let mut found = Vec::new();
            let visit = |entry: &Entry, _| {
                found.push(entry.index);
                ControlFlow::Continue(())
            };
            let _ = history.search(&mut Query { footprint: &footprint, frontier, constant, visit });
            found.sort_unstable();
            let meets = |&old: &u32| {
                let (other, its_constant) = &all[old as usize];
                footprint.common(other).is_some()
                    && (constant.is_none() || constant != *its_constant)
            };
            assert_eq!(found, (frontier..index).filter(meets).collect::<Vec<_>>());
            met += found.len();
            history.record(index, &footprint, constant, 0, true);
            all.push((footprint, constant));
        }
        assert!(met > 1000 && history.trees.len() > 1 && history.trees.len() < 12);
    }
}
