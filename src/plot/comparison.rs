//! Figures of things set side by side: waveforms, distributions of durations, and a fit beside its targets.

use std::ops::Range;

use super::figure::{Axis, Colour, Extent, Figure, Line, Panel, Spacing, Stack, Style};
use super::rivalry::Rivalry;
use super::thin::{Columns, Thinner};
use super::{describe, histogram};
use crate::error::Result;
use crate::measure::{Outcome, Trace};
use crate::store::ResultFile;

fn line(trace: &Trace, span: &Range<f64>, number: usize) -> Line {
    let columns = Columns::new(Spacing::Linear, Extent { low: span.start, high: span.end });
    let mut thinner = Thinner::default();
    for (&time, &value) in
        trace.time.iter().zip(&trace.values).filter(|(time, _)| (span.start..=span.end).contains(time))
    {
        thinner.push(columns.of(time).unwrap_or(0), time, value);
    }
    Line::solid(trace.name.clone(), Colour::distinct(number), thinner.finish())
}

fn curves(y: Axis, lines: Vec<Line>) -> Panel {
    Panel::Curves { y, lines, shades: Vec::new() }
}

impl Figure {
    pub fn titled(title: &str) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    /// The usual figure of a result.
    pub fn of_result(title: &str, result: &ResultFile) -> Result<Self> {
        Ok(Self { title: title.into(), ..describe::describe(result, &[])? })
    }

    /// A panel each.
    pub fn add_traces(&mut self, traces: &[Trace]) {
        let panel = |(number, trace): (usize, &Trace)| {
            curves(Axis::linear(&trace.name, &trace.unit), vec![line(trace, &trace.span(), number)])
        };
        if !traces.is_empty() {
            self.stacks
                .push(Stack::new(Axis::linear("time", "s"), traces.iter().enumerate().map(panel).collect()));
        }
    }

    /// A panel for each set, on the scale of its first.
    pub fn add_overlays(&mut self, heading: &str, sets: &[Vec<Trace>], span: &Range<f64>) {
        let panel = |traces: &Vec<Trace>| {
            let lines = traces.iter().enumerate().map(|(number, trace)| line(trace, span, number));
            curves(Axis::linear("level", &traces[0].unit), lines.collect())
        };
        if !sets.is_empty() {
            self.stacks.push(
                Stack::new(Axis::linear("time", "s"), sets.iter().map(panel).collect()).headed(heading),
            );
        }
    }

    /// A histogram with its fits, if the measure has durations enough that scatter.
    pub fn add_durations(&mut self, label: &str, outcome: &Outcome) {
        let stack = Rivalry::of(outcome).and_then(|rivalry| histogram::of_durations(&rivalry));
        self.stacks.extend(stack.map(|stack| stack.headed(format!("Durations: {label}"))));
    }

    /// For each list, the share of its durations that are no longer than each.
    pub fn add_shares(&mut self, heading: &str, unit: &str, lists: Vec<(String, Vec<f64>)>) {
        const MOST_STEPS: usize = 500;
        let line = |(number, (label, mut durations)): (usize, (String, Vec<f64>))| {
            durations.sort_unstable_by(f64::total_cmp);
            let (count, stride) = (durations.len(), durations.len().div_ceil(MOST_STEPS).max(1));
            let step = |rank: usize| {
                [rank, count.min(rank + stride)].map(|below| [durations[rank], below as f64 / count as f64])
            };
            Line::solid(label, Colour::distinct(number), (0..count).step_by(stride).flat_map(step).collect())
        };
        let panel =
            curves(Axis::from_zero("share no longer", ""), lists.into_iter().enumerate().map(line).collect());
        self.stacks.push(Stack::new(Axis::from_zero("duration", unit), vec![panel]).headed(heading));
    }

    /// A panel for each named quantity: at each place, its target and the fitted model's value.
    pub fn add_matches(&mut self, across: &str, quantities: Vec<(String, String, Vec<[f64; 3]>)>) {
        let panel = |(name, unit, rows): (String, String, Vec<[f64; 3]>)| {
            let line = |(label, style, which): (&str, _, usize)| {
                let points = rows.iter().map(|row| [row[0], row[which]]).collect();
                Line { style, ..Line::solid(label.into(), Colour::distinct(which - 1), points) }
            };
            curves(
                Axis::from_zero(name, unit),
                [("target", Style::Rings, 1), ("fitted", Style::Dots, 2)].map(line).into(),
            )
        };
        self.stacks.push(Stack::new(Axis::linear(across, ""), quantities.into_iter().map(panel).collect()));
    }
}
