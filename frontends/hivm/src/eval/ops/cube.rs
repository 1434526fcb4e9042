//! `mmadL1`: the library's product from L1, with the flags that it hides.
//!
//! The library cuts k into pieces that go through L0A and L0B, none of which the IR shows. Here MTE1
//! reads each operand once, and the cube then writes the sums. The real m only says whether there is any
//! work: every row of the sums is computed, from whatever the padding of A holds.

use tileproof_device::program::target::Pipe::{Cube, Mte1, Mte2};

use super::library::round_up;
use super::transfer::{Matrix, is_product};
use super::{Flow, Step, Stop, Val, Work};
use crate::eval::causes::{Cause, DOUBT};
use crate::eval::number::{Elem, Lane, Mark, Noise, State};
use crate::eval::record::Act;
use crate::eval::view::View;

/// An entry of `sync_related_args` that is not in use.
const UNUSED: i64 = -1;

/// The bytes of L0A, and of L0B.
const L0_BYTES: i64 = 64 << 10;
/// The side of a fractal.
const FRACTAL: i64 = 16;

/// The k values of a row or a column, and their worst mark.
type Line = (Vec<f64>, Mark);

/// One product's factors, as rows of k, and how to start its sums.
struct Product {
    elems: [Elem; 2],
    n: usize,
    k: usize,
    /// Rows of n: one for all, or one for each.
    start: Vec<Lane>,
}

impl Step<'_, '_> {
    pub(super) fn mmad(&mut self) -> Flow {
        let op = self.op;
        let [a, b, old] = ["a", "b", "c"].map(|name| self.view(op.operand(name)));
        let (a, b, old) = (a?, b?, old?);
        let starts =
            self.needed(op.operand("init_condition"), "Whether the product starts a sum")? != 0;
        let real = ["real_m", "real_k", "real_n"].into_iter().filter_map(|name| op.operand(name));
        let mut sizes = self.integers(real, "The product's size")?;
        let new = self.updated(op.operand("c"))?;
        let bias = op.operand("per_channel_bias").map(|bias| self.view(Some(bias))).transpose()?;
        self.check_sizes([&a, &b, &old].into_iter().chain(&bias))?;
        if op.flag("enable_I4") || !is_product([a.elem, b.elem], old.elem) {
            return Err(self.mismatch());
        } else if op.flag("enable_HF32") && self.world.has_numbers() && !self.world.ignores_hf32 {
            return Err(self.unsupported("with the rounding of HF32"));
        }
        // Before normalisation, a size of 0 means that of the operands.
        if let (&[.., (m, _), (n, _)], &[.., (rows, _), (columns, _)], ..=3, [0, 0, 0]) =
            (&old.axes[..], &a.axes[..], old.axes.len(), &sizes[..])
        {
            sizes = vec![m, if op.flag("a_transpose") { rows } else { columns }, n];
        }
        let sizes: [i64; 3] = sizes.try_into().map_err(|_| self.mismatch())?;
        if sizes.iter().any(|&size| size < 0) {
            return Err(Stop::Fault(format!("its m, k and n are {sizes:?}")));
        }
        if op.name() == "hivm.hir.mmadL1" {
            self.product([&a, &b, &new], bias.as_ref(), sizes, starts)?;
            return self.give([Val::View(new)]);
        }
        self.batched_product([&a, &b, &new], bias.as_ref(), sizes, starts)?;
        self.give([Val::View(new)])
    }

    /// `linalg.matmul`, which adds to what its destination holds.
    pub(super) fn matmul(&mut self) -> Flow {
        let [a, b] = [0, 1].map(|position| self.view(self.op.operands().nth(position)));
        let (a, b, c) = (a?, b?, self.updated(self.op.operand("outputs"))?);
        self.check_sizes([&a, &b, &c].into_iter())?;
        let [.., (m, _), (n, _)] = *c.axes else { return Err(self.mismatch()) };
        if !is_product([a.elem, b.elem], c.elem)
            || self.follows_library()
            || self.op.case("cast") == Some("cast_unsigned")
        {
            return Err(self.mismatch());
        }
        let sizes = [m, a.last().0, n];
        match c.axes.len() {
            2 => self.product([&a, &b, &c], None, sizes, false)?,
            _ => self.batched_product([&a, &b, &c], None, sizes, false)?,
        }
        self.give([Val::View(c)])
    }

    fn batched_product(
        &mut self,
        operands: [&View; 3],
        bias: Option<&View>,
        sizes: [i64; 3],
        starts: bool,
    ) -> Flow {
        if self.world.records_cores() || operands.iter().any(|view| view.axes.len() != 3) {
            return Err(self.mismatch());
        }
        for batch in 0..operands[2].axes[0].0 {
            let [a, b, c] = operands.map(|view| {
                let one = view.clone().narrowed(0, batch, 1, 1);
                one.with_axes(one.axes[1..].to_vec())
            });
            self.world.steps += 1;
            self.world.is_over_budget().map_or(Ok(()), |limit| Err(Stop::Limit(limit)))?;
            self.product([&a, &b, &c], bias, sizes, starts)?;
        }
        Ok(())
    }

    /// The m, k and n that are computed, for these real ones.
    fn computed_sizes(&self, [a, c]: [&View; 2], [m, k, n]: [i64; 3]) -> [i64; 3] {
        let is_across = self.op.flag("a_transpose");
        if c.axes.len() != 4 {
            // The layout that follows pads A and the sums alike.
            let rows = extents(a)[usize::from(is_across)].min(extents(c)[0]);
            return [m.max(rows), k, n];
        }
        let unit = match a.elem.width() {
            8 if !self.op.flag("b_transpose") => 2 * FRACTAL,
            8 => FRACTAL,
            32 if is_across => FRACTAL,
            _ => 1,
        };
        [extents(c)[0], k, round_up(n, unit)]
    }

    /// Which of the two halves of L0 the pieces of k go through.
    fn halves_used(&self, [a, b]: [&View; 2], k: i64, trip: i64) -> Flow<Vec<usize>> {
        let rows = extents(a)[usize::from(self.op.flag("a_transpose"))];
        let columns = extents(b)[usize::from(!self.op.flag("b_transpose"))];
        let size = i64::from(a.elem.width().div_ceil(8));
        let unit = (32 / size).max(FRACTAL);
        let piece =
            |bytes: i64| bytes / size / round_up(rows.max(columns).max(1), unit) / unit * unit;
        match piece(L0_BYTES / 2) {
            0 if piece(L0_BYTES) == 0 => Err(Stop::Fault(format!(
                "no piece of its {rows} rows and {columns} columns fits L0, so it traps"
            ))),
            0 => Ok(vec![0]),
            piece if k > piece => Ok(vec![0, 1]),
            _ => Ok(vec![usize::from(trip != UNUSED && trip % 2 != 0)]),
        }
    }

    fn product(
        &mut self,
        [a, b, c]: [&View; 3],
        bias: Option<&View>,
        [m, k, n]: [i64; 3],
        starts: bool,
    ) -> Flow {
        let mut ids = self.integers(self.op.group("sync_related_args"), "The event")?;
        ids.resize(7, UNUSED);
        let is_idle = [m, k, n].contains(&0);
        let real = [[m, k], [k, n]];
        let [m, k, n] = self.computed_sizes([a, c], [m, k, n]);
        // Each half of L0 is freed by an event of the caller's, or else by the op's own of that number.
        let event = |half: usize| if ids[5 + half] == UNUSED { half as i64 } else { ids[5 + half] };
        let mut own = Vec::new();
        let mut used = Vec::new();
        if !is_idle && self.op.name() == "hivm.hir.mmadL1" && self.follows_library() {
            own.extend((0..2).filter(|half| ids[5 + half] == UNUSED).map(event));
            used.extend(self.halves_used([a, b], k, ids[4])?.into_iter().map(event));
        }
        own.iter().try_for_each(|&id| self.signal(true, Cube, Mte1, id))?;
        used.iter().try_for_each(|&id| self.signal(false, Cube, Mte1, id))?;

        let operands =
            [(a, m, k, self.op.flag("a_transpose")), (b, k, n, self.op.flag("b_transpose"))];
        let mut factors = Vec::new();
        for (side, (view, rows, columns, is_transposed)) in operands.into_iter().enumerate() {
            if ids[side] != UNUSED {
                self.signal(false, Mte2, Mte1, ids[side])?;
            }
            if !is_idle {
                let (rows, columns) = if is_transposed { (columns, rows) } else { (rows, columns) };
                let matrix = Matrix::of(view, rows, columns).ok_or_else(|| self.mismatch())?;
                let [rows, columns] = real[side];
                let (rows, columns) = if is_transposed { (columns, rows) } else { (rows, columns) };
                let is_sound =
                    Matrix::of(view, rows, columns).is_some_and(|real| real.view.is_inside());
                let lanes = if is_sound && !matrix.view.is_inside() {
                    self.read_past_the_end(&matrix.view)?
                } else {
                    self.read_into_l0(&matrix.view)?
                };
                let lanes = matrix.cropped(&lanes);
                // Both factors are wanted as rows of k.
                let is_across = is_transposed != (side == 1);
                factors.push(if is_across { transposed(&lanes, matrix.columns) } else { lanes });
            }
            if ids[2 + side] != UNUSED {
                self.signal(true, Mte1, Mte2, ids[2 + side])?;
            }
        }
        if is_idle {
            return Ok(());
        }
        let row =
            |bias: &View| bias.with_axes(vec![(n, bias.axes.last().map_or(1, |axis| axis.1))]);
        let bias = bias
            .filter(|_| starts)
            .map(|bias| Ok((bias.elem, self.read_into_l0(&row(bias))?)))
            .transpose()?;
        self.multiply(&factors, c, bias, [m, k, n], [a.elem, c.elem], starts)?;
        used.iter().try_for_each(|&id| self.signal(true, Cube, Mte1, id))?;
        own.iter().try_for_each(|&id| self.signal(false, Cube, Mte1, id))
    }

    /// Empty if contents are not computed.
    fn read_into_l0(&mut self, view: &View) -> Flow<Vec<Lane>> {
        let read = Val::View(view.clone());
        if self.record(&Work::new(Mte1, vec![read.clone()], Vec::new()), None)? {
            self.lanes(&read)
        } else {
            Ok(Vec::new())
        }
    }

    /// The library rounds a factor up to whole fractals, which can take it past its buffer. That is
    /// still L1, so it does no harm unless the values are used.
    fn read_past_the_end(&mut self, view: &View) -> Flow<Vec<Lane>> {
        let parts = self.fitting(view.parts_inside())?;
        self.world.reads_undefined = true;
        if !self.record(
            &Work::new(Mte1, parts.into_iter().map(Val::View).collect(), Vec::new()),
            None,
        )? {
            return Ok(Vec::new());
        }
        self.spend(view)?;
        let mark =
            self.world.causes.mark(Cause::Unwritten(format!("L1 past `{}`", view.buffer.name)));
        let mut lanes = view.read_or(Lane { bits: view.elem.ones(), mark });
        self.mark_racing(view, &mut lanes);
        Ok(lanes)
    }

    fn multiply(
        &mut self,
        factors: &[Vec<Lane>],
        c: &View,
        bias: Option<(Elem, Vec<Lane>)>,
        [m, k, n]: [i64; 3],
        elems: [Elem; 2],
        starts: bool,
    ) -> Flow {
        let sums = Matrix::of(c, m, n).ok_or_else(|| self.mismatch())?;
        let unit_flag = self.unit_flag_mode()?;
        if self.world.records_cores() {
            self.order_within_op(Mte1, Cube);
        }
        self.take_unit_flag(Cube, &sums.view, unit_flag);
        let cost = [m, k, n].iter().fold(1_u64, |all, &size| all.saturating_mul(size as u64)) / 4;
        let effort = &mut self.world.efforts[self.core.block];
        effort.elements = effort.elements.saturating_add(cost);
        if self.world.has_contents() {
            self.world.elements = self.world.elements.saturating_add(cost);
            self.world.is_over_budget().map_or(Ok(()), |limit| Err(Stop::Limit(limit)))?;
        }
        let reads = Vec::from_iter((!starts).then(|| Val::View(sums.view.clone())));
        let work = Work {
            settings: vec![m, k, n],
            ..Work::new(Cube, reads, vec![sums.view.clone()]).streaming()
        };
        let padding = Lane { bits: 0, mark: self.world.causes.mark(Cause::ProductPadding) };
        self.carry_out(work, |old, noise| {
            let widened = |(elem, lanes): (Elem, Vec<Lane>)| {
                lanes
                    .iter()
                    .map(|lane| Lane { bits: elems[1].nearest(elem.value(lane.bits)), ..*lane })
                    .collect()
            };
            let start = old.first().map(|old| sums.cropped(old)).or(bias.map(widened));
            let start = start.unwrap_or_else(|| vec![Lane::default(); n as usize]);
            let product = Product { elems, n: n as usize, k: k as usize, start };
            vec![sums.padded(&product.of(&factors[0], &factors[1], noise), padding)]
        })?;
        if sums.pitch > sums.columns {
            c.buffer.holds_undefined.set(true);
        }
        // The library orders one product after another.
        if self.world.records_cores() {
            self.emit(Cube, Act::Drain);
        }
        self.pass_unit_flag(Cube, c, unit_flag);
        Ok(())
    }
}

/// The rows and columns of a plain or a tiled matrix.
fn extents(matrix: &View) -> [i64; 2] {
    match matrix.sizes()[..] {
        [strips, fractals, height, width] => {
            [fractals.saturating_mul(height), strips.saturating_mul(width)]
        }
        [rows, columns] => [rows, columns],
        _ => [0; 2],
    }
}

fn transposed(lanes: &[Lane], columns: usize) -> Vec<Lane> {
    let columns = columns.min(lanes.len());
    (0..columns).flat_map(|column| lanes[column..].iter().step_by(columns)).copied().collect()
}

impl Product {
    /// Each product and each sum is rounded, in order of k. The hardware's order is not known.
    fn of(&self, a: &[Lane], b: &[Lane], noise: &mut Noise) -> Vec<Lane> {
        let [from, to] = self.elems;
        let [rows, columns] = [a, b].map(|factor| {
            let line = |lanes: &[Lane]| {
                let values: Vec<_> = lanes.iter().map(|lane| from.value(lane.bits)).collect();
                (values, lanes.iter().map(|lane| lane.mark).max().unwrap_or_default())
            };
            factor.chunks(self.k).map(line).collect::<Vec<Line>>()
        });
        let pairs =
            rows.iter().flat_map(|row| columns[..self.n].iter().map(move |column| (row, column)));
        let sum = |(((a, a_mark), (b, b_mark)), start): ((&Line, &Line), &Lane)| {
            let (mark, products) =
                (start.mark.max(*a_mark).max(*b_mark), a.iter().zip(b).map(|(a, b)| a * b));
            let bits = match to.format() {
                _ if matches!(mark.state, State::Unknown | State::Doubtful) => 0,
                None => to.wrapped(
                    products.fold(to.int(start.bits), |sum, p| sum.wrapping_add(p as i128)),
                ),
                Some(format) => to.nearest(products.fold(to.value(start.bits), |sum, product| {
                    noise.add(format, sum, format.round(product))
                })),
            };
            // It may have overflowed on the way, or have met an infinity with padding that need not be there.
            let is_doubted = noise.doubts.are_raised() && !to.value(bits).is_finite();
            Lane { bits, mark: if is_doubted { mark.max(DOUBT) } else { mark } }
        };
        pairs.zip(self.start.iter().cycle()).map(sum).collect()
    }
}
