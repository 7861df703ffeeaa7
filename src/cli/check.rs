use astable::{Error, Stability, Summary};
use serde_json::{Value, json};

use super::{Answer, ModelArguments, show};

pub fn execute(arguments: &ModelArguments) -> Result<Summary, Error> {
    arguments.load()?.check()
}

impl Answer for Summary {
    fn text(&self) -> String {
        let size = format!(
            "no mistakes: {} elements, {} nodes, {} unknowns",
            self.elements, self.nodes, self.unknowns
        );
        let heading =
            self.stability.map_or("signals".into(), |stability| format!("operating point, {stability}"));
        show::sections([
            self.title.clone(),
            size,
            show::values("parameters", self.parameters.iter().map(|(column, value)| (column, Some(*value)))),
            show::values(&heading, self.signals.iter().map(|(column, value)| (column, *value))),
            show::notes(&self.notes),
        ])
    }

    fn json(&self) -> Value {
        let stability = self.stability.map(|stability| match stability {
            Stability::Stable => json!({ "stable": true }),
            Stability::Unstable { growth, frequency } => {
                json!({ "stable": false, "growth": growth, "frequency": frequency })
            }
        });
        json!({
            "status": "complete",
            "notes": self.notes,
            "stats": { "elements": self.elements, "nodes": self.nodes, "unknowns": self.unknowns },
            "parameters": show::values_json(self.parameters.iter().map(|(column, value)| (column, Some(*value)))),
            "operating_point": show::values_json(self.signals.iter().map(|(column, value)| (column, *value))),
            "stability": stability,
        })
    }
}
