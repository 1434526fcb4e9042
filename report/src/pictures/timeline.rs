//! The pipes of some cores against time.

use std::collections::BTreeMap;
use std::ops::Range;

use tileproof_device::program::Layout;
use tileproof_device::program::target::Pipe;
use tileproof_device::timing::Pace;

use super::cast::brief_site;
use super::drawing::{Drawing, GUTTER, LETTER, middle, widened, width_of};
use super::outline::Outline;
use super::scale::Scale;
use super::view::{Bar, View};
use crate::text::{count, shortened};

const BAR: f64 = 18.0;
const BETWEEN_LANES: f64 = 6.0;
const HEADING: f64 = 22.0;
/// A flag gets arrows if it has at most this many pairs of setter and waiter. Barriers have more.
const MOST_PAIRS: usize = 2;
/// The least distance between two ticks of time.
const TICKS_APART: f64 = 70.0;

/// A pipe of a core.
pub type Lane = (usize, Pipe);
/// Where the bars of each lane lie.
pub type Lanes = BTreeMap<Lane, Range<f64>>;

/// Draws the lanes that are ever used, and those in `room`, which asks for space above and below them.
pub fn draw(
    drawing: &mut Drawing,
    layout: &Layout,
    (outline, view): (&Outline, &View),
    room: &BTreeMap<Lane, [f64; 2]>,
) -> Lanes {
    let mut lanes = Lanes::new();
    for &core in &view.cores {
        let is_shown =
            |&&pipe: &&Pipe| outline.uses(core, pipe) || room.contains_key(&(core, pipe));
        let pipes: Vec<_> = Pipe::ALL.iter().filter(is_shown).copied().collect();
        let idle = if pipes.is_empty() { " starts nothing" } else { "" };
        drawing.words("heading", [-GUTTER, drawing.height + 11.0], layout.core_name(core) + idle);
        drawing.height += HEADING;
        for pipe in pipes {
            let [above, below] = room.get(&(core, pipe)).copied().unwrap_or_default();
            let y = drawing.height + above..drawing.height + above + BAR;
            drawing.rect("lane", &(0.0..view.time.length()), &y);
            drawing.words("end", [-8.0, middle(&y)], pipe.name());
            drawing.height = y.end + below + BETWEEN_LANES;
            lanes.insert((core, pipe), y);
        }
    }
    if view.is_crowded() {
        view.shares
            .iter()
            .for_each(|(lane, shares)| _ = drawing.path("share", shares.skyline(&lanes[lane])));
    }
    draw_pairs(drawing, layout, view, &lanes);
    let (work, syncs): (Vec<_>, Vec<_>) = view.bars.iter().partition(|bar| bar.is_work);
    for bar in work.into_iter().chain(syncs) {
        draw_bar(drawing, layout, bar, &lanes[&(bar.core, bar.pipe)]);
    }
    lanes
}

fn draw_bar(drawing: &mut Drawing, layout: &Layout, bar: &Bar, y: &Range<f64>) {
    let Bar { index, op, origin, x, .. } = bar;
    let top = y.start;
    let centre = middle(y);
    let end = x.end;
    let shape = match bar.signal {
        _ if bar.is_work => drawing.rect("work", &widened(x.clone(), 1.0), y),
        _ if bar.is_stuck => {
            drawing.path("stuck", format!("M{:.1} {top}v{BAR}m0 -9H{end:.1}", x.start))
        }
        Some(signal) if signal.is_set => {
            drawing.path("set", format!("M{:.1} {centre}l4 -5l4 5l-4 5z", middle(x) - 4.0))
        }
        _ => {
            let stop = if bar.ends_in_view { "m0 -5v10" } else { "" };
            drawing.path("wait", format!("M{:.1} {centre}H{end:.1}{stop}", x.start))
        }
    };
    let flag = bar.signal.map(|signal| {
        format!(" {} of {}", signal.number, shortened(&layout.flags[signal.flag.index()].name, 60))
    });
    let step = if origin.step.is_empty() {
        String::new()
    } else {
        format!(", {}", shortened(origin.step, 60))
    };
    shape.note(&format!(
        "#{index} {op}{}, {}{step}",
        flag.unwrap_or_default(),
        brief_site(origin.site)
    ));
    let letters = ((x.end - x.start - 2.0) / LETTER) as usize;
    // All copies have one name, so their steps say more.
    let has_step = *op == "copy" && (1..=letters).contains(&origin.step.chars().count());
    if bar.is_work && letters >= op.len().min(5) {
        let words = shortened(if has_step { origin.step } else { op }, letters.max(1));
        drawing.words("op middle", [middle(x), centre], words);
    }
}

/// The order that there is: an arrow from each set to the wait that takes it.
fn draw_pairs(drawing: &mut Drawing, layout: &Layout, view: &View, lanes: &Lanes) {
    let signals = |is_set: bool| {
        let bars = view.bars.iter().filter(|bar| bar.ends_in_view);
        bars.filter_map(move |bar| {
            Some((bar, bar.signal.filter(|signal| signal.is_set == is_set)?))
        })
    };
    for (set, signal) in signals(true) {
        let spec = &layout.flags[signal.flag.index()];
        if spec.setters.len() * spec.waiters.len() > MOST_PAIRS {
            continue;
        }
        let waits =
            signals(false).filter(|(_, s)| (s.flag, s.number) == (signal.flag, signal.number));
        for (wait, _) in waits {
            let [from_y, to_y] = [set, wait].map(|bar| middle(&lanes[&(bar.core, bar.pipe)]));
            let short = if from_y < to_y { -5.0 } else { 5.0 };
            let from = [middle(&set.x), from_y];
            let to = [wait.x.end, to_y + short];
            drawing.path("pair", format!("M{:.1} {from_y}L{:.1} {}", from[0], to[0], to[1]));
            drawing.head("pair-head", from, to, 6.0);
        }
    }
}

/// Closes the part of a drawing that begins at `top`: marks where time is left out, and adds the axis.
pub fn draw_axis(drawing: &mut Drawing, time: &Scale, pace: Pace, top: f64) {
    let y = drawing.height;
    for pair in time.pieces.windows(2) {
        let gap = pair[0].place.end..pair[1].place.start;
        drawing.rect("blank", &gap, &(top..y + 1.0));
        drawing.path(
            "break",
            format!("M{:.1} {top}V{y}M{:.1} {top}V{y}", gap.start + 4.0, gap.end - 4.0),
        );
    }
    for piece in &time.pieces {
        let values = &piece.values;
        let place = &piece.place;
        drawing.path("rule", format!("M{:.1} {y}H{:.1}", place.start, place.end));
        let finest = if pace == Pace::Modelled { 1e-3 } else { 1.0 };
        let least =
            ((values.end - values.start) * TICKS_APART / (place.end - place.start)).max(finest);
        let decade = libm::log10(least).floor();
        let steps = [1.0, 2.0, 5.0].map(|factor| factor * libm::exp10(decade));
        let step = steps.into_iter().find(|&step| step >= least).unwrap_or(10.0 * steps[0]);
        let decimals = (-(libm::log10(step) + 1e-9).floor()).max(0.0) as usize;
        for n in (values.start / step).ceil() as u64..=(values.end / step) as u64 {
            let value = n as f64 * step;
            let label = if decimals == 0 {
                count(value.round() as u64)
            } else {
                format!("{value:.decimals$}")
            };
            let x = piece.at(value);
            let half = width_of(&label) / 2.0;
            drawing.path("rule", format!("M{x:.1} {y}v5"));
            // A label may not reach into the next window, or out of the figure.
            if (place.start == 0.0 || x - half > place.start - 6.0) && x + half < place.end + 6.0 {
                drawing.words("middle", [x, y + 14.0], label);
            }
        }
    }
    let name = match pace {
        Pace::Modelled => "modelled time, µs",
        Pace::Steps { .. } => "steps in one legal order (not time)",
    };
    drawing.words("middle", [time.length() / 2.0, y + 31.0], name);
    drawing.height += 42.0;
}
