use super::*;

fn judge(window: Window, signals: impl Fn(f64) -> [f64; 2]) -> Found {
    let [coarse, fine] = [quartics(20.0, 0.05, &signals), lines(20.0, 4001, &signals)];
    let found = dominance(&coarse, window, None);
    dominance(&fine, window, None).is(found.outcome.text("regime").unwrap());
    found
}

fn relaxation(time: f64, period: f64) -> f64 {
    4.37 * (20.0 * sine(time, period)).tanh()
}

#[test]
fn slow_oscillations_are_recognised_at_any_phase() {
    for period in [0.7, 2.252994, 3.5] {
        for delay in (0..12).map(|step| period * f64::from(step) / 12.0) {
            judge(skip(10.0), |time| opposed(4.4, relaxation(time + delay, period))).is("alternation");
            judge(skip(10.0), |time| opposed(4.4, sine(time + delay, period))).is("alternation");
            judge(skip(10.0), |time| [relaxation(time + delay, period); 2]).is("in_phase");
            judge(skip(10.0), |time| [1.0, 0.3].map(|size| size * sine(time + delay, period))).is("in_phase");
        }
    }
}

#[test]
fn solver_error_after_a_transient_is_fusion() {
    for (level, window) in [(3.9667, skip(10.0)), (3.9667, WHOLE), (0.0, skip(10.0))] {
        let signals = |time: f64| opposed(level, 4.5 * (-3.0 * time).exp() + 9e-4 * sine(time, 0.9));
        judge(window, signals).is("fusion").has("count", 0.0, 0.0).lacks("period");
    }
    judge(WHOLE, |_| [0.0; 2]).is("fusion").has("mixed_fraction", 1.0, 0.0).lacks("rectangularity");
}

#[test]
fn ringing_is_judged_by_how_it_ends() {
    let ringing = |decay: f64, lasting: f64| {
        let signals = |time: f64| opposed(3.9667, (lasting + (-time / decay).exp()) * sine(time, 1.0 / 58.0));
        dominance(&quartics(20.0, 0.003, signals), skip(10.0), None)
    };
    ringing(1.0, 0.0).is("fusion");
    ringing(3.0, 0.0).is("fusion");
    ringing(15.0, 0.0).is("undetermined").says("shrinking");
    ringing(80.0, 0.0).is("undetermined").says("shrinking");
    ringing(4.0, 0.1).is("alternation").has("period", 1.0 / 58.0, 1e-7);
    ringing(-15.0, 0.0).is("alternation");
}

#[test]
fn a_few_shrinking_cycles_are_not_alternation() {
    for period in [2.0, 3.5, 5.0] {
        judge(skip(10.0), |time| opposed(1.0, (-time / 20.0).exp() * sine(time, period))).is("undetermined");
    }
    judge(WHOLE, |time| [(-time / 20.0).exp() * sine(time, 1.0); 2]).is("undetermined");
}

#[test]
fn the_end_of_the_record_decides() {
    let stopping =
        |at: f64, rest: f64| move |time| opposed(4.4, if time < at { relaxation(time, 2.0) } else { rest });
    judge(WHOLE, stopping(16.0, 0.0)).is("fusion").says("not a lasting alternation");
    judge(WHOLE, stopping(12.0, 4.0)).is("winner_take_all");
    judge(WHOLE, stopping(18.0, 4.0)).is("undetermined").says("paused or stopped");
    judge(WHOLE, |time| opposed(4.4, if time < 15.0 { 0.0 } else { relaxation(time, 2.0) }))
        .is("alternation");
}

#[test]
fn a_lasting_lead_wins() {
    judge(WHOLE, |_| [1.0, 0.0]).is("winner_take_all").has("mixed_fraction", 0.0, 1e-12);
    judge(WHOLE, |time| opposed(0.5, 0.6 * (-time).exp() - 0.5)).is("winner_take_all");
    judge(skip(10.0), |time| [5.0 + sine(time, 1.0), 0.0]).is("winner_take_all");
}

#[test]
fn short_records_say_so() {
    judge(WHOLE, |time| opposed(4.4, relaxation(time + 5.0, 32.0)))
        .is("undetermined")
        .says("too few switches");
    judge(skip(19.5), |time| opposed(4.4, relaxation(time + 0.7, 3.0)))
        .is("undetermined")
        .says("lower `skip`");
    judge(WHOLE, |time| [1.0 + 0.1 * time, 0.0]).is("undetermined").says("not settled");
    judge(WHOLE, |time| opposed(1.0, (-time / 15.0).exp())).is("undetermined").says("not settled");
    judge(WHOLE, |time| [time; 2]).is("undetermined");
}

#[test]
fn a_small_oscillation_hidden_by_the_start_is_not_fusion() {
    let signals = |time: f64| opposed(4.0, 4.0 * (-5.0 * time).exp() + 0.05 * sine(time, 0.9));
    judge(WHOLE, signals).is("undetermined").says("lower `margin`");
    judge(skip(2.0), signals).is("alternation");
}

#[test]
fn noise_alone_is_not_alternation() {
    for seed in 0..10 {
        for (levels, regime) in [([0.5, 0.5], "fusion"), ([1.0, 0.0], "winner_take_all")] {
            let mut noise = Noise::new(seed);
            let pieces = lines(20.0, 2000, |_| levels.map(|level| level + 0.03 * noise.normal()));
            dominance(&pieces, WHOLE, None).is(regime);
        }
    }
}

#[test]
fn noisy_alternation_is_alternation_wherever_the_record_ends() {
    for seed in 0..100 {
        let mut noise = Noise::new(seed);
        let (mut side, mut next) = (1.0, 0.0);
        let pieces = lines(30.0, 1500, |time| {
            if time >= next {
                (side, next) = (-side, time + noise.gamma(3));
            }
            opposed(0.5, 0.5 * side).map(|value| value + 0.08 * noise.normal())
        });
        dominance(&pieces, WHOLE, None).is("alternation");
    }
}
