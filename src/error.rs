//! What can go wrong, and how it is shown to the person who can fix it.

use std::fmt;
use std::path::{Path, PathBuf};

use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, NamedSource, Report};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Any failure of the library.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The model, a setting or an argument is wrong.
    #[error("{0}")]
    Input(Mistakes),
    /// The equations could not be solved.
    #[error("{0}")]
    Run(Box<Breakdown>),
    /// The run was stopped from outside.
    #[error("interrupted{}", partial_note(partial))]
    Interrupted {
        /// The file that holds what was done, if there is one.
        partial: Option<PathBuf>,
    },
    /// An input file is missing, unreadable or not of the kind expected.
    #[error("cannot read {}: {cause}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// Why not.
        cause: String,
    },
    /// An output file could not be written. Any earlier file of that name is intact.
    #[error("cannot write {}: {cause}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// Why not.
        cause: String,
    },
}

/// Where and why a run failed.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Breakdown {
    /// The simulated time in seconds; zero outside a transient.
    pub time: f64,
    /// When it failed, in words, such as `at t = 1.5 ms`.
    pub moment: String,
    /// The node at which the equations were furthest from solved.
    pub node: Option<String>,
    /// The element most likely to be behind it.
    pub device: Option<String>,
    /// What went wrong.
    pub cause: String,
    /// The file that holds what was done, if there is one.
    pub partial: Option<PathBuf>,
}

fn partial_note(partial: &Option<PathBuf>) -> String {
    partial.as_ref().map(|path| format!("\nwhat was done is in {}", path.display())).unwrap_or_default()
}

impl fmt::Display for Breakdown {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "the run failed {}", self.moment)?;
        for (what, name) in [("node", &self.node), ("device", &self.device)] {
            name.iter().try_for_each(|name| write!(formatter, ", {what} `{name}`"))?;
        }
        write!(formatter, ": {}{}", self.cause, partial_note(&self.partial))
    }
}

impl Error {
    /// A mistake that belongs to no line of a file.
    pub(crate) fn input(message: impl Into<String>) -> Self {
        Mistake::new(Span::NONE, message).into()
    }

    pub(crate) fn read(path: &Path, cause: impl fmt::Display) -> Self {
        Self::Read { path: path.to_owned(), cause: cause.to_string() }
    }

    pub(crate) fn write(path: &Path, cause: impl fmt::Display) -> Self {
        Self::Write { path: path.to_owned(), cause: cause.to_string() }
    }
}

impl From<Mistake> for Error {
    fn from(mistake: Mistake) -> Self {
        Sources::default().reject(vec![mistake])
    }
}

/// A stretch of source text, as byte offsets into all of a model's [`Sources`] laid end to end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub const NONE: Self = Self { start: u32::MAX, end: u32::MAX };

    pub fn new(start: usize, length: usize) -> Self {
        Self { start: start as u32, end: (start + length) as u32 }
    }

    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Self) -> Self {
        Self { start: self.start, end: last.end.max(self.end) }
    }
}

/// One mistake in the input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mistake {
    pub(crate) span: Span,
    /// The cause, in a sentence.
    pub message: String,
    /// What to do about it, such as the name that was probably meant.
    pub help: Option<String>,
}

impl Mistake {
    pub(crate) fn new(span: Span, message: impl Into<String>) -> Self {
        Self { span, message: message.into(), help: None }
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Offers the nearest of `known` to `name`, or else lists them if they are few.
    pub(crate) fn suggest<'a>(self, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<&str> = known.into_iter().collect();
        match near_miss(name, known.iter().copied()) {
            Some(nearest) => self.help(format!("did you mean `{nearest}`?")),
            None if (1..=24).contains(&known.len()) => {
                self.help(format!("the choices are {}", known.join(", ")))
            }
            None => self,
        }
    }
}

/// The candidate that `name` is most likely a misspelling of.
pub(crate) fn near_miss<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST_COMPARED: usize = 100;
    let allowed = name.chars().count().div_ceil(3);
    let lower = name.to_lowercase();
    known
        .into_iter()
        .filter(|other| *other != name && other.len() <= LONGEST_COMPARED)
        .filter(|other| other.len().abs_diff(name.len()) <= allowed)
        .map(|other| (strsim::osa_distance(&lower, &other.to_lowercase()), other))
        .filter(|(distance, _)| *distance <= allowed)
        .min_by(|a, b| {
            a.0.cmp(&b.0).then(strsim::jaro_winkler(name, b.1).total_cmp(&strsim::jaro_winkler(name, a.1)))
        })
        .map(|(_, other)| other)
}

/// The texts that a model was read from: its file, what that includes, and overrides.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sources {
    texts: Vec<Source>,
}

#[derive(Clone, Debug)]
struct Source {
    name: String,
    text: std::sync::Arc<str>,
    offset: usize,
}

impl Sources {
    /// Registers a text and returns the offset that its spans start from.
    pub fn add(&mut self, name: impl Into<String>, text: std::sync::Arc<str>) -> usize {
        let offset = self.texts.last().map_or(0, |last| last.offset + last.text.len() + 1);
        self.texts.push(Source { name: name.into(), text, offset });
        offset
    }

    fn containing(&self, span: Span) -> Option<&Source> {
        let start = span.start as usize;
        self.texts.iter().find(|source| (source.offset..=source.offset + source.text.len()).contains(&start))
    }

    /// The error that reports `mistakes` in the order of the text.
    pub fn reject(&self, mut mistakes: Vec<Mistake>) -> Error {
        mistakes.sort_by_key(|mistake| mistake.span);
        mistakes.dedup();
        Error::Input(Mistakes { sources: self.clone(), list: mistakes })
    }
}

/// Every mistake found in one pass. Displaying it shows each with its line.
pub struct Mistakes {
    sources: Sources,
    list: Vec<Mistake>,
}

impl Mistakes {
    /// Past this many, checking stops: later ones are mostly echoes, and each costs a search for near misses.
    pub(crate) const LIMIT: usize = 100;

    /// The mistakes, in the order of the text.
    pub fn iter(&self) -> impl Iterator<Item = &Mistake> {
        self.list.iter()
    }

    fn report(&self, mistake: &Mistake) -> Report {
        const WIDEST_LINE_SHOWN: usize = 500;
        let mut diagnostic = MietteDiagnostic::new(&mistake.message);
        diagnostic.help = mistake.help.clone();
        let Some(source) = self.sources.containing(mistake.span) else { return Report::new(diagnostic) };
        let text = &*source.text;
        let start = text.floor_char_boundary(mistake.span.start as usize - source.offset);
        let line_start = text[..start].rfind('\n').map_or(0, |at| at + 1);
        let line_end = text[start..].find('\n').map_or(text.len(), |at| start + at);
        let before = text[..line_start].rsplit('\n').take(2);
        if before.chain(text[line_start..].split('\n').take(2)).any(|line| line.len() > WIDEST_LINE_SHOWN) {
            let line = text[..start].matches('\n').count() + 1;
            let column = text[line_start..start].chars().count() + 1;
            diagnostic.message = format!("{}:{line}:{column}: {}", source.name, mistake.message);
            return Report::new(diagnostic);
        }
        let end = text.ceil_char_boundary((mistake.span.end as usize - source.offset).clamp(start, line_end));
        Report::new(diagnostic.with_label(LabeledSpan::underline(start..end)))
            .with_source_code(NamedSource::new(&source.name, source.text.clone()))
    }
}

/// The whole texts would bury the mistakes.
impl fmt::Debug for Mistakes {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "\n{self}")
    }
}

impl fmt::Display for Mistakes {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let handler = GraphicalReportHandler::new_themed(GraphicalTheme::unicode_nocolor())
            .with_context_lines(1)
            .with_wrap_lines(false);
        for mistake in self.list.iter().take(Self::LIMIT) {
            handler.render_report(formatter, self.report(mistake).as_ref())?;
        }
        match self.list.len() {
            0 | 1 => Ok(()),
            count if count < Self::LIMIT => write!(formatter, "{count} mistakes"),
            _ => write!(formatter, "stopped after {} mistakes", Self::LIMIT),
        }
    }
}
