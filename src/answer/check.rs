use serde_json::{Value, json};

use super::{Answer, show};
use crate::{Stability, Summary, quantity};

impl Answer for Summary {
    fn text(&self) -> String {
        let about = if self.clock.is_some() && self.synapses > 0 { "about " } else { "" };
        let sizes = [
            (self.elements > 0).then(|| format!("{} elements, {} nodes", self.elements, self.nodes)),
            (self.neurons > 1 || (self.neurons == 1 && self.unknowns == 0))
                .then(|| format!("{} neurons, {about}{} synapses", self.neurons, self.synapses)),
            (self.unknowns > 0 || self.neurons == 0).then(|| format!("{} unknowns", self.unknowns)),
        ];
        let size = format!("no mistakes: {}", sizes.into_iter().flatten().collect::<Vec<_>>().join(", "));
        let clock = self.clock.as_ref().map(|clock| {
            let methods: Vec<_> = clock
                .methods
                .iter()
                .map(|(population, method)| (population.clone(), method.to_string()))
                .collect();
            show::table(&format!("methods, at a step of {}", quantity(clock.step, "s")), &methods)
        });
        let heading =
            self.stability.map_or("signals".into(), |stability| format!("operating point, {stability}"));
        show::sections([
            self.title.clone(),
            size,
            clock.unwrap_or_default(),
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
            "stats": { "elements": self.elements, "nodes": self.nodes, "unknowns": self.unknowns, "neurons": self.neurons, "synapses": self.synapses },
            "clock": self.clock.as_ref().map(|clock| json!({
                "step": clock.step,
                "methods": clock.methods.iter().cloned().collect::<Value>(),
                "memory_bytes": clock.memory.round(),
            })),
            "parameters": show::values_json(self.parameters.iter().map(|(column, value)| (column, Some(*value)))),
            "operating_point": show::values_json(self.signals.iter().map(|(column, value)| (column, *value))),
            "stability": stability,
        })
    }
}
