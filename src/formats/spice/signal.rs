//! The many ways in which decks name a voltage or a current, and the commands that record them.

use super::Parsed;
use super::algebra::{call, named};
use super::expression::Place;
use super::notes::Topic;
use super::reader::Reader;
use super::text::Text;
use crate::error::{Mistake, Span};
use crate::expr::{Expr, ExprKind};
use crate::model::netlist::View;

/// What follows `v` or `i` in names such as `vdb`, and the native function.
pub(super) const VIEWS: [(&str, &str); 5] =
    [("db", "db"), ("m", "abs"), ("p", "phase"), ("r", "real"), ("i", "imag")];

/// The letters of some elements, SPICE's name for one of their currents, and the terminal that it flows into.
pub(super) const TERMINALS: [(&str, &str, &str); 9] = [
    ("q", "ic", "collector"),
    ("q", "ib", "base"),
    ("q", "ie", "emitter"),
    ("q", "is", "substrate"),
    ("mj", "id", "drain"),
    ("mj", "ig", "gate"),
    ("mj", "is", "source"),
    ("m", "ib", "bulk"),
    ("d", "id", "anode"),
];

fn view(function: &str) -> Option<&'static str> {
    let suffix = function.strip_prefix(['v', 'i'])?;
    VIEWS.iter().find(|row| row.0 == suffix).map(|row| row.1)
}

/// Whether the arguments of a function other than `v` and `i` are nodes or elements.
pub(super) fn is_function(name: &str) -> bool {
    view(name).is_some() || TERMINALS.iter().any(|row| row.1 == name)
}

/// ngspice repeats an element's letter before the path to it: `v.x1.vin`.
pub(super) fn current(element: &str, span: Span) -> Expr {
    let element =
        if element.get(1..3) == Some(".x") && !element.starts_with('x') { &element[2..] } else { element };
    Expr { kind: ExprKind::Current(element.into()), span }
}

pub(super) fn voltage(node: &str, reference: Option<&str>, span: Span) -> Expr {
    Expr { kind: ExprKind::Voltage(node.into(), reference.filter(|node| *node != "0").map(Into::into)), span }
}

fn terminal_current(element: &str, quantity: &str, span: Span) -> Parsed<Expr> {
    let letter = element.rsplit('.').next().and_then(|name| name.chars().next());
    match TERMINALS
        .iter()
        .find(|row| letter.is_some_and(|letter| row.0.contains(letter)) && row.1 == quantity)
    {
        _ if matches!((letter, quantity), (_, "i" | "current") | (Some('d'), "id")) => {
            Ok(current(element, span))
        }
        Some((.., terminal)) => Ok(current(&[element, terminal].join("."), span)),
        None => Err(Mistake::new(span, format!("`{quantity}` of `{element}` cannot be read"))
            .help("only node voltages and the currents into terminals can")),
    }
}

/// `vdb(out)`, `ic(q1)` and the like.
pub(super) fn of_call(function: &str, arguments: &[Expr], span: Span) -> Parsed<Expr> {
    let names: Vec<String> = arguments.iter().map(Expr::to_string).collect();
    match (view(function), function.starts_with('v'), &names[..]) {
        (Some(view), true, [node]) => Ok(call(view, [voltage(node, None, span)])),
        (Some(view), true, [node, reference]) => Ok(call(view, [voltage(node, Some(reference), span)])),
        (Some(view), false, [element]) => Ok(call(view, [current(element, span)])),
        (None, _, [element]) => terminal_current(element, function, span),
        _ => Err(Mistake::new(span, format!("`{function}` is given too many names"))),
    }
}

/// `v1#branch`, `@q1[ic]` or a node.
pub(super) fn of_name(name: &str, span: Span) -> Parsed<Expr> {
    if let Some(element) = name.strip_suffix("#branch") {
        return Ok(current(element, span));
    }
    match name.strip_prefix('@').and_then(|name| name.strip_suffix(']')?.split_once('[')) {
        Some((element, quantity)) => terminal_current(element, quantity, span),
        None => Ok(voltage(name, None, span)),
    }
}

/// The expression inside `db(...)` and the like.
pub(super) fn viewed(expr: &Expr) -> Option<&Expr> {
    match (&expr.kind, expr.operands()) {
        (ExprKind::Call(name, _), [inner]) if View::FUNCTIONS.iter().any(|row| row.0 == name) => Some(inner),
        _ => None,
    }
}

fn collect_signals(expr: &Expr, signals: &mut Vec<Expr>) {
    if super::algebra::is_signal(&expr.kind) {
        signals.push(expr.clone());
    }
    expr.operands().iter().for_each(|operand| collect_signals(operand, signals));
}

/// Whether it is among the signals that are recorded by default.
fn is_default(signal: &Expr) -> bool {
    match &signal.kind {
        ExprKind::Voltage(_, None) => true,
        ExprKind::Current(name) => name.rsplit('.').next().is_some_and(|name| name.starts_with('l')),
        _ => false,
    }
}

impl Reader<'_> {
    /// The next signal of a card, or an expression of signals.
    pub fn signal(&mut self, card: &mut Text) -> Parsed<Expr> {
        let text = card.value().ok_or_else(|| card.lacks("a signal"))?;
        if text.text.contains(['(', '{', '\'']) {
            return self.expr(text, Place::Output);
        }
        if text.text == "time" { Ok(named("time", text.span())) } else { of_name(text.text, text.span()) }
    }

    /// The arguments of `.save`, which `replaces` the default signals, or of `.print`, `.plot` or `.probe`.
    pub fn record(&mut self, mut card: Text, replaces: bool) -> Parsed {
        let analysis = card.peek();
        match analysis {
            "tran" | "ac" | "dc" | "op" => drop(card.word()),
            "noise" | "disto" | "tf" | "sens" | "pz" | "sp" if !replaces => return Ok(()),
            _ => {}
        }
        while !card.is_done() {
            let word = card.peek();
            // The limits of a plot stand in parentheses.
            if !replaces && card.trimmed().text.starts_with('(') {
                card.attached_value().ok_or_else(|| card.lacks("a signal"))?;
            } else if matches!(word, "all" | "allv" | "alli" | "time" | "frequency")
                || card.text.trim_start().starts_with("v(*)")
            {
                card.value();
                self.saves_all |= word.starts_with("all") || word == "v";
                if word == "alli" {
                    self.notes.add(Topic::Command, "alli");
                }
            } else {
                let expr = self.signal(&mut card)?;
                let is_complex = |kind: &ExprKind| matches!(kind, ExprKind::Call(name, _) if name != "abs" && View::FUNCTIONS.iter().any(|row| row.0 == name));
                if analysis == "ac" || super::algebra::contains(&expr, &is_complex) || viewed(&expr).is_some()
                {
                    collect_signals(&expr, &mut self.model.record);
                } else {
                    self.model.record.push(expr);
                }
                self.saves_some |= replaces;
            }
        }
        Ok(())
    }

    pub fn finish_record(&mut self) {
        let (record, mut seen) = (&mut self.model.record, foldhash::HashSet::default());
        let has_all = self.saves_all || !self.saves_some;
        record.retain(|signal| !(has_all && is_default(signal)) && seen.insert(signal.to_string()));
        if has_all && !record.is_empty() {
            record.insert(0, named("all", Span::NONE));
        }
    }
}
