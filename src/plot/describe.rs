//! From a stored result to what its figure shows.

use std::ops::Range;

use super::choose::{self, Choice};
use super::figure::{Axis, Figure, Palette, Stack};
use super::rivalry::{self, EPISODES_IN_A_CLOSE_UP, Rivalry};
use super::stretch::{has_length, rows_within};
use super::{arrays, diagram, histogram, learning, raster, sweep};
use crate::error::{Error, Result};
use crate::store::{ResultFile, Spikes, Status, TableKind};

const MOST_HISTOGRAMS: usize = 4;
/// With fewer, the traces hold nothing finer than the whole run shows.
const FEWEST_ROWS_IN_A_CLOSE_UP: usize = 30;

/// A figure with a title and no panels.
pub(super) fn begin(result: &ResultFile) -> Figure {
    let mut figure = Figure { title: result.title().to_owned(), ..Figure::default() };
    if figure.title.trim().is_empty() {
        figure.title = result.path().file_stem().unwrap_or_default().to_string_lossy().into_owned();
    }
    match result.status() {
        Status::Complete => {}
        Status::Incomplete => figure.remark("Some points failed, and are left out."),
        Status::Failed => figure.remark("Partial result: the run failed."),
        Status::Interrupted => figure.remark("Partial result: the run was interrupted."),
    }
    figure
}

pub(super) fn describe(result: &ResultFile, asked: &[String]) -> Result<Figure> {
    let mut figure = begin(result);
    match result.sweep() {
        Some(grid) => sweep::describe(result, grid, asked, &mut figure),
        None if !result.probes().is_empty() => learning::describe(result, asked, &mut figure),
        None if result.branches().is_empty() => describe_run(result, asked, &mut figure),
        None => diagram::describe(result, asked, &mut figure),
    }?;
    if figure.stacks.is_empty() {
        return Err(Error::input(format!("{} holds no values to draw", result.path().display())));
    }
    Ok(figure)
}

fn describe_run(result: &ResultFile, asked: &[String], figure: &mut Figure) -> Result<()> {
    choose::check_names(result, asked)?;
    let choices = choose::tables(result, asked, figure);
    let populations = choose::populations(result, asked, figure);
    let rivalries: Vec<Rivalry> = result.measures().iter().filter_map(Rivalry::of).collect();
    let is_main = |choice: &&Choice| choice.table.name() == "traces";
    let main = Timeline {
        traces: choices.iter().find(is_main),
        populations: &populations,
        rivalries: &rivalries,
        is_asked_for: !asked.is_empty(),
    };
    if main.traces.is_none() && !populations.is_empty() {
        let stacks = main.stacks(figure)?;
        figure.stacks.extend(stacks);
    }
    for choice in &choices {
        let kind = choice.table.layout().kind;
        let mut stacks = match kind {
            TableKind::OperatingPoint => choice.bars()?,
            TableKind::AcSweep => vec![choice.bode()?],
            _ if choice.table.layout().outer.is_some() => vec![choice.families(figure)?],
            _ if is_main(&choice) => main.stacks(figure)?,
            _ => {
                Timeline { traces: Some(choice), populations: &[], rivalries: &[], ..main }.stacks(figure)?
            }
        };
        if choices.len() > 1 || kind == TableKind::OperatingPoint {
            let number = choice.table.name().split_once('_').map(|(_, number)| format!(" {number}"));
            stacks[0].heading = Some(format!("{}{}", kind.title(), number.unwrap_or_default()));
        }
        figure.stacks.extend(stacks);
    }
    if asked.is_empty() {
        let durations = rivalries.iter().filter_map(histogram::of_durations);
        let mut stacks: Vec<_> =
            durations.chain(result.measures().iter().filter_map(histogram::of_weights)).collect();
        let count = stacks.len();
        choose::limit(&mut stacks, MOST_HISTOGRAMS, count, "histograms", figure);
        figure.stacks.extend(stacks);
    }
    Ok(())
}

/// What shares one axis, which is time unless the table is a DC sweep.
struct Timeline<'a> {
    traces: Option<&'a Choice<'a>>,
    populations: &'a [&'a Spikes],
    rivalries: &'a [Rivalry<'a>],
    /// What the user named is always shown over the whole run.
    is_asked_for: bool,
}

impl Timeline<'_> {
    /// The whole run, and a short stretch of it if episodes or spikes are too many to tell apart.
    fn stacks(&self, figure: &mut Figure) -> Result<Vec<Stack>> {
        let all = 0..self.traces.map_or(0, |choice| choice.table.rows());
        let rivalry = self.rivalries.first();
        let window = rivalry.and_then(Rivalry::close_up).or_else(|| raster::close_up(self.populations));
        let Some(window) = window.filter(has_length) else { return Ok(vec![self.stack(all, None, figure)?]) };
        let rows = self.traces.map(|choice| rows_within(choice.table, &window)).transpose()?;
        let rows = rows.filter(|rows| rows.len() >= FEWEST_ROWS_IN_A_CLOSE_UP).unwrap_or_default();
        let has_everything = rows.is_empty() == all.is_empty();
        let close_up = self.stack(rows, Some(&window), figure)?;
        if let Some(rivalry) =
            rivalry.filter(|rivalry| rivalry.is_a_blur() && has_everything && !self.is_asked_for)
        {
            figure
                .remark(format!("Showing {EPISODES_IN_A_CLOSE_UP} of {} episodes.", rivalry.episodes.len()));
            return Ok(vec![close_up]);
        }
        let mut stacks = vec![self.stack(all, None, figure)?];
        if !close_up.panels.is_empty() {
            stacks.push(Stack { heading: Some("Close-up".into()), sheets: Vec::new(), ..close_up });
        }
        Ok(stacks)
    }

    fn stack(&self, rows: Range<usize>, window: Option<&Range<f64>>, figure: &mut Figure) -> Result<Stack> {
        let (mut stack, mut palette) =
            (Stack::new(Axis::linear("time", "s"), Vec::new()), Palette::default());
        if let Some(choice) = self.traces.filter(|_| !rows.is_empty()) {
            palette =
                Palette::of((0..choice.signals.len()).map(|number| choice.column(number).name.as_str()));
            stack = choice.curves(rows.clone())?;
            for &array in &choice.arrays {
                arrays::add(&mut stack, choice.table, array, rows.clone(), figure)?;
            }
        }
        stack.panels.splice(..0, raster::panels(self.populations, window, &mut palette, figure)?);
        rivalry::shade(&mut stack, self.rivalries, &mut palette, figure);
        Ok(stack)
    }
}
