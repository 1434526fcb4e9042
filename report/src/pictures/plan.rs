//! The plan of one memory: address against time, with each buffer's life and each access.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use tileproof_device::program::target::Memory;
use tileproof_device::program::{Buffer, Layout, Op, Owner};

use super::addresses;
use super::drawing::{Drawing, WIDTH, middle, widened, width_of};
use super::outline::Outline;
use super::raster::Raster;
use super::scale::Scale;
use crate::text::{count, shortened};

/// The most lives of buffers that are outlined.
const MOST_LIVES: usize = 120;
const LONGEST_NAME: usize = 28;
const LEAST_DISPUTED: f64 = 6.0;

pub struct Plan {
    memory: Memory,
    owner: Owner,
    /// In device memory, the one tensor that is shown.
    tensor: Option<usize>,
    /// A finding's buffer, and its bytes.
    focus: Option<(usize, Range<usize>)>,
    addresses: Scale,
    /// What is read, and what is written.
    accesses: [Raster; 2],
}

/// A buffer, or several of one name and place, from the first use to the last.
struct Life<'p> {
    buffer: &'p Buffer,
    x: Range<f64>,
    y: Range<f64>,
    /// A finding is about it.
    is_focus: bool,
}

impl Plan {
    /// One for each kind of memory on the chip: the first of that kind that these cores use.
    pub fn of_cores(layout: &Layout, outline: &Outline, cores: &BTreeSet<usize>) -> Vec<Self> {
        let owners: BTreeSet<_> = (cores.iter())
            .flat_map(|&core| [Owner::Core(core), Owner::Cluster(layout.cores[core].cluster())])
            .collect();
        let mut firsts = BTreeMap::new();
        for (buffer, life) in layout.buffers.iter().zip(&outline.lives) {
            if life.is_some() && owners.contains(&buffer.owner) {
                let first = firsts.entry(buffer.memory).or_insert(buffer.owner);
                *first = buffer.owner.min(*first);
            }
        }
        firsts
            .into_iter()
            .filter_map(|(memory, owner)| Self::new(layout, memory, owner, None, None))
            .collect()
    }

    /// The part of a memory around some bytes of a buffer.
    pub fn around(layout: &Layout, buffer: usize, bytes: &Range<usize>) -> Option<Self> {
        let Buffer { memory, owner, .. } = layout.buffers[buffer];
        Self::new(
            layout,
            memory,
            owner,
            (owner == Owner::Device).then_some(buffer),
            Some((buffer, bytes.clone())),
        )
    }

    fn new(
        layout: &Layout,
        memory: Memory,
        owner: Owner,
        tensor: Option<usize>,
        focus: Option<(usize, Range<usize>)>,
    ) -> Option<Self> {
        let buffers = layout.buffers.iter().enumerate().filter(|&(index, buffer)| {
            (buffer.memory, buffer.owner) == (memory, owner) && tensor.is_none_or(|t| t == index)
        });
        let places =
            buffers.filter(|(_, b)| b.bytes > 0).map(|(_, b)| [b.address, b.end()]).collect();
        let addresses = addresses::scale(&places, focus.as_ref().map(|(_, bytes)| bytes))?;
        let accesses = [(); 2].map(|()| Raster::new(WIDTH, addresses.length()));
        Some(Self { memory, owner, tensor, focus, addresses, accesses })
    }

    #[inline]
    fn holds(&self, index: usize, buffer: &Buffer) -> bool {
        (buffer.memory, buffer.owner) == (self.memory, self.owner)
            && self.tensor.is_none_or(|tensor| tensor == index)
    }

    #[inline]
    pub fn record(&mut self, layout: &Layout, op: &Op, x: &Range<f64>) {
        // A hair of room tells a long access from the next.
        let x = &(x.start..if x.end - x.start > 8.0 { x.end - 1.0 } else { x.end });
        for (region, is_written) in op.accesses() {
            let index = region.buffer();
            let Some(buffer) = layout.buffers.get(index).filter(|b| self.holds(index, b)) else {
                continue;
            };
            let [start, end] =
                [region.offset(), region.end()].map(|at| buffer.address.saturating_add(at));
            if let Some(y) = self.addresses.place(&(start as f64..end as f64))
                && !region.is_malformed()
                && start < end
            {
                self.accesses[usize::from(is_written)].fill(x, &y);
            }
        }
    }

    /// Returns where its top is, and a finding's bytes. `notes` gets a sentence for whatever had to be
    /// merged or left out. Names keep clear of those bytes at the `marked` times.
    pub fn draw(
        &self,
        drawing: &mut Drawing,
        layout: &Layout,
        (outline, time): (&Outline, &Scale),
        marked: &[Range<f64>],
        notes: &mut Vec<String>,
    ) -> (f64, Option<Range<f64>>) {
        drawing.words("heading", [0.0, drawing.height + 16.0], self.title(layout));
        let top = drawing.height + 30.0;
        drawing.height = top + self.addresses.length();
        let lives = self.lives(layout, outline, time, notes);
        let lowered = |y: &Range<f64>| top + y.start..top + y.end;
        let mut by_size: Vec<_> = lives.iter().collect();
        by_size.sort_by_key(|life| Reverse(life.buffer.bytes));
        for Life { buffer, x, y, .. } in by_size {
            let line = buffer
                .placement
                .as_ref()
                .map(|placement| format!(", placed at {}", placement.site))
                .unwrap_or_default();
            let name = shortened(&buffer.name, LONGEST_NAME);
            let bytes = count(buffer.bytes as u64);
            drawing.rect("life", x, &lowered(y)).note(&format!("{name}: {bytes} bytes{line}"));
        }
        let bytes = self.focus.as_ref().map(|(_, bytes)| bytes.start as f64..bytes.end as f64);
        let disputed = bytes.and_then(|bytes| self.addresses.place(&bytes));
        let disputed = disputed.map(|y| widened(lowered(&y), LEAST_DISPUTED));
        disputed.iter().for_each(|y| _ = drawing.rect("disputed", &(0.0..time.length()), y));
        for (class, raster) in ["read", "write"].into_iter().zip(&self.accesses) {
            let (path, is_merged) = raster.path(top);
            drawing.path(class, path);
            notes.extend(
                is_merged.then(|| "Accesses that lie close together are merged.".to_owned()),
            );
        }
        for Life { x, y, .. } in lives.iter().filter(|life| life.is_focus) {
            drawing.rect("focus", x, &lowered(y));
        }
        drawing.rect("rule", &(0.0..time.length()), &(top..drawing.height));
        self.draw_addresses(drawing, layout, top, time.length());
        let taken = disputed
            .iter()
            .flat_map(|y| marked.iter().map(|x| [widened(x.clone(), 18.0), y.clone()]));
        draw_names(drawing, &lives, [top, time.length()], taken.collect());
        (top, disputed)
    }

    fn title(&self, layout: &Layout) -> String {
        let memory = self.memory;
        match (self.owner, self.tensor) {
            (_, Some(tensor)) => {
                format!("{} in {memory}", shortened(&layout.buffers[tensor].name, LONGEST_NAME))
            }
            (Owner::Core(core), _) if core < layout.cores.len() => {
                format!("{memory} of {}", layout.core_name(core))
            }
            (Owner::Cluster(cluster), _) => format!("{memory} of cluster {cluster}"),
            _ => memory.to_string(),
        }
    }

    fn draw_addresses(&self, drawing: &mut Drawing, layout: &Layout, top: f64, width: f64) {
        // A kernel that came as text does not say where its arguments lie.
        let base =
            self.tensor.filter(|_| layout.is_recorded).map(|tensor| layout.buffers[tensor].address);
        for (address, y) in addresses::ticks(&self.addresses) {
            let label = match base {
                Some(base) => address.saturating_sub(base).to_string(),
                None => format!("{address:#x}"),
            };
            drawing.path("rule", format!("M0 {:.1}h-5", top + y));
            drawing.words("end", [-8.0, top + y], shortened(&label, 14));
        }
        for pair in self
            .addresses
            .pieces
            .windows(2)
            .filter(|pair| pair[0].values.end < pair[1].values.start)
        {
            let above = top + pair[0].place.end + 2.0;
            let below = top + pair[1].place.start - 2.0;
            drawing.path("break", format!("M0 {above:.1}H{width:.1}M0 {below:.1}H{width:.1}"));
        }
        let capacity = layout.target.capacity(self.memory) as f64;
        if let Some(beyond) =
            self.addresses.place(&(capacity..f64::INFINITY)).filter(|_| base.is_none())
        {
            drawing.path("limit", format!("M0 {:.1}H{width:.1}", top + beyond.start));
            drawing.words(
                "name end",
                [width - 4.0, top + beyond.start - 8.0],
                format!("{} ends here", self.memory),
            );
        }
    }

    fn lives<'p>(
        &self,
        layout: &'p Layout,
        outline: &Outline,
        time: &Scale,
        notes: &mut Vec<String>,
    ) -> Vec<Life<'p>> {
        let life = |(index, (buffer, life)): (usize, (&'p Buffer, &Option<Range<f64>>))| {
            let x = time.place(life.as_ref().filter(|_| self.holds(index, buffer))?)?;
            let y = self.addresses.place(&(buffer.address as f64..buffer.end() as f64))?;
            let is_focus = self.focus.as_ref().is_some_and(|(focus, _)| *focus == index);
            Some(Life { buffer, x: widened(x, 1.0), y: widened(y, 1.0), is_focus })
        };
        let mut lives: Vec<_> =
            layout.buffers.iter().zip(&outline.lives).enumerate().filter_map(life).collect();
        if lives.len() > MOST_LIVES {
            let key = |life: &Life<'p>| {
                (life.buffer.address, life.buffer.bytes, &life.buffer.name, life.is_focus)
            };
            lives.sort_by_key(key);
            lives.dedup_by(|next, kept| {
                let is_alike = key(next) == key(kept);
                if is_alike {
                    kept.x = kept.x.start.min(next.x.start)..kept.x.end.max(next.x.end);
                }
                is_alike
            });
            notes.push("Buffers of one name and place share an outline.".to_owned());
        }
        lives.sort_by_key(|life| Reverse((life.is_focus, life.buffer.bytes)));
        if lives.len() > MOST_LIVES {
            let memory = self.memory;
            let all = count(lives.len() as u64);
            notes.push(format!(
                "Of {all} buffers in {memory}, the {MOST_LIVES} largest are outlined."
            ));
            lives.truncate(MOST_LIVES);
        }
        lives
    }
}

/// Names each buffer that has a free line for it, on a tag just after or before the start of its life.
fn draw_names(
    drawing: &mut Drawing,
    lives: &[Life],
    [top, length]: [f64; 2],
    mut taken: Vec<[Range<f64>; 2]>,
) {
    const LINE: f64 = 12.0;
    for life @ Life { buffer, x, y, .. } in lives {
        let name = shortened(&buffer.name, LONGEST_NAME);
        let width = width_of(&name) + 4.0;
        let inside = (x.start + 2.0).min(length - width);
        let before = x.start - width - 3.0;
        let lines = (0..((y.end - y.start) / LINE) as usize).map(|line| (inside, line));
        let outside = (life.is_focus && before > 0.0).then_some((before, 0));
        let tag = |(start, line): (f64, usize)| {
            let down = top + y.start + 1.0 + line as f64 * LINE;
            [start..start + width, down..down + LINE]
        };
        let meet = |a: &Range<f64>, b: &Range<f64>| a.start < b.end && b.start < a.end;
        let is_free =
            |[x, y]: &[Range<f64>; 2]| !taken.iter().any(|[a, b]| meet(a, x) && meet(b, y));
        if let Some([x, y]) = lines.chain(outside).map(tag).find(is_free) {
            drawing.rect("tag", &x, &y);
            drawing.words("op middle", [middle(&x), middle(&y)], name);
            taken.push([x, y]);
        }
    }
}
