use serde_json::{Value, json};

use super::{Answer, show};
use crate::{ResultFile, Status};

impl Answer for ResultFile {
    fn text(&self) -> String {
        let table = |table: &crate::Table| {
            (
                table.name().into(),
                format!(
                    "{} signals in {} rows",
                    table.layout().signals.len() + table.arrays().len(),
                    table.rows()
                ),
            )
        };
        let counts = [
            ("spikes", self.spikes().iter().map(|spikes| spikes.count()).sum(), "spikes"),
            ("sweep", self.sweep().map_or(0, |grid| grid.layout().points()), "points"),
            ("branches", self.branches().len(), "branches"),
            ("weights", self.weights().len(), "layers"),
        ];
        let others = counts
            .into_iter()
            .filter(|(_, count, _)| *count > 0)
            .map(|(name, count, what)| (name.into(), format!("{count} {what}")));
        show::sections([
            self.title().into(),
            show::table(
                &format!("{} result", self.status()),
                &self.tables().iter().map(table).chain(others).collect::<Vec<_>>(),
            ),
            show::measures(self.measures()),
            show::notes(self.notes()),
        ])
    }

    fn json(&self) -> Value {
        json!({
            "status": self.status().as_str(),
            "title": self.title(),
            "seed": self.seed(),
            "command": self.command(),
            "shard": self.shard().map(|shard| shard.to_string()),
            "notes": self.notes(),
            "measures": show::measures_json(self.measures()),
            "transitions": show::list_json(self.transitions()),
            "points": show::list_json(self.bifurcations()),
        })
    }

    fn is_complete(&self) -> bool {
        self.status() == Status::Complete
    }
}
