//! Round trips, between every pair of back ends that is built.

mod network;

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::backend::{self, Fallible, ROOT, Sink, Source, Value};
use super::writer::Writer;
use super::*;
use crate::measure::{Outcome, Reading, Series};

/// A table's layout, and its rows as axis value and signal values.
pub(crate) type Content = (TableLayout, Vec<(f64, Vec<f64>)>);

/// A name, a size, and each time with the neurons that fire then.
pub(crate) type Population = (String, usize, Vec<(f64, Vec<u32>)>);

pub(crate) struct Run {
    pub header: Header<'static>,
    pub tables: Vec<Content>,
    /// Of the first table.
    pub arrays: Vec<Array>,
    pub populations: Vec<Population>,
    pub span: Range<f64>,
    pub measures: Vec<Outcome>,
    pub status: Status,
    pub notes: Vec<String>,
}

impl Run {
    pub fn of(tables: Vec<Content>) -> Self {
        let header = Header {
            command: "astable run",
            seed: u64::MAX,
            title: "µ",
            model: "Model()",
            compress: false,
            inputs: Vec::new(),
        };
        Self {
            header,
            tables,
            arrays: Vec::new(),
            populations: Vec::new(),
            span: 0.0..1.0,
            measures: Vec::new(),
            status: Status::Complete,
            notes: Vec::new(),
        }
    }

    fn write<S: Sink>(&self, folder: &Path) -> PathBuf {
        let mut writer =
            Writer::<S>::create(Destination::fresh(folder, "run", "h5").unwrap(), &self.header).unwrap();
        let sizes: Vec<_> = self.populations.iter().map(|(name, size, _)| (name.clone(), *size)).collect();
        writer.begin_spikes(&sizes, self.span.clone()).unwrap();
        // The populations and the rows take turns, as in a run.
        let fire = |writer: &mut Writer<S>, turn: usize| {
            for (population, (.., volleys)) in self.populations.iter().enumerate() {
                if let Some((time, neurons)) = volleys.get(turn) {
                    writer.push_spikes(population, *time, neurons).unwrap();
                }
            }
        };
        let mut turns = 0..self.populations.iter().map(|(.., volleys)| volleys.len()).max().unwrap_or(0);
        let mut arrays = self.arrays.clone();
        for (layout, rows) in &self.tables {
            writer.begin_traces(layout.clone(), std::mem::take(&mut arrays)).unwrap();
            for (axis, values) in rows {
                writer.push(*axis, values).unwrap();
                turns.next().inspect(|turn| fire(&mut writer, *turn));
            }
        }
        turns.for_each(|turn| fire(&mut writer, turn));
        writer.write_outcomes(super::Section::Measures, &self.measures).unwrap();
        writer.finish(self.status, &self.notes).unwrap()
    }

    pub fn stored(&self, folder: &Path) -> ResultFile {
        ResultFile::open(self.write::<backend::chosen::File>(folder)).unwrap()
    }

    fn round_trips(&self, check: impl Fn(&ResultFile)) {
        let folder = tempfile::tempdir().unwrap();
        let paths = [
            self.write::<backend::rust::File>(folder.path()),
            #[cfg(feature = "libhdf5")]
            self.write::<backend::libhdf5::File>(folder.path()),
        ];
        for (path, open) in paths.iter().flat_map(|path| READERS.iter().map(move |open| (path, *open))) {
            let result = ResultFile::open_with(path, open).unwrap();
            assert_eq!((result.status(), result.notes()), (self.status, &self.notes[..]));
            assert_eq!((result.title(), result.model()), (self.header.title, self.header.model));
            assert_eq!((result.command(), result.seed()), (self.header.command, self.header.seed));
            // As text, where NaN equals itself.
            assert_eq!(format!("{:?}", result.measures()), format!("{:?}", self.measures));
            assert_eq!(result.tables().len(), self.tables.len());
            result
                .tables()
                .iter()
                .zip(&self.tables)
                .for_each(|(table, content)| assert_holds(table, content));
            check(&result);
        }
    }
}

type Open = fn(&Path) -> Fallible<Box<dyn Source>>;

const READERS: &[Open] = &[
    backend::rust::open,
    #[cfg(feature = "libhdf5")]
    backend::libhdf5::open,
];

/// The table holds these rows, and then only NaN.
fn assert_holds(table: &Table, (layout, rows): &Content) {
    assert_eq!(table.layout(), layout);
    assert!(table.rows() == rows.len() || layout.outer.is_some());
    assert!(table.axis().unwrap()[..rows.len()].iter().eq(rows.iter().map(|(axis, _)| axis)));
    let parts = layout.kind.parts();
    for signal in 0..layout.signals.len() {
        let read: Vec<f64> = table.blocks(3001).flat_map(|rows| table.read(signal, rows).unwrap()).collect();
        let (written, rest) = read.split_at(rows.len() * parts);
        assert!(written.iter().eq(rows.iter().flat_map(|(_, values)| &values[signal * parts..][..parts])));
        assert!(rest.iter().all(|value| value.is_nan()));
    }
}

pub(crate) fn array(name: &str, neurons: Range<usize>, grid_columns: Option<usize>) -> Array {
    Array { column: Column::new(name, "V"), neurons, grid_columns }
}

/// A table of voltages in which every number differs.
pub(crate) fn table(kind: TableKind, names: &[&str], rows: usize) -> Content {
    let axis = match kind {
        TableKind::Traces => Column::new("time", "s"),
        TableKind::OperatingPoint => Column::default(),
        TableKind::DcSweep => Column::new("vce", "V"),
        TableKind::AcSweep => Column::new("frequency", "Hz"),
    };
    let signals = names.iter().map(|name| Column::new(*name, "V")).collect();
    let width = names.len() * kind.parts();
    let row = |row| (row as f64, (0..width).map(|at| (row * width + at) as f64 + 0.1).collect());
    (TableLayout { kind, axis, outer: None, signals }, (0..rows).map(row).collect())
}

pub(crate) fn nested(sweeps: usize, length: usize, rows: usize) -> Content {
    let (mut layout, mut rows) = table(TableKind::DcSweep, &["v(c)", "v(b)"], rows);
    layout.outer = Some((Column::new("ib", "A"), (1..=sweeps).map(|sweep| sweep as f64 / 1e3).collect()));
    rows.iter_mut().for_each(|(axis, _)| *axis %= length as f64);
    (layout, rows)
}

pub(crate) fn every_kind() -> Vec<Content> {
    vec![
        table(TableKind::Traces, &["v(z)", "=1+1"], 2),
        table(TableKind::OperatingPoint, &["v(z)", "v(a)"], 1),
        nested(2, 2, 4),
        table(TableKind::AcSweep, &["v(z)"], 2),
        table(TableKind::AcSweep, &["v(a)"], 1),
    ]
}

#[test]
fn tables_keep_their_order_and_get_numbered_names() {
    Run::of(every_kind()).round_trips(|result| {
        let names: Vec<_> = result.tables().iter().map(Table::name).collect();
        assert_eq!(names, ["traces", "op", "dc", "ac", "ac_2"]);
        let table = result.table("op").unwrap();
        assert_eq!(table.signal("v(a)").unwrap(), [1.1]);
        assert!(table.signal("v(aa)").unwrap_err().to_string().contains("did you mean `v(a)`"));
        assert!(table.read(0, 0..2).is_err() && table.read(2, 0..1).is_err());
    });
}

#[test]
fn tables_of_any_length_survive_with_and_without_compression() {
    for compress in [false, true] {
        let lengths = [0, 1, 8191, 8192, 8193, 16384, 20000];
        let kinds = [TableKind::Traces, TableKind::AcSweep];
        let tables = lengths.iter().flat_map(|&rows| kinds.map(|kind| table(kind, &["b", "a"], rows)));
        let mut run = Run::of(tables.collect());
        run.header.compress = compress;
        run.round_trips(|_| ());
    }
}

#[test]
fn nested_sweeps_survive_whole_or_cut_short() {
    for (sweeps, length) in [(1, 5), (4, 1), (3, 7), (90, 200), (3, 8192), (3, 9000), (2, 16384)] {
        let all = sweeps * length;
        let mut run = Run::of([all, all - 1, all / 2, 1, 0].map(|rows| nested(sweeps, length, rows)).into());
        run.header.compress = length == 7;
        run.round_trips(|result| assert_eq!(result.tables()[0].rows(), all));
    }
}

#[test]
fn awkward_and_numerous_names_survive() {
    let long = "µ".repeat(300);
    let mut names = vec!["v(/a)", "v(%2Fa)", "time", "time", ".", "..", "", " a ", "a\nb", &long, &long[2..]];
    let numbered: Vec<_> = (0..100).rev().map(|node| format!("v({node})")).collect();
    names.extend(numbered.iter().map(String::as_str));
    Run::of(vec![table(TableKind::Traces, &names, 3)]).round_trips(|result| {
        let stored = backend::rust::open(result.path()).unwrap().members("traces").unwrap();
        assert_eq!(stored[..4], ["time", "v(%2Fa)", "v(%252Fa)", "time%_3"]);
    });
}

#[test]
fn lists_too_long_for_one_header_or_index_node_survive() {
    let names: Vec<_> = (0..4200).map(|node| format!("v({node})")).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let mut run = Run::of(vec![table(TableKind::Traces, &names, 1), nested(35, 8193, 35 * 8193)]);
    let fields = (0..100).rev().map(|count| (format!("n{count}"), Reading::Count(count))).collect();
    run.measures = vec![Outcome { name: "many".into(), fields, ..Outcome::default() }];
    run.notes = vec!["long ".repeat(20_000), "short".into()];
    run.round_trips(|_| ());
}

#[test]
fn measures_and_notes_of_a_failed_run_survive() {
    let series = |axis: &str, values: &[f64]| Series {
        axis: axis.into(),
        columns: vec![
            ("onset".into(), "s".into(), values.into()),
            ("side".into(), String::new(), values.into()),
        ],
    };
    let number = |value, unit: &str| Reading::Number { value, unit: unit.into() };
    let mut fields =
        vec![("regime".into(), Reading::Text("fusion".into())), ("count".into(), Reading::Count(3))];
    fields.extend([("cv".into(), number(f64::NAN, "")), ("blank".into(), Reading::Text(String::new()))]);
    fields.extend((0..12).rev().map(|at| (format!("test.{at}"), number(at.into(), "s"))));
    let mut run = Run::of(Vec::new());
    run.measures = vec![
        Outcome {
            name: "z/y".into(),
            fields,
            series: vec![series("episode", &[1.0, 2.0]), series("gap", &[])],
            tensors: vec![
                crate::Tensor::new("grid", (0..6).map(f64::from)).counting("row", 2).over(
                    "x/y",
                    "s",
                    [0.5, 1.0, 4.0].into_iter(),
                ),
                crate::Tensor::new("sums", [3.0, 12.0].into_iter()).measured_in("V").counting("row", 2),
            ],
        },
        Outcome { name: "a".into(), ..Outcome::default() },
    ];
    (run.status, run.notes) = (Status::Failed, vec!["nudged".into(), "stalled".into()]);
    run.round_trips(|result| assert!(result.path().to_str().unwrap().contains("run.partial")));
}

#[test]
fn a_writer_that_has_failed_commits_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let misuses = [
        (table(TableKind::OperatingPoint, &["a"], 2), "only one row"),
        (nested(2, 2, 5), "do not form a grid"),
        ((nested(2, 2, 0).0, vec![(0.0, vec![1.0])]), "does not fit"),
    ];
    for ((layout, rows), cause) in misuses {
        let destination = Destination::fresh(folder.path(), "run", "h5").unwrap();
        let mut writer = ResultWriter::create(destination, &Header::default()).unwrap();
        writer.begin(layout).unwrap();
        assert!(rows.iter().try_for_each(|(axis, values)| writer.push(*axis, values)).is_err());
        assert!(writer.finish(Status::Complete, &[]).unwrap_err().to_string().contains(cause));
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn other_files_are_refused_with_the_reason() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name| folder.path().join(name);
    let whole = fs::read(Run::of(every_kind()).stored(folder.path()).path()).unwrap();
    fs::write(at("text"), "time,v\n").unwrap();
    fs::write(at("cut"), &whole[..whole.len() - 100]).unwrap();
    for (name, attribute) in [("foreign", "version"), ("newer", "format_version")] {
        let mut sink = backend::rust::File::create(&at(name)).unwrap();
        sink.annotate(ROOT, attribute, &Value::Count(2)).unwrap();
        sink.close().unwrap();
    }
    let causes = [
        ("text", "nor any HDF5 file"),
        ("cut", "truncated"),
        ("foreign", "not an astable result"),
        ("newer", "format_version is 2"),
    ];
    for ((name, cause), open) in causes.iter().flat_map(|case| READERS.iter().map(move |open| (case, *open)))
    {
        let error = ResultFile::open_with(&at(name), open).err().unwrap();
        assert!(
            matches!(&error, crate::Error::Read { cause: given, .. } if given.contains(cause)),
            "{error}"
        );
    }
}

#[test]
fn csv_has_a_file_for_each_table() {
    let folder = tempfile::tempdir().unwrap();
    let paths = Run::of(every_kind()).stored(folder.path()).export(folder.path().join("out.CSV")).unwrap();
    let expected = [
        ("out.CSV", "time [s],v(z) [V],'=1+1 [V]\n0.0,0.1,1.1\n1.0,2.1,3.1\n"),
        ("out.op.CSV", "v(z) [V],v(a) [V]\n0.1,1.1\n"),
        (
            "out.dc.CSV",
            "ib [A],vce [V],v(c) [V],v(b) [V]\n\
             0.001,0.0,0.1,1.1\n0.001,1.0,2.1,3.1\n0.002,0.0,4.1,5.1\n0.002,1.0,6.1,7.1\n",
        ),
        ("out.ac.CSV", "frequency [Hz],v(z) real [V],v(z) imaginary [V]\n0.0,0.1,1.1\n1.0,2.1,3.1\n"),
        ("out.ac_2.CSV", "frequency [Hz],v(a) real [V],v(a) imaginary [V]\n0.0,0.1,1.1\n"),
    ];
    assert_eq!(paths, expected.map(|(name, _)| folder.path().join(name)));
    for (path, (_, text)) in paths.iter().zip(expected) {
        assert_eq!(fs::read_to_string(path).unwrap(), text);
    }
}

#[test]
fn a_rawfile_keeps_users_text_on_its_line() {
    let folder = tempfile::tempdir().unwrap();
    let mut run = Run::of(vec![table(TableKind::AcSweep, &["v(a b)"], 2)]);
    run.header.title = "Two\nlines";
    let paths = run.stored(folder.path()).export(folder.path().join("out.raw")).unwrap();
    let header = "Title: Two lines\nDate: unknown\nPlotname: AC Analysis\nFlags: complex\nNo. Variables: 2\n\
        No. Points: 2\nVariables:\n\t0\tfrequency\tfrequency\tgrid=3\n\t1\tv(a_b)\tvoltage\nBinary:\n";
    let rows = [0.0, 0.0, 0.1, 1.1, 1.0, 0.0, 2.1, 3.1].map(f64::to_ne_bytes).concat();
    assert_eq!(fs::read(&paths[0]).unwrap(), [header.as_bytes(), &rows].concat());
}

#[test]
fn an_export_never_replaces_the_result() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name| folder.path().join(name);
    fs::rename(Run::of(every_kind()).stored(folder.path()).path(), at("out.ac.csv")).unwrap();
    let result = ResultFile::open(at("out.ac.csv")).unwrap();
    assert!(result.export(at("out.ac.csv")).unwrap_err().to_string().contains("would replace the input"));
    assert!(result.export(at("out.txt")).unwrap_err().to_string().contains("use .csv or .raw"));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    assert!(result.export(at("out.csv")).unwrap().contains(&at("out.ac-2.csv")));
    ResultFile::open(at("out.ac.csv")).unwrap();
}
