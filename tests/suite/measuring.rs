//! `astable measure`, on tables as people save them.

use serde_json::Value;

use crate::common::assert_near;
use crate::folder::Folder;

const REPORTS: &str = "Observer,Block,Contrast,State,Duration
a,1,0.5,-2,0.5
a,1,0.5,1,2
a,1,0.5,-1,1
a,1,0.5,-2,0.5
a,1,0.5,1,3
a,1,0.5,-1,0.25
b,1,0.125,-1,4.5
b,1,0.125,1,6.5
b,1,0.125,-2,9
b,2,0.5,-1,2
b,2,0.5,1,7
";
const CALL: &str = "measure table.csv --mixed=-2 --block Observer,Block --by Contrast";

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

#[test]
fn reports_are_grouped_without_mixed_and_cut_off_phases() {
    let folder = Folder::new();
    folder.write("table.csv", REPORTS);
    let groups = &folder.json(CALL)["groups"];
    let [low, high] = [0, 1].map(|group| &groups[group]["measures"]["dominance"]);
    assert_eq!([0, 1].map(|group| number(&groups[group]["by"]["Contrast"])), [0.125, 0.5]);
    assert_eq!(
        ["count", "mean", "left_mean", "mixed_fraction"].map(|field| number(&low[field])),
        [2.0, 5.5, 4.5, 0.0]
    );
    assert_eq!(
        ["count", "mean", "left_mean", "right_mean"].map(|field| number(&high[field])),
        [4.0, 2.0, 1.5, 2.5]
    );
    assert_near(number(&high["cv"]), (2.0f64 / 3.0).sqrt() / 2.0, 1e-12);
    assert_near(number(&high["mixed_fraction"]), 1.0 / 9.0, 1e-12);
}

#[test]
fn every_way_of_saving_reports_gives_the_same() {
    let folder = Folder::new();
    folder.write("table.csv", REPORTS);
    let clean = folder.json(CALL);
    for variant in [
        REPORTS.replace(',', ";").replace('.', ","),
        REPORTS.replace(',', "\t").replace('\n', "\r\n"),
        format!("\u{feff}Rivalry, 2 observers\n\n{}", REPORTS.replace("b,1", ",,,,\n\nb,1")),
        format!("Duration of percepts,,,,\n{}", REPORTS.to_uppercase().replacen("A,1", "a,1.0", 2)),
        REPORTS.replace("Duration", "\"duration (s)\"").replace(',', ", "),
    ] {
        folder.write("table.csv", &variant);
        assert_eq!(folder.json(CALL), clean, "{variant}");
    }
}

#[test]
fn what_cannot_be_read_is_named_by_row_and_column() {
    let folder = Folder::new();
    for (from, to, words) in [
        ("1,6.5", "1,6.5x", "row 9, column 5 (`Duration`): `6.5x`"),
        ("1,6.5", "1,", "row 9, column 5 (`Duration`): the cell has no value"),
        ("1,6.5", "1,-6.5", "row 9, column 5 (`Duration`): a duration must be above zero"),
        ("0.125,1,", "0.l25,1,", "row 9, column 3 (`Contrast`): `0.l25`"),
        ("1,6.5", "7,6.5", "row 9, column 4 (`State`): there are more than two states"),
        ("1,6.5", "6.5", "row 9: this row has 4 values"),
        ("b,2,", "a,1,", "row 12, column 1 (`Observer`): this block has ended before"),
        ("Duration", "Length", "--duration-column"),
        ("Block", "Blok", "did you mean `Blok`"),
    ] {
        folder.write("table.csv", REPORTS.replace(from, to));
        let message = folder.call(CALL, 2);
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn an_oscilloscope_table_and_a_result_give_the_measures_of_the_run() {
    let folder = Folder::new();
    let wave = |row: u32, phase: u32| if (row + phase) % 100 < 30 { 5000 } else { 0 };
    let rows: String = (0..1000)
        .map(|row| format!("{},{},{}\n", f64::from(row) - 200.0, wave(row, 10), 5000 - wave(row, 10)))
        .collect();
    for header in
        ["Model,TDS 2024\nSample Interval,1e-3\nTIME (ms),CH1 (mV),CH2 (mV)", "x-axis,1,2\nms,mV,mV"]
    {
        folder.write("scope.csv", format!("{header}\n{rows}"));
        let found = &folder.json("measure scope.csv")["measures"]["dominance"];
        for (field, expected) in [("period", 0.1), ("left_mean", 0.03), ("margin", 0.5)] {
            assert_near(number(&found[field]), expected, 1e-9);
        }
    }
    let rigol: String = (0..1000).map(|row| format!("{row},{},\n", wave(row, 10))).collect();
    let tektronix: String = (0..1000).map(|row| format!(",,,{row}e-3,{},\n", wave(row, 10))).collect();
    let noisy: String = (0..4000)
        .map(|row| {
            format!(
                "{row}e-4,{}\n",
                (f64::from(row) * 0.002 * std::f64::consts::PI).sin() + 0.3 * f64::from(row * row).sin()
            )
        })
        .collect();
    for (table, name, within) in [
        (format!("X,CH1,Start,Increment,\nSequence,Volt,-0.2,1e-3\n{rigol}"), "CH1", 1e-9),
        (format!("Record Length,1000{}", &tektronix[1..]), "column2", 1e-9),
        (format!("time,x\n{noisy}"), "x", 0.02),
    ] {
        folder.write("scope.csv", table);
        assert_near(number(&folder.json("measure scope.csv")["measures"][name]["period"]), 0.1, within);
    }
    let run = folder.json("run astable.ron --set c_left=15u -o run.h5");
    assert_eq!(folder.json("measure run.h5")["measures"], run["measures"]);
    folder.call("convert run.h5 run.csv", 0);
    let again = folder.json("measure run.csv --left v(a) --right V(B) --skip 10s");
    assert_near(number(&again["measures"]["dominance"]["right_mean"]), 1.69081, 1e-4);
}
