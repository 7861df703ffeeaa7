//! Clamps, ideal switches and lossless tanks, whose behaviour a smooth step cannot foresee.

use crate::common::{Stored, assert_near, store};

fn deck(lines: &str) -> Stored {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("deck.cir");
    std::fs::write(&path, format!("Title\n{}\n.end\n", lines.replace("; ", "\n"))).unwrap();
    store(&astable::Model::load(path).unwrap_or_else(|error| panic!("{error}")))
}

#[test]
fn an_amplifier_with_rails_relaxes_at_its_textbook_period_however_it_is_written() {
    for output in ["limit(1e5*v(p,m),-10,10)", "10*tanh(1e5*v(p,m))", "v(p)>v(m)?10:-10"] {
        let stored = deck(&format!(
            "b1 o 0 v={output}; r1 o p 10k; r2 p 0 10k; r3 o m 10k; c1 m 0 100n; .tran 1u 20m"
        ));
        assert_near(stored.trace("v(o)").after(5e-3).period(0.0), 2e-3 * 3.0_f64.ln(), 1e-3);
    }
}

#[test]
fn clamps_and_tables_never_pass_their_limits() {
    for source in ["b1 o 0 v=max(-1,min(1,1000*v(i)))", "e1 o 0 table {v(i)} = (-1m,-1) (1m,1)"] {
        let (low, high) =
            deck(&format!("{source}; r1 o 0 1k; v1 i 0 sin(0 2 1k); .tran 1u 5m")).trace("v(o)").extremes();
        assert_near(low, -1.0, 1e-6);
        assert_near(high, 1.0, 1e-6);
    }
}

#[test]
fn the_tips_of_a_sine_are_not_stepped_over() {
    let stored = deck("b1 o 0 v=max(0,sin(6283.185307*time)-0.99); r1 o 0 1k; .tran 1u 100m");
    assert_eq!(stored.trace("v(o)").crossings(0.009, true).len(), 100);
}

#[test]
fn a_diode_that_cuts_off_an_inductor_makes_no_spike() {
    for (peak, inductance) in [(325.0, 0.1), (50.8, 0.0843), (131.3, 0.0505), (16.8, 0.6852), (547.3, 0.1665)]
    {
        let stored = deck(&format!(
            "v1 i 0 sin(0 {peak} 50); d1 i x d; l1 x o {inductance}; r1 o 0 10; .model d d; .tran 10u 100m"
        ));
        let (low, high) = stored.trace("v(x)").extremes();
        assert!(low > -peak - 1.0 && high < peak, "{low} to {high}");
    }
}

#[test]
fn an_ideal_edge_through_a_diode_reports_the_charge_that_it_delivers() {
    let stored = deck(
        "v1 a 0 pwl(0 0 1m 0 1m 5); d1 a b d; c1 b 0 1u; r1 b 0 1g; .model d d; .tran 1u 2m; \
         .meas tran charge integ i(v1); .meas tran level max v(b)",
    );
    assert_near(-stored.number("charge", "value"), 1e-6 * stored.number("level", "value"), 5e-3);
}

#[test]
fn a_lossless_tank_keeps_its_amplitude_for_thousands_of_cycles() {
    let stored = deck("l1 a 0 1m; c1 a 0 1n ic=1; .tran 10n 10m uic; .meas tran a max v(a) from=9.9m");
    assert_near(stored.number("a", "value"), 1.0, 2e-3);
}

#[test]
fn a_switch_oscillator_with_no_operating_point_is_switched_on() {
    let stored = deck(
        "v1 s 0 10; r1 s c 10k; c1 c 0 100n; s1 c 0 c 0 sw; .model sw sw vt=5 vh=2 ron=1m; .tran 1u 10m",
    );
    assert_near(stored.trace("v(c)").period(5.0), 1e-3 * (7.0_f64 / 3.0).ln(), 1e-3);
}

#[test]
fn every_ideal_flip_flop_falls_off_its_balance() {
    let stored = deck(
        "v1 s 0 5; .subckt ff a b s; r1 s a 1k; r2 s b 1k; r3 a y 10k; r4 b x 10k; q1 a x 0 q; q2 b y 0 q; \
         .ends; x1 a b s ff; x2 c d s ff; .model q npn; .tran 1u 1m",
    );
    for pair in [["v(a)", "v(b)"], ["v(c)", "v(d)"]] {
        let [left, right] = pair.map(|signal| stored.trace(signal).at(1e-3));
        assert!((left - right).abs() > 4.0, "{pair:?} are {left} and {right}");
    }
}
