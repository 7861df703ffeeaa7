//! `.ode` files against closed forms, and what is said of those that cannot be run.

use astable::{Error, Model, RunOptions};

use crate::common::{Stored, assert_near, mean_and_deviation, ron, store};

fn load(bytes: impl AsRef<[u8]>) -> Result<Model, Error> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.ode");
    std::fs::write(&path, bytes).unwrap();
    Model::load(path)
}

fn ode(text: &str) -> Model {
    load(text).unwrap_or_else(|error| panic!("{error}"))
}

fn run(text: &str, settings: &[(&str, &str)]) -> Stored {
    let mut model = ode(text);
    settings.iter().for_each(|(name, value)| model.set(name, value).unwrap());
    store(&model)
}

fn converted(model: &Model, extension: &str) -> Result<Model, Error> {
    let folder = tempfile::tempdir().unwrap();
    Model::load(model.save(folder.path().join("converted").with_extension(extension))?)
}

#[test]
fn formulas_have_the_precedence_of_xpp() {
    let cases = [
        ("2^3^2", 64.0),
        ("1+2<3", 2.0),
        ("-2**2", -4.0),
        ("-1<0", 0.0),
        ("3<2^2", 0.0),
        ("1&2*3", 3.0),
        ("1|1+1", 2.0),
        ("not(2)^0", 0.0),
        ("heav(0)", 1.0),
        ("mod(-1,3)+flr(-1.5)", 0.0),
        ("log(exp(2))", 2.0),
        ("2*if(0)then(2)else(3)^2", 18.0),
    ];
    let lines = (0..).zip(cases).map(|(number, (formula, _))| format!("aux y{number}={formula}\n"));
    let stored = run(&(lines.collect::<String>() + "x'=0"), &[]);
    for (number, (formula, expected)) in (0..).zip(cases) {
        assert!((stored.last(&format!("y{number}")) - expected).abs() < 1e-12, "{formula}");
    }
}

#[test]
fn settings_reach_parameters_starts_and_sets_in_any_case() {
    let text = "PAR I=1\n!Rate=2*i\ndX/dT=-RATE*x\nX(0)=3\nset Slow {i=0.25, x=1, total=4, xp=t}\n@ TOTAL=1";
    assert_near(run(text, &[]).last("x"), 3.0 * (-2.0_f64).exp(), 1e-5);
    assert_near(run(text, &[("I", "0.5"), ("X", "5")]).last("x"), 5.0 * (-1.0_f64).exp(), 1e-5);
    assert_near(run(text, &[("set", "SLOW"), ("x(0)", "7")]).last("x"), 7.0 * (-2.0_f64).exp(), 1e-5);
    assert!(ode(text).set("set", "slo").unwrap_err().to_string().contains("`slow`"));
}

const COLLISIONS: &str = "par size=2, index=3, m=4, e=5, temperature=6, time=7
    v(row)=row*m
    step(i)=i+1
    floor(x)=x
    xi'=2*m/e
    row'=v(size)+step(index)+flr(1.5)+temperature+time
    column=2
    aux column=column*xi
    aux all=1
    aux P.E=size
    aux size=size
    @ total=1";

#[test]
fn names_that_mean_something_natively_are_free() {
    let stored = run(COLLISIONS, &[]);
    for (name, value) in
        [("xi", 1.6), ("row", 26.0), ("column", 3.2), ("all_", 1.0), ("p_e", 2.0), ("size", 2.0)]
    {
        assert_near(stored.last(name), value, 1e-9);
    }
}

#[test]
fn a_run_starts_at_t0_and_is_stored_after_its_transient() {
    let trace = run("x'=t\n@ t0=5, total=2, trans=6", &[]).trace("x");
    assert_eq!(trace.0[0].0, 6.0);
    assert_near(trace.at(6.0), 5.5, 1e-6);
    assert_near(trace.at(7.0), 12.0, 1e-6);
}

#[test]
fn sums_run_over_what_is_declared_in_order() {
    let text = "x[1..4]'=[j]\npar w[1..4]=2\ns(t)=t*x[2]\naux y=sum(0,3)of(shift(w1,i')*shift(x1,3-i')*i')+s(3)\n@ total=1";
    assert_near(run(text, &[]).last("y"), 2.0 * (3.0 + 4.0 + 3.0) + 6.0, 1e-9);
}

#[test]
fn a_narrow_pulse_is_not_stepped_over() {
    let stored = run("x'=exp(-((t-777)/0.1)^2)\n@ total=1000", &[]);
    assert_near(stored.last("x"), 0.1 * std::f64::consts::PI.sqrt(), 1e-4);
}

/// The same events under error control, and on a clock, which any `wiener` brings.
fn both_ways(text: &str, expected: &[(&str, f64)]) {
    for (extra, tolerance) in [("", 1e-4), ("wiener unused\n@ dt=1e-4, nout=100", 5e-3)] {
        let stored = run(&format!("{text}\n{extra}"), &[]);
        expected.iter().for_each(|(name, value)| assert_near(stored.last(name), *value, tolerance));
        assert!(stored.file.spikes().is_empty());
    }
}

#[test]
fn a_reset_comes_at_each_threshold() {
    let text = "v'=2-v\nn'=0\nlast'=0\nglobal 1 v-1 {v=0; n=n+1; last=t}\n@ total=10";
    both_ways(text, &[("n", 14.0), ("last", 14.0 * std::f64::consts::LN_2)]);
}

#[test]
fn events_follow_crossings_and_not_levels() {
    let text = "x'=y\ny'=-x\ninit y=1\nup'=0\ndown'=0\nany'=0\nfirst'=0
        global 1 x {up=up+1}\nglobal -1 x {down=down+1}\nglobal 0 x {any=any+1}\nglobal 0 t {first=first+y}
        @ total=10";
    both_ways(text, &[("up", 1.0), ("down", 2.0), ("any", 4.0), ("first", 1.0)]);
}

#[test]
fn assignments_come_in_order_and_set_off_other_events() {
    let text = "par a=1\n!b=2*a\nx'=b\ny'=0\nz'=0\nn'=0\nf=3*x
        global 1 x-1 {x=0; y=x+5; z=f; a=-1}\nglobal 1 y-1 {n=n+1}\n@ total=1.5";
    both_ways(text, &[("x", -2.0), ("y", 5.0), ("z", 3.0), ("n", 1.0)]);
}

#[test]
fn a_ball_bounces_and_does_not_cross_its_floor() {
    for sign in [-1, 0] {
        let stored = run(&format!("y'=v\nv'=-2\ninit y=1\nglobal {sign} y {{v=-v/2}}\n@ total=2.25"), &[]);
        assert_near(stored.last("y"), 0.0625, 1e-4);
    }
}

#[test]
fn each_lane_of_a_batch_has_its_own_events() {
    let model = ron(r#"Model(
        params: { "drive": 2 },
        equations: "dv/dt = drive - v",
        events: [(crossing: "v - 1", then: "v = 0")],
        measures: { "cycle": Waveform(signal: "v") },
        run: (duration: 20, tolerance: 1e-6),
    )"#);
    let drives = [1.2, 1.5, 2.0, 3.0, 5.0];
    let swept = model.sweep(&astable::Sweep::over(["drive=1.2,1.5,2,3,5"]), &Default::default()).unwrap();
    for (&period, drive) in swept.field("cycle.period").unwrap().iter().zip::<[f64; 5]>(drives) {
        assert_near(period, (drive / (drive - 1.0)).ln(), 1e-4);
    }
}

#[test]
fn each_neuron_of_a_population_has_its_own_events() {
    let model = ron(r#"Model(
        network: (
            neurons: { "cell": (
                equations: "dv/dt = (1 + index) * 1 mV / 1 ms; dn/dt = 0",
                events: [(crossing: "v - 1 mV", then: "v = 0; n += 1")],
            ) },
            populations: { "cells": (neuron: "cell", size: 3) },
        ),
        run: (duration: "10.2 ms"),
    )"#);
    let counts = store(&model).last_row("cells.n");
    counts.into_iter().zip([10.0, 20.0, 30.0]).for_each(|(found, count)| assert_near(found, count, 1e-9));
}

const NOISY: &str =
    "par xi=2\nwiener w, u\nx'=-x+xi*w\ny'=-y+xi*w\nz'=-z+xi*u\n@ total=4000, dt=0.05, nout=10";

#[test]
fn a_wiener_is_white_noise_that_its_readers_share() {
    let stored = run(NOISY, &[]);
    let [x, y, z] = ["x", "y", "z"].map(|name| stored.table().signal(name).unwrap());
    assert_eq!((x.len(), &x), (8001, &y));
    assert_near(mean_and_deviation(&x).1, 2.0_f64.sqrt(), 0.05);
    let difference: Vec<f64> = x.iter().zip(z).map(|(x, z)| x - z).collect();
    assert_near(mean_and_deviation(&difference).1, 2.0, 0.05);
    let fine = run(&format!("{NOISY}\nset fine {{total=1, nout=1}}"), &[("set", "fine")]);
    assert_eq!(fine.table().rows(), 21);
    assert_eq!(run(NOISY, &[("XI", "0")]).last("x"), 0.0);
}

#[test]
fn conversions_give_the_same_results() {
    let files = [
        (include_str!("../odes/morris_lecar.ode"), "calcium"),
        (include_str!("../odes/coupled_spikers.ode"), "v2"),
        (include_str!("../odes/cable.ode"), "ends"),
        (COLLISIONS, "column"),
        (NOISY, "z"),
        (include_str!("../odes/ring.ode"), "mean"),
    ];
    for (text, signal) in files {
        let model = ode(text);
        let expected = store(&model).last(signal);
        assert_eq!(store(&converted(&model, "ron").unwrap()).last(signal), expected);
        assert_near(store(&converted(&model, "ode").unwrap()).last(signal), expected, 1e-6);
    }
}

#[test]
fn networks_are_not_written() {
    let refusal = converted(&Model::bundled("cuba").unwrap(), "ode").unwrap_err();
    assert!(refusal.to_string().contains("only a model's own `equations`"));
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let files: [&[u8]; 4] = [
        b"\xef\xbb\xbfpar a=2\r\nx'=a*\\\r\n 3\r\n@ total=1\r\ndone\r\n",
        b"# caf\xe9\n\tpar\ta = 2 ,\nx' = a*3 # \xb5\n@\ttotal = 1",
        b"p a=2\rx'=a*3\r@ total=1\rd\rnot read",
        b"\" a remark\nPARAMS A=2\nDX/DT=A*3\n@ TOTAL=1\n\x1a",
    ];
    files.into_iter().for_each(|file| assert_near(store(&load(file).unwrap()).last("x"), 6.0, 1e-9));
}

#[test]
fn mistakes_and_unsupported_constructs_are_named_with_their_line() {
    let (deep, long) = (format!("y'={}1", "(".repeat(100_000)), format!("y[1..9999]'={}1", " ".repeat(500)));
    let cases = [
        ("y'=delay(x,1)", "`delay`"),
        ("y'=sum(0,x)of(i')", "`sum`"),
        ("y'=sum(0,1e18)of(i')", "limit"),
        ("y'=shift(x,2)", "2 places after `x`"),
        ("y'=int{exp(-t)#x}", "`int`"),
        ("y'=ran(1)", "`ran`"),
        ("y(t+1)=y", "maps"),
        ("y(t)=int[.5]{t#x}", "Volterra"),
        ("@ meth=discrete", "maps"),
        ("@ dt=-1", "backward"),
        ("table f f.tab", "`table`"),
        ("markov z 2", "`markov`"),
        ("special k=conv(even,3,1,w,x)", "`special`"),
        ("0=x-1", "algebraic"),
        ("#include more.ode", "`#include`"),
        ("global 1 x {arret=1}", "`arret`"),
        ("par a=1/3", "plain number"),
        ("y'=index", "`index` is not defined"),
        ("y[1..3]'=y[j+1]", "`y4` is not defined"),
        ("y'=sin(1,2)", "one argument"),
        ("y'=2 x", "operator"),
        ("X'=1", "twice"),
        ("init z=1", "`z`"),
        ("f=f+1", "itself"),
        ("%[1..2]", "closing"),
        ("y[0..99999999]'=1", "limit"),
        (&long, "limit"),
        (&deep, "deep"),
    ];
    for (line, words) in cases {
        let outcome = load(format!("x'=-x\n{line}\n")).and_then(|model| model.run(&RunOptions::default()));
        let Err(Error::Input(mistakes)) = outcome else { panic!("accepted: {line}") };
        let report = mistakes.to_string();
        assert!(report.contains(words) && report.contains("model.ode:2:"), "{report}");
    }
}

#[test]
fn what_is_passed_over_is_noted() {
    let notes = run("x'=1\n# \\\ny'=1\nb x-1\n@ tota=3, xp=x\ndone\nz'=1", &[]).run.notes.join("\n");
    for words in ["line 3 is a comment", "`bdry`", "over: `tota`\n", "line 7"] {
        assert!(notes.contains(words), "{notes}");
    }
}
