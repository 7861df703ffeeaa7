//! Mistakes in how a circuit is connected, found before any equation is written.

use petgraph::graph::{NodeIndex, UnGraph};
use petgraph::unionfind::UnionFind;

use crate::error::{Mistake, Mistakes, near_miss};
use crate::expr::Variable;
use crate::model::netlist::{Entry, GROUND, Netlist, NodeId, Resolved, Signal};
use crate::model::schema::{Kind, Presence};

#[derive(Default)]
pub(crate) struct Topology {
    pub mistakes: Vec<Mistake>,
    /// Reasons why there is no operating point, which are mistakes only if one is needed.
    pub obstacles_to_rest: Vec<Mistake>,
    /// Groups of nodes that only capacitors join to the rest. At rest each is taken to hold no net charge.
    pub islands: Vec<Vec<NodeId>>,
}

impl Topology {
    pub fn new(netlist: &Netlist) -> Self {
        let mut topology = Self::default();
        topology.check_references(netlist);
        topology.check_loops(netlist);
        let lacks_nodes = |(_, element): &(_, Resolved)| {
            let mut fields = element.schema.fields.iter().zip(&element.entries);
            fields.any(|(field, entry)| {
                field.holds.is_terminal()
                    && field.presence == Presence::Required
                    && matches!(entry, Entry::Absent)
            })
        };
        // Otherwise nodes would look unconnected only because of a mistake that is already reported.
        if netlist.is_whole && !netlist.elements.iter().any(lacks_nodes) {
            let loose = topology.check_loose_ends(netlist);
            topology.check_paths(netlist, &loose);
        }
        topology
    }

    fn check_references(&mut self, netlist: &Netlist) {
        let mut expect_inductor = |signal: usize, span, role: &str| {
            if let Signal::Current { element, .. } = netlist.signals[signal]
                && netlist.elements[element].1.kind() != Kind::Inductor
            {
                let name = &netlist.elements[element].0.text;
                self.mistakes
                    .push(Mistake::new(span, format!("`{name}` is not an inductor, so it cannot {role}")));
            }
        };
        for start in netlist.initial.iter().flatten().chain(&netlist.hold) {
            expect_inductor(start.signal, start.span, "be given a starting current");
        }
        for (name, element) in netlist.elements.iter().filter(|(_, element)| element.kind() == Kind::Coupling)
        {
            if let Entry::InductorPair(pair) = element.entry("inductors") {
                pair.iter().for_each(|signal| expect_inductor(*signal, name.span, "be coupled"));
            }
        }
    }

    fn check_loops(&mut self, netlist: &Netlist) {
        let mut joined = UnionFind::new(netlist.nodes.len());
        let mut forest = Vec::new();
        for kind in [Kind::Voltage, Kind::Inductor] {
            for (index, (name, element)) in
                netlist.elements.iter().enumerate().filter(|(_, each)| each.1.kind() == kind)
            {
                let Some((a, b)) = element.nodes().next().zip(element.nodes().nth(1)) else { continue };
                if joined.union(a, b) {
                    forest.push((a, b, index));
                    continue;
                }
                let found =
                    if kind == Kind::Voltage { &mut self.mistakes } else { &mut self.obstacles_to_rest };
                if found.len() >= Mistakes::LIMIT {
                    break;
                }
                let members: Vec<&str> = path(&forest, a, b)
                    .into_iter()
                    .chain([index])
                    .map(|at| netlist.elements[at].0.text.as_str())
                    .collect();
                let (what, help) = match kind {
                    Kind::Voltage => ("voltage sources", "remove one, or put a resistor in series with it"),
                    _ => (
                        "inductors and voltage sources",
                        "it has no operating point: put a resistor in series, or give a starting state",
                    ),
                };
                found.push(
                    Mistake::new(
                        name.span,
                        format!("`{}` closes a loop of {what}: {}", name.text, members.join(", ")),
                    )
                    .help(help),
                );
            }
        }
    }

    /// A node with one connection is nearly always a misspelling. Returns which nodes were reported.
    fn check_loose_ends(&mut self, netlist: &Netlist) -> Vec<bool> {
        let mut uses = vec![0; netlist.nodes.len()];
        for (_, element) in &netlist.elements {
            // The output of a controlled source needs no load to be of use.
            let weight = 1 + usize::from(element.kind() == Kind::Voltage && is_controlled(netlist, element));
            element.nodes().for_each(|node| uses[node as usize] += weight);
        }
        for signal in &netlist.signals {
            if let Signal::Voltage(node) = signal {
                uses[*node as usize] += 1;
            }
        }
        let is_strict = !netlist.settings.flag("loose_ends");
        let loose: Vec<bool> =
            uses.iter().enumerate().map(|(node, uses)| is_strict && node != 0 && *uses == 1).collect();
        for (node, _) in netlist.nodes.iter().zip(&loose).filter(|(_, loose)| **loose).take(Mistakes::LIMIT) {
            let others = netlist.nodes.iter().map(|other| other.text.as_str()).chain(["gnd"]);
            let help = match near_miss(&node.text, others) {
                Some(nearest) => format!("did you mean `{nearest}`?"),
                None => "connect it, or allow such nodes with `loose_ends: true` in the circuit".into(),
            };
            self.mistakes.push(
                Mistake::new(
                    node.span,
                    format!("the node `{}` is floating: nothing else connects to it", node.text),
                )
                .help(help),
            );
        }
        loose
    }

    fn check_paths(&mut self, netlist: &Netlist, loose: &[bool]) {
        let (mut conducting, mut coupled) =
            (UnionFind::new(netlist.nodes.len()), UnionFind::new(netlist.nodes.len()));
        for (_, element) in &netlist.elements {
            let Some(first) = element.nodes().next() else { continue };
            for (terminal, node) in element.nodes().enumerate().skip(1) {
                let is_open = element.kind() == Kind::Current && !is_controlled(netlist, element);
                if !is_open {
                    coupled.union(first, node);
                }
                if !is_open
                    && !matches!(
                        (element.kind(), terminal),
                        (Kind::Capacitor, _) | (Kind::Mosfet, 1) | (Kind::Transistor, 3)
                    )
                {
                    conducting.union(first, node);
                }
            }
        }
        if !netlist.elements.is_empty()
            && !netlist.elements.iter().any(|(_, element)| element.nodes().any(|node| node == GROUND))
        {
            let mistake = Mistake::new(
                netlist.elements[0].0.span,
                "nothing connects to ground, so every node is floating",
            );
            return self.mistakes.push(mistake.help("name the reference node `0` or `gnd`"));
        }
        let mut adrift: Vec<NodeId> =
            (1..netlist.nodes.len() as NodeId).filter(|node| !conducting.equiv(*node, GROUND)).collect();
        adrift.sort_by_key(|node| conducting.find(*node));
        let (mut is_given, mut is_fed) = (vec![false; loose.len()], vec![false; loose.len()]);
        for start in netlist.initial.iter().flatten().chain(&netlist.hold) {
            if let Signal::Voltage(node) = netlist.signals[start.signal] {
                is_given[node as usize] = true;
            }
        }
        for (_, element) in &netlist.elements {
            let ends: Vec<NodeId> = element.nodes().filter(|_| !adrift.is_empty()).collect();
            match element.kind() {
                Kind::Capacitor if element.optional("initial").is_some() => {
                    ends.iter().for_each(|node| is_given[*node as usize] = true)
                }
                Kind::Current if ends.len() == 2 && !conducting.equiv(ends[0], ends[1]) => {
                    ends.iter().for_each(|node| is_fed[*node as usize] = true)
                }
                _ => {}
            }
        }
        for island in adrift.chunk_by(|a, b| conducting.equiv(*a, *b)) {
            let any = |flags: &[bool]| island.iter().any(|node| flags[*node as usize]);
            let node = &netlist.nodes[island[0] as usize];
            let floating =
                |why: &str| Mistake::new(node.span, format!("the node `{}` is floating: {why}", node.text));
            let no_path = || {
                let help = format!(
                    "add a resistor to ground, or give `v({})` a starting value with `initial` (`.ic` in a deck)",
                    node.text
                );
                floating("no direct current can flow between it and ground").help(help)
            };
            if any(loose) {
            } else if !coupled.equiv(island[0], GROUND) {
                self.mistakes.push(
                    floating("no path leads from it to ground")
                        .help("tie its part of the circuit to ground, through a large resistor if need be"),
                );
            } else if !any(&is_given) && !netlist.settings.flag("loose_ends") {
                self.mistakes.push(no_path());
            } else if any(&is_fed) && !any(&is_given) {
                self.obstacles_to_rest.push(no_path());
            } else {
                let mut island = island.to_vec();
                island.sort_by_key(|node| !is_given[*node as usize]);
                self.islands.push(island);
            }
        }
    }
}

/// Whether a source's value depends on other signals.
fn is_controlled(netlist: &Netlist, source: &Resolved) -> bool {
    source.item("wave").filter(|wave| wave.kind() == Kind::Expression).is_some_and(|wave| {
        netlist.graph.variables_of(wave.term("value")).iter().any(|variable| *variable != Variable::Time)
    })
}

/// The elements on the way between two nodes of a forest.
fn path(forest: &[(NodeId, NodeId, usize)], from: NodeId, to: NodeId) -> Vec<usize> {
    if from == to {
        return Vec::new();
    }
    let graph: UnGraph<(), usize> = UnGraph::from_edges(forest.iter().copied());
    let found = petgraph::algo::astar(
        &graph,
        NodeIndex::from(from),
        |node| node == NodeIndex::from(to),
        |_| 1,
        |_| 0,
    );
    let nodes = found.map(|(_, nodes)| nodes).unwrap_or_default();
    nodes.windows(2).filter_map(|pair| Some(graph[graph.find_edge(pair[0], pair[1])?])).collect()
}
