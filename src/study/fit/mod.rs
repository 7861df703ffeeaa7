//! The values of some parameters at which a model comes closest to data or to stated targets.

mod bench;
mod goal;
mod interval;
mod search;
mod summary;

use std::cell::RefCell;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::checked::Checked;
use super::run::{Output, RunOptions};
use super::subject::Subject;
use crate::error::{Error, Result, Span};
use crate::expr::Expr;
use crate::formats::Format;
use crate::measure::Outcome;
use crate::model::schema::Kind;
use crate::model::{Model, Name, Spread, Varied, between};
use crate::plot::{Drawing, FigureFile, Listing};
use crate::random::Key;
use crate::store::Destination;
use bench::{Bench, pose};
use goal::Goal;
use interval::Uncertainty;
use search::Place;

const FREE_LIMIT: usize = 20;

/// What to fit, and to what.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Fit {
    /// Each with its bounds: `c_left=1u..100u`, or `gain=0.1..5:log`.
    pub free: Vec<String>,
    /// A model, a result or a table to match.
    pub data: Option<Subject>,
    /// Or else values of measures: `dominance.period=2 s`, or `dominance.period=2 s +- 0.1 s`.
    pub targets: Vec<String>,
    /// What to match of data that has both; by default a table's trace, unless it is a rivalry.
    pub to: Option<FitTo>,
    /// Signals of the model with those of the data.
    pub map: Vec<(String, String)>,
}

/// Which side of the data a fit matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FitTo {
    /// Its signals, sample by sample.
    Trace,
    /// Its measures, such as durations.
    Measures,
}

/// What [`Model::fit`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fitted {
    /// With the fitted values, under the first condition.
    pub model: Model,
    /// For each: its `value`, the `low` and `high` of its 95% interval, and whether it is `determined`: `well` or `poorly`.
    pub parameters: Vec<Outcome>,
    /// For each number or trace: its condition under `by`, and the `target` and the `value`, or the `rms` miss.
    pub matches: Vec<Outcome>,
    /// Its measures; if it is noisy, those of a longer run.
    pub measures: Vec<Outcome>,
    /// The parameters and the matches, for people.
    pub listings: Vec<Listing>,
    /// What the user should know about how the result came about.
    pub notes: Vec<String>,
    /// The model's file, if one was asked for.
    pub output: Option<PathBuf>,
    /// The figure, if one was asked for.
    pub figure: Option<PathBuf>,
    /// The same, whether or not it was asked for.
    pub drawing: Drawing,
    /// How many runs it took.
    pub runs: usize,
    /// How long.
    pub run_time: Duration,
}

/// A parameter and its bounds.
struct Free {
    varied: Varied,
    ends: [f64; 2],
    is_logarithmic: bool,
}

impl Free {
    fn all(model: &Model, texts: &[String]) -> Result<Vec<Self>> {
        let mut model = model.clone();
        model.adopt_study(Kind::Sweep, texts);
        let free = |varied: Varied| match varied.spread {
            Spread::Range { ends: [from, to], count: None, is_logarithmic } => {
                let ends = [from.min(to), from.max(to)];
                Ok(Self {
                    varied,
                    ends,
                    is_logarithmic: is_logarithmic || (ends[0] > 0.0 && ends[1] >= 10.0 * ends[0]),
                })
            }
            _ => Err(Error::input(format!(
                "a free parameter has bounds and nothing else, as in {}=A..B",
                varied.name.text
            ))),
        };
        model.varied().map_err(|mistakes| model.sources.reject(mistakes))?.into_iter().map(free).collect()
    }

    /// To eight digits, which is more than any fit tells.
    fn value(&self, share: f64) -> f64 {
        let value = between(self.ends, share.clamp(0.0, 1.0), self.is_logarithmic);
        format!("{value:.7e}").parse().unwrap_or(value)
    }

    /// The model's own value if it is within the bounds, and else their middle.
    fn start(&self, model: &Model) -> f64 {
        let share = self
            .varied
            .own_value(model)
            .map(|own| crate::model::share_of(self.ends, own, self.is_logarithmic));
        share.filter(|share| *share > 0.0 && *share < 1.0).unwrap_or(0.5)
    }
}

/// The model with the values at a place. Setting a value spells it with its unit.
fn settle(model: &Model, free: &[Free], place: &Place) -> Result<Model> {
    let mut model = pose(model, free, place);
    for (free, share) in free.iter().zip(place) {
        model.set(&free.varied.name.text, &format!("{:e}", free.value(*share)))?;
    }
    Ok(model)
}

impl Model {
    /// Its own name for a parameter that it has, or that one of its parameters is an expression of.
    fn spelling_of(&self, name: &str) -> Option<String> {
        let mentioned = self.top.params.iter().flat_map(|(own, value)| value.mentions().chain([&*own.text]));
        let known = mentioned.filter(|own| own.eq_ignore_ascii_case(name)).min_by_key(|own| *own != name);
        known.or(self.target(&Name::new(name, Span::NONE)).ok().map(|_| name)).map(String::from)
    }

    /// Gives a parameter to each of these names that the model needs and lacks.
    fn declare<'a>(&mut self, names: impl Iterator<Item = &'a str>) {
        if Checked::new(self, Vec::new()).is_err() {
            for name in names.map(|name| Name::new(name.trim(), Span::NONE)) {
                if self.target(&name).is_err() {
                    let text = self.spelling_of(&name.text).unwrap_or(name.text);
                    self.top.params.push((Name::new(text, Span::NONE), Expr::number(1.0, Span::NONE)));
                }
            }
        }
    }

    /// Finds the values of some parameters, within bounds, at which the model comes closest to data or to targets.
    ///
    /// Every candidate gets the same random numbers. The `output` of `options` is the fitted model, as `.ron`.
    ///
    /// ```
    /// let mut fit = astable::Fit::default();
    /// fit.free.push("rf=1k..100k".into());
    /// fit.targets.push("dominance.period=2.6609 s".into());
    /// let fitted = astable::Model::bundled("astable")?.fit(&fit, &Default::default())?;
    /// assert!((fitted.parameters[0].number("value").unwrap() / 43e3 - 1.0).abs() < 1e-3);
    /// # Ok::<(), astable::Error>(())
    /// ```
    pub fn fit(&self, fit: &Fit, options: &RunOptions) -> Result<Fitted> {
        let started = Instant::now();
        if !(1..=FREE_LIMIT).contains(&fit.free.len()) {
            return Err(Error::input(format!(
                "a fit has 1 to {FREE_LIMIT} free parameters, such as --free c_left=1u..100u"
            )));
        }
        let inputs = [self.files.clone(), fit.data.iter().flat_map(Subject::files).collect()].concat();
        let (destination, figure) =
            (self.destination(options, &inputs)?, FigureFile::new(options.figure.as_deref(), &inputs)?);

        let mut model = Self { seed: options.seed.unwrap_or(self.seed), study: None, ..self.clone() };
        let table = fit.data.as_ref().map(Subject::other_table).transpose()?.flatten();
        let columns = table
            .iter()
            .flat_map(|frame| frame.columns().map(|column| frame.name(column)))
            .filter(|name| self.spelling_of(name).is_some());
        let by = fit.data.iter().flat_map(|data| &data.reading.by).map(String::as_str);
        model.declare(fit.free.iter().filter_map(|text| text.split('=').next()).chain(columns).chain(by));
        let free = Free::all(&model, &fit.free)?;
        let start = Place::from_iterator(free.len(), free.iter().map(|free| free.start(&model)));
        let own = Subject::from(pose(&model, &free, &start)).record(options)?;
        let mut goal = Goal::new(fit, table.as_ref(), &model, &own, options)?;
        let is_free =
            |name: &&String| free.iter().any(|free| free.varied.name.text.eq_ignore_ascii_case(name));
        if let Some(name) = goal.conditions[0].settings.iter().map(|(name, _)| name).find(is_free) {
            return Err(Error::input(format!(
                "`{name}` is a condition of the data, so it cannot be free too"
            )));
        }
        let (mut notes, is_noisy) = (goal.notes.clone(), own.measures.iter().any(Outcome::is_irregular));

        if !is_noisy && goal.ignore_scatter() {
            notes.push("the model's durations do not scatter, so only the means are matched".into());
        }
        let bench = Bench::new(&pose(&model, &free, &start), &free, &goal, is_noisy, options)?;
        let closest = RefCell::new((f64::INFINITY, start.clone()));
        let evaluate = |places: &[Place], length| {
            let all = bench.residuals(places, length)?;
            for (place, residuals) in places.iter().zip(&all) {
                let cost = residuals.as_ref().map_or(f64::INFINITY, |residuals| residuals.norm_squared());
                if cost < closest.borrow().0 {
                    closest.replace((cost, place.clone()));
                }
            }
            Ok(all)
        };
        let search = search::minimise(&evaluate, start, is_noisy, Key::new(model.seed));
        if let (Err(Error::Interrupted { .. }), (..f64::INFINITY, place)) = (&search, closest.into_inner()) {
            let text = Format::Ron.write(&settle(&bench.plain, &free, &place)?)?;
            let text = format!("// interrupted: these are the closest values that the fit had tried\n{text}");
            let partial =
                destination.map(|destination| destination.partial().write(text.as_bytes())).transpose()?;
            return Err(Error::Interrupted { partial });
        }
        let Some((best, has_settled)) = search? else {
            let names: Vec<&str> = goal.conditions[0]
                .aims
                .iter()
                .map(|aim| &*aim.name)
                .chain(goal.traces.iter().map(|(name, _)| &**name))
                .collect();
            return Err(Error::input(format!(
                "within these bounds no run gives all of {}; the model may not oscillate there, or need a longer --duration",
                names.join(", ")
            )));
        };
        notes.extend((!has_settled).then(|| "the search ended while still on its way; narrow the bounds around these values, and fit again".into()));

        let reached = bench.measures(&best.place)?;
        let summary = summary::Summary { goal: &goal, free: &free, reached: &reached };
        let simulated = goal
            .traces
            .is_empty()
            .then(|| if is_noisy { bench::LAST_LENGTH * summary.episode_ratio() } else { 0.0 });
        let uncertainty = Uncertainty::new(&best.jacobian, &best.residuals, simulated);
        let (parameters, matches) = (
            summary.parameters(&best.place, &uncertainty, &mut notes),
            summary.matches(&best.residuals, &mut notes),
        );
        let model = settle(&bench.plain, &free, &best.place)?;
        let measures = if goal.traces.is_empty() && goal.cycles.is_empty() {
            reached[0].clone()
        } else {
            model.run(&bench.options)?.measures
        };
        let output = destination
            .map(|destination| destination.write(Format::Ron.write(&model)?.as_bytes()))
            .transpose()?;
        let drawing = Drawing(summary.figure(model.title()).into());
        Ok(Fitted {
            figure: figure.write(|| Ok(&*drawing.0))?,
            drawing,
            listings: summary::listings(&parameters, &matches),
            runs: bench.runs.get(),
            run_time: started.elapsed(),
            model,
            parameters,
            matches,
            measures,
            notes,
            output,
        })
    }

    fn destination(&self, options: &RunOptions, inputs: &[PathBuf]) -> Result<Option<Destination>> {
        match &options.output {
            Output::None => Ok(None),
            Output::Folder(folder) => {
                Destination::fresh(folder, &format!("{}_fitted", super::output::stem(self)), "ron").map(Some)
            }
            Output::File(file) if Format::of(file) == Some(Format::Ron) => {
                Destination::replacing(file, inputs).map(Some)
            }
            Output::File(file) => Err(Error::input(format!(
                "a fitted model is written as RON, so {} should end in .ron",
                file.display()
            ))),
        }
    }
}
