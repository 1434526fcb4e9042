//! Events, barriers, unit flags, and the flags between cores.

use tileproof_device::program::CrossCoreMode;
use tileproof_device::program::target::Pipe;
use tileproof_device::session::UnitFlag;

use super::{Flow, Step};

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
            Some("PIPE_ALL") => self.dispatch().sync(Pipe::ALL),
            Some("PIPE_S") => {}
            _ => {
                let pipe = self.pipe("pipe")?;
                self.dispatch().pipe_barrier(pipe);
            }
        }
        Ok(())
    }

    pub(super) fn event(&mut self, sets: bool) -> Flow {
        let id = self.id("The event")?;
        let pipes = [self.pipe("set_pipe")?, self.pipe("wait_pipe")?];
        if sets { self.set_event(pipes, id) } else { self.wait_event(pipes, id) }
    }

    /// Before the split, one function has the pipes of both kinds of core, and its events mean nothing yet.
    fn has_events(&self) -> bool {
        !self.shared.launch.kernel.is_unsplit || self.session.records_cores()
    }

    pub(super) fn set_event(&mut self, pipes: [Pipe; 2], id: i64) -> Flow {
        if self.has_events() { Ok(self.dispatch().set_event(pipes, id)?) } else { Ok(()) }
    }

    pub(super) fn wait_event(&mut self, pipes: [Pipe; 2], id: i64) -> Flow {
        if self.has_events() { Ok(self.dispatch().wait_event(pipes, id)?) } else { Ok(()) }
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

    /// A set states its mode, and a wait need not.
    pub(super) fn cross_core(&mut self, sets: bool) -> Flow {
        let id = self.id("The flag")?;
        let pipe = self.pipe(if sets { "tpipe" } else { "pipe" })?;
        if self.shared.launch.kernel.is_unsplit {
            return if self.session.records() {
                Err(self.unsupported("before the split"))
            } else {
                Ok(())
            };
        }
        let other_side = if self.core.id.sub_block().is_some() { "CUBE" } else { "VECTOR" };
        if self.op.case("tcore_type") == Some(other_side) {
            return Err(self.unsupported("that names the other kind of core"));
        }
        let mode = match self.op.case("tsync_instr_mode") {
            Some("INTER_BLOCK_SYNCHRONIZATION") => Some(CrossCoreMode::AllOfKind),
            Some("INTER_SUBBLOCK_SYNCHRONIZATION") => Some(CrossCoreMode::VectorPair),
            _ => None,
        };
        Ok(match sets {
            true => self.dispatch().set_cross_core(
                pipe,
                mode.unwrap_or(CrossCoreMode::CubeAndVectors),
                id,
            ),
            false => self.dispatch().wait_cross_core(pipe, mode, id),
        }?)
    }
}
