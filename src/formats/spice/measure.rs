//! `.meas`, in the forms of ngspice and the common ones of LTspice.

use super::Parsed;
use super::algebra::{call, contains, is_signal};
use super::expression::Place;
use super::notes::Topic;
use super::reader::{Fill, Reader};
use super::signal::viewed;
use super::text::Text;
use crate::error::Mistake;
use crate::expr::{Expr, ExprKind, Operator};
use crate::model::schema::Kind;
use crate::model::{Item, Name};

pub(super) const STATISTICS: [(&str, Kind); 9] = [
    ("avg", Kind::Mean),
    ("rms", Kind::Rms),
    ("min", Kind::Min),
    ("max", Kind::Max),
    ("pp", Kind::PeakToPeak),
    ("integ", Kind::Integral),
    ("integral", Kind::Integral),
    ("min_at", Kind::MinAt),
    ("max_at", Kind::MaxAt),
];

pub(super) const CROSSINGS: [(&str, Kind); 3] =
    [("rise", Kind::Rise), ("fall", Kind::Fall), ("cross", Kind::Cross)];

/// SPICE's name for each analysis that can be measured, and the name of its results.
pub(super) const MEASURED: [(&str, Kind, &str); 3] =
    [("tran", Kind::Transient, "traces"), ("ac", Kind::AcSweep, "ac"), ("dc", Kind::DcSweep, "dc")];

/// Whether an expression is a sum of signals with constant factors, and so has a phasor.
fn is_linear(expr: &Expr) -> bool {
    let is_constant = |expr| !contains(expr, &is_signal);
    match (&expr.kind, expr.operands()) {
        (ExprKind::Negate(_) | ExprKind::Binary(Operator::Add | Operator::Subtract, _), terms) => {
            terms.iter().all(is_linear)
        }
        (ExprKind::Binary(Operator::Multiply, _), [factor, term]) if is_constant(factor) => is_linear(term),
        (ExprKind::Binary(Operator::Multiply | Operator::Divide, _), [term, factor]) => {
            is_linear(term) && is_constant(factor)
        }
        (kind, _) => is_signal(kind),
    }
}

/// One measure's card, while it is read.
struct Request<'r, 'a> {
    reader: &'r mut Reader<'a>,
    card: Text<'a>,
    name: Text<'a>,
    analysis: &'r Item,
}

impl<'a> Reader<'a> {
    /// A script's measure belongs to the latest of the analyses that had been asked for: the first `ran`.
    pub fn measure(&mut self, mut card: Text<'a>, ran: Option<usize>) -> Parsed {
        let stated = MEASURED.into_iter().find(|row| card.eat(row.0));
        let is_other =
            stated.is_none() && ["op", "noise", "tf", "sp"].into_iter().any(|other| card.eat(other));
        let name = card.need_word("the name of the measure")?;
        let analyses = &self.model.analyses;
        let is_meant = |at: &usize| match stated {
            Some((_, kind, _)) => analyses[*at].kind() == kind,
            None => !is_other && analyses[*at].kind() != Kind::OperatingPoint,
        };
        let found = match ran {
            Some(ran) => self.ran[..ran].iter().copied().rfind(is_meant),
            None => (0..analyses.len()).find(is_meant),
        };
        let Some(position) = found else {
            self.notes.add(Topic::Measure, name.text);
            return Ok(());
        };
        let analysis = analyses[position].clone();
        let earlier = analyses[..position].iter().filter(|other| other.kind() == analysis.kind()).count();
        let results = MEASURED.iter().find(|row| row.1 == analysis.kind()).map_or("", |row| row.2);
        let label = if earlier == 0 { results.into() } else { format!("{results}_{}", earlier + 1) };
        let mut request = Request { reader: self, card, name, analysis: &analysis };
        let mut measure = request.measure()?;
        request.card.finish()?;
        if label != "traces" && measure.kind() != Kind::Formula {
            measure = measure.with_name("analysis", Name::new(label, name.span()));
        }
        self.model.measures.push((name.name(), measure));
        Ok(())
    }
}

impl Request<'_, '_> {
    fn measure(&mut self) -> Parsed<Item> {
        const FORMS: [&str; 5] = ["trig", "when", "find", "deriv", "param"];
        let form = self.card.word().ok_or_else(|| self.card.lacks("what to measure"))?;
        let new = |kind| Item::new(kind, form.span());
        Ok(match form.text {
            "trig" => {
                let from = self.moment()?;
                if !self.card.eat("targ") {
                    return Err(self.card.lacks("`targ`"));
                }
                new(Kind::Interval).with_item("from", from).with_item("to", self.moment()?)
            }
            "when" => new(Kind::When).with_item("moment", self.moment()?),
            "find" | "deriv" | "derivative" => {
                let signal = self.signal()?;
                if !self.card.eat("when") && self.card.peek() != "at" {
                    return Err(self.card.lacks("`when` or `at`"));
                }
                let kind = if form.text == "find" { Kind::Find } else { Kind::Slope };
                new(kind).with("signal", signal).with_item("moment", self.moment()?)
            }
            "param" => {
                self.card.eat_equals();
                let text = self.card.long_value().ok_or_else(|| self.card.lacks("an expression"))?;
                new(Kind::Formula).with("value", self.reader.expr(text, Place::Results)?)
            }
            _ => {
                let Some((_, kind)) = STATISTICS.iter().find(|row| row.0 == form.text) else {
                    let known = FORMS.into_iter().chain(STATISTICS.map(|row| row.0));
                    return Err(form
                        .mistake(format!("unknown measure `{}`", form.text))
                        .suggest(form.text, known));
                };
                let mut statistic = new(*kind).with("signal", self.signal()?);
                while let Some((_, field)) = [("from", "skip"), ("td", "skip"), ("to", "until")]
                    .into_iter()
                    .find(|row| self.card.eat(row.0))
                {
                    statistic = statistic.with(field, self.position()?);
                }
                statistic
            }
        })
    }

    fn signal(&mut self) -> Parsed<Expr> {
        let signal = self.reader.signal(&mut self.card)?;
        self.as_real(signal)
    }

    /// ngspice measures the real part of a phasor unless told otherwise.
    fn as_real(&self, signal: Expr) -> Parsed<Expr> {
        match viewed(&signal) {
            _ if self.analysis.kind() != Kind::AcSweep => Ok(signal),
            Some(inner) if is_linear(inner) => Ok(signal),
            None if is_linear(&signal) => Ok(call("real", [signal])),
            _ => Err(Mistake::new(signal.span, "an AC measure takes one signal, or a sum of signals")
                .help("measure each on its own, and combine the results with `param`")),
        }
    }

    fn value(&mut self) -> Parsed<Expr> {
        self.card.eat_equals();
        self.reader.expr(self.card.need_value("a value")?, Place::Constant)
    }

    /// A place on the axis of the analysis.
    fn position(&mut self) -> Parsed<Expr> {
        let sweeps_temperature = self.analysis.kind() == Kind::DcSweep
            && matches!(self.analysis.get("vary"), Some(crate::model::Value::Name(name)) if name.text == "temperature");
        self.value().map(|value| if sweeps_temperature { call("celsius", [value]) } else { value })
    }

    /// `at=1m`, `v(a) val=1 rise=2 td=1m` or `v(a)=v(b) cross=last`
    fn moment(&mut self) -> Parsed<Item> {
        if self.card.eat("at") {
            let at = self.position()?;
            return Ok(Item::new(Kind::At, at.span).with("value", at));
        }
        let mut signal = self.signal()?;
        let (mut kind, mut level, mut nth, mut after, mut until) = (Kind::Cross, None, None, None, None);
        if self.card.eat_equals() {
            let text = self.card.need_value("a level")?;
            let other = self.reader.expr(text, Place::Output)?;
            level = Some(if contains(&other, &is_signal) {
                signal = self.as_real(signal - other)?;
                Expr::number(0.0, text.span())
            } else {
                other
            });
        }
        loop {
            if let Some((_, direction)) = CROSSINGS.iter().find(|row| self.card.eat(row.0)) {
                self.card.eat_equals();
                kind = *direction;
                nth =
                    Some(if self.card.eat("last") { Expr::number(-1.0, signal.span) } else { self.value()? });
            } else if self.card.eat("val") {
                level = Some(self.value()?);
            } else if self.card.eat("td") || self.card.eat("from") {
                after = Some(self.position()?);
            } else if self.card.eat("to") {
                until = Some(self.value()?);
            } else {
                break;
            }
        }
        if let Some(until) = until {
            if nth.as_ref().is_some_and(|nth| nth.literal().is_none_or(|nth| nth < 0.0)) {
                return Err(Mistake::new(
                    until.span,
                    "the last crossing before a given time cannot be measured",
                ));
            }
            self.reader.notes.add(Topic::Unlimited, self.name.text);
        }
        let level = level.ok_or_else(|| self.card.lacks("the level to cross"))?;
        let nth = nth.filter(|nth| nth.literal() != Some(1.0));
        Ok(Item::new(kind, signal.span)
            .with("signal", signal)
            .with("level", level)
            .with("nth", nth)
            .with("after", after))
    }
}
