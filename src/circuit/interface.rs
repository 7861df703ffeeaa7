//! What studies need of an assembly: the tasks to hand to the solver, and the solver's failures in words.

use std::collections::VecDeque;

use foldhash::HashMap;
use nalgebra::Complex;

use super::assembly::{Assembly, Origin};
use super::system::Circuit;
use crate::error::Breakdown;
use crate::lanes::{Job, Lanes, Width, dispatch};
use crate::model::netlist::{Netlist, Resolved};
use crate::model::schema::Kind;
use crate::solver::{
    self, Bench, Cause, Equations, Failure, Journey, Latch, Observer, Pattern, Report, Start, Task,
};
use crate::wave::{Feed, Wave};

/// Where a run has ended, for another to go on from.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct FinalState {
    origins: Vec<Origin>,
    values: Vec<f64>,
}

struct Simulation<'a, 'b>(&'a [&'a Assembly], Vec<Task>, Observer<'b>);

impl Job for Simulation<'_, '_> {
    type Output = Vec<Report>;

    fn run<L: Lanes>(self) -> Vec<Report> {
        let (mut tasks, mut reports) = (self.1.into_iter(), Vec::new());
        for lanes in self.0.chunks(L::WIDTH) {
            let (first, tasks) = (reports.len(), tasks.by_ref().take(lanes.len()).collect());
            let system = Box::new(Circuit::<L>::new(lanes));
            reports.extend(solver::simulate(system, tasks, &mut |lane, piece| self.2(first + lane, piece)));
        }
        reports
    }
}

struct Departure<'a>(&'a [&'a Assembly], usize, Vec<Task>);

impl Job for Departure<'_> {
    type Output = Box<dyn Journey>;

    fn run<L: Lanes>(self) -> Self::Output {
        solver::journey::<L, _>(self.0.chunks(L::WIDTH).map(Circuit::<L>::new), self.1, self.2)
    }
}

impl Job for &Assembly {
    type Output = Box<dyn Equations>;

    fn run<L: Lanes>(self) -> Box<dyn Equations> {
        Box::new(Bench::new(Box::new(Circuit::<L>::new(&[self]))))
    }
}

impl Assembly {
    /// Runs one task for each assembly, all wired alike.
    pub fn simulate(lanes: &[&Self], tasks: Vec<Task>, observer: Observer) -> Vec<Report> {
        dispatch(if lanes.len() == 1 { Width::One } else { Width::Batch }, Simulation(lanes, tasks, observer))
    }

    /// Starts one task for each assembly, all wired alike, and numbers them from `first`.
    pub fn set_out(lanes: &[&Self], first: usize, tasks: Vec<Task>) -> Box<dyn Journey> {
        dispatch(if lanes.len() == 1 { Width::One } else { Width::Batch }, Departure(lanes, first, tasks))
    }

    /// Hands over the source of a swept element.
    pub fn feed_element(&mut self, element: usize, feed: &Feed) {
        self.sources
            .iter_mut()
            .filter(|source| source.element == Some(element))
            .for_each(|source| source.wave = Wave::Fed(feed.clone()));
    }

    /// Hands over what stands for a signal of a network on a clock.
    pub fn feed_signal(&mut self, signal: usize, feed: &Feed) {
        for (_, source) in self.readers.iter().filter(|(own, _)| *own == signal) {
            self.sources[*source].wave = Wave::Fed(feed.clone());
        }
    }

    pub fn equations(&self) -> Box<dyn Equations> {
        dispatch(Width::One, self)
    }

    pub fn slot_of_signal(&self, signal: u32) -> usize {
        self.slot_of_signal[signal as usize] as usize
    }

    pub fn final_state(&self, state: &[f64]) -> FinalState {
        FinalState { origins: self.origins.clone(), values: state.to_vec() }
    }

    /// Takes over all but the supplies from a variant of this model. A value that makes a term vanish may take
    /// slots with it, so they are matched by what they belong to.
    pub fn resume(&self, earlier: &FinalState, state: &mut [f64]) {
        let is_alike = earlier.origins == self.origins;
        let mut values: HashMap<Origin, VecDeque<f64>> = HashMap::default();
        for (origin, value) in earlier.origins.iter().zip(&earlier.values) {
            if is_alike || !matches!(origin, Origin::Latch(_) | Origin::Probe(_)) {
                values.entry(*origin).or_default().push_back(*value);
            }
        }
        for (slot, origin) in self.origins.iter().enumerate() {
            let value = values.get_mut(origin).and_then(VecDeque::pop_front);
            state[slot] = value.filter(|_| self.roles[slot] != solver::Role::Supply).unwrap_or(state[slot]);
        }
    }

    /// Makes every source steady, at the level that it has in an operating point.
    pub fn steady_inputs(&mut self) {
        self.sources.iter_mut().for_each(|source| source.wave = Wave::steady(source.resting_level()));
    }

    /// Where the search for an operating point starts.
    pub fn first_guess(&self, netlist: &Netlist) -> Vec<f64> {
        let mut state = self.state.clone();
        for (slot, value) in self.guesses(netlist) {
            state[slot as usize] = value;
        }
        state
    }

    pub fn guesses(&self, netlist: &Netlist) -> Vec<(u32, f64)> {
        let guesses = netlist.guess.iter().map(|guess| (self.slot_of_signal[guess.signal], guess.value));
        guesses.filter(|(slot, _)| !self.is_fixed(*slot)).collect()
    }

    pub fn latches(&self) -> Vec<Latch> {
        self.latches.clone()
    }

    /// The number of unknowns.
    pub fn size(&self) -> usize {
        (0..self.roles.len()).filter(|slot| !self.is_fixed(*slot as u32)).count()
    }

    pub fn task(&self, netlist: &Netlist, transient: &Resolved) -> Task {
        let is_held =
            |slot: usize| slot < netlist.nodes.len() || matches!(self.origins[slot], Origin::Quantity(_));
        let given = self.given.iter().enumerate().filter(|(slot, _)| is_held(*slot));
        let mut stored = self.stored.clone();
        for &(row, column, value) in &self.inertial.gains {
            stored[row as usize] += value * self.given[column as usize].unwrap_or(0.0);
        }
        // Error control sees everything except an expression of time that does something between two steps.
        let longest_step = transient.optional("max_step").filter(|_| self.formulas.depends_on_time());
        Task {
            duration: transient.number("duration"),
            tolerance: transient.number("tolerance"),
            longest_step: longest_step.unwrap_or(f64::INFINITY),
            state: self.first_guess(netlist),
            guesses: self.guesses(netlist),
            holds: given.filter_map(|(node, value)| Some((node as u32, (*value)?))).collect(),
            stored,
            start: if netlist.initial.is_none() { Start::Rest } else { Start::Charged },
            latches: self.latches(),
            resets: self.resets.clone(),
            taps: self.taps.clone(),
        }
    }

    /// The right-hand side of an AC analysis, if there is any AC source.
    pub fn excitation(&self) -> Option<Vec<Complex<f64>>> {
        let mut rows = vec![Complex::default(); self.roles.len()];
        for (outlet, magnitude, phase) in &self.excitations {
            let (sine, cosine) = libm::sincos(*phase);
            let value = Complex::new(cosine, sine) * outlet.scale * *magnitude;
            rows[outlet.rows[0] as usize] -= value;
            rows[outlet.rows[1] as usize] += value;
        }
        (!self.excitations.is_empty()).then_some(rows)
    }

    /// Turns each filter that stands in for a delay into the delay itself, in the matrix of an AC analysis.
    pub fn restore_delays(&self, rate: Complex<f64>, pattern: &Pattern, matrix: &mut [Complex<f64>]) {
        for &(rows, output, delay) in &self.delays {
            let turn = rate * delay;
            let correction = (-turn).exp() * (1.0 + turn + turn * turn / 3.0) - 1.0;
            for (row, sign) in rows.into_iter().zip([1.0, -1.0]) {
                if let Some(entry) = matrix.get_mut(pattern.index(row, output) as usize) {
                    *entry += sign * correction;
                }
            }
        }
    }

    /// Names the node and the device behind a failure. `moment` says when it happened.
    pub fn explain(
        &self,
        netlist: &Netlist,
        probe_names: &[&str],
        failure: Failure,
        moment: String,
    ) -> Breakdown {
        let origin = match self.origins.get(failure.slot).copied().unwrap_or(Origin::Node) {
            Origin::Latch(index) if index >= netlist.latch_owners.len() => {
                self.switches[index - netlist.latch_owners.len()]
            }
            origin => origin,
        };
        let name_of = |node: u32| netlist.nodes[node as usize].text.clone();
        let of_element = |index: usize| {
            let (name, element) = &netlist.elements[index];
            (element.nodes().max_by_key(|node| !self.is_fixed(*node)).map(name_of), Some(name.text.clone()))
        };
        let (node, device) = match origin {
            Origin::Node => {
                let node = (failure.slot as u32).min(netlist.nodes.len() as u32 - 1);
                let attached =
                    netlist.elements.iter().filter(|(_, element)| element.nodes().any(|other| other == node));
                (
                    Some(name_of(node)),
                    attached
                        .max_by_key(|(_, element)| unruliness(element))
                        .map(|(name, _)| name.text.clone()),
                )
            }
            Origin::Element(index) => of_element(index),
            Origin::Latch(index) => {
                let owner = &netlist.latch_owners[index].text;
                netlist
                    .elements
                    .iter()
                    .position(|(name, _)| name.text == *owner)
                    .map_or((None, Some(owner.clone())), of_element)
            }
            Origin::Input(index) => (None, Some(netlist.inputs[index].0.text.clone())),
            Origin::Quantity(index) => (None, Some(netlist.quantities[index].name.text.clone())),
            Origin::Probe(index) => (None, probe_names.get(index).map(|name| name.to_string())),
        };
        let cause = match failure.cause {
            Cause::NoConvergence => {
                "the equations have no solution that could be found; check the values here for one that no real part could have"
            }
            Cause::Singular => {
                "the equations do not determine this voltage or current; it needs a resistive path to ground, or a short across it removed"
            }
            Cause::Undefined => {
                "a value is not a finite number, as after a division by zero or the root or logarithm of a negative number"
            }
            Cause::BlowUp => "the solution grows without bound",
            Cause::Chatter => {
                "the solution changes so fast that time has all but stopped; a switch may be chattering for want of hysteresis, or the run may be far longer than the circuit's cycles"
            }
            Cause::Contradiction => {
                "each state of a switch or comparison calls for the other; at rest that marks an oscillator, and in a transient it needs hysteresis or a capacitor to delay it"
            }
            Cause::Crowding => {
                "an event comes ever sooner, as a ball's bounces do, and can no longer be told from the last; end the run before that, or let the event stop the motion"
            }
            Cause::OutOfRange => "the position of the potentiometer is outside 0 to 1",
        };
        if let Some(name) = device.as_ref().filter(|_| netlist.elements.is_empty()) {
            let cause = match failure.cause {
                Cause::NoConvergence | Cause::Singular => {
                    "the equations have no solution that could be found"
                }
                Cause::Chatter | Cause::Contradiction => {
                    "the solution changes so fast that time has all but stopped; it may be growing without bound, or sliding along a `step` or a comparison, which a fixed `step` in `run` can follow"
                }
                _ => cause,
            };
            return Breakdown {
                time: failure.time,
                moment: format!("{moment}, in `{name}`"),
                node: None,
                device: None,
                cause: cause.into(),
                partial: None,
            };
        }
        let instant: Vec<String> =
            netlist.network.instant_readouts().take(4).map(|name| format!("`{name}`")).collect();
        let cause = match failure.cause {
            Cause::Singular | Cause::NoConvergence if !instant.is_empty() => {
                format!("{cause}; or an instantaneous loop through {} has no solution", instant.join(" or "))
            }
            _ => cause.into(),
        };
        Breakdown { time: failure.time, moment, node, device, cause, partial: None }
    }
}

/// How likely an element is to be the cause of trouble at its node.
fn unruliness(element: &Resolved) -> u8 {
    match element.kind() {
        Kind::Voltage | Kind::Current
            if element.item("wave").is_some_and(|wave| wave.kind() == Kind::Expression) =>
        {
            4
        }
        Kind::Resistor if element.optional("value").is_none() => 4,
        Kind::Diode | Kind::Transistor | Kind::Mosfet | Kind::Jfet | Kind::Switch => 3,
        Kind::Resistor | Kind::Capacitor | Kind::Inductor if element.number("value") <= 0.0 => 2,
        Kind::Voltage | Kind::Current => 1,
        _ => 0,
    }
}
