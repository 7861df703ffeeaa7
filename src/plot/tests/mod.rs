mod network;

use std::fs;

use proptest::prelude::*;

use super::figure::{Axis, Colour, Extent, Figure, Line, Panel, Shade, Spacing};
use super::scale::{Scale, with_prefix};
use super::*;
use crate::measure::{Outcome, Reading, Series};
use crate::store::tests::{Content, Run, every_kind, nested, table};
use crate::store::{Status, TableKind};

fn traces(names: &[&str], rows: usize, value: impl Fn(usize) -> f64) -> Content {
    let (layout, mut rows) = table(TableKind::Traces, names, rows);
    rows.iter_mut().enumerate().for_each(|(row, (_, values))| values.fill(value(row)));
    (layout, rows)
}

fn dominance(count: usize, duration: f64) -> Outcome {
    let column = |name: &str, value: &dyn Fn(f64) -> f64| {
        (name.to_owned(), String::new(), (0..count).map(|episode| value(episode as f64)).collect())
    };
    let columns = vec![
        column("onset", &|at| at * duration),
        column("duration", &|_| duration),
        column("side", &|at| at % 2.0),
    ];
    let fields =
        [("left", "v(a)"), ("right", "v(b)")].map(|(side, name)| (side.into(), Reading::Text(name.into())));
    Outcome {
        name: "dominance".into(),
        fields: fields.into(),
        series: vec![Series { axis: "episode".into(), columns }],
        ..Outcome::default()
    }
}

fn described(run: &Run, signals: &[&str]) -> Result<Figure> {
    let folder = tempfile::tempdir().unwrap();
    describe::describe(
        &run.stored(folder.path()),
        &signals.iter().map(|&name| name.into()).collect::<Vec<_>>(),
    )
}

fn curves(figure: &Figure, panel: usize) -> (&[Line], &[Shade]) {
    match &figure.stacks[0].panels[panel] {
        Panel::Curves { lines, shades, .. } => (lines, shades),
        _ => panic!("the panel holds no curves"),
    }
}

fn labels(lines: &[Line]) -> Vec<&str> {
    lines.iter().map(|line| line.label.as_str()).collect()
}

/// The texts of the SVG figure, which must be sound XML with finite coordinates, and the PNG figure.
fn drawn(run: &Run) -> (Vec<String>, tiny_skia::Pixmap) {
    let folder = tempfile::tempdir().unwrap();
    let result = run.stored(folder.path());
    let draw = |name| fs::read(&plot(&result, &folder.path().join(name), &[]).unwrap()[0]).unwrap();
    let svg = String::from_utf8(draw("figure.SVG")).unwrap();
    let document = roxmltree::Document::parse(&svg).unwrap();
    assert!(!document.descendants().any(|node| node.has_tag_name("script")));
    let mut attributes =
        document.descendants().flat_map(|node| node.attributes()).filter(|at| at.name() != "href");
    assert!(
        !attributes.any(|attribute| attribute.value().contains("NaN") || attribute.value().contains("inf"))
    );
    let texts = document.descendants().filter(|node| node.has_tag_name("text"));
    let texts = texts.map(|node| node.text().unwrap_or_default().trim().to_owned()).collect();
    (texts, tiny_skia::Pixmap::decode_png(&draw("figure.png")).unwrap())
}

fn shows(pixmap: &tiny_skia::Pixmap, colour: Colour) -> usize {
    pixmap.pixels().iter().filter(|pixel| [pixel.red(), pixel.green(), pixel.blue()] == colour.0).count()
}

#[test]
fn thinning_keeps_peaks_and_gaps() {
    let value = |row| match row {
        40_001 => 9.0,
        40_002 => -7.0,
        70_000 => f64::NAN,
        _ => (row as f64).sin(),
    };
    let figure = described(&Run::of(vec![traces(&["v(a)"], 100_000, value)]), &[]).unwrap();
    let points = &curves(&figure, 0).0[0].points;
    assert!(points.len() <= 4 * thin::COLUMNS + 5);
    assert!(points.is_sorted_by_key(|[x, _]| *x));
    for row in [0, 40_001, 40_002, 99_999] {
        assert!(points.contains(&[row as f64, value(row)]), "{row}");
    }
    assert_eq!(points.iter().filter(|[_, y]| y.is_nan()).count(), 1);
}

#[test]
fn measures_choose_the_signals_and_shade_in_their_colours() {
    let mut run = Run::of(vec![table(TableKind::Traces, &["v(c)", "v(b)", "v(a)"], 101)]);
    run.measures = vec![dominance(3, 20.0)];
    let figure = described(&run, &[]).unwrap();
    let (lines, shades) = curves(&figure, 0);
    assert_eq!(labels(lines), ["v(a)", "v(b)"]);
    assert_eq!(shades[0].spans, [0.0..20.0, 40.0..60.0]);
    assert_eq!((&*shades[1].label, shades[1].colour), ("v(b) dominant", lines[1].colour.pale()));
    let (_, pixmap) = drawn(&run);
    let areas = shades.iter().map(|shade| shows(&pixmap, shade.colour) as f64).collect::<Vec<_>>();
    assert!((areas[0] / areas[1] - 2.0).abs() < 0.05, "{areas:?}");

    run.measures = vec![dominance(10_000, 0.01)];
    let figure = described(&run, &[]).unwrap();
    assert!(curves(&figure, 0).1.is_empty());
    assert_eq!(figure.remarks, ["Dominance episodes are too brief to shade."]);
}

#[test]
fn units_get_their_own_panels_and_omissions_are_told() {
    let mut content = table(TableKind::Traces, &["a", "b", "c", "d", "e", "f", "g", "h", "i"], 2);
    content.0.signals[1].unit = "A".into();
    let mut run = Run::of(vec![content]);
    run.status = Status::Interrupted;
    let figure = described(&run, &[]).unwrap();
    assert_eq!(labels(curves(&figure, 0).0), ["a", "c", "d", "e", "f", "g", "h"]);
    assert_eq!(labels(curves(&figure, 1).0), ["b"]);
    let remarks = "Partial result: the run was interrupted. Showing 8 of 9 signals.";
    assert!(drawn(&run).0.iter().any(|text| text == remarks));
}

#[test]
fn a_bode_plot_is_in_decibels_with_unwrapped_phase() {
    // A gain of ten with a delay, which turns the phase by 50° for each hertz.
    let (layout, mut rows) = table(TableKind::AcSweep, &["v(out)"], 20);
    for (frequency, value) in &mut rows {
        let (sine, cosine) = (-50.0 * *frequency).to_radians().sin_cos();
        *value = vec![10.0 * cosine, 10.0 * sine];
    }
    let figure = described(&Run::of(vec![(layout, rows)]), &[]).unwrap();
    let [gain, phase] = [0, 1].map(|panel| &curves(&figure, panel).0[0].points);
    assert_eq!(phase.len(), 19, "zero hertz has no place on a logarithmic axis");
    assert!(gain.iter().all(|[_, decibels]| (decibels - 20.0).abs() < 1e-9));
    assert!(phase.iter().all(|[frequency, degrees]| (degrees + 50.0 * frequency).abs() < 1e-9));
}

#[test]
fn a_nested_sweep_is_a_family_of_curves() {
    let figure = described(&Run::of(vec![nested(2, 2, 4)]), &["v(b)"]).unwrap();
    let (lines, _) = curves(&figure, 0);
    assert_eq!(labels(lines), ["ib = 2 mA", "ib = 1 mA"]);
    assert_eq!(lines[0].points, [[0.0, 5.1], [1.0, 7.1]]);
    let figure = described(&Run::of(vec![nested(50, 2, 100)]), &[]).unwrap();
    assert_eq!(figure.remarks, ["Showing 16 of 50 values of ib."]);
}

#[test]
fn an_operating_point_is_drawn_only_when_nothing_else_has_its_signals() {
    let headings = |run, signals| -> Vec<String> {
        described(&run, signals).unwrap().stacks.into_iter().filter_map(|stack| stack.heading).collect()
    };
    assert_eq!(headings(Run::of(every_kind()), &[]), ["Transient", "DC sweep", "AC sweep", "AC sweep 2"]);
    let point = || table(TableKind::OperatingPoint, &["v(a)"], 1);
    assert_eq!(headings(Run::of(vec![point(), nested(2, 2, 4)]), &["v(a)"]), ["Operating point"]);
    assert!(drawn(&Run::of(vec![point()])).0.iter().any(|text| text == "100 mV"));
}

#[test]
fn mistakes_are_named() {
    let error = described(&Run::of(every_kind()), &["V(Z)"]).unwrap_err().to_string();
    assert!(error.contains("no signal `V(Z)`") && error.contains("did you mean `v(z)`"), "{error}");
    let empty = Run::of(vec![table(TableKind::Traces, &["v(a)"], 0)]);
    assert!(described(&empty, &[]).unwrap_err().to_string().contains("no values to draw"));
    assert!(Format::of(Path::new("figure.pdf")).unwrap_err().to_string().contains("use .svg or .png"));
}

#[test]
fn users_text_stays_text() {
    let mut run = Run::of(vec![table(TableKind::Traces, &["a<b&\u{1}\"c\"", &"long".repeat(500)], 2)]);
    run.header.title = "<script>x</script> & ]]>\u{ffff}";
    let (texts, _) = drawn(&run);
    assert_eq!(texts[0], "<script>x</script> & ]]>");
    assert!(texts.iter().any(|text| text == "a<b& \"c\""));
    assert!(texts.iter().any(|text| text.contains('…') && text.len() < 50));
}

#[test]
fn constant_lone_and_extreme_values_can_be_seen() {
    let ink = |rows, value: fn(usize) -> f64| {
        shows(&drawn(&Run::of(vec![traces(&["v(a)"], rows, value)])).1, Colour::distinct(0))
    };
    let legend_alone = ink(3, |_| f64::NAN);
    assert!(ink(1, |_| 5.0) > legend_alone);
    assert!(ink(3, |_| 0.0) > legend_alone + 1000);
    assert!(ink(3, |row| [f64::MAX, f64::MIN, f64::INFINITY][row]) > legend_alone + 100);
}

#[test]
fn axes_take_round_ticks_and_fitting_prefixes() {
    let shown = |unit: &str, spacing, low, high| {
        let scale = Scale::new(&Axis { spacing, ..Axis::linear("x", unit) }, Extent { low, high }, 0.0, 5);
        format!("{}: {}", scale.caption, scale.labels().collect::<Vec<_>>().join(" "))
    };
    assert_eq!(shown("s", Spacing::Linear, 0.0, 0.02), "x (ms): 0 5 10 15 20");
    assert_eq!(shown("s", Spacing::Linear, 0.0, 3600.0), "x (s): 0 1000 2000 3000");
    assert_eq!(shown("A", Spacing::Linear, -1e-6, 1.2e-6), "x (µA): −1.0 −0.5 0.0 0.5 1.0");
    assert_eq!(shown("°", Spacing::Linear, -270.0, 0.0), "x (°): −270 −180 −90 0");
    assert_eq!(shown("", Spacing::Linear, 0.0, 4e-6), "x (×10⁻⁶): 0 1 2 3 4");
    assert_eq!(shown("Hz", Spacing::Logarithmic, 10.0, 1e5), "x (Hz): 10 100 1k 10k 100k");
    assert_eq!(shown("Hz", Spacing::Logarithmic, 900.0, 1100.0), "x (Hz): 900 950 1k 1.05k 1.1k");
    assert_eq!(with_prefix(-2.2e3, "Ω"), "−2.2 kΩ");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_range_fits_its_axis_under_distinct_labels(first: f64, other: f64, closeness in 0..20) {
        let second = if closeness == 0 { other } else { first * (1.0 - 0.1f64.powi(closeness)) };
        let scale = Scale::new(&Axis::linear("x", "V"), Extent::EMPTY.with([first, second]), 0.05, 6);
        prop_assert!([first, second].iter().all(|value| (0.0..=1.0).contains(&scale.share(*value))));
        let labels: Vec<_> = scale.labels().collect();
        prop_assert!((2..=7).contains(&labels.len()), "{labels:?}");
        prop_assert!(labels.windows(2).all(|pair| pair[0] != pair[1] && pair[0].len() < 20), "{labels:?}");
    }
}
