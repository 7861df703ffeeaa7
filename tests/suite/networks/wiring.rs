//! Each way of connecting, seen through the `Weights` measure.

use std::collections::BTreeSet;

use astable::Model;

use crate::common::{assert_near, mean_and_deviation, store};

fn model(source: &str, target: &str, projection: &str) -> String {
    format!(
        r#"Model(network: (
            populations: {{ "a": (neuron: "sigmoid", {source}), "b": (neuron: "sigmoid", {target}) }},
            projections: [(name: "p", from: "a.r", {projection})]),
           measures: {{ "weights": Weights("p") }}, run: (duration: 1, step: 1))"#
    )
}

fn synapses(source: &str, target: &str, projection: &str) -> Vec<(usize, usize, f64)> {
    let stored = store(&crate::common::ron(&model(source, target, projection)));
    let synapses = stored.synapses("weights");
    assert_eq!(stored.run.synapses, synapses.len() as u64);
    assert_eq!(
        synapses.iter().map(|synapse| (synapse.0, synapse.1)).collect::<BTreeSet<_>>().len(),
        synapses.len()
    );
    synapses
}

fn degrees(synapses: &[(usize, usize, f64)], size: usize) -> [Vec<f64>; 2] {
    let mut degrees = [vec![0.0; size], vec![0.0; size]];
    for (source, target, _) in synapses {
        degrees[0][*source] += 1.0;
        degrees[1][*target] += 1.0;
    }
    degrees
}

#[test]
fn a_fixed_probability_gives_binomial_degrees_and_independent_weights() {
    let found = synapses(
        "size: 1000",
        "size: 1000",
        r#"to: "b.input", connect: Probability(0.2), weight: "normal(3, 2)""#,
    );
    for degrees in degrees(&found, 1000) {
        let (mean, deviation) = mean_and_deviation(&degrees);
        assert_near(mean, 200.0, 0.01);
        assert_near(deviation, 160.0_f64.sqrt(), 0.08);
    }
    let (mean, deviation) = mean_and_deviation(&found.iter().map(|synapse| synapse.2).collect::<Vec<_>>());
    assert_near(mean, 3.0, 0.01);
    assert_near(deviation, 2.0, 0.01);
}

#[test]
fn a_fixed_in_degree_is_exact_and_even_over_the_other_neurons() {
    let found =
        synapses("size: 500", "", r#"to: "a.input", connect: InDegree(100), self_connections: false"#);
    let [sent, received] = degrees(&found, 500);
    assert!(
        received.iter().all(|degree| *degree == 100.0) && found.iter().all(|synapse| synapse.0 != synapse.1)
    );
    assert_near(mean_and_deviation(&sent).1, 80.0_f64.sqrt(), 0.1);
}

#[test]
fn slices_pair_off_in_order() {
    let found = synapses(
        "size: 2",
        "size: 9",
        r#"to: "b[5:7].input", connect: OneToOne, weight: "10 * pre.index + post.index""#,
    );
    assert_eq!(found, [(0, 5, 5.0), (1, 6, 16.0)]);
}

#[test]
fn kernels_measure_distance_on_lines_rings_and_grids() {
    let onto_first = |source: &str, target: &str, radius: f64| {
        let found = synapses(
            source,
            target,
            &format!(r#"to: "b[0].input", connect: Kernel({radius}), weight: "distance^2""#),
        );
        found.iter().map(|synapse| (synapse.0, (4.0 * synapse.2).round() / 4.0)).collect::<Vec<_>>()
    };
    assert_eq!(onto_first("size: 9", "size: 9", 2.0), [(0, 0.0), (1, 1.0), (2, 4.0)]);
    assert_eq!(onto_first("size: 9", "size: 9, layout: Ring", 1.0), [(0, 0.0), (1, 1.0), (8, 1.0)]);
    assert_eq!(
        onto_first("size: 4", "size: 4, layout: Ring", 99.0),
        [(0, 0.0), (1, 1.0), (2, 4.0), (3, 1.0)]
    );
    assert_eq!(
        onto_first("size: 12, layout: Grid(4)", "size: 12, layout: Grid(4)", 1.5),
        [(0, 0.0), (1, 1.0), (4, 1.0), (5, 2.0)]
    );
    assert_eq!(
        onto_first("size: 9, layout: Torus", "size: 9, layout: Torus", 1.0),
        [(0, 0.0), (1, 1.0), (2, 1.0), (3, 1.0), (6, 1.0)]
    );
    assert_eq!(onto_first("size: 3", "size: 6", 3.0), [(0, 0.25), (1, 6.25)]);

    let ring = "size: 4000, layout: Ring";
    let found = synapses(
        ring,
        ring,
        r#"to: "b.input", connect: Kernel(radius: 3, probability: "1 / (1 + distance)"), weight: "distance""#,
    );
    for (distance, expected) in [(0.0, 4000.0), (1.0, 4000.0), (3.0, 2000.0)] {
        assert_near(found.iter().filter(|synapse| synapse.2 == distance).count() as f64, expected, 0.06);
    }
}

#[test]
fn matrices_and_lists_come_from_files_and_stay_with_the_result() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("matrix.csv"), "0,1.5,0\n-2,0,3\n").unwrap();
    std::fs::write(folder.path().join("list.csv"), "Post;Pre;Weight\n1;2;3\n0;1;1,5\n1;0;-2\n").unwrap();
    for connect in [r#"Matrix("matrix.csv")"#, r#"List("list.csv")"#] {
        let path = folder.path().join("model.ron");
        std::fs::write(
            &path,
            model("size: 3", "size: 2", &format!(r#"to: "b.input", connect: {connect}, weight: 2"#)),
        )
        .unwrap();
        let stored = store(&Model::load(path).unwrap());
        assert_eq!(stored.synapses("weights"), [(0, 1, -4.0), (1, 0, 3.0), (2, 1, 6.0)]);
        assert_eq!(
            store(&Model::load(stored.file.path()).unwrap()).synapses("weights"),
            stored.synapses("weights")
        );
    }
}

#[test]
fn a_sparse_kernel_is_sized_by_the_synapses_that_it_keeps() {
    let sheet = "size: 1600, layout: Torus";
    let text = model(
        sheet,
        sheet,
        r#"to: "b.input", connect: Kernel(radius: 19, probability: "exp(-distance / 2)")"#,
    );
    let model = crate::common::ron(&text);
    let summary = model.check().unwrap();
    assert_near(summary.synapses as f64, store(&model).run.synapses as f64, 0.1);
    assert!(summary.clock.unwrap().memory < 2e6);
}

#[test]
fn all_to_all_without_self_connections_needs_no_matrix() {
    let model = crate::common::network(
        r#"neurons: { "cell": (equations: "r = index", params: { "input": 0 }) }, populations: { "cells": (neuron: "cell", size: 3000) },
           projections: [(from: "cells[1000:2000].r", to: "cells[500:].input", connect: AllToAll, weight: 2, self_connections: false)]"#,
        r#"record: ["cells[500:].input"], run: (duration: 1, step: 1)"#,
    );
    assert!(model.check().unwrap().clock.unwrap().memory < 1e6);
    let stored = store(&model);
    let others = |target| (1000..2000).filter(|source| *source != target).map(f64::from).sum::<f64>();
    assert_eq!(
        stored.last_row("cells[500:].input"),
        (500..3000).map(|target| 2.0 * others(target)).collect::<Vec<_>>()
    );
    assert_eq!(stored.run.synapses, 2500 * 1000 - 1000);
}
