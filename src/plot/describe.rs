//! From a stored result to what its figure shows.

use std::ops::Range;

use super::figure::{Axis, Colour, Extent, Figure, Line, Panel, Shade, Spacing, Stack};
use super::scale::with_prefix;
use super::thin::{COLUMNS, Columns, Thinner};
use crate::error::{Error, Mistake, Result, Sources, Span};
use crate::measure::Outcome;
use crate::store::{Column, ResultFile, Status, Table, TableKind};

const DEFAULT_SIGNALS: usize = 8;
const MOST_SIGNALS: usize = 64;
const MOST_TABLES: usize = 12;
const MOST_CURVES_IN_A_FAMILY: usize = 16;
/// Rows read at a time.
const BLOCK: usize = 1 << 15;

/// A table, and the places of the signals to draw from it.
struct Choice<'a> {
    table: &'a Table,
    signals: Vec<usize>,
}

pub(super) fn describe(result: &ResultFile, asked: &[String]) -> Result<Figure> {
    check_names(result, asked)?;
    let mut figure = Figure { title: result.title().to_owned(), ..Figure::default() };
    if figure.title.trim().is_empty() {
        figure.title = result.path().file_stem().unwrap_or_default().to_string_lossy().into_owned();
    }
    match result.status() {
        Status::Complete => {}
        Status::Failed => figure.remarks.push("Partial result: the run failed.".into()),
        Status::Interrupted => figure.remarks.push("Partial result: the run was interrupted.".into()),
    }
    let choices = choose(result, asked, &mut figure.remarks);
    if choices.is_empty() {
        return Err(Error::input(format!("{} holds no values to draw", result.path().display())));
    }
    for choice in &choices {
        let kind = choice.table.layout().kind;
        let mut stacks = match kind {
            TableKind::OperatingPoint => choice.bars()?,
            TableKind::AcSweep => vec![choice.bode()?],
            _ if choice.table.layout().outer.is_some() => vec![choice.families(&mut figure.remarks)?],
            _ => vec![choice.curves()?],
        };
        if choice.table.name() == "traces" {
            choice.shade(&mut stacks[0], result.measures(), &mut figure.remarks);
        }
        if choices.len() > 1 || kind == TableKind::OperatingPoint {
            let number = choice.table.name().split_once('_').map(|(_, number)| format!(" {number}"));
            stacks[0].heading = Some(format!("{}{}", kind.title(), number.unwrap_or_default()));
        }
        figure.stacks.extend(stacks);
    }
    Ok(figure)
}

fn check_names(result: &ResultFile, asked: &[String]) -> Result<()> {
    if asked.len() > MOST_SIGNALS {
        return Err(Error::input(format!(
            "a figure holds at most {MOST_SIGNALS} signals, not {}",
            asked.len()
        )));
    }
    let stored = result.tables().iter().flat_map(|table| &table.layout().signals);
    let mut seen = foldhash::HashSet::default();
    let known: Vec<&str> =
        stored.map(|column| column.name.as_str()).filter(|name| seen.insert(*name)).collect();
    let unknown = |name: &String| {
        Mistake::new(Span::NONE, format!("{} holds no signal `{name}`", result.path().display()))
            .suggest(name, known.iter().copied())
    };
    let mistakes: Vec<_> = asked.iter().filter(|name| !seen.contains(name.as_str())).map(unknown).collect();
    if mistakes.is_empty() { Ok(()) } else { Err(Sources::default().reject(mistakes)) }
}

fn remark(remarks: &mut Vec<String>, text: String) {
    if !remarks.contains(&text) {
        remarks.push(text);
    }
}

fn choose<'a>(result: &'a ResultFile, asked: &[String], remarks: &mut Vec<String>) -> Vec<Choice<'a>> {
    let named_by = |outcome: &'a Outcome| ["left", "right", "signal"].map(|field| outcome.text(field));
    let wanted: Vec<&str> = match asked {
        [] => result.measures().iter().flat_map(named_by).flatten().collect(),
        _ => asked.iter().map(String::as_str).collect(),
    };
    let (mut points, mut choices): (Vec<_>, Vec<_>) = (result.tables().iter())
        .filter(|table| table.rows() > 0)
        .map(|table| {
            let mut signals = Vec::new();
            for place in wanted.iter().filter_map(|name| table.place(name)) {
                if !signals.contains(&place) {
                    signals.push(place);
                }
            }
            if asked.is_empty() && signals.is_empty() {
                signals.extend(0..table.layout().signals.len());
            }
            Choice { table, signals }
        })
        .filter(|choice| !choice.signals.is_empty())
        .partition(|choice| choice.table.layout().kind == TableKind::OperatingPoint);
    let is_drawn = |name: &String| choices.iter().any(|choice| choice.table.place(name).is_some());
    if choices.is_empty() || !asked.iter().all(is_drawn) {
        choices.append(&mut points);
    }
    if choices.len() > MOST_TABLES {
        remarks.push(format!("Showing the first {MOST_TABLES} of {} analyses.", choices.len()));
        choices.truncate(MOST_TABLES);
    }
    for choice in
        choices.iter_mut().filter(|choice| asked.is_empty() && choice.signals.len() > DEFAULT_SIGNALS)
    {
        choice.signals.truncate(DEFAULT_SIGNALS);
        remark(
            remarks,
            format!("Showing {DEFAULT_SIGNALS} of {} signals.", choice.table.layout().signals.len()),
        );
    }
    choices
}

/// What is measured in `unit`, for an axis that several signals share.
fn quantity(unit: &str) -> &'static str {
    match unit {
        "V" => "voltage",
        "A" => "current",
        "W" => "power",
        "Hz" => "rate",
        _ => "value",
    }
}

impl Choice<'_> {
    fn column(&self, number: usize) -> &Column {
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
        Stack { heading: None, x: Axis { label: name, unit, spacing }, panels }
    }

    fn line(&self, number: usize, points: Vec<[f64; 2]>) -> Line {
        let (label, dashed) = (self.column(number).name.clone(), number >= Colour::DISTINCT.len());
        Line { label, colour: Colour::distinct(number), dashed, points }
    }

    /// Thins `N` lines for each chosen signal. `heights` is given its number and each of its values in turn.
    fn thinned<const N: usize>(
        &self,
        rows: Range<usize>,
        spacing: Spacing,
        mut heights: impl FnMut(usize, &[f64]) -> [f64; N],
    ) -> Result<Vec<[Vec<[f64; 2]>; N]>> {
        let blocks = rows.clone().step_by(BLOCK).map(|start| start..rows.end.min(start + BLOCK));
        let mut extent = Extent::EMPTY;
        for block in blocks.clone() {
            extent = extent.with(self.table.read_axis(block)?.into_iter().map(|x| spacing.warp(x)));
        }
        let grid = Columns::new(spacing, extent);
        let mut lines: Vec<[Thinner; N]> =
            self.signals.iter().map(|_| std::array::from_fn(|_| Thinner::default())).collect();
        for block in blocks {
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

    fn curves(&self) -> Result<Stack> {
        let mut points = self.thinned(0..self.table.rows(), Spacing::Linear, |_, value| [value[0]])?;
        let panels = self.panels(&mut points, |unit, lines| match (quantity(unit), lines) {
            ("value", [only]) => Axis::linear(&only.label, unit),
            (quantity, _) => Axis::linear(quantity, unit),
        });
        Ok(self.stack(Spacing::Linear, panels))
    }

    /// A panel for each signal, with a curve for each outer value.
    fn families(&self, remarks: &mut Vec<String>) -> Result<Stack> {
        let (outer, values) = self.table.layout().outer.as_ref().expect("only a nested sweep has families");
        let (length, count) = (self.table.rows() / values.len(), values.len().min(MOST_CURVES_IN_A_FAMILY));
        if count < values.len() {
            remark(remarks, format!("Showing {count} of {} values of {}.", values.len(), outer.name));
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
                lines.push(Line {
                    label: label.clone(),
                    colour: Colour::ordered(fraction),
                    dashed: false,
                    points,
                });
            }
        }
        let panel = |(number, lines)| {
            let Column { name, unit } = self.column(number);
            Panel::Curves { y: Axis::linear(name, unit), lines, shades: Vec::new() }
        };
        Ok(self.stack(Spacing::Linear, families.into_iter().enumerate().map(panel).collect()))
    }

    fn bode(&self) -> Result<Stack> {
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

    fn bars(&self) -> Result<Vec<Stack>> {
        let bar = |number: usize| {
            Ok((self.column(number).name.clone(), self.table.read(self.signals[number], 0..1)?[0]))
        };
        let stack = |(unit, numbers): (&str, Vec<usize>)| {
            let panels = vec![Panel::Bars(numbers.into_iter().map(bar).collect::<Result<_>>()?)];
            Ok(Stack { heading: None, x: Axis::linear(quantity(unit), unit), panels })
        };
        self.by_unit().into_iter().map(stack).collect()
    }

    /// Shades each panel by the first dominance measure that names one of its lines, or else by the first of all.
    fn shade(&self, stack: &mut Stack, measures: &[Outcome], remarks: &mut Vec<String>) {
        let rivalries: Vec<Rivalry> = measures.iter().filter_map(Rivalry::of).collect();
        for panel in &mut stack.panels {
            let Panel::Curves { lines, shades, .. } = panel else { continue };
            let is_shown =
                |rivalry: &&Rivalry| lines.iter().any(|line| rivalry.names.contains(&&*line.label));
            let Some(rivalry) = rivalries.iter().find(is_shown).or(rivalries.first()) else { return };
            let Extent { low, high } = Extent::EMPTY.with(lines[0].points.iter().map(|[x, _]| *x));
            let Some(sides) = rivalry.spans(2.0 * (high - low) / COLUMNS as f64) else {
                remark(remarks, "Dominance episodes are too brief to shade.".into());
                continue;
            };
            for (side, spans) in sides.into_iter().enumerate().filter(|(_, spans)| !spans.is_empty()) {
                let name = rivalry.names[side];
                let drawn = (0..self.signals.len()).find(|&number| self.column(number).name == name);
                let colour = Colour::distinct(drawn.unwrap_or(self.signals.len() + side)).pale();
                shades.push(Shade { label: format!("{name} dominant"), colour, spans });
            }
        }
    }
}

/// The episodes of a dominance measure.
struct Rivalry<'a> {
    names: [&'a str; 2],
    onsets: &'a [f64],
    durations: &'a [f64],
    sides: &'a [f64],
}

impl<'a> Rivalry<'a> {
    fn of(outcome: &'a Outcome) -> Option<Self> {
        let series = outcome.series.iter().find(|series| series.axis == "episode")?;
        let column =
            |name| series.columns.iter().find(|(other, ..)| other == name).map(|(.., values)| &values[..]);
        let names = [outcome.text("left")?, outcome.text("right")?];
        Some(Self { names, onsets: column("onset")?, durations: column("duration")?, sides: column("side")? })
    }

    /// Each side's episodes, merged over gaps finer than `pixel`; nothing if most of the time is in finer ones.
    fn spans(&self, pixel: f64) -> Option<[Vec<Range<f64>>; 2]> {
        let mut sides: [Vec<Range<f64>>; 2] = Default::default();
        let (mut seen, mut unseen) = (0.0, 0.0);
        for ((&onset, &duration), &side) in self.onsets.iter().zip(self.durations).zip(self.sides) {
            if duration < pixel {
                unseen += duration;
                continue;
            }
            seen += duration;
            let spans = &mut sides[usize::from(side != 0.0)];
            match spans.last_mut() {
                Some(last) if onset - last.end < pixel => last.end = onset + duration,
                _ => spans.push(onset..onset + duration),
            }
        }
        (seen >= unseen).then_some(sides)
    }
}
