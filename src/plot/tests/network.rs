//! Rasters, maps, snapshots and histograms.

use std::ops::Range;

use super::*;
use crate::plot::figure::{Image, Marks};
use crate::store::tests::{Population, array};

/// Over one second, the neurons in `firing` each fire so many times, at phases of their own.
fn population(name: &str, size: usize, firing: Range<u32>, spikes: u32) -> Population {
    let volley = |step: u32| {
        let neurons = firing.clone().filter(|neuron| neuron % 10 == step % 10).collect();
        (f64::from(step) / f64::from(10 * spikes), neurons)
    };
    (name.into(), size, (0..10 * spikes).map(volley).collect())
}

fn spiking(populations: Vec<Population>) -> Run {
    Run { populations, ..Run::of(Vec::new()) }
}

/// Eleven rows, a second apart, of a pure number given by the row and the neuron.
fn recording(neurons: Range<usize>, columns: Option<usize>, value: impl Fn(usize, usize) -> f64) -> Run {
    let (layout, mut rows) = table(TableKind::Traces, &["mean"], 11);
    for (row, (_, values)) in rows.iter_mut().enumerate() {
        values.extend(neurons.clone().map(|neuron| value(row, neuron)));
    }
    let mut array = array("sheet.x", neurons, columns);
    array.column.unit.clear();
    Run { arrays: vec![array], ..Run::of(vec![(layout, rows)]) }
}

fn image(figure: &Figure, stack: usize, panel: usize) -> &Image {
    match &figure.stacks[stack].panels[panel] {
        Panel::Raster { marks: Marks::Image(image), .. } | Panel::Map { image, .. } => image,
        _ => panic!("the panel holds no image"),
    }
}

/// A dominance measure whose durations repeat these.
fn irregular(count: usize, durations: &[f64]) -> Outcome {
    let mut outcome = dominance(count, 0.0);
    let durations: Vec<f64> = durations.iter().copied().cycle().take(count).collect();
    outcome.series[0].columns[0].2 = (0..count).map(|episode| durations[..episode].iter().sum()).collect();
    outcome.series[0].columns[1].2 = durations;
    outcome
}

#[test]
fn a_few_spikes_are_each_marked_above_their_rate() {
    let run = spiking(vec![population("<e>", 20, 0..10, 10), population("silent", 1, 0..0, 1)]);
    let figure = described(&run, &[]).unwrap();
    let Panel::Raster { marks: Marks::Each(marks), .. } = &figure.stacks[0].panels[0] else { panic!() };
    assert_eq!((marks.len(), marks[13]), (100, (0.13, 3)));
    let (lines, _) = curves(&figure, 2);
    assert_eq!(labels(lines), ["<e>, 100 ms bins", "silent, 100 ms bins"]);
    assert!(lines[0].points.iter().all(|[_, rate]| (rate - 5.0).abs() < 1e-9));
    assert!(figure.remarks.is_empty() && drawn(&run).0.contains(&"<e>".to_owned()));
}

#[test]
fn many_spikes_show_some_neurons_and_count_all() {
    let run = spiking(vec![population("e", 4800, 0..2400, 20)]);
    let figure = described(&run, &[]).unwrap();
    assert_eq!(figure.remarks, ["Rasters show an even sample of the neurons; rates count them all."]);
    assert!(matches!(&figure.stacks[0].panels[0], Panel::Raster { label, .. } if label == "e, 1200 shown"));
    let cells = &image(&figure, 0, 0).cells;
    let inked = |half: &[Colour]| half.iter().filter(|cell| **cell == Colour::distinct(0)).count();
    assert_eq!(cells.chunks(cells.len() / 2).map(inked).collect::<Vec<_>>(), [0, 600 * 20]);
    let rates = &curves(&figure, 1).0[0].points;
    assert!((rates.iter().map(|[_, rate]| rate).sum::<f64>() / rates.len() as f64 - 10.0).abs() < 1e-6);
    assert!(shows(&drawn(&run).1, Colour::distinct(0)) > 40_000);
}

#[test]
fn crowded_spikes_and_episodes_get_a_close_up() {
    let figure = described(&spiking(vec![population("e", 10, 0..10, 3000)]), &[]).unwrap();
    assert_eq!(figure.remarks, ["Where spikes run together, darker means more."]);
    let Panel::Raster { marks: Marks::Each(marks), .. } = &figure.stacks[1].panels[0] else { panic!() };
    assert!(marks.len().abs_diff(300) <= 1 && marks.iter().all(|(time, _)| *time >= 0.99));

    let mut run = Run::of(vec![table(TableKind::Traces, &["v(a)", "v(b)"], 20_001)]);
    run.measures = vec![dominance(2000, 10.0)];
    assert_eq!(described(&run, &["v(a)"]).unwrap().stacks.len(), 2);
    let figure = described(&run, &[]).unwrap();
    assert_eq!(figure.remarks, ["Showing 16 of 2000 episodes."]);
    let (lines, shades) = curves(&figure, 0);
    assert_eq!((lines[0].points.len(), lines[0].points[0][0]), (161, 10_000.0));
    assert_eq!(shades[0].spans[0], 10_000.0..10_010.0);
}

#[test]
fn an_array_is_lines_or_a_map_by_its_size() {
    let figure = described(&recording(4..6, None, |row, neuron| (row * neuron) as f64), &[]).unwrap();
    let (lines, _) = curves(&figure, 1);
    assert_eq!((labels(lines), lines[1].points[2]), (vec!["sheet[4].x", "sheet[5].x"], [2.0, 10.0]));

    let run = recording(100..600, None, |row, neuron| f64::from(row >= 5 && neuron >= 350));
    let figure = described(&run, &[]).unwrap();
    assert_eq!(figure.remarks, ["The map of sheet.x shows one neuron in 3."]);
    let Image { columns, cells } = image(&figure, 0, 1);
    let (high, low) = (Colour::hex(0xfde725), Colour::hex(0x440154));
    assert_eq!([cells[columns / 2 - 1], cells[columns / 2], cells[cells.len() - 1]], [low, high, low]);
    let pixmap = drawn(&run).1;
    assert!((shows(&pixmap, low) as f64 / shows(&pixmap, high) as f64 - 3.0).abs() < 0.1);
}

#[test]
fn a_sheet_has_snapshots_with_a_hue_for_each_sign() {
    let run = recording(0..24, Some(6), |row, neuron| if neuron < row { 1.0 } else { -1.0 });
    let figure = described(&run, &[]).unwrap();
    let images = &figure.stacks[0].sheets[0].images;
    assert!(images.iter().map(|(caption, _)| caption).eq(["2 s", "4 s", "6 s", "8 s", "10 s"]));
    let (_, second) = &images[1];
    assert_eq!((second.columns, second.rows()), (6, 4));
    assert_eq!(second.cells[3..5], [Colour::distinct(0), Colour::distinct(1)]);
    assert!(drawn(&run).0.contains(&"column in row 2".to_owned()));
}

#[test]
fn odd_arrays_can_be_drawn() {
    for (neurons, columns, value) in
        [(3..20, Some(4), f64::NAN), (0..9, Some(100), 0.0), (0..40, Some(20), f64::MAX)]
    {
        let mut run = recording(neurons, columns, |_, neuron| if neuron % 2 == 0 { value } else { -value });
        drawn(&run);
        run.tables[0].1.truncate(1);
        drawn(&run);
    }
}

#[test]
fn arrays_and_populations_can_be_asked_for() {
    let mut run = recording(0..20, None, |_, _| 0.0);
    run.populations = vec![population("sheet", 20, 0..5, 1), population("other", 20, 0..5, 1)];
    let panels = |names| described(&run, names).unwrap().stacks[0].panels.len();
    assert_eq!([&[][..], &["mean"], &["sheet.x"], &["other"], &["sheet"]].map(panels), [5, 1, 1, 2, 3]);
    assert!(described(&run, &["othr"]).unwrap_err().to_string().contains("did you mean `other`"));
}

#[test]
fn varying_durations_have_a_histogram_whose_bars_and_fits_are_densities() {
    let measured = |outcome| described(&Run { measures: vec![outcome], ..Run::of(Vec::new()) }, &[]);
    let durations = [0.6, 1.0, 1.3, 1.5, 1.9, 2.2, 3.6];
    let figure = measured(irregular(70, &durations)).unwrap();
    let Panel::Histogram { bins, lines, .. } = &figure.stacks[0].panels[0] else { panic!() };
    assert!(
        (bins.iter().map(|(bin, height)| (bin.end - bin.start) * height).sum::<f64>() - 1.0).abs() < 1e-9
    );
    for Line { points, .. } in lines {
        let area: f64 = points[1..].iter().map(|[_, density]| density * points[1][0]).sum();
        assert!((0.96..1.0).contains(&area), "{area}");
    }
    assert!(measured(irregular(14, &durations)).is_err() && measured(irregular(70, &[1.0, 2.0])).is_err());
}

#[test]
fn weights_have_a_histogram() {
    let run = |values: &[f64]| {
        let weights = crate::measure::weights("w", "S", values.into(), values.into(), values.into());
        Run { measures: vec![weights], ..Run::of(Vec::new()) }
    };
    let figure = described(&run(&[0.0, 8.0, 8.0, 2.5]), &[]).unwrap();
    let Panel::Histogram { bins, .. } = &figure.stacks[0].panels[0] else { panic!() };
    assert!(bins.iter().map(|(_, count)| *count).eq([1.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 2.0]));
    assert!(drawn(&run(&[2e-9; 3])).0.contains(&"weight (nS)".to_owned()));
    assert!(described(&run(&[]), &[]).is_err());
}
