//! Text to [`Expr`], by precedence climbing. What differs between file formats is left to a [`Dialect`].

use super::syntax::{Expr, ExprKind, Operator};
use crate::error::{Mistake, Span};

/// How deep an expression's tree may be. Each term of a long sum counts as a level.
pub(crate) const DEPTH_LIMIT: usize = 400;

/// The spelling of numbers and names in one file format.
pub(crate) trait Dialect {
    /// Whether `a^b^c` is `a^(b^c)`, as in mathematics.
    const POWER_GROUPS_RIGHT: bool = true;
    /// Pairs of marks that group, as parentheses do.
    const BRACKETS: &[(char, char)] = &[('(', ')')];
    /// Whether a name may select neurons, as `cortex[0:10].v` does.
    const SELECTS: bool = false;
    /// Further infix operators, tried first. Each binds like a native one, and reaches `translate` as a call.
    const OPERATORS: &[(&str, Operator)] = &[];

    /// Reads the number at the start of `text`, which lies at `offset`. The result's span says where it ends.
    fn number(&mut self, text: &str, offset: usize) -> Result<Expr, Mistake>;

    /// The last word on each name, signal, call and operation, for translating it into native terms.
    fn translate(&mut self, expr: Expr) -> Result<Expr, Mistake> {
        Ok(expr)
    }

    /// Whether the arguments of `name(...)` are names of nodes or elements, rather than expressions.
    /// Those other than `v` and `i` reach `translate` as calls whose arguments are names.
    fn is_signal(&self, name: &str) -> bool {
        matches!(name, "v" | "V" | "i" | "I")
    }
}

/// Parses all of `text`, which lies at `offset` in the model's sources.
pub(crate) fn parse<D: Dialect>(text: &str, offset: usize, dialect: &mut D) -> Result<Expr, Mistake> {
    let mut parser = Parser { text, at: 0, offset, dialect, depth: 0 };
    let expr = parser.conditional()?;
    match parser.peek() {
        None => Ok(expr),
        Some(',') => Err(parser
            .mistake("unexpected comma")
            .help("write decimals with a point, and thousands with no separator")),
        Some(next) if next.is_alphanumeric() || next == '(' => {
            Err(parser.mistake("an operator is missing here").help("a product always needs `*`"))
        }
        Some(next) => Err(parser.mistake(format!("unexpected `{}`", next.escape_debug()))),
    }
}

struct Parser<'a, D> {
    text: &'a str,
    at: usize,
    offset: usize,
    dialect: &'a mut D,
    depth: usize,
}

impl<'a, D: Dialect> Parser<'a, D> {
    fn rest(&mut self) -> &'a str {
        let rest = self.text[self.at..].trim_start();
        self.at = self.text.len() - rest.len();
        rest
    }

    fn peek(&mut self) -> Option<char> {
        self.rest().chars().next()
    }

    fn eat(&mut self, mark: char) -> bool {
        let found = self.peek() == Some(mark);
        self.at += if found { mark.len_utf8() } else { 0 };
        found
    }

    fn expect(&mut self, mark: char) -> Result<(), Mistake> {
        if self.eat(mark) { Ok(()) } else { Err(self.mistake(format!("expected `{mark}`"))) }
    }

    fn mistake(&mut self, message: impl Into<String>) -> Mistake {
        let length = self.peek().map_or(0, char::len_utf8);
        Mistake::new(Span::new(self.offset + self.at, length), message)
    }

    fn since(&self, start: usize) -> Span {
        Span::new(self.offset + start, self.at - start)
    }

    fn deepen(&mut self) -> Result<(), Mistake> {
        self.depth += 1;
        if self.depth > DEPTH_LIMIT {
            return Err(self.mistake(format!("this expression is more than {DEPTH_LIMIT} operations deep")));
        }
        Ok(())
    }

    fn conditional(&mut self) -> Result<Expr, Mistake> {
        let condition = self.operations(0)?;
        if !self.eat('?') {
            return Ok(condition);
        }
        self.deepen()?;
        let chosen = self.conditional()?;
        self.expect(':')?;
        let otherwise = self.conditional()?;
        self.depth -= 1;
        let span = condition.span.to(otherwise.span);
        Ok(Expr::call("if", vec![condition, chosen, otherwise], span))
    }

    fn operations(&mut self, weakest: u8) -> Result<Expr, Mistake> {
        let outer_depth = self.depth;
        self.deepen()?;
        let mut left = self.operand()?;
        loop {
            let rest = self.rest();
            let own = D::OPERATORS.iter().find(|(spelling, _)| rest.starts_with(spelling));
            let found = match own {
                Some(&(spelling, like)) => Some((spelling, like, like.spelling_and_strength().1)),
                None => Operator::TABLE.into_iter().find(|(spelling, ..)| rest.starts_with(spelling)),
            };
            if found.is_none() {
                self.refuse_word(&[("and", "&&"), ("or", "||")])?;
            }
            let Some((spelling, operator, strength)) = found.filter(|row| row.2 >= weakest) else { break };
            self.at += spelling.len();
            let groups_right = operator == Operator::Power && D::POWER_GROUPS_RIGHT;
            let right = self.operations(if groups_right { strength } else { strength + 1 })?;
            self.deepen()?;
            let span = left.span.to(right.span);
            left = self.dialect.translate(match own {
                Some(_) => Expr::call(spelling, vec![left, right], span),
                None => Expr::binary(operator, left, right),
            })?;
        }
        self.depth = outer_depth;
        Ok(left)
    }

    /// Refuses the words that other languages have for these operators.
    fn refuse_word(&mut self, operators: &[(&str, &str)]) -> Result<(), Mistake> {
        let rest = self.rest();
        let Some((word, mark)) = operators.iter().find(|(word, _)| {
            rest.strip_prefix(word).is_some_and(|after| !after.starts_with(is_name_letter))
        }) else {
            return Ok(());
        };
        let span = Span::new(self.offset + self.at, word.len());
        Err(Mistake::new(span, format!("`{word}` is not an operator")).help(format!("write `{mark}`")))
    }

    fn operand(&mut self) -> Result<Expr, Mistake> {
        let next = self.peek();
        let start = self.at;
        if let Some(&(_, close)) = D::BRACKETS.iter().find(|(open, _)| self.eat(*open)) {
            let inner = self.conditional()?;
            self.expect(close)?;
            return Ok(Expr { span: self.since(start), ..inner });
        }
        match next {
            Some(sign @ ('-' | '−' | '+' | '!')) => {
                self.eat(sign);
                let inner = self.operations(Operator::SIGN_STRENGTH)?;
                let span = Span::new(self.offset + start, 1).to(inner.span);
                let kind = match sign {
                    '+' => inner.kind,
                    '!' => ExprKind::Not(Box::new(inner)),
                    _ => negated(inner),
                };
                Ok(Expr { kind, span })
            }
            Some('0'..='9' | '.') => {
                let number = self.dialect.number(&self.text[start..], self.offset + start)?;
                self.at = number.span.end as usize - self.offset;
                Ok(number)
            }
            Some(first) if first.is_alphabetic() || first == '_' => {
                if self.rest().strip_prefix("not ").is_some_and(|after| after.starts_with(is_name_letter)) {
                    self.refuse_word(&[("not", "!")])?;
                }
                let kind = self.name_or_call()?;
                self.dialect.translate(Expr { kind, span: self.since(start) })
            }
            Some(other) => Err(self.mistake(format!("expected a value, found `{}`", other.escape_debug()))),
            None => Err(self.mistake("a value is missing here")),
        }
    }

    fn name_or_call(&mut self) -> Result<ExprKind, Mistake> {
        let rest = self.rest();
        let end_of_name = |from: usize| {
            rest[from..].find(|letter| !is_name_letter(letter)).map_or(rest.len(), |end| from + end)
        };
        let mut name = &rest[..end_of_name(0)];
        if D::SELECTS && rest[name.len()..].starts_with('[') {
            let close = rest.find(']').ok_or_else(|| self.mistake("this selection has no closing `]`"))?;
            name = &rest[..end_of_name(close + 1)];
        }
        self.at += name.len();
        if !rest[name.len()..].trim_start().starts_with('(') {
            return Ok(ExprKind::Name(name.into()));
        }
        self.expect('(')?;
        if self.dialect.is_signal(name) {
            return self.signal(name);
        }
        let mut arguments = Vec::new();
        while !self.eat(')') {
            if !arguments.is_empty() && !self.eat(',') {
                return Err(self.mistake("expected `,` or `)`"));
            }
            arguments.push(self.conditional()?);
        }
        Ok(ExprKind::Call(name.into(), arguments))
    }

    /// Names of nodes are free text, with balanced parentheses as in KiCad's `Net-(R1-Pad1)`.
    fn signal(&mut self, function: &str) -> Result<ExprKind, Mistake> {
        let start = self.at;
        let mut names = Vec::new();
        while names.is_empty() || self.eat(',') {
            let rest = self.rest();
            let mut open = 0;
            let ends = |letter| {
                open += i32::from(letter == '(') - i32::from(letter == ')');
                open < 0 || (open == 0 && letter == ',')
            };
            let name = rest[..rest.find(ends).unwrap_or(rest.len())].trim_end();
            if name.is_empty() {
                return Err(self.mistake("a name is missing here"));
            }
            self.at += name.len();
            names.push(name.to_owned());
        }
        self.expect(')')?;
        let span = self.since(start);
        match (function, names.len()) {
            ("v" | "V", 1 | 2) => Ok(ExprKind::Voltage(names.remove(0), names.pop())),
            ("i" | "I", 1) => Ok(ExprKind::Current(names.remove(0))),
            ("v" | "V", _) => Err(Mistake::new(span, "a voltage names one node or two")),
            ("i" | "I", _) => Err(Mistake::new(span, "a current names one element")),
            _ => {
                let names = names.into_iter().map(|name| Expr { kind: ExprKind::Name(name), span });
                Ok(ExprKind::Call(function.into(), names.collect()))
            }
        }
    }
}

pub(crate) fn is_name_letter(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '_' | '.')
}

/// The sign of `-40 °C` belongs to the 40, not to the absolute temperature.
fn negated(inner: Expr) -> ExprKind {
    match inner.kind {
        ExprKind::Call(name, mut arguments) if arguments.len() == 1 && arguments[0].span == inner.span => {
            let degrees = arguments.remove(0);
            ExprKind::Call(name, vec![Expr { span: inner.span, kind: ExprKind::Negate(Box::new(degrees)) }])
        }
        _ => ExprKind::Negate(Box::new(inner)),
    }
}
