//! Puts the branches and points of a bifurcation diagram into the model's terms.

use super::family::Interval;
use crate::bifurcation::{Branch, Criticality, Ending, Kind, Sample, Sort, Special};
use crate::expr::quantity;
use crate::measure::{Outcome, Series};
use crate::store::Column;

/// How many eigenvalues or multipliers are stored.
const STORED_MODES: usize = 8;

pub(super) struct Teller<'a> {
    pub ranges: &'a [Interval],
    pub signals: Vec<Column>,
}

impl Teller<'_> {
    fn place(&self, sample: &Sample, parameters: usize) -> String {
        let value = |(range, share): (&Interval, f64)| {
            format!("{} = {}", range.varied.name.text, quantity(range.value(share), &range.varied.symbol()))
        };
        self.ranges.iter().zip(sample.place).take(parameters).map(value).collect::<Vec<_>>().join(", ")
    }

    pub fn branch(&self, index: usize, Branch { sort, samples, endings }: &Branch) -> Outcome {
        let (kind, mode) = match sort {
            Sort::Equilibria => ("equilibria", "eigenvalue"),
            Sort::Cycles => ("cycles", "multiplier"),
            Sort::Hopf => ("hopf", "eigenvalue"),
            Sort::Fold => ("fold", "eigenvalue"),
        };
        let [start, end] = endings.map(|ending| words(ending).0);
        let mut outcome = Outcome::new(&(index + 1).to_string())
            .with_text("kind", kind)
            .with_text("start", start)
            .with_text("end", end);
        let mut series = Series::new("point");
        for (which, (range, field)) in self.ranges.iter().zip(["parameter", "second_parameter"]).enumerate() {
            let spacing = if range.is_logarithmic { "log" } else { "linear" };
            outcome = outcome
                .with_text(field, &range.varied.name.text)
                .with_text(&format!("{field}_spacing"), spacing);
            series = series.with_column(
                &range.varied.name.text,
                &range.varied.symbol(),
                samples.iter().map(|sample| range.value(sample.place[which])),
            );
        }
        series = series
            .with_column("stable", "", samples.iter().map(|sample| f64::from(sample.unstable == 0)))
            .with_column("unstable_modes", "", samples.iter().map(|sample| sample.unstable as f64));
        if let Sort::Cycles | Sort::Hopf = sort {
            series = series.with_column("period", "s", samples.iter().map(|sample| sample.period));
        }
        let modes = samples.iter().map(|sample| sample.spectrum.len()).max().unwrap_or(0).min(STORED_MODES);
        for (number, (part, name)) in
            (0..modes).flat_map(|number| [(number, (0, "real")), (number, (1, "imag"))])
        {
            let value = |sample: &Sample| {
                sample.spectrum.get(number).map_or(f64::NAN, |value| [value.re, value.im][part])
            };
            series = series.with_column(
                &format!("{mode}_{}.{name}", number + 1),
                if *sort == Sort::Cycles { "" } else { "1/s" },
                samples.iter().map(value),
            );
        }
        for (signal, Column { name, unit }) in self.signals.iter().enumerate() {
            for (side, suffix) in
                if *sort == Sort::Cycles { &[".min", ".max"][..] } else { &[""] }.iter().enumerate()
            {
                series = series.with_column(
                    &format!("{name}{suffix}"),
                    unit,
                    samples.iter().map(|sample| sample.signals[signal][side]),
                );
            }
        }
        outcome.with_count("signals", self.signals.len()).with_series(series)
    }

    /// What is no bifurcation of a smooth system becomes a note.
    pub fn point(
        &self,
        earlier: usize,
        Special { kind, branch, sample, criticality }: &Special,
        sort: Sort,
    ) -> Result<Outcome, String> {
        let place =
            || format!("at {}, the stability of branch {} changes", self.place(sample, 1), branch + 1);
        let name = match kind {
            Kind::Hopf => "hopf",
            Kind::Fold => "fold",
            Kind::Branch => "branch",
            Kind::CycleFold => "cycle_fold",
            Kind::PeriodDoubling => "period_doubling",
            Kind::Torus => "torus",
            Kind::Infinity => {
                return Err(format!(
                    "{} through infinity, as when a loop with nothing to delay it reaches a gain of one; a stray capacitance would show what happens",
                    place()
                ));
            }
            Kind::Corner => return Err(format!("{} abruptly, at a corner of the equations", place())),
        };
        let range = &self.ranges[0];
        let mut outcome = Outcome::new(&(earlier + 1).to_string()).with_text("kind", name).with_number(
            "value",
            range.value(sample.place[0]),
            &range.varied.symbol(),
        );
        if !sample.period.is_nan() {
            outcome = outcome.with_number("frequency", sample.period.recip(), "Hz").with_number(
                "period",
                sample.period,
                "s",
            );
        }
        if *kind == Kind::Hopf {
            outcome = outcome.with_text(
                "criticality",
                match criticality {
                    Some(Criticality::Super) => "supercritical",
                    Some(Criticality::Sub) => "subcritical",
                    Some(Criticality::Degenerate) => "degenerate",
                    None => "undetermined",
                },
            );
        }
        if let Some(second) = self.ranges.get(1) {
            outcome = outcome.with_number(
                &format!("at.{}", second.varied.name.text),
                second.value(sample.place[1]),
                &second.varied.symbol(),
            );
        }
        outcome = outcome.with_count("branch", branch + 1);
        for (side, group) in
            if sort == Sort::Cycles { &["minima", "maxima"][..] } else { &["signals"] }.iter().enumerate()
        {
            for (Column { name, unit }, values) in self.signals.iter().zip(&sample.signals) {
                outcome = outcome.with_number(&format!("{group}.{name}"), values[side], unit);
            }
        }
        Ok(outcome)
    }

    pub fn endings(&self, index: usize, branch: &Branch) -> Vec<String> {
        let parameters = if let Sort::Hopf | Sort::Fold = branch.sort { 2 } else { 1 };
        let ends = branch.endings.iter().zip([branch.samples.first(), branch.samples.last()]);
        let tell = |(ending, sample): (&Ending, Option<&Sample>)| match (ending, words(*ending).1?) {
            (Ending::Simulated, why) => Some(format!("branch {} {why}", index + 1)),
            (_, why) => {
                Some(format!("branch {} ends at {}, {why}", index + 1, self.place(sample?, parameters)))
            }
        };
        ends.filter_map(tell).collect()
    }
}

/// The name of an ending, and what the user should be told of it.
fn words(ending: Ending) -> (&'static str, Option<&'static str>) {
    match ending {
        Ending::Edge => ("range", None),
        Ending::Closed => ("closed", None),
        Ending::Turn => ("turn", None),
        Ending::Hopf => ("hopf", None),
        Ending::Parent => ("branching", None),
        Ending::Interrupted => ("interrupted", None),
        Ending::Unbounded => ("unbounded", Some("where it grows without bound")),
        Ending::InfinitePeriod => (
            "infinite_period",
            Some(
                "where its period grows without bound, as towards a homoclinic orbit or a fold on the cycle",
            ),
        ),
        Ending::Canard => (
            "canard",
            Some(
                "for a numerical reason: its unstable cycle is a canard, which changes shape within too narrow a range to follow",
            ),
        ),
        Ending::ZeroFrequency => {
            ("zero_frequency", Some("where its frequency falls to zero, as at a Bogdanov-Takens point"))
        }
        Ending::Switch => ("switch", Some("where a switch or a step function changes")),
        Ending::Simulated => (
            "simulated",
            Some(
                "holds cycles that jump or switch; they were simulated at evenly spaced values, so only stable ones are shown and their ends are not located",
            ),
        ),
        Ending::Stalled => (
            "no_convergence",
            Some("for a numerical reason: no further solution could be found, however short the step"),
        ),
        Ending::TooLong => {
            ("step_limit", Some("for a numerical reason: it has taken the most steps that a branch may"))
        }
    }
}
