//! Names and expressions as XPP can read them.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::cannot;
use crate::error::Span;
use crate::expr::{Expr, ExprKind, Function, Operator, plain_number};
use crate::formats::xpp::Parsed;
use crate::formats::xpp::formula::{OPERATORS, POWER, SUM};
use crate::formats::xpp::names::{LACKING, SHARED, TRANSLATED};
use crate::model::network::statements;
use crate::model::{Model, Name};

const LONGEST_NAME: usize = 10;
const KEYWORDS: [&str; 14] = [
    "t", "pi", "then", "else", "not", "sum", "of", "set", "start", "end", "int", "nxxqq", "mouse_x",
    "mouse_y",
];
/// The strength of what needs no parentheses anywhere.
const ATOM: u8 = POWER + 1;

/// The native functions that XPP lacks, as it can define them.
const HELPERS: [(&str, &str); 14] = [
    ("step", "(x)=x>0"),
    ("ramp", "(x)=max(x,0)"),
    ("clamp", "(x,y,z)=min(max(x,y),z)"),
    ("clip", "(x,y,z)=min(max(x,y),z)"),
    ("ceil", "(x)=-flr(-x)"),
    ("round", "(x)=sign(x)*flr(abs(x)+0.5)"),
    ("trunc", "(x)=sign(x)*flr(abs(x))"),
    ("hypot", "(x,y)=sqrt(x*x+y*y)"),
    ("db", "(x)=20*log10(abs(x))"),
    ("exprel", "(x)=if(abs(x)<1e-5)then(1+x/2)else((exp(x)-1)/x)"),
    ("asinh", "(x)=sign(x)*ln(abs(x)+sqrt(x*x+1))"),
    ("acosh", "(x)=ln(x+sqrt(x*x-1))"),
    ("atanh", "(x)=ln((1+x)/(1-x))/2"),
    ("celsius", "(x)=x+273.15"),
];

#[derive(Default)]
pub(super) struct Speller<'a> {
    values: BTreeMap<&'a str, String>,
    functions: BTreeMap<&'a str, String>,
    /// The name of each helper that has been called, with the rest of its definition.
    helpers: BTreeMap<&'static str, (String, &'static str)>,
    /// Those made up for the `xi` of single equations.
    wieners: Vec<String>,
    has_noise: bool,
    /// XPP's time when ours is zero.
    origin: f64,
    taken: HashSet<String>,
    /// Within the formula that is being spelled.
    arguments: HashMap<&'a str, String>,
    wiener: Option<String>,
    may_draw: bool,
}

impl<'a> Speller<'a> {
    pub fn new(model: &'a Model, origin: f64) -> Self {
        let mut speller = Self { origin, ..Self::default() };
        let reserved = KEYWORDS.into_iter().chain(SHARED).chain(TRANSLATED).chain(LACKING);
        speller.taken.extend(reserved.map(String::from).chain((1..=20).map(|number| format!("arg{number}"))));
        let equations = model.equations.iter().flat_map(|neuron| statements(neuron, "equations"));
        for name in equations
            .map(|equation| &equation.name)
            .chain(model.top.params.iter().map(|(name, _)| &name.text))
        {
            let spelling = speller.fresh(name);
            speller.values.insert(name, spelling);
        }
        for (name, _) in &model.top.functions {
            let spelling = speller.fresh(&name.text);
            speller.functions.insert(&name.text, spelling);
        }
        speller
    }

    /// A name like the wanted one that is short enough, and that no other equals in any letter case.
    pub fn fresh(&mut self, wanted: &str) -> String {
        let stem = wanted
            .replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_', "x")
            .to_lowercase();
        let mut suffix = String::new();
        for number in 1.. {
            let name = format!("{}{suffix}", &stem[..stem.len().min(LONGEST_NAME - suffix.len())]);
            if self.taken.insert(name.clone()) {
                return name;
            }
            suffix = format!("_{number}");
        }
        unreachable!("there are more numbers than names")
    }

    pub fn defines(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }

    pub fn name(&self, name: &str) -> String {
        self.values.get(name).map_or(name, String::as_str).into()
    }

    /// Whether an expression is white noise and nothing else, so that its name can be a `wiener`.
    pub fn is_noise(&mut self, expr: &Expr) -> bool {
        let is_noise = matches!(&expr.kind, ExprKind::Name(name) if name == "xi" && !self.defines(name));
        self.has_noise |= is_noise;
        is_noise
    }

    /// The time since the start.
    pub fn time(&self) -> String {
        if self.origin == 0.0 { "t".into() } else { format!("(t-({}))", plain_number(self.origin)) }
    }

    pub fn has_noise(&self) -> bool {
        self.has_noise
    }

    pub fn renamings(&self) -> impl Iterator<Item = String> {
        let changed = self.values.iter().filter(|(name, spelling)| !name.eq_ignore_ascii_case(spelling));
        changed.map(|(name, spelling)| format!("{spelling} stands for {name}."))
    }

    /// The lines that the formulas so far rely on.
    pub fn declarations(&self) -> impl Iterator<Item = String> {
        let helpers = self.helpers.values().map(|(name, rest)| format!("{name}{rest}"));
        helpers.chain(self.wieners.iter().map(|name| format!("wiener {name}")))
    }

    pub fn equation(&mut self, expr: &Expr) -> Parsed<String> {
        self.wiener = None;
        self.operand(expr, SUM)
    }

    pub fn assignment(&mut self, expr: &Expr) -> Parsed<String> {
        self.may_draw = true;
        let text = self.equation(expr);
        self.may_draw = false;
        text
    }

    pub fn function(&mut self, name: &Name, Function { arguments, body }: &'a Function) -> Parsed<String> {
        if arguments.is_empty()
            || body.parts().any(|part| !arguments.contains(&"xi".into()) && self.is_noise(part))
        {
            return Err(cannot(name.span, "a function that has no arguments, or that holds `xi`"));
        }
        let (mut spellings, mut made) = (Vec::new(), Vec::new());
        for argument in arguments {
            // An argument may share the spelling of the value that it hides.
            let spelling = self.values.get(&**argument).cloned().unwrap_or_else(|| {
                made.push(self.fresh(argument));
                made[made.len() - 1].clone()
            });
            self.arguments.insert(argument, spelling.clone());
            spellings.push(spelling);
        }
        let body = self.equation(body);
        self.arguments.clear();
        for name in &made {
            self.taken.remove(name);
        }
        Ok(format!("{}({})={}", self.functions[&*name.text], spellings.join(","), body?))
    }

    fn operand(&mut self, expr: &Expr, weakest: u8) -> Parsed<String> {
        let (text, strength) = self.spell(expr)?;
        Ok(if strength < weakest { format!("({text})") } else { text })
    }

    /// XPP takes a sign only at the start of a formula or a group, so it counts as weak as a sum.
    fn spell(&mut self, expr: &Expr) -> Parsed<(String, u8)> {
        Ok(match &expr.kind {
            ExprKind::Number(number) => {
                (plain_number(number.value), if number.value.is_sign_negative() { SUM } else { ATOM })
            }
            ExprKind::Name(name) => (self.value(name, expr)?, ATOM),
            ExprKind::Negate(inner) => (format!("-{}", self.operand(inner, ATOM)?), SUM),
            ExprKind::Not(inner) => (format!("not({})", self.operand(inner, SUM)?), SUM),
            ExprKind::Binary(operator, operands) => self.operation(*operator, &operands[0], &operands[1])?,
            ExprKind::Call(name, arguments) => match (name.as_str(), &arguments[..]) {
                _ if self.functions.contains_key(&**name) => (self.call(name, arguments, expr.span)?, ATOM),
                ("pow", [base, exponent]) => self.operation(Operator::Power, base, exponent)?,
                ("uniform", [low, high]) if self.may_draw => {
                    let is_zero = low.literal() == Some(0.0);
                    let (low, high) = (self.operand(low, ATOM)?, self.operand(high, SUM)?);
                    if is_zero {
                        (format!("ran({high})"), ATOM)
                    } else {
                        (format!("{low}+ran({high}-{low})"), SUM)
                    }
                }
                _ => (self.call(name, arguments, expr.span)?, ATOM),
            },
            _ => return Err(cannot(expr.span, "the signals of a circuit")),
        })
    }

    fn operation(&mut self, operator: Operator, left: &Expr, right: &Expr) -> Parsed<(String, u8)> {
        let (spelling, _, strength) =
            OPERATORS.into_iter().find(|row| row.1 == operator).expect("XPP has them all");
        let (left, right) =
            (self.operand(left, strength + u8::from(strength == POWER))?, self.operand(right, strength + 1)?);
        if operator == Operator::Add
            && left == self.time()
            && right.trim_matches(['(', ')']) == plain_number(self.origin)
        {
            return Ok(("t".into(), ATOM));
        }
        // XPP 6.11 lists `!=`, but cannot read it.
        Ok(match operator {
            Operator::NotEqual => (format!("not({left}=={right})"), SUM),
            _ => (format!("{left}{spelling}{right}"), strength),
        })
    }

    fn value(&mut self, name: &str, expr: &Expr) -> Parsed<String> {
        if let Some(spelling) = self.arguments.get(name).or(self.values.get(name)) {
            return Ok(spelling.clone());
        }
        if self.is_noise(expr) {
            let wiener = self.wiener.take().unwrap_or_else(|| self.fresh("noise"));
            self.wieners.extend((self.wieners.last() != Some(&wiener)).then(|| wiener.clone()));
            return Ok(self.wiener.insert(wiener).clone());
        }
        match name {
            "t" | "time" => Ok(self.time()),
            "pi" => Ok("pi".into()),
            _ => Err(cannot(expr.span, &format!("`{name}`"))),
        }
    }

    fn call(&mut self, name: &str, arguments: &[Expr], span: Span) -> Parsed<String> {
        let arguments: Vec<String> =
            arguments.iter().map(|argument| self.operand(argument, SUM)).collect::<Parsed<_>>()?;
        let spelling = match (name, &arguments[..]) {
            _ if self.functions.contains_key(name) => self.functions[name].clone(),
            ("if", [condition, chosen, otherwise]) => {
                return Ok(format!("if({condition})then({chosen})else({otherwise})"));
            }
            ("floor", _) => "flr".into(),
            _ if SHARED.contains(&name) || (name == "normal" && self.may_draw) => name.into(),
            _ => {
                let helper = HELPERS.into_iter().find(|(known, _)| *known == name);
                let (name, rest) = helper.ok_or_else(|| cannot(span, &format!("`{name}` here")))?;
                if !self.helpers.contains_key(name) {
                    let spelling = self.fresh(name);
                    self.helpers.insert(name, (spelling, rest));
                }
                self.helpers[name].0.clone()
            }
        };
        Ok(format!("{spelling}({})", arguments.join(",")))
    }
}
