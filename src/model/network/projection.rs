//! Checks one projection: its two ends, its wiring, and the units of its weight and delay.

use foldhash::HashMap;
use petgraph::graph::NodeIndex;

use super::equations::{Chance, Local, bindings, formula, inner, label, physical};
use super::population::whole;
use super::{Book, Connection, Effect, Leaf, Network, Neurons, Projection, synapse};
use crate::error::{Mistake, Span};
use crate::expr::{Dimension, Term, Typed, Unit};
use crate::model::flatten::Flattener;
use crate::model::netlist::{Entry, Resolved};
use crate::model::schema::Kind;
use crate::model::scope::report_repeats;
use crate::model::{Item, Name, Rows, Value, library};
use crate::random::Key;

impl<'a> Flattener<'a> {
    pub(super) fn add_projections(&mut self, book: &mut Book, network: &mut Network) {
        let section = &self.model.network;
        report_repeats(&section.synapses, "synapse", &mut self.lowering);
        let mut uses: HashMap<String, u64> = HashMap::default();
        for item in &section.projections {
            let resolved = self.resolve(item, None);
            let (Some(from), Some(to)) = (label(item, "from"), label(item, "to")) else { continue };
            let name = label(item, "name")
                .cloned()
                .unwrap_or_else(|| Name::new(format!("{} → {}", from.text, to.text), from.span));
            let earlier = uses.entry(name.text.clone()).and_modify(|count| *count += 1).or_default();
            if *earlier > 0 && label(item, "name").is_some() {
                self.report::<()>(Mistake::new(
                    name.span,
                    format!("the projection `{}` is defined twice", name.text),
                ));
            }
            let key = self.key().named("projection").named(&name.text).at(*earlier);
            if let Some(projection) = self.projection(book, network, (item, &resolved), name, key) {
                let [from, to] = [&projection.from, &projection.to].map(|end| NodeIndex::new(end.population));
                network.circuitry.add_edge(from, to, projection);
            }
        }
    }

    fn projection(
        &mut self,
        book: &mut Book,
        network: &Network,
        (item, resolved): (&'a Item, &Resolved),
        name: Name,
        key: Key,
    ) -> Option<Projection> {
        let (from_name, to_name) = (label(item, "from")?, label(item, "to")?);
        let (from, to) = (self.select(network, from_name), self.select(network, to_name));
        let ((from, output), (to, input)) = (from?, to?);
        if output.is_none() {
            self.check_fires(Some(network), &from, from_name.span)?;
        }
        let target = network.population(to.population);
        let rules = match label(item, "synapse") {
            Some(synapse) => Some(self.synapse(synapse)?),
            None => None,
        };
        let mut local = Local::new(self, book, key);
        let (source, distance) = (local.book.add_leaf(Leaf::Source), local.book.add_leaf(Leaf::Distance));
        local.fallbacks =
            vec![("pre.index", source), ("post.index", local.book.index), ("distance", distance)];
        let connection = connection(&mut local, item, resolved, [&from, &to]);
        let weight = fixed(&mut local, item, "weight", Term::ONE);
        let delay = fixed(&mut local, item, "delay", Term::ZERO);
        let ((weight, weight_span), (delay, delay_span)) = (weight?, delay?);
        let table = inner(item, "connect").and_then(Item::rows);
        let (weight, weight_span, weight_name) = match table.and_then(|rows| Some((rows.unit?, rows.span))) {
            Some((unit, span)) => (
                Typed { dimension: weight.dimension.times(Dimension::Written(unit)), ..weight },
                span,
                "weight * table",
            ),
            None => (weight, weight_span, "weight"),
        };
        let has_weight = formula(item, "weight").is_some()
            || table.is_some_and(|rows| holds_weights(rows, connection.as_ref()));
        let unweighted = |what: &str, unit: Option<Unit>| {
            let mistake = Mistake::new(from_name.span, format!("this projection needs a `weight`: {what}"));
            Mistake { help: unit.map(|unit| format!("its target is {}", unit.describe())), ..mistake }
        };
        let delay = local.expect(delay, Dimension::Written(Unit::SECOND), "delay", delay_span)?;
        if delay.constant().is_some_and(|delay| delay < 0.0) {
            return local.report(Mistake::new(delay_span, "`delay` must be zero or more"));
        }
        if rules.is_none()
            && let Some((name, _)) = bindings(item, "params").first()
        {
            return local.report(Mistake::new(
                name.span,
                "`params` are those of a `synapse`, and this projection has none",
            ));
        }
        let state = input
            .as_ref()
            .and_then(|(name, _)| target.states.iter().position(|state| state.name.text == *name));
        let summed =
            input.as_ref().and_then(|(name, _)| target.summed.iter().position(|summed| summed == name));
        let wanted = input.as_ref().map_or(Dimension::Unknown, |(_, value)| value.dimension);
        let mut weight_dimension = weight.dimension;
        let misfit = |message: &str, help: &str| Mistake::new(to_name.span, message).help(help);
        let effect = match (output, rules, state, summed) {
            (Some(_), Some(_), ..) => {
                return local.report(Mistake::new(
                    from_name.span,
                    "a synapse acts on spikes, so `from` names a population and no variable",
                ));
            }
            (Some((_, output)), None, _, Some(summed)) => {
                if !has_weight && output.dimension.unit().is_none() && physical(wanted).is_some() {
                    return local
                        .report(unweighted("what an output of 1 adds to its target", physical(wanted)));
                }
                let product =
                    Typed { term: weight.term, dimension: weight.dimension.times(output.dimension) };
                local.expect(product, wanted, &format!("{weight_name} * {}", from_name.text), weight_span)?;
                local.is_sampled(output.term, from_name.span).then_some(Effect::Rate {
                    output: output.term,
                    summed,
                    round: 0,
                })?
            }
            (Some(_), ..) => {
                let help = "give the neuron a parameter such as `\"input\": 0`, use it in the equations, and name it here after a dot";
                return local
                    .report(misfit("a projection from a variable adds to a parameter of its target", help));
            }
            (None, _, _, Some(_)) => {
                let help = "give the neuron a state that decays, such as `dg/dt = -g / 5 ms`, and name that";
                return local
                    .report(misfit("a spike changes a state of its target, and this is a parameter", help));
            }
            (None, Some(rules), ..) => {
                let ends = synapse::Ends { target, input: input.map(|(_, value)| value), span: to_name.span };
                let synapse = synapse::lower(&mut local, rules, bindings(item, "params"), weight, &ends)?;
                let reads_weight =
                    |value| local.book.leaves_of(value).iter().any(|(_, leaf)| *leaf == Leaf::Synaptic(0));
                let weighted_unit = |(changed, value): &(Term, Term)| {
                    let state = target.states.iter().find(|state| state.leaf == *changed)?;
                    physical(state.dimension).filter(|_| reads_weight(*value))
                };
                if let Some(unit) = synapse.on_pre.iter().find_map(weighted_unit).filter(|_| !has_weight) {
                    return local.report(unweighted("what the synapse's `w` starts at", Some(unit)));
                }
                weight_dimension = synapse.variables[0].dimension;
                Effect::Rules(synapse)
            }
            (None, None, Some(state), _) => {
                // A mistaken table may well hold the weights.
                connection.as_ref()?;
                if !has_weight && (table.is_none() || physical(wanted).is_some()) {
                    return local.report(unweighted("what a spike adds to its target", physical(wanted)));
                }
                local.expect(weight, wanted, weight_name, weight_span)?;
                if table.is_none() {
                    local.note_plain(weight, wanted, weight_name);
                }
                weight_dimension = wanted.alike(weight.dimension).unwrap_or(wanted);
                Effect::Kick(state)
            }
            (None, None, None, _) => {
                let states: Vec<&str> = target.states.iter().map(|state| &*state.name.text).collect();
                let help = match states[..] {
                    [] => format!(
                        "`{}` has no states; give its neuron one, such as a synaptic current",
                        target.name.text
                    ),
                    _ => {
                        format!("write `{}.` and one of its states: {}", target.name.text, states.join(", "))
                    }
                };
                return local
                    .report(misfit("a spike changes a state of its target, and this names none", &help));
            }
        };
        let allows_self = !matches!(item.get("self_connections"), Some(Value::Flag(false)));
        let connection = connection?;
        let choices = from.range.len()
            - usize::from(
                !allows_self
                    && from.population == to.population
                    && from.range.start < to.range.end
                    && to.range.start < from.range.end,
            );
        if let Connection::InDegree(count) = connection
            && count > choices
        {
            return local.report(Mistake::new(
                inner(item, "connect")?.span,
                format!("a neuron cannot have {count} different sources among {choices}"),
            ));
        }
        Some(Projection {
            name,
            key,
            from,
            to,
            connection,
            allows_self,
            weight: weight.term,
            weight_dimension,
            delay: (delay, delay_span),
            effect,
        })
    }

    fn synapse(&mut self, name: &Name) -> Option<&'a Item> {
        let synapses = &self.model.network.synapses;
        let Some((_, item)) = synapses.iter().find(|(known, _)| known.text == name.text) else {
            let known = synapses.iter().map(|(known, _)| &*known.text).chain(library::synapse_names());
            return self.report(
                Mistake::new(name.span, format!("unknown synapse `{}`", name.text))
                    .suggest(&name.text, known),
            );
        };
        Some(item).filter(|item| !item.damaged)
    }
}

/// Whether a table says more than which synapses there are.
fn holds_weights(rows: &Rows, connection: Option<&Connection>) -> bool {
    rows.unit.is_some()
        || match connection {
            Some(Connection::List(list)) => list.iter().any(|row| row[2] != 1.0),
            Some(_) => rows.numbers.iter().any(|factor| ![0.0, 1.0].contains(factor)),
            None => true,
        }
}

/// A value of each synapse that does not change by itself.
fn fixed(local: &mut Local, item: &Item, field: &str, default: Term) -> Option<(Typed, Span)> {
    let Some(expr) = formula(item, field) else {
        return Some((Typed { term: default, dimension: Dimension::Bare }, item.span));
    };
    let value = local.lower_as(field, Chance::Frozen, true, expr)?;
    if value.term.constant().is_some_and(|value| !value.is_finite()) {
        return local.report(Mistake::new(expr.span, format!("`{field}` must be a finite number")));
    }
    local.is_fixed(value.term, &format!("`{field}`"), expr.span).then_some((value, expr.span))
}

fn connection(
    local: &mut Local,
    item: &Item,
    resolved: &Resolved,
    ends: [&Neurons; 2],
) -> Option<Connection> {
    let [sources, targets] = ends.map(|end| end.range.len());
    let Some(connect) = resolved.item("connect") else {
        if sources == 1 || targets == 1 || item.damaged {
            return Some(Connection::AllToAll);
        }
        let mistake =
            Mistake::new(item.span, "a projection between groups of neurons needs the field `connect`");
        return local
            .report(mistake.help("such as `OneToOne`, `AllToAll`, `Probability(0.1)` or `InDegree(100)`"));
    };
    let rows = || if let Entry::Rows(rows) = connect.entry("rows") { Some(rows.clone()) } else { None };
    let problem = match connect.kind() {
        Kind::OneToOne if sources == targets => return Some(Connection::OneToOne),
        Kind::OneToOne => {
            format!("`OneToOne` needs ends of one size, but these have {sources} and {targets} neurons")
        }
        Kind::Probability => return Some(Connection::Probability(connect.optional("value")?)),
        Kind::InDegree => match whole(connect.optional("count")?) {
            Some(count) => return Some(Connection::InDegree(count)),
            None => format!("an in-degree must be a whole number, but this is {}", connect.number("count")),
        },
        Kind::Kernel => {
            let (value, span) = fixed(local, inner(item, "connect")?, "probability", Term::ONE)?;
            let probability = local.expect(value, Dimension::Written(Unit::ONE), "probability", span)?;
            if let Some(value) = probability.constant().filter(|value| !(0.0..=1.0).contains(value)) {
                return local.report(Mistake::new(
                    span,
                    format!("`probability` must be from 0 to 1, but it is {value}"),
                ));
            }
            return Some(Connection::Kernel { radius: connect.optional("radius")?, probability });
        }
        Kind::Matrix => {
            let rows = rows()?;
            let shape = (rows.numbers.len() / rows.width.max(1), rows.width);
            if shape == (targets, sources) {
                return Some(Connection::Matrix(rows));
            }
            format!(
                "this matrix has {} rows of {}, but needs a row for each of {targets} targets and a column for each of {sources} sources",
                shape.0, shape.1
            )
        }
        Kind::List => {
            let mut list = rows()?.numbers.as_chunks::<4>().0.to_vec();
            if let Some(row) = list.iter().position(|row| row[3] < 0.0) {
                return local.report(Mistake::new(
                    connect.span,
                    format!("the delay in row {} of this list is below zero", row + 1),
                ));
            }
            list.sort_by(|a, b| a[1].total_cmp(&b[1]).then(a[0].total_cmp(&b[0])));
            let fits =
                |index: f64, count: usize| index.fract() == 0.0 && (0.0..count as f64).contains(&index);
            let stray = list.iter().find(|row| !fits(row[0], sources) || !fits(row[1], targets));
            match (stray, list.windows(2).find(|pair| pair[0][..2] == pair[1][..2])) {
                (Some(row), _) => format!(
                    "this lists a synapse from {} to {}, but sources count from 0 to {} and targets to {}",
                    row[0],
                    row[1],
                    sources - 1,
                    targets - 1
                ),
                (_, Some(pair)) => format!(
                    "this lists the synapse from {} to {} twice; a second projection can carry the other",
                    pair[0][0], pair[0][1]
                ),
                _ => return Some(Connection::List(list.into())),
            }
        }
        _ => return Some(Connection::AllToAll),
    };
    local.report(Mistake::new(connect.span, problem))
}
