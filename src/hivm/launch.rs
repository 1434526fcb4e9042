//! The launches that a module is judged on.

use std::sync::Arc;

use tileproof_hivm::eval::{self, Bound, Kernel, Number, ParameterKind};

use super::progress::{Listener, Meter, Stage};
use crate::refusal::refuse;
use crate::{InputError, Tensor};

/// The most launches in a sweep.
const MAX_LAUNCHES: usize = 10_000;

/// One launch of a kernel, or a sweep over values of its scalars.
///
/// An argument is named by its position, as `arg5`, or as the text names it.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Launch {
    pub(super) kernel: Option<String>,
    /// It has no scalars.
    common: eval::Launch,
    /// Each with its values as they were spelled.
    scalars: Vec<(String, String)>,
    listener: Option<Listener>,
    pub(super) skips_comparison: bool,
}

impl Launch {
    /// Chooses among the kernels of a module that has several.
    pub fn kernel(self, name: &str) -> Self {
        Self { kernel: Some(name.to_owned()), ..self }
    }

    /// How many blocks run. By default as many as the grid's arguments say, or one.
    pub fn blocks(mut self, blocks: usize) -> Self {
        self.common.blocks = Some(blocks);
        self
    }

    /// A Triton kernel's grid: up to three extents, with one block for each place.
    pub fn grid(mut self, extents: &[usize]) -> Self {
        self.common.grid = extents.to_vec();
        self
    }

    /// The values of a scalar: `4`, a list such as `0,1,64`, or an inclusive range such as `0..5`.
    pub fn arg(mut self, name: &str, values: impl ToString) -> Self {
        self.scalars.push((name.to_owned(), values.to_string()));
        self
    }

    /// The size of a buffer.
    pub fn bytes(mut self, name: &str, bytes: usize) -> Self {
        self.common.bytes.push((name.to_owned(), bytes));
        self
    }

    /// The contents of a buffer, in any type that changes no value. They also give its size.
    pub fn data(mut self, name: &str, contents: Tensor) -> Self {
        self.common.data.push((name.to_owned(), Arc::new(contents)));
        self
    }

    /// Makes two arguments one buffer, as a launch in place does. Either may be given its size and data.
    pub fn alias(mut self, name: &str, other: &str) -> Self {
        self.common.aliases.push((name.to_owned(), other.to_owned()));
        self
    }

    /// The contents of a buffer, byte for byte. A run returns them as `i8`, or empty if it writes none.
    pub fn raw(mut self, name: &str, contents: Tensor) -> Self {
        self.common.host.raw.push((name.to_owned(), Arc::new(contents)));
        self
    }

    /// Makes an argument point this many bytes into its buffer, as a view does.
    pub fn offset(mut self, name: &str, bytes: usize) -> Self {
        self.common.host.offsets.push((name.to_owned(), bytes));
        self
    }

    /// The address of an argument's buffer, for a kernel that makes pointers of integers.
    pub fn address(mut self, name: &str, address: u64) -> Self {
        self.common.host.addresses.push((name.to_owned(), address));
        self
    }

    /// A buffer that such a kernel reaches though it is no argument. The first is named `held0`.
    pub fn held(mut self, address: u64, contents: Tensor) -> Self {
        self.common.host.held.push((address, Arc::new(contents)));
        self
    }

    /// What findings call an argument.
    #[doc(hidden)]
    pub fn label(mut self, name: &str, label: &str) -> Self {
        self.common.host.labels.push((name.to_owned(), label.to_owned()));
        self
    }

    /// Whether a compiled kernel's values are held against its source's, as they are by default.
    #[doc(hidden)]
    pub fn compared(self, is_compared: bool) -> Self {
        Self { skips_comparison: !is_compared, ..self }
    }

    pub(super) fn host(&self) -> &eval::Host {
        &self.common.host
    }

    /// Calls back, from any thread, with the stage, how many of its steps have finished, and how many there are.
    #[doc(hidden)]
    pub fn progress(self, listener: impl Fn(Stage, usize, usize) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Listener(Arc::new(listener))), ..self }
    }

    pub(super) fn meter(&self, stage: Stage, total: usize) -> Option<Meter> {
        Some(Meter::new(self.listener.clone()?, stage, total))
    }

    /// Whether it says how many blocks run, by itself or through the grid.
    pub(super) fn has_blocks(&self, kernel: &Kernel) -> bool {
        let is_extent = |name| {
            kernel.position(name).is_ok_and(|at| kernel.parameters[at].kind == ParameterKind::Grid)
        };
        self.common.blocks.is_some()
            || !self.common.grid.is_empty()
            || self.scalar_names().any(is_extent)
    }

    /// A check then follows control flow that depends on data, for one draw of it.
    pub(super) fn seeded(mut self, seed: u64) -> Self {
        self.common.seed = Some(seed);
        self
    }

    pub(super) fn scalar_names(&self) -> impl Iterator<Item = &str> {
        self.scalars.iter().map(|(name, _)| name.as_str())
    }

    pub(super) fn has_data(&self) -> bool {
        !self.common.data.is_empty() || !self.common.host.raw.is_empty()
    }

    /// Every combination of the scalars' values. The last scalar changes fastest.
    pub(super) fn points(&self) -> Result<Vec<Point>, InputError> {
        let mut points = vec![Point(self.common.clone())];
        for (name, spelled) in &self.scalars {
            let room = MAX_LAUNCHES / points.len();
            let values = values(spelled, room)
                .map_err(|cause| refuse(format!("--arg {name}={spelled}: {cause}")))?;
            let with = |(Point(launch), &value): (&Point, &Number)| {
                let mut launch = launch.clone();
                launch.scalars.push((name.clone(), value));
                Point(launch)
            };
            points =
                points.iter().flat_map(|p| values.iter().map(move |v| (p, v))).map(with).collect();
        }
        Ok(points)
    }
}

/// One launch of a sweep.
pub(super) struct Point(eval::Launch);

impl Point {
    pub fn bind<'m>(&self, kernel: &'m Kernel<'m>) -> Result<Bound<'m>, String> {
        self.0.bind(kernel)
    }

    /// The flags that choose it, but for sizes and data. With labels it is told as its host spells it.
    pub fn flags(&self, bound: &Bound) -> String {
        if !self.0.host.labels.is_empty() {
            return self.call(bound.kernel());
        }
        let scalars = self.0.scalars.iter().map(|(name, value)| format!(" --arg {name}={value}"));
        let extents: Vec<_> = self.0.grid.iter().map(usize::to_string).collect();
        let grid = (!extents.is_empty()).then(|| format!(" --grid {}", extents.join(",")));
        let aliases = self.0.aliases.iter().map(|(name, other)| format!(" --alias {name}={other}"));
        let rest: String = grid.into_iter().chain(scalars).chain(aliases).collect();
        format!("--blocks {}{rest}", self.0.blocks.unwrap_or(bound.blocks))
    }

    fn call(&self, kernel: &Kernel) -> String {
        let keyword = |(name, value): &(String, Number)| {
            Some(format!("{}={value}", kernel.parameters[kernel.position(name).ok()?].label))
        };
        let keywords: Vec<_> = self.0.scalars.iter().filter_map(keyword).collect();
        format!("{}{:?}({})", kernel.name, self.0.grid, keywords.join(", "))
    }
}

fn values(spelled: &str, room: usize) -> Result<Vec<Number>, String> {
    let mut values = Vec::new();
    for part in spelled.split(',').map(str::trim) {
        match part.split_once("..") {
            None => values.push(
                number(part)
                    .ok_or("give a number, a list such as 0,1,64, or a range such as 0..5")?,
            ),
            Some((first, last)) => {
                match [first, last.trim_start_matches('=')].map(|end| number(end.trim())) {
                    [Some(Number::Int(first)), Some(Number::Int(last))] if first <= last => {
                        values.extend((first..=last).take(room + 1).map(Number::Int));
                    }
                    _ => {
                        return Err("a range has two integers, the lower first, and includes both"
                            .to_owned());
                    }
                }
            }
        }
        if values.len() > room {
            return Err(format!(
                "the sweep would have over {MAX_LAUNCHES} launches, which is the limit"
            ));
        }
    }
    Ok(values)
}

fn number(text: &str) -> Option<Number> {
    let integer = match text.to_ascii_lowercase().as_str() {
        "true" => Some(1),
        "false" => Some(0),
        text => text
            .strip_prefix("0x")
            .map_or(text.parse().ok(), |hex| i128::from_str_radix(hex, 16).ok()),
    };
    integer.map(Number::Int).or_else(|| text.parse().ok().map(Number::Float))
}
