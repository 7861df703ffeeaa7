//! From the measures that a model describes to the meters that take them.

use super::agenda::{self, Agenda};
use crate::curve::{Curve, Piece};
use crate::error::Mistake;
use crate::expr::{Unit, Variable};
use crate::measure::{
    Direction, Dominance, Find, Input, Interval, MeanRate, Meter, Moment, Nth, Outcome, Samples, Statistic,
    StatisticKind, Waveform, When, Window, weights,
};
use crate::model::netlist::{Entry, Netlist, Resolved, Signal};
use crate::model::schema::Kind;
use crate::network::fixed_weights;

/// The index of the analysis that a measure reads; a formula reads none.
pub(super) fn analysis_of(netlist: &Netlist, measure: &Resolved) -> Result<Option<usize>, Mistake> {
    if measure.kind() == Kind::Formula {
        return Ok(None);
    }
    let first_of = |kind| netlist.analyses.iter().position(|analysis| analysis.kind() == kind);
    let Some(wanted) = measure.label("analysis") else {
        return Ok([Kind::Transient, Kind::AcSweep, Kind::DcSweep].into_iter().find_map(first_of));
    };
    let names = agenda::names(netlist);
    let found = names.iter().position(|name| *name == wanted.text && name != "op");
    found.map(Some).ok_or_else(|| {
        Mistake::new(wanted.span, format!("the model has no analysis `{}` to measure", wanted.text))
            .suggest(&wanted.text, names.iter().map(String::as_str))
    })
}

/// The mistakes that depend on which signal and which analysis a measure reads.
pub(super) fn mistakes(netlist: &Netlist) -> Vec<Mistake> {
    let mut mistakes = Vec::new();
    for (_, measure) in &netlist.measures {
        match analysis_of(netlist, measure).map(|index| index.map(|index| &netlist.analyses[index])) {
            Ok(Some(sweep)) if sweep.kind() == Kind::DcSweep && sweep.item("outer").is_some() => {
                mistakes.push(Mistake::new(
                    measure.span,
                    "a measure reads one curve, and a nested sweep has several",
                ));
            }
            Ok(analysis) => {
                let axis = analysis.and_then(|analysis| match analysis.kind() {
                    Kind::Transient => Some(Unit::SECOND),
                    Kind::AcSweep => Some(Unit::HERTZ),
                    _ => None,
                });
                check_units(measure, axis, &mut mistakes);
            }
            Err(mistake) => mistakes.push(mistake),
        }
    }
    mistakes
}

fn check_units(item: &Resolved, axis: Option<Unit>, mistakes: &mut Vec<Mistake>) {
    let mut level = None;
    for (field, entry) in item.schema.fields.iter().zip(&item.entries) {
        let clash = match entry {
            Entry::Probe(probe) => {
                let (earlier, unit) = (level, probe.value.dimension.unit());
                level = level.or(unit);
                earlier.zip(unit).filter(|(earlier, unit)| earlier != unit)
            }
            Entry::Value(value, _) if item.kind() != Kind::Formula => {
                let expected = match field.name {
                    "level" | "margin" => level,
                    "nth" => None,
                    _ => axis,
                };
                expected.and_then(|expected| Some((expected, value.dimension.clash(expected)?)))
            }
            Entry::Item(moment) => {
                check_units(moment, axis, mistakes);
                None
            }
            _ => None,
        };
        if let Some((expected, found)) = clash {
            let message =
                format!("`{}` must be {}, but this is {}", field.name, expected.describe(), found.describe());
            mistakes.push(Mistake::new(item.span_of(field.name), message));
        }
        if field.name == "nth" && item.optional("nth").is_some_and(|nth| nth < -1.0) {
            mistakes.push(Mistake::new(item.span_of("nth"), "`nth` counts from 1, or is -1 for the last"));
        }
    }
}

/// The meters of one analysis.
pub(super) struct Meters {
    list: Vec<(usize, Box<dyn Meter>)>,
    /// The last row, for analyses that give points instead of pieces.
    last: Option<(f64, Vec<Curve>)>,
}

impl Meters {
    /// `is_reversed` says that the points will be given in the opposite order to that in which they were found.
    pub fn new(netlist: &Netlist, agenda: &Agenda, is_reversed: bool) -> Self {
        let builder = Builder { agenda, is_reversed };
        Self {
            list: agenda
                .measures
                .iter()
                .filter(|index| reads_signals(&netlist.measures[**index].1))
                .map(|index| (*index, builder.meter(&netlist.measures[*index].1)))
                .collect(),
            last: None,
        }
    }

    pub fn observe(&mut self, piece: &Piece) {
        self.list.iter_mut().for_each(|(_, meter)| meter.observe(piece));
    }

    /// Joins the point to the last by straight lines.
    pub fn observe_point(&mut self, position: f64, values: &[f64]) {
        if self.list.is_empty() {
            return;
        }
        let (start, mut curves) = self
            .last
            .take()
            .unwrap_or_else(|| (position, values.iter().map(|value| Curve::constant(*value)).collect()));
        curves.iter_mut().zip(values).for_each(|(curve, value)| *curve = Curve::line(curve.first(), *value));
        if position > start {
            self.observe(&Piece { start, end: position, curves: &curves });
        }
        curves.iter_mut().zip(values).for_each(|(curve, value)| *curve = Curve::constant(*value));
        self.last = Some((position, curves));
    }

    pub fn finish(self, netlist: &Netlist, axis_unit: &str, findings: &mut Findings) {
        for (index, meter) in self.list {
            findings.outcomes[index] =
                Some(meter.finish(&netlist.measures[index].0.text, axis_unit, &mut findings.notes));
        }
    }
}

fn reads_signals(measure: &Resolved) -> bool {
    !measure.entries.iter().any(|entry| matches!(entry, Entry::Neurons(_) | Entry::Projection(_)))
}

pub(super) fn window(measure: &Resolved) -> Window {
    Window {
        from: measure.optional("skip").unwrap_or(f64::NEG_INFINITY),
        to: measure.optional("until").unwrap_or(f64::INFINITY),
    }
}

/// The measures of weights, each with its projection.
pub(super) fn weighed(netlist: &Netlist, agenda: &Agenda) -> impl Iterator<Item = (usize, usize)> {
    agenda.measures.iter().filter_map(|index| match netlist.measures[*index].1.entries[0] {
        Entry::Projection(projection) => Some((*index, projection)),
        _ => None,
    })
}

struct Builder<'a> {
    agenda: &'a Agenda<'a>,
    is_reversed: bool,
}

impl Builder<'_> {
    fn input(&self, item: &Resolved, field: &str) -> Input {
        let Entry::Probe(probe) = item.entry(field) else {
            unreachable!("a checked measure has its signals")
        };
        let index = self.agenda.probes.iter().position(|known| known.name.text == probe.name.text);
        Input {
            index: index.expect("the agenda lists every measured signal"),
            name: probe.name.text.clone(),
            unit: probe.unit(),
        }
    }

    fn moment(&self, measure: &Resolved, field: &str) -> Moment {
        let moment = measure.item(field).expect("a checked measure has its moments");
        let direction = match (moment.kind(), self.is_reversed) {
            (Kind::At, _) => return Moment::At(moment.number("value")),
            (Kind::Rise, false) | (Kind::Fall, true) => Direction::Rising,
            (Kind::Rise, true) | (Kind::Fall, false) => Direction::Falling,
            _ => Direction::Either,
        };
        let nth = moment.number("nth") * if self.is_reversed { -1.0 } else { 1.0 };
        Moment::Crossing {
            signal: self.input(moment, "signal"),
            level: moment.number("level"),
            direction,
            nth: if nth < 0.0 { Nth::Last } else { Nth::Number(nth as u64) },
            after: moment.optional("after").unwrap_or(f64::NEG_INFINITY),
        }
    }

    fn meter(&self, measure: &Resolved) -> Box<dyn Meter> {
        let signal = || self.input(measure, "signal");
        let window = || window(measure);
        let statistic = match measure.kind() {
            Kind::Dominance => {
                return Box::new(Dominance::new(
                    self.input(measure, "left"),
                    self.input(measure, "right"),
                    window(),
                    measure.optional("margin"),
                ));
            }
            Kind::Waveform => return Box::new(Waveform::new(signal(), window(), measure.optional("level"))),
            Kind::Rate => return Box::new(MeanRate::new(self.input(measure, "of"), window())),
            Kind::Samples => {
                return Box::new(Samples::new(
                    signal(),
                    measure.rows("at").map(|rows| rows.numbers.clone()).unwrap_or_default(),
                ));
            }
            Kind::When => return Box::new(When::new(self.moment(measure, "moment"))),
            Kind::Find => return Box::new(Find::new(signal(), self.moment(measure, "moment"))),
            Kind::Slope => return Box::new(Find::slope(signal(), self.moment(measure, "moment"))),
            Kind::Interval => {
                return Box::new(Interval::new(self.moment(measure, "from"), self.moment(measure, "to")));
            }
            Kind::Mean => StatisticKind::Mean,
            Kind::Rms => StatisticKind::Rms,
            Kind::Min => StatisticKind::Min,
            Kind::Max => StatisticKind::Max,
            Kind::PeakToPeak => StatisticKind::PeakToPeak,
            Kind::Integral => StatisticKind::Integral,
            Kind::MinAt => StatisticKind::MinAt,
            Kind::MaxAt => StatisticKind::MaxAt,
            other => unreachable!("{other:?} is not taken by a meter"),
        };
        Box::new(Statistic::new(signal(), window(), statistic))
    }
}

/// Whether a measure counts crossings in a way that cannot be turned around for a downward sweep.
pub(super) fn counts_from_the_start(measure: &Resolved) -> bool {
    let mut moments = measure
        .entries
        .iter()
        .filter_map(|entry| if let Entry::Item(moment) = entry { Some(moment) } else { None });
    moments.any(|moment| {
        moment.kind() != Kind::At && (moment.number("nth") > 1.0 || moment.optional("after").is_some())
    })
}

/// What the analyses of one run have found so far.
pub(super) struct Findings {
    pub outcomes: Vec<Option<Outcome>>,
    pub notes: Vec<String>,
}

impl Findings {
    pub fn new(netlist: &Netlist, notes: Vec<String>) -> Self {
        Self { outcomes: vec![None; netlist.measures.len()], notes }
    }

    pub fn add_weights(
        &mut self,
        netlist: &Netlist,
        measure: usize,
        projection: usize,
        synapses: &[(usize, usize, f64)],
    ) {
        let unit = netlist.network.projection(projection).weight_dimension.symbol();
        let column = |value: fn(&(usize, usize, f64)) -> f64| synapses.iter().map(value).collect();
        let (sources, targets) = (column(|synapse| synapse.0 as f64), column(|synapse| synapse.1 as f64));
        self.outcomes[measure] = Some(weights(
            &netlist.measures[measure].0.text,
            &unit,
            sources,
            targets,
            column(|synapse| synapse.2),
        ));
    }

    /// Takes the measures of those weights that no rule has changed.
    pub fn add_fixed_weights(&mut self, netlist: &Netlist, agenda: &Agenda) -> Result<(), Mistake> {
        for (measure, projection) in weighed(netlist, agenda) {
            if self.outcomes[measure].is_none() {
                self.add_weights(netlist, measure, projection, &fixed_weights(&netlist.network, projection)?);
            }
        }
        Ok(())
    }

    /// Works out the formulas, and gives every outcome in the order of the model.
    pub fn conclude(mut self, netlist: &Netlist) -> (Vec<Outcome>, Vec<String>) {
        for (index, (name, measure)) in
            netlist.measures.iter().enumerate().filter(|(_, each)| each.1.kind() == Kind::Formula)
        {
            let value = self.formula(netlist, measure);
            self.outcomes[index] = Some(Outcome::single(&name.text, value, "", &mut self.notes));
        }
        (self.outcomes.into_iter().flatten().collect(), self.notes)
    }

    fn formula(&self, netlist: &Netlist, measure: &Resolved) -> Result<f64, String> {
        let missing = std::cell::Cell::new(None);
        let value = netlist.graph.evaluate(measure.term("value"), &|variable| {
            let signal = if let Variable::Signal(signal) = variable {
                netlist.signals.get(signal as usize)
            } else {
                None
            };
            let Some(Signal::Reading { measure, field }) = signal else {
                missing.set(Some("a formula reads other measures, not time or signals".into()));
                return f64::NAN;
            };
            self.outcomes[*measure].as_ref().and_then(|outcome| outcome.number(&field.text)).unwrap_or_else(
                || {
                    missing.set(Some(format!(
                        "`{}` has no number `{}`",
                        netlist.measures[*measure].0.text, field.text
                    )));
                    f64::NAN
                },
            )
        });
        missing
            .take()
            .or_else(|| (!value.is_finite()).then(|| "the result is not a finite number".into()))
            .map_or(Ok(value), Err)
    }
}
