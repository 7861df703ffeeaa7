use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use astable::{Error, Output, Run, RunOptions};
use serde_json::{Value, json};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::{Answer, ModelArguments, Written, show};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
    /// The result file [default: a new file named after the model]
    #[arg(short, long, value_name = "OUT.h5")]
    output: Option<PathBuf>,
    /// Also draw the result, as .svg or .png
    #[arg(long, value_name = "FIGURE")]
    plot: Option<PathBuf>,
    /// The seed of all random numbers [default: the model's, or 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The most threads to use; only large networks use more than one [default: one for each processor]
    #[arg(long, value_name = "N")]
    threads: Option<std::num::NonZeroUsize>,
    /// Compress the stored traces, which saves little and is slow
    #[arg(long)]
    compress: bool,
}

pub struct Ran {
    title: String,
    run: Run,
}

/// The first signal asks the run to stop and keep what it has; a second ends the process at once.
fn interrupt_flag() -> std::io::Result<Arc<AtomicBool>> {
    let flag = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(signal, 130, flag.clone())?;
        signal_hook::flag::register(signal, flag.clone())?;
    }
    Ok(flag)
}

pub fn execute(arguments: &Arguments) -> Result<Ran, Error> {
    let model = arguments.model.load()?;
    let mut options = RunOptions::default();
    options.output = arguments.output.clone().map_or(Output::Folder(PathBuf::new()), Output::File);
    options.seed = arguments.seed;
    options.threads = arguments.threads;
    options.compress = arguments.compress;
    options.command =
        std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect::<Vec<_>>().join(" ");
    options.interrupt = interrupt_flag().ok();
    options.figure.clone_from(&arguments.plot);
    Ok(Ran { title: model.title().into(), run: model.run(&options)? })
}

impl Answer for Ran {
    fn text(&self) -> String {
        let Self { title, run } = self;
        let operating_point = run.operating_point.iter().map(|(column, value)| (column, Some(*value)));
        let files = Written(run.output.iter().chain(&run.figure).cloned().collect());
        show::sections([
            title.clone(),
            show::values("operating point", operating_point),
            show::measures(&run.measures),
            show::notes(&run.notes),
            files.text(),
        ])
    }

    fn json(&self) -> Value {
        let (run, work) = (&self.run, self.run.statistics);
        let mut object = json!({
            "status": "complete",
            "output": run.output.as_ref().map(|path| path.to_string_lossy()),
            "figure": run.figure.as_ref().map(|path| path.to_string_lossy()),
            "notes": run.notes,
            "measures": show::measures_json(&run.measures),
            "stats": {
                "build_s": run.build_time.as_secs_f64(),
                "run_s": run.run_time.as_secs_f64(),
                "steps": work.steps,
                "rejections": work.rejections,
                "jumps": work.jumps,
                "newton_iterations": work.newton_iterations,
                "factorizations": work.factorizations,
            },
        });
        if run.neurons > 0 {
            object["stats"]["threads"] = run.threads.max(1).into();
            (object["stats"]["neurons"], object["stats"]["synapses"]) =
                (run.neurons.into(), run.synapses.into());
        }
        if !run.operating_point.is_empty() {
            object["operating_point"] =
                show::values_json(run.operating_point.iter().map(|(column, value)| (column, Some(*value))));
        }
        object
    }
}
