//! The analyses of one run, one after another.

use std::time::{Duration, Instant};

use super::agenda::Agenda;
use super::checked::Checked;
use super::meters::Findings;
use super::run::{Run, RunOptions};
use super::{ac, clocked, steady, train, transient};
use crate::circuit::FinalState;
use crate::error::Result;
use crate::model::network::{Lattice, Recording};
use crate::model::schema::Kind;
use crate::network::States;
use crate::solver::Statistics;
use crate::store::{Array, Column, ResultWriter, TableKind, TableLayout};

/// What one transient hands on to the next.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub(super) enum Carried {
    #[default]
    Nothing,
    Continuous(FinalState),
    Clocked(States),
}

/// What the analyses of one run share.
pub(super) struct Session<'a> {
    pub checked: &'a Checked<'a>,
    pub options: &'a RunOptions,
    pub writer: Option<&'a mut ResultWriter>,
    pub carried: Option<&'a mut Carried>,
    /// The index of the analysis under way.
    pub analysis: usize,
    pub findings: Findings,
    pub statistics: Statistics,
    pub operating_point: Vec<(Column, f64)>,
    pub synapses: u64,
    pub threads: usize,
    /// The time within the analyses that counts as building.
    pub set_up: Duration,
}

impl Session<'_> {
    /// Runs every analysis, and gives what was found even if one of them did not end well.
    pub fn perform(
        checked: &Checked,
        options: &RunOptions,
        writer: Option<&mut ResultWriter>,
        carried: Option<&mut Carried>,
    ) -> (Run, Result<()>) {
        let started = Instant::now();
        let mut session = Session {
            checked,
            options,
            writer,
            carried,
            analysis: 0,
            findings: Findings::new(&checked.netlist, checked.notes()),
            statistics: Statistics::default(),
            operating_point: Vec::new(),
            synapses: checked.netlist.synapses,
            threads: 0,
            set_up: Duration::ZERO,
        };
        let outcome = match &checked.recipe {
            Some(recipe) => train::run(&mut session, recipe),
            None => session.analyse(),
        };
        let run_time = started.elapsed() - session.set_up;
        let (measures, notes) = session.findings.conclude(&checked.netlist);
        let run = Run {
            title: String::new(),
            output: None,
            figure: None,
            measures,
            operating_point: session.operating_point,
            notes,
            statistics: session.statistics,
            neurons: checked
                .recipe
                .as_ref()
                .map_or(checked.netlist.network.neuron_count(), |recipe| recipe.unit_count()),
            synapses: session.synapses,
            threads: session.threads,
            build_time: session.set_up,
            run_time,
        };
        (run, outcome)
    }

    pub fn begin_traces(&mut self, agenda: &Agenda) -> Result<()> {
        let (network, Some(writer)) = (&self.checked.netlist.network, &mut self.writer) else {
            return Ok(());
        };
        let array = |array: &Recording| {
            let Lattice { columns, rows, .. } = network.population(array.neurons.population).lattice;
            Array {
                column: Column::new(&array.name, &array.unit),
                neurons: array.neurons.range.clone(),
                grid_columns: (rows > 1).then_some(columns),
            }
        };
        let layout = TableLayout {
            kind: TableKind::Traces,
            axis: Column::new("time", "s"),
            outer: None,
            signals: agenda.columns(),
        };
        writer.begin_traces(layout, network.arrays.iter().map(array).collect())?;
        writer.axis_offset = agenda.analysis.number("time_offset");
        Ok(())
    }

    pub fn begin(&mut self, layout: TableLayout) -> Result<()> {
        self.writer.as_mut().map_or(Ok(()), |writer| writer.begin(layout))
    }

    pub fn push(&mut self, position: f64, values: &[f64]) -> Result<()> {
        self.options.go_on()?;
        self.writer.as_mut().map_or(Ok(()), |writer| writer.push(position, values))
    }

    fn analyse(&mut self) -> Result<()> {
        let netlist = &self.checked.netlist;
        for index in 0..netlist.analyses.len() {
            self.analysis = index;
            let kind = netlist.analyses[index].kind();
            let agenda = Agenda::new(netlist, index, self.writer.is_some() || kind == Kind::OperatingPoint);
            match kind {
                Kind::OperatingPoint => steady::operating_point(self, &agenda),
                Kind::DcSweep => steady::sweep(self, &agenda),
                Kind::AcSweep => ac::sweep(self, &agenda),
                _ if self.checked.is_clocked => clocked::run(self, &agenda),
                _ => transient::run(self, &agenda),
            }?;
            self.writer.as_mut().map_or(Ok(()), |writer| writer.end_table())?;
        }
        Ok(())
    }
}
