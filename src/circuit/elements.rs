//! Writes each element of a netlist into an [`Assembly`].

use foldhash::HashMap;

use super::assembly::{Assembly, MINOR_AMPERES, MINOR_VOLTS, Origin, Outlet, Source};
use super::{Topology, devices};
use crate::expr::{Graph, Operation, Rule, Term, Typed, Unit, Variable};
use crate::model::catalog::END_RESISTANCE;
use crate::model::netlist::{Entry, GROUND, Netlist, Resolved, Signal};
use crate::model::schema::Kind;
use crate::solver::Role;
use crate::wave::Wave;

/// A controlled voltage lags by this many times more than a node does, while a homotopy drags it.
const SOURCE_STRAY: f64 = 1e3;

struct Wirer<'a> {
    netlist: &'a Netlist,
    assembly: Assembly,
    graph: Graph,
    swept: &'a [usize],
    /// The signals that are currents, by element and terminal.
    sensed: HashMap<(usize, usize), Vec<usize>>,
}

impl Assembly {
    /// The equations of a netlist that has no mistakes, with a tap for each probe.
    /// The sources among the `swept` elements stay adjustable.
    pub fn new(netlist: &Netlist, topology: &Topology, probes: &[Typed], swept: &[usize]) -> Self {
        let mut wirer = Wirer {
            netlist,
            assembly: Self::of_nodes(netlist),
            graph: netlist.graph.clone(),
            swept,
            sensed: HashMap::default(),
        };
        for (index, signal) in netlist.signals.iter().enumerate() {
            if let Signal::Current { element, terminal } = signal {
                wirer.sensed.entry((*element, *terminal)).or_default().push(index);
            }
        }
        let elements = || netlist.elements.iter().map(|(_, element)| element).enumerate();
        let is_supply: Vec<bool> = elements()
            .map(|(index, element)| !swept.contains(&index) && wirer.fix_supply(index, element))
            .collect();
        wirer.note_starting_values(|signal| matches!(signal, Signal::Voltage(_)));
        for (index, element) in elements().filter(|(index, _)| !is_supply[*index]) {
            wirer.place(index, element);
        }
        elements()
            .filter(|(_, element)| element.kind() == Kind::Coupling)
            .for_each(|(_, element)| wirer.couple(element));
        wirer.note_starting_values(|signal| matches!(signal, Signal::Current { .. }));
        let Wirer { mut assembly, mut graph, .. } = wirer;
        assembly.place_quantities(netlist);
        assembly.place_latches(&mut graph);
        for (index, probe) in probes.iter().enumerate() {
            assembly.origin = Origin::Probe(index);
            let minor = probe.dimension.unit().filter(|unit| *unit == Unit::VOLT).map(|_| MINOR_VOLTS);
            let (tap, _) = assembly.tap(&mut graph, probe.term, minor, false);
            assembly.taps.push(tap);
        }
        assembly.compile_formulas(&mut graph);
        assembly.neutralize(&topology.islands);
        assembly
    }

    /// The currents out of an island sum to zero whatever its voltage, so adding its net charge to any one of
    /// its rows says that this charge is zero.
    fn neutralize(&mut self, islands: &[Vec<u32>]) {
        let island_of: HashMap<u32, u32> =
            islands.iter().flat_map(|island| island.iter().map(|node| (*node, island[0]))).collect();
        let mut totals: HashMap<u32, f64> = HashMap::default();
        for &(a, b, farads) in
            self.inertial.branches.iter().chain(&self.inertial.anchored).filter(|_| !islands.is_empty())
        {
            for (inside, outside) in [(a, b), (b, a)] {
                if let Some(&row) = island_of.get(&inside).filter(|row| island_of.get(&outside) != Some(row))
                {
                    self.resting.gains.extend([(row, inside, farads), (row, outside, -farads)]);
                    *totals.entry(row).or_default() += farads.abs();
                }
            }
        }
        self.resting.gains.iter_mut().for_each(|(row, _, gain)| *gain /= totals[row]);
        let bare = islands.iter().filter(|island| !totals.contains_key(&island[0]));
        self.resting.gains.extend(bare.map(|island| (island[0], island[0], 1.0)));
    }
}

impl Wirer<'_> {
    /// A steady, grounded source whose current nobody reads needs no equation: its node is simply known.
    fn fix_supply(&mut self, index: usize, element: &Resolved) -> bool {
        if element.kind() != Kind::Voltage
            || (0..2).any(|terminal| self.sensed.contains_key(&(index, terminal)))
        {
            return false;
        }
        let level =
            element.item("wave").filter(|wave| wave.kind() == Kind::Dc).map(|wave| wave.number("value"));
        let level = level.filter(|level| {
            element.number("ac") == 0.0 && element.optional("dc").is_none_or(|dc| dc == *level)
        });
        let (node, voltage) = match (level, &element.nodes().collect::<Vec<_>>()[..]) {
            (Some(level), &[node, GROUND]) => (node, level),
            (Some(level), &[GROUND, node]) => (node, -level),
            _ => return false,
        };
        self.assembly.roles[node as usize] = Role::Supply;
        self.assembly.state[node as usize] = voltage;
        true
    }

    fn note_starting_values(&mut self, include: fn(&Signal) -> bool) {
        for start in self.netlist.initial.as_ref().unwrap_or(&self.netlist.hold) {
            let slot = self.assembly.slot_of_signal[start.signal];
            if include(&self.netlist.signals[start.signal]) && !self.assembly.is_fixed(slot) {
                self.assembly.given[slot as usize] = Some(start.value);
            }
        }
    }

    fn sense(&mut self, element: usize, terminal: usize, current: u32) {
        for signal in self.sensed.get(&(element, terminal)).into_iter().flatten() {
            self.assembly.slot_of_signal[*signal] = current;
            self.assembly.roles[current as usize] = Role::Controlled(MINOR_AMPERES);
        }
    }

    /// The voltage between two slots, as a term.
    fn voltage(&mut self, ends: [u32; 2]) -> Term {
        let [plus, minus] = ends.map(|slot| {
            self.assembly.slot_of_signal.push(slot);
            let variable = Variable::Signal(self.assembly.slot_of_signal.len() as u32 - 1);
            if slot == GROUND { Term::ZERO } else { self.graph.variable(variable) }
        });
        self.graph.subtract(plus, minus)
    }

    fn follows_signals(&self, term: Term) -> bool {
        self.graph.variables_of(term).iter().any(|variable| matches!(variable, Variable::Signal(_)))
    }

    fn place(&mut self, index: usize, element: &Resolved) {
        self.assembly.origin = Origin::Element(index);
        let has_own_current = matches!(element.kind(), Kind::Voltage | Kind::Inductor);
        let mut slots = [GROUND; 4];
        for (terminal, node) in element.nodes().enumerate() {
            slots[terminal] = node;
            // Any other current is read from an ammeter in its lead.
            if self.sensed.contains_key(&(index, terminal)) && !(has_own_current && terminal == 0) {
                slots[terminal] = self.assembly.inner_node(node);
                let current = self.assembly.short([node, slots[terminal]], Role::Free, 1.0);
                self.sense(index, terminal, current);
            }
        }
        let ends = [slots[0], slots[1]];
        match element.kind() {
            Kind::Resistor => {
                let rise = element.optional("temperature").unwrap_or(self.assembly.temperature)
                    - self.assembly.nominal_temperature;
                let warming = 1.0 + rise * (element.number("tc1") + rise * element.number("tc2"));
                let resistance = self.graph.scale(warming / element.number("copies"), element.term("value"));
                self.resistance(ends, resistance);
            }
            Kind::Capacitor => self.assembly.capacitor(
                ends,
                element.number("value") * element.number("copies"),
                element.optional("initial"),
            ),
            Kind::Inductor => {
                let current =
                    self.assembly.inductor(ends, element.number("value") / element.number("copies"));
                self.assembly.given[current as usize] =
                    element.optional("initial").map(|initial| initial * element.number("copies"));
                self.sense(index, 0, current);
            }
            Kind::Potentiometer => self.potentiometer(element, &slots[..element.nodes().count()]),
            Kind::Switch => self.switch(element, ends),
            Kind::Voltage => {
                let current = self.assembly.short(ends, Role::Free, element.number("copies"));
                self.sense(index, 0, current);
                if self.source(index, element, Outlet { rows: [current, GROUND], scale: -1.0 }) {
                    self.assembly
                        .strays
                        .extend([(current, ends[0], SOURCE_STRAY), (current, ends[1], -SOURCE_STRAY)]);
                }
            }
            Kind::Current => {
                self.source(index, element, Outlet { rows: ends, scale: element.number("copies") });
            }
            Kind::Coupling => {}
            _ => devices::place(&mut self.assembly, element, &slots),
        }
    }

    fn resistance(&mut self, ends: [u32; 2], ohms: Term) {
        match ohms.constant() {
            Some(0.0) if ends[0] != ends[1] => {
                self.assembly.short(ends, Role::Free, 1.0);
            }
            Some(ohms) => self.assembly.conductance(ends, ohms.recip()),
            None => {
                self.assembly.is_passive &= !self.follows_signals(ohms);
                let (voltage, siemens) = (self.voltage(ends), self.graph.divide(Term::ONE, ohms));
                let current = self.graph.multiply(voltage, siemens);
                self.assembly.formulas.pending.push((Outlet { rows: ends, scale: 1.0 }, current));
            }
        }
    }

    fn potentiometer(&mut self, element: &Resolved, slots: &[u32]) {
        let position = element.term("position");
        let remainder = self.graph.subtract(Term::ONE, position);
        for (ends, share) in slots.windows(2).zip([position, remainder]) {
            let share = self.graph.binary(Operation::Max, share, Term::Constant(END_RESISTANCE));
            let ohms = self.graph.scale(element.number("total") / element.number("copies"), share);
            self.resistance([ends[0], ends[1]], ohms);
        }
    }

    fn switch(&mut self, element: &Resolved, ends: [u32; 2]) {
        let part = element.item("part").expect("a checked switch has its part");
        let (threshold, hysteresis) = (part.number("threshold"), part.number("hysteresis"));
        let rule = Rule::Threshold {
            on: threshold + hysteresis,
            off: threshold - hysteresis,
            starts_on: element.flag("closed"),
        };
        let is_closed = self.graph.latch(element.term("control"), rule);
        self.assembly.switches.push(self.assembly.origin);
        let [on, off] =
            ["on", "off"].map(|state| Term::Constant(element.number("copies") / part.number(state)));
        let (voltage, siemens) = (self.voltage(ends), self.graph.select(is_closed, on, off));
        let current = self.graph.multiply(voltage, siemens);
        self.assembly.formulas.pending.push((Outlet { rows: ends, scale: 1.0 }, current));
    }

    /// Returns whether the source is controlled by other signals.
    fn source(&mut self, index: usize, element: &Resolved, outlet: Outlet) -> bool {
        if element.number("ac") != 0.0 {
            self.assembly.excitations.push((
                outlet,
                element.number("ac"),
                element.number("ac_phase_deg").to_radians(),
            ));
        }
        let wave = element.item("wave").expect("a checked source has its wave");
        if wave.kind() == Kind::Expression && wave.optional("value").is_none() {
            if element.optional("dc").is_some() {
                self.assembly.reject(
                    element.span_of("dc"),
                    "a source that is an expression takes no separate `dc` value",
                );
            }
            let is_controlled = self.follows_signals(wave.term("value"));
            self.assembly.is_passive &= !is_controlled;
            self.assembly.formulas.pending.push((outlet, wave.term("value")));
            return is_controlled;
        }
        let (key, dc) =
            (self.netlist.key.named(&self.netlist.elements[index].0.text), element.optional("dc"));
        let duration = self.netlist.longest_duration();
        let is_idle =
            |wave: &Wave| wave.steady_level() == Some(0.0) && dc.is_none() && !self.swept.contains(&index);
        match Wave::new(wave, key).and_then(|wave| wave.check_duration(duration).map(|()| wave)) {
            Ok(wave) if element.kind() == Kind::Current && is_idle(&wave) => {}
            Ok(wave) => self.assembly.sources.push(Source { element: Some(index), outlet, wave, dc }),
            Err(mistake) => self.assembly.mistakes.push(mistake),
        }
        false
    }

    fn couple(&mut self, coupling: &Resolved) {
        let Entry::InductorPair(signals) = coupling.entry("inductors") else { return };
        let [first, second] = signals.map(|signal| self.assembly.slot_of_signal[signal]);
        let [a, b] = signals.map(|signal| match self.netlist.signals[signal] {
            Signal::Current { element, .. } => {
                self.netlist.elements[element].1.number("value")
                    / self.netlist.elements[element].1.number("copies")
            }
            _ => f64::NAN,
        });
        if first == second || a * b < 0.0 {
            return self
                .assembly
                .reject(coupling.span, "a coupling needs two different inductors, of the same sign");
        }
        let mutual = coupling.number("value") * (a * b).sqrt();
        self.assembly.inertial.gains.extend([(first, second, -mutual), (second, first, -mutual)]);
    }
}
