//! The bifurcation diagram of a model.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::checked::Checked;
use super::family::{self, Interval, Variants};
use super::output;
use super::run::RunOptions;
use crate::bifurcation::{self, Branch, Criticality, Ending, Kind, Sample, Sort, Special};
use crate::error::{Error, Mistake, Result};
use crate::expr::quantity;
use crate::measure::{Outcome, Series};
use crate::model::{Model, Spread, Varied, schema};
use crate::store::{Column, Section, Status};

/// Stability is found by dense methods.
const UNKNOWN_LIMIT: usize = 300;
/// How many eigenvalues or multipliers are stored.
const STORED_MODES: usize = 8;
/// A range whose ends are further apart than by this factor is followed on a logarithmic scale.
const WIDE: f64 = 1e3;

/// What [`Model::bifurcate`] found. `docs/bifurcations.md` lists the fields and columns.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Bifurcations {
    /// The result file, if one was asked for.
    pub output: Option<PathBuf>,
    /// The figure, if one was asked for.
    pub figure: Option<PathBuf>,
    /// In order of their `value`. Each has a `kind`, such as `hopf`.
    pub points: Vec<Outcome>,
    /// Each has a `kind`, such as `cycles`, and a series of its solutions.
    pub branches: Vec<Outcome>,
    /// What the user should know, such as why a branch ends.
    pub notes: Vec<String>,
    /// The time taken.
    pub run_time: Duration,
}

fn interval(varied: Varied) -> Result<Interval, Mistake> {
    match varied.spread {
        Spread::Range { ends: [from, to], count: None, is_logarithmic } => {
            let ends = [from.min(to), from.max(to)];
            Ok(Interval {
                ends,
                is_logarithmic: is_logarithmic || (ends[0] > 0.0 && ends[1] > WIDE * ends[0]),
                varied,
            })
        }
        _ => Err(Mistake::new(
            varied.name.span,
            "branches are followed over a range, NAME=A..B, which needs no number of points",
        )),
    }
}

impl Model {
    /// Follows the model's equilibria and cycles over a range such as `rf=1k..400k`, and locates their bifurcations.
    ///
    /// With a second range it also follows the Hopf and fold points through the plane. With none, it takes those of the model's own `study`.
    ///
    /// ```
    /// let found = astable::Model::bundled("rivalry")?.bifurcate(&["coupling=0..1.22"], &Default::default())?;
    /// assert_eq!(found.points[0].text("kind"), Some("hopf"));
    /// assert!((found.points[0].number("value").unwrap() - 1.204882).abs() < 1e-6);
    /// # Ok::<(), astable::Error>(())
    /// ```
    pub fn bifurcate(&self, vary: &[impl AsRef<str>], options: &RunOptions) -> Result<Bifurcations> {
        let (started, mut model) = (Instant::now(), self.clone());
        model.adopt_study(
            schema::Kind::Bifurcation,
            &vary.iter().map(|text| text.as_ref().into()).collect::<Vec<_>>(),
        );
        let reject = |mistakes| model.sources.reject(mistakes);
        let ranges: Vec<Interval> = model
            .varied()
            .map_err(reject)?
            .into_iter()
            .map(interval)
            .collect::<Result<_, _>>()
            .map_err(|mistake| reject(vec![mistake]))?;
        if !(1..=2).contains(&ranges.len()) {
            return Err(Error::input(
                "branches are followed through one or two parameters, such as `--vary rf=1k..400k`",
            ));
        }
        let home =
            [0, 1].map(|which| ranges.get(which).and_then(|range| own_share(&model, range)).unwrap_or(0.5));
        let family = Variants::new(&model, ranges, options);
        let (signals, mut notes) = survey(&family, home)?;
        let mut writer = output::open(&model, options)?;
        let diagram = bifurcation::explore(&family, home, family.ranges.len() > 1).unwrap_or_default();

        let teller = Teller { ranges: &family.ranges, signals };
        let branches: Vec<Outcome> =
            diagram.branches.iter().enumerate().map(|(index, branch)| teller.branch(index, branch)).collect();
        let mut specials: Vec<&Special> = diagram.points.iter().collect();
        specials.sort_by(|a, b| a.sample.place[0].total_cmp(&b.sample.place[0]));
        let mut points = Vec::new();
        for special in specials {
            match teller.point(points.len(), special, diagram.branches[special.branch].sort) {
                Ok(point) => points.push(point),
                Err(note) => notes.push(note),
            }
        }
        notes.extend(
            diagram.branches.iter().enumerate().flat_map(|(index, branch)| teller.endings(index, branch)),
        );
        notes.extend(
            diagram
                .is_cut_short
                .then(|| format!("there are more branches than these {}; narrow the range", branches.len())),
        );
        notes.extend(branches.is_empty().then(|| "no equilibrium or cycle was found that stands alone; a conserved quantity makes a continuum of them".into()));
        notes.dedup();
        for (section, outcomes) in [(Section::Branches, &branches), (Section::Bifurcations, &points)] {
            writer.iter_mut().try_for_each(|writer| writer.write_outcomes(section, outcomes))?;
        }
        let run_time = started.elapsed();
        let output = output::close(writer, options.go_on().map(|()| Status::Complete), &notes)?;
        let figure = if branches.is_empty() { None } else { output::draw(output.as_deref(), options)? };
        Ok(Bifurcations { output, figure, points, branches, notes, run_time })
    }
}

/// Where in its range the model's own value of a parameter lies, if it does.
fn own_share(model: &Model, Interval { varied, ends, is_logarithmic }: &Interval) -> Option<f64> {
    let warp = |value: f64| if *is_logarithmic { value.ln() } else { value };
    let share = (warp(varied.own_value(model)?) - warp(ends[0])) / (warp(ends[1]) - warp(ends[0]));
    (0.0..=1.0).contains(&share).then_some(share)
}

/// Reports what is wrong with the model at the corners of the ranges, or else gives its signals and notes.
fn survey(family: &Variants, home: bifurcation::Place) -> Result<(Vec<Column>, Vec<String>)> {
    for corner in [[0.0, home[1]], [1.0, home[1]], [home[0], 0.0], [home[0], 1.0]] {
        family.with(corner, |_, _| ())?;
    }
    let describe = |checked: &Checked, assembly: crate::circuit::Assembly| {
        if let Some(obstacle) = checked.topology.obstacles_to_rest.first() {
            return Err(checked.reject(obstacle.clone()));
        }
        if !(1..=UNKNOWN_LIMIT).contains(&assembly.size()) {
            return Err(Error::input(format!(
                "branches are followed for 1 to {UNKNOWN_LIMIT} unknowns, and this model has {}",
                assembly.size()
            )));
        }
        let probes = family::probes(checked);
        let mut notes = checked.model.notes.clone();
        if checked.assemble(&probes, &[])?.equations().layout().is_driven {
            notes.push(
                "whatever changes with time is held as it is at the start, and noise at its mean".into(),
            );
        }
        Ok((probes.iter().map(|probe| Column::new(&probe.name.text, probe.unit())).collect(), notes))
    };
    family.with([0.381_966, home[1]], describe)?
}

/// Puts what was found into the model's terms.
struct Teller<'a> {
    ranges: &'a [Interval],
    signals: Vec<Column>,
}

impl Teller<'_> {
    fn place(&self, sample: &Sample, parameters: usize) -> String {
        let value = |(range, share): (&Interval, f64)| {
            format!("{} = {}", range.varied.name.text, quantity(range.value(share), &range.varied.symbol()))
        };
        self.ranges.iter().zip(sample.place).take(parameters).map(value).collect::<Vec<_>>().join(", ")
    }

    fn branch(&self, index: usize, Branch { sort, samples, endings }: &Branch) -> Outcome {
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
    fn point(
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

    fn endings(&self, index: usize, branch: &Branch) -> Vec<String> {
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
                "holds cycles that jump or switch; they were simulated at 51 values, so only stable ones are shown and their ends are not located",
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
