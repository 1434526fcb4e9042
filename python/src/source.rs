//! Built source, and calls of its functions.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use tileproof::source::{self, AutoSync, BuildOptions, Number, SourceOptions};
use tileproof::{DType, Provenance};
use tileproof_device::program::ElementType;
use tileproof_native::{Buffer, Shape, Value};
use tileproof_tensor::file::write_atomically;

use crate::hivm::options_of;
use crate::{bad_value, pool, sarif};

#[pyclass(frozen, module = "tileproof._native")]
pub struct Library(Mutex<source::Library>);

/// The fields are those of the Python class `Pointer`.
#[derive(FromPyObject)]
struct Pointer {
    buffer: usize,
    offset: usize,
    /// The short name of a float, or the bytes of an integer.
    element: Option<Element>,
}

#[derive(FromPyObject)]
enum Element {
    Float(String),
    Integer(u32),
}

#[derive(FromPyObject)]
enum Given<'py> {
    Bytes(Bound<'py, PyBytes>),
    Name(String),
    Int(i128),
    Float(f64),
    Pointer(Pointer),
    Members(Vec<Given<'py>>),
    // These have the attributes of the Python classes with their names.
    Elements { elements: Vec<Given<'py>> },
    Fields { of: Option<String>, fields: Vec<(String, Given<'py>)> },
    Tensors { tensors: Vec<(Given<'py>, Vec<u64>)> },
}

impl Given<'_> {
    fn into_value(self) -> PyResult<Value> {
        Ok(match self {
            Self::Bytes(bytes) => Value::Bytes(bytes.as_bytes().to_vec()),
            Self::Name(name) => Value::Name(name),
            Self::Int(number) => Value::Number(Number::Int(number)),
            Self::Float(number) => Value::Number(Number::Float(number)),
            Self::Pointer(Pointer { buffer, offset, element }) => {
                let element = match element {
                    Some(Element::Float(name)) => {
                        Some(name.parse::<DType>().map_err(bad_value)?.into())
                    }
                    Some(Element::Integer(bytes)) => {
                        Some(ElementType::Int { width: 8 * bytes, is_unsigned: false })
                    }
                    None => None,
                };
                Value::Device { buffer, offset, element }
            }
            Self::Members(members) => {
                Value::Members(members.into_iter().map(Self::into_value).collect::<PyResult<_>>()?)
            }
            Self::Elements { elements } => Value::Elements(
                elements.into_iter().map(Self::into_value).collect::<PyResult<_>>()?,
            ),
            Self::Fields { of, fields } => {
                let fields = fields.into_iter().map(|(name, own)| Ok((name, own.into_value()?)));
                Value::Fields { of, fields: fields.collect::<PyResult<_>>()? }
            }
            Self::Tensors { tensors } => {
                let tensors =
                    tensors.into_iter().map(|(own, shape)| Ok((own.into_value()?, shape)));
                Value::Tensors(tensors.collect::<PyResult<_>>()?)
            }
        })
    }
}

/// Its contents, or else its size and whether it is read back.
#[derive(FromPyObject)]
enum GivenBuffer<'py> {
    Filled(PyReadonlyArray1<'py, u8>),
    Empty((usize, bool)),
}

impl GivenBuffer<'_> {
    fn into_buffer(self) -> PyResult<Buffer> {
        Ok(match self {
            Self::Filled(bytes) => Buffer::Filled(bytes.as_slice()?.to_vec()),
            Self::Empty((len, true)) => Buffer::Output(len),
            Self::Empty((len, false)) => Buffer::Workspace(len),
        })
    }
}

/// The fields are those of the Python class `Settings`.
#[derive(FromPyObject)]
struct Settings {
    allow: Vec<String>,
    strict: bool,
    html: Option<PathBuf>,
    perturbation: String,
    exp_ulp: f64,
    log_ulp: f64,
}

#[derive(IntoPyObject)]
enum Returned {
    Int(i128),
    Float(f64),
}

/// The report as JSON, as text and as alerts. If the call returned, then its result and its buffers.
type Called<'py> =
    (String, String, String, Option<(Option<Returned>, Vec<Bound<'py, PyArray1<u8>>>)>);

#[pymethods]
impl Library {
    #[new]
    fn new(
        py: Python,
        files: Vec<PathBuf>,
        include: Vec<PathBuf>,
        define: Vec<String>,
        device: Option<&str>,
        clusters: Option<usize>,
        auto_sync: bool,
    ) -> PyResult<Self> {
        let mut options = BuildOptions::default();
        options.include = include;
        options.define = define;
        options.device = device.map(str::parse).transpose().map_err(bad_value)?;
        options.auto_sync = if auto_sync { AutoSync::On } else { AutoSync::Off };
        options.clusters = clusters;
        let built = pool::detached(py, || source::Library::build(&files, &options))?;
        Ok(Self(Mutex::new(built.map_err(bad_value)?)))
    }

    /// With a grid, a task type and a tiling key, it launches a kernel.
    fn call<'py>(
        &self,
        py: Python<'py>,
        name: &str,
        shape: Option<([u32; 3], Option<String>, u64)>,
        values: Vec<Given>,
        buffers: Vec<GivenBuffer>,
        settings: Settings,
    ) -> PyResult<Called<'py>> {
        let shape = shape.map(|(grid, task_type, tiling_key)| {
            let task_type = task_type.as_deref().map(str::parse).transpose();
            task_type.map(|task_type| Shape { grid, task_type, tiling_key })
        });
        let shape = shape.transpose().map_err(bad_value)?;
        let values = values.into_iter().map(Given::into_value).collect::<PyResult<Vec<_>>>()?;
        let buffers = buffers.into_iter().map(GivenBuffer::into_buffer).collect::<PyResult<_>>()?;
        let mut options = SourceOptions::default();
        options.check = options_of(settings.strict, &settings.allow)?;
        options.primitives.perturbation = settings.perturbation.parse().map_err(bad_value)?;
        options.primitives.exp_ulp = settings.exp_ulp;
        options.primitives.log_ulp = settings.log_ulp;
        let called = pool::detached(py, || {
            // An interrupted call leaves the library with no process, and so in order.
            let mut library = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            library.call_with_buffers(name, shape, &values, buffers, &options)
        })?;
        let (report, returned) = called.map_err(bad_value)?;
        if let Some(path) = settings.html {
            let page = pool::detached(py, || {
                report.to_html(&Provenance::new(format!("From Python, a call of {name}")))
            })?;
            write_atomically(&path, |file| file.write_all(page.as_bytes()))
                .map_err(|error| PyOSError::new_err(error.to_string()))?;
        }
        let returned = returned.map(|returned| {
            let result = returned.result.map(|number| match number {
                Number::Int(number) => Returned::Int(number),
                Number::Float(number) => Returned::Float(number),
            });
            (
                result,
                returned.buffers.into_iter().map(|bytes| PyArray1::from_vec(py, bytes)).collect(),
            )
        });
        let alerts = sarif::to_json(&report.alerts(&report.subject_at(1)));
        Ok((report.to_json(), report.to_string(), alerts, returned))
    }
}
