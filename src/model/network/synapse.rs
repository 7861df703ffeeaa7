//! Checks the rules of a synapse, and the traces that it keeps between spikes.

use super::equations::{Local, bindings, physical, statements};
use super::{Leaf, Motion, Population, Synapse};
use crate::error::{Mistake, Span};
use crate::expr::{Dimension, Expr, Inference, Statement, Typed};
use crate::model::{Item, Name};

/// What a projection leads to.
pub(super) struct Ends<'p> {
    pub target: &'p Population,
    /// The variable that it names, which the rules know as `target`.
    pub input: Option<Typed>,
    pub span: Span,
}

/// Refuses a default such as `w_max: 1` where the rules give it the unit of the weight: it was chosen for
/// weights that are pure numbers, and is no amount in SI.
fn refuse_plain_bounds<'a>(
    local: &mut Local,
    defaults: &'a [(Name, Expr)],
    given: &[(Name, Expr)],
    rules: &[&'a Statement],
    ends: [Option<Typed>; 2],
    span: Span,
) -> Option<()> {
    let [weight, target] = ends.map(|value| physical(value?.dimension));
    let is_plain = |(name, value): &&(Name, Expr)| {
        value.literal_unit().is_none()
            && value.literal().is_some_and(|value| value.abs() >= 1.0)
            && given.iter().all(|(known, _)| known.text != name.text)
    };
    let plain = || defaults.iter().filter(is_plain).map(|(name, _)| &*name.text);
    let mut inference = Inference::new(
        plain().map(|name| (name, None)).chain([("w", weight), ("target", target)]).collect(),
        &|_| None,
    );
    inference.solve(rules, &[]);
    let Some(unit) = inference.units["w"].filter(|unit| Some(*unit) == weight.or(target)) else {
        return Some(());
    };
    let Some(name) = plain().find(|name| inference.units[name] == Some(unit)) else { return Some(()) };
    let mistake = Mistake::new(
        span,
        format!(
            "the synapse's `{name}` must be {}, as its weight is, but its default is a plain number",
            unit.describe()
        ),
    );
    local.report(mistake.help(format!("give the projection `params: {{ \"{name}\": ... }}`")))
}

pub(super) fn lower<'a>(
    local: &mut Local<'_, 'a>,
    synapse: &'a Item,
    given: &'a [(Name, Expr)],
    weight: Typed,
    ends: &Ends,
) -> Option<Synapse> {
    local.add_parameters(bindings(synapse, "params"), given, "this synapse");
    for (name, _) in bindings(synapse, "params") {
        if crate::expr::Scope::value(local, &name.text, name.span)?.term.constant().is_none() {
            let mistake =
                Mistake::new(name.span, format!("`{}` must have one value for all the synapses", name.text));
            return local.report(
                mistake.help("a variable with the equation `dx/dt = 0` and a starting value can differ"),
            );
        }
    }
    let initial = local.starting_values(
        bindings(synapse, "initial").iter().map(|(name, value)| (&*name.text, value, false)),
    );
    local.fallbacks.retain(|(name, _)| *name != "distance");
    let dimension = if weight.dimension == Dimension::Bare { Dimension::Unknown } else { weight.dimension };
    local.add_state(Name::new("w", synapse.span), dimension, Leaf::Synaptic, weight.term);
    for (name, value) in &ends.target.values {
        local.bind(&format!("post.{name}"), *value);
    }
    let [on_pre, on_post] = ["on_pre", "on_post"].map(|field| statements(synapse, field));
    if ends.input.is_none() && on_pre.iter().any(|statement| statement.name == "target") {
        return local.report(Mistake::new(
            ends.span,
            "this synapse changes `target`, so name one of the population's states after a dot",
        ));
    }
    ends.input.iter().for_each(|input| local.bind("target", Some(*input)));
    let uses: Vec<_> = on_pre.iter().chain(on_post).collect();
    refuse_plain_bounds(
        local,
        bindings(synapse, "params"),
        given,
        &uses,
        [Some(weight), ends.input],
        ends.span,
    )?;
    local.add_equations(statements(synapse, "equations"), &initial, (&uses, &[]), Leaf::Synaptic);
    for (name, _) in bindings(synapse, "initial") {
        if local.states[1..].iter().all(|state| state.name.text != name.text) {
            let mistake = Mistake::new(
                name.span,
                format!("`{}` is not a variable of the synapse's equations", name.text),
            );
            local.report::<()>(mistake.help("`w` starts at the projection's `weight`"));
        }
    }
    for state in local.states.clone() {
        let parts = match state.motion {
            Motion::Rate(rate) => local.book.lowering.graph.linear_parts(rate, state.leaf),
            Motion::Coloured(..) => None,
        };
        if parts.is_none_or(|parts| parts.iter().any(|part| part.constant().is_none())) {
            let mistake = Mistake::new(
                state.name.span,
                "a synapse's variables are brought up to date only at spikes, which this equation does not allow",
            );
            local.report::<()>(mistake.help(
                "each must be linear in its own variable, with constant terms, as `dx/dt = (1 - x) / tau` is",
            ));
        }
    }
    if !on_post.is_empty() && !ends.target.fires() {
        return local.report(Mistake::new(
            ends.span,
            format!("this synapse acts on its target's spikes, and `{}` has none", ends.target.name.text),
        ));
    }
    let on_pre =
        local.assignments(on_pre, "on_pre", |leaf| matches!(leaf, Leaf::Synaptic(_) | Leaf::State(_)));
    let on_post = local.assignments(on_post, "on_post", |leaf| matches!(leaf, Leaf::Synaptic(_)));
    Some(Synapse { variables: std::mem::take(&mut local.states), on_pre, on_post })
}
