//! Continuation, against closed forms and the values of independent programs.

use std::f64::consts::TAU;

use astable::{Bifurcations, Model, Outcome, RunOptions};

use crate::common::{assert_near, figure, file, with};

fn follow(model: &Model, ranges: &[&str]) -> Bifurcations {
    model.bifurcate(ranges, &RunOptions::default()).unwrap_or_else(|error| panic!("{error}"))
}

fn ode(name: &str) -> Model {
    Model::load(format!("{}/tests/odes/{name}.ode", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// There must be these points and no others.
#[track_caller]
fn assert_points(found: &Bifurcations, expected: &[(&str, f64)], relative: f64) {
    let points: Vec<_> = found
        .points
        .iter()
        .map(|point| (point.text("kind").unwrap(), point.number("value").unwrap()))
        .collect();
    assert!(points.iter().map(|point| point.0).eq(expected.iter().map(|point| point.0)), "{points:?}");
    points.iter().zip(expected).for_each(|(point, expected)| assert_near(point.1, expected.1, relative));
}

fn branch<'a>(found: &'a Bifurcations, kind: &str) -> &'a Outcome {
    found.branches.iter().find(|branch| branch.text("kind") == Some(kind)).unwrap()
}

fn column<'a>(branch: &'a Outcome, name: &str) -> &'a [f64] {
    branch.series[0].column(name).unwrap()
}

#[test]
fn the_multivibrator_has_a_subcritical_hopf_point_and_a_fold_of_cycles() {
    let found = follow(&with("astable", &[]), &["rf=1k..400k"]);
    assert_points(&found, &[("hopf", 270_818.8), ("cycle_fold", 320.00e3)], 1e-4);
    assert_near(found.points[0].number("frequency").unwrap(), 58.13, 1e-3);
    assert_eq!(found.points[0].text("criticality"), Some("subcritical"));
    assert!(column(branch(&found, "cycles"), "stable").iter().all(|stable| *stable == 0.0));
    let plain = follow(&with("astable_plain", &[]), &["rf=1k..400k"]);
    assert_points(&plain, &[("hopf", 68_144.0), ("cycle_fold", 71_358.0)], 1e-4);
}

#[test]
fn with_no_stray_capacitance_stability_changes_through_infinity() {
    let found = follow(&with("astable", &[("csl", "0"), ("csr", "0")]), &["rf=1k..400k"]);
    assert!(
        found.points.is_empty()
            && found.notes[0].contains("270.819 kΩ")
            && found.notes[0].contains("infinity")
    );
}

#[test]
fn the_neural_models_of_rivalry_have_their_hopf_points() {
    let found = follow(&with("rivalry", &[]), &["coupling=0..4"]);
    assert_near(found.points[0].number("value").unwrap(), 1.204882, 1e-6);
    assert_near(found.points[0].number("frequency").unwrap(), 1.15265, 1e-5);
    let found = follow(&with("rivalry_shpiro_2007", &[]), &["drive=0..2"]);
    let hopfs: Vec<_> = found.points.iter().filter(|point| point.text("kind") == Some("hopf")).collect();
    assert_near(hopfs[0].number("value").unwrap(), 0.146431, 1e-5);
    assert_near(hopfs[hopfs.len() - 1].number("value").unwrap(), 1.853569, 1e-5);
}

#[test]
fn textbook_systems_have_their_published_points() {
    let lecar = [("cycle_fold", 88.2933), ("hopf", 93.8576), ("hopf", 212.0188), ("cycle_fold", 216.8998)];
    assert_points(&follow(&ode("morris_lecar"), &["iapp=0..300"]), &lecar, 1e-5);
    let lorenz = follow(&ode("lorenz"), &["r=0..30"]);
    assert_points(&lorenz, &[("branch", 1.0), ("hopf", 470.0 / 19.0), ("hopf", 470.0 / 19.0)], 1e-7);
    assert_eq!(branch(&lorenz, "cycles").text("end"), Some("infinite_period"));
    let doublings = [("period_doubling", 2.8324), ("period_doubling", 3.8374)];
    assert_points(&follow(&ode("rossler"), &["c=1..4"]), &doublings, 1e-4);
}

#[test]
fn a_normal_form_has_its_radius_period_multiplier_and_fold() {
    let growth = "(m + x^2 + y^2 - (x^2 + y^2)^2)";
    let model = file("fold.ode", &format!("par m=0\nx'={growth}*x-2*y\ny'={growth}*y+2*x\ninit x=1\n"));
    let found = follow(&model, &["m=-1..0.5"]);
    assert_near(found.points[0].number("value").unwrap(), -0.25, 1e-6);
    let cycles = branch(&found, "cycles");
    let [gains, radii, periods, multipliers] =
        ["m", "x.max", "period", "multiplier_1.real"].map(|name| column(cycles, name));
    assert!(gains.len() > 20);
    for row in 1..gains.len() {
        let square = radii[row].powi(2);
        assert!((gains[row] + square - square * square).abs() < 1e-3);
        assert_near(periods[row], TAU / 2.0, 1e-6);
        assert_near(multipliers[row], (TAU * square * (1.0 - 2.0 * square)).exp(), 1e-2);
    }
}

#[test]
fn a_second_oscillator_makes_a_torus() {
    let text = "par m=0\nr(a,b)=a^2+b^2\nx'=x-y-x*r(x,y)\ny'=x+y-y*r(x,y)\nu'=(m-r(x,y)-r(u,v))*u-1.37*v\nv'=(m-r(x,y)-r(u,v))*v+1.37*u\ninit x=1,u=.1\n@ total=200\n";
    assert_points(&follow(&file("torus.ode", text), &["m=0.5..2"]), &[("torus", 1.0)], 1e-6);
}

#[test]
fn hopf_and_fold_curves_follow_their_closed_forms() {
    let brusselator = file("b.ode", "par a=1,b=1\nx'=a-(b+1)*x+x^2*y\ny'=b*x-x^2*y\ninit x=1,y=1.2\n");
    let found = follow(&brusselator, &["b=0..6", "a=0.5..2"]);
    let curve = branch(&found, "hopf");
    assert!(column(curve, "a").len() > 20);
    column(curve, "a").iter().zip(column(curve, "b")).for_each(|(a, b)| assert_near(*b, 1.0 + a * a, 1e-6));

    let found = follow(&file("cusp.ode", "par a=0,b=1\nx'=a+b*x-x^3\n"), &["a=-2..2", "b=-1..2"]);
    let fold = 2.0 / 27.0_f64.sqrt();
    assert_points(&found, &[("fold", -fold), ("fold", fold)], 1e-8);
    let curve = branch(&found, "fold");
    let [pushes, gains] = ["a", "b"].map(|name| column(curve, name));
    assert!(pushes[0] * pushes[pushes.len() - 1] < 0.0);
    assert!(pushes.iter().zip(gains).all(|(a, b)| (27.0 * a * a - 4.0 * b.powi(3)).abs() < 1e-5));
}

#[test]
fn a_diagram_dashes_what_is_unstable_and_a_phase_plane_has_nullclines() {
    let diagram = figure(|options| ode("morris_lecar").bifurcate(&["iapp=0..300"], options));
    assert!(
        ["stroke-dasharray", "unstable cycles", "H: Hopf", "FC: fold of cycles"]
            .iter()
            .all(|part| diagram.contains(part))
    );
    let plane = figure(|options| {
        let run = ode("morris_lecar").run(options)?;
        astable::plot_phase_plane(
            &astable::ResultFile::open(run.output.unwrap())?,
            &run.figure.unwrap(),
            ["v", "w"],
        )
    });
    assert!(["v nullcline", "w nullcline", "unstable equilibrium"].iter().all(|part| plane.contains(part)));
}

#[test]
fn a_model_on_a_clock_or_a_list_of_values_is_refused() {
    for (name, range, words) in
        [("rivalry_spiking", "coupling=0..1", "clock"), ("rivalry", "coupling=1,2", "range")]
    {
        let error = with(name, &[]).bifurcate(&[range], &RunOptions::default()).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn an_angle_has_its_equilibria_once() {
    let adler = file("adler.ode", "par w=0\nx'=w-sin(x)\ndone\n");
    assert_points(&follow(&adler, &["w=-2..2"]), &[("fold", -1.0), ("fold", 1.0)], 1e-8);
    let pendulum = follow(&file("pendulum.ode", "par i=0\nx'=y\ny'=i-0.5*y-sin(x)\ndone\n"), &["i=0..2"]);
    assert_points(&pendulum, &[("fold", 1.0)], 1e-8);
    assert_eq!(pendulum.branches.len(), 1);
}
