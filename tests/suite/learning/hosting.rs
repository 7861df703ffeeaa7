//! Trained networks as populations.

use astable::{Bundled, Model, RunOptions, Sweep};

use crate::common::{Stored, report, ron, store, with};

fn hosted(trained: &Stored, fields: &str, rest: &str) -> Model {
    ron(&format!(
        r#"Model(network: (trained: {{ "net": (weights: {:?}, {fields}) }}), {rest})"#,
        trained.file.path()
    ))
}

#[test]
fn rate_populations_settle_to_the_feedforward_output_on_a_clock_and_off_it() {
    let trained = store(&with("shading", &[]));
    let example = trained.file.probes().iter().find(|probe| probe.name == "example").unwrap();
    let fields = format!("example: {}", example.number("number").unwrap());
    for clock in ["", r#"step: "1 ms""#] {
        let stored = store(&hosted(
            &trained,
            &fields,
            &format!(r#"record: ["net_output.r"], run: (duration: 0.4, {clock})"#),
        ));
        let pairs =
            stored.last_row("net_output.r").into_iter().zip(&example.tensor("output").unwrap().values);
        assert!(pairs.len() == 24 && pairs.into_iter().all(|(hosted, exact)| (hosted - exact).abs() < 1e-5));
        let again = store(&Model::load(stored.file.path()).unwrap());
        assert_eq!(again.last_row("net_output.r"), stored.last_row("net_output.r"));
    }
}

#[test]
fn spiking_populations_come_close_to_the_rates() {
    let trained: Vec<_> = (1..=10)
        .map(|seed| {
            crate::common::store(&ron(&Bundled::find("shading")
                .unwrap()
                .text
                .replace("title:", &format!("seed: {seed}, title:"))))
        })
        .collect();
    let median = |neurons: &str, duration: &str| {
        let text = Bundled::find("shading_spiking")
            .unwrap()
            .text
            .replace(r#""spiking""#, neurons)
            .replace("128 ms", duration);
        let text = text.replace(r#""rate": Rate("shape_output"),"#, "");
        let hosted = trained
            .iter()
            .map(|trained| ron(&text.replace(r#""shading""#, &format!("{:?}", trained.file.path()))));
        let swept = hosted
            .map(|model| model.sweep(&Sweep::over(["image=0..99:100"]), &RunOptions::default()).unwrap());
        let mut correlations: Vec<f64> =
            swept.flat_map(|swept| swept.field("correlation.value").unwrap().to_vec()).collect();
        correlations.sort_by(f64::total_cmp);
        0.5 * (correlations[499] + correlations[500])
    };
    let [rate, spiking, integrating] =
        [(r#""rate""#, "128 ms"), (r#""spiking""#, "128 ms"), (r#""integrating""#, "64 ms")]
            .map(|(neurons, duration)| median(neurons, duration));
    assert!(
        rate > 0.8 && spiking > rate - 0.015 && integrating > rate - 0.03,
        "{rate} {spiking} {integrating}"
    );
}

#[test]
fn what_cannot_be_hosted_is_named() {
    let simulated = store(&with("rivalry", &[]));
    for (fields, words) in [
        (r#"weights: "shadin""#.to_owned(), "did you mean `shading`"),
        (r#"weights: "none.h5""#.into(), "cannot read none.h5"),
        (r#"weights: "rivalry""#.into(), "no `train` section"),
        (r#"weights: "shading_spiking""#.into(), "no `train` section"),
        (format!("weights: {:?}", simulated.file.path()), "holds no weights"),
        (r#"weights: "edges_temporal", neurons: "spiking""#.into(), "`tanh` units"),
        (r#"weights: "edges_temporal", params: { "tua": 1 }"#.into(), "did you mean `tau`"),
    ] {
        let (count, report) =
            report(&format!(r#"Model(network: (trained: {{ "net": ({fields}) }}), run: (duration: 1))"#));
        assert!(count == 1 && report.contains(words), "{report}");
    }
}
