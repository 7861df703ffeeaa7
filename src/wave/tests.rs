use super::*;
use crate::model::{Model, flatten};

fn try_wave(text: &str) -> Result<Wave, Mistake> {
    let model = format!(r#"(circuit: (elements: {{"v": Voltage(plus: "a", minus: "0", wave: {text})}}))"#);
    let (netlist, mistakes) = flatten(&Model::from_ron(&model).unwrap());
    assert_eq!(mistakes, []);
    Wave::new(netlist.elements[0].1.item("wave").unwrap(), netlist.key)
}

fn values<const N: usize>(text: &str, times: [f64; N]) -> [f64; N] {
    let wave = try_wave(text).unwrap();
    times.map(|time| wave.segment(time).value(time))
}

/// The values at the first corners, checking on the way that the segments join.
fn samples(wave: &Wave, count: usize) -> Vec<f64> {
    let mut time = 0.0;
    let next = || {
        let segment = wave.segment(time);
        assert!(segment.until > time && !segment.jumps_to(&wave.segment(segment.until), segment.until));
        segment.value(std::mem::replace(&mut time, segment.until))
    };
    std::iter::repeat_with(next).take(count).collect()
}

fn covariance(samples: &[f64], mean: f64, lag: usize) -> f64 {
    samples.iter().zip(&samples[lag..]).map(|(a, b)| (a - mean) * (b - mean)).sum::<f64>()
        / samples.len() as f64
}

#[test]
fn noise_has_its_variance_and_forgets_exponentially() {
    let samples = samples(&try_wave("Noise(deviation: 2, correlation: 0.03, mean: 5)").unwrap(), 400_000);
    for lag in [0, 1, 3, 10, 20, 64, 512] {
        let found = covariance(&samples, 5.0, lag) / 4.0;
        assert!((found - (-0.1 * lag as f64).exp()).abs() < 0.025, "{found} at lag {lag}");
    }
    // The steps of a Markov process have the same variance wherever they fall among the halvings.
    for phase in [0, 1, 255, 256, 511] {
        let steps: Vec<f64> =
            samples.windows(2).skip(phase).step_by(512).map(|pair| pair[1] - pair[0]).collect();
        let ratio = covariance(&steps, 0.0, 0) / (8.0 * (1.0 - (-0.1_f64).exp()));
        assert!((ratio - 1.0).abs() < 0.2, "{ratio} at {phase}");
    }
}

#[test]
fn noise_with_no_correlation_has_independent_samples() {
    let samples = samples(&try_wave("Noise(deviation: 1, correlation: 0, step: 0.1)").unwrap(), 100_000);
    assert!((covariance(&samples, 0.0, 0) - 1.0).abs() < 0.02 && covariance(&samples, 0.0, 1).abs() < 0.02);
}

#[test]
fn noise_is_the_same_in_any_order_and_on_any_thread() {
    let wave = try_wave("Noise(deviation: 1, correlation: 1)").unwrap();
    let at = |time| wave.segment(time).value(time);
    let forwards = [0.0, 3.33, 1e6].map(at);
    let backwards = std::thread::scope(|scope| scope.spawn(|| [1e6, 3.33, 0.0].map(at)).join().unwrap());
    assert!(forwards.iter().eq(backwards.iter().rev()) && wave.initial_value() == forwards[0]);
}

#[test]
fn absurd_waves_are_refused() {
    for (text, words) in [
        ("Noise(deviation: 1, correlation: 0)", "needs a `step`"),
        ("Noise(deviation: 1, correlation: 1, step: 1e-300)", "one correlation time"),
        ("Noise(deviation: 1, correlation: 1e-12)", "every 100 fs"),
        ("Table([])", "no rows"),
        ("Table([(0, 0), (2, 1), (1, 1)])", "row 3 is earlier"),
    ] {
        let mistake = try_wave(text).and_then(|wave| wave.check_duration(1.0)).unwrap_err();
        assert!(mistake.message.contains(words), "{mistake:?}");
    }
}

#[test]
fn protocols_are_dark_until_their_delay_and_then_repeat() {
    assert_eq!(
        values("OnOff(level: 3, on: 1, off: 2, delay: 5)", [4.9, 5.0, 6.0, 7.9, 8.0, 305.5]),
        [0., 3., 0., 0., 3., 3.]
    );
    assert_eq!(
        values("Flicker(level: 2, frequency: 10, duty: 0.2)", [0.01, 0.03, 7.01, 7.05]),
        [2., 0., 2., 0.]
    );
    assert_eq!(values("Flicker(level: 2, frequency: 10, duty: 0)", [0.0, 0.05, 0.1]), [0.0; 3]);
    assert_eq!(values("Flicker(level: 2, frequency: 10, duty: 1)", [0.0, 0.05, 0.3]), [2.0; 3]);
    let swap = "EyeSwap(first: 1, second: 2, interval: 3, delay: 1";
    assert_eq!(values(&format!("{swap})"), [0.5, 1.0, 3.9, 4.0, 7.0, 10.7]), [0., 1., 1., 2., 1., 2.]);
    assert_eq!(
        values(&format!("{swap}, flicker: 1)"), [0.2, 1.2, 1.7, 4.2, 4.7, 7.2]),
        [0., 1., 0., 2., 0., 1.]
    );
}

#[test]
fn a_table_is_joined_by_lines_and_level_beyond_its_ends() {
    assert_eq!(values(r#"Table([(1, "2 V"), ["3000 ms", 6]])"#, [0.0, 2.0, 9.0]), [2.0, 4.0, 6.0]);
}
