use serde_json::{Value, json};

use super::{Answer, Written, show};
use crate::{Applied, Tensor, quantity};

const MOST_ROWS: usize = 12;
const MOST_COLUMNS: usize = 8;

fn describe(Applied { answer, .. }: &Applied) -> String {
    if let Some(signs) = answer.tensor("sign") {
        let count = |sign| signs.values.iter().filter(|found| **found == sign).count();
        let (convex, concave) = (count(1.0), count(-1.0));
        return format!(
            "{convex} patches are convex and {concave} concave; {} are like no surface that the network knows",
            signs.values.len() - convex - concave
        );
    }
    let table = |tensor: &Tensor| {
        let rows = tensor.values.chunks(tensor.values.len() / tensor.shape()[0]);
        let heading = format!("{} of {} rows", tensor.name, rows.len());
        let name = |value: f64| {
            let (names, (_, _, classes)) =
                (answer.text("class_names")?, answer.tensor("outputs")?.axes.last()?);
            names.split(',').nth(classes.iter().position(|class| *class == value)?).map(String::from)
        };
        let cell = |value: &f64| name(*value).unwrap_or_else(|| quantity(*value, ""));
        let cells = |row: &[f64]| row.iter().take(MOST_COLUMNS).map(cell).collect();
        show::columns(&heading, &rows.take(MOST_ROWS).map(cells).collect::<Vec<_>>())
    };
    answer.tensors.first().map(table).unwrap_or_default()
}

impl Answer for Applied {
    fn text(&self) -> String {
        show::sections([describe(self), Written::among([&self.output, &self.figure]).text()])
    }

    fn json(&self) -> Value {
        let mut object = json!({ "status": "complete", "output": show::path(&self.output), "figure": show::path(&self.figure) });
        for tensor in self.answer.tensors.iter().filter(|tensor| tensor.name != "image") {
            object[&tensor.name] =
                if tensor.axes.len() > 1 { tensor.rows().collect() } else { tensor.values[..].into() };
        }
        if let Some(names) = self.answer.text("class_names") {
            object["class_names"] = names.split(',').collect();
        }
        object
    }
}
