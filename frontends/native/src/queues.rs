//! Work that the host has put in queues and has not waited for.
//!
//! The model finishes all work as it is called. That stands for every timing only if no two queues use the same bytes
//! at once, and the host uses none of a queue's.

use std::ops::Range;

use tileproof_device::program::Place;

/// The handle of the queue that is taken to be ordered with all others.
const DEFAULT: u64 = 0;

/// Bytes of one block that some work reads or writes.
#[derive(Clone, Debug)]
pub struct Use {
    /// The block's address.
    pub block: u64,
    pub bytes: Range<usize>,
    pub writes: bool,
}

struct Pending {
    queue: u64,
    used: Use,
    place: Option<Place>,
}

#[derive(Default)]
pub struct Queues(Vec<Pending>);

impl Queues {
    /// Adds work of a queue, or of the host itself. The error is the place of earlier work that it may overtake.
    pub fn add(
        &mut self,
        queue: Option<u64>,
        used: Use,
        place: Option<&Place>,
    ) -> Result<(), Option<Place>> {
        if queue == Some(DEFAULT) {
            self.wait_for_all();
            return Ok(());
        }
        let conflicts = |earlier: &&Pending| {
            let Use { block, bytes, writes } = &earlier.used;
            let meets = *block == used.block
                && bytes.start < used.bytes.end
                && used.bytes.start < bytes.end;
            meets && (*writes || used.writes) && Some(earlier.queue) != queue
        };
        let overtaken = self.0.iter().find(conflicts).map(|earlier| earlier.place.clone());
        if let Some(queue) = queue {
            let is_alike = |earlier: &&mut Pending| {
                earlier.queue == queue
                    && earlier.used.block == used.block
                    && earlier.used.writes == used.writes
            };
            match self.0.iter_mut().find(is_alike) {
                Some(Pending { used: Use { bytes, .. }, .. }) => {
                    *bytes = bytes.start.min(used.bytes.start)..bytes.end.max(used.bytes.end)
                }
                None => self.0.push(Pending { queue, used, place: place.cloned() }),
            }
        }
        overtaken.map_or(Ok(()), Err)
    }

    pub fn wait_for(&mut self, queue: u64) {
        self.0.retain(|pending| pending.queue != queue && queue != DEFAULT);
    }

    pub fn wait_for_all(&mut self) {
        self.0.clear();
    }
}
