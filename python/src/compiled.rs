//! A Triton kernel that the vendor's compiler has compiled, and its launches on a host's memory.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use tileproof::Provenance;
use tileproof::hivm::{Compiler, Launch, Module, ModuleRun};
use tileproof_report::sarif::Subject;

use crate::hivm::options_of;
use crate::tensors::{Given, Packed, borrow, give};
use crate::{bad_value, pool, sarif};

/// The compiler's log. `name` stands for the source in messages.
#[pyfunction]
pub fn compile_hivm(
    py: Python,
    name: &str,
    source: &[u8],
    folder: Option<PathBuf>,
    options: Vec<String>,
) -> PyResult<String> {
    let mut compiler = Compiler::default();
    compiler.folder = folder;
    compiler.options = options;
    pool::detached(py, || compiler.log_of(name, source))?.map_err(bad_value)
}

/// One launch, with its arguments by name. The fields are those of the Python class `Call`.
#[derive(FromPyObject)]
struct Call<'py> {
    grid: Vec<usize>,
    labels: Vec<(String, String)>,
    scalars: Vec<(String, String)>,
    contents: Vec<(String, Packed<'py>)>,
    aliases: Vec<(String, String)>,
    offsets: Vec<(String, usize)>,
    addresses: Vec<(String, u64)>,
    held: Vec<(u64, Packed<'py>)>,
}

impl Call<'_> {
    /// With it come the names of its buffers. It reads the host's memory in place.
    fn into_launch(self) -> PyResult<(Launch, Vec<String>)> {
        let mut launch = Launch::default().grid(&self.grid);
        launch = self.labels.iter().fold(launch, |launch, (name, label)| launch.label(name, label));
        launch = self.scalars.iter().fold(launch, |launch, (name, value)| launch.arg(name, value));
        launch =
            self.aliases.iter().fold(launch, |launch, (name, other)| launch.alias(name, other));
        launch = self.offsets.iter().fold(launch, |launch, (name, at)| launch.offset(name, *at));
        launch = self.addresses.iter().fold(launch, |launch, (name, at)| launch.address(name, *at));
        let mut buffers = Vec::new();
        for (name, packed) in self.contents {
            launch = launch.raw(&name, borrow(packed)?);
            buffers.push(name);
        }
        for (nth, (address, packed)) in self.held.into_iter().enumerate() {
            launch = launch.held(address, borrow(packed)?);
            buffers.push(format!("held{nth}"));
        }
        Ok((launch, buffers))
    }
}

#[pyclass(frozen)]
pub struct CompiledKernel(Arc<Module>);

#[pymethods]
impl CompiledKernel {
    /// From the source and the log of a compilation with these options. Its kernel is written in `file`.
    #[new]
    fn new(file: &str, source: &[u8], log: &str, options: Vec<String>) -> PyResult<Self> {
        let mut compiler = Compiler::default();
        compiler.options = options;
        let module = compiler.module_of(file, source, log).map_err(bad_value)?;
        Ok(Self(Arc::new(module.in_terms_of(file))))
    }

    /// Whether the compiler found room for it.
    fn fits(&self) -> bool {
        !self.0.has_overflowed()
    }

    /// Checks and runs it. The host's memory is not changed.
    fn launch(&self, py: Python, call: Call, allow: Vec<String>, compares: bool) -> PyResult<Ran> {
        let (launch, buffers) = call.into_launch()?;
        let launch = launch.compared(compares);
        let options = options_of(false, &allow)?;
        let wanted: Vec<_> = buffers.iter().map(String::as_str).collect();
        let run = pool::detached(py, || self.0.run(&launch, &wanted, &options))?;
        Ok(Ran { module: self.0.clone(), run: run.map_err(bad_value)?, launch })
    }
}

/// What a launch did. It still reads the host's memory, so ask for its page before that is changed.
#[pyclass]
pub struct Ran {
    module: Arc<Module>,
    launch: Launch,
    run: ModuleRun,
}

#[pymethods]
impl Ran {
    fn json(&self) -> String {
        self.run.to_json()
    }

    /// The kernel has this name, and is defined at this line.
    fn alerts(&self, kernel: &str, file: &str, line: u32) -> String {
        sarif::to_json(&self.run.alerts(&Subject::new(kernel, file, line)))
    }

    fn agrees_with_source(&self) -> bool {
        self.run.check.as_ref().is_some_and(|check| check.agrees_with_source)
    }

    /// That of its check, if the run adds nothing to it.
    fn text(&self) -> String {
        match &self.run.check {
            Some(check) if check.verdict() == self.run.verdict() => check.to_string(),
            _ => self.run.to_string(),
        }
    }

    /// The bytes of each buffer, which are empty if it was not written. There are none if it did not end.
    fn take_buffers<'py>(&mut self, py: Python<'py>) -> PyResult<Vec<Given<'py>>> {
        self.run.buffers.drain(..).map(|bytes| give(py, bytes)).collect()
    }

    fn page(&self, py: Python, command: &str) -> PyResult<String> {
        let draw = || self.module.run_to_html(&self.launch, &self.run, &Provenance::new(command));
        pool::detached(py, draw)?.map_err(bad_value)
    }
}
