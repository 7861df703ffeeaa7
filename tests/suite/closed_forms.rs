//! Circuits whose answers are known exactly.

use std::f64::consts::{PI, TAU};

use astable::{Stability, TableKind};

use crate::common::{Trace, assert_near, circuit, ron, store};

/// At 27 °C.
const THERMAL_VOLTAGE: f64 = 0.025_864_917;

#[track_caller]
fn assert_follows(trace: &Trace, swing: f64, exact: impl Fn(f64) -> f64) {
    let (at_points, between) = trace.errors(exact);
    assert!(
        at_points < 3e-4 * swing && between < 9e-4 * swing,
        "errors of {at_points} and {between} in {swing}"
    );
}

fn low_pass(wave: &str, rest: &str) -> astable::Model {
    let elements = format!(
        r#""v": Voltage(plus: "in", minus: "0", wave: {wave}, ac: 1),
           "r": Resistor(between: ("in", "out"), value: "1 kOhm"),
           "c": Capacitor(between: ("out", "0"), value: "1 uF")"#
    );
    circuit("", &elements, rest)
}

#[test]
fn a_capacitor_charges_exponentially() {
    let stored = store(&low_pass(
        "Dc(5)",
        r#"initial: {}, record: ["all", "i(c)", "i(r)", "i(v)", "v(in, out) * i(r)"], run: (duration: "10 ms")"#,
    ));
    let decay = |time: f64| (-time / 1e-3).exp();
    assert_follows(&stored.trace("v(out)"), 5.0, |time| 5.0 * (1.0 - decay(time)));
    for (signal, peak) in [("i(c)", 5e-3), ("i(r)", 5e-3), ("i(v)", -5e-3)] {
        assert_follows(&stored.trace(signal), 5e-3, |time| peak * decay(time));
    }
    assert_follows(&stored.trace("v(in,out) * i(r)"), 0.025, |time| 0.025 * decay(2.0 * time));
}

#[test]
fn a_microvolt_ripple_on_a_large_bias_is_resolved() {
    let stored = store(&low_pass(
        r#"Sine(offset: 10, amplitude: "100 uV", frequency: "1 kHz")"#,
        r#"run: (duration: "5 ms")"#,
    ));
    let (gain, lag) = (1.0 / (1.0 + TAU * TAU).sqrt(), TAU.atan());
    assert_follows(&stored.trace("v(out)"), 1e-4, |time| {
        10.0 + 1e-4 * gain * ((TAU * 1e3 * time - lag).sin() + lag.sin() * (-time / 1e-3).exp())
    });
}

fn ring_down(run: &str) -> (Trace, impl Fn(f64) -> f64) {
    let elements = r#""c": Capacitor(between: ("c", "0"), value: "1 uF", initial: 1),
        "l": Inductor(between: ("c", "m"), value: "1 mH"), "r": Resistor(between: ("m", "0"), value: 2)"#;
    let (decay, rate) = (1e3, (1e9_f64 - 1e6).sqrt());
    let exact =
        move |time: f64| (-decay * time).exp() * ((rate * time).cos() + decay / rate * (rate * time).sin());
    (store(&circuit("", elements, &format!("run: (duration: 3e-3, {run})"))).trace("v(c)"), exact)
}

#[test]
fn a_series_resonator_rings_down_and_more_exactly_at_a_tighter_tolerance() {
    let (trace, exact) = ring_down("");
    assert_follows(&trace, 2.0, exact);
    let (trace, exact) = ring_down("tolerance: 1e-9");
    assert!(trace.errors(exact).0 < 2e-8);
}

#[test]
fn a_uniform_grid_starts_where_recording_does_and_reaches_the_end() {
    let (trace, exact) = ring_down("sample: 1e-5, record_from: 1e-3");
    assert_eq!(trace.0.len(), 201);
    trace
        .0
        .iter()
        .enumerate()
        .for_each(|(index, point)| assert_near(point.0, 1e-3 + 1e-5 * index as f64, 1e-14));
    assert!(trace.errors(exact).0 < 6e-4);
}

#[test]
fn every_kind_of_wave_is_followed_through_a_circuit_that_stores_nothing() {
    let line = |points: &'static [(f64, f64)], time: f64| Trace(points.to_vec()).at(time);
    let waves: [(&str, &dyn Fn(f64) -> f64); 7] = [
        ("Sine(amplitude: 1, frequency: 37, delay: 0.1, damping: 2, phase_deg: 30)", &|time| {
            let since = (time - 0.1).max(0.0);
            (-2.0 * since).exp() * (TAU * 37.0 * since + PI / 6.0).sin()
        }),
        (
            "Pulse(high: 1, delay: 0.05, rise: 0.01, width: 0.03, fall: 0.02, period: 0.1, count: 7)",
            &|time| {
                let cycle = &[(0.0, 0.0), (0.01, 1.0), (0.04, 1.0), (0.06, 0.0), (0.1, 0.0)];
                if (0.05..0.75).contains(&time) { line(cycle, (time - 0.05) % 0.1) } else { 0.0 }
            },
        ),
        ("Pwl(points: [(0, 0), (0.1, 1), (0.15, -1), (0.3, 1)], repeat_from: 0.1)", &|time| {
            line(
                &[(0.0, 0.0), (0.1, 1.0), (0.15, -1.0), (0.3, 1.0)],
                if time < 0.1 { time } else { 0.1 + (time - 0.1) % 0.2 },
            )
        }),
        ("Exp(high: 1, delay: 0.1, rise_tau: 0.05, fall_delay: 0.3, fall_tau: 0.2)", &|time| {
            (-(time - 0.3).max(0.0) / 0.2).exp() - (-(time - 0.1).max(0.0) / 0.05).exp()
        }),
        ("Fm(amplitude: 1, carrier: 20, index: 3, frequency: 2)", &|time| {
            (TAU * 20.0 * time + 3.0 * (TAU * 2.0 * time).sin()).sin()
        }),
        (r#"Expression("sin(2 * pi * 200 Hz * t) * 1 V")"#, &|time| (TAU * 200.0 * time).sin()),
        (r#"Expression("exp(-((t - 0.7) / 0.01)^2) + abs(t - 0.3)")"#, &|time| {
            (-((time - 0.7) / 0.01).powi(2)).exp() + (time - 0.3).abs()
        }),
    ];
    for (wave, exact) in waves {
        let elements = format!(
            r#""i": Current(from: "0", to: "a", wave: {}), "r": Resistor(between: ("a", "0"), value: 1)"#,
            wave.replace("1 V", "1 A")
        );
        assert_follows(&store(&circuit("", &elements, "run: (duration: 1)")).trace("v(a)"), 2.0, exact);
    }
}

#[test]
fn a_turning_potentiometer_divides_from_end_to_end() {
    let elements = r#""v": Voltage(plus: "top", minus: "0", wave: Dc(10)),
        "knob": Potentiometer(start: "0", wiper: "w", end: "top", total: "10k", position: "t / 2 s")"#;
    let stored = store(&circuit("", elements, r#"record: ["v(w)", "i(knob.end)"], run: (duration: 2)"#));
    assert_follows(&stored.trace("v(w)"), 10.0, |time| 5.0 * time);
    assert_follows(&stored.trace("i(knob.end)"), 1e-3, |_| 1e-3);
}

#[test]
fn junctions_obey_shockley_and_ebers_moll_at_any_temperature() {
    let text = r#"(circuit: (
        parts: { "d": Diode(is: 1e-14, n: 1.5), "n": Npn(is: 1e-15, bf: 80, br: 2), "p": Pnp(is: 1e-15, bf: 80, br: 2) },
        elements: {
            "i": Current(from: "0", to: "a", wave: Dc("1 mA")), "d": Diode(anode: "a", cathode: "0", part: "d"),
            "vb": Voltage(plus: "b", minus: "0", wave: Dc(0.7)), "vc": Voltage(plus: "c", minus: "0", wave: Dc(0.05)),
            "qn": Transistor(collector: "c", base: "b", emitter: "0", part: "n"),
            "vpb": Voltage(plus: "0", minus: "pb", wave: Dc(0.7)), "vpc": Voltage(plus: "0", minus: "pc", wave: Dc(0.05)),
            "qp": Transistor(collector: "pc", base: "pb", emitter: "0", part: "p"),
        }),
        record: ["v(a)", "i(qn.collector)", "i(qn.base)", "i(qp.collector)", "i(qp.base)"], analyses: [OperatingPoint])"#;
    for celsius in [27.0, -40.0, 100.0] {
        let mut model = ron(text);
        model.set("temperature", &format!("{celsius} °C")).unwrap();
        let ratio: f64 = (celsius + 273.15) / 300.15;
        let thermal = THERMAL_VOLTAGE * ratio;
        let warming = ratio.powi(3) * ((ratio - 1.0) * 1.11 / thermal).exp();
        let [forward, reverse] =
            [0.7, 0.65].map(|voltage: f64| 1e-15 * warming * (voltage / thermal).exp_m1());
        let (collector, base) = (forward - 1.5 * reverse, forward / 80.0 + reverse / 2.0);
        let expected = [
            1.5 * thermal * (1e-3 / (1e-14 * warming.powf(1.0 / 1.5))).ln(),
            collector,
            base,
            -collector,
            -base,
        ];
        store(&model)
            .run
            .operating_point
            .iter()
            .zip(expected)
            .for_each(|((_, found), expected)| assert_near(*found, expected, 1e-5));
    }
}

#[test]
fn a_floating_node_keeps_its_charge_through_two_thousand_swings_of_a_nonlinear_capacitor() {
    let elements = r#""v": Voltage(plus: "in", minus: "0", wave: Sine(amplitude: 3, frequency: "1 MHz")),
        "c": Capacitor(between: ("in", "x"), value: "10 pF"), "d": Diode(anode: "0", cathode: "x", part: "varactor")"#;
    let text = format!(
        r#"(circuit: (gmin: 0, parts: {{"varactor": Diode(is: 0, cjo: "30 pF", vj: 1, m: 0.5)}}, elements: {{{elements}}}),
            initial: {{"v(x)": 2}}, run: (duration: "1 ms", sample: "0.37 us"))"#
    );
    let stored = store(&ron(&text));
    let charge = |input: f64, node: f64| 10.0 * (node - input) + 60.0 * ((1.0 + node).sqrt() - 1.0);
    let drifts = stored
        .trace("v(in)")
        .0
        .into_iter()
        .zip(stored.trace("v(x)").0)
        .map(|(input, node)| charge(input.1, node.1) - charge(0.0, 2.0));
    let drifts: Vec<f64> = drifts.collect();
    let worst = drifts.iter().map(|drift| drift.abs() / charge(0.0, 2.0)).fold(0.0, f64::max);
    // Single samples carry the error of the dense output; their mean shows that nothing has leaked.
    assert!(worst < 1e-3, "{worst}");
    assert!((drifts[2000..].iter().sum::<f64>() / 700.0).abs() < 2e-5 * charge(0.0, 2.0));
}

#[test]
fn capacitors_share_their_charge_through_a_switch() {
    let elements = r#""c1": Capacitor(between: ("a", "0"), value: "1u", initial: 6), "c2": Capacitor(between: ("b", "0"), value: "2u", initial: 0),
        "s": Switch(between: ("a", "b"), control: "t", part: "ideal")"#;
    let stored = store(&circuit(
        r#""ideal": Switch(threshold: 0.5, on: 1e-9, off: 1e30)"#,
        elements,
        "run: (duration: 1)",
    ));
    assert_near(stored.trace("v(a)").at(0.499_999), 6.0, 1e-12);
    ["v(a)", "v(b)"].into_iter().for_each(|signal| assert_near(stored.trace(signal).at(1.0), 2.0, 1e-8));
}

#[test]
fn a_transformer_steps_up_by_its_coupling_and_turns() {
    let elements = r#""v": Voltage(plus: "p", minus: "0", wave: Sine(amplitude: 1, frequency: 50)),
        "l1": Inductor(between: ("p", "0"), value: 1), "l2": Inductor(between: ("s", "0"), value: 4),
        "k": Coupling(inductors: ("l1", "l2"), value: 0.9), "r": Resistor(between: ("s", "0"), value: "1G")"#;
    let stored = store(&circuit("", elements, "initial: {}, run: (duration: 0.1)"));
    assert_follows(&stored.trace("v(s)"), 3.6, |time| 1.8 * (TAU * 50.0 * time).sin());
    assert_follows(&stored.trace("i(l1)"), 2.0 / (TAU * 50.0), |time| {
        (1.0 - (TAU * 50.0 * time).cos()) / (TAU * 50.0)
    });
}

#[test]
fn a_low_pass_has_its_corner_and_phase() {
    let rest = r#"analyses: [AcSweep(from: 1, to: "100 kHz", points: 200)], measures: {
        "corner": When(Fall(signal: "db(v(out) / v(in))", level: -3.0103)),
        "lag": Find(signal: "phase_deg(v(out))", moment: At("159.155 Hz")),
        "tau": Formula("1 / (2 * pi * corner)") }"#;
    let stored = store(&low_pass("Dc(0)", rest));
    assert_eq!(stored.table().layout().kind, TableKind::AcSweep);
    for (frequency, parts) in
        stored.table().axis().unwrap().into_iter().zip(stored.table().signal("v(out)").unwrap().chunks(2))
    {
        let ratio = TAU * frequency * 1e-3;
        assert_near(parts[0], 1.0 / (1.0 + ratio * ratio), 1e-12);
        assert_near(parts[1], -ratio / (1.0 + ratio * ratio), 1e-12);
    }
    assert_near(stored.number("tau", "value"), 1e-3, 1e-4);
    assert_near(stored.number("lag", "value"), -45.0, 1e-4);
}

#[test]
fn a_sweep_varies_a_source_within_a_parameter_of_nested_subcircuits() {
    let text = r#"(params: {"lower": "1k"}, functions: {"twice(x)": "2 * x"}, circuit: (
        subcircuits: {
            "leg": (pins: ["a", "b"], params: {"r": 1}, elements: {"r": Resistor(between: ("a", "b"), value: "r")}),
            "divider": (pins: ["in"], elements: {
                "top": Instance(of: "leg", pins: ["in", "out"], params: {"r": "twice(1k)"}, copies: 2),
                "bottom": Instance(of: "leg", pins: ["out", "gnd"], params: {"r": "lower"}),
            }),
        },
        elements: {"v": Voltage(plus: "in", minus: "0", wave: Dc(1)), "x": Instance(of: "divider", pins: ["in"])}),
        analyses: [DcSweep(vary: "v", from: 4, to: 0, step: 2, outer: DcSweep(vary: "lower", from: "1k", to: "3k", step: "2k"))])"#;
    let found = store(&ron(text)).table().signal("v(x.out)").unwrap();
    assert_eq!(found.len(), 6);
    found
        .into_iter()
        .zip([2.0, 1.0, 0.0, 3.0, 1.5, 0.0])
        .for_each(|(found, expected)| assert!((found - expected).abs() < 1e-12));
}

#[test]
fn a_tank_with_negative_resistance_grows_at_its_known_rate_even_beside_a_long_ladder() {
    for rungs in [0, 300] {
        let rung = |at| {
            format!(
                r#""r{at}": Resistor(between: ("n{at}", "n{}"), value: "1G"), "c{at}": Capacitor(between: ("n{}", "0"), value: 1e-15),"#,
                at + 1,
                at + 1
            )
        };
        let tank = r#""l": Inductor(between: ("n0", "0"), value: "1m"), "c": Capacitor(between: ("n0", "0"), value: "1u"), "g": Resistor(between: ("n0", "0"), value: -1e4)"#;
        let stability =
            circuit("", &((0..rungs).map(rung).collect::<String>() + tank), "").check().unwrap().stability;
        let Some(Stability::Unstable { growth, frequency }) = stability else {
            panic!("stable with {rungs} rungs")
        };
        assert_near(growth, 50.0, 1e-4);
        assert_near(frequency, (1e9_f64 - 2500.0).sqrt() / TAU, 1e-6);
    }
}

#[test]
fn the_first_example_of_the_manual_runs() {
    let example =
        include_str!("../../docs/models.md").split("```").nth(1).unwrap().strip_prefix("ron").unwrap();
    assert_near(store(&ron(example)).number("rise", "value"), 1e-4 * 2_f64.ln(), 1e-4);
}
