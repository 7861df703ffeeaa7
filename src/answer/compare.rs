use serde_json::{Value, json};

use super::measure::side_json;
use super::{Answer, Written, show};
use crate::{Comparison, Evidence, Finding, Tested};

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
            Written::among([&self.report, &self.figure]).text(),
        ])
    }

    fn json(&self) -> Value {
        let side = |which: usize| {
            let mut side = side_json(&self.sides[which]);
            if !self.regimes.is_empty() {
                side["transitions"] = show::list_json(&self.transitions[which]);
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
            "signals": show::list_json(&self.signals),
            "durations": self.durations.as_ref().map(show::fields_json),
            "regimes": show::list_json(&self.regimes),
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
            Written::among([&self.report]).text(),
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
