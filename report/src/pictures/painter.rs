//! Puts drawings together as figures, each with a caption that says what it leaves out.

use std::collections::{BTreeMap, BTreeSet};

use tileproof_device::program::Layout;
use tileproof_device::timing::{ASSUMED_QUEUE, Ending, Pace, WORK_STEPS};

use super::cast::Cast;
use super::cores::Cores;
use super::drawing::Drawing;
use super::outline::Outline;
use super::view::{Bar, View};
use super::{Figure, Illustration, Overview, marks, timeline};
use crate::text::count;

pub struct Painter<'a> {
    pub layout: &'a Layout,
    pub outline: &'a Outline,
}

const PLAN_NOTE: &str = "Addresses grow downwards and need not be to scale; a double line marks unused ones. \
    A strided access is drawn from its first byte to its last, and a write covers a read.";

impl Painter<'_> {
    pub fn finding(&self, cast: Cast, view: &View) -> Illustration {
        let mut caption = Vec::new();
        let is_race = !cast.links.is_empty() && cast.bytes.is_some();
        if is_race {
            caption.push(
                "This is one timing of many: in others, either instruction may take effect first."
                    .to_owned(),
            );
        }
        if let [first, second] = &cast.actors[..]
            && (first.core, first.pipe) == (second.core, second.pipe)
            && is_race
        {
            caption.push(
                "This pipe starts its instructions in order, but need not finish them so."
                    .to_owned(),
            );
        }
        let passes = |at| self.outline.spans.get(&at).is_some_and(|span| span.time.end.is_finite());
        if cast.actors.iter().any(|actor| actor.is_stuck && actor.position().is_some_and(passes)) {
            caption
                .push("The order that is drawn gets further than the one that hangs.".to_owned());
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
            keys.extend(["life", "read", "write", "focus", "disputed"]);
            caption.push(format!("The plan has the accesses of the cores above it. {PLAN_NOTE}"));
        }
        let drawing = marks::draw(self.layout, self.outline, &cast, view, &mut caption);
        let rows = cast.actors.into_iter().map(|actor| actor.row).collect();
        Illustration { figure: Figure::new(drawing, keys, caption), rows }
    }

    pub fn overview(&self, whole: &View, close_up: Option<&View>, cores: &Cores) -> Overview {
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
        let close_up = close_up
            .map(|view| self.timeline(view, "A close-up of one core of each kind.".to_owned()));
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
        let stuck = format!(
            "It stops where nothing more can start, with at most {} instructions in a queue.",
            count(ASSUMED_QUEUE as u64)
        );
        let halted = "A core's last bar may be a step that is refused or not modelled; what follows that is unknown.";
        let Ending { is_cut, is_stuck, has_halted } = self.outline.ending;
        let endings = [
            is_cut.then_some(cut),
            is_stuck.then_some(stuck),
            has_halted.then(|| halted.to_owned()),
        ];
        [why, steps].into_iter().chain(endings.into_iter().flatten()).collect()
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
            plan.draw(&mut drawing, self.layout, (self.outline, &view.time), &[], &mut caption);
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
    let key = |bar: &Bar| match bar.signal {
        _ if bar.is_work => "work",
        _ if bar.is_stuck => "stuck",
        Some(signal) if signal.is_set => "set",
        _ => "wait",
    };
    view.bars.iter().map(key).collect::<BTreeSet<_>>().into_iter().collect()
}
