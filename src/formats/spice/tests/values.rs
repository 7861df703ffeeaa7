use std::f64::consts::{E, LN_10, PI, SQRT_2};

use super::*;

#[test]
fn numbers_follow_spice() {
    let cases = [
        ("2.2k", 2200.0),
        ("4k7", 4700.0),
        ("4R7", 4.7),
        ("2u2F", 2.2e-6),
        ("1Meg", 1e6),
        ("1MEGOHM", 1e6),
        ("1M", 1e-3),
        ("10uF", 1e-5),
        ("10\u{b5}", 1e-5),
        ("10\u{3bc}F", 1e-5),
        ("1F", 1e-15),
        ("5V", 5.0),
        ("1A", 1.0),
        ("1kOhm", 1e3),
        ("1k\u{3a9}", 1e3),
        ("2mil", 50.8e-6),
        (".5", 0.5),
        ("5.", 5.0),
        ("-1.5E-3", -1.5e-3),
        ("+1e3k", 1e6),
        ("\u{2212}2", -2.0),
    ];
    for (text, expected) in cases {
        let found = model(&format!(".param x={text}")).top.params[0].1.literal().unwrap();
        assert!((found / expected - 1.0).abs() < 1e-15, "{text} gave {found}");
    }
}

#[test]
fn doubtful_suffixes_get_a_note_and_plain_ones_none() {
    assert!(notes("r1 a 0 1M").contains("milli in SPICE, and `meg` is mega: `1M`"));
    assert!(notes("v1 a 0 sin(0 1 2mhz)").contains("`2mhz`"));
    assert!(notes("c1 a 0 1F").contains("femto"));
    assert!(notes("r1 a 0 1x").contains("ignored: `1x`"));
    assert_eq!(notes("r1 a 0 10m\nc1 a 0 30f\nc2 a 0 30fF\nr2 a 0 1MEG\nd1 a 0 d\n.model d d(RS=10M)"), "");
}

#[test]
fn a_comma_inside_a_number_is_named() {
    let comma = ",: a comma cannot stand inside a number";
    expect_mistake(
        "",
        &[
            ("r1 a 0 1,5k", comma),
            ("r1 a 0 1,000", comma),
            ("v1 a 0 dc 1,5", comma),
            ("v1 a 0 ac 0,5", comma),
            ("v1 a 0 sin(0 1,5 1k)", comma),
            ("v1 a 0 pwl(0 0 1,5m 2,5)", comma),
            ("c1 a 0 1u ic=2,5", comma),
            (".tran 0,1m 10m", comma),
            (".dc v1 0 2,5 1", comma),
            ("d1 a 0 d\n.model d d(n=1,5)", comma),
            ("e1 a 0 b 0 2,5", comma),
            (".ic v(a)=1,5", comma),
            (".param x=1,5k", ",: unexpected comma"),
            ("r1 a 0 1.2.3", "1.2.3: `1.2.3` is not a number"),
            ("v1 a 0 3v3", "3v3: `3v3` is not a number"),
            ("c1 a 0 10 uF", "uF: unexpected"),
            ("r1 a 0 1e999", "1e999: this number is too large"),
        ],
    );
    expect_ron(
        "",
        &[
            ("v1 a 0 pulse(0,5,1n)", "high: '5 V', delay: '1 ns'"),
            ("v1 a 0 pwl(0,0 1,5 2,0)", "('1 s', '5 V')"),
            (".tran 1u,1m", "duration: '1 ms'"),
            ("d1 a 0 d\n.model d d (is = 1p,n=2, rs 3)", "is: '1 pA', n: 2, rs: '3 Ohm'"),
        ],
    );
}

#[test]
fn operators_and_functions_mean_what_ngspice_makes_of_them() {
    let both = [
        ("2^3^2", 64.0),
        ("2**3**2", 64.0),
        ("(-2)^3", 8.0),
        ("(-2)**0.5", SQRT_2),
        ("-2^2", -4.0),
        ("2^-1", 0.5),
        ("-7%3", -1.0),
        ("2*7.5%4", 3.0),
        ("7\\2", 3.0),
        ("1<>2", 1.0),
        ("1||0&&0", 1.0),
        ("1&0|0", 0.0),
        ("!0.3", 0.0),
        ("0.3?1:2", 1.0),
        ("ternary_fcn(0,1,2)", 2.0),
        ("if(2>1,3,4)", 3.0),
        ("log(10)", LN_10),
        ("log10(100)", 2.0),
        ("sgn(-3)", -1.0),
        ("u(0)", 0.5),
        ("u(2)", 1.0),
        ("stp(2)", 1.0),
        ("u2(1.3)", 1.0),
        ("uramp(-1)", 0.0),
        ("nint(2.5)", 2.0),
        ("nint(-3.5)", -4.0),
        ("nint(2.6)", 3.0),
        ("int(-2.7)", -2.0),
        ("sqr(-3)", 9.0),
        ("limit(5,3,1)", 3.0),
        ("limit(0,1+2,1)", 1.0),
        ("pwrs(-2,2)", -4.0),
        ("gt0(1)+eq0(1)", 1.0),
        ("4*arctan(1)", PI),
        ("pwl(3,0,0,1,1,2,4)", 7.0),
        ("pwl(-1,0,0,1,1,2,4)", -1.0),
        ("table(3,0,0,1,1,2,4)", 4.0),
        ("pi", PI),
        ("e", E),
        ("temper", 27.0),
        ("2k*{1m+1m}", 4.0),
    ];
    expect_voltage(both.map(|(text, value)| (format!("v1 a 0 {{{text}}}"), value)));
    expect_voltage(both.map(|(text, value)| (format!("b1 a 0 v = {text}"), value)));
    for (text, constant, behavioural) in
        [("pow(-2,3)", -8.0, 8.0), ("pwr(-2,3)", 8.0, -8.0), ("pwr(-2,2)", 4.0, -4.0)]
    {
        expect_voltage([
            (format!(".param p='{text}'\nv1 a 0 p"), constant),
            (format!("e1 a 0 value={{{text}}}"), behavioural),
            (format!(".func f() {{{text}}}\nv1 b 0 {{f()}}\nb1 a b v=10*f()"), constant + 10.0 * behavioural),
        ]);
    }
    assert!(
        notes("b1 a 0 i=v(a)^3")
            .contains("drops the sign of its base; multiply instead to keep it: `v(a)^3`")
    );
}

#[test]
fn names_keep_their_meaning_where_the_native_ones_differ() {
    expect_voltage([
        (".param x=1\n.param y = x + 4, x = 2\nv1 a 0 {y}", 6.0),
        (".param t=3\nb1 a 0 v=t+time", 3.0),
        (".param time=3\nv1 b 0 {time}\nb1 a b v=time", 3.0),
        (".param temperature=3 temperature_=4\nb1 a 0 v=temperature*temperature_+temper", 39.0),
        (".param pi=3 e=2 temp=1\nv1 a 0 {pi*e+temp}", 7.0),
        (".param m=2 k=3 s=1 ms=1\nv1 a 0 {2k*m/1k}\n.tran 1m 1", 4.0),
        (".func sign(x) {7}\n.func clamp(x)=x\nb1 a 0 v=sign(1)+u(1)+clamp(limit(9,0,2))", 10.0),
        (".func log(x) {x}\n.param twice(t, time)={2*t*time}\nv1 a 0 {twice(log(3), 2)}", 12.0),
        (".func ic(x) {x+1}\nv1 a 0 {ic(2*2)}", 5.0),
    ]);
}

#[test]
fn what_an_expression_cannot_do_is_refused() {
    expect_mistake(
        "",
        &[
            ("r1 a 0 {agauss(1k,1,3)}", "agauss(1k,1,3): `agauss` draws random"),
            ("r1 a 0 {limit(1k,1)}", "limit(1k,1): `limit` draws random"),
            ("b1 a 0 v=ddt(v(a))", "ddt(v(a)): `ddt` is not supported"),
            ("b1 a 0 v=hertz", "hertz: values that depend on frequency"),
            ("b1 a 0 v=sin(t)", "t: unknown parameter `t`"),
            ("b1 a 0 v=u(1,2)", "u(1,2): `u` takes one argument"),
            ("b1 a 0 v=1 +\n* note\n+ gain", "gain: unknown parameter"),
            (".param a={b} b={a}", "{a}: `a` is defined in terms of itself: a → b → a"),
        ],
    );
    let nested = format!("b1 a 0 v={}v(a){}", "nint(".repeat(40), ")".repeat(40));
    assert!(mistakes(&nested)[0].contains("expressions expand to more than"));
}
