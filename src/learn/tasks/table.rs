//! The user's own examples, a row each.

use std::ops::Range;
use std::sync::Arc;

use rand::seq::SliceRandom;

use super::Examples;
use crate::error::Mistake;
use crate::learn::matrix::Matrix;
use crate::model::Rows;
use crate::model::netlist::Resolved;
use crate::random::Key;

const MOST_CLASSES: usize = 10_000;

#[derive(Clone)]
pub(crate) struct Table {
    pub(super) rows: Arc<Rows>,
    /// Its columns from `first_target` on. It may be the same table.
    targets: Arc<Rows>,
    first_target: usize,
    pub(super) inputs: usize,
    /// The different values of the one target, if each has an output.
    pub(super) classes: Option<Vec<f64>>,
    held_out: usize,
    /// Of all its columns, if it had a header.
    headings: Vec<String>,
    /// In the order of the classes, if they have any.
    class_names: Vec<String>,
    /// Of each input.
    scales: Vec<Scale>,
}

/// The network is given `(value - centre) * gain`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Scale {
    pub centre: f64,
    pub gain: f64,
}

impl Scale {
    const NONE: Self = Self { centre: 0.0, gain: 1.0 };

    /// A column that is too large or too narrow to learn from is brought to the range from -1 to 1.
    fn of_columns(rows: &Rows, count: usize) -> Vec<Self> {
        const LARGEST: f64 = 10.0;
        const NARROWEST: f64 = 0.1;
        let mut ranges = vec![[f64::INFINITY, f64::NEG_INFINITY]; count];
        for row in rows.iter() {
            ranges.iter_mut().zip(row).for_each(|(range, value)| *range = widen(*range, *value));
        }
        let scale = |[low, high]: [f64; 2]| match high - low {
            width if (-low).max(high) <= LARGEST && (width >= NARROWEST || width == 0.0) => Self::NONE,
            width => {
                Self { centre: 0.5 * (low + high), gain: if width.is_normal() { 2.0 / width } else { 1.0 } }
            }
        };
        ranges.into_iter().map(scale).collect()
    }

    pub fn apply(self, value: f64) -> f32 {
        ((value - self.centre) * self.gain) as f32
    }
}

fn widen([low, high]: [f64; 2], value: f64) -> [f64; 2] {
    [low.min(value), high.max(value)]
}

impl Table {
    pub(super) fn new(item: &Resolved) -> Result<Self, Mistake> {
        let rows = item.rows("rows").expect("the field is required").clone();
        let (count, outputs) = (rows.iter().len(), item.optional("outputs"));
        let mistake = |field, message: String| Err(Mistake::new(item.span_of(field), message));
        let (targets, first_target, inputs) = match (item.rows("targets"), outputs.unwrap_or(1.0) as usize) {
            (Some(_), _) if outputs.is_some() => {
                return mistake("outputs", "give either `outputs` or a table of `targets`".into());
            }
            (Some(targets), _) if targets.iter().len() != count => {
                return mistake(
                    "targets",
                    format!("there are {count} rows of inputs, but {} of targets", targets.iter().len()),
                );
            }
            (Some(targets), _) => (targets.clone(), 0, rows.width),
            (None, outputs) if outputs >= rows.width => {
                return mistake(
                    "rows",
                    format!(
                        "this table has {} columns, which leaves no input beside {outputs} for the targets",
                        rows.width
                    ),
                );
            }
            (None, outputs) => (rows.clone(), rows.width - outputs, rows.width - outputs),
        };
        if let Some(table) = [&rows, &targets]
            .into_iter()
            .find(|table| table.numbers.iter().any(|number| !(*number as f32).is_finite()))
        {
            return Err(Mistake::new(
                table.span,
                "this table holds a number that is too large for single precision",
            ));
        }
        let share = item.number("test");
        let held_out = ((share * count as f64).round() as usize).max(usize::from(share > 0.0));
        if held_out >= count {
            return mistake(
                "rows",
                format!("holding out {held_out} of these {count} rows leaves none to train on"),
            );
        }
        let [headings, class_names] = ["headings", "class_names"].map(|field| -> Vec<String> {
            item.label(field)
                .iter()
                .flat_map(|all| all.text.split(','))
                .map(|name| name.trim().into())
                .collect()
        });
        if ![0, rows.width].contains(&headings.len()) {
            return mistake(
                "headings",
                format!("there are {} headings for {} columns", headings.len(), rows.width),
            );
        }
        let scales =
            if item.flag("unscaled") { vec![Scale::NONE; inputs] } else { Scale::of_columns(&rows, inputs) };
        let mut table = Self {
            rows,
            targets,
            first_target,
            inputs,
            classes: None,
            held_out,
            headings,
            class_names,
            scales,
        };
        if item.flag("classes") || !table.class_names.is_empty() {
            let mut classes: Vec<f64> = table.target_values().collect();
            classes.sort_by(f64::total_cmp);
            classes.dedup();
            if table.outputs() > 1
                || classes.len() > MOST_CLASSES
                || classes.iter().any(|class| class.fract() != 0.0)
            {
                return mistake(
                    "rows",
                    format!(
                        "`classes` needs one column of targets, with up to {MOST_CLASSES} different whole numbers"
                    ),
                );
            }
            if ![0, classes.len()].contains(&table.class_names.len()) {
                return mistake(
                    "class_names",
                    format!("there are {} names for {} classes", table.class_names.len(), classes.len()),
                );
            }
            table.classes = Some(classes);
        }
        Ok(table)
    }

    fn target_values(&self) -> impl Iterator<Item = f64> {
        self.targets.iter().flat_map(|row| &row[self.first_target..]).copied()
    }

    pub(super) fn outputs(&self) -> usize {
        self.classes.as_ref().map_or(self.targets.width - self.first_target, Vec::len)
    }

    pub(super) fn target_range(&self) -> [f64; 2] {
        if self.classes.is_some() {
            [0.0, 1.0]
        } else {
            self.target_values().fold([f64::INFINITY, f64::NEG_INFINITY], widen)
        }
    }

    pub(super) fn sizes(&self) -> [usize; 2] {
        [self.rows.iter().len() - self.held_out, self.held_out]
    }

    /// A stretch of the rows, once they are shuffled: files are often sorted by their targets.
    pub(super) fn examples(&self, key: Key, stretch: Range<usize>) -> Examples {
        let mut order: Vec<usize> = (0..self.rows.iter().len()).collect();
        order.shuffle(&mut key.named("split").generator());
        let rows = &order[stretch];
        let target = |output: usize, example: usize| {
            let row = &self.targets.numbers[rows[example] * self.targets.width + self.first_target..];
            self.classes
                .as_ref()
                .map_or_else(|| row[output] as f32, |classes| f32::from(classes[output] == row[0]))
        };
        let input = |input: usize, example: usize| {
            self.scales[input].apply(self.rows.numbers[rows[example] * self.rows.width + input])
        };
        Examples {
            inputs: Matrix::from_fn(self.inputs, rows.len(), input),
            targets: Matrix::from_fn(self.outputs(), rows.len(), target),
        }
    }
}

impl super::Task {
    /// Those of the inputs, if the task is a table that had a header.
    pub fn headings(&self) -> &[String] {
        if let Self::Table(table) = self {
            table.headings.get(..table.inputs).unwrap_or_default()
        } else {
            &[]
        }
    }

    pub fn class_names(&self) -> &[String] {
        if let Self::Table(table) = self { &table.class_names } else { &[] }
    }

    pub fn scale(&self, input: usize) -> Scale {
        if let Self::Table(table) = self { table.scales[input] } else { Scale::NONE }
    }

    /// How many inputs are rescaled.
    pub fn rescaled(&self) -> usize {
        (0..self.inputs()).filter(|input| self.scale(*input) != Scale::NONE).count()
    }

    /// What the user should know about how a table was taken.
    pub fn notes(&self) -> Vec<String> {
        const FEW: usize = 5;
        let Self::Table(table) = self else { return Vec::new() };
        let ([trained, tested], rescaled) = (table.sizes(), self.rescaled());
        let notes = [
            (1..FEW).contains(&tested).then(|| {
                format!("{trained} rows are trained on and {tested} held out; `test: 0` trains on them all")
            }),
            (rescaled > 0).then(|| {
                format!(
                    "{rescaled} of the {} inputs are rescaled to run from -1 to 1, here and by `apply`",
                    table.inputs
                )
            }),
            (!table.class_names.is_empty())
                .then(|| format!("the classes, in order, are {}", table.class_names.join(", "))),
        ];
        notes.into_iter().flatten().collect()
    }
}
