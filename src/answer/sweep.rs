use serde_json::{Value, json};

use super::{Answer, Written, show};
use crate::study::Job;
use crate::{Field, GridLayout, Outcome, Swept, quantity};

/// A longer table shows evenly spaced points.
const MOST_ROWS: usize = 24;
const MOST_COLUMNS: usize = 6;
const MOST_TRANSITIONS: usize = 12;

fn transition(outcome: &Outcome) -> Vec<String> {
    let text = |field| show::field(outcome, field);
    let others = outcome
        .fields
        .iter()
        .filter_map(|(name, _)| Some(format!("{} = {}", name.strip_prefix("at.")?, text(name))));
    let place = [format!("{} = {}", text("parameter"), text("value"))]
        .into_iter()
        .chain(others)
        .collect::<Vec<_>>()
        .join(", ");
    let way = outcome.text("direction").map(|way| format!("going {way}, ")).unwrap_or_default();
    vec![
        format!("{way}{} to {}", text("from"), text("to")),
        place,
        format!("between {} and {}", text("low"), text("high")),
    ]
}

impl Swept {
    fn listing(&self) -> String {
        let Swept { layout, values, .. } = self;
        let (all, mut shown) = (layout.points(), layout.headline());
        shown.truncate(MOST_COLUMNS);
        let mut heading = format!("{all} point{}", if all == 1 { "" } else { "s" });
        heading.extend(self.shard.map(|shard| format!(" in shard {shard}")));
        heading.extend((self.resumed > 0).then(|| format!(", {} of them from an earlier run", self.resumed)));
        if values.is_empty() || shown.is_empty() {
            return heading;
        }
        let has_one_measure =
            shown.iter().all(|field| layout.fields[*field].parts().0 == layout.fields[shown[0]].parts().0);
        let name = |field: &Field| match field.parts() {
            (measure, "value") => measure.to_owned(),
            (_, name) if has_one_measure && shown.len() > 1 => name.into(),
            _ => field.column.name.clone(),
        };
        let names = layout
            .axes
            .iter()
            .map(|(column, _)| column.name.clone())
            .chain(shown.iter().map(|field| name(&layout.fields[*field])));
        let row = |point: usize| {
            let places = layout.coordinates(point).map(|(column, value)| {
                GridLayout::way(column, value).map_or_else(|| quantity(value, &column.unit), String::from)
            });
            let cell = |place: &usize| match (&layout.fields[*place], values[*place][point]) {
                _ if values[values.len() - 2][point] > 0.0 => "failed".into(),
                (_, value) if value.is_nan() => "-".into(),
                (field, value) => {
                    field.label(value).map_or_else(|| quantity(value, &field.column.unit), str::to_owned)
                }
            };
            places.chain(shown.iter().map(cell)).collect()
        };
        // Both directions of a value stay together.
        let ways = 1 + usize::from(layout.goes_both_ways());
        let count = all.min(MOST_ROWS) / ways;
        let chosen = (0..count).flat_map(|row| {
            (0..ways).map(move |way| ways * (row * (all / ways - 1) / (count - 1).max(1)) + way)
        });
        let heading = if all > MOST_ROWS { format!("{MOST_ROWS} of {heading}") } else { heading };
        show::columns(&heading, &[names.collect()].into_iter().chain(chosen.map(row)).collect::<Vec<_>>())
    }
}

impl Answer for Swept {
    fn text(&self) -> String {
        let mut transitions: Vec<_> =
            self.transitions.iter().take(MOST_TRANSITIONS).map(transition).collect();
        transitions.extend(
            self.transitions
                .len()
                .checked_sub(MOST_TRANSITIONS + 1)
                .map(|more| vec![format!("and {} more, which --json lists", more + 1)]),
        );
        let failures: Vec<_> = self.failures.iter().map(|failure| vec![failure.clone()]).collect();
        show::sections([
            self.title.clone(),
            self.listing(),
            show::columns("changes of regime", &transitions),
            show::columns(&format!("{} of the points failed", self.failed), &failures),
            show::notes(&self.notes),
            Written::among([&self.output, &self.figure]).text(),
        ])
    }

    fn json(&self) -> Value {
        let Swept { layout, values, statistics, .. } = self;
        let mut measures = json!({});
        for (field, values) in layout.fields.iter().zip(values) {
            let (measure, name) =
                field.column.name.strip_prefix("op.").map_or(field.parts(), |signal| ("op", signal));
            measures[measure][name] = values
                .iter()
                .map(|value| field.label(*value).map_or(Value::from(*value), Value::from))
                .collect();
        }
        let own = measures.as_object_mut().and_then(|measures| measures.shift_remove("point"));
        let axis = |(column, values): &(crate::Column, Vec<f64>)| {
            (column.name.clone(), Value::from((!self.values.is_empty()).then_some(&values[..])))
        };
        json!({
            "status": if self.is_complete() { "complete" } else { "incomplete" },
            "output": show::path(&self.output),
            "figure": show::path(&self.figure),
            "notes": self.notes,
            "failures": self.failures,
            "transitions": show::list_json(&self.transitions),
            "shard": self.shard.map(|shard| shard.to_string()),
            "shape": layout.shape(),
            "axes": layout.axes.iter().map(axis).collect::<Value>(),
            "measures": measures,
            "point": own,
            "stats": {
                "build_s": self.build_time.as_secs_f64(),
                "run_s": self.run_time.as_secs_f64(),
                "points": layout.points(),
                "failed": self.failed,
                "resumed": self.resumed,
                "threads": self.threads,
                "steps": statistics.steps,
                "rejections": statistics.rejections,
            },
        })
    }

    fn is_complete(&self) -> bool {
        self.failed == 0
    }
}

impl Answer for Job {
    fn text(&self) -> String {
        let script = self.script.to_string_lossy();
        show::sections([
            format!(
                "{} points in {} shards, to be merged into {}",
                self.points,
                self.shards,
                self.result.display()
            ),
            show::notes(&self.notes),
            Written(vec![self.model.clone(), self.script.clone()]).text(),
            format!("submit it with: sbatch {}", shlex::try_quote(&script).unwrap_or_default()),
        ])
    }

    fn json(&self) -> Value {
        let [script, model, result] =
            [&self.script, &self.model, &self.result].map(|path| path.to_string_lossy());
        json!({
            "status": "complete",
            "output": script,
            "model": model,
            "result": result,
            "notes": self.notes,
            "stats": { "points": self.points, "shards": self.shards },
        })
    }
}
