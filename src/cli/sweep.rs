use astable::{Error, Field, Model, Outcome, Sweep, Swept, quantity};
use serde_json::{Value, json};

use super::{Answer, StudyArguments, Written, show};

/// A longer table shows evenly spaced points.
const MOST_ROWS: usize = 24;
const MOST_COLUMNS: usize = 6;
const MOST_TRANSITIONS: usize = 12;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    study: StudyArguments,
    /// An axis: rf=1k..400k:100, c=1n..1u:31:log or gain=1,2,5; repeat for more [default: the model's `study` or .step]
    #[arg(long, value_name = "NAME=VALUES")]
    vary: Vec<String>,
    /// Run each point so many times, with other random numbers
    #[arg(long, value_name = "N")]
    trials: Option<std::num::NonZeroUsize>,
    /// Carry the state from point to point, along the last axis and back, to show hysteresis
    #[arg(long)]
    both_ways: bool,
    /// Also store the traces and spikes of each point
    #[arg(long)]
    keep_traces: bool,
}

struct Report {
    title: String,
    swept: Swept,
}

pub fn execute(arguments: &Arguments) -> Result<Box<dyn Answer>, Error> {
    let mut sweep = Sweep::over(&arguments.vary);
    sweep.trials = arguments.trials.map(usize::from);
    (sweep.both_ways, sweep.keep_traces) = (arguments.both_ways, arguments.keep_traces);
    perform(&arguments.study.model.load()?, &sweep, &arguments.study)
}

pub fn perform(model: &Model, sweep: &Sweep, arguments: &StudyArguments) -> Result<Box<dyn Answer>, Error> {
    Ok(Box::new(Report { title: model.title().into(), swept: model.sweep(sweep, &arguments.options())? }))
}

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

impl Report {
    fn points(&self) -> String {
        let Swept { layout, values, .. } = &self.swept;
        let (all, mut shown) = (layout.points(), layout.headline());
        shown.truncate(MOST_COLUMNS);
        let heading = format!("{all} point{}", if all == 1 { "" } else { "s" });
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
            let places = layout.coordinates(point).map(|(column, value)| match &*column.name {
                "direction" => if value > 0.0 { "up" } else { "down" }.into(),
                _ => quantity(value, &column.unit),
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
        let ways =
            if layout.axes.last().is_some_and(|(column, _)| column.name == "direction") { 2 } else { 1 };
        let count = all.min(MOST_ROWS) / ways;
        let chosen = (0..count).flat_map(|row| {
            (0..ways).map(move |way| ways * (row * (all / ways - 1) / (count - 1).max(1)) + way)
        });
        let heading = if all > MOST_ROWS { format!("{MOST_ROWS} of {heading}") } else { heading };
        show::columns(&heading, &[names.collect()].into_iter().chain(chosen.map(row)).collect::<Vec<_>>())
    }
}

impl Answer for Report {
    fn text(&self) -> String {
        let swept = &self.swept;
        let mut transitions: Vec<_> =
            swept.transitions.iter().take(MOST_TRANSITIONS).map(transition).collect();
        transitions.extend(
            swept
                .transitions
                .len()
                .checked_sub(MOST_TRANSITIONS + 1)
                .map(|more| vec![format!("and {} more, which --json lists", more + 1)]),
        );
        let failures: Vec<_> = swept.failures.iter().map(|failure| vec![failure.clone()]).collect();
        show::sections([
            self.title.clone(),
            self.points(),
            show::columns("changes of regime", &transitions),
            show::columns(&format!("{} of the points failed", swept.failed), &failures),
            show::notes(&swept.notes),
            Written(swept.output.iter().chain(&swept.figure).cloned().collect()).text(),
        ])
    }

    fn json(&self) -> Value {
        let Swept { layout, values, statistics, .. } = &self.swept;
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
        let axis = |(column, values): &(astable::Column, Vec<f64>)| {
            (column.name.clone(), Value::from((!self.swept.values.is_empty()).then_some(&values[..])))
        };
        json!({
            "status": if self.is_complete() { "complete" } else { "incomplete" },
            "output": show::path(&self.swept.output),
            "figure": show::path(&self.swept.figure),
            "notes": self.swept.notes,
            "failures": self.swept.failures,
            "transitions": self.swept.transitions.iter().map(show::fields_json).collect::<Value>(),
            "shape": layout.shape(),
            "axes": layout.axes.iter().map(axis).collect::<Value>(),
            "measures": measures,
            "point": own,
            "stats": {
                "build_s": self.swept.build_time.as_secs_f64(),
                "run_s": self.swept.run_time.as_secs_f64(),
                "points": layout.points(),
                "failed": self.swept.failed,
                "threads": self.swept.threads,
                "steps": statistics.steps,
                "rejections": statistics.rejections,
            },
        })
    }

    fn is_complete(&self) -> bool {
        self.swept.failed == 0
    }
}
