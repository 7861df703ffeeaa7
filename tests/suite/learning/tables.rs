//! The user's own examples, stored weights, and mistakes.

use std::fs;

use astable::{Error, Model, RunOptions};

use crate::common::{ron, store, with};

/// Points of a square, sorted by their class: 7 within a circle and 3 outside.
fn circle() -> String {
    let point = |number: u32| [f64::from(number).sin(), (1.7 * f64::from(number)).cos()];
    let mut rows: Vec<_> = (0..400)
        .map(point)
        .map(|[x, y]| format!("{},{x:.4},{y:.4}", if x.hypot(y) < 0.9 { 7 } else { 3 }))
        .collect();
    rows.sort();
    rows.iter().fold("x,y,class\n".into(), |text, row| text + &row[2..] + "," + &row[..1] + "\n")
}

fn learner(folder: &tempfile::TempDir, table: &str, layers: &str, rule: &str) -> Result<Model, Error> {
    fs::write(folder.path().join("points.csv"), table).unwrap();
    let train = format!(
        r#"task: Examples(rows: "points.csv", classes: true), layers: [{layers}], rule: {rule}, presentations: 60000"#
    );
    fs::write(folder.path().join("model.ron"), format!("Model(train: ({train}))")).unwrap();
    Model::load(folder.path().join("model.ron"))
}

const LAYERS: &str = r#"(size: 16, unit: "rectified"), (unit: "logistic")"#;

#[test]
fn a_table_is_learnt_and_its_weights_give_the_same_answers_again() {
    let folder = tempfile::tempdir().unwrap();
    let trained = store(&learner(&folder, &circle(), LAYERS, "Adam(rate: 0.01)").unwrap());
    let [test, train] = ["test", "train"].map(|name| trained.number(name, "accuracy"));
    assert!(test > 0.95);
    let applied = trained.file.apply(folder.path().join("points.csv"), None, &RunOptions::default()).unwrap();
    let is_right = |(class, row): &(&f64, &str)| row.ends_with(&class.to_string());
    let right = applied
        .answer
        .tensor("class")
        .unwrap()
        .values
        .iter()
        .zip(circle().lines().skip(1))
        .filter(is_right)
        .count();
    assert_eq!(right as f64, (80.0 * test + 320.0 * train).round());

    let from = |layer: &str| {
        format!(
            r#"weights: "{0}/weights/{layer}/weights", biases: "{0}/weights/{layer}/biases""#,
            trained.file.path().display()
        )
    };
    let layers = format!(
        r#"(size: 16, unit: "rectified", {}), (unit: "logistic", {})"#,
        from("hidden"),
        from("output")
    );
    let mut reloaded =
        learner(&folder, &circle().replace(',', ";").replace('.', ","), &layers, "Adam").unwrap();
    reloaded.set("train.presentations", "0").unwrap();
    assert_eq!(store(&reloaded).number("test", "error"), trained.number("test", "error"));
    let narrower = learner(&folder, &circle(), &layers.replace("size: 16", "size: 9"), "Adam")
        .unwrap()
        .check()
        .unwrap_err();
    assert!(narrower.to_string().contains("16 rows of 2, but the layer `hidden` needs 9 rows"), "{narrower}");

    fs::remove_file(folder.path().join("points.csv")).unwrap();
    let again = store(&Model::load(trained.file.path()).unwrap());
    let tensors = |file: &astable::ResultFile| {
        file.weights().iter().map(|layer| layer.tensors.clone()).collect::<Vec<_>>()
    };
    assert_eq!(tensors(&again.file), tensors(&trained.file));
}

#[test]
fn each_mistake_is_named() {
    let (folder, table) = (tempfile::tempdir().unwrap(), circle());
    for (table, layers, words) in [
        ("x,y,class\n1,2,0\n3,,1\n", LAYERS, "line 3: in column 2, the cell has no value"),
        ("x,y,class\n1,2,0.5\n3,4,1\n", LAYERS, "whole numbers"),
        ("x,y,class\n1,2,0\n", LAYERS, "none to train on"),
        (&table, r#"(size: 3, unit: "logistic")"#, "3 units, but the task has 2 targets"),
        (&table, r#"(unit: "tanh"), (unit: "logistic")"#, "`hidden` needs a `size`"),
        (&table, r#"(size: 2.5, unit: "tanh"), (unit: "logistic")"#, "a whole number"),
        (
            &table,
            r#"(size: 3, unit: "tanh", connect: OneToOne), (unit: "logistic")"#,
            "as many units as sources",
        ),
        (&table, r#"(size: 3, unit: "tanh", connect: Shared(5)), (unit: "logistic")"#, "0 places"),
        (&table, r#"(size: 1e8, unit: "tanh"), (size: 1e8, unit: "tanh"), (unit: "logistic")"#, "of memory"),
        (&table, r#"(unit: "relu")"#, "rectified"),
        (&table, "", "at least the output layer"),
    ] {
        let error = learner(&folder, table, layers, "Adam").and_then(|model| model.check()).unwrap_err();
        assert!(
            matches!(error, Error::Input(_)) && error.to_string().replace("\n  │", "").contains(words),
            "{error}"
        );
    }
    let unreachable = ron(
        r#"Model(train: (task: Examples(rows: [[0, 1], [1, 5]]), layers: [(unit: "logistic")], rule: Adam, presentations: 1))"#,
    );
    assert!(unreachable.check().unwrap_err().to_string().contains("from 1 to 5"));
}

#[test]
fn a_diverging_run_fails_whether_or_not_its_units_saturate() {
    let folder = tempfile::tempdir().unwrap();
    let linear = learner(
        &folder,
        &circle(),
        r#"(size: 4, unit: "linear"), (unit: "linear")"#,
        "Backpropagation(rate: 5)",
    )
    .unwrap();
    for model in
        [linear, with("shading", &[("train.rate", "1000")]), with("edges_spatial", &[("train.rate", "100")])]
    {
        let error = model.train(&RunOptions::default()).unwrap_err();
        assert!(matches!(error, Error::Run(_)) && error.to_string().contains("diverged"), "{error}");
    }
}
