//! Pictures of a launch: its pipes and its memories against time, and its findings on both.
//!
//! One schedule is played twice: first to find where things lie, and then to keep what each picture
//! shows. So their size is bounded, however long the launch. They illustrate a verdict, and never
//! decide one.

mod addresses;
mod cast;
mod cores;
mod drawing;
mod marks;
mod outline;
mod painter;
mod plan;
mod raster;
mod scale;
mod shares;
mod timeline;
mod view;

use std::collections::BTreeSet;

use serde::Serialize;
use tileproof_device::program::Program;
use tileproof_device::timing::replay;

use self::cast::{Cast, Row};
use self::cores::Cores;
use self::drawing::{Drawing, WIDTH};
use self::outline::Outline;
use self::painter::Painter;
use self::plan::Plan;
use self::view::{MOST_BARS, Signals, View};
use crate::check::Scene;

#[derive(Serialize)]
pub struct Figure {
    drawing: Drawing,
    /// Which entries its legend needs.
    keys: Vec<&'static str>,
    caption: Vec<String>,
}

/// The pictures of a launch as a whole.
#[derive(Default, Serialize)]
pub struct Overview {
    /// What its axis is, and whatever else a reader must know, as sentences.
    pub notes: Vec<String>,
    timelines: Vec<Figure>,
    plans: Option<Figure>,
    cores: Option<Figure>,
}

/// The picture of a finding, and a row for each letter in it.
#[derive(Serialize)]
pub struct Illustration {
    pub figure: Figure,
    pub rows: Vec<Row>,
}

pub fn has_marks(scene: &Scene) -> bool {
    !scene.marks.is_empty() || scene.bytes.is_some()
}

/// The scenes are of this program's check, which read `checked` instructions.
pub fn draw(program: &Program, checked: u64, scenes: &[&Scene]) -> (Overview, Vec<Illustration>) {
    let layout = program.layout();
    let featured = featured_cores(program);
    let casts: Vec<_> = scenes.iter().map(|scene| Cast::new(program, scene, checked)).collect();
    let cores_of = |cast: &Cast| {
        Some(cast.cores(layout))
            .filter(|cores| !cores.is_empty())
            .unwrap_or_else(|| featured.clone())
    };
    let watched = casts.iter().flat_map(cores_of).chain(featured.iter().copied()).collect();
    let outline = Outline::new(program, checked, &casts, [&featured, &watched]);

    let view_of = |cast: &Cast| {
        let time = outline.around(cast, marks::axis_length(cast, &outline));
        let plan =
            cast.bytes.as_ref().and_then(|(buffer, bytes)| Plan::around(layout, *buffer, bytes));
        View::new(cores_of(cast), time, plan.into_iter().collect())
    };
    let mut views: Vec<_> = casts.iter().map(view_of).collect();
    let plans = Plan::of_cores(layout, &outline, &featured);
    let mut whole = View::new(featured.clone(), outline.whole(WIDTH), plans);
    let mut close_up = (outline.featured > MOST_BARS).then(|| {
        let mut kinds = BTreeSet::new();
        let firsts = featured.iter().filter(|&&core| kinds.insert(layout.kind(core).name));
        View::new(firsts.copied().collect(), outline.close_up(WIDTH), Vec::new())
    });
    let mut cores = Cores::new(layout.cores.len(), outline.whole(WIDTH));
    let mut signals = Signals::default();
    // The outline was read at this pace, so it is not refused.
    let _ = replay(program, outline.pace, watched, |held| {
        cores.record(&held);
        if held.instruction.is_some() {
            let signal = signals.next(&held);
            let all = views.iter_mut().chain([&mut whole]).chain(&mut close_up);
            all.for_each(|view| view.record(layout, &held, signal));
        }
    });

    let painter = Painter { layout, outline: &outline };
    let illustrations =
        casts.into_iter().zip(&views).map(|(cast, view)| painter.finding(cast, view));
    (painter.overview(&whole, close_up.as_ref(), &cores), illustrations.collect())
}

/// The cores with any instructions, of the first cluster that has one.
fn featured_cores(program: &Program) -> BTreeSet<usize> {
    let cores = &program.layout().cores;
    let is_used = |&core: &usize| program.cursor(core).peek().is_some();
    let cluster = (0..cores.len()).find(is_used).map(|core| cores[core].cluster());
    (0..cores.len())
        .filter(|&core| Some(cores[core].cluster()) == cluster)
        .filter(is_used)
        .collect()
}
