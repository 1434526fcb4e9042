//! Which functions of a program call which, as its machine code shows.

use std::collections::{BTreeMap, HashMap, HashSet};

use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

/// The opcode of a call, which four bytes of distance follow.
const CALL: u8 = 0xe8;

struct Function {
    name: String,
    len: u64,
}

/// Nothing is optimised, so a call is direct unless the source makes it through a pointer.
#[derive(Default)]
pub struct Calls {
    start: u64,
    code: Vec<u8>,
    functions: BTreeMap<u64, Function>,
    /// For a function that was compiled twice: where the one for the cube core is.
    twins: HashMap<u64, u64>,
}

impl Calls {
    pub fn of(file: &object::File) -> object::Result<Self> {
        let Some(text) = file.section_by_name(".text") else { return Ok(Self::default()) };
        let mut calls =
            Self { start: text.address(), code: text.data()?.to_vec(), ..Self::default() };
        let mut global = HashMap::new();
        let mut local = Vec::new();
        for symbol in file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text) {
            let (name, address) = (symbol.name()?, symbol.address());
            calls.functions.insert(address, Function { name: name.to_owned(), len: symbol.size() });
            if symbol.is_local() {
                local.push((name, address));
            } else {
                global.insert(name, address);
            }
        }
        calls.twins =
            local.into_iter().filter_map(|(name, twin)| Some((*global.get(name)?, twin))).collect();
        Ok(calls)
    }

    /// The start of the function that has an address.
    pub fn function_at(&self, address: u64) -> u64 {
        self.functions.range(..=address).next_back().map_or(0, |(&start, _)| start)
    }

    pub fn twin_of(&self, function: u64) -> Option<u64> {
        self.twins.get(&function).copied()
    }

    pub fn twins(&self) -> HashSet<u64> {
        self.twins.values().copied().collect()
    }

    /// Whether a function may come to call one with this symbol.
    pub fn reaches(&self, function: u64, symbol: &str) -> bool {
        let mut seen = HashSet::from([function]);
        let mut open = vec![function];
        while let Some(start) = open.pop() {
            let Some(function) = self.functions.get(&start) else { continue };
            if function.name == symbol {
                return true;
            }
            open.extend(self.targets(start, function.len).filter(|&target| seen.insert(target)));
        }
        false
    }

    /// Most bytes that only look like a call lead to no function's start.
    fn targets(&self, start: u64, len: u64) -> impl Iterator<Item = u64> {
        let first = start.wrapping_sub(self.start) as usize;
        let code = self.code.get(first..first.saturating_add(len as usize)).unwrap_or_default();
        (start + 5..).zip(code.windows(5)).filter_map(|(next, bytes)| match *bytes {
            [CALL, a, b, c, d] => next.checked_add_signed(i32::from_le_bytes([a, b, c, d]).into()),
            _ => None,
        })
    }
}
