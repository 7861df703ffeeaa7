//! Circuits and neurons in one model.

use astable::{Bundled, Error, Model, RunOptions};

use crate::common::{assert_near, circuit, report, ron, store, store_on, with};

/// The model's subcircuit, with other sections.
fn with_hillock(elements: &str, rest: &str) -> Model {
    let text = Bundled::find("silicon_network").unwrap().text;
    let subcircuits = &text[text.find("subcircuits:").unwrap()..text.find("    ),\n    network").unwrap()];
    ron(&format!("Model(circuit: ({subcircuits} elements: {{{elements}}}), {rest})"))
}

const CELL: &str = r#""cell": (equations: "di_syn/dt = -i_syn / 20 us : A", params: { "bias": "100 nA" }, spike: (when: "v(out) > 2.5 V"),
    circuit: (of: "axon_hillock", pins: { "mem": "bias + i_syn", "vdd": "5 V", "pw": "0.9 V" }))"#;

#[test]
fn a_circuit_and_equations_are_one_system() {
    // A capacitor and a state that acts as an inductor ring without loss, which any lag between them would spoil.
    let model = circuit(
        "",
        r#""c": Capacitor(between: ("a", "0"), value: "1 uF"), "l": Current(from: "a", to: "0", wave: Expression("flow"))"#,
        r#"equations: "1 H * dflow/dt = v(a) : A", initial: { "v(a)": "1 V" }, run: (duration: "50 ms", tolerance: 1e-7)"#,
    );
    assert!(store(&model).trace("v(a)").errors(|time| (1e3 * time).cos()).0 < 1e-4);
}

#[test]
fn the_hybrid_rivalry_alternates_until_a_bifurcation_and_survives_export() {
    let model = with("hybrid_rivalry", &[]);
    let stored = store(&model);
    assert_eq!(stored.run.measures[0].text("regime"), Some("alternation"));
    let found = model.bifurcate(&["coupling=0..1"], &RunOptions::default()).unwrap();
    let close = model.bifurcate(&["coupling=0.005..1:log"], &RunOptions::default()).unwrap();
    assert!(
        close.branches.len() == 2 && close.points.iter().all(|point| point.text("kind") != Some("branch"))
    );
    let ends = found.points.iter().filter(|point| matches!(point.text("kind"), Some("hopf" | "cycle_fold")));
    let end = ends.filter_map(|point| point.number("value")).fold(1.0, f64::min);
    for (share, alternates) in [(0.9, false), (1.3, true)] {
        let run = store(&with(
            "hybrid_rivalry",
            &[("coupling", &(share * end).to_string()), ("run.duration", "60 s")],
        ))
        .run;
        assert_eq!(run.measures[0].text("regime") == Some("alternation"), alternates, "{share} of {end}");
    }
    let folder = tempfile::tempdir().unwrap();
    let deck = Model::load(model.save(folder.path().join("hybrid.cir")).unwrap()).unwrap();
    assert_near(
        store(&deck).trace("v(a)").after(10.0).period(4.0),
        stored.number("dominance", "period"),
        1e-4,
    );
}

#[test]
fn ekv_has_its_limits_in_weak_and_strong_inversion() {
    let (thermal, gain, n): (f64, _, _) = (8.617333262e-5 * 300.15, 1e-4 * 5.0, 1.25);
    let current = |part: &str, sign: f64, gate: f64, drain: f64| {
        let elements = format!(
            r#""m": Mosfet(drain: "d", gate: "g", source: "0", bulk: "0", part: "p", w: 5e-6, l: 1e-6),
            "vd": Voltage(plus: "d", minus: "0", wave: Dc({})), "vg": Voltage(plus: "g", minus: "0", wave: Dc({}))"#,
            sign * drain,
            sign * gate
        );
        let mut model = circuit(
            &format!(r#""p": {part}(vto: {}, kp: 1e-4, n: 1.25)"#, sign * 0.6),
            &elements,
            r#"record: ["i(vd)"], analyses: [OperatingPoint]"#,
        );
        model.set("gmin", "0").unwrap();
        -sign * model.run(&RunOptions::default()).unwrap().operating_point[0].1
    };
    for (part, sign) in [("NmosEkv", 1.0), ("PmosEkv", -1.0)] {
        for (gate, drain) in [(0.1, 1.0), (0.0, 0.02), (-0.4, 1.0)] {
            let weak = 2.0
                * n
                * gain
                * thermal.powi(2)
                * ((gate - 0.6) / (n * thermal)).exp()
                * (1.0 - (-drain / thermal).exp());
            assert_near(current(part, sign, gate, drain), weak, 1e-3);
        }
        assert_near(current(part, sign, 2.6, 3.0), gain / (2.0 * n) * 4.0, 1e-9);
        assert_near(current(part, sign, 2.6, 0.5), gain * (2.0 - 0.5 * n * 0.5) * 0.5, 1e-9);
    }
}

#[test]
fn a_cell_fires_at_the_period_of_its_deck_and_draws_its_energy() {
    let mut deck =
        Model::load(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/decks/reference/axon_hillock.cir")).unwrap();
    deck.set("run.tolerance", "1e-6").unwrap();
    let period = store(&deck).trace("v(out)").after(1e-4).period(2.5);
    let flat = with_hillock(
        r#""x": Instance(of: "axon_hillock", pins: ["mem", "out", "vdd", "pw"]), "i": Current(from: "0", to: "mem", wave: Dc("100 nA")),
        "vdd": Voltage(plus: "vdd", minus: "0", wave: Dc(5)), "vpw": Voltage(plus: "pw", minus: "0", wave: Dc(0.9))"#,
        r#"measures: { "power": Mean(signal: "100 nA * v(mem) - 5 V * i(vdd)", skip: "0.1 ms") }, run: (duration: "0.4 ms", tolerance: 1e-6)"#,
    );
    let power = store(&flat).number("power", "value");
    for neuron in [CELL, &CELL.replace(" + i_syn", "")] {
        let sections = format!(
            r#"network: (neurons: {{{neuron}}}, populations: {{ "cells": (neuron: "cell", size: 19) }}),
            measures: {{ "energy": Energy(of: "cells", skip: "0.1 ms") }}, run: (duration: "0.4 ms", step: "1 us")"#
        );
        let stored = store(&with_hillock("", &sections));
        let times: Vec<f64> = stored
            .spikes("cells")
            .into_iter()
            .filter(|(time, cell)| *cell == 17 && *time > 1e-4)
            .map(|spike| spike.0)
            .collect();
        assert_near((times[times.len() - 1] - times[0]) / (times.len() - 1) as f64, period, 1e-3);
        assert_near(stored.number("energy", "power"), power, 2e-3);
        assert_near(stored.number("energy", "per_spike"), power * 3e-4 / times.len() as f64, 2e-3);
    }
}

#[test]
fn a_ring_of_cells_fires_as_the_flat_netlist_does_and_closer_with_a_shorter_step() {
    // Each cell's output charges the next one's synapse, by means of a pulse that starts as it crosses the threshold.
    let stage = |cell: usize| {
        format!(
            r#""x{cell}": Instance(of: "axon_hillock", pins: ["mem{cell}", "out{cell}", "vdd", "pw"]),
            "i{cell}": Current(from: "0", to: "mem{cell}", wave: Expression("{} nA + s{cell}")),"#,
            80 + 25 * cell
        )
    };
    let events: String = (0..3)
        .map(|cell| format!(r#"(crossing: "v(out{cell}) - 2.5 V", then: "s{} += 20 nA"),"#, (cell + 1) % 3))
        .collect();
    let flat = store(&with_hillock(
        &((0..3).map(stage).collect::<String>()
            + r#""vdd": Voltage(plus: "vdd", minus: "0", wave: Dc(5)), "vpw": Voltage(plus: "pw", minus: "0", wave: Dc(0.9))"#),
        &format!(
            r#"equations: "ds0/dt = -s0 / 20 us; ds1/dt = -s1 / 20 us; ds2/dt = -s2 / 20 us", events: [{events}], run: (duration: "0.2 ms", tolerance: 1e-6)"#
        ),
    ));
    let worst = |step: &str| {
        let sections = format!(
            r#"network: (neurons: {{{CELL}}}, populations: {{ "cells": (neuron: "cell", size: 3, params: {{ "bias": "80 nA + 25 nA * index" }}) }},
            projections: [(from: "cells", to: "cells.i_syn", connect: List([(0, 1), (1, 2), (2, 0)]), weight: "20 nA")]),
            run: (duration: "0.2 ms", step: "{step}", tolerance: 1e-5)"#
        );
        let spikes = store(&with_hillock("", &sections)).spikes("cells");
        let misses = (0..3).flat_map(|cell| {
            let own: Vec<f64> = spikes.iter().filter(|spike| spike.1 == cell).map(|spike| spike.0).collect();
            let expected = flat.trace(&format!("v(out{cell})")).crossings(2.5, true);
            assert!(own.len() == expected.len() && own.len() > 3, "{own:?} {expected:?}");
            own.into_iter().zip(expected).map(|(own, expected)| (own - expected).abs())
        });
        misses.fold(0.0, f64::max)
    };
    let [coarse, fine] = ["0.5 us", "0.05 us"].map(worst);
    assert!(coarse < 0.5e-6 && fine < 0.2 * coarse, "{coarse} {fine}");
}

#[test]
fn a_crossing_in_the_circuit_is_a_spike_and_a_spike_a_charge() {
    let stored = store(&circuit(
        "",
        r#""v": Voltage(plus: "a", minus: "0", wave: Sine(amplitude: "1 V", frequency: "97 Hz")), "r": Resistor(between: ("a", "0"), value: "1k"),
        "i": Current(from: "0", to: "b", wave: Expression("1 uC * rate(edge, 0.5 ms)")), "c": Capacitor(between: ("b", "0"), value: "1 uF", initial: 0)"#,
        r#"network: (neurons: { "edge": (spike: (when: "v(a) > 0.5 V")), "leaky": (equations: "10 ms * dx/dt = v(b) - x") },
            populations: { "edge": (neuron: "edge"), "leaky": (neuron: "leaky") }), run: (duration: "40 ms", step: "0.1 ms")"#,
    ));
    let spikes = stored.spikes("edge");
    assert_eq!(spikes.len(), 4);
    (0..)
        .zip(&spikes)
        .for_each(|(cycle, spike)| assert!((spike.0 - (f64::from(cycle) + 1.0 / 12.0) / 97.0).abs() < 1e-6));
    assert_near(stored.last("v(b)"), 4.0, 1e-4);
    assert_near(
        stored.last("leaky.x"),
        spikes.iter().map(|spike| 1.0 - ((spike.0 + 7e-4 - 0.04) / 0.01).exp()).sum(),
        5e-3,
    );
}

#[test]
fn mismatch_has_its_own_stream_and_threads_change_nothing() {
    let model = |size| with("silicon_network", &[("n", size), ("run.duration", "0.15 ms")]);
    assert!(store_on(&model("20"), 1).spikes("silicon") == store_on(&model("20"), 2).spikes("silicon"));
    let first = |size| store(&model(size)).spikes("silicon")[0];
    assert!(
        first("20").0 >= first("40").0
            && store(&model("20")).spikes("silicon").windows(2).take(9).all(|pair| pair[0].0 < pair[1].0)
    );
}

#[test]
fn a_cell_keeps_its_course_when_it_changes_lanes() {
    let times = |size: usize, first: usize, neuron: usize| {
        let population = format!(
            r#"(neuron: "cell", size: {size}, params: {{ "bias": "60 nA + 2 nA * (index + {first})" }})"#
        );
        let rest = format!(
            r#"network: (neurons: {{{CELL}}}, populations: {{ "cells": {population} }}), run: (duration: "0.2 ms", step: "1 us")"#
        );
        let spikes = store(&with_hillock("", &rest)).spikes("cells");
        spikes.into_iter().filter(|spike| spike.1 == neuron).map(|spike| spike.0).collect::<Vec<_>>()
    };
    for neuron in [0, 21, 39] {
        let (among, alone) = (times(40, 0, neuron), times(1, neuron, 0));
        assert!(among.len() > 2 && among.len() == alone.len());
        among.iter().zip(alone).for_each(|(among, alone)| assert_near(*among, alone, 1e-9));
    }
}

#[test]
fn mismatch_that_turns_a_capacitor_negative_is_refused() {
    let model = ron(&Bundled::find("silicon_network").unwrap().text.replace("mismatch * 20 fF", "2 pF"));
    let message = model.run(&RunOptions::default()).unwrap_err().to_string();
    assert!(message.contains("`silicon.cm` is negative in `silicon["), "{message}");
}

#[test]
fn a_faulty_link_is_named() {
    for (name, from, to, words) in [
        ("silicon_network", r#""vdd": "5 V""#, r#""vd": "5 V""#, "has no pin `vd`"),
        (
            "silicon_network",
            r#""vdd": "5 V""#,
            r#""vdd": "5 s""#,
            "the pin `vdd` is driven by a voltage or a current",
        ),
        ("silicon_network", "v = v(mem)", "v = v(men)", "the node `silicon.men`"),
        ("silicon_network", "v(out) > 2.5 V", "v(out) > 2.5 A", "one side is in V, the other in A"),
        ("silicon_network", "normal(0.7 V, mismatch * 5 mV)", "0.7 A", "`vn` must be in V"),
        ("silicon_network", "silicon[0].v", "v(silicon.mem)", "write `mem = v(mem)`"),
        ("silicon_network", r#""cm": "normal"#, r#""cn": "normal"#, "has no parameter `cn`"),
        (
            "silicon_network",
            r#"Energy(of: "silicon""#,
            r#"Energy(of: "inhibitors""#,
            "whose neuron is a `circuit`",
        ),
        ("hybrid_rivalry", "coupling * (4 V - v(a)) / 8 V", "v(a)", "in V"),
        ("silicon_network", r#""pw": "0.9 V""#, r#""pw": "0.2 * v""#, "an instantaneous loop"),
        ("hybrid_rivalry", "8.8 V * right.r", "8.8 A * right.r", "must be in V, but this is in A"),
        ("hybrid_rivalry", "4 V - v(a)", "4 V - v(c)", "the node `c`"),
    ] {
        let (_, message) = report(&Bundled::find(name).unwrap().text.replace(from, to));
        assert!(message.contains(words), "{message}");
    }
    let looped = circuit(
        "",
        r#""e": Voltage(plus: "a", minus: "0", wave: Expression("echo")), "r": Resistor(between: ("a", "0"), value: "1k")"#,
        r#"equations: "echo = v(a) + 1 V", run: (duration: "1 ms")"#,
    );
    let hasty = with_hillock(
        "",
        &format!(
            r#"network: (neurons: {{{CELL}}}, populations: {{ "cells": (neuron: "cell") }}), run: (duration: "1 ms")"#
        ),
    );
    for (model, words) in [(looped, "`echo`"), (hasty, "`cells[0]` fired twice")] {
        let Err(error @ Error::Run(_)) = model.run(&RunOptions::default()) else { panic!("it ran") };
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn a_result_of_cells_repeats_and_a_condition_fires_once_however_it_is_written() {
    let model = |when: &str| {
        let text = Bundled::find("silicon_neuron")
            .unwrap()
            .text
            .replace("v = v(mem)", "v = v(mem); out = v(out); da/dt = 0");
        ron(&text
            .replace(r#""v(out) > 0.5 V""#, &format!(r#""{when} > 0.5 V", then: "a += 1""#))
            .replace(r#""mem": "current""#, r#""mem": "gain * current""#)
            .replace("params: { \"current\"", "params: { \"gain\": 1, \"current\""))
    };
    let [located, ticked] = ["v(out)", "out"].map(|when| store(&model(when)));
    assert!([&located, &ticked].iter().all(|stored| stored.number("energy", "spikes") == 23.0));
    assert_eq!(
        store(&Model::load(located.file.path()).unwrap()).spikes("silicon"),
        located.spikes("silicon")
    );
    assert_near(located.number("stand_in", "period"), located.number("silicon", "period"), 0.01);
}

#[test]
fn a_loop_that_a_clock_would_only_delay_is_refused() {
    let (_, message) = report(
        r#"Model(circuit: (elements: { "e": Voltage(plus: "a", minus: "0", wave: Expression("echo")), "r": Resistor(between: ("a", "0"), value: "1k") }),
        equations: "echo = v(a) + 1 V", run: (duration: "1 ms", step: "0.1 ms"))"#,
    );
    assert!(message.contains("`e` reads this") && message.contains("instantaneous loop"), "{message}");
}
