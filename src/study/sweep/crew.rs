//! Running the points of a sweep. Threads take a batch of chains at a time.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::Supply;
use super::journal::Journal;
use super::plan::Plan;
use super::row::Row;
use crate::error::Result;
use crate::store::{Destination, Field, Header, ResultFile, ResultWriter, Status};
use crate::study::batch::{self, Variant};
use crate::study::checked::Checked;
use crate::study::run::{Run, RunOptions};
use crate::study::session::Session;

/// How often the progress within a chain is saved, which takes its whole state.
const SAVING: Duration = Duration::from_secs(1);

/// Points that hand their state on, one to the next.
#[derive(Default)]
struct Chain {
    number: usize,
    /// Those that are done, in the order of their links.
    rows: Vec<Row>,
    saved: usize,
    /// The last whose regime could be told.
    told: Option<usize>,
}

impl Chain {
    /// Of the earlier states, only those before a change of regime are kept.
    fn push(&mut self, row: Row) {
        if let Some(last) = self.rows.last_mut().filter(|last| last.regime.is_none()) {
            last.carried = None;
        }
        if row.regime.is_some()
            && let Some(earlier) = self.told.replace(self.rows.len())
            && self.rows[earlier].regime == row.regime
        {
            self.rows[earlier].carried = None;
        }
        self.rows.push(row);
    }
}

pub(super) struct Crew<'a> {
    plan: &'a Plan,
    whole: &'a RunOptions,
    /// For one point.
    options: &'a RunOptions,
    pub journal: Option<Journal>,
    /// Saved rows of chains that have not had their turn.
    waiting: Vec<Row>,
    fields: OnceLock<Vec<Field>>,
    done: AtomicUsize,
    /// How many points were found in the journal.
    pub resumed: usize,
}

impl<'a> Crew<'a> {
    pub fn new(plan: &'a Plan, [whole, options]: [&'a RunOptions; 2], mut journal: Option<Journal>) -> Self {
        let fields = journal
            .as_mut()
            .and_then(|journal| journal.fields.take())
            .map(OnceLock::from)
            .unwrap_or_default();
        Self {
            plan,
            whole,
            options,
            journal,
            waiting: Vec::new(),
            fields,
            done: AtomicUsize::new(0),
            resumed: 0,
        }
    }

    /// Where traces go, if they are kept.
    fn keeper(&self) -> Option<&Journal> {
        self.journal.as_ref().filter(|_| self.plan.keeps_traces)
    }

    fn count(&self, points: usize) {
        let all = self.plan.own(0..self.plan.chains()).len() * self.plan.chain_length();
        self.whole.report(self.done.fetch_add(points, Ordering::Relaxed) + points, all);
    }

    /// Each with what the journal has of it.
    fn chains(&mut self, numbers: Range<usize>) -> Result<Vec<Chain>> {
        let plan = self.plan;
        let mut chains: Vec<Chain> =
            plan.own(numbers.clone()).map(|number| Chain { number, ..Chain::default() }).collect();
        self.waiting.extend(
            self.journal.as_mut().map(|journal| journal.take(numbers.end)).transpose()?.into_iter().flatten(),
        );
        // A point that was run twice has the same row, but perhaps not its state.
        self.waiting.sort_by_key(|row| (plan.locate(row.point), row.carried.is_none()));
        let due = self.waiting.partition_point(|row| plan.locate(row.point)[0] < numbers.end);
        for row in self.waiting.drain(..due) {
            let [number, link] = plan.locate(row.point);
            if let Ok(at) = chains.binary_search_by_key(&number, |chain| chain.number)
                && chains[at].rows.len() == link
                && (!plan.keeps_traces
                    || self.journal.as_ref().is_some_and(|journal| journal.has_traces(row.point)))
            {
                chains[at].push(row);
                chains[at].saved += 1;
            }
        }
        // A chain that lost some traces may have been cut where its state was not saved.
        for chain in chains.iter_mut().filter(|chain| chain.saved < plan.chain_length()) {
            if chain.rows.last().is_some_and(|last| last.carried.is_none()) {
                *chain = Chain { number: chain.number, ..Chain::default() };
            }
        }
        let found = chains.iter().map(|chain| chain.saved).sum();
        self.resumed += found;
        self.count(found);
        Ok(chains)
    }

    /// Takes chains that have come equally far through their points side by side.
    fn follow(&self, chains: &mut [Chain], variants: &mut Vec<Variant>) -> Result<()> {
        let (plan, mut saved) = (self.plan, Instant::now());
        variants.resize_with(chains.len(), || Variant { model: plan.model_at(0), carried: None });
        for (variant, chain) in variants.iter_mut().zip(&*chains) {
            let last = chain.rows.last().and_then(|row| row.carried.as_deref());
            variant.carried = plan.both_ways.then(|| last.cloned().unwrap_or_default());
        }
        let outcome = (chains[0].rows.len()..plan.chain_length()).try_for_each(|link| {
            self.options.go_on()?;
            let points: Vec<usize> = chains.iter().map(|chain| plan.link(chain.number, link)).collect();
            variants
                .iter_mut()
                .zip(&points)
                .for_each(|(variant, point)| plan.pose(&mut variant.model, *point));
            let runs = match self.keeper() {
                Some(journal) => vec![self.keep(&mut variants[0], points[0], journal)],
                None => batch::run(variants, self.options),
            };
            for (lane, run) in runs.into_iter().enumerate() {
                let row = Row::new(points[lane], run, &self.fields)?;
                let is_needed = row.regime.is_some() || link + 1 < plan.chain_length();
                let carried = variants[lane].carried.as_ref().filter(|_| is_needed);
                chains[lane].push(Row { carried: carried.cloned().map(Box::new), ..row });
            }
            self.count(points.len());
            if saved.elapsed() > SAVING {
                saved = Instant::now();
                self.save(chains)?;
            }
            Ok(())
        });
        self.save(chains).and(outcome)
    }

    fn save(&self, chains: &mut [Chain]) -> Result<()> {
        let Some(journal) = &self.journal else { return Ok(()) };
        let rows: Vec<&Row> = chains.iter().flat_map(|chain| &chain.rows[chain.saved..]).collect();
        if !rows.is_empty() {
            journal.save(chains[0].number, self.fields.get(), &rows)?;
        }
        chains.iter_mut().for_each(|chain| chain.saved = chain.rows.len());
        Ok(())
    }

    /// Runs a point, and stores its traces even if it fails.
    fn keep(&self, Variant { model, carried }: &mut Variant, point: usize, journal: &Journal) -> Result<Run> {
        let mut writer =
            ResultWriter::create(Destination::replacing(&journal.traces(point), &[])?, &Header::default())?;
        writer.enter_point(point)?;
        let outcome = Checked::new(model, Vec::new()).and_then(|checked| {
            let (run, outcome) =
                Session::perform(&checked, self.options, Some(&mut writer), carried.as_mut());
            outcome.map(|()| run)
        });
        self.options.go_on()?;
        writer.finish(Status::Complete, &[])?;
        outcome
    }
}

impl Supply for Crew<'_> {
    fn rows(&mut self, chains: Range<usize>, pool: &rayon::ThreadPool) -> (Vec<Row>, Result<()>) {
        let mut chains = match self.chains(chains) {
            Ok(chains) => chains,
            Err(error) => return (Vec::new(), Err(error)),
        };
        chains.sort_by_key(|chain| chain.saved);
        let width = if self.keeper().is_some() { 1 } else { self.plan.width };
        let alike = chains
            .chunk_by_mut(|a, b| a.saved == b.saved)
            .filter(|alike| alike[0].saved < self.plan.chain_length());
        let batches: Vec<&mut [Chain]> = alike.flat_map(|alike| alike.chunks_mut(width)).collect();
        let follow = |variants: &mut _, batch| self.follow(batch, variants);
        let outcome =
            pool.install(|| batches.into_par_iter().with_max_len(1).map_init(Vec::new, follow).collect());
        (chains.into_iter().flat_map(|chain| chain.rows).collect(), outcome)
    }

    fn fields(&self) -> Option<&[Field]> {
        self.fields.get().map(Vec::as_slice)
    }

    fn copy_traces(&mut self, point: usize, writer: &mut ResultWriter) -> Result<()> {
        self.keeper()
            .map_or(Ok(()), |journal| writer.copy_point(&ResultFile::open(journal.traces(point))?, point))
    }
}
