use astable::{Error, Model, ResultFile, Run, RunOptions, Table};

/// A run with its result file, which lasts as long as this does.
pub struct Stored {
    pub run: Run,
    pub file: ResultFile,
    _folder: tempfile::TempDir,
}

pub fn store(model: &Model) -> Stored {
    store_on(model, 0)
}

/// On so many threads, or on all for zero.
pub fn store_on(model: &Model, threads: usize) -> Stored {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("result.h5");
    let mut options = RunOptions::storing(&path);
    options.threads = threads.try_into().ok();
    let run = model.run(&options).unwrap_or_else(|error| panic!("{error}"));
    Stored { run, file: ResultFile::open(path).unwrap(), _folder: folder }
}

pub fn ron(text: &str) -> Model {
    Model::from_ron(text).unwrap_or_else(|error| panic!("{error}"))
}

/// A bundled model with some values set.
pub fn with(name: &str, settings: &[(&str, &str)]) -> Model {
    let mut model = Model::bundled(name).unwrap();
    settings.iter().for_each(|(name, value)| model.set(name, value).unwrap());
    model
}

/// A model of a network with these fields; `rest` holds its other sections.
pub fn network(fields: &str, rest: &str) -> Model {
    ron(&format!("Model(network: ({fields}), {rest})"))
}

/// How many mistakes a model has, and their report.
pub fn report(text: &str) -> (usize, String) {
    match Model::from_ron(text).and_then(|model| model.run(&RunOptions::default())) {
        Err(Error::Input(mistakes)) => (mistakes.iter().count(), mistakes.to_string()),
        other => panic!("accepted: {other:?}\n{text}"),
    }
}

/// A model of these elements; `rest` holds its other sections.
pub fn circuit(parts: &str, elements: &str, rest: &str) -> Model {
    ron(&format!("Model(circuit: (parts: {{{parts}}}, elements: {{{elements}}}), {rest})"))
}

impl Stored {
    pub fn table(&self) -> &Table {
        &self.file.tables()[0]
    }

    pub fn trace(&self, signal: &str) -> Trace {
        Trace(self.table().axis().unwrap().into_iter().zip(self.table().signal(signal).unwrap()).collect())
    }

    pub fn last(&self, signal: &str) -> f64 {
        *self.table().signal(signal).unwrap().last().unwrap()
    }

    /// Each neuron's value in the last row of an array.
    pub fn last_row(&self, array: &str) -> Vec<f64> {
        let (table, rows) = (self.table(), self.table().rows());
        let place = table.arrays().iter().position(|known| known.column.name == array).unwrap();
        table.read_array(place, rows - 1..rows).unwrap()
    }

    pub fn spikes(&self, population: &str) -> Vec<(f64, usize)> {
        let spikes = self.file.spikes().iter().find(|spikes| spikes.population() == population).unwrap();
        spikes.read(0..spikes.count()).unwrap()
    }

    /// The source, the target and the weight of each synapse.
    pub fn synapses(&self, measure: &str) -> Vec<(usize, usize, f64)> {
        let series = &self.run.measure(measure).unwrap().series[0];
        let [sources, targets, weights] =
            ["source", "target", "weight"].map(|name| series.column(name).unwrap());
        (0..weights.len()).map(|at| (sources[at] as usize, targets[at] as usize, weights[at])).collect()
    }

    pub fn number(&self, measure: &str, field: &str) -> f64 {
        self.run
            .measure(measure)
            .unwrap()
            .number(field)
            .unwrap_or_else(|| panic!("no {field}: {:?}", self.run))
    }
}

/// Stored points, joined by straight lines. It shares no code with the product's measures.
pub struct Trace(pub Vec<(f64, f64)>);

impl Trace {
    pub fn at(&self, time: f64) -> f64 {
        let next = self.0.partition_point(|point| point.0 < time).clamp(1, self.0.len() - 1);
        let ((t0, y0), (t1, y1)) = (self.0[next - 1], self.0[next]);
        y0 + (y1 - y0) * (time - t0) / (t1 - t0)
    }

    pub fn after(&self, time: f64) -> Self {
        Self(
            [(time, self.at(time))]
                .into_iter()
                .chain(self.0.iter().copied().filter(|point| point.0 > time))
                .collect(),
        )
    }

    pub fn crossings(&self, level: f64, rising: bool) -> Vec<f64> {
        let crosses = |pair: &&[(f64, f64)]| (pair[0].1 > level) != rising && (pair[1].1 > level) == rising;
        let when = |pair: &[(f64, f64)]| {
            pair[0].0 + (pair[1].0 - pair[0].0) * (level - pair[0].1) / (pair[1].1 - pair[0].1)
        };
        self.0.windows(2).filter(crosses).map(when).collect()
    }

    pub fn period(&self, level: f64) -> f64 {
        let rises = self.crossings(level, true);
        (rises[rises.len() - 1] - rises[0]) / (rises.len() - 1) as f64
    }

    pub fn extremes(&self) -> (f64, f64) {
        self.0.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), point| {
            (low.min(point.1), high.max(point.1))
        })
    }

    /// The largest error at the stored points, and the largest halfway between them.
    pub fn errors(&self, exact: impl Fn(f64) -> f64) -> (f64, f64) {
        let at_points = self.0.iter().map(|(time, value)| (value - exact(*time)).abs());
        let between = self
            .0
            .windows(2)
            .map(|pair| (0.5 * (pair[0].1 + pair[1].1) - exact(0.5 * (pair[0].0 + pair[1].0))).abs());
        (at_points.fold(0.0, f64::max), between.fold(0.0, f64::max))
    }
}

#[track_caller]
pub fn assert_near(found: f64, expected: f64, relative: f64) {
    assert!(
        (found - expected).abs() <= relative * expected.abs(),
        "{found} is not within {relative} of {expected}"
    );
}

pub fn mean_and_deviation(values: &[f64]) -> (f64, f64) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    (mean, (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64).sqrt())
}

/// A model from the text of a file with that name.
pub fn file(name: &str, text: &str) -> Model {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), text).unwrap();
    Model::load(folder.path().join(name)).unwrap_or_else(|error| panic!("{error}"))
}

/// The text of the SVG figure of whatever `study` stores.
pub fn figure<T>(study: impl FnOnce(&RunOptions) -> Result<T, Error>) -> String {
    let folder = tempfile::tempdir().unwrap();
    let mut options = RunOptions::storing(folder.path().join("result.h5"));
    options.figure = Some(folder.path().join("figure.svg"));
    study(&options).unwrap_or_else(|error| panic!("{error}"));
    std::fs::read_to_string(options.figure.unwrap()).unwrap()
}
