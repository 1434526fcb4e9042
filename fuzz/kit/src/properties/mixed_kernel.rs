//! Random kernels as the front end leaves them: products, vector work and control flow, on 4 × 4 tiles.

use std::fmt;

use arbitrary::{Arbitrary, Result, Unstructured};

const PREAMBLE: &str = r"!t = tensor<4x4xf32>
!h = tensor<4x4xf16>
!b = tensor<2x4x4xf32>
!m = memref<4x4xf32>
!g = memref<4x4xf32, strided<[4, 1], offset: ?>>
func.func @kernel(%ffts: i64 {hacc.arg_type = #hacc.arg_type<ffts_base_address>},
    %work: memref<?xi8> {hacc.arg_type = #hacc.arg_type<workspace>},
    %in: memref<?xf32>, %out: memref<?xf32>, %trips: index, %mode: index)
    attributes {hacc.entry, hacc.function_kind = #hacc.function_kind<DEVICE>} {
%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
%c2 = arith.constant 2 : index
%c16 = arith.constant 16 : index
%c1024 = arith.constant 1024 : index
%true = arith.constant true
%false = arith.constant false
%zero = arith.constant 0.0 : f32
%quarter = arith.constant 0.25 : f32
%place = hivm.hir.get_block_idx -> i64
%block = arith.index_cast %place : i64 to index
%own = arith.muli %block, %c1024 : index
%e = tensor.empty() : !t
";
const STATEMENTS: usize = 14;
const DEPTH: usize = 2;

/// A kernel, a launch of it, and options for the passes.
#[derive(Clone)]
pub struct MixedKernel {
    pub(super) text: String,
    pub(super) blocks: usize,
    pub(super) trips: u8,
    pub(super) mode: u8,
    pub(super) reuses: bool,
    pub(super) shares: bool,
}

impl fmt::Debug for MixedKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { text, blocks, trips, mode, reuses, shares } = self;
        write!(f, "{text}\n// --blocks {blocks} --arg trips={trips} --arg mode={mode}")?;
        write!(f, " -enable-global-workspace-reuse={reuses} -share-moves={shares}")
    }
}

impl<'a> Arbitrary<'a> for MixedKernel {
    fn arbitrary(source: &mut Unstructured<'a>) -> Result<Self> {
        let blocks = source.int_in_range(1..=2)?;
        let trips = *source.choose(&[2, 0, 1, 3, 17])?;
        let mode = source.int_in_range(0..=1)?;
        let (reuses, shares) = source.arbitrary()?;
        let mut writer = Writer {
            source,
            text: PREAMBLE.to_owned(),
            names: 0,
            left: STATEMENTS,
            tiles: Vec::new(),
            counters: vec!["%c0".to_owned()],
        };
        let first = writer.load("%in")?;
        writer.tiles.push(first);
        writer.statements(0, STATEMENTS)?;
        for tile in writer.tiles.clone().iter().rev().take(3) {
            let slot = writer.value(format!("arith.constant {} : index", 32 + writer.names % 32));
            let to = writer.window("%out", &slot);
            writer.line(format!("hivm.hir.store ins({tile} : !t) outs({to} : !g)"));
        }
        Ok(Self { text: writer.text + "return\n}\n", blocks, trips, mode, reuses, shares })
    }
}

struct Writer<'s, 'a> {
    source: &'s mut Unstructured<'a>,
    text: String,
    names: usize,
    /// The statements that may still be written.
    left: usize,
    /// The tiles and the small indices that are in scope.
    tiles: Vec<String>,
    counters: Vec<String>,
}

impl Writer<'_, '_> {
    fn line(&mut self, text: impl AsRef<str>) {
        self.text = std::mem::take(&mut self.text) + text.as_ref() + "\n";
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("%n{}", self.names)
    }

    fn value(&mut self, text: impl AsRef<str>) -> String {
        let name = self.name();
        self.line(format!("{name} = {}", text.as_ref()));
        name
    }

    /// Recent ones are likelier, which makes chains.
    fn tile(&mut self) -> Result<String> {
        let back = self
            .source
            .choose_index(self.tiles.len())?
            .min(self.source.choose_index(self.tiles.len())?);
        Ok(self.tiles[self.tiles.len() - 1 - back].clone())
    }

    fn counter(&mut self) -> Result<String> {
        self.source.choose(&self.counters).cloned()
    }

    fn window(&mut self, buffer: &str, slot: &str) -> String {
        let within = self.value(format!("arith.muli {slot}, %c16 : index"));
        let at = self.value(format!("arith.addi {within}, %own : index"));
        self.value(format!("memref.reinterpret_cast {buffer} to offset: [{at}], sizes: [4, 4], strides: [4, 1] : memref<?xf32> to !g"))
    }

    fn load(&mut self, buffer: &str) -> Result<String> {
        let slot = self.counter()?;
        let from = self.window(buffer, &slot);
        let to = self.value("memref.alloc() : !m");
        if self.source.ratio(3, 4)? {
            self.line(format!("hivm.hir.load ins({from} : !g) outs({to} : !m)"));
        } else {
            let [whole, part] = [", offset: ?", ""]
                .map(|offset| format!("memref<?x4xf32, strided<[4, 1]{offset}>>"));
            let from = self
                .value(format!("memref.subview {from}[0, 0] [%mode, 4] [1, 1] : !g to {whole}"));
            let corner =
                self.value(format!("memref.subview {to}[0, 0] [%mode, 4] [1, 1] : !m to {part}"));
            self.line(format!("hivm.hir.load ins({from} : {whole}) outs({corner} : {part}) pad_mode = <PadValue> pad_value = %zero : f32 init_out_buffer = true"));
        }
        Ok(self.value(format!("bufferization.to_tensor {to} restrict writable : !m")))
    }

    fn product(&mut self, starts: &str, start: &str) -> Result<String> {
        let a = self.tile()?;
        let b = self.tile()?;
        let turned = self.source.choose(&["", "", "{b_transpose} "])?;
        Ok(self.value(format!("hivm.hir.mmadL1 {turned}ins({a}, {b}, {starts}, %c0, %c0, %c0 : !t, !t, i1, index, index, index) outs({start} : !t) -> !t")))
    }

    fn condition(&mut self) -> Result<String> {
        if self.source.ratio(2, 3)? {
            let counter = self.counter()?;
            return Ok(self.value(format!("arith.cmpi eq, {counter}, %mode : index")));
        }
        // A number that was only moved is the same under any rounding.
        let loaded = self.load("%in")?;
        let scaled = self
            .value(format!("hivm.hir.vmul ins({loaded}, %quarter : !t, f32) outs(%e : !t) -> !t"));
        let number = self.value(format!("tensor.extract {scaled}[%c1, %c2] : !t"));
        Ok(self.value(format!("arith.cmpf ogt, {number}, %zero : f32")))
    }

    fn expression(&mut self) -> Result<String> {
        let a = self.tile()?;
        let b = self.tile()?;
        let apply =
            |name: &str, ins: String| format!("hivm.hir.{name} ins({ins}) outs(%e : !t) -> !t");
        let text = match self.source.int_in_range(0..=13)? {
            0 | 1 => return self.product("%true", "%e"),
            2 => return self.product("%false", &a),
            3 => return self.load("%in"),
            4 => return self.load("%out"),
            5 => apply("vmul", format!("{a}, %quarter : !t, f32")),
            6 => apply("vsub", format!("{a}, {b} : !t, !t")),
            7 => apply("vrelu", format!("{a} : !t")),
            8 => {
                let narrow = self.value("tensor.empty() : !h");
                let narrow =
                    self.value(format!("hivm.hir.vcast ins({a} : !t) outs({narrow} : !h) -> !h"));
                apply("vcast", format!("{narrow} : !h"))
            }
            9 => {
                let row = self.value(format!(
                    "tensor.extract_slice {a}[1, 0] [1, 4] [1, 1] : !t to tensor<1x4xf32>"
                ));
                let rows = self.value(format!("hivm.hir.vbrc ins({row} : tensor<1x4xf32>) outs(%e : !t) broadcast_dims = [0] -> !t"));
                return self.product("%false", &rows);
            }
            10 => {
                let rows = self.value(format!(
                    "tensor.extract_slice {a}[1, 0] [%mode, 4] [1, 1] : !t to tensor<?x4xf32>"
                ));
                format!(
                    "tensor.insert_slice {rows} into {b}[2, 0] [%mode, 4] [1, 1] : tensor<?x4xf32> into !t"
                )
            }
            11 => format!("arith.select {}, {a}, {b} : !t", self.condition()?),
            12 => {
                let starts = self.condition()?;
                return self.product(&starts, &a);
            }
            _ => {
                let fresh = self.value("tensor.empty() : !b");
                let one = self.value(format!(
                    "tensor.insert_slice {a} into {fresh}[0, 0, 0] [1, 4, 4] [1, 1, 1] : !t into !b"
                ));
                let both = self.value(format!(
                    "tensor.insert_slice {b} into {one}[1, 0, 0] [1, 4, 4] [1, 1, 1] : !t into !b"
                ));
                let sums = self.value(format!("hivm.hir.batchMmadL1 ins({both}, {both}, %true, %c0, %c0, %c0 : !b, !b, i1, index, index, index) outs({fresh} : !b) -> !b"));
                let ramp = self.value(format!(
                    "hivm.hir.vmul ins({sums}, %quarter : !b, f32) outs({fresh} : !b) -> !b"
                ));
                format!("tensor.extract_slice {ramp}[%mode, 0, 0] [1, 4, 4] [1, 1, 1] : !b to !t")
            }
        };
        Ok(self.value(text))
    }

    fn statements(&mut self, depth: usize, most: usize) -> Result<()> {
        for _ in 0..self.source.int_in_range(1..=most)? {
            let Some(left) = self.left.checked_sub(1) else { break };
            self.left = left;
            match self.source.int_in_range(0..=if depth < DEPTH { 11 } else { 7 })? {
                0..=6 => self.expression().map(|tile| self.tiles.push(tile))?,
                7 => {
                    let tile = self.tile()?;
                    let slot = self.counter()?;
                    let how = self.source.choose(&["", " atomic = <add>"])?;
                    let to = self.window("%out", &slot);
                    self.line(format!("hivm.hir.store ins({tile} : !t) outs({to} : !g){how}"));
                }
                8 => self.branch(depth)?,
                9 => self.while_loop(depth)?,
                _ => self.for_loop(depth)?,
            }
        }
        Ok(())
    }

    /// The statements of a region, and two tiles for it to hand on.
    fn body(
        &mut self,
        depth: usize,
        tiles: &[String],
        counter: Option<&String>,
    ) -> Result<[String; 2]> {
        let outer = (self.tiles.len(), self.counters.len());
        self.tiles.extend_from_slice(tiles);
        self.counters.extend(counter.cloned());
        self.statements(depth + 1, 4)?;
        let handed = [self.tile()?, self.tile()?];
        self.tiles.truncate(outer.0);
        self.counters.truncate(outer.1);
        Ok(handed)
    }

    fn branch(&mut self, depth: usize) -> Result<()> {
        let condition = self.condition()?;
        let name = self.name();
        self.line(format!("{name}:2 = scf.if {condition} -> (!t, !t) {{"));
        for end in ["} else {", "}"] {
            let [a, b] = self.body(depth, &[], None)?;
            self.line(format!("scf.yield {a}, {b} : !t, !t\n{end}"));
        }
        self.tiles.extend([0, 1].map(|at| format!("{name}#{at}")));
        Ok(())
    }

    /// The third value is a sum that starts on the first trip. An inner loop is short.
    fn for_loop(&mut self, depth: usize) -> Result<()> {
        let [name, counter, a, b, sums] = [(); 5].map(|()| self.name());
        let starts = [self.tile()?, self.tile()?];
        let trips = if depth == 0 { "%trips" } else { "%c2" };
        let sums_too = self.source.ratio(1, 3)?;
        self.line(format!("{name}:3 = scf.for {counter} = %c0 to {trips} step %c1 iter_args({a} = {}, {b} = {}, {sums} = %e) -> (!t, !t, !t) {{", starts[0], starts[1]));
        let [a, b] = self.body(depth, &[a, b], Some(&counter))?;
        let is_first = self.value(format!("arith.cmpi eq, {counter}, %c0 : index"));
        let sums = if sums_too { self.product(&is_first, &sums)? } else { sums };
        self.line(format!("scf.yield {a}, {b}, {sums} : !t, !t, !t\n}}"));
        self.tiles.extend((0..2 + usize::from(sums_too)).map(|at| format!("{name}#{at}")));
        Ok(())
    }

    fn while_loop(&mut self, depth: usize) -> Result<()> {
        let [name, counter, tile] = [(); 3].map(|()| self.name());
        let start = self.tile()?;
        self.line(format!("{name}:2 = scf.while ({counter} = %c0, {tile} = {start}) : (index, !t) -> (index, !t) {{"));
        let goes_on = self.value(format!("arith.cmpi sle, {counter}, %mode : index"));
        self.line(format!("scf.condition({goes_on}) {counter}, {tile} : index, !t\n}} do {{\n^bb0({counter}: index, {tile}: !t):"));
        let [next, _] = self.body(depth, &[tile], Some(&counter))?;
        let counter = self.value(format!("arith.addi {counter}, %c1 : index"));
        self.line(format!("scf.yield {counter}, {next} : index, !t\n}}"));
        self.tiles.push(format!("{name}#1"));
        Ok(())
    }
}
