//! The measures that give one value.

use std::f64::consts::PI;

use super::*;
use Direction::{Either, Falling, Rising};

fn crossing(level: f64, direction: Direction, nth: Nth, after: f64) -> Moment {
    Moment::Crossing { signal: input(0), level, direction, nth, after }
}

fn nth(level: f64, direction: Direction, number: u64) -> Moment {
    crossing(level, direction, Nth::Number(number), f64::NEG_INFINITY)
}

fn sine_and_parabola() -> [Pieces; 2] {
    let signals = |time: f64| [sine(time, 12.0), time * time];
    [quartics(36.5, 0.7, signals), lines(36.5, 100_003, signals)]
}

#[test]
fn moments_of_a_sine() {
    for pieces in sine_and_parabola() {
        for (moment, expected) in [
            (nth(0.5, Rising, 1), 1.0),
            (nth(0.5, Falling, 2), 17.0),
            (nth(0.5, Either, 3), 13.0),
            (nth(0.0, Rising, 1), 12.0),
            (crossing(0.5, Rising, Nth::Number(1), 1.01), 13.0),
            (crossing(0.5, Either, Nth::Last, 0.0), 29.0),
            (Moment::At(7.0), 7.0),
        ] {
            measure(When::new(moment.clone()), &pieces).has("value", expected, 1e-5).has_unit("value", "s");
            measure(Find::new(input(1), moment.clone()), &pieces).has("value", expected * expected, 1e-4);
            measure(Find::slope(input(1), moment), &pieces)
                .has("value", 2.0 * expected, 1e-3)
                .has_unit("value", "V/s");
        }
        measure(Interval::new(nth(0.5, Rising, 2), nth(0.5, Falling, 1)), &pieces).has("value", -8.0, 1e-5);
    }
}

#[test]
fn moments_that_never_come_say_why() {
    let [pieces, _] = sine_and_parabola();
    measure(When::new(nth(2.0, Rising, 1)), &pieces).lacks("value").says("v(a) never rises through 2 V");
    measure(When::new(nth(0.5, Falling, 4)), &pieces)
        .lacks("value")
        .says("3 times, so there is no crossing number 4");
    measure(Find::new(input(0), Moment::At(40.0)), &pieces).lacks("value").says("runs from 0 s to 36.5 s");
    measure(Interval::new(Moment::At(1.0), Moment::At(-1.0)), &pieces)
        .lacks("value")
        .says("no value at -1 s");
}

#[test]
fn a_level_met_exactly_is_crossed_once_either_way() {
    // Neither 0.1 + (0.3 - 0.1) nor 1.1 + (0.3 - 1.1) need be exactly 0.3.
    let values = [0.1, 0.3, 0.3, 1.1, 0.3, -0.7, 0.3, 0.3, 0.1, 0.3];
    for (sign, first, second) in [(1.0, Rising, Falling), (-1.0, Falling, Rising)] {
        let pieces = lines(9.0, 9, |time| [sign * values[time as usize]; 2]);
        for (direction, number, expected) in
            [(first, 1, 1.0), (second, 1, 4.0), (first, 2, 6.0), (second, 2, 7.0), (Either, 5, 9.0)]
        {
            measure(When::new(nth(sign * 0.3, direction, number)), &pieces).has("value", expected, 1e-12);
        }
    }
}

#[test]
fn a_jump_is_a_crossing_and_has_the_later_value() {
    let pieces = steps([(1.0, [0.0, 7.0]), (1.0, [5.0, 8.0])]);
    measure(When::new(nth(2.5, Rising, 1)), &pieces).has("value", 1.0, 0.0);
    for moment in [nth(2.5, Rising, 1), Moment::At(1.0), Moment::At(2.0), Moment::At(2f64.next_up())] {
        measure(Find::new(input(1), moment), &pieces).has("value", 8.0, 0.0);
    }
}

#[test]
fn statistics_of_a_sine() {
    for pieces in sine_and_parabola() {
        let statistic =
            |kind, from, to| measure(Statistic::new(input(0), Window { from, to }, kind), &pieces);
        for (kind, to, expected, unit) in [
            (StatisticKind::Mean, 18.0, 2.0 / PI, "V"),
            (StatisticKind::Integral, 18.0, 12.0 / PI, "V s"),
            (StatisticKind::Rms, 18.0, 0.5f64.sqrt(), "V"),
            (StatisticKind::Max, 13.0, 0.5, "V"),
            (StatisticKind::Min, 24.0, -1.0, "V"),
            (StatisticKind::PeakToPeak, 19.0, 1.5, "V"),
        ] {
            statistic(kind, 12.0, to).has("value", expected, 1e-6).has_unit("value", unit);
        }
        statistic(StatisticKind::MaxAt, 12.0, 24.0).has("value", 15.0, 1e-3).has_unit("value", "s");
        statistic(StatisticKind::MinAt, 12.0, 24.0).has("value", 21.0, 1e-3);
        statistic(StatisticKind::Max, 36.0, 50.0).has("value", sine(0.5, 12.0), 1e-6).says("stops there");
        statistic(StatisticKind::Integral, 40.0, 50.0).lacks("value").says("lower `skip`");
    }
}
