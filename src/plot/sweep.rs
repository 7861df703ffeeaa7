//! A sweep's measures against one parameter, or as maps over two.

use std::ops::Range;

use super::choose::{self};
use super::figure::{
    Axis, Colour, ColourBar, Extent, Figure, Image, Legend, Line, Panel, Shade, Spacing, Stack, Style,
};
use super::learning::profile_caption;
use super::scale::with_prefix;
use super::thin::{Columns, Thinner};
use crate::error::Result;
use crate::measure::regime_code;
use crate::store::{Field, Grid, GridLayout, ResultFile};

const MOST_PANELS: usize = 6;
/// With no more values than this, a second parameter gives a line for each instead of a map.
const MOST_LINES: usize = 6;
/// With no more points than this, each is marked.
const FEW_POINTS: usize = 60;
const UNTOLD: Colour = Colour::hex(0xbbbbbb);

/// One axis of the grid, with its places in rising order of value.
struct Dimension<'a> {
    values: &'a [f64],
    axis: Axis,
    order: Vec<usize>,
    /// Between the numbers of neighbouring points.
    stride: usize,
}

impl<'a> Dimension<'a> {
    fn new(layout: &'a GridLayout, place: usize) -> Self {
        let (column, values) = &layout.axes[place];
        let mut order: Vec<usize> = (0..values.len()).collect();
        order.sort_by(|a, b| values[*a].total_cmp(&values[*b]));
        let (least, middle, greatest) =
            (values[order[0]], values[order[order.len() / 2]], values[order[order.len() - 1]]);
        let is_logarithmic = least > 0.0
            && greatest > 8.0 * least
            && (middle / least).ln() < 0.7 * (greatest / least).ln()
            && middle < 0.35 * (least + greatest);
        let spacing = if is_logarithmic { Spacing::Logarithmic } else { Spacing::Linear };
        let axis = Axis { spacing, ..Axis::linear(&column.name, &column.unit) };
        Self { values, axis, order, stride: layout.shape()[place + 1..].iter().product() }
    }

    fn value(&self, rank: usize) -> f64 {
        self.values[self.order[rank]]
    }

    /// From halfway to the value before to halfway to the next.
    fn cell(&self, rank: usize) -> Range<f64> {
        let middle = |one: f64, other: f64| {
            if self.axis.spacing == Spacing::Linear { 0.5 * (one + other) } else { (one * other).sqrt() }
        };
        let [before, after] = [rank.saturating_sub(1), (rank + 1).min(self.order.len() - 1)]
            .map(|other| middle(self.value(rank), self.value(other)));
        before..after
    }

    fn span(&self) -> Range<f64> {
        self.value(0)..self.value(self.order.len() - 1)
    }

    /// The offset of the points that lie nearest to each of so many even pixels.
    fn pixels(&self, count: usize) -> Vec<usize> {
        let warp = |value| self.axis.spacing.warp(value);
        let ends: Vec<f64> = (0..self.order.len()).map(|rank| warp(self.cell(rank).end)).collect();
        let (low, high) = (warp(self.span().start), warp(self.span().end));
        let rank = |pixel| {
            ends.partition_point(|end| *end < low + (high - low) * (pixel as f64 + 0.5) / count as f64)
                .min(ends.len() - 1)
        };
        (0..count).map(|pixel| self.order[rank(pixel)] * self.stride).collect()
    }
}

struct Sweep<'a> {
    grid: &'a Grid,
    /// The parameters that are shown; the last runs across.
    shown: Vec<Dimension<'a>>,
    /// The offset of each trial.
    trials: Vec<usize>,
    /// The name and the offset of each direction.
    directions: Vec<(&'static str, usize)>,
}

pub(super) fn describe(
    result: &ResultFile,
    grid: &Grid,
    asked: &[String],
    figure: &mut Figure,
) -> Result<()> {
    let sweep = Sweep::new(grid, figure);
    let (fields, signals): (Vec<&String>, Vec<&String>) =
        asked.iter().partition(|name| grid.place(name).is_ok());
    let chosen = if asked.is_empty() {
        grid.layout().headline()
    } else {
        fields.iter().map(|name| grid.place(name)).collect::<Result<_>>()?
    };
    if !sweep.shown.is_empty() && !chosen.is_empty() {
        let stacks = match &sweep.shown[..] {
            [rows, columns] if rows.values.len() > MOST_LINES => {
                sweep.maps(&chosen, [columns, rows], figure)?
            }
            _ => vec![sweep.lines(&chosen, !asked.is_empty(), figure)?],
        };
        figure.stacks.extend(stacks.into_iter().filter(|stack| !stack.panels.is_empty()));
    }
    if asked.is_empty() && !sweep.shown.is_empty() {
        figure.stacks.splice(..0, sweep.profiles()?);
    }
    if asked.is_empty() || !signals.is_empty() {
        super::kept::describe(result, grid, &signals, figure)?;
    }
    Ok(())
}

impl<'a> Sweep<'a> {
    fn new(grid: &'a Grid, figure: &mut Figure) -> Self {
        let layout = grid.layout();
        let mut shown: Vec<Dimension> =
            (0..layout.axes.len()).map(|place| Dimension::new(layout, place)).collect();
        let directions = match shown.pop_if(|_| layout.goes_both_ways()) {
            Some(_) => vec![("up", 0), ("down", 1)],
            None => vec![("", 0)],
        };
        shown.retain(|dimension| dimension.span().start < dimension.span().end);
        let has_parameter = shown.len() > 1;
        let trials = match shown.pop_if(|last| last.axis.label == "trial" && has_parameter) {
            Some(trials) => (0..trials.values.len()).map(|trial| trial * trials.stride).collect(),
            None => vec![0],
        };
        for hidden in shown.drain(..shown.len().saturating_sub(2)) {
            figure.remark(format!(
                "At {} = {}.",
                hidden.axis.label,
                with_prefix(hidden.values[0], &hidden.axis.unit)
            ));
        }
        // The first parameter runs across, unless it has few values or the state is carried along the other.
        if directions.len() == 1 && shown.first().is_some_and(|first| first.values.len() > MOST_LINES) {
            shown.reverse();
        }
        Self { grid, shown, trials, directions }
    }

    /// The mean and the standard deviation over the trials that have a value; for words, the most common.
    fn summary(&self, field: &Field, values: &[f64], point: usize) -> [f64; 2] {
        let found =
            || self.trials.iter().map(|offset| values[point + offset]).filter(|value| !value.is_nan());
        if !field.labels.is_empty() {
            let votes = |code: &usize| found().filter(|value| *value == *code as f64).count();
            return [
                (0..field.labels.len())
                    .filter(|code| votes(code) > 0)
                    .max_by_key(votes)
                    .map_or(f64::NAN, |code| code as f64),
                0.0,
            ];
        }
        let count = found().count() as f64;
        let mean = found().sum::<f64>() / count;
        [mean, (found().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0).max(1.0)).sqrt()]
    }

    /// While two sides take turns, their levels show only where the run happened to end.
    fn settled(&self, field: &Field) -> Result<Vec<f64>> {
        let mut values = self.grid.field(&field.column.name)?;
        if let (measure, "left_level" | "right_level") = field.parts() {
            let regimes = self.grid.field(&format!("{measure}.regime"))?;
            values
                .iter_mut()
                .zip(regimes)
                .filter(|(_, code)| Some(*code) == regime_code("alternation"))
                .for_each(|(value, _)| *value = f64::NAN);
        }
        Ok(values)
    }

    /// The name and the offset of each line that a field has.
    fn family(&self) -> Vec<(String, usize)> {
        let mut members = vec![(String::new(), 0)];
        if let [outer, _] = &self.shown[..] {
            let member = |place: &usize| {
                (
                    format!("{} = {}", outer.axis.label, with_prefix(outer.values[*place], &outer.axis.unit)),
                    place * outer.stride,
                )
            };
            members = outer.order.iter().map(member).collect();
        }
        let both = members
            .iter()
            .flat_map(|member| self.directions.iter().map(move |direction| (member, direction)));
        both.map(|((name, offset), (way, step))| (joined(name, way), offset + step)).collect()
    }

    fn lines(&self, chosen: &[usize], is_asked: bool, figure: &mut Figure) -> Result<Stack> {
        let (across, family, fields) =
            (&self.shown[self.shown.len() - 1], self.family(), &self.grid.layout().fields);
        let (mut panels, mut shades) = (Vec::<Panel>::new(), Vec::new());
        for (number, field) in chosen.iter().map(|place| &fields[*place]).enumerate() {
            let values = if is_asked { self.grid.field(&field.column.name)? } else { self.settled(field)? };
            let along = |offset: usize| {
                across
                    .order
                    .iter()
                    .map(|place| self.summary(field, &values, offset + place * across.stride))
                    .collect::<Vec<_>>()
            };
            if field.parts().1 == "regime" && chosen.len() > 1 {
                if shades.is_empty() {
                    shades = regimes(
                        field,
                        across,
                        &family.iter().map(|(_, offset)| along(*offset)).collect::<Vec<_>>(),
                    );
                }
                continue;
            }
            let (measure, name) = field.parts();
            let partner = [("max", "min"), ("right_level", "left_level")]
                .into_iter()
                .find(|(second, _)| *second == name);
            let is_second = partner.is_some_and(|(_, first)| {
                number > 0 && fields[chosen[number - 1]].parts() == (measure, first)
            });
            let mut new = Vec::new();
            for (member, (label, offset)) in family.iter().enumerate() {
                let has_pair = matches!(name, "min" | "max" | "left_level" | "right_level");
                let colour = Colour::distinct(if family.len() > 1 { member } else { usize::from(is_second) });
                let label = if has_pair { joined(name, label) } else { label.clone() };
                new.extend(curve(across, &along(*offset), label, colour, is_second));
            }
            match panels.last_mut().filter(|_| is_second) {
                Some(Panel::Curves { y, lines, .. }) => {
                    y.label = if name == "max" { measure.into() } else { format!("{measure} levels") };
                    // In fusion the levels hardly move, and a close-up would show only the solver's error.
                    y.includes_zero = name != "max";
                    lines.extend(new);
                }
                _ => panels.push(Panel::Curves { y: caption(field), lines: new, shades: Vec::new() }),
            }
        }
        let is_drawn = |line: &Line| line.points.iter().any(|[_, value]| !value.is_nan());
        let is_filled = |panel: &mut Panel| panel.lines_mut().is_some_and(|lines| lines.iter().any(is_drawn));
        if panels.iter_mut().any(is_filled) {
            panels.retain_mut(is_filled);
        }
        let count = panels.len();
        choose::limit(&mut panels, MOST_PANELS, count, "measures", figure);
        for (number, panel) in panels.iter_mut().enumerate() {
            let Panel::Curves { shades: own, .. } = panel else { continue };
            *own = shades
                .iter()
                .map(|shade: &Shade| Shade {
                    label: if number == 0 { shade.label.clone() } else { String::new() },
                    ..shade.clone()
                })
                .collect();
        }
        if self.trials.len() > 1 {
            figure.remark(format!("Means and standard deviations of {} trials.", self.trials.len()));
        }
        Ok(Stack::new(across.axis.clone(), panels))
    }

    /// A measure whose fields are places is a curve, which is drawn for some values of the parameter.
    fn profiles(&self) -> Result<Option<Stack>> {
        let across = &self.shown[self.shown.len() - 1];
        let ranks = (0..across.order.len()).step_by(across.order.len().div_ceil(MOST_LINES));
        let line = |rank: usize| {
            let label =
                format!("{} = {}", across.axis.label, with_prefix(across.value(rank), &across.axis.unit));
            Line::solid(label, Colour::ordered(rank as f64 / (across.order.len() - 1) as f64), Vec::new())
        };
        let (mut lines, mut x): (Vec<Line>, _) = (ranks.clone().map(line).collect(), None);
        for field in &self.grid.layout().fields {
            let ((measure @ ("profile" | "flash"), _), Ok(place)) = (field.parts(), field.parts().1.parse())
            else {
                continue;
            };
            let values = self.grid.field(&field.column.name)?;
            for (line, rank) in lines.iter_mut().zip(ranks.clone()) {
                line.points
                    .push([place, self.summary(field, &values, across.order[rank] * across.stride)[0]]);
            }
            x = Some(Axis::linear(profile_caption(measure), ""));
        }
        Ok(x.map(|x| {
            Stack::new(
                x,
                vec![Panel::Curves { y: Axis::linear("relative weight", ""), lines, shades: Vec::new() }],
            )
        }))
    }

    fn maps(
        &self,
        chosen: &[usize],
        [across, upward]: [&Dimension; 2],
        figure: &mut Figure,
    ) -> Result<Vec<Stack>> {
        const MOST_MAPS: usize = 2;
        let (columns, rows) = (across.pixels(Image::COLUMNS), upward.pixels(Image::COLUMNS / 2));
        let mut stacks: Vec<Stack> =
            self.directions.iter().map(|_| Stack::new(across.axis.clone(), Vec::new())).collect();
        let mut chosen = chosen.to_vec();
        let count = chosen.len();
        choose::limit(&mut chosen, MOST_MAPS, count, "measures", figure);
        for field in chosen.iter().map(|place| &self.grid.layout().fields[*place]) {
            let values = self.grid.field(&field.column.name)?;
            for (stack, (way, offset)) in stacks.iter_mut().zip(&self.directions) {
                let cells: Vec<f64> = rows
                    .iter()
                    .rev()
                    .flat_map(|row| columns.iter().map(move |column| offset + row + column))
                    .map(|point| self.summary(field, &values, point)[0])
                    .collect();
                let bar = ColourBar {
                    axis: caption(field),
                    extent: Extent::EMPTY.with(cells.iter().copied()),
                    signed: false,
                };
                let of_word =
                    |code: f64| if code.is_nan() { UNTOLD } else { regime_colour(code as usize, 0.35) };
                let colour =
                    |value: f64| if field.labels.is_empty() { bar.colour(value) } else { of_word(value) };
                let image = Image {
                    columns: columns.len(),
                    cells: cells.iter().map(|value| colour(*value)).collect(),
                };
                let words = (0..)
                    .map(f64::from)
                    .zip(&field.labels)
                    .map(|(code, word)| (word.replace('_', " "), of_word(code)));
                let patches = words
                    .chain([("undetermined".into(), UNTOLD)])
                    .filter(|(_, colour)| image.cells.contains(colour))
                    .collect();
                let legend = if field.labels.is_empty() && bar.extent.low <= bar.extent.high {
                    Legend::Bar(bar)
                } else {
                    Legend::Patches(patches)
                };
                stack.heading = (!way.is_empty()).then(|| format!("With {} going {way}", across.axis.label));
                stack.panels.push(Panel::Field {
                    y: upward.axis.clone(),
                    spans: [across.span(), upward.span()],
                    image,
                    legend,
                });
            }
        }
        Ok(stacks)
    }
}

fn joined(first: &str, second: &str) -> String {
    [first, second].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}

fn caption(field: &Field) -> Axis {
    let (measure, name) = field.parts();
    Axis::linear(if name == "value" { measure } else { &field.column.name }, &field.column.unit)
}

fn regime_colour(code: usize, paleness: f64) -> Colour {
    Colour::distinct([0, 4, 2, 3][code % 4]).towards(Colour::WHITE, paleness)
}

/// Where all the lines of a family agree.
fn regimes(field: &Field, across: &Dimension, family: &[Vec<[f64; 2]>]) -> Vec<Shade> {
    let shade = |(code, label): (usize, &String)| {
        let mut spans: Vec<Range<f64>> = Vec::new();
        for cell in (0..across.order.len())
            .filter(|rank| family.iter().all(|line| line[*rank][0] == code as f64))
            .map(|rank| across.cell(rank))
        {
            match spans.last_mut().filter(|last| last.end == cell.start) {
                Some(last) => last.end = cell.end,
                None => spans.push(cell),
            }
        }
        Shade { label: label.replace('_', " "), colour: regime_colour(code, 0.86), spans }
    };
    field.labels.iter().enumerate().map(shade).filter(|shade| !shade.spans.is_empty()).collect()
}

/// The spread, the means, and a dot at each if they are few.
fn curve(
    across: &Dimension,
    summaries: &[[f64; 2]],
    label: String,
    colour: Colour,
    is_dashed: bool,
) -> Vec<Line> {
    let (spacing, span) = (across.axis.spacing, across.span());
    let columns =
        Columns::new(spacing, Extent::EMPTY.with([span.start, span.end].map(|end| spacing.warp(end))));
    let (mut means, mut bars) = (Thinner::default(), Vec::new());
    for (rank, [mean, deviation]) in summaries.iter().enumerate() {
        let x = across.value(rank);
        means.push(columns.of(x).unwrap_or(0), x, *mean);
        if *deviation > 0.0 && rank.is_multiple_of(summaries.len().div_ceil(Image::COLUMNS)) {
            bars.extend([[x, mean - deviation], [x, mean + deviation], [x, f64::NAN]]);
        }
    }
    let means = means.finish();
    let dots = if summaries.len() <= FEW_POINTS { means.clone() } else { Vec::new() };
    vec![
        Line::solid(String::new(), colour.towards(Colour::WHITE, 0.55), bars),
        Line {
            style: if is_dashed { Style::Dashed } else { Style::Solid },
            ..Line::solid(label, colour, means)
        },
        Line { style: Style::Dots, ..Line::solid(String::new(), colour, dots) },
    ]
}
