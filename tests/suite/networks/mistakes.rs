//! A mistake in a network is shown at its place, even inside an equation.

use astable::{Bundled, Model};

use crate::common::{network, report, ron, store};

/// The model, what is replaced and by what, the text that is underlined, and words of the report.
#[rustfmt::skip]
const MISTAKES: [(&str, &str, &str, &str, &str); 47] = [
    ("cuba", "49 mV", "49 mA", "(ge + gi - v - 49 mA)", "one side is in V, the other in A"),
    ("cuba", "49 mV", "49", "49", "this is a pure number, and the other side is in V"),
    ("cuba", "-ge / 5 ms", "-ge", "-ge", "`dge/dt` must be in V/s, but this is in V"),
    ("cuba", "ge + gi", "ge + gj", "gj", "unknown name `gj`"),
    ("cuba", "-gi / 10 ms", "-gi / 10 ms + 1 mV * xi", "-gi / 10 ms + 1 mV * xi", "V·s^-0.5"),
    ("cuba", "-gi / 10 ms", "-gi / 10 ms * exp(xi * sqrt(1 ms))", "gi", "no value at any one moment"),
    ("cuba", "-gi / 10 ms", "-gi / uniform(1 ms, 2 ms)", "uniform(1 ms, 2 ms)", "cannot stand in an equation"),
    ("cuba", "dgi/dt", "dge/dt = 0; dgi/dt", "ge", "`ge` is defined twice"),
    ("cuba", "dge/dt = -ge / 5 ms", "dge/dt -ge / 5 ms", "dge/dt -ge / 5 ms", "has no `=`"),
    ("cuba", "dge/dt = -ge / 5 ms", "dge/dt = a; a = b; b = a", "a", "a → b → a"),
    ("cuba", "v > -50 mV", "v > -50", "-50", "pure number"),
    ("cuba", "v = -60 mV", "v = -60 ms", "-60 ms", "`v` must be in V"),
    ("cuba", "v = -60 mV", "n = 3", "n", "not a variable that can be changed"),
    ("cuba", r#"refractory: "5 ms""#, r#"refractory: "5.05 ms""#, "5.05 ms", "use 5 ms or 5.1 ms"),
    ("cuba", r#"duration: "1 s""#, r#"duration: "1.00001 s""#, "1.00001 s", "not a whole number of steps"),
    ("cuba", r#""1.62 mV""#, r#""1.62 mV", delay: "0.25 ms""#, "0.25 ms", "not a whole number of steps"),
    ("cuba", r#""1.62 mV""#, r#""1.62 mV", delay: "normal(1 ms, 1 ms)""#, "normal(1 ms, 1 ms)", "each must be from 0"),
    ("cuba", "1.62 mV", "1.62 nS", "1.62 nS", "`weight` must be in V, but this is in S"),
    ("cuba", "cells.ge", "cels.ge", "cels", "did you mean `cells`?"),
    ("cuba", "cells.ge", "cells.gee", "gee", "did you mean `ge`?"),
    ("cuba", "cells.ge", "cells", "cells", "one of its states: v, ge, gi"),
    ("cuba", "[excitatory:]", "[excitatory:5000]", "excitatory:5000", "3200:5000 of 4000"),
    ("cuba", r#"neuron: "cell""#, r#"neuron: "lif_curent""#, "lif_curent", "did you mean `lif_current`?"),
    ("cuba", r#"size: "n""#, r#"size: "n / 3""#, "n / 3", "whole number"),
    ("cuba", r#"{ "v": "uni"#, r#"{ "u": "uni"#, "u", "`u` is not a state"),
    ("cuba", r#"connect: Probability("80 / n"), "#, "", "from", "needs the field `connect`"),
    ("cuba", r#"Probability("80 / n")"#, "OneToOne", "OneToOne", "3200 and 4000"),
    ("cuba", r#"Probability("80 / n")"#, "InDegree(3201)", "InDegree", "among 3200"),
    ("coba", r#""euler""#, r#""exact""#, "exact", "cannot be integrated exactly"),
    ("stdp", "-up / 20 ms", "-up^2 / 20 ms", "up", "only at spikes"),
    ("stdp", "down += 1.05e-4", "target += 1", "target", "not a variable that can be changed"),
    ("rate", "tanh(x)", "tanh(drive)", "cells.r", "a loop in which nothing takes any time"),
    ("rate", "cells.drive", "cells.x", "cells.x", "adds to a parameter"),
    ("rivalry", r#"left: "left.r""#, r#"left: "rate(left)""#, "left", "`left` has no spikes"),
    ("cuba", "49 mV", "49 * mV", "mV", "as in `10 mV`"),
    ("cuba", "v > -50 mV", "v > -50 mV and ge > 0", "and", "write `&&`"),
    ("cuba", "v > -50 mV", "(v > -50 mV or ge > 0)", "or", "write `||`"),
    ("cuba", "v > -50 mV", "not v < -50 mV", "not", "write `!`"),
    ("cuba", "v > -50 mV", "rand() < 0.1", "rand()", "`uniform(0, 1)`"),
    ("cuba", "v > -50 mV", "v > log(2) * 1 mV", "log(2)", "`ln` or `log10`"),
    ("cuba", "v > -50 mV", "v > i * 1 mV", "i", "its `index`"),
    ("cuba", r#""n": 4000"#, r#""n": 4000, "w": "normal(0, 1)""#, "normal(0, 1)", "a population's `params`"),
    ("cuba", "1.62 mV", "normal(1 mV, -1 mV)", "normal(1 mV, -1 mV)", "deviation of `normal` must be zero or more"),
    ("cuba", "v > -50 mV", "v > sqrt(index - 5) * 1 mV", "cells", "the spike of `cells[0]` is not a number"),
    ("cuba", r#"Probability("80 / n")"#, "Kernel(radius: 3, probability: 50)", "50", "from 0 to 1"),
    ("cuba", r#"Probability("80 / n")"#, r#"List([(3, 1), (0, 1, 1, "-1 ms")])"#, "List", "row 2"),
    ("cuba", r#"Probability("80 / n")"#, r#"List([(0, 1, "2 mV")])"#, r#"[(0, 1, "2 mV")]"#, "`weight * table` must be in V"),
];

/// The text that the first mistake of a report points at.
fn underlined(report: &str) -> String {
    let lines: Vec<&str> = report.lines().collect();
    let marks = lines
        .iter()
        .position(|line| line.trim_start().starts_with('·'))
        .unwrap_or_else(|| panic!("{report}"));
    lines[marks - 1]
        .chars()
        .zip(lines[marks].chars())
        .filter(|(_, mark)| "─┬".contains(*mark))
        .map(|(letter, _)| letter)
        .collect()
}

#[test]
fn each_is_reported_once_at_its_place() {
    let mut wrong = Vec::new();
    for (name, old, new, place, words) in MISTAKES {
        let text = Bundled::find(name).unwrap().text;
        assert!(text.contains(old), "{old}");
        let (count, report) = report(&text.replacen(old, new, 1));
        wrong.extend(
            (count != 1 || underlined(&report) != place || !report.contains(words)).then_some(report),
        );
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_network_too_large_for_memory_is_refused() {
    for (name, size) in [("brunel", "12500"), ("rate", "1000"), ("stdp", "100")] {
        let (_, report) =
            report(&Bundled::find(name).unwrap().text.replacen(&format!(r#""n": {size}"#), r#""n": 9e8"#, 1));
        assert!(report.contains("of memory"), "{report}");
    }
}

#[test]
fn what_is_rounded_or_assumed_is_noted() {
    let stored = store(&network(
        r#"populations: { "input": (spikes: [(0, "1.04 ms")]), "cells": (neuron: "lif_delta", size: 9) },
           projections: [(from: "input", to: "cells.v", weight: "1 mV", delay: "uniform(1 ms, 2 ms)")]"#,
        "run: (duration: 0.01)",
    ));
    let notes = stored.run.notes.join("\n");
    for words in
        ["step of 100 µs", "1 of the spikes of `input`", "each delay of `input → cells.v` was rounded"]
    {
        assert!(notes.contains(words), "{notes}");
    }
}

/// A model of listed spikes, a rate and a conductance-based cell, with one projection.
fn joined(projection: &str) -> String {
    format!(
        r#"Model(network: (
            populations: {{ "input": (spikes: [(0, 0)]), "pool": (neuron: "sigmoid"), "cells": (neuron: "lif_conductance", size: 9) }},
            projections: [({projection})]), run: (duration: "1 ms"))"#
    )
}

#[test]
fn check_refuses_senseless_defaults_and_values() {
    #[rustfmt::skip]
    let cases = [
        (r#"from: "input", to: "cells.g_exc", weight: "1 nS", synapse: "stdp""#, "`w_max` must be in S"),
        (r#"from: "input", to: "cells.g_exc", weight: 1e-9, synapse: "stdp""#, "`w_max` must be in S"),
        (r#"from: "input", to: "cells.g_exc", synapse: "depressing""#, "needs a `weight`"),
        (r#"from: "input", to: "cells.g_exc", connect: List([(0, 1)])"#, "needs a `weight`"),
        (r#"from: "pool.r", to: "cells.current""#, "needs a `weight`"),
        (r#"from: "cells", to: "cells.v", connect: AllToAll, weight: "1 mV", delay: "normal(1 ms, 1 ms)""#, "each must be from 0"),
        (r#"from: "cells", to: "cells.v", connect: Kernel(radius: 3, probability: "sqrt(1 - distance)"), weight: "1 mV""#, "is not a number"),
        (r#"from: "input", to: "cells.v", connect: List([(0, 1, "1 mV"), (0, 2, "1 nS")])"#, "must be in V"),
    ];
    for (projection, words) in cases {
        let error =
            Model::from_ron(&joined(projection)).and_then(|model| model.check()).expect_err(projection);
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn a_fixed_value_that_is_not_a_number_is_named_unless_it_is_never_chosen() {
    let model = |input: &str, run: &str| {
        format!(
            r#"Model(network: (populations: {{ "cells": (neuron: "linear_threshold", size: 3, params: {{ "input": "{input}" }}) }}),
               run: (duration: "1 ms", {run}))"#
        )
    };
    for run in ["", r#"step: "1 ms""#] {
        assert!(report(&model("sqrt(1 - index)", run)).1.contains("`cells[2].input` is not a number"));
        assert!(report(&model("sqrt(-1)", run)).1.contains("`input` is not a number"));
        assert!(store(&ron(&model("if(index < 2, sqrt(1 - index), 0)", run))).last_row("cells.r")[0] > 0.0);
    }
}

#[test]
fn a_table_in_doubt_is_one_mistake() {
    let list = joined(r#"from: "input", to: "cells.g_exc", connect: List("table.csv")"#);
    let scaled = list.replace("connect:", r#"weight: "1 nS", connect:"#);
    let spikes = joined(r#"from: "input", to: "cells.v", weight: "1 mV", connect: AllToAll"#)
        .replace("[(0, 0)]", r#""table.csv""#);
    let wave = r#"Model(inputs: { "drive": Table("table.csv") }, run: (duration: "1 ms"),
        network: (populations: { "cell": (neuron: "lif_delta", params: { "current": "drive" }) }))"#;
    let folder = tempfile::tempdir().unwrap();
    let load = |model: &str, table: &str| {
        std::fs::write(folder.path().join("table.csv"), table).unwrap();
        std::fs::write(folder.path().join("model.ron"), model).unwrap();
        Model::load(folder.path().join("model.ron"))
    };
    for (model, table, words) in [
        (&*list, "source,target,weight [mV]\n0,0,2", "must be in S, but this is in V"),
        (&scaled, "source,target,weight [nS]\n0,0,2", "`weight * table` must be in S"),
        (&list, "source,target,weight\n0,0,2e-9\n0,1,NaN", "line 3: `weight` has no value"),
        (&list, "source,target,weight\n0,0,\n", "line 2: `weight` has no value"),
        (&list, "source,target\n", "no rows"),
        (&spikes, "neuron,time\n", "no rows"),
        (&spikes, "population,neuron,time\na,0,0\nb,1,0", "line 3: `b` is a second population"),
        (wave, "time [ms],value [mV]\n0,2", "`current` must be in A, but this is in V"),
    ] {
        let Err(astable::Error::Input(mistakes)) = load(model, table).and_then(|model| model.check()) else {
            panic!("accepted: {table}")
        };
        assert!(mistakes.iter().count() == 1 && mistakes.to_string().contains(words), "{mistakes}");
    }
    let recorded = wave.replace("run:", r#"record: ["drive"], run:"#);
    let stored = store(&load(&recorded, "time [ms],value [pA]\n0,2").unwrap());
    let repeated = Model::load(stored.file.path()).unwrap();
    assert_eq!(repeated.check().unwrap().signals[0].0.unit, "A");
    assert_eq!(store(&repeated).last("drive"), 2e-12);
    assert_eq!(
        store(&load(&spikes, "population,neuron,time\na,0,0\na,1,0").unwrap()).spikes("input").len(),
        2
    );
}

#[test]
fn scattered_delays_count_towards_memory_and_do_not_break_a_loop() {
    let text = |size: &str, output: &str| {
        format!(
            r#"Model(network: (neurons: {{ "cell": (equations: "x' = input - x; r = max(0, input)", params: {{ "input": 0 }}) }},
               populations: {{ "cells": (neuron: "cell", size: {size}) }},
               projections: [(from: "cells.{output}", to: "cells.input", connect: OneToOne, delay: "uniform(1 ms, 6 s)")]),
               run: (duration: "1 ms"))"#
        )
    };
    assert!(report(&text("2e7", "x")).1.contains("of memory"));
    assert!(report(&text("4", "r")).1.contains("one constant `delay`"));
}

#[test]
fn what_may_not_be_meant_is_noted_and_nothing_else() {
    #[rustfmt::skip]
    let cases = [
        (r#"neuron: "lif_delta", initial: { "v": -65 }"#, "", "taken as -65 V"),
        (r#"neuron: "lif_delta", params: { "v_reset": -65 }"#, "", "taken as -65 V"),
        (r#"neuron: "lif_delta", initial: { "v": -0.065 }"#, "", ""),
        (r#"neuron: "lif_delta""#, "tolerance: 1e-9", "`tolerance` has no effect"),
        (r#"neuron: "lif_delta""#, "max_step: 1e-6", "`max_step` has no effect"),
        ("spikes: [(0, 10), (0, 20)]", "", "at 10 s, when the run has ended"),
        (r#"neuron: "poisson", params: { "rate": "20 kHz" }"#, "", "steps in a row"),
        (r#"neuron: "poisson", size: 100, params: { "rate": "500 Hz" }"#, "", ""),
        (r#"neuron: "sigmoid", params: { "input": "brief" }"#, "", "`brief` has an edge between two steps, at 1.04 ms"),
        (r#"neuron: "sigmoid", params: { "input": "flicker" }"#, "", "`flicker` has an edge between two steps"),
        (r#"neuron: "sigmoid", params: { "input": "even" }"#, "", ""),
    ];
    for (population, run, words) in cases {
        let rest = format!(
            r#"inputs: {{ "brief": Pulse(high: 1, delay: "1 ms", width: "0.04 ms"), "flicker": Flicker(level: 1, frequency: 18),
                         "even": OnOff(level: 1, on: "0.3 ms", off: "0.7 ms") }},
               run: (duration: "100 ms", step: "0.1 ms", {run})"#
        );
        let notes = store(&network(&format!(r#"populations: {{ "cells": ({population}) }}"#), &rest))
            .run
            .notes
            .join("\n");
        assert!(notes.contains(words) && notes.is_empty() == words.is_empty(), "{population}: {notes}");
    }
}

#[test]
fn lines_may_end_with_a_carriage_return_alone() {
    let model = ron("// A comment\rModel(equations: \"x' = 1\ry' = 2\", // another\rrun: (duration: 1))\r");
    assert_eq!(model.check().unwrap().unknowns, 2);
}
