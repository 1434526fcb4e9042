//! Writes a valid module with no addresses, as bytes choose.
//!
//! Its kernel needs no argument. Elements are integers, so any difference is a fault, and every
//! store goes to a new part of the output, so none hides another.

use std::fmt::Write;

pub const UB: &str = "memref<16xi32, #hivm.address_space<ub>>";
pub const GM: &str = "memref<16xi32, #hivm.address_space<gm>>";
const ALL: &str = "memref<?xi32, #hivm.address_space<gm>>";
const PART: &str = "memref<16xi32, strided<[1], offset: ?>, #hivm.address_space<gm>>";
const COUNTER: &str = "memref<1xi64, #hivm.address_space<gm>>";
const WORKSPACE: &str = "memref<?xi8, #hivm.address_space<gm>>";
const MAX_DEPTH: usize = 3;
const MAX_STATEMENTS: usize = 120;

/// What a statement may use.
#[derive(Clone, Default)]
pub struct Scope {
    /// Buffers in UB, and in the workspace.
    pub buffers: [Vec<String>; 2],
    pub depth: usize,
}

pub struct Writer<'a> {
    bytes: std::slice::Iter<'a, u8>,
    text: String,
    names: usize,
    statements: usize,
    /// Whether buffers are written again after they have their first contents.
    mutates: bool,
}

/// A module with loops, branches, aliases and carried buffers, in UB and in the workspace.
pub fn random_module(bytes: &[u8]) -> String {
    let mut writer = Writer {
        bytes: bytes.iter(),
        text: String::new(),
        names: 0,
        statements: 0,
        mutates: false,
    };
    writer.mutates = writer.below(2) == 1;
    writer.line(format!(
        "func.func @kernel(%in: {ALL}, %out: {ALL}, %clock: {COUNTER}, %workspace: {WORKSPACE} \
         {{hacc.arg_type = #hacc.arg_type<workspace>}}) {{"
    ));
    for number in [0, 1, 2, 3, 4, 16] {
        writer.line(format!("%c{number} = arith.constant {number} : index"));
    }
    writer.line(format!(
        "%zero = arith.constant 0 : i64\nmemref.store %zero, %clock[%c0] : {COUNTER}"
    ));
    let mut scope = Scope::default();
    writer.load(&mut scope);
    while writer.bytes.len() > 0 && writer.statements < MAX_STATEMENTS {
        writer.statement(&mut scope);
    }
    scope.buffers[0].iter().rev().take(2).for_each(|buffer| writer.store(buffer));
    writer.text + "return\n}\n"
}

impl Writer<'_> {
    pub fn below(&mut self, limit: usize) -> usize {
        self.bytes.next().map_or(0, |&byte| usize::from(byte) % limit)
    }

    pub fn line(&mut self, line: impl AsRef<str>) {
        _ = writeln!(self.text, "{}", line.as_ref());
    }

    pub fn name(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    pub fn define(&mut self, op: impl AsRef<str>) -> String {
        let name = self.name();
        self.line(format!("{name} = {}", op.as_ref()));
        name
    }

    /// Mostly a recent one, so that lifetimes end.
    pub fn pick(&mut self, scope: &Scope, kind: usize) -> String {
        let all = &scope.buffers[kind];
        let reach = [1, 2, 4, 64][self.below(4)];
        all[all.len() - 1 - self.below(reach.min(all.len()))].clone()
    }

    /// A number that is one higher each time.
    fn tick(&mut self) -> String {
        let now = self.define(format!("memref.load %clock[%c0] : {COUNTER}"));
        let now = self.define(format!("arith.index_cast {now} : i64 to index"));
        let next = self.define(format!("arith.addi {now}, %c1 : index"));
        let next = self.define(format!("arith.index_cast {next} : index to i64"));
        self.line(format!("memref.store {next}, %clock[%c0] : {COUNTER}"));
        now
    }

    pub fn condition(&mut self) -> String {
        let now = self.tick();
        let period = 2 + self.below(3);
        let phase = self.define(format!("arith.remui {now}, %c{period} : index"));
        let predicate = ["eq", "ne"][self.below(2)];
        self.define(format!("arith.cmpi {predicate}, {phase}, %c0 : index"))
    }

    fn part(&mut self, of: &str) -> String {
        let now = self.tick();
        let offset = self.define(format!("arith.muli {now}, %c16 : index"));
        let layout = format!("offset: [{offset}], sizes: [16], strides: [1]");
        self.define(format!("memref.reinterpret_cast {of} to {layout} : {ALL} to {PART}"))
    }

    fn alloc(&mut self, ty: &str) -> String {
        let buffer = self.define(format!("memref.alloc() : {ty}"));
        if self.below(8) == 7 {
            self.line(format!("annotation.mark {buffer} {{hivm.multi_buffer = 2 : i32}} : {ty}"));
        }
        buffer
    }

    fn destination(&mut self, scope: &mut Scope) -> String {
        if self.mutates && !scope.buffers[0].is_empty() && self.below(4) == 3 {
            return self.pick(scope, 0);
        }
        let buffer = self.alloc(UB);
        scope.buffers[0].push(buffer.clone());
        buffer
    }

    fn load(&mut self, scope: &mut Scope) {
        let from = self.part("%in");
        let to = self.destination(scope);
        self.line(format!("hivm.hir.load ins({from} : {PART}) outs({to} : {UB})"));
    }

    fn store(&mut self, buffer: &str) {
        let to = self.part("%out");
        self.line(format!("hivm.hir.store ins({buffer} : {UB}) outs({to} : {PART})"));
    }

    pub fn statement(&mut self, scope: &mut Scope) {
        self.statements += 1;
        let may_nest = scope.depth < MAX_DEPTH && self.statements < MAX_STATEMENTS;
        let choice = self.below(if may_nest { 21 } else { 14 });
        let a = self.pick(scope, 0);
        match choice {
            0 | 1 => self.load(scope),
            2..=4 => self.store(&a),
            5..=7 => {
                let b = self.pick(scope, 0);
                let op = ["vadd", "vsub", "vxor"][self.below(3)];
                let to = self.destination(scope);
                self.line(format!("hivm.hir.{op} ins({a}, {b} : {UB}, {UB}) outs({to} : {UB})"));
            }
            8 => {
                let to = self.destination(scope);
                let op = self.below(2);
                let (op, rest) = [("copy", ""), ("vflip", " flip_axis = 0")][op];
                self.line(format!("hivm.hir.{op} ins({a} : {UB}) outs({to} : {UB}){rest}"));
            }
            9 => {
                let b = self.pick(scope, 0);
                let condition = self.condition();
                scope.buffers[0]
                    .push(self.define(format!("arith.select {condition}, {a}, {b} : {UB}")));
            }
            10 => self.write_half(scope, &a),
            11 => self.view_of_larger(scope, &a),
            12 | 13 => self.through_workspace(scope, &a),
            14..=16 => self.for_loop(scope),
            17 => self.while_loop(scope),
            18 => self.branch(scope),
            19 => self.stage(scope),
            _ => self.jumps(scope),
        }
    }

    /// Leaves the other half as it was, which may be unwritten.
    fn write_half(&mut self, scope: &mut Scope, source: &str) {
        let to = self.destination(scope);
        let [(from, from_type), (to, to_type)] = [source, &to].map(|whole| {
            let offset = 8 * self.below(2);
            let ty =
                format!("memref<8xi32, strided<[1], offset: {offset}>, #hivm.address_space<ub>>");
            (self.define(format!("memref.subview {whole}[{offset}] [8] [1] : {UB} to {ty}")), ty)
        });
        self.line(format!("hivm.hir.vnot ins({from} : {from_type}) outs({to} : {to_type})"));
    }

    fn view_of_larger(&mut self, scope: &mut Scope, source: &str) {
        let ty = "memref<128xi8, #hivm.address_space<ub>>";
        let shift = 32 * self.below(3);
        let whole = self.alloc(ty);
        let shift = self.define(format!("arith.constant {shift} : index"));
        let to = self.define(format!("memref.view {whole}[{shift}][] : {ty} to {UB}"));
        self.line(format!("hivm.hir.vnot ins({source} : {UB}) outs({to} : {UB})"));
        scope.buffers[0].push(to);
    }

    fn through_workspace(&mut self, scope: &mut Scope, source: &str) {
        if !scope.buffers[1].is_empty() && self.below(2) == 1 {
            let from = self.pick(scope, 1);
            let to = self.destination(scope);
            return self.line(format!("hivm.hir.load ins({from} : {GM}) outs({to} : {UB})"));
        }
        let op = format!("memref_ext.alloc_workspace() from %workspace : from {WORKSPACE} to {GM}");
        let to = self.define(op);
        self.line(format!("hivm.hir.store ins({source} : {UB}) outs({to} : {GM})"));
        scope.buffers[1].push(to);
    }
}
