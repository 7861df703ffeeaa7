//! What each of a file's names stands for, and formulas in native terms.

use foldhash::{HashMap, HashSet};

use super::outline::Outline;
use super::{Parsed, unsupported};
use crate::error::{Mistake, Span};
use crate::expr::{Expr, ExprKind, Operator, builtin_names};
use crate::model::Name;

/// The functions that mean the same here, under the same name.
pub(super) const SHARED: [&str; 19] = [
    "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "exp", "ln", "log10",
    "sqrt", "abs", "max", "min", "sign", "mod",
];
/// Those that are spelled otherwise, or that only later versions of XPP have.
pub(super) const TRANSLATED: [&str; 7] = ["if", "log", "flr", "ceil", "heav", "ran", "normal"];
pub(super) const LACKING: [&str; 12] = [
    "delay", "shift", "ishift", "del_shft", "erf", "erfc", "lgamma", "besselj", "bessely", "besseli",
    "poisson", "hom_bcs",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Parameter,
    Derived,
    State,
    Fixed,
    Wiener,
    Function,
}

/// Where a formula stands, which decides what it may hold.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place<'a> {
    Derived,
    Start,
    Equation,
    Assignment,
    Function(&'a [String]),
}

#[derive(Default)]
pub(super) struct Names {
    /// Each with its native name.
    known: HashMap<String, (Role, String)>,
    auxiliaries: HashSet<String>,
    taken: HashSet<String>,
    /// XPP's time when ours is zero.
    origin: f64,
    has_noise: bool,
}

impl Names {
    pub fn new(outline: &Outline, origin: f64, mistakes: &mut Vec<Mistake>) -> Self {
        let lists = [
            (Role::Parameter, &outline.parameters),
            (Role::Derived, &outline.derived),
            (Role::State, &outline.derivatives),
            (Role::Fixed, &outline.fixed),
        ];
        let mut all: Vec<(Role, &Name)> =
            lists.iter().flat_map(|(role, list)| list.iter().map(|(name, _)| (*role, name))).collect();
        all.extend(outline.wieners.iter().map(|name| (Role::Wiener, name)));
        all.extend(outline.functions.iter().map(|(name, _)| (Role::Function, name)));
        all.sort_by_key(|(_, name)| name.span);
        let mut names = Self { origin, has_noise: !outline.wieners.is_empty(), ..Self::default() };
        names.taken.extend(all.iter().map(|(_, name)| name.text.clone()));
        names.auxiliaries.extend(outline.auxiliaries.iter().map(|(name, _)| name.text.clone()));
        names.taken.extend(names.auxiliaries.clone());
        names.taken.extend(outline.functions.iter().flat_map(|(_, function)| function.arguments.clone()));
        let is_plain =
            |name: &Name, value: &Expr| matches!(&value.kind, ExprKind::Name(read) if *read == name.text);
        let labels = outline.auxiliaries.iter().filter(|(name, value)| !is_plain(name, value));
        let labels: HashSet<&str> = labels.map(|(name, _)| &*name.text).collect();
        let assigned = outline.globals.iter().flat_map(|global| &global.assignments);
        let assigned: HashSet<&str> = assigned.map(|(name, _)| &*name.text).collect();
        for (role, Name { text, span }) in all {
            let role = if role == Role::Parameter && assigned.contains(&**text) { Role::State } else { role };
            let must_yield = match role {
                Role::Function => {
                    ["v", "i", "uniform", "normal"].into_iter().chain(builtin_names()).any(|own| own == text)
                }
                Role::Parameter => names.has_noise && text == "xi",
                Role::Fixed if labels.contains(&**text) => true,
                _ => names.is_reserved(text),
            };
            let native = if must_yield { names.fresh(text) } else { text.clone() };
            if text == "t" {
                mistakes.push(Mistake::new(*span, "`t` is time, and cannot be defined"));
            } else if names.known.insert(text.clone(), (role, native)).is_some() {
                mistakes.push(Mistake::new(*span, format!("`{text}` is defined twice")));
            }
        }
        names
    }

    /// Whether no variable can have this name in a native model.
    fn is_reserved(&self, name: &str) -> bool {
        matches!(name, "t" | "time" | "pi" | "all" | "no_spikes") || (self.has_noise && name == "xi")
    }

    fn fresh(&mut self, name: &str) -> String {
        let mut name = format!("{name}_");
        while !self.taken.insert(name.clone()) {
            name.push('_');
        }
        name
    }

    pub fn role(&self, name: &str) -> Option<Role> {
        self.known.get(name).map(|(role, _)| *role)
    }

    pub fn native(&self, name: &Name) -> Name {
        Name::new(self.known.get(&name.text).map_or(&name.text, |(_, native)| native), name.span)
    }

    /// The name under which an `aux` is stored.
    pub fn label(&mut self, name: &Name) -> Name {
        let is_used = self.known.get(&name.text).is_some_and(|(_, native)| *native == name.text);
        if is_used || self.is_reserved(&name.text) {
            Name::new(self.fresh(&name.text), name.span)
        } else {
            name.clone()
        }
    }

    /// The mistake of naming something that has none of these roles.
    pub fn unknown(&self, name: &str, span: Span, what: &str, roles: &[Role]) -> Mistake {
        let fitting = self.known.iter().filter(|(_, (role, _))| roles.contains(role));
        let mut known: Vec<&str> = fitting.map(|(name, _)| name.as_str()).collect();
        known.sort_unstable();
        if roles == [Role::Function] {
            known.extend(SHARED.into_iter().chain(TRANSLATED));
        }
        Mistake::new(span, format!("`{name}` is not {what}")).suggest(name, known)
    }

    pub fn translate(&self, expr: &Expr, place: Place) -> Parsed<Expr> {
        let translate = |operand: &Expr| self.translate(operand, place);
        match &expr.kind {
            ExprKind::Name(name) => self.value(name, expr.span, place),
            ExprKind::Call(name, arguments) => {
                self.call(name, arguments.iter().map(translate).collect::<Parsed<_>>()?, expr.span, place)
            }
            _ => expr.try_map_operands(translate),
        }
    }

    fn value(&self, name: &str, span: Span, place: Place) -> Parsed<Expr> {
        let is_steady = matches!(place, Place::Derived | Place::Start);
        match self.known.get(name) {
            _ if matches!(place, Place::Function(arguments) if arguments.iter().any(|known| known == name)) => {
                Ok(Expr::name(name, span))
            }
            Some((Role::Function, _)) => {
                Err(Mistake::new(span, format!("the function `{name}` needs its arguments")))
            }
            Some((Role::Fixed | Role::Wiener, _)) if is_steady => Err(unsteady(name, span)),
            Some((_, native)) => Ok(Expr::name(native, span)),
            None if name == "pi" => Ok(Expr::name(name, span)),
            None if name == "t" && is_steady => Err(unsteady(name, span)),
            None if name == "t" && self.origin == 0.0 => Ok(Expr::name(name, span)),
            None if name == "t" => {
                Ok(Expr::binary(Operator::Add, Expr::name(name, span), Expr::number(self.origin, span)))
            }
            None if self.auxiliaries.contains(name) => {
                Err(Mistake::new(span, format!("`{name}` is an `aux`, which no formula can read")).help(
                    format!(
                        "define `{name}=...` on a line of its own, and store it with `aux {name}={name}`"
                    ),
                ))
            }
            None => Err(self.unknown(
                name,
                span,
                "defined",
                &[Role::Parameter, Role::Derived, Role::State, Role::Fixed, Role::Wiener],
            )),
        }
    }

    fn call(&self, name: &str, mut arguments: Vec<Expr>, span: Span, place: Place) -> Parsed<Expr> {
        let zero = Expr::number(0.0, span);
        let native = match (name, self.known.get(name)) {
            ("if", _) => name,
            (_, Some((Role::Function, native))) => native,
            ("heav" | "ran", _) if arguments.len() != 1 => {
                return Err(Mistake::new(span, format!("`{name}` takes one argument")));
            }
            ("heav", _) => {
                return Ok(Expr {
                    span,
                    ..Expr::binary(Operator::GreaterOrEqual, arguments.remove(0), zero)
                });
            }
            ("ran" | "normal", _) if !matches!(place, Place::Assignment | Place::Start) => {
                return Err(unsupported(
                    span,
                    &format!("`{name}` outside a `global` or an array's starting values"),
                )
                .help("`wiener` gives white noise"));
            }
            ("ran", _) => {
                arguments.insert(0, zero);
                "uniform"
            }
            ("shift", _) => return Err(Mistake::new(span, "`shift` takes a name and a distance")),
            ("log", _) => "ln",
            ("flr", _) => "floor",
            _ if SHARED.contains(&name) || TRANSLATED.contains(&name) => name,
            _ if LACKING.contains(&name) => return Err(unsupported(span, &format!("the function `{name}`"))),
            _ => return Err(self.unknown(name, span, "a function", &[Role::Function])),
        };
        Ok(Expr::call(native, arguments, span))
    }
}

pub(super) fn unsteady(name: &str, span: Span) -> Mistake {
    Mistake::new(span, format!("this is worked out once, before the run, so it cannot read `{name}`"))
}
