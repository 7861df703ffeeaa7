use std::path::PathBuf;

use super::data::{self, DataStudyArguments};
use super::study::destination;
use super::{ModelArguments, assignment};
use crate::{Error, Fit, FitTo, Fitted, RunOptions};

#[derive(Clone, Copy, clap::ValueEnum)]
enum To {
    Trace,
    Measures,
}

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
    /// A parameter to fit and its bounds, such as c_left=1u..100u; repeat for more
    #[arg(long, value_name = "P=A..B", required = true)]
    free: Vec<String>,
    /// What to match: a model, a result, or a table of signals, of reports or of measures
    #[arg(long)]
    data: Option<PathBuf>,
    /// Or else a measure to match, such as dominance.period=2s or dominance.period=2s+-0.1s; repeat for more
    #[arg(long, value_name = "FIELD=VALUE")]
    target: Vec<String>,
    /// What to match of data that has both [default: a table's trace unless it is a rivalry, and else the measures]
    #[arg(long, value_name = "WHAT", requires = "data")]
    to: Option<To>,
    /// Pair a signal of the model with one of the data; repeat for more
    #[arg(long, value_name = "MODEL=DATA", value_parser = assignment, requires = "data")]
    map: Vec<(String, String)>,
    /// Override a value in the model that serves as data
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment, requires = "data")]
    set_data: Vec<(String, String)>,
    /// The fitted model [default: a new file named after the input]
    #[arg(short, long, value_name = "OUT.ron")]
    output: Option<PathBuf>,
    #[command(flatten)]
    data_study: DataStudyArguments,
}

pub fn execute(arguments: &Arguments) -> Result<Fitted, Error> {
    let model = arguments.model.load()?;
    let open = |path: &PathBuf| data::open(path, &arguments.data_study.reading(), &arguments.set_data);
    let fit = Fit {
        free: arguments.free.clone(),
        data: arguments.data.as_ref().map(open).transpose()?,
        targets: arguments.target.clone(),
        to: arguments.to.map(|to| if let To::Trace = to { FitTo::Trace } else { FitTo::Measures }),
        map: arguments.map.clone(),
    };
    model.fit(&fit, &RunOptions { output: destination(&arguments.output), ..arguments.data_study.options() })
}
