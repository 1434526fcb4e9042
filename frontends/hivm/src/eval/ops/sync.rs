//! Events, barriers, unit flags, and the flags between cores.

use std::collections::HashMap;
use std::ops::Range;

use tileproof_device::program::target::Pipe;
use tileproof_device::program::{Flag, FlagDepth, FlagSpec, has_event};

use super::atomic::Control;
use super::{Flow, Step, Stop};
use crate::eval::record::{Act, Note};
use crate::eval::view::View;

const EVENTS: u32 = 8;
const CROSS_CORE_IDS: i64 = 16;
/// Ids past the events': for an order inside one op, and from the next on for unit flags.
const WITHIN_OP: u32 = EVENTS;

/// Who takes part in a flag between cores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Mode {
    /// A cube core and its vector cores signal one another.
    Block,
    /// A block's vector cores meet.
    SubBlocks,
    /// All cores of one kind meet.
    Launch,
}

/// The mode, the id, and the first of the cores that set it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ChannelName(Mode, i64, usize);

pub struct Channel {
    setters: Vec<usize>,
    /// By core: its sets, and its waits.
    sets: HashMap<usize, u64>,
    waits: HashMap<usize, u64>,
    flag: Option<Flag>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum UnitFlag {
    Off,
    /// It waits for its turn, and keeps it.
    Keeps,
    /// It waits for its turn, and passes it on.
    Passes,
}

/// Some bytes of L0C, on which the cube and the fixpipe take turns.
struct Handshake {
    bytes: Range<usize>,
    /// For the cube and then the fixpipe: it has its turn without waiting. The cube starts with one.
    has_turn: [bool; 2],
    /// Turns that the fixpipe has passed, and the cube has not taken.
    returned: i64,
    /// The rows of fractals, and the strips, that the last product wrote.
    fractals: Vec<i64>,
    /// The line of the last product, if its flag was off.
    unflagged: Option<u32>,
}

#[derive(Default)]
pub struct SyncState {
    pub(super) control: Control,
    handshakes: Vec<Handshake>,
    /// For each id, a meeting that the core has joined and not yet waited for.
    meetings: HashMap<i64, (Mode, u64)>,
    /// For each id, the mode in which the core has waited.
    waited: HashMap<i64, Mode>,
}

/// How many fractals of 16 × 16 go down and across a [`Matrix`](super::transfer::Matrix), or a whole tiled buffer.
fn fractals(matrix: &View) -> Vec<i64> {
    let whole = |size: i64| size.saturating_add(15) / 16;
    match *matrix.axes {
        [(rows, _), (strips, _), _] => vec![whole(rows), strips],
        [(strips, _), (rows, _), _, _] => vec![rows, strips],
        _ => matrix.sizes().into_iter().map(whole).collect(),
    }
}

impl Step<'_, '_> {
    fn pipe(&self, attribute: &str) -> Flow<Pipe> {
        Ok(match self.op.case(attribute).unwrap_or_default() {
            "PIPE_S" => Pipe::Scalar,
            "PIPE_V" => Pipe::Vector,
            "PIPE_M" => Pipe::Cube,
            "PIPE_MTE1" => Pipe::Mte1,
            "PIPE_MTE2" => Pipe::Mte2,
            "PIPE_MTE3" => Pipe::Mte3,
            "PIPE_FIX" => Pipe::Fixpipe,
            other => return Err(self.unsupported(&format!("on {other}"))),
        })
    }

    fn id(&mut self, what: &str) -> Flow<i64> {
        self.mixed(self.op.sync_id().ok_or_else(|| self.mismatch())?, what)
    }

    pub(super) fn pipe_barrier(&mut self) -> Flow {
        match self.op.case("pipe") {
            Some("PIPE_ALL") => self.emit(Pipe::Scalar, Act::JoinAll),
            Some("PIPE_S") => {}
            _ => self.emit(self.pipe("pipe")?, Act::Drain),
        }
        Ok(())
    }

    pub(super) fn event(&mut self, sets: bool) -> Flow {
        let id = self.id("The event")?;
        self.signal(sets, self.pipe("set_pipe")?, self.pipe("wait_pipe")?, id)
    }

    /// Sets an event, or waits for it.
    pub(super) fn signal(&mut self, sets: bool, from: Pipe, to: Pipe, id: i64) -> Flow {
        let Some(id) = u32::try_from(id).ok().filter(|&id| id < EVENTS) else {
            return Err(Stop::Fault(format!("its event is {id}, and ids run from 0 to 7")));
        };
        if !has_event(self.core.sub_block, from, to) && !self.world.launch.kernel.is_unsplit {
            let core = if self.core.sub_block.is_some() { "vector" } else { "cube" };
            return Err(Stop::Fault(format!("a {core} core has no event from {from} to {to}")));
        }
        if self.world.records_cores() {
            self.flag(sets, [from, to], id, FlagDepth::Bit, || {
                format!("event {id} from {from} to {to}")
            });
        }
        Ok(())
    }

    fn flag(
        &mut self,
        sets: bool,
        [from, to]: [Pipe; 2],
        id: u32,
        depth: FlagDepth,
        name: impl FnOnce() -> String,
    ) {
        let Some(recorder) = &mut self.world.recorder else { return };
        let flag = recorder.flag((self.core.index, from, to, id), depth, name);
        if sets { self.emit(from, Act::Set(flag)) } else { self.emit(to, Act::Wait(flag)) }
    }

    pub(super) fn order_within_op(&mut self, from: Pipe, to: Pipe) {
        for sets in [true, false] {
            self.signal_within_op(sets, from, to);
        }
    }

    /// Half of an order that no event of the kernel's can disturb.
    pub(super) fn signal_within_op(&mut self, sets: bool, from: Pipe, to: Pipe) {
        let name = || format!("the library's own event from {from} to {to}");
        self.flag(sets, [from, to], WITHIN_OP, FlagDepth::Unlimited, name);
    }

    /// The first true condition picks the mode. With none true, the flag is off.
    pub(super) fn unit_flag_mode(&mut self) -> Flow<UnitFlag> {
        let conditions = self.integers(self.op.group("unit_flag_cond"), "The unit flag")?;
        let chosen =
            if conditions.is_empty() { Some(0) } else { conditions.iter().position(|&c| c != 0) };
        match chosen.and_then(|chosen| self.op.cases("unit_flag_mode").nth(chosen)) {
            None | Some("DISABLED") => Ok(UnitFlag::Off),
            Some("ENABLED_WITHOUT_UPDATE") => Ok(UnitFlag::Keeps),
            Some("ENABLED_WITH_UPDATE") => Ok(UnitFlag::Passes),
            Some(other) => Err(self.unsupported(&format!("with the unit flag {other}"))),
        }
    }

    /// The position of the handshake on the bytes of a view.
    fn handshake(&mut self, sums: &View) -> usize {
        let start = sums.buffer.address;
        let bytes = start..start.saturating_add(sums.buffer.bytes.unwrap_or(0).max(1));
        let all = &mut self.core.sync.handshakes;
        let known = all
            .iter()
            .position(|known| known.bytes.start < bytes.end && bytes.start < known.bytes.end);
        known.unwrap_or_else(|| {
            all.push(Handshake {
                bytes,
                has_turn: [true, false],
                returned: 0,
                fractals: Vec::new(),
                unflagged: None,
            });
            all.len() - 1
        })
    }

    fn unit_flag(&mut self, sets: bool, pipes: [Pipe; 2], handshake: usize) {
        let address = self.core.sync.handshakes[handshake].bytes.start;
        let name =
            || format!("the unit flag of L0C[{address:#x}], from {} to {}", pipes[0], pipes[1]);
        self.flag(sets, pipes, WITHIN_OP + 1 + handshake as u32, FlagDepth::Unlimited, name);
    }

    /// Before a product or a fixpipe, on the matrix `sums`.
    pub(super) fn take_unit_flag(&mut self, pipe: Pipe, sums: &View, mode: UnitFlag) {
        let Some(line) = self.world.records_cores().then(|| self.core.line()) else { return };
        let (position, is_cube) = (self.handshake(sums), pipe == Pipe::Cube);
        let handshake = &mut self.core.sync.handshakes[position];
        if is_cube {
            handshake.unflagged = (mode == UnitFlag::Off).then_some(line);
            handshake.fractals = fractals(sums);
        } else if mode == UnitFlag::Passes
            && !handshake.fractals.is_empty()
            && handshake.fractals != fractals(sums)
            && let Some(recorder) = &mut self.world.recorder
        {
            recorder.obstacles = vec![format!(
                "line {line}: This fixpipe takes other parts of L0C than the product wrote. Each part has \
                 its own unit flag, which is not modelled."
            )];
        }
        if mode == UnitFlag::Off
            || std::mem::replace(&mut handshake.has_turn[usize::from(!is_cube)], true)
        {
            return;
        }
        handshake.returned -= i64::from(is_cube);
        let text = "the last product here has its unit flag off, so it never hands over";
        let note = handshake.unflagged.map(|other_line| Note { line, other_line, text });
        if let Some((recorder, note)) = self.world.recorder.as_mut().zip(note)
            && !recorder.notes.contains(&note)
        {
            recorder.notes.push(note);
        }
        self.unit_flag(false, [if is_cube { Pipe::Fixpipe } else { Pipe::Cube }, pipe], position);
    }

    /// After it.
    pub(super) fn pass_unit_flag(&mut self, pipe: Pipe, sums: &View, mode: UnitFlag) {
        if mode != UnitFlag::Passes || !self.world.records_cores() {
            return;
        }
        let (position, is_cube) = (self.handshake(sums), pipe == Pipe::Cube);
        let handshake = &mut self.core.sync.handshakes[position];
        handshake.has_turn[usize::from(!is_cube)] = false;
        handshake.returned += i64::from(!is_cube);
        self.unit_flag(true, [pipe, if is_cube { Pipe::Fixpipe } else { Pipe::Cube }], position);
    }

    /// A launch ends as it starts, with the cube's turn. That is no leak, but a turn that the fixpipe keeps is.
    pub fn close_flags(&mut self) {
        for position in 0..self.core.sync.handshakes.len() {
            let Handshake { returned, has_turn, .. } = self.core.sync.handshakes[position];
            if returned > 0 {
                self.unit_flag(false, [Pipe::Fixpipe, Pipe::Cube], position);
            } else if has_turn[1] {
                self.unit_flag(true, [Pipe::Cube, Pipe::Fixpipe], position);
            }
        }
    }

    /// A set states its mode. A wait is for the meeting that its core last joined under that id, and
    /// otherwise for the other kind of core.
    pub(super) fn cross_core(&mut self, sets: bool) -> Flow {
        let (id, pipe) = (self.id("The flag")?, self.pipe(if sets { "tpipe" } else { "pipe" })?);
        if self.world.launch.kernel.is_unsplit {
            return if self.world.recorder.is_none() {
                Ok(())
            } else {
                Err(self.unsupported("before the split"))
            };
        } else if !(0..CROSS_CORE_IDS).contains(&id) {
            return Err(Stop::Fault(format!("its flag is {id}, and ids run from 0 to 15")));
        }
        let other_side = if self.core.sub_block.is_some() { "CUBE" } else { "VECTOR" };
        if self.op.case("tcore_type") == Some(other_side) {
            return Err(self.unsupported("that names the other kind of core"));
        }
        let joined = self.core.sync.meetings.get(&id).filter(|(_, open)| *open > 0);
        let mode = match self.op.case("tsync_instr_mode") {
            Some("INTER_BLOCK_SYNCHRONIZATION") => Mode::Launch,
            Some("INTER_SUBBLOCK_SYNCHRONIZATION") => Mode::SubBlocks,
            _ if sets => Mode::Block,
            _ => joined.map_or(Mode::Block, |&(mode, _)| mode),
        };
        if !sets && self.core.sync.waited.insert(id, mode).is_some_and(|earlier| earlier != mode) {
            return Err(self.unsupported("on an id that is used in two modes"));
        }
        let (core, is_synchronised) = (self.core.index, self.world.is_synchronised);
        let channel = self.channel(mode, id, sets)?;
        let waits = channel.waits.get(&core).copied().unwrap_or(0);
        let is_behind = |setter| channel.sets.get(setter).is_none_or(|&sets| sets <= waits);
        if !sets && is_synchronised && channel.setters.iter().any(is_behind) {
            return Err(Stop::Blocked);
        }
        *(if sets { &mut channel.sets } else { &mut channel.waits }).entry(core).or_default() += 1;
        if let Some(flag) = channel.flag {
            self.emit(pipe, if sets { Act::Set(flag) } else { Act::Wait(flag) });
        }
        if mode != Mode::Block {
            let (known, open) = self.core.sync.meetings.entry(id).or_insert((mode, 0));
            (*known, *open) = (mode, if sets { *open + 1 } else { open.saturating_sub(1) });
        }
        Ok(())
    }

    fn channel(&mut self, mode: Mode, id: i64, sets: bool) -> Flow<&mut Channel> {
        let (launch, block, is_cube) =
            (self.world.launch, self.core.block, self.core.sub_block.is_none());
        let vectors = launch.kernel.vectors;
        let cores = move |block: usize, is_cube: bool| {
            let first = block * (1 + vectors);
            if is_cube { first..first + 1 } else { first + 1..first + 1 + vectors }
        };
        let blocks = if mode == Mode::Launch { 0..launch.blocks } else { block..block + 1 };
        let from_cube = if mode == Mode::Block { is_cube == sets } else { is_cube };
        if mode == Mode::Launch && launch.blocks > launch.kernel.blocks_at_once() {
            let cause = format!(
                "all {} blocks must meet here, but the device runs fewer at once",
                launch.blocks
            );
            return Err(Stop::Fault(cause));
        } else if mode == Mode::SubBlocks && is_cube {
            return Err(Stop::Fault("a cube core has no sub-blocks to meet".to_owned()));
        }
        let name = ChannelName(mode, id, cores(blocks.start, from_cube).start);
        Ok(self.world.channels.entry(name).or_insert_with(|| {
            let parties = |is_cube| {
                blocks.clone().flat_map(|block| cores(block, is_cube)).collect::<Vec<_>>()
            };
            let (setters, waiters) =
                (parties(from_cube), parties(from_cube != (mode == Mode::Block)));
            let flag = self.world.recorder.as_mut().map(|recorder| {
                let (name, depth) = (
                    format!("cross-core flag {id}"),
                    FlagDepth::Counter(CROSS_CORE_IDS as u32 - 1),
                );
                let setters = setters.clone();
                recorder.layout().add_flag(FlagSpec {
                    name,
                    setters,
                    waiters,
                    depth,
                    pipes: Default::default(),
                })
            });
            Channel { setters, sets: HashMap::new(), waits: HashMap::new(), flag }
        }))
    }
}
