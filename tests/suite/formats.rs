//! Files of earlier versions open whole, every result repeats from what it stores, and conversions keep a model.

use std::path::{Path, PathBuf};

use astable::{Model, Outcome, ResultFile, RunOptions, merge};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use crate::common::{assert_near, circuit, store};
use crate::folder::Folder;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/1").join(name)
}

/// The finite numbers of every dataset that is not an axis.
fn numbers(file: &ResultFile) -> Vec<f64> {
    let mut all = Vec::new();
    for table in file.tables() {
        all.extend(
            (0..table.layout().signals.len()).flat_map(|signal| table.read(signal, 0..table.rows()).unwrap()),
        );
        all.extend(
            (0..table.arrays().len()).flat_map(|array| table.read_array(array, 0..table.rows()).unwrap()),
        );
    }
    all.extend(
        file.spikes()
            .iter()
            .flat_map(|spikes| spikes.read(0..spikes.count()).unwrap())
            .map(|(_, neuron)| neuron as f64),
    );
    for Outcome { series, tensors, .. } in
        [file.measures(), file.branches(), file.weights(), file.probes()].concat()
    {
        all.extend(series.into_iter().flat_map(|series| series.columns).flat_map(|(.., values)| values));
        all.extend(tensors.into_iter().flat_map(|tensor| tensor.values));
    }
    if let Some(grid) = file.sweep() {
        all.extend(grid.layout().fields.iter().flat_map(|field| grid.field(&field.column.name).unwrap()));
        all.extend((0..grid.layout().points()).flat_map(|point| numbers(&file.point(point).unwrap())));
    }
    all.retain(|number| number.is_finite());
    all
}

/// `contents.json` has the count and the sum of the magnitudes of those numbers, as h5py reads them.
#[test]
fn results_of_version_1_open_whole_with_their_models() {
    let contents: Value = serde_json::from_slice(&std::fs::read(fixture("contents.json")).unwrap()).unwrap();
    assert_eq!(contents.as_object().unwrap().len(), 9);
    for (name, expected) in contents.as_object().unwrap() {
        let file = ResultFile::open(fixture(name)).unwrap();
        let numbers = numbers(&file);
        assert!(
            expected["status"] == file.status().as_str() && expected["count"] == numbers.len(),
            "{name}: {}",
            numbers.len()
        );
        assert_near(
            1.0 + numbers.iter().map(|number| number.abs()).sum::<f64>(),
            1.0 + expected["sum"].as_f64().unwrap(),
            1e-12,
        );
        Model::load(fixture(name)).unwrap().check().unwrap();
    }
    let merged = merge(&["shard-0.h5", "shard-1.h5"].map(fixture), &RunOptions::default()).unwrap();
    assert_near(merged.field("cycle.max").unwrap()[4], 1.0, 1e-3);
}

#[test]
fn models_of_version_1_give_what_they_gave() {
    for (name, measure, field) in
        [("circuit", "peak", "value"), ("network", "rate", "mean"), ("training", "test", "error")]
    {
        let stored = ResultFile::open(fixture(&format!("{name}.h5"))).unwrap();
        let run = store(&Model::load(fixture(&format!("{name}.ron"))).unwrap());
        let earlier = stored.measures().iter().find(|outcome| outcome.name == measure).unwrap();
        assert_near(run.number(measure, field), earlier.number(field).unwrap(), 1e-3);
    }
}

#[test]
fn every_kind_of_result_repeats_without_its_files() {
    for (model, study) in [
        ("astable", "run --set noise=50u --duration 12"),
        ("rivalry", "sweep --set noise=1 --vary coupling=2,3 --trials 2 --keep-traces --duration 8"),
        ("rivalry", "bifurcate --vary coupling=1..1.22"),
        ("stdp", "run --duration 0.05"),
        ("silicon_network", "run --duration 0.12ms --set n=8"),
        ("shading", "train --set presentations=500"),
    ] {
        let folder = Folder::new();
        folder.call(&format!("new {model} -o model.ron"), 0);
        folder.call(&format!("{study} model.ron --seed 9 -o first.h5"), 0);
        std::fs::remove_file(folder.0.path().join("model.ron")).unwrap();
        folder.call("run first.h5 -o again.h5", 0);
        let [first, again] = ["first.h5", "again.h5"].map(|name| folder.result(name));
        assert!(
            numbers(&first).len() > 100
                && numbers(&first) == numbers(&again)
                && first.model() == again.model(),
            "{study}"
        );
    }
}

/// A ladder of resistors, capacitors and diodes, driven by a pulse.
fn any_circuit() -> impl Strategy<Value = Model> {
    prop::collection::vec((100.0..1e4, 1e-9..1e-7, any::<bool>()), 1..5).prop_map(|rungs: Vec<(f64, f64, bool)>| {
        let rung = |(at, (resistance, capacitance, is_clipped)): (usize, &(f64, f64, bool))| {
            let (node, diode) = (at + 1, format!(r#""clip{at}": Diode(anode: "n{}", cathode: "0", part: "d"),"#, at + 1));
            format!(
                r#""load{at}": Resistor(between: ("n{at}", "n{node}"), value: {resistance:?}),
                "c{at}": Capacitor(between: ("n{node}", "0"), value: {capacitance:?}), {}"#,
                if *is_clipped { &diode } else { "" }
            )
        };
        let elements: String = rungs.iter().enumerate().map(rung).collect();
        let source = r#""drive": Voltage(plus: "n0", minus: "0", wave: Pulse(high: 2, rise: 1e-5, fall: 1e-5, width: 1))"#;
        circuit(r#""d": Diode(is: 1e-14)"#, &(elements + source), "run: (duration: 2e-4)")
    })
}

/// A chain of leaky states, each of which feeds the next through some function.
fn any_equations() -> impl Strategy<Value = Model> {
    let link = (
        prop::sample::select(vec![
            "sin(X)",
            "tanh(X)^2",
            "max(X, 0.3)",
            "-X / 2",
            "exp(-X^2)",
            "if(X > 0.5, 1, 0)",
        ]),
        0.5..2.0,
    );
    prop::collection::vec(link, 1..5).prop_map(|links: Vec<(&str, f64)>| {
        let line = |(at, (form, rate)): (usize, &(&str, f64))| {
            format!("; dx{0}/dt = {1} - {rate} * x{0}", at + 1, form.replace('X', &format!("x{at}")))
        };
        let lines: String = links.iter().enumerate().map(line).collect();
        crate::common::ron(&format!(r#"Model(equations: "dx0/dt = 1 - x0{lines}", run: (duration: 3))"#))
    })
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_model_runs_the_same_after_each_format(circuit in any_circuit(), equations in any_equations()) {
        let folder = tempfile::tempdir().unwrap();
        for (model, name) in [(&circuit, "a.ron"), (&circuit, "a.cir"), (&equations, "b.ron"), (&equations, "b.ode")] {
            let (before, after) = (store(model), store(&Model::load(model.save(folder.path().join(name)).unwrap()).unwrap()));
            for signal in &before.table().layout().signals {
                let allowed = if name.ends_with("ron") { 0.0 } else { 1e-3 };
                prop_assert!((before.last(&signal.name) - after.last(&signal.name)).abs() <= allowed, "{} in {}", signal.name, name);
            }
        }
    }
}
