//! Modified nodal analysis of one netlist, in plain numbers.
//!
//! The first slots of the state are the netlist's nodes, in volts. Inner nodes, branch currents in amperes,
//! observed expressions and the levels of latches follow. A node's row sums the currents that leave it.

use super::devices::Devices;
use super::formula::Formulas;
use super::linear::Linear;
use crate::error::{Mistake, Span};
use crate::model::netlist::{GROUND, Netlist, Signal};
use crate::solver::{Latch, Reset, Role, Tap};
use crate::wave::Wave;

/// Swings below these sizes are resolved as if they had them.
pub(super) const MINOR_VOLTS: f64 = 1e-2;
/// Nobody reads a node inside a device, and what it does to others shows in their errors.
const MINOR_INNER_VOLTS: f64 = 1.0;
pub(super) const MINOR_AMPERES: f64 = 1e-6;

/// What a slot is, for telling the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(super) enum Origin {
    Node,
    Element(usize),
    Latch(usize),
    Probe(usize),
    Input(usize),
    Quantity(usize),
}

/// `scale` times something leaves the first row and enters the second.
#[derive(Clone, Copy, Debug)]
pub(super) struct Outlet {
    pub rows: [u32; 2],
    pub scale: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Source {
    pub element: Option<usize>,
    pub outlet: Outlet,
    pub wave: Wave,
    /// Replaces the wave in the steady analyses.
    pub dc: Option<f64>,
}

impl Source {
    /// In an operating point.
    pub fn resting_level(&self) -> f64 {
        self.dc.unwrap_or_else(|| {
            if let Wave::Noise(noise) = &self.wave { noise.mean } else { self.wave.initial_value() }
        })
    }
}

pub(crate) struct Assembly {
    pub(super) roles: Vec<Role>,
    pub(super) origins: Vec<Origin>,
    /// Supplies and first levels of latches; zero elsewhere.
    pub(super) state: Vec<f64>,
    /// For each slot, the voltage or current that it was told to start with.
    pub(super) given: Vec<Option<f64>>,
    /// `M x` at the start, from the capacitors.
    pub(super) stored: Vec<f64>,
    pub(super) conductive: Linear,
    pub(super) inertial: Linear,
    /// Added only at rest, to say that islands hold no net charge.
    pub(super) resting: Linear,
    pub(super) sources: Vec<Source>,
    pub(super) formulas: Formulas,
    pub(super) devices: Devices,
    pub(super) strays: Vec<(u32, u32, f64)>,
    /// With the magnitude and the phase of each AC source.
    pub(super) excitations: Vec<(Outlet, f64, f64)>,
    /// For each filter that stands in for a delay: the rows that it feeds, its output, and the delay.
    pub(super) delays: Vec<([u32; 2], u32, f64)>,
    pub(super) slot_of_signal: Vec<u32>,
    pub(super) is_passive: bool,
    pub(super) temperature: f64,
    pub(super) nominal_temperature: f64,
    pub(super) gmin: f64,
    /// What new slots are put down to.
    pub(super) origin: Origin,
    /// The element behind each latch that the netlist's expressions did not bring.
    pub(super) switches: Vec<Origin>,
    pub(super) latches: Vec<Latch>,
    pub(super) resets: Vec<Reset>,
    /// Each signal of a network on a clock, with the source that stands for it.
    pub(super) readers: Vec<(usize, usize)>,
    pub taps: Vec<Tap>,
    pub mistakes: Vec<Mistake>,
}

impl Assembly {
    /// The nodes alone.
    pub(super) fn of_nodes(netlist: &Netlist) -> Self {
        let count = netlist.nodes.len();
        let node_of = |signal: &Signal| if let Signal::Voltage(node) = signal { *node } else { GROUND };
        let mut assembly = Self {
            roles: vec![Role::Controlled(MINOR_VOLTS); count],
            origins: vec![Origin::Node; count],
            state: vec![0.0; count],
            given: vec![None; count],
            stored: vec![0.0; count],
            conductive: Linear::default(),
            inertial: Linear::default(),
            resting: Linear::default(),
            sources: Vec::new(),
            formulas: Formulas::default(),
            devices: Devices::default(),
            strays: (1..count as u32).map(|node| (node, node, 1.0)).collect(),
            excitations: Vec::new(),
            delays: Vec::new(),
            slot_of_signal: netlist.signals.iter().map(node_of).collect(),
            is_passive: true,
            temperature: netlist.settings.number("temperature"),
            nominal_temperature: netlist.settings.number("tnom"),
            gmin: netlist.settings.number("gmin"),
            origin: Origin::Node,
            switches: Vec::new(),
            latches: Vec::new(),
            resets: Vec::new(),
            readers: Vec::new(),
            taps: Vec::new(),
            mistakes: Vec::new(),
        };
        assembly.roles[GROUND as usize] = Role::Supply;
        assembly
    }

    pub(super) fn reject(&mut self, span: Span, message: &str) {
        self.mistakes.push(Mistake::new(span, message));
    }

    pub(super) fn slot(&mut self, role: Role) -> u32 {
        self.roles.push(role);
        self.origins.push(self.origin);
        self.state.push(0.0);
        self.given.push(None);
        self.stored.push(0.0);
        self.roles.len() as u32 - 1
    }

    pub(super) fn is_fixed(&self, slot: u32) -> bool {
        matches!(self.roles[slot as usize], Role::Supply | Role::Level)
    }

    /// A node inside an element, which starts where `outer` does.
    pub(super) fn inner_node(&mut self, outer: u32) -> u32 {
        let inner = self.slot(Role::Controlled(MINOR_INNER_VOLTS));
        self.state[inner as usize] = self.state[outer as usize];
        self.given[inner as usize] = self.given[outer as usize];
        self.strays.push((inner, inner, 1.0));
        inner
    }

    /// The node at the far end of a series resistance, which is `outer` itself if there is none.
    pub(super) fn behind_resistance(&mut self, outer: u32, resistance: f64) -> u32 {
        if resistance == 0.0 {
            return outer;
        }
        let inner = self.inner_node(outer);
        self.conductance([outer, inner], resistance.recip());
        inner
    }

    fn branch(&mut self, [a, b]: [u32; 2], value: f64, matrix: fn(&mut Self) -> &mut Linear) {
        self.is_passive &= value >= 0.0;
        match (self.is_fixed(a), self.is_fixed(b)) {
            (false, false) if a != b => matrix(self).branches.push((a, b, value)),
            (false, true) => matrix(self).anchored.push((a, b, value)),
            (true, false) => matrix(self).anchored.push((b, a, value)),
            _ => {}
        }
    }

    pub(super) fn conductance(&mut self, ends: [u32; 2], siemens: f64) {
        self.branch(ends, siemens, |assembly| &mut assembly.conductive);
    }

    /// Unless told its voltage, a capacitor starts empty, or at whatever gives its ends their given voltages.
    pub(super) fn capacitor(&mut self, ends: [u32; 2], farads: f64, initial: Option<f64>) {
        if farads == 0.0 {
            return;
        }
        self.branch(ends, farads, |assembly| &mut assembly.inertial);
        let [a, b] = ends.map(|end| end as usize);
        let voltage = |end: usize| self.given[end].unwrap_or(self.state[end]);
        let implied = self.given[a].or(self.given[b]).map(|_| voltage(a) - voltage(b));
        let charge = farads * initial.or(implied).unwrap_or(0.0);
        self.stored[a] += charge;
        self.stored[b] -= charge;
    }

    /// A new unknown current from the first node to the second. Its row starts as the voltage between them.
    pub(super) fn short(&mut self, [a, b]: [u32; 2], role: Role, copies: f64) -> u32 {
        let current = self.slot(role);
        for (end, sign) in [(a, 1.0), (b, -1.0)].into_iter().filter(|(end, _)| *end != GROUND) {
            self.conductive.gains.extend([(end, current, sign * copies), (current, end, sign)]);
        }
        current
    }

    pub(super) fn inductor(&mut self, ends: [u32; 2], henries: f64) -> u32 {
        let current = self.short(ends, Role::Controlled(MINOR_AMPERES), 1.0);
        self.inertial.gains.push((current, current, -henries));
        self.is_passive &= henries >= 0.0;
        current
    }

    pub(super) fn steady_source(&mut self, outlet: Outlet, value: f64) {
        if value != 0.0 {
            self.sources.push(Source { element: None, outlet, wave: Wave::steady(value), dc: None });
        }
    }

    /// Whether two assemblies differ only in their values, and so can share a batch.
    pub fn is_wired_like(&self, other: &Self) -> bool {
        let wiring = |source: &Source| (source.outlet.rows, source.wave.steady_level().is_some());
        self.roles == other.roles
            && self.is_passive == other.is_passive
            && self.conductive.is_wired_like(&other.conductive)
            && self.inertial.is_wired_like(&other.inertial)
            && self.resting.is_wired_like(&other.resting)
            && self.sources.iter().map(wiring).eq(other.sources.iter().map(wiring))
            && self.formulas.is_wired_like(&other.formulas)
            && self.devices.is_wired_like(&other.devices)
    }
}
