//! Who appears in the picture of one finding: its instructions, and the sets that its waits lack.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::Serialize;
use tileproof_check::{Absence, Awaited};
use tileproof_device::program::target::Pipe;
use tileproof_device::program::{Layout, Origin, Owner, Position, Program, Site};

use crate::check::{Mark, Scene};
use crate::text::{count, shortened};

/// The most setters that are followed for one wait. A barrier may lack many.
const SETTERS: usize = 2;
/// A set is looked for this far beyond what the checker read.
const LOOKAHEAD: u64 = 4_000_000;
/// The most characters of a label in the picture.
const LONGEST_LABEL: usize = 56;

pub struct Cast {
    pub actors: Vec<Actor>,
    pub links: Vec<Link>,
    /// A buffer, and addresses in its memory.
    pub bytes: Option<(usize, Range<usize>)>,
}

pub struct Actor {
    pub core: usize,
    pub pipe: Pipe,
    /// `None` for a set that the program lacks.
    pub index: Option<u32>,
    pub is_stuck: bool,
    /// Its words in the picture.
    pub label: String,
    pub row: Row,
}

/// An actor's line in the table under the picture.
#[derive(Serialize)]
pub struct Row {
    pub letter: char,
    site: String,
    /// The line of a kernel's text.
    pub line: Option<u32>,
    place: String,
    deed: String,
}

/// An arrow between two actors.
pub struct Link {
    pub from: usize,
    pub to: usize,
    pub label: String,
}

impl Actor {
    pub fn position(&self) -> Option<Position> {
        Some(Position { core: self.core, index: self.index? })
    }
}

impl Cast {
    /// `checked` is how many instructions the checker read.
    pub fn new(program: &Program, scene: &Scene, checked: u64) -> Self {
        let layout = program.layout();
        let reach = checked.saturating_add(LOOKAHEAD);
        let mut cast = Self { actors: Vec::new(), links: Vec::new(), bytes: scene.bytes.clone() };
        for mark in &scene.marks {
            let wait = cast.add(layout, mark);
            let Some(awaited) = &mark.awaits else { continue };
            for &setter in awaited.setters.iter().take(SETTERS) {
                let set = match awaited.find(program, setter, reach) {
                    Ok((at, set)) => {
                        let set = Mark::new(at, &set, " is never reached");
                        let known = cast.actors.iter().position(|a| a.position() == Some(set.at));
                        known.unwrap_or_else(|| cast.add(layout, &set))
                    }
                    Err(absence) => cast.add_absent(layout, awaited, setter, absence),
                };
                let label = format!("{} waits for {}", letter(wait), letter(set));
                cast.links.push(Link { from: set, to: wait, label });
            }
        }
        // A finding that lacks an order has no waits, so its actors are its marks.
        if let Some([from, to]) = scene.missing_order {
            let label = format!("missing order: {} before {}", letter(from), letter(to));
            cast.links.push(Link { from, to, label });
        }
        cast
    }

    /// The cores to show: those of its actors, or else those that own its bytes.
    pub fn cores(&self, layout: &Layout) -> BTreeSet<usize> {
        let owner = self.bytes.as_ref().map(|(buffer, _)| layout.buffers[*buffer].owner);
        let owns = |&core: &usize| {
            [Owner::Core(core), Owner::Cluster(layout.cores[core].cluster())]
                .map(Some)
                .contains(&owner)
        };
        match self.actors.is_empty() {
            true => (0..layout.cores.len()).filter(owns).collect(),
            false => self.actors.iter().map(|actor| actor.core).collect(),
        }
    }

    fn add(&mut self, layout: &Layout, mark: &Mark) -> usize {
        let Mark { at, pipe, op, origin, deed, brief, is_stuck, .. } = mark;
        let Origin { site, step, tile } = *origin;
        let tile = tile.map(|tile| format!(", tile {tile}")).unwrap_or_default();
        let step = if step.is_empty() { String::new() } else { format!(", {step}") };
        self.actors.push(Actor {
            core: at.core,
            pipe: *pipe,
            index: Some(at.index),
            is_stuck: *is_stuck,
            label: shortened(&format!("{}: {op}{brief}", brief_site(site)), LONGEST_LABEL),
            row: Row {
                letter: letter(self.actors.len()),
                site: layout.spell(site),
                line: site.line(),
                place: format!("{}, {pipe} pipe, {at}{tile}{step}", layout.core_name(at.core)),
                deed: format!("{op}{deed}"),
            },
        });
        self.actors.len() - 1
    }

    fn add_absent(
        &mut self,
        layout: &Layout,
        awaited: &Awaited,
        core: usize,
        absence: Absence,
    ) -> usize {
        let spec = &layout.flags[awaited.flag.index()];
        let number = count(awaited.number);
        let only = if let [pipe] = spec.pipes[0][..] { Some(pipe) } else { None };
        let name = &spec.name;
        let made = count(absence.sets);
        let (label, deed) = match absence.is_certain {
            true if absence.sets == 0 => ("no such set", format!("this core never sets {name}")),
            true => (
                "no such set",
                format!("it would be set {number} of {name}, and this core has only {made}"),
            ),
            false => (
                "no set found",
                format!(
                    "set {number} of {name} was not found in the part of this core's program that was read"
                ),
            ),
        };
        self.actors.push(Actor {
            core,
            pipe: only.or(absence.pipe).unwrap_or(Pipe::Scalar),
            index: None,
            is_stuck: false,
            label: label.to_owned(),
            row: Row {
                letter: letter(self.actors.len()),
                site: label.to_owned(),
                line: None,
                place: layout.core_name(core),
                deed,
            },
        });
        self.actors.len() - 1
    }
}

/// A finding has at most seven instructions, of which six may each await two more.
fn letter(actor: usize) -> char {
    ('A'..='Z').nth(actor).unwrap_or('?')
}

/// With no folders.
pub fn brief_site(site: Site) -> String {
    let site = site.to_string();
    site.rsplit(['/', '\\']).next().unwrap_or_default().to_owned()
}
