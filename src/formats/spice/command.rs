//! Dot commands: analyses and starting values.

use std::mem::take;

use super::Parsed;
use super::algebra::call;
use super::notes::Topic;
use super::outline::Sort;
use super::reader::{Fill, Reader};
use super::text::Text;
use crate::expr::{Expr, ExprKind};
use crate::model::schema::Kind;
use crate::model::{Assignment, Item, Name};

/// Analyses that are not run, and commands that change no result.
pub(super) const OTHER_ANALYSES: [&str; 10] =
    ["noise", "tf", "four", "fourier", "disto", "sens", "pz", "sp", "pss", "net"];
const PASSED_OVER: [&str; 10] =
    ["width", "backanno", "csparam", "wave", "watch", "savebias", "protect", "unprotect", "prot", "unprot"];

/// Where every transient of the deck starts.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Start {
    OperatingPoint,
    /// `uic`
    GivenValues,
}

/// A command's name without its dot, and the rest of its card.
fn split(mut card: Text) -> (Text, Text) {
    let mut keyword = card.word().unwrap_or(card);
    keyword.take(1);
    (keyword, card)
}

impl<'a> Reader<'a> {
    pub fn commands(&mut self) {
        let mut cards = take(&mut self.outline.scopes[0].commands);
        // `.temp` overrules `.options temp`, and measures need to know the analyses.
        cards.sort_by_key(|card| card.peek() == ".temp");
        let measures: Vec<_> = cards.extract_if(.., |card| card.peek().starts_with(".meas")).collect();
        self.each(cards, Self::command);
        let scripted = self.script();
        self.each(measures, |reader, card| reader.measure(split(card).1, None));
        self.each(scripted, |reader, (card, analyses)| reader.measure(card, Some(analyses)));
        self.apply_options_to_transients();
        if self.start == Some(Start::GivenValues) {
            self.model.initial = Some(take(&mut self.model.hold));
        }
    }

    fn command(&mut self, card: Text<'a>) -> Parsed {
        let (keyword, mut rest) = split(card);
        match keyword.text {
            "op" | "dc" | "ac" | "tran" => self.analysis(keyword, rest)?,
            "step" => self.step(keyword, rest)?,
            "title" => self.model.title = self.deck.written(rest.trimmed().span()).into(),
            "save" => self.record(rest, true)?,
            "print" | "plot" | "probe" => self.record(rest, false)?,
            "option" | "options" | "opt" => self.options(rest, true)?,
            "temp" => {
                rest.eat_equals();
                self.option("temp", rest.need_value("a temperature")?)?;
                rest.finish()
                    .map_err(|extra| extra.help("a deck runs at one temperature; `.dc temp` sweeps it"))?;
            }
            "ic" => {
                let values = self.assignments(rest)?;
                self.model.hold.extend(values);
            }
            "nodeset" => {
                let values = self.assignments(rest)?;
                self.model.guess.extend(values);
            }
            _ => self.command_of_any_scope(keyword, rest)?,
        }
        Ok(())
    }

    pub fn inner_command(&mut self, card: Text<'a>) -> Parsed {
        let (keyword, rest) = split(card);
        match keyword.text {
            "ic" => {
                let values = self.assignments(rest)?;
                self.block().initial.extend(values);
            }
            "option" | "options" | "opt" => self.options(rest, false)?,
            "nodeset" | "save" | "print" | "plot" | "probe" | "meas" | "measure" => {
                self.notes.add(Topic::Command, &format!(".{} in a subcircuit", keyword.text));
            }
            "op" | "dc" | "ac" | "tran" | "temp" | "title" | "step" => {
                return Err(keyword.mistake(format!("`.{}` cannot stand inside a subcircuit", keyword.text)));
            }
            _ => self.command_of_any_scope(keyword, rest)?,
        }
        Ok(())
    }

    fn command_of_any_scope(&mut self, keyword: Text, mut rest: Text) -> Parsed {
        const KNOWN: &str = "op dc ac tran step title save print plot probe options temp ic nodeset global param func \
            model subckt ends include lib meas control end";
        let name = keyword.text;
        let unsupported = |help| Err(keyword.mistake(format!("`.{name}` is not supported")).help(help));
        match name {
            "global" => {
                self.model.globals.extend(std::iter::from_fn(|| rest.word().map(Text::name)));
                rest.finish()
            }
            _ if OTHER_ANALYSES.contains(&name) || PASSED_OVER.contains(&name) => {
                self.notes.add(Topic::Command, &format!(".{name}"));
                Ok(())
            }
            "alter" | "mc" | "wcase" => {
                unsupported("remove it, and give the values with `.step`, `--vary` or `--set`")
            }
            "if" | "elseif" | "else" | "endif" => unsupported("keep the lines of one branch"),
            _ => Err(keyword.mistake(format!("unknown command `.{name}`")).suggest(name, KNOWN.split(' '))),
        }
    }

    /// `v(a)=1 v(b)=2`
    fn assignments(&mut self, mut card: Text) -> Parsed<Vec<Assignment>> {
        let mut assignments = Vec::new();
        while !card.is_done() {
            if card.peek() == "all" {
                return Err(card.lacks("the voltage of one node"));
            }
            let mut signal = self.signal(&mut card)?;
            if let ExprKind::Voltage(_, reference) = &mut signal.kind {
                reference.take_if(|node| node == "0" || node == "gnd");
            }
            card.eat_equals();
            assignments.push((signal, self.constant(card.need_value("a value")?)?));
        }
        Ok(assignments)
    }

    /// An analysis that the deck has already asked for in the same words is not run again.
    pub fn analysis(&mut self, keyword: Text, card: Text) -> Parsed {
        let words = keyword.text.split(' ').chain(card.text.split_whitespace()).collect::<Vec<_>>().join(" ");
        if let Some(same) = self.analyses.iter().position(|known| *known == words) {
            self.ran.push(same);
            return Ok(());
        }
        let analysis = match keyword.text {
            "tran" => self.transient(keyword, card)?,
            "dc" => self.dc_sweep(keyword, card, true)?,
            "ac" => self.ac_sweep(keyword, card)?,
            _ => card.finish().map(|()| Item::new(Kind::OperatingPoint, keyword.span()))?,
        };
        self.ran.push(self.analyses.len());
        self.analyses.push(words);
        self.model.analyses.push(analysis);
        Ok(())
    }

    /// `tstep tstop [tstart [tmax]] [uic]`, or LTspice's `tstop` alone.
    fn transient(&mut self, keyword: Text, mut card: Text) -> Parsed<Item> {
        let is_flag = |word: &str| matches!(word, "uic" | "startup" | "steady" | "nodiscard" | "skipbp");
        let values = self.constants(card.values(1, is_flag)?)?;
        let start =
            if card.eat("uic") || card.eat("skipbp") { Start::GivenValues } else { Start::OperatingPoint };
        card.finish()?;
        let (step, stop, rest) = match &values[..] {
            [stop] => (None, stop, &[][..]),
            [step, stop, rest @ ..] if rest.len() <= 2 => (Some(step), stop, rest),
            _ => {
                return Err(
                    keyword.mistake("a transient is written `.tran tstep tstop [tstart [tmax]] [uic]`")
                );
            }
        };
        if let Some(step) = step.filter(|step| step.literal().is_some_and(|step| step < 0.0)) {
            return Err(crate::error::Mistake::new(step.span, "the step of a transient cannot be negative"));
        }
        if *self.start.get_or_insert(start) != start {
            return Err(keyword.mistake("either every transient of a deck says `uic`, or none does"));
        }
        let given = |value: Option<&Expr>| value.filter(|value| value.literal() != Some(0.0)).cloned();
        self.clocks.push([given(step).unwrap_or_else(|| stop.clone() / 1000.0), stop.clone()]);
        Ok(Item::new(Kind::Transient, keyword.span())
            .with("duration", stop.clone())
            .with("record_from", given(rest.first()))
            .with("max_step", given(rest.get(1))))
    }

    /// What `--set` calls the source, element, parameter or temperature that a card sweeps.
    pub fn swept_name(&self, name: Text, is_parameter: bool) -> String {
        let is_shared = self.outline.own(0, Sort::Parameter, name.text).is_some();
        let is_element = || self.outline.scopes[0].elements.iter().any(|card| card.peek() == name.text);
        match name.text {
            "temp" if !is_parameter => "temperature".into(),
            element if is_shared && !is_parameter && is_element() => format!("{element}.value"),
            other => self.parameter_name(other),
        }
    }

    /// `source start stop step`, and the same again for an outer sweep.
    fn dc_sweep(&mut self, keyword: Text, mut card: Text, may_nest: bool) -> Parsed<Item> {
        card.eat("lin");
        let is_parameter = card.eat("param");
        let name = card.need_word("the source to sweep")?;
        if matches!(name.text, "dec" | "oct") || card.peek() == "list" {
            return Err(name.mistake("only sweeps in equal steps are supported"));
        }
        let mut list = card;
        list.values(1, |word| word.starts_with(char::is_alphabetic))?;
        let mut next = |what| self.constant(card.value().ok_or_else(|| card.lacks(what))?);
        let (mut from, mut to, step) = (next("the first value")?, next("the last value")?, next("the step")?);
        let vary = self.swept_name(name, is_parameter);
        if vary == "temperature" {
            (from, to) = (call("celsius", [from]), call("celsius", [to]));
        }
        let sweep = Item::new(Kind::DcSweep, keyword.span()).with_name("vary", Name::new(vary, name.span()));
        let sweep = sweep.with("from", from).with("to", to).with("step", step);
        if may_nest && !card.is_done() {
            return Ok(sweep.with_item("outer", self.dc_sweep(keyword, card, false)?));
        }
        card.finish().map(|()| sweep)
    }

    /// `dec|oct|lin points start stop`
    fn ac_sweep(&mut self, keyword: Text, mut card: Text) -> Parsed<Item> {
        let per = match card.peek() {
            "dec" => "decade",
            "oct" => "octave",
            "lin" => "range",
            _ => return Err(card.lacks("`dec`, `oct` or `lin`")),
        };
        let per = Name::new(per, card.word().unwrap_or(keyword).span());
        let values = self.constants(card.values(1, |_| false)?)?;
        card.finish()?;
        let [points, from, to] = <[Expr; 3]>::try_from(values)
            .map_err(|_| keyword.mistake("an AC sweep is written `.ac dec|oct|lin points fstart fstop`"))?;
        Ok(Item::new(Kind::AcSweep, keyword.span())
            .with("from", from)
            .with("to", to)
            .with("points", points)
            .with_name("per", per))
    }
}
