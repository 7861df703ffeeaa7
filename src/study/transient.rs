//! A transient analysis: the solver's pieces go to the meters and the store as they are made.

use std::ops::ControlFlow;

use super::agenda::Agenda;
use super::checked::Checked;
use super::meters::{Findings, Meters};
use super::recorder::Recorder;
use super::session::{Carried, Session};
use crate::circuit::Assembly;
use crate::curve::{Curve, Piece};
use crate::error::{Error, Mistake, Result};
use crate::expr::quantity;
use crate::model::netlist::Probe;
use crate::solver::{Ending, Finding, Report, Start, Task};

const MOST_SAMPLES: f64 = 1e9;

/// One lane's measures, over the part of the run that counts.
pub(super) struct Watch {
    meters: Meters,
    from: f64,
    trimmed: Vec<Curve>,
}

impl Watch {
    pub fn new(checked: &Checked, agenda: &Agenda) -> Result<Self> {
        let transient = agenda.analysis;
        let (from, duration) = (transient.number("record_from"), transient.number("duration"));
        if transient.optional("sample").is_some_and(|sample| (duration - from) / sample > MOST_SAMPLES) {
            let message = format!("this asks for more than the limit of {MOST_SAMPLES:e} samples");
            return Err(checked.reject(Mistake::new(transient.span_of("sample"), message)));
        }
        Ok(Self { meters: Meters::new(&checked.netlist, agenda, false), from, trimmed: Vec::new() })
    }

    /// Measures what counts of a piece, and returns that.
    pub fn observe<'a>(&'a mut self, piece: &Piece<'a>) -> Option<Piece<'a>> {
        let mut piece = Some(*piece).filter(|piece| piece.end > self.from)?;
        if piece.start < self.from {
            let fraction = (self.from - piece.start) / (piece.end - piece.start);
            self.trimmed = piece.curves.iter().map(|curve| curve.part(fraction, 1.0)).collect();
            piece = Piece { start: self.from, end: piece.end, curves: &self.trimmed };
        }
        self.meters.observe(&piece);
        Some(piece)
    }

    pub fn finish(
        self,
        checked: &Checked,
        agenda: &Agenda,
        assembly: &Assembly,
        report: &Report,
        findings: &mut Findings,
        carried: Option<&mut Carried>,
    ) -> Result<()> {
        const MOST_NOTES: usize = 3;
        findings.notes.extend(report.findings.iter().take(MOST_NOTES).map(describe));
        self.meters.finish(&checked.netlist, "s", findings);
        findings.add_fixed_weights(&checked.netlist, agenda).map_err(|mistake| checked.reject(mistake))?;
        match report.ending {
            Ending::Complete => {
                carried
                    .into_iter()
                    .for_each(|carried| *carried = Carried::Continuous(assembly.final_state(&report.state)));
                Ok(())
            }
            Ending::Failed(failure) => Err(checked.explain(
                assembly,
                &agenda.probes,
                failure,
                format!("at t = {}", quantity(failure.time, "s")),
            )),
            Ending::Stopped | Ending::Unsuited => Err(Error::Interrupted { partial: None }),
        }
    }
}

fn describe(finding: &Finding) -> String {
    let Finding::Unstable { time, rate, was_nudged } = *finding else {
        return "the switches allow no operating point, so the run starts with the capacitors and inductors empty".into();
    };
    let (growth, is_at_start, time) = (super::check::describe_growth(rate), time == 0.0, quantity(time, "s"));
    match (was_nudged, is_at_start) {
        (true, true) => format!(
            "the operating point is unstable ({growth}), so the run starts nudged off it, as noise would do"
        ),
        (true, false) => format!(
            "by t = {time} the model was resting on an unstable state ({growth}), so it was nudged off it, as noise would do"
        ),
        (false, _) => format!(
            "by t = {time} the given start has led to an unstable state ({growth}), which the least noise would end; start it off balance to see that"
        ),
    }
}

pub(super) fn task(
    checked: &Checked,
    agenda: &Agenda,
    assembly: &Assembly,
    carried: Option<&Carried>,
) -> Task {
    let mut task = assembly.task(&checked.netlist, agenda.analysis);
    if let Some(Carried::Continuous(earlier)) = carried {
        assembly.resume(earlier, &mut task.state);
        task.start = Start::Resumed;
    }
    task
}

pub(super) fn run(session: &mut Session, agenda: &Agenda) -> Result<()> {
    let checked = session.checked;
    let mut watch = Watch::new(checked, agenda)?;
    let arrays = checked.netlist.array_probes.iter().filter(|_| session.writer.is_some());
    let probes: Vec<&Probe> = agenda.probes.iter().copied().chain(arrays).collect();
    let assembly = checked.assemble(&probes, &[])?;
    let mut recorder = Recorder::new(&probes, watch.from, agenda.analysis.optional("sample"));
    session.begin_traces(agenda)?;
    let mut stored = Ok(());
    let task = task(checked, agenda, &assembly, session.carried.as_deref());
    let reports = Assembly::simulate(&[&assembly], vec![task], &mut |_, piece| {
        if let (Some(piece), Some(writer)) = (watch.observe(piece), &mut session.writer) {
            stored = recorder.record(&piece, writer);
        }
        if stored.is_err() || session.options.is_interrupted() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    stored?;
    session.statistics += reports[0].statistics;
    watch.finish(
        checked,
        agenda,
        &assembly,
        &reports[0],
        &mut session.findings,
        session.carried.as_deref_mut(),
    )
}
