//! What a launch has written to the device's memory.

use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use rangemap::{RangeMap, RangeSet};
use tileproof_device::machine::Elements;
use tileproof_device::program::{Cause, ElementType, Limit, Place, PoisonKind, Site};
use tileproof_device::session::Session;

use super::addresses::{Addresses, Tensor, bytes_of, pieces};
use crate::heap::{Heap, Undefined};
use crate::notice::Spoilt;

/// Those of one block.
#[derive(Default)]
struct Change {
    written: RangeSet<usize>,
    /// The new contents of all of that, in pieces.
    pieces: Vec<(Range<usize>, Vec<u8>)>,
    undefined: RangeMap<usize, Undefined>,
    /// Runs that are computed from unwritten bytes, and that no filling has yet changed.
    unconfirmed: Vec<(Range<usize>, Arc<Spoilt>)>,
}

impl Change {
    fn confirm(&mut self, is_confirmed: impl Fn(&Arc<Spoilt>) -> bool) {
        let confirmed = self.unconfirmed.extract_if(.., |(_, why)| is_confirmed(why));
        self.undefined.extend(confirmed.map(|(run, why)| (run, Undefined::Spoilt(why))));
    }
}

#[derive(Default)]
pub struct Changes {
    /// For each block of the heap.
    blocks: Vec<Change>,
    /// Some come of a read outside a buffer.
    pub has_reads_outside: bool,
}

fn written(tensor: &Tensor) -> RangeSet<usize> {
    tensor.stores.iter().map(|(bytes, _)| bytes.clone()).collect()
}

fn peek(session: &mut Session, tensor: &Tensor, piece: &Range<usize>) -> Result<Elements, Limit> {
    session.peek(&bytes_of(&tensor.buffer, piece.clone()))
}

/// Bytes of one block that another run of a launch leaves otherwise, all stored by one line.
pub struct Difference {
    /// The block's position in the heap.
    block: usize,
    bytes: RangeSet<usize>,
    store: Option<Place>,
}

impl Changes {
    pub fn of(session: &mut Session, addresses: &Addresses) -> Result<Self, Limit> {
        // Bytes that were spoilt alike share a reason.
        let mut reasons = HashMap::default();
        let mut changes = Self::default();
        for tensor in &addresses.tensors {
            let mut change = Change { written: written(tensor), ..Change::default() };
            for piece in change.written.iter().cloned().flat_map(pieces) {
                let elements = peek(session, tensor, &piece)?;
                for (run, mark) in elements.runs_not_known(piece.len()) {
                    let run = piece.start + run.start..piece.start + run.end;
                    let why = match session.machine.causes.of(mark) {
                        // The read itself is the finding.
                        cause if cause.poison() == Some(PoisonKind::Outside) => {
                            changes.has_reads_outside = true;
                            continue;
                        }
                        Cause::Unwritten(name)
                            if *name == tensor.buffer.name && !tensor.has_read_unwritten =>
                        {
                            Undefined::Unwritten
                        }
                        cause => {
                            let site = tensor.stores.get(&run.start).copied();
                            let spoilt = || Spoilt {
                                cause: cause.clone(),
                                loads: Vec::new(),
                                store: site.map(|site| session.layout.place(site)),
                            };
                            Undefined::Spoilt(
                                reasons
                                    .entry((mark, site))
                                    .or_insert_with(|| Arc::new(spoilt()))
                                    .clone(),
                            )
                        }
                    };
                    match why {
                        Undefined::Spoilt(why) if matches!(why.cause, Cause::Unwritten(_)) => {
                            change.unconfirmed.push((run, why));
                        }
                        _ => change.undefined.insert(run, why),
                    }
                }
                change.pieces.push((
                    piece.clone(),
                    elements.dense(ElementType::BYTE, piece.len()).into_owned(),
                ));
            }
            changes.blocks.push(change);
        }
        Ok(changes)
    }

    /// `session` has another run of the same launch.
    pub fn differences(
        &self,
        session: &mut Session,
        addresses: &Addresses,
    ) -> Result<Vec<Difference>, Limit> {
        let mut differences = Vec::new();
        for (block, (change, tensor)) in self.blocks.iter().zip(&addresses.tensors).enumerate() {
            let mut by_line = HashMap::<_, RangeSet<usize>>::default();
            let mut add = |bytes: Range<usize>| {
                by_line.entry(tensor.stores.get(&bytes.start).copied()).or_default().insert(bytes)
            };
            written(tensor).iter().for_each(|bytes| change.written.gaps(bytes).for_each(&mut add));
            for (piece, first) in &change.pieces {
                let elements = peek(session, tensor, piece)?;
                let second = elements.dense(ElementType::BYTE, piece.len());
                if **first != *second {
                    let pairs = piece.clone().zip(first.iter().zip(&*second));
                    let differing: Vec<_> =
                        pairs.filter(|(_, (a, b))| a != b).map(|(byte, _)| byte).collect();
                    differing
                        .chunk_by(|a, b| a + 1 == *b)
                        .for_each(|run| add(run[0]..run[0] + run.len()));
                }
            }
            let difference = |(site, bytes): (Option<Site>, _)| Difference {
                block,
                bytes,
                store: site.map(|site| session.layout.place(site)),
            };
            differences.extend(by_line.into_iter().map(difference));
        }
        Ok(differences)
    }

    /// Whether every byte has a meaning.
    pub fn are_known(&self) -> bool {
        !self.has_unconfirmed() && self.blocks.iter().all(|change| change.undefined.is_empty())
    }

    pub fn has_unconfirmed(&self) -> bool {
        self.blocks.iter().any(|change| !change.unconfirmed.is_empty())
    }

    /// The name of its buffer, and its reason.
    pub fn first_unconfirmed(&self, addresses: &Addresses) -> Option<(Arc<str>, Spoilt)> {
        self.blocks.iter().zip(&addresses.tensors).find_map(|(change, tensor)| {
            let (_, why) = change.unconfirmed.first()?;
            Some((tensor.buffer.name.clone(), Spoilt::clone(why)))
        })
    }

    /// One run that differs confirms all with its reason: a line that stores garbage may store some that is masked.
    pub fn confirm(&mut self, differences: &[Difference]) {
        for Difference { block, bytes, .. } in differences {
            let change = &mut self.blocks[*block];
            let differing = change.unconfirmed.iter().filter(|(run, _)| bytes.overlaps(run));
            let reasons: HashSet<_> = differing.map(|(_, why)| Arc::as_ptr(why)).collect();
            change.confirm(|why| reasons.contains(&Arc::as_ptr(why)));
        }
    }

    pub fn confirm_all(&mut self) {
        self.blocks.iter_mut().for_each(|change| change.confirm(|_| true));
    }

    /// Whether all of those bytes are known to have no meaning.
    pub fn explains(&self, differences: &[Difference]) -> bool {
        differences.iter().all(|Difference { block, bytes, .. }| {
            bytes.iter().all(|bytes| self.blocks[*block].undefined.gaps(bytes).next().is_none())
        })
    }

    /// Bytes that already have no meaning keep their reason.
    pub fn spoil(&mut self, differences: Vec<Difference>, spoilt: &Spoilt) {
        for Difference { block, bytes, store } in differences {
            let why = Undefined::Spoilt(Arc::new(Spoilt { store, ..spoilt.clone() }));
            let undefined = &mut self.blocks[block].undefined;
            let fresh: Vec<_> = bytes.iter().flat_map(|bytes| undefined.gaps(bytes)).collect();
            undefined.extend(fresh.into_iter().map(|bytes| (bytes, why.clone())));
        }
    }

    pub fn apply(self, heap: &mut Heap) -> Result<(), Limit> {
        for (change, block) in self.blocks.into_iter().zip(heap.blocks.values_mut()) {
            for (piece, bytes) in change.pieces {
                block.write(piece)?.copy_from_slice(&bytes);
            }
            block.undefined.extend(change.undefined);
        }
        Ok(())
    }
}
