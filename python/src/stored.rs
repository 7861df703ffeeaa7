//! A result file as groups of named arrays.

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use astable::{Answer, Column, Drawing, Error, Grid, Outcome, ResultFile, Spikes, Table, TableKind};
use numpy::{IntoPyArray, PyArray1};
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;

use crate::call::brief;
use crate::studies::Report;

thread_local! {
    /// An open result cannot pass between threads, and a thousand would be too many. So each thread keeps its last.
    static LAST: RefCell<Option<(u64, ResultFile)>> = const { RefCell::new(None) };
}

/// The name, the unit, each axis with its length, the NumPy type, and any words that the values stand for.
type Description = (String, String, Vec<(String, usize)>, &'static str, Vec<String>);

struct Variable<'a> {
    description: Description,
    read: Box<dyn Fn() -> Result<Vec<f64>, Error> + 'a>,
}

impl<'a> Variable<'a> {
    fn new(
        name: &str,
        unit: &str,
        axes: &[(String, usize)],
        read: impl Fn() -> Result<Vec<f64>, Error> + 'a,
    ) -> Self {
        Self {
            description: (name.into(), unit.into(), axes.into(), "float64", Vec::new()),
            read: Box::new(read),
        }
    }

    fn axis(name: &str, unit: &str, values: &'a [f64]) -> Self {
        Self::new(name, unit, &[(name.into(), values.len())], || Ok(values.into()))
    }

    fn of_type(mut self, name: &'static str) -> Self {
        self.description.3 = name;
        self
    }
}

fn of_table(table: &Table) -> Vec<Variable<'_>> {
    let (layout, rows) = (table.layout(), table.rows());
    let mut all = Vec::from_iter(
        layout.outer.iter().map(|(Column { name, unit }, values)| Variable::axis(name, unit, values)),
    );
    if layout.kind != TableKind::OperatingPoint {
        let (Column { name, unit }, length) =
            (&layout.axis, rows / layout.outer.as_ref().map_or(1, |outer| outer.1.len().max(1)));
        all.push(Variable::new(name, unit, &[(name.clone(), length)], move || table.read_axis(0..length)));
    }
    let axes: Vec<_> = all.iter().flat_map(|axis| axis.description.2.clone()).collect();
    for (signal, Column { name, unit }) in layout.signals.iter().enumerate() {
        let kind = if layout.kind == TableKind::AcSweep { "complex128" } else { "float64" };
        all.push(Variable::new(name, unit, &axes, move || table.read(signal, 0..rows)).of_type(kind));
    }
    for (place, array) in table.arrays().iter().enumerate() {
        let neurons = [(array.neuron_axis(), array.neurons.len())];
        if all.iter().all(|known| known.description.2 != neurons) {
            let indices = || Ok(array.neurons.clone().map(|neuron| neuron as f64).collect());
            all.push(Variable::new(&neurons[0].0, "", &neurons, indices).of_type("int64"));
        }
        let Column { name, unit } = &array.column;
        all.push(Variable::new(name, unit, &[&axes[..], &neurons].concat(), move || {
            table.read_array(place, 0..rows)
        }));
    }
    all
}

fn of_grid(grid: &Grid) -> Vec<Variable<'_>> {
    let layout = grid.layout();
    let mut all: Vec<_> = layout
        .axes
        .iter()
        .map(|(Column { name, unit }, values)| Variable::axis(name, unit, values))
        .collect();
    let axes: Vec<_> = all.iter().flat_map(|axis| axis.description.2.clone()).collect();
    for field in &layout.fields {
        let mut variable =
            Variable::new(&field.column.name, &field.column.unit, &axes, || grid.field(&field.column.name));
        if !field.labels.is_empty() || field.column.name == "point.reason" {
            (variable.description.3, variable.description.4) = ("str", field.labels.clone());
        }
        all.push(variable);
    }
    all
}

fn of_spikes(spikes: &Spikes) -> Vec<Variable<'_>> {
    let axes = [("spike".into(), spikes.count())];
    let read = |part: fn((f64, usize)) -> f64| {
        move || {
            let mut values = Vec::with_capacity(spikes.count());
            spikes.blocks(1 << 18).try_for_each(|block| {
                spikes.read(block).map(|block| values.extend(block.into_iter().map(part)))
            })?;
            Ok(values)
        }
    };
    vec![
        Variable::new("time", "s", &axes, read(|(time, _)| time)),
        Variable::new("neuron", "", &axes, read(|(_, neuron)| neuron as f64)).of_type("int64"),
    ]
}

fn of_outcome(outcome: &Outcome) -> Vec<Variable<'_>> {
    let mut all = Vec::new();
    for series in &outcome.series {
        for (name, unit, values) in &series.columns {
            all.push(Variable::new(
                name,
                unit,
                &[(series.axis.clone(), values.len())],
                || Ok(values.clone()),
            ));
        }
    }
    for tensor in &outcome.tensors {
        for (name, unit, values) in &tensor.axes {
            if all.iter().all(|known: &Variable| known.description.0 != *name) {
                all.push(Variable::axis(name, unit, values));
            }
        }
        let axes: Vec<_> = tensor.axes.iter().map(|(name, _, values)| (name.clone(), values.len())).collect();
        all.push(Variable::new(&tensor.name, &tensor.unit, &axes, || Ok(tensor.values.clone())));
    }
    all
}

#[derive(Clone, Copy)]
enum Group<'a> {
    Table(&'a Table),
    Grid(&'a Grid),
    Spikes(&'a Spikes),
    Outcome(&'a Outcome),
}

impl<'a> Group<'a> {
    fn all(result: &'a ResultFile) -> impl Iterator<Item = (String, Self)> {
        let sections = [
            ("branches", result.branches()),
            ("weights", result.weights()),
            ("probes", result.probes()),
            ("measures", result.measures()),
        ];
        let outcomes = sections.into_iter().flat_map(|(section, outcomes)| {
            outcomes
                .iter()
                .map(move |outcome| (format!("{section}/{}", outcome.name), Self::Outcome(outcome)))
        });
        let tables = result.tables().iter().map(|table| (table.name().into(), Self::Table(table)));
        let spikes = result
            .spikes()
            .iter()
            .map(|spikes| (format!("spikes/{}", spikes.population()), Self::Spikes(spikes)));
        tables
            .chain(result.sweep().map(|grid| ("sweep".into(), Self::Grid(grid))))
            .chain(spikes)
            .chain(outcomes)
    }

    fn variables(self) -> Vec<Variable<'a>> {
        match self {
            Self::Table(table) => of_table(table),
            Self::Grid(grid) => of_grid(grid),
            Self::Spikes(spikes) => of_spikes(spikes),
            Self::Outcome(outcome) => of_outcome(outcome),
        }
    }

    fn attributes(self) -> serde_json::Value {
        match self {
            Self::Outcome(outcome) => outcome.json(),
            Self::Spikes(spikes) => {
                serde_json::json!({ "neurons": spikes.neurons(), "start": spikes.span().start, "stop": spikes.span().end })
            }
            _ => serde_json::json!({}),
        }
    }
}

/// A result, or what it has kept of one point of a sweep.
#[pyclass(frozen, module = "astable._native")]
pub struct File {
    path: PathBuf,
    point: Option<usize>,
    identity: u64,
}

impl File {
    fn with<T: Send>(
        &self,
        py: Python,
        job: impl FnOnce(&ResultFile) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        brief(py, || {
            let last = LAST.take().filter(|(identity, _)| *identity == self.identity);
            let result = last.map_or_else(|| ResultFile::open(&self.path), |(_, result)| Ok(result))?;
            let outcome = match self.point {
                Some(point) => result.point(point).and_then(|point| job(&point)),
                None => job(&result),
            };
            LAST.set(Some((self.identity, result)));
            outcome
        })
    }

    fn with_group<T: Send>(
        &self,
        py: Python,
        name: &str,
        job: impl FnOnce(Group) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let found = self.with(py, |result| {
            Group::all(result).find(|(known, _)| known == name).map(|(_, group)| job(group)).transpose()
        })?;
        found.ok_or_else(|| PyKeyError::new_err(name.to_owned()))
    }
}

#[pymethods]
impl File {
    #[new]
    fn new(path: PathBuf) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        Self { path, point: None, identity: COUNT.fetch_add(1, Ordering::Relaxed) }
    }

    fn at(&self, point: usize) -> Self {
        Self { path: self.path.clone(), point: Some(point), identity: self.identity }
    }

    fn report(&self, py: Python) -> PyResult<Report> {
        self.with(py, |result| Ok(Report::worded(result)))
    }

    fn groups(&self, py: Python) -> PyResult<Vec<String>> {
        self.with(py, |result| Ok(Group::all(result).map(|(name, _)| name).collect()))
    }

    fn describe<'py>(&self, py: Python<'py>, group: &str) -> PyResult<(Bound<'py, PyAny>, Vec<Description>)> {
        let (attributes, descriptions) = self.with_group(py, group, |group| {
            Ok((
                group.attributes(),
                group.variables().into_iter().map(|variable| variable.description).collect(),
            ))
        })?;
        Ok((pythonize::pythonize(py, &attributes)?, descriptions))
    }

    /// The variables at these places in the description, each as a flat list of real numbers.
    fn read<'py>(
        &self,
        py: Python<'py>,
        group: &str,
        places: Vec<usize>,
    ) -> PyResult<Vec<Bound<'py, PyArray1<f64>>>> {
        let lists: Vec<Vec<f64>> = self.with_group(py, group, |group| {
            let variables = group.variables();
            places
                .iter()
                .filter_map(|place| variables.get(*place))
                .map(|variable| (variable.read)())
                .collect()
        })?;
        Ok(lists.into_iter().map(|list| list.into_pyarray(py)).collect())
    }

    fn svg(&self, py: Python) -> PyResult<String> {
        self.with(py, |result| Drawing::of(result, &[])?.svg())
    }

    fn plot(
        &self,
        py: Python,
        path: PathBuf,
        signals: Vec<String>,
        phase: Option<[String; 2]>,
    ) -> PyResult<Vec<PathBuf>> {
        self.with(py, |result| match &phase {
            Some([x, y]) => astable::plot_phase_plane(result, &path, [x, y]),
            None => astable::plot(result, &path, &signals),
        })
    }

    fn export(&self, py: Python, path: PathBuf) -> PyResult<Vec<PathBuf>> {
        self.with(py, |result| result.export(path))
    }
}
