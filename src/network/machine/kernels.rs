//! The loops that are compiled for each instruction set.

use std::cell::Cell;

use super::{Code, Instruction, Line, Scaled, View};
use crate::expr::Operation;
use crate::lanes::{Job, Lanes, Mask, REGISTER, dispatch_wide, kernel};

/// How many targets of a dense matrix lie side by side: enough sums at once to hide the latency of each.
pub(in crate::network) const PANEL: usize = 4 * REGISTER;

#[derive(Clone, Copy, Debug)]
pub(in crate::network) struct Kernels {
    pub(super) run: fn(&[Instruction], View),
    pub(super) scan: fn(Scaled, View, &mut [u8]),
    /// The product of a panel, stored source by source, and a vector.
    pub multiply: fn(&[f64], &[f64]) -> [f64; PANEL],
    /// Adds each count times a weight to a value, and clears the counts.
    pub add_counts: fn(&mut [u16], f64, &mut [f64]),
    /// Zeroes the values that are about to become subnormal, and returns whether all are finite.
    pub inspect: fn(&mut [f64]) -> bool,
}

#[derive(Clone, Copy)]
pub(super) struct Choose;

impl Job for Choose {
    type Output = Kernels;

    fn run<L: Lanes>(self) -> Kernels {
        Kernels {
            run: run::<L>,
            scan: scan::<L>,
            multiply: multiply::<L>,
            add_counts: add_counts::<L>,
            inspect: inspect::<L>,
        }
    }
}

impl Kernels {
    pub fn best() -> Self {
        dispatch_wide(Choose)
    }
}

#[inline(always)]
fn load<L: Lanes>(line: &Line) -> L {
    L::from_fn(|lane| line[lane])
}

#[inline(always)]
fn unload<L: Lanes>(value: L) -> Line {
    let mut line = [0.0; REGISTER];
    for (lane, number) in line.iter_mut().enumerate() {
        *number = value.lane(lane);
    }
    line
}

#[derive(Clone, Copy)]
struct Operand<'a, L> {
    lines: &'a [Cell<Line>],
    factor: L,
    offset: L,
}

impl<'a, L: Lanes> Operand<'a, L> {
    #[inline(always)]
    fn new(scaled: &Scaled, view: View<'a>) -> Self {
        Self { lines: view.of(scaled.slot), factor: L::splat(scaled.factor), offset: L::splat(scaled.offset) }
    }

    #[inline(always)]
    fn plain(&self, line: usize) -> L {
        load(&self.lines[line].get())
    }

    #[inline(always)]
    fn scaled(&self, line: usize) -> L {
        self.plain(line).mul_add(self.factor, self.offset)
    }
}

fn run<L: Lanes>(code: &[Instruction], view: View) {
    kernel!(L, {
        for instruction in code {
            execute::<L>(instruction, view);
        }
    });
}

#[inline(always)]
fn execute<L: Lanes>(Instruction { code, operands, result }: &Instruction, view: View) {
    let result = view.of(*result);
    macro_rules! each {
        (|$($name:ident),+| $value:expr) => {{
            let [$($name),+, ..] = &operands[..] else { unreachable!("an instruction has its operands") };
            $(let $name = Operand::<L>::new($name, view);)+
            for line in 0..view.length {
                $(let $name = $name.scaled(line);)+
                result[line].set(unload::<L>($value));
            }
        }};
    }
    macro_rules! sums {
        ($constant:ident, $shape:expr, $($linear:literal $products:literal),+) => {
            match $shape {
                $(($linear, $products) => sum::<L, $linear, $products>($constant, operands, view, result),)+
                _ => unreachable!("a sum has no more terms"),
            }
        };
    }
    match *code {
        Code::Sum { constant, linear, products } => {
            sums!(constant, (linear, products), 0 0, 1 0, 2 0, 3 0, 4 0, 0 1, 1 1, 2 1, 3 1, 4 1, 0 2, 1 2, 2 2, 3 2, 4 2);
        }
        Code::InverseExprel => each!(|a| {
            let (excess, x) = a.exprel_parts();
            x / excess
        }),
        Code::Apply(Operation::Divide) => each!(|a, b| a / b),
        Code::Apply(Operation::Min) => each!(|a, b| a.min(b)),
        Code::Apply(Operation::Max) => each!(|a, b| a.max(b)),
        Code::Apply(Operation::Select) => each!(|a, b, c| L::choose(a.is_positive(), b, c)),
        Code::Apply(Operation::Abs) => each!(|a| a.abs()),
        Code::Apply(Operation::Sqrt) => each!(|a| a.sqrt()),
        Code::Apply(Operation::Exp) => each!(|a| a.exp()),
        Code::Apply(Operation::Exprel) => each!(|a| a.exprel()),
        Code::Apply(Operation::Tanh) => each!(|a| a.tanh()),
        Code::Apply(Operation::Ln) => each!(|a| a.ln()),
        Code::Apply(Operation::Floor) => each!(|a| a.floor()),
        Code::Apply(operation) => {
            each!(|a, b| L::from_fn(|lane| operation.apply(a.lane(lane), b.lane(lane), 0.0)))
        }
    }
}

#[inline(always)]
fn sum<L: Lanes, const LINEAR: usize, const PRODUCTS: usize>(
    constant: f64,
    operands: &[Scaled],
    view: View,
    result: &[Cell<Line>],
) {
    let constant = L::splat(constant);
    let blank = Operand { lines: result, factor: constant, offset: constant };
    let (mut linear, mut products) = ([blank; LINEAR], [[blank; 2]; PRODUCTS]);
    for (term, scaled) in linear.iter_mut().zip(&operands[..LINEAR]) {
        *term = Operand::new(scaled, view);
    }
    for (pair, scaled) in products.iter_mut().zip(&operands[LINEAR..].as_chunks::<2>().0[..PRODUCTS]) {
        *pair = [Operand::new(&scaled[0], view), Operand::new(&scaled[1], view)];
    }
    for (line, result) in result.iter().enumerate() {
        let mut total = constant;
        for term in &linear {
            total = term.plain(line).mul_add(term.factor, total);
        }
        for [a, b] in &products {
            total = a.scaled(line).mul_add(b.plain(line) + b.offset, total);
        }
        result.set(unload(total));
    }
}

fn scan<L: Lanes>(watched: Scaled, view: View, flags: &mut [u8]) {
    kernel!(L, {
        let watched = Operand::<L>::new(&watched, view);
        for (line, flags) in flags[..view.length].iter_mut().enumerate() {
            *flags = watched.scaled(line).is_positive().bits() as u8;
        }
    });
}

fn multiply<L: Lanes>(panel: &[f64], vector: &[f64]) -> [f64; PANEL] {
    kernel!(L, {
        let mut sums = [L::splat(0.0); PANEL / REGISTER];
        for (weights, value) in panel.as_chunks::<PANEL>().0.iter().zip(vector) {
            for (sum, line) in sums.iter_mut().zip(weights.as_chunks().0) {
                *sum = load::<L>(line).mul_add(L::splat(*value), *sum);
            }
        }
        let mut products = [0.0; PANEL];
        for (line, sum) in products.as_chunks_mut().0.iter_mut().zip(sums) {
            *line = unload(sum);
        }
        products
    })
}

fn add_counts<L: Lanes>(counts: &mut [u16], weight: f64, values: &mut [f64]) {
    kernel!(L, {
        for (count, value) in counts.iter_mut().zip(values) {
            *value += f64::from(std::mem::take(count)) * weight;
        }
    });
}

fn inspect<L: Lanes>(values: &mut [f64]) -> bool {
    /// Arithmetic on subnormal numbers is many times slower, and whatever decays gets there in the end.
    const NEGLIGIBLE: f64 = 1e-150;
    kernel!(L, {
        let mut is_broken = L::splat(0.0).is_positive();
        for line in values.as_chunks_mut().0 {
            let value = load::<L>(line);
            is_broken = is_broken | !value.abs().less(L::splat(f64::INFINITY));
            *line = unload(L::choose(value.abs().less(L::splat(NEGLIGIBLE)), L::splat(0.0), value));
        }
        !is_broken.any()
    })
}
