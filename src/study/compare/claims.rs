//! Claims, each tested on every system that has the conditions which it speaks of.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::regimes::diagram;
use super::relation::{Conditions, Relation, brief};
use crate::bundled::Bundled;
use crate::error::{Error, Mistake, Result, Sources};
use crate::formats::comparison::{self, Document};
use crate::measure::{Outcome, Reading, Trace};
use crate::model::schema::Kind;
use crate::model::{Model, Name};
use crate::plot::{Figure, Listing, Report};
use crate::study::checked::Checked;
use crate::study::run::RunOptions;
use crate::study::subject::{DataOptions, Subject};

/// The condition that every system has: as it is.
const USUAL: &str = "usual";

/// A comparison file: systems, the conditions to put each in, and claims about what they then do.
#[derive(Clone, Debug)]
pub struct Claims {
    title: String,
    about: String,
    systems: Vec<System>,
    claims: Vec<(String, Vec<(String, Relation)>)>,
    sources: Sources,
    files: Vec<PathBuf>,
}

#[derive(Clone, Debug)]
struct System {
    name: String,
    diagram: Option<String>,
    /// Each with its settings in words.
    conditions: BTreeMap<String, (Subject, String)>,
}

/// Whether a claim is true of a system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Every relation does.
    Holds,
    /// Some relation does not, or reads what is undefined.
    Fails,
    /// The system lacks a condition that the claim speaks of.
    DoesNotApply,
}

impl Verdict {
    /// In words.
    pub fn as_str(self) -> &'static str {
        ["holds", "fails", "does not apply"][self as usize]
    }
}

/// One relation, in one system.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Evidence {
    /// What is measured.
    pub label: String,
    /// What is expected of it.
    pub relation: String,
    /// The left side of the relation.
    pub value: Reading,
    /// Whether that is as expected.
    pub holds: bool,
}

/// One claim, in one system.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// The claim.
    pub claim: String,
    /// The name of the system.
    pub system: String,
    /// Whether it holds there.
    pub verdict: Verdict,
    /// Why.
    pub evidence: Vec<Evidence>,
}

/// What [`Claims::test`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tested {
    /// Claim by claim, and within each system by system.
    pub findings: Vec<Finding>,
    /// The same as a table of claim by system.
    pub listing: Listing,
    /// What the user should know about how the result came about.
    pub notes: Vec<String>,
    /// The web page, if one was asked for.
    pub report: Option<PathBuf>,
}

/// What one condition or one diagram gave.
#[derive(Default)]
struct Trial {
    measures: Vec<Outcome>,
    notes: Vec<String>,
    figure: Figure,
}

impl System {
    fn new(given: &comparison::System<DataOptions>, document: &Document, folder: &Path) -> Result<Self> {
        let mut usual = match Bundled::find(&given.file) {
            Ok(bundled) if !given.file.contains('.') => Model::from_ron(bundled.text)?.into(),
            _ => Subject::open(folder.join(&given.file), &given.read)?,
        };
        let is_changed = given.diagram.is_some() || !given.averages.is_empty();
        match usual.model_mut() {
            Some(model) => given.averages.iter().try_for_each(|(name, signal)| {
                model.add_measure(Kind::Mean, name, &document.words(signal).text).map(drop)
            })?,
            None if is_changed => {
                return Err(Error::input(format!(
                    "`{}` is data, so it has no averages or diagram",
                    given.name
                )));
            }
            None => {}
        }
        let mut conditions = BTreeMap::new();
        let (unchanged, mut names) = (BTreeMap::new(), vec![USUAL]);
        names.extend(given.conditions.keys().map(String::as_str).filter(|name| *name != USUAL));
        for name in names {
            let (mut subject, mut words) = (usual.clone(), Vec::new());
            for (parameter, value) in given.conditions.get(name).unwrap_or(&unchanged) {
                let Name { text, span } = document.words(value);
                subject.set(parameter, &text).map_err(|error| match error {
                    Error::Input(mistakes) => document
                        .sources
                        .reject(mistakes.iter().map(|mistake| Mistake { span, ..mistake.clone() }).collect()),
                    other => other,
                })?;
                words.push(format!("{parameter} = {text}"));
            }
            subject.model().map(|model| Checked::new(model, Vec::new())).transpose()?;
            if name == USUAL {
                usual = subject.clone();
            }
            conditions.insert(name.to_owned(), (subject, words.join(", ")));
        }
        Ok(Self { name: given.name.clone(), diagram: given.diagram.clone(), conditions })
    }

    fn has(&self, relations: &[(String, Relation)]) -> bool {
        relations
            .iter()
            .flat_map(|(_, relation)| relation.conditions())
            .all(|name| self.conditions.contains_key(&name.text))
    }

    /// A condition, or with none the diagram. The usual one is drawn by its waveforms, and others by their durations.
    fn try_out(&self, condition: Option<&str>, options: &RunOptions) -> Result<Trial> {
        const CYCLES_DRAWN: f64 = 4.0;
        let subject = &self.conditions[condition.unwrap_or(USUAL)].0;
        if let (None, Some(model), Some(vary)) = (condition, subject.model(), &self.diagram) {
            let (scratch, notes) = diagram(model, vary, options)?;
            return Ok(Trial {
                figure: Figure::of_result(&self.name, &scratch.open()?)?,
                notes,
                ..Trial::default()
            });
        }
        let mut figure = Figure::titled(&self.name);
        if let Some(model) = subject.model().filter(|_| condition != Some(USUAL)) {
            let run = model.run(options)?;
            run.measures.iter().for_each(|outcome| {
                figure.add_durations(&self.conditions[condition.unwrap_or(USUAL)].1, outcome)
            });
            return Ok(Trial { measures: run.measures, notes: run.notes, figure });
        }
        let mut record = subject.record(options)?;
        record.take_measures(&[])?;
        let traces: Vec<Trace> =
            record.measured_signals().iter().map(|name| record.trace(name)).collect::<Result<_>>()?;
        match traces.first().map(Trace::span) {
            Some(span) => {
                let period = record.dominance().and_then(|found| found.number("period"));
                let start =
                    period.map_or(span.start, |period| span.start.max(span.end - CYCLES_DRAWN * period));
                figure.add_overlays("The last cycles of the run", &[traces], &(start..span.end));
            }
            None if condition != Some(USUAL) => record.add_histograms("", &mut figure),
            None => {}
        }
        Ok(Trial { measures: record.measures, notes: record.notes, figure })
    }
}

impl Claims {
    /// Reads a comparison file, and loads and checks every model in it.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let mut claims = Self::new(&Document::read(path)?, path.parent().unwrap_or(path))?;
        claims.files.push(path.into());
        Ok(claims)
    }

    /// Reads the text of one.
    pub fn from_ron(text: &str) -> Result<Self> {
        Self::new(&Document::new(Path::new("comparison"), text.into()), Path::new(""))
    }

    fn new(document: &Document, folder: &Path) -> Result<Self> {
        let given = document.parse::<DataOptions>()?;
        let systems: Vec<System> = given
            .systems
            .iter()
            .map(|system| System::new(system, document, folder))
            .collect::<Result<_>>()?;
        let known: BTreeSet<&str> =
            systems.iter().flat_map(|system| system.conditions.keys()).map(String::as_str).collect();
        let (mut claims, mut mistakes) = (Vec::new(), Vec::new());
        for claim in &given.claims {
            let mut relations = Vec::new();
            for (label, text) in &claim.expect {
                match Relation::new(document.words(text)) {
                    Ok(relation) => relations.push((label.clone(), relation)),
                    Err(mistake) => mistakes.push(mistake),
                }
            }
            let unknown = relations
                .iter()
                .flat_map(|(_, relation)| relation.conditions())
                .filter(|name| !known.contains(&*name.text));
            mistakes.extend(unknown.map(|Name { text, span }| {
                Mistake::new(span, format!("no system has a condition `{text}`"))
                    .suggest(&text, known.iter().copied())
            }));
            claims.push((claim.claim.clone(), relations));
        }
        if !mistakes.is_empty() {
            return Err(document.sources.reject(mistakes));
        }
        if systems.is_empty() || claims.is_empty() || claims.iter().any(|(_, relations)| relations.is_empty())
        {
            return Err(Error::input(
                "a comparison needs a system and a claim, and each claim something to `expect`",
            ));
        }
        let files = systems.iter().flat_map(|system| system.conditions[USUAL].0.files()).collect();
        Ok(Self {
            title: given.title,
            about: given.about,
            systems,
            claims,
            sources: document.sources.clone(),
            files,
        })
    }

    /// The title.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// Runs the conditions that the claims speak of, and judges each. A claim that fails is a finding, and no error.
    pub fn test(&self, report: Option<&Path>, options: &RunOptions) -> Result<Tested> {
        if options.figure.is_some() {
            return Err(Error::input("the figures of a comparison file go into its report; give --report"));
        }
        let mut report = report.map(|path| Report::new(path, &self.files)).transpose()?;
        // Diagrams come first, since they take longest.
        let mut jobs: BTreeSet<(Option<String>, usize)> = BTreeSet::new();
        for (index, system) in self.systems.iter().enumerate() {
            let relations = self
                .claims
                .iter()
                .filter(|(_, relations)| system.has(relations))
                .flat_map(|(_, relations)| relations);
            jobs.extend(
                relations
                    .flat_map(|(_, relation)| relation.conditions())
                    .map(|name| (Some(name.text), index)),
            );
            jobs.extend(report.iter().flat_map(|_| {
                [(Some(USUAL.into()), index)].into_iter().chain(system.diagram.iter().map(|_| (None, index)))
            }));
        }
        let (jobs, done) = (Vec::from_iter(jobs), AtomicUsize::new(0));
        let own = RunOptions {
            threads: Some(std::num::NonZeroUsize::MIN),
            seed: options.seed,
            interrupt: options.interrupt.clone(),
            ..RunOptions::default()
        };
        let perform = |(condition, index): &(Option<String>, usize)| {
            let trial = self.systems[*index].try_out(condition.as_deref(), &own);
            options.report(done.fetch_add(1, Ordering::Relaxed) + 1, jobs.len());
            trial
        };
        let trials: Vec<Result<Trial>> = RunOptions::pool(options.threads())?
            .install(|| jobs.par_iter().with_max_len(1).map(perform).collect());

        let (mut measures, mut notes) = (vec![Conditions::new(); self.systems.len()], Vec::new());
        let mut figures: [Vec<Figure>; 3] = Default::default();
        for ((condition, index), trial) in jobs.into_iter().zip(trials) {
            let place =
                format!("{}, {}", self.systems[index].name, condition.as_deref().unwrap_or("diagram"));
            let trial = trial.map_err(|mut error| {
                if let Error::Run(breakdown) = &mut error {
                    breakdown.moment += &format!(" ({place})");
                }
                error
            })?;
            notes.extend(trial.notes.iter().map(|note| format!("{place}: {note}")));
            figures[condition.as_ref().map_or(2, |name| usize::from(name != USUAL))].push(trial.figure);
            measures[index].extend(condition.map(|name| (name, trial.measures)));
        }
        let findings = self.judge(&measures).map_err(|mistake| self.sources.reject(vec![mistake]))?;
        let listing = self.verdicts(&findings);
        if let Some(report) = &mut report {
            report.add_paragraph(&self.about);
            report.add_listing(&listing);
            for (heading, figures) in ["waveforms", "durations", "bifurcation diagrams"].iter().zip(&figures)
            {
                report.add_figures(heading, figures)?;
            }
            self.methods().iter().for_each(|listing| report.add_listing(listing));
        }
        Ok(Tested {
            report: report.map(|report| report.write(&self.title, &notes)).transpose()?,
            findings,
            listing,
            notes,
        })
    }

    fn judge(&self, measures: &[Conditions]) -> Result<Vec<Finding>, Mistake> {
        let mut findings = Vec::new();
        for (claim, relations) in &self.claims {
            for (system, conditions) in self.systems.iter().zip(measures) {
                let test = |(label, relation): &(String, Relation)| {
                    let (holds, value) = relation.test(conditions).map_err(|mistake| Mistake {
                        message: format!("in `{}`, {}", system.name, mistake.message),
                        ..mistake
                    })?;
                    Ok(Evidence { label: label.clone(), relation: relation.text.clone(), value, holds })
                };
                let evidence: Vec<Evidence> = relations
                    .iter()
                    .filter(|_| system.has(relations))
                    .map(test)
                    .collect::<Result<_, Mistake>>()?;
                let verdict = match &evidence[..] {
                    [] => Verdict::DoesNotApply,
                    all if all.iter().all(|evidence| evidence.holds) => Verdict::Holds,
                    _ => Verdict::Fails,
                };
                findings.push(Finding {
                    claim: claim.clone(),
                    system: system.name.clone(),
                    verdict,
                    evidence,
                });
            }
        }
        Ok(findings)
    }

    fn header(&self, first: &str) -> Vec<String> {
        [first.to_owned()].into_iter().chain(self.systems.iter().map(|system| system.name.clone())).collect()
    }

    fn verdicts(&self, findings: &[Finding]) -> Listing {
        let line = |found: &Evidence| {
            format!("\n{}: {}{}", found.label, brief(&found.value), if found.holds { "" } else { " ✗" })
        };
        let cell = |finding: &Finding| {
            finding.verdict.as_str().to_owned() + &finding.evidence.iter().map(line).collect::<String>()
        };
        let rows = findings
            .chunks(self.systems.len())
            .map(|row| [row[0].claim.clone()].into_iter().chain(row.iter().map(cell)).collect());
        Listing { title: "claims".into(), rows: [self.header("claim")].into_iter().chain(rows).collect() }
    }

    fn methods(&self) -> [Listing; 2] {
        let names: BTreeSet<&String> =
            self.systems.iter().flat_map(|system| system.conditions.keys()).collect();
        let settings = |name: &String, system: &System| match system.conditions.get(name) {
            Some((_, words)) if words.is_empty() => "as it is".to_owned(),
            found => found.map(|(_, words)| words.clone()).unwrap_or_default(),
        };
        let conditions = names.into_iter().map(|name| {
            [name.clone()]
                .into_iter()
                .chain(self.systems.iter().map(|system| settings(name, system)))
                .collect()
        });
        let relations = self.claims.iter().flat_map(|(claim, relations)| {
            relations.iter().enumerate().map(move |(at, (label, relation))| {
                vec![
                    if at == 0 { claim.clone() } else { String::new() },
                    label.clone(),
                    relation.text.clone(),
                ]
            })
        });
        let header = ["claim", "measured", "expected"].map(String::from).to_vec();
        [
            Listing {
                title: "conditions".into(),
                rows: [self.header("")].into_iter().chain(conditions).collect(),
            },
            Listing {
                title: "what each claim expects".into(),
                rows: [header].into_iter().chain(relations).collect(),
            },
        ]
    }
}
