//! Bifurcation diagrams: solid where stable, dashed where not, with the points labelled.

use super::figure::{Axis, Colour, Figure, Line, Panel, Spacing, Stack, Style};
use crate::error::{Mistake, Result, Span};
use crate::measure::Outcome;
use crate::store::ResultFile;

/// Each kind of point, with its letters and its name.
const POINTS: [(&str, &str, &str); 6] = [
    ("hopf", "H", "Hopf"),
    ("fold", "F", "fold"),
    ("branch", "B", "branch point"),
    ("cycle_fold", "FC", "fold of cycles"),
    ("period_doubling", "PD", "period doubling"),
    ("torus", "T", "torus"),
];
const GAP: [f64; 2] = [f64::NAN; 2];

type Columns = [(String, String, Vec<f64>)];

fn columns(branch: &Outcome) -> &Columns {
    branch.series.first().map_or(&[], |series| &series.columns)
}

fn column<'a>(branch: &'a Outcome, name: &str) -> &'a [f64] {
    branch.series.first().and_then(|series| series.column(name)).unwrap_or_default()
}

/// Each signal's name and unit, with its values or else its minima and maxima.
fn signals(branch: &Outcome) -> Vec<(&str, &str, &Columns)> {
    let width = if branch.text("kind") == Some("cycles") { 2 } else { 1 };
    let all = columns(branch);
    let own = &all[all.len().saturating_sub(width * branch.number("signals").unwrap_or(0.0) as usize)..];
    own.chunks(width)
        .map(|group| {
            (
                group[0].0.strip_suffix(".min").filter(|_| width == 2).unwrap_or(&group[0].0),
                &*group[0].1,
                group,
            )
        })
        .collect()
}

fn axis(branch: &Outcome, which: usize) -> Option<Axis> {
    let (name, unit, _) = columns(branch).get(which)?;
    let is_logarithmic = branch.text(["parameter_spacing", "second_parameter_spacing"][which])? == "log";
    Some(Axis {
        spacing: if is_logarithmic { Spacing::Logarithmic } else { Spacing::Linear },
        ..Axis::linear(name, unit)
    })
}

/// A line for the stable stretches of some branches and one for the others, against the first parameter.
fn by_stability<'a>(
    kind: &str,
    colour: Colour,
    curves: impl Iterator<Item = (&'a Outcome, &'a [f64])>,
) -> [Line; 2] {
    let mut lines = [("unstable", Style::Dashed), ("stable", Style::Solid)]
        .map(|(word, style)| Line { style, ..Line::solid(format!("{word} {kind}"), colour, Vec::new()) });
    for (branch, values) in curves {
        let mut last: Option<usize> = None;
        for ((x, y), stable) in columns(branch)[0].2.iter().zip(values).zip(column(branch, "stable")) {
            let which = usize::from(*stable > 0.0);
            if let Some(other) = last.replace(which).filter(|other| *other != which) {
                lines[other].points.extend([[*x, *y], GAP]);
            }
            lines[which].points.push([*x, *y]);
        }
        lines.iter_mut().filter(|line| !line.points.is_empty()).for_each(|line| line.points.push(GAP));
    }
    lines.reverse();
    lines
}

/// `heights` gives those at which a point is marked.
fn panel(y: Axis, mut lines: Vec<Line>, points: &[Outcome], heights: impl Fn(&Outcome) -> Vec<f64>) -> Panel {
    for (kind, letters, name) in POINTS {
        let own = points.iter().filter(|point| point.text("kind") == Some(kind));
        let marks = own.flat_map(|point| {
            heights(point).into_iter().filter_map(|height| Some([point.number("value")?, height]))
        });
        lines.push(Line {
            style: Style::Lettered(letters),
            ..Line::solid(format!("{letters}: {name}"), Colour::distinct(6), marks.collect())
        });
    }
    lines.retain(|line| !line.points.is_empty());
    Panel::Curves { y, lines, shades: Vec::new() }
}

pub(super) fn describe(result: &ResultFile, asked: &[String], figure: &mut Figure) -> Result<()> {
    let (branches, points) = (result.branches(), result.bifurcations());
    let of_kind = |kind: &'static str| {
        branches.iter().filter(move |branch| branch.text("kind") == Some(kind) && !columns(branch).is_empty())
    };
    let (known, Some(across)) = (signals(&branches[0]), axis(&branches[0], 0)) else { return Ok(()) };
    let place = |name: &String| {
        let unknown = || {
            Mistake::new(Span::NONE, format!("the branches have no signal `{name}`"))
                .suggest(name, known.iter().map(|signal| signal.0))
        };
        known.iter().position(|signal| signal.0 == name).ok_or_else(unknown)
    };
    let chosen: Vec<usize> = if asked.is_empty() {
        (0..known.len().min(1)).collect()
    } else {
        asked.iter().map(place).collect::<Result<_, _>>()?
    };
    let mut panels = Vec::new();
    for signal in chosen {
        let (name, unit, _) = known[signal];
        let curves = |kind| {
            of_kind(kind).flat_map(move |branch| {
                signals(branch)
                    .get(signal)
                    .map_or(&[][..], |own| own.2)
                    .iter()
                    .map(move |column| (branch, &column.2[..]))
            })
        };
        let lines = [("equilibria", 0), ("cycles", 1)]
            .into_iter()
            .flat_map(|(kind, colour)| by_stability(kind, Colour::distinct(colour), curves(kind)));
        let mut lines: Vec<Line> = lines.collect();
        let is_bounded =
            |branch: &&Outcome| ![branch.text("start"), branch.text("end")].contains(&Some("unbounded"));
        let bounded =
            ["equilibria", "cycles"].into_iter().flat_map(curves).filter(|(branch, _)| is_bounded(branch));
        let reach =
            3.0 * bounded.flat_map(|(_, values)| values).fold(0.0, |size, value| value.abs().max(size));
        // A branch that runs off to infinity would flatten all the others.
        for point in lines
            .iter_mut()
            .flat_map(|line| &mut line.points)
            .filter(|point| reach > 0.0 && point[1].abs() > reach)
        {
            *point = GAP;
        }
        let heights = |point: &Outcome| {
            ["signals", "minima", "maxima"]
                .iter()
                .filter_map(|group| point.number(&format!("{group}.{name}")))
                .collect()
        };
        panels.push(panel(Axis::linear(name, unit), lines, points, heights));
    }
    let periods = || of_kind("cycles").map(|branch| (branch, column(branch, "period")));
    if let Some(shortest) = periods().flat_map(|(_, periods)| periods.iter().copied()).reduce(f64::min) {
        let is_wide = periods().any(|(_, periods)| periods.iter().any(|period| *period > 10.0 * shortest));
        let y = Axis {
            spacing: if is_wide { Spacing::Logarithmic } else { Spacing::Linear },
            ..Axis::linear("period", "s")
        };
        let lines = by_stability("cycles", Colour::distinct(1), periods()).into();
        let mut panel = panel(y, lines, points, |point| point.number("period").into_iter().collect());
        panel.lines_mut().into_iter().flatten().for_each(|line| line.label.clear());
        panels.push(panel);
    }
    let mut stack = Stack::new(across.clone(), panels);
    if let Some(upward) = axis(&branches[0], 1) {
        let plane = |branch| {
            columns(branch)[0].2.iter().zip(&columns(branch)[1].2).map(|(x, y)| [*x, *y]).chain([GAP])
        };
        let line = |(kind, label, colour): (_, &str, _)| {
            Line::solid(label.into(), Colour::distinct(colour), of_kind(kind).flat_map(plane).collect())
        };
        let lines = [("hopf", "Hopf points", 1), ("fold", "folds", 0)].map(line).into();
        let at = format!("at.{}", upward.label);
        stack.heading = columns(&branches[0])[1].2.first().map(|value| {
            format!("At {} = {}", upward.label, super::scale::with_prefix(*value, &upward.unit))
        });
        let of_equilibria = |point: &Outcome| matches!(point.text("kind"), Some("hopf" | "fold"));
        let panel = panel(upward, lines, points, |point| {
            point.number(&at).into_iter().filter(|_| of_equilibria(point)).collect()
        });
        if matches!(&panel, Panel::Curves { lines, .. } if !lines.is_empty()) {
            figure.stacks.push(Stack::new(across, vec![panel]));
        } else {
            figure.remark("No Hopf point or fold was found in the plane.");
        }
    }
    figure.stacks.extend((!stack.panels.is_empty()).then_some(stack));
    Ok(())
}
