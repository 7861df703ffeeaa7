//! One web page that needs no other file, with figures inline. All text is escaped, and the page may run no script.

use std::path::{Path, PathBuf};

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{Figure, arrange, svg};
use crate::error::{Error, Result};
use crate::measure::Outcome;
use crate::store::{Destination, extension};

const STYLE: &str = include_str!("report.css");
const VERDICTS: [&str; 3] = ["holds", "fails", "does not apply"];

/// A table for people to read.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Listing {
    /// What it is about.
    pub title: String,
    /// The first row is the header. A cell's later lines are details of its first.
    pub rows: Vec<Vec<String>>,
}

impl Listing {
    /// A row for each outcome, and a column for each field of the first, unless there is none.
    pub(crate) fn of(title: &str, outcomes: &[Outcome]) -> Option<Self> {
        let names = || outcomes[0].fields.iter().map(|(name, _)| name);
        let row = |outcome: &Outcome| {
            names().map(|name| outcome.get(name).map(ToString::to_string).unwrap_or_default()).collect()
        };
        let header = (!outcomes.is_empty())
            .then(|| names().map(|name| name.trim_start_matches("by.").replace('.', " ")).collect())?;
        Some(Self {
            title: title.into(),
            rows: [header].into_iter().chain(outcomes.iter().map(row)).collect(),
        })
    }
}

pub(crate) struct Report {
    destination: Destination,
    parts: Vec<Markup>,
}

fn cell(text: &str) -> Markup {
    let first = text.lines().next().unwrap_or_default();
    let verdict = VERDICTS.iter().find(|verdict| **verdict == first).map(|verdict| verdict.replace(' ', "-"));
    html! { td class=[verdict] { span { (first) } @for detail in text.lines().skip(1) { small { (detail) } } } }
}

impl Report {
    /// Finds out whether it can be written.
    pub fn new(path: &Path, inputs: &[PathBuf]) -> Result<Self> {
        if !matches!(&*extension(path), "html" | "htm") {
            return Err(Error::input(format!(
                "a report is a web page, so {} should end in .html",
                path.display()
            )));
        }
        Ok(Self { destination: Destination::replacing(path, inputs)?, parts: Vec::new() })
    }

    pub fn add_heading(&mut self, text: &str) {
        self.parts.push(html! { h2 { (text) } });
    }

    pub fn add_paragraph(&mut self, text: &str) {
        self.parts.push(html! { p { (text) } });
    }

    pub fn add_listing(&mut self, Listing { title, rows }: &Listing) {
        let Some((header, rows)) = rows.split_first() else { return };
        self.add_heading(title);
        self.parts.push(html! {
            table {
                thead { tr { @for text in header { th { (text) } } } }
                tbody { @for row in rows { tr { @for text in row { (cell(text)) } } } }
            }
        });
    }

    /// Side by side, where there is room. Nothing is added if all are empty.
    pub fn add_figures(&mut self, heading: &str, figures: &[Figure]) -> Result<()> {
        let drawn = figures
            .iter()
            .filter(|figure| !figure.stacks.is_empty())
            .map(|figure| svg::render(&arrange::arrange(figure)));
        let drawn = drawn
            .collect::<Result<Vec<_>, _>>()
            .map_err(|cause| Error::write(self.destination.path(), cause))?;
        if !drawn.is_empty() {
            self.add_heading(heading);
            self.parts
                .push(html! { div.figures { @for drawing in drawn { figure { (PreEscaped(drawing)) } } } });
        }
        Ok(())
    }

    pub fn write(self, title: &str, notes: &[String]) -> Result<PathBuf> {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:";
                    title { (title) }
                    style { (PreEscaped(STYLE)) }
                }
                body {
                    h1 { (title) }
                    @for part in &self.parts { (part) }
                    @if !notes.is_empty() { h2 { "Notes" } ul { @for note in notes { li { (note) } } } }
                    footer { "Computed by astable " (env!("CARGO_PKG_VERSION")) }
                }
            }
        };
        self.destination.write(page.into_string().as_bytes())
    }
}
