//! `astable compare`, of two things and of a list of claims.

use astable::{Bundled, Claims, Verdict};

use crate::common::assert_near;
use crate::folder::Folder;

fn sine(period: f64, gain: f64, phase: f64) -> String {
    let row =
        |row: u32| (0.002 * f64::from(row), std::f64::consts::TAU * 0.002 * f64::from(row) / period + phase);
    "time,signal [V]\n".to_owned()
        + &(0..=2000)
            .map(row)
            .map(|(time, angle)| format!("{time},{}\n", gain * angle.sin()))
            .collect::<String>()
}

#[test]
fn the_circuit_and_the_network_have_the_same_wave_at_another_pace() {
    let folder = Folder::new();
    folder.call("new rivalry", 0);
    let found = folder.json("compare astable.ron rivalry.ron --report r.html --plot r.svg");
    for (side, period) in [("a", 2.252994), ("b", 2.05382)] {
        assert_near(found[side]["measures"]["dominance"]["period"].as_f64().unwrap(), period, 1e-4);
    }
    assert_eq!((&found["signals"][1]["a"], &found["signals"][1]["b"]), (&"v(b)".into(), &"right.r".into()));
    assert!(found["signals"][0]["rescaled_correlation"].as_f64() > Some(0.98));
    assert_near(found["durations"]["wasserstein"].as_f64().unwrap(), 1.126497 - 1.02691, 1e-3);
    assert!(folder.text("r.html").contains("<svg") && !folder.text("r.html").contains(" src="));
    assert_eq!(folder.files(), ["astable.ron", "r.html", "r.svg", "rivalry.ron"]);

    let paired = folder.json("compare astable.ron rivalry.ron --pair rf=2k,400k coupling=3,1");
    for (row, regime) in ["alternation", "fusion"].into_iter().enumerate() {
        assert!(["a", "b"].iter().all(|side| paired["regimes"][row][side]["dominance.regime"] == regime));
    }
    assert!(
        folder
            .call("compare astable.ron rivalry.ron --pair rf=2k,400k coupling=3,2,1", 2)
            .contains("2 and 3")
    );
}

#[test]
fn a_tolerance_passes_what_is_within_it_and_fails_the_rest() {
    let folder = Folder::new();
    for (name, text) in [
        ("a", sine(1.0, 1.0, 0.0)),
        ("late", sine(1.0, 1.0, 2.0)),
        ("slow", sine(1.05, 1.0, 0.0)),
        ("loud", sine(1.0, 3.0, 0.0)),
    ] {
        folder.write(name, text);
    }
    folder.write("bare", sine(1.0, 10.0, 0.0).replace(" [V]", ""));
    for (arguments, code) in [
        ("a bare --tolerance 0.5", 1),
        ("a late --tolerance 10 --shift 9s", 1),
        ("a late --mixed 3", 2),
        ("a late --tolerance 0.1%", 0),
        ("a late --tolerance 0.1 --shift 0", 1),
        ("a slow --tolerance 4%", 1),
        ("a slow --tolerance 6%", 0),
        ("a slow --tolerance 0.1% --rescale time", 0),
        ("a loud --tolerance 0.5", 1),
        ("a loud --tolerance 0.1% --rescale amplitude", 0),
        ("astable.ron astable.ron --tolerance 0", 0),
        ("astable.ron astable.ron --set-b rf=400k --tolerance 0.9", 1),
        ("a astable.ron --map signal=v(zz)", 2),
    ] {
        folder.call(&format!("compare {arguments}"), code);
    }
    assert_near(
        folder.json("compare a late --shift 0")["signals"][0]["correlation"].as_f64().unwrap(),
        2f64.cos(),
        1e-6,
    );
}

#[test]
fn users_text_stays_text_in_reports_figures_and_tables() {
    let folder = Folder::new();
    folder.write("model.ron", folder.text("astable.ron").replace("title: \"", "title: \"<script>"));
    folder.write("scope.csv", sine(1.0, 1.0, 0.0).replace("signal", "</svg><script>"));
    folder.call("compare model.ron scope.csv --map v(a)=</svg><script> --report r.html --plot r.svg", 0);
    for text in ["r.html", "r.svg"].map(|name| folder.text(name)) {
        assert!(text.contains("&lt;script&gt;") && !text.contains("<script"));
    }
    folder.write("people.csv", "=2+2,state,duration\n=1+1,@a,1\n=1+1,+b,2\n");
    folder.call("measure people.csv --by =2+2 -o out.csv", 0);
    let table = folder.text("out.csv");
    assert!(
        table.contains("'=1+1") && table.split([',', '\n']).all(|cell| !cell.starts_with(['=', '+', '@'])),
        "{table}"
    );
}

#[test]
fn the_bare_circuit_fails_the_claim_that_it_fails() {
    let tested = Claims::from_ron(Bundled::find("analogy").unwrap().text)
        .unwrap()
        .test(None, &Default::default())
        .unwrap();
    let verdicts = |system: &str| -> String {
        let own = tested.findings.iter().filter(|finding| finding.system.starts_with(system));
        own.map(|finding| match finding.verdict {
            Verdict::Holds => '+',
            Verdict::Fails => '-',
            Verdict::DoesNotApply => '.',
        })
        .collect()
    };
    assert_eq!(
        ["circuit", "the paper's", "rate", "spiking"].map(verdicts),
        ["++++.+++++", "+-++..--++", "++++++++++", "--+++-+---"]
    );
}

#[test]
fn mistakes_in_a_comparison_file_are_shown_in_it() {
    let folder = Folder::new();
    let file = r#"Comparison(systems: [(name: "own", file: "astable.ron", diagram: "rf=300k..400k:3", conditions: { "weak": { "rf": "400k" } })],
        claims: [(claim: "<b>", expect: [("period", "weak.period > 1 s"), ("level", "weak.left_level < 4 V")])])"#;
    folder.write("claims.ron", file);
    let finding = &folder.json("compare claims.ron --report r.html")["findings"][0];
    assert_eq!((&finding["verdict"], &finding["evidence"][1]["holds"]), (&"fails".into(), &true.into()));
    assert!(
        folder.text("r.html").contains("&lt;b&gt;") && folder.text("r.html").matches("<svg").count() == 2
    );
    for (from, to, words) in [
        ("weak.period", "waek.period", "did you mean `weak`"),
        ("weak.period", "weak.perod", "did you mean `period`"),
        ("4 V", "4 s", "claims.ron:2"),
        (" > 1 s", "", "a relation compares"),
        ("\"rf\"", "\"rff\"", "claims.ron:1"),
        ("expect", "expects", "expects"),
        ("Comparison", "Model", "name a second file"),
    ] {
        folder.write("claims.ron", file.replace(from, to));
        let message = folder.call("compare claims.ron", 2);
        assert!(message.contains(words), "{message}");
    }
}
