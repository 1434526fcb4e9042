//! Checks each launch of a run as it ends, and gathers what is found.

use std::cell::RefCell;
use std::collections::BTreeMap;

use tileproof_check::{Analysis, CheckOptions, Fault, Obstacle, Safety, Tracer, analyse};
use tileproof_device::machine::{Poisoned, Racing};
use tileproof_device::program::{Halt, Program};
use tileproof_native::{Event, Recording};
use tileproof_report::{Checked, Finding, Launched};

use super::{Files, SourceReport, concerns, notices, races};

/// A page draws only launches whose programs were kept: so many that are not clean, and the longest.
const MOST_KEPT: usize = 8;

pub(super) struct Judge<'a> {
    files: &'a Files,
    options: &'a CheckOptions,
    launches: Vec<Launched>,
    /// What the host's own code has done.
    host: Checked,
    /// By the position of their launches.
    programs: BTreeMap<usize, Program>,
    longest: Option<(usize, Program)>,
}

/// Says whether what some reads get surely reaches nothing.
type Discards<'a> = &'a mut dyn FnMut(Racing) -> bool;

/// What has no meaning is followed as the launch runs, and is judged when the host reads it.
struct Followed<'a> {
    recording: &'a Recording,
    discards: RefCell<Discards<'a>>,
}

impl Tracer for Followed<'_> {
    fn poison(&self) -> Option<Vec<Poisoned>> {
        Some(Vec::new())
    }

    fn discards_reads_outside(&self) -> bool {
        self.recording.has_ended && !self.recording.doubts.uses_reads_outside
    }

    fn discards(&self, reads: Racing) -> bool {
        self.recording.has_ended && self.discards.borrow_mut()(reads)
    }
}

/// A launch may leave a part of a buffer to another, and Ascend C shares bytes between buffers only if it is told to.
fn analysis_of(program: &Program, options: &CheckOptions, tracer: &Followed) -> Analysis {
    let mut analysis = analyse(program, options, tracer);
    for faults in [&mut analysis.faults, &mut analysis.warnings] {
        faults.retain(|fault| !matches!(fault, Fault::Unwritten { .. } | Fault::Overlap { .. }));
    }
    analysis
}

impl<'a> Judge<'a> {
    pub fn new(files: &'a Files, options: &'a CheckOptions) -> Self {
        Self {
            files,
            options,
            launches: Vec::new(),
            host: Checked::default(),
            programs: BTreeMap::new(),
            longest: None,
        }
    }

    pub fn take(&mut self, event: Event) {
        match event {
            Event::Launch(recording, discards) => self.launch(*recording, discards),
            Event::Host(place, notice) => notices::add(&mut self.host, place, notice, self.options),
        }
    }

    fn launch(&mut self, recording: Recording, discards: Discards) {
        let checked = self.check(&recording, discards);
        let position = self.launches.len();
        let is_clean = checked.verdict() == Safety::Safe && checked.warnings.is_empty();
        let longest = self
            .longest
            .as_ref()
            .map(|(position, _)| self.launches[*position].checked.instructions);
        if !is_clean && self.programs.len() < MOST_KEPT {
            self.programs.insert(position, recording.program);
        } else if longest.is_none_or(|longest| checked.instructions > longest) {
            self.longest = Some((position, recording.program));
        }
        self.launches.push(self.launched(recording.description, checked, false));
    }

    fn check(&self, recording: &Recording, discards: Discards) -> Checked {
        let Recording { program, place, .. } = recording;
        let tracer = Followed { recording, discards: RefCell::new(discards) };
        let mut analysis = races::without_doubtful(recording, |program| {
            analysis_of(program, self.options, &tracer)
        });
        if let Some(stopped) = &recording.stopped
            && let Halt::Obstacle(obstacle) = &stopped.halt
        {
            let obstacle = Obstacle::FrontEnd(stopped.site, obstacle.clone());
            analysis
                .obstacles
                .extend((!analysis.obstacles.contains(&obstacle)).then_some(obstacle));
        }
        let mut checked = Checked::of(program, analysis);
        for obstacle in &mut checked.obstacles {
            if let Obstacle::FrontEnd(Some(site), met) = obstacle {
                *obstacle = Obstacle::InSource(program.layout().place(*site), met.clone());
            }
        }
        // What is wrong with the launch as a whole is shown where it is made.
        let deeds: Vec<_> =
            place.iter().map(|place| (place.clone(), "launches it".to_owned())).collect();
        for finding in checked
            .findings
            .iter_mut()
            .chain(&mut checked.warnings)
            .filter(|finding| finding.places.is_empty())
        {
            *finding = Finding::at(finding.kind, &finding.message, &deeds, &[]);
        }
        if let Some(suspicion) = &recording.suspicion {
            notices::add_suspicion(&mut checked, suspicion, self.options);
        }
        concerns::add(&mut checked, &recording.concerns, program.layout(), self.options);
        // The run ends here, even if the fault is allowed.
        if !recording.has_ended && checked.verdict() == Safety::Safe {
            checked.obstacles.push(Obstacle::AllowedFault);
        }
        checked
    }

    fn launched(&self, flags: String, checked: Checked, is_of_host: bool) -> Launched {
        let target = self.files.built.chip.target().clone();
        Launched { flags, target, checked, timing: None, part: None, blocks: 1, is_of_host }
    }

    /// `status` is `None` if the program was stopped.
    pub fn of_program(mut self, status: Option<i32>) -> SourceReport {
        if self.launches.is_empty() && status.is_some() {
            let sentence = "The program launched no kernel, so nothing was checked.";
            self.host.obstacles.push(Obstacle::BesideLaunch(sentence.to_owned()));
        }
        self.of_call("main").of_program(status)
    }

    pub fn of_call(mut self, function: &str) -> SourceReport {
        let host = std::mem::take(&mut self.host);
        self.launches.push(self.launched(String::new(), host, true));
        self.programs.extend(self.longest);
        SourceReport::new(self.files, function, self.launches, self.programs, self.options)
    }
}
