//! SARIF. Alerts cross as JSON, so that Python can keep them and gather those of many launches.

use std::path::PathBuf;

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use tileproof_report::sarif::{self, Alert};
use tileproof_tensor::file;

use crate::from_json;

pub fn to_json(alerts: &[Alert]) -> String {
    serde_json::json!(alerts).to_string()
}

/// The alerts' files are named from `folder`.
#[pyfunction]
fn sarif_log(alerts: &str, folder: PathBuf) -> PyResult<String> {
    Ok(sarif::log(&from_json::<Vec<Alert>>(alerts)?, &folder))
}

#[pyfunction]
fn check_writable(path: PathBuf) -> PyResult<()> {
    file::check_writable(&path).map_err(|error| PyOSError::new_err(error.to_string()))
}

#[pyfunction]
fn write_atomically(path: PathBuf, text: &str) -> PyResult<()> {
    file::write_atomically(&path, |file| file.write_all(text.as_bytes()))
        .map_err(|error| PyOSError::new_err(error.to_string()))
}

pub fn add_to(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(sarif_log, module)?)?;
    module.add_function(wrap_pyfunction!(check_writable, module)?)?;
    module.add_function(wrap_pyfunction!(write_atomically, module)?)
}
