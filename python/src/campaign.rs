//! Runs a campaign's cases through a Python callable.

use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use tileproof::campaign::{self, Answer, Family, Fault, Finding, Hunt, Inputs, Trial, View};

use crate::tensors::{Packed, pack, unpack};
use crate::{bad_value, from_json, pool, rendered};

#[pyclass(frozen, module = "tileproof._native")]
pub struct Campaign(campaign::Campaign);

/// What the callable returns, unless it declines with `None`.
#[derive(FromPyObject)]
enum Reply<'py> {
    Outputs(Vec<Packed<'py>>),
    Error((String, String)),
}

#[pymethods]
impl Campaign {
    #[new]
    fn new(py: Python, settings: &str, strided: bool) -> PyResult<Self> {
        let settings = from_json(settings)?;
        let dense = pool::detached(py, || campaign::Campaign::new(settings))?.map_err(bad_value)?;
        Ok(Self(if strided { dense.with_views() } else { dense }))
    }

    /// The names of the families that each case is in.
    fn families(&self) -> Vec<Vec<&'static str>> {
        let names = |case| self.0.families(case).into_iter().map(Family::name).collect();
        self.0.cases().map(names).collect()
    }

    fn reach(&self) -> Option<usize> {
        self.0.reach()
    }

    fn batches(&self) -> Vec<(usize, usize)> {
        self.0.batches().into_iter().map(|batch| (batch.start, batch.end)).collect()
    }

    /// How one case went. A failure is shrunk and diagnosed only if `shrinks`.
    fn try_case<'py>(
        &self,
        py: Python<'py>,
        case: usize,
        kernel: Py<PyAny>,
        shrinks: bool,
        keeps_symptom: bool,
    ) -> PyResult<Bound<'py, PyDict>> {
        if !self.0.cases().contains(&case) {
            return Err(PyIndexError::new_err("the campaign has no such case"));
        }
        let pool = &pool::current(py)?.threads;
        let view = self.0.view(case);
        let trial = py.detach(|| {
            let mut kernel =
                |inputs: &Inputs| Python::attach(|py| call(kernel.bind(py), inputs, view));
            let mut hunt = Hunt::new(&self.0, &mut kernel, Some(pool));
            hunt.keeps_symptom = keeps_symptom;
            if shrinks { hunt.try_case(case) } else { hunt.judge_case(case) }
        })?;
        let fields = fields(py, &trial)?;
        fields.set_item("case", case)?;
        fields.set_item("description", self.0.describe(case))?;
        fields.set_item("view", view.name())?;
        Ok(fields)
    }
}

fn operands<'py>(py: Python<'py>, inputs: &Inputs) -> Vec<(String, Packed<'py>)> {
    let named = inputs.tensors.iter().map(|(role, tensor)| (role.name().replace('-', "_"), tensor));
    named.map(|(role, tensor)| (role, pack(py, tensor))).collect()
}

fn call(kernel: &Bound<PyAny>, inputs: &Inputs, view: View) -> PyResult<Answer> {
    let arguments = (operands(kernel.py(), inputs), inputs.dim, view.name());
    Ok(match kernel.call1(arguments)?.extract()? {
        None => Answer::Declined,
        Some(Reply::Outputs(outputs)) => {
            Answer::Outputs(outputs.into_iter().map(unpack).collect::<PyResult<_>>()?)
        }
        Some(Reply::Error((kind, message))) => Answer::Error { kind, message },
    })
}

fn fields<'py>(py: Python<'py>, trial: &Trial) -> PyResult<Bound<'py, PyDict>> {
    let fields = PyDict::new(py);
    let status = match trial {
        Trial::Declined => "declined",
        Trial::Passed(grade) => fields.set_item("grade", grade.name()).map(|()| "pass")?,
        Trial::Trivial(grade, report) => {
            fields.set_item("grade", grade.name())?;
            fields.set_item("report", rendered(report))?;
            "trivial"
        }
        Trial::Undecided(report) => {
            fields.set_item("report", rendered(report)).map(|()| "undecided")?
        }
        Trial::Failed(Finding { inputs, outputs, fault, calls }) => {
            fields.set_item("operands", operands(py, inputs))?;
            fields.set_item("dim", inputs.dim)?;
            fields.set_item(
                "outputs",
                outputs.iter().map(|output| pack(py, output)).collect::<Vec<_>>(),
            )?;
            fields.set_item("calls", calls)?;
            match fault {
                Fault::Wrong(report) => fields.set_item("report", rendered(report))?,
                Fault::Error { kind, message } => {
                    fields.set_item("error_kind", kind)?;
                    fields.set_item("error", message)?;
                }
            }
            "fail"
        }
    };
    fields.set_item("status", status)?;
    Ok(fields)
}
