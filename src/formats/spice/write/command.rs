//! Options, starting values, analyses, recorded signals and measures.

use super::expression::number;
use super::names::{Space, terminals};
use super::source::round_down;
use super::{Parsed, Writer, cannot, expr_of, expr_or_default, item_of, name_of};
use crate::expr::{Expr, ExprKind};
use crate::formats::spice::algebra::{contains, is_signal};
use crate::formats::spice::measure::{CROSSINGS, MEASURED, STATISTICS};
use crate::formats::spice::signal::{TERMINALS, VIEWS, viewed};
use crate::model::netlist::Resolved;
use crate::model::schema::Kind;
use crate::model::{Assignment, Item, Name, Target};

/// ngspice takes no step longer than the print step, and needs this many to be accurate.
const STEPS_IN_RUN: f64 = 5000.0;
const STEPS_IN_CYCLE: f64 = 100.0;

impl<'a> Writer<'a> {
    pub fn commands(&mut self) {
        let model = self.model;
        self.each([()], |writer, ()| writer.options());
        self.starting_voltages(".ic", model.initial.as_ref().unwrap_or(&model.hold));
        self.starting_voltages(".nodeset", &model.guess);
        self.each(model.analyses.iter().zip(&self.netlist.analyses), |writer, (analysis, resolved)| {
            let card = match analysis.kind() {
                Kind::Transient => writer.transient(analysis, resolved)?,
                Kind::DcSweep => format!(".dc {}", writer.dc_sweep(analysis, resolved)?),
                Kind::AcSweep => writer.ac_sweep(analysis)?,
                _ => ".op".into(),
            };
            writer.card(&card);
            Ok(())
        });
        self.record();
        let mut written = Vec::new();
        for (name, measure) in &model.measures {
            match self.measure(measure, &written) {
                Some(card) => {
                    let label = self.names.of(Space::Measure, &name.text);
                    self.card(&format!(".meas {} {label} {}", card.0, card.1));
                    written.push((name.text.as_str(), card.0));
                }
                None => self.comment(&format!(
                    "SPICE cannot measure {}, of the kind {}",
                    name.text, measure.schema.name
                )),
            }
        }
    }

    fn options(&mut self) -> Parsed {
        let (settings, mut options) = (&self.model.settings, Vec::new());
        if let Some(temperature) = expr_of(settings, "temperature") {
            let degrees = self.degrees(temperature)?;
            self.card(&format!(".temp {degrees}"));
        }
        if let Some(nominal) = expr_of(settings, "tnom") {
            options.push(format!("tnom={}", self.degrees(nominal)?));
        }
        if let Some(gmin) = expr_of(settings, "gmin") {
            options.push(format!("gmin={}", self.value(gmin)?));
        }
        let transients = self.netlist.analyses.iter().filter(|analysis| analysis.kind() == Kind::Transient);
        let tolerance = transients.map(|transient| transient.number("tolerance")).reduce(f64::min);
        options.extend(tolerance.map(|tolerance| format!("reltol={tolerance:e}")));
        if !options.is_empty() {
            self.card(&format!(".options {}", options.join(" ")));
        }
        Ok(())
    }

    /// Starting currents are on their inductors already.
    pub fn starting_voltages(&mut self, keyword: &str, assignments: &[Assignment]) {
        let mut words = Vec::new();
        self.each(assignments, |writer, (signal, value)| {
            match &signal.kind {
                ExprKind::Current(name)
                    if writer
                        .find_element(writer.block(), name)
                        .is_some_and(|element| element.kind() == Kind::Inductor) => {}
                ExprKind::Current(_) => {
                    return Err(cannot(signal.span, "this starting current")
                        .help("give the inductor its own `initial`"));
                }
                _ => words.push(format!("{}={}", writer.behaviour(signal)?, writer.value(value)?)),
            }
            Ok(())
        });
        if !words.is_empty() {
            self.card(&format!("{keyword} {}", words.join(" ")));
        }
    }

    fn transient(&mut self, transient: &Item, resolved: &Resolved) -> Parsed<String> {
        let fine =
            round_down((resolved.number("duration") / STEPS_IN_RUN).min(self.timing.cycle / STEPS_IN_CYCLE));
        let mut words = vec![number(resolved.optional("sample").map_or(fine, |sample| sample.min(fine)))];
        let fields = ["duration", "record_from", "max_step"];
        let needed = fields.iter().rposition(|field| expr_of(transient, field).is_some()).unwrap_or(0);
        for field in &fields[..=needed] {
            words.push(self.value(&expr_or_default(transient, field))?);
        }
        Ok(format!(".tran {} {}", words.join(" "), if self.netlist.initial.is_some() { "uic" } else { "" }))
    }

    fn dc_sweep(&mut self, sweep: &Item, resolved: &Resolved) -> Parsed<String> {
        let vary = name_of(sweep, "vary").expect("a checked sweep names what it varies");
        let (target, elements) = (self.model.target(vary)?, &self.model.top.elements);
        let name = match target {
            Target::Setting("temperature") => Some("temp".into()),
            Target::Source(index) => self.sweepable(&elements[index].0, &elements[index].1),
            Target::Element(index, "value") if elements[index].1.kind() == Kind::Resistor => {
                Some(self.names.of(Space::Element('r'), &elements[index].0.text))
            }
            _ => None,
        };
        let help = "ngspice sweeps sources, resistors and the temperature";
        let mut words = vec![name.ok_or_else(|| cannot(vary.span, "this sweep").help(help))?];
        for end in ["from", "to"].map(|field| expr_or_default(sweep, field)) {
            words.push(if words[0] == "temp" { self.degrees(&end)? } else { self.value(&end)? });
        }
        let is_backward = resolved.number("step") * (resolved.number("to") - resolved.number("from")) < 0.0;
        let step = expr_or_default(sweep, "step");
        words.push(self.value(&if is_backward { -step } else { step })?);
        if let Some((outer, resolved)) = item_of(sweep, "outer").zip(resolved.item("outer")) {
            words.push(self.dc_sweep(outer, resolved)?);
        }
        Ok(words.join(" "))
    }

    fn ac_sweep(&mut self, sweep: &Item) -> Parsed<String> {
        let per = match name_of(sweep, "per").map(|per| per.text.as_str()) {
            Some("octave") => "oct",
            Some("range") => "lin",
            _ => "dec",
        };
        let values =
            ["points", "from", "to"].into_iter().map(|field| self.value(&expr_or_default(sweep, field)));
        Ok(format!(".ac {per} {}", values.collect::<Parsed<Vec<_>>>()?.join(" ")))
    }

    /// ngspice's name for a current that it can save as it is, such as `@q1[ic]`.
    fn device_current(&mut self, signal: &Expr) -> Option<String> {
        let ExprKind::Current(name) = &signal.kind else { return None };
        let found = self.locate(name, signal.span).ok()?;
        let (letter, terminal) =
            (self.letter(found.element), terminals(found.element).get(found.terminal)?.0);
        let quantity = match found.element.kind() {
            Kind::Resistor if self.varying.is_in(&expr_or_default(found.element, "value")) => return None,
            Kind::Resistor | Kind::Capacitor => "i",
            _ => TERMINALS.iter().find(|row| row.0.contains(letter) && row.2 == terminal)?.1,
        };
        Some(format!("@{}[{quantity}]", found.spell(&self.names.of(Space::Element(letter), &found.name))))
    }

    fn record(&mut self) {
        let (mut saved, mut printed) = (Vec::new(), Vec::new());
        self.each(&self.model.record, |writer, expr| {
            let is_plain = |inner: &&Expr| is_signal(&inner.kind);
            let expr = viewed(expr).filter(is_plain).unwrap_or(expr);
            match &expr.kind {
                ExprKind::Name(name) if name == "all" => saved.push(name.clone()),
                _ if let Some(current) = writer.device_current(expr) => saved.push(current),
                ExprKind::Voltage(_, None) | ExprKind::Current(_) => saved.push(writer.behaviour(expr)?),
                _ => printed.push(writer.output(expr)?),
            }
            Ok(())
        });
        // Left to itself, ngspice saves only what the measures name.
        if self.model.record.is_empty() && !self.model.measures.is_empty() {
            saved.push("all".into());
        }
        if !saved.is_empty() {
            self.card(&format!(".save {}", saved.join(" ")));
        }
        if !printed.is_empty() {
            let has = |kind| self.model.analyses.iter().any(|analysis| analysis.kind() == kind);
            let analysis = ["tran", "dc", "ac"]
                .into_iter()
                .find(|name| MEASURED.iter().any(|row| row.0 == *name && has(row.1)));
            self.card(&format!(".print {} {}", analysis.unwrap_or("op"), printed.join(" ")));
        }
    }

    fn output(&mut self, expr: &Expr) -> Parsed<String> {
        let text = self.behaviour(expr)?;
        Ok(if is_signal(&expr.kind) { text } else { format!("par('{text}')") })
    }

    /// A signal as `.meas` takes it. Of a phasor, it takes only parts of a voltage.
    fn measured(&mut self, item: &Item, analysis: &str) -> Option<String> {
        let signal = expr_of(item, "signal")?;
        if analysis != "ac" {
            return match signal.kind {
                ExprKind::Voltage(_, Some(_)) => Some(format!("par('{}')", self.behaviour(signal).ok()?)),
                _ => self.output(signal).ok(),
            };
        }
        let (view, inner) = match (&signal.kind, viewed(signal)) {
            (ExprKind::Call(view, _), Some(inner)) => (view.as_str(), inner),
            _ => ("abs", signal),
        };
        let ExprKind::Voltage(node, None) = &inner.kind else { return None };
        Some(format!("v{}({})", VIEWS.iter().find(|row| row.1 == view)?.0, self.node(node)))
    }

    /// A place on the axis of an analysis, as `key=value`; empty if the field is not given.
    fn position(&mut self, key: &str, item: &Item, field: &str, analysis: &str) -> Option<String> {
        let Some(value) = expr_of(item, field) else { return Some(String::new()) };
        let sweep = self.model.analyses.iter().find(|analysis| analysis.kind() == Kind::DcSweep);
        let is_temperature = |vary: &Name| analysis == "dc" && vary.text == "temperature";
        let is_temperature = sweep.and_then(|sweep| name_of(sweep, "vary")).is_some_and(is_temperature);
        Some(format!("{key}={}", if is_temperature { self.degrees(value) } else { self.value(value) }.ok()?))
    }

    /// A moment, with `joint` between its signal and its level.
    fn moment(&mut self, moment: &Item, joint: &str, analysis: &str) -> Option<String> {
        let Some((direction, _)) = CROSSINGS.iter().find(|row| row.1 == moment.kind()) else {
            return self.position("at", moment, "value", analysis);
        };
        let nth = expr_or_default(moment, "nth");
        let nth = match nth.literal() {
            Some(-1.0) => "last".into(),
            Some(..0.0) => return None,
            _ => self.value(&nth).ok()?,
        };
        let (signal, level) = (self.measured(moment, analysis)?, self.value(expr_of(moment, "level")?).ok()?);
        let after =
            self.position(if analysis == "tran" { "td" } else { "from" }, moment, "after", analysis)?;
        Some(format!("{signal}{joint}{level} {direction}={nth} {after}"))
    }

    /// The analysis and the form of a measure, if SPICE has it. A formula can use those `written` so far.
    fn measure(
        &mut self,
        measure: &'a Item,
        written: &[(&str, &'static str)],
    ) -> Option<(&'static str, String)> {
        if measure.kind() == Kind::Formula {
            return self.formula(expr_of(measure, "value")?, written);
        }
        let is_run = |kind| self.model.analyses.iter().any(|analysis| analysis.kind() == kind);
        let (analysis, ..) = match name_of(measure, "analysis") {
            Some(label) => MEASURED.into_iter().find(|row| row.2 == label.text)?,
            None => MEASURED.into_iter().find(|row| is_run(row.1))?,
        };
        let form = match measure.kind() {
            Kind::Interval => {
                let [from, to] =
                    ["from", "to"].map(|end| self.moment(item_of(measure, end)?, " val=", analysis));
                format!("trig {} targ {}", from?, to?)
            }
            kind @ (Kind::When | Kind::Find | Kind::Slope) => {
                let moment = item_of(measure, "moment")?;
                let when = if moment.kind() == Kind::At { "" } else { "when" };
                let subject = match kind {
                    Kind::When if moment.kind() == Kind::At => return None,
                    Kind::When => String::new(),
                    Kind::Find => format!("find {}", self.measured(measure, analysis)?),
                    _ => format!("deriv {}", self.measured(measure, analysis)?),
                };
                format!("{subject} {when} {}", self.moment(moment, "=", analysis)?)
            }
            kind => {
                let (statistic, _) = STATISTICS.iter().find(|row| row.1 == kind)?;
                let [from, to] = [("from", "skip"), ("to", "until")]
                    .map(|(key, field)| self.position(key, measure, field, analysis));
                format!("{statistic} {} {} {}", self.measured(measure, analysis)?, from?, to?)
            }
        };
        Some((analysis, form))
    }

    fn formula(&mut self, value: &Expr, written: &[(&str, &'static str)]) -> Option<(&'static str, String)> {
        let is_measure = |name: &str| self.model.measures.iter().any(|(known, _)| known.text == name);
        let is_missing = |kind: &ExprKind| matches!(kind, ExprKind::Name(name) if (is_measure(name) || name.contains('.')) && written.iter().all(|known| known.0 != name));
        if contains(value, &is_missing) {
            return None;
        }
        let is_used = |known: &&(&str, &'static str)| {
            contains(value, &|kind| matches!(kind, ExprKind::Name(name) if name == known.0))
        };
        let analysis = written.iter().rfind(is_used).or(written.last())?.1;
        self.readings = written.iter().map(|known| known.0.to_owned()).collect();
        let text = self.value(value);
        self.readings.clear();
        Some((analysis, format!("param='{}'", text.ok()?.trim_matches(['{', '}']))))
    }
}
