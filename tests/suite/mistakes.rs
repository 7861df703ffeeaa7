//! Each mistake is shown with its line, its cause and the near miss.

use astable::{Bundled, Model};

use crate::common::report;

fn flagship_with(edits: &[(&str, &str)]) -> String {
    edits.iter().fold(Bundled::find("astable").unwrap().text.to_owned(), |text, (old, new)| {
        assert!(text.contains(old), "{old}");
        text.replacen(old, new, 1)
    })
}

const ELEMENTS: &str = "elements: {";
/// What is replaced, by what, and words that the report must hold besides the new line.
const INDEPENDENT: [(&str, &str, &[&str]); 8] = [
    (r#"collector: "b""#, r#"colector: "b""#, &["no field `colector`", "did you mean `collector`?"]),
    (r#"value: "c_left""#, r#"value: "c_lft""#, &["unknown parameter `c_lft`", "did you mean `c_left`?"]),
    (r#"("vcc", "bl")"#, r#"("vc", "bl")"#, &["`vc` is floating", "did you mean `vcc`?"]),
    (r#""1 nF""#, r#""1 nH""#, &["must be in F, but this is in H", "did you mean `1 nF`?"]),
    (
        ELEMENTS,
        r#"elements: { "v2": Voltage(plus: "0", minus: "vcc", wave: Dc(1)),"#,
        &["loop of voltage sources: v2, vcc"],
    ),
    (r#""rf / 500 kOhm""#, "1.5", &["`position` must be from 0 to 1, but it is 1.5"]),
    (r#"part: "led""#, r#"part: "lde""#, &["unknown part `lde`", "did you mean `led`?"]),
    (r#"skip: "10 s""#, r#"skip: "10 V""#, &["`skip` must be in s"]),
];
const OTHERS: [(&str, &str, &[&str]); 17] = [
    (r#"right: "v(b)""#, r#"right: "v(bb)""#, &["node `bb`", "did you mean"]),
    (r#"right: "v(b)""#, r#"right: "i(dr)""#, &["`right` must be in V"]),
    (r#""1 kOhm""#, r#""1 Kohm""#, &["unknown unit `Kohm`", "did you mean `k"]),
    (r#""1 kOhm""#, r#""1,5 kOhm""#, &["comma"]),
    (r#""1 kOhm""#, "NaN", &["finite"]),
    (r#""12 V""#, r#""12 V * t / 1 s""#, &["cannot depend on time"]),
    (r#"Dc("12 V")"#, r#""12 V""#, &[r#"Dc("12 V")"#]),
    ("Resistor(", "Resister(", &["did you mean `Resistor`?"]),
    ("measures:", "measure:", &["did you mean `measures`?"]),
    (r#""rcr":"#, r#""rcl":"#, &["`rcl` is defined twice"]),
    (r#", part: "em")"#, ")", &["needs the field `part`"]),
    (r#"part: "em""#, r#"part: "led""#, &["needs Npn or Pnp"]),
    (r#""c_left": "10 uF""#, r#""c_left": "2 * c_left""#, &["c_left → c_left"]),
    (r#""rf / 500 kOhm""#, r#""t / 10 s""#, &["at t = 10.2 s it is 1.02"]),
    ("circuit: (", "circuit: ( temperature: 27,", &["27 °C"]),
    (
        r#""1 nF"),"#,
        r#""1 nF"), "c1": Capacitor(between: ("a", "x"), value: 1), "c2": Capacitor(between: ("x", "b"), value: 1),"#,
        &["`x` is floating"],
    ),
    (
        r#""1 nF"),"#,
        r#""1 nF"), "r1": Resistor(between: ("x", "y"), value: 1), "r2": Resistor(between: ("x", "y"), value: 1),"#,
        &["no path leads"],
    ),
];

#[test]
fn each_mistake_is_reported_once_with_its_line() {
    for (old, new, expected) in INDEPENDENT.into_iter().chain(OTHERS) {
        let text = flagship_with(&[(old, new)]);
        let (count, report) = report(&text);
        assert!(count == 1 && expected.iter().all(|words| report.contains(words)), "{report}");
        assert!(
            text.lines().zip(1..).any(|(line, number)| report.contains(&format!("{number} │ {line}"))),
            "{report}"
        );
    }
}

#[test]
fn all_the_mistakes_of_a_file_come_in_one_pass() {
    let (count, report) = report(&flagship_with(&INDEPENDENT.map(|(old, new, _)| (old, new))));
    assert!(
        count == INDEPENDENT.len()
            && INDEPENDENT.iter().flat_map(|each| each.2).all(|words| report.contains(words)),
        "{report}"
    );
}

#[test]
fn text_that_is_not_ron_is_shown_where_it_goes_wrong() {
    let (_, report) = report(&flagship_with(&[(r#"value: "330 kOhm"),"#, "value: 330k),")]));
    assert!(report.contains("not valid RON") && report.contains("330k"), "{report}");
}

#[test]
fn settings_are_checked_like_the_file() {
    for (name, value, words) in [
        ("rff", "1k", "did you mean `rf`?"),
        ("rf", "1 uF", "must be in Ω"),
        ("em.bff", "1", "did you mean `bf`?"),
        ("rf", "600k", "from 0 to 1"),
    ] {
        let mut model = Model::bundled("astable").unwrap();
        let error = model.set(name, value).and_then(|()| model.check()).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn runaway_definitions_are_refused_with_their_chain() {
    let instances = |of: &str| {
        format!(r#"elements: {{"a": Instance(of: "{of}", pins: []), "b": Instance(of: "{of}", pins: [])}}"#)
    };
    let nest = |depth: usize, last: &str| {
        let levels: String = (0..depth)
            .map(|level| format!(r#""s{level}": ({}),"#, instances(&format!("s{}", level + 1))))
            .collect();
        format!(r#"(circuit: (subcircuits: {{{levels} "s{depth}": ({last})}}, {}))"#, instances("s0"))
    };
    let doubling: String =
        (0..60).map(|level| format!(r#""f{}(x)": "f{level}(x) + f{level}(x)","#, level + 1)).collect();
    let chain: String = (0..5000).map(|level| format!(r#""p{level}": "p{} + 1","#, level + 1)).collect();
    for (text, words) in [
        (nest(2, &instances("s1")), "contains itself: s0 → s1 → s2 → s1"),
        (nest(40, ""), "expands to more than 2000000 elements: s0 → s1"),
        (nest(500, ""), "nest more than 64 deep"),
        (r#"(params: {"a": "b", "b": "c + 1", "c": "a"})"#.into(), "a → b → c → a"),
        (r#"(params: {"a": "f(1)"}, functions: {"f(x)": "g(x)", "g(x)": "f(x)"})"#.into(), "f → g → f"),
        (
            format!(r#"(params: {{"a": "f60(1)"}}, functions: {{"f0(x)": "x", {doubling}}})"#),
            "functions expand to more than",
        ),
        (format!(r#"(params: {{{chain} "p5000": 1}})"#), "nest more than"),
        (format!("(title: {}", "[".repeat(100_000)), "nest more than 60"),
    ] {
        let (_, report) = report(&text);
        assert!(report.contains(words), "{report:.600}");
    }
}
