//! Expressions of time and signals within a circuit. Linear ones become constant gains; the rest are compiled
//! into one program, with their derivatives.

use super::assembly::{Assembly, Origin, Outlet};
use crate::expr::{Graph, Instruction, Program, Rule, Term, Variable, execute};
use crate::lanes::{Lanes, Trade, trade};
use crate::model::netlist::GROUND;
use crate::solver::{Latch, Linearization, Pattern, Point, Role, Tap};

/// The minor size of an observed expression whose unit is not known.
const MINOR_ANYTHING: f64 = 1e-6;

#[derive(Default)]
pub(super) struct Formulas {
    /// Waiting until every signal has its slot.
    pub pending: Vec<(Outlet, Term)>,
    program: Program,
    /// How much of the code gives the values alone.
    value_length: usize,
    /// The slot that fills each input register; time has none.
    inputs: Vec<(Option<u32>, u32)>,
    /// Two rows and the register whose value leaves the first and enters the second.
    values: Vec<([u32; 2], u32)>,
    /// The same for derivatives, with the slot that each is taken by; time has none.
    slopes: Vec<([u32; 2], Option<u32>, u32)>,
    /// For each expression whose slopes change smoothly with signals: its register, and those slopes.
    curved: Vec<Curved>,
    pub is_nonlinear: bool,
}

/// The register of an expression's value, and the slot and register of each of its slopes.
type Curved = (u32, Vec<(u32, u32)>);

/// `offset + Σ gain x[slot]`
struct Affine {
    gains: Vec<(u32, f64)>,
    offset: f64,
}

impl Assembly {
    fn slot_of(&self, variable: Variable) -> Option<u32> {
        match variable {
            Variable::Time => None,
            Variable::Signal(signal) => Some(self.slot_of_signal[signal as usize]),
            Variable::Level(latch) => Some(self.latches[latch as usize].level),
        }
    }

    fn affine(&self, graph: &mut Graph, term: Term) -> Option<Affine> {
        if !graph.is_affine(term) {
            return None;
        }
        let gains = graph
            .gradient(term)
            .into_iter()
            .map(|(variable, slope)| self.slot_of(variable).zip(slope.constant()));
        let gains = gains.filter(|gain| !matches!(gain, Some((GROUND, _)))).collect::<Option<_>>()?;
        Some(Affine { gains, offset: graph.evaluate(term, &|_| 0.0) })
    }

    /// A tap on `term - offset`, and that offset. It takes a new unknown unless the term is a multiple of one
    /// slot or of the difference of two, plus an offset if that is allowed.
    pub(super) fn tap(
        &mut self,
        graph: &mut Graph,
        term: Term,
        minor: Option<f64>,
        allows_offset: bool,
    ) -> (Tap, f64) {
        if let Some(Affine { gains, offset }) =
            self.affine(graph, term).filter(|affine| allows_offset || affine.offset == 0.0)
        {
            match gains[..] {
                [] => return (Tap { plus: GROUND, minus: GROUND, gain: 0.0 }, offset),
                [(plus, gain)] => return (Tap { plus, minus: GROUND, gain }, offset),
                [(plus, gain), (minus, opposite)] if gain == -opposite => {
                    return (Tap { plus, minus, gain }, offset);
                }
                _ => {}
            }
        }
        let observed = self.slot(Role::Controlled(minor.unwrap_or(MINOR_ANYTHING)));
        self.conductive.gains.push((observed, observed, 1.0));
        self.formulas.pending.push((Outlet { rows: [observed, GROUND], scale: -1.0 }, term));
        (Tap { plus: observed, minus: GROUND, gain: 1.0 }, 0.0)
    }

    /// Gives each latch of the graph a slot and a tap.
    pub(super) fn place_latches(&mut self, graph: &mut Graph) {
        let mut taps = foldhash::HashMap::default();
        for (index, latch) in graph.latches.clone().into_iter().enumerate() {
            self.origin = Origin::Latch(index);
            let level = self.slot(Role::Level);
            let supplied = |variable| {
                self.slot_of(variable)
                    .map_or(0.0, |slot| self.given[slot as usize].unwrap_or(self.state[slot as usize]))
            };
            let guess = latch.rule.level(latch.rule.first_level(), graph.evaluate(latch.watched, &supplied));
            // Hysteresis would remember a guess, and a guard has no level.
            let is_forgetful = matches!(latch.rule, Rule::Floor)
                || matches!(latch.rule, Rule::Threshold { on, off, .. } if on == off);
            self.state[level as usize] =
                if is_forgetful && guess.is_finite() { guess } else { latch.rule.first_level() };
            let allows_offset = latch.rule != Rule::Floor;
            let mut tap = || self.tap(graph, latch.watched, None, allows_offset);
            let (watched, offset) = match latch.watched {
                Term::Node(node) => *taps.entry((node, allows_offset)).or_insert_with(tap),
                Term::Constant(_) => tap(),
            };
            let rule = match latch.rule {
                Rule::Threshold { on, off, starts_on } => {
                    Rule::Threshold { on: on - offset, off: off - offset, starts_on }
                }
                Rule::Guard { low, high } => Rule::Guard { low: low - offset, high: high - offset },
                Rule::Corner { at } => Rule::Corner { at: at - offset },
                Rule::Floor => Rule::Floor,
            };
            self.latches.push(Latch { watched, level, rule });
        }
    }

    pub(super) fn compile_formulas(&mut self, graph: &mut Graph) {
        let mut compiled = Vec::new();
        for (outlet, term) in std::mem::take(&mut self.formulas.pending) {
            let Some(Affine { gains, offset }) = self.affine(graph, term) else {
                let scaled = graph.scale(outlet.scale, term);
                let register = self.formulas.program.add(graph, scaled);
                self.formulas.values.push((outlet.rows, register));
                compiled.push((outlet.rows, scaled, register));
                continue;
            };
            self.steady_source(outlet, offset);
            for (row, scale) in
                outlet.rows.into_iter().zip([outlet.scale, -outlet.scale]).filter(|(row, _)| *row != GROUND)
            {
                self.conductive.gains.extend(gains.iter().map(|(column, gain)| (row, *column, scale * gain)));
            }
        }
        self.formulas.value_length = self.formulas.program.code.len();
        for (rows, term, value) in compiled {
            let (mut by_slot, mut is_curved) = (Vec::new(), false);
            for (variable, slope) in graph.gradient(term) {
                let (slot, register) = (self.slot_of(variable), self.formulas.program.add(graph, slope));
                self.formulas.is_nonlinear |= slot.is_some() && slope.constant().is_none();
                self.formulas.slopes.push((rows, slot, register));
                by_slot.extend(slot.map(|slot| (slot, register)));
                is_curved |= slot.is_some() && graph.is_continuous(slope);
            }
            self.formulas.curved.extend(is_curved.then_some((value, by_slot)));
        }
        let inputs = self
            .formulas
            .program
            .inputs
            .iter()
            .map(|(variable, register)| (self.slot_of(*variable), *register));
        self.formulas.inputs = inputs.collect();
    }
}

impl Formulas {
    pub fn is_wired_like(&self, other: &Self) -> bool {
        (&self.program.code, &self.inputs, &self.values, &self.slopes)
            == (&other.program.code, &other.inputs, &other.values, &other.slopes)
    }

    pub fn has_corners(&self) -> bool {
        !self.curved.is_empty()
    }

    pub fn depends_on_time(&self) -> bool {
        self.inputs.iter().any(|(slot, _)| slot.is_none())
    }

    pub fn places(&self) -> impl Iterator<Item = (u32, u32)> {
        self.slopes
            .iter()
            .filter_map(|(rows, slot, _)| slot.map(|column| rows.map(|row| (row, column))))
            .flatten()
    }
}

/// The program of every lane, ready to run.
pub(super) struct PackedFormulas<L> {
    code: Vec<Instruction>,
    value_length: usize,
    registers: Vec<L>,
    inputs: Vec<(Option<u32>, u32)>,
    values: Vec<([u32; 2], u32)>,
    /// With indices into the Jacobian in place of rows.
    slopes: Vec<([u32; 2], u32)>,
    drifts: Vec<([u32; 2], u32)>,
    curved: Vec<Curved>,
    /// For each of those in turn: its value and its slopes at the last linearization.
    linearized: Vec<L>,
    /// The recent peak of each.
    peaks: Vec<L>,
}

#[inline(always)]
fn deliver<L: Lanes>([from, to]: [u32; 2], value: L, rows: &mut [L]) {
    rows[from as usize] += value;
    rows[to as usize] -= value;
}

impl<L: Lanes> Trade for PackedFormulas<L> {
    fn trade(&mut self, other: &mut Self, lanes: [usize; 2]) {
        trade!(self, other, lanes: registers, linearized, peaks);
    }
}

impl<L: Lanes> PackedFormulas<L> {
    pub fn new(lanes: &[&Formulas], pattern: &Pattern) -> Self {
        let Formulas { program, value_length, inputs, values, slopes, curved, .. } = lanes[0];
        let by_slot = |(rows, slot, register): &([u32; 2], Option<u32>, u32)| {
            slot.map(|column| (rows.map(|row| pattern.index(row, column)), *register))
        };
        Self {
            code: program.code.clone(),
            value_length: *value_length,
            registers: (0..program.registers.len())
                .map(|at| L::from_fn(|lane| lanes[lane].program.registers[at]))
                .collect(),
            curved: curved.clone(),
            linearized: vec![L::splat(0.0); curved.iter().map(|(_, slopes)| 1 + slopes.len()).sum()],
            peaks: vec![L::splat(0.0); curved.len()],
            inputs: inputs.clone(),
            values: values.clone(),
            slopes: slopes.iter().filter_map(by_slot).collect(),
            drifts: slopes
                .iter()
                .filter(|slope| slope.1.is_none())
                .map(|(rows, _, register)| (*rows, *register))
                .collect(),
        }
    }

    #[inline(always)]
    pub fn evaluate(&mut self, point: Point<L>, flow: &mut [L]) {
        for &(slot, register) in &self.inputs {
            self.registers[register as usize] = match slot {
                Some(slot) => point.state[slot as usize],
                None => point.time,
            };
        }
        execute(&self.code[..self.value_length], &mut self.registers);
        for &(rows, register) in &self.values {
            deliver(rows, self.registers[register as usize], flow);
        }
    }

    /// An amplifier that has run into its rail still looks steep to the step, which then takes a gross error in
    /// its output for a tiny one in its input. So the correction must also be small as seen through that slope.
    #[inline(always)]
    pub fn distrust(&mut self, last: &[L]) -> L {
        const SETTLED: f64 = 1e-3;
        const NEGLIGIBLE: f64 = 1e-10;
        /// The part of a peak that is still remembered one step later.
        const MEMORY: f64 = 0.99;
        let (mut largest, mut rest) = (L::splat(0.0), &self.linearized[..]);
        for ((value, slopes), peak) in self.curved.iter().zip(&mut self.peaks) {
            let (mut change, mut steepness) = (L::splat(0.0), L::splat(0.0));
            for ((slot, _), slope) in slopes.iter().zip(&rest[1..]) {
                change += *slope * last[*slot as usize];
                steepness += slope.abs();
            }
            *peak = (*peak * MEMORY).max(rest[0].abs());
            let size = peak.max(self.registers[*value as usize].abs());
            largest = largest.max(change.abs() / (size * SETTLED + steepness * 1e-13 + NEGLIGIBLE));
            rest = &rest[1 + slopes.len()..];
        }
        largest
    }

    /// Follows [`evaluate`](Self::evaluate). A slope that is not finite, as that of a root at zero, counts as
    /// none: the value alone then moves the state off that point.
    #[inline(always)]
    pub fn differentiate(&mut self, found: &mut Linearization<L>) {
        execute(&self.code[self.value_length..], &mut self.registers);
        let mut kept = 0;
        for (value, slopes) in &self.curved {
            self.linearized[kept] = self.registers[*value as usize];
            for (place, (_, slope)) in self.linearized[kept + 1..].iter_mut().zip(slopes) {
                *place = self.registers[*slope as usize];
            }
            kept += 1 + slopes.len();
        }
        for (list, target) in [(&self.slopes, &mut found.conductance), (&self.drifts, &mut found.drift)] {
            for &(ends, register) in list {
                let slope = self.registers[register as usize];
                deliver(
                    ends,
                    L::choose(slope.abs().less(L::splat(f64::INFINITY)), slope, L::splat(0.0)),
                    target,
                );
            }
        }
    }
}
