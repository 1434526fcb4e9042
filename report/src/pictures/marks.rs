//! The picture of one finding: its instructions and arrows on the timeline, and its bytes on a plan.

use std::collections::BTreeMap;
use std::ops::Range;

use tileproof_device::program::Layout;

use super::cast::{Actor, Cast, Link};
use super::drawing::{Drawing, GUTTER, WIDTH, middle, widened, width_of};
use super::outline::Outline;
use super::timeline::{self, Lane, Lanes};
use super::view::View;

/// The height of a row that holds one label, or one arrow's level part.
const ROW: f64 = 19.0;
/// The part to the right of the timeline, for what never starts.
const UNREACHED: f64 = 150.0;
const LEAST_WIDTH: f64 = 5.0;

/// The length of the axis of time.
pub fn axis_length(cast: &Cast, outline: &Outline) -> f64 {
    if cast.actors.iter().all(|actor| starts(actor, outline)) { WIDTH } else { WIDTH - UNREACHED }
}

fn starts(actor: &Actor, outline: &Outline) -> bool {
    actor.position().is_some_and(|at| outline.spans.contains_key(&at))
}

/// Where a badge or an arrow meets a bar.
fn near_start(x: &Range<f64>) -> f64 {
    middle(x).min(x.start + 11.0)
}

fn lane(actor: &Actor) -> Lane {
    (actor.core, actor.pipe)
}

/// Gives each label and each arrow a row of its own, so that none covers another.
struct Rows {
    room: BTreeMap<Lane, [f64; 2]>,
    /// For each actor, from the edge of its bar to the middle of its label. It is negative upwards.
    labels: Vec<f64>,
    /// For each link, the same from the top of its lower lane.
    links: Vec<f64>,
}

impl Rows {
    fn new(Cast { actors, links, .. }: &Cast) -> Self {
        let mut room = BTreeMap::<Lane, [f64; 2]>::new();
        let mut take = |lane: Lane, is_below: bool| {
            let taken = &mut room.entry(lane).or_default()[usize::from(is_below)];
            *taken += ROW;
            if is_below { *taken - ROW / 2.0 + 2.0 } else { ROW / 2.0 - 2.0 - *taken }
        };
        let lower = |link: &Link| lane(&actors[link.from]).max(lane(&actors[link.to]));
        // An arrow comes to its lower lane from above, so labels there go below.
        let label = |actor| take(lane(actor), links.iter().any(|link| lower(link) == lane(actor)));
        let labels = actors.iter().map(label).collect();
        let links = links.iter().map(|link| take(lower(link), false) - 4.0).collect();
        Self { room, labels, links }
    }
}

pub fn draw(
    layout: &Layout,
    outline: &Outline,
    cast: &Cast,
    view: &View,
    notes: &mut Vec<String>,
) -> Drawing {
    let mut drawing = Drawing::default();
    let rows = Rows::new(cast);
    let lanes = timeline::draw(&mut drawing, layout, (outline, view), &rows.room);
    let length = view.time.length();
    let bottom = drawing.height;
    timeline::draw_axis(&mut drawing, &view.time, outline.pace, 0.0);
    if length < WIDTH - 1.0 {
        drawing.rect("unreached", &(length + 10.0..WIDTH), &(0.0..bottom));
        drawing.words("middle", [(length + 10.0 + WIDTH) / 2.0, bottom + 14.0], "not reached");
    }

    // Each that never starts has its own column, so that their arrows stay apart.
    let unreached = cast.actors.iter().filter(|actor| !starts(actor, outline)).count();
    let mut column = length + 18.0;
    let pitch = ((UNREACHED - 24.0) / unreached as f64).min(30.0);
    let mut place = |actor: &Actor| {
        let span = actor.position().and_then(|at| outline.spans.get(&at));
        let x = span.and_then(|span| view.time.place(&span.time));
        x.map(|x| widened(x, LEAST_WIDTH)).unwrap_or_else(|| {
            column += pitch;
            column - pitch..column - pitch + 18.0
        })
    };
    let places: Vec<_> = cast.actors.iter().map(&mut place).collect();
    for (actor, x) in cast.actors.iter().zip(&places) {
        draw_actor(&mut drawing, layout, actor, x, &lanes[&lane(actor)]);
    }
    for (link, &rise) in cast.links.iter().zip(&rows.links) {
        draw_link(&mut drawing, cast, link, (&places, &lanes), rise);
    }
    let mut labels = Vec::new();
    for ((actor, x), &offset) in cast.actors.iter().zip(&places).zip(&rows.labels) {
        let y = &lanes[&lane(actor)];
        let x = near_start(x);
        let edge = if offset < 0.0 { y.start } else { y.end };
        drawing.path("leader", format!("M{x:.1} {edge}v{offset}"));
        labels.push((actor, [x, edge + offset]));
    }
    labels.into_iter().for_each(|(actor, place)| draw_label(&mut drawing, actor, place));

    for plan in &view.plans {
        let (top, y) = plan.draw(&mut drawing, layout, (outline, &view.time), &places, notes);
        timeline::draw_axis(&mut drawing, &view.time, outline.pace, top);
        let Some(y) = y else { continue };
        let mut last = f64::NEG_INFINITY;
        let mut badges = Vec::new();
        for (actor, x) in cast.actors.iter().zip(&places).filter(|(_, x)| x.start < length) {
            drawing.rect("touch", x, &y);
            last = if (near_start(x) - last).abs() < 17.0 { last + 17.0 } else { near_start(x) };
            badges.push(([last, middle(&y)], actor.row.letter));
        }
        badges.into_iter().for_each(|(place, letter)| drawing.badge(place, letter));
    }
    drawing
}

fn draw_actor(
    drawing: &mut Drawing,
    layout: &Layout,
    actor: &Actor,
    x: &Range<f64>,
    y: &Range<f64>,
) {
    let letter = actor.row.letter;
    let core = layout.core_name(actor.core);
    let pipe = actor.pipe;
    match actor.index {
        Some(index) => {
            drawing.rect("mark", x, y).note(&format!("{letter}: {core}, {pipe} pipe, #{index}"))
        }
        None => {
            let cross = format!("M{:.1} {}l12 12m0 -12l-12 12", x.start + 3.0, y.start + 3.0);
            drawing.path("absent", cross).note(&format!("{letter}: {core}"));
        }
    }
}

/// From the end of one bar, along its own row, to the start of the other.
fn draw_link(
    drawing: &mut Drawing,
    cast: &Cast,
    link: &Link,
    (places, lanes): (&[Range<f64>], &Lanes),
    rise: f64,
) {
    let [from, to] = [link.from, link.to].map(|actor| &lanes[&lane(&cast.actors[actor])]);
    let level = from.start.max(to.start) + rise;
    let [from_y, to_y] = [from, to].map(|y| if level < y.start { y.start } else { y.end });
    let source = &places[link.from];
    let target = &places[link.to];
    let from_x = source.end - (near_start(source) - source.start);
    let to_x = near_start(target);
    drawing
        .path("missing", format!("M{from_x:.1} {from_y}V{level}H{to_x:.1}V{to_y}"))
        .note(&link.label);
    drawing.head("missing-head", [to_x, level], [to_x, to_y], 9.0);
    let left = from_x.min(to_x);
    let right = from_x.max(to_x);
    let width = width_of(&link.label);
    let (class, x) = match () {
        () if right + width + 10.0 < WIDTH => ("alarm", right + 8.0),
        () if left - width - 10.0 > 0.0 => ("alarm end", left - 8.0),
        () => ("alarm middle", (left + right) / 2.0),
    };
    drawing.words(class, [x, level], &link.label);
}

fn draw_label(drawing: &mut Drawing, actor: &Actor, [x, y]: [f64; 2]) {
    drawing.badge([x, y], actor.row.letter);
    let width = 1.1 * width_of(&actor.label);
    match x + 12.0 + width < WIDTH || x - 12.0 - width < -GUTTER {
        true => drawing.words("alarm", [x + 12.0, y], &actor.label),
        false => drawing.words("alarm end", [x - 12.0, y], &actor.label),
    }
}
