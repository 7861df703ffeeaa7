//! One transient at several values of a parameter, with a value in each SIMD lane.

use std::ops::ControlFlow;

use super::agenda::Agenda;
use super::checked::Checked;
use super::meters::Findings;
use super::run::{Run, RunOptions};
use super::transient::Watch;
use crate::circuit::Assembly;
use crate::error::{Error, Result};
use crate::lanes::BATCH;
use crate::model::Model;
use crate::model::schema::Kind;
use crate::solver::Ending;

impl Model {
    /// Takes the measures of the model's transient at each of `values` (in SI) of a parameter or element.
    ///
    /// Each result has the same bits as a [`run`](Self::run) that stores nothing, but eight are computed at once.
    ///
    /// ```
    /// let model = astable::Model::bundled("astable")?;
    /// let runs = model.measure_each("rf", &[43e3, 400e3])?;
    /// let regime = |index: usize| runs[index].as_ref().unwrap().measures[0].text("regime");
    /// assert_eq!((regime(0), regime(1)), (Some("alternation"), Some("fusion")));
    /// # Ok::<(), astable::Error>(())
    /// ```
    pub fn measure_each(&self, name: &str, values: &[f64]) -> Result<Vec<Result<Run>>> {
        if !matches!(&self.analyses[..], [only] if only.kind() == Kind::Transient) {
            return Err(Error::input("runs can be batched only if the model's one analysis is a transient"));
        }
        let mut runs = Vec::with_capacity(values.len());
        for values in values.chunks(BATCH) {
            let mut models = vec![self.clone(); values.len()];
            models
                .iter_mut()
                .zip(values)
                .try_for_each(|(model, value)| model.set(name, &format!("{value:e}")))?;
            let mut together = run_together(&models).unwrap_or_default().into_iter();
            runs.extend(
                models.iter().map(|model| {
                    together.next().flatten().unwrap_or_else(|| model.run(&RunOptions::default()))
                }),
            );
        }
        Ok(runs)
    }
}

/// A model that does not fit into the batch has no result here.
fn run_together(models: &[Model]) -> Result<Vec<Option<Result<Run>>>> {
    let checked: Vec<Checked> =
        models.iter().map(|model| Checked::new(model, Vec::new())).collect::<Result<_>>()?;
    let mut lanes = Vec::new();
    for (index, checked) in checked.iter().enumerate().filter(|(_, checked)| !checked.is_clocked) {
        let agenda = Agenda::new(&checked.netlist, 0, false);
        let assembly = checked.assemble(&agenda.probes, &[])?;
        if lanes.first().is_none_or(|(.., first): &(_, _, Assembly)| first.is_wired_like(&assembly)) {
            lanes.push((index, agenda, assembly));
        }
    }
    if lanes.is_empty() {
        return Ok(Vec::new());
    }
    let mut watches: Vec<Watch> =
        lanes.iter().map(|(index, agenda, _)| Watch::new(&checked[*index], agenda)).collect::<Result<_>>()?;
    let tasks = lanes
        .iter()
        .map(|(index, agenda, assembly)| assembly.task(&checked[*index].netlist, agenda.analysis))
        .collect();
    let assemblies: Vec<&Assembly> = lanes.iter().map(|(.., assembly)| assembly).collect();
    let reports = Assembly::simulate(&assemblies, tasks, &mut |lane, piece| {
        watches[lane].observe(piece);
        ControlFlow::Continue(())
    });
    let mut runs: Vec<_> = models.iter().map(|_| None).collect();
    for (((index, agenda, assembly), watch), report) in lanes.iter().zip(watches).zip(reports) {
        let checked = &checked[*index];
        let mut findings = Findings::new(&checked.netlist, checked.notes());
        let outcome = watch.finish(checked, agenda, assembly, &report, &mut findings);
        let (measures, notes) = findings.conclude(&checked.netlist);
        let run = outcome.map(|()| Run {
            measures,
            notes,
            statistics: report.statistics,
            neurons: checked.netlist.network.neuron_count(),
            synapses: checked.netlist.synapses,
            ..Run::default()
        });
        runs[*index] = (report.ending != Ending::Unsuited).then_some(run);
    }
    Ok(runs)
}
