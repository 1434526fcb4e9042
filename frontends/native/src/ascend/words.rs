//! Reads the arguments of a request in turn. The numbers of pipes and memories are the vendor's.

use tileproof_device::program::Halt;
use tileproof_device::program::target::{Memory, Pipe};

use crate::notice::unmodelled;
use crate::wire::Argument;

/// A `pipe_t`.
#[derive(Clone, Copy)]
pub enum PipeName {
    One(Pipe),
    All,
    /// The cube core that does a vector core's products.
    Server,
}

pub struct Words<'a>(std::slice::Iter<'a, Argument>);

/// The headers have described something that makes no sense, from arguments that make none.
pub fn malformed() -> Halt {
    unmodelled("A call with such arguments")
}

impl<'a> Words<'a> {
    pub fn new(arguments: &'a [Argument]) -> Self {
        Self(arguments.iter())
    }

    pub fn is_empty(&self) -> bool {
        self.0.len() == 0
    }

    pub fn argument(&mut self) -> Result<Argument, Halt> {
        self.0.next().copied().ok_or_else(malformed)
    }

    pub fn int(&mut self) -> Result<i64, Halt> {
        match self.argument()? {
            Argument::Int(value, _) => Ok(value as i64),
            _ => Err(malformed()),
        }
    }

    pub fn count(&mut self) -> Result<usize, Halt> {
        self.int()?.try_into().map_err(|_| malformed())
    }

    pub fn flag(&mut self) -> Result<bool, Halt> {
        Ok(self.int()? != 0)
    }

    pub fn address(&mut self) -> Result<u64, Halt> {
        self.argument()?.address().ok_or_else(malformed)
    }

    pub fn text(&mut self) -> Result<&'static str, Halt> {
        match self.argument()? {
            Argument::Text(text) => Ok(text),
            _ => Err(malformed()),
        }
    }

    /// The one at this position among some choices.
    pub fn choice<T: Copy>(&mut self, choices: &[T]) -> Result<T, Halt> {
        choices.get(self.count()?).copied().ok_or_else(malformed)
    }

    pub fn pipe(&mut self) -> Result<PipeName, Halt> {
        Ok(PipeName::One(match self.int()? {
            0 => Pipe::Scalar,
            1 => Pipe::Vector,
            2 => Pipe::Cube,
            3 => Pipe::Mte1,
            4 => Pipe::Mte2,
            5 => Pipe::Mte3,
            6 => return Ok(PipeName::All),
            10 => Pipe::Fixpipe,
            15 => return Ok(PipeName::Server),
            _ => return Err(malformed()),
        }))
    }

    /// All that are left, as one text.
    pub fn sentence(&mut self) -> String {
        let spell = |argument: &Argument| match *argument {
            Argument::Text(text) => text.to_owned(),
            Argument::Int(value, _) => value.to_string(),
            Argument::Float(value, _) => value.to_string(),
            Argument::Pointer(..) | Argument::Other => String::new(),
        };
        self.0.by_ref().map(spell).collect()
    }
}

/// That of a `Hardware`, unless it is GM.
pub fn on_chip_memory(hardware: usize) -> Option<Memory> {
    use Memory::{BiasTable, FixpipeBuffer, L0A, L0B, L0C, L1, Ub};
    [Ub, L1, L0A, L0B, L0C, BiasTable, FixpipeBuffer].get(hardware.checked_sub(1)?).copied()
}
