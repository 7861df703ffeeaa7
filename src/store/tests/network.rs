//! Arrays and spikes.

use super::*;
use crate::store::spikes::CAPACITY;

/// Traces in which every number differs.
fn recording(signals: &[&str], arrays: Vec<Array>, rows: usize) -> Run {
    let (layout, mut rows) = table(TableKind::Traces, signals, rows);
    let neurons: usize = arrays.iter().map(|array| array.neurons.len()).sum();
    for (row, (_, values)) in rows.iter_mut().enumerate() {
        values.extend((0..neurons).map(|neuron| -((row * neurons + neuron + 1) as f64)));
    }
    Run { arrays, ..Run::of(vec![(layout, rows)]) }
}

/// So many spikes, in volleys of `size` a 1024th of a second apart.
fn population(name: &str, count: usize, size: usize) -> Population {
    let neurons: Vec<u32> = (0..count).map(|spike| (spike % (size + 1)) as u32).collect();
    let volleys =
        neurons.chunks(size).zip(0..).map(|(volley, step)| (f64::from(step) / 1024.0, volley.into()));
    (name.into(), size + 1, volleys.collect())
}

fn assert_holds_network(result: &ResultFile, run: &Run) {
    for (table, (layout, rows)) in result.tables().iter().zip(&run.tables) {
        assert_eq!(table.arrays(), run.arrays);
        let mut start = layout.signals.len();
        for (place, array) in run.arrays.iter().enumerate() {
            let end = start + array.neurons.len();
            let read = table.blocks(rows.len() / 3).flat_map(|rows| table.read_array(place, rows).unwrap());
            assert!(read.eq(rows.iter().flat_map(|(_, values)| values[start..end].iter().copied())));
            start = end;
        }
        assert!(table.read_array(run.arrays.len(), 0..0).is_err());
    }
    assert_eq!(result.spikes().len(), run.populations.len());
    for (spikes, (name, size, volleys)) in result.spikes().iter().zip(&run.populations) {
        assert_eq!(
            (spikes.population(), spikes.neurons(), spikes.span()),
            (&**name, *size, run.span.clone())
        );
        let written =
            volleys.iter().flat_map(|(time, neurons)| neurons.iter().map(|&at| (*time, at as usize)));
        assert!(spikes.blocks(10_001).flat_map(|block| spikes.read(block).unwrap()).eq(written));
        assert!(spikes.read(0..spikes.count() + 1).is_err());
    }
}

#[test]
fn arrays_of_any_shape_survive() {
    for (neurons, rows) in [(2, 0), (2, 1), (2, 8192), (2, 20_000), (1000, 65), (1000, 200), (200_000, 3)] {
        for (signals, compress) in [(&[][..], false), (&["a.v", "b"], false), (&["b"], true)] {
            let arrays = vec![
                array("sheet.v", 0..neurons, Some(2)),
                array("cortex[5:8].v", 5..8, None),
                array("sheet.neuron", 0..neurons, Some(2)),
            ];
            let mut run = recording(signals, arrays, rows);
            run.header.compress = compress;
            run.round_trips(|result| assert_holds_network(result, &run));
        }
    }
}

#[test]
fn any_number_of_spikes_survives_alone_or_among_rows() {
    let alone = Run::of(Vec::new());
    let mut compressed = Run::of(Vec::new());
    compressed.header.compress = true;
    for mut run in [alone, compressed, recording(&["a"], vec![array("a.v", 0..500, None)], 1000)] {
        run.span = 0.25..80.0;
        run.populations = vec![
            population("silent", 0, 3),
            population("z/one", 1, 3),
            population("full", CAPACITY, 7),
            population("over", CAPACITY + 1, 7),
            population("steady", 5 * CAPACITY + 9, 100),
            population("burst", 3 * CAPACITY, 3 * CAPACITY),
        ];
        run.round_trips(|result| assert_holds_network(result, &run));
    }
}

#[test]
fn a_run_that_stops_early_has_a_shorter_span() {
    let folder = tempfile::tempdir().unwrap();
    let destination = Destination::fresh(folder.path(), "run", "h5").unwrap();
    let mut writer = ResultWriter::create(destination, &Header::default()).unwrap();
    writer.begin_spikes(&[("cortex".into(), 2)], 0.0..10.0).unwrap();
    writer.push_spikes(0, 1.0, &[2]).unwrap();
    writer.stop_spikes_at(3.0);
    let result = ResultFile::open(writer.finish(Status::Interrupted, &[]).unwrap()).unwrap();
    assert_eq!(result.spikes()[0].span(), 0.0..3.0);
    assert!(result.spikes()[0].read(0..1).unwrap_err().to_string().contains("has no neuron 2"));
}

#[test]
fn exports_have_a_column_for_each_neuron_and_a_row_for_each_spike() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name| folder.path().join(name);
    let text = |name| String::from_utf8_lossy(&fs::read(at(name)).unwrap()).into_owned();
    let mut run = recording(&["a"], vec![array("cortex[5:7].v", 5..7, None)], 2);
    run.populations = vec![population("=a,b", 3, 2), population("silent", 0, 1)];
    let spikes = "population,neuron,time [s]\n\"'=a,b\",0,0.0\n\"'=a,b\",1,0.0\n\"'=a,b\",2,0.0009765625\n";
    let result = run.stored(folder.path());
    assert_eq!(result.export(at("out.csv")).unwrap(), [at("out.csv"), at("out.spikes.csv")]);
    let traces = "time [s],a [V],cortex[5].v [V],cortex[6].v [V]\n0.0,0.1,-1.0,-2.0\n1.0,1.1,-3.0,-4.0\n";
    assert_eq!([text("out.csv"), text("out.spikes.csv")], [traces, spikes]);
    result.export(at("out.raw")).unwrap();
    assert!(text("out.raw").contains("Variables: 4\n") && text("out.raw").contains("\t3\tcortex[6].v\t"));
    assert!(fs::read(at("out.raw")).unwrap().ends_with(bytemuck::cast_slice(&[1.0, 1.1, -3.0, -4.0f64])));

    run.tables.clear();
    let result = run.stored(folder.path());
    assert_eq!(result.export(at("only.csv")).unwrap(), [at("only.csv")]);
    assert_eq!(text("only.csv"), spikes);
    assert!(result.export(at("only.raw")).unwrap_err().to_string().contains("only spikes"));
}
