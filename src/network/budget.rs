//! What a network will need, found before anything is allocated.

use super::machine::BLOCK;
use super::plan::{Action, Plan};
use super::rates::{self, History};
use super::wiring::{DELAY, WEIGHT};
use crate::error::{Mistake, Span};
use crate::memory::{copies_that_fit, shortage};
use crate::model::network::Projection;

/// Synapses are numbered in 32 bits, and a random projection may have a few more than it expects.
const SYNAPSE_LIMIT: f64 = 4e9;
/// Nanoseconds of work a step that are worth a thread, which must meet the others at every step.
const THREAD_WORK: f64 = 4000.0;
/// The firing rate in hertz that is assumed in judging that.
const TYPICAL_RATE: f64 = 10.0;

impl Plan<'_> {
    pub fn expected_synapses(&self, projection: usize) -> f64 {
        self.projections[projection].0.expected_count()
    }

    pub fn all_synapses(&self) -> f64 {
        (0..self.projections.len()).map(|projection| self.expected_synapses(projection)).sum()
    }

    /// How many of the threads on offer to use.
    pub fn threads(&self, offered: impl FnOnce() -> usize) -> usize {
        let sizes = || self.network.populations().map(|population| population.size);
        let updates = sizes().zip(&self.recipes).map(|(size, recipe)| size as f64 * recipe.update.cost());
        let synapses = self.projections.iter().map(|(wiring, action)| match action {
            Action::Sum { .. } => 0.2 * rates::storage(wiring).0,
            _ => TYPICAL_RATE * self.clock.step * wiring.expected_count(),
        });
        let worthwhile = ((updates.chain(synapses).sum::<f64>() / THREAD_WORK) as usize)
            .min(sizes().max().unwrap_or(0) / BLOCK);
        if worthwhile > 1 && self.signals.is_none() { worthwhile.min(offered()) } else { 1 }
    }

    /// In bytes, with the place of what needs the most.
    pub fn memory(&self, threads: usize) -> (f64, Span) {
        let populations = self.network.populations().zip(&self.recipes);
        let cells = populations.map(|(population, recipe)| {
            (
                population.size as f64 * (8.0 * f64::from(recipe.columns.slots.columns) + 16.0),
                population.name.span,
            )
        });
        let synapses = self.projections.iter().map(|(wiring, action)| {
            let projection = wiring.projection;
            let share = self.network.population(projection.to.population).size.div_ceil(threads) + BLOCK;
            let lag = wiring.expected_lag(self.clock);
            let delay = 2 * usize::from(wiring.constants[DELAY].is_none());
            let ((count, bytes), per_source) = match action {
                Action::Sum { .. } => (rates::storage(wiring), 8.0 * (2.0 * lag + 3.0)),
                Action::Rules(rules) => ((wiring.expected_count(), rules.bytes_per_synapse() + delay), 32.0),
                Action::Kick(_) => {
                    let index = if share <= 1 << u16::BITS { 2 } else { 4 };
                    (
                        (
                            wiring.expected_count(),
                            index + delay + 8 * usize::from(wiring.constants[WEIGHT].is_none()),
                        ),
                        4.0,
                    )
                }
            };
            (
                count * bytes as f64 + per_source * (projection.from.range.len() * threads) as f64,
                projection.name.span,
            )
        });
        let needs: Vec<(f64, Span)> = cells.chain(synapses).collect();
        let largest = needs.iter().max_by(|a, b| a.0.total_cmp(&b.0)).map_or(Span::NONE, |need| need.1);
        (needs.iter().map(|need| need.0).sum(), largest)
    }

    /// How many runs can be made at once, with memory to spare.
    pub fn copies_that_fit(&self) -> usize {
        copies_that_fit(self.memory(1).0)
    }

    /// Refuses a network that does not fit into memory, with `extra` bytes for its measures.
    pub fn check_size(&self, threads: usize, extra: f64) -> Result<(), Mistake> {
        let (bytes, span) = self.memory(threads);
        let bytes = bytes + extra;
        if let Some(shortage) = shortage(bytes) {
            let (neurons, synapses) = (self.network.neuron_count(), self.all_synapses());
            let message = format!("{neurons} neurons and {synapses:.0} synapses need {shortage}");
            return Err(Mistake::new(span, message).help("this part needs the most"));
        }
        let kept = |(wiring, action): &&(_, Action)| if let Action::Sum { .. } = action { rates::storage(wiring).0 } else { wiring.expected_count() } > SYNAPSE_LIMIT;
        match self.projections.iter().find(kept) {
            Some((wiring, _)) => Err(Mistake::new(
                wiring.projection.name.span,
                format!("a projection may have {SYNAPSE_LIMIT:e} synapses at most; split this one"),
            )),
            None => Ok(()),
        }
    }
}

/// Refuses to keep the past of a projection's sources, if its delays have turned out too long for that.
pub(super) fn check_history(projection: &Projection, lag: usize, threads: usize) -> Result<(), Mistake> {
    let values = History::depth(lag) as f64 * (projection.from.range.len() * threads) as f64;
    shortage(8.0 * values).map_or(Ok(()), |shortage| {
        Err(Mistake::new(projection.delay.1, format!("delays of up to {lag} steps need {shortage}")))
    })
}
