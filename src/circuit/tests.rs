//! Every device's derivatives against finite differences, and lanes against single runs at every SIMD width.

use std::ops::ControlFlow;

use rand::prelude::*;

use super::system::Circuit;
use super::{Assembly, Topology};
use crate::lanes::{Job, Lanes, on_every_type};
use crate::model::netlist::Netlist;
use crate::model::{Model, flatten};
use crate::solver::{Ending, Newton, simulate};

fn assemble(model: &Model) -> (Netlist, Assembly) {
    let (mut netlist, mistakes) = flatten(model);
    assert_eq!(mistakes, []);
    netlist.record_defaults();
    let probes: Vec<_> = netlist.record.iter().map(|probe| probe.value).collect();
    let assembly = Assembly::new(&netlist, &Topology::default(), &probes, &[]);
    (netlist, assembly)
}

const BIPOLAR: &str = "is: 1e-14, bf: 200, br: 3, nf: 1.02, nr: 1.05, vaf: 60, var: 20, ikf: 0.05, ikr: 0.01, ise: 1e-13,
    isc: 1e-13, cje: 4e-12, cjc: 3e-12, xcjc: 0.7, cjs: 2e-12, mjs: 0.4, tf: 4e-10, xtf: 3, vtf: 4, itf: 0.01, tr: 1e-8";
const MOS: &str =
    "kp: 1e-4, gamma: 0.5, lambda: 0.04, tox: 2e-8, cbd: 1e-14, cbs: 2e-14, cjsw: 1e-9, cgso: 3e-10, rd: 10";
const JFET: &str = "vto: -0.6, beta: 1e-3, lambda: 0.02, b: 0.7, cgs: 3e-12, cgd: 2e-12, isr: 1e-12, alpha: 0.1, vk: 0.3, rs: 5";

fn one_of_each_device() -> Vec<(String, &'static str)> {
    let diode = r#"Diode(anode: "a", cathode: "b", part: "p")"#;
    let transistor =
        r#"Transistor(collector: "a", base: "b", emitter: "c", substrate: "d", part: "p", area: 2)"#;
    let mosfet = r#"Mosfet(drain: "a", gate: "b", source: "c", bulk: "d", part: "p", w: 1e-5, l: 2e-6, pd: 1e-5, ps: 1e-5)"#;
    let jfet = r#"Jfet(drain: "a", gate: "b", source: "c", part: "p")"#;
    let formula = r#"Current(from: "a", to: "b", wave: Expression("tanh(v(a, c)) * exp(v(b)) / (2 + sin(v(d))) + atan2(v(a), 3 + v(b))
        + sqrt(2 + v(c)) + ln(2 + v(d))^1.5 + asin(v(a) / 2) + max(v(a), v(b))^2 + abs(v(c)) * cosh(v(d)) + 2^v(a)"))"#;
    vec![
        ("Led()".into(), diode),
        (
            "Diode(is: 1e-9, n: 1.7, rs: 2, ikf: 1e-3, isr: 1e-8, bv: 0.6, cjo: 1e-11, m: 0.4, tt: 1e-8)"
                .into(),
            diode,
        ),
        ("Npn(bf: 100, br: 2)".into(), transistor),
        (format!("Npn({BIPOLAR}, rb: 50, rbm: 5, re: 1, rc: 2, ptf: 30)"), transistor),
        (format!("Pnp({BIPOLAR}, rb: 50, rbm: 5, irb: 1e-5, nkf: 0.6)"), transistor),
        (format!("Nmos(vto: 0.2, {MOS})"), mosfet),
        (format!("Pmos(vto: -0.2, {MOS})"), mosfet),
        ("NmosEkv(vto: 0.2, kp: 1e-4, lambda: 0.05, cgso: 1e-9)".into(), mosfet),
        ("PmosEkv(vto: -0.2, n: 1.5)".into(), mosfet),
        (format!("Njf({JFET})"), jfet),
        (format!("Pjf({JFET})"), jfet),
        ("Led()".into(), formula),
        ("Led()".into(), r#"Resistor(between: ("a", "b"), value: "1k * (2 + v(c) * v(d))")"#),
    ]
}

#[test]
fn every_device_has_the_derivatives_of_its_values_and_conserves_charge() {
    let mut random = StdRng::seed_from_u64(7);
    for (part, element) in one_of_each_device() {
        let loads = ["a", "b", "c", "d"]
            .map(|node| format!(r#""r{node}": Resistor(between: ("{node}", "0"), value: 1e15),"#));
        let text = format!(
            r#"(circuit: (temperature: 330, parts: {{"p": {part}}}, elements: {{{} "x": {element}}}))"#,
            loads.concat()
        );
        let (_, assembly) = assemble(&Model::from_ron(&text).unwrap());
        let (mut equations, mut newton) = (assembly.equations(), Newton::default());
        for _ in 0..40 {
            let mut state: Vec<f64> = assembly.roles.iter().map(|_| random.random_range(-0.4..0.4)).collect();
            state[0] = 0.0;
            let mut values = |state: &[f64]| {
                let snapshot = newton.inspect(&mut *equations, 0.0, state);
                (
                    [snapshot.flow.clone(), snapshot.charge.clone()],
                    [snapshot.conductance.clone(), snapshot.capacitance.clone()],
                )
            };
            let ([_, charges], slopes) = values(&state);
            assert!(
                charges.iter().sum::<f64>().abs()
                    <= 1e-12 * charges.iter().map(|charge| charge.abs()).sum::<f64>(),
                "{part}"
            );
            let differences = (0..state.len()).map(|column| {
                [1e-6, -1e-6].map(|shift| {
                    let mut shifted = state.clone();
                    shifted[column] += shift;
                    values(&shifted).0
                })
            });
            let differences: Vec<_> = differences.collect();
            let mass: Vec<_> = assembly.inertial.entries().collect();
            for (index, (row, column)) in equations.layout().pattern.places().enumerate() {
                let constant: f64 = mass
                    .iter()
                    .filter(|entry| (entry.0 as usize, entry.1 as usize) == (row, column))
                    .map(|entry| entry.2)
                    .sum();
                for (which, slope) in [slopes[0][index], slopes[1][index] - constant].into_iter().enumerate()
                {
                    let [up, down] = [0, 1].map(|side| differences[column][side][which][row]);
                    // A terminal's value is the sum of the others', and so carries the rounding of the largest.
                    let largest =
                        differences[column][0][which].iter().fold(0.0, |most, value| value.abs().max(most));
                    let allowed = 1e-5 * slope.abs()
                        + 1e-8 * up.abs()
                        + f64::EPSILON * largest / 1e-6
                        + [1e-17, 1e-21][which];
                    assert!(
                        (slope - (up - down) / 2e-6).abs() <= allowed,
                        "{part} {element}: {slope} is not {} at {row}, {column} of {which}",
                        (up - down) / 2e-6
                    );
                }
            }
        }
    }
}

/// Runs the multivibrator at eight values of `rf`, as many at a time as there are lanes.
#[derive(Clone)]
struct EightKnobs;

impl Job for EightKnobs {
    /// Every coefficient of every piece.
    type Output = Vec<Vec<f64>>;

    fn run<L: Lanes>(self) -> Self::Output {
        let circuits = ["1k", "2.2k", "43k", "85k", "169k", "253k", "295k", "400k"].map(|rf| {
            let mut model = Model::bundled("astable").unwrap();
            model.set("rf", rf).and_then(|()| model.set_duration("4 s")).unwrap();
            assemble(&model)
        });
        let mut records = vec![Vec::new(); circuits.len()];
        for (circuits, records) in circuits.chunks(L::WIDTH).zip(records.chunks_mut(L::WIDTH)) {
            let lanes: Vec<_> = circuits.iter().map(|(_, assembly)| assembly).collect();
            let tasks = circuits
                .iter()
                .map(|(netlist, assembly)| assembly.task(netlist, &netlist.analyses[0]))
                .collect();
            let reports = simulate(Box::new(Circuit::<L>::new(&lanes)), tasks, &mut |lane, piece| {
                records[lane].extend(piece.curves.iter().flat_map(|curve| curve.0).chain([piece.end]));
                ControlFlow::Continue(())
            });
            assert!(reports.iter().all(|report| report.ending == Ending::Complete), "{reports:?}");
        }
        records
    }
}

#[test]
fn eight_values_in_one_batch_have_the_bits_of_eight_single_runs() {
    let outputs = on_every_type(EightKnobs);
    for (fused, records) in &outputs {
        let (_, single) = outputs.iter().find(|(other, _)| other == fused).unwrap();
        assert!(records == single);
        assert!(records.windows(2).all(|pair| pair[0] != pair[1] && pair[0].len() > 1000));
    }
}
