//! The study that a model may name, and the values that a study gives to a parameter: `P=A..B:N:log` or `P=a,b,c`.

use super::schema::Kind;
use super::{Item, Model, Name, Target, Value};
use crate::error::{Mistake, Span};
use crate::expr::{self, Expr, Native, Unit};

/// The most values on one axis.
const VALUE_LIMIT: usize = 10_000_000;

#[derive(Clone, Debug)]
pub(crate) enum Spread {
    Range { ends: [f64; 2], count: Option<usize>, is_logarithmic: bool },
    List(Vec<f64>),
}

/// A parameter that a study varies.
#[derive(Clone, Debug)]
pub(crate) struct Varied {
    /// With the span of the whole text.
    pub name: Name,
    pub unit: Option<Unit>,
    pub spread: Spread,
    target: Target,
}

/// A share of the way from one end to the other.
pub(crate) fn between([from, to]: [f64; 2], share: f64, is_logarithmic: bool) -> f64 {
    match share {
        1.0 => to,
        _ if is_logarithmic => from * libm::pow(to / from, share),
        _ => from + share * (to - from),
    }
}

/// How far a value is from one end towards the other.
pub(crate) fn share_of([from, to]: [f64; 2], value: f64, is_logarithmic: bool) -> f64 {
    let warp = |value: f64| if is_logarithmic { libm::log(value) } else { value };
    (warp(value) - warp(from)) / (warp(to) - warp(from))
}

impl Varied {
    /// How many values a range has unless it says.
    const USUAL_COUNT: usize = 21;

    fn read(model: &Model, text: &Name) -> Result<Self, Mistake> {
        let mistake = |message: String| Mistake::new(text.span, message);
        let malformed =
            || mistake("a parameter is varied as NAME=A..B:N, NAME=A..B:N:log or NAME=a,b,c".into());
        let (name, values) = text
            .text
            .split_once('=')
            .filter(|(_, values)| !values.trim().is_empty())
            .ok_or_else(malformed)?;
        let name = Name::new(name.trim(), text.span);
        let target = model.target(&name)?;
        let (mut unit, mut scratch) = (model.unit_of(&target), Model { study: None, ..model.clone() });
        let mut number = |word: &str| {
            let value = expr::parse(word, 0, &mut Native)
                .ok()
                .filter(|value| value.literal().is_some_and(f64::is_finite));
            let value = Expr {
                span: text.span,
                ..value.ok_or_else(|| mistake(format!("`{}` is not a number", word.trim())))?
            };
            let (number, given) = (value.literal().unwrap_or_default(), value.literal_unit());
            scratch.override_with(&name, Ok(value))?;
            unit = unit.or(given);
            Ok::<_, Mistake>(number)
        };
        let spread = match values.split_once("..") {
            Some((from, rest)) => {
                let mut words = rest.split(':').map(str::trim);
                let ends = [number(from)?, number(words.next().unwrap_or_default())?];
                let (mut count, mut is_logarithmic) = (None, false);
                for word in words {
                    match word.parse::<u128>() {
                        _ if word.eq_ignore_ascii_case("log") && !is_logarithmic => is_logarithmic = true,
                        Ok(given) if count.is_none() => count = Some(given.try_into().unwrap_or(usize::MAX)),
                        _ => {
                            return Err(mistake(format!(
                                "expected a whole number of points or `log`, not `{word}`"
                            )));
                        }
                    }
                }
                Spread::Range { ends, count, is_logarithmic }
            }
            None if values.contains(':') => return Err(malformed()),
            None => Spread::List(values.split(',').map(number).collect::<Result<_, _>>()?),
        };
        match spread.complaint() {
            Some(complaint) => Err(mistake(complaint)),
            None => Ok(Self { name, unit, spread, target }),
        }
    }

    pub fn symbol(&self) -> String {
        self.unit.unwrap_or(Unit::ONE).to_string()
    }

    pub fn count(&self) -> usize {
        match &self.spread {
            Spread::Range { count, .. } => count.unwrap_or(Self::USUAL_COUNT),
            Spread::List(values) => values.len(),
        }
    }

    /// Rounding error is taken off, so that a value can be looked up or given to `--set` as it is printed.
    pub fn values(&self) -> Vec<f64> {
        let (ends, is_logarithmic) = match &self.spread {
            Spread::Range { ends, is_logarithmic, .. } => (*ends, *is_logarithmic),
            Spread::List(values) => return values.clone(),
        };
        let last = (self.count() - 1).max(1) as f64;
        let value = |index: f64| {
            let weighted = (ends[0] * (last - index) + ends[1] * index) / last;
            let value = if is_logarithmic { between(ends, index / last, true) } else { weighted };
            let tidy: f64 = format!("{value:.13e}").parse().expect("the formatter writes a number");
            if (tidy - value).abs() <= 8.0 * f64::EPSILON * value.abs() { tidy } else { value }
        };
        (0..self.count()).map(|index| value(index as f64)).collect()
    }

    /// Whether it is the value of a state at time zero.
    pub fn is_start(&self) -> bool {
        matches!(self.target, Target::Initial(_))
    }

    pub fn own_value(&self, model: &Model) -> Option<f64> {
        model.value_of(&self.target)
    }

    pub fn assign(&self, model: &mut Model, value: f64) {
        model.assign(&self.target, Expr::quantity(value, self.unit, self.name.span));
    }
}

impl Spread {
    fn complaint(&self) -> Option<String> {
        match *self {
            Self::Range { count: Some(0), .. } => Some("a range needs at least one point".into()),
            Self::Range { count: Some(count), .. } if count > VALUE_LIMIT => {
                Some(format!("an axis has at most {VALUE_LIMIT} points"))
            }
            Self::Range { ends: [from, to], count, .. } if from == to && count != Some(1) => {
                Some("this range is empty: its ends are the same".into())
            }
            Self::Range { ends: [from, to], count: Some(1), .. } if from != to => {
                Some("one point cannot reach both ends of a range".into())
            }
            Self::Range { ends: [from, to], is_logarithmic: true, .. }
                if !(to / from).is_normal() || to / from < 0.0 =>
            {
                Some("a logarithmic range cannot reach or cross zero".into())
            }
            Self::Range { ends: [from, to], .. }
                if !(VALUE_LIMIT as f64 * (from.abs() + to.abs())).is_finite() =>
            {
                Some("this range is too wide to divide".into())
            }
            _ => None,
        }
    }
}

fn entries(study: &Item) -> &[Name] {
    if let Some(Value::Names(entries)) = study.get("vary") { entries } else { &[] }
}

impl Model {
    /// Makes a study of that kind the model's own. It keeps the settings that it has if it is one already, and
    /// what it varies unless there are `texts`.
    pub(crate) fn adopt_study(&mut self, kind: Kind, texts: &[String]) -> &mut Item {
        let mut entry = |text: &String| {
            Name::new(text, Span::new(self.sources.add("setting", text.as_str().into()), text.len()))
        };
        let given: Vec<Name> = texts.iter().map(&mut entry).collect();
        let own = self.study.take().filter(|study| study.kind() == kind);
        let study = self.study.insert(own.unwrap_or_else(|| Item::new(kind, Span::NONE)));
        if !given.is_empty() {
            study.set("vary", Value::Names(given));
        }
        study
    }

    /// What the model's study varies, or all the mistakes in that.
    pub(crate) fn varied(&self) -> Result<Vec<Varied>, Vec<Mistake>> {
        let (mut found, mut mistakes) = (Vec::<Varied>::new(), Vec::new());
        for text in self.study.iter().flat_map(entries) {
            match Varied::read(self, text) {
                Ok(varied) if found.iter().any(|earlier| earlier.target == varied.target) => {
                    mistakes.push(Mistake::new(text.span, format!("`{}` is varied twice", varied.name.text)));
                }
                Ok(varied) => found.push(varied),
                Err(mistake) => mistakes.push(mistake),
            }
        }
        if mistakes.is_empty() { Ok(found) } else { Err(mistakes) }
    }

    /// Takes a parameter out of the model's study, and drops a study that has lost its last.
    pub(super) fn stop_varying(&mut self, target: &Target) {
        let Some(mut study) = self.study.take() else { return };
        let stays = |text: &&Name| {
            let name = text.text.split('=').next().unwrap_or_default().trim();
            self.target(&Name::new(name, text.span)).as_ref() != Ok(target)
        };
        let kept: Vec<Name> = entries(&study).iter().filter(stays).cloned().collect();
        if !kept.is_empty() || entries(&study).is_empty() {
            study.set("vary", Value::Names(kept));
            self.study = Some(study);
        }
    }
}
