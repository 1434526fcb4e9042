//! Arithmetic, comparisons, selects, casts and broadcasts: `lib/Vector`.

use tileproof_device::program::target::Pipe;
use tileproof_tensor::Format;

use tileproof_device::program::View;

use super::{Blocks, Choice, Filler, Path, Wait, after_rows, is_bits, round_up};
use crate::ir::Op;

/// Logic on bits and bytes works in words of this many bits.
const WORD_BITS: i64 = 16;
/// A cast that wraps to bytes goes through whole square tiles of this side.
const TILE: i64 = 32;
const UNALIGNED_BITS: &str = "on bits that do not start a block of 32 bytes";

/// `sources` has the operands that are not scalars.
pub fn path(op: Op, name: &str, sources: &[View], to: &View, scratch: Option<&View>) -> Choice {
    if op.ints("transpose").is_some_and(|order| !order.is_empty()) {
        return Err("with `transpose`, which its routine ignores,");
    }
    let has_scalar = sources.len() < op.group("src").len();
    let is_fit = sources.iter().chain([to]).all(View::has_aligned_rows);
    match (name, sources) {
        ("vbrc", []) => fill(to),
        ("vbrc", [from]) => broadcast(from, to),
        ("vcast", [from]) => cast(op, from, to, scratch),
        ("vcmp" | "vsel" | "vpow", _) if !is_fit => Ok(Path::scalar_loop()),
        ("vcmp", [from, ..]) => {
            let is_negated = from.ty.format().is_none() && op.case("compare_mode") == Some("ne");
            let middle = if is_negated { Wait::Pipe } else { Wait::Nobody };
            let mask = if is_bits(to) { to.clone() } else { to.as_packed_bits() };
            Ok(Path::middle(middle).with_rows_rounded(&mask, from.per_repeat()))
        }
        ("vsel", [mask, ..]) if to.ty.width() == 64 => {
            Ok(if is_bits(mask) { Path::scalar_loop() } else { Path::middle(Wait::Scalar) })
        }
        // The scalar unit stores the mask's address for the instruction to read.
        ("vsel", _) if has_scalar => Path::preparing(scratch, Wait::Scalar),
        ("vsel", _) => Ok(Path::opening(Wait::Scalar)),
        // It squares the base and halves the exponent where they lie.
        ("vpow", _) => Ok(sources.iter().fold(Path::middle(Wait::Scalar), |routine, source| {
            routine.padded(source.clone(), Filler::Garbage)
        })),
        ("vmulextended", _) => Err("at the final stage"),
        _ => arithmetic(name, sources, to, scratch, has_scalar),
    }
}

fn arithmetic(
    name: &str,
    sources: &[View],
    to: &View,
    scratch: Option<&View>,
    has_scalar: bool,
) -> Choice {
    let operands = || sources.iter().chain([to]);
    if is_bits(to) && !operands().all(View::has_aligned_rows) {
        return Err(UNALIGNED_BITS);
    }
    let has_broadcast = sources.iter().any(|from| from.sizes() != to.sizes());
    let has_odd_stride = |view: &View| {
        view.outer().iter().any(|&(_, stride)| stride != 1 && !view.is_whole_blocks(stride))
    };
    let head = to.head();
    if operands().any(|view| view.last().1 != 1 || view.head() != head)
        || !has_broadcast && operands().any(has_odd_stride) && !is_bits(to)
        || head >= to.last().0
    {
        return Ok(Path::scalar_loop());
    }
    let is_column = |view: &View| view.last().0 == 1 && to.last().0 != 1;
    let keeps_blocks = |view: &View| {
        view.outer().iter().all(|&(size, stride)| size == 1 || view.is_whole_blocks(stride))
    };
    if !operands().all(|view| is_column(view) || keeps_blocks(view)) {
        return Err("on rows that do not each start a block of 32 bytes");
    }
    let routine = match sources.iter().find(|from| is_column(from)) {
        _ if head > 0 => Path::opening(Wait::Scalar),
        // The scalar unit reads each element of the column.
        Some(column) if column.rows().0 == 1 || column.rows().1 != 1 => Path::opening(Wait::Scalar),
        Some(_) => Path::middle(Wait::Pipe),
        None if has_scalar && matches!(name, "vsub" | "vdiv") => match scratch {
            Some(_) => Path::preparing(scratch, Wait::Pipe)?,
            None => Path::default(),
        },
        None if name == "vxor" => Path::middle(Wait::Pipe),
        None => Path::default(),
    };
    let is_logic = matches!(name, "vand" | "vor" | "vxor" | "vnot");
    let word = if is_logic { (WORD_BITS / i64::from(to.ty.width())).max(1) } else { 1 };
    Ok(routine.padded(after_rows(to, (word - (to.last().0 - head) % word) % word), Filler::Garbage))
}

fn cast(op: Op, from: &View, to: &View, scratch: Option<&View>) -> Choice {
    let formats = (from.ty.format(), to.ty.format());
    let wraps = op.case("round_mode") == Some("truncwithoverflow");
    if let Some(unfit) = [from, to].into_iter().find(|view| !view.has_aligned_rows()) {
        return match formats {
            (Some(Format::BF16), _) | (_, Some(Format::BF16)) => {
                Ok(Path::misaligned(unfit, "skips this cast"))
            }
            (Some(Format::F32), Some(Format::F16)) => Ok(Path::misaligned(unfit, "traps")),
            (None, None) if to.ty.width() < from.ty.width() && !wraps => {
                Err("on unaligned integers, which its routine wraps,")
            }
            _ => Ok(Path::scalar_loop()),
        };
    }
    if is_bits(from) {
        return Path::preparing(scratch, Wait::Scalar);
    } else if !wraps || to.ty.width() != 8 {
        return Ok(Path::default());
    }
    let routine = Path::closing(Wait::Pipe);
    let (rows, pitch) = to.rows();
    let is_by_rows = to.axes.len() < 2
        || from.rows().1.saturating_mul(i64::from(from.ty.width())) >= TILE * TILE * 4;
    Ok(match () {
        () if to.len() == 1 => routine,
        () if is_by_rows => routine.with_rows_rounded(to, TILE * TILE),
        () if pitch == round_up(to.last().0, TILE) => {
            let whole = to.clone().narrowed(to.axes.len() - 1, 0, pitch, 1);
            let below = whole.narrowed(to.axes.len() - 2, rows, round_up(rows, TILE) - rows, 1);
            routine.with_rows_of(to, pitch).padded(below, Filler::Garbage)
        }
        () => Path::middle(Wait::Pipe),
    })
}

fn fill(to: &View) -> Choice {
    let length = to.last().0;
    let is_bytes = to.ty.width() == 8;
    let has_aligned_rows = to.starts_aligned() && to.is_whole_blocks(to.rows().1);
    match to.axes.len() {
        _ if is_bits(to) && !to.has_aligned_rows() => Err(UNALIGNED_BITS),
        _ if is_bits(to) => Ok(Path::default().with_rows_rounded(to, WORD_BITS)),
        _ if !has_aligned_rows => Ok(Path::scalar_loop()),
        2.. if is_bytes => Ok(Path::default().with_rows_of(to, to.rows().1)),
        // The scalar unit stores the odd byte, and waits for nothing first.
        1 if is_bytes && length % 2 == 1 => {
            let last = to.clone().narrowed(0, length - 1, 1, 1);
            Ok(Path { early: Some((Pipe::Scalar, last)), ..Path::default() })
        }
        _ => Ok(Path::default()),
    }
}

/// The compiler leaves one axis to each op.
fn broadcast(from: &View, to: &View) -> Choice {
    let (rows, pitch) = to.rows();
    let columns = to.last().0;
    let keeps_blocks = to.is_whole_blocks(pitch);
    if to.axes.len() < 2 {
        // The scalar unit reads the one element.
        return Ok(Path::opening(Wait::Scalar));
    } else if !from.starts_aligned() {
        return Ok(Path::scalar_loop());
    } else if !to.starts_aligned() || !keeps_blocks && pitch != columns && rows > 1 {
        return Err("into rows that are neither aligned nor packed");
    }
    if from.last().0 == columns {
        return Ok(if keeps_blocks { Path::default() } else { Path::middle(Wait::Pipe) });
    }
    let is_picked = rows == 1 || keeps_blocks && (from.rows().1 != 1 || pitch != columns);
    if is_picked || to.ty.width() == 64 {
        return Ok(Path::opening(Wait::Scalar));
    } else if keeps_blocks || columns <= to.per_block() || to.axes.len() > 2 {
        return Ok(Path::closing(Wait::Pipe));
    }
    // It first spreads each element over a block of the destination, eight at a time.
    let packed = to.with_axes(vec![(rows.saturating_mul(columns), 1)]);
    Ok(Path::closing(Wait::Pipe)
        .with_rows_of(&packed, round_up(rows, 8).saturating_mul(to.per_block())))
}
