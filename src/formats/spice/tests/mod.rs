//! Text in; RON, numbers or mistakes out. Expected values are ngspice 39's unless a test says otherwise.

mod commands;
mod elements;
mod files;
mod values;
mod writing;

use std::path::Path;

use crate::error::{Error, Result};
use crate::formats::Format;
use crate::model::{Model, flatten};

fn checked((model, mut mistakes): (Model, Vec<crate::error::Mistake>)) -> Result<Model> {
    if !model.damaged {
        mistakes.extend(flatten(&model).1);
    }
    if mistakes.is_empty() { Ok(model) } else { Err(model.sources.reject(mistakes)) }
}

fn parse(format: Format, text: &str) -> Result<Model> {
    checked(format.parse(Path::new("deck.cir"), text)?)
}

fn accepted(format: Format, text: &str) -> Model {
    parse(format, text).unwrap_or_else(|error| panic!("{text}\n{error}"))
}

/// The model of a deck that lacks its title, after a trip through RON as every stored result makes.
fn model(cards: &str) -> Model {
    let first = accepted(Format::Spice, &format!("title\n{cards}\n"));
    let second = accepted(Format::Ron, &ron_of(&first));
    assert_eq!(ron_of(&first), ron_of(&second));
    Model { notes: first.notes, ..second }
}

/// With single quotes, which are easier to expect.
fn ron(cards: &str) -> String {
    ron_of(&model(cards)).replace('"', "'")
}

fn ron_of(model: &Model) -> String {
    Format::Ron.write(model).unwrap()
}

/// Each case is some cards and a piece of their RON.
fn expect_ron(common: &str, cases: &[(&str, &str)]) {
    let failure = |(cards, expected): &(&str, &str)| {
        let found = ron(&format!("{cards}\n{common}"));
        (!found.contains(expected)).then(|| format!("{cards}\nshould give {expected}\n{found}"))
    };
    let failures: Vec<_> = cases.iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Each mistake as the text that it points at, a colon and its message.
fn mistakes(cards: &str) -> Vec<String> {
    let text = format!("title\n{cards}\n");
    let Err(Error::Input(mistakes)) = parse(Format::Spice, &text) else { return Vec::new() };
    let place = |mistake: &crate::Mistake| text.get(mistake.span.start as usize..mistake.span.end as usize);
    mistakes.iter().map(|mistake| format!("{}: {}", place(mistake).unwrap_or(""), mistake.message)).collect()
}

/// Each case is some cards and the start of their only mistake.
fn expect_mistake(common: &str, cases: &[(&str, &str)]) {
    let failure = |(cards, expected): &(&str, &str)| {
        let found = mistakes(&format!("{cards}\n{common}"));
        (found.len() != 1 || !found[0].starts_with(expected))
            .then(|| format!("{cards}\nshould give {expected}\n{found:?}"))
    };
    let failures: Vec<_> = cases.iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn notes(cards: &str) -> String {
    model(cards).notes.join("\n")
}

/// A signal at the operating point.
fn resting(model: &Model, signal: &str) -> f64 {
    let summary = model.check().unwrap_or_else(|error| panic!("{}\n{error}", ron_of(model)));
    summary
        .signals
        .iter()
        .find(|(column, _)| column.name == signal)
        .and_then(|(_, value)| *value)
        .expect(signal)
}

fn is_close(found: f64, expected: f64) -> bool {
    (found - expected).abs() <= 1e-7 * expected.abs() + 1e-12
}

/// Each case is some cards and the voltage that they give the node `a`.
fn expect_voltage<S: AsRef<str>>(cases: impl IntoIterator<Item = (S, f64)>) {
    let failure = |(cards, expected): (S, f64)| {
        let found = resting(&model(cards.as_ref()), "v(a)");
        (!is_close(found, expected))
            .then(|| format!("{}\nshould give {expected}, not {found}", cards.as_ref()))
    };
    let failures: Vec<_> = cases.into_iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
