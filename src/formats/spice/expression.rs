//! SPICE's expressions in native terms: names, signals and operators.

use std::f64::consts::E;

use super::Parsed;
use super::algebra::{call, named};
use super::notes::Topic;
use super::outline::Sort;
use super::reader::Reader;
use super::signal;
use super::text::Text;
use crate::error::Mistake;
use crate::expr::{self, Dialect, Expr, ExprKind, Operator, ZERO_CELSIUS};

/// ngspice has one evaluator for parameters and another for behavioural sources, and they disagree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Place {
    Constant,
    Behaviour,
    /// In `.save`, `.print` and `.meas`, where a name that is no parameter is a node.
    Output,
    /// The `param=` of a measure, where names may be those of other measures.
    Results,
}

pub(super) struct Translator<'r, 'a> {
    pub reader: &'r mut Reader<'a>,
    pub place: Place,
    /// Those of the function whose body this is.
    pub arguments: &'r [&'r str],
}

impl<'a> Reader<'a> {
    pub fn expr(&mut self, text: Text, place: Place) -> Parsed<Expr> {
        Translator { reader: self, place, arguments: &[] }.parse(text)
    }

    pub fn constant(&mut self, text: Text) -> Parsed<Expr> {
        self.expr(text, Place::Constant)
    }

    pub fn constants(&mut self, texts: Vec<Text>) -> Parsed<Vec<Expr>> {
        texts.into_iter().map(|text| self.constant(text)).collect()
    }

    pub fn celsius(&mut self, text: Text) -> Parsed<Expr> {
        Ok(call("celsius", [self.constant(text)?]))
    }

    pub fn has_parameter(&self, name: &str) -> bool {
        self.outline.find(self.scope, Sort::Parameter, name).is_some()
    }

    /// Translations mention the native `time` and `temperature`, so no parameter may hide them.
    pub fn parameter_name(&self, name: &str) -> String {
        match name {
            "time" | "temperature" => self.outline.unused_name(0, Sort::Parameter, format!("{name}_")),
            _ => name.into(),
        }
    }
}

impl Translator<'_, '_> {
    pub fn parse(&mut self, text: Text) -> Parsed<Expr> {
        if text.text.starts_with(|first: char| first.is_ascii_digit()) {
            let number = self.reader.leading_number(text)?;
            if number.span == text.span() {
                return Ok(number);
            }
        }
        expr::parse(text.text, text.at, self)
    }

    fn name(&mut self, name: &str, expr: &Expr) -> Parsed<Expr> {
        let (reader, span) = (&self.reader, expr.span);
        let is_clock = name == "time" && self.place != Place::Constant;
        if self.place == Place::Results && reader.model.measures.iter().any(|(known, _)| known.text == name) {
            return Ok(expr.clone());
        }
        if self.arguments.contains(&name) || (reader.has_parameter(name) && !is_clock) {
            return Ok(named(&reader.parameter_name(name), span));
        }
        Ok(match name {
            "time" => expr.clone(),
            _ if self.place == Place::Output && name != "pi" => signal::of_name(name, span)?,
            "temper" | "temp" => named("temperature", span) - ZERO_CELSIUS,
            "e" => Expr::number(E, span),
            "hertz" => return Err(Mistake::new(span, "values that depend on frequency are not supported")),
            "t" | "temperature" => {
                let help = if name == "t" { "time is `time`" } else { "the temperature in °C is `temper`" };
                return Err(Mistake::new(span, format!("unknown parameter `{name}`")).help(help));
            }
            _ => expr.clone(),
        })
    }

    /// ngspice raises the magnitude of the base.
    pub fn power(&mut self, base: Expr, exponent: Expr) -> Expr {
        let is_even = exponent.literal().is_some_and(|exponent| exponent % 2.0 == 0.0);
        let is_unsigned = base.literal().is_some_and(|base| base >= 0.0)
            || matches!(&base.kind, ExprKind::Call(name, _) if matches!(name.as_str(), "abs" | "exp" | "sqrt"));
        if is_even || is_unsigned {
            return Expr::binary(Operator::Power, base, exponent);
        }
        if exponent.literal().is_some_and(|exponent| exponent.fract() == 0.0) {
            self.reader.notes.add(Topic::Power, self.reader.deck.card(base.span.to(exponent.span)).text);
        }
        Expr::binary(Operator::Power, call("abs", [base]), exponent)
    }
}

impl Dialect for Translator<'_, '_> {
    const POWER_GROUPS_RIGHT: bool = false;
    const BRACKETS: &'static [(char, char)] = &[('(', ')'), ('{', '}'), ('\'', '\''), ('"', '"')];
    const OPERATORS: &'static [(&'static str, Operator)] = &[
        ("%", Operator::Multiply),
        ("\\", Operator::Multiply),
        ("<>", Operator::NotEqual),
        ("&&", Operator::And),
        ("&", Operator::And),
        ("||", Operator::Or),
        ("|", Operator::Or),
    ];

    fn number(&mut self, text: &str, at: usize) -> Parsed<Expr> {
        self.reader.leading_number(Text { text, at })
    }

    fn translate(&mut self, expr: Expr) -> Parsed<Expr> {
        let span = expr.span;
        let translated = match expr.kind {
            ExprKind::Name(ref name) => self.name(name, &expr)?,
            ExprKind::Current(name) => signal::current(&name, span),
            ExprKind::Binary(Operator::Power, operands) => {
                let [base, exponent] = *operands;
                self.power(base, exponent)
            }
            ExprKind::Call(name, arguments) if self.is_signal(&name) => {
                signal::of_call(&name, &arguments, span)?
            }
            ExprKind::Call(name, arguments) => self.call(&name, arguments, span)?,
            _ => expr,
        };
        Ok(Expr { span, ..translated })
    }

    fn is_signal(&self, name: &str) -> bool {
        matches!(name, "v" | "i")
            || (signal::is_function(name)
                && self.reader.outline.find(self.reader.scope, Sort::Function, name).is_none())
    }
}
