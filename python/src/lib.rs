//! The native half of the Python package. `tileproof/_native.pyi` gives its signatures.
//!
//! Settings cross as JSON, and tensors as a type's name, a shape and bytes. No Rust work that grows
//! with a tensor holds the GIL, but for a campaign's copy in each direction.

mod campaign;
mod command;
mod compiled;
mod hivm;
mod pool;
mod sarif;
mod source;
mod tensors;

use std::collections::BTreeMap;
use std::path::PathBuf;

use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use serde::de::DeserializeOwned;
use tileproof::campaign::{AnyOperator, Family, Inputs};
use tileproof::{Operand, Provenance, ReferenceOptions, Report, Scan};
use tileproof_reference::{Simd, gmm, lcse};
use tileproof_tensor::file::write_atomically;

use self::tensors::{Given, Packed, borrow, give};

fn bad_value(error: impl ToString) -> PyErr {
    PyValueError::new_err(error.to_string())
}

fn from_json<T: DeserializeOwned>(settings: &str) -> PyResult<T> {
    // An error from a value has no line and column, which would mean nothing to the caller.
    serde_json::from_str(settings).and_then(serde_json::from_value).map_err(bad_value)
}

fn inputs(settings: &str, operands: Vec<(String, Packed)>, dim: isize) -> PyResult<Inputs> {
    let typed = |(role, packed): (String, _)| {
        Ok((role.parse::<Operand>().map_err(bad_value)?, borrow(packed)?))
    };
    let tensors = operands.into_iter().map(typed).collect::<PyResult<_>>()?;
    Ok(Inputs { operator: from_json(settings)?, tensors, dim })
}

/// A report as JSON and as text.
fn rendered(report: &Report) -> (String, String) {
    (report.to_json(), report.to_string())
}

/// A scan can be over in microseconds, so it has no JSON, and may not wake the pool.
#[pyfunction]
fn logcumsumexp<'py>(
    py: Python<'py>,
    input: Packed<'py>,
    dim: isize,
    reverse: bool,
    exclusive: bool,
) -> PyResult<Given<'py>> {
    let input = borrow(input)?;
    let scan = Scan::along(dim).reverse(reverse).exclusive(exclusive);
    let work = || tileproof::logcumsumexp(&input, scan, &ReferenceOptions::default());
    let output = if lcse::is_brief(&input) { py.detach(work) } else { pool::detached(py, work)? };
    give(py, output.map_err(bad_value)?)
}

/// The correctly rounded outputs, and a warning if there is one.
#[pyfunction]
fn reference<'py>(
    py: Python<'py>,
    settings: &str,
    operands: Vec<(String, Packed<'py>)>,
    dim: isize,
) -> PyResult<(Vec<Given<'py>>, Option<String>)> {
    let inputs = inputs(settings, operands, dim)?;
    let result = pool::detached(py, || inputs.reference(&ReferenceOptions::default()))?;
    let results = result.map_err(bad_value)?;
    let outputs = results.outputs.into_iter().map(|output| give(py, output));
    Ok((outputs.collect::<PyResult<_>>()?, results.warning))
}

/// The report of an audit, which is also written to `html` if that is given.
#[pyfunction]
fn audit(
    py: Python,
    settings: &str,
    operands: Vec<(String, Packed)>,
    dim: isize,
    actual: Vec<Packed>,
    html: Option<PathBuf>,
) -> PyResult<(String, String)> {
    let inputs = inputs(settings, operands, dim)?;
    let actual: Vec<_> = actual.into_iter().map(borrow).collect::<PyResult<_>>()?;
    let options = from_json::<tileproof::campaign::Demand>(settings)?.options();
    pool::detached(py, || {
        let report = inputs.audit(&actual, &options).map_err(bad_value)?;
        if let Some(path) = html {
            let page = report.to_html(&provenance(&inputs, &actual, settings));
            write_atomically(&path, |file| file.write_all(page.as_bytes()))
                .map_err(|error| PyOSError::new_err(error.to_string()))?;
        }
        Ok(rendered(&report))
    })?
}

/// With no files to hash, it has the digests of the arrays' elements.
fn provenance(inputs: &Inputs, actual: &[tileproof::Tensor], settings: &str) -> Provenance {
    let start = Provenance::new(format!("From Python, with dim {} and {settings}", inputs.dim));
    let arrays = inputs.tensors.iter().map(|(role, tensor)| (*role, tensor));
    let outputs = inputs.operator.signature().outputs.iter().copied().zip(actual);
    arrays.chain(outputs).fold(start, |provenance, (role, tensor)| {
        let name = format!("{} {:?}", tensor.dtype(), tensor.shape());
        provenance.input(role.name(), &name, &tileproof::campaign::digest(tensor))
    })
}

/// For the benchmark: the int8 multiply-adds a second that all threads can do on registers alone.
#[pyfunction]
fn peak_int8_rate(py: Python) -> PyResult<f64> {
    pool::detached(py, || rayon::broadcast(|_| gmm::peak_int8_rate(Simd::default())).iter().sum())
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("MAX_ELEMENTS", tileproof::campaign::Settings::MAX_ELEMENTS)?;
    module.add("RANDOM_CASES", tileproof::campaign::Settings::RANDOM_CASES)?;
    module.add("FAMILIES", Family::ALL.iter().map(|family| family.name()).collect::<Vec<_>>())?;
    let operators: BTreeMap<_, _> = AnyOperator::registry().into_iter().collect();
    module.add("OPERATORS", serde_json::to_string(&operators).map_err(bad_value)?)?;
    module.add("SIMD", Simd::default().to_string())?;
    module.add_function(wrap_pyfunction!(logcumsumexp, module)?)?;
    module.add_function(wrap_pyfunction!(peak_int8_rate, module)?)?;
    module.add_function(wrap_pyfunction!(reference, module)?)?;
    module.add_function(wrap_pyfunction!(audit, module)?)?;
    module.add_function(wrap_pyfunction!(command::run_command, module)?)?;
    module.add_function(wrap_pyfunction!(hivm::check_hivm, module)?)?;
    module.add_function(wrap_pyfunction!(compiled::compile_hivm, module)?)?;
    sarif::add_to(module)?;
    let kinds = tileproof::kernel::FindingKind::ALL.iter().map(|kind| kind.name());
    module.add("FINDING_KINDS", kinds.collect::<Vec<_>>())?;
    module.add("BUILTINS", tileproof_native::builtin_names())?;
    module.add_class::<compiled::CompiledKernel>()?;
    module.add_class::<compiled::Ran>()?;
    module.add_class::<source::Library>()?;
    module.add_class::<campaign::Campaign>()
}
