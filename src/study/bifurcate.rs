//! The bifurcation diagram of a model.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::checked::Checked;
use super::family::{self, Interval, Variants};
use super::output;
use super::run::RunOptions;
use super::teller::Teller;
use crate::bifurcation::{self, ORDINARY, Special};
use crate::error::{Error, Mistake, Result};
use crate::measure::Outcome;
use crate::model::{Model, Spread, Varied, schema};
use crate::store::{Column, Section, Status};

/// Stability is found by dense methods.
const UNKNOWN_LIMIT: usize = 300;
/// A range whose ends are further apart than by this factor is followed on a logarithmic scale.
const WIDE: f64 = 1e3;

/// What [`Model::bifurcate`] found. `docs/bifurcations.md` lists the fields and columns.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Bifurcations {
    /// The model's title.
    pub title: String,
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
        _ if varied.is_start() => Err(Mistake::new(
            varied.name.span,
            "this is a starting value, on which no equilibrium or cycle depends; a sweep can vary it",
        )),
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
        if self.training.is_some() {
            return Err(Error::input(
                "a network to train has no equilibria or cycles to follow; a sweep can vary it",
            ));
        }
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
        notes.extend(diagram.has_angles.then(|| "a state is an angle: equilibria are shown over one turn, and rotations are not followed; a sweep shows them".into()));
        for (index, branch) in diagram.branches.iter().enumerate() {
            let changes =
                branch.samples.windows(2).any(|pair| (pair[0].unstable == 0) != (pair[1].unstable == 0));
            if branch.sort == bifurcation::Sort::Cycles
                && changes
                && diagram.points.iter().all(|point| point.branch != index)
            {
                notes.push(format!("branch {} changes its stability within too small a share of the range to locate; narrow the range", index + 1));
            }
        }
        notes.dedup();
        for (section, outcomes) in [(Section::Branches, &branches), (Section::Bifurcations, &points)] {
            writer.iter_mut().try_for_each(|writer| writer.write_outcomes(section, outcomes))?;
        }
        let run_time = started.elapsed();
        let output = output::close(writer, options.go_on().map(|()| Status::Complete), &notes)?;
        let figure = if branches.is_empty() { None } else { output::draw(output.as_deref(), options)? };
        Ok(Bifurcations { title: self.title.clone(), output, figure, points, branches, notes, run_time })
    }
}

/// Where in its range the model's own value of a parameter lies, if it does.
fn own_share(model: &Model, Interval { varied, ends, is_logarithmic }: &Interval) -> Option<f64> {
    let share = crate::model::share_of(*ends, varied.own_value(model)?, *is_logarithmic);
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
        if !checked.netlist.resets.is_empty() {
            notes.push("equilibria are those of the equations without their events; a run does not reach one beyond the threshold of a reset".into());
        }
        if checked.assemble(&probes, &[])?.equations().layout().is_driven {
            notes.push(
                "whatever changes with time is held as it is at the start, and noise at its mean".into(),
            );
        }
        Ok((probes.iter().map(|probe| Column::new(&probe.name.text, probe.unit())).collect(), notes))
    };
    family.with([ORDINARY[0], home[1]], describe)?
}
