//! The mistakes in a measure that only its analysis shows.

use crate::error::Mistake;
use crate::expr::Unit;
use crate::model::netlist::{Entry, Netlist, Resolved};
use crate::model::schema::Kind;
use crate::study::agenda::{self};

/// The index of the analysis that a measure reads; a formula reads none.
pub(in crate::study) fn analysis_of(netlist: &Netlist, measure: &Resolved) -> Result<Option<usize>, Mistake> {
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
pub(in crate::study) fn mistakes(netlist: &Netlist) -> Vec<Mistake> {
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
            let message = expected.misfit(&format!("`{}`", field.name), found);
            mistakes.push(Mistake::new(item.span_of(field.name), message));
        }
        if field.name == "nth" && item.optional("nth").is_some_and(|nth| nth < -1.0) {
            mistakes.push(Mistake::new(item.span_of("nth"), "`nth` counts from 1, or is -1 for the last"));
        }
    }
}
