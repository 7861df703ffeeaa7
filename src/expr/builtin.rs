//! The built-in functions, in terms of the graph's few operations.

use std::f64::consts::{FRAC_PI_2, LN_10};

use super::dimension::Dimension;
use super::graph::{Graph, Operation, Term};
use super::lower::{Typed, alike, binary};
use super::{Operator, Unit};

/// How a function's unit follows from those of its arguments.
#[derive(Clone, Copy)]
enum Units {
    /// Takes and gives pure numbers.
    Pure,
    /// Takes like units and gives that unit.
    Kept,
    /// Takes like units and gives a pure number.
    Dropped,
    Root,
}

type Build = fn(&mut Graph, &[Term]) -> Term;

const fn constant(value: f64) -> Term {
    Term::Constant(value)
}

const REGULAR: [(&str, usize, Units, Build); 33] = [
    ("abs", 1, Units::Kept, |graph, x| graph.unary(Operation::Abs, x[0])),
    ("sqrt", 1, Units::Root, |graph, x| graph.unary(Operation::Sqrt, x[0])),
    ("exp", 1, Units::Pure, |graph, x| graph.unary(Operation::Exp, x[0])),
    ("exprel", 1, Units::Pure, |graph, x| graph.unary(Operation::Exprel, x[0])),
    ("ln", 1, Units::Pure, |graph, x| graph.unary(Operation::Ln, x[0])),
    ("log10", 1, Units::Pure, |graph, x| log10(graph, x[0])),
    ("sin", 1, Units::Pure, |graph, x| graph.unary(Operation::Sin, x[0])),
    ("cos", 1, Units::Pure, |graph, x| graph.unary(Operation::Cos, x[0])),
    ("tan", 1, Units::Pure, |graph, x| {
        let (sine, cosine) = (graph.unary(Operation::Sin, x[0]), graph.unary(Operation::Cos, x[0]));
        graph.divide(sine, cosine)
    }),
    ("asin", 1, Units::Pure, |graph, x| graph.unary(Operation::Asin, x[0])),
    ("acos", 1, Units::Pure, |graph, x| {
        let complement = graph.unary(Operation::Asin, x[0]);
        graph.subtract(constant(FRAC_PI_2), complement)
    }),
    ("atan", 1, Units::Pure, |graph, x| graph.binary(Operation::Atan2, x[0], Term::ONE)),
    ("atan2", 2, Units::Dropped, |graph, x| graph.binary(Operation::Atan2, x[0], x[1])),
    ("sinh", 1, Units::Pure, |graph, x| {
        let (ratio, cosh) = (graph.unary(Operation::Tanh, x[0]), cosh(graph, x[0]));
        graph.multiply(ratio, cosh)
    }),
    ("cosh", 1, Units::Pure, |graph, x| cosh(graph, x[0])),
    ("tanh", 1, Units::Pure, |graph, x| graph.unary(Operation::Tanh, x[0])),
    ("asinh", 1, Units::Pure, |graph, x| odd(graph, x[0], |graph, size| area(graph, size, 1.0))),
    ("acosh", 1, Units::Pure, |graph, x| area(graph, x[0], -1.0)),
    ("atanh", 1, Units::Pure, |graph, x| {
        let (above, below) = (graph.add(Term::ONE, x[0]), graph.subtract(Term::ONE, x[0]));
        let ratio = graph.divide(above, below);
        let logarithm = graph.unary(Operation::Ln, ratio);
        graph.scale(0.5, logarithm)
    }),
    ("hypot", 2, Units::Kept, |graph, x| {
        let (first, second) = (graph.multiply(x[0], x[0]), graph.multiply(x[1], x[1]));
        let sum = graph.add(first, second);
        graph.unary(Operation::Sqrt, sum)
    }),
    ("min", 2, Units::Kept, |graph, x| graph.extreme(Operation::Min, x[0], x[1])),
    ("max", 2, Units::Kept, |graph, x| graph.extreme(Operation::Max, x[0], x[1])),
    ("clamp", 3, Units::Kept, |graph, x| clamp(graph, x[0], x[1], x[2])),
    ("clip", 3, Units::Kept, |graph, x| clamp(graph, x[0], x[1], x[2])),
    ("ramp", 1, Units::Kept, |graph, x| graph.extreme(Operation::Max, x[0], Term::ZERO)),
    ("step", 1, Units::Dropped, |graph, x| graph.is_positive(x[0])),
    ("sign", 1, Units::Dropped, |graph, x| {
        let negated = graph.scale(-1.0, x[0]);
        let (above, below) = (graph.is_positive(x[0]), graph.is_positive(negated));
        graph.subtract(above, below)
    }),
    ("floor", 1, Units::Pure, |graph, x| graph.floor(x[0])),
    ("ceil", 1, Units::Pure, |graph, x| {
        let negated = graph.scale(-1.0, x[0]);
        let floor = graph.floor(negated);
        graph.scale(-1.0, floor)
    }),
    ("round", 1, Units::Pure, |graph, x| {
        odd(graph, x[0], |graph, size| {
            let shifted = graph.add(size, constant(0.5));
            graph.floor(shifted)
        })
    }),
    ("trunc", 1, Units::Pure, |graph, x| odd(graph, x[0], Graph::floor)),
    ("mod", 2, Units::Kept, |graph, x| {
        let ratio = graph.divide(x[0], x[1]);
        let whole = graph.floor(ratio);
        let taken = graph.multiply(whole, x[1]);
        graph.subtract(x[0], taken)
    }),
    ("db", 1, Units::Dropped, |graph, x| {
        let size = graph.unary(Operation::Abs, x[0]);
        let decades = log10(graph, size);
        graph.scale(20.0, decades)
    }),
];

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    REGULAR.iter().map(|row| row.0).chain(["if", "pow", "table", "celsius"])
}

/// Whether a function takes like units and gives that unit.
pub(super) fn keeps_units(name: &str) -> bool {
    REGULAR.iter().any(|row| row.0 == name && matches!(row.2, Units::Kept))
}

/// Whether it takes pure numbers, if it gives one.
pub(super) fn gives_number(name: &str) -> Option<bool> {
    match REGULAR.iter().find(|row| row.0 == name)?.2 {
        Units::Pure => Some(true),
        Units::Dropped => Some(false),
        _ => None,
    }
}

fn log10(graph: &mut Graph, x: Term) -> Term {
    if let Some(value) = x.constant() {
        return constant(libm::log10(value));
    }
    let logarithm = graph.unary(Operation::Ln, x);
    graph.divide(logarithm, constant(LN_10))
}

fn cosh(graph: &mut Graph, x: Term) -> Term {
    let negated = graph.scale(-1.0, x);
    let (rising, falling) = (graph.unary(Operation::Exp, x), graph.unary(Operation::Exp, negated));
    let sum = graph.add(rising, falling);
    graph.scale(0.5, sum)
}

/// `ln(x + sqrt(x² + offset))`
fn area(graph: &mut Graph, x: Term, offset: f64) -> Term {
    let square = graph.multiply(x, x);
    let shifted = graph.add(square, constant(offset));
    let root = graph.unary(Operation::Sqrt, shifted);
    let sum = graph.add(x, root);
    graph.unary(Operation::Ln, sum)
}

/// Extends a function that is zero at zero to negative arguments.
fn odd(graph: &mut Graph, x: Term, of_size: fn(&mut Graph, Term) -> Term) -> Term {
    let size = graph.unary(Operation::Abs, x);
    let value = of_size(graph, size);
    let negated = graph.scale(-1.0, value);
    graph.select(x, value, negated)
}

fn clamp(graph: &mut Graph, x: Term, low: Term, high: Term) -> Term {
    let raised = graph.extreme(Operation::Max, x, low);
    if graph.is_continuous(x) {
        graph.bend([x, high], high, raised)
    } else {
        graph.extreme(Operation::Min, raised, high)
    }
}

fn common<'a>(mut values: impl Iterator<Item = &'a Typed>) -> Result<Dimension, String> {
    values.try_fold(Dimension::Bare, |so_far, value| alike(so_far, value.dimension))
}

/// Straight lines through the points `x1, y1, x2, y2, ...`, level beyond the first and the last.
fn table(graph: &mut Graph, x: &Typed, points: &[Typed]) -> Result<Typed, String> {
    common(points.iter().step_by(2).chain([x]))?;
    let dimension = common(points.iter().skip(1).step_by(2))?;
    let mut term = points[1].term;
    for (from, to) in points.chunks(2).zip(points.chunks(2).skip(1)) {
        let run = graph.subtract(to[0].term, from[0].term);
        if !run.constant().is_some_and(|run| run > 0.0) {
            return Err("the x values of a table must be constants that increase".into());
        }
        let rise = graph.subtract(to[1].term, from[1].term);
        let past = graph.subtract(x.term, from[0].term);
        let fraction = graph.divide(past, run);

        let gained = graph.multiply(fraction, rise);
        let on_line = graph.add(from[1].term, gained);
        term = graph.bend([x.term, from[0].term], on_line, term);
    }
    let last = &points[points.len() - 2..];
    term = graph.bend([x.term, last[0].term], last[1].term, term);
    Ok(Typed { term, dimension })
}

pub(super) fn call(graph: &mut Graph, name: &str, arguments: &[Typed]) -> Result<Typed, String> {
    match (name, arguments) {
        ("if", [condition, chosen, otherwise]) => {
            let truth = graph.is_true(condition.term);
            let term = graph.select(truth, chosen.term, otherwise.term);
            return Ok(Typed { term, dimension: alike(chosen.dimension, otherwise.dimension)? });
        }
        ("pow", [base, exponent]) => return binary(graph, Operator::Power, *base, *exponent),
        ("celsius", [degrees]) => {
            let term = graph.add(degrees.term, constant(super::ZERO_CELSIUS));
            return Ok(Typed { term, dimension: Dimension::Written(Unit::KELVIN) });
        }
        ("table", [x, points @ ..]) if points.len() % 2 == 0 && !points.is_empty() => {
            return table(graph, x, points);
        }
        ("if", _) => return Err("`if` takes a condition and two values".into()),
        ("pow", _) => return Err("`pow` takes a base and an exponent".into()),
        ("celsius", _) => return Err("`celsius` takes one argument".into()),
        ("table", _) => {
            return Err("`table` takes a value and then pairs: table(x, x1, y1, x2, y2, ...)".into());
        }
        _ => {}
    }
    let &(_, count, units, build) =
        REGULAR.iter().find(|row| row.0 == name).expect("the caller checked the name");
    if arguments.len() != count {
        return Err(format!(
            "`{name}` takes {}",
            ["one argument", "two arguments", "three arguments"][count - 1]
        ));
    }
    let shared = common(arguments.iter())?;
    let dimension = match (units, shared.clash(Unit::ONE)) {
        (Units::Pure, Some(unit)) => {
            return Err(format!("`{name}` takes a pure number, but this is in {unit}"));
        }
        (Units::Pure | Units::Dropped, _) => Dimension::Bare,
        (Units::Kept, _) => shared,
        (Units::Root, _) => shared.power(Some(0.5)),
    };
    let terms: Vec<Term> = arguments.iter().map(|argument| argument.term).collect();
    Ok(Typed { term: build(graph, &terms), dimension })
}
