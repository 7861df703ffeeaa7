use std::collections::BTreeMap;
use std::ops::Range;

use super::*;

const STEP: f64 = 1e-4;

/// Measures trains, given as the steps at which each neuron fires, over so many seconds and in bins of 5 ms.
fn firing(trains: &[Vec<u32>], neurons: Range<u32>, window: Window, duration: f64) -> Found {
    let mut volleys = BTreeMap::<u32, Vec<u32>>::new();
    for (train, neuron) in trains.iter().zip(0..) {
        train.iter().for_each(|step| volleys.entry(*step).or_default().push(neuron));
    }
    let mut firing = Firing::new(neurons, window, 5e-3);
    volleys.iter().for_each(|(step, neurons)| firing.observe(f64::from(*step) * STEP, neurons));
    let mut notes = Vec::new();
    Found { outcome: firing.finish("rate", 0.0..duration, &mut notes), notes }
}

fn regular(steps: Range<u32>, period: usize) -> Vec<u32> {
    steps.step_by(period).collect()
}

/// At 10 Hz for 50 s, with gamma-distributed intervals.
fn renewal(noise: &mut Noise, shape: u32) -> Vec<u32> {
    let times = std::iter::successors(Some(-2.0), |time| Some(time + 0.1 * noise.gamma(shape)));
    let within = times.skip_while(|time| *time < 0.0).take_while(|time| *time < 50.0);
    within.map(|time| (time / STEP) as u32).collect()
}

#[test]
fn regular_trains_have_exact_rates() {
    let trains = [regular(0..10_000, 1), regular(0..10_000, 1000), vec![], regular(7..10_000, 500), vec![5]];
    let found = firing(&trains, 1..4, WHOLE, 1.0);
    found.has("mean", 10.0, 1e-12).has("sd", (200.0f64 / 3.0).sqrt(), 1e-12).has_unit("sd", "Hz");
    found.has("count", 30.0, 0.0).has("silent_fraction", 1.0 / 3.0, 1e-12).has("cv", 0.0, 1e-6);
}

#[test]
fn cv_needs_three_intervals() {
    let trains = [vec![0, 10, 900], vec![100, 200, 400, 700]];
    firing(&trains, 0..2, WHOLE, 1.0).has("cv", 0.5, 1e-9);
    firing(&trains, 0..1, WHOLE, 1.0).lacks("cv");
}

#[test]
fn independent_trains_have_the_cv_of_their_intervals_and_little_synchrony() {
    let mut noise = Noise::new(1);
    for (shape, cv) in [(1, 1.0), (4, 0.5)] {
        let trains: Vec<_> = (0..100).map(|_| renewal(&mut noise, shape)).collect();
        let found = firing(&trains, 0..100, WHOLE, 50.0);
        found.has("mean", 10.0, 0.15).has("cv", cv, 0.015).has("synchrony", 0.1, 0.003);
        found.has("sd", cv * (10.0f64 / 50.0).sqrt(), 0.2 * cv * 0.45);
    }
}

#[test]
fn lockstep_is_full_synchrony_and_silent_neurons_dilute_it() {
    let mut trains = vec![renewal(&mut Noise::new(2), 1); 10];
    trains.resize(40, Vec::new());
    firing(&trains, 0..10, skip(1.0), 50.0).has("synchrony", 1.0, 1e-12);
    firing(&trains, 0..40, skip(1.0), 50.0).has("synchrony", 0.5, 1e-12);
    firing(&trains, 10..40, skip(1.0), 50.0).has("mean", 0.0, 0.0).lacks("synchrony").lacks("cv");
}

#[test]
fn spikes_on_edges_fall_in_the_later_bin_and_a_part_of_a_bin_is_left_out() {
    // On the first and on the last step of every other bin, and then in a last, short one.
    let mut trains = [regular(0..1_000_000, 100), regular(49..1_000_000, 100)];
    trains[0].push(1_000_010);
    firing(&trains, 0..2, skip(0.3), 100.002).has("synchrony", 1.0, 1e-12);
    for edge in (1..300).map(|edge| f64::from(edge) / 100.0) {
        let window = Window { from: edge, to: edge + 0.07 };
        firing(&[regular(0..40_000, 100)], 0..1, window, 4.0).has("count", 7.0, 0.0).has("mean", 100.0, 1e-9);
    }
}

#[test]
fn a_window_beyond_the_record_is_told() {
    let trains = [regular(0..10_000, 1000)];
    let found = firing(&trains, 0..1, skip(2.0), 1.0);
    found.lacks("mean").lacks("silent_fraction").lacks("synchrony").says("rate: nothing to measure");
    firing(&trains, 0..1, Window { from: 0.5, to: 3.0 }, 1.0).has("mean", 10.0, 1e-9).says("stops there");
}

#[test]
fn a_mean_rate_is_a_time_average() {
    let ramp = lines(4.0, 4, |time| [time, 0.0]);
    measure(MeanRate::new(input(0), skip(2.0)), &ramp).has("mean", 3.0, 1e-12).has_unit("mean", "V");
}

#[test]
fn weights_are_summed_up_and_listed() {
    let found = |values: &[f64]| {
        let [sources, targets] = [1.0, 2.0].map(|neuron| vec![neuron; values.len()]);
        Found { outcome: weights("w", "S", sources, targets, values.into()), notes: Vec::new() }
    };
    let two = found(&[5.0, -1.0]);
    two.has("mean", 2.0, 0.0).has("sd", 3.0, 0.0).has("min", -1.0, 0.0).has("max", 5.0, 0.0);
    two.has("count", 2.0, 0.0).has_unit("max", "S");
    assert_eq!([two.column("target"), two.column("weight")], [[2.0, 2.0], [5.0, -1.0]]);
    found(&[]).has("count", 0.0, 0.0).lacks("mean").lacks("min");
}
