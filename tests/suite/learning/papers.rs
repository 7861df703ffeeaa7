//! The claims of the papers. The thresholds come from an independent program, and the seeds were not tuned on.

use astable::{Model, RunOptions, Sweep, Swept};

use crate::common::{figure, ron, with};

const SEEDS: usize = 5;

fn trials(model: &Model, axes: &[&str]) -> Swept {
    let (mut sweep, mut options) = (Sweep::over(axes.iter().copied()), RunOptions::default());
    (sweep.trials, options.seed) = (Some(SEEDS), Some(2027));
    model.sweep(&sweep, &options).unwrap()
}

/// The values of each seed at one point.
fn seeds<'a>(swept: &'a Swept, field: &str, point: usize) -> &'a [f64] {
    &swept.field(field).unwrap()[point * SEEDS..][..SEEDS]
}

fn mean(swept: &Swept, field: &str, point: usize) -> f64 {
    seeds(swept, field, point).iter().sum::<f64>() / SEEDS as f64
}

#[test]
fn shape_from_shading_reproduces() {
    let swept = &trials(&with("shading", &[]), &["hidden=27,20,40,6"]);
    let least = |field| seeds(swept, field, 0).iter().copied().fold(f64::INFINITY, f64::min);
    for (field, bar) in [("test.median", 0.84), ("bars.aligned", 21.0), ("bars.orientation_index", 0.85)] {
        assert!(least(field) >= bar, "{field}: {:?}", seeds(swept, field, 0));
    }
    let bars =
        [("test.median", 0.875), ("test.mean", 0.74), ("test.pooled", 0.74), ("bars.end_stopped", 8.0)];
    for (field, bar) in bars.into_iter().chain([
        ("units.type1", 14.0),
        ("units.type2", 1.5),
        ("units.type3", 0.8),
        ("units.dead", 2.0),
    ]) {
        assert!(mean(swept, field, 0) >= bar, "{field}: {:?}", seeds(swept, field, 0));
    }
    assert!(mean(swept, "units.dead", 0) <= 7.0);
    let [usual, fewer, more, few] = [0, 1, 2, 3].map(|point| mean(swept, "test.median", point));
    assert!((fewer - usual).abs() <= 0.02 && (more - usual).abs() <= 0.02 && few <= usual - 0.03);
    assert!(seeds(swept, "units.bimodal_type2", 0).iter().filter(|count| **count > 0.0).count() >= 4);
    assert!(
        mean(swept, "units.bimodal_others", 0)
            <= 0.03 * (mean(swept, "units.type1", 0) + mean(swept, "units.type3", 0))
    );
    assert!(mean(swept, "shuffled.aligned", 0) < 10.0 && mean(swept, "shuffled.orientation_index", 0) < 0.75);
}

/// The depth and the width without noise and at the most, in each seed; both must change steadily between.
fn trends(swept: &Swept) -> Vec<[[f64; 2]; 2]> {
    let of_seed = |seed| {
        let [depths, widths] = ["fields.depth", "fields.width"]
            .map(|field| [0, 1, 2].map(|noise| seeds(swept, field, noise)[seed]));
        assert!(
            depths[0] > depths[1] && depths[1] > depths[2] && widths[0] < widths[1] && widths[1] < widths[2],
            "{depths:?} {widths:?}"
        );
        [0, 2].map(|noise| [depths[noise], widths[noise]])
    };
    (0..SEEDS).map(of_seed).collect()
}

#[test]
fn surrounds_grow_shallow_and_broad_in_noise_but_need_the_bright_side_teacher() {
    for size in ["12", "20"] {
        let swept = trials(&with("edges_spatial", &[("size", size)]), &["noise=0,0.4,1"]);
        assert!(swept.field("fields.centre_surround").unwrap().iter().all(|share| *share >= 0.9));
        assert!(
            swept.field("output_fields.centre_surround").unwrap()[..2 * SEEDS]
                .iter()
                .all(|share| *share >= 0.9)
        );
        assert!(
            trends(&swept)
                .iter()
                .all(|[clean, noisy]| noisy[0] <= 0.8 * clean[0] && noisy[1] >= 1.25 * clean[1])
        );
    }
    let control = trials(&with("edges_spatial", &[("fixed_side", "1")]), &["noise=0,0.4,1"]);
    assert!(control.field("fields.centre_surround").unwrap().iter().all(|share| *share <= 0.1));
}

#[test]
fn a_one_to_one_readout_needs_no_head_start() {
    let model = ron(r#"Model(train: (
        task: SpatialEdges(chance: 0.2), rule: Backpropagation(rate: 0.003, decay: 0.003), presentations: 150000, schedule: "ramp",
        layers: [(size: 12, unit: "tanh", spread: 0.1), (unit: "tanh", spread: 0.1, connect: OneToOne)],
    ))"#);
    let run = model.train(&RunOptions::default()).unwrap();
    assert_eq!(run.measure("fields").unwrap().number("centre_surround"), Some(1.0));
    assert!((run.measure("fields").unwrap().number("depth").unwrap() - 0.49).abs() < 0.02);
    assert!((run.measure("test").unwrap().number("f1").unwrap() - 0.96).abs() < 0.02);
}

#[test]
fn the_flash_response_is_biphasic_and_slows_in_noise() {
    let swept = trials(&with("edges_temporal", &[]), &["noise=0,0.4,1"]);
    assert!(swept.field("fields.centre_surround").unwrap().iter().all(|is_biphasic| *is_biphasic == 1.0));
    assert!(
        trends(&swept)
            .iter()
            .all(|[clean, noisy]| clean[0] >= 0.9 && clean[1] <= 1.3 && noisy[0] <= 0.6 && noisy[1] >= 2.1)
    );
}

#[test]
fn a_training_has_the_same_bits_on_any_number_of_threads() {
    let model =
        with("shading_multiscale", &[("images", "500"), ("passes", "2"), ("train.test_images", "200")]);
    let [one, two] = [1, 2].map(|threads| crate::common::store_on(&model, threads));
    assert_eq!(one.file.weights(), two.file.weights());
}

#[test]
fn the_figures_have_their_parts() {
    let shading = figure(|options| with("shading", &[]).train(options));
    assert!(
        ["Type 1", "Type 2", "correct", "so many presentations", "type 2", "length", "shuffled"]
            .iter()
            .all(|part| shading.contains(part))
    );
    let edges = figure(|options| with("edges_spatial", &[]).train(options));
    assert!(edges.contains("Mach bands") && edges.contains("after 150000"));
    let flashes = figure(|options| with("edges_temporal", &[]).sweep(&Sweep::over(["noise=0,1"]), options));
    assert!(flashes.contains("time since the flash") && flashes.contains("noise = 1"));
}
