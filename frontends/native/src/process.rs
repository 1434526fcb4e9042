//! The child process that runs the user's code. Whatever it does, this process goes on.

use std::ffi::OsString;
use std::io::{self, BufReader, BufWriter, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{self, Child};
use std::time::Duration;

use command_fds::{CommandFdExt, FdMapping};
use tileproof_tensor::interrupt;

use crate::wire::{Chain, Command, Decoder, Message};

/// As in `runtime/wire.h`.
const SOCKET_NUMBER: i32 = 197;
/// How often a wait for the child looks for an interrupt.
const PATIENCE: Duration = Duration::from_millis(100);

/// Where the standard output of the user's code goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Output {
    /// To the caller's.
    #[default]
    Stdout,
    /// To the caller's standard error.
    Stderr,
}

/// A socket whose reads can be interrupted.
struct Patient(UnixStream);

impl Read for Patient {
    fn read(&mut self, to: &mut [u8]) -> io::Result<usize> {
        loop {
            interrupt::poll();
            match self.0.read(to) {
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {}
                result => return result,
            }
        }
    }
}

/// It is killed when it is dropped.
pub struct Process {
    child: Child,
    /// The id of its parent. A fork of that must leave it alone.
    parent: u32,
    decoder: Decoder<BufReader<Patient>>,
    commands: BufWriter<UnixStream>,
}

impl Process {
    pub fn start(program: &Path, arguments: &[OsString], output: Output) -> io::Result<Self> {
        let (own, childs) = UnixStream::pair()?;
        own.set_read_timeout(Some(PATIENCE))?;
        let mut command = process::Command::new(program);
        let mapping = FdMapping { parent_fd: childs.into(), child_fd: SOCKET_NUMBER };
        command.args(arguments).fd_mappings(vec![mapping]).map_err(io::Error::other)?;
        if output == Output::Stderr {
            command.stdout(io::stderr());
        }
        Ok(Self {
            decoder: Decoder::new(BufReader::with_capacity(1 << 16, Patient(own.try_clone()?))),
            commands: BufWriter::new(own),
            parent: process::id(),
            child: command.spawn()?,
        })
    }

    /// Whether this process started it.
    pub fn is_own(&self) -> bool {
        self.parent == process::id()
    }

    pub fn next(&mut self) -> io::Result<Message> {
        self.decoder.next()
    }

    pub fn returns(&self, chain: Chain) -> &[u64] {
        self.decoder.returns(chain)
    }

    /// If the child has gone, its last messages say why.
    pub fn send(&mut self, command: Command, word: u64, bytes: &[u8]) {
        let header = [command as u64, word, bytes.len() as u64].map(u64::to_le_bytes);
        let mut parts = [header.as_flattened(), bytes].into_iter();
        let _ = parts
            .try_for_each(|part| self.commands.write_all(part))
            .and_then(|()| self.commands.flush());
    }

    /// Its exit status, once it has closed its socket. As in a shell, that of a signal is 128 more than its number.
    pub fn wait(&mut self) -> Option<i32> {
        let status = self.child.wait().ok()?;
        status.code().or(status.signal().map(|signal| 128 + signal))
    }

    /// Ends one that waits for a command, once it has written what it has printed.
    pub fn hang_up(&mut self) {
        let _ = self.commands.get_ref().shutdown(Shutdown::Write);
        while self.next().is_ok() {}
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.is_own() {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}
