//! Starts each job that the device had no cores for, as soon as another has ended.

use std::ops::Range;

use crate::program::Layout;

pub(super) struct Turns {
    jobs: Vec<Range<usize>>,
    /// For each job that has started: the job of the first wave whose cores it runs on.
    slots: Vec<usize>,
    has_ended: Vec<bool>,
}

impl Turns {
    pub fn new(layout: &Layout, has_turns: bool) -> Self {
        let jobs = layout.jobs();
        let first_wave = if has_turns { jobs.len().min(layout.jobs_at_once()) } else { jobs.len() };
        Self { slots: (0..first_wave).collect(), has_ended: vec![false; jobs.len()], jobs }
    }

    /// How many cores have started. They are the first.
    pub fn started(&self) -> usize {
        self.slots.len().checked_sub(1).map_or(0, |last| self.jobs[last].end)
    }

    /// The job of a core, and its cores, if another job waits for it to end.
    #[inline]
    pub fn awaited(&self, core: usize) -> Option<(usize, Range<usize>)> {
        let job = (self.slots.len() < self.jobs.len())
            .then(|| self.jobs.partition_point(|job| job.end <= core))?;
        (!self.has_ended[job]).then(|| (job, self.jobs[job].clone()))
    }

    /// Gives the cores of an awaited job to the next, and returns that one's.
    pub fn hand_over(&mut self, job: usize) -> Range<usize> {
        self.has_ended[job] = true;
        self.slots.push(self.slots[job]);
        self.jobs[self.slots.len() - 1].clone()
    }

    /// Each core of a later wave, with the core of the first whose place it took.
    pub fn successors(&self) -> impl Iterator<Item = (usize, usize)> {
        let later = self.slots.iter().enumerate().filter(|&(job, &slot)| job != slot);
        later.flat_map(|(job, &slot)| self.jobs[job].clone().zip(self.jobs[slot].clone()))
    }
}
