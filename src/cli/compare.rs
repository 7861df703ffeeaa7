use std::path::PathBuf;

use astable::{Claims, Compare, Comparison, DataOptions, Error, Evidence, Finding, Outcome, Subject, Tested};
use serde_json::{Value, json};

use super::data::{self, DataStudyArguments};
use super::measure::side_json;
use super::{Answer, Written, assignment, show};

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
    /// The names of signals are meant for the data, if one side is a model.
    fn subjects(&self, second: &PathBuf) -> Result<[Subject; 2], Error> {
        let (reading, paths) = (self.data_study.reading(), [&self.a, second]);
        let are_models = paths.map(astable::Model::is_named_like_one);
        let mut for_models = DataOptions::default();
        for_models.skip.clone_from(&reading.skip);
        let open = |which: usize| {
            let reading = if are_models[which] && !are_models[1 - which] { &for_models } else { &reading };
            data::open(paths[which], reading, [&self.set_a, &self.set_b][which])
        };
        let mut subjects = [open(0)?, open(1)?];
        for (name, value) in &self.set {
            let [first, second] = subjects.each_mut().map(|subject| subject.set(name, value));
            first.or(second)?;
        }
        if self.duration.is_some() && are_models == [false; 2] {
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
    let mut compare = Compare::default();
    (compare.map, compare.shift, compare.report) =
        (arguments.map.clone(), arguments.shift.clone(), arguments.report.clone());
    [compare.rescale_time, compare.rescale_amplitude] =
        [Rescale::Time, Rescale::Amplitude].map(|what| arguments.rescale.contains(&what));
    (compare.pair, compare.tolerance) =
        (arguments.pair.clone().and_then(|pair| pair.try_into().ok()), arguments.tolerance);
    let [first, second] = arguments.subjects(second)?;
    Ok(Box::new(first.compare(&second, &compare, &options)?))
}

fn list(outcomes: &[Outcome]) -> Value {
    outcomes.iter().map(show::fields_json).collect()
}

impl Answer for Comparison {
    fn text(&self) -> String {
        let verdict = self.excesses.as_ref().map(|excesses| match &excesses[..] {
            [] => "passed: every difference is within the tolerance".into(),
            excesses => excesses.iter().map(|excess| format!("failed: {excess}\n")).collect::<String>(),
        });
        show::sections([
            format!("A: {}\nB: {}", self.sides[0].title, self.sides[1].title),
            show::listings(&self.listings),
            show::notes(&self.notes),
            verdict.unwrap_or_default(),
            Written(self.report.iter().chain(&self.figure).cloned().collect()).text(),
        ])
    }

    fn json(&self) -> Value {
        let side = |which: usize| {
            let mut side = side_json(&self.sides[which]);
            if !self.regimes.is_empty() {
                side["transitions"] = list(&self.transitions[which]);
            }
            side
        };
        json!({
            "status": "complete",
            "report": show::path(&self.report),
            "figure": show::path(&self.figure),
            "notes": self.notes,
            "a": side(0),
            "b": side(1),
            "alignment": self.alignment.as_ref().map(show::fields_json),
            "signals": list(&self.signals),
            "durations": self.durations.as_ref().map(show::fields_json),
            "regimes": list(&self.regimes),
            "passed": self.excesses.as_ref().map(Vec::is_empty),
            "excesses": self.excesses,
        })
    }

    fn is_complete(&self) -> bool {
        self.excesses.as_ref().is_none_or(Vec::is_empty)
    }
}

impl Answer for Tested {
    /// A table of claim by system would be too wide with its numbers, so each claim has its own.
    fn text(&self) -> String {
        let (header, rows) = (&self.listing.rows[0], &self.listing.rows[1..]);
        let claim = |row: &Vec<String>| {
            let system = |(name, cell): (&String, &String)| {
                let (verdict, numbers) = cell.split_once('\n').unwrap_or((cell, ""));
                vec![name.clone(), verdict.into(), numbers.replace('\n', "; ")]
            };
            show::columns(&row[0], &header.iter().zip(row).skip(1).map(system).collect::<Vec<_>>()) + "\n"
        };
        show::sections([
            rows.iter().map(claim).collect(),
            show::notes(&self.notes),
            Written(self.report.iter().cloned().collect()).text(),
        ])
    }

    fn json(&self) -> Value {
        let evidence = |found: &Evidence| json!({ "label": found.label, "relation": found.relation, "value": show::reading_json(&found.value), "holds": found.holds });
        let finding = |found: &Finding| {
            let evidence: Value = found.evidence.iter().map(evidence).collect();
            json!({ "claim": found.claim, "system": found.system, "verdict": found.verdict.as_str(), "evidence": evidence })
        };
        let findings: Value = self.findings.iter().map(finding).collect();
        json!({ "status": "complete", "report": show::path(&self.report), "notes": self.notes, "findings": findings })
    }
}
