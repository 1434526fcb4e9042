//! The accesses of one pipe to one group of buffers, searchable by address and by age.
//!
//! A query wants only the accesses that its clock does not cover, and those are a suffix. Most
//! suffixes are short and are scanned. One that is scanned too often is sorted into a tree.

use std::ops::{ControlFlow, Range};

use super::footprint::Footprint;

/// The children of a node of a tree.
const FANOUT: usize = 8;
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
            self.sorted = 0;
            self.scanned = 0;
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
        if tail > FANOUT && self.scanned > SCANS_BEFORE_SORTING * tail {
            self.sort_tail();
        }
        for entry in self.entries[self.sorted..].iter().rev() {
            if entry.index < query.frontier {
                return ControlFlow::Continue(());
            }
            self.scanned += 1;
            query.test(entry)?;
        }
        self.trees.iter().rev().try_for_each(|tree| tree.search(&self.entries, query))
    }

    fn sort_tail(&mut self) {
        let mut first = self.sorted;
        while let Some(tree) =
            self.trees.pop_if(|tree| tree.order.len() <= 2 * (self.entries.len() - first))
        {
            first -= tree.order.len();
        }
        self.trees.push(Tree::new(&self.entries, first));
        self.sorted = self.entries.len();
        self.scanned = 0;
    }
}

/// What all the entries under a node have in common, besides their hull.
#[derive(Clone)]
struct Bounds {
    /// Modulo each of the tree's pitches. Blocks of one tensor differ in these, not in their hulls.
    columns: [Range<usize>; 2],
    latest: u32,
    /// The constant, if all are fills with the same.
    constant: Option<u64>,
}

impl Bounds {
    fn union(self, other: Self) -> Self {
        Self {
            columns: [0, 1].map(|n| around(&self.columns[n], &other.columns[n])),
            latest: self.latest.max(other.latest),
            constant: self.constant.filter(|_| self.constant == other.constant),
        }
    }
}

/// Entries by rising address. Level 0 has a node for each, and each node above covers `FANOUT` of the
/// level below. Hulls lie apart from the rest, since most nodes are ruled out by them alone.
struct Tree {
    /// Positions of entries.
    order: Vec<usize>,
    hulls: Vec<Vec<Range<usize>>>,
    /// From level 1 up.
    bounds: Vec<Vec<Bounds>>,
    /// The smallest and largest strides of a typical entry.
    pitches: [usize; 2],
    /// No entry is strided or a fill, and this is the lowest index.
    plain_from: Option<u32>,
}

impl Tree {
    /// Over `entries[first..]`, which are more than `FANOUT`.
    fn new(entries: &[Entry], first: usize) -> Self {
        let mut keyed: Vec<_> =
            (first..entries.len()).map(|n| (entries[n].hull.start, n)).collect();
        keyed.sort_unstable();
        let order: Vec<_> = keyed.into_iter().map(|(_, position)| position).collect();
        let own = &entries[first..];
        let mut pitches: Vec<_> =
            own.iter().filter_map(|e| e.strided.as_ref()?.pitches()).collect();
        pitches.sort_unstable();
        let is_plain = pitches.is_empty() && own.iter().all(|entry| entry.constant.is_none());
        let pitches = pitches.get(pitches.len() / 2).copied().unwrap_or([1; 2]);

        let of_entry = |entry: &Entry| Bounds {
            columns: pitches.map(|pitch| entry.footprint().columns(pitch)),
            latest: entry.index,
            constant: entry.constant,
        };
        let of_leaf =
            |leaf: &[usize]| leaf.iter().map(|&n| of_entry(&entries[n])).reduce(Bounds::union);
        Self {
            hulls: levels(order.iter().map(|&n| entries[n].hull.clone()).collect(), |a, b| {
                around(&a, &b)
            }),
            bounds: levels(order.chunks(FANOUT).filter_map(of_leaf).collect(), Bounds::union),
            order,
            pitches,
            plain_from: is_plain.then_some(own[0].index),
        }
    }

    fn search<F>(&self, entries: &[Entry], query: &mut Query<F>) -> ControlFlow<()>
    where
        F: FnMut(&Entry, Range<usize>) -> ControlFlow<()>,
    {
        let only_hulls_differ = self.plain_from.is_some_and(|index| index >= query.frontier);
        let columns =
            (!only_hulls_differ).then(|| self.pitches.map(|pitch| query.footprint.columns(pitch)));
        self.search_under(entries, self.hulls.len() - 1, 0, columns.as_ref(), query)
    }

    /// Among the nodes of `level` that have this parent.
    fn search_under<F>(
        &self,
        entries: &[Entry],
        level: usize,
        parent: usize,
        columns: Option<&[Range<usize>; 2]>,
        query: &mut Query<F>,
    ) -> ControlFlow<()>
    where
        F: FnMut(&Entry, Range<usize>) -> ControlFlow<()>,
    {
        let first = parent * FANOUT;
        let wanted = query.footprint.start..query.footprint.end;
        let hulls = (first..).zip(self.hulls[level][first..].iter().take(FANOUT));
        for (node, _) in hulls.filter(|(_, hull)| meets(hull, &wanted)) {
            let Some(below) = level.checked_sub(1) else {
                query.test(&entries[self.order[node]])?;
                continue;
            };
            let may_hold_one = columns.is_none_or(|columns| {
                let bounds = &self.bounds[below][node];
                bounds.latest >= query.frontier
                    && !query.commutes_with(bounds.constant)
                    && bounds.columns.iter().zip(columns).all(|(own, wanted)| meets(own, wanted))
            });
            if may_hold_one {
                self.search_under(entries, below, node, columns, query)?;
            }
        }
        ControlFlow::Continue(())
    }
}

/// `lowest` and the levels above it, up to one of a single node.
fn levels<T: Clone>(lowest: Vec<T>, union: impl Fn(T, T) -> T) -> Vec<Vec<T>> {
    let above = |level: &Vec<T>| {
        let parents = level.chunks(FANOUT).filter_map(|nodes| nodes.iter().cloned().reduce(&union));
        (level.len() > 1).then(|| parents.collect())
    };
    std::iter::successors(Some(lowest), above).collect()
}

fn around(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    a.start.min(b.start)..a.end.max(b.end)
}

#[inline]
fn meets(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use tileproof_device::kernels::mlu::Device;
    use tileproof_device::program::{Builder, Launch};
    use tileproof_tensor::DType;

    use super::*;

    #[test]
    fn trees_find_what_a_scan_finds() {
        assert_found(false);
        assert_found(true);
    }

    fn assert_found(is_plain: bool) {
        let mut builder = Builder::new(&Device::Mlu590.target(), Launch::block(1)).unwrap();
        let buffer = builder.workspace("w", DType::I8, &[1 << 16]);
        let mut random = Rng::with_seed(2);
        let mut history = History::default();
        let mut all = Vec::new();
        let mut met = 0;
        for index in 0..3000 {
            let rows = (random.usize(1..9), [200, 200, 200, 77][random.usize(..4)]);
            let axes = [(random.usize(1..3), 4000), rows, (random.usize(1..30), 1)];
            let region =
                buffer.strided(random.usize(..50_000), &axes[if is_plain { 2 } else { 0 }..]);
            let constant =
                (!is_plain && region.offset() < 30_000).then_some(region.offset() as u64 / 10_000);
            let footprint = Footprint::of(&region, 0);
            let frontier = random.u32(..=index / 2);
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
