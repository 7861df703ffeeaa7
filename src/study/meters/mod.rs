//! From the measures that a model describes to the meters that take them.

mod check;
mod findings;

use super::agenda::Agenda;
use crate::curve::{Curve, Piece};
use crate::measure::{
    Direction, Dominance, Find, Input, Interval, MeanRate, Meter, Moment, Nth, Samples, Statistic,
    StatisticKind, Waveform, When, Window,
};
use crate::model::netlist::{Entry, Netlist, Resolved};
use crate::model::schema::Kind;
pub(super) use check::{analysis_of, mistakes};
pub(super) use findings::Findings;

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
