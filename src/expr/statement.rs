//! Blocks of equations and assignments: one a line or between semicolons, with comments after `#` or `//`.

use super::number::Native;
use super::parse::{is_name_letter, parse};
use super::syntax::{Expr, Operator};
use super::unit::Unit;
use crate::error::{Mistake, Span};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Action {
    /// `dx/dt = value`, or `x' = value`.
    Derivative,
    /// `x = value`
    Define,
    /// `x += value`, and the like.
    Change(Operator),
}

#[derive(Clone, Debug)]
pub(crate) struct Statement {
    pub name: String,
    pub span: Span,
    pub action: Action,
    /// Already divided by any factor before the derivative.
    pub value: Expr,
    /// That of the name, if it is stated after a colon.
    pub unit: Option<Unit>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Statements {
    /// As written, for writing back.
    pub text: String,
    pub list: Vec<Statement>,
}

impl Statements {
    /// Statements that another format has read, with a text to stand for them. None may state a unit.
    pub fn of(list: Vec<Statement>, separator: &str) -> Self {
        let line = |Statement { name, action, value, .. }: &Statement| match action {
            Action::Derivative => format!("d{name}/dt = {value}"),
            Action::Define => format!("{name} = {value}"),
            Action::Change(operator) => format!("{name} {}= {value}", operator.spelling_and_strength().0),
        };
        Self { text: list.iter().map(line).collect::<Vec<_>>().join(separator), list }
    }

    /// Parses `text`, which lies at `offset` in the model's sources.
    pub fn parse(text: &str, offset: usize, mistakes: &mut Vec<Mistake>) -> Self {
        let code = without_comments(text);
        let read = |part: std::ops::Range<usize>| {
            statement(&code[part.clone()], offset + part.start).map_err(|mistake| mistakes.push(mistake)).ok()
        };
        Self { text: text.into(), list: parts(&code).into_iter().filter_map(read).collect() }
    }
}

/// Comments become spaces, so that every position stays as it was.
fn without_comments(text: &str) -> String {
    let blank = |line: &str| {
        let end = ["#", "//"].iter().filter_map(|mark| line.find(mark)).min().unwrap_or(line.len());
        line[..end].to_owned() + &" ".repeat(line.len() - end)
    };
    text.split('\n').map(blank).collect::<Vec<_>>().join("\n")
}

/// The position of the `=` that assigns, rather than compares.
fn equals_sign(text: &str) -> Option<usize> {
    let assigns =
        |at: &usize| !text[..*at].ends_with(['<', '>', '!', '=']) && !text[at + 1..].starts_with('=');
    text.match_indices('=').map(|(at, _)| at).find(assigns)
}

/// A line with no `=` of its own carries on the one before if an operator or a parenthesis joins them.
fn parts(code: &str) -> Vec<std::ops::Range<usize>> {
    const JOINS: &str = "+-−*/^,?<>=&|:";
    let mut parts: Vec<std::ops::Range<usize>> = Vec::new();
    let mut start = 0;
    for line in code.split(['\n', ';']) {
        let (end, words) = (start + line.len(), line.trim());
        let joins = |last: &str| {
            words.starts_with(|first| JOINS.contains(first) || first == ')')
                || last.trim_end().ends_with(|end| JOINS.contains(end) || end == '(')
        };
        match parts.last_mut() {
            _ if words.is_empty() => {}
            Some(last) if equals_sign(line).is_none() && joins(&code[last.clone()]) => last.end = end,
            _ => parts.push(start..end),
        }
        start = end + 1;
    }
    parts
}

pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_alphabetic() || first == '_') && text.chars().all(is_name_letter)
}

/// Splits `tau * dx/dt` or `tau * x'` into the text of the factor and the name.
fn derivative(left: &str) -> Option<(&str, &str)> {
    let (stem, mark) = match left.strip_suffix(['\'', '′']) {
        Some(stem) => (stem, ""),
        None => (left.strip_suffix("dt")?.trim_end().strip_suffix('/')?.trim_end(), "d"),
    };
    let factor = stem.trim_end_matches(is_name_letter);
    let name = stem[factor.len()..].strip_prefix(mark).filter(|name| is_name(name))?;
    Some((factor.trim_end().trim_end_matches('*'), name))
}

fn statement(text: &str, offset: usize) -> Result<Statement, Mistake> {
    let place = |part: &str| offset + (part.as_ptr() as usize - text.as_ptr() as usize);
    let span = |part: &str| Span::new(place(part), part.len());
    let expr = |part: &str| parse(part, place(part), &mut Native);
    let Some(at) = equals_sign(text) else {
        return Err(Mistake::new(span(text.trim()), "this line has no `=`")
            .help("write `dx/dt = ...` or `x = ...`; parameters are listed in `params`"));
    };
    let (left, mut right) = (text[..at].trim(), &text[at + 1..]);
    let mut unit = None;
    if right.matches(':').count() > right.matches('?').count() + right.matches('[').count()
        && let Some((value, stated)) = right.rsplit_once(':')
    {
        let symbol = stated.trim();
        let one = parse(&format!("1 {}", symbol.strip_prefix('1').unwrap_or(symbol)), 0, &mut Native).ok();
        let found = one.and_then(|one| one.literal_unit().or((symbol == "1").then_some(Unit::ONE)));
        unit = Some(found.ok_or_else(|| {
            Mistake::new(span(symbol), "expected a unit after the colon, or 1 for a pure number")
                .help("variables that rest while a neuron is refractory are listed in the spike's `hold`")
        })?);
        right = value;
    }
    let mut value = expr(right)?;
    let changes =
        [('+', Operator::Add), ('-', Operator::Subtract), ('*', Operator::Multiply), ('/', Operator::Divide)];
    let change =
        changes.iter().find_map(|(mark, operator)| Some((left.strip_suffix(*mark)?.trim_end(), *operator)));
    let (name, action) = match (derivative(left), change) {
        (Some((factor, name)), _) => {
            if !factor.is_empty() {
                value = Expr { span: value.span, ..Expr::binary(Operator::Divide, value, expr(factor)?) };
            }
            (name, Action::Derivative)
        }
        (None, Some((name, operator))) => (name, Action::Change(operator)),
        (None, None) => (left, Action::Define),
    };
    if !is_name(name) {
        return Err(Mistake::new(
            span(left),
            "expected a name or a derivative such as `dx/dt` before the `=`",
        )
        .help("functions are defined in the model's `functions`"));
    }
    Ok(Statement { name: name.into(), span: span(name), action, value, unit })
}
