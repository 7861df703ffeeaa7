//! Models, and the studies of them.

use std::path::PathBuf;

use astable::{Answer, Claims, Drawing, Error, Fit, FitTo, ResultFile, Study, Subject, Swept};
use pyo3::exceptions::PyAttributeError;
use pyo3::prelude::*;
use serde_json::Value;

use crate::call::{Options, brief, raise, run, settings, study};

#[pyclass(frozen, module = "astable._native")]
pub struct Model(astable::Model);

/// What a study has found. It is put into words only when they are asked for.
#[pyclass(frozen, module = "astable._native")]
pub struct Report {
    answer: Box<dyn Answer + Send + Sync>,
    drawing: Option<Drawing>,
    model: Option<astable::Model>,
}

struct Worded(String, Value);

impl Answer for Worded {
    fn text(&self) -> String {
        self.0.clone()
    }

    fn json(&self) -> Value {
        self.1.clone()
    }
}

impl Report {
    fn new(answer: impl Answer + Send + Sync + 'static) -> Self {
        Self { answer: Box::new(answer), drawing: None, model: None }
    }

    pub fn worded(answer: &dyn Answer) -> Self {
        Self::new(Worded(answer.text(), answer.json()))
    }

    /// Its values are read from the file, as arrays.
    fn of_sweep(mut swept: Swept) -> Self {
        let text = swept.text();
        swept.values.clear();
        Self::new(Worded(text, swept.json()))
    }
}

#[pymethods]
impl Report {
    fn text(&self) -> String {
        self.answer.text()
    }

    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize::pythonize(py, &self.answer.json())?)
    }

    fn svg(&self, py: Python) -> PyResult<Option<String>> {
        brief(py, || self.drawing.as_ref().map(Drawing::svg).transpose())
    }

    fn plot(&self, py: Python, path: PathBuf) -> PyResult<Option<PathBuf>> {
        brief(py, || self.drawing.as_ref().map(|drawing| drawing.save(path)).transpose())
    }

    fn model(&self) -> PyResult<Model> {
        self.model.clone().map(Model).ok_or_else(|| PyAttributeError::new_err("only a fit has a model"))
    }
}

#[derive(FromPyObject)]
pub enum Source {
    Model(Py<Model>),
    Path(PathBuf),
}

/// A model or a file, and how to read it.
#[derive(FromPyObject)]
pub struct Data(Source, Py<PyAny>);

impl Data {
    fn subject(&self, py: Python) -> PyResult<Subject> {
        let reading = settings(self.1.bind(py))?;
        match &self.0 {
            Source::Model(model) => Ok(Subject::from(model.get().0.clone()).reading(reading)),
            Source::Path(path) => brief(py, || Subject::open(path, &reading)),
        }
    }
}

#[pymethods]
impl Model {
    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        brief(py, || astable::Model::load(path).map(Self))
    }

    #[staticmethod]
    fn parse(py: Python, text: &str, format: &str) -> PyResult<Self> {
        brief(py, || astable::Model::from_text(text, format).map(Self))
    }

    #[staticmethod]
    fn bundled(py: Python, name: &str) -> PyResult<Self> {
        brief(py, || astable::Model::bundled(name).map(Self))
    }

    fn title(&self) -> &str {
        self.0.title()
    }

    fn study(&self) -> Option<&str> {
        self.0.study().map(|study| if study == Study::Sweep { "sweep" } else { "bifurcation" })
    }

    fn changed(&self, py: Python, values: Vec<(String, String)>, duration: Option<&str>) -> PyResult<Self> {
        let mut model = self.0.clone();
        raise(py, model.set_all(&values, duration))?;
        Ok(Self(model))
    }

    fn text(&self, py: Python) -> PyResult<String> {
        brief(py, || self.0.to_ron())
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<PathBuf> {
        brief(py, || self.0.save(path))
    }

    fn check(&self, py: Python) -> PyResult<Report> {
        brief(py, || self.0.check().map(Report::new))
    }

    fn run(&self, py: Python, options: Options) -> PyResult<Report> {
        let job = |options: &_| self.0.run(options).map(Report::new);
        if self.0.trains() { study(py, options, job) } else { run(py, options, job) }
    }

    fn train(&self, py: Python, options: Options) -> PyResult<Report> {
        study(py, options, |options| self.0.train(options).map(Report::new))
    }

    fn sweep(&self, py: Python, sweep: &Bound<PyAny>, options: Options) -> PyResult<Report> {
        let sweep = settings(sweep)?;
        study(py, options, |options| self.0.sweep(&sweep, options).map(Report::of_sweep))
    }

    fn bifurcate(&self, py: Python, vary: Vec<String>, options: Options) -> PyResult<Report> {
        study(py, options, |options| self.0.bifurcate(&vary, options).map(Report::new))
    }

    /// `names` are the free parameters, the targets and the pairs of signals.
    fn fit(
        &self,
        py: Python,
        names: (Vec<String>, Vec<String>, Vec<(String, String)>),
        data: Option<Data>,
        to_trace: Option<bool>,
        options: Options,
    ) -> PyResult<Report> {
        let mut fit = Fit::default();
        (fit.free, fit.targets, fit.map) = names;
        fit.data = data.map(|data| data.subject(py)).transpose()?;
        fit.to = to_trace.map(|to_trace| if to_trace { FitTo::Trace } else { FitTo::Measures });
        let fitted = study(py, options, |options| self.0.fit(&fit, options))?;
        Ok(Report {
            drawing: Some(fitted.drawing.clone()),
            model: Some(fitted.model.clone()),
            ..Report::new(fitted)
        })
    }
}

#[pyfunction]
pub fn compare(
    py: Python,
    first: Data,
    second: Data,
    compare: &Bound<PyAny>,
    options: Options,
) -> PyResult<Report> {
    let compare = settings(compare)?;
    let [first, second] =
        Subject::both_reading([first.subject(py)?, second.subject(py)?], &settings(first.1.bind(py))?);
    let found = study(py, options, |options| first.compare(&second, &compare, options))?;
    Ok(Report { drawing: Some(found.drawing.clone()), ..Report::new(found) })
}

#[pyfunction]
pub fn test_claims(py: Python, path: PathBuf, report: Option<PathBuf>, options: Options) -> PyResult<Report> {
    study(py, options, |options| Claims::load(path)?.test(report.as_deref(), options).map(Report::new))
}

#[pyfunction]
pub fn measure(py: Python, data: Data, options: Options) -> PyResult<Report> {
    let subject = data.subject(py)?;
    study(py, options, |options| subject.measure(options).map(Report::new))
}

#[pyfunction]
pub fn merge(py: Python, shards: Vec<PathBuf>, options: Options) -> PyResult<Report> {
    study(py, options, |options| astable::merge(&shards, options).map(Report::of_sweep))
}

#[pyfunction]
pub fn apply(
    py: Python,
    network: PathBuf,
    input: PathBuf,
    pixels_per_degree: Option<f64>,
    options: Options,
) -> PyResult<()> {
    study(py, options, |options| -> Result<_, Error> {
        ResultFile::open(network)?.apply(input, pixels_per_degree, options).map(drop)
    })
}
