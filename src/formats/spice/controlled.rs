//! Controlled sources. Every form of E, F, G, H and B becomes a source whose wave is an expression.

use super::Parsed;
use super::algebra::{binary_with, sum};
use super::element::{control_current, control_voltage};
use super::expression::Place;
use super::reader::{Fill, Reader};
use super::text::Text;
use super::wave::source;
use crate::expr::{Expr, Operator};
use crate::model::Item;
use crate::model::schema::Kind;

/// Steps to the next term of a polynomial in SPICE's order: 1, a, b, aa, ab, bb, aaa and so on.
fn next_term(factors: &mut Vec<usize>, dimensions: usize) {
    match factors.iter().rposition(|factor| factor + 1 < dimensions) {
        Some(at) => {
            let raised = factors[at] + 1;
            factors[at..].fill(raised);
        }
        None => *factors = vec![0; factors.len() + 1],
    }
}

impl<'a> Reader<'a> {
    pub fn controlled(&mut self, name: Text, letter: char, mut card: Text<'a>) -> Parsed<Item> {
        let nodes = [card.node()?, card.node()?];
        let mut kind = if matches!(letter, 'e' | 'h') { Kind::Voltage } else { Kind::Current };
        let value = if letter == 'b' {
            kind = match card.peek() {
                "v" => Kind::Voltage,
                "i" => Kind::Current,
                "r" => Kind::Resistor,
                _ => return Err(card.lacks("`v=` or `i=`")),
            };
            self.expr(card.binding()?.1, Place::Behaviour)?
        } else {
            self.transfer(letter, &mut card)?
        };
        let element = match kind {
            Kind::Resistor => Item::new(kind, name.span()).with_names("between", nodes).with("value", value),
            _ => source(kind, name, nodes, Item::new(Kind::Expression, value.span).with("value", value)),
        };
        self.with_copies(element, card)
    }

    fn transfer(&mut self, letter: char, card: &mut Text<'a>) -> Parsed<Expr> {
        let control = if matches!(letter, 'e' | 'g') { control_voltage } else { control_current };
        let _ = ["vcvs", "vccs", "cccs", "ccvs"].into_iter().any(|kind| card.eat(kind));
        let mut rest = *card;
        let keyword = rest.word().unwrap_or(rest);
        // Each of these keywords may also be the name of a node.
        let opens = rest.trimmed().text.starts_with(['=', '{', '\'', '(']);
        match keyword.text {
            "value" | "vol" | "cur" if opens => {
                rest.eat_equals();
                let text = rest.long_value().ok_or_else(|| rest.lacks("an expression"))?;
                *card = rest;
                self.expr(text, Place::Behaviour)
            }
            "table" if opens || rest.text.contains('(') => {
                rest.eat_equals();
                let input = self.expr(
                    rest.attached_value().ok_or_else(|| rest.lacks("an expression"))?,
                    Place::Behaviour,
                )?;
                *card = rest;
                self.table(input, card)
            }
            "poly" if opens => {
                let count = rest.need_word("the number of inputs")?;
                let dimensions = count.text.parse::<usize>().ok().filter(|count| *count > 0);
                let dimensions = dimensions.ok_or_else(|| count.mistake("expected the number of inputs"))?;
                *card = rest;
                let inputs = (0..dimensions).map(|_| control(card)).collect::<Parsed<Vec<_>>>()?;
                let coefficients = card.values(1, |_| false)?;
                if let ([_], [only]) = (&inputs[..], &coefficients[..]) {
                    return Err(only
                        .mistake("simulators disagree on whether a lone coefficient is a gain or a constant")
                        .help(format!("write `0 {0}` for a gain, or `{0} 0` for a constant", only.text)));
                }
                self.polynomial(&inputs, coefficients, *card)
            }
            "laplace" | "freq" | "chebyshev" if opens => {
                Err(keyword.mistake(format!("`{}` sources are not supported", keyword.text)))
            }
            _ => {
                let input = control(card)?;
                if card.eat("table") || card.eat("tbl") {
                    return self.table(input, card);
                }
                if card.is_at_key() && card.eat("gain") {
                    card.eat_equals();
                }
                let mut rest = *card;
                let gain = rest.need_value("the gain")?;
                if card.is_at_key() {
                    return Err(card.lacks("the gain"));
                }
                if rest.is_done() || rest.is_at_key() {
                    *card = rest;
                    return Ok(Expr::binary(Operator::Multiply, self.constant(gain)?, input));
                }
                Err(rest.finish().expect_err("something is left").help("a polynomial needs `poly(1)`"))
            }
        }
    }

    /// `= (x1, y1) (x2, y2) ...`
    fn table(&mut self, input: Expr, card: &mut Text) -> Parsed<Expr> {
        card.eat_equals();
        let (span, points) = (input.span, self.constants(card.values(2, |_| false)?)?);
        Ok(Expr::call("table", std::iter::once(input).chain(points).collect(), span))
    }

    fn polynomial(&mut self, inputs: &[Expr], coefficients: Vec<Text>, end: Text) -> Parsed<Expr> {
        const HIGHEST_DEGREE: usize = 100;
        let (first, last) =
            coefficients.first().zip(coefficients.last()).ok_or_else(|| end.lacks("a coefficient"))?;
        let (span, mut factors, mut terms) = (first.span().to(last.span()), Vec::new(), Vec::new());
        for text in coefficients {
            if factors.len() > HIGHEST_DEGREE {
                return Err(text.mistake(format!("a polynomial can be of degree {HIGHEST_DEGREE} at most")));
            }
            let powers = factors.chunk_by(usize::eq).map(|run| match (inputs[run[0]].clone(), run.len()) {
                (input, 1) => input,
                (input, power) => binary_with(Operator::Power, input, power as f64),
            });
            terms.push(powers.fold(self.constant(text)?, |product, power| product * power));
            next_term(&mut factors, inputs.len());
        }
        Ok(Expr { span, ..sum(terms, span) })
    }
}
