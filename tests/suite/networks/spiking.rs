//! Spikes, their timing, and what synapses make of them.

use crate::common::{Stored, assert_near, network, ron, store, with};

const STEP: f64 = 1e-4;

fn ticks(stored: &Stored, population: &str) -> Vec<(u64, usize)> {
    stored
        .spikes(population)
        .into_iter()
        .map(|(time, neuron)| ((time / STEP).round() as u64, neuron))
        .collect()
}

#[test]
fn a_leaky_neuron_fires_at_its_closed_form_whether_or_not_its_voltage_is_read() {
    for record in ["no_spikes\", \"cell", "cell.v"] {
        let stored = store(&network(
            r#"populations: { "cell": (neuron: "lif_delta", params: { "current": "200 pA" }) }"#,
            &format!(
                r#"record: ["{record}"], measures: {{ "rate": Rate("cell") }}, run: (duration: 1, step: {STEP})"#
            ),
        ));
        let rise = (20e-3 * 4.0_f64.ln() / STEP) as u64;
        assert_eq!(
            ticks(&stored, "cell"),
            (0..33).map(|spike| (rise + spike * (rise + 20), 0)).collect::<Vec<_>>()
        );
        assert_eq!(stored.number("rate", "mean"), 33.0);
    }
}

#[test]
fn a_held_state_rests_for_the_equations_that_read_it_and_takes_no_input() {
    let stored = store(&network(
        r#"neurons: { "cell": (equations: "v' = 1; area' = v", spike: (when: "v > 0.95", then: "v = 0.5", refractory: 1)) },
           populations: { "cell": (neuron: "cell"), "input": (spikes: [(0, 1.2)]) },
           projections: [(from: "input", to: "cell.v", weight: 7)]"#,
        "run: (duration: 2, step: 0.1)",
    ));
    assert_near(stored.last("cell.v"), 0.6, 1e-12);
    assert_near(stored.last("cell.area"), 0.5 + 0.9 * 0.5 + 0.1 * 0.55, 1e-12);
}

#[test]
fn a_threshold_with_no_reset_fires_once_a_crossing() {
    let stored = store(&ron(
        r#"Model(equations: "x = sin(2 * pi * t)", spike: (when: "x > 0.5"), run: (duration: 3, step: 0.001))"#,
    ));
    assert_eq!(stored.spikes("equations"), [(0.084, 0), (1.084, 0), (2.084, 0)]);
}

#[test]
fn spikes_arrive_after_their_delays() {
    for (wiring, lags) in [
        (r#"delay: "0.5 ms""#, [5, 5, 5]),
        (r#"delay: "(2 - post.index) * 0.7 ms""#, [14, 7, 0]),
        (r#"connect: List([(0, 2, 1, "0.3 ms"), (0, 0), (0, 1, 2, "1 ms")])"#, [0, 10, 3]),
    ] {
        let stored = store(&network(
            &format!(
                r#"neurons: {{ "relay": (equations: "v' = 0", spike: (when: "v > 0.5", then: "v = 0")) }},
                   populations: {{ "input": (spikes: [(0, "1 ms"), (0, "1.3 ms")]), "cells": (neuron: "relay", size: 3) }},
                   projections: [(from: "input", to: "cells.v", weight: 1, {wiring})]"#
            ),
            &format!(r#"run: (duration: "5 ms", step: {STEP})"#),
        ));
        let mut expected: Vec<(u64, usize)> =
            (0..3).flat_map(|cell| [10, 13].map(|sent| (sent + lags[cell] + 1, cell))).collect();
        expected.sort_unstable();
        assert_eq!(ticks(&stored, "cells"), expected);
    }
}

#[test]
fn rates_and_spikes_drive_each_other() {
    let stored = store(&network(
        r#"neurons: { "steady": (equations: "r = 40 Hz"), "filter": (equations: "dx/dt = -x / 50 ms") },
           populations: { "source": (neuron: "steady"), "cells": (neuron: "poisson", size: 2000), "reader": (neuron: "filter") },
           projections: [(from: "source.r", to: "cells.rate"), (from: "cells", to: "reader.x", weight: "1 / 2000")]"#,
        r#"measures: { "rate": Rate("cells"), "level": Mean(signal: "reader.x", skip: 1), "smooth": Mean(signal: "rate(cells)", skip: 1) },
           run: (duration: 5, step: "0.2 ms")"#,
    ));
    assert_near(stored.number("rate", "mean"), 40.0, 0.01);
    assert_near(stored.number("rate", "cv"), 1.0, 0.02);
    assert_near(stored.number("level", "value"), 2.0, 0.01);
    assert_near(stored.number("smooth", "value"), 40.0, 0.01);
}

const PAIRS: &str = r#"
    neurons: { "cell": (equations: "v' = 0; g' = 0", spike: (when: "v > 0.5", then: "v = 0")) },
    populations: {
        "early": (spikes: [(0, "10 ms"), (0, "14 ms"), (1, "30 ms")]),
        "teacher": (spikes: [(0, "19.9 ms")]),
        "cells": (neuron: "cell", size: 2),
    },"#;

#[test]
fn stdp_sums_over_all_pairs_wherever_its_traces_are_kept() {
    // A delay that is a formula keeps the presynaptic trace in each synapse.
    for delay in ["1 ms", "1 ms * (post.index < 9)"] {
        let stored = store(&network(
            &format!(
                r#"{PAIRS} projections: [
                    (from: "teacher", to: "cells[1].v", weight: 1),
                    (name: "plastic", from: "early", to: "cells.g", connect: AllToAll, weight: 1, delay: "{delay}", synapse: "stdp",
                     params: {{ "w_max": 2, "a_plus": 0.1, "a_minus": 0.2, "tau_minus": "10 ms" }})]"#
            ),
            &format!(
                r#"measures: {{ "weights": Weights("plastic") }}, run: (duration: "40 ms", step: {STEP})"#
            ),
        ));
        let expected =
            [1.0, 1.0 + 0.2 * ((-0.45_f64).exp() + (-0.25_f64).exp()), 1.0, 1.0 - 0.4 * (-1.1_f64).exp()];
        stored
            .synapses("weights")
            .iter()
            .zip(expected)
            .for_each(|(synapse, expected)| assert_near(synapse.2, expected, 1e-13));
        assert_eq!(stored.last_row("cells.g"), [3.0, 3.0]);
    }
}

#[test]
fn a_depressing_synapse_recovers_between_spikes() {
    let stored = store(&network(
        &format!(
            r#"{PAIRS} projections: [(from: "early[0]", to: "cells.g", weight: "1 + post.index", synapse: "depressing", params: {{ "tau": "8 ms" }})]"#
        ),
        &format!(r#"run: (duration: "40 ms", step: {STEP})"#),
    ));
    let total = 0.5 + 0.5 * (1.0 - 0.5 * (-0.5_f64).exp());
    stored
        .last_row("cells.g")
        .iter()
        .zip([total, 2.0 * total])
        .for_each(|(found, expected)| assert_near(*found, expected, 1e-13));
}

#[test]
fn a_rule_can_draw_numbers_and_read_its_target() {
    let stored = store(&network(
        r#"neurons: { "cell": (equations: "g' = 0", params: { "gain": "1 + (index >= 5000)" }) },
           synapses: { "unreliable": (on_pre: "post.g += w * post.gain * (uniform(0, 1) < 0.3)") },
           populations: { "input": (spikes: [(0, 0.1), (0, 0.2)]), "cells": (neuron: "cell", size: 10000) },
           projections: [(from: "input", to: "cells", synapse: "unreliable")]"#,
        r#"record: ["cells.g"], run: (duration: 1, step: 0.1)"#,
    ));
    let sums = stored.last_row("cells.g");
    let share = |cells: &[f64], sum: f64| cells.iter().filter(|found| **found == sum).count() as f64 / 5000.0;
    assert_near(share(&sums[..5000], 1.0), 0.42, 0.06);
    assert_near(share(&sums[5000..], 4.0), 0.09, 0.15);
}

#[test]
fn the_hodgkin_huxley_axon_fires_at_68_hz_by_default_at_the_default_step() {
    let fields = r#"populations: { "axon": (neuron: "hodgkin_huxley", params: { "current": "1 nA" }) }"#;
    let period = |run: &str| {
        let spikes = store(&network(fields, &format!("run: (duration: 0.5, {run})"))).spikes("axon");
        (spikes[spikes.len() - 1].0 - spikes[2].0) / (spikes.len() - 3) as f64
    };
    assert_near(period(r#"step: "5 us", method: "rk4""#), 14.64e-3, 1e-3);
    assert_near(period(""), 14.64e-3, 0.01);
}

#[test]
fn the_benchmarks_are_as_active_as_they_should_be() {
    for (name, low, high) in [
        ("cuba", 4.5, 7.0),
        ("coba", 16.0, 25.0),
        ("cobahh", 28.0, 45.0),
        ("brunel", 30.0, 42.0),
        ("stdp", 30.0, 70.0),
        ("rate", 0.4, 0.65),
    ] {
        let rate = store(&with(name, &[("run.duration", "200 ms")])).number("rate", "mean");
        assert!((low..high).contains(&rate), "{name}: {rate}");
    }
}

#[test]
fn a_condition_that_holds_from_the_start_has_not_become_true() {
    let stored = store(&ron(
        r#"Model(equations: "x = cos(2 * pi * t)", spike: (when: "x > 0.5"), run: (duration: 1, step: 0.001))"#,
    ));
    assert_eq!(stored.spikes("equations"), [(0.834, 0)]);
}

#[test]
fn poisson_neurons_are_unbiased_at_high_rates_and_stop_with_their_stimulus() {
    for (rate, expected) in [("3 kHz", 3e3), ("50 kHz", 1e4)] {
        let stored = store(&network(
            r#"populations: { "cells": (neuron: "poisson", size: 1000, params: { "rate": "light" }) }"#,
            &format!(
                r#"inputs: {{ "light": Pulse(high: "{rate}", width: "100 ms") }}, record: ["no_spikes"],
                   measures: {{ "on": Rate(of: "cells", until: "100 ms"), "off": Rate(of: "cells", skip: "102 ms") }},
                   run: (duration: "200 ms", step: {STEP})"#
            ),
        ));
        assert_near(stored.number("on", "mean"), expected, 0.01);
        assert_eq!(stored.number("off", "mean"), 0.0);
    }
}
