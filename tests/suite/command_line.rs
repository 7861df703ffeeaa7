//! The command as users and scripts call it.

use astable::{ResultFile, Status};

use crate::common::assert_near;
use crate::folder::Folder;

#[test]
fn a_run_prints_stores_and_draws_and_never_replaces_a_result_unasked() {
    let folder = Folder::new();
    let text = folder.call("run astable.ron --plot astable.svg", 0);
    assert!(
        ["alternation", "left_mean", "1.126", "wrote astable.h5", "wrote astable.svg"]
            .iter()
            .all(|words| text.contains(words)),
        "{text}"
    );
    let answer = folder.json("run astable.ron --set rf=43k --duration 30s --seed 5 --threads 1");
    assert_eq!((&answer["status"], &answer["output"]), (&"complete".into(), &"astable-2.h5".into()));
    assert_near(answer["measures"]["dominance"]["period"].as_f64().unwrap(), 2.66090, 1e-3);
    assert!(
        answer["measures"]["dominance"]["gamma_shape"].is_null()
            && answer["stats"]["run_s"].as_f64() > Some(0.0)
    );
    folder.call("plot astable.h5 -o figure.png --signal v(bl)", 0);
    folder.call("convert astable.h5 traces.csv", 0);
    assert!(
        folder.read("figure.png").starts_with(b"\x89PNG") && folder.read("traces.csv").starts_with(b"time")
    );
    assert_eq!(
        folder.files(),
        ["astable-2.h5", "astable.h5", "astable.ron", "astable.svg", "figure.png", "traces.csv"]
    );
}

#[test]
fn a_result_repeats_from_its_stored_model_with_every_override() {
    let folder = Folder::new();
    let first = folder.json("run astable.ron --set c_left=15u --set em.bf=90 --set rcl=1.1k --set vcc=11 --set temperature=310 --duration 25 -o first.h5");
    assert_ne!(first["measures"], folder.json("run astable.ron")["measures"]);
    assert_eq!(first["measures"], folder.json("run first.h5")["measures"]);
    folder.call("convert first.h5 again.ron", 0);
    assert_eq!(first["measures"], folder.json("run again.ron")["measures"]);
}

#[test]
fn a_noisy_result_repeats_with_its_seed_unless_given_another() {
    let folder = Folder::new();
    let first = folder.json("run astable.ron --set noise=50u --seed 7 -o first.h5");
    assert_eq!(first["measures"], folder.json("run first.h5 -o again.h5")["measures"]);
    assert_eq!(ResultFile::open(folder.0.path().join("again.h5")).unwrap().seed(), 7);
    assert_ne!(first["measures"], folder.json("run first.h5 --seed 0")["measures"]);
}

#[test]
fn check_describes_every_bundled_model() {
    let folder = Folder::new();
    assert!(folder.call("check astable.ron", 0).contains("operating point, unstable"));
    let answer = folder.json("check astable.ron --set rf=400k");
    assert_eq!((&answer["stability"]["stable"], &answer["parameters"]["rf"]), (&true.into(), &400e3.into()));
    assert_near(answer["operating_point"]["v(a)"].as_f64().unwrap(), 3.966694, 1e-6);
    for name in folder.json("new")["models"].as_object().unwrap().keys() {
        folder.call(&format!("new {name} -o model.ron"), 0);
        assert!(folder.call("check model.ron", 0).contains("no mistakes"));
    }
}

#[test]
fn every_command_has_an_example_and_completions() {
    let folder = Folder::new();
    let (help, completions) = (folder.call("--help", 0), folder.call("completions fish", 0));
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .map_while(|line| line.split_whitespace().next());
    let commands: Vec<&str> = listed.filter(|command| *command != "help").collect();
    assert!(commands.contains(&"merge") && completions.contains("-l shard"));
    for command in commands {
        assert!(
            folder.call(&format!("{command} --help"), 0).contains(&format!(": astable {command} ")),
            "{command}"
        );
        assert!(completions.contains(&format!("\"{command}\"")), "{command}");
    }
}

#[test]
fn mistaken_calls_exit_with_two_and_write_nothing() {
    let folder = Folder::new();
    let model = folder.read("astable.ron");
    for (arguments, words) in [
        ("run missing.ron", "missing.ron"),
        ("run astable.ron --set rf", "NAME=VALUE"),
        ("run astable.ron --duration 5V", "must be in s"),
        ("run astable.ron -o ./astable.ron", "astable.ron"),
        ("run astable.ron --plot figure.gif", ".svg or .png"),
        ("run astable.ron -o same.svg --plot same.svg", "same.svg"),
        ("convert astable.ron astable.ron", "astable.ron"),
        ("plot astable.ron -o figure.svg", "astable.ron"),
        ("new astabel", "did you mean `astable`?"),
    ] {
        assert!(folder.call(arguments, 2).contains(words), "{arguments}");
    }
    assert_eq!((folder.files(), folder.read("astable.ron")), (vec!["astable.ron".into()], model));
}

#[test]
fn a_failed_run_keeps_the_earlier_result_and_leaves_a_partial_one() {
    let folder = Folder::new();
    folder.call("run astable.ron -o out.h5", 0);
    let earlier = folder.read("out.h5");
    let message = folder.call("run astable.ron -o out.h5 --set rcl=1k*(1+sqrt(3-t))", 1);
    assert!(
        ["t = 3 s", "node `a`", "device `rcl`", "out.partial.h5"].iter().all(|words| message.contains(words)),
        "{message}"
    );
    assert_eq!(folder.read("out.h5"), earlier);
    let partial = ResultFile::open(folder.0.path().join("out.partial.h5")).unwrap();
    assert_eq!(partial.status(), Status::Failed);
    assert_near(*partial.tables()[0].axis().unwrap().last().unwrap(), 3.0, 1e-6);
}

#[test]
fn a_trained_network_knows_its_columns_and_spares_its_table() {
    let folder = Folder::new();
    let rows: String = (0..40).map(|row| format!("{},{},{}\n", row % 2, row % 3, row % 2)).collect();
    folder.write("first.csv", format!("a,b,class\n{rows}"));
    folder.write(
        "first.ron",
        r#"Model(train: (task: Examples(rows: "first.csv", classes: true), layers: [(unit: "logistic")], rule: Adam(rate: 0.1), presentations: 5000))"#,
    );
    folder.call("train first.ron", 0);
    assert!(folder.call("convert first.h5 first.csv", 2).contains("would replace the input"));
    folder.write("new.csv", "B,A\n0,1\n1,0\n");
    assert_eq!(folder.json("apply first.h5 new.csv")["class"], serde_json::json!([1.0, 0.0]));
    folder.call("train first.h5 -o again.h5", 0);
    assert_eq!(folder.json("apply again.h5 new.csv")["class"], serde_json::json!([1.0, 0.0]));
    folder.write("new.csv", "b,c\n0,1\n");
    assert!(folder.call("apply first.h5 new.csv", 2).contains("no column `a`"));
}

#[test]
fn a_spreadsheet_with_units_and_classes_in_words_trains_as_it_is() {
    let folder = Folder::new();
    let row = |row: usize| {
        format!("{},{},{}\n", 40 + row % 7, 3000 + 20 * row, if row < 50 { "Adelie" } else { "Gentoo" })
    };
    folder
        .write("birds.csv", format!("bill (mm),mass (g),species\n{}", (0..100).map(row).collect::<String>()));
    let model = r#"Model(train: (task: Examples(rows: "birds.csv"), layers: [(unit: "logistic")], rule: Adam(rate: 0.1), presentations: 20000))"#;
    folder.write("birds.ron", model);
    assert!(folder.json("train birds.ron")["measures"]["test"]["accuracy"].as_f64() >= Some(0.9));
    folder.write("new.csv", "mass (g),bill (mm)\n4800,42\n3100,42\n");
    assert!(folder.call("apply birds.h5 new.csv", 0).contains("gentoo\n  adelie"));
    let table = folder.text("birds.csv");
    folder.write("birds.csv", table.replacen("Gentoo", "Gento", 1));
    assert!(folder.call("train birds.ron", 2).contains("line 52: `gento` stands in only one row"));
    folder.write("birds.csv", table);
    folder.write(
        "birds.ron",
        model.replace(r#"(unit: "logistic")"#, r#"(unit: "logistic", weights: "birds.csv")"#),
    );
    assert!(folder.call("train birds.ron", 2).contains("`adelie` is not a number"));
}

#[test]
fn a_setting_of_the_run_needs_a_transient() {
    let folder = Folder::new();
    folder.write("still.cir", "title\nv1 a 0 1\nr1 a 0 1\n.op\n");
    assert!(folder.call("run still.cir --set run.tolerance=1e-5", 2).contains("no transient"));
    folder.call("run still.cir --set run.tolerance=1e-5 --duration 1", 0);
}
