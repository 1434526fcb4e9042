//! The preferences of one descent. They order the search and never cut it short.

use fastrand::Rng;

use crate::item::Item;

/// Which section to fill next, among those at the bottom of a valley.
#[derive(Clone, Copy)]
pub enum Focus {
    /// The fewest options for each past failure.
    Options,
    /// The least spare room for each past failure.
    Slack,
    /// The lowest.
    Level,
}

pub struct Style {
    pub focus: Focus,
    /// Higher goes first. Identical items have the same priority.
    pub priorities: Vec<f64>,
    /// Multiplies a priority for each wall that the item touches, and each that it is flush with.
    pub snugness: f64,
}

impl Style {
    /// Long lives go first, since they tie the most sections together. Only exactly rounded
    /// operations are used, so that every host draws the same style.
    pub fn draw(items: &[Item], random: &mut Rng) -> Self {
        let focuses = [Focus::Options, Focus::Options, Focus::Options, Focus::Slack, Focus::Level];
        let focus = focuses[random.usize(..focuses.len())];
        let snugness = [1.0, 1.6, 20.0][random.usize(..3)];
        let roots_of_bulk = [6, 2, 0][random.usize(..3)];
        let mut priorities: Vec<f64> = Vec::with_capacity(items.len());
        for (index, item) in items.iter().enumerate() {
            let bulk = item.size as f64 * item.alignment as f64;
            let bulk = (0..roots_of_bulk).fold(bulk, |bulk, _| bulk.sqrt());
            let drawn = item.sections().len() as f64 * bulk * (1.0 + 0.35 * random.f64());
            let is_repeat = index > 0 && items[index - 1] == *item;
            priorities.push(if is_repeat { priorities[index - 1] } else { drawn });
        }
        Self { focus, priorities, snugness }
    }
}
