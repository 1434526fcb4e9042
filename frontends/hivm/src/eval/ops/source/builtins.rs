//! What Triton leaves for the compiler to recognise: calls with no body, and a few ops of its own dialects.

use tileproof_device::machine::Elements;
use tileproof_device::program::target::Pipe;
use tileproof_device::program::{Element, ElementType, Function, Mark, Operand};
use tileproof_tensor::Format;

use crate::eval::ops::{Flow, Step};
use crate::eval::spelling;

/// The compiler goes by the start of the callee's name.
const CALLS: [(&str, Builtin); 7] = [
    ("triton_cumsum", Builtin::Scan(Function::Add)),
    ("triton_cumprod", Builtin::Scan(Function::Mul)),
    ("triton_sort", Builtin::Sort),
    ("triton_flip", Builtin::Flip),
    ("triton_gather", Builtin::Gather),
    ("triton_print", Builtin::Debug),
    ("triton_assert", Builtin::Debug),
];

#[derive(Clone, Copy)]
enum Builtin {
    Scan(Function),
    Sort,
    Flip,
    Gather,
    Debug,
    /// A function of `libdevice`, on scalars.
    Function,
}

impl Step<'_, '_> {
    fn builtin(&self) -> Option<Builtin> {
        let name = self.op.string("callee").filter(|_| self.shared.launch.kernel.is_source)?;
        let known =
            CALLS.iter().find(|(start, _)| name.starts_with(start)).map(|&(_, builtin)| builtin);
        let has_body =
            self.op.module().function(name).is_some_and(|callee| callee.body("body").is_some());
        let any_float = ElementType::Float(Format::F32);
        known
            .or(spelling::of_libdevice(name, any_float, any_float).map(|_| Builtin::Function))
            .filter(|_| !has_body)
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
            Builtin::Scan(function) => {
                let is_reversed = self.setting(2)? != 0;
                self.scan_along(function, [from, to.clone()], axis, is_reversed)?;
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
                vec![(Operand::View(from.reversed(axis as usize)), to.clone())],
            )?,
        }
        self.give([Operand::View(to)])
    }

    /// An op that the table lacks, and so has only its text and its operands.
    pub(in crate::eval::ops) fn undeclared_op(&mut self) -> Flow {
        let text = self
            .op
            .opaque_text()
            .filter(|_| self.shared.launch.kernel.is_source)
            .unwrap_or_default();
        // The word that follows a key.
        let after = |key: &str| {
            let rest = text.split_once(key)?.1;
            rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()
        };
        match self.op.name() {
            _ if text.is_empty() => return Err(self.unsupported("")),
            // It orders the threads of a block, and a block here has one.
            "gpu.barrier" => return Ok(()),
            "hfusion.histogram" if self.op.operands().len() == 1 => return self.histogram(),
            "linalg.map" | "hfusion.elemwise_binary" | "hfusion.cast" => {}
            _ => return Err(self.unsupported("")),
        }
        let mut sources = self.all(self.op.operands())?;
        sources.pop();
        let to = self.destination(self.op.operands().last())?;
        let types: Vec<_> =
            sources.iter().filter_map(Operand::as_view).map(|view| view.ty).collect();
        let from =
            *self.fitting(types.first().filter(|&first| types.iter().all(|ty| ty == first)))?;
        let formula = match self.op.name() {
            "linalg.map" => after("{ func.call {callee = @")
                .and_then(|name| spelling::of_libdevice(name, from, to.ty)),
            "hfusion.cast" => {
                after("#hfusion.round_mode<").map(|mode| spelling::cast(mode, from, to.ty))
            }
            _ => spelling::named("vmod", from, to.ty)
                .filter(|_| after("#hfusion.binary_fn<") == Some("mod")),
        };
        self.map(formula.ok_or_else(|| self.unsupported(""))?, sources, &to)?;
        self.give([Operand::View(to)])
    }

    /// It has no defined result if some value has no bin.
    fn histogram(&mut self) -> Flow {
        let from = self.view(self.op.operands().next())?;
        let to = self.allocate_result()?;
        self.interpret(
            vec![Operand::View(from.clone())],
            vec![to.clone()],
            None,
            |reads, arithmetic| {
                let mut mark = reads[0].worst_of_all();
                let mut counts = vec![0; to.len()];
                for element in reads[0].iter(from.len()) {
                    let bin = usize::try_from(from.ty.int(element.bits)).ok();
                    match bin.and_then(|bin| counts.get_mut(bin)) {
                        Some(count) => *count += 1,
                        None if mark == Mark::KNOWN => mark = arithmetic.no_result,
                        None => {}
                    }
                }
                [Elements::collect(to.ty, counts.into_iter().map(|bits| Element { bits, mark }))]
                    .into_iter()
                    .collect()
            },
        )?;
        self.give([Operand::View(to)])
    }
}
