//! The way of each point's row into the result.

use serde::{Deserialize, Serialize};

use super::plan::Plan;
use super::row::{Regime, Row, field};
use crate::error::Result;
use crate::solver::Statistics;
use crate::store::{Column, Field, GridLayout, ResultWriter};

/// The values of more points than this are found only in the result file.
const MOST_HELD: usize = 100_000;
const MOST_REASONS: usize = 1000;
const MOST_NOTES: usize = 6;
const STATUSES: [&str; 3] = ["complete", "failed", "invalid"];

/// The first note of a kind, with the first and the last point that had one, and how many did.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Remark {
    text: String,
    pub points: [usize; 2],
    count: usize,
}

/// The fields that follow those of the measures. The last two are the status and the reason, and in a shard the one
/// before is the regime.
pub(super) fn own_fields(plan: &Plan, is_shard: bool) -> Vec<Field> {
    let mut fields = Vec::from_iter((plan.trials > 1).then(|| field("point.seed".into(), "", &[])));
    if is_shard {
        fields.extend(
            plan.layout.axes.iter().map(|(axis, _)| field(format!("point.{}", axis.name), &axis.unit, &[])),
        );
        fields.push(field("point.regime".into(), "", &Regime::names().collect::<Vec<_>>()));
    }
    fields.extend([field("point.status".into(), "", &STATUSES), field("point.reason".into(), "", &[])]);
    fields
}

pub(super) struct Ledger<'a> {
    plan: &'a Plan,
    /// Has fields once a point has succeeded, or the sweep is over. That of a shard has one axis, which lists its points.
    pub layout: GridLayout,
    /// How many of them are the measures'.
    measured: usize,
    /// Until then, the status and the reason of each point.
    early: Vec<[f64; 2]>,
    next: usize,
    /// A list for each field.
    pub values: Vec<Vec<f64>>,
    reasons: Vec<String>,
    pub failed: usize,
    /// The first few, each with its place.
    pub failures: Vec<String>,
    pub remarks: Vec<Remark>,
    pub statistics: Statistics,
}

impl<'a> Ledger<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let share = |shard| {
            vec![(Column::new("point", ""), plan.points_of(shard).map(|point| point as f64).collect())]
        };
        Self {
            plan,
            layout: GridLayout {
                axes: plan.shard.map_or_else(|| plan.layout.axes.clone(), share),
                fields: Vec::new(),
            },
            measured: 0,
            early: Vec::new(),
            next: 0,
            values: Vec::new(),
            reasons: Vec::new(),
            failed: 0,
            failures: Vec::new(),
            remarks: Vec::new(),
            statistics: Statistics::default(),
        }
    }

    fn point_at(&self, place: usize) -> usize {
        if self.plan.shard.is_some() { self.layout.axes[0].1[place] as usize } else { place }
    }

    /// Rows come in order. Points that are passed over were not run.
    pub fn add(
        &mut self,
        row: &Row,
        fields: Option<&[Field]>,
        writer: &mut Option<ResultWriter>,
    ) -> Result<()> {
        if let Some(fields) = fields {
            self.begin(fields, writer)?;
        }
        while self.point_at(self.next + self.early.len()) < row.point {
            self.push(&[], None, [f64::NAN; 2], writer)?;
        }
        self.statistics += row.statistics;
        for note in row.notes.iter().filter(|note| !self.plan.notes.contains(note)) {
            self.remark(Remark { text: note.clone(), points: [row.point; 2], count: 1 });
        }
        match &row.values {
            Ok(values) => self.push(values, row.regime, [0.0, f64::NAN], writer),
            Err((status, reason)) => {
                self.failed += 1;
                if self.failures.len() < MOST_NOTES {
                    self.failures.push(format!("at {}: {reason}", self.plan.describe(row.point)));
                }
                let known = self.reasons.iter().position(|known| known == reason);
                let code = known.or_else(|| {
                    (self.reasons.len() < MOST_REASONS).then(|| {
                        self.reasons.push(reason.clone());
                        self.reasons.len() - 1
                    })
                });
                self.push(&[], None, [*status as f64, code.map_or(f64::NAN, |code| code as f64)], writer)
            }
        }
    }

    /// Notes that differ only in their numbers are of one kind.
    pub fn remark(&mut self, remark: Remark) {
        let words = |note| {
            str::split_whitespace(note)
                .filter(|word| word.len() > 3 && word.bytes().all(|byte| byte.is_ascii_alphabetic()))
        };
        match self.remarks.iter().position(|known| words(&known.text).eq(words(&remark.text))) {
            Some(known) if self.remarks[known].points[1] != remark.points[1] => {
                self.remarks[known].count += remark.count;
                self.remarks[known].points[1] = remark.points[1];
            }
            None if self.remarks.len() < MOST_NOTES => self.remarks.push(remark),
            _ => {}
        }
    }

    fn begin(&mut self, fields: &[Field], writer: &mut Option<ResultWriter>) -> Result<()> {
        if !self.layout.fields.is_empty() {
            return Ok(());
        }
        self.measured = fields.len();
        self.layout.fields = [fields, &own_fields(self.plan, self.plan.shard.is_some())].concat();
        if self.layout.points() <= MOST_HELD {
            self.values = vec![Vec::new(); self.layout.fields.len()];
        }
        writer.iter_mut().try_for_each(|writer| writer.begin_grid(self.layout.clone()))?;
        std::mem::take(&mut self.early).into_iter().try_for_each(|fate| self.push(&[], None, fate, writer))
    }

    fn push(
        &mut self,
        values: &[f64],
        regime: Option<Regime>,
        fate: [f64; 2],
        writer: &mut Option<ResultWriter>,
    ) -> Result<()> {
        if self.layout.fields.is_empty() {
            self.early.push(fate);
            return Ok(());
        }
        let (plan, point, mut row) = (self.plan, self.point_at(self.next), values.to_vec());
        row.resize(self.measured, f64::NAN);
        if plan.trials > 1 {
            row.push(if fate[0].is_nan() { f64::NAN } else { plan.seed(plan.split(point)[1]) as f64 });
        }
        if plan.shard.is_some() {
            row.extend(plan.layout.coordinates(point).map(|(_, value)| value));
            row.push(regime.map_or(f64::NAN, |Regime(code)| code.into()));
        }
        row.extend(fate);
        self.next += 1;
        self.values.iter_mut().zip(&row).for_each(|(values, value)| values.push(*value));
        writer.iter_mut().try_for_each(|writer| writer.push_point(&row))
    }

    /// Returns the notes of the points.
    pub fn end(&mut self, writer: &mut Option<ResultWriter>) -> Result<Vec<String>> {
        if self.layout.points() == 0 {
            return Ok(vec![
                "this shard has no points, since there are more shards than the sweep has parts".into(),
            ]);
        }
        self.begin(&[], writer)?;
        self.layout.fields.last_mut().expect("the reason is the last field").labels =
            std::mem::take(&mut self.reasons);
        writer.iter_mut().try_for_each(|writer| writer.end_grid(&self.layout.fields))?;
        let tell = |Remark { text, points, count }: &Remark| {
            let others = match count.saturating_sub(1) {
                0 => String::new(),
                1 => " and one other point".into(),
                others => format!(" and {others} other points"),
            };
            format!("at {}{others}, {text}", self.plan.describe(points[0]))
        };
        Ok(self.remarks.iter().map(tell).collect())
    }
}
