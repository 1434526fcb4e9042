//! Ascend C's `TQue`: buffers that one pipe fills and another empties, guarded by events.

use std::collections::HashMap;

use tileproof_tensor::DType;

use crate::program::target::{Memory, Pipe};
use crate::program::{Builder, Core, Flag, Region, Stream};

/// Hands out one core's buffers and event ids, as `TPipe` does.
pub(super) struct Pool<'b> {
    pub builder: &'b mut Builder,
    pub core: Core,
    ids: HashMap<[Pipe; 2], u8>,
}

impl<'b> Pool<'b> {
    pub fn new(builder: &'b mut Builder, core: Core) -> Self {
        Self { builder, core, ids: HashMap::new() }
    }

    pub fn buffer(&mut self, memory: Memory, name: &str, dtype: DType, len: usize) -> Region {
        self.builder.alloc(self.core, memory, name, dtype, &[len])
    }

    /// A queue from `producer` to `consumer`, whose entries each come from one call of `entry`.
    pub fn queue<T>(
        &mut self,
        [producer, consumer]: [Pipe; 2],
        depth: usize,
        entry: impl Fn(&mut Self) -> T,
    ) -> Queue<T> {
        let entries = (0..depth).map(|_| Entry {
            buffers: entry(self),
            filled: self.event(producer, consumer),
            freed: self.event(consumer, producer),
        });
        Queue { entries: entries.collect(), credits: depth, producer, consumer }
    }

    fn event(&mut self, from: Pipe, to: Pipe) -> Flag {
        let id = self.ids.entry([from, to]).or_default();
        *id += 1;
        self.builder.event(self.core, from, to, *id - 1)
    }
}

struct Entry<T> {
    buffers: T,
    filled: Flag,
    freed: Flag,
}

/// Uses are numbered from 0, and take the entries in turn. Each use is allocated, enqueued, dequeued
/// and freed, in that order. An event is then set again only after it has been waited for.
pub(super) struct Queue<T = Region> {
    entries: Vec<Entry<T>>,
    /// How many uses begin without a wait: one for each entry.
    pub credits: usize,
    producer: Pipe,
    consumer: Pipe,
}

impl<T: Copy> Queue<T> {
    fn entry(&self, usage: usize) -> &Entry<T> {
        &self.entries[usage % self.entries.len()]
    }

    pub fn buffers(&self, usage: usize) -> T {
        self.entry(usage).buffers
    }

    /// An entry's first use has nothing to wait for.
    #[track_caller]
    pub fn alloc(&self, stream: &mut Stream, usage: usize) -> T {
        if usage >= self.credits {
            stream.wait(self.producer, self.entry(usage).freed);
        }
        self.buffers(usage)
    }

    #[track_caller]
    pub fn enqueue(&self, stream: &mut Stream, usage: usize) {
        stream.set(self.producer, self.entry(usage).filled);
    }

    #[track_caller]
    pub fn dequeue(&self, stream: &mut Stream, usage: usize) -> T {
        stream.wait(self.consumer, self.entry(usage).filled);
        self.buffers(usage)
    }

    #[track_caller]
    pub fn free(&self, stream: &mut Stream, usage: usize) {
        stream.set(self.consumer, self.entry(usage).freed);
    }

    /// Allocates, lets `fill` produce, enqueues and dequeues.
    #[track_caller]
    pub fn pass(&self, stream: &mut Stream, usage: usize, fill: impl FnOnce(&mut Stream, T)) -> T {
        let buffers = self.alloc(stream, usage);
        fill(stream, buffers);
        self.enqueue(stream, usage);
        self.dequeue(stream, usage)
    }

    /// After this many uses: waits out the last frees, so that no event is left set.
    #[track_caller]
    pub fn close(&self, stream: &mut Stream, uses: usize) {
        for usage in 0..uses.min(self.credits) {
            stream.wait(self.producer, self.entry(usage).freed);
        }
    }
}

/// Zeroes the buffers of the queues that have padding, which no load writes.
pub(super) fn clear_padded<'q>(
    stream: &mut Stream,
    queues: impl IntoIterator<Item = (&'q Queue, bool)>,
) {
    let padded = queues.into_iter().filter(|&(_, has_padding)| has_padding);
    let buffers: Vec<_> =
        padded.flat_map(|(queue, _)| &queue.entries).map(|entry| entry.buffers).collect();
    stream.step("clear padding");
    buffers.iter().for_each(|&buffer| stream.fill(buffer, 0.0));
    if !buffers.is_empty() {
        stream.sync();
    }
}
