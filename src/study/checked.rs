//! A model in which no mistake could be found.

use super::meters;
use crate::circuit::{Assembly, Topology};
use crate::error::{Error, Mistake, Result, Span};
use crate::expr::{Rule, Typed, Variable, quantity};
use crate::learn::Recipe;
use crate::model::netlist::{Entry, Netlist, Probe};
use crate::model::schema::Kind;
use crate::model::{Model, flatten};
use crate::network::{self, Clock};
use crate::solver::Failure;

pub(crate) struct Checked<'a> {
    pub model: &'a Model,
    pub netlist: Netlist,
    pub topology: Topology,
    /// Whether the model is a network that runs on a clock.
    pub is_clocked: bool,
    pub clock_reason: Option<String>,
    clock_notes: Vec<String>,
    pub recipe: Option<Recipe>,
}

impl<'a> Checked<'a> {
    /// Fails with all the mistakes that there are, `earlier` ones from the reader included.
    pub fn new(model: &'a Model, mut earlier: Vec<Mistake>) -> Result<Self> {
        if model.damaged {
            return Err(model.sources.reject(earlier));
        }
        let (mut netlist, mut mistakes) = flatten(model);
        let mut topology = Topology::new(&netlist);
        mistakes.append(&mut earlier);
        mistakes.append(&mut topology.mistakes);
        let needs_rest = |kind| kind != Kind::Transient || netlist.initial.is_none();
        if netlist.analyses.iter().any(|analysis| needs_rest(analysis.kind())) {
            mistakes.extend(topology.obstacles_to_rest.iter().cloned());
        }
        mistakes.extend(model.varied().err().unwrap_or_default());
        mistakes.extend(meters::mistakes(&netlist));
        mistakes.extend(guard_mistakes(&netlist));
        for transient in netlist.analyses.iter().filter(|analysis| analysis.kind() == Kind::Transient) {
            if transient.number("record_from") >= transient.number("duration") {
                mistakes.push(Mistake::new(
                    transient.span_of("record_from"),
                    "recording would start after the run has ended",
                ));
            }
        }
        let (is_empty, mut recipe) = (netlist.elements.is_empty() && netlist.network.is_empty(), None);
        match &netlist.training {
            Some(training) if !(is_empty && netlist.analyses.is_empty() && netlist.measures.is_empty()) => {
                let mistake = Mistake::new(
                    training.span,
                    "a model that trains has no circuit, network, measures or duration",
                );
                mistakes
                    .push(mistake.help("another model can host the result, with `trained` in its `network`"));
            }
            _ if !mistakes.is_empty() => {}
            Some(training) => {
                recipe = Recipe::new(training, netlist.key).map_err(|mistake| mistakes.push(mistake)).ok()
            }
            None if is_empty => {
                mistakes.push(Mistake::new(Span::NONE, "the model has no elements, equations or populations"))
            }
            None => {}
        }
        if !mistakes.is_empty() {
            return Err(model.sources.reject(mistakes));
        }
        netlist.record_defaults();
        let mut checked = Self {
            model,
            netlist,
            topology,
            is_clocked: false,
            clock_reason: None,
            clock_notes: Vec::new(),
            recipe,
        };
        checked.choose_time().map_err(|mistake| checked.reject(mistake))?;
        super::hybrid::check(&checked)?;
        Ok(checked)
    }

    /// Puts a network on a clock if it needs one or asks for one, and else unfolds it.
    fn choose_time(&mut self) -> Result<(), Mistake> {
        let netlist = &mut self.netlist;
        let transients = || netlist.analyses.iter().filter(|analysis| analysis.kind() == Kind::Transient);
        let stated = |field| {
            transients()
                .find(|transient| !matches!(transient.entry(field), Entry::Absent))
                .map(|transient| transient.span_of(field))
        };
        let asked = stated("step").or_else(|| stated("method"));
        if netlist.network.is_empty() {
            let mistake = |span| {
                Mistake::new(
                    span,
                    "a circuit is solved under error control, so it takes no `step` or `method`",
                )
            };
            return asked
                .map_or(Ok(()), |span| Err(mistake(span).help("`sample` stores it on a uniform grid")));
        }
        let is_given = |field: &&str| {
            self.model
                .analyses
                .iter()
                .any(|analysis| analysis.kind() == Kind::Transient && analysis.get(field).is_some())
        };
        let controls: Vec<&str> = ["tolerance", "max_step"].into_iter().filter(is_given).collect();
        let is_one_transient = matches!(&netlist.analyses[..], [only] if only.kind() == Kind::Transient);
        let asks_for_control = !(controls.is_empty() && netlist.elements.is_empty() && is_one_transient);
        let Some(reason) = network::need_for_clock(&netlist.network, asks_for_control || asked.is_some())
            .or(asked.map(|_| "is given a step or a method"))
        else {
            return network::unfold(netlist);
        };
        let why = format!("the network {reason}, so it runs on a clock");
        let has_circuits = !netlist.elements.is_empty()
            || netlist.network.populations().any(|population| population.cell.is_some());
        if let Some((_, analysis)) = netlist
            .analyses
            .iter()
            .enumerate()
            .find(|(index, analysis)| *index > 0 || analysis.kind() != Kind::Transient)
        {
            return Err(Mistake::new(
                analysis.span,
                format!("{why}, and its only analysis is one transient"),
            ));
        }
        let is_step_stated = stated("step").is_some();
        if !netlist.elements.is_empty() {
            netlist.link();
        }
        network::put_events_on_clock(&mut netlist.network);
        (self.is_clocked, self.clock_reason) = (true, Some(why.clone()));
        self.clock_notes.extend((!is_step_stated).then(|| {
            format!("{why}; `step` in `run` changes its step of {}", quantity(Clock::DEFAULT.step, "s"))
        }));
        self.clock_notes.extend(
            controls
                .iter()
                .filter(|_| !has_circuits)
                .map(|field| format!("`{field}` has no effect on a clock")),
        );
        Ok(())
    }

    /// What the reader and the checks have to tell.
    pub(super) fn notes(&self) -> Vec<String> {
        let mut notes = self.model.notes.clone();
        notes.extend(self.netlist.network.notes.iter().chain(&self.clock_notes).cloned());
        if let Some(island) = self
            .topology
            .islands
            .first()
            .filter(|_| self.netlist.initial.is_none() && self.netlist.hold.is_empty())
        {
            let node = &self.netlist.nodes[island[0] as usize].text;
            notes.push(format!(
                "only capacitors join the node `{node}` to the rest, so it is taken to hold no net charge"
            ));
        }
        notes
    }

    pub(super) fn need_analysis(&self) -> Result<()> {
        if self.netlist.analyses.is_empty() && self.recipe.is_none() {
            return Err(Error::input(
                "the model has nothing to run: give it a duration (`run: (duration: \"1 s\")`, `.tran` or `--duration`) or another analysis",
            ));
        }
        Ok(())
    }

    pub(super) fn reject(&self, mistake: Mistake) -> Error {
        self.model.sources.reject(vec![mistake])
    }

    pub(super) fn assemble(&self, probes: &[&Probe], swept: &[usize]) -> Result<Assembly> {
        self.assemble_values(&probes.iter().map(|probe| probe.value).collect::<Vec<_>>(), swept)
    }

    pub(super) fn assemble_values(&self, values: &[Typed], swept: &[usize]) -> Result<Assembly> {
        let mut assembly = Assembly::new(&self.netlist, &self.topology, values, swept);
        if assembly.mistakes.is_empty() {
            Ok(assembly)
        } else {
            Err(self.model.sources.reject(std::mem::take(&mut assembly.mistakes)))
        }
    }

    pub(super) fn explain(
        &self,
        assembly: &Assembly,
        probes: &[&Probe],
        failure: Failure,
        moment: String,
    ) -> Error {
        let names: Vec<&str> = probes.iter().map(|probe| probe.name.text.as_str()).collect();
        Error::Run(Box::new(assembly.explain(&self.netlist, &names, failure, moment)))
    }
}

/// Samples each guarded function of time, so that most excursions are found before the run and with their line.
fn guard_mistakes(netlist: &Netlist) -> impl Iterator<Item = Mistake> {
    const SAMPLES: u32 = 100;
    let duration = netlist.longest_duration();
    netlist.graph.latches.iter().zip(&netlist.latch_owners).filter_map(move |(latch, owner)| {
        let Rule::Guard { low, high } = latch.rule else { return None };
        let at = |time| {
            (
                time,
                netlist.graph.evaluate(latch.watched, &|variable| {
                    if variable == Variable::Time { time } else { f64::NAN }
                }),
            )
        };
        let is_of_time_alone = !netlist
            .graph
            .variables_of(latch.watched)
            .iter()
            .any(|variable| matches!(variable, Variable::Signal(_)));
        let mut samples = (0..=SAMPLES)
            .filter(|_| is_of_time_alone)
            .map(|sample| at(duration * f64::from(sample) / f64::from(SAMPLES)));
        let (time, value) = samples.find(|(_, value)| !(low - 1e-12..=high + 1e-12).contains(value))?;
        let (time, value) = (quantity(time, "s"), quantity(value, ""));
        let message = format!(
            "the position of `{}` must be from {low} to {high}, but at t = {time} it is {value}",
            owner.text
        );
        Some(Mistake::new(owner.span, message).help("`clamp(x, 0, 1)` stops a knob at its ends"))
    })
}
