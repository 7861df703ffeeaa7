use serde_json::{Value, json};

use super::{Answer, Written, show};
use crate::{Measured, Outcome};

/// A row for each group; all the fields are in JSON and in the table that `-o` writes.
fn groups(found: &Measured) -> String {
    const SHOWN: [&str; 9] = [
        "count",
        "mean",
        "low.mean",
        "high.mean",
        "cv",
        "gamma_shape",
        "gamma.p",
        "lognormal_sigma",
        "lognormal.p",
    ];
    let Some(first) = found.groups.first() else { return String::new() };
    let header = first.by.fields.iter().map(|(name, _)| name.clone()).chain(SHOWN.map(String::from));
    let row = |by: &Outcome, measured: &Outcome| {
        by.fields
            .iter()
            .map(|(_, value)| value.to_string())
            .chain(SHOWN.map(|name| show::field(measured, name)))
            .collect()
    };
    let rows = found.groups.iter().map(|group| row(&group.by, &group.measures[0]));
    show::columns("groups", &[header.collect()].into_iter().chain(rows).collect::<Vec<_>>())
}

pub fn side_json(found: &Measured) -> Value {
    let mut object = json!({ "title": found.title, "measures": show::measures_json(&found.measures) });
    if !found.groups.is_empty() {
        let group = |group: &crate::Group| {
            let by: Value =
                group.by.fields.iter().map(|(name, reading)| (name, show::reading_json(reading))).collect();
            json!({ "by": by, "measures": show::measures_json(&group.measures) })
        };
        object["groups"] = found.groups.iter().map(group).collect();
    }
    object
}

impl Answer for Measured {
    fn text(&self) -> String {
        let files = Written::among([&self.output, &self.figure]);
        show::sections([
            self.title.clone(),
            show::measures(&self.measures),
            groups(self),
            show::notes(&self.notes),
            files.text(),
        ])
    }

    fn json(&self) -> Value {
        let mut object = side_json(self);
        (object["status"], object["notes"]) = ("complete".into(), self.notes.clone().into());
        (object["output"], object["figure"]) = (show::path(&self.output), show::path(&self.figure));
        object
    }
}

impl Answer for Outcome {
    fn text(&self) -> String {
        show::sections([show::measures(std::slice::from_ref(self))])
    }

    fn json(&self) -> Value {
        show::fields_json(self)
    }
}
