//! Which signals of two records belong together, and how they lie over one another.

use std::ops::Range;

use super::SIDES;
use super::measures::{self, Difference};
use crate::error::Result;
use crate::measure::{Likeness, Outcome, Side, Trace};
use crate::plot::Figure;
use crate::study::subject::Record;

const MOST_PAIRS: usize = 8;
/// A figure of more cycles than this cannot be followed.
const MOST_CYCLES_DRAWN: f64 = 6.0;

/// By `map`; else the rivals of each; else by name; else those that measures read, or all, if they are as many.
pub(in crate::study) fn pair_signals(records: [&Record; 2], map: &[(String, String)]) -> Vec<[String; 2]> {
    let zip = |[first, second]: [Vec<String>; 2]| -> Vec<[String; 2]> {
        let are_as_many = first.len() == second.len();
        first.into_iter().zip(second).filter(|_| are_as_many).map(Into::into).collect()
    };
    if !map.is_empty() {
        return map.iter().cloned().map(Into::into).collect();
    }
    let mut named: Vec<[String; 2]> = records[0]
        .signal_names()
        .into_iter()
        .filter_map(|name| Some([name.clone(), records[1].spelling(&name)?]))
        .collect();
    named.truncate(MOST_PAIRS);
    let mut choices = vec![
        zip(records.map(Record::rivals)),
        named,
        zip(records.map(Record::measured_signals)),
        zip(records.map(Record::signal_names)),
    ];
    choices.retain(|pairs| (1..=MOST_PAIRS).contains(&pairs.len()));
    choices.into_iter().next().unwrap_or_default()
}

pub(super) struct Waves {
    pairs: Vec<[Trace; 2]>,
    /// When a cycle starts in each, if both repeat.
    starts: Option<[f64; 2]>,
    pub periods: Option<[f64; 2]>,
    skip: f64,
    are_tables: [bool; 2],
}

/// The start of the first whole cycle, and the period.
fn cycle(record: &Record, trace: &Trace) -> Option<(f64, f64)> {
    if let Some(found) = record.dominance().filter(|_| record.rivals().contains(&trace.name)) {
        let side = if found.text("left") == Some(&trace.name) { Side::Left } else { Side::Right };
        let first = found.episodes()?.into_iter().find(|episode| episode.side == side);
        if let Some(cycle) = first.map(|episode| episode.onset).zip(found.number("period")) {
            return Some(cycle);
        }
    }
    let found = record.waveform(trace, &mut Vec::new());
    let mut rises =
        found.column("at")?.iter().zip(found.column("rising")?).filter(|(_, rising)| **rising > 0.0);
    Some((*rises.next()?.0, found.number("period")?))
}

impl Waves {
    /// Records that have no measure in common are given those of the waveforms.
    pub fn new(records: &mut [Record; 2], map: &[(String, String)]) -> Result<Self> {
        let names = pair_signals([&records[0], &records[1]], map);
        let pairs: Vec<[Trace; 2]> = names
            .iter()
            .map(|[first, second]| Ok([records[0].trace(first)?, records[1].trace(second)?]))
            .collect::<Result<_>>()?;
        if measures::pairs(&records[0].measures, &records[1].measures).is_empty() {
            for pair in &pairs {
                for (record, trace) in records.iter_mut().zip(pair) {
                    let found =
                        Outcome { name: pair[0].name.clone(), ..record.waveform(trace, &mut Vec::new()) };
                    record
                        .measures
                        .retain(|earlier| earlier.name != found.name && earlier.name != trace.name);
                    record.measures.push(found);
                }
            }
        }
        let cycles = pairs
            .first()
            .and_then(|pair| Some([cycle(&records[0], &pair[0])?, cycle(&records[1], &pair[1])?]));
        let (starts, periods) =
            (cycles.map(|both| both.map(|cycle| cycle.0)), cycles.map(|both| both.map(|cycle| cycle.1)));
        Ok(Self {
            pairs,
            starts,
            periods,
            skip: records[0].skip,
            are_tables: records.each_ref().map(Record::is_table_of_signals),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.pairs.is_empty()
    }

    /// With the second's times stretched and then shifted.
    pub fn overlay(
        &self,
        stretch: f64,
        shift: Option<f64>,
        rescale: bool,
        notes: &mut Vec<String>,
    ) -> Option<Overlay<'_>> {
        let starts = self.starts.filter(|_| shift.is_none());
        let shift = shift.or(starts.map(|[first, second]| first - stretch * second)).unwrap_or(0.0);
        let mut layers = Vec::new();
        for [first, second] in &self.pairs {
            let (moved, is_rescaled) = (
                second.moved(stretch, shift),
                rescale || !measures::are_alike([&first.unit, &second.unit], self.are_tables),
            );
            if is_rescaled && !rescale && layers.is_empty() {
                notes.push(
                    "the signals are in unlike units, so B is rescaled and their levels are not compared"
                        .into(),
                );
            }
            let Some(likeness) =
                Likeness::of([first, &moved], starts.map_or(self.skip, |starts| starts[0]), is_rescaled)
            else {
                notes.push("the signals share no stretch of time; --shift moves the second".into());
                return None;
            };
            layers.push(Layer { first, moved, likeness, counts: rescale || !is_rescaled });
        }
        let span = layers.first()?.likeness.span.clone();
        let drawn = span.start
            ..self
                .periods
                .map_or(span.end, |periods| span.end.min(span.start + MOST_CYCLES_DRAWN * periods[0]));
        Some(Overlay { layers, stretch, shift, span, drawn })
    }
}

struct Layer<'a> {
    first: &'a Trace,
    moved: Trace,
    likeness: Likeness,
    /// Whether the two should have the same levels.
    counts: bool,
}

pub(super) struct Overlay<'a> {
    layers: Vec<Layer<'a>>,
    stretch: f64,
    shift: f64,
    span: Range<f64>,
    drawn: Range<f64>,
}

impl Overlay<'_> {
    /// `paced` is the same with the periods made equal.
    pub fn outcomes(&self, paced: Option<&Self>) -> Vec<Outcome> {
        let outcome = |(index, Layer { first, moved, likeness, .. }): (usize, &Layer)| {
            let outcome = Outcome::new(&first.name)
                .with_text("a", &first.name)
                .with_text("b", &moved.name)
                .with_number("correlation", likeness.correlation, "")
                .with_number("difference", likeness.difference, "")
                .with_number("gain", likeness.gain, "");
            paced.iter().fold(outcome, |outcome, paced| {
                outcome.with_number("rescaled_correlation", paced.layers[index].likeness.correlation, "")
            })
        };
        self.layers.iter().enumerate().map(outcome).collect()
    }

    pub fn alignment(&self) -> Outcome {
        Outcome::new("alignment")
            .with_number("stretch", self.stretch, "")
            .with_number("shift", self.shift, "s")
            .with_number("from", self.span.start, "s")
            .with_number("to", self.span.end, "s")
    }

    pub fn differences(&self) -> impl Iterator<Item = Difference> {
        let difference = |layer: &Layer| Difference {
            what: format!("the waveform of {}", layer.first.name),
            share: layer.likeness.difference,
        };
        self.layers.iter().filter(|layer| layer.counts).map(difference)
    }

    pub fn draw(&self, figure: &mut Figure) {
        let set = |Layer { first, moved, likeness: Likeness { gain, offset, .. }, .. }: &Layer| {
            let values = moved.values.iter().map(|value| gain * value + offset).collect();
            let scaled = if *gain == 1.0 { "" } else { ", rescaled" };
            vec![
                Trace { name: format!("{}: {}", SIDES[0], first.name), ..(*first).clone() },
                Trace {
                    name: format!("{}: {}{scaled}", SIDES[1], moved.name),
                    unit: String::new(),
                    time: moved.time.clone(),
                    values,
                },
            ]
        };
        let heading = match self.stretch {
            1.0 => "Each at its own pace".into(),
            stretch => format!("With B's time stretched by {stretch:.4}"),
        };
        figure.add_overlays(&heading, &self.layers.iter().map(set).collect::<Vec<_>>(), &self.drawn);
    }
}
