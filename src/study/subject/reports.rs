//! From a table with a row for each phase that an observer reported, to measures of dominance.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use super::{DataOptions, Group};
use crate::error::{Error, Result};
use crate::expr::Unit;
use crate::formats::table::{Frame, Label, Labels};
use crate::measure::{Outcome, Phase, Reports, Side};

pub(super) const DURATIONS: [&str; 6] =
    ["duration", "durations", "dur", "phase duration", "dominance duration", "dominance time"];
pub(super) const STATES: [&str; 6] = ["state", "percept", "side", "eye", "report", "response"];
const RUNS: [&str; 4] = ["block", "run", "trial", "session"];
const MIXED: [&str; 4] = ["mixed", "mix", "piecemeal", "unclear"];
const GROUP_LIMIT: usize = 10_000;

/// The column that was named, or else one of the usual ones.
pub(super) fn find(frame: &Frame, given: &Option<String>, usual: &[&str]) -> Result<Option<usize>> {
    given.as_ref().map_or_else(|| frame.find(usual), |name| frame.need(name).map(Some))
}

fn order(a: &[Label], b: &[Label]) -> Ordering {
    a.partial_cmp(b).unwrap_or(Ordering::Equal)
}

/// Each row's side, and the names of the two.
fn sides(
    frame: &Frame,
    column: usize,
    reading: &DataOptions,
    notes: &mut Vec<String>,
) -> Result<(Vec<Option<Side>>, [String; 2])> {
    let Labels { distinct, rows } = frame.labels(column)?;
    let (keys, key): (Vec<String>, _) =
        (distinct.iter().map(Label::key).collect(), |text: &String| Label::new(text).key());
    let mixed: Vec<String> = reading.mixed.iter().map(key).collect();
    notes.extend(
        mixed
            .iter()
            .filter(|code| !keys.contains(code))
            .map(|code| format!("no row has the mixed state `{code}`")),
    );
    let mut clear: Vec<usize> = (0..keys.len())
        .filter(|place| !mixed.contains(&keys[*place]) && !MIXED.contains(&&*keys[*place]))
        .collect();
    if clear.len() > 2 {
        let mut counts = vec![0; keys.len()];
        rows.iter().for_each(|place| counts[*place] += 1);
        let rarest = clear.iter().min_by_key(|place| counts[**place]);
        let row = rows.iter().position(|place| Some(place) == rarest).unwrap_or(0);
        let states: Vec<String> = clear
            .iter()
            .take(6)
            .map(|place| format!("`{}` ({} rows)", keys[*place], counts[*place]))
            .collect();
        let problem = format!(
            "there are more than two states: {}; name that of a mixed percept with --mixed",
            states.join(", ")
        );
        return Err(frame.fault(row, column, &problem));
    }
    clear.sort_by(|a, b| order(&[Label::new(&keys[*a])], &[Label::new(&keys[*b])]));
    let mut places = [clear.first().copied(), clear.get(1).copied()];
    for (side, asked) in [&reading.left, &reading.right].into_iter().enumerate() {
        let Some(asked) = asked else { continue };
        let found = places.iter().position(|place| place.is_some_and(|place| keys[place] == key(asked)));
        places.swap(
            side,
            found.ok_or_else(|| Error::input(format!("no clear percept has the state `{asked}`")))?,
        );
    }
    let side = |place: &usize| {
        [Side::Left, Side::Right].into_iter().find(|side| places[*side as usize] == Some(*place))
    };
    Ok((
        rows.iter().map(side).collect(),
        places.map(|place| place.map(|place| keys[place].clone()).unwrap_or_default()),
    ))
}

/// The measures of all the rows, and of each group.
pub(super) fn measure(
    frame: &Frame,
    column: usize,
    reading: &DataOptions,
    notes: &mut Vec<String>,
) -> Result<(Vec<Outcome>, Vec<Group>)> {
    /// No one sees a typical percept for this many seconds.
    const IMPLAUSIBLE: f64 = 100.0;
    let (durations, _) = frame.numbers(column, Some(Unit::SECOND))?;
    if crate::measure::median(durations.iter().copied()) > IMPLAUSIBLE {
        notes.push(format!(
            "the durations are taken as seconds; if they are not, head their column `{} [ms]`",
            frame.name(column)
        ));
    }
    let (sides, names) = match find(frame, &reading.state, &STATES)? {
        Some(states) => sides(frame, states, reading, notes).map(|(sides, names)| (sides, Some(names)))?,
        None if reading.mixed.is_empty() => (vec![Some(Side::Left); frame.rows()], None),
        None => {
            return Err(Error::input(
                "no column of states was found for --mixed to apply to; name it with --state",
            ));
        }
    };
    let labels = |names: &[String]| {
        names.iter().map(|name| frame.labels(frame.need(name)?)).collect::<Result<Vec<_>>>()
    };
    let (blocks, by) = (labels(&reading.block)?, labels(&reading.by)?);
    if let Some(runs) = frame.find(&RUNS)?.filter(|_| blocks.is_empty()) {
        notes.push(format!(
            "every phase counts; if the end of each `{}` cut its last one short, give --block",
            frame.name(runs)
        ));
    }
    let (mut all, mut groups) = (Vec::new(), BTreeMap::<Vec<usize>, Vec<Phase>>::new());
    let (mut ended, mut parts) = (BTreeSet::new(), 0);
    for (row, (&duration, side)) in durations.iter().zip(sides).enumerate() {
        let changes = |labels: &Labels| labels.rows.get(row + 1) != Some(&labels.rows[row]);
        if duration < 0.0 || (duration == 0.0 && side.is_some() && !blocks.iter().any(changes)) {
            return Err(frame.fault(row, column, "a duration must be above zero"));
        }
        if !blocks.iter().any(changes) {
            all.push(Phase { side, duration, run: ended.len() });
            groups.entry(by.iter().map(|labels| labels.rows[row]).collect()).or_default().push(Phase {
                side,
                duration,
                run: parts,
            });
        } else if !ended.insert(blocks.iter().map(|labels| labels.rows[row]).collect::<Vec<_>>()) {
            let problem = "this block has ended before; the rows of each must stand together and in order, and --block must name all the columns that tell them apart";
            return Err(frame.fault(row, frame.need(&reading.block[0])?, problem));
        }
        parts += usize::from(blocks.iter().chain(&by).any(changes));
    }
    if all.iter().all(|phase| phase.side.is_none()) || groups.len() > GROUP_LIMIT {
        return Err(Error::input(match groups.len() {
            ..=GROUP_LIMIT => "no whole phase of a clear percept is left".into(),
            count => format!("--by makes {count} groups, and the limit is {GROUP_LIMIT}"),
        }));
    }
    let outcomes = |phases| vec![Reports { phases, names: names.clone() }.outcome("dominance")];
    let values = |places: Vec<usize>| {
        places.iter().zip(&by).map(|(place, labels)| labels.distinct[*place].clone()).collect()
    };
    let mut groups: Vec<(Vec<Label>, _)> = groups
        .into_iter()
        .filter(|_| !by.is_empty())
        .map(|(places, phases)| (values(places), phases))
        .collect();
    groups.sort_by(|a, b| order(&a.0, &b.0));
    let group = |(values, phases): (Vec<Label>, _)| {
        let by = reading.by.iter().zip(values).fold(Outcome::default(), |by, (name, value)| match value {
            Label::Number(number) => by.with_number(name, number, ""),
            Label::Word(word) => by.with_text(name, &word),
        });
        Group { by, measures: outcomes(phases) }
    };
    Ok((outcomes(all), groups.into_iter().map(group).collect()))
}
