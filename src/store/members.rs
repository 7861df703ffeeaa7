//! The datasets of a group, with their names, units and scales.

use super::backend::{Attributes, Description, Fallible, Sink, Source, Value};
use super::layout::{Column, Names};

/// Creates a group in `parent` for something that the user named, and returns its path.
pub(super) fn named_group(
    sink: &mut impl Sink,
    parent: &str,
    names: &mut Names,
    name: &str,
) -> Fallible<String> {
    let stored = names.assign(name);
    let group = format!("{parent}/{stored}");
    sink.group(&group)?;
    if stored != name {
        sink.annotate(&group, "long_name", &Value::text(name))?;
    }
    Ok(group)
}

/// The name of the attribute that holds the unit of another.
pub(super) fn units_of(attribute: &str) -> String {
    format!("{attribute}.units")
}

/// Fills a group with datasets, each named and labelled after a column. Scales come first, slowest axis first.
pub(super) struct Members<'a, S: Sink> {
    pub sink: &'a mut S,
    group: &'a str,
    names: Names,
    pub scales: Vec<S::Dataset>,
}

impl<'a, S: Sink> Members<'a, S> {
    pub fn new(sink: &'a mut S, group: &'a str) -> Self {
        Self { sink, group, names: Names::default(), scales: Vec::new() }
    }

    fn labelled(
        &mut self,
        column: &Column,
        create: impl FnOnce(&mut S, &str) -> Fallible<S::Dataset>,
    ) -> Fallible<(S::Dataset, String)> {
        let stored = self.names.assign(&column.name);
        let dataset = create(self.sink, &format!("{}/{stored}", self.group))?;
        if !column.unit.is_empty() {
            self.sink.label(&dataset, "units", &Value::text(&column.unit))?;
        }
        if stored != column.name {
            self.sink.label(&dataset, "long_name", &Value::text(&column.name))?;
        }
        Ok((dataset, stored))
    }

    pub fn scale(
        &mut self,
        column: &Column,
        create: impl FnOnce(&mut S, &str) -> Fallible<S::Dataset>,
    ) -> Fallible {
        let (mut dataset, stored) = self.labelled(column, create)?;
        self.sink.make_scale(&mut dataset, &stored)?;
        self.scales.push(dataset);
        Ok(())
    }

    pub fn signal(
        &mut self,
        column: &Column,
        create: impl FnOnce(&mut S, &str) -> Fallible<S::Dataset>,
    ) -> Fallible<S::Dataset> {
        self.spanning(&(0..self.scales.len()).collect::<Vec<_>>(), column, create)
    }

    /// A dataset over some of the scales.
    pub fn spanning(
        &mut self,
        scales: &[usize],
        column: &Column,
        create: impl FnOnce(&mut S, &str) -> Fallible<S::Dataset>,
    ) -> Fallible<S::Dataset> {
        let (dataset, _) = self.labelled(column, create)?;
        if !scales.is_empty() {
            self.sink
                .attach(&dataset, &scales.iter().map(|scale| &self.scales[*scale]).collect::<Vec<_>>())?;
        }
        Ok(dataset)
    }
}

/// A dataset in a group.
pub(super) struct Member {
    pub path: String,
    pub column: Column,
    pub shape: Vec<usize>,
    pub is_scale: bool,
    pub attributes: Attributes,
}

impl Member {
    pub fn list(source: &dyn Source, group: &str) -> Fallible<Vec<Self>> {
        let describe = |stored: String| {
            let path = format!("{group}/{stored}");
            let Description { shape, is_scale, attributes } = source.describe(&path)?;
            let name = attributes.text("long_name").unwrap_or(&stored);
            let column = Column::new(name, attributes.text("units").unwrap_or_default());
            Ok(Self { path, column, shape, is_scale, attributes })
        };
        source.members(group)?.into_iter().map(describe).collect()
    }

    /// All of a list of real numbers.
    pub fn values(&self, source: &dyn Source) -> Fallible<Vec<f64>> {
        match self.shape[..] {
            [0] => Ok(Vec::new()),
            [length] => source.read(&self.path, &[0], &[length], false),
            _ => Err(self.misfit()),
        }
    }

    pub fn misfit(&self) -> Box<dyn std::error::Error> {
        format!("the shape of /{} does not match the axes of its group", self.path).into()
    }
}
