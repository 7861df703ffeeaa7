use serde_json::{Value, json};

use super::{Answer, Written, show};
use crate::Fitted;

impl Answer for Fitted {
    fn text(&self) -> String {
        let files = Written::among([&self.output, &self.figure]);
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
            "matches": show::list_json(&self.matches),
            "measures": show::measures_json(&self.measures),
            "stats": { "runs": self.runs, "run_s": self.run_time.as_secs_f64() },
        })
    }
}
