//! A launch as the user gives it, and as it is bound to a kernel's arguments.

use std::fmt;
use std::sync::Arc;

use tileproof_device::program::{ElementType, PartOfLaunch};
use tileproof_device::session::{Limits, Part};
use tileproof_tensor::Tensor;

use super::host::Host;
use super::kernel::Kernel;
use super::parameters::{Parameter, ParameterKind};
use super::seeded::{Draw, Unsupplied};
use crate::ir::Type;

/// The value of a scalar argument.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Number {
    Int(i128),
    Float(f64),
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

/// What is known of a launch. Each list has arguments by name.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Launch {
    pub blocks: Option<usize>,
    /// The grid's first extents. If there are any, the others are 1.
    pub grid: Vec<usize>,
    pub scalars: Vec<(String, Number)>,
    pub bytes: Vec<(String, usize)>,
    pub data: Vec<(String, Arc<Tensor>)>,
    /// Pairs of arguments that are one buffer.
    pub aliases: Vec<(String, String)>,
    /// If set, a check or a run takes seeded contents for the buffers with no data, and not any contents.
    pub seed: Option<u64>,
    pub host: Host,
}

/// What one argument was given.
#[derive(Clone, Debug, Default)]
pub(super) struct Given {
    pub bits: Option<u64>,
    pub bytes: Option<usize>,
    /// Its bytes are the buffer's.
    pub data: Option<Arc<Tensor>>,
    /// The position of an earlier argument that is the same buffer, and has its size and data.
    pub alias_of: Option<usize>,
    /// Its data is returned as bytes, and only if the launch writes to it.
    pub is_raw: bool,
    /// How many bytes into its buffer it points.
    pub offset: usize,
    /// That of the start of its buffer.
    pub address: Option<u64>,
}

/// Hears how far a long launch has come.
pub trait Progress: Sync {
    /// One more block has ended.
    fn finish_block(&self);
}

/// A launch that suits its kernel.
#[derive(Clone)]
pub struct Bound<'m> {
    pub(super) kernel: &'m Kernel<'m>,
    /// How many blocks run.
    pub blocks: usize,
    /// If set, only these do.
    pub part: Option<Part>,
    /// It is told of each block that ends.
    pub(super) progress: Option<&'m dyn Progress>,
    /// For each argument.
    pub(super) given: Vec<Given>,
    pub(super) has_default_blocks: bool,
    /// The shape of its grid was left for [`Launch::bind`] to choose.
    pub(super) has_default_grid: bool,
    /// What a check takes a buffer with no data to hold.
    pub(super) unsupplied: Unsupplied,
    /// A kernel for one kind of core is lowered though its memory is not planned, as a split one always is.
    pub takes_unplanned: bool,
    /// How much work it may take. A fuzzer lowers them.
    pub limits: Limits,
}

impl Bound<'_> {
    /// The product of the grid's extents, if the kernel takes them.
    pub(super) fn grid_size(&self) -> Option<usize> {
        self.grid().into_iter().reduce(usize::saturating_mul)
    }

    /// The grid's extents, if the kernel takes them.
    pub(super) fn grid(&self) -> Vec<usize> {
        let arguments = self.kernel.parameters.iter().zip(&self.given);
        let extents = arguments.filter(|(parameter, _)| parameter.kind == ParameterKind::Grid);
        extents.filter_map(|(_, given)| Some(given.bits? as usize)).collect()
    }

    /// How many blocks the driver starts for its grid.
    pub(super) fn whole_blocks(&self) -> Option<usize> {
        self.grid_size().map(|size| size.min(self.kernel.most_blocks.unwrap_or(size)))
    }

    /// The blocks that run, in order.
    pub(super) fn running(&self) -> Vec<usize> {
        self.part.as_ref().map_or_else(|| (0..self.blocks).collect(), |part| part.clusters.clone())
    }

    /// The same launch, with only some of its blocks.
    #[must_use]
    pub fn only(&self, part: Part) -> Self {
        Self { part: Some(part), ..self.clone() }
    }

    /// The same launch, whose progress is told to this.
    #[must_use]
    pub fn telling<'p>(&'p self, progress: Option<&'p impl Progress>) -> Bound<'p> {
        Bound { progress: progress.map(|progress| progress as _), ..self.clone() }
    }

    /// The same launch, for an evaluation whose progress is not told.
    #[must_use]
    pub fn quiet(&self) -> Self {
        Self { progress: None, ..self.clone() }
    }

    /// Its blocks, in enough parts to share among threads. They do not depend on how many there are of those.
    pub fn parts(&self) -> Vec<Part> {
        const PARTS: usize = 64;
        const LARGEST: usize = 256;
        let blocks = self.running();
        blocks
            .chunks(blocks.len().div_ceil(PARTS).clamp(1, LARGEST))
            .map(|part| Part::of(part.iter().copied()))
            .collect()
    }

    /// Its kernel.
    pub fn kernel(&self) -> &Kernel<'_> {
        self.kernel
    }

    /// The most places of the grid that one block takes.
    pub(super) fn places_of_block(&self) -> usize {
        self.kernel
            .most_blocks
            .zip(self.grid_size())
            .map_or(1, |(blocks, places)| places.div_ceil(blocks))
    }

    /// Why this may be only a part of a launch. Nothing can then pass.
    pub fn shortfall(&self) -> Option<PartOfLaunch> {
        if self.has_default_blocks && self.kernel.reads_its_place {
            return Some(PartOfLaunch::NoCount { takes_grid: self.kernel.takes_grid() });
        } else if self.has_default_grid && self.kernel.has_several_axes {
            return Some(PartOfLaunch::NoShape);
        }
        let whole = self.whole_blocks().filter(|&whole| self.blocks < whole)?;
        Some(PartOfLaunch::Fewer { run: self.blocks, whole })
    }

    /// The same launch of the kernel that this one was compiled from, if that takes the same arguments.
    pub(super) fn of_source<'s>(&self, source: &'s Kernel<'s>) -> Option<Bound<'s>> {
        let places = self.kernel.most_blocks.and(self.grid_size()).unwrap_or(self.blocks);
        let stride = self.kernel.most_blocks.unwrap_or(usize::MAX);
        let of_block = |block| (block..places).step_by(stride);
        // The compiler makes a byte of an `i1`. The two agree on a value that was given.
        let is_alike = |((own, other), given): ((&Parameter, &Parameter), &Given)| {
            let is_truth = other.element_type() == Some(ElementType::BOOL)
                && given.bits.is_some_and(|bits| bits <= 1);
            own.signature() == other.signature() || is_truth
        };
        let pairs = self.kernel.parameters.iter().zip(&source.parameters);
        let is_whole = self.kernel.parameters.len() == source.parameters.len();
        (is_whole && pairs.zip(&self.given).all(is_alike)).then(|| Bound {
            kernel: source,
            blocks: places,
            part: Some(Part::of(self.running().into_iter().flat_map(of_block))),
            progress: None,
            given: self.given.clone(),
            unsupplied: self.unsupplied.clone(),
            ..*self
        })
    }

    /// The position of the buffer that has this address, and how far into it that is. One past the end counts last.
    pub(super) fn buffer_at(&self, address: u64) -> Option<(usize, usize)> {
        let within = self.given.iter().enumerate().filter_map(|(position, given)| {
            let offset = usize::try_from(address.checked_sub(given.address?)?).ok()?;
            (offset <= given.bytes?).then_some((position, offset))
        });
        within.min_by_key(|&(_, offset)| offset)
    }

    /// The positions of the buffers that have no contents, and of the scalars that have no value.
    pub(super) fn left_out(&self) -> impl Iterator<Item = usize> {
        (0..self.given.len()).filter(|&at| {
            let given = &self.given[at];
            match self.kernel.parameters[at].kind {
                ParameterKind::Buffer => self.given[given.alias_of.unwrap_or(at)].data.is_none(),
                ParameterKind::Scalar => given.bits.is_none(),
                _ => false,
            }
        })
    }

    /// Whether every buffer has contents, and every scalar a value.
    pub fn leaves_nothing_out(&self) -> bool {
        self.left_out().next().is_none()
    }

    /// The integer arguments that have no value.
    pub fn missing_integers(&self) -> impl Iterator<Item = &str> {
        let is_missing = |(parameter, given): &(&Parameter, &Given)| {
            let is_integer = parameter.element_type().is_some_and(|ty| ty.format().is_none());
            is_integer && !parameter.is_buffer() && given.bits.is_none()
        };
        self.kernel.parameters.iter().zip(&self.given).filter(is_missing).map(|(p, _)| &p.name[..])
    }
}

impl Launch {
    /// Gives each value to its argument. The grid follows from the blocks or the blocks from the grid,
    /// and the workspace's size from the module.
    ///
    /// # Errors
    /// If a name is unknown or repeated, or a value does not suit its argument.
    pub fn bind<'m>(&self, kernel: &'m Kernel<'m>) -> Result<Bound<'m>, String> {
        let mut given = vec![Given::default(); kernel.parameters.len()];
        for (name, number) in &self.scalars {
            let (position, parameter, ty) = lookup(kernel, "--arg", name)?;
            let bits = scalar_bits(*number, ty).ok_or_else(|| {
                format!("--arg {name}={number}: {} cannot hold that", parameter.ty)
            })?;
            once(&mut given[position].bits, bits, "--arg", name)?;
        }
        for (name, bytes) in &self.bytes {
            once(&mut given[lookup(kernel, "--bytes", name)?.0].bytes, *bytes, "--bytes", name)?;
        }
        for (name, tensor) in &self.data {
            let (position, parameter, ty) = lookup(kernel, "--data", name)?;
            let data = packed(tensor, ty).map_err(|index| {
                let value = tensor.get(index);
                let ty = parameter.ty.element();
                format!("--data {name}: element {index} is {value}, which {ty} cannot hold exactly")
            })?;
            let slot = &mut given[position];
            let len = data.as_bytes().len();
            if let Some(bytes) = slot.bytes.replace(len).filter(|&bytes| bytes != len) {
                return Err(format!("--data {name}: it has {len} bytes, but --bytes says {bytes}"));
            }
            once(&mut slot.data, data, "--data", name)?;
        }
        self.host.give_contents(kernel, &mut given)?;
        self.join_aliases(kernel, &mut given)?;
        self.host.give_places(kernel, &mut given)?;
        self.give_grid(kernel, &mut given)?;
        let left_out = |(parameter, given): &(&Parameter, &Given)| {
            parameter.kind == ParameterKind::Grid && given.bits.is_none()
        };
        let open_extents = kernel.parameters.iter().zip(&given).filter(left_out).count();
        let has_default_blocks =
            self.blocks.is_none() && (open_extents > 0 || !kernel.takes_grid());
        let (blocks, spread) = self.settle_grid(kernel, &mut given)?;
        let has_default_grid = open_extents > 1 && spread > 1;
        let is_extent =
            |(parameter, _): &(&Parameter, &Given)| parameter.kind == ParameterKind::Grid;
        let extents = kernel
            .parameters
            .iter()
            .zip(&given)
            .filter(is_extent)
            .filter_map(|(_, given)| given.bits);
        // The driver makes room for every place of the grid, however few blocks it starts.
        let places = blocks.max(extents.fold(1, u64::saturating_mul) as usize);
        for (parameter, given) in kernel.parameters.iter().zip(&mut given) {
            let declared = match parameter.kind {
                ParameterKind::Workspace => {
                    kernel.workspace.map(|bytes| bytes.saturating_mul(places))
                }
                _ => static_bytes(parameter),
            };
            if let Some((declared, data)) = declared.zip(given.data.as_ref())
                && data.as_bytes().len() < declared
            {
                let name = &parameter.name;
                let len = data.as_bytes().len();
                return Err(format!(
                    "--data {name}: it has {len} bytes, and {declared} are needed"
                ));
            }
            given.bytes = given.bytes.or(declared);
            given.bits = given.bits.or((parameter.kind == ParameterKind::FlagAddress).then_some(0));
        }
        // One buffer that is passed as two of static shapes is as long as the longer.
        for position in 0..given.len() {
            if let Given { alias_of: Some(first), bytes, .. } = given[position]
                && given[first].data.is_none()
                && given[first].bytes == static_bytes(&kernel.parameters[first])
            {
                given[first].bytes =
                    given[first].bytes.zip(bytes).map(|(own, other)| own.max(other));
            }
        }
        let unsupplied = self.seed.map(Draw::small).map_or(Unsupplied::Unknown, Unsupplied::Seeded);
        Ok(Bound {
            kernel,
            blocks: blocks.min(kernel.most_blocks.unwrap_or(blocks)),
            part: None,
            progress: None,
            given,
            has_default_blocks,
            has_default_grid,
            unsupplied,
            takes_unplanned: false,
            limits: Limits::default(),
        })
    }

    /// The first of the arguments that are one buffer takes the size and the data of the others.
    fn join_aliases(&self, kernel: &Kernel, given: &mut [Given]) -> Result<(), String> {
        for (name, other) in &self.aliases {
            let refusal = |cause: &str| Err(format!("--alias {name}={other}: {cause}"));
            let mut pair =
                [lookup(kernel, "--alias", name)?.0, lookup(kernel, "--alias", other)?.0];
            let is_users = |&at: &usize| kernel.parameters[at].kind == ParameterKind::Buffer;
            let is_tensor = |&at: &usize| matches!(kernel.parameters[at].ty, Type::Tensor(_));
            if !pair.iter().all(is_users) || pair.iter().any(is_tensor) {
                return refusal("both must be memrefs that the caller supplies");
            } else if pair[0] == pair[1] {
                return refusal("name two different arguments");
            }
            pair = pair.map(|at| given[at].alias_of.unwrap_or(at));
            pair.sort_unstable();
            let [kept, joined] = pair;
            if kept == joined {
                continue;
            }
            let Given { bytes, data, is_raw, .. } = std::mem::take(&mut given[joined]);
            if bytes.zip(given[kept].bytes).is_some_and(|(one, other)| one != other) {
                return refusal("they are given different sizes");
            } else if data
                .as_ref()
                .zip(given[kept].data.as_ref())
                .is_some_and(|(one, other)| one.as_bytes() != other.as_bytes())
            {
                return refusal("they are given different data");
            }
            given[kept].is_raw |= is_raw;
            given[kept].bytes = given[kept].bytes.or(bytes);
            given[kept].data = given[kept].data.take().or(data);
            for (at, member) in given.iter_mut().enumerate() {
                if at == joined || member.alias_of == Some(joined) {
                    member.alias_of = Some(kept);
                }
            }
        }
        Ok(())
    }

    fn give_grid(&self, kernel: &Kernel, given: &mut [Given]) -> Result<(), String> {
        if self.grid.is_empty() {
            return Ok(());
        }
        let most = kernel.most_places();
        if !kernel.takes_grid() {
            return Err("--grid: this kernel takes no grid; set --blocks".to_owned());
        } else if self.grid.len() > 3 || self.grid.iter().any(|n| !(1..=most).contains(n)) {
            return Err(format!("--grid: give up to three extents, each from 1 to {most}"));
        }
        let slots =
            kernel.parameters.iter().zip(given).filter(|(p, _)| p.kind == ParameterKind::Grid);
        slots.zip(self.grid.iter().chain([&1; 2])).try_for_each(|((parameter, slot), &extent)| {
            once(&mut slot.bits, extent as u64, "--grid and --arg", &parameter.name)
        })
    }

    /// The first extent that is not given takes the blocks that the others leave. Returns the blocks, and
    /// that extent.
    fn settle_grid(&self, kernel: &Kernel, given: &mut [Given]) -> Result<(usize, usize), String> {
        let grid =
            kernel.parameters.iter().zip(given).filter(|(p, _)| p.kind == ParameterKind::Grid);
        let mut grid: Vec<_> = grid.collect();
        let mut product = 1_usize;
        for (parameter, extent) in
            grid.iter().filter_map(|(p, given)| Some((p, given.bits? as i32)))
        {
            let name = &parameter.name;
            let extent = usize::try_from(extent).ok().filter(|&extent| extent > 0);
            let extent = extent
                .ok_or_else(|| format!("--arg {name}: an extent of the grid is 1 or more"))?;
            product = product.saturating_mul(extent);
        }
        let blocks = self.blocks.unwrap_or(product);
        let most = kernel.most_places();
        if !(1..=most).contains(&blocks) {
            return Err(format!(
                "a launch has 1 to {most} blocks here, not {blocks}; set --blocks"
            ));
        }
        let spread = blocks.div_ceil(product);
        let mut left = spread;
        for (_, given) in grid.iter_mut().filter(|(_, given)| given.bits.is_none()) {
            given.bits = Some(std::mem::replace(&mut left, 1) as u64);
        }
        Ok((blocks, spread))
    }
}

fn lookup<'k>(
    kernel: &'k Kernel,
    flag: &str,
    name: &str,
) -> Result<(usize, &'k Parameter, ElementType), String> {
    let position = kernel.position(name).map_err(|cause| format!("{flag}: {cause}"))?;
    let parameter = &kernel.parameters[position];
    let Some(ty) = parameter.element_type() else {
        return Err(format!("{flag} {name}: its type, {}, is not supported", parameter.ty));
    };
    match (flag == "--arg", parameter.is_buffer()) {
        (true, true) => Err(format!("--arg {name}: it is a buffer; use --bytes or --data")),
        (false, false) => Err(format!("{flag} {name}: it is a scalar; use --arg")),
        _ => Ok((position, parameter, ty)),
    }
}

fn once<T>(slot: &mut Option<T>, value: T, flag: &str, name: &str) -> Result<(), String> {
    slot.replace(value).map_or(Ok(()), |_| Err(format!("{flag} {name}: it is given twice")))
}

fn scalar_bits(number: Number, ty: ElementType) -> Option<u64> {
    match (number, ty) {
        (Number::Int(value), ElementType::Int { .. }) => ty.holding(value),
        (Number::Int(value), ElementType::Float(_)) => Some(ty.nearest(value as f64)),
        (Number::Float(value), ElementType::Float(_)) => Some(ty.nearest(value)),
        (Number::Float(value), _) => ty.holding(value as i128).filter(|_| value.fract() == 0.0),
    }
}

/// As the device stores it, or the position of an element that would change.
fn packed(tensor: &Arc<Tensor>, ty: ElementType) -> Result<Arc<Tensor>, usize> {
    if ElementType::from(tensor.dtype()) == ty.with_sign(false) {
        return Ok(tensor.clone());
    }
    let mut bytes = Vec::<u8>::new();
    let long = tensor.values::<i64>();
    for index in 0..tensor.len() {
        let value = tensor.get(index);
        let number = long.map_or(Number::Float(value), |values| Number::Int(values[index].into()));
        let is_exact = ty.format().is_none_or(|format| format.holds(value));
        let bits = scalar_bits(number, ty).filter(|_| is_exact).ok_or(index)?;
        match (ty.width(), bytes.last_mut()) {
            (1, Some(last)) if index % 8 > 0 => *last |= (bits as u8) << (index % 8),
            (width, _) => bytes.extend(&bits.to_le_bytes()[..width.div_ceil(8) as usize]),
        }
    }
    Ok(Arc::new(bytes.into_iter().map(|byte| byte as i8).collect::<Vec<_>>().into()))
}

fn static_bytes(parameter: &Parameter) -> Option<usize> {
    let shaped = parameter.ty.shaped().filter(|shaped| shaped.layout.is_none())?;
    let bits = shaped.element_count()?.checked_mul(parameter.element_type()?.width().into())?;
    Some(usize::try_from(bits).ok()?.div_ceil(8))
}
