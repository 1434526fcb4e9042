//! The cache through which each scalar unit uses GM. It is not coherent, and writes whole lines back when it likes.
//!
//! This follows the one timing that is run. Two uses of a line by different cores count as ordered if the first has
//! left its cache, and the second's core has since passed a wait for another core.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;
use smallvec::SmallVec;
use tileproof_device::program::{Assumption, Site, View};
use tileproof_device::session::Stop;

use crate::launch::{OnCore, hull};
use crate::notice::Concern;

const LINE: usize = 64;
const WRITTEN_BACK: Assumption = Assumption::Contract(
    "What scalar code stores to GM has left its cache by the end of the launch.",
);

/// The position of a tensor, and the number of a line in it.
type Key = (Option<u32>, usize);
/// One bit for each byte of a line.
type Bytes = u64;

#[derive(Clone, Copy)]
struct Write {
    core: usize,
    site: Site,
    /// When it reached GM. `None` while it may be only in the cache.
    time: Option<u64>,
    is_scalar: bool,
}

/// A line as one cache may have it.
struct Held {
    core: usize,
    /// What scalar code has stored there, and where it last did.
    dirty: Option<(Bytes, Site)>,
    /// What has changed in GM since the line was fetched, and where it last did.
    stale: Option<(Bytes, Site)>,
}

#[derive(Default)]
pub struct Caches {
    held: BTreeMap<Key, SmallVec<[Held; 1]>>,
    /// For each core, the lines that it holds.
    lines_of: HashMap<usize, Vec<Key>>,
    /// The last one to each line that was written in part.
    writes: HashMap<Key, Write>,
    /// For each line, all that each core's scalar code has stored there.
    stored: HashMap<Key, SmallVec<[(usize, Bytes); 1]>>,
    /// The lines to which scalar code of two cores stores in no order.
    contested: BTreeMap<Key, Concern>,
    /// When each core last passed a wait for another.
    waits: HashMap<usize, u64>,
    now: u64,
}

fn add(marked: &mut Option<(Bytes, Site)>, bytes: Bytes, site: Site) {
    *marked = Some((marked.map_or(0, |(known, _)| known) | bytes, site));
}

/// Those of some bytes that are in a line.
fn within(line: usize, bytes: &Range<usize>) -> Bytes {
    let below = |end: usize| {
        Bytes::MAX.unbounded_shr((LINE - end.saturating_sub(line * LINE).min(LINE)) as u32)
    };
    below(bytes.end) & !below(bytes.start)
}

impl Caches {
    fn tick(&mut self) -> u64 {
        self.now += 1;
        self.now
    }

    fn keep_store(&mut self, key: Key, core: usize, bytes: Bytes) {
        let stores = self.stored.entry(key).or_default();
        match stores.iter_mut().find(|(known, _)| *known == core) {
            Some((_, known)) => *known |= bytes,
            None => stores.push((core, bytes)),
        }
    }

    /// Cores that all store to the same bytes of a line undo no others. The checker judges whether they agree on those.
    pub fn shared_lines(&self) -> Vec<Concern> {
        let mut concerns = Vec::new();
        for (key, concern) in &self.contested {
            let stores = &self.stored[key];
            let are_twins = stores.iter().all(|(_, bytes)| *bytes == stores[0].1);
            if !are_twins && !concerns.contains(concern) {
                concerns.push(concern.clone());
            }
        }
        concerns
    }

    /// Keeps a write to a part of a line. The result is an earlier one of another core's, if either may undo the other.
    fn write(&mut self, key: Key, write: Write) -> Option<Write> {
        let last_wait = self.waits.get(&write.core).copied();
        let is_unordered = |earlier: &Write| earlier.time.is_none_or(|time| Some(time) > last_wait);
        let earlier = self.writes.insert(key, write).filter(is_unordered)?;
        (earlier.core != write.core && (earlier.is_scalar || write.is_scalar)).then_some(earlier)
    }
}

impl OnCore<'_, '_> {
    /// A core that has waited for another goes on only once that wait has passed.
    pub(super) fn pass_wait(&mut self) -> Result<(), Stop> {
        if self.state.ascend.is_waiting {
            self.catch_up()?;
            self.state.ascend.is_waiting = false;
            let caches = &mut self.shared.ascend.caches;
            let now = caches.tick();
            caches.waits.insert(self.core.index(), now);
        }
        Ok(())
    }

    fn note_incoherent(&mut self, view: &View, earlier: impl IntoIterator<Item = Site>) {
        for earlier in earlier {
            self.note(Concern::Incoherent {
                buffer: view.buffer.name.clone(),
                lines: [earlier, self.origin.site],
            });
        }
    }

    /// A load or a store of scalar code.
    pub(super) fn use_through_cache(&mut self, view: &View, writes: bool) {
        let Some(range) = hull(view) else { return };
        let (core, site) = (self.core.index(), self.origin.site);
        let assumed = &mut self.session.layout.assumptions;
        if writes && !assumed.contains(&WRITTEN_BACK) {
            Assumption::merge(assumed, [WRITTEN_BACK]);
        }
        for line in range.start / LINE..range.end.div_ceil(LINE) {
            let key = (view.buffer.index, line);
            let bytes = within(line, &range);
            let caches = &mut self.shared.ascend.caches;
            let holders = caches.held.entry(key).or_default();
            if holders.iter().all(|held| held.core != core) {
                holders.push(Held { core, dirty: None, stale: None });
                caches.lines_of.entry(core).or_default().push(key);
            }
            let mut missed = None;
            for held in holders {
                let unseen = if held.core == core { held.stale } else { held.dirty };
                // A store writes the line's stale bytes back too. What two cores store is judged below.
                let matters =
                    if writes { if held.core == core { Bytes::MAX } else { 0 } } else { bytes };
                missed = missed.or(unseen.filter(|(unseen, _)| unseen & matters != 0));
                if writes {
                    add(
                        if held.core == core { &mut held.dirty } else { &mut held.stale },
                        bytes,
                        site,
                    );
                }
            }
            if writes {
                caches.keep_store(key, core, bytes);
            }
            let own = Write { core, site, time: None, is_scalar: true };
            match writes.then(|| caches.write(key, own)).flatten() {
                Some(earlier) if earlier.is_scalar => {
                    let (buffer, stores) = (view.buffer.name.clone(), [earlier.site, site]);
                    caches.contested.entry(key).or_insert(Concern::SharedLine { buffer, stores });
                }
                Some(earlier) => self.note_incoherent(view, [earlier.site]),
                None => self.note_incoherent(view, missed.map(|(_, earlier)| earlier)),
            }
        }
    }

    /// A read or a write of any other pipe.
    pub(super) fn use_directly(&mut self, view: &View, writes: bool) {
        let Some(range) = hull(view) else { return };
        let (core, site, tensor) = (self.core.index(), self.origin.site, view.buffer.index);
        let caches = &mut self.shared.ascend.caches;
        let mut earlier = Vec::new();
        let mut touched = None;
        let lines = (tensor, range.start / LINE)..(tensor, range.end.div_ceil(LINE));
        for (&(_, line), holders) in caches.held.range_mut(lines) {
            if !writes && holders.iter().all(|held| held.dirty.is_none()) {
                continue;
            }
            let bytes = match view.len() * view.ty.size() == range.len() {
                true => within(line, &range),
                false => {
                    touched.get_or_insert_with(|| lines_of(view)).get(&line).copied().unwrap_or(0)
                }
            };
            for held in holders.iter_mut().filter(|_| bytes != 0) {
                earlier.extend(
                    held.dirty
                        .filter(|(dirty, _)| writes || dirty & bytes != 0)
                        .map(|(_, site)| site),
                );
                if writes {
                    add(&mut held.stale, bytes, site);
                }
            }
        }
        for end in [range.start, range.end].into_iter().filter(|end| writes && end % LINE != 0) {
            let own = Write { core, site, time: Some(caches.tick()), is_scalar: false };
            earlier.extend(caches.write((tensor, end / LINE), own).map(|write| write.site));
        }
        self.note_incoherent(view, earlier);
    }

    /// Writes back and drops the line that has a byte, or with none all that the core holds.
    pub(super) fn clean_lines(&mut self, byte: Option<&View>) {
        let core = self.core.index();
        let caches = &mut self.shared.ascend.caches;
        let now = caches.tick();
        let keys = match byte {
            Some(view) => hull(view)
                .map(|bytes| (view.buffer.index, bytes.start / LINE))
                .into_iter()
                .collect(),
            None => caches.lines_of.remove(&core).unwrap_or_default(),
        };
        for key in keys {
            caches.held.entry(key).or_default().retain(|held| held.core != core);
            if let Some(write) = caches.writes.get_mut(&key).filter(|write| write.core == core) {
                write.time.get_or_insert(now);
            }
        }
    }
}

/// The bytes of each line that a view has.
fn lines_of(view: &View) -> HashMap<usize, Bytes> {
    let mut lines = HashMap::default();
    for first in view.element_bits().into_iter().flatten().map(|bit| bit / 8) {
        *lines.entry(first / LINE).or_default() |=
            within(first / LINE, &(first..first + view.ty.size()));
    }
    lines
}
