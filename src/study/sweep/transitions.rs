//! Where the regime changes along the last parameter, in the first trial.

use rayon::prelude::*;

use super::plan::Plan;
use super::row::{self, Regime, Row};
use crate::measure::Outcome;
use crate::model::between;
use crate::store::GridLayout;
use crate::study::batch::{self, Variant};
use crate::study::run::RunOptions;
use crate::study::session::Carried;

const MOST: usize = 200;
/// Refining more changes of regime than this could take longer than the sweep.
const MOST_REFINED: usize = 32;

/// A point whose regime could be told.
struct Side {
    point: usize,
    value: f64,
    regime: Regime,
    carried: Option<Carried>,
}

/// The side that it comes from, and the side that it goes to.
struct Transition([Side; 2]);

#[derive(Default)]
pub(super) struct Transitions {
    /// For each direction.
    last: [Option<Side>; 2],
    found: Vec<Transition>,
    are_too_many: bool,
}

impl Transitions {
    /// The states that the changes would be refined from, each with its point.
    pub fn origins(&self) -> Vec<(usize, Carried)> {
        self.found
            .iter()
            .filter_map(|Transition([from, _])| Some((from.point, from.carried.clone()?)))
            .collect()
    }

    /// Refines the first few, and returns them all, with a note if some are left as they are.
    pub fn conclude(mut self, plan: &Plan, options: &RunOptions) -> (Vec<Outcome>, Option<String>) {
        self.found.par_iter_mut().take(MOST_REFINED).for_each(|transition| transition.refine(plan, options));
        let listed =
            if self.are_too_many { format!(", and only the first {MOST} are listed") } else { String::new() };
        let note = (self.found.len() > MOST_REFINED)
            .then(|| format!("the first {MOST_REFINED} changes of regime are refined{listed}"));
        let outcome = |(number, found): (u32, &Transition)| found.outcome(plan, &number.to_string());
        ((1..).zip(&self.found).map(outcome).collect(), note)
    }

    /// Rows come in order.
    pub fn observe(&mut self, plan: &Plan, row: Row) {
        let [place, trial, direction] = plan.split(row.point);
        if trial > 0 || plan.along().is_empty() {
            return;
        }
        let last = &mut self.last[direction];
        last.take_if(|_| place == 0);
        let Some(regime) = row.regime else { return };
        let side = || Side {
            point: row.point,
            value: plan.along()[place],
            regime,
            carried: row.carried.as_deref().cloned(),
        };
        if let Some(earlier) = last.replace(side()).filter(|earlier| earlier.regime != regime) {
            self.are_too_many |= self.found.len() == MOST;
            if !self.are_too_many {
                self.found.push(Transition(if plan.is_forward(direction) {
                    [earlier, side()]
                } else {
                    [side(), earlier]
                }));
            }
        }
    }
}

impl Transition {
    /// Cuts the gap into parts again and again, as long as the regimes within it can be told.
    ///
    /// A long step can knock a carried state out of a regime that short steps would keep. So the far side is tried
    /// again from the nearest state, and moves on if it no longer differs.
    fn refine(&mut self, plan: &Plan, options: &RunOptions) {
        const MOST_MOVES: usize = 8;
        let (gap, along) = (self.0[1].value - self.0[0].value, plan.along());
        let (low, high) = (along[0].min(along[along.len() - 1]), along[0].max(along[along.len() - 1]));
        for _ in 0..MOST_MOVES {
            for _ in 0..if plan.width > 1 { 2 } else { 5 } {
                let ends = self.0.each_ref().map(|side| side.value);
                self.probe(
                    plan,
                    options,
                    (1..=plan.width)
                        .map(|cut| between(ends, cut as f64 / (plan.width + 1) as f64, false))
                        .collect(),
                );
                if self.0.each_ref().map(|side| side.value) == ends {
                    break;
                }
            }
            let far = self.0[1].value;
            if plan.both_ways && far != if gap > 0.0 { high } else { low } {
                self.probe(plan, options, vec![far]);
            }
            if self.0[0].value != far {
                return;
            }
            self.0[1].value = (far + gap).clamp(low, high);
        }
    }

    /// Runs some values within the gap, in order, and narrows it by what they do.
    fn probe(&mut self, plan: &Plan, options: &RunOptions, values: Vec<f64>) {
        let (Self([from, to]), parameter) = (self, &plan.varied[plan.varied.len() - 1]);
        let mut variants =
            vec![Variant { model: plan.model_at(from.point), carried: from.carried.clone() }; values.len()];
        variants
            .iter_mut()
            .zip(&values)
            .for_each(|(variant, value)| parameter.assign(&mut variant.model, *value));
        for ((run, variant), value) in
            batch::run(&mut variants, options).into_iter().zip(variants).zip(values)
        {
            match run.ok().as_ref().and_then(row::regime) {
                Some(regime) if regime == from.regime => {
                    (from.value, from.carried) = (value, variant.carried)
                }
                Some(regime) if regime == to.regime => {
                    to.value = value;
                    return;
                }
                _ => {}
            }
        }
    }

    fn outcome(&self, plan: &Plan, name: &str) -> Outcome {
        let Self([from, to]) = self;
        let mut coordinates: Vec<_> = plan.layout.coordinates(from.point).collect();
        let (parameter, _) = coordinates.remove(plan.varied.len() - 1);
        let outcome = Outcome::new(name)
            .with_text("from", from.regime.name())
            .with_text("to", to.regime.name())
            .with_text("parameter", &parameter.name)
            .with_number("value", 0.5 * (from.value + to.value), &parameter.unit)
            .with_number("low", from.value.min(to.value), &parameter.unit)
            .with_number("high", from.value.max(to.value), &parameter.unit);
        coordinates.into_iter().fold(outcome, |outcome, (column, value)| {
            match GridLayout::way(column, value) {
                Some(way) => outcome.with_text("direction", way),
                None if column.name == "trial" => outcome,
                None => outcome.with_number(&format!("at.{}", column.name), value, &column.unit),
            }
        })
    }
}
