//! The traces that a sweep has kept.

use super::choose::Choice;
use super::figure::{Colour, Figure, Panel, Stack};
use super::scale::with_prefix;
use crate::error::{Mistake, Result, Span};
use crate::store::{Grid, ResultFile, TableKind};

const MOST_KEPT: usize = 12;

/// Some of the points whose traces were kept, laid over one another, signal by signal.
pub(super) fn describe(
    result: &ResultFile,
    grid: &Grid,
    asked: &[&String],
    figure: &mut Figure,
) -> Result<()> {
    let (layout, mut stacks) = (grid.layout(), Vec::<(String, Stack)>::new());
    let count = layout.points().min(MOST_KEPT);
    let mut known: Vec<String> = layout.fields.iter().map(|field| field.column.name.clone()).collect();
    for number in 0..count {
        let share = number as f64 / (count - 1).max(1) as f64;
        let point = (share * (layout.points() - 1) as f64).round() as usize;
        let places = layout
            .coordinates(point)
            .map(|(column, value)| format!("{} = {}", column.name, with_prefix(value, &column.unit)));
        let label = places.collect::<Vec<_>>().join(", ");
        let kept = result.point(point)?;
        for table in kept.tables().iter().filter(|table| table.rows() > 1 && table.layout().outer.is_none()) {
            let names = table.layout().signals.iter().map(|column| &column.name);
            known.extend(names.clone().cloned());
            // The last nodes of a deck are more often its outputs than the first.
            let wanted: Vec<&String> =
                if asked.is_empty() { names.rev().take(2).rev().collect() } else { asked.to_vec() };
            for (name, signal) in wanted.into_iter().filter_map(|name| Some((name, table.place(name)?))) {
                let (choice, kind) =
                    (Choice { table, signals: vec![signal], arrays: Vec::new() }, table.layout().kind);
                let mut stack = if kind == TableKind::AcSweep {
                    choice.bode()?
                } else {
                    choice.curves(0..table.rows())?
                };
                for line in stack.panels.iter_mut().flat_map(Panel::lines_mut).flatten() {
                    (line.label, line.colour) = (label.clone(), Colour::ordered(share));
                }
                let heading = format!("{}: {name}", kind.title());
                match stacks.iter_mut().find(|(known, _)| *known == heading) {
                    Some((_, first)) => {
                        first.panels.iter_mut().zip(&mut stack.panels).for_each(|(all, one)| {
                            all.lines_mut()
                                .zip(one.lines_mut())
                                .into_iter()
                                .for_each(|(all, one)| all.append(one));
                        })
                    }
                    None => stacks.push((heading, stack)),
                }
            }
        }
    }
    if let Some(name) = asked.iter().find(|name| !known.contains(name)) {
        known.sort();
        known.dedup();
        return Err(Mistake::new(Span::NONE, format!("the sweep has no field or signal `{name}`"))
            .suggest(name, known.iter().map(String::as_str))
            .into());
    }
    if !stacks.is_empty() && count < layout.points() {
        figure.remark(format!("Showing the traces of {count} of {} points.", layout.points()));
    }
    figure
        .stacks
        .extend(stacks.into_iter().map(|(heading, stack)| Stack { heading: Some(heading), ..stack }));
    Ok(())
}
