//! A table's signals as lines or bars.

use std::ops::Range;

use super::choose::Choice;
use super::figure::{Axis, Colour, Figure, Line, Panel, Spacing, Stack, Style};
use super::scale::with_prefix;
use super::stretch::{BLOCK, axis_extent};
use super::thin::{Columns, Thinner};
use crate::blocks::blocks;
use crate::error::Result;
use crate::store::Column;

const MOST_CURVES_IN_A_FAMILY: usize = 16;

/// What is measured in `unit`, for an axis that several signals share.
pub(super) fn quantity(unit: &str) -> &'static str {
    match unit {
        "V" => "voltage",
        "A" => "current",
        "S" => "conductance",
        "W" => "power",
        "Hz" => "rate",
        _ => "value",
    }
}

impl Choice<'_> {
    pub fn column(&self, number: usize) -> &Column {
        &self.table.layout().signals[self.signals[number]]
    }

    /// Each unit, with the numbers of the chosen signals that have it.
    fn by_unit(&self) -> Vec<(&str, Vec<usize>)> {
        let mut groups: Vec<(&str, Vec<usize>)> = Vec::new();
        for number in 0..self.signals.len() {
            let unit = self.column(number).unit.as_str();
            match groups.iter_mut().find(|(other, _)| *other == unit) {
                Some((_, numbers)) => numbers.push(number),
                None => groups.push((unit, vec![number])),
            }
        }
        groups
    }

    fn stack(&self, spacing: Spacing, panels: Vec<Panel>) -> Stack {
        let Column { name, unit } = self.table.layout().axis.clone();
        Stack::new(Axis { spacing, ..Axis::linear(name, unit) }, panels)
    }

    fn line(&self, number: usize, points: Vec<[f64; 2]>) -> Line {
        let style = if number < Colour::DISTINCT.len() { Style::Solid } else { Style::Dashed };
        Line { label: self.column(number).name.clone(), colour: Colour::distinct(number), style, points }
    }

    /// Thins `N` lines for each chosen signal. `heights` is given its number and each of its values in turn.
    fn thinned<const N: usize>(
        &self,
        rows: Range<usize>,
        spacing: Spacing,
        mut heights: impl FnMut(usize, &[f64]) -> [f64; N],
    ) -> Result<Vec<[Vec<[f64; 2]>; N]>> {
        let grid = Columns::new(spacing, axis_extent(self.table, rows.clone(), spacing)?);
        let mut lines: Vec<[Thinner; N]> =
            self.signals.iter().map(|_| std::array::from_fn(|_| Thinner::default())).collect();
        for block in blocks(rows, BLOCK) {
            let axis = self.table.read_axis(block.clone())?;
            for (number, thinners) in lines.iter_mut().enumerate() {
                let values = self.table.read(self.signals[number], block.clone())?;
                for (&x, value) in axis.iter().zip(values.chunks_exact(self.table.layout().kind.parts())) {
                    let Some(column) = grid.of(x) else { continue };
                    for (thinner, y) in thinners.iter_mut().zip(heights(number, value)) {
                        thinner.push(column, x, y);
                    }
                }
            }
        }
        Ok(lines.into_iter().map(|thinners| thinners.map(Thinner::finish)).collect())
    }

    /// A panel for each unit, of the first line of each signal.
    fn panels<const N: usize>(
        &self,
        points: &mut [[Vec<[f64; 2]>; N]],
        axis: impl Fn(&str, &[Line]) -> Axis,
    ) -> Vec<Panel> {
        let panel = |(unit, numbers): (&str, Vec<usize>)| {
            let line = |number: usize| self.line(number, std::mem::take(&mut points[number][0]));
            let lines: Vec<Line> = numbers.into_iter().map(line).collect();
            Panel::Curves { y: axis(unit, &lines), lines, shades: Vec::new() }
        };
        self.by_unit().into_iter().map(panel).collect()
    }

    pub fn curves(&self, rows: Range<usize>) -> Result<Stack> {
        let mut points = self.thinned(rows, Spacing::Linear, |_, value| [value[0]])?;
        let panels = self.panels(&mut points, |unit, lines| match (quantity(unit), lines) {
            ("value", [only]) => Axis::linear(&only.label, unit),
            (quantity, _) => Axis::linear(quantity, unit),
        });
        Ok(self.stack(Spacing::Linear, panels))
    }

    /// A panel for each signal, with a curve for each outer value.
    pub fn families(&self, figure: &mut Figure) -> Result<Stack> {
        let (outer, values) = self.table.layout().outer.as_ref().expect("only a nested sweep has families");
        let (length, count) = (self.table.rows() / values.len(), values.len().min(MOST_CURVES_IN_A_FAMILY));
        if count < values.len() {
            figure.remark(format!("Showing {count} of {} values of {}.", values.len(), outer.name));
        }
        let mut families: Vec<Vec<Line>> = self.signals.iter().map(|_| Vec::new()).collect();
        // From the last, so that the legend runs the way that rising curves lie.
        for curve in (0..count).rev() {
            let fraction = curve as f64 / (count - 1).max(1) as f64;
            let sweep = (fraction * (values.len() - 1) as f64).round() as usize;
            let rows = sweep * length..(sweep + 1) * length;
            let label = format!("{} = {}", outer.name, with_prefix(values[sweep], &outer.unit));
            for (lines, [points]) in
                families.iter_mut().zip(self.thinned(rows, Spacing::Linear, |_, y| [y[0]])?)
            {
                lines.push(Line::solid(label.clone(), Colour::ordered(fraction), points));
            }
        }
        let panel = |(number, lines)| {
            let Column { name, unit } = self.column(number);
            Panel::Curves { y: Axis::linear(name, unit), lines, shades: Vec::new() }
        };
        Ok(self.stack(Spacing::Linear, families.into_iter().enumerate().map(panel).collect()))
    }

    pub fn bode(&self) -> Result<Stack> {
        let mut phases = vec![0.0; self.signals.len()];
        let mut points = self.thinned(0..self.table.rows(), Spacing::Logarithmic, |number, value| {
            let decibels = 20.0 * value[0].hypot(value[1]).log10();
            if !decibels.is_finite() {
                return [f64::NAN; 2];
            }
            let wrapped = value[1].atan2(value[0]).to_degrees();
            phases[number] = wrapped + 360.0 * ((phases[number] - wrapped) / 360.0).round_ties_even();
            // Rounding error about a flat 0 dB or 0° would otherwise be magnified to fill the panel.
            [decibels, phases[number]].map(|height| (height * 1e9).round() / 1e9)
        })?;
        let mut panels = self.panels(&mut points, |unit, _| match unit {
            "" => Axis::linear("magnitude", "dB"),
            _ => Axis::linear("magnitude", format!("dB re 1 {unit}")),
        });
        let lines =
            points.into_iter().enumerate().map(|(number, [_, phase])| self.line(number, phase)).collect();
        panels.push(Panel::Curves { y: Axis::linear("phase", "°"), lines, shades: Vec::new() });
        Ok(self.stack(Spacing::Logarithmic, panels))
    }

    pub fn bars(&self) -> Result<Vec<Stack>> {
        let bar = |number: usize| {
            Ok((self.column(number).name.clone(), self.table.read(self.signals[number], 0..1)?[0]))
        };
        let stack = |(unit, numbers): (&str, Vec<usize>)| {
            let panels = vec![Panel::Bars(numbers.into_iter().map(bar).collect::<Result<_>>()?)];
            Ok(Stack::new(Axis::linear(quantity(unit), unit), panels))
        };
        self.by_unit().into_iter().map(stack).collect()
    }
}
