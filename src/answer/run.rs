use serde_json::{Value, json};

use super::{Answer, Written, show};
use crate::Run;

impl Answer for Run {
    fn text(&self) -> String {
        let operating_point = self.operating_point.iter().map(|(column, value)| (column, Some(*value)));
        let files = Written::among([&self.output, &self.figure]);
        show::sections([
            self.title.clone(),
            show::values("operating point", operating_point),
            show::measures(&self.measures),
            show::notes(&self.notes),
            files.text(),
        ])
    }

    fn json(&self) -> Value {
        let work = self.statistics;
        let mut object = json!({
            "status": "complete",
            "output": show::path(&self.output),
            "figure": show::path(&self.figure),
            "notes": self.notes,
            "measures": show::measures_json(&self.measures),
            "stats": {
                "build_s": self.build_time.as_secs_f64(),
                "run_s": self.run_time.as_secs_f64(),
                "steps": work.steps,
                "rejections": work.rejections,
                "jumps": work.jumps,
                "newton_iterations": work.newton_iterations,
                "factorizations": work.factorizations,
            },
        });
        if self.neurons > 0 {
            object["stats"]["threads"] = self.threads.max(1).into();
            (object["stats"]["neurons"], object["stats"]["synapses"]) =
                (self.neurons.into(), self.synapses.into());
        }
        if !self.operating_point.is_empty() {
            object["operating_point"] =
                show::values_json(self.operating_point.iter().map(|(column, value)| (column, Some(*value))));
        }
        object
    }
}
