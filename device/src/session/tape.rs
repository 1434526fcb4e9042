//! Recorded instructions, in a few bytes each.
//!
//! The trips of a loop dispatch the same *forms*: all of an instruction but where its regions lie, and which values
//! it computes. Each form is kept once.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::calls::hasher;
use super::cores::{Entry, Step};
use crate::program::target::{Memory, Pipe};
use crate::program::{
    Atomic, Call, Flag, Flaw, Instruction, Origin, Overlap, PipeSet, Region, Regions, Routine, Site,
};

/// The cost of a copy depends on where it starts, within this many bits.
const UNIT_BITS: i128 = 8 * 512;

#[derive(PartialEq, Eq, Hash)]
struct Form {
    pipe: Pipe,
    site: Site,
    step: &'static str,
    kind: Kind,
}

#[derive(PartialEq, Eq, Hash)]
#[allow(clippy::large_enum_variant)]
enum Kind {
    Set(Flag),
    Wait(Flag),
    Drain,
    Join(PipeSet),
    /// It has all that the checker reads of a call, and a hash of what only modelled time depends on.
    Call {
        name: &'static str,
        /// Its reads, writes and padding, each moved to the start of the first buffer.
        regions: SmallVec<[Region; 4]>,
        counts: [usize; 2],
        atomic: Option<Atomic>,
        flaw: Option<Flaw>,
        works_in_place: bool,
        is_one_to_one: bool,
        overlap: Overlap,
        has_constant: bool,
        is_auto_synced: bool,
        reads_ahead: bool,
        cost: u64,
    },
    /// By its address, since it is the last of its core.
    Halt(usize),
}

fn regions_of(call: &Call) -> impl Iterator<Item = &Region> {
    call.reads.iter().chain(&call.writes).chain(&call.padding)
}

fn hash_of_cost(routine: &Routine) -> u64 {
    let mut hasher = hasher();
    routine.is_scalar_loop.hash(&mut hasher);
    for operation in &routine.operations {
        operation.kind.hash(&mut hasher);
        for view in operation.read_views().chain(&operation.writes) {
            (view.ty, &view.axes, view.buffer.memory).hash(&mut hasher);
            if matches!(view.buffer.memory, Memory::Gm | Memory::Gdram) {
                (view.buffer.index, view.first_bit() % UNIT_BITS).hash(&mut hasher);
            }
        }
    }
    hasher.finish()
}

impl Form {
    fn of(entry: &Entry) -> Self {
        let kind = match &entry.step {
            Step::Set(flag) => Kind::Set(*flag),
            Step::Wait(flag) => Kind::Wait(*flag),
            Step::Drain => Kind::Drain,
            Step::Join(pipes) => Kind::Join(*pipes),
            Step::Halt(halt) => Kind::Halt(Arc::as_ptr(halt).addr()),
            Step::Call(call) => Kind::Call {
                name: call.routine.name,
                regions: regions_of(call).map(|region| region.moved_to(0, 0)).collect(),
                counts: [call.reads.len(), call.writes.len()],
                atomic: call.routine.atomic,
                flaw: call.routine.flaw.clone(),
                works_in_place: call.works_in_place,
                is_one_to_one: call.is_one_to_one,
                overlap: call.routine.overlap,
                has_constant: call.routine.constant.is_some(),
                is_auto_synced: call.routine.is_auto_synced,
                reads_ahead: call.routine.reads_ahead,
                cost: hash_of_cost(&call.routine),
            },
        };
        Self { pipe: entry.pipe, site: entry.origin.site, step: entry.origin.step, kind }
    }
}

/// The forms of one launch.
#[derive(Default)]
pub(super) struct Forms {
    numbers: HashMap<Form, u32>,
    /// The first instruction of each.
    firsts: Vec<Entry>,
}

impl Forms {
    pub fn len(&self) -> usize {
        self.firsts.len()
    }

    pub fn into_list(self) -> Vec<Entry> {
        self.firsts
    }
}

/// One instruction.
struct Slot {
    form: u32,
    /// Its first word.
    start: u32,
    tile: Option<u32>,
}

/// The instructions of one core.
#[derive(Default)]
pub(super) struct Tape {
    slots: Vec<Slot>,
    /// For each call: its identity and its loads, and then the buffer and the offset of each region.
    words: Vec<u64>,
}

impl Tape {
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    pub fn push(&mut self, forms: &mut Forms, entry: &Entry) {
        let form = *forms.numbers.entry(Form::of(entry)).or_insert_with(|| {
            forms.firsts.push(entry.clone());
            forms.firsts.len() as u32 - 1
        });
        self.slots.push(Slot { form, start: self.words.len() as u32, tile: entry.origin.tile });
        if let Step::Call(call) = &entry.step {
            self.words.extend([call.identity, call.loads.into()]);
            self.words.extend(
                regions_of(call)
                    .flat_map(|region| [region.buffer() as u64, region.offset() as u64]),
            );
        }
    }

    /// `firsts` has the first instruction of each form.
    pub fn play(&self, firsts: &[Entry], range: Range<usize>) -> impl Iterator<Item = Instruction> {
        self.slots[range].iter().map(|slot| {
            let first = &firsts[slot.form as usize];
            let step = match &first.step {
                Step::Call(call) => {
                    Step::Call(Arc::new(moved(call, &self.words[slot.start as usize..])))
                }
                other => other.clone(),
            };
            Entry { pipe: first.pipe, step, origin: Origin { tile: slot.tile, ..first.origin } }
                .instruction()
        })
    }
}

/// The call of this form that the first words tell of.
fn moved(first: &Call, words: &[u64]) -> Call {
    let mut places = words[2..].as_chunks().0.iter();
    let mut moved = |regions: &Regions| {
        let pairs = regions.iter().zip(&mut places);
        pairs
            .map(|(region, &[buffer, offset])| region.moved_to(buffer as u32, offset as usize))
            .collect()
    };
    Call {
        routine: first.routine.clone(),
        reads: moved(&first.reads),
        writes: moved(&first.writes),
        padding: moved(&first.padding),
        identity: words[0],
        loads: words[1] as u32,
        ..*first
    }
}
