//! Runs of several variants of one model, with one in each SIMD lane where they allow it.
//!
//! Each result has the bits of a run by itself.

use std::ops::ControlFlow;

use super::agenda::Agenda;
use super::checked::Checked;
use super::meters::Findings;
use super::run::{Run, RunOptions};
use super::session::{Carried, Session};
use super::transient::{self, Watch};
use crate::circuit::Assembly;
use crate::error::Result;
use crate::model::Model;
use crate::model::schema::Kind;
use crate::solver::Ending;

/// A model to run, and the state that it takes over and hands on, if it does.
#[derive(Clone)]
pub(super) struct Variant {
    pub model: Model,
    pub carried: Option<Carried>,
}

impl Checked<'_> {
    pub(super) fn suits_lanes(&self) -> bool {
        !self.is_clocked && matches!(&self.netlist.analyses[..], [only] if only.kind() == Kind::Transient)
    }
}

struct Lane<'a> {
    index: usize,
    checked: &'a Checked<'a>,
    agenda: Agenda<'a>,
    assembly: Assembly,
}

/// For no more than a batch of variants. Nothing is stored.
pub(super) fn run(variants: &mut [Variant], options: &RunOptions) -> Vec<Result<Run>> {
    let (models, mut carried): (Vec<&Model>, Vec<&mut Option<Carried>>) =
        variants.iter_mut().map(|variant| (&variant.model, &mut variant.carried)).unzip();
    let checked: Vec<Result<Checked>> =
        models.into_iter().map(|model| Checked::new(model, Vec::new())).collect();
    let mut waiting: Vec<Lane> = Vec::new();
    for (index, checked) in checked.iter().enumerate().filter(|_| checked.len() > 1) {
        let Some(checked) = checked.as_ref().ok().filter(|checked| checked.suits_lanes()) else { continue };
        let agenda = Agenda::new(&checked.netlist, 0, false);
        waiting.extend(checked.assemble(&agenda.probes, &[]).map(|assembly| Lane {
            index,
            checked,
            agenda,
            assembly,
        }));
    }
    let mut runs: Vec<Option<Result<Run>>> = checked.iter().map(|_| None).collect();
    while let Some(last) = waiting.pop() {
        let mut lanes: Vec<Lane> =
            waiting.extract_if(.., |lane| lane.assembly.is_wired_like(&last.assembly)).collect();
        lanes.push(last);
        for (lane, run) in lanes.iter().zip(together(&lanes, &mut carried, options).unwrap_or_default()) {
            runs[lane.index] = run;
        }
    }
    drop(waiting);
    let alone = |checked: Result<Checked>, carried: &mut Option<Carried>| {
        let (run, outcome) = Session::perform(&checked?, options, None, carried.as_mut());
        outcome.map(|()| run)
    };
    let all = runs.into_iter().zip(checked).zip(carried);
    all.map(|((run, checked), carried)| run.unwrap_or_else(|| alone(checked, carried))).collect()
}

/// A lane that does not fit into the batch has no result here.
fn together(
    lanes: &[Lane],
    carried: &mut [&mut Option<Carried>],
    options: &RunOptions,
) -> Result<Vec<Option<Result<Run>>>> {
    let mut watches: Vec<Watch> =
        lanes.iter().map(|lane| Watch::new(lane.checked, &lane.agenda)).collect::<Result<_>>()?;
    let task = |lane: &Lane| {
        transient::task(lane.checked, &lane.agenda, &lane.assembly, carried[lane.index].as_ref())
    };
    let assemblies: Vec<&Assembly> = lanes.iter().map(|lane| &lane.assembly).collect();
    let reports = Assembly::simulate(&assemblies, lanes.iter().map(task).collect(), &mut |lane, piece| {
        watches[lane].observe(piece);
        if options.is_interrupted() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    let mut runs = Vec::new();
    for ((Lane { index, checked, agenda, assembly }, watch), report) in lanes.iter().zip(watches).zip(reports)
    {
        runs.push((report.ending != Ending::Unsuited).then(|| {
            let mut findings = Findings::new(&checked.netlist, checked.notes());
            watch.finish(checked, agenda, assembly, &report, &mut findings, carried[*index].as_mut())?;
            let (measures, notes) = findings.conclude(&checked.netlist);
            Ok(Run { measures, notes, statistics: report.statistics, ..Run::default() })
        }));
    }
    Ok(runs)
}
