//! What a launch has written to the device's memory.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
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
}

/// For each block of the heap.
#[derive(Default)]
pub struct Changes(Vec<Change>);

fn written(tensor: &Tensor) -> RangeSet<usize> {
    tensor.stores.iter().map(|(bytes, _)| bytes.clone()).collect()
}

fn peek(session: &mut Session, tensor: &Tensor, piece: &Range<usize>) -> Result<Elements, Limit> {
    session.peek(&bytes_of(&tensor.buffer, piece.clone()))
}

/// Gives bytes that were spoilt alike one reason, so that they are told of together.
#[derive(Default)]
struct Reasons(HashMap<(Cause, Option<Site>), Undefined>);

impl Reasons {
    fn of(&mut self, session: &Session, tensor: &Tensor, byte: usize, cause: &Cause, loads: &[Place]) -> Undefined {
        let site = tensor.stores.get(&byte).copied();
        let reason = self.0.entry((cause.clone(), site)).or_insert_with(|| {
            let store = site.map(|site| session.layout.place(site));
            Undefined::Spoilt(Arc::new(Spoilt { cause: cause.clone(), loads: loads.to_vec(), store }))
        });
        reason.clone()
    }
}

impl Changes {
    pub fn of(session: &mut Session, addresses: &Addresses) -> Result<Self, Limit> {
        let mut reasons = Reasons::default();
        let mut changes = Vec::new();
        for tensor in &addresses.tensors {
            let mut change = Change { written: written(tensor), ..Change::default() };
            for piece in change.written.iter().cloned().flat_map(pieces) {
                let elements = peek(session, tensor, &piece)?;
                for (run, mark) in elements.runs_not_known(piece.len()) {
                    let run = piece.start + run.start..piece.start + run.end;
                    let why = match session.machine.causes.of(mark) {
                        // The read itself is the finding.
                        cause if cause.poison() == Some(PoisonKind::Outside) => continue,
                        Cause::Unwritten(name) if *name == tensor.buffer.name && !tensor.has_read_unwritten => Undefined::Unwritten,
                        cause => reasons.of(session, tensor, run.start, cause, &[]),
                    };
                    change.undefined.insert(run, why);
                }
                change.pieces.push((piece.clone(), elements.dense(ElementType::BYTE, piece.len()).into_owned()));
            }
            changes.push(change);
        }
        Ok(Self(changes))
    }

    /// Whatever another run of the launch leaves otherwise is spoilt.
    pub fn compare(&mut self, session: &mut Session, addresses: &Addresses, spoilt: &Spoilt) -> Result<(), Limit> {
        let mut reasons = Reasons::default();
        for (change, tensor) in self.0.iter_mut().zip(&addresses.tensors) {
            let mut differing: Vec<_> = written(tensor).iter().flat_map(|bytes| change.written.gaps(bytes).collect::<Vec<_>>()).collect();
            for (piece, first) in &change.pieces {
                let elements = peek(session, tensor, piece)?;
                let second = elements.dense(ElementType::BYTE, piece.len());
                if **first != *second {
                    let bytes = piece.clone().zip(first.iter().zip(&*second));
                    differing.extend(bytes.filter(|(_, (a, b))| a != b).map(|(byte, _)| byte..byte + 1));
                }
            }
            for bytes in differing {
                if !change.undefined.contains_key(&bytes.start) {
                    let why = reasons.of(session, tensor, bytes.start, &spoilt.cause, &spoilt.loads);
                    change.undefined.insert(bytes, why);
                }
            }
        }
        Ok(())
    }

    pub fn apply(self, heap: &mut Heap) -> Result<(), Limit> {
        for (change, block) in self.0.into_iter().zip(heap.blocks.values_mut()) {
            for (piece, bytes) in change.pieces {
                block.write(piece)?.copy_from_slice(&bytes);
            }
            block.undefined.extend(change.undefined);
        }
        Ok(())
    }
}
