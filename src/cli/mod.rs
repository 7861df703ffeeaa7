//! Arguments in, library call, text out. One file a command.

mod apply;
mod bifurcate;
mod compare;
mod completions;
mod convert;
mod data;
mod fit;
mod measure;
mod merge;
mod new;
mod plot;
mod run;
mod study;
mod sweep;

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use serde_json::json;

use self::study::{OutputArguments, StudyArguments};
use crate::{Answer, Error, Model};

/// Simulates transistor circuits and their neural analogs.
#[derive(Parser)]
#[command(
    name = "astable",
    bin_name = "astable",
    version,
    after_help = "Example: astable new astable && astable run astable.ron --plot astable.svg"
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON object, in SI units, instead of text
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Simulate a model, store its traces and print its measures
    #[command(after_help = "Example: astable run astable.ron --set rf=64k --plot astable.svg")]
    Run(StudyArguments),
    /// Run a model over a grid of values, and take its measures at each point
    #[command(
        after_help = "Examples: astable sweep astable.ron --vary rf=1k..400k:200 --both-ways --plot sweep.svg\n          astable sweep rivalry.ron --vary noise=0..3:31 --trials 100 --slurm job --shards 20"
    )]
    Sweep(sweep::Arguments),
    /// Join the shards of a sweep into its whole result
    #[command(after_help = "Example: astable merge job/shard-*.h5 -o sweep.h5")]
    Merge(merge::Arguments),
    /// Follow a model's equilibria and cycles through a parameter, and locate their bifurcations
    #[command(after_help = "Example: astable bifurcate astable.ron --vary rf=1k..400k --plot diagram.svg")]
    Bifurcate(bifurcate::Arguments),
    /// Set two models, results or tables side by side, or test the claims of a comparison file
    #[command(
        after_help = "Examples: astable compare astable.ron rivalry.ron --report report.html\n          astable compare analogy.ron --report analogy.html"
    )]
    Compare(compare::Arguments),
    /// Take the measures of a result, of a table of signals, or of a table of observers' reports
    #[command(
        after_help = "Example: astable measure reports.csv --mixed=-2 --block Observer,Block --by Contrast"
    )]
    Measure(measure::Arguments),
    /// Fit a model's parameters to data, to another model or to target measures
    #[command(
        after_help = "Example: astable fit astable.ron --data rivalry.ron --free c_left=1u..100u --free c_right=1u..100u"
    )]
    Fit(fit::Arguments),
    /// Train a feedforward network, probe it and store its weights
    #[command(after_help = "Example: astable train shading.ron --set hidden=20 --plot shading.svg")]
    Train(StudyArguments),
    /// Give a trained network a table of inputs, or a picture to find curvature in
    #[command(after_help = "Example: astable apply shading_multiscale.h5 photo.png --plot map.png")]
    Apply(apply::Arguments),
    /// Report every mistake in a model, or else its size, parameters and operating point
    #[command(after_help = "Example: astable check astable.ron")]
    Check(ModelArguments),
    /// Draw a result file
    #[command(after_help = "Example: astable plot astable.h5 -o astable.png --signal 'v(a)'")]
    Plot(plot::Arguments),
    /// Convert a model among .ron, .cir and .ode, or a result to .csv or .raw
    #[command(after_help = "Example: astable convert astable.h5 astable.csv")]
    Convert(convert::Arguments),
    /// List the bundled models, or write one to edit
    #[command(after_help = "Example: astable new astable")]
    New(new::Arguments),
    /// Print the script with which a shell completes commands and flags
    #[command(
        after_help = "Example: astable completions bash > ~/.local/share/bash-completion/completions/astable"
    )]
    Completions(completions::Arguments),
}

#[derive(Args)]
struct ModelArguments {
    /// A .ron model, a SPICE deck, an XPP .ode file, or a result whose model is to be used again
    file: PathBuf,
    /// Override a parameter, an element's value or a field, such as rf=64k, r1=1k or em.bf=50
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// How long to simulate, such as 20s or 5ms
    #[arg(long, value_name = "TIME")]
    duration: Option<String>,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(name, value)| (name.into(), value.into()))
        .ok_or("expected NAME=VALUE, such as rf=64k")
}

impl ModelArguments {
    fn load(&self) -> Result<Model, Error> {
        let mut model = Model::load(&self.file)?;
        model.set_all(&self.set, self.duration.as_deref())?;
        Ok(model)
    }
}

fn boxed(answer: impl Answer + 'static) -> Box<dyn Answer> {
    Box::new(answer)
}

/// Acts as the `astable` command, and returns its exit code.
///
/// `program` holds the words that start it, for the scripts that it writes, and `arguments` those that follow.
pub fn main(program: Vec<OsString>, arguments: Vec<OsString>) -> u8 {
    let words = [OsString::from("astable")].into_iter().chain(arguments);
    let line = words.clone().map(|word| word.to_string_lossy().into_owned()).collect::<Vec<_>>();
    study::LINE.get_or_init(|| shlex::try_join(line.iter().map(String::as_str)).unwrap_or_default());
    let Arguments { command, json } = Arguments::parse_from(words);
    let can_resume = matches!(command, Command::Sweep(_));
    let outcome = match command {
        Command::Run(arguments) => run::execute(&arguments),
        Command::Sweep(arguments) => sweep::execute(&arguments, program),
        Command::Merge(arguments) => merge::execute(&arguments).map(boxed),
        Command::Bifurcate(arguments) => bifurcate::execute(&arguments).map(boxed),
        Command::Compare(arguments) => compare::execute(&arguments),
        Command::Measure(arguments) => measure::execute(&arguments).map(boxed),
        Command::Fit(arguments) => fit::execute(&arguments).map(boxed),
        Command::Train(arguments) => {
            arguments.model.load().and_then(|model| model.train(&arguments.options())).map(boxed)
        }
        Command::Apply(arguments) => apply::execute(&arguments).map(boxed),
        Command::Check(arguments) => arguments.load().and_then(|model| model.check()).map(boxed),
        Command::Plot(arguments) => plot::execute(&arguments).map(boxed),
        Command::Convert(arguments) => convert::execute(&arguments).map(boxed),
        Command::New(arguments) => new::execute(&arguments),
        Command::Completions(arguments) => Ok(boxed(arguments)),
    };
    let (text, code) = match outcome {
        Ok(answer) => (
            if json { format!("{}\n", answer.json()) } else { answer.text() },
            u8::from(!answer.is_complete()),
        ),
        Err(error) => fail(&error, json, can_resume),
    };
    let mut output = std::io::stdout();
    match output.write_all(text.as_bytes()).and_then(|()| output.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => 1,
        _ => code,
    }
}

/// Tells of an error, and returns what goes to standard output and the exit code.
fn fail(error: &Error, json: bool, can_resume: bool) -> (String, u8) {
    let (status, code, partial) = match error {
        Error::Input(_) | Error::Read { .. } => ("invalid", 2, None),
        Error::Interrupted { partial } => ("interrupted", 130, partial.as_ref()),
        Error::Run(breakdown) => ("failed", 1, breakdown.partial.as_ref()),
        _ => ("failed", 1, None),
    };
    let advice =
        if can_resume && code == 130 { "\nthe same command with --resume goes on from there" } else { "" };
    let message = format!("{error}{advice}");
    let prefix = if matches!(error, Error::Input(_)) { "" } else { "error: " };
    // With standard error closed there is nowhere left to report to; the exit code still tells.
    let _ = writeln!(std::io::stderr(), "{prefix}{}", message.trim_end());
    let object =
        json!({ "status": status, "output": partial.map(|path| path.to_string_lossy()), "error": message });
    (if json { format!("{object}\n") } else { String::new() }, code)
}
