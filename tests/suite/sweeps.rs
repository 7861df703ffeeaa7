//! Grids of runs. The periods are those of ngspice at tight tolerance.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use astable::{Error, Model, Progress, ResultFile, RunOptions, Status, Sweep, Swept};

use crate::common::{assert_near, figure, file, ron, with};

fn sweep(model: &Model, axes: &[&str]) -> Swept {
    model.sweep(&Sweep::over(axes.iter().copied()), &RunOptions::default()).unwrap()
}

fn both_ways(model: &Model, axis: &str) -> [f64; 2] {
    let mut sweep = Sweep::over([axis]);
    sweep.both_ways = true;
    let swept = model.sweep(&sweep, &RunOptions::default()).unwrap();
    assert_eq!(swept.transitions.len(), 2, "{:?}", swept.transitions);
    ["down", "up"].map(|way| {
        let found = swept.transitions.iter().find(|found| found.text("direction") == Some(way));
        found.unwrap().number("value").unwrap()
    })
}

fn decay() -> Model {
    ron(r#"Model(
        params: { "rate": 1, "start": 1 }, equations: "dx/dt = -rate * x", initial: { "x": "start" },
        measures: { "end": Find(signal: "x", moment: At(1)) }, run: (duration: 1),
    )"#)
}

#[test]
fn the_knob_gives_the_tabulated_periods_and_then_fusion() {
    let swept = sweep(&with("astable", &[]), &["rf=1k..337k:9"]);
    let periods = [2.23282, 2.66090, 3.08393, 3.41140, 3.50258, 3.31836, 2.78912, 1.90137];
    for (found, period) in swept.field("dominance.period").unwrap().iter().zip(periods) {
        assert_near(*found, period, 1e-4);
    }
    let [change] = &swept.transitions[..] else { panic!("{:?}", swept.transitions) };
    assert_eq!([change.text("from"), change.text("to")], [Some("alternation"), Some("fusion")]);
    assert!((315e3..319e3).contains(&change.number("value").unwrap()));
}

#[test]
fn every_lane_has_the_bits_of_a_single_run_on_any_number_of_threads() {
    for (name, axis, noise) in [
        ("astable", "rf=1k..400k:19", "0"),
        ("rivalry", "coupling=0..4:35", "0"),
        ("rivalry", "coupling=2..4:3", "1"),
    ] {
        let model = with(name, &[("noise", noise)]);
        let [one, two] = [1, 2].map(|threads: usize| {
            let mut options = RunOptions::default();
            options.threads = threads.try_into().ok();
            model.sweep(&Sweep::over([axis]), &options).unwrap()
        });
        assert_eq!(
            format!("{:?}", (&one.values, &one.transitions)),
            format!("{:?}", (&two.values, &two.transitions))
        );
        let (parameter, values) = &one.layout.axes[0];
        for (value, level) in values.iter().zip(one.field("dominance.left_level").unwrap()) {
            let single = with(name, &[("noise", noise), (&parameter.name, &value.to_string())]);
            assert_eq!(
                single.run(&RunOptions::default()).unwrap().measures[0].number("left_level"),
                Some(*level)
            );
        }
    }
}

#[test]
fn the_last_axis_runs_fastest_in_any_spacing_and_direction() {
    let swept = sweep(&decay(), &["start=3,-1", "rate=4..0.25:5:log"]);
    let exact = [3.0, -1.0]
        .into_iter()
        .flat_map(|start| [4.0_f64, 2.0, 1.0, 0.5, 0.25].map(|rate| start * (-rate).exp()));
    assert_eq!(swept.layout.shape(), [2, 5]);
    swept
        .field("end.value")
        .unwrap()
        .iter()
        .zip(exact)
        .for_each(|(found, exact)| assert_near(*found, exact, 1e-3));
}

#[test]
fn going_both_ways_shows_the_hopf_point_and_the_fold() {
    let [down, up] = both_ways(&with("astable", &[]), "rf=200k..400k:21");
    assert_near(down, 270_818.8, 1e-3);
    assert_near(up, 320e3, 1e-3);
    let [down, up] = both_ways(&with("astable_plain", &[]), "rf=60k..80k:11");
    assert_near(down, 68_144.0, 1e-3);
    assert_near(up, 71_358.0, 1e-3);
}

#[test]
fn a_state_on_a_clock_is_carried_too() {
    let model = ron(r#"Model(
        params: { "push": 0 }, equations: "dx/dt = push + x - x^3", initial: { "x": -1 },
        measures: { "end": Mean(signal: "x", skip: 19) }, run: (duration: 20, step: 0.01),
    )"#);
    let mut sweep = Sweep::over(["push=-1,0,1"]);
    sweep.both_ways = true;
    let swept = model.sweep(&sweep, &RunOptions::default()).unwrap();
    assert_near(swept.field("end.value").unwrap()[2], -1.0, 1e-6);
    assert_near(swept.field("end.value").unwrap()[3], 1.0, 1e-6);
}

#[test]
fn trials_differ_and_each_repeats_from_its_seed() {
    let (model, mut trials) = (with("rivalry", &[("noise", "2")]), Sweep::default());
    trials.trials = Some(3);
    let swept = model.sweep(&trials, &RunOptions::default()).unwrap();
    let means = swept.field("dominance.mean").unwrap();
    assert!(means[0] != means[1] && means[1] != means[2]);
    let mut options = RunOptions::default();
    options.seed = Some(swept.field("point.seed").unwrap()[2] as u64);
    assert_eq!(model.run(&options).unwrap().measures[0].number("mean"), Some(means[2]));
}

#[test]
fn a_value_that_changes_the_wiring_or_fails_does_not_spoil_its_neighbours() {
    let rewired = sweep(&with("astable", &[]), &["csl=1n,0,2n"]);
    rewired.field("dominance.period").unwrap().iter().for_each(|period| assert_near(*period, 2.253, 1e-3));

    let model = ron(r#"Model(
        params: { "gain": 0 }, equations: "dx/dt = gain * x^2", initial: { "x": 1 },
        measures: { "peak": Max(signal: "x") }, run: (duration: 1),
    )"#);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.h5");
    let swept = model.sweep(&Sweep::over(["gain=2,0.5,0.75"]), &RunOptions::storing(&path)).unwrap();
    assert!(swept.failed == 1 && swept.failures[0].contains("gain = 2"), "{:?}", swept.failures);
    let stored = ResultFile::open(path).unwrap();
    assert_eq!(stored.status(), Status::Incomplete);
    let [status, peaks] =
        ["point.status", "peak.value"].map(|name| stored.sweep().unwrap().field(name).unwrap());
    assert!(status == [1.0, 0.0, 0.0] && peaks[0].is_nan());
    assert_near(peaks[2], 4.0, 1e-3);
}

#[test]
fn a_step_card_is_a_sweep_that_keeps_its_traces_and_repeats_from_its_result() {
    let model = file(
        "rc.cir",
        "rc\nv1 in 0 1\nr1 in out 1k\nc1 out 0 1u\n.step r1 1k 3k 1k\n.tran 10u 20m uic\n.meas tran half when v(out)=0.5\n",
    );
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.h5");
    let swept = model.sweep(&Sweep::default(), &RunOptions::storing(&path)).unwrap();
    assert_near(swept.field("half.value").unwrap()[2], 3e-3 * 2.0_f64.ln(), 1e-4);
    let kept = ResultFile::open(&path).unwrap().point(2).unwrap();
    let kept = kept.tables();
    assert_near(*kept[0].signal("v(out)").unwrap().last().unwrap(), 1.0 - (-20.0_f64 / 3.0).exp(), 1e-4);
    assert_eq!(sweep(&Model::load(path).unwrap(), &[]).field("half.value"), swept.field("half.value"));
}

#[test]
fn an_interrupted_sweep_keeps_the_points_that_it_has() {
    let (folder, flag) = (tempfile::tempdir().unwrap(), Arc::new(AtomicBool::new(false)));
    let mut options = RunOptions::storing(folder.path().join("out.h5"));
    (options.interrupt, options.threads) = (Some(flag.clone().into()), 1.try_into().ok());
    options.progress = Some(Progress(Arc::new(move |done, _| flag.store(done >= 32, Ordering::Relaxed))));
    let Err(Error::Interrupted { partial }) = decay().sweep(&Sweep::over(["rate=1..2:100"]), &options) else {
        panic!()
    };
    let stored = ResultFile::open(partial.unwrap()).unwrap();
    let ends = stored.sweep().unwrap().field("end.value").unwrap();
    assert_eq!(ends.iter().filter(|end| !end.is_nan()).count(), 32);
    assert_eq!((ends.len(), stored.status()), (100, Status::Interrupted));
}

#[test]
fn a_senseless_grid_is_refused_before_any_work() {
    for (axes, words) in [
        (&["rate=1..1:5"][..], "empty"),
        (&["rate=1..2:0"], "at least one point"),
        (&["rat=1..2:3"], "did you mean `rate`"),
        (&["rate=0..2:3:log"], "cannot reach or cross zero"),
        (&["rate=1..2:1000000", "start=1..2:1000"], "limit"),
        (&[], "something to vary"),
    ] {
        let error = decay().sweep(&Sweep::over(axes.iter().copied()), &RunOptions::default()).unwrap_err();
        assert!(matches!(error, Error::Input(_)) && error.to_string().contains(words), "{error}");
    }
}

#[test]
fn one_parameter_gives_lines_and_two_a_map_of_regimes() {
    let draw = |axes: &[&str]| {
        figure(|options| with("rivalry", &[]).sweep(&Sweep::over(axes.iter().copied()), options))
    };
    let lines = draw(&["coupling=0..4:9"]);
    assert!(lines.contains("dominance.period (s)") && lines.contains("fusion") && !lines.contains("<image"));
    let map = draw(&["coupling=0..4:8", "contrast_right=0.5..2:7"]);
    assert!(map.contains("<image") && map.contains("alternation") && map.contains("contrast_right"));
}

#[test]
fn a_cycle_too_slow_for_the_run_is_not_taken_for_rest() {
    let model = crate::common::file("vdp.ode", "par mu=1\ninit x=2\nx'=y\ny'=mu*(1-x^2)*y-x\ndone\n");
    let swept = model.sweep(&Sweep::over(["mu=0.1..3:5"]), &RunOptions::default()).unwrap();
    assert!(swept.transitions.is_empty() && swept.notes.concat().contains("too short"));
}
