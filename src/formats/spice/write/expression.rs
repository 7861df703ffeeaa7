//! Native expressions in the part of SPICE's language on which ngspice's two evaluators agree.

use foldhash::{HashMap, HashSet};

use super::names::Space;
use super::{Parsed, Writer, cannot, expr_or_default, item_of, name_of};
use crate::error::Span;
use crate::expr::{Expr, ExprKind, Operator, ZERO_CELSIUS, engineering, plain_number};
use crate::formats::spice::algebra::{call, contains, is_signal, sum};
use crate::formats::spice::outline::Sort;
use crate::model::schema::Kind;
use crate::model::{Block, Model, Name};

/// The length of one written expression. Nested functions that repeat an argument can reach it.
const LENGTH_LIMIT: usize = 1 << 22;

/// Functions that SPICE lacks or spells otherwise. `A`, `B` and `C` stand for the arguments.
const TEMPLATES: [(&str, &str); 15] = [
    ("sign", "sgn(A)"),
    ("if", "ternary_fcn(A, B, C)"),
    ("step", "(A > 0)"),
    ("ramp", "max(A, 0)"),
    ("clamp", "min(max(A, B), C)"),
    ("clip", "min(max(A, B), C)"),
    ("exprel", "ternary_fcn(abs(A) < 1e-6, 1 + A / 2, (exp(A) - 1) / A)"),
    ("round", "(sgn(A) * floor(abs(A) + 0.5))"),
    ("trunc", "(sgn(A) * floor(abs(A)))"),
    ("mod", "(A - B * floor(A / B))"),
    ("hypot", "sqrt(A**2 + B**2)"),
    ("db", "(20 * log10(abs(A)))"),
    ("celsius", "(A + 273.15)"),
    ("real", "(A)"),
    (
        "atan2",
        "ternary_fcn(B == 0, sgn(A) * acos(0), atan(A / (B + (B == 0))) + (B < 0) * ternary_fcn(A < 0, -2, 2) * acos(0))",
    ),
];

/// SPICE raises the magnitude of the base, so the sign of a negative one is put back.
const SIGNED_POWER: &str = "(ternary_fcn(A < 0, cos(2 * acos(0) * B), 1) * abs(A)**B)";

/// The parameters and functions that are not constants, by name.
pub(super) struct Varying<'a> {
    names: HashSet<(Sort, &'a str)>,
    /// Those among them that read signals.
    readers: HashSet<(Sort, &'a str)>,
    parameters: HashSet<&'a str>,
    sweeps_temperature: bool,
}

type Mentions<'a> = HashMap<(Sort, &'a str), Vec<(Sort, &'a str)>>;

/// Stands for any signal among the things that a definition mentions.
const SIGNAL: (Sort, &str) = (Sort::Function, "");

fn mention(kind: &ExprKind) -> Option<(Sort, &str)> {
    match kind {
        ExprKind::Name(name) => Some((Sort::Parameter, name)),
        ExprKind::Call(name, _) => Some((Sort::Function, name)),
        _ => is_signal(kind).then_some(SIGNAL),
    }
}

fn note_users<'a>(block: &'a Block, users: &mut Mentions<'a>, parameters: &mut HashSet<&'a str>) {
    let values = block.params.iter().map(|(name, value)| (Sort::Parameter, name, value, &[][..]));
    let functions = block
        .functions
        .iter()
        .map(|(name, function)| (Sort::Function, name, &function.body, &function.arguments[..]));
    for (sort, name, body, arguments) in values.chain(functions) {
        let mut waiting = vec![body];
        while let Some(expr) = waiting.pop() {
            let is_argument = |used: &(Sort, &str)| {
                used.0 == Sort::Parameter && arguments.iter().any(|name| name == used.1)
            };
            if let Some(used) = mention(&expr.kind).filter(|used| !is_argument(used)) {
                users.entry(used).or_default().push((sort, &name.text));
            }
            waiting.extend(expr.operands());
        }
    }
    parameters.extend(block.params.iter().map(|(name, _)| name.text.as_str()));
    block.subcircuits.iter().for_each(|(_, inner)| note_users(inner, users, parameters));
}

impl<'a> Varying<'a> {
    pub fn new(model: &'a Model) -> Self {
        let (mut users, mut parameters) = (Mentions::default(), HashSet::default());
        note_users(&model.top, &mut users, &mut parameters);
        let sweeps = model.analyses.iter().filter(|analysis| analysis.kind() == Kind::DcSweep);
        let mut sweeps =
            sweeps.flat_map(|sweep| std::iter::successors(Some(sweep), |sweep| item_of(sweep, "outer")));
        let sweeps_temperature =
            sweeps.any(|sweep| name_of(sweep, "vary").is_some_and(|name| name.text == "temperature"));
        let spread = |mut waiting: Vec<(Sort, &'a str)>| {
            let mut reached: HashSet<_> = waiting.iter().copied().collect();
            while let Some(used) = waiting.pop() {
                waiting.extend(users.get(&used).into_iter().flatten().filter(|user| reached.insert(**user)));
            }
            reached
        };
        let is_hidden = |name: &&str| model.top.params.iter().any(|(known, _)| known.text == *name);
        let clocks = ["t", "time", "temperature"].into_iter().take(2 + usize::from(sweeps_temperature));
        let sources =
            clocks.filter(|name| !is_hidden(name)).map(|name| (Sort::Parameter, name)).chain([SIGNAL]);
        Self {
            names: spread(sources.collect()),
            readers: spread(vec![SIGNAL]),
            parameters,
            sweeps_temperature,
        }
    }

    pub fn has_parameter(&self, name: &str) -> bool {
        self.parameters.contains(name) && self.names.contains(&(Sort::Parameter, name))
    }

    pub fn is_in(&self, expr: &Expr) -> bool {
        contains(expr, &|kind| mention(kind).is_some_and(|used| self.names.contains(&used)))
    }
}

pub(super) fn number(value: f64) -> String {
    match engineering(value, None) {
        (_, prefix) if prefix.is_empty() || (0.1..1000.0).contains(&value.abs()) => plain_number(value),
        (digits, "M") => digits + "meg",
        (digits, prefix) => digits + &prefix.to_lowercase(),
    }
}

/// Written text, and how tightly its outermost operation binds.
struct Piece(String, u8);

/// Signs and comparisons bind differently from one simulator to the next, so they always get parentheses.
const LOOSE: u8 = 0;
const WHOLE: u8 = u8::MAX;

impl Piece {
    fn within(&self, weakest: u8) -> String {
        if self.1 < weakest { format!("({})", self.0) } else { self.0.clone() }
    }
}

fn fill(template: &str, arguments: &[Piece]) -> Piece {
    let mut text = String::new();
    for (at, letter) in template.char_indices() {
        let stands_alone =
            || template[..at].trim_end().ends_with(['(', ',']) && template[at + 1..].starts_with([',', ')']);
        match arguments
            .get((letter as usize).wrapping_sub('A' as usize))
            .filter(|_| letter.is_ascii_uppercase())
        {
            Some(argument) => text += &argument.within(if stands_alone() { LOOSE } else { WHOLE }),
            None => text.push(letter),
        }
    }
    Piece(text, WHOLE)
}

impl Writer<'_> {
    /// A constant: a number, or an expression in braces.
    pub fn value(&mut self, expr: &Expr) -> Parsed<String> {
        if self.varying.is_in(expr) {
            return Err(cannot(expr.span, "a value here that follows the swept temperature"));
        }
        Ok(match expr.literal() {
            Some(value) => number(value),
            None => format!("{{{}}}", self.piece(expr, false)?.0),
        })
    }

    /// A temperature in °C.
    pub fn degrees(&mut self, kelvin: &Expr) -> Parsed<String> {
        match (&kelvin.kind, kelvin.literal()) {
            (ExprKind::Call(name, degrees), _) if name == "celsius" => self.value(&degrees[0]),
            (_, Some(kelvin)) => Ok(number(((kelvin - ZERO_CELSIUS) * 1e10).round() / 1e10)),
            _ => self.value(&(kelvin.clone() - ZERO_CELSIUS)),
        }
    }

    /// The text of a behavioural expression.
    pub fn behaviour(&mut self, expr: &Expr) -> Parsed<String> {
        Ok(self.piece(expr, true)?.0)
    }

    pub fn function_body(&mut self, name: &str, body: &Expr) -> Parsed<String> {
        Ok(self.piece(body, self.varying.names.contains(&(Sort::Function, name)))?.0)
    }

    fn piece(&mut self, expr: &Expr, behaves: bool) -> Parsed<Piece> {
        let piece = match &expr.kind {
            _ if let Some(value) = expr.literal() => {
                Piece(number(value), if value < 0.0 { LOOSE } else { WHOLE })
            }
            ExprKind::Name(name) => self.name(name, expr.span, behaves)?,
            ExprKind::Voltage(node, reference) => {
                let nodes: Vec<_> = [node].into_iter().chain(reference).map(|node| self.node(node)).collect();
                Piece(format!("v({})", nodes.join(",")), WHOLE)
            }
            ExprKind::Current(name) => Piece(format!("i({})", self.ammeter(name, expr.span, true)?), WHOLE),
            ExprKind::Negate(inner) => {
                Piece(format!("-{}", self.piece(inner, behaves)?.within(WHOLE)), LOOSE)
            }
            ExprKind::Not(inner) => fill("(A == 0)", &[self.piece(inner, behaves)?]),
            ExprKind::Binary(operator, operands) => {
                self.binary(*operator, &operands[0], &operands[1], behaves)?
            }
            ExprKind::Call(name, arguments) => self.call(name, arguments, expr.span, behaves)?,
            ExprKind::Number(_) | ExprKind::Mistaken => unreachable!("a checked model has no mistakes"),
        };
        if piece.0.len() > LENGTH_LIMIT {
            return Err(cannot(expr.span, &format!("this in less than {} MB", LENGTH_LIMIT >> 20)));
        }
        Ok(piece)
    }

    fn is_parameter(&self, name: &str) -> bool {
        let is_built_in = matches!(name, "t" | "time" | "pi" | "temperature");
        !is_built_in
            || self.blocks.iter().flat_map(|block| &block.params).any(|(known, _)| known.text == name)
    }

    /// Whether this is the circuit's temperature.
    pub fn is_temperature(&self, expr: &Expr) -> bool {
        matches!(&expr.kind, ExprKind::Name(name) if name == "temperature" && !self.is_parameter(name) && !self.arguments.contains(name))
    }

    fn name(&mut self, name: &str, span: Span, behaves: bool) -> Parsed<Piece> {
        let is_argument = self.arguments.iter().any(|argument| argument == name);
        let text = match name {
            _ if is_argument => self.names.of(Space::Value, name),
            _ if self.readings.iter().any(|reading| reading == name) => self.names.of(Space::Measure, name),
            _ if self.is_parameter(name) && self.varying.has_parameter(name) => {
                let is_own = self.block().params.iter().any(|(known, _)| known.text == name);
                if !is_own && self.varying.readers.contains(&(Sort::Parameter, name)) {
                    return Err(cannot(span, "a parameter that brings a signal into a subcircuit"));
                }
                self.names.of(Space::Value, name) + "()"
            }
            _ if self.is_parameter(name) => self.names.of(Space::Value, name),
            "pi" if behaves => name.into(),
            "pi" => number(std::f64::consts::PI),
            "temperature" if behaves || self.varying.sweeps_temperature => "(temper + 273.15)".into(),
            // ngspice knows the temperature only in behavioural expressions.
            "temperature" => {
                let setting = expr_or_default(&self.model.settings, "temperature");
                self.piece(&setting, false)?.within(WHOLE)
            }
            _ => "time".into(),
        };
        Ok(Piece(text, WHOLE))
    }

    fn binary(&mut self, operator: Operator, left: &Expr, right: &Expr, behaves: bool) -> Parsed<Piece> {
        if behaves
            && operator == Operator::Subtract
            && self.is_temperature(left)
            && right.literal() == Some(ZERO_CELSIUS)
        {
            return Ok(Piece("temper".into(), WHOLE));
        }
        let (spelling, strength) = operator.spelling_and_strength();
        let (sum, product) =
            (Operator::Add.spelling_and_strength().1, Operator::Multiply.spelling_and_strength().1);
        let operands = [self.piece(left, behaves)?, self.piece(right, behaves)?];
        let [first, second] = &operands;
        if operator != Operator::Power {
            let (weakest, own) = if strength < sum { (sum, LOOSE) } else { (strength, strength) };
            return Ok(Piece(
                format!("{} {spelling} {}", first.within(weakest), second.within(weakest.max(strength + 1))),
                own,
            ));
        }
        let is_unsigned = left.literal().is_some_and(|base| base >= 0.0)
            || matches!(&left.kind, ExprKind::Call(name, _) if name == "abs" || name == "exp");
        Ok(match right.literal() {
            Some(odd) if !is_unsigned && odd.rem_euclid(2.0) == 1.0 => {
                let base = first.within(WHOLE);
                let size =
                    if odd.abs() == 1.0 { base } else { format!("{base} * {base}**{}", odd.abs() - 1.0) };
                Piece(if odd < 0.0 { format!("1 / ({size})") } else { size }, product)
            }
            None if !is_unsigned => fill(SIGNED_POWER, &operands),
            _ => Piece(fill("A**B", &operands).0, strength),
        })
    }

    fn call(&mut self, name: &str, arguments: &[Expr], span: Span, behaves: bool) -> Parsed<Piece> {
        let is_own = self.names.defines(Sort::Function, name)
            && (self.blocks.iter().flat_map(|block| &block.functions).any(|(known, _)| known.text == name)
                || crate::expr::builtin_names().all(|known| known != name));
        match (name, arguments) {
            _ if is_own => self.names.check_scope(Sort::Function, &Name::new(name, span), &self.blocks)?,
            ("pow", [base, exponent]) => return self.binary(Operator::Power, base, exponent, behaves),
            ("table", [x, points @ ..]) => return self.table(x, points, behaves),
            ("phase" | "phase_deg" | "imag", _) => return Err(cannot(span, &format!("`{name}` here"))),
            _ => {}
        }
        let pieces =
            arguments.iter().map(|argument| self.piece(argument, behaves)).collect::<Parsed<Vec<_>>>()?;
        if let Some((_, template)) = TEMPLATES.iter().find(|row| row.0 == name && !is_own) {
            return Ok(fill(template, &pieces));
        }
        let name = if is_own { self.names.of(Space::Function, name) } else { name.into() };
        Ok(Piece(
            format!("{name}({})", pieces.into_iter().map(|piece| piece.0).collect::<Vec<_>>().join(", ")),
            WHOLE,
        ))
    }

    /// ngspice's `pwl` takes only plain points, only in behavioural sources, and does not level off by itself.
    fn table(&mut self, x: &Expr, points: &[Expr], behaves: bool) -> Parsed<Piece> {
        let clamped = |from: &Expr, to: &Expr| call("clamp", [x.clone(), from.clone(), to.clone()]);
        let is_plain = |point: &Expr| {
            point.literal().is_some()
                || (matches!(&point.kind, ExprKind::Name(name) if self.is_parameter(name))
                    && !self.varying.is_in(point))
        };
        if behaves
            && points.len() > 2
            && self.arguments.is_empty()
            && self.varying.is_in(x)
            && points.iter().all(is_plain)
        {
            let input = clamped(&points[0], &points[points.len() - 2]);
            let pieces = [&input].into_iter().chain(points).map(|expr| self.behaviour(expr));
            return Ok(Piece(format!("pwl({})", pieces.collect::<Parsed<Vec<_>>>()?.join(", ")), WHOLE));
        }
        let ramps = points.windows(4).step_by(2).map(|pair| {
            let slope = (pair[3].clone() - pair[1].clone()) / (pair[2].clone() - pair[0].clone());
            slope * (clamped(&pair[0], &pair[2]) - pair[0].clone())
        });
        self.piece(&sum([points[1].clone()].into_iter().chain(ramps).collect(), x.span), behaves)
    }
}
