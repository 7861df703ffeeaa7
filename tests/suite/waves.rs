//! Noise, protocols and tables as sources in a circuit.

use std::fs;

use astable::{Model, RunOptions};

use crate::common::{ron, store};

fn text(wave: &str, run: &str) -> String {
    format!(
        r#"Model(circuit: (elements: {{
            "i": Current(from: "0", to: "a", wave: {wave}),
            "r": Resistor(between: ("a", "0"), value: 1),
            "c": Capacitor(between: ("a", "0"), value: 0.1),
        }}), run: (duration: 5, sample: 0.0131, {run}))"#
    )
}

fn distance(first: &Model, second: &Model) -> f64 {
    let [first, second] = [first, second].map(|model| store(model).trace("v(a)").0);
    first.iter().zip(&second).map(|(a, b)| (a.1 - b.1).abs()).fold(0.0, f64::max)
}

#[test]
fn noise_follows_the_seed_and_the_name_but_not_the_tolerance() {
    let noisy = |run| text("Noise(deviation: 1, correlation: 0.3)", run);
    let model = ron(&noisy(""));
    assert!(distance(&model, &ron(&noisy("tolerance: 1e-8"))) < 3e-3);
    assert!(distance(&model, &ron(&noisy("").replace("Model(", "Model(seed: 1, "))) > 0.5);
    assert!(distance(&model, &ron(&noisy("").replace("\"i\"", "\"j\""))) > 0.5);
}

#[test]
fn a_deck_has_the_same_wave_or_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let deck = folder.path().join("deck.cir");
    for wave in [
        "OnOff(level: 1, on: 0.3, off: 0.5, delay: 0.2)",
        "Flicker(level: 1, frequency: 3, duty: 0.25)",
        r#"EyeSwap(first: 1, second: 2, interval: "700 ms", delay: 0.4)"#,
        "Table([(0, 1), (1, 2), (3, -1)])",
        "Noise(deviation: 0, correlation: 1, mean: 2)",
    ] {
        let model = ron(&text(wave, ""));
        let (direct, converted) = (store(&model), store(&Model::load(model.save(&deck).unwrap()).unwrap()));
        let converted = converted.trace("v(a)");
        assert!(direct.trace("v(a)").errors(|time| converted.at(time)).0 < 5e-3, "{wave}");
    }
    for wave in
        ["Noise(deviation: 1, correlation: 1)", "EyeSwap(first: 1, second: 2, interval: 1, flicker: 18)"]
    {
        assert!(ron(&text(wave, "")).save(&deck).unwrap_err().to_string().contains("cannot express"));
    }
}

#[test]
fn a_table_is_found_beside_its_model_and_a_result_repeats_without_it() {
    let folder = tempfile::tempdir().unwrap();
    let [model, table, result] = ["model.ron", "drive.csv", "result.h5"].map(|name| folder.path().join(name));
    fs::write(&model, text(r#"Table("drive.csv")"#, "")).unwrap();
    let utf16 = "\u{feff}Time (ms)\tstimulus [mA]\r\n0\t0,1\r\n2500\t1000\r\n".encode_utf16();
    fs::write(&table, utf16.flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
    let loaded = Model::load(&model).unwrap();
    loaded.run(&RunOptions::storing(&result)).unwrap();
    let refusal = astable::ResultFile::open(&result).unwrap().export(&table).unwrap_err();
    assert!(refusal.to_string().contains("would replace the input"));
    fs::write(&table, "time,value [V]\n0,1\n").unwrap();
    let message = Model::load(&model).unwrap_err().to_string();
    assert!(message.contains("drive.csv, line 1") && message.contains("must be in A"), "{message}");
    assert_eq!(distance(&Model::load(result).unwrap(), &ron(&text("Table([(0, 1e-4), (2.5, 1)])", ""))), 0.0);
}

#[test]
fn a_mistake_in_written_rows_is_named() {
    for (rows, words) in [
        ("[(0, 1), (1, 2, 3)]", "has 3 values"),
        (r#"[("1 V", 1)]"#, "`time` must be in s"),
        (r#"[(0, "2 * x")]"#, "not a number or a quantity"),
        ("[(0, NaN)]", "finite"),
        ("[0, 1]", "a list of rows"),
        (r#""absent.csv""#, "cannot read absent.csv"),
    ] {
        let message = Model::from_ron(&text(&format!("Table({rows})"), "")).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}
