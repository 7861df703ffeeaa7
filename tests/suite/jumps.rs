//! Ideal edges, switches and comparisons, and runs that cannot be finished.

use astable::{Error, RunOptions};

use crate::common::{assert_near, circuit, store};

const LOAD: &str =
    r#""r": Resistor(between: ("a", "b"), value: "1k"), "c": Capacitor(between: ("b", "0"), value: "1u")"#;

fn driven_by(wave: &str, rest: &str) -> astable::Model {
    circuit("", &format!(r#""v": Voltage(plus: "a", minus: "0", wave: {wave}), {LOAD}"#), rest)
}

#[test]
fn a_microsecond_pulse_in_a_long_run_is_not_missed_however_it_is_written() {
    for wave in [
        r#"Pulse(high: 1, delay: 0.7, width: "1 us")"#,
        r#"Pwl(points: [(0.7, 0), (0.7, 1), (0.700001, 1), (0.700001, 0)])"#,
        r#"Expression("t > 0.7 && t < 0.700001")"#,
        r#"Expression("step(t - 0.7) - step(t - 0.700001)")"#,
    ] {
        let stored =
            store(&driven_by(wave, r#"measures: {"peak": Max(signal: "v(b)")}, run: (duration: 1)"#));
        assert_near(stored.number("peak", "value"), -(-1e-3_f64).exp_m1(), 2e-4);
    }
}

#[test]
fn square_and_sawtooth_waves_made_of_expressions_keep_every_cycle() {
    for wave in ["sin(2 * pi * 333 * t) > 0", "mod(333 * t, 1)"] {
        let stored = store(&driven_by(
            &format!("Expression({wave:?})"),
            r#"measures: {"w": Waveform(signal: "v(a)")}, run: (duration: 1)"#,
        ));
        assert_near(stored.number("w", "frequency"), 333.0, 1e-6);
        assert_near(stored.number("w", "mean"), 0.5, 1e-4);
    }
}

#[test]
fn a_switch_with_hysteresis_makes_a_relaxation_oscillator() {
    let elements = format!(
        r#""v": Voltage(plus: "a", minus: "0", wave: Dc(9)), {LOAD}, "s": Switch(between: ("b", "0"), control: "v(b)", part: "s")"#
    );
    let rest =
        r#"initial: {}, measures: {"w": Waveform(signal: "v(b)", skip: "5 ms")}, run: (duration: "20 ms")"#;
    let stored = store(&circuit(r#""s": Switch(threshold: 4.5, hysteresis: 1.5, on: 250)"#, &elements, rest));
    assert_near(stored.number("w", "period"), 1e-3 * 2_f64.ln() + 0.2e-3 * (4.2_f64 / 1.2).ln(), 1e-4);
    assert_near(stored.number("w", "max"), 6.0, 1e-6);
}

#[test]
fn a_comparator_with_positive_feedback_jumps_at_its_folds() {
    let elements = r#""in": Voltage(plus: "in", minus: "0", wave: Sine(amplitude: 2, frequency: 1)),
        "out": Voltage(plus: "out", minus: "0", wave: Expression("clamp(1e4 * (v(out) / 5 - v(in)), -5, 5)"))"#;
    let falls = store(&circuit("", elements, r#"guess: {"v(out)": 5}, run: (duration: 3)"#))
        .trace("v(out)")
        .crossings(0.0, false);
    assert_near(falls[falls.len() - 1], 2.0 + (0.9995_f64 / 2.0).asin() / std::f64::consts::TAU, 1e-5);
}

#[test]
fn an_ideal_diode_lets_go_of_an_inductor() {
    let elements = r#""v": Voltage(plus: "a", minus: "0", wave: Sine(amplitude: 100, frequency: 50)),
        "d": Diode(anode: "a", cathode: "b", part: "d"), "l": Inductor(between: ("b", "c"), value: "30 mH"),
        "r": Resistor(between: ("c", "0"), value: 10)"#;
    let stored = store(&circuit(
        r#""d": Diode(n: 0.01)"#,
        elements,
        r#"measures: {"w": Waveform(signal: "v(c)", skip: 0.02)}, run: (duration: 0.1)"#,
    ));
    // The current dies at the angle where sin(angle - lag) + sin(lag) exp(-angle / tan(lag)) is zero.
    let lag = (std::f64::consts::TAU * 50.0 * 0.03 / 10.0).atan();
    let angle = (0..20).fold(4.0_f64, |angle, _| {
        std::f64::consts::PI + lag + (lag.sin() * (-angle / lag.tan()).exp()).asin()
    });
    assert_near(stored.number("w", "mean"), 100.0 * (1.0 - angle.cos()) / std::f64::consts::TAU, 5e-4);
    assert!(stored.number("w", "min") > -3e-4 * stored.number("w", "max"), "{:?}", stored.run);
}

#[test]
fn a_rectifier_turns_off_even_when_its_drop_is_nothing_beside_the_swing() {
    let elements = r#""v": Voltage(plus: "a", minus: "0", wave: Sine(amplitude: "20 kV", frequency: 50)),
        "d": Diode(anode: "a", cathode: "b", part: "d"), "c": Capacitor(between: ("b", "0"), value: "10 uF"),
        "r": Resistor(between: ("b", "0"), value: "10k")"#;
    let stored = store(&circuit(r#""d": Diode()"#, elements, "run: (duration: 0.1)"));
    // The diode lets go where the source falls faster than the capacitor can, at tan(angle) = -ω R C.
    let (rate, tau) = (std::f64::consts::TAU * 50.0, 0.1);
    let angle = std::f64::consts::PI - (rate * tau).atan();
    assert_near(stored.trace("v(b)").at(0.1), 2e4 * angle.sin() * (-(0.02 - angle / rate) / tau).exp(), 2e-4);
}

#[test]
fn a_root_that_is_taken_only_where_it_exists_is_no_obstacle() {
    let wave = r#"Expression("sin(2 * pi * t) > 0 ? sqrt(sin(2 * pi * t)) : 0")"#;
    let stored = store(&driven_by(wave, r#"measures: {"m": Mean(signal: "v(a)^2")}, run: (duration: 3)"#));
    assert_near(stored.number("m", "value"), std::f64::consts::FRAC_1_PI, 1e-4);
}

#[test]
fn runs_that_cannot_go_on_name_the_time_the_node_and_the_device() {
    for (wave, time, cause) in [
        ("sqrt(0.5 - t)", 0.5, "not a finite number"),
        ("t < 0.25 ? 0 : v(a) > 0.5 ? 0 : 1", 0.25, "each state"),
        ("t < 0.25 ? 0 : v(a)^2 + 1", 0.25, ""),
        ("2 * v(b) + 1e-6", 0.75, "without bound"),
    ] {
        let outcome = driven_by(&format!("Expression({wave:?})"), "initial: {}, run: (duration: 1)")
            .run(&RunOptions::default());
        let Err(Error::Run(breakdown)) = outcome else { panic!("{wave}: {outcome:?}") };
        assert!(
            breakdown.cause.contains(cause) && breakdown.node.is_some() && breakdown.device.is_some(),
            "{wave}: {breakdown}"
        );
        assert!(breakdown.time > 0.0 && (breakdown.time < time + 1e-4), "{wave}: {breakdown}");
    }
}

#[test]
fn a_source_far_too_fast_for_the_run_is_diagnosed() {
    let error = driven_by(r#"Sine(amplitude: 1, frequency: "10 GHz")"#, "run: (duration: 100)")
        .run(&RunOptions::default())
        .unwrap_err();
    assert!(error.to_string().contains("time has all but stopped"), "{error}");
}
