//! A model as a family of smooth, steady systems, one for each value of its parameters.

use std::cell::RefCell;
use std::ops::ControlFlow;

use super::agenda::Agenda;
use super::checked::Checked;
use super::run::RunOptions;
use crate::bifurcation::{Family, Member, Place};
use crate::circuit::Assembly;
use crate::curve::Piece;
use crate::error::{Error, Result, Span};
use crate::expr::Expr;
use crate::model::catalog::TOLERANCE;
use crate::model::netlist::Probe;
use crate::model::schema::Kind;
use crate::model::{Item, Model, Value, Varied, between};
use crate::solver::{Ending, Tap};

/// A parameter, with the ends of its range in rising order.
pub(super) struct Interval {
    pub varied: Varied,
    pub ends: [f64; 2],
    pub is_logarithmic: bool,
}

impl Interval {
    pub fn value(&self, share: f64) -> f64 {
        between(self.ends, share, self.is_logarithmic)
    }
}

pub(super) struct Variants<'a> {
    model: RefCell<Model>,
    pub ranges: Vec<Interval>,
    has_duration: bool,
    options: &'a RunOptions,
}

/// The model with one transient, and without whatever would put it on a clock by choice.
pub(super) fn unclocked(model: &Model) -> Model {
    let mut model = Model { study: None, ..model.clone() };
    let own = model.analyses.iter().find(|analysis| analysis.kind() == Kind::Transient).cloned();
    let mut transient = own.unwrap_or_else(|| Item::new(Kind::Transient, Span::NONE));
    for (field, value) in [("duration", 1.0), ("tolerance", TOLERANCE)] {
        if transient.get(field).is_none() {
            transient.set(field, Value::Expr(Expr::number(value, Span::NONE)));
        }
    }
    transient.remove_clock();
    let defined =
        model.network.neurons.iter_mut().chain(&mut model.network.populations).map(|(_, item)| item);
    defined.chain(&mut model.equations).for_each(|item| drop(item.remove("method")));
    model
        .measures
        .retain(|(_, measure)| measure.kind() != Kind::Formula && measure.get("analysis").is_none());
    model.analyses = vec![transient];
    model
}

/// Those that are measured, and then those that are recorded.
pub(super) fn probes<'a>(checked: &'a Checked) -> Vec<&'a Probe> {
    let measured = Agenda::new(&checked.netlist, 0, false).probes;
    let is_new = |probe: &&Probe| measured.iter().all(|known| known.name.text != probe.name.text);
    let others: Vec<_> =
        checked.netlist.record.iter().chain(&checked.netlist.array_probes).filter(is_new).collect();
    [measured, others].concat()
}

/// With its inputs steady.
pub(super) fn assemble(checked: &Checked, probes: &[&Probe]) -> Result<Assembly> {
    if let Some(reason) = &checked.clock_reason {
        return Err(Error::input(format!(
            "this needs a model that is solved under error control, but {reason}"
        )));
    }
    let mut assembly = checked.assemble(probes, &[])?;
    assembly.steady_inputs();
    Ok(assembly)
}

pub(super) fn member(checked: &Checked, assembly: Assembly) -> Member {
    let mut equations = assembly.equations();
    equations.hold_inputs(&[]);
    let (state, guesses) = (assembly.first_guess(&checked.netlist), assembly.guesses(&checked.netlist));
    Member { equations, state, guesses, latches: assembly.latches(), taps: assembly.taps }
}

impl<'a> Variants<'a> {
    pub fn new(model: &Model, ranges: Vec<Interval>, options: &'a RunOptions) -> Self {
        let has_duration = model.analyses.iter().any(|analysis| analysis.kind() == Kind::Transient);
        Self { model: unclocked(model).into(), ranges, has_duration, options }
    }

    pub fn with<T>(&self, place: Place, work: impl FnOnce(&Checked, Assembly) -> T) -> Result<T> {
        let mut model = self.model.borrow_mut();
        self.ranges
            .iter()
            .zip(place)
            .for_each(|(range, share)| range.varied.assign(&mut model, range.value(share)));
        let checked = Checked::new(&model, Vec::new())?;
        Ok(work(&checked, assemble(&checked, &probes(&checked))?))
    }
}

impl Family for Variants<'_> {
    fn member(&self, place: Place) -> Option<Member> {
        self.with(place, member).ok()
    }

    fn simulate(
        &self,
        place: Place,
        duration: f64,
        observer: &mut dyn FnMut(&Piece) -> ControlFlow<()>,
    ) -> bool {
        /// A run that is long enough to look at may be too short to settle.
        const LONGER: f64 = 3.0;
        let simulate = |checked: &Checked, assembly: Assembly| {
            let mut task = assembly.task(&checked.netlist, &checked.netlist.analyses[0]);
            task.duration = if self.has_duration { LONGER * task.duration } else { duration };
            task.taps = (0..task.state.len() as u32).map(|plus| Tap { plus, minus: 0, gain: 1.0 }).collect();
            let reports = Assembly::simulate(&[&assembly], vec![task], &mut |_, piece| observer(piece));
            !matches!(reports[0].ending, Ending::Failed(_))
        };
        self.with(place, simulate).unwrap_or(false)
    }

    fn is_interrupted(&self) -> bool {
        self.options.is_interrupted()
    }
}
