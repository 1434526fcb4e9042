//! A program as text, for reading a failed case.

use std::fmt;

use tileproof_device::program::{Layout, Op, Program, Region, Site, Value};

pub(super) fn write(f: &mut fmt::Formatter<'_>, program: &Program) -> fmt::Result {
    let layout = program.layout();
    writeln!(f, "on {}", layout.target.name())?;
    for spec in &layout.kind(0).pipes {
        let order = if spec.is_serial { "serial" } else { "unordered" };
        let queue = spec.queue.map_or("any number".to_owned(), |entries| entries.to_string());
        writeln!(f, "pipe {}: {order}, queues {queue}", spec.pipe)?;
    }
    for b in &layout.buffers {
        let bytes = b.address..b.end();
        let role = b.role;
        writeln!(f, "buffer {}: {role:?}, {} of {:?}, {bytes:?}", b.name, b.memory, b.owner)?;
    }
    for (index, flag) in layout.flags.iter().enumerate() {
        writeln!(f, "flag f{index}: {:?} to {:?}, {:?}", flag.setters, flag.waiters, flag.depth)?;
    }
    for core in 0..layout.cores.len() {
        writeln!(f, "{core}: {}", layout.core_name(core))?;
        let mut cursor = program.cursor(core);
        while let Some(next) = cursor.peek() {
            write!(f, "  #{:<3}{:<7}", cursor.index(), next.pipe.name())?;
            write!(f, "{}", operation(layout, &next.op))?;
            match next.origin.site {
                Site::Text { line, .. } => writeln!(f, "  (line {line})")?,
                Site::Rust(_) => writeln!(f)?,
            }
            cursor.advance();
        }
    }
    Ok(())
}

fn operation(layout: &Layout, op: &Op) -> String {
    let value = |value: &Value| match value {
        Value::Region(view) => region(layout, view),
        Value::Register(register) => format!("r{}", register.number()),
        other => format!("{other:?}"),
    };
    match op {
        Op::Copy { to, from, atomic } => {
            let atomic = atomic.map(|function| format!(" atomic {function}")).unwrap_or_default();
            format!("{} <-{atomic} {}", region(layout, to), region(layout, from))
        }
        Op::Compute { function, to, arguments } => {
            let arguments: Vec<_> = arguments[..function.arity()].iter().map(value).collect();
            format!("{} = {function}({})", value(to), arguments.join(", "))
        }
        Op::Reduce { function, to, from } => {
            format!("{} = reduce {function}({})", region(layout, to), region(layout, from))
        }
        Op::Set(flag) | Op::Wait(flag) => format!("{} f{}", op.name(), flag.index()),
        Op::Join(pipes) => format!("sync {:?}", pipes.iter().collect::<Vec<_>>()),
        _ => op.name().to_owned(),
    }
}

/// `a+8:f32[2x6, 3x1]` begins at byte 8 of `a`, and has 2 rows, 6 elements apart, of 3 elements.
fn region(layout: &Layout, region: &Region) -> String {
    let axes: Vec<_> = region.axes().iter().map(|a| format!("{}x{}", a.extent, a.stride)).collect();
    let name = &layout.buffers[region.buffer()].name;
    format!("{name}+{}:{}[{}]", region.offset(), region.dtype(), axes.join(", "))
}
