//! What Triton leaves for the compiler to recognise: calls with no body, and a few ops of its own dialects.

use tileproof_device::program::target::Pipe;

use crate::eval::formula::Formula;
use crate::eval::number::{Lane, State};
use crate::eval::ops::vector::worst;
use crate::eval::ops::{Flow, Step, Val, Work};

/// The compiler goes by the start of the callee's name.
const CALLS: [(&str, Builtin); 7] = [
    ("triton_cumsum", Builtin::Scan(Formula::Add)),
    ("triton_cumprod", Builtin::Scan(Formula::Multiply)),
    ("triton_sort", Builtin::Sort),
    ("triton_flip", Builtin::Flip),
    ("triton_gather", Builtin::Gather),
    ("triton_print", Builtin::Debug),
    ("triton_assert", Builtin::Debug),
];

#[derive(Clone, Copy)]
enum Builtin {
    Scan(Formula),
    Sort,
    Flip,
    Gather,
    Debug,
    /// A function of `libdevice`, on scalars.
    Function,
}

impl Step<'_, '_> {
    fn builtin(&self) -> Option<Builtin> {
        let name = self.op.string("callee").filter(|_| self.world.launch.kernel.is_source)?;
        let known =
            CALLS.iter().find(|(start, _)| name.starts_with(start)).map(|&(_, builtin)| builtin);
        let has_body =
            self.op.module().function(name).is_some_and(|callee| callee.body("body").is_some());
        known.or(Formula::of_libdevice(name).map(|_| Builtin::Function)).filter(|_| !has_body)
    }

    pub fn is_builtin_call(&self) -> bool {
        self.builtin().is_some()
    }

    fn setting(&mut self, position: usize) -> Flow<i64> {
        self.needed(self.op.operands().nth(position), "The call")
    }

    pub(in crate::eval::ops) fn builtin_call(&mut self) -> Flow {
        let builtin = match self.fitting(self.builtin())? {
            Builtin::Debug => return Ok(()),
            Builtin::Function => return self.arithmetic(),
            builtin => builtin,
        };
        let from = self.view(self.op.operands().next())?;
        let to = self.allocate_result()?;
        let axis = self.setting(if matches!(builtin, Builtin::Gather) { 2 } else { 1 })?;
        let axis = self.fitting(axis.checked_rem_euclid(from.axes.len() as i64))?;
        match builtin {
            Builtin::Scan(formula) => {
                let is_reversed = self.setting(2)? != 0;
                self.scan_along(formula, [from, to.clone()], axis, is_reversed)?;
            }
            Builtin::Sort => {
                let descends = self.setting(2)? != 0;
                self.sort_along(from, vec![to.clone()], axis, descends)?;
            }
            Builtin::Gather => {
                let indices = self.view(self.op.operands().nth(1))?;
                let [from, indices, to] =
                    [&from, &indices, &to].map(|view| self.fitting(view.with_last(&[axis])));
                self.gather_rows(from?, indices?, vec![to?])?;
            }
            _ => self.transfer(
                Pipe::Vector,
                vec![(Val::View(from.reversed(axis as usize)), to.clone())],
            )?,
        }
        self.give([Val::View(to)])
    }

    /// An op that the table lacks, and so has only its text and its operands.
    pub(in crate::eval::ops) fn undeclared_op(&mut self) -> Flow {
        let text = self
            .op
            .opaque_text()
            .filter(|_| self.world.launch.kernel.is_source)
            .unwrap_or_default();
        // The word that follows a key.
        let after = |key: &str| {
            let rest = text.split_once(key)?.1;
            rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()
        };
        let formula = match self.op.name() {
            _ if text.is_empty() => None,
            // It orders the threads of a block, and a block here has one.
            "gpu.barrier" => return Ok(()),
            "hfusion.histogram" if self.op.operands().len() == 1 => return self.histogram(),
            "linalg.map" => after("{ func.call {callee = @").and_then(Formula::of_libdevice),
            "hfusion.elemwise_binary" => {
                (after("#hfusion.binary_fn<") == Some("mod")).then_some(Formula::MOD)
            }
            "hfusion.cast" => after("#hfusion.round_mode<").map(Formula::rounding_by),
            _ => None,
        };
        let formula = formula.ok_or_else(|| self.unsupported(""))?;
        let mut sources = self.all(self.op.operands())?;
        sources.pop();
        let to = self.destination(self.op.operands().last())?;
        let elems: Vec<_> = sources.iter().filter_map(Val::as_view).map(|view| view.elem).collect();
        let from =
            self.fitting(elems.first().filter(|&first| elems.iter().all(|elem| elem == first)))?;
        self.map(formula.typed(*from, to.elem), sources, &to)?;
        self.give([Val::View(to)])
    }

    /// It has no defined result if some value has no bin.
    fn histogram(&mut self) -> Flow {
        let from = self.view(self.op.operands().next())?;
        let to = self.allocate_result()?;
        let (elem, bins) = (from.elem, to.len());
        let undefined = self.undefined();
        self.carry_out(
            Work::new(Pipe::Vector, vec![Val::View(from)], vec![to.clone()]),
            |lanes, _| {
                let mut mark = worst(&lanes[0]);
                let mut counts = vec![0; bins];
                for lane in &lanes[0] {
                    match usize::try_from(elem.int(lane.bits))
                        .ok()
                        .and_then(|bin| counts.get_mut(bin))
                    {
                        Some(count) => *count += 1,
                        None if mark.state == State::Known => mark = undefined,
                        None => {}
                    }
                }
                vec![counts.into_iter().map(|bits| Lane { bits, mark }).collect()]
            },
        )?;
        self.give([Val::View(to)])
    }
}
