//! `.step`, as LTspice and PSpice write it. Each becomes an axis of the model's sweep.

use super::Parsed;
use super::reader::{Fill, Reader};
use super::text::Text;
use crate::expr::{ZERO_CELSIUS, plain_number};
use crate::model::schema::Kind;
use crate::model::{Item, Name, Value};

/// The most values that are listed one by one.
const LIST_LIMIT: f64 = 1e5;

impl Reader<'_> {
    /// `[lin|dec|oct] what start stop step`, or `what list a b c`.
    pub fn step(&mut self, keyword: Text, mut card: Text) -> Parsed {
        let span = card.trimmed().span();
        let scale = ["lin", "dec", "oct"].into_iter().find(|scale| card.eat(scale));
        let is_parameter = card.eat("param");
        let word = card.need_word("what to step")?;
        let name = match word.text {
            "npn" | "pnp" | "d" | "nmos" | "pmos" | "njf" | "pjf"
                if !is_parameter && card.text.contains('(') =>
            {
                let part = card.take(card.text.find('(').unwrap_or(0)).trimmed();
                let field = card.take(card.text.find(')').map_or(0, |end| end + 1));
                format!("{}.{}", part.text, field.text.trim_matches(['(', ')', ' ']))
            }
            _ => self.swept_name(word, is_parameter),
        };
        card.eat_equals();
        let is_list = card.eat("list");
        let words = card.values(1, |_| false)?;
        card.finish()?;
        let mut numbers = Vec::new();
        for word in words {
            let number = self.constant(word)?.literal();
            numbers.push(number.ok_or_else(|| word.mistake("a step takes plain numbers"))?);
        }
        let values =
            match (&numbers[..], is_list) {
                ([_, ..], true) => numbers,
                (&[from, to, step], false) => {
                    stepped([from, to], step, scale).map_err(|why| keyword.mistake(why))?
                }
                _ => return Err(keyword.mistake(
                    "a step is written `.step param NAME start stop step` or `.step param NAME list a b c`",
                )),
            };
        let offset = if name == "temperature" { ZERO_CELSIUS } else { 0.0 };
        let tidy = |value: &f64| {
            plain_number(format!("{:.13e}", value + offset).parse().expect("the formatter writes a number"))
        };
        let entry =
            Name::new(format!("{name}={}", values.iter().map(tidy).collect::<Vec<_>>().join(",")), span);
        let fresh =
            || Item::new(Kind::Sweep, keyword.span()).with_value("keep_traces", Some(Value::Flag(true)));
        let mut study = self.model.study.take().unwrap_or_else(fresh);
        let earlier =
            if let Some(Value::Names(earlier)) = study.remove("vary") { earlier } else { Vec::new() };
        self.model.study = Some(study.with_names("vary", [earlier, vec![entry]].concat()));
        Ok(())
    }
}

/// The end is always among them. On a logarithmic scale, `step` is the number of points to a decade or an octave.
fn stepped([from, to]: [f64; 2], step: f64, scale: Option<&str>) -> Result<Vec<f64>, String> {
    let base = match scale {
        Some("dec") => Some(10.0_f64),
        Some("oct") => Some(2.0),
        _ => None,
    };
    let steps =
        base.map_or((to - from) / step.abs(), |base| step.abs() * libm::log(to / from) / libm::log(base));
    if steps.is_nan() || step == 0.0 {
        return Err("these steps never reach their end".into());
    }
    if steps.abs() > LIST_LIMIT {
        return Err(format!("`.step` gives at most {LIST_LIMIT} values; `--vary` takes more"));
    }
    let value = |index: u32| {
        let index = f64::from(index).copysign(steps);
        let value = base.map_or(from + index * step.abs(), |base| from * libm::pow(base, index / step.abs()));
        if base.is_none() && value.abs() < 1e-9 * step.abs() { 0.0 } else { value }
    };
    Ok((0..(steps.abs() - 1e-6).ceil() as u32).map(value).chain([to]).collect())
}
