//! Small-signal analysis: `(G + j 2π f C) x = b` at the operating point, where `b` holds the AC sources.

use std::f64::consts::TAU;

use nalgebra::{Complex, ComplexField};

use super::agenda::Agenda;
use super::meters::Meters;
use super::session::Session;
use super::steady::{POINT_LIMIT, Resting};
use crate::error::{Mistake, Result};
use crate::expr::{Variable, quantity};
use crate::model::netlist::{Probe, Resolved, View};
use crate::solver::{Cause, Failure, Lu, Singular};
use crate::store::{Column, TableKind, TableLayout};

/// As in ngspice, steps in decades are widened a little to land on the end, and steps in octaves are not.
fn frequencies(sweep: &Resolved) -> Result<Vec<f64>, Mistake> {
    let (from, to, points) = (sweep.number("from"), sweep.number("to"), sweep.number("points"));
    let base = match sweep.label("per").map_or("decade", |per| &per.text) {
        "decade" => Some(10.0),
        "octave" => Some(2.0),
        _ => None,
    };
    let steps = base.map_or(points - 1.0, |base| {
        (points * libm::log(to / from) / libm::log(base) + 1e-6).floor().max(f64::from(to > from))
    });
    let mistake = |field, message: &str| Err(Mistake::new(sweep.span_of(field), message));
    match () {
        () if to < from => mistake("to", "the sweep ends below the frequency at which it starts"),
        () if from == 0.0 && base.is_some() => mistake("from", "a logarithmic sweep cannot start at zero"),
        () if points < 1.0 || steps >= POINT_LIMIT => {
            mistake("points", &format!("a sweep has from 1 to {POINT_LIMIT:e} points"))
        }
        () => {
            let to = if base == Some(2.0) { to.min(from * libm::exp2(steps / points)) } else { to };
            let at = |share: f64| {
                if base.is_some() { from * libm::pow(to / from, share) } else { from + share * (to - from) }
            };
            Ok((0..=steps as usize).map(|step| at(step as f64 / steps.max(1.0))).collect())
        }
    }
}

fn view(view: View, phasor: Complex<f64>) -> f64 {
    let angle = || libm::atan2(phasor.im, phasor.re);
    match view {
        View::Whole | View::Magnitude => phasor.modulus(),
        View::Decibels => 20.0 * libm::log10(phasor.modulus()),
        View::Radians => angle(),
        View::Degrees => angle().to_degrees(),
        View::Real => phasor.re,
        View::Imaginary => phasor.im,
    }
}

pub(super) fn sweep(session: &mut Session, agenda: &Agenda) -> Result<()> {
    let (checked, netlist) = (session.checked, &session.checked.netlist);
    let frequencies = frequencies(agenda.analysis).map_err(|mistake| checked.reject(mistake))?;
    let mut resting = Resting::new(checked, &[], &[])?;
    let excitation = resting.assembly.excitation().ok_or_else(|| {
        checked.reject(
            Mistake::new(
                agenda.analysis.span,
                "no source has an AC magnitude, so every signal would be zero",
            )
            .help("give the input source `ac` 1"),
        )
    })?;
    let mut seen = foldhash::HashSet::default();
    let stored: Vec<usize> =
        (0..agenda.probes.len()).filter(|index| seen.insert(&agenda.probes[*index].phasor.name)).collect();
    let column = |index: &usize| {
        let phasor = &agenda.probes[*index].phasor;
        Column::new(&phasor.name, phasor.value.dimension.symbol())
    };
    session.begin(TableLayout {
        kind: TableKind::AcSweep,
        axis: Column::new("frequency", "Hz"),
        outer: None,
        signals: stored.iter().map(column).collect(),
    })?;
    resting.solve(checked, &[], &[], || "at the operating point".into())?;
    session.statistics.newton_iterations += resting.newton.iterations;
    if let Some(mode) = resting.unstable_mode() {
        let growth = super::check::describe_growth(mode.rate);
        session.findings.notes.push(format!(
            "the operating point is unstable ({growth}), so a real circuit would not show this AC response"
        ));
    }
    let (snapshot, pattern) = (&resting.newton.snapshot, &resting.equations.layout().pattern);
    let mut meters = Meters::new(netlist, agenda, false);
    let (mut lu, mut matrix, mut known, mut phasors) =
        (Lu::default(), Vec::new(), Vec::new(), vec![Complex::default(); excitation.len()]);
    let (mut values, mut row, mut views) = (Vec::new(), Vec::new(), vec![0.0; agenda.probes.len()]);
    for frequency in frequencies {
        let rate = Complex::new(0.0, TAU * frequency);
        snapshot.pencil(rate, &mut matrix);
        resting.assembly.restore_delays(rate, pattern, &mut matrix);
        known.clone_from(&excitation);
        let factors = lu.factor(pattern, &matrix).map_err(|Singular(slot)| {
            let failure = Failure { time: 0.0, cause: Cause::Singular, slot };
            checked.explain(&resting.assembly, &[], failure, format!("at {}", quantity(frequency, "Hz")))
        })?;
        factors.solve(&mut known, &mut phasors);
        let read = |probe: &Probe| {
            let of_signal = |variable| {
                if let Variable::Signal(signal) = variable {
                    Some(phasors[resting.assembly.slot_of_signal(signal)])
                } else {
                    None
                }
            };
            netlist.graph.evaluate_complex(probe.phasor.value.term, &of_signal).ok_or_else(|| {
                checked.reject(Mistake::new(
                    probe.name.span,
                    "in an AC analysis, signals can be combined only with + - * / and `abs`",
                ))
            })
        };
        values.clear();
        for probe in &agenda.probes {
            values.push(read(probe)?);
        }
        row.clear();
        row.extend(stored.iter().flat_map(|index| [values[*index].re, values[*index].im]));
        session.push(frequency, &row)?;
        if !agenda.measures.is_empty() {
            for ((seen, value), probe) in views.iter_mut().zip(&values).zip(&agenda.probes) {
                *seen = view(probe.phasor.view, *value);
            }
            meters.observe_point(frequency, &views);
        }
    }
    meters.finish(netlist, "Hz", &mut session.findings);
    Ok(())
}
