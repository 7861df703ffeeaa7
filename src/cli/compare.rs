use std::path::{Path, PathBuf};

use super::assignment;
use super::data::{self, DataStudyArguments};
use crate::{Answer, Claims, Compare, Error, Subject};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Rescale {
    Time,
    Amplitude,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// A model, a result, a table of signals or a table of reports; or, by itself, a comparison file
    a: PathBuf,
    /// Another of any of those four kinds
    b: Option<PathBuf>,
    /// Write one web page with the figures and tables
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Pair a signal of A with one of B; repeat for more [default: those that their measures read]
    #[arg(long, value_name = "A=B", value_parser = assignment, requires = "b")]
    map: Vec<(String, String)>,
    /// Bring B to A's period, or to its mean and deviation, or both
    #[arg(long, value_name = "WHAT", value_delimiter = ',', num_args = 0..=1, default_missing_values = ["time", "amplitude"], requires = "b")]
    rescale: Vec<Rescale>,
    /// Add this to B's times; 0 leaves them as they are [default: so that cycles start together]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true, requires = "b")]
    shift: Option<String>,
    /// Sweep a parameter of each, such as rf=1k..400k coupling=3..0, and set the regimes side by side
    #[arg(long, num_args = 2, value_names = ["P=A..B:N", "Q=A..B:N"], action = clap::ArgAction::Set, requires = "b")]
    pair: Option<Vec<String>>,
    /// Exit with 1 if a measure or a waveform differs by more than this share, such as 0.01 or 1%
    #[arg(long, value_name = "SHARE", value_parser = share, requires = "b")]
    tolerance: Option<f64>,
    /// Override a value in each model that has it
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment, requires = "b")]
    set: Vec<(String, String)>,
    /// Override a value in A
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment, requires = "b")]
    set_a: Vec<(String, String)>,
    /// Override a value in B
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment, requires = "b")]
    set_b: Vec<(String, String)>,
    /// How long to simulate each model
    #[arg(long, value_name = "TIME", requires = "b")]
    duration: Option<String>,
    #[command(flatten)]
    data_study: DataStudyArguments,
}

fn share(text: &str) -> Result<f64, &'static str> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    number
        .trim()
        .parse::<f64>()
        .map(|number| number / whole)
        .map_err(|_| "expected a share, such as 0.01 or 1%")
}

impl Arguments {
    fn subjects(&self, second: &Path) -> Result<[Subject; 2], Error> {
        let reading = self.data_study.reading();
        let sides = [data::open(&self.a, &reading, &self.set_a)?, data::open(second, &reading, &self.set_b)?];
        let mut subjects = Subject::both_reading(sides, &reading);
        for (name, value) in &self.set {
            let [first, second] = subjects.each_mut().map(|subject| subject.set(name, value));
            first.or(second)?;
        }
        if self.duration.is_some() && subjects.iter_mut().all(|subject| subject.model_mut().is_none()) {
            self.duration.iter().try_for_each(|duration| subjects[0].set("duration", duration))?;
        }
        for (model, duration) in
            subjects.iter_mut().filter_map(Subject::model_mut).zip(self.duration.iter().cycle())
        {
            model.set_duration(duration)?;
        }
        Ok(subjects)
    }
}

pub fn execute(arguments: &Arguments) -> Result<Box<dyn Answer>, Error> {
    let options = arguments.data_study.options();
    let Some(second) = &arguments.b else {
        return Ok(Box::new(Claims::load(&arguments.a)?.test(arguments.report.as_deref(), &options)?));
    };
    let compare = Compare {
        map: arguments.map.clone(),
        rescale_time: arguments.rescale.contains(&Rescale::Time),
        rescale_amplitude: arguments.rescale.contains(&Rescale::Amplitude),
        shift: arguments.shift.clone(),
        pair: arguments.pair.clone().and_then(|pair| pair.try_into().ok()),
        tolerance: arguments.tolerance,
        report: arguments.report.clone(),
    };
    let [first, second] = arguments.subjects(second)?;
    Ok(Box::new(first.compare(&second, &compare, &options)?))
}
