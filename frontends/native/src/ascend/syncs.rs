//! Events, barriers and the flags between cores. One that names a pipe of the other kind of core does nothing.

use foldhash::HashMap;
use tileproof_device::program::target::Pipe;
use tileproof_device::program::{CrossCoreMode, Flag, FlagDepth, FlagSpec, Halt, Site};

use super::words::{PipeName, Words};
use crate::launch::OnCore;
use crate::notice::Concern;

const MODES: [CrossCoreMode; 3] =
    [CrossCoreMode::AllOfKind, CrossCoreMode::VectorPair, CrossCoreMode::CubeAndVectors];

/// For each event of a core: how many more sets than waits it has dispatched, and the last set.
#[derive(Default)]
pub struct Events(HashMap<([Pipe; 2], i64), (i64, Option<Site>)>);

/// The flags that the library builds from polling GM, by their first setter, their number of setters and their id.
#[derive(Default)]
pub struct Signals(HashMap<[usize; 3], Flag>);

fn pipes(on: &OnCore, words: &mut Words) -> Result<Option<[Pipe; 2]>, Halt> {
    let [from, to] = [words.pipe()?, words.pipe()?].map(|name| on.own_pipe(name));
    Ok(from.zip(to).map(Into::into))
}

/// `(from, to, id)`. From a pipe to itself, the wait is a barrier.
pub fn set_event(on: &mut OnCore, words: &mut Words) -> Result<(), Halt> {
    let Some(pipes) = pipes(on, words)?.filter(|[from, to]| from != to) else { return Ok(()) };
    let id = words.int()?;
    let site = on.origin.site;
    let (ahead, last) = on.state.ascend.events.0.entry((pipes, id)).or_default();
    *ahead += 1;
    if let Some(last) = last.replace(site).filter(|_| *ahead > 1) {
        on.note(Concern::SetTwice { sets: [last, site] });
    }
    on.at().set_event(pipes, id)
}

pub fn wait_for_event(on: &mut OnCore, words: &mut Words) -> Result<(), Halt> {
    let Some(pipes @ [from, to]) = pipes(on, words)? else { return Ok(()) };
    if from == to {
        on.at().pipe_barrier(to);
        return Ok(());
    }
    let id = words.int()?;
    on.state.ascend.events.0.entry((pipes, id)).or_default().0 -= 1;
    on.at().wait_event(pipes, id)
}

/// `(pipe)`.
pub fn pipe_barrier(on: &mut OnCore, words: &mut Words) -> Result<(), Halt> {
    let name = words.pipe()?;
    if matches!(name, PipeName::All) {
        let own = Pipe::ALL.iter().filter_map(|&pipe| on.own_pipe(PipeName::One(pipe)));
        let own: Vec<_> = own.filter(|&pipe| pipe != Pipe::Scalar).collect();
        on.at().sync(&own);
    } else if let Some(pipe) = on.own_pipe(name).filter(|&pipe| pipe != Pipe::Scalar) {
        on.at().pipe_barrier(pipe);
    }
    Ok(())
}

/// `(from, to)`: the library's own event, which takes no id of the kernel's.
pub fn order(on: &mut OnCore, words: &mut Words) -> Result<(), Halt> {
    match pipes(on, words)? {
        Some([from, to]) if from == to => on.at().pipe_barrier(to),
        Some(pipes) => on.at().order(pipes),
        None => {}
    }
    Ok(())
}

/// `(pipe, mode, id)`.
pub fn set_cross_core(on: &mut OnCore, words: &mut Words) -> Result<(), Halt> {
    let lacked = || Halt::Illegal("this core lacks the pipe that is to set the flag".to_owned());
    let pipe = on.own_pipe(words.pipe()?).ok_or_else(lacked)?;
    on.at().set_cross_core(pipe, words.choice(&MODES)?, words.int()?)
}

/// `(id)`. It holds all dispatch.
pub fn wait_for_cross_core(on: &mut OnCore, words: &mut Words) -> Result<(), Halt> {
    on.state.ascend.is_waiting = true;
    on.at().wait_cross_core(Pipe::Scalar, None, words.int()?)
}

/// `(first setter, number of setters, id)`, which count vector cores. Several setters also wait, and meet. What one
/// setter sets, any core may wait for.
fn signal(on: &mut OnCore, words: &mut Words) -> Result<Flag, Halt> {
    let key @ [first, count, id] = [words.count()?, words.count()?, words.count()?];
    if let Some(&flag) = on.shared.ascend.signals.0.get(&key) {
        return Ok(flag);
    }
    let layout = &mut on.session.layout;
    let vector_cores =
        layout.cores.iter().filter(|core| core.sub_block().is_some()).map(|core| core.index());
    let setters: Vec<_> = vector_cores.clone().skip(first).take(count).collect();
    if setters.len() < count.max(1) {
        return Err(Halt::Hang);
    }
    let (name, waiters) = match count {
        1 => (format!("signal {id} of vector core {first}"), vector_cores.collect()),
        _ => (format!("the meeting of {count} vector cores"), setters.clone()),
    };
    let spec = FlagSpec {
        may_stay_set: true,
        ..FlagSpec::new(name, setters, waiters, FlagDepth::Unlimited)
    };
    Ok(*on.shared.ascend.signals.0.entry(key).or_insert(layout.add_flag(spec)))
}

pub fn set_signal(on: &mut OnCore, words: &mut Words) -> Result<(), Halt> {
    let flag = signal(on, words)?;
    on.at().set(Pipe::Scalar, flag);
    Ok(())
}

pub fn wait_for_signal(on: &mut OnCore, words: &mut Words) -> Result<(), Halt> {
    let flag = signal(on, words)?;
    on.state.ascend.is_waiting = true;
    on.at().wait(Pipe::Scalar, flag);
    Ok(())
}
