//! Leaves the disk as it was when a signal ends the command. Only the command does this, so a
//! program that uses the library keeps its own handlers.

use std::ffi::c_int;
use std::{io, ptr, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;
use tileproof_tensor::file::undo_unfinished_then;

pub fn watch() -> io::Result<()> {
    let watched = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ];
    let mut signals = Signals::new(watched.into_iter().filter(|&signal| !is_ignored(signal)))?;
    thread::Builder::new().name("signals".to_owned()).spawn(move || {
        // Once SIGXFSZ is caught, a write past the limit on file size fails as on a full disk.
        if let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) {
            // The process dies of the signal itself, which is what stops a shell's loop.
            undo_unfinished_then(|| drop(emulate_default_handler(signal)));
        }
    })?;
    Ok(())
}

/// A signal that the parent has us ignore, as `nohup` does, must stay ignored.
#[allow(unsafe_code)]
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
