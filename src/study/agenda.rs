//! What one analysis is to record and measure.

use super::meters;
use crate::model::netlist::{Netlist, Probe, Resolved};
use crate::model::schema::Kind;
use crate::store::{Column, TableKind};

pub(super) struct Agenda<'a> {
    pub analysis: &'a Resolved,
    /// Indices into the netlist's measures.
    pub measures: Vec<usize>,
    /// Those that are recorded, then any others that the measures read; each name once.
    pub probes: Vec<&'a Probe>,
}

pub(super) fn table_kind(analysis: &Resolved) -> TableKind {
    match analysis.kind() {
        Kind::OperatingPoint => TableKind::OperatingPoint,
        Kind::DcSweep => TableKind::DcSweep,
        Kind::AcSweep => TableKind::AcSweep,
        _ => TableKind::Traces,
    }
}

/// The names of the analyses, which are those of their tables.
pub(super) fn names(netlist: &Netlist) -> Vec<String> {
    let kinds: Vec<TableKind> = netlist.analyses.iter().map(table_kind).collect();
    kinds
        .iter()
        .enumerate()
        .map(|(index, kind)| kind.group(kinds[..index].iter().filter(|earlier| *earlier == kind).count()))
        .collect()
}

impl<'a> Agenda<'a> {
    pub fn new(netlist: &'a Netlist, index: usize, is_recorded: bool) -> Self {
        let belongs =
            |measure: &usize| meters::analysis_of(netlist, &netlist.measures[*measure].1) == Ok(Some(index));
        let measures: Vec<usize> = (0..netlist.measures.len()).filter(belongs).collect();
        let measured = measures.iter().flat_map(|measure| netlist.measures[*measure].1.probes());
        let mut seen = foldhash::HashSet::default();
        let probes = netlist
            .record
            .iter()
            .filter(|_| is_recorded)
            .chain(measured)
            .filter(|probe| seen.insert(&probe.name.text))
            .collect();
        Self { analysis: &netlist.analyses[index], measures, probes }
    }

    pub fn columns(&self) -> Vec<Column> {
        self.probes.iter().map(|probe| Column::new(&probe.name.text, probe.unit())).collect()
    }
}
