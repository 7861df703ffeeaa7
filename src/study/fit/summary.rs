//! What a fit found, in the model's terms.

use super::Free;
use super::goal::{Condition, Goal};
use super::interval::Uncertainty;
use super::search::Place;
use crate::measure::{Outcome, Trace, average, distances};
use crate::plot::{Figure, Listing};

/// An interval that reaches over more than this share of its bounds to either side tells little.
const WIDE: f64 = 0.25;

pub(super) struct Summary<'a> {
    pub goal: &'a Goal,
    pub free: &'a [Free],
    /// The measures of each condition at the best fit.
    pub reached: &'a [Vec<Outcome>],
}

fn simulated(measures: &[Outcome]) -> Option<&[f64]> {
    measures.iter().find(|outcome| outcome.is_dominance())?.column("duration").filter(|list| !list.is_empty())
}

fn under(condition: &Condition, name: &str) -> Outcome {
    condition
        .settings
        .iter()
        .fold(Outcome::new(name), |outcome, (name, value)| {
            outcome.with_number(&format!("by.{name}"), *value, "")
        })
        .with_text("of", name)
}

impl Summary<'_> {
    fn conditions(&self) -> impl Iterator<Item = (&Condition, &Vec<Outcome>)> + Clone {
        self.goal.conditions.iter().zip(self.reached)
    }

    /// How much the model's own sampling error adds to the variance of the residuals, as a share.
    pub fn episode_ratio(&self) -> f64 {
        let ratio = |(condition, measures): (&Condition, &Vec<Outcome>)| {
            let variation = measures.iter().find_map(|outcome| outcome.number("cv"))?;
            let aim = condition.aims.iter().find(|aim| aim.unit == "s" && aim.error.is_finite())?;
            let share = if aim.name.ends_with("_mean") { 0.5 } else { 1.0 };
            Some((variation * aim.value / aim.error).powi(2) / (share * simulated(measures)?.len() as f64))
        };
        average(self.conditions().filter_map(ratio)).max(0.0)
    }

    pub fn parameters(
        &self,
        place: &Place,
        uncertainty: &Uncertainty,
        notes: &mut Vec<String>,
    ) -> Vec<Outcome> {
        let describe = |(index, free): (usize, &Free)| {
            let (name, unit, share, reach) =
                (&free.varied.name.text, free.varied.symbol(), place[index], uncertainty.reaches[index]);
            let (is_wide, is_at_bound) = (reach.is_nan() || reach > WIDE, share == 0.0 || share == 1.0);
            notes.extend(match uncertainty.partners[index].map(|other| &self.free[other].varied.name.text) {
                Some(other) if is_wide => {
                    Some(format!("`{name}` is poorly determined: `{other}` can make up for it"))
                }
                _ if is_wide => {
                    Some(format!("`{name}` is poorly determined: the match changes little with it"))
                }
                _ => {
                    is_at_bound.then(|| format!("`{name}` is at a bound, and the best value may lie beyond"))
                }
            });
            Outcome::new(name)
                .with_number("value", free.value(share), &unit)
                .with_number("low", free.value(share - reach), &unit)
                .with_number("high", free.value(share + reach), &unit)
                .with_text("determined", if is_wide || is_at_bound { "poorly" } else { "well" })
        };
        self.free.iter().enumerate().map(describe).collect()
    }

    fn fitted_traces(&self) -> impl Iterator<Item = (&Trace, Trace)> {
        self.goal.traces.iter().zip(self.reached.iter().flatten()).map(|((name, trace), samples)| {
            (
                trace,
                Trace {
                    name: format!("{name}, fitted"),
                    values: samples.column("value").unwrap_or_default().to_vec(),
                    ..trace.clone()
                },
            )
        })
    }

    pub fn matches(&self, residuals: &nalgebra::DVector<f64>, notes: &mut Vec<String>) -> Vec<Outcome> {
        /// A miss of so many standard errors is no chance.
        const FAR: f64 = 4.0;
        let mut matches = Vec::new();
        for (condition, measures) in self.conditions() {
            for aim in &condition.aims {
                let value = aim.reached(measures).unwrap_or(f64::NAN);
                let outcome = under(condition, &aim.name)
                    .with_number("target", aim.value, &aim.unit)
                    .with_number("value", value, &aim.unit);
                matches.push(outcome.with_number("miss", value / aim.value - 1.0, ""));
            }
            if let Some(own) = simulated(measures).filter(|_| !condition.durations.is_empty()) {
                matches.push(under(condition, "kolmogorov_smirnov").with_number(
                    "value",
                    distances([own, &condition.durations], [1.0; 2])[0],
                    "",
                ));
            }
        }
        for ((name, _), (trace, fitted)) in self.goal.traces.iter().zip(self.fitted_traces()) {
            let square =
                average(trace.values.iter().zip(&fitted.values).map(|(wanted, own)| (own - wanted).powi(2)));
            let mean = average(trace.values.iter().copied());
            let variance =
                average(trace.values.iter().map(|value| (value - mean).powi(2))) - trace.noise().powi(2);
            if square - trace.noise().powi(2) > 0.1 * variance {
                notes.push(format!(
                    "the best fit does not follow `{}`, so its values and intervals say little",
                    trace.name
                ));
            }
            matches.push(Outcome::new(name).with_text("of", name).with_number(
                "rms",
                square.sqrt(),
                &trace.unit,
            ));
        }
        let counted = self
            .goal
            .conditions
            .iter()
            .flat_map(|condition| &condition.aims)
            .filter(|aim| aim.error.is_finite());
        let mut far: Vec<&str> = counted
            .zip(residuals)
            .filter(|(_, residual)| residual.abs() > FAR)
            .map(|(aim, _)| &*aim.name)
            .collect();
        far.sort_unstable();
        far.dedup();
        notes.extend(
            (!far.is_empty()).then(|| {
                format!("the best fit misses {} by more than {FAR} standard errors; wider bounds or a longer --duration may let it come closer", far.join(", "))
            }),
        );
        matches
    }

    pub fn figure(&self, title: &str) -> Figure {
        let mut figure = Figure::titled(title);
        if let Some((_, first)) = self.goal.traces.first() {
            let sets: Vec<Vec<Trace>> =
                self.fitted_traces().map(|(trace, fitted)| vec![trace.clone(), fitted]).collect();
            figure.add_overlays("The data and the fit", &sets, &first.span());
            return figure;
        }
        let first = &self.goal.conditions[0];
        let quantity = |name: &String| {
            let row = |(condition, measures): (&Condition, &Vec<Outcome>)| {
                let aim = condition.aims.iter().find(|aim| aim.name == *name)?;
                Some([
                    condition.settings.first().map_or(1.0, |setting| setting.1),
                    aim.value,
                    aim.reached(measures)?,
                ])
            };
            self.conditions().filter_map(row).collect()
        };
        let quantities =
            first.aims.iter().map(|aim| (aim.name.clone(), aim.unit.clone(), quantity(&aim.name))).collect();
        figure.add_matches(first.settings.first().map_or("condition", |setting| &setting.0), quantities);
        figure
    }
}

pub(super) fn listings(parameters: &[Outcome], matches: &[Outcome]) -> Vec<Listing> {
    let named: Vec<Outcome> = parameters
        .iter()
        .map(|found| Outcome {
            fields: [Outcome::default().with_text("", &found.name).fields, found.fields.clone()].concat(),
            ..found.clone()
        })
        .collect();
    let in_percent = |found: &Outcome| {
        let mut found = found.clone();
        if let Some(miss) = found.number("miss") {
            found.fields.retain(|(name, _)| name != "miss");
            found = found.with_text("miss", &format!("{:+.2}%", 100.0 * miss));
        }
        found
    };
    let matches: Vec<Outcome> = matches.iter().map(in_percent).collect();
    Listing::of("parameters, with 95% intervals", &named)
        .into_iter()
        .chain(Listing::of("matches", &matches))
        .collect()
}
