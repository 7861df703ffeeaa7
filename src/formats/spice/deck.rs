//! Files to cards: encodings, comments, continuation lines, `.include` and `.lib`.
//!
//! Each file has a plain copy of the same length, in lower case and with everything but its cards blanked out.
//! So a card is one slice however many lines it has, and an offset means the same in the copy and the file.

use std::borrow::Cow;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use foldhash::HashMap;

use super::Parsed;
use super::notes::{Notes, Topic};
use super::text::Text;
use crate::error::{Mistake, Span};
use crate::formats::{SIZE_LIMIT, read_bytes};
use crate::model::Model;

const DEPTH_LIMIT: usize = 64;
/// Counts a card again each time that its file is included.
const CARD_LIMIT: usize = 4_000_000;

/// A byte-order mark overrules the guess. LTspice writes UTF-16 with none, and Latin-1.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let guess = match bytes {
        [_, 0, ..] => UTF_16LE,
        [0, ..] => UTF_16BE,
        _ if str::from_utf8(bytes).is_ok() => UTF_8,
        _ => WINDOWS_1252,
    };
    guess.decode(bytes).0
}

#[derive(Default)]
pub(super) struct Deck {
    /// All files end to end, as the model's sources are.
    written: String,
    plain: String,
    /// In order, with included files in place.
    pub cards: Vec<Span>,
    pub title: String,
    /// The title, read as if it were a card.
    pub title_card: Option<Span>,
}

fn range(span: Span) -> Range<usize> {
    span.start as usize..span.end as usize
}

impl Deck {
    pub fn load(path: &Path, text: &str, model: &mut Model, notes: &mut Notes) -> Parsed<Self> {
        let mut loader = Loader {
            deck: Self::default(),
            model,
            notes,
            files: Vec::new(),
            targets: HashMap::default(),
            chain: vec![(0, None)],
            cards_seen: 0,
            bytes_seen: 0,
        };
        loader.add(path, text)?;
        loader.expand(0, 0..loader.files[0].cards.len())?;
        Ok(loader.deck)
    }

    pub fn card(&self, span: Span) -> Text<'_> {
        Text { text: &self.plain[range(span)], at: span.start as usize }
    }

    /// The text in its own letter case.
    pub fn written(&self, span: Span) -> &str {
        &self.written[range(span)]
    }
}

/// Where the comment starts in a line. A quoted path may hold anything, and `$N_001` is a node of PSpice's.
fn comment_start(line: &[u8], in_control: bool) -> usize {
    let mut is_quoted = false;
    let starts = |at: &usize| {
        let follows_gap = || *at == 0 || matches!(line[*at - 1], b' ' | b',');
        match &line[*at..] {
            [b'"', ..] => is_quoted = !is_quoted,
            _ if is_quoted => {}
            [b';', ..] => return true,
            [b'$', next, ..] if in_control && *next != b' ' => {}
            [b'$', b'n', b'_', ..] => {}
            [b'$', ..] | [b'/', b'/', ..] => return follows_gap(),
            _ => {}
        }
        false
    };
    (0..line.len()).find(starts).unwrap_or(line.len())
}

/// Writes the plain copy of a line. Returns where its words lie.
fn make_plain(written: &str, line: &mut [u8], in_control: bool) -> Range<usize> {
    for byte in line.iter_mut() {
        *byte = if matches!(*byte, b'\t'..=b'\r' | 0x1a) { b' ' } else { byte.to_ascii_lowercase() };
    }
    if !written.is_ascii() {
        for (at, blank) in
            written.match_indices(|letter: char| letter.is_whitespace() || letter == '\u{feff}')
        {
            line[at..at + blank.len()].fill(b' ');
        }
    }
    let start = line.len() - line.trim_ascii_start().len();
    let end = if line.get(start) == Some(&b'*') { start } else { comment_start(line, in_control) };
    line[end..].fill(b' ');
    start..line[..end].trim_ascii_end().len().max(start)
}

struct File {
    path: PathBuf,
    /// The same for every path to the file. That of the deck itself is found only once it includes something.
    identity: Option<PathBuf>,
    cards: Rc<[Span]>,
    /// The cards from each `.lib name` to its `.endl`.
    sections: HashMap<String, Range<usize>>,
}

/// A file, and one of its sections or else all of it.
type Target = (usize, Option<String>);

struct Loader<'m> {
    deck: Deck,
    model: &'m mut Model,
    notes: &'m mut Notes,
    files: Vec<File>,
    /// By the start of the card that includes them.
    targets: HashMap<u32, Option<Target>>,
    chain: Vec<Target>,
    cards_seen: usize,
    bytes_seen: u64,
}

impl Loader<'_> {
    fn add(&mut self, path: &Path, text: &str) -> Parsed<usize> {
        let offset = self.model.sources.add(path.display().to_string(), text.into());
        let mut plain = text.as_bytes().to_vec();
        let mut cards: Vec<Span> = Vec::new();
        let (mut at, mut in_control, mut runs_on) = (0, false, false);
        for written in text.split_inclusive(['\n', '\r']) {
            let line = &mut plain[at..at + written.len()];
            let mut words = make_plain(written, line, in_control);
            let continues = line.get(words.start) == Some(&b'+');
            let next_runs_on = line[words.clone()].ends_with(br"\\");
            if next_runs_on {
                line[words.end - 2..words.end].fill(b' ');
                words.end -= 2;
            }
            let span = Span::new(offset + at + words.start, words.len());
            let is_command = matches!(line[words.clone()], [b'.', b'a'..=b'z', ..]);
            if offset + at == 0 && !is_command {
                self.deck.title = written.trim().trim_start_matches(['*', '\u{feff}']).trim_start().into();
                self.deck.title_card = (!words.is_empty()).then_some(span);
            } else if let Some(card) =
                cards.last_mut().filter(|_| (continues || runs_on) && !words.is_empty())
            {
                line[words.start..][..usize::from(continues)].fill(b' ');
                card.end = span.end;
            } else if !words.is_empty() {
                in_control = line[words.start..].starts_with(if in_control { b".endc" } else { b".cont" })
                    != in_control;
                cards.push(span);
            }
            runs_on = next_runs_on || (runs_on && words.is_empty());
            at += written.len();
        }
        self.deck.plain.extend([str::from_utf8(&plain).expect("whole letters were blanked"), " "]);
        self.deck.written.extend([text, " "]);
        let sections = self.sections(&cards)?;
        self.files.push(File { path: path.to_owned(), identity: None, cards: cards.into(), sections });
        Ok(self.files.len() - 1)
    }

    /// A `.lib` with one argument opens a section if it is the last such before an `.endl`; else it names a file.
    fn sections(&self, cards: &[Span]) -> Parsed<HashMap<String, Range<usize>>> {
        let (mut sections, mut open) = (HashMap::default(), None);
        for (position, mut card) in cards.iter().map(|span| self.deck.card(*span)).enumerate() {
            if card.text.starts_with(".lib") && card.eat(".lib") {
                let name =
                    card.value().filter(|name| card.is_done() && !name.text.contains(['.', '/', '\\']));
                open = name.map(|name| (unquoted(name.text), position)).or(open);
            } else if card.text.starts_with(".endl") {
                let (name, start) =
                    open.take().ok_or_else(|| card.mistake("this `.endl` closes no `.lib`"))?;
                sections.entry(name.into()).or_insert(start + 1..position);
            }
        }
        Ok(sections)
    }

    fn expand(&mut self, file: usize, mut positions: Range<usize>) -> Parsed {
        let cards = self.files[file].cards.clone();
        while let Some(position) = positions.next() {
            let span = cards[position];
            self.cards_seen += 1;
            self.bytes_seen += range(span).len() as u64;
            if self.cards_seen > CARD_LIMIT || self.bytes_seen > SIZE_LIMIT {
                let limits = format!("{CARD_LIMIT} lines or {} MB", SIZE_LIMIT >> 20);
                return Err(self.chain_mistake(span, &format!("the deck expands to more than {limits}")));
            }
            let mut card = self.deck.card(span);
            let keyword =
                if card.text.starts_with('.') { card.word().map_or("", |word| word.text) } else { "" };
            let section = || self.files[file].sections.get(unquoted(card.trimmed().text));
            match keyword {
                ".lib" if let Some(section) = section().filter(|section| section.start > position) => {
                    positions.start = section.end + 1;
                }
                ".lib" | ".inc" | ".incl" | ".include" => {
                    self.include(file, card.trimmed().span(), keyword == ".lib")?
                }
                ".end" if file > 0 => {}
                _ => self.deck.cards.push(span),
            }
        }
        Ok(())
    }

    fn include(&mut self, from: usize, arguments: Span, has_sections: bool) -> Parsed {
        if !self.targets.contains_key(&arguments.start) {
            let target = self.find(from, arguments, has_sections)?;
            self.targets.insert(arguments.start, target);
        }
        let Some(target) = self.targets[&arguments.start].clone() else { return Ok(()) };
        let (index, file) = (target.0, &self.files[target.0]);
        let names = || file.sections.keys().map(String::as_str);
        let positions = match &target.1 {
            Some(section) => file.sections.get(section).cloned().ok_or_else(|| {
                Mistake::new(arguments, format!("{} has no section `{section}`", file.path.display()))
                    .suggest(section, names())
            })?,
            None => 0..file.cards.len(),
        };
        let is_cycle = self.chain.contains(&target);
        self.chain.push(target);
        if is_cycle {
            return Err(self.chain_mistake(arguments, "a file includes itself"));
        }
        if self.chain.len() > DEPTH_LIMIT {
            return Err(self.chain_mistake(arguments, &format!("includes nest more than {DEPTH_LIMIT} deep")));
        }
        self.expand(index, positions)?;
        self.chain.pop();
        Ok(())
    }

    fn find(&mut self, from: usize, arguments: Span, has_sections: bool) -> Parsed<Option<Target>> {
        let written = self.deck.written(arguments);
        let (name, section) = match written.rsplit_once([' ', '\t']) {
            Some((name, section)) if has_sections && !section.contains(['.', '/', '\\']) => {
                (name.trim_end(), Some(unquoted(section).to_ascii_lowercase()))
            }
            _ => (written, None),
        };
        let name = unquoted(name).replace('\\', "/");
        if name.is_empty() {
            return Err(Mistake::new(arguments, "the name of a file is missing here"));
        }
        let beside = self.files[from].path.with_file_name(&name);
        let path = match (name.strip_prefix("~/"), std::env::home_dir()) {
            (Some(within), Some(home)) => home.join(within),
            _ => beside,
        };
        let unreadable = |cause| Mistake::new(arguments, format!("cannot read {}: {cause}", path.display()));
        let identity = match path.canonicalize() {
            Ok(identity) => Some(identity),
            // LTspice names these in every netlist. A model that is then missing is reported where it is used.
            Err(_)
                if ["dio", "bjt", "mos", "jft"]
                    .iter()
                    .any(|kind| name.ends_with(&format!("/standard.{kind}"))) =>
            {
                self.notes.add(Topic::MissingLibrary, &name);
                return Ok(None);
            }
            Err(cause) => return Err(unreadable(cause)),
        };
        if self.files[0].identity.is_none() {
            self.files[0].identity = self.files[0].path.canonicalize().ok();
        }
        if let Some(known) = self.files.iter().position(|file| file.identity == identity) {
            return Ok(Some((known, section)));
        }
        if !path.is_file() {
            return Err(unreadable(std::io::Error::other("it is not an ordinary file")));
        }
        let bytes = read_bytes(&path).map_err(unreadable)?;
        if (self.deck.written.len() + bytes.len()) as u64 > SIZE_LIMIT {
            let problem = format!("the files hold more than {} MB together", SIZE_LIMIT >> 20);
            return Err(self.chain_mistake(arguments, &problem));
        }
        let index = self.add(&path, &decode(&bytes))?;
        self.files[index].identity = identity;
        self.model.files.push(path);
        Ok(Some((index, section)))
    }

    fn chain_mistake(&self, span: Span, problem: &str) -> Mistake {
        let link = |(file, section): &Target| {
            let name = self.files[*file].path.file_name().unwrap_or_default().display();
            section.as_ref().map_or_else(|| name.to_string(), |section| format!("{name} ({section})"))
        };
        Mistake::new(
            span,
            format!("{problem}: {}", self.chain.iter().map(link).collect::<Vec<_>>().join(" → ")),
        )
    }
}

fn unquoted(text: &str) -> &str {
    text.trim_matches(['"', '\''])
}
