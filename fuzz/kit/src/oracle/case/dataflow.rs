//! Straight-line programs: random work, and then the output piece by piece.

use tileproof_device::program::target::{Memory, Pipe};
use tileproof_device::program::{Core, Op, PipeSet};

use super::draft::{Draft, Statement};
use super::setting::{Name, Setting};
use super::sync::Synchroniser;
use super::work::{Author, Taste};
use crate::oracle::dice::Dice;

/// What keeps the instructions of a program apart.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Discipline {
    /// Flags, drains, joins and barriers.
    Synchronised,
    /// Only their footprints, which interleave closely.
    Disjoint,
    /// Nothing.
    Careless,
}

struct Writer {
    draft: Draft,
    taste: Taste,
    discipline: Discipline,
    synchroniser: Synchroniser,
    /// Two cores that run the same lines.
    twins: Option<[Core; 2]>,
}

pub(super) fn draft(dice: &mut Dice, discipline: Discipline) -> Draft {
    let pieces = dice.pick(&[0, 0, 1, 2, 3]);
    let piece_len = dice.pick(&[1, 2, 4]);
    let draft = Draft::new(Setting::choose(dice, pieces * piece_len));
    let workers = draft.setting.workers.clone();
    let twins = workers.first_chunk().copied().filter(|_| dice.one_in(4));
    let taste = Taste::choose(dice);
    let synchroniser = Synchroniser::default();
    let mut writer = Writer { draft, taste, discipline, synchroniser, twins };
    for _ in 0..2 + dice.below(if twins.is_some() { 3 } else { 8 }) {
        let core = dice.pick(&workers);
        let Writer { draft, taste, synchroniser, .. } = &writer;
        let accepts =
            |op: &Op| discipline != Discipline::Disjoint || !synchroniser.clashes(draft, op);
        let work = Author { dice, draft, taste, core }.instruction(accepts);
        writer.append(dice, core, work);
    }
    let interleaves = dice.one_in(2);
    for piece in 0..pieces {
        let core = dice.pick(&workers);
        let Writer { draft, taste, .. } = &writer;
        let (start, stride) = if interleaves { (piece, pieces) } else { (piece * piece_len, 1) };
        let to = draft.buffer(core, Name::Output).map(|y| y.strided(start, &[(piece_len, stride)]));
        let work = to.and_then(|to| Author { dice, draft, taste, core }.copy_to(to));
        writer.append(dice, core, work);
    }
    writer.draft
}

/// One core whose pipes all work on one local buffer, with a join here and there. A join often
/// comes just too late for one instruction, and in time for the next.
pub(super) fn crowded(dice: &mut Dice) -> Draft {
    let mut draft = Draft::new(Setting::choose(dice, 0));
    let core = draft.setting.workers[0];
    let taste = Taste::local(dice);
    let is_local = |op: &Op| op.destination().is_some_and(|to| to.memory() == Memory::Nram);
    for _ in 0..3 + dice.below(4) {
        let work = Author { dice, draft: &draft, taste: &taste, core }.instruction(is_local);
        let Some((pipe, op)) = work else { continue };
        let join = Op::Join(PipeSet::of(&[pipe]));
        let join = dice.one_in(2).then_some((Pipe::Scalar, join));
        for (pipe, op) in join.into_iter().chain([(pipe, op)]) {
            draft.push_all(&[core], &Statement::One(pipe, op));
        }
    }
    draft
}

impl Writer {
    fn append(&mut self, dice: &mut Dice, core: Core, work: Option<(Pipe, Op)>) {
        let Some((pipe, op)) = work else { return };
        let twins = self.twins.filter(|twins| twins.contains(&core));
        let imitation = twins.into_iter().flatten().find(|&twin| twin != core).and_then(|twin| {
            let mut author = Author { dice, draft: &self.draft, taste: &self.taste, core: twin };
            let has_pipe = self.draft.layout.kind(twin.index()).pipe(pipe).is_some();
            Some((twin, author.imitate(core, pipe, &op).filter(|_| has_pipe)?))
        });
        let number = self.draft.new_number();
        for (core, op) in [(core, op)].into_iter().chain(imitation) {
            match self.discipline {
                Discipline::Careless => self.draft.push(core, number, Statement::One(pipe, op)),
                _ => self.synchroniser.append(dice, &mut self.draft, (core, pipe), number, op),
            }
        }
    }
}
