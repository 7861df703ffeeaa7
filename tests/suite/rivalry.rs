//! The bundled multivibrators. Reference values are from ngspice at tight tolerance.

use astable::{Bundled, Model, RunOptions, Stability};

use crate::common::{assert_near, ron, store, with};

/// The flagship without the lines that hold any of these words.
fn without(words: &[&str]) -> Model {
    let lines = Bundled::find("astable").unwrap().text.lines();
    ron(&lines.filter(|line| !words.iter().any(|word| line.contains(word))).collect::<Vec<_>>().join("\n"))
}

#[test]
fn the_flagship_has_its_period_in_the_measure_and_in_the_trace() {
    let stored = store(&with("astable", &[]));
    assert_near(stored.number("dominance", "period"), 2.252994, 1e-4);
    assert_eq!(stored.run.notes, [""; 0]);
    for signal in ["v(a)", "v(b)"] {
        let trace = stored.trace(signal);
        assert_near(trace.after(10.0).period(4.0), 2.252994, 1e-4);
        assert!(trace.after(1e-3).extremes().0 > 0.01);
        let (low, high) = trace.after(10.0).extremes();
        assert!((low - 0.0336).abs() < 1e-3 && (high - 8.7661).abs() < 1e-3, "{low} to {high}");
    }
    assert_near(stored.trace("v(a)").0[0].1, 8.0, 1e-2);
}

#[test]
fn a_capacitor_sets_the_turns_of_the_other_side() {
    let stored = store(&with("astable", &[("c_left", "15u")]));
    assert_near(stored.number("dominance", "left_mean"), 1.12586, 1e-3);
    assert_near(stored.number("dominance", "right_mean"), 1.69081, 1e-3);
}

#[test]
fn noise_makes_the_turns_as_irregular_as_in_ngspice() {
    let mut model = with("astable", &[("noise", "50u")]);
    model.set_duration("1000 s").unwrap();
    let run = model.run(&RunOptions::default()).unwrap();
    assert_near(run.measures[0].number("mean").unwrap(), 0.77, 0.06);
    assert_near(run.measures[0].number("cv").unwrap(), 0.47, 0.1);
}

#[test]
fn no_noise_gives_the_bits_of_no_source() {
    let [silent, bare] = [with("astable", &[]), without(&["Noise("])].map(|model| store(&model));
    assert_eq!(silent.trace("v(a)").0, bare.trace("v(a)").0);
}

#[test]
fn weak_coupling_fuses() {
    for rf in ["337k", "400k"] {
        let stored = store(&with("astable", &[("rf", rf)]));
        assert_eq!(stored.run.measures[0].text("regime"), Some("fusion"));
        ["v(a)", "v(b)"]
            .into_iter()
            .for_each(|signal| assert_near(stored.trace(signal).at(20.0), 3.966694, 3e-4));
    }
}

#[test]
fn the_other_netlists_show_what_they_say() {
    let turns = |name, settings: &[(&str, &str)]| {
        let stored = store(&with(name, settings));
        ["left_mean", "right_mean"].map(|field| stored.number("dominance", field))
    };
    let (even, uneven) = (turns("astable_plain", &[]), turns("astable_plain", &[("c_left", "33u")]));
    assert_near(even[0] + even[1], 2.093404, 1e-3);
    (0..2).for_each(|side| assert_near(uneven[side] / even[side], 1.17, 0.01));
    let (even, uneven) = (turns("astable_textbook", &[]), turns("astable_textbook", &[("c_left", "49.5u")]));
    assert_near(uneven[0] / even[0], 0.999, 2e-3);
    assert_near(uneven[1] / even[1], 1.501, 2e-3);
    assert!(store(&with("astable_textbook", &[("rf", "20k")])).trace("v(a)").at(20.0) < 0.3);
    assert!(store(&with("astable_plain", &[("rf", "100k")])).trace("v(a)").after(15.0).extremes().0 > 3.0);
}

#[test]
fn the_knob_stops_the_oscillation_at_the_fold_and_restarts_it_past_the_hopf_point() {
    let stored = store(&with("astable_knob", &[]));
    let (output, knob) = (stored.trace("v(a)"), stored.trace("rf"));
    let mut swings = [
        output.crossings(7.0, true),
        output.crossings(7.0, false),
        output.crossings(1.0, false),
        output.crossings(1.0, true),
    ]
    .concat();
    swings.sort_by(f64::total_cmp);
    let gap = swings.windows(2).max_by(|a, b| (a[1] - a[0]).total_cmp(&(b[1] - b[0]))).unwrap();
    assert!(
        (305e3..335e3).contains(&knob.at(gap[0])) && (245e3..270.9e3).contains(&knob.at(gap[1])),
        "{gap:?}"
    );
    assert_eq!(stored.run.measure("held").unwrap().text("regime"), Some("fusion"));
}

#[test]
fn a_run_from_an_unstable_operating_point_is_nudged_the_same_way_each_time() {
    let [first, second] = [(); 2].map(|()| store(&without(&["initial:"])));
    assert_near(first.number("dominance", "period"), 2.252994, 1e-4);
    assert!(first.run.notes[0].contains("nudged"));
    assert_eq!(first.trace("v(a)").0, second.trace("v(a)").0);
    assert_near(first.trace("v(a)").0[0].1, 3.966694, 1e-3);
}

#[test]
fn a_start_that_the_user_gave_is_left_alone() {
    let text = Bundled::find("astable")
        .unwrap()
        .text
        .replace("initial:", "hold:")
        .replace("\"8 V\"", "3.966694")
        .replace("\"0 V\"", "3.966694");
    let stored = store(&ron(&text));
    assert!(stored.run.notes.iter().all(|note| !note.contains("nudged")), "{:?}", stored.run.notes);
    assert_near(stored.trace("v(a)").0[0].1, 3.966694, 1e-8);
}

#[test]
fn ideal_switching_without_stray_capacitance_does_not_stall() {
    for removed in [&["\"cs"][..], &["\"cs", "initial:"]] {
        let stored = store(&without(removed));
        assert_near(stored.number("dominance", "period"), 2.252918, 1e-3);
        assert!(stored.run.statistics.jumps >= 17);
    }
}

#[test]
fn stability_changes_at_the_hopf_point() {
    let stability = |rf| with("astable", &[("rf", rf)]).check().unwrap().stability.unwrap();
    assert_eq!(stability("270.820k"), Stability::Stable);
    let Stability::Unstable { frequency, .. } = stability("270.818k") else {
        panic!("stable below the Hopf point")
    };
    assert_near(frequency, 58.13, 1e-3);
}

#[test]
fn turns_with_blanks_between_them_are_no_fusion() {
    let side = |own: &str, other: &str| {
        format!(
            "10 ms * d{own}/dt = 1 / (1 + exp(2 - 10 * (light - 1.1 * {other} - 0.5 * tired_{own}))) - {own}; 1 s * dtired_{own}/dt = {own} - tired_{own}"
        )
    };
    let model = crate::common::ron(&format!(
        r#"Model(inputs: {{ "light": OnOff(level: 1.5, on: "5 s", off: "5 s") }}, equations: "{}; {}", initial: {{ "left": 1 }},
            measures: {{ "dominance": Dominance(left: "left", right: "right", skip: "10 s") }}, run: (duration: "100 s"))"#,
        side("left", "right"),
        side("right", "left")
    ));
    assert_eq!(model.run(&Default::default()).unwrap().measures[0].text("regime"), Some("alternation"));
}
