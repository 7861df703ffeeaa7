//! The parts of a training's figure.

use super::curvature;
use super::figure::{Axis, Colour, Figure, Line, Panel, Spacing, Stack, Style};
use super::hinton::{Hexagon, largest};
use crate::error::{Mistake, Result, Span};
use crate::measure::{Outcome, Tensor, greatest};
use crate::store::ResultFile;

/// The most outputs that get a line.
const MOST_LINES: usize = 6;

fn line(label: impl Into<String>, colour: Colour, places: &[f64], values: &[f64]) -> Line {
    Line::solid(
        label.into(),
        colour,
        places.iter().zip(values).map(|(place, value)| [*place, *value]).collect(),
    )
}

fn dashed(line: Line) -> Line {
    Line { style: Style::Dashed, ..line }
}

fn curves(y: Axis, lines: Vec<Line>) -> Panel {
    Panel::Curves { y, lines, shades: Vec::new() }
}

/// What the fields of the measure `profile` or `flash` stand for.
pub(super) fn profile_caption(measure: &str) -> &'static str {
    if measure == "flash" { "time since the flash" } else { "distance from the centre" }
}

/// The last one.
fn axis(tensor: &Tensor) -> Option<(Axis, &[f64])> {
    tensor.axes.last().map(|(name, unit, places)| (Axis::linear(name, unit), &places[..]))
}

struct Training<'a> {
    result: &'a ResultFile,
    hexagon: Option<Hexagon>,
    /// Of the last hidden layer's units.
    kinds: &'a [f64],
    importances: &'a [f64],
}

impl<'a> Training<'a> {
    fn probe(&self, name: &str) -> Option<&'a Outcome> {
        self.result.probes().iter().find(|probe| probe.name == name)
    }

    /// The most important hidden unit of a kind.
    fn leader(&self, kind: f64) -> Option<usize> {
        let weights = self
            .importances
            .iter()
            .zip(self.kinds)
            .map(|(importance, own)| if *own == kind { *importance } else { f64::NAN });
        self.kinds.contains(&kind).then(|| greatest(weights))
    }

    fn learning(&self) -> Option<Vec<Stack>> {
        let errors = &self.probe("learning")?.tensors;
        let (x, places) = axis(errors.first()?)?;
        let lines = errors
            .iter()
            .zip(0..)
            .map(|(error, colour)| line(&error.name, Colour::distinct(colour), places, &error.values));
        let is_wide = errors[0]
            .values
            .iter()
            .any(|error| (f64::MIN_POSITIVE..0.05 * largest(&errors[0].values)).contains(error));
        let y = Axis {
            spacing: if is_wide { Spacing::Logarithmic } else { Spacing::Linear },
            ..Axis::linear("mean squared error", "")
        };
        Some(vec![Stack::new(x, vec![curves(y, lines.collect())]).headed("Learning")])
    }

    fn example(&self) -> Option<Vec<Stack>> {
        if let Some(hexagon) = &self.hexagon {
            return Some(vec![hexagon.example(self.probe("example")?)?]);
        }
        let staircase = self.probe("staircase")?;
        let places: Vec<f64> = (0..staircase.column("input")?.len()).map(|place| place as f64).collect();
        let of = |name: &str, colour| {
            staircase.column(name).map(|values| line(name, Colour::distinct(colour), &places, values))
        };
        let panels =
            [vec![of("input", 6)?], vec![of("hidden", 0)?], vec![of("output", 1)?, dashed(of("target", 7)?)]];
        let panels = panels.map(|lines| curves(Axis::linear("activity", ""), lines));
        Some(vec![
            Stack::new(Axis::linear("position", ""), panels.into())
                .headed("Mach bands: every layer's activity at two steps of brightness"),
        ])
    }

    fn weights(&self) -> Option<Vec<Stack>> {
        if let Some(hexagon) = &self.hexagon {
            return hexagon.hourglasses(self.result.weights(), self.kinds);
        }
        let (outcome, heading) = self.result.measures().iter().find_map(|outcome| match &*outcome.name {
            "profile" => Some((outcome, "The mean field of the centre-surround units")),
            "flash" => Some((outcome, "The flash response")),
            _ => None,
        })?;
        let points = outcome
            .fields
            .iter()
            .filter_map(|(place, _)| Some([place.parse().ok()?, outcome.number(place)?]));
        let panel = curves(
            Axis::linear("relative weight", ""),
            vec![Line::solid(String::new(), Colour::distinct(0), points.collect())],
        );
        Some(vec![Stack::new(Axis::linear(profile_caption(&outcome.name), ""), vec![panel]).headed(heading)])
    }

    fn development(&self) -> Option<Vec<Stack>> {
        let weights = self.probe("development")?.tensor("weights")?;
        let &[times, units, _] = &weights.shape()[..] else { return None };
        if let Some(hexagon) = &self.hexagon {
            return Some(vec![hexagon.development(weights, self.leader(1.0).unwrap_or(0))?]);
        }
        let (unit, (x, places)) =
            (if self.probe("staircase").is_some() { units / 2 } else { 0 }, axis(weights)?);
        let fields = weights.rows().skip(unit).step_by(units).zip(&weights.axes[0].2).zip(0..);
        let lines = fields.map(|((field, presented), time)| {
            line(
                format!("after {presented}"),
                Colour::ordered(f64::from(time) / (times - 1).max(1) as f64),
                places,
                field,
            )
        });
        let heading = format!("The field of unit {unit} in the first layer, as training went on");
        Some(vec![Stack::new(x, vec![curves(Axis::linear("weight", ""), lines.collect())]).headed(heading)])
    }

    fn activity(&self) -> Option<Vec<Stack>> {
        let shares = self.probe("activity")?.tensor("share").filter(|_| self.hexagon.is_some())?;
        let (x, middles) = axis(shares)?;
        let half = 0.5 * (middles.get(1)? - middles[0]);
        let panel = |kind: u8| {
            let unit = self.leader(kind.into())?;
            let bins = middles
                .iter()
                .zip(shares.rows().nth(unit)?)
                .map(|(middle, share)| (middle - half..middle + half, *share));
            let (y, label) = (Axis::from_zero("share of images", ""), format!("unit {unit}, type {kind}"));
            Some(Panel::Histogram { y, label, bins: bins.collect(), lines: Vec::new() })
        };
        Some(vec![
            Stack::new(x, (1..=3).filter_map(panel).collect())
                .headed("The activity of the leading unit of each type"),
        ])
    }

    fn bars(&self) -> Option<Vec<Stack>> {
        let probes = [self.probe("bars")?, self.probe("shuffled")?];
        // The middle peak of the larger convex curvature, at 60°.
        let count = probes[0].tensor("output.length")?.rows().len();
        let units = [("hidden", self.leader(1.0)), ("output", Some(count / 2 + count / 48 * 6 + 2))];
        let stack = |feature: &str| {
            let mut lines = Vec::new();
            for ((layer, unit), colour) in units.into_iter().zip(0..) {
                for (probe, suffix) in probes.into_iter().zip(["", ", shuffled"]) {
                    let Some((tensor, unit)) = probe.tensor(&format!("{layer}.{feature}")).zip(unit) else {
                        continue;
                    };
                    let own = line(
                        format!("{layer} {unit}{suffix}"),
                        Colour::distinct(colour),
                        axis(tensor)?.1,
                        tensor.rows().nth(unit)?,
                    );
                    lines.push(if suffix.is_empty() { own } else { dashed(own) });
                }
            }
            Some(Stack::new(
                Axis::linear(format!("the bar's {feature}"), "deg"),
                vec![curves(Axis::from_zero("activity", ""), lines)],
            ))
        };
        let mut stacks: Vec<Stack> =
            ["orientation", "position", "width", "length"].into_iter().map(stack).collect::<Option<_>>()?;
        stacks[0].heading =
            Some("Tuning to a light bar, beside a network whose receptive fields are shuffled".into());
        Some(stacks)
    }

    fn outputs(&self) -> Option<Vec<Stack>> {
        let outputs = self.probe("outputs")?.tensor("outputs")?;
        let (rows, names) = (&outputs.axes.first()?.2, axis(outputs)?.1);
        let output = |(place, name): (usize, &f64)| {
            let values: Vec<f64> = outputs.rows().map(|row| row[place]).collect();
            line(format!("output {name}"), Colour::distinct(place), rows, &values)
        };
        let lines = names.iter().enumerate().take(MOST_LINES).map(output).collect();
        Some(vec![Stack::new(Axis::linear("row", ""), vec![curves(Axis::linear("activity", ""), lines)])])
    }
}

pub(super) fn describe(result: &ResultFile, asked: &[String], figure: &mut Figure) -> Result<()> {
    let column = |name| result.measures().iter().find_map(|measure| measure.column(name)).unwrap_or_default();
    let mut training =
        Training { result, hexagon: None, kinds: column("kind"), importances: column("importance") };
    training.hexagon = training.probe("example").and_then(Hexagon::of);
    let parts = [
        ("example", training.example()),
        ("weights", training.weights()),
        ("development", training.development()),
        ("learning", training.learning()),
        ("activity", training.activity()),
        ("bars", training.bars()),
        ("outputs", training.outputs()),
        ("map", training.probe("map").and_then(curvature::describe)),
    ];
    let parts: Vec<(&str, Vec<Stack>)> =
        parts.into_iter().filter_map(|(name, stacks)| Some((name, stacks?))).collect();
    if let Some(name) = asked.iter().find(|name| parts.iter().all(|(known, _)| known != name)) {
        let mistake = Mistake::new(Span::NONE, format!("the figure of this result has no part `{name}`"));
        return Err(mistake.suggest(name, parts.iter().map(|(known, _)| *known)).into());
    }
    let wanted =
        parts.into_iter().filter(|(part, _)| asked.is_empty() || asked.iter().any(|name| name == part));
    figure.stacks.extend(wanted.flat_map(|(_, stacks)| stacks));
    Ok(())
}
