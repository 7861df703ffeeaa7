use serde_json::{Value, json};

use super::{Answer, Written, show};
use crate::Fitted;

impl Answer for Fitted {
    fn text(&self) -> String {
        let files = Written(self.output.iter().chain(&self.figure).cloned().collect());
        show::sections([
            self.model.title().into(),
            show::listings(&self.listings),
            show::notes(&self.notes),
            files.text(),
        ])
    }

    fn json(&self) -> Value {
        json!({
            "status": "complete",
            "output": show::path(&self.output),
            "figure": show::path(&self.figure),
            "notes": self.notes,
            "parameters": show::measures_json(&self.parameters),
            "matches": self.matches.iter().map(show::fields_json).collect::<Value>(),
            "measures": show::measures_json(&self.measures),
            "stats": { "runs": self.runs, "run_s": self.run_time.as_secs_f64() },
        })
    }
}
