//! Equations against closed forms, under error control and on a clock.

use std::f64::consts::TAU;

use astable::{Error, RunOptions};

use crate::common::{assert_near, mean_and_deviation, network, ron, store};

#[test]
fn a_linear_system_is_exact_at_any_step_and_for_each_neuron() {
    let model = network(
        r#"neurons: { "cell": (
               equations: "tau * dv/dt = g - v + 1 mV; dg/dt = h / 5 ms - g / 5 ms; dh/dt = -h / 5 ms",
               params: { "tau": "(index + 1) * 2.5 ms" }, initial: { "h": "2 mV" }) },
           populations: { "cells": (neuron: "cell", size: 3) }"#,
        r#"run: (duration: "12 ms", step: "4 ms")"#,
    );
    assert_eq!(model.check().unwrap().clock.unwrap().methods, [("cells".to_owned(), "exact")]);
    let (time, slow) = (12.0_f64, 5.0);
    let exact = |tau: f64| {
        let gap = 1.0 / tau - 1.0 / slow;
        let integral = if gap == 0.0 {
            0.5 * time * time
        } else {
            ((gap * time - 1.0) * (gap * time).exp() + 1.0) / (gap * gap)
        };
        1e-3 * (1.0 + (-time / tau).exp() * (2.0 / (slow * tau) * integral - 1.0))
    };
    for (found, tau) in store(&model).last_row("cells.v").into_iter().zip([2.5, 5.0, 7.5]) {
        assert_near(found, exact(tau), 1e-13);
    }
}

#[test]
fn each_method_converges_at_its_order() {
    // The solution is x = exp(sin t) and y = 1 / (1 + t).
    let error = |method: &str, step: f64| {
        let stored = store(&ron(&format!(
            r#"Model(equations: "x' = x * cos(t) * y * (1 + t); y' = -y^2", initial: {{ "x": 1, "y": 1 }}, run: (duration: 2, step: {step}, method: "{method}"))"#
        )));
        (stored.last("x") - 2.0_f64.sin().exp()).abs()
    };
    for (method, order) in [
        ("euler", 1.0),
        ("exponential_euler", 1.0),
        ("rk2", 2.0),
        ("exponential_midpoint", 2.0),
        ("rk4", 4.0),
    ] {
        let found = (error(method, 0.01) / error(method, 0.005)).log2();
        assert!((found - order).abs() < 0.15, "{method}: {found}");
    }
}

#[test]
fn own_equations_follow_inputs_and_are_under_error_control_by_default() {
    for clock in ["", r#"step: "0.1 ms""#] {
        let stored = store(&ron(&format!(
            r#"Model(
                params: {{ "tau": "10 ms" }},
                inputs: {{ "light": OnOff(level: "2 V", on: "20 ms", off: "30 ms"), "hum": Sine(amplitude: "1 V", frequency: "50 Hz") }},
                equations: "tau * dx/dt = light - x  # a comment
                            dy/dt = hum
                                / tau",
                record: ["all", "light"], run: (duration: "65 ms", {clock}))"#
        )));
        assert_eq!(stored.run.statistics.factorizations > 0, clock.is_empty());
        let at_50 = 2.0 * (1.0 - (-2.0_f64).exp()) * (-3.0_f64).exp();
        assert_near(stored.last("x"), 2.0 + (at_50 - 2.0) * (-1.5_f64).exp(), 1e-4);
        assert_near(stored.last("y"), 100.0 / (TAU * 50.0), 2e-4);
        assert_eq!((stored.last("light"), &*stored.table().layout().signals[0].unit), (2.0, "V"));
    }
}

fn noisy(equation: &str, run: &str) -> (f64, f64) {
    let model = network(
        &format!(
            r#"neurons: {{ "cell": (equations: "{equation}") }}, populations: {{ "cells": (neuron: "cell", size: 20000) }}"#
        ),
        &format!(r#"record: ["cells.x"], run: (duration: "100 ms", sample: "100 ms", {run})"#),
    );
    mean_and_deviation(&store(&model).last_row("cells.x"))
}

#[test]
fn noise_has_its_variance_even_at_a_long_step() {
    assert_near(noisy("dx/dt = -x / 10 ms + 3 mV * sqrt(2 / 10 ms) * xi", r#"step: "10 ms""#).1, 3e-3, 0.015);
    assert_near(noisy("dx/dt = xi", r#"step: "1 ms", method: "euler""#).1, 0.1_f64.sqrt(), 0.015);
    assert_near(noisy("x = 2 * ou(30 ms)", r#"step: "10 ms""#).1, 2.0, 0.015);
    // A filter of the same time constant passes half the variance.
    assert_near(noisy("10 ms * dx/dt = ou(10 ms) - x", r#"step: "0.5 ms""#).1, 0.5_f64.sqrt(), 0.015);
}

#[test]
fn impulses_are_counted_as_poisson_at_steady_and_varying_rates() {
    for (rate, count) in [("30 Hz", 3.0), ("20 kHz", 2000.0), ("4 MHz", 4e5), ("t * 400 kHz / 1 s", 2000.0)] {
        let (mean, deviation) = noisy(&format!("dx/dt = poisson({rate})"), r#"step: "1 ms""#);
        assert!((mean - count).abs() < 4.0 * (count / 20000.0_f64).sqrt(), "{rate}: {mean}");
        assert_near(deviation, count.sqrt(), 0.02);
    }
}

#[test]
fn outputs_with_no_state_act_in_order_and_delays_look_back() {
    let fields = |delay: &str| {
        format!(
            r#"neurons: {{ "ramp": (equations: "r' = 1"), "relay": (equations: "r = 2 * input", params: {{ "input": 1 }}) }},
               populations: {{ "c": (neuron: "relay"), "b": (neuron: "relay", size: 2), "a": (neuron: "ramp") }},
               projections: [(from: "b.r", to: "c.input", weight: 0.5), (from: "a.r", to: "b.input", weight: "post.index + 1", {delay})]"#
        )
    };
    for (delay, clock, lags) in [
        ("", "", [0.0; 2]),
        ("", "step: 0.1", [0.0; 2]),
        ("delay: 0.3", "step: 0.1", [0.3; 2]),
        (r#"delay: "0.4 * post.index""#, "step: 0.1", [0.0, 0.4]),
    ] {
        let stored =
            store(&network(&fields(delay), &format!(r#"record: ["c.r"], run: (duration: 1, {clock})"#)));
        assert_near(stored.last("c.r"), 2.0 * (3.0 + (1.0 - lags[0]) + 2.0 * (1.0 - lags[1])), 1e-9);
    }
}

#[test]
fn a_random_network_is_the_same_one_on_a_clock() {
    for connect in ["AllToAll", "Probability(0.1)"] {
        let run = |clock: &str| {
            let fields = format!(
                r#"populations: {{ "cells": (neuron: "sigmoid", size: 40, params: {{ "tau": "uniform(5 ms, 20 ms)" }}, initial: {{ "r": "uniform(0, 1)" }}) }},
                   projections: [(from: "cells.r", to: "cells.input", connect: {connect}, weight: "normal(0, 0.5)"),
                                 (from: "cells[:10].r", to: "cells[5:].input", connect: AllToAll, weight: -0.1)]"#
            );
            store(&network(&fields, &format!(r#"run: (duration: "20 ms", {clock})"#))).last_row("cells.r")
        };
        let (controlled, clocked) = (run("tolerance: 1e-7"), run(r#"step: "1 us", sample: "20 ms""#));
        assert!(mean_and_deviation(&controlled).1 > 0.05);
        controlled
            .iter()
            .zip(clocked)
            .for_each(|(controlled, clocked)| assert_near(clocked, *controlled, 2e-4));
    }
}

#[test]
fn the_wilson_cowan_pair_rests_or_oscillates_with_its_input() {
    for (input, oscillates) in [(0.0, false), (1.25, true)] {
        let fields = format!(
            r#"populations: {{ "pair": (neuron: "wilson_cowan", params: {{ "input_e": {input} }}) }}"#
        );
        let (low, high) =
            store(&network(&fields, "run: (duration: 1)")).trace("pair.e").after(0.7).extremes();
        assert_eq!(high - low > 0.1, oscillates);
    }
}

#[test]
fn a_circuit_can_be_driven_by_equations() {
    let stored = store(&ron(r#"Model(equations: "1 s * x' = -x", initial: { "x": 1 }, run: (duration: 1),
                 circuit: (elements: { "v1": Voltage(plus: "a", minus: "0", wave: Expression("x * 2 V")), "r1": Resistor(between: ("a", "0"), value: 1) }))"#));
    assert_near(stored.last("v(a)"), 2.0 * (-1.0_f64).exp(), 1e-4);
}

#[test]
fn a_state_that_stops_being_finite_ends_the_run_and_is_named() {
    for clock in ["", "step: 0.001"] {
        let model = network(
            r#"neurons: { "cell": (equations: "calm' = -calm; wild' = wild^2", initial: { "wild": "index == 2" }) },
               populations: { "cells": (neuron: "cell", size: 4) }"#,
            &format!("run: (duration: 5, {clock})"),
        );
        let Err(Error::Run(breakdown)) = model.run(&RunOptions::default()) else { panic!("it ran") };
        assert!(
            breakdown.to_string().contains("`cells[2].wild`") && (0.99..1.1).contains(&breakdown.time),
            "{breakdown}"
        );
    }
}

#[test]
fn jumps_fall_where_plain_arithmetic_puts_them() {
    type Formula = fn(f64) -> f64;
    let cases: [(&str, Formula); 5] = [
        ("index / size < 0.8", |index| f64::from(index < 80.0)),
        ("floor(index / 49)", |index| (index / 49.0).floor()),
        ("mod(index, 49)", |index| index % 49.0),
        ("floor(index / 49 + zero)", |index| (index / 49.0).floor()),
        ("0.1 * count - 0.3 > 0.5", |index| f64::from(0.1 * index - 0.3 > 0.5)),
    ];
    for (formula, plain) in cases {
        let stored = store(&network(
            &format!(
                r#"neurons: {{ "cell": (equations: "zero' = 0; count' = 0; x = {formula}", initial: {{ "count": "index" }}) }},
                   populations: {{ "cells": (neuron: "cell", size: 100) }}"#
            ),
            r#"record: ["cells.x"], run: (duration: 1, step: 1)"#,
        ));
        assert_eq!(
            stored.last_row("cells.x"),
            (0..100).map(|index| plain(index.into())).collect::<Vec<_>>(),
            "{formula}"
        );
    }
    let stored = store(&ron(
        r#"Model(equations: "x = floor(t / 4.9 ms)", record: ["x"], run: (duration: "100 ms", step: "0.1 ms"))"#,
    ));
    assert!(stored.trace("x").0.iter().all(|(time, value)| *value == (time / 4.9e-3).floor()));
}

#[test]
fn a_factor_that_cancels_is_zero() {
    let stored = store(&ron(r#"Model(equations: "x' = 1 + z * ((2 * x - x - x) * y); y' = -y; z' = -z",
        initial: { "y": 1, "z": 1 }, run: (duration: 1, step: 0.25, method: "euler"))"#));
    assert_eq!(stored.last("x"), 1.0);
}

#[test]
fn many_states_go_on_a_clock_unless_error_control_is_asked_for() {
    for (size, rest, is_clocked) in [
        (64, "run: (duration: 1)", false),
        (65, "run: (duration: 1)", true),
        (65, "run: (duration: 1, tolerance: 1e-6)", false),
        (65, "analyses: [OperatingPoint()]", false),
        (501, "run: (duration: 1, tolerance: 1e-6)", true),
    ] {
        let model =
            network(&format!(r#"populations: {{ "cells": (neuron: "sigmoid", size: {size}) }}"#), rest);
        assert_eq!(model.check().unwrap().clock.is_some(), is_clocked, "{size}, {rest}");
    }
}

#[test]
fn arrays_are_the_same_however_seldom_they_are_stored() {
    let [every, seldom] = ["", r#"record_from: "3 ms", sample: "7 ms""#].map(|sampling| {
        store(&network(
            r#"populations: { "cells": (neuron: "linear_threshold", size: 3, params: { "input": "1 + index" }) }"#,
            &format!(r#"record: ["cells.r"], run: (duration: "17 ms", step: "1 ms", {sampling})"#),
        ))
    });
    let rows = [3, 10, 17].map(|row| every.table().read_array(0, row..row + 1).unwrap());
    assert_eq!(seldom.table().read_array(0, 0..3).unwrap(), rows.concat());
}

#[test]
fn before_the_start_a_delayed_output_has_had_no_delayed_input() {
    let stored = store(&network(
        r#"neurons: { "cell": (equations: "r = 1 + input", params: { "input": 0 }) },
           populations: { "a": (neuron: "cell"), "b": (neuron: "cell"), "c": (neuron: "cell") },
           projections: [(from: "a.r", to: "b.input", delay: 2), (from: "b.r", to: "c.input", delay: 2)]"#,
        r#"record: ["c.r"], run: (duration: 3, step: 1)"#,
    ));
    assert_eq!(stored.table().signal("c.r").unwrap(), [2.0, 2.0, 3.0, 3.0]);
}
