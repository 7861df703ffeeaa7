//! Unknowns with equations of their own: the inputs of a model, and the states of an unfolded network.
//!
//! A state's row is `dx/dt - rate = 0`. The row of any other is `x - value = 0`.

use std::sync::Arc;

use super::assembly::{Assembly, Origin, Outlet, Source};
use crate::error::Mistake;
use crate::expr::{Dimension, Graph, Unit, Variable};
use crate::model::netlist::{Behaviour, GROUND, Netlist, Signal};
use crate::solver::{Reset, Role};
use crate::wave::{Noise, Wave};

/// A size that is small for a neuron: swings below it are resolved as if they had it.
fn minor(dimension: Dimension) -> f64 {
    match dimension.unit() {
        Some(Unit::AMPERE | Unit::SIEMENS | Unit::FARAD | Unit::COULOMB) => 1e-14,
        _ => 1e-6,
    }
}

impl Assembly {
    pub(super) fn place_quantities(&mut self, netlist: &Netlist) {
        let mut slots = Vec::new();
        for (index, quantity) in netlist.quantities.iter().enumerate() {
            self.origin = Origin::Quantity(index);
            self.is_passive = false;
            let role = Role::Controlled(minor(quantity.dimension));
            slots.push(match quantity.behaviour {
                Behaviour::Rate { rate, initial } => {
                    let slot = self.slot(role);
                    self.inertial.gains.push((slot, slot, 1.0));
                    self.strays.push((slot, slot, 1.0));
                    (self.state[slot as usize], self.given[slot as usize]) = (initial, Some(initial));
                    self.formulas.pending.push((feeding(slot), rate));
                    slot
                }
                Behaviour::Value(value) => {
                    let slot = self.follower(role);
                    self.formulas.pending.push((feeding(slot), value));
                    slot
                }
                Behaviour::Noise { correlation, key } => {
                    let wave = Wave::Noise(Noise::standard(correlation, key, quantity.name.span));
                    self.driven(wave.check_duration(netlist.longest_duration()).map(|()| wave))
                }
            });
        }
        for (position, signal) in netlist.signals.iter().enumerate() {
            self.slot_of_signal[position] = match *signal {
                Signal::Quantity(index) => slots[index],
                Signal::Input(index) => {
                    self.origin = Origin::Input(index);
                    self.driven(Wave::of_input(netlist, index))
                }
                Signal::Readout(_) => {
                    self.origin = Origin::Probe(usize::MAX);
                    self.readers.push((position, self.sources.len()));
                    self.driven(Ok(Wave::steady(0.0)))
                }
                _ => continue,
            };
        }
        for reset in &netlist.resets {
            let mut graph = Graph::sampled();
            let mut slot = |graph: &mut Graph, signal: u32| {
                graph.variable(Variable::Signal(self.slot_of_signal[signal as usize]))
            };
            let changes = reset.changes.iter();
            let changes = changes
                .map(|(quantity, value)| (slots[*quantity], graph.import(&netlist.graph, *value, &mut slot)));
            let changes = changes.collect();
            self.resets.push(Reset { latches: reset.latches.clone(), graph: Arc::new(graph), changes });
        }
    }

    fn follower(&mut self, role: Role) -> u32 {
        let slot = self.slot(role);
        self.conductive.gains.push((slot, slot, 1.0));
        slot
    }

    fn driven(&mut self, wave: Result<Wave, Mistake>) -> u32 {
        let slot = self.follower(Role::Controlled(minor(Dimension::Unknown)));
        match wave {
            Ok(wave) => {
                self.state[slot as usize] = wave.initial_value();
                self.sources.push(Source { element: None, outlet: feeding(slot), wave, dc: None });
            }
            Err(mistake) => self.mistakes.push(mistake),
        }
        slot
    }
}

fn feeding(slot: u32) -> Outlet {
    Outlet { rows: [slot, GROUND], scale: -1.0 }
}
