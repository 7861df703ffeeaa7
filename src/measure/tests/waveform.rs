use super::*;

fn waveform(pieces: &Pieces, window: Window, level: Option<f64>) -> Found {
    measure(Waveform::new(input(0), window, level), pieces)
}

#[test]
fn a_sine_matches_its_closed_forms_however_it_is_cut() {
    let signals = |time: f64| [1.0 + 2.0 * sine(time - 0.1, 0.5), 0.0];
    for pieces in [quartics(6.0, 0.047, signals), lines(6.0, 60_013, signals)] {
        let window = Window { from: 1.0, to: 5.0 };
        let found = waveform(&pieces, window, None);
        found.has("period", 0.5, 1e-6).has("frequency", 2.0, 1e-5).has_unit("frequency", "Hz");
        found.has("duty", 0.5, 1e-5).has("high", 0.25, 1e-5).has("level", 1.0, 1e-5).has(
            "crossings",
            16.0,
            0.0,
        );
        found.has("mean", 1.0, 1e-5).has("rms", 3f64.sqrt(), 1e-5);
        found.has("min", -1.0, 1e-5).has("max", 3.0, 1e-5).has("peak_to_peak", 4.0, 1e-5);
        assert!((found.column("at")[0] - 1.1).abs() < 1e-5);
        assert_eq!(found.column("rising")[..2], [1.0, 0.0]);
        assert!(found.notes.is_empty());
        waveform(&pieces, window, Some(2.0)).has("duty", 1.0 / 3.0, 1e-5);
        waveform(&pieces, window, Some(2.98)).has("crossings", 16.0, 0.0);
        waveform(&pieces, window, Some(3.5)).has("crossings", 0.0, 0.0).lacks("period");
    }
}

#[test]
fn jumps_are_crossings() {
    let found = waveform(&steps([(0.75, [0.0; 2]), (0.25, [4.0; 2])].repeat(5)), WHOLE, None);
    found.has("period", 1.0, 0.0).has("duty", 0.25, 0.0).has("mean", 1.0, 0.0).has("rms", 2.0, 0.0);
}

#[test]
fn noise_adds_no_crossings() {
    let mut noise = Noise::new(3);
    let pieces = lines(20.25, 50_000, |time| [sine(time, 1.0) + 0.04 * noise.normal(), 0.0]);
    waveform(&pieces, skip(0.25), None).has("crossings", 40.0, 0.0).has("period", 1.0, 1e-3);
}

#[test]
fn a_late_oscillator_comes_out_right() {
    for onset in [8.0, 8.19, 10.0, 12.285, 14.0] {
        let wave = |time: f64| {
            if time < onset { 0.01 * sine(time, 0.03) } else { 2.0 - 2.0 * sine(time - onset + 0.25, 1.0) }
        };
        let found = waveform(&lines(30.0, 30_000, |time| [wave(time), 0.0]), WHOLE, None);
        found.has("level", 1.995, 1e-4).has("period", 1.0, 1e-6).has("duty", 0.5, 1e-3);
        assert!((found.column("at")[0] - onset - 0.25).abs() < 1e-3);
        assert!(found.notes.is_empty());
    }
}

#[test]
fn crossings_given_up_for_a_better_level_are_noted() {
    let pieces =
        lines(40.0, 40_000, |time| [(1.0 + sine(time, 1.0)) * if time < 20.0 { 1.0 } else { 1.5 }, 0.0]);
    waveform(&pieces, WHOLE, None).has("level", 1.5, 1e-6).says("are left out");
}

#[test]
fn a_constant_has_no_period() {
    let constant = waveform(&quartics(10.0, 0.1, |_| [3.3; 2]), WHOLE, None);
    constant.lacks("period").lacks("duty").has("crossings", 0.0, 0.0).has("rms", 3.3, 1e-9);
    assert!(constant.notes.is_empty());
    let ripple = quartics(10.0, 0.1, |time| [12.0 + 1e-3 * sine(time, 1.0); 2]);
    waveform(&ripple, WHOLE, None).lacks("period").says("give `level`");
    waveform(&ripple, WHOLE, Some(12.0)).has("period", 1.0, 1e-5);
    waveform(&ripple, skip(11.0), None).lacks("max").lacks("level").says("lower `skip`");
}
