use serde_json::{Value, json};

use super::{Answer, Written, show};
use crate::{Bifurcations, Outcome, quantity};

fn branch(branch: &Outcome) -> Vec<String> {
    let (series, kind) = (&branch.series[0], show::field(branch, "kind"));
    let (name, unit, values) = &series.columns[0];
    let [low, high] =
        [f64::min, f64::max].map(|pick| quantity(values.iter().copied().fold(f64::NAN, pick), unit));
    let stable = series.column("stable").unwrap_or_default();
    let stability = match [0.0, 1.0].map(|flag| stable.contains(&flag)) {
        _ if kind == "hopf" || kind == "fold" => "",
        [false, _] => "stable",
        [true, false] => "unstable",
        [true, true] => "partly stable",
    };
    vec![branch.name.clone(), kind, format!("{name} from {low} to {high}"), stability.into()]
}

impl Answer for Bifurcations {
    fn text(&self) -> String {
        let Bifurcations { points, branches, notes, output, figure, .. } = self;
        let parameter = branches.first().map(|branch| show::field(branch, "parameter")).unwrap_or_default();
        let point = |point: &Outcome| {
            let text = |field| show::field(point, field);
            let detail = match point.text("criticality") {
                Some(criticality) => format!("{criticality}, at {}", text("frequency")),
                None => point.get("period").map(|_| format!("period {}", text("period"))).unwrap_or_default(),
            };
            vec![
                text("kind"),
                format!("{parameter} = {}", text("value")),
                format!("on branch {}", text("branch")),
                detail,
            ]
        };
        show::sections([
            self.title.clone(),
            if points.is_empty() {
                "no bifurcations".into()
            } else {
                show::columns("bifurcations", &points.iter().map(point).collect::<Vec<_>>())
            },
            show::columns("branches", &branches.iter().map(branch).collect::<Vec<_>>()),
            show::notes(notes),
            Written::among([output, figure]).text(),
        ])
    }

    fn json(&self) -> Value {
        json!({
            "status": "complete",
            "output": show::path(&self.output),
            "figure": show::path(&self.figure),
            "notes": self.notes,
            "points": show::list_json(&self.points),
            "branches": show::list_json(&self.branches),
            "stats": { "run_s": self.run_time.as_secs_f64() },
        })
    }
}
