use std::path::PathBuf;

use astable::{Error, Fit, FitTo, Fitted};
use serde_json::{Value, json};

use super::data::{self, DataStudyArguments};
use super::study::destination;
use super::{Answer, ModelArguments, Written, assignment, show};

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
    let (model, mut fit) = (arguments.model.load()?, Fit::default());
    (fit.free, fit.targets, fit.map) =
        (arguments.free.clone(), arguments.target.clone(), arguments.map.clone());
    fit.data = arguments
        .data
        .as_ref()
        .map(|path| data::open(path, &arguments.data_study.reading(), &arguments.set_data))
        .transpose()?;
    fit.to = arguments.to.map(|to| if let To::Trace = to { FitTo::Trace } else { FitTo::Measures });
    let mut options = arguments.data_study.options();
    options.output = destination(&arguments.output);
    model.fit(&fit, &options)
}

impl Answer for Fitted {
    fn text(&self) -> String {
        let files = Written(self.output.iter().chain(&self.figure).cloned().collect());
        show::sections([
            self.model.title().into(),
            show::listings(&self.listings),
            show::notes(&self.notes),
            files.text(),
        ])
    }

    fn json(&self) -> Value {
        json!({
            "status": "complete",
            "output": show::path(&self.output),
            "figure": show::path(&self.figure),
            "notes": self.notes,
            "parameters": show::measures_json(&self.parameters),
            "matches": self.matches.iter().map(show::fields_json).collect::<Value>(),
            "measures": show::measures_json(&self.measures),
            "stats": { "runs": self.runs, "run_s": self.run_time.as_secs_f64() },
        })
    }
}
