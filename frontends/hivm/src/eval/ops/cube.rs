//! `mmadL1`: the library's product from L1, with the flags that it hides.
//!
//! The library cuts k into pieces that go through L0A and L0B, none of which the IR shows. Here MTE1
//! reads each operand once, and the cube then writes the sums. The real m only says whether there is any
//! work: every row of the sums is computed, from whatever the padding of A holds.

use tileproof_device::program::target::Memory;
use tileproof_device::program::target::Pipe::{Cube, Mte1, Mte2};
use tileproof_device::program::{Operand, Operation, OperationKind, Routine, Rows, Start, View};

use super::library::round_up;
use super::transfer::{Matrix, is_product};
use super::{Flow, Step, Work, illegal};

/// An entry of `sync_related_args` that is not in use.
const UNUSED: i64 = -1;

/// The bytes of L0A, and of L0B.
const L0_BYTES: i64 = 64 << 10;
/// The side of a fractal.
const FRACTAL: i64 = 16;

impl Step<'_, '_> {
    pub(super) fn mmad(&mut self) -> Flow {
        let op = self.op;
        let a = self.view(op.operand("a"))?;
        let b = self.view(op.operand("b"))?;
        let old = self.view(op.operand("c"))?;
        let starts =
            self.needed(op.operand("init_condition"), "Whether the product starts a sum")? != 0;
        let real = ["real_m", "real_k", "real_n"].into_iter().filter_map(|name| op.operand(name));
        let mut sizes = self.integers(real, "The product's size")?;
        let new = self.updated(op.operand("c"))?;
        let bias = op.operand("per_channel_bias").map(|bias| self.view(Some(bias))).transpose()?;
        self.check_sizes([&a, &b, &old].into_iter().chain(&bias))?;
        if op.flag("enable_I4") || !is_product([a.ty, b.ty], old.ty) {
            return Err(self.mismatch());
        } else if op.flag("enable_HF32") && self.shared.has_numbers && !self.shared.ignores_hf32 {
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
            return Err(illegal(format!("its m, k and n are {sizes:?}")));
        }
        if op.name() == "hivm.hir.mmadL1" {
            self.product([&a, &b, &new], bias.as_ref(), sizes, starts)?;
            return self.give([Operand::View(new)]);
        }
        self.batched_product([&a, &b, &new], bias.as_ref(), sizes, starts)?;
        self.give([Operand::View(new)])
    }

    /// `linalg.matmul`, which adds to what its destination holds.
    pub(super) fn matmul(&mut self) -> Flow {
        let a = self.view(self.op.operands().next())?;
        let b = self.view(self.op.operands().nth(1))?;
        let c = self.updated(self.op.operand("outputs"))?;
        self.check_sizes([&a, &b, &c].into_iter())?;
        let [.., (m, _), (n, _)] = *c.axes else { return Err(self.mismatch()) };
        if !is_product([a.ty, b.ty], c.ty)
            || self.shared.follows_library
            || self.op.case("cast") == Some("cast_unsigned")
        {
            return Err(self.mismatch());
        }
        let sizes = [m, a.last().0, n];
        match c.axes.len() {
            2 => self.product([&a, &b, &c], None, sizes, false)?,
            _ => self.batched_product([&a, &b, &c], None, sizes, false)?,
        }
        self.give([Operand::View(c)])
    }

    fn batched_product(
        &mut self,
        operands: [&View; 3],
        bias: Option<&View>,
        sizes: [i64; 3],
        starts: bool,
    ) -> Flow {
        if self.session.records_cores() || operands.iter().any(|view| view.axes.len() != 3) {
            return Err(self.mismatch());
        }
        for batch in 0..operands[2].axes[0].0 {
            let [a, b, c] = operands.map(|view| {
                let one = view.clone().narrowed(0, batch, 1, 1);
                one.with_axes(one.axes[1..].to_vec())
            });
            self.session.limits.ops.spend(1);
            self.session.check_limits()?;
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
        let unit = match a.ty.width() {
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
        let size = i64::from(a.ty.width().div_ceil(8));
        let unit = (32 / size).max(FRACTAL);
        let piece =
            |bytes: i64| bytes / size / round_up(rows.max(columns).max(1), unit) / unit * unit;
        match piece(L0_BYTES / 2) {
            0 if piece(L0_BYTES) == 0 => Err(illegal(format!(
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
        if !is_idle && self.op.name() == "hivm.hir.mmadL1" && self.shared.follows_library {
            own.extend((0..2).filter(|half| ids[5 + half] == UNUSED).map(event));
            used.extend(self.halves_used([a, b], k, ids[4])?.into_iter().map(event));
        }
        own.iter().try_for_each(|&id| self.set_event([Cube, Mte1], id))?;
        used.iter().try_for_each(|&id| self.wait_event([Cube, Mte1], id))?;

        let operands = [
            Factor {
                view: a,
                memory: Memory::L0A,
                computed: [m, k],
                real: real[0],
                is_transposed: self.op.flag("a_transpose"),
            },
            Factor {
                view: b,
                memory: Memory::L0B,
                computed: [k, n],
                real: real[1],
                is_transposed: self.op.flag("b_transpose"),
            },
        ];
        let mut reads = Vec::new();
        for (side, factor) in operands.into_iter().enumerate() {
            if ids[side] != UNUSED {
                self.wait_event([Mte2, Mte1], ids[side])?;
            }
            if !is_idle {
                reads.push(Operand::View(self.load_factor(factor)?));
            }
            if ids[2 + side] != UNUSED {
                self.set_event([Mte1, Mte2], ids[2 + side])?;
            }
        }
        if is_idle {
            return Ok(());
        }
        let sums = Matrix::of(c, m, n).ok_or_else(|| self.mismatch())?;
        let start = match bias {
            _ if !starts => {
                reads.push(Operand::View(sums.view.clone()));
                Start::Sums
            }
            Some(bias) => {
                let row = bias.with_axes([(n, bias.last().1)]);
                reads.push(Operand::View(self.load_latch(row, Memory::BiasTable, false)?));
                Start::Bias
            }
            None => Start::Zero,
        };
        let factors = Rows { columns: k as usize, pitch: k as usize };
        self.multiply(
            Operation::new(
                OperationKind::Mmad { factors, sums: sums.rows, start },
                reads,
                sums.view,
            ),
            c,
        )?;
        used.iter().try_for_each(|&id| self.set_event([Cube, Mte1], id))?;
        own.iter().try_for_each(|&id| self.wait_event([Cube, Mte1], id))
    }

    /// Returns it in L0, with a row of k for each of its results.
    fn load_factor(&mut self, factor: Factor) -> Flow<View> {
        let stored = |[rows, columns]: [i64; 2]| {
            if factor.is_transposed { [columns, rows] } else { [rows, columns] }
        };
        let [rows, columns] = stored(factor.computed);
        let [real_rows, real_columns] = stored(factor.real);
        let matrix = Matrix::of(factor.view, rows, columns).ok_or_else(|| self.mismatch())?;
        // The library rounds a factor up to whole fractals, which can take it past its buffer.
        let may_overrun = Matrix::of(factor.view, real_rows, real_columns)
            .is_some_and(|real| real.view.is_inside());
        let latch = self.load_latch(matrix.view, factor.memory, may_overrun)?;
        let mut axes = [(rows, matrix.rows.pitch as i64), (columns, 1)];
        if factor.is_transposed != (factor.memory == Memory::L0B) {
            axes.reverse();
        }
        Ok(latch.with_axes(axes))
    }

    fn load_latch(&mut self, from: View, memory: Memory, may_overrun: bool) -> Flow<View> {
        let latch = self.session.latch(memory, from.ty, from.len());
        let load =
            Routine::new(self.name(), vec![Operation::copy(latch.clone(), Operand::View(from))]);
        self.dispatch().call(Mte1, Routine { may_overrun, ..load })?;
        Ok(latch)
    }

    /// `c` is the whole buffer of the sums.
    fn multiply(&mut self, product: Operation, c: &View) -> Flow {
        let unit_flag = self.unit_flag_mode()?;
        if self.shared.follows_library {
            self.dispatch().order([Mte1, Cube]);
        }
        self.dispatch().take_unit_flag(Cube, &product.writes[0], unit_flag);
        self.carry_out(Work::new(Cube, vec![product]).streaming(true))?;
        // The library orders one product after another.
        if self.shared.follows_library {
            self.dispatch().pipe_barrier(Cube);
        }
        self.dispatch().pass_unit_flag(Cube, c, unit_flag);
        Ok(())
    }
}

/// A of m × k, or B of k × n, in L1.
struct Factor<'v> {
    view: &'v View,
    /// Where it goes.
    memory: Memory,
    /// The rows and columns that the library takes, and those that the op asks for.
    computed: [i64; 2],
    real: [i64; 2],
    is_transposed: bool,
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
