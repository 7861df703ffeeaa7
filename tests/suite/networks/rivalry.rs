//! The bundled neural models of rivalry. Reference values are from independent integrations.

use astable::{Outcome, RunOptions};

use crate::common::{assert_near, store, with};

fn measures(name: &str, settings: &[(&str, &str)]) -> Vec<Outcome> {
    with(name, settings).run(&RunOptions::default()).unwrap().measures
}

fn dominance(name: &str, settings: &[(&str, &str)]) -> Outcome {
    measures(name, settings).pop().unwrap()
}

#[track_caller]
fn assert_turns(found: &Outcome, expected: [f64; 2], relative: f64) {
    assert_eq!(found.text("regime"), Some("alternation"));
    assert_near(found.number("left_mean").unwrap(), expected[0], relative);
    assert_near(found.number("right_mean").unwrap(), expected[1], relative);
}

#[test]
fn five_neurons_alternate_in_a_rectangular_wave() {
    let found = dominance("rivalry", &[]);
    assert_turns(&found, [1.02691; 2], 1e-4);
    assert_near(found.number("rectangularity").unwrap(), 0.92, 0.005 / 0.92);
    for (coupling, turn) in [("1.5", 0.49057), ("2", 0.70531), ("5", 1.44445)] {
        assert_turns(&dominance("rivalry", &[("coupling", coupling)]), [turn; 2], 1e-3);
    }
}

#[test]
fn contrast_sets_the_turns_of_the_other_eye() {
    for (contrast, turns) in
        [("0.5", [1.97756, 1.02667]), ("2", [0.54515, 1.02433]), ("4", [0.29978, 0.99386])]
    {
        assert_turns(&dominance("rivalry", &[("contrast_right", contrast)]), turns, 1e-3);
    }
}

#[test]
fn weak_coupling_fuses_and_none_adds() {
    let fused = store(&with("rivalry", &[("coupling", "1")]));
    assert_eq!(fused.run.measures[0].text("regime"), Some("fusion"));
    assert_near(fused.last("left.r"), 0.52778, 1e-4);
    assert_near(fused.last("right.r"), 0.52778, 1e-4);
    let ganzfeld =
        store(&with("rivalry", &[("coupling", "0"), ("drive_left", "0.7"), ("drive_right", "1.6")]));
    assert_near(ganzfeld.last("binocular.r"), 2.3, 1e-6);
}

#[test]
fn without_adaptation_nothing_oscillates() {
    for (coupling, regime) in [("0.8", "fusion"), ("1.2", "winner_take_all"), ("3", "winner_take_all")] {
        let found =
            dominance("rivalry", &[("coupling", coupling), ("contrast_left", "0"), ("contrast_right", "0")]);
        assert_eq!(found.text("regime"), Some(regime));
    }
}

#[test]
fn noise_scatters_the_turns_under_error_control_and_on_a_clock() {
    for clock in [&[][..], &[("run.step", "1 ms")]] {
        let found = dominance("rivalry", &[&[("noise", "2.5"), ("run.duration", "2000 s")], clock].concat());
        assert_near(found.number("mean").unwrap(), 1.08, 0.05);
        assert_near(found.number("cv").unwrap(), 0.46, 0.05);
    }
}

#[test]
fn the_other_rate_models_have_their_durations() {
    assert_turns(&dominance("rivalry_wilson_2003", &[]), [1.2703; 2], 2e-3);
    assert_turns(&dominance("rivalry_wilson_2003", &[("drive", "3.5")]), [2.3482; 2], 2e-3);
    for (drive, regime) in [("2", "fusion"), ("6", "winner_take_all"), ("38", "fusion")] {
        assert_eq!(
            dominance("rivalry_wilson_2003", &[("drive", drive)]).text("regime"),
            Some(regime),
            "{drive}"
        );
    }
    assert_turns(&dominance("rivalry_wilson_2007", &[]), [1.6720; 2], 2e-3);
    for drive in ["0.5", "1.5"] {
        assert_turns(&dominance("rivalry_shpiro_2007", &[("drive", drive)]), [154.879; 2], 2e-3);
    }
    assert_turns(&dominance("rivalry_laing_chow_2002", &[]), [28.03, 48.74], 2e-3);
}

#[test]
fn spiking_pools_alternate_fuse_and_need_adaptation() {
    assert_turns(&dominance("rivalry_spiking", &[]), [1.12; 2], 0.1);
    assert_eq!(dominance("rivalry_spiking", &[("coupling", "0.02")]).text("regime"), Some("fusion"));
    assert_eq!(dominance("rivalry_spiking", &[("adaptation", "0")]).text("regime"), Some("winner_take_all"));
}

#[test]
fn a_small_sheet_switches_as_one_and_a_large_one_as_a_mosaic() {
    let [small, large] = ["3", "64"].map(|width| measures("rivalry_mosaic", &[("width", width)]));
    assert!(small[0].number("value").unwrap() > 0.8, "{small:?}");
    assert!(large[0].number("value").unwrap() < 0.4, "{large:?}");
    assert_eq!([small[1].text("regime"), large[1].text("regime")], [Some("alternation"); 2]);
}
