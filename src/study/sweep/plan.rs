//! Which points a sweep has, and in what order they must be run.

use std::ops::Range;

use super::Sweep;
use crate::error::{Error, Mistake, Result, Span};
use crate::expr::{self, Expr, Native, quantity};
use crate::lanes::BATCH;
use crate::memory;
use crate::model::network::Effect;
use crate::model::schema::Kind;
use crate::model::{Item, Model, Name, Value, Varied};
use crate::random::Key;
use crate::store::{Column, GridLayout, Shard};
use crate::study::agenda::Agenda;
use crate::study::checked::Checked;
use crate::study::clocked;

const POINT_LIMIT: f64 = 1e8;
/// Each point with traces takes a group of the file, and each point of a chain waits in memory for the way back.
const KEPT_LIMIT: f64 = 1e5;
const AXIS_LIMIT: usize = 8;
const DEFAULT_MEASURES: usize = 8;

pub(super) struct Plan {
    /// With the sweep as its study.
    pub model: Model,
    pub varied: Vec<Varied>,
    /// Without fields.
    pub layout: GridLayout,
    pub trials: usize,
    pub both_ways: bool,
    pub keeps_traces: bool,
    /// The share that is to be run, if not all. Shards take the chains in turn.
    pub shard: Option<Shard>,
    /// How many points are best run together.
    pub width: usize,
    /// How many fit into memory at once.
    pub copies: usize,
    pub notes: Vec<String>,
}

impl Plan {
    pub fn new(model: &Model, sweep: &Sweep, seed: Option<u64>) -> Result<Self> {
        let mut model = Model { seed: seed.unwrap_or(model.seed), ..model.clone() };
        let study = model.adopt_study(Kind::Sweep, &sweep.vary);
        if let Some(trials) = sweep.trials {
            study.set("trials", Value::Expr(Expr::number(trials as f64, Span::NONE)));
        }
        let mut flag = |field, is_asked: bool| {
            is_asked.then(|| study.set(field, Value::Flag(true)));
            matches!(study.get(field), Some(Value::Flag(true)))
        };
        let (both_ways, keeps_traces) =
            (flag("both_ways", sweep.both_ways), flag("keep_traces", sweep.keep_traces));
        let trials = match study.get("trials") {
            Some(Value::Expr(trials)) => {
                trials.literal().filter(|trials| *trials >= 1.0 && trials.fract() == 0.0).ok_or(trials.span)
            }
            _ => Ok(1.0),
        };
        let trials = trials.map_err(|span| {
            model.sources.reject(vec![Mistake::new(span, "`trials` must be a whole number, 1 or more")])
        })? as usize;
        let varied = model.varied().map_err(|mistakes| model.sources.reject(mistakes))?;
        let layout = GridLayout::default();
        let mut plan = Self {
            model,
            varied,
            layout,
            trials,
            both_ways,
            keeps_traces,
            shard: sweep.shard,
            width: 1,
            copies: usize::MAX,
            notes: Vec::new(),
        };
        plan.check_size()?;
        plan.lay_out();
        plan.suit_model()?;
        plan.check_size()?;
        Ok(plan)
    }

    fn check_size(&self) -> Result<()> {
        let counts =
            self.varied.iter().map(Varied::count).chain([self.trials, 1 + usize::from(self.both_ways)]);
        let points: f64 = counts.map(|count| count as f64).product();
        let chained =
            2.0 * self.trials as f64 * self.varied.last().map_or(0.0, |varied| varied.count() as f64);
        let complaint = match self.varied.len() {
            0 if self.trials == 1 || self.both_ways => {
                "a sweep needs something to vary, such as `--vary rf=1k..400k:100`".into()
            }
            count if count > AXIS_LIMIT => format!("a sweep varies at most {AXIS_LIMIT} parameters"),
            _ if points > POINT_LIMIT => {
                format!("this sweep has {points:.3e} points, and the limit is {POINT_LIMIT:e}")
            }
            _ if self.keeps_traces && points > KEPT_LIMIT => {
                format!("traces are kept for at most {KEPT_LIMIT} points, and this sweep has {points}")
            }
            _ if self.both_ways && chained > KEPT_LIMIT => {
                format!(
                    "the way up and down has at most {KEPT_LIMIT} points with all its trials, and this one has {chained}"
                )
            }
            _ => return Ok(()),
        };
        Err(Error::input(complaint))
    }

    fn lay_out(&mut self) {
        for varied in &self.varied {
            let is_reserved = matches!(&*varied.name.text, "time" | "trial" | GridLayout::DIRECTION);
            let name = format!("{}{}", varied.name.text, if is_reserved { ".value" } else { "" });
            self.layout.axes.push((Column::new(name, varied.symbol()), varied.values()));
        }
        if self.trials > 1 {
            self.layout
                .axes
                .push((Column::new("trial", ""), (0..self.trials).map(|trial| trial as f64).collect()));
        }
        if self.both_ways {
            self.layout.axes.push((Column::new(GridLayout::DIRECTION, ""), vec![1.0, -1.0]));
        }
    }

    /// Finds the mistakes that no value can mend, and sees to it that the points have something to show.
    fn suit_model(&mut self) -> Result<()> {
        let points = self.layout.points();
        // The model's own values may be placeholders, and the ends of a range may be too far out.
        let mut samples = [points / 2, 0, points - 1].map(|point| self.model_at(point)).into_iter();
        let model = samples
            .find(|model| Checked::new(model, Vec::new()).is_ok())
            .unwrap_or_else(|| self.model_at(points / 2));
        let checked = Checked::new(&model, Vec::new())?;
        checked.need_analysis()?;
        self.width = if checked.suits_lanes() { BATCH } else { 1 };
        self.notes = checked.notes();
        if checked.is_clocked {
            self.copies = clocked::prepare(&checked, &Agenda::new(&checked.netlist, 0, false), false)?
                .0
                .copies_that_fit();
        }
        if let Some(recipe) = &checked.recipe {
            self.copies = memory::copies_that_fit(recipe.memory());
        }
        if self.both_ways {
            self.check_carrying(&checked).map_err(|mistake| checked.reject(mistake))?;
        }
        if self.model.measures.is_empty() {
            self.model.measures = default_measures(&checked);
            let is_at_rest = model.analyses.iter().all(|analysis| analysis.kind() == Kind::OperatingPoint);
            if !self.model.measures.is_empty() {
                self.notes.push(
                    "the model has no measures, so its signals are measured over the second half of each run"
                        .into(),
                );
            } else if !is_at_rest {
                self.keeps_traces = true;
            }
        }
        Ok(())
    }

    fn check_carrying(&self, checked: &Checked) -> Result<(), Mistake> {
        let (span, values) = (self.varied[self.varied.len() - 1].name.span, self.along());
        if !(values.is_sorted() || values.iter().rev().is_sorted()) {
            return Err(Mistake::new(span, "to go both ways, the values must be in order"));
        }
        if !checked.netlist.analyses.iter().map(|analysis| analysis.kind()).eq([Kind::Transient]) {
            return Err(Mistake::new(
                span,
                "a state is carried both ways only if the model's one analysis is a transient",
            ));
        }
        let has_cells = checked.netlist.network.populations().any(|population| population.cell.is_some());
        if checked.is_clocked && (has_cells || !checked.netlist.elements.is_empty()) {
            return Err(Mistake::new(
                span,
                "the state of a circuit on a clock cannot be carried from point to point",
            ));
        }
        match checked
            .netlist
            .network
            .projections()
            .find(|projection| matches!(projection.effect, Effect::Rules(_)))
        {
            Some(plastic) => Err(Mistake::new(
                plastic.name.span,
                "the state of synapses with rules cannot be carried from point to point",
            )),
            None => Ok(()),
        }
    }

    /// The values of the last parameter.
    pub fn along(&self) -> &[f64] {
        self.varied.len().checked_sub(1).map_or(&[], |last| &self.layout.axes[last].1)
    }

    fn directions(&self) -> usize {
        1 + usize::from(self.both_ways)
    }

    /// A point's place along the last parameter, its trial and its direction.
    pub fn split(&self, point: usize) -> [usize; 3] {
        let ways = self.directions();
        [point / ways / self.trials % self.along().len().max(1), point / ways % self.trials, point % ways]
    }

    /// Whether a direction runs through the values in the order in which they were given.
    pub fn is_forward(&self, direction: usize) -> bool {
        !self.both_ways || (direction == 0) == (self.along().first() <= self.along().last())
    }

    /// How many points hand their state on, one to the next.
    pub fn chain_length(&self) -> usize {
        if self.both_ways { 2 * self.along().len() } else { 1 }
    }

    pub fn chains(&self) -> usize {
        self.layout.points() / self.chain_length()
    }

    /// Those of a range of chains that are to be run.
    pub fn own(&self, chains: Range<usize>) -> impl ExactSizeIterator<Item = usize> + use<> {
        let Shard { index, count } = self.shard.unwrap_or(Shard { index: 0, count: 1 });
        (chains.start + (index + count - chains.start % count) % count..chains.end).step_by(count)
    }

    /// In order.
    pub fn points_of(&self, Shard { index, count }: Shard) -> impl Iterator<Item = usize> {
        let points = |chain| (0..self.chain_length()).map(move |link| self.link(chain, link));
        let mut points: Vec<usize> = (index..self.chains()).step_by(count).flat_map(points).collect();
        points.sort_unstable();
        points.into_iter()
    }

    /// The chain that a point belongs to, and its link there.
    pub fn locate(&self, point: usize) -> [usize; 2] {
        if !self.both_ways {
            return [point, 0];
        }
        let ([place, trial, direction], length) = (self.split(point), self.along().len());
        let chain = point / (2 * self.trials * length) * self.trials + trial;
        [chain, if self.is_forward(direction) { place } else { 2 * length - 1 - place }]
    }

    /// The point at one link of a chain.
    pub fn link(&self, chain: usize, link: usize) -> usize {
        if !self.both_ways {
            return chain;
        }
        let length = self.along().len();
        let (place, is_forward) = if link < length { (link, true) } else { (2 * length - 1 - link, false) };
        ((chain / self.trials * length + place) * self.trials + chain % self.trials) * 2
            + usize::from(is_forward != self.is_forward(0))
    }

    /// The first trial has the model's seed. Those of the others can be stored as numbers.
    pub fn seed(&self, trial: usize) -> u64 {
        if trial == 0 {
            self.model.seed
        } else {
            Key::new(self.model.seed).named("trial").at(trial as u64).as_seed()
        }
    }

    /// Gives a copy of the model the values and the seed of a point.
    pub fn pose(&self, model: &mut Model, point: usize) {
        self.varied
            .iter()
            .zip(self.layout.coordinates(point))
            .for_each(|(varied, (_, value))| varied.assign(model, value));
        model.seed = self.seed(self.split(point)[1]);
    }

    pub fn model_at(&self, point: usize) -> Model {
        let mut model = Model { study: None, ..self.model.clone() };
        self.pose(&mut model, point);
        model
    }

    pub fn describe(&self, point: usize) -> String {
        let place = |(column, value): (&Column, f64)| match GridLayout::way(column, value) {
            Some(way) => format!("going {way}"),
            None => format!("{} = {}", column.name, quantity(value, &column.unit)),
        };
        self.layout.coordinates(point).map(place).collect::<Vec<_>>().join(", ")
    }
}

/// The rate of each population that spikes, and the waveform of each recorded signal.
fn default_measures(checked: &Checked) -> Vec<(Name, Item)> {
    if checked.model.analyses.iter().all(|analysis| analysis.kind() != Kind::Transient) {
        return Vec::new();
    }
    let measure = |kind, field, name: &Name| {
        let signal = expr::parse(&name.text, 0, &mut Native).ok()?;
        let value = if kind == Kind::Rate { Value::Name(name.clone()) } else { Value::Expr(signal) };
        Some((name.clone(), checked.model.settled_measure(Item::with(kind, name.span, [(field, value)]))))
    };
    let network = &checked.netlist.network;
    let rates = network
        .rasters
        .iter()
        .filter_map(|index| measure(Kind::Rate, "of", &network.population(*index).name));
    let waveforms =
        checked.netlist.record.iter().filter_map(|probe| measure(Kind::Waveform, "signal", &probe.name));
    rates.chain(waveforms).take(DEFAULT_MEASURES).collect()
}
