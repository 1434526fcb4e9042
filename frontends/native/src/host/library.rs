//! Calls one function of a program that is used as a library. Its state lasts from call to call.

use std::sync::Arc;

use tileproof_device::program::Halt;

use super::{Host, Rest};
use crate::Shape;
use crate::SourceError;
use crate::build::Built;
use crate::heap::Block;
use crate::image::{Invocation, Number, Placed, Value};
use crate::notice::{Event, Notice};
use crate::process::Output;
use crate::wire::Command;

/// No queue of the user's has this handle. It marks the launch of a kernel that is itself the function called.
const DIRECT: u64 = u64::MAX;

/// A buffer of the device's that lasts for one call.
#[derive(Clone, Debug)]
pub enum Buffer {
    /// It starts with these bytes, and is read back.
    Filled(Vec<u8>),
    /// It has so many bytes that nothing has written, and is read back.
    Output(usize),
    /// The same, but it is not read back.
    Workspace(usize),
}

/// What a call that reached its end gave.
#[derive(Clone, Debug)]
pub struct Returned {
    /// `None` for `void`.
    pub result: Option<Number>,
    /// What each buffer holds. That of a workspace is empty.
    pub buffers: Vec<Vec<u8>>,
}

impl Host {
    /// Runs the constructors of its global variables. `None` if it does not get past them.
    pub fn open_library(
        built: Arc<Built>,
        output: Output,
        tell: &mut dyn FnMut(Event),
    ) -> Result<Option<Self>, SourceError> {
        let mut host = Self::start(built, &[], output, true)?;
        let rest = host.serve(tell, &mut |_| true);
        Ok(host.registers(rest, tell).map(|_| host))
    }

    /// Whether it belongs to this process, and not to one that this was forked from.
    pub fn is_own(&self) -> bool {
        self.process.is_own()
    }

    /// Calls a host function, or with a shape launches a kernel. `slot` is left empty if the library cannot go on, and
    /// there is then no result.
    pub fn call(
        slot: &mut Option<Self>,
        name: &str,
        shape: Option<Shape>,
        values: &[Value],
        buffers: Vec<Buffer>,
        tell: &mut dyn FnMut(Event),
    ) -> Result<Option<Returned>, SourceError> {
        let Some(host) = slot else { return Ok(None) };
        let signature = host.built.image.signature(name)?;
        let words = shape.map(|shape| host.built.chip.words_of(shape)).transpose()?;
        let [x, y, z, task_type] = words.unwrap_or_default();
        let mut names = vec![None; buffers.len()];
        let built = host.built.clone();
        Invocation::of(&built.image, &signature, values, &mut |placed, parameter| {
            if let Placed::Buffer(buffer) = placed {
                names[buffer].get_or_insert_with(|| Arc::from(parameter));
            }
            0
        })?;
        // From here on, an error or an interrupt leaves it in no state to go on.
        let Some(mut host) = slot.take() else { return Ok(None) };
        let is_read_back: Vec<_> =
            buffers.iter().map(|buffer| !matches!(buffer, Buffer::Workspace(_))).collect();
        let allocated = buffers
            .into_iter()
            .zip(names)
            .map(|(buffer, name)| host.allocate(name.unwrap_or_default(), buffer));
        let addresses: Vec<_> = allocated.collect::<Result<_, _>>()?;
        let mut made = Vec::new();
        let address_of = &mut |placed, name: &str| match placed {
            Placed::Buffer(buffer) => addresses[buffer],
            Placed::New(bytes) => {
                let address = host.allocate(name.into(), Buffer::Filled(bytes));
                let pointer = address.as_ref().copied().unwrap_or(0);
                made.push(address);
                pointer
            }
        };
        let invocation = Invocation::of(&built.image, &signature, values, address_of)?;
        let made: Vec<_> = made.into_iter().collect::<Result<_, _>>()?;
        host.process.send(
            Command::Invoke,
            signature.address,
            &invocation.into_bytes([x, y, z, task_type, DIRECT]),
        );
        let mut is_kernel = false;
        let rest = host.serve(tell, &mut |launch| {
            is_kernel |= launch.queue == DIRECT;
            launch.queue != DIRECT || shape.is_some()
        });
        match (is_kernel, shape) {
            (true, None) => {
                return Err(SourceError::Usage(format!(
                    "`{name}` is a kernel; use `launch`, which takes a grid"
                )));
            }
            (false, Some(_)) => {
                return Err(SourceError::Usage(format!(
                    "`{name}` is no kernel; use `call` for a host function"
                )));
            }
            _ => {}
        }
        let Some([integer, float]) = host.registers(rest, tell) else { return Ok(None) };
        host.queues.wait_for_all();
        for address in made {
            host.release(address, false, tell)?;
        }
        let released = addresses
            .into_iter()
            .zip(is_read_back)
            .map(|(address, is_read)| host.release(address, is_read, tell));
        let buffers = released.collect::<Result<_, _>>()?;
        *slot = Some(host);
        Ok(Some(Returned { result: signature.result_of(integer, float), buffers }))
    }

    /// Those that hold a function's result, if it has returned.
    fn registers(&mut self, rest: Rest, tell: &mut dyn FnMut(Event)) -> Option<[u64; 2]> {
        match rest {
            Rest::Returned { integer, float } => return Some([integer, float]),
            Rest::Ended => {
                let status = self.process.wait().unwrap_or(-1);
                tell(Event::Host(
                    None,
                    Notice::Halt(Halt::Crash(format!(
                        "it exits with status {status}, and does not return"
                    ))),
                ));
            }
            Rest::Stopped => {}
        }
        None
    }

    fn allocate(&mut self, name: Arc<str>, buffer: Buffer) -> Result<u64, SourceError> {
        let no_room = SourceError::Usage(format!("the device has no room for `{name}`"));
        let block = match buffer {
            Buffer::Filled(bytes) => Block::holding(name, bytes),
            Buffer::Output(len) | Buffer::Workspace(len) => Block::new(name, len),
        };
        self.heap.insert(block).ok_or(no_room)
    }

    fn release(
        &mut self,
        address: u64,
        is_read_back: bool,
        tell: &mut dyn FnMut(Event),
    ) -> Result<Vec<u8>, SourceError> {
        let freed = || SourceError::Usage("the function has freed one of its arguments".to_owned());
        let block = self.heap.remove(address).ok_or_else(freed)?;
        if !is_read_back {
            return Ok(Vec::new());
        }
        block.notices(0..block.len).into_iter().for_each(|notice| tell(Event::Host(None, notice)));
        let no_room = SourceError::Usage(format!("there is no room to read `{}` back", block.name));
        block.into_bytes().map_err(|_| no_room)
    }
}
