//! Shares the bandwidth of L2 and of HBM among the copies in flight.
//!
//! A copy alone takes the cycles of its job: first while its misses arrive, then the rest. When
//! together they ask for more than HBM has, all that await misses slow down by one factor. When they
//! ask for more than L2 has, so do all.
//!
//! Modelled cores run in step, so all their copies come in bursts, which real cores soon spread out.
//! Bandwidth that went unused a moment ago can therefore be spent on a burst.

use super::AscendRates;
use crate::program::target::Pipe;
use crate::timing::Rates;
use crate::timing::bandwidth::Bandwidth;
use crate::timing::cost::{Job, Work};

const MISSING: usize = 0;
const HITTING: usize = 1;
/// Unused bandwidth is kept for this many cycles, which is about one tile of the vendor's sample.
const SAVED_CYCLES: f64 = 8192.0;
/// What was saved is offered at the rate that would spend it in this many.
const SPENDING_CYCLES: f64 = 1024.0;

pub(in crate::timing) struct Fabric {
    l2: Supply,
    hbm: Supply,
    /// What one copy asks of HBM while it awaits misses.
    miss_bandwidth: f64,
    phases: [Phase; 2],
    /// The cycle at which every `progress` was last right.
    now: f64,
}

struct Supply {
    bandwidth: f64,
    /// Bytes a cycle, since the last change.
    used: f64,
    /// Bytes that could have been moved and were not; negative after overspending.
    saved: f64,
}

impl Supply {
    fn new(bandwidth: f64) -> Self {
        Self { bandwidth, used: 0.0, saved: 0.0 }
    }

    fn run_for(&mut self, cycles: f64) {
        let saved = self.saved + (self.bandwidth - self.used) * cycles;
        self.saved = saved.min(self.bandwidth * SAVED_CYCLES);
    }

    /// The share of `demand` that it meets.
    fn granted(&self, demand: f64) -> f64 {
        let offer = self.bandwidth + self.saved.max(0.0) / SPENDING_CYCLES;
        offer / demand.max(offer)
    }
}

#[derive(Default)]
struct Phase {
    /// The first to end comes last.
    copies: Vec<Transfer>,
    /// The unhindered cycles that a copy would have done, had it run since the phase was last empty.
    progress: f64,
    /// Unhindered cycles for each real one. Positive, and at most 1.
    speed: f64,
    /// The sum over its copies.
    l2_demand: f64,
}

#[derive(Clone, Copy)]
struct Transfer {
    core: usize,
    pipe: Pipe,
    /// It leaves its phase when `progress` reaches this.
    goal: f64,
    /// The unhindered cycles that are left after that.
    rest: f64,
    /// Bytes an unhindered cycle.
    l2_demand: f64,
}

impl Fabric {
    pub fn new(rates: &Rates, own: &AscendRates) -> Self {
        Self {
            l2: Supply::new(own.l2_bandwidth),
            hbm: Supply::new(rates.card_bandwidth),
            miss_bandwidth: rates.copy_bandwidth,
            phases: Default::default(),
            now: rates.launch,
        }
    }

    fn run_until(&mut self, at: f64) {
        for phase in self.phases.iter_mut().filter(|phase| !phase.copies.is_empty()) {
            phase.progress += phase.speed * (at - self.now);
        }
        self.l2.run_for(at - self.now);
        self.hbm.run_for(at - self.now);
        self.now = at;
    }

    fn enter(&mut self, phase: usize, cycles: f64, transfer: Transfer) {
        let Phase { copies, progress, l2_demand, .. } = &mut self.phases[phase];
        let goal = *progress + cycles;
        let place = copies.partition_point(|copy| copy.goal > goal);
        copies.insert(place, Transfer { goal, ..transfer });
        *l2_demand += transfer.l2_demand;
    }

    fn share(&mut self) {
        let [missing, hitting] = &mut self.phases;
        let hbm_demand = missing.copies.len() as f64 * self.miss_bandwidth;
        let of_hbm = self.hbm.granted(hbm_demand);
        let l2_demand = of_hbm * missing.l2_demand + hitting.l2_demand;
        hitting.speed = self.l2.granted(l2_demand);
        missing.speed = of_hbm * hitting.speed;
        self.l2.used = hitting.speed * l2_demand;
        self.hbm.used = missing.speed * hbm_demand;
    }
}

impl Bandwidth for Fabric {
    fn begin(&mut self, at: f64, _: usize, core: usize, pipe: Pipe, job: &Job) {
        let Work::Copy { traffic, missed } = job.work else { return };
        self.run_until(at);
        let missing = missed / self.miss_bandwidth;
        let l2_demand = traffic / job.cycles;
        let transfer = |rest| Transfer { core, pipe, goal: 0.0, rest, l2_demand };
        if missing > 0.0 {
            self.enter(MISSING, missing, transfer(job.cycles - missing));
        } else {
            self.enter(HITTING, job.cycles, transfer(0.0));
        }
        self.share();
    }

    fn next_end(&self) -> Option<(f64, usize)> {
        let ends = self.phases.iter().enumerate().filter_map(|(number, phase)| {
            let left = (phase.copies.last()?.goal - phase.progress).max(0.0);
            Some((self.now + left / phase.speed, number))
        });
        ends.min_by(|a, b| a.0.total_cmp(&b.0))
    }

    fn end(&mut self, at: f64, number: usize) -> Option<(usize, Pipe)> {
        self.run_until(at);
        let phase = &mut self.phases[number];
        let ended = phase.copies.pop()?;
        phase.l2_demand -= ended.l2_demand;
        if phase.copies.is_empty() {
            phase.progress = 0.0;
            phase.l2_demand = 0.0;
        }
        let goes_on = ended.rest > 0.0;
        if goes_on {
            self.enter(HITTING, ended.rest, Transfer { rest: 0.0, ..ended });
        }
        self.share();
        (!goes_on).then_some((ended.core, ended.pipe))
    }
}
