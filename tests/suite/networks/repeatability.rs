//! What must not change a result.

use astable::{Bundled, Model, RunOptions};

use crate::common::{network, store, store_on, with};

/// Noise, drawn parameters, scattered delays, plasticity and rate projections, across several blocks.
const MIXED: &str = r#"
    neurons: { "cell": (
        equations: "dv/dt = (drive + feedback - v + g + 0.2 * ou(5 ms)) / 10 ms + xi * sqrt(5 Hz) + 0.01 * poisson(1 kHz); dg/dt = -g / 5 ms",
        params: { "drive": "uniform(0.8, 1.2)", "feedback": 0 },
        spike: (when: "v > 1", then: "v = uniform(0, 0.1)", refractory: "1 ms")) },
    populations: { EXTRA "cells": (neuron: "cell", size: 3000), "pool": (neuron: "sigmoid", size: 600) },
    projections: [
        (from: "cells", to: "cells.g", connect: Probability(0.02), weight: "normal(0, 0.05)", delay: "uniform(0 ms, 3 ms)"),
        (from: "cells", to: "cells.g", connect: InDegree(300), weight: -0.002),
        (from: "cells[100:900]", to: "cells[700:].g", connect: InDegree(10), weight: 0.05, synapse: "stdp", name: "plastic"),
        (from: "cells", to: "pool.r", connect: InDegree(20), weight: 0.01),
        (from: "pool.r", to: "pool.input", connect: AllToAll, weight: "normal(0, 0.05)"),
        (from: "pool[100:].r", to: "pool.input", connect: AllToAll, weight: -0.001, self_connections: false),
        (from: "pool.r", to: "cells.feedback", connect: InDegree(3), weight: 0.05, delay: "1 ms"),
    ]"#;

fn mixed(extra: &str, rest: &str) -> Model {
    let measures = r#"measures: { "weights": Weights("plastic"), "mean": Mean("pool.r") }, run: (duration: "50 ms", step: "0.1 ms")"#;
    network(&MIXED.replace("EXTRA", extra), &format!("{rest} {measures}"))
}

#[test]
fn threads_recordings_and_other_populations_change_no_bit() {
    let first = store_on(&mixed("", ""), 1);
    assert!(first.spikes("cells").len() > 3000);
    let other = r#""another": (neuron: "poisson", size: 300, params: { "rate": "uniform(0 Hz, 9 Hz)" }),"#;
    for (model, threads) in [
        (mixed("", ""), 2),
        (mixed(other, ""), 1),
        (mixed("", r#"record: ["cells[5:700].v", "pool[3].input"],"#), 2),
    ] {
        let again = store_on(&model, threads);
        assert_eq!(again.run.threads, threads.min(std::thread::available_parallelism().unwrap().get()));
        assert!(again.spikes("cells") == first.spikes("cells") && again.run.measures == first.run.measures);
    }
    assert!(store(&mixed("", "seed: 1,")).spikes("cells") != first.spikes("cells"));
}

#[test]
fn every_bundled_network_repeats_from_its_result() {
    for Bundled { name, .. } in Bundled::ALL.iter().filter(|bundled| {
        ["network:", "run:"].iter().all(|part| bundled.text.contains(part))
            && !bundled.text.contains("subcircuits")
    }) {
        let mut model = with(name, &[("run.duration", "300 ms")]);
        model
            .set("n", "1500")
            .or_else(|_| model.set("coupling", "0.3"))
            .or_else(|_| model.set("image", "3"))
            .unwrap();
        let folder = tempfile::tempdir().unwrap();
        let mut options = RunOptions::storing(folder.path().join("first.h5"));
        options.seed = Some(7);
        let output = model.run(&options).unwrap().output.unwrap();
        let (first, again) =
            (astable::ResultFile::open(&output).unwrap(), store(&Model::load(&output).unwrap()));
        assert_eq!(first.model(), again.file.model());
        let contents = |file: &astable::ResultFile| {
            let spikes = file.spikes().iter().map(|spikes| spikes.read(0..spikes.count()).unwrap());
            format!(
                "{:?}",
                (
                    spikes.collect::<Vec<_>>(),
                    file.tables()
                        .iter()
                        .map(|table| table.read(0, 0..table.rows()).unwrap())
                        .collect::<Vec<_>>()
                )
            )
        };
        assert!(contents(&first).len() > 100 && contents(&first) == contents(&again.file), "{name}");
    }
}
