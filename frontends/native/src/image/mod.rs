//! What a built program says about itself: its lines, its on-chip variables and its functions.

mod calls;
mod convention;
mod fields;
mod types;
mod values;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fs, io};

use gimli::{AttributeValue, Dwarf, EndianArcSlice, LittleEndian, Reader as _, UnitOffset};
use object::{Object, ObjectSection, ObjectSymbol, SymbolSection};
use tileproof_device::program::Place;
use tileproof_device::program::target::Memory;

use self::calls::Calls;
pub(crate) use self::convention::Invocation;
pub(crate) use self::types::Signature;
pub(crate) use self::values::Placed;
pub use self::values::{Number, Value};
use crate::SourceError;

/// The addresses of the symbols that no file defines. The program itself starts at their end.
pub const MISSING: Range<u64> = 0x20_0000..0x40_0000;
pub const MISSING_APART: usize = 256;

/// The names of the functions in our headers that may be called start so.
const OURS: &str = "tileproof_";
/// So do those of the variables that point to an instance of a template.
const INSTANCE: &str = "tileproof_instance_";

type Reader = EndianArcSlice<LittleEndian>;
type Unit = gimli::Unit<Reader>;

/// A `__nram__`, `__wram__` or `__mlu_shared__` variable.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Arc<str>,
    pub memory: Memory,
    pub bytes: usize,
}

/// Where a function is described.
struct Function {
    address: u64,
    unit: usize,
    entry: UnitOffset,
    /// Its symbol is its name, as with `extern "C"`.
    is_unmangled: bool,
}

pub struct Image {
    /// By their addresses.
    pub variables: BTreeMap<u64, Variable>,
    /// The addresses among which they lie.
    pub chip: Range<u64>,
    pub has_main: bool,
    pub calls: Calls,
    missing: BTreeMap<u64, String>,
    functions: HashMap<String, Vec<Function>>,
    /// The address that each of those variables has, by its name.
    instances: HashMap<String, u64>,
    own_files: HashSet<PathBuf>,
    dwarf: Arc<Dwarf<Reader>>,
    units: Vec<Unit>,
    lines: Mutex<addr2line::Context<Reader>>,
}

/// The same file, with no `./`.
fn plain(path: &Path) -> PathBuf {
    path.components().filter(|part| *part != Component::CurDir).collect()
}

impl Image {
    /// Only lines of `own_files` are ever named.
    pub fn read(path: &Path, own_files: HashSet<PathBuf>) -> Result<Self, SourceError> {
        let bytes = fs::read(path).map_err(SourceError::of_file(path))?;
        let own_files = own_files.iter().map(|file| plain(file)).collect();
        Self::parse(&bytes, own_files).map_err(io::Error::other).map_err(SourceError::of_file(path))
    }

    fn parse(
        bytes: &[u8],
        own_files: HashSet<PathBuf>,
    ) -> Result<Self, Box<dyn std::error::Error + Send + Sync>> {
        let file = object::File::parse(bytes)?;
        let section = |id: gimli::SectionId| -> Result<_, object::Error> {
            let data = file.section_by_name(id.name()).map(|section| section.data()).transpose()?;
            Ok(Reader::new(data.unwrap_or_default().into(), LittleEndian))
        };
        let dwarf = Arc::new(Dwarf::load(section)?);
        let address_of = |name| file.symbol_by_name(name).map_or(0, |symbol| symbol.address());
        let mut image = Self {
            variables: BTreeMap::new(),
            chip: address_of("tileproof_chip_start")..address_of("tileproof_chip_end"),
            has_main: address_of("main") >= MISSING.end,
            calls: Calls::of(&file)?,
            missing: BTreeMap::new(),
            functions: HashMap::new(),
            instances: HashMap::new(),
            own_files,
            units: Vec::new(),
            lines: Mutex::new(addr2line::Context::from_arc_dwarf(dwarf.clone())?),
            dwarf: dwarf.clone(),
        };
        for symbol in file.symbols() {
            let name = || {
                symbol.name().map(|name| addr2line::demangle_auto(name.into(), None).into_owned())
            };
            match symbol.section() {
                SymbolSection::Absolute if MISSING.contains(&symbol.address()) => {
                    image.missing.insert(symbol.address(), name()?);
                }
                SymbolSection::Section(index)
                    if image.chip.contains(&symbol.address()) && symbol.size() > 0 =>
                {
                    let memory = match file.section_by_index(index)?.name()? {
                        ".tileproof.WRAM" => Memory::Wram,
                        ".tileproof.SRAM" => Memory::Sram,
                        _ => Memory::Nram,
                    };
                    let variable =
                        Variable { name: name()?.into(), memory, bytes: symbol.size() as usize };
                    image.variables.insert(symbol.address(), variable);
                }
                SymbolSection::Section(index)
                    if symbol.is_global() && symbol.name()?.starts_with(INSTANCE) =>
                {
                    let word = file.section_by_index(index)?.data_range(symbol.address(), 8)?;
                    let address = u64::from_le_bytes(word.unwrap_or_default().try_into()?);
                    image.instances.insert(name()?, address);
                }
                _ => {}
            }
        }
        let mut headers = dwarf.units();
        while let Some(header) = headers.next()? {
            image.index(dwarf.unit(header)?)?;
        }
        let twins = image.calls.twins();
        for functions in image.functions.values_mut() {
            functions.retain(|function| !twins.contains(&function.address));
        }
        Ok(image)
    }

    /// Notes a unit's functions, and gives its variables the names that the source has for them.
    fn index(&mut self, unit: Unit) -> gimli::Result<()> {
        let mut entries = unit.entries();
        while let Some(entry) = entries.next_dfs()? {
            let name = || types::name_of(&self.dwarf, &unit, entry);
            match (
                entry.tag(),
                entry.attr_value(gimli::DW_AT_low_pc),
                entry.attr_value(gimli::DW_AT_location),
            ) {
                (gimli::DW_TAG_subprogram, Some(AttributeValue::Addr(address)), _)
                    if address >= MISSING.end =>
                {
                    let is_unmangled = entry.attr_value(gimli::DW_AT_linkage_name).is_none();
                    let function = Function {
                        address,
                        unit: self.units.len(),
                        entry: entry.offset(),
                        is_unmangled,
                    };
                    if let Some(name) = name() {
                        self.functions.entry(name).or_default().push(function);
                    }
                }
                (gimli::DW_TAG_variable, _, Some(AttributeValue::Exprloc(mut location))) => {
                    let is_static = location.0.read_u8().is_ok_and(|op| op == gimli::DW_OP_addr.0);
                    let address = location.0.read_u64().ok().filter(|_| is_static);
                    if let Some(variable) =
                        address.and_then(|address| self.variables.get_mut(&address))
                        && let Some(name) = name()
                    {
                        variable.name = name.into();
                    }
                }
                _ => {}
            }
        }
        self.units.push(unit);
        Ok(())
    }

    /// The symbols that no file defines.
    pub fn missing(&self) -> impl Iterator<Item = &str> {
        self.missing.values().map(String::as_str)
    }

    /// The one of them that an address belongs to.
    pub fn missing_at(&self, address: u64) -> Option<&str> {
        self.missing.get(&(address - address % MISSING_APART as u64)).map(String::as_str)
    }

    /// The user's lines among some calls, each given by the address that it returns to. The innermost comes first.
    pub fn lines_of(&self, returns: &[u64]) -> Vec<(String, u32)> {
        let context = self.lines.lock().unwrap_or_else(PoisonError::into_inner);
        let mut lines = Vec::new();
        for address in returns.iter().filter_map(|address| address.checked_sub(1)) {
            let Ok(mut frames) = context.find_frames(address).skip_all_loads() else { continue };
            while let Ok(Some(frame)) = frames.next() {
                let Some(addr2line::Location { file: Some(file), line: Some(line), .. }) =
                    frame.location
                else {
                    continue;
                };
                let file = plain(Path::new(file));
                if self.own_files.contains(&file) {
                    lines.push((file.display().to_string(), line));
                }
            }
        }
        lines
    }

    /// The same as a place with its callers.
    pub fn place_of(&self, returns: &[u64]) -> Option<Place> {
        let outermost_first = self.lines_of(returns).into_iter().rev();
        outermost_first.fold(None, |caller, (file, line)| Some(Place::new(file, line, caller)))
    }

    pub(crate) fn has_function(&self, name: &str) -> bool {
        self.instances.contains_key(&symbol_of_instance(name))
            || self.functions.keys().any(|known| comparable(known) == comparable(name))
    }

    /// That of the user's one function with this name. A template's has its arguments, as in `scale<half>`.
    pub(crate) fn signature(&self, name: &str) -> Result<Signature, SourceError> {
        let instance = self.instances.get(&symbol_of_instance(name));
        let ours = self.functions.get(name).filter(|_| name.starts_with(OURS));
        let mut all = self.functions.values().flatten();
        let function = instance.and_then(|&address| all.find(|own| own.address == address));
        if let Some(function) = function.or_else(|| ours?.first()) {
            let unit = &self.units[function.unit];
            return Signature::of(&self.dwarf, unit, function.entry, name, function.address);
        }
        let wanted = comparable(name);
        let own = |is_wanted: &dyn Fn(&str) -> bool| {
            let named = self.functions.iter().filter(|(name, _)| is_wanted(&comparable(name)));
            let all = named.flat_map(|(name, functions)| {
                functions.iter().map(move |function| (name.as_str(), function))
            });
            let own =
                all.filter(|(_, function)| !self.lines_of(&[function.address + 1]).is_empty());
            own.map(|(name, function)| (function.address, (name, function)))
                .collect::<BTreeMap<_, _>>()
        };
        let mut found = own(&|name| name == wanted);
        if found.values().any(|(_, function)| function.is_unmangled) {
            found.retain(|_, (_, function)| function.is_unmangled);
        } else if found.is_empty() {
            found = own(&|name| {
                name.split('<').next() == wanted.split('<').next().filter(|_| !wanted.contains('<'))
            });
        }
        let cause = match found.values().collect::<Vec<_>>()[..] {
            [(_, function)] => {
                let unit = &self.units[function.unit];
                return Signature::of(&self.dwarf, unit, function.entry, name, function.address);
            }
            [] => format!(
                "the files define no function `{name}`; one that is a template, inline or static is kept only if they use it"
            ),
            ref several => {
                let names: Vec<_> =
                    several.iter().map(|(name, _)| name.replace("_Float16", "half")).collect();
                format!(
                    "`{name}` could be any of `{}`; name one, or call it from an `extern \"C\"` function",
                    names.join("`, `")
                )
            }
        };
        Err(SourceError::Usage(cause))
    }
}

/// The variable that points to an instance. The compiler's name for that need not be the user's.
pub fn symbol_of_instance(name: &str) -> String {
    name.bytes().fold(INSTANCE.to_owned(), |symbol, byte| format!("{symbol}{byte:02x}"))
}

/// A function's name with no spaces, and with the vendors' names for the 16-bit floats.
fn comparable(name: &str) -> String {
    name.replace(' ', "").replace("_Float16", "half").replace("__bf16", "bfloat16_t")
}
