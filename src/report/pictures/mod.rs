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
mod plan;
mod raster;
mod scale;
mod shares;
mod timeline;
mod view;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use tileproof_device::program::{Layout, Program};
use tileproof_device::timing::{Pace, WORK_STEPS, replay};
use tileproof_proofs::check::Scene;

use self::cast::{Cast, Row};
use self::cores::Cores;
use self::drawing::{Drawing, WIDTH};
use self::outline::Outline;
use self::plan::Plan;
use self::view::{MOST_BARS, Signals, View};
use super::text::count;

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
    let (layout, featured) = (program.layout(), featured_cores(program));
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
    let mut close_up = (outline.featured > MOST_BARS)
        .then(|| View::new(featured.clone(), outline.close_up(WIDTH), Vec::new()));
    let (mut cores, mut signals) =
        (Cores::new(layout.cores.len(), outline.whole(WIDTH)), Signals::default());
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

struct Painter<'a> {
    layout: &'a Layout,
    outline: &'a Outline,
}

const PLAN_NOTE: &str = "Addresses grow downwards, and small ranges get more than their share of room. \
    A strided access is drawn from its first byte to its last.";

impl Painter<'_> {
    fn finding(&self, cast: Cast, view: &View) -> Illustration {
        let mut caption = Vec::new();
        if !cast.links.is_empty() && cast.bytes.is_some() {
            caption.push("This is one timing of many. With nothing to order them, either instruction may come first.".to_owned());
        }
        match &view.time.pieces[..] {
            [only] if only.values.start <= 0.0 && only.values.end >= self.outline.end => {}
            [_] => caption.push("A window of the launch is shown.".to_owned()),
            _ => caption.push(
                "Windows of the launch are shown; a double line marks what is left out.".to_owned(),
            ),
        }
        caption.extend(crowding(view));
        let mut keys = timeline_keys(view);
        keys.extend((!cast.actors.is_empty()).then_some("mark"));
        if !view.plans.is_empty() {
            keys.extend(["life", "read", "write", "disputed"]);
            caption.push(format!("The plan has the accesses of the cores above it. {PLAN_NOTE}"));
        }
        let drawing = marks::draw(self.layout, self.outline, &cast, view, &mut caption);
        let rows = cast.actors.into_iter().map(|actor| actor.row).collect();
        Illustration { figure: Figure::new(drawing, keys, caption), rows }
    }

    fn overview(&self, whole: &View, close_up: Option<&View>, cores: &Cores) -> Overview {
        if whole.cores.is_empty() {
            let notes =
                vec!["The launch has no instructions, so there is nothing to draw.".to_owned()];
            return Overview { notes, ..Overview::default() };
        }
        let all = self.layout.cores.len();
        let shown = match whole.cores.len() {
            shown if shown == all => "Every core, from the start to the end.".to_owned(),
            shown => format!(
                "{shown} of the launch's {} cores, from the start to the end.",
                count(all as u64)
            ),
        };
        let close_up =
            close_up.map(|view| self.timeline(view, "A close-up of the same cores.".to_owned()));
        Overview {
            notes: self.axis_notes(),
            timelines: [self.timeline(whole, shown)].into_iter().chain(close_up).collect(),
            plans: (!whole.plans.is_empty()).then(|| self.plans(whole)),
            cores: (whole.cores.len() < all).then(|| self.cores(cores)),
        }
    }

    fn axis_notes(&self) -> Vec<String> {
        let Pace::Steps { most } = self.outline.pace else {
            return vec!["Times are modelled, never measured. Each instruction starts as early as it can, after the launch's own delay.".to_owned()];
        };
        let why = match &self.outline.refusal {
            Some(refusal) => format!("The launch has {refusal}."),
            None => "There is no timing model for this kernel's operations.".to_owned(),
        };
        let steps = format!(
            "So the axis counts steps in one legal order, and says nothing of time: a copy or a \
             computation takes {WORK_STEPS} steps, any other instruction takes 1, and each starts as early as it can."
        );
        let cut = format!(
            "Only the start of the launch is drawn: at most {} instructions of each core.",
            count(most.into())
        );
        [why, steps].into_iter().chain(self.outline.is_cut.then_some(cut)).collect()
    }

    fn timeline(&self, view: &View, subject: String) -> Figure {
        let mut drawing = Drawing::default();
        timeline::draw(&mut drawing, self.layout, (self.outline, view), &BTreeMap::new());
        timeline::draw_axis(&mut drawing, &view.time, self.outline.pace, 0.0);
        Figure::new(
            drawing,
            timeline_keys(view),
            [subject].into_iter().chain(crowding(view)).collect(),
        )
    }

    fn plans(&self, view: &View) -> Figure {
        let mut drawing = Drawing::default();
        let mut caption = vec![format!("One memory of each kind on the chip. {PLAN_NOTE}")];
        for plan in &view.plans {
            plan.draw(&mut drawing, self.layout, (self.outline, &view.time), &mut caption);
        }
        timeline::draw_axis(&mut drawing, &view.time, self.outline.pace, 0.0);
        Figure::new(drawing, vec!["life", "read", "write"], caption)
    }

    fn cores(&self, cores: &Cores) -> Figure {
        let mut drawing = Drawing::default();
        cores.draw(&mut drawing, self.layout);
        timeline::draw_axis(&mut drawing, &cores.time, self.outline.pace, 0.0);
        let row = match cores.per_row {
            1 => "Each row is one core.".to_owned(),
            several => format!("Each row is the mean of {several} cores."),
        };
        let height =
            "Height is the share of each column in which its busiest pipe works.".to_owned();
        Figure::new(drawing, Vec::new(), vec![row, height])
    }
}

impl Figure {
    fn new(drawing: Drawing, keys: Vec<&'static str>, mut caption: Vec<String>) -> Self {
        let mut said = BTreeSet::new();
        caption.retain(|sentence| said.insert(sentence.clone()));
        Self { drawing, keys, caption }
    }
}

fn crowding(view: &View) -> Option<String> {
    view.is_crowded().then(|| {
        format!(
            "Its {} instructions are too many to draw one by one: height is the share of each column in which the pipe works.",
            count(view.instructions)
        )
    })
}

fn timeline_keys(view: &View) -> Vec<&'static str> {
    let key = |bar: &view::Bar| match bar.signal {
        _ if bar.is_work => "work",
        _ if bar.is_stuck => "stuck",
        Some(signal) if signal.is_set => "set",
        _ => "wait",
    };
    view.bars.iter().map(key).collect::<BTreeSet<_>>().into_iter().collect()
}
