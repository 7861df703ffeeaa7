use std::f64::consts::FRAC_2_PI;

use super::*;

#[test]
fn sines_match_their_closed_forms_however_they_are_cut() {
    for (middle, amplitude) in [(4.4, 4.3), (-0.07, 0.005), (0.0, 1e-12)] {
        let signals = |time: f64| opposed(middle, amplitude * sine(time - 0.3, 2.0));
        for pieces in [quartics(21.0, 0.23, signals), lines(21.0, 20_011, signals)] {
            let found = dominance(&pieces, Window { from: 10.0, to: 20.0 }, None);
            found.is("alternation").has("period", 2.0, 1e-5).has("count", 9.0, 0.0);
            found.has("left_mean", 1.0, 1e-5).has("right_mean", 1.0, 1e-5).lacks("gamma_shape");
            found.has("margin", 0.2 * amplitude, 1e-4 * amplitude).has(
                "left_level",
                middle,
                1e-5 * amplitude,
            );
            found.has("mixed_fraction", FRAC_2_PI * 0.1f64.asin(), 1e-3);
            found.has("rectangularity", FRAC_2_PI * 0.9f64.acos(), 3e-3);
            assert!((found.column("onset")[0] - 10.3).abs() < 1e-5);
            assert_eq!(found.column("side")[..2], [0.0, 1.0]);
            assert!(found.notes.is_empty());
        }
    }
}

#[test]
fn trapezoids_match_their_closed_forms() {
    let corners = [(0.0, [0.0, 1.0]), (0.2, [1.0, 0.0]), (1.0, [1.0, 0.0]), (1.2, [0.0, 1.0])];
    let cycle = |count: i32| corners.map(|(time, values)| (time + 3.0 * f64::from(count), values));
    let pieces = table(&(-4..2).flat_map(cycle).collect::<Vec<_>>());
    for (margin, tolerance) in [(None, 1e-9), (Some(0.1), 1e-12)] {
        let found = dominance(&pieces, Window { from: -9.0, to: 3.0 }, margin);
        found.is("alternation").has("period", 3.0, 1e-12).has("left_mean", 1.0, 1e-12).has(
            "right_mean",
            2.0,
            1e-12,
        );
        found.has("mixed_fraction", 0.04 / 3.0, tolerance).has("rectangularity", 1.0 - 0.36 / 3.0, 1e-9);
        found.has("left_level", 1.0 / 3.0, 1e-12).has("right_level", 2.0 / 3.0, 1e-12);
    }
}

#[test]
fn a_switch_is_timed_at_the_last_crossing_whatever_the_margin() {
    let leads = [1.0, -0.05, 0.04, -0.03, -1.0, 0.02, -0.5, 0.03, 1.0, -1.0];
    let pieces = steps(leads.map(|lead| (1.0, [lead, 0.0])));
    for margin in [None, Some(0.06), Some(0.9)] {
        let found = dominance(&pieces, WHOLE, margin);
        assert_eq!((found.column("onset"), found.column("duration")), (&[3.0, 7.0][..], &[4.0, 2.0][..]));
    }
}

#[test]
fn early_ripples_fall_below_the_final_margin() {
    let pieces = quartics(20.0, 0.01, |time| {
        opposed(0.0, if time < 5.0 { 0.01 * sine(time, 0.1) } else { sine(time, 2.0) })
    });
    dominance(&pieces, skip(0.0), None).is("alternation").has("period", 2.0, 1e-6).has("count", 13.0, 0.0);
}

#[test]
fn a_tie_treats_both_sides_alike() {
    let cycle = [(1.0, [1.0, 0.0]), (0.5, [0.0, 0.0]), (1.0, [0.0, 1.0]), (0.5, [0.0, 0.0])];
    let found = dominance(&steps(cycle.repeat(4)), WHOLE, Some(1e-6));
    found.has("left_mean", 1.5, 0.0).has("right_mean", 1.5, 0.0).has("mixed_fraction", 1.0 / 3.0, 1e-12);
}

#[test]
fn noise_adds_no_switches() {
    let mut noise = Noise::new(1);
    let pieces =
        lines(20.5, 40_000, |time| opposed(0.0, sine(time, 2.0)).map(|value| value + 0.03 * noise.normal()));
    dominance(&pieces, skip(0.5), None).is("alternation").has("count", 19.0, 0.0).has("period", 2.0, 0.003);
}

#[test]
fn gamma_durations_are_recovered_and_unequal_sides_are_not_correlated() {
    for right_mean in [1.0, 3.0] {
        let mut noise = Noise::new(2);
        let holds = [(1.0, [1.0, 0.0]), (right_mean, [0.0, 1.0])].repeat(5000);
        let pieces = steps(holds.into_iter().map(|(mean, values)| (mean * noise.gamma(4), values)));
        let found = dominance(&pieces, WHOLE, None);
        found.is("alternation").has("count", 9998.0, 0.0).has("serial_correlation", 0.0, 0.03);
        found.has("right_mean", right_mean, 0.03 * right_mean).has("rectangularity", 1.0, 1e-9);
        if right_mean == 1.0 {
            // The variance of the logarithm is the trigamma function of the shape.
            found.has("gamma_shape", 4.0, 0.15).has("lognormal_sigma", 0.283823f64.sqrt(), 0.015);
            found.has("cv", 0.5, 0.015).has("skew", 1.0, 0.12);
        }
    }
}

#[test]
fn what_cannot_be_measured_says_why() {
    let pieces = lines(5.0, 100, |time| opposed(0.0, if time == 4.0 { f64::NAN } else { sine(time, 1.0) }));
    for (window, words) in [
        (
            skip(10.0),
            "probe: nothing to measure: `skip` is 10 s but the record runs from 0 s to 5 s; lower `skip`",
        ),
        (Window { from: 2.0, to: 1.0 }, "`until` (1 s) is not after `skip` (2 s)"),
        (WHOLE, "v(a) is not a finite number near 3.95 s"),
    ] {
        let found = dominance(&pieces, window, None);
        found.is("undetermined").says(words).has("count", 0.0, 0.0).lacks("period").lacks("left_level");
        found.lacks("mixed_fraction").lacks("rectangularity");
    }
    dominance(&Pieces::new(), WHOLE, None).is("undetermined").says("the record is empty");
}
