use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::error::Span;

/// Knows the pure number `x` = 3, and `s` = 2 so that the unit of that name is in doubt.
#[derive(Default)]
struct Plain(Lowering);

impl Scope<'static> for Plain {
    fn lowering(&mut self) -> &mut Lowering {
        &mut self.0
    }
    fn defines(&self, name: &str) -> bool {
        matches!(name, "x" | "s")
    }
    fn value(&mut self, name: &str, _: Span) -> Lowered {
        Some(Typed { term: Term::Constant(if name == "x" { 3.0 } else { 2.0 }), dimension: Dimension::Bare })
    }
    fn function(&self, _: &str) -> Option<&'static Function> {
        None
    }
    fn names(&self, _: bool) -> Vec<String> {
        Vec::new()
    }
    fn voltage(&mut self, _: &str, _: Span) -> Option<Term> {
        Some(Term::ONE)
    }
    fn current(&mut self, _: &str, _: Span) -> Option<Term> {
        Some(Term::ONE)
    }
}

fn evaluate(text: &str) -> Result<(f64, String), String> {
    let mut scope = Plain::default();
    let typed = scope.lower(&parse(text, 0, &mut Native).map_err(|mistake| mistake.message)?);
    let typed = typed.ok_or_else(|| scope.0.mistakes[0].message.clone())?;
    Ok((scope.0.graph.evaluate(typed.term, &|_| 0.25), typed.dimension.symbol()))
}

#[test]
fn quantities_read_as_people_write_them() {
    for (text, value, unit) in [
        ("2.2k", 2200.0, ""),
        ("4k7", 4700.0, ""),
        ("4k7 Ohm", 4700.0, "Ω"),
        ("1meg", 1e6, ""),
        ("1M", 1e6, ""),
        ("1m", 1e-3, ""),
        ("10 µF", 1e-5, "F"),
        ("10\u{3bc}F", 1e-5, "F"),
        ("1 MΩ", 1e6, "Ω"),
        (".5e3 mV", 0.5, "V"),
        ("110 uA/V^2", 110e-6, "S/V"),
        ("4 um^2", 4e-12, "m^2"),
        ("50 %", 0.5, ""),
        ("-40 °C", -40.0 + 273.15, "K"),
        ("x / 5 ms", 600.0, "Hz"),
        ("6 V/x", 2.0, "V"),
        ("1 kOhm * 2 uF", 2e-3, "s"),
        ("v(a) / 2 mA", 500.0, "Ω"),
    ] {
        assert_eq!(evaluate(text), Ok((value, unit.into())), "{text}");
    }
}

#[test]
fn operators_and_functions_mean_what_they_do_in_mathematics() {
    for (text, value) in [
        ("2^3^2", 512.0),
        ("-2^2", -4.0),
        ("2^-1 * 4", 2.0),
        ("1 - 2 - 3", -4.0),
        ("1 + 2 < 4 && !(x == 2) ? 7 : 8", 7.0),
        ("(x >= 3) + (x > 3) + (x <= 3) + (x != 3) + (0 || x)", 3.0),
        ("round(-2.5) + trunc(-2.5) + ceil(2.1) + floor(-0.1) + sign(-x)", -4.0),
        ("mod(-1, 3) + clamp(5, 0, 1) + ramp(-1) + step(0) + hypot(3, 4)", 8.0),
        ("table(t, 0, 0, 0.5, 10, 1, 0) + table(9, 0, 1, 1, 2) + table(-9, 0, 1, 1, 2)", 8.0),
        ("if(t > 0.2, floor(10 * t), -1)", 2.0),
        (
            "sinh(1) + asinh(-2) + acosh(2) + atanh(0.5)",
            1_f64.sinh() - 2_f64.asinh() + 2_f64.acosh() + 0.5_f64.atanh(),
        ),
        (
            "tan(1) + acos(0.3) + atan(2) + log10(1000) + db(-10)",
            1_f64.tan() + 0.3_f64.acos() + 2_f64.atan() + 23.0,
        ),
    ] {
        assert!((evaluate(text).unwrap().0 - value).abs() < 1e-13, "{text}");
    }
}

#[test]
fn mistakes_name_their_cause() {
    for (text, cause) in [
        ("1,5k", "comma"),
        ("10 uf", "unknown unit `uf`"),
        ("2 x", "unknown unit `x`"),
        ("2 (x)", "operator is missing"),
        ("5 s", "which is meant"),
        ("1 V + 1 A", "units do not match"),
        ("v(a) + 1 mA", "units do not match"),
        ("sin(1 V)", "pure number"),
        ("2^(1 V)", "exponent"),
        ("min(1)", "two arguments"),
        ("table(1, 2, 0, 1, 0)", "increase"),
        ("1e999", "too large"),
        ("(1", "expected `)`"),
        ("", "missing"),
        (&"(".repeat(100_000), "deep"),
        (&"1+".repeat(100_000), "deep"),
    ] {
        assert!(evaluate(text).unwrap_err().contains(cause), "{text:.20}: {:?}", evaluate(text));
    }
}

fn any_expression() -> impl Strategy<Value = String> {
    let leaf =
        prop::sample::select(vec!["x", "t", "2", "0.1", "3k", "1e-7", "-5", "27 °C * 0 / 1 K", "v(a,b)"])
            .prop_map(String::from);
    leaf.prop_recursive(4, 24, 2, |inner| {
        let operator = prop::sample::select(vec!["+", "-", "*", "/", "^", "<", "==", "&&"]);
        prop_oneof![
            (inner.clone(), operator, inner.clone())
                .prop_map(|(a, operator, b)| format!("({a}) {operator} ({b})")),
            inner.clone().prop_map(|a| format!("-({a})")),
            inner.prop_map(|a| format!("abs({a})")),
        ]
    })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn printing_keeps_the_value(text in any_expression()) {
        let printed = parse(&text, 0, &mut Native).unwrap().to_string();
        prop_assert_eq!(format!("{:?}", evaluate(&printed)), format!("{:?}", evaluate(&text)), "{}", printed);
    }

    #[test]
    fn prefixed_digits_read_back_to_the_same_bits(value in prop::num::f64::NORMAL, decade in -18..15) {
        for value in [value, value.sin() * 10_f64.powi(decade)] {
            let (digits, prefix) = engineering(value, None);
            prop_assert_eq!(evaluate(&format!("{digits}{prefix}")).unwrap().0, value);
        }
    }

    #[test]
    fn any_text_is_read_or_refused(text in r"[-+*/^(),.?:<=!%°·µΩ 0-9eEkmVAsvix]{0,14}") {
        if let Err(mistake) = parse(&text, 0, &mut Native) {
            prop_assert!(mistake.span.end as usize <= text.len());
        }
    }
}

/// Smooth wherever `t` is, with every function that has a derivative of its own.
fn smooth_expression() -> impl Strategy<Value = String> {
    const FORMS: [&str; 16] = [
        "A + B",
        "A - B",
        "A * B",
        "A / (2 + sin(B))",
        "(2 + cos(A))^tanh(B)",
        "exp(tanh(A))",
        "exprel(sin(A))",
        "ln(1 + A^2)",
        "sqrt(1 + A^2)",
        "asin(tanh(A) / 2)",
        "atan2(A, 2 + sin(B))",
        "sinh(sin(A))",
        "asinh(A + 0.1)",
        "hypot(1, A)",
        "tan(sin(A))",
        "log10(cosh(sin(A)))",
    ];
    let leaf = prop::sample::select(vec!["(t / 1 sec)", "(2 * t / 1 sec)", "0.7"]).prop_map(String::from);
    leaf.prop_recursive(4, 16, 2, |inner| {
        (prop::sample::select(&FORMS[..]), inner.clone(), inner)
            .prop_map(|(form, a, b)| format!("({})", form.replace('A', &a).replace('B', &b)))
    })
}

/// A product of powers of units, as text and as the powers of V, A and s.
fn any_unit() -> impl Strategy<Value = (String, [i32; 3])> {
    const UNITS: [(&str, [i32; 3]); 10] = [
        ("V", [1, 0, 0]),
        ("A", [0, 1, 0]),
        ("sec", [0, 0, 1]),
        ("Ohm", [1, -1, 0]),
        ("S", [-1, 1, 0]),
        ("F", [-1, 1, 1]),
        ("H", [1, -1, 1]),
        ("Hz", [0, 0, -1]),
        ("W", [1, 1, 0]),
        ("J", [1, 1, 1]),
    ];
    prop::collection::vec((prop::sample::select(&UNITS[..]), -2..=2), 1..4).prop_map(|factors| {
        let text: Vec<String> =
            factors.iter().map(|((symbol, _), power)| format!("(1 {symbol})^({power})")).collect();
        (
            text.join(" * "),
            [0, 1, 2].map(|base| factors.iter().map(|((_, powers), power)| powers[base] * power).sum()),
        )
    })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::default() })]

    #[test]
    fn derivatives_are_the_limits_of_differences(text in smooth_expression(), time in 0.1..1.0) {
        let mut scope = Plain::default();
        let term = scope.lower(&parse(&text, 0, &mut Native).unwrap()).unwrap().term;
        let slope = scope.0.graph.gradient(term).first().map_or(Term::ZERO, |(_, slope)| *slope);
        let at = |term, time: f64| scope.0.graph.evaluate(term, &|_| time);
        let (slope, difference) = (at(slope, time), (at(term, time + 1e-6) - at(term, time - 1e-6)) / 2e-6);
        prop_assert!((slope - difference).abs() < 1e-6 * (1.0 + slope.abs()), "{} is not {}", slope, difference);
    }

    #[test]
    fn quantities_add_only_if_their_base_units_agree((text, [volts, amperes, seconds]) in any_unit(), slip in 0..3) {
        let powers = [volts + i32::from(slip == 1), amperes, seconds - i32::from(slip == 2)];
        let same = format!("(1 V)^({}) * (1 A)^({}) * (1 sec)^({})", powers[0], powers[1], powers[2]);
        // The last factor keeps both sides from being plain numbers, which fit anywhere.
        let sum = evaluate(&format!("{text} * 1 K + {same} * 1 K"));
        prop_assert_eq!(sum.map(|(value, _)| value).ok(), (slip == 0).then_some(2.0));
    }
}
