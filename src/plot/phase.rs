//! One signal against another, over the flow that moves them.

use super::figure::{Axis, Colour, Extent, Figure, Line, Panel, Stack, Style};
use super::stretch::BLOCK;
use crate::error::{Error, Mistake, Result, Span};
use crate::store::{ResultFile, Table};

/// The flow is found at the corners of so many cells each way.
const CELLS: usize = 150;
/// And shown by an arrow in every so many.
const ARROW_SPACING: usize = 10;
const MOST_POINTS: usize = 200_000;
const GAP: Point = [f64::NAN; 2];

type Point = [f64; 2];

pub(crate) struct Flow<'a> {
    pub velocity: &'a mut dyn FnMut(Point) -> Option<Point>,
    /// Whether other states are taken to be at rest.
    pub is_reduced: bool,
}

fn each_point(table: &Table, places: [usize; 2], mut take: impl FnMut(Point)) -> Result<()> {
    for rows in table.blocks(BLOCK) {
        let (across, upward) = (table.read(places[0], rows.clone())?, table.read(places[1], rows)?);
        across.into_iter().zip(upward).for_each(|point| take(point.into()));
    }
    Ok(())
}

pub(super) fn describe(
    result: &ResultFile,
    signals: [&str; 2],
    flow: Flow,
    figure: &mut Figure,
) -> Result<()> {
    let table = result.table("traces").filter(|table| table.rows() > 0);
    let table = table.ok_or_else(|| {
        Error::input(format!(
            "a phase plane shows the traces of a run, and {} has none",
            result.path().display()
        ))
    })?;
    let columns = &table.layout().signals;
    let place = |name: &str| {
        let unknown =
            || Mistake::new(Span::NONE, format!("{} holds no signal `{name}`", result.path().display()));
        table.place(name).ok_or_else(|| unknown().suggest(name, columns.iter().map(|column| &*column.name)))
    };
    let (places, mut extents) = ([place(signals[0])?, place(signals[1])?], [Extent::EMPTY; 2]);
    each_point(table, places, |point| extents = [0, 1].map(|side| extents[side].with([point[side]])))?;
    let extents = extents.map(|Extent { low, high }| {
        let room = [0.15 * (high - low), 0.1 * high.abs()]
            .into_iter()
            .find(|room| *room > 1e-9 * high.abs())
            .unwrap_or(1.0);
        Extent { low: low - room, high: high + room }
    });
    let mut path: Vec<Point> = Vec::new();
    each_point(table, places, |point| {
        let is_near = |last: &Point| {
            (0..2).all(|side| {
                (point[side] - last[side]).abs() < 5e-4 * (extents[side].high - extents[side].low)
            })
        };
        if path.len() < MOST_POINTS && !path.last().is_some_and(is_near) {
            path.push(point);
        }
    })?;
    if path.len() == MOST_POINTS {
        figure.remark("Showing the beginning of the run.");
    }
    let field = Field::new(extents, flow.velocity);
    let mut lines = field.lines(signals, flow.is_reduced);
    match (lines.is_empty(), flow.is_reduced) {
        (true, _) => figure.remark(
            "There are nullclines only for two states of a model that is solved under error control.",
        ),
        (false, true) => figure.remark("The flow is that with all other states at rest."),
        (false, false) => {}
    }
    let start =
        Line { style: Style::Dots, ..Line::solid("start".into(), Colour::distinct(0), path[..1].to_vec()) };
    lines.splice(
        lines.len().min(1)..lines.len().min(1),
        [Line::solid("trajectory".into(), Colour::distinct(0), path), start],
    );
    let [x, y] = places.map(|place| Axis::linear(&columns[place].name, &columns[place].unit));
    figure.stacks.push(Stack::new(x, vec![Panel::Curves { y, lines, shades: Vec::new() }]));
    figure.is_square = true;
    Ok(())
}

/// Places and velocities are in cells.
struct Field {
    extents: [Extent; 2],
    velocities: Vec<Point>,
}

impl Field {
    fn new(extents: [Extent; 2], velocity: &mut dyn FnMut(Point) -> Option<Point>) -> Self {
        let mut field = Self { extents, velocities: Vec::new() };
        for corner in 0..(CELLS + 1).pow(2) {
            let found =
                velocity(field.value([corner % (CELLS + 1), corner / (CELLS + 1)].map(|cells| cells as f64)))
                    .unwrap_or(GAP);
            field.velocities.push([0, 1].map(|side| found[side] / (extents[side].high - extents[side].low)));
        }
        field
    }

    fn value(&self, place: Point) -> Point {
        [0, 1].map(|side| {
            self.extents[side].low
                + (self.extents[side].high - self.extents[side].low) * place[side] / CELLS as f64
        })
    }

    fn corner(&self, [column, row]: [usize; 2]) -> (Point, Point) {
        ([column as f64, row as f64], self.velocities[row * (CELLS + 1) + column])
    }

    /// Over each half of a cell the flow is taken as linear, so a nullcline is straight there.
    fn triangles(&self) -> impl Iterator<Item = [(Point, Point); 3]> {
        let halves =
            (0..CELLS * CELLS).flat_map(|cell| [0, 1].map(|half| (cell % CELLS, cell / CELLS, half)));
        let corners = halves.map(|(column, row, half)| {
            [[column + half, row + half], [column + 1, row], [column, row + 1]]
                .map(|corner| self.corner(corner))
        });
        corners.filter(|corners| {
            corners.iter().all(|(_, velocity)| velocity.iter().all(|part| part.is_finite()))
        })
    }

    fn lines(&self, signals: [&str; 2], is_reduced: bool) -> Vec<Line> {
        let (mut nullclines, mut rests) = ([Vec::new(), Vec::new()], [Vec::new(), Vec::new()]);
        for corners in self.triangles() {
            for (side, nullcline) in nullclines.iter_mut().enumerate() {
                let zeros: Vec<_> =
                    (0..3).filter_map(|edge| zero([corners[edge], corners[(edge + 1) % 3]], side)).collect();
                let [one, other] = zeros[..] else { continue };
                nullcline.extend([self.value(one.0), self.value(other.0), GAP]);
                if let Some((rest, _)) = zero([one, other], 1).filter(|_| side == 0) {
                    rests[usize::from(is_reduced || !is_stable(corners))].push(self.value(rest));
                }
            }
        }
        let arrows = (0..(CELLS / ARROW_SPACING).pow(2)).flat_map(|arrow| {
            let cells = [arrow % (CELLS / ARROW_SPACING), arrow / (CELLS / ARROW_SPACING)]
                .map(|step| step * ARROW_SPACING + ARROW_SPACING / 2);
            let ([x, y], [across, upward]) = self.corner(cells);
            let [across, upward] = [across, upward].map(|part| part / across.hypot(upward));
            let at = |along: f64, aside: f64| {
                self.value([x + along * across - aside * upward, y + along * upward + aside * across])
            };
            [at(-2.5, 0.0), at(2.5, 0.0), GAP, at(1.2, 0.7), at(2.5, 0.0), at(1.2, -0.7), GAP]
        });
        let ([first, second], [stable, others]) = (nullclines, rests);
        let mut lines = vec![
            Line::solid(String::new(), Colour::hex(0xc4c4c4), arrows.collect()),
            Line::solid(format!("{} nullcline", signals[0]), Colour::distinct(1), first),
            Line::solid(format!("{} nullcline", signals[1]), Colour::distinct(2), second),
            Line {
                style: Style::Lettered(""),
                ..Line::solid("stable equilibrium".into(), Colour::distinct(6), stable)
            },
            Line {
                style: Style::Rings,
                ..Line::solid(
                    if is_reduced { "equilibrium" } else { "unstable equilibrium" }.into(),
                    Colour::distinct(6),
                    others,
                )
            },
        ];
        lines.retain(|line| line.points.iter().any(|[_, y]| y.is_finite()));
        lines
    }
}

/// The place and the velocity between two ends at which one part of the velocity vanishes.
fn zero([(from, early), (to, late)]: [(Point, Point); 2], part: usize) -> Option<(Point, Point)> {
    let share = early[part] / (early[part] - late[part]);
    let between = |from: Point, to: Point| [0, 1].map(|side| from[side] + share * (to[side] - from[side]));
    ((early[part] > 0.0) != (late[part] > 0.0)).then(|| (between(from, to), between(early, late)))
}

/// From the trace and the determinant of the flow's slopes over a half cell.
fn is_stable([(corner, own), (first, one), (_, other)]: [(Point, Point); 3]) -> bool {
    let (neighbours, sign) = if first[1] == corner[1] { ([one, other], 1.0) } else { ([other, one], -1.0) };
    let [[a, c], [b, d]] = neighbours.map(|velocity| [0, 1].map(|part| sign * (velocity[part] - own[part])));
    a + d < 0.0 && a * d > b * c
}
