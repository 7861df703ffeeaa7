//! SPICE's functions in native terms, and those that a deck defines.

use super::Parsed;
use super::algebra::{binary_with, call, call_with, size};
use super::expression::{Place, Translator};
use super::outline::{Definition, Sort};
use super::reader::{Reader, Task};
use crate::error::{Mistake, Span};
use crate::expr::{Expr, ExprKind, Function, Operator, builtin_names, is_name_letter};
use crate::model::Name;
use crate::model::netlist::View;

/// How many operations may be added to a deck by translations that mention an argument more than once.
const COPY_LIMIT: usize = 2_000_000;

/// Functions that differ from a native one only in name.
const RENAMED: [(&str, &str); 13] = [
    ("log", "ln"),
    ("arctan", "atan"),
    ("arcsin", "asin"),
    ("arccos", "acos"),
    ("sgn", "sign"),
    ("stp", "step"),
    ("uramp", "ramp"),
    ("int", "trunc"),
    ("ternary_fcn", "if"),
    ("tbl", "table"),
    ("mag", "abs"),
    ("ph", "phase"),
    ("img", "imag"),
];

const COMPARISONS: [(&str, Operator); 6] = [
    ("eq0", Operator::Equal),
    ("ne0", Operator::NotEqual),
    ("gt0", Operator::Greater),
    ("lt0", Operator::Less),
    ("ge0", Operator::GreaterOrEqual),
    ("le0", Operator::LessOrEqual),
];

const RANDOM: [&str; 10] =
    ["agauss", "gauss", "aunif", "unif", "rand", "random", "white", "flat", "mc", "sgauss"];

fn exactly<const N: usize>(name: &str, arguments: Vec<Expr>, span: Span) -> Parsed<[Expr; N]> {
    let count = ["one argument", "two arguments", "three arguments"][N - 1];
    arguments.try_into().map_err(|_| Mistake::new(span, format!("`{name}` takes {count}")))
}

impl Translator<'_, '_> {
    pub fn call(&mut self, name: &str, arguments: Vec<Expr>, span: Span) -> Parsed<Expr> {
        if let Some(definition) = self.reader.outline.find(self.reader.scope, Sort::Function, name) {
            return Ok(Expr::call(&self.reader.use_function(definition, self.place), arguments, span));
        }
        let is_constant = matches!(self.place, Place::Constant | Place::Results);
        match name {
            _ if RANDOM.contains(&name) || (name == "limit" && arguments.len() == 2) => {
                Err(Mistake::new(span, format!("`{name}` draws random numbers, which a deck cannot do here"))
                    .help("write the nominal value"))
            }
            "ddt" | "idt" | "sdt" | "idtmod" | "delay" | "absdelay" => {
                Err(Mistake::new(span, format!("`{name}` is not supported: an expression has no memory")))
            }
            "u" | "u2" | "sqr" | "nint" | "par" | "buf" | "inv" => {
                let [x] = exactly(name, arguments, span)?;
                self.of_one(name, x)
            }
            "%" | "\\" | "<>" | "&" | "&&" | "|" | "||" | "pow" | "pwr" | "pwrs" => {
                let [x, y] = exactly(name, arguments, span)?;
                self.of_two(name, x, y, is_constant)
            }
            "limit" => {
                let [x, a, b] = exactly(name, arguments, span)?;
                Ok(match a.literal().zip(b.literal()) {
                    Some((low, high)) => call("clamp", if low <= high { [x, a, b] } else { [x, b, a] }),
                    None => {
                        call("clamp", [x, call("min", [self.copy(&a)?, self.copy(&b)?]), call("max", [a, b])])
                    }
                })
            }
            "pwl" => self.extended_table(arguments, span),
            _ if let Some((_, operator)) = COMPARISONS.iter().find(|row| row.0 == name) => {
                let [x] = exactly(name, arguments, span)?;
                Ok(binary_with(*operator, x, 0.0))
            }
            _ => Ok(Expr::call(
                RENAMED.iter().find(|row| row.0 == name).map_or(name, |row| row.1),
                arguments,
                span,
            )),
        }
    }

    fn copy(&mut self, expr: &Expr) -> Parsed<Expr> {
        self.reader.copied += size(expr);
        if self.reader.copied > COPY_LIMIT {
            return Err(Mistake::new(
                expr.span,
                format!("expressions expand to more than {COPY_LIMIT} operations"),
            ));
        }
        Ok(expr.clone())
    }

    fn of_one(&mut self, name: &str, x: Expr) -> Parsed<Expr> {
        let number = |value| Expr::number(value, x.span);
        Ok(match name {
            "u" => (call("sign", [x]) + 1.0) / 2.0,
            "u2" => {
                let (low, high) = (number(0.0), number(1.0));
                call("clamp", [x, low, high])
            }
            "sqr" => binary_with(Operator::Power, x, 2.0),
            "buf" => binary_with(Operator::Greater, x, 0.5),
            "inv" => binary_with(Operator::LessOrEqual, x, 0.5),
            // Halves go to the even neighbour.
            "nint" => {
                let is_half = binary_with(Operator::Equal, call_with("mod", self.copy(&x)?, 1.0), 0.5);
                call("if", [is_half, call("round", [self.copy(&x)? / 2.0]) * 2.0, call("round", [x])])
            }
            _ => x,
        })
    }

    fn of_two(&mut self, name: &str, x: Expr, y: Expr, is_constant: bool) -> Parsed<Expr> {
        Ok(match (name, is_constant) {
            ("%", _) => {
                self.copy(&x)? - self.copy(&y)? * call("trunc", [Expr::binary(Operator::Divide, x, y)])
            }
            ("\\", _) => call("trunc", [Expr::binary(Operator::Divide, x, y)]),
            ("<>", _) => Expr::binary(Operator::NotEqual, x, y),
            ("&" | "&&", _) => Expr::binary(Operator::And, x, y),
            ("|" | "||", _) => Expr::binary(Operator::Or, x, y),
            ("pow", true) => Expr::binary(Operator::Power, x, y),
            ("pow", false) | ("pwr", true) => self.power(x, y),
            _ if y.literal().is_some_and(|y| y.rem_euclid(2.0) == 1.0) => Expr::binary(Operator::Power, x, y),
            _ => call("sign", [self.copy(&x)?]) * Expr::binary(Operator::Power, call("abs", [x]), y),
        })
    }

    /// ngspice's `pwl` carries its first and last slopes on beyond its points.
    fn extended_table(&mut self, mut arguments: Vec<Expr>, span: Span) -> Parsed<Expr> {
        if arguments.len() < 5 || arguments.len().is_multiple_of(2) {
            return Err(Mistake::new(
                span,
                "`pwl` takes a value and at least two points: pwl(x, x1, y1, x2, y2, ...)",
            ));
        }
        // An input held between the first point and the last is how a table that levels off is spelled.
        if let Some(inner) = bounded(&arguments[0], "min", &arguments[arguments.len() - 2])
            .and_then(|raised| bounded(raised, "max", &arguments[1]))
        {
            arguments[0] = inner.clone();
            return Ok(Expr::call("table", arguments, span));
        }
        let mut beyond = |side: &str, points: &[Expr], end: usize| {
            let mut copy = |at: usize| self.copy(&points[at]);
            let (slope, end) = ((copy(3)? - copy(1)?) / (copy(2)? - copy(0)?), copy(end)?);
            Ok(slope * call_with(side, self.copy(&arguments[0])? - end, 0.0))
        };
        let below = beyond("min", &arguments[1..], 0)?;
        let above = beyond("max", &arguments[arguments.len() - 4..], 2)?;
        Ok(Expr::call("table", arguments, span) + below + above)
    }
}

/// The `x` of `side(x, bound)`.
fn bounded<'a>(expr: &'a Expr, side: &str, bound: &Expr) -> Option<&'a Expr> {
    let ExprKind::Call(name, arguments) = &expr.kind else { return None };
    let [x, limit] = &arguments[..] else { return None };
    (name == side && limit.literal()? == bound.literal()?).then_some(x)
}

impl<'a> Reader<'a> {
    /// The native name of one of the deck's functions, which is read later. It never hides a built-in one.
    fn use_function(&mut self, definition: Definition<'a>, place: Place) -> String {
        let is_two_faced = self.outline.has_two_faced_functions;
        let place = match place {
            Place::Constant | Place::Results if is_two_faced || self.has_parameter("time") => Place::Constant,
            _ => Place::Behaviour,
        };
        if let Some(name) = self.functions.get(&(definition.name.at, place)) {
            return name.clone();
        }
        let mut name = self.outline.native_name(Sort::Function, &definition);
        if builtin_names().chain(View::FUNCTIONS.map(|row| row.0)).any(|known| known == name) {
            name = self.outline.unused_name(definition.owner, Sort::Function, name + "_");
        }
        let other = if place == Place::Constant { Place::Behaviour } else { Place::Constant };
        if self.functions.contains_key(&(definition.name.at, other)) {
            name = self.outline.unused_name(definition.owner, Sort::Function, name + "_too");
        }
        self.functions.insert((definition.name.at, place), name.clone());
        self.tasks.push(Task::Function(definition, place));
        name
    }

    /// `name(a, b) {body}`, with an optional `=` before the body.
    pub fn function(&mut self, definition: Definition<'a>, place: Place) -> Parsed {
        let mut body = definition.rest.trimmed();
        let close = body.text.find(')').filter(|_| body.text.starts_with('('));
        let mut head = body.take(close.ok_or_else(|| body.lacks("a list of arguments"))? + 1);
        let arguments: Vec<&str> = std::iter::from_fn(|| head.word().map(|word| word.text)).collect();
        head.finish()?;
        let is_name = |name: &&str| {
            name.starts_with(|first: char| first.is_alphabetic() || first == '_')
                && name.chars().all(is_name_letter)
        };
        if !arguments.iter().all(is_name) {
            return Err(definition.name.mistake("the arguments of a function must be names"));
        }
        body.eat_equals();
        let body = Translator { reader: self, place, arguments: &arguments }.parse(body.trimmed())?;
        let arguments = arguments.iter().map(|name| self.parameter_name(name)).collect();
        let name = Name::new(&self.functions[&(definition.name.at, place)], definition.name.span());
        self.block().functions.push((name, Function { arguments, body }));
        Ok(())
    }
}
