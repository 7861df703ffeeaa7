//! `astable fit`, on data whose parameters are known.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use crate::common::assert_near;
use crate::folder::Folder;

const DECAY: &str = r#"Model(params: { "tau": "1 s", "level": 1, "gain": 1 }, equations: "tau * dx/dt = gain * level - x",
    measures: { "end": Find(signal: "x", moment: At("1 s")) }, run: (duration: "1 s"))"#;

fn covers(found: &Value, name: &str, truth: f64) -> bool {
    let [low, high] = ["low", "high"].map(|end| found["parameters"][name][end].as_f64().unwrap());
    (low..=high).contains(&truth)
}

#[test]
fn the_capacitors_bring_the_circuit_to_the_networks_unequal_turns() {
    let folder = Folder::new();
    folder.call("new rivalry", 0);
    folder.call("fit astable.ron --data rivalry.ron --set-data contrast_right=2 --free c_left=2u..50u --free c_right=2u..50u", 0);
    let turns = &folder.json("run astable_fitted.ron")["measures"]["dominance"];
    assert_near(turns["left_mean"].as_f64().unwrap(), 0.54515, 1e-3);
    assert_near(turns["right_mean"].as_f64().unwrap(), 1.02433, 1e-3);
}

/// Were they right 95% of the time, fewer than 70 of 80 would cover once in 500 tries; and all of them once in 60.
#[test]
fn intervals_from_noisy_traces_cover_the_truth_about_as_often_as_they_say() {
    let (folder, mut generator, mut covered) = (Folder::new(), StdRng::seed_from_u64(1), 0);
    folder.write("decay.ron", DECAY);
    for _ in 0..40 {
        let row = |time: f64| {
            format!("{time},{}\n", 2.5 * (1.0 - (-time / 0.7).exp()) + generator.random_range(-0.2..0.2))
        };
        folder.write(
            "data.csv",
            "time,x\n".to_owned() + &(0..200).map(|row| 0.015 * f64::from(row)).map(row).collect::<String>(),
        );
        let found =
            folder.json("fit decay.ron --data data.csv --free tau=0.1..10 --free level=0..5 -o out.ron");
        covered += usize::from(covers(&found, "tau", 0.7)) + usize::from(covers(&found, "level", 2.5));
        assert!(found["parameters"]["tau"]["determined"] == "well" && !covers(&found, "tau", 0.85));
    }
    assert!((70..80).contains(&covered), "{covered}");
}

#[test]
fn a_table_of_conditions_determines_a_link_but_not_two_factors_of_a_product() {
    let folder = Folder::new();
    folder.write("decay.ron", DECAY);
    let row = |dose: f64| format!("{dose};{}\n", (0.5 + 2.0 * dose) * (1.0 - (-1f64).exp()));
    folder.write("doses.csv", "Dose;End\n".to_owned() + &[0.0, 1.0, 3.0].map(row).concat());
    let call = "fit decay.ron --data doses.csv --set level=base+slope*dose --free base=0..2 --free slope=0..5 -o out.ron";
    let [one, two] = [1, 2].map(|threads| folder.json(&format!("{call} --threads {threads} --plot out.svg")));
    assert_near(one["parameters"]["slope"]["value"].as_f64().unwrap(), 2.0, 1e-3);
    assert!(one["parameters"] == two["parameters"] && one["matches"][2]["by"]["dose"] == 3.0);
    let loose = folder.json("fit decay.ron --target end=1 --free level=0.5..4 --free gain=0.5..4 -o out.ron");
    assert!(
        loose["parameters"]["gain"]["determined"] == "poorly"
            && loose["notes"].to_string().contains("`level` can make up")
    );
    assert_near(loose["measures"]["end"]["value"].as_f64().unwrap(), 1.0, 1e-4);
}

#[test]
fn noise_and_contrast_are_recovered_from_durations() {
    let folder = Folder::new();
    folder.call("new rivalry", 0);
    let model = "rivalry.ron --set contrast_right=contrast_left";
    folder.call(
        &format!("run {model} --set contrast_left=2 --set noise=2 --duration 150s --seed 9 -o data.h5"),
        0,
    );
    let found =
        folder.json(&format!("fit {model} --data data.h5 --free contrast_left=1..4 --free noise=0..4"));
    assert!(covers(&found, "noise", 2.0) && covers(&found, "contrast_left", 2.0), "{found}");
    assert!(!covers(&found, "noise", 1.0) && !covers(&found, "contrast_left", 2.5), "{found}");
}

#[test]
fn a_fit_that_cannot_start_says_why_and_writes_nothing() {
    let folder = Folder::new();
    for (arguments, words) in [
        ("--free rf=1k..9k", "--data, or a --target"),
        ("--free rff=1k..9k --target period=2s", "did you mean `rf`"),
        ("--free rf=1k..9k:5 --target period=2s", "bounds and nothing else"),
        ("--free rf=1k..9k --target dominance.perod=2s", "did you mean `dominance.period`"),
        ("--free rf=1k..9k --target period=2V", "must be in s"),
        ("--free rf=350k..400k --target period=2s", "may not oscillate"),
        ("--free rf=1k..9k --target period=2s -o astable.ron", "replace the input"),
        ("--free rf=1k..9k --target period=2s -o out.h5", "should end in .ron"),
    ] {
        let message = folder.call(&format!("fit astable.ron {arguments}"), 2);
        assert!(message.contains(words), "{message}");
    }
    assert_eq!(folder.files(), ["astable.ron"]);
}

#[test]
fn one_channel_of_an_oscillator_is_matched_whatever_its_phase() {
    let folder = Folder::new();
    folder.call("run astable.ron --set c_left=15u -o data.h5", 0);
    let trace = astable::ResultFile::open(folder.0.path().join("data.h5")).unwrap();
    let (time, values) = (trace.tables()[0].axis().unwrap(), trace.tables()[0].signal("v(a)").unwrap());
    let rows = time
        .iter()
        .zip(values)
        .filter(|(time, _)| **time > 7.0)
        .map(|(time, value)| format!("{},{value}\n", time - 7.0));
    folder.write("scope.csv", "time,CH1\n".to_owned() + &rows.collect::<String>());
    let found = folder
        .json("fit astable.ron --data scope.csv --map v(a)=CH1 --free c_left=2u..30u --free c_right=2u..30u");
    assert!(
        covers(&found, "c_left", 15e-6)
            && covers(&found, "c_right", 10e-6)
            && !covers(&found, "c_right", 11e-6),
        "{found}"
    );
}
