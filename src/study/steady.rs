//! Operating points, and sweeps of them.

use super::agenda::Agenda;
use super::checked::Checked;
use super::meters::{self, Meters};
use super::session::Session;
use crate::circuit::Assembly;
use crate::error::{Mistake, Result};
use crate::expr::{Expr, Unit, quantity};
use crate::model::netlist::{Entry, Probe, Resolved};
use crate::model::schema::Kind;
use crate::model::{Model, Target};
use crate::solver::{Equations, Latches, Mode, Newton, Spectrum};
use crate::store::{Column, TableKind, TableLayout};

/// The most points in a DC or AC sweep.
pub(super) const POINT_LIMIT: f64 = 1e7;

/// A circuit at, or on the way to, an operating point.
pub(super) struct Resting {
    pub assembly: Assembly,
    pub equations: Box<dyn Equations>,
    pub newton: Newton,
    pub state: Vec<f64>,
    latches: Latches,
    is_warm: bool,
}

impl Resting {
    pub fn new(checked: &Checked, probes: &[&Probe], swept: &[usize]) -> Result<Self> {
        let assembly = checked.assemble(probes, swept)?;
        let (state, latches) = (assembly.first_guess(&checked.netlist), Latches::new(assembly.latches()));
        Ok(Self {
            equations: assembly.equations(),
            assembly,
            newton: Newton::default(),
            state,
            latches,
            is_warm: false,
        })
    }

    /// Finds the operating point with some sources set to `levels`, from the last one if there is one.
    pub fn solve(
        &mut self,
        checked: &Checked,
        probes: &[&Probe],
        levels: &[(usize, f64)],
        moment: impl Fn() -> String,
    ) -> Result<()> {
        let Self { equations, newton, latches, state, assembly, .. } = self;
        equations.hold_inputs(levels);
        if !(self.is_warm && newton.follow_rest(&mut **equations, latches, state).is_ok()) {
            *state = assembly.first_guess(&checked.netlist);
            let found =
                newton.find_rest(&mut **equations, &assembly.guesses(&checked.netlist), &[], latches, state);
            found.map_err(|failure| checked.explain(assembly, probes, failure, moment()))?;
        }
        self.is_warm = true;
        Ok(())
    }

    pub fn solved(checked: &Checked, probes: &[&Probe]) -> Result<Self> {
        let mut resting = Self::new(checked, probes, &[])?;
        resting.solve(checked, probes, &[], || "at the operating point".into())?;
        Ok(resting)
    }

    pub fn values(&self) -> Vec<f64> {
        self.assembly.taps.iter().map(|tap| tap.read(&self.state)).collect()
    }

    pub fn unstable_mode(&mut self) -> Option<Mode> {
        const SLOWEST: f64 = 1e-3;
        self.newton.inspect(&mut *self.equations, 0.0, &self.state);
        let layout = self.equations.layout();
        if layout.is_passive {
            None
        } else {
            Spectrum::new(layout, &mut self.newton, SLOWEST).unstable_mode()
        }
    }
}

pub(super) fn operating_point(session: &mut Session, agenda: &Agenda) -> Result<()> {
    let signals = agenda.columns();
    session.begin(TableLayout {
        kind: TableKind::OperatingPoint,
        axis: Column::default(),
        outer: None,
        signals: signals.clone(),
    })?;
    let resting = Resting::solved(session.checked, &agenda.probes)?;
    session.statistics.newton_iterations += resting.newton.iterations;
    let values = resting.values();
    session.push(0.0, &values)?;
    session.operating_point = signals.into_iter().zip(values).collect();
    Ok(())
}

struct Axis {
    column: Column,
    target: Target,
    values: Vec<f64>,
    /// The element, if this is a source that can be adjusted without assembling the circuit again.
    source: Option<usize>,
}

impl Axis {
    fn new(checked: &Checked, sweep: &Resolved) -> Result<Self, Mistake> {
        let name = sweep.label("vary").expect("a checked sweep names what it varies");
        let target = checked.model.target(name)?;
        let unit = checked.model.unit_of(&target);
        for field in ["from", "to", "step"] {
            if let (Entry::Value(value, span), Some(unit)) = (sweep.entry(field), unit)
                && let Some(found) = value.dimension.clash(unit)
            {
                return Err(Mistake::new(*span, unit.misfit(&format!("`{field}`"), found)));
            }
        }
        let (from, span) = (sweep.number("from"), sweep.number("to") - sweep.number("from"));
        let step = sweep.number("step").copysign(span);
        let count = (span / step + 1e-6).floor() + 1.0;
        if count > POINT_LIMIT {
            return Err(Mistake::new(
                sweep.span_of("step"),
                format!("this sweep has more than the limit of {POINT_LIMIT:e} points"),
            ));
        }
        let source = if let Target::Source(index) = target {
            Some(&checked.model.top.elements[index].0.text)
        } else {
            None
        };
        let is_plain =
            |element: &Resolved| element.item("wave").is_some_and(|wave| wave.kind() != Kind::Expression);
        let source = source.and_then(|name| {
            checked
                .netlist
                .elements
                .iter()
                .position(|(known, element)| known.text == *name && is_plain(element))
        });
        Ok(Self {
            column: Column::new(&name.text, unit.unwrap_or(Unit::ONE).to_string()),
            target,
            values: (0..count as usize).map(|index| from + index as f64 * step).collect(),
            source,
        })
    }
}

/// Follows the operating point from each value to the next, so that it shows hysteresis where there is some.
pub(super) fn sweep(session: &mut Session, agenda: &Agenda) -> Result<()> {
    let (checked, probes) = (session.checked, &agenda.probes);
    let sweeps: Vec<&Resolved> =
        std::iter::successors(Some(agenda.analysis), |sweep| sweep.item("outer")).collect();
    let axes: Vec<Axis> = sweeps
        .iter()
        .map(|sweep| Axis::new(checked, sweep))
        .collect::<Result<_, _>>()
        .map_err(|mistake| checked.reject(mistake))?;
    let (inner, outer) = (&axes[0], axes.get(1));
    if axes.len() > 2 || axes.iter().map(|axis| axis.values.len() as f64).product::<f64>() > POINT_LIMIT {
        let message = format!("a DC sweep has at most two axes and {POINT_LIMIT:e} points");
        return Err(checked.reject(Mistake::new(agenda.analysis.span, message)));
    }
    let is_downward = inner.values[0] > inner.values[inner.values.len() - 1];
    let mut measures = agenda.measures.iter().map(|index| &checked.netlist.measures[*index].1);
    if let Some(measure) = measures.find(|measure| is_downward && meters::counts_from_the_start(measure)) {
        return Err(checked.reject(Mistake::new(
            measure.span,
            "only the first or the last crossing of a downward sweep can be measured",
        )));
    }
    let swept: Vec<usize> = axes.iter().filter_map(|axis| axis.source).collect();
    let mut resting = Resting::new(checked, probes, &swept)?;
    session.begin(TableLayout {
        kind: TableKind::DcSweep,
        axis: inner.column.clone(),
        outer: outer.map(|outer| (outer.column.clone(), outer.values.clone())),
        signals: agenda.columns(),
    })?;
    let mut altered: Option<Model> = None;
    let mut rows = Vec::new();
    for outer_value in outer.map_or(&[0.0][..], |outer| &outer.values) {
        for (index, value) in inner.values.iter().enumerate() {
            let point = || axes.iter().zip([*value, *outer_value]);
            if inner.source.is_none() || (index == 0 && outer.is_some_and(|outer| outer.source.is_none())) {
                let model = altered.get_or_insert_with(|| checked.model.clone());
                point().for_each(|(axis, value)| {
                    model.assign(&axis.target, Expr::number(value, agenda.analysis.span))
                });
                resting = reassemble(session, model, &swept, &resting)?;
            }
            let levels: Vec<(usize, f64)> =
                point().filter_map(|(axis, value)| Some((axis.source?, value))).collect();
            let place = |(axis, value): (&Axis, f64)| {
                format!("{} = {}", axis.column.name, quantity(value, &axis.column.unit))
            };
            resting.solve(checked, probes, &levels, || {
                format!("at {}", point().map(place).collect::<Vec<_>>().join(", "))
            })?;
            let values = resting.values();
            session.push(*value, &values)?;
            rows.extend((!agenda.measures.is_empty()).then_some((*value, values)));
        }
    }
    session.statistics.newton_iterations += resting.newton.iterations;
    let mut meters = Meters::new(&checked.netlist, agenda, is_downward);
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    rows.iter().for_each(|(position, values)| meters.observe_point(*position, values));
    meters.finish(&checked.netlist, &inner.column.unit, &mut session.findings);
    Ok(())
}

/// The circuit of an altered model, starting from the last operating point.
fn reassemble(session: &mut Session, model: &Model, swept: &[usize], last: &Resting) -> Result<Resting> {
    let checked = Checked::new(model, Vec::new())?;
    let agenda = Agenda::new(&checked.netlist, session.analysis, session.writer.is_some());
    let mut resting = Resting::new(&checked, &agenda.probes, swept)?;
    session.statistics.newton_iterations += last.newton.iterations;
    resting.is_warm = last.is_warm;
    if last.is_warm {
        resting.assembly.resume(&last.assembly.final_state(&last.state), &mut resting.state);
    }
    Ok(resting)
}
