//! Sorts lines into the kinds of declaration, with their formulas parsed.

use super::formula::{self, leading_name};
use super::lines::Line;
use super::{Parsed, unsupported};
use crate::error::{Mistake, Span};
use crate::expr::{Expr, Function, is_name};
use crate::model::Name;
use crate::model::network::Direction;

pub(super) type Binding = (Name, Expr);
/// An option or an entry of a set, whose value need not be a number.
pub(super) type Setting = (Name, Name);

pub(super) struct Global {
    pub direction: Direction,
    pub condition: Expr,
    pub assignments: Vec<Binding>,
}

#[derive(Default)]
pub(super) struct Outline {
    /// Those of `par` and of `number`.
    pub parameters: Vec<Binding>,
    pub derived: Vec<Binding>,
    pub functions: Vec<(Name, Function)>,
    pub fixed: Vec<Binding>,
    pub derivatives: Vec<Binding>,
    pub auxiliaries: Vec<Binding>,
    pub wieners: Vec<Name>,
    pub initial: Vec<Binding>,
    pub globals: Vec<Global>,
    pub sets: Vec<(Name, Vec<Setting>)>,
    pub options: Vec<Setting>,
    /// The kinds of line that have no effect here.
    pub idle: Vec<&'static str>,
    /// Those that leave every name defined.
    pub mistakes: Vec<Mistake>,
}

pub(super) const MAPS: &str = "maps (`x(t+1)=` or `meth=discrete`)";

/// XPP would take the number that a formula starts with, and drop the rest without a word.
pub(super) fn number(value: &Name) -> Parsed<Expr> {
    let number = value.text.parse::<f64>().ok().filter(|number| number.is_finite());
    number.map(|number| Expr::number(number, value.span)).ok_or_else(|| {
        Mistake::new(value.span, "expected a plain number")
            .help("XPP works out no formula here; use `!a=...` for a parameter, or `global 0 t {x=...}` for a start")
    })
}

fn word(line: &Line, text: &str) -> Name {
    Name::new(text.trim(), line.span(text.trim()))
}

fn name(line: &Line, text: &str) -> Parsed<Name> {
    let text = text.trim();
    if text.is_empty() || leading_name(text) != text {
        return Err(line.mistake(text, "expected a name: a letter, then letters, digits and `_`"));
    }
    Ok(word(line, text))
}

fn sides<'a>(line: &Line, text: &'a str) -> Parsed<(&'a str, &'a str)> {
    text.split_once('=').ok_or_else(|| line.mistake(text.trim(), "expected a name, `=` and a formula"))
}

fn binding(line: &Line, text: &str) -> Parsed<Binding> {
    let (left, right) = sides(line, text)?;
    Ok((name(line, left)?, formula::parse(line, right)?))
}

/// Entries such as `a=1, b=2 c`. One with no value is zero.
fn settings(line: &Line, mut text: &str) -> Parsed<Vec<Setting>> {
    let is_gap = |letter: char| letter == ',' || letter.is_whitespace();
    let mut settings = Vec::new();
    loop {
        text = text.trim_start_matches(is_gap);
        if text.is_empty() {
            return Ok(settings);
        }
        let (key, rest) =
            text.split_at(text.find(|letter| is_gap(letter) || letter == '=').unwrap_or(text.len()));
        let key = name(line, key)?;
        let mut value = Name::new("0", key.span);
        text = rest;
        if let Some(rest) = rest.trim_start().strip_prefix('=').map(str::trim_start) {
            let (written, rest) = rest.split_at(rest.find(is_gap).unwrap_or(rest.len()));
            (value, text) = (word(line, written), rest);
        }
        settings.push((key, value));
    }
}

fn numbers(line: &Line, text: &str) -> Parsed<Vec<Binding>> {
    settings(line, text)?.into_iter().map(|(name, value)| Ok((name, number(&value)?))).collect()
}

/// Splits `head {body}`.
fn braces<'a>(line: &Line, text: &'a str) -> Parsed<(&'a str, &'a str)> {
    let parts = text.trim_end().strip_suffix('}').and_then(|text| text.rsplit_once('{'));
    parts.ok_or_else(|| line.mistake(text, "expected this to end in assignments between `{` and `}`"))
}

fn global(line: &Line, text: &str) -> Parsed<Global> {
    let (head, body) = braces(line, text)?;
    let (sign, condition) =
        head.split_at(head.find(|mark: char| mark.is_whitespace() || mark == '{').unwrap_or(0));
    let direction = match sign.parse() {
        Ok(1) => Direction::Up,
        Ok(-1) => Direction::Down,
        Ok(0) => Direction::Both,
        _ => return Err(line.mistake(head, "expected a sign (1, -1 or 0), and then a condition")),
    };
    let condition = condition.trim();
    let condition =
        condition.strip_prefix('{').and_then(|inner| inner.strip_suffix('}')).unwrap_or(condition);
    let assignments = body.split(';').filter(|part| !part.trim().is_empty()).map(|part| binding(line, part));
    Ok(Global {
        direction,
        condition: formula::parse(line, condition)?,
        assignments: assignments.collect::<Parsed<_>>()?,
    })
}

impl Outline {
    pub fn add(&mut self, line: &Line, is_element: bool) -> Parsed {
        let text = line.text.trim();
        let (keyword, rest) = text.split_at(leading_name(text).len());
        if let Some(options) = text.strip_prefix('@') {
            self.options.extend(settings(line, options)?);
        } else if let Some(derived) = text.strip_prefix('!') {
            self.derived.push(binding(line, derived)?);
        } else if text.starts_with('{') {
            return Err(unsupported(line.span(text), "the rates of a `markov` process"));
        } else if !keyword.is_empty()
            && rest.starts_with(char::is_whitespace)
            && !rest.trim_start().starts_with(['=', '\'', '(', '/'])
        {
            self.declaration(line, keyword, rest.trim_start())?;
        } else {
            self.equation(line, text, is_element)?;
        }
        Ok(())
    }

    /// XPP reads a keyword no further than it must to tell which it is.
    fn declaration(&mut self, line: &Line, keyword: &str, text: &str) -> Parsed {
        let refuse = |construct| Err(unsupported(line.span(keyword), construct));
        match keyword.as_bytes() {
            [b'p' | b'n', ..] => self.parameters.extend(numbers(line, text)?),
            [b'i', ..] => self.initial.extend(numbers(line, text)?),
            [b'w', ..] => self.wieners.extend(settings(line, text)?.into_iter().map(|(name, _)| name)),
            [b'g', ..] => self.globals.push(global(line, text)?),
            [b'a', ..] => {
                let (left, right) = sides(line, text)?;
                // No formula reads this name, so XPP takes any, such as `P.E.`.
                let label = left.trim().replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
                let name = if is_name(&label) {
                    Name::new(label, line.span(left.trim()))
                } else {
                    name(line, left)?
                };
                self.auxiliaries.push((name, formula::parse(line, right)?));
            }
            [b's', b'e', ..] => {
                let (name, body) = braces(line, text)?;
                self.sets.push((word(line, name), settings(line, body)?));
            }
            [b'b', ..] => self.idle.push("`bdry`"),
            [b'o', b'n', ..] => self.idle.push("`only`"),
            [b's', b'p', ..] => return refuse("`special` sums and convolutions"),
            [b's', b'o', ..] => return refuse("algebraic equations (`solve`)"),
            [b't', ..] => return refuse("tables (`table`)"),
            [b'm', ..] => return refuse("Markov processes (`markov`)"),
            [b'v', ..] => return refuse("Volterra equations (`volterra`)"),
            [b'e', b'x', ..] => return refuse("compiled code (`export`)"),
            [b'o', b'p', ..] => return refuse("files of `options`"),
            _ => return Err(line.mistake(keyword, format!("unknown keyword `{keyword}`"))),
        }
        Ok(())
    }

    fn equation(&mut self, line: &Line, text: &str, is_element: bool) -> Parsed {
        let (left, right) = sides(line, text)?;
        let (left, value) = (left.trim_end(), || formula::parse(line, right));
        let span = line.span(left);
        let quotient = left.split_once('/').filter(|(_, below)| below.trim() == "dt");
        if let Some(state) = left.strip_suffix('\'').or_else(|| quotient?.0.strip_prefix('d')) {
            self.derivatives.push((name(line, state)?, value()?));
        } else if let Some((head, inner)) = left.strip_suffix(')').and_then(|left| left.split_once('(')) {
            let head = name(line, head)?;
            match &*inner.split_whitespace().collect::<String>() {
                "0" if is_element => self.initial.push((head, value()?)),
                "0" => match number(&word(line, right)) {
                    Ok(number) => self.initial.push((head, number)),
                    Err(mistake) => self.mistakes.push(mistake),
                },
                "t+1" => return Err(unsupported(span, MAPS)),
                _ => self
                    .functions
                    .push((head, Function { arguments: arguments(line, inner, span)?, body: value()? })),
            }
        } else if left == "0" {
            return Err(unsupported(span, "algebraic equations (`0=`)"));
        } else {
            self.fixed.push((name(line, left)?, value()?));
        }
        Ok(())
    }
}

fn arguments(line: &Line, text: &str, span: Span) -> Parsed<Vec<String>> {
    const MOST: usize = 20;
    let mut arguments = Vec::new();
    for argument in text.split(',') {
        let argument = name(line, argument)?;
        if arguments.contains(&argument.text) || arguments.len() == MOST {
            return Err(Mistake::new(
                span,
                format!("a function takes up to {MOST} arguments, each with its own name"),
            ));
        }
        arguments.push(argument.text);
    }
    Ok(arguments)
}
