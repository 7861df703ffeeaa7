//! A mistake in a network is shown at its place, even inside an equation.

use astable::Bundled;

use crate::common::{network, report, store};

/// The model, what is replaced and by what, the text that is underlined, and words of the report.
#[rustfmt::skip]
const MISTAKES: [(&str, &str, &str, &str, &str); 34] = [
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
