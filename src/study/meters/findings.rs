//! What a run's measures have found, and the formulas over that.

use super::weighed;
use crate::error::Mistake;
use crate::expr::Variable;
use crate::measure::{Outcome, weights};
use crate::model::netlist::{Netlist, Resolved, Signal};
use crate::model::schema::Kind;
use crate::network::fixed_weights;
use crate::study::agenda::Agenda;

/// What the analyses of one run have found so far.
pub(in crate::study) struct Findings {
    pub outcomes: Vec<Option<Outcome>>,
    pub notes: Vec<String>,
}

impl Findings {
    pub fn new(netlist: &Netlist, notes: Vec<String>) -> Self {
        Self { outcomes: vec![None; netlist.measures.len()], notes }
    }

    pub fn add_weights(
        &mut self,
        netlist: &Netlist,
        measure: usize,
        projection: usize,
        synapses: &[(usize, usize, f64)],
    ) {
        let unit = netlist.network.projection(projection).weight_dimension.symbol();
        let column = |value: fn(&(usize, usize, f64)) -> f64| synapses.iter().map(value).collect();
        let (sources, targets) = (column(|synapse| synapse.0 as f64), column(|synapse| synapse.1 as f64));
        self.outcomes[measure] = Some(weights(
            &netlist.measures[measure].0.text,
            &unit,
            sources,
            targets,
            column(|synapse| synapse.2),
        ));
    }

    /// Takes the measures of those weights that no rule has changed.
    pub fn add_fixed_weights(&mut self, netlist: &Netlist, agenda: &Agenda) -> Result<(), Mistake> {
        for (measure, projection) in weighed(netlist, agenda) {
            if self.outcomes[measure].is_none() {
                self.add_weights(netlist, measure, projection, &fixed_weights(&netlist.network, projection)?);
            }
        }
        Ok(())
    }

    /// Works out the formulas, and gives every outcome in the order of the model.
    pub fn conclude(mut self, netlist: &Netlist) -> (Vec<Outcome>, Vec<String>) {
        for (index, (name, measure)) in
            netlist.measures.iter().enumerate().filter(|(_, each)| each.1.kind() == Kind::Formula)
        {
            let value = self.formula(netlist, measure);
            self.outcomes[index] = Some(Outcome::single(&name.text, value, "", &mut self.notes));
        }
        (self.outcomes.into_iter().flatten().collect(), self.notes)
    }

    fn formula(&self, netlist: &Netlist, measure: &Resolved) -> Result<f64, String> {
        let missing = std::cell::Cell::new(None);
        let value = netlist.graph.evaluate(measure.term("value"), &|variable| {
            let signal = if let Variable::Signal(signal) = variable {
                netlist.signals.get(signal as usize)
            } else {
                None
            };
            let Some(Signal::Reading { measure, field }) = signal else {
                missing.set(Some("a formula reads other measures, not time or signals".into()));
                return f64::NAN;
            };
            self.outcomes[*measure].as_ref().and_then(|outcome| outcome.number(&field.text)).unwrap_or_else(
                || {
                    missing.set(Some(format!(
                        "`{}` has no number `{}`",
                        netlist.measures[*measure].0.text, field.text
                    )));
                    f64::NAN
                },
            )
        });
        missing
            .take()
            .or_else(|| (!value.is_finite()).then(|| "the result is not a finite number".into()))
            .map_or(Ok(value), Err)
    }
}
