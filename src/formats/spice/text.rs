//! Taking a card apart. Blanks, commas and parentheses all separate its words.

use super::Parsed;
use crate::error::{Mistake, Span};
use crate::expr::is_name_letter;
use crate::model::Name;

/// A stretch of a deck's plain text: a card, a word, or what is left of a card.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Text<'a> {
    pub text: &'a str,
    /// Where it starts among the model's sources.
    pub at: usize,
}

fn is_separator(byte: u8) -> bool {
    matches!(byte, b' ' | b',' | b'(' | b')')
}

/// Tracks whether a scan is inside brackets or quotes.
#[derive(Default)]
struct Nesting {
    depth: usize,
    quote: Option<u8>,
}

impl Nesting {
    /// Takes in the next byte, and returns whether it was met outside all brackets and quotes.
    fn is_outside(&mut self, byte: u8) -> bool {
        let outside = self.depth == 0 && self.quote.is_none();
        match (self.quote, byte) {
            (Some(quote), _) => self.quote = (quote != byte).then_some(quote),
            (None, b'\'' | b'"') => self.quote = Some(byte),
            (None, b'(' | b'{') => self.depth += 1,
            (None, b')' | b'}') => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        outside
    }
}

impl<'a> Text<'a> {
    pub fn span(self) -> Span {
        Span::new(self.at, self.text.len())
    }

    pub fn name(self) -> Name {
        Name::new(self.text, self.span())
    }

    pub fn mistake(self, message: impl Into<String>) -> Mistake {
        Mistake::new(self.span(), message)
    }

    pub fn take(&mut self, length: usize) -> Self {
        let (taken, rest) = self.text.split_at(length);
        let taken = Self { text: taken, at: self.at };
        *self = Self { text: rest, at: self.at + length };
        taken
    }

    fn take_while(&mut self, mut belongs: impl FnMut(u8) -> bool) -> Self {
        self.take(self.text.bytes().position(|byte| !belongs(byte)).unwrap_or(self.text.len()))
    }

    fn filled(self) -> Option<Self> {
        (!self.text.is_empty()).then_some(self)
    }

    pub fn trimmed(mut self) -> Self {
        self.take_while(|byte| byte == b' ');
        Self { text: self.text.trim_end_matches([' ', ',']), ..self }
    }

    pub fn is_done(mut self) -> bool {
        self.take_while(is_separator);
        self.text.is_empty()
    }

    /// A name or a keyword. It may hold parentheses after a hyphen, as KiCad's `Net-(R1-Pad1)` does.
    pub fn word(&mut self) -> Option<Self> {
        self.take_while(is_separator);
        let ends = |byte: u8| is_separator(byte) || matches!(byte, b'=' | b'{' | b'\'');
        let bytes = self.text.as_bytes();
        let end_from = |start: usize| (start..bytes.len()).find(|at| ends(bytes[*at])).unwrap_or(bytes.len());
        let mut end = end_from(0);
        if end > 0 && bytes[end - 1..].starts_with(b"-(") && bytes.get(end_from(end + 1)) == Some(&b')') {
            end = end_from(end_from(end + 1) + 1);
        }
        self.take(end).filled()
    }

    /// The next word, which stays in place. It is empty if there is none.
    pub fn peek(mut self) -> &'a str {
        self.word().map_or("", |word| word.text)
    }

    pub fn eat(&mut self, keyword: &str) -> bool {
        self.peek() == keyword && self.word().is_some()
    }

    pub fn eat_equals(&mut self) -> bool {
        self.take_while(|byte| byte == b' ');
        self.text.starts_with('=') && self.take(1).filled().is_some()
    }

    /// Whether `name =` comes next.
    pub fn is_at_key(mut self) -> bool {
        self.word().is_some() && self.eat_equals()
    }

    /// Whether the parameters of a subcircuit come next. Steps over the keyword that may introduce them.
    pub fn reaches_parameters(&mut self) -> bool {
        let keyword = ["params:", "param:"].into_iter().find(|keyword| self.peek().starts_with(keyword));
        if let Some(keyword) = keyword {
            self.take_while(is_separator);
            self.take(keyword.len());
        }
        keyword.is_some() || self.is_at_key()
    }

    /// A number or an expression that has blanks only inside brackets or quotes.
    pub fn value(&mut self) -> Option<Self> {
        self.take_while(is_separator);
        self.attached_value()
    }

    /// Like [`value`](Self::value), but an opening parenthesis belongs to it.
    pub fn attached_value(&mut self) -> Option<Self> {
        self.take_while(|byte| byte == b' ');
        let mut nesting = Nesting::default();
        self.take_while(|byte| !(nesting.is_outside(byte) && matches!(byte, b' ' | b',' | b')' | b'=')))
            .filled()
    }

    /// An expression that may have blanks anywhere, and ends before the next `name =`.
    pub fn long_value(&mut self) -> Option<Self> {
        let (bytes, mut nesting) = (self.text.as_bytes(), Nesting::default());
        let assigns = |at: usize| {
            bytes[at] == b'='
                && at > 0
                && !b"<>=!".contains(&bytes[at - 1])
                && bytes.get(at + 1) != Some(&b'=')
        };
        let end = (0..bytes.len()).find(|at| nesting.is_outside(bytes[*at]) && assigns(*at));
        let length =
            end.map_or(bytes.len(), |end| self.text[..end].trim_end().trim_end_matches(is_name_letter).len());
        self.take(length).trimmed().filled()
    }

    /// Complains that `what` is not next.
    pub fn lacks(self, what: &str) -> Mistake {
        match self.next_piece() {
            Some(found) => found.mistake(format!("expected {what}, found `{}`", found.text.escape_debug())),
            None => {
                Mistake::new(Span::new(self.at.saturating_sub(1), 1), format!("{what} is missing after this"))
            }
        }
    }

    fn next_piece(mut self) -> Option<Self> {
        self.take_while(is_separator);
        self.take_while(|byte| !is_separator(byte)).filled()
    }

    pub fn need_word(&mut self, what: &str) -> Parsed<Self> {
        let before = *self;
        self.word().filter(|_| !before.is_at_key()).ok_or_else(|| before.lacks(what))
    }

    pub fn node(&mut self) -> Parsed<Name> {
        self.need_word("a node").map(Self::name)
    }

    /// A value that stands alone, so that a comma between digits can only be meant as part of it.
    pub fn need_value(&mut self, what: &str) -> Parsed<Self> {
        let before = *self;
        let value = self.value().ok_or_else(|| before.lacks(what))?;
        self.refuse_comma_after(value)
    }

    fn refuse_comma_after(self, value: Self) -> Parsed<Self> {
        if self.is_at_doubtful_comma(value) { Err(self.comma_mistake()) } else { Ok(value) }
    }

    fn is_at_doubtful_comma(self, before: Self) -> bool {
        matches!(self.text.as_bytes(), [b',', b'0'..=b'9', ..])
            && before.text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.".contains(&byte))
    }

    fn comma_mistake(self) -> Mistake {
        Mistake::new(Span::new(self.at, 1), "a comma cannot stand inside a number").help(
            "write decimals with a point and thousands with no separator; between two values, add a space",
        )
    }

    /// The values up to the first keyword that `ends` accepts, or the first `name =`. They come in groups of
    /// `stride`. A comma between digits is refused where a blank alone separates other values at that place
    /// in the group, as in `sin(0 1,5 1k)`.
    pub fn values(&mut self, stride: usize, ends: impl Fn(&str) -> bool) -> Parsed<Vec<Self>> {
        let (mut values, mut commas, mut blanks) = (Vec::<Self>::new(), [None; 2], [false; 2]);
        while !self.is_at_key() && !ends(self.peek()) {
            let before = *self;
            let Some(value) = self.value() else { break };
            if let Some(previous) = values.last() {
                let place = values.len() % stride;
                blanks[place] |= !before.text[..value.at - before.at].contains(',');
                if before.is_at_doubtful_comma(*previous) && !previous.text.contains('.') {
                    commas[place].get_or_insert(before);
                }
            }
            values.push(value);
        }
        match commas.into_iter().zip(blanks).find_map(|(comma, blank)| comma.filter(|_| blank)) {
            Some(comma) => Err(comma.comma_mistake()),
            None => Ok(values),
        }
    }

    /// `name = value`, where the equals sign is optional.
    pub fn setting(&mut self) -> Parsed<(Self, Self)> {
        let before = *self;
        let key = self.word().ok_or_else(|| before.lacks("the name of a parameter"))?;
        self.eat_equals();
        let value =
            self.attached_value().ok_or_else(|| key.mistake(format!("`{}` has no value", key.text)))?;
        Ok((key, self.refuse_comma_after(value)?))
    }

    /// `name = expression`, where the expression may hold blanks.
    pub fn binding(&mut self) -> Parsed<(Self, Self)> {
        let before = *self;
        let key = self.word().filter(|_| self.eat_equals()).ok_or_else(|| before.lacks("`name = value`"))?;
        Ok((key, self.long_value().ok_or_else(|| key.mistake(format!("`{}` has no value", key.text)))?))
    }

    pub fn finish(self) -> Parsed {
        self.next_piece()
            .map_or(Ok(()), |extra| Err(extra.mistake(format!("unexpected `{}`", extra.text.escape_debug()))))
    }
}

/// The `name = value` pairs of a card. Each is taken out as it is used, so that none can be overlooked.
#[derive(Clone, Default)]
pub(super) struct Settings<'a>(pub Vec<(Text<'a>, Text<'a>)>);

impl<'a> Settings<'a> {
    /// The last value given under any of these names.
    pub fn take(&mut self, names: &[&str]) -> Option<Text<'a>> {
        self.0.extract_if(.., |(key, _)| names.contains(&key.text)).last().map(|(_, value)| value)
    }
}
