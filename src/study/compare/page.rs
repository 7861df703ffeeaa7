//! The figure and the web page of a comparison.

use std::path::PathBuf;

use super::regimes::Regimes;
use super::waves::Overlay;
use super::{SIDES, duration_lists};
use crate::error::Result;
use crate::expr::quantity;
use crate::measure::Outcome;
use crate::plot::{Drawing, Figure, Listing, Report};
use crate::study::subject::Record;

pub(super) struct Page<'a> {
    pub records: &'a [Record; 2],
    pub overlays: Vec<&'a Overlay<'a>>,
    /// What the second's times are multiplied by.
    pub stretch: f64,
}

fn duration_figure(records: &[Record; 2], stretch: f64, figure: &mut Figure) {
    let is_irregular = records.iter().filter_map(Record::dominance).any(Outcome::is_irregular);
    if let Some(lists) = duration_lists(records).filter(|_| is_irregular) {
        let list = |which: usize| {
            (SIDES[which].into(), lists[which].iter().map(|value| value * [1.0, stretch][which]).collect())
        };
        figure.add_shares("Both distributions", "s", vec![list(0), list(1)]);
    }
}

impl Page<'_> {
    fn title(&self) -> String {
        format!("{} beside {}", self.records[0].name, self.records[1].name)
    }

    fn add_histograms(&self, which: usize, figure: &mut Figure) {
        self.records[which].add_histograms(&format!("{}, ", SIDES[which]), figure);
    }

    pub fn drawing(&self) -> Drawing {
        let mut figure = Figure::titled(&self.title());
        self.overlays.iter().for_each(|overlay| overlay.draw(&mut figure));
        duration_figure(self.records, self.stretch, &mut figure);
        (0..2).for_each(|which| self.add_histograms(which, &mut figure));
        Drawing(figure.into())
    }

    /// `verdict` is a tolerance, and what differs by more.
    pub fn write(
        &self,
        mut report: Report,
        verdict: Option<(f64, &[String])>,
        regimes: Option<&Regimes>,
        listings: &[Listing],
        notes: &[String],
    ) -> Result<PathBuf> {
        SIDES
            .iter()
            .zip(self.records)
            .for_each(|(side, record)| report.add_paragraph(&format!("{side}: {}", record.title)));
        if let Some((tolerance, excesses)) = verdict {
            let verdict =
                if excesses.is_empty() { "passes".into() } else { format!("fails: {}", excesses.join("; ")) };
            report
                .add_paragraph(&format!("Within {}%, the check {verdict}.", quantity(100.0 * tolerance, "")));
        }
        let mut figures: [Figure; 4] = Default::default();
        self.overlays.iter().for_each(|overlay| overlay.draw(&mut figures[0]));
        (0..2).for_each(|which| self.add_histograms(which, &mut figures[1 + which]));
        duration_figure(self.records, self.stretch, &mut figures[3]);
        report.add_figures("waveforms", &figures[..1])?;
        report.add_figures("durations", &figures[1..])?;
        regimes.iter().try_for_each(|regimes| regimes.draw(&mut report))?;
        listings.iter().for_each(|listing| report.add_listing(listing));
        report.write(&self.title(), notes)
    }
}
