//! A program that can still be edited.

use tileproof_device::program::target::Pipe;
use tileproof_device::program::{
    Barrier, Builder, Core, Flag, FlagDepth, Layout, Op, Program, Region, Site, Stream,
};

use super::setting::{Name, Setting};

#[derive(Clone)]
#[allow(clippy::large_enum_variant)]
pub(super) enum Statement {
    One(Pipe, Op),
    /// A copy that waits for the whole core, before and after.
    BlockingCopy {
        to: Region,
        from: Region,
    },
    Barrier(Barrier),
}

#[derive(Clone)]
pub(super) struct Line {
    pub core: Core,
    /// Cores and trips that run the same line of the imagined source have the same number.
    pub number: u32,
    /// The trip of the loop that it stands in.
    pub trip: Option<usize>,
    pub statement: Statement,
}

pub(super) struct Draft {
    pub setting: Setting,
    /// Its flags are only the barriers.
    pub layout: Layout,
    /// Each core dispatches its own in this order.
    pub lines: Vec<Line>,
    /// The trip that new lines stand in.
    pub trip: Option<usize>,
    /// Each declared flag, with its setters and its waiters.
    pub flags: Vec<(Flag, Vec<Core>, Vec<Core>)>,
    buffers: Vec<(Core, Name, Region)>,
    builder: Builder,
    last_number: u32,
}

impl Draft {
    pub fn new(setting: Setting) -> Self {
        // A builder shows its layout only once it is finished, so a second one is spent on that.
        let layout = setting.declare().0.build().layout().clone();
        let (builder, buffers) = setting.declare();
        let lines = Vec::new();
        let flags = Vec::new();
        Self { setting, layout, lines, trip: None, flags, buffers, builder, last_number: 0 }
    }

    /// The buffers that a worker can name, each as a whole.
    pub fn buffers(&self, core: Core) -> impl Iterator<Item = (Name, Region)> {
        let own = self.buffers.iter().filter(move |(user, ..)| *user == core);
        own.map(|&(_, name, whole)| (name, whole))
    }

    pub fn buffer(&self, core: Core, name: Name) -> Option<Region> {
        self.buffers(core).find(|&(known, _)| known == name).map(|(_, whole)| whole)
    }

    /// What `core` calls the buffer of a region, if it can reach it.
    pub fn name_of(&self, core: Core, region: &Region) -> Option<Name> {
        self.buffers(core).find(|(_, whole)| whole.buffer() == region.buffer()).map(|named| named.0)
    }

    pub fn flag(&mut self, setters: &[Core], waiters: &[Core], depth: FlagDepth) -> Flag {
        let name = format!("f{}", self.layout.flags.len() + self.flags.len());
        let flag = self.builder.flag(&name, setters, waiters, depth);
        self.flags.push((flag, setters.to_vec(), waiters.to_vec()));
        flag
    }

    pub fn new_number(&mut self) -> u32 {
        self.last_number += 1;
        self.last_number
    }

    pub fn push(&mut self, core: Core, number: u32, statement: Statement) {
        self.lines.push(Line { core, number, trip: self.trip, statement });
    }

    /// Appends a new line, which each of `cores` runs.
    pub fn push_all(&mut self, cores: &[Core], statement: &Statement) {
        let number = self.new_number();
        for &core in cores {
            self.push(core, number, statement.clone());
        }
    }

    pub fn finish(mut self) -> Program {
        for &core in &self.layout.cores {
            let own: Vec<_> = self.lines.iter().filter(|line| line.core == core).cloned().collect();
            let stream = self.builder.stream(core);
            for run in own.chunk_by(|a, b| a.trip.is_some() == b.trip.is_some()) {
                if run[0].trip.is_none() {
                    emit(stream, run);
                } else {
                    let trips: Vec<_> =
                        run.chunk_by(|a, b| a.trip == b.trip).map(Vec::from).collect();
                    stream.repeat(trips.len(), move |stream, trip| emit(stream, &trips[trip]));
                }
            }
        }
        self.builder.build()
    }
}

fn emit(stream: &mut Stream, lines: &[Line]) {
    for line in lines {
        match line.statement.clone() {
            Statement::One(pipe, op) => stream.emit_from(
                Site::Text { line: line.number, frame: Default::default() },
                pipe,
                op,
            ),
            Statement::BlockingCopy { to, from } => stream.copy(to, from),
            Statement::Barrier(barrier) => stream.barrier(barrier),
        }
    }
}
